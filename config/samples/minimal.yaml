# Kueue, installed by this cluster's Argo CD, and one queue for the namespace "default".
apiVersion: kueuestack.io/v1alpha1
kind: KueueStack
metadata:
  name: minimal
spec:
  install:
    version: 0.19.1
  flavors:
  - name: standard
  queues:
  - name: batch
    quotas:
    - flavor: standard
      nominalQuota: {cpu: 4, memory: 16Gi}
    localQueues:
    - namespace: default
