package v1alpha1

// Reasons of WorkloadsBlocked when it is True.
const (
	// ReasonNeedsAdmin means that an admin must act for at least one blocked job.
	ReasonNeedsAdmin = "NeedsAdmin"
	// ReasonNeedsOwner means that each blocked job's owner can cure it.
	ReasonNeedsOwner = "NeedsOwner"
)

// Reasons of the conditions about Workloads when all is well.
const (
	// ReasonNoneWaiting goes with WorkloadsAdmitted when it is True.
	ReasonNoneWaiting = "NoneWaiting"
	// ReasonNoneBlocked goes with WorkloadsBlocked when it is False.
	ReasonNoneBlocked = "NoneBlocked"
	// ReasonNoneLacking goes with PodsRunning when it is True.
	ReasonNoneLacking = "NoneLacking"
)

// ReasonWorkloadsForbidden goes with the conditions about Workloads when they are Unknown for want of the right to list them.
const ReasonWorkloadsForbidden = "WorkloadsForbidden"
