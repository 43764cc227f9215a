# Twelve teams share three pools of nodes by fair sharing. A team has what queueDefaults gives it, which is
# the right to borrow, and lists only what it owns. Label a namespace with its team, and it gets the LocalQueue batch.
apiVersion: kueuestack.io/v1alpha1
kind: KueueStack
metadata:
  name: teams
spec:
  install:
    version: 0.19.1
    config:
      fairSharing:
        preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]
  topologies:
  - name: racks
    levels:
    - nodeLabel: example.com/block
    - nodeLabel: example.com/rack
    - nodeLabel: kubernetes.io/hostname
  flavors:
  - {name: h100, nodeLabels: {example.com/pool: h100}, topologyName: racks}
  - {name: a100, nodeLabels: {example.com/pool: a100}, topologyName: racks}
  - name: burst # An autoscaler adds these nodes for each job. They need the labels of the topology too.
    nodeLabels: {example.com/pool: burst}
    topologyName: racks # If one flavor had no topology, a job that asks for none could use only that flavor.
    acknowledgedFindings: [FlavorMatchesNoNode, QuotaExceedsCapacity]
  admissionChecks:
  - name: burst-nodes
    provisioningRequest:
      provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io
      managedResources: [nvidia.com/gpu]
  cohorts:
  - name: research # Nobody owns cpu, memory or the burst pool: all teams borrow them from here.
    quotas:
    - {flavor: h100, nominalQuota: {cpu: 2000, memory: 20Ti, nvidia.com/gpu: 0}}
    - {flavor: a100, nominalQuota: {cpu: 1000, memory: 10Ti, nvidia.com/gpu: 0}}
    - {flavor: burst, nominalQuota: {cpu: 1000, memory: 10Ti, nvidia.com/gpu: 64}}
  queueDefaults:
    cohortName: research
    preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}
    quotas:
    - {flavor: h100, nominalQuota: {cpu: 0, memory: 0, nvidia.com/gpu: 0}}
    - {flavor: a100, nominalQuota: {cpu: 0, memory: 0, nvidia.com/gpu: 0}}
    - {flavor: burst, nominalQuota: {cpu: 0, memory: 0, nvidia.com/gpu: 0}, borrowingLimit: {nvidia.com/gpu: 16}}
    admissionChecksStrategy:
      admissionChecks: [{name: burst-nodes, onFlavors: [burst]}]
  queues:
  - name: language
    namespaceSelector: {matchLabels: {team: language}}
    localQueues: [{name: batch}]
    quotas: [{flavor: h100, nominalQuota: {nvidia.com/gpu: 48}}]
    fairSharing: {weight: 2}
  - name: vision
    namespaceSelector: {matchLabels: {team: vision}}
    localQueues: [{name: batch}]
    quotas: [{flavor: h100, nominalQuota: {nvidia.com/gpu: 24}}]
  - name: speech
    namespaceSelector: {matchLabels: {team: speech}}
    localQueues: [{name: batch}]
    quotas: [{flavor: h100, nominalQuota: {nvidia.com/gpu: 8}}]
  - name: robotics
    namespaceSelector: {matchLabels: {team: robotics}}
    localQueues: [{name: batch}]
    quotas: [{flavor: h100, nominalQuota: {nvidia.com/gpu: 8}}]
  - name: safety
    namespaceSelector: {matchLabels: {team: safety}}
    localQueues: [{name: batch}]
    quotas: [{flavor: h100, nominalQuota: {nvidia.com/gpu: 8}}]
  - name: search
    namespaceSelector: {matchLabels: {team: search}}
    localQueues: [{name: batch}]
    quotas: [{flavor: a100, nominalQuota: {nvidia.com/gpu: 16}}]
  - name: ranking
    namespaceSelector: {matchLabels: {team: ranking}}
    localQueues: [{name: batch}]
    quotas: [{flavor: a100, nominalQuota: {nvidia.com/gpu: 16}}]
  - name: biology
    namespaceSelector: {matchLabels: {team: biology}}
    localQueues: [{name: batch}]
    quotas: [{flavor: a100, nominalQuota: {nvidia.com/gpu: 8}}]
  - name: climate
    namespaceSelector: {matchLabels: {team: climate}}
    localQueues: [{name: batch}]
    quotas: [{flavor: a100, nominalQuota: {nvidia.com/gpu: 8}}]
  - name: evaluation
    namespaceSelector: {matchLabels: {team: evaluation}}
    localQueues: [{name: batch}]
    quotas: [{flavor: a100, nominalQuota: {nvidia.com/gpu: 16}}]
  - name: analytics
    namespaceSelector: {matchLabels: {team: analytics}}
    localQueues: [{name: batch}]
  - name: interns
    namespaceSelector: {matchLabels: {team: interns}}
    localQueues: [{name: batch}]
    fairSharing: {weight: 500m}
