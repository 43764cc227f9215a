package v1alpha1

// Condition types.
const (
	// ConditionReady is True when every condition that counts for it is True.
	ConditionReady = "Ready"
	// ConditionReconciling is present while the stack is on its way to Ready.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present while the stack cannot go on until a person acts.
	ConditionStalled = "Stalled"
	// ConditionApplicationSynced is True when Argo CD has synced the current spec and reports it healthy.
	ConditionApplicationSynced = "ApplicationSynced"
	// ConditionKueueAvailable is True when Kueue's CRDs are served and its webhook answers.
	ConditionKueueAvailable = "KueueAvailable"
	// ConditionKueueVizAvailable is True when both Deployments of KueueViz are available.
	ConditionKueueVizAvailable = "KueueVizAvailable"
	// ConditionQueuesReady is True when all objects are applied and each ClusterQueue is active or stopped on purpose.
	ConditionQueuesReady = "QueuesReady"
	// ConditionWorkloadsAdmitted is True when nothing waits for admission. Else its reason is that of the most urgent group.
	ConditionWorkloadsAdmitted = "WorkloadsAdmitted"
	// ConditionWorkloadsBlocked is True when something will never start until a person acts.
	ConditionWorkloadsBlocked = "WorkloadsBlocked"
	// ConditionPodsRunning is True when no admitted Workload has lacked its pods beyond the grace.
	ConditionPodsRunning = "PodsRunning"
)

// Reasons of Stalled.
const (
	// ReasonInvalidSpec means that the spec fails a check that the schema cannot make. Nothing is written.
	ReasonInvalidSpec = "InvalidSpec"
	// ReasonForeignKueueFound means that a Kueue that this stack did not install already runs.
	ReasonForeignKueueFound = "ForeignKueueFound"
	// ReasonInstallConflict means that another stack installs Kueue.
	ReasonInstallConflict = "InstallConflict"
	// ReasonOwnershipConflict means that an object exists and adoptionPolicy does not let the stack take it.
	ReasonOwnershipConflict = "OwnershipConflict"
	// ReasonImmutableFieldChanged means that the spec changes a field that Kueue lets no one change.
	ReasonImmutableFieldChanged = "ImmutableFieldChanged"
	// ReasonUnsupportedVersionChange means that install.version is too old, or an earlier minor than the one that runs.
	ReasonUnsupportedVersionChange = "UnsupportedVersionChange"
)
