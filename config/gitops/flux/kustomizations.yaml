# The operator, then the stacks. Flux reads a stack's health with kstatus, so it needs no custom check.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: kueuestack-operator
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./kueuestack/operator
  interval: 1h
  # A pruned CRD takes every stack with it.
  prune: false
  wait: true
  timeout: 5m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: kueuestack-stacks
  namespace: flux-system
spec:
  dependsOn:
  - name: kueuestack-operator
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./kueuestack/stacks
  interval: 10m
  retryInterval: 1m
  prune: true
  wait: true
  timeout: 10m
