# values.schema.json describes each value. A map is merged with its default, and a list replaces it.

image:
  repository: [[json .Repository]]
  # With neither of these, the manager is the one that this chart was made for.
  tag: ""
  digest: ""
  pullPolicy: ""
imagePullSecrets: []

# One replica works, and the others wait for its Lease.
replicaCount: [[json .Deployment.Spec.Replicas]]
resources:
[[yaml .Manager.Resources]]

nodeSelector:
[[yaml .Deployment.Spec.Template.Spec.NodeSelector]]
tolerations:
[[yaml .Deployment.Spec.Template.Spec.Tolerations]]
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""

podLabels: {}
podAnnotations: {}
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

argoCD:
  # For an Argo CD in another cluster: a Secret in the release's namespace that holds a kubeconfig for that cluster.
  kubeconfigSecret:
    name: ""
    key: kubeconfig

networkPolicy:
  enabled: true

# The admission policy that a stack needs in order to close a queue.
closedQueues:
  enabled: false

# The first two need the Prometheus Operator's CRDs. Use the labels to match your Prometheus's selectors.
monitoring:
  serviceMonitor:
    enabled: false
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  dashboards:
    enabled: false
    labels: {}
