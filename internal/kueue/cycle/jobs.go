package cycle

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/preemption"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

// mostEvictions ends a run in which jobs preempt each other for ever. A job that is evicted more often is left out.
const mostEvictions = 12

// edit gives a job a changed record, which its tree then holds in place of the old one.
func (s *scheduler) edit(j *job, change func(*cluster.Workload)) {
	edited := *j.Workload
	change(&edited)
	if s.room != nil && j.Admission != edited.Admission {
		if j.Admission != nil {
			s.room.Remove(j.Workload)
		}
		if edited.Admission != nil {
			s.room.Add(&edited)
		}
	}
	if j.Admission != nil && s.queues[j.Admission.ClusterQueue] != nil {
		s.queues[j.Admission.ClusterQueue].tree.Remove(j.Workload)
	}
	if j.Workload = &edited; j.Admission != nil && s.queues[j.Admission.ClusterQueue] != nil {
		s.queues[j.Admission.ClusterQueue].tree.Add(j.Workload)
	}
}

// condition has the time in whole seconds, as the API keeps it.
func (s *scheduler) condition(conditionType, reason string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: reason, LastTransitionTime: metav1.NewTime(s.now.Truncate(time.Second))}
}

func (s *scheduler) admit(h *head) {
	j, q := h.job, h.queue
	admission := q.Admission(&h.Assignment)
	s.dequeue(j)
	s.edit(j, func(w *cluster.Workload) {
		w.Admission, w.Admitted = admission, len(admissible.ChecksOn(q.Object, admission)) == 0
		w.Conditions = []metav1.Condition{s.condition(kueue.WorkloadQuotaReserved, "")}
	})
	j.state, j.start = holding, &Start{Admission: admission}
	if j.lastStart = j.start; s.ahead != nil {
		s.started(h)
	}
	if old := h.replaced; old != nil {
		s.edit(old, func(w *cluster.Workload) { w.Admission = nil })
		old.state = gone
		s.wakeSoon(q.Object.Name)
	}
	s.placeHolders(q.Object.Name)
	if q.byUsage {
		s.usage[localQueueOf(j.Workload)] += order.Penalty(s.catalog.Settings, admission)
	}
	// The queue's status changes. Kueue then looks again at each Cohort above it but the root, and that wakes the tree.
	if slices.ContainsFunc(q.Node.Path()[1:], func(n *quota.Node) bool { return n.Parent != nil && s.catalog.Cohorts[n.Layout.Name] != nil }) {
		s.at(s.now.Add(batchPeriod), func() { s.wakeSoon(q.Object.Name) })
	}
}

// evict marks a holder. It keeps its quota until its pods have stopped.
func (s *scheduler) evict(j *job, eviction Eviction) {
	if j.eviction == nil && j.evictions == 0 && j.start == nil {
		j.eviction = &eviction
	}
	j.state, j.start, j.moved = stopping, nil, nil
	j.evictions++
	marks, takes := []metav1.Condition{s.condition(kueue.WorkloadEvicted, kueue.WorkloadEvictedByPreemption)}, s.pace.Stop
	switch {
	case eviction.Stop == admissible.ByLostNodes:
	case eviction.Stop == admissible.ByMultiKueue || (eviction.Stop != admissible.NotStopped && !j.Admitted):
		takes = s.pace.Update
	case eviction.Stop != admissible.NotStopped:
		j.returning = true
	case eviction.Ground == preemption.ReclaimWhileBorrowing:
		marks = append(marks, s.condition(kueue.WorkloadPreempted, kueue.InCohortReclaimWhileBorrowingReason))
	}
	s.edit(j, func(w *cluster.Workload) {
		w.Conditions, w.Inactive = append(marks, w.Conditions...), eviction.Stop == admissible.ByMultiKueue
	})
	s.after(takes, func() { s.release(j) })
}

// release frees the quota of a job that has stopped. The job is in its queue at once, before any that are parked.
func (s *scheduler) release(j *job) {
	if j.state != stopping {
		return
	}
	if q := s.queues[j.Admission.ClusterQueue]; q != nil {
		q.changed = s.cycles
	}
	if s.ahead != nil {
		s.interrupted(j)
	}
	evicted := *j.Eviction()
	s.edit(j, func(w *cluster.Workload) {
		w.Admission, w.Admitted = nil, false
		w.Conditions = slices.DeleteFunc(slices.Clone(w.Conditions), func(c metav1.Condition) bool { return c.Type == kueue.WorkloadQuotaReserved })
	})
	if local := s.catalog.LocalQueueOf(j.Workload); local != nil {
		s.wakeSoon(string(local.Spec.ClusterQueue))
	}
	if j.state = gone; (j.remade || admissible.ReturnsAtOnce(j.Workload, evicted.Reason)) && j.evictions <= mostEvictions {
		j.state = outside
		s.enqueue(j)
	}
}

// batchPeriod is how long Kueue gathers causes before it wakes a tree.
const batchPeriod = time.Second

// root is the top of a tree.
type root struct {
	name    string
	isQueue bool
}

// wakeSoon wakes the tree of a ClusterQueue.
func (s *scheduler) wakeSoon(name string) {
	switch object := s.catalog.ClusterQueues[name]; {
	case object == nil:
	case object.Spec.CohortName == "":
		s.wakeRootSoon(root{name, true})
	default:
		s.wakeCohortSoon(string(object.Spec.CohortName))
	}
}

func (s *scheduler) wakeCohortSoon(name string) {
	if len(quota.CycleAbove(s.catalog.Cohorts, name)) > 0 {
		return
	}
	for cohort := s.catalog.Cohorts[name]; cohort != nil && cohort.Spec.ParentName != ""; cohort = s.catalog.Cohorts[name] {
		name = string(cohort.Spec.ParentName)
	}
	s.wakeRootSoon(root{name, false})
}

func (s *scheduler) wakeRootSoon(top root) {
	if s.waking[top] {
		return
	}
	s.waking[top] = true
	s.at(s.now.Add(batchPeriod), func() {
		delete(s.waking, top)
		for _, q := range s.queues {
			if slices.ContainsFunc(q.Node.Path(), func(n *quota.Node) bool { return top == root{n.Layout.Name, n.Layout.IsQueue} }) {
				s.wake(q)
			}
		}
	})
}

func (s *scheduler) wakeAll() {
	for _, q := range s.queues {
		s.wake(q)
	}
}

// wake queues the parked jobs of a ClusterQueue again.
func (s *scheduler) wake(q *queue) {
	s.steps += len(q.pending)
	for _, j := range q.pending {
		j.state = queued
	}
	clear(q.parked)
	q.next, q.smallest = 0, nil
}
