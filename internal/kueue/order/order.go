// Package order says which Workload of a queue Kueue tries first, and which Workloads it treats the same.
// It does not look at quota. Settings may be nil, for Kueue's defaults.
package order

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// Priority returns a Workload's effective priority.
func Priority(settings *cluster.Settings, workload *cluster.Workload) int64 {
	if workload.PriorityBoost != 0 && settings.Gate("PriorityBoost", false) {
		return int64(workload.Priority) + int64(workload.PriorityBoost)
	}
	return int64(workload.Priority)
}

// Timestamp returns the time that orders a Workload among those of its priority.
func Timestamp(settings *cluster.Settings, workload *cluster.Workload) time.Time {
	if evicted := workload.Eviction(); evicted != nil {
		byCreation := settings != nil && settings.WaitForPodsReady.RequeuingStrategy.Timestamp == "Creation"
		if evicted.Reason == kueue.WorkloadEvictedByAdmissionCheck || (evicted.Reason == kueue.WorkloadEvictedByPodsReadyTimeout && !byCreation) {
			return evicted.LastTransitionTime.Time
		}
	}
	// Where priority does not order a cohort's heads, this keeps a victim behind the job that it made room for.
	if !AcrossQueues(settings) {
		if preempted := workload.Condition(kueue.WorkloadPreempted, metav1.ConditionTrue); preempted != nil && preempted.Reason == kueue.InCohortReclaimWhileBorrowingReason {
			return preempted.LastTransitionTime.Add(time.Millisecond)
		}
	}
	return workload.Created
}

// AcrossQueues says that priority also orders the heads of different queues.
func AcrossQueues(settings *cluster.Settings) bool {
	return settings.Gate("PrioritySortingWithinCohort", true)
}

// ByPriority puts the higher priority first, and then the earlier timestamp.
func ByPriority(settings *cluster.Settings, a, b *cluster.Workload) int {
	return cmp.Or(cmp.Compare(Priority(settings, b), Priority(settings, a)), Timestamp(settings, a).Compare(Timestamp(settings, b)))
}

// Compare is Kueue's order within a ClusterQueue that is not ordered by usage. It leaves no ties.
func Compare(settings *cluster.Settings, a, b *cluster.Workload) int {
	if order := ByPriority(settings, a, b); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.UID, b.UID), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Strict says that no Workload of the queue passes its head.
func Strict(queue *kueue.ClusterQueue) bool { return queue.Spec.QueueingStrategy == kueue.StrictFIFO }

// HeadComesBeforeHolders says that, while any job waits in the queue, Kueue chooses no nodes for those that hold its quota
// already. Under fair sharing it takes one job of a queue in each cycle, and a StrictFIFO head is that one every time.
func HeadComesBeforeHolders(settings *cluster.Settings, queue *kueue.ClusterQueue) bool {
	if settings == nil {
		return Strict(queue) && queue.Status.FairSharing != nil
	}
	return Strict(queue) && settings.FairSharing != nil
}

// FalseFirst compares two booleans.
func FalseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// EquivalenceKey is the same for pending Workloads that Kueue treats the same.
type EquivalenceKey struct {
	Namespace, LocalQueue string
	Shape                 cluster.Shape
	Priority              int64
	Replaces              string
}

// KeyOf returns a Workload's EquivalenceKey.
func KeyOf(settings *cluster.Settings, workload *cluster.Workload) EquivalenceKey {
	return EquivalenceKey{workload.Namespace, workload.LocalQueue, workload.Shape, Priority(settings, workload), workload.Replaces}
}
