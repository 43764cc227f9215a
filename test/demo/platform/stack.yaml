apiVersion: kueuestack.io/v1alpha1
kind: KueueStack
metadata:
  name: demo
spec:
  install:
    version: 0.19.1
    chartRepository: $REGISTRY
    kueueViz: {}
  flavors:
  - name: cpu
    nodeLabels: {example.com/pool: cpu}
  - name: a100
    nodeLabels: {example.com/pool: a100}
  queues:
  - name: analytics
    quotas:
    - flavor: cpu
      nominalQuota: {cpu: 2, memory: 8Gi}
    localQueues:
    - {namespace: analytics, name: batch}
  - name: research
    quotas:
    - flavor: a100
      nominalQuota: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 8}
    localQueues:
    - {namespace: research, name: training}
