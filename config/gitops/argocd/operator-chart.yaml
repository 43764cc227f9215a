# The operator, from its Helm chart. Use it in place of apps/operator.yaml. The chart's CRDs are never pruned.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: kueuestack-operator
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "0"
spec:
  project: default
  source:
    repoURL: registry.example.com/platform/charts
    chart: kueuestack
    targetRevision: 0.2.0
    helm:
      valuesObject:
        replicaCount: 2
  destination:
    server: https://kubernetes.default.svc
    namespace: kueuestack-system
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions: [CreateNamespace=true]
    managedNamespaceMetadata:
      labels:
        pod-security.kubernetes.io/enforce: restricted
