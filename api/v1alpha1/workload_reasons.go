package v1alpha1

// Reasons of WorkloadsBlocked when it is True.
const (
	// ReasonNeedsAdmin means that an admin must act for at least one blocked job.
	ReasonNeedsAdmin = "NeedsAdmin"
	// ReasonNeedsOwner means that each blocked job's owner can cure it.
	ReasonNeedsOwner = "NeedsOwner"
)
