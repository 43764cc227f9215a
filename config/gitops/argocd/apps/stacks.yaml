# The stacks, once the operator is healthy.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: kueuestack-stacks
  namespace: argocd
  annotations:
    argocd.argoproj.io/sync-wave: "1"
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: kueuestack/stacks
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
