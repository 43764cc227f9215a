package answer

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Job is a job other than the explained one.
type Job struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Namespace  string `json:"namespace"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Workload   string `json:"workload,omitempty"`
	// ClusterQueue is where it holds quota, if it does.
	ClusterQueue string `json:"clusterQueue,omitempty"`
	Priority     *int32 `json:"priority,omitempty"`
}

func (j Job) String() string { return j.Kind + " " + j.Namespace + "/" + j.Name }

// Preemption says whom a job that lacks quota may evict, or else what stops it.
type Preemption struct {
	// Victims has at most MaxVictims entries, in the order in which Kueue picks them.
	Victims        []Victim `json:"victims,omitempty"`
	OmittedVictims int      `json:"omittedVictims,omitempty"`
	Refusal        *Refusal `json:"refusal,omitempty"`
}

// MaxVictims bounds Preemption.Victims.
const MaxVictims = 100

// Victim is a job that is preempted, or would be.
type Victim struct {
	Job `json:",inline"`
	// Reason is Kueue's, such as InCohortReclamation.
	Reason string `json:"reason"`
}

// RefusalReason is the sort of rule that keeps a job from preempting.
type RefusalReason string

// Values of RefusalReason.
const (
	RefusedByPolicy    RefusalReason = "Policy"
	RefusedByPriority  RefusalReason = "Priority"
	RefusedByFairShare RefusalReason = "FairShare"
	// RefusedByInactiveQueue says that the jobs in the way are in a ClusterQueue that is stopped or broken.
	RefusedByInactiveQueue RefusalReason = "InactiveQueue"
	// RefusedForNoCandidates says that the queue may preempt, and that no single rule is in the way.
	RefusedForNoCandidates RefusalReason = "NoCandidates"
)

// Refusal is what keeps a job from preempting. An answer from an AdmissionReport has only the Reason.
type Refusal struct {
	Reason  RefusalReason `json:"reason"`
	Message string        `json:"message,omitempty"`
	// Policy is the mildest change that would do. It is empty if none would.
	Policy   []PolicyChange `json:"policy,omitempty"`
	Priority *PriorityGap   `json:"priority,omitempty"`
	Shares   *Shares        `json:"shares,omitempty"`
	// ClusterQueue is the inactive one.
	ClusterQueue string `json:"clusterQueue,omitempty"`
}

// PolicyChange is one field of a ClusterQueue's preemption.
type PolicyChange struct {
	Field  string `json:"field"`
	Value  string `json:"value"`
	Needed string `json:"needed"`
}

// PriorityGap is a job's priority, with any boost, and the lowest that would do.
type PriorityGap struct {
	Value  int64 `json:"value"`
	Needed int64 `json:"needed"`
}

// Shares are the two that Kueue compares: of two ClusterQueues, or of the cohorts above them that have one parent.
type Shares struct {
	Own        Side     `json:"own"`
	Other      Side     `json:"other"`
	Strategies []string `json:"strategies"`
	// RaisedBy has at most MaxHolders running jobs of the job's own queue that add to its share, the largest first.
	RaisedBy        []Job `json:"raisedBy,omitempty"`
	OmittedRaisedBy int   `json:"omittedRaisedBy,omitempty"`
}

// Side is a ClusterQueue or a Cohort, with its share now and as it would be after the preemption.
type Side struct {
	Kind string    `json:"kind"`
	Name string    `json:"name"`
	Now  FairShare `json:"now"`
	Then FairShare `json:"then"`
}

// FairShare is how much a queue or cohort borrows of the resource that it borrows the most of.
type FairShare struct {
	// WeightedShare is in thousandths of Lendable, divided by Weight, as in Kueue's status. A weight of 0 gives the largest int64.
	WeightedShare int64   `json:"weightedShare"`
	Weight        float64 `json:"weight"`
	// The rest is unset if it borrows nothing.
	Resource corev1.ResourceName `json:"resource,omitempty"`
	Borrowed *resource.Quantity  `json:"borrowed,omitempty"`
	Lendable *resource.Quantity  `json:"lendable,omitempty"`
}

// History is the evictions of a job.
type History struct {
	// Evictions has the most frequent first.
	Evictions []EvictionCount `json:"evictions,omitempty"`
	Last      *Eviction       `json:"last,omitempty"`
}

// EvictionCount is how often Kueue has evicted a job for one reason.
type EvictionCount struct {
	Reason string `json:"reason"`
	// Cause is Kueue's underlying cause, if it gave one.
	Cause string `json:"cause,omitempty"`
	Count int32  `json:"count"`
}

// Eviction is the last eviction of a job.
type Eviction struct {
	// Time is unset once the job has quota again, since Kueue then overwrites it. Reason may then be unset too.
	Time   metav1.Time `json:"time,omitzero"`
	Reason string      `json:"reason,omitempty"`
	// Cause is Kueue's reason for a preemption, such as InCohortFairSharing.
	Cause string `json:"cause,omitempty"`
	// Message is one sentence, and never Kueue's own.
	Message string `json:"message"`
	// By is the job that preempted it, if that still exists and the user may see it.
	By *Job `json:"by,omitempty"`
}

// Preempted returns the last eviction if it was a preemption, and the job has not had quota again since. Otherwise it is nil.
func (h *History) Preempted() *Eviction {
	if h == nil || h.Last == nil || h.Last.Reason != "Preempted" || h.Last.Time.IsZero() {
		return nil
	}
	return h.Last
}

// Lead puts a preemption before the message of a cause.
func (h *History) Lead(cause string) string {
	if last := h.Preempted(); last != nil {
		return last.Message + ". " + cause
	}
	return cause
}

// Cause returns the message without what is told of this job alone, so that it holds for its whole group.
func (e *Explanation) Cause() string { return strings.TrimPrefix(e.Message, e.History.Lead("")) }

// WaitForTheEndOf starts the fix for a job that waits for the room of certain holders.
const WaitForTheEndOf = "Wait for the end of "

// EvictedRepeatedly starts the message for a job that Kueue has evicted several times.
const EvictedRepeatedly = "Kueue has evicted the job "

// Past words the last eviction, unless the message tells of it already.
func (e *Explanation) Past() string {
	if e.History == nil || e.History.Last == nil || e.History.Preempted() != nil || strings.HasPrefix(e.Message, EvictedRepeatedly) {
		return ""
	}
	return e.History.Last.Message
}
