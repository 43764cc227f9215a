package v1alpha1

// Reasons of Ready, Reconciling and QueuesReady. The last also takes the reasons of Stalled.
const (
	// ReasonReady means that every condition that counts for Ready is True.
	ReasonReady = "Ready"
	// ReasonQueuesActive means that all objects are applied and each ClusterQueue is active or stopped on purpose.
	ReasonQueuesActive = "QueuesActive"
	// ReasonWaitingForKueue means that nothing is written because KueueAvailable is not True.
	ReasonWaitingForKueue = "WaitingForKueue"
	// ReasonClusterNotObserved means that nothing is written because the operator's view of the cluster is stale.
	ReasonClusterNotObserved = "ClusterNotObserved"
	// ReasonApplying means that objects are being written, or that Kueue has yet to look at them.
	ReasonApplying = "Applying"
	// ReasonApplyFailed means that the API server refused a write. It is retried.
	ReasonApplyFailed = "ApplyFailed"
	// ReasonQueueInactive means that Kueue reports a ClusterQueue inactive, or that its cohorts form a cycle.
	ReasonQueueInactive = "QueueInactive"
	// ReasonClosePolicyMissing means that a queue is to be closed, and the admission policy that does so is not installed.
	ReasonClosePolicyMissing = "ClosePolicyMissing"
	// ReasonMovePending means that a LocalQueue waits for a safe moment to move to another queue.
	ReasonMovePending = "MovePending"
	// ReasonCheckChangePending means that a change of admission checks waits, because it would stop a queue or strand a job.
	ReasonCheckChangePending = "CheckChangePending"
	// ReasonSuspended means that spec.suspend holds back a change.
	ReasonSuspended = "Suspended"
	// ReasonDeletionBlocked means that a deleted stack waits for Workloads or for the objects of others.
	ReasonDeletionBlocked = "DeletionBlocked"
	// ReasonDeleting means that a deleted stack is removing its objects.
	ReasonDeleting = "Deleting"
	// ReasonNotYetChecked is the reason of a condition that is Unknown because its first check has yet to end.
	ReasonNotYetChecked = "NotYetChecked"
)
