# AKS with the managed Kueue extension. There is no `install`, and the quotas are on the extension's
# own flavor, which this stack uses and leaves alone.
apiVersion: kueuestack.io/v1alpha1
kind: KueueStack
metadata:
  name: teams
spec:
  queues:
  - name: research
    cohortName: shared
    quotas:
    - flavor: aks-cpu
      nominalQuota: {cpu: 48, memory: 192Gi}
      borrowingLimit: {cpu: 24}
    preemption:
      withinClusterQueue: LowerPriority
      reclaimWithinCohort: Any
    namespaceSelector:
      matchLabels:
        team: research
    localQueues:
    - name: batch
  - name: analytics
    cohortName: shared
    quotas:
    - flavor: aks-cpu
      nominalQuota: {cpu: 24, memory: 96Gi}
    preemption:
      reclaimWithinCohort: Any
    localQueues:
    - namespace: analytics
