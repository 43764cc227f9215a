package v1alpha1

// Cohort becomes a Cohort: a group of queues and cohorts that lend each other unused quota.
// +kubebuilder:validation:XValidation:rule="has(self.parentName) || !has(self.quotas) || self.quotas.all(q, !has(q.borrowingLimit) && !has(q.lendingLimit))",message="borrowingLimit and lendingLimit need a parent to share with: set parentName or remove them"
// +kubebuilder:validation:XValidation:rule="!has(self.parentName) || self.parentName != self.name",message="parentName must name another cohort"
type Cohort struct {
	// name names the Cohort.
	// +required
	Name ObjectName `json:"name"`

	Metadata `json:",inline"`

	// parentName is the cohort that this one belongs to.
	// +optional
	ParentName ObjectName `json:"parentName,omitempty"`

	// quotas are shared by the members, on top of their own.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Quotas []Quota `json:"quotas,omitempty"`

	// fairSharing weighs this cohort against its siblings.
	// +optional
	FairSharing *FairSharing `json:"fairSharing,omitempty"`

	Acknowledgements `json:",inline"`
}

// The rules of Queue cannot see queueDefaults. They stay as they are, since OLM v1 refuses an upgrade that changes a rule.

// Queue becomes a ClusterQueue and its LocalQueues. Where a policy is unset, Kueue's default applies.
// +kubebuilder:validation:XValidation:rule="has(self.cohortName) || !has(self.quotas) || self.quotas.all(q, !has(q.borrowingLimit) && !has(q.lendingLimit))",message="borrowingLimit and lendingLimit need a cohort to share with: set cohortName or remove them"
// +kubebuilder:validation:XValidation:rule="has(self.namespaceSelector) || !has(self.localQueues) || self.localQueues.all(l, has(l.__namespace__))",message="an entry of localQueues has no namespace: give it one, or set namespaceSelector ({} selects every namespace)"
type Queue struct {
	// name names the ClusterQueue.
	// +required
	Name ObjectName `json:"name"`

	Metadata `json:",inline"`

	// quotas lists flavors in order of preference. Flavors that list the same resources form one resource
	// group. Lists that overlap but differ are refused: write the missing resource with a quota of 0.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Quotas []Quota `json:"quotas,omitempty"`

	// namespaceSelector says which namespaces may use the queue. {} is every namespace. Unset, it is those
	// named in localQueues, and those that used the queue when the stack adopted it.
	// +optional
	NamespaceSelector *LabelSelector `json:"namespaceSelector,omitempty"`

	// localQueues are the names under which jobs reach the queue.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	LocalQueues []LocalQueue `json:"localQueues,omitempty"`

	// cohortName is the cohort with which the queue shares unused quota.
	// +optional
	CohortName ObjectName `json:"cohortName,omitempty"`

	// queueingStrategy StrictFIFO lets no job pass an earlier one that does not fit. BestEffortFIFO does.
	// +optional
	// +kubebuilder:validation:Enum=StrictFIFO;BestEffortFIFO
	QueueingStrategy string `json:"queueingStrategy,omitempty"`

	// preemption says which running jobs a waiting one may evict.
	// +optional
	Preemption *Preemption `json:"preemption,omitempty"`

	// flavorFungibility says whether to try the next flavor before borrowing or preempting.
	// +optional
	FlavorFungibility *FlavorFungibility `json:"flavorFungibility,omitempty"`

	// fairSharing weighs this queue against the others in its cohort.
	// +optional
	FairSharing *FairSharing `json:"fairSharing,omitempty"`

	// stopPolicy Hold admits nothing more. HoldAndDrain also evicts what runs.
	// +optional
	StopPolicy StopPolicy `json:"stopPolicy,omitempty"`

	// closed keeps new jobs out of the queue's LocalQueues, while those that wait or run go on. It needs the
	// admission policy in config/closed-queues.
	// +optional
	Closed *bool `json:"closed,omitempty"`

	// admissionChecksStrategy names the AdmissionChecks that a job must pass. They need not be declared in this stack.
	// +optional
	AdmissionChecksStrategy *AdmissionChecksStrategy `json:"admissionChecksStrategy,omitempty"`

	// admissionScope says whether LocalQueues that have used less go first.
	// +optional
	AdmissionScope *AdmissionScope `json:"admissionScope,omitempty"`

	// concurrentAdmissionPolicy lets a job try all flavors at once. It needs Kueue 0.18 with the feature gate
	// ConcurrentAdmission. Kueue refuses to add, change or remove it once the ClusterQueue exists.
	// +optional
	ConcurrentAdmissionPolicy *ConcurrentAdmissionPolicy `json:"concurrentAdmissionPolicy,omitempty"`

	Acknowledgements `json:",inline"`
}

// Quota is what a queue or cohort has of one flavor.
type Quota struct {
	// flavor names a ResourceFlavor, which need not be declared in this stack.
	// +required
	Flavor ObjectName `json:"flavor"`

	// nominalQuota is the guaranteed amount of each resource. With fromNodes it is the floor, and may be unset.
	// +optional
	NominalQuota Quantities `json:"nominalQuota,omitempty"`

	// borrowingLimit is the most that may be borrowed on top of nominalQuota. A resource that is left out has no limit.
	// +optional
	BorrowingLimit Quantities `json:"borrowingLimit,omitempty"`

	// lendingLimit is the most that others may borrow. A resource that is left out has no limit.
	// +optional
	LendingLimit Quantities `json:"lendingLimit,omitempty"`

	// fromNodes sizes the quota from the flavor's usable nodes.
	// +optional
	FromNodes *FromNodes `json:"fromNodes,omitempty"`

	Acknowledgements `json:",inline"`
}

// FromNodes sizes a quota as a share of what the flavor's usable nodes can allocate, less what DaemonSets and
// static pods request there.
type FromNodes struct {
	// resources are the resources to size.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Resources []QualifiedName `json:"resources"`

	// percent is the share.
	// +optional
	// +kubebuilder:default=100
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Percent int32 `json:"percent,omitempty"`
}

// LocalQueue becomes one LocalQueue, or one in each selected namespace.
type LocalQueue struct {
	// namespace is awaited, not created. Unset, a LocalQueue is made in each namespace that Kueue manages and
	// the queue's namespaceSelector matches.
	// +optional
	Namespace NamespaceName `json:"namespace,omitempty"`

	// name is what jobs put in the label kueue.x-k8s.io/queue-name. Unset, it is the queue's name.
	// +optional
	Name ObjectName `json:"name,omitempty"`

	Metadata `json:",inline"`

	// stopPolicy Hold admits nothing more. HoldAndDrain also evicts what runs.
	// +optional
	StopPolicy StopPolicy `json:"stopPolicy,omitempty"`

	// closed keeps new jobs out, while those that wait or run go on. Unset, it is that of the queue.
	// +optional
	Closed *bool `json:"closed,omitempty"`

	// fairSharing weighs this LocalQueue against the others of its queue.
	// +optional
	FairSharing *FairSharing `json:"fairSharing,omitempty"`

	Acknowledgements `json:",inline"`
}
