# The operator, from the install.yaml of `make dist`. Pruning is off: a pruned CRD takes every stack with it.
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
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: kueuestack/operator
  destination:
    server: https://kubernetes.default.svc
    namespace: kueuestack-system
  syncPolicy:
    automated:
      prune: false
      selfHeal: true
