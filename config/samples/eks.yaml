# EKS Auto Mode with the managed Argo CD capability. Kueue and KueueViz run on the system pool, and
# jobs try spot capacity first. Put your cluster's ARN here and in eks-cluster-registration.yaml.
apiVersion: kueuestack.io/v1alpha1
kind: KueueStack
metadata:
  name: batch
spec:
  install:
    version: 0.19.1
    chartRepository: oci://registry.k8s.io/kueue/charts/kueue
    argoCD:
      destination:
        server: arn:aws:eks:us-east-1:111122223333:cluster/demo
    placement:
      nodeSelector:
        karpenter.sh/nodepool: system
      tolerations:
      - key: CriticalAddonsOnly
        operator: Exists
    kueueViz:
      access: PortForward
  flavors:
  - name: spot
    nodeLabels:
      karpenter.sh/capacity-type: spot
  - name: on-demand
    nodeLabels:
      karpenter.sh/capacity-type: on-demand
  queues:
  - name: shared-batch
    quotas:
    - flavor: spot
      nominalQuota: {cpu: 10, memory: 20Gi}
    - flavor: on-demand
      nominalQuota: {cpu: 4, memory: 8Gi}
    localQueues:
    - {namespace: project-a, name: project-a}
    - {namespace: project-b, name: project-b}
    - {namespace: project-c, name: project-c}
