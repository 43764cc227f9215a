apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  annotations:
    argocd.argoproj.io/compare-options: ServerSideDiff=true
  labels:
    kueuestack.io/stack: batch
  name: kueue
  namespace: argocd
spec:
  destination:
    namespace: kueue-system
    server: arn:aws:eks:us-east-1:111122223333:cluster/demo
  project: default
  source:
    chart: kueue
    helm:
      releaseName: kueue
      values: |
        controllerManager:
          manager:
            podAnnotations:
              kueuestack.io/application: argocd/kueue
              kueuestack.io/destination: arn:aws:eks:us-east-1:111122223333:cluster/demo
          nodeSelector:
            karpenter.sh/nodepool: system
          tolerations:
          - key: CriticalAddonsOnly
            operator: Exists
        enableKueueViz: true
        kueueViz:
          backend:
            auth:
              mode: Disabled
            env:
            - name: KUEUEVIZ_ALLOWED_ORIGINS
              value: http://localhost:8080,http://127.0.0.1:8080
            ingress:
              enabled: false
              host: localhost:8081
              tlsEnabled: false
              tlsSecretName: ""
            nodeSelector:
              karpenter.sh/nodepool: system
            tolerations:
            - key: CriticalAddonsOnly
              operator: Exists
          frontend:
            env:
            - name: REACT_APP_WEBSOCKET_URL
              value: ws://localhost:8081
            ingress:
              enabled: false
            nodeSelector:
              karpenter.sh/nodepool: system
            tolerations:
            - key: CriticalAddonsOnly
              operator: Exists
        managerConfig:
          controllerManagerConfigYaml: |
            apiVersion: config.kueue.x-k8s.io/v1beta2
            clientConnection:
              burst: 500
              qps: 300
            controller:
              groupKindConcurrency:
                ClusterQueue.kueue.x-k8s.io: 5
                Job.batch: 5
                LocalQueue.kueue.x-k8s.io: 5
                Pod: 5
                ResourceFlavor.kueue.x-k8s.io: 1
                Workload.kueue.x-k8s.io: 10
            health:
              healthProbeBindAddress: :8081
            integrations:
              frameworks:
              - batch/job
              - kubeflow.org/mpijob
              - ray.io/rayjob
              - ray.io/rayservice
              - ray.io/raycluster
              - jobset.x-k8s.io/jobset
              - workload.codeflare.dev/appwrapper
              - trainer.kubeflow.org/trainjob
              - pod
              - deployment
              - statefulset
              - leaderworkerset.x-k8s.io/leaderworkerset
            kind: Configuration
            leaderElection:
              leaderElect: true
              resourceName: c1f6bfd2.kueue.x-k8s.io
            managedJobsNamespaceSelector:
              matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: NotIn
                values:
                - kube-system
                - kueue-system
                - argocd
                - kueuestack-system
            metrics:
              bindAddress: :8443
            webhook:
              port: 9443
    repoURL: oci://registry.k8s.io/kueue/charts/kueue
    targetRevision: 0.19.1
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    retry:
      backoff:
        duration: 5s
        factor: 2
        maxDuration: 1m
      limit: 3
    syncOptions:
    - CreateNamespace=true
    - ServerSideApply=true
