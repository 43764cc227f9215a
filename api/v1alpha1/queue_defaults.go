package v1alpha1

import (
	"cmp"
	"maps"
	"slices"
)

// QueueDefaults holds what each queue of a stack has unless it says otherwise.
type QueueDefaults struct {
	Metadata `json:",inline"`

	// quotas come first in each queue, in this order. A queue's entry for the same flavor is laid over the one here,
	// resource by resource. Its other flavors follow.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Quotas []Quota `json:"quotas,omitempty"`

	// namespaceSelector is for the queues that have none.
	// +optional
	NamespaceSelector *LabelSelector `json:"namespaceSelector,omitempty"`

	// cohortName is for the queues that have none. A queue that sets a limit of its own must still name its cohort.
	// +optional
	CohortName ObjectName `json:"cohortName,omitempty"`

	// queueingStrategy is for the queues that have none.
	// +optional
	// +kubebuilder:validation:Enum=StrictFIFO;BestEffortFIFO
	QueueingStrategy string `json:"queueingStrategy,omitempty"`

	// preemption gives each policy that a queue does not set.
	// +optional
	Preemption *Preemption `json:"preemption,omitempty"`

	// flavorFungibility gives each policy that a queue does not set.
	// +optional
	FlavorFungibility *FlavorFungibility `json:"flavorFungibility,omitempty"`

	// fairSharing is for the queues that have no weight.
	// +optional
	FairSharing *FairSharing `json:"fairSharing,omitempty"`

	// stopPolicy is for the queues that have none.
	// +optional
	StopPolicy StopPolicy `json:"stopPolicy,omitempty"`

	// closed is for the queues that do not set it.
	// +optional
	Closed *bool `json:"closed,omitempty"`

	// admissionChecksStrategy is for the queues that have none.
	// +optional
	AdmissionChecksStrategy *AdmissionChecksStrategy `json:"admissionChecksStrategy,omitempty"`

	// admissionScope is for the queues that have none.
	// +optional
	AdmissionScope *AdmissionScope `json:"admissionScope,omitempty"`

	// concurrentAdmissionPolicy is for the queues that have none.
	// +optional
	ConcurrentAdmissionPolicy *ConcurrentAdmissionPolicy `json:"concurrentAdmissionPolicy,omitempty"`

	Acknowledgements `json:",inline"`
}

// Apply returns a queue with the defaults, which may be nil. The result shares memory with both.
func (d *QueueDefaults) Apply(queue Queue) Queue {
	if d == nil {
		return queue
	}
	queue.Labels, queue.Annotations = overlay(d.Labels, queue.Labels), overlay(d.Annotations, queue.Annotations)
	queue.Quotas = overlayQuotas(d.Quotas, queue.Quotas)
	queue.NamespaceSelector = cmp.Or(queue.NamespaceSelector, d.NamespaceSelector)
	queue.CohortName = cmp.Or(queue.CohortName, d.CohortName)
	queue.QueueingStrategy = cmp.Or(queue.QueueingStrategy, d.QueueingStrategy)
	queue.Preemption = overlayPreemption(d.Preemption, queue.Preemption)
	queue.FlavorFungibility = overlayFungibility(d.FlavorFungibility, queue.FlavorFungibility)
	if queue.FairSharing == nil || queue.FairSharing.Weight == nil {
		queue.FairSharing = cmp.Or(d.FairSharing, queue.FairSharing)
	}
	queue.StopPolicy = cmp.Or(queue.StopPolicy, d.StopPolicy)
	queue.Closed = cmp.Or(queue.Closed, d.Closed)
	queue.AdmissionChecksStrategy = cmp.Or(queue.AdmissionChecksStrategy, d.AdmissionChecksStrategy)
	queue.AdmissionScope = cmp.Or(queue.AdmissionScope, d.AdmissionScope)
	queue.ConcurrentAdmissionPolicy = cmp.Or(queue.ConcurrentAdmissionPolicy, d.ConcurrentAdmissionPolicy)
	queue.AcknowledgedFindings = slices.Concat(d.AcknowledgedFindings, queue.AcknowledgedFindings)
	return queue
}

func overlay[M ~map[K]V, K comparable, V any](defaults, own M) M {
	if len(defaults) == 0 {
		return own
	}
	merged := maps.Clone(defaults)
	maps.Copy(merged, own)
	return merged
}

// overlayQuotas keeps a flavor that either list has twice, so that validation finds it.
func overlayQuotas(defaults, own []Quota) []Quota {
	merged := slices.Clone(defaults)
	for i, quota := range own {
		same := func(other Quota) bool { return other.Flavor == quota.Flavor }
		at := slices.IndexFunc(defaults, same)
		if at < 0 || slices.ContainsFunc(own[:i], same) {
			merged = append(merged, quota)
			continue
		}
		base := &merged[at]
		base.NominalQuota = overlay(base.NominalQuota, quota.NominalQuota)
		base.BorrowingLimit = overlay(base.BorrowingLimit, quota.BorrowingLimit)
		base.LendingLimit = overlay(base.LendingLimit, quota.LendingLimit)
		base.FromNodes = cmp.Or(quota.FromNodes, base.FromNodes)
		base.AcknowledgedFindings = slices.Concat(base.AcknowledgedFindings, quota.AcknowledgedFindings)
	}
	return merged
}

func overlayPreemption(defaults, own *Preemption) *Preemption {
	if defaults == nil || own == nil {
		return cmp.Or(own, defaults)
	}
	merged := &Preemption{
		WithinClusterQueue:  cmp.Or(own.WithinClusterQueue, defaults.WithinClusterQueue),
		ReclaimWithinCohort: cmp.Or(own.ReclaimWithinCohort, defaults.ReclaimWithinCohort),
		BorrowWithinCohort:  own.BorrowWithinCohort,
	}
	// Kueue refuses preemption while borrowing in a queue that does not reclaim.
	if base := defaults.BorrowWithinCohort; base != nil && own.ReclaimWithinCohort != "Never" {
		borrow := cmp.Or(own.BorrowWithinCohort, base)
		merged.BorrowWithinCohort = &BorrowWithinCohort{
			Policy:               cmp.Or(borrow.Policy, base.Policy),
			MaxPriorityThreshold: cmp.Or(borrow.MaxPriorityThreshold, base.MaxPriorityThreshold),
		}
	}
	return merged
}

func overlayFungibility(defaults, own *FlavorFungibility) *FlavorFungibility {
	if defaults == nil || own == nil {
		return cmp.Or(own, defaults)
	}
	const stop = "MayStopSearch"
	merged := &FlavorFungibility{WhenCanBorrow: own.WhenCanBorrow, WhenCanPreempt: own.WhenCanPreempt, Preference: own.Preference}
	// Kueue refuses a preference unless both policies try the next flavor. The schema has checked each side alone.
	if own.Preference == "" {
		merged.WhenCanBorrow = cmp.Or(own.WhenCanBorrow, defaults.WhenCanBorrow)
		merged.WhenCanPreempt = cmp.Or(own.WhenCanPreempt, defaults.WhenCanPreempt)
		if own.WhenCanBorrow != stop && own.WhenCanPreempt != stop {
			merged.Preference = defaults.Preference
		}
	}
	return merged
}
