package v1alpha1

// Why a job has no Workload.
const (
	// ReasonNotQueued means that the job names no queue.
	ReasonNotQueued = "NotQueued"
	// ReasonNamespaceNotManaged means that Kueue's configuration leaves the job's namespace out.
	ReasonNamespaceNotManaged = "NamespaceNotManaged"
	// ReasonIntegrationDisabled means that Kueue's configuration leaves the job's kind out.
	ReasonIntegrationDisabled = "IntegrationDisabled"
	// ReasonQueueClosed means that the job's LocalQueue takes no new jobs.
	ReasonQueueClosed = "QueueClosed"
	// ReasonPriorityClassNotFound means that the job names a priority class that does not exist.
	ReasonPriorityClassNotFound = "PriorityClassNotFound"
	// ReasonJobRefused means that Kueue or the job's own controller will not take the job as it is written.
	ReasonJobRefused = "JobRefused"
	// ReasonPodGroupIncomplete means that some pods of the group have yet to be created.
	ReasonPodGroupIncomplete = "PodGroupIncomplete"
)

// Why a Workload does not compete for quota.
const (
	// ReasonLocalQueueNotFound means that the job's namespace has no LocalQueue of that name.
	ReasonLocalQueueNotFound = "LocalQueueNotFound"
	// ReasonClusterQueueNotFound means that the LocalQueue points to no ClusterQueue.
	ReasonClusterQueueNotFound = "ClusterQueueNotFound"
	// ReasonFlavorNotFound means that the ClusterQueue names a flavor that does not exist.
	ReasonFlavorNotFound = "FlavorNotFound"
	// ReasonTopologyNotFound means that a flavor of the ClusterQueue names a Topology that does not exist.
	ReasonTopologyNotFound = "TopologyNotFound"
	// ReasonAdmissionCheckInactive means that a check of the ClusterQueue is missing, inactive or misused.
	ReasonAdmissionCheckInactive = "AdmissionCheckInactive"
	// ReasonCohortCycle means that the cohorts above the ClusterQueue are each other's parents.
	ReasonCohortCycle = "CohortCycle"
	// ReasonNamespaceNotSelected means that the ClusterQueue's namespaceSelector leaves the namespace out.
	ReasonNamespaceNotSelected = "NamespaceNotSelected"
	// ReasonInvalidRequests means that the requests break their own limits or a LimitRange.
	ReasonInvalidRequests = "InvalidRequests"
	// ReasonLocalQueueStopped means that the LocalQueue has a stopPolicy.
	ReasonLocalQueueStopped = "LocalQueueStopped"
	// ReasonClusterQueueStopped means that the ClusterQueue has a stopPolicy.
	ReasonClusterQueueStopped = "ClusterQueueStopped"
	// ReasonAdmissionGated means that a gate holds the Workload back.
	ReasonAdmissionGated = "AdmissionGated"
	// ReasonDeactivated means that the Workload's spec.active is false.
	ReasonDeactivated = "Deactivated"
	// ReasonRequeueBackoff means that the Workload was evicted and awaits its next try.
	ReasonRequeueBackoff = "RequeueBackoff"
)

// Why a Workload gets no quota.
const (
	// ReasonResourceNotCovered means that the ClusterQueue has no quota for a resource that the job asks for.
	ReasonResourceNotCovered = "ResourceNotCovered"
	// ReasonNoMatchingFlavor means that each flavor refuses the job by a taint, a label or a topology rule.
	ReasonNoMatchingFlavor = "NoMatchingFlavor"
	// ReasonExceedsMaxQuota means that the job would not fit even if nothing else ran.
	ReasonExceedsMaxQuota = "ExceedsMaxQuota"
	// ReasonTopologyTooSmall means that no domain of nodes could hold the job, even if every node were empty and usable.
	ReasonTopologyTooSmall = "TopologyTooSmall"
	// ReasonRolloutDeadlock means that the job's new pods wait for quota or room that only its own old pods would free,
	// and that those stop only after the new ones are ready.
	ReasonRolloutDeadlock = "RolloutDeadlock"
	// ReasonWaitingForPreemptedWorkloads means that the jobs it preempted have yet to stop.
	ReasonWaitingForPreemptedWorkloads = "WaitingForPreemptedWorkloads"
	// ReasonWaitingForPodsReady means that Kueue admits nothing until the pods of admitted jobs are ready.
	ReasonWaitingForPodsReady = "WaitingForPodsReady"
	// ReasonBehindQueueHead means that an earlier job in a StrictFIFO queue does not fit.
	ReasonBehindQueueHead = "BehindQueueHead"
	// ReasonQuotaLentOut means that other queues have borrowed the quota of the job's queue, or of a cohort above it.
	ReasonQuotaLentOut = "QuotaLentOut"
	// ReasonBorrowingLimitReached means that the job would fit now but for a borrowingLimit.
	ReasonBorrowingLimitReached = "BorrowingLimitReached"
	// ReasonLendingLimitReached means that the job would fit now but for a lendingLimit.
	ReasonLendingLimitReached = "LendingLimitReached"
	// ReasonWaitingForQuota means that other jobs hold the quota.
	ReasonWaitingForQuota = "WaitingForQuota"
	// ReasonTopologyPlacementFailed means that there is quota but no domain of nodes with room.
	ReasonTopologyPlacementFailed = "TopologyPlacementFailed"
	// ReasonPendingEvaluation means that nothing stops the job and Kueue has yet to act.
	ReasonPendingEvaluation = "PendingEvaluation"
)

// Why a Workload that holds quota does not run.
const (
	// ReasonAdmissionCheckPending means that an admission check has yet to pass.
	ReasonAdmissionCheckPending = "AdmissionCheckPending"
	// ReasonAdmittedButSuspended means that Kueue admitted the job but could not resume it.
	ReasonAdmittedButSuspended = "AdmittedButSuspended"
	// ReasonPodsNotCreated means that something refuses the job's pods.
	ReasonPodsNotCreated = "PodsNotCreated"
	// ReasonPodsUnschedulable means that the scheduler finds no node for the pods.
	ReasonPodsUnschedulable = "PodsUnschedulable"
	// ReasonPodsNotReady means that the pods exist but have yet to start.
	ReasonPodsNotReady = "PodsNotReady"
)

// Reasons at any stage.
const (
	// ReasonKueueUnavailable means that nothing stops the job but Kueue is down.
	ReasonKueueUnavailable = "KueueUnavailable"
	// ReasonUnknown means that the objects cannot settle the cause.
	ReasonUnknown = "Unknown"
	// ReasonRunning is the answer for a job that runs.
	ReasonRunning = "Running"
	// ReasonFinished is the answer for a job that has ended.
	ReasonFinished = "Finished"
)
