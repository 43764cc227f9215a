package v1alpha1

// Reasons of findings about queues, flavors and KueueViz.
const (
	// FindingFlavorMatchesNoNode means that no node has a flavor's nodeLabels.
	FindingFlavorMatchesNoNode = "FlavorMatchesNoNode"
	// FindingQuotaExceedsCapacity means that the quotas of a flavor add up to more than its usable nodes can allocate.
	FindingQuotaExceedsCapacity = "QuotaExceedsCapacity"
	// FindingCohortLooksMistyped means that an undeclared cohort has one member and a name close to another cohort's.
	FindingCohortLooksMistyped = "CohortLooksMistyped"
	// FindingNamespaceAwaited means that a LocalQueue's namespace does not exist, or is being deleted.
	FindingNamespaceAwaited = "NamespaceAwaited"
	// FindingNamespaceNotManaged means that a LocalQueue is not created because Kueue ignores its namespace.
	FindingNamespaceNotManaged = "NamespaceNotManaged"
	// FindingNamespaceNotSelected means that a queue's namespaceSelector refuses the namespace of one of its LocalQueues.
	FindingNamespaceNotSelected = "NamespaceNotSelected"
	// FindingLocalQueueClaimedTwice means that the selectors of two queues ask for the same LocalQueue.
	FindingLocalQueueClaimedTwice = "LocalQueueClaimedTwice"
	// FindingDefaultLocalQueue means that a LocalQueue is named default, and so captures every unlabelled job.
	FindingDefaultLocalQueue = "DefaultLocalQueue"
	// FindingNameTooLongForLabel means that no job can name a LocalQueue or a WorkloadPriorityClass in a label.
	FindingNameTooLongForLabel = "NameTooLongForLabel"
	// FindingKueueVizUnauthenticated means that KueueViz is behind an Ingress with no authentication.
	FindingKueueVizUnauthenticated = "KueueVizUnauthenticated"
	// FindingQuotaDoubled means that a retiring ClusterQueue still grants quota of a flavor that declared queues grant too.
	FindingQuotaDoubled = "QuotaDoubled"
)

// Reasons of the findings about the installation.
const (
	// FindingVersionNewerThanKnown means that install.version is a later minor than the operator knows.
	FindingVersionNewerThanKnown = "VersionNewerThanKnown"
	// FindingMinorVersionSkipped means that install.version is more than one minor ahead of the running Kueue.
	FindingMinorVersionSkipped = "MinorVersionSkipped"
	// FindingUnknownKueueSetting means that a feature gate or a field of config is in no Kueue that the operator knows.
	FindingUnknownKueueSetting = "UnknownKueueSetting"
	// FindingArgoCDBehindWebhooks means that Argo CD's pods cannot be created while Kueue is down.
	FindingArgoCDBehindWebhooks = "ArgoCDBehindWebhooks"
	// FindingVisibilityAPIUnavailable means that Kueue's visibility API is registered but does not answer.
	FindingVisibilityAPIUnavailable = "VisibilityAPIUnavailable"
	// FindingOldStorageVersion means that some of Kueue's objects may still be stored as v1beta1.
	FindingOldStorageVersion = "OldStorageVersion"
)
