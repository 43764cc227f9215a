package v1alpha1

// Reasons of Ready, Reconciling and QueuesReady.
const (
	// ReasonMovePending means that a LocalQueue waits for a safe moment to move to another queue.
	ReasonMovePending = "MovePending"
	// ReasonDeletionBlocked means that a deleted stack waits for Workloads or for the queues of others.
	ReasonDeletionBlocked = "DeletionBlocked"
)
