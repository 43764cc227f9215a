package v1alpha1

// StopPolicy pauses a queue.
// +kubebuilder:validation:Enum=None;Hold;HoldAndDrain
type StopPolicy string

// Values of stopPolicy.
const (
	StopNone         StopPolicy = "None"
	StopHold         StopPolicy = "Hold"
	StopHoldAndDrain StopPolicy = "HoldAndDrain"
)

// FairSharing weighs a claim on shared quota.
type FairSharing struct {
	// weight is the relative share. Kueue assumes 1.
	// +optional
	Weight *Quantity `json:"weight,omitempty"`
}

// Preemption says which running jobs a waiting one may evict. Kueue assumes Never for each policy.
// +kubebuilder:validation:XValidation:rule="!has(self.borrowWithinCohort) || !has(self.borrowWithinCohort.policy) || self.borrowWithinCohort.policy == 'Never' || (has(self.reclaimWithinCohort) && self.reclaimWithinCohort != 'Never')",message="borrowWithinCohort needs reclaimWithinCohort: set that to LowerPriority or Any"
type Preemption struct {
	// withinClusterQueue chooses victims in the same queue.
	// +optional
	// +kubebuilder:validation:Enum=Never;LowerPriority;LowerOrNewerEqualPriority
	WithinClusterQueue string `json:"withinClusterQueue,omitempty"`

	// reclaimWithinCohort chooses victims among jobs that have borrowed this queue's quota.
	// +optional
	// +kubebuilder:validation:Enum=Never;LowerPriority;Any
	ReclaimWithinCohort string `json:"reclaimWithinCohort,omitempty"`

	// borrowWithinCohort lets a job that must itself borrow evict other borrowers.
	// +optional
	BorrowWithinCohort *BorrowWithinCohort `json:"borrowWithinCohort,omitempty"`
}

// BorrowWithinCohort lets a job that must borrow evict other borrowers.
type BorrowWithinCohort struct {
	// policy is Never or LowerPriority.
	// +optional
	// +kubebuilder:validation:Enum=Never;LowerPriority
	Policy string `json:"policy,omitempty"`

	// maxPriorityThreshold spares jobs above this priority.
	// +optional
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	MaxPriorityThreshold *int32 `json:"maxPriorityThreshold,omitempty"`
}

// FlavorFungibility says whether to try the next flavor before borrowing or preempting.
// +kubebuilder:validation:XValidation:rule="!has(self.preference) || (has(self.whenCanBorrow) && self.whenCanBorrow == 'TryNextFlavor' && (!has(self.whenCanPreempt) || self.whenCanPreempt == 'TryNextFlavor'))",message="preference applies only when whenCanBorrow and whenCanPreempt are both TryNextFlavor"
type FlavorFungibility struct {
	// whenCanBorrow is MayStopSearch, which Kueue assumes, or TryNextFlavor.
	// +optional
	// +kubebuilder:validation:Enum=MayStopSearch;TryNextFlavor
	WhenCanBorrow string `json:"whenCanBorrow,omitempty"`

	// whenCanPreempt is TryNextFlavor, which Kueue assumes, or MayStopSearch.
	// +optional
	// +kubebuilder:validation:Enum=MayStopSearch;TryNextFlavor
	WhenCanPreempt string `json:"whenCanPreempt,omitempty"`

	// preference decides between a flavor that needs borrowing and one that needs preemption.
	// +optional
	// +kubebuilder:validation:Enum=BorrowingOverPreemption;PreemptionOverBorrowing
	Preference string `json:"preference,omitempty"`
}

// AdmissionChecksStrategy names the AdmissionChecks of a queue.
type AdmissionChecksStrategy struct {
	// admissionChecks must all pass before a job starts. An empty list spares a queue those of queueDefaults.
	// +required
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	AdmissionChecks []AdmissionCheckRule `json:"admissionChecks"`
}

// AdmissionCheckRule applies one AdmissionCheck.
type AdmissionCheckRule struct {
	// name names the AdmissionCheck.
	// +required
	Name ObjectName `json:"name"`

	// onFlavors limits the check to jobs that get one of these flavors.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=64
	OnFlavors []ObjectName `json:"onFlavors,omitempty"`
}

// AdmissionScope says how the LocalQueues of a queue take turns.
type AdmissionScope struct {
	// admissionMode UsageBasedAdmissionFairSharing puts LocalQueues that have used less first.
	// +required
	// +kubebuilder:validation:Enum=UsageBasedAdmissionFairSharing;NoAdmissionFairSharing
	AdmissionMode string `json:"admissionMode"`
}

// ConcurrentAdmissionPolicy lets a job try all flavors of its queue at once, and start on the first that admits it.
type ConcurrentAdmissionPolicy struct {
	// migration says whether a job that runs moves to an earlier flavor.
	// +required
	Migration Migration `json:"migration"`
}

// Migration says whether a job that runs moves to an earlier flavor.
// +kubebuilder:validation:XValidation:rule="!has(self.constraints) || self.mode == 'TryPreferredFlavors'",message="constraints apply only when mode is TryPreferredFlavors"
type Migration struct {
	// mode TryPreferredFlavors moves the job when an earlier flavor admits it. RetainFirstAdmission never does.
	// +required
	// +kubebuilder:validation:Enum=TryPreferredFlavors;RetainFirstAdmission
	Mode string `json:"mode"`

	// constraints limit where a job moves.
	// +optional
	Constraints *MigrationConstraints `json:"constraints,omitempty"`
}

// MigrationConstraints limit where a job moves.
type MigrationConstraints struct {
	// lastAcceptableFlavorName is the last flavor of the queue that is worth a move.
	// +optional
	LastAcceptableFlavorName ObjectName `json:"lastAcceptableFlavorName,omitempty"`
}
