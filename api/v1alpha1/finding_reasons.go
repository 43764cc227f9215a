package v1alpha1

import "slices"

// FindingReason is the reason of a finding.
// +kubebuilder:validation:Enum=AdmissionCheckNotActive;AdmissionCheckNotFound;AdmissionCheckUnused;ArgoCDBehindWebhooks;CohortLooksMistyped;ConcurrentAdmissionOff;DefaultLocalQueue;FairSharingOff;FlavorLabelsConflict;FlavorMatchesNoNode;FlavorNotFound;KueueVizNotPublished;KueueVizUnauthenticated;LocalQueueClaimedTwice;LowPriorityAboveDefault;MinorVersionSkipped;NameTooLongForLabel;NamespaceAwaited;NamespaceNotManaged;NamespaceNotSelected;OldStorageVersion;ProvisioningRequestAPIMissing;QuotaExceedsCapacity;QuotaHandover;TopologyLacksHostname;UnknownKueueSetting;VersionNewerThanKnown;VisibilityAPIUnavailable;WorkerClusterNotActive
type FindingReason = string

// Acknowledgements name the findings that are meant.
type Acknowledgements struct {
	// acknowledgedFindings are reasons of findings that are meant here, and so are left out of status, lint and plan.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	AcknowledgedFindings []FindingReason `json:"acknowledgedFindings,omitempty"`
}

// Acknowledges says whether a reason is listed.
func (a *Acknowledgements) Acknowledges(reason string) bool {
	return slices.Contains(a.AcknowledgedFindings, reason)
}

// Reasons of findings about queues, flavors and KueueViz.
const (
	// FindingFlavorMatchesNoNode means that no node has a flavor's nodeLabels, or that none of those has a level of its Topology.
	FindingFlavorMatchesNoNode = "FlavorMatchesNoNode"
	// FindingQuotaExceedsCapacity means that the quotas of a flavor add up to more than its usable nodes have for jobs.
	FindingQuotaExceedsCapacity = "QuotaExceedsCapacity"
	// FindingCohortLooksMistyped means that an undeclared cohort's name is close to another's, and that it has one member or the other has none.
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
	// FindingFlavorNotFound means that a quota names a flavor that neither the stack nor the cluster has.
	FindingFlavorNotFound = "FlavorNotFound"
	// FindingFlavorLabelsConflict means that flavors in two resource groups of a queue set one label to different values.
	FindingFlavorLabelsConflict = "FlavorLabelsConflict"
	// FindingTopologyLacksHostname means that the last level of a Topology is not kubernetes.io/hostname.
	FindingTopologyLacksHostname = "TopologyLacksHostname"
	// FindingFairSharingOff means that a weight or an admissionScope has no effect, because its kind of fair sharing is off.
	FindingFairSharingOff = "FairSharingOff"
	// FindingConcurrentAdmissionOff means that a concurrentAdmissionPolicy has no effect, because its feature gate is off.
	FindingConcurrentAdmissionOff = "ConcurrentAdmissionOff"
	// FindingLowPriorityAboveDefault means that jobs of the preset's low-priority may evict jobs that name no class.
	FindingLowPriorityAboveDefault = "LowPriorityAboveDefault"
	// FindingQuotaHandover means that a queue or cohort lacks some of its quota, which its predecessor still holds.
	FindingQuotaHandover = "QuotaHandover"
)

// Reasons of the findings about admission checks.
const (
	// FindingAdmissionCheckNotFound means that a queue lists a check that neither the stack nor the cluster has.
	FindingAdmissionCheckNotFound = "AdmissionCheckNotFound"
	// FindingAdmissionCheckNotActive means that the controller of a declared check has not made it active.
	FindingAdmissionCheckNotActive = "AdmissionCheckNotActive"
	// FindingAdmissionCheckUnused means that no queue lists a declared check.
	FindingAdmissionCheckUnused = "AdmissionCheckUnused"
	// FindingProvisioningRequestAPIMissing means that a check asks for nodes in a cluster that does not serve ProvisioningRequests.
	FindingProvisioningRequestAPIMissing = "ProvisioningRequestAPIMissing"
	// FindingWorkerClusterNotActive means that a MultiKueueCluster of a check is missing, or that Kueue is not connected to it.
	FindingWorkerClusterNotActive = "WorkerClusterNotActive"
)

// Reasons of the findings about the installation.
const (
	// FindingVersionNewerThanKnown means that install.version is a later minor than the operator knows.
	FindingVersionNewerThanKnown = "VersionNewerThanKnown"
	// FindingMinorVersionSkipped means that install.version is more than one minor ahead of the running Kueue.
	FindingMinorVersionSkipped = "MinorVersionSkipped"
	// FindingUnknownKueueSetting means that a feature gate or a field of config is not in the nearest Kueue that the operator knows.
	FindingUnknownKueueSetting = "UnknownKueueSetting"
	// FindingKueueVizNotPublished means that kueueViz.ingress lacks from or openTo, so the backend gets no Ingress.
	FindingKueueVizNotPublished = "KueueVizNotPublished"
	// FindingArgoCDBehindWebhooks means that Argo CD's pods cannot be created while Kueue is down.
	FindingArgoCDBehindWebhooks = "ArgoCDBehindWebhooks"
	// FindingVisibilityAPIUnavailable means that Kueue's visibility API is registered but does not answer.
	FindingVisibilityAPIUnavailable = "VisibilityAPIUnavailable"
	// FindingOldStorageVersion means that some of Kueue's objects may still be stored as v1beta1.
	FindingOldStorageVersion = "OldStorageVersion"
)
