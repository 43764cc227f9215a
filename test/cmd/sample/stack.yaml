apiVersion: kueuestack.io/v1alpha1
kind: KueueStack
metadata:
  name: gpu-cluster
spec:
  workloadPriorityClasses:
  - {name: high-priority, value: 1000}
  - {name: low-priority, value: -100}
  topologies:
  - name: datacenter
    levels: [{nodeLabel: example.com/block}, {nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]
  flavors:
  - {name: h100, nodeLabels: {example.com/pool: h100}, topologyName: datacenter}
  - {name: l4, nodeLabels: {example.com/pool: l4}}
  cohorts:
  - {name: company}
  - {name: research, parentName: company}
  - {name: product, parentName: company}
  queues:
  - name: language
    cohortName: research
    fairSharing: {weight: 2}
    quotas:
    - flavor: h100
      nominalQuota: {nvidia.com/gpu: 96, cpu: 1152, memory: 12288Gi}
    localQueues: [{namespace: language, name: training}]
  - name: vision
    cohortName: research
    quotas:
    - flavor: h100
      nominalQuota: {nvidia.com/gpu: 64, cpu: 768, memory: 8192Gi}
    localQueues: [{namespace: vision, name: training}]
  - name: speech
    cohortName: research
    quotas:
    - flavor: h100
      nominalQuota: {nvidia.com/gpu: 32, cpu: 384, memory: 4096Gi}
    localQueues: [{namespace: speech, name: training}]
  - name: robotics
    cohortName: research
    quotas:
    - flavor: h100
      nominalQuota: {nvidia.com/gpu: 32, cpu: 384, memory: 4096Gi}
    localQueues: [{namespace: robotics, name: training}]
  - name: biology
    cohortName: research
    quotas:
    - flavor: h100
      nominalQuota: {nvidia.com/gpu: 32, cpu: 384, memory: 4096Gi}
    localQueues: [{namespace: biology, name: training}]
  - name: climate
    cohortName: research
    quotas:
    - flavor: h100
      nominalQuota: {nvidia.com/gpu: 16, cpu: 192, memory: 2048Gi}
    localQueues: [{namespace: climate, name: training}, {namespace: climate, name: archive, stopPolicy: Hold}]
  - name: search
    cohortName: product
    quotas:
    - flavor: h100
      nominalQuota: {nvidia.com/gpu: 32, cpu: 384, memory: 4096Gi}
    - flavor: l4
      nominalQuota: {nvidia.com/gpu: 8, cpu: 96, memory: 384Gi}
    localQueues: [{namespace: search, name: training}, {namespace: search, name: serving}]
  - name: assistant
    cohortName: product
    preemption: {reclaimWithinCohort: Any}
    quotas:
    - flavor: h100
      nominalQuota: {nvidia.com/gpu: 32, cpu: 384, memory: 4096Gi}
    - flavor: l4
      nominalQuota: {nvidia.com/gpu: 8, cpu: 96, memory: 384Gi}
    localQueues: [{namespace: assistant, name: training}, {namespace: assistant, name: serving}]
  - name: ads
    cohortName: product
    quotas:
    - flavor: h100
      nominalQuota: {nvidia.com/gpu: 24, cpu: 288, memory: 3072Gi}
      borrowingLimit: {nvidia.com/gpu: 0}
    localQueues: [{namespace: ads, name: training}]
  - name: translate
    cohortName: product
    quotas:
    - flavor: h100
      nominalQuota: {nvidia.com/gpu: 16, cpu: 192, memory: 2048Gi}
    localQueues: [{namespace: translate, name: training}]
  - name: evals
    cohortName: company
    quotas:
    - flavor: h100
      nominalQuota: {nvidia.com/gpu: 8, cpu: 96, memory: 1024Gi}
      borrowingLimit: {nvidia.com/gpu: 4}
    localQueues: [{namespace: evals, name: training}]
  - name: interns
    cohortName: company
    quotas:
    - flavor: h100
      nominalQuota: {nvidia.com/gpu: 0, cpu: 0, memory: 0}
      borrowingLimit: {nvidia.com/gpu: 8}
    localQueues: [{namespace: interns, name: training}]
