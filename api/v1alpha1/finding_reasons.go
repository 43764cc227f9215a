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
	// FindingKueueVizUnauthenticated means that KueueViz is behind an Ingress with no authentication.
	FindingKueueVizUnauthenticated = "KueueVizUnauthenticated"
	// FindingQuotaDoubled means that a retiring ClusterQueue still grants quota of a flavor that declared queues grant too.
	FindingQuotaDoubled = "QuotaDoubled"
)
