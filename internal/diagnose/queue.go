package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/quota"
)

// queue is one ClusterQueue with its Workloads. It does not change once its tree is weighed.
type queue struct {
	*tree
	name    string
	object  *kueue.ClusterQueue
	node    *quota.Node
	pending []Member
	holders []Member
	// head is the first Workload of a StrictFIFO queue.
	head *Member
	// kueueText holds, by shape, the oldest Workload that Kueue has refused flavors. It tries only one of a set of twins.
	kueueText map[cluster.Shape]*Member

	inactive     []cause
	topologyOnly bool
	order        func() []Member

	// What the queue could get: now, if nothing else ran, and now without borrowing or lending.
	available, potential, own capacity
	// without is what it could get now if a sort of limit were lifted, for each sort that the tree has.
	without map[quotaField]capacity
}

func newQueue(t *tree, object *kueue.ClusterQueue, buckets []*bucket) *queue {
	q := &queue{tree: t, name: object.Name, object: object, node: t.quota.Queue(object.Name)}
	for _, b := range buckets {
		q.pending = append(q.pending, b.pending...)
		q.holders = append(q.holders, b.holders...)
	}
	q.order = sync.OnceValue(func() []Member {
		competing := slices.DeleteFunc(slices.Clone(q.pending), func(m Member) bool { return !m.class.competes })
		slices.SortFunc(competing, func(a, b Member) int { return q.compare(a.Workload, b.Workload) })
		return competing
	})
	return q
}

type classKey struct {
	namespace  string
	localQueue string
	kind       string
	shape      cluster.Shape
	priority   int64
	// own is set for a Workload whose own state sets it apart.
	own *cluster.Workload
}

// classify finds the causes that do not depend on a Workload's place in line.
func (q *queue) classify(w *worker) {
	if len(q.pending) == 0 {
		return
	}
	q.prepare()
	classes := w.classes
	defer empty(&w.classes)
	for i := range q.pending {
		member := &q.pending[i]
		workload := member.Workload
		key := classKey{member.Namespace, workload.LocalQueue, member.Job.Kind, workload.Shape, q.priority(workload), nil}
		own := append(ownCauses(workload, &q.clock), q.preemptionCauses(workload)...)
		if len(own) > 0 {
			key.own = workload
		}
		if member.class = classes[key]; member.class == nil {
			member.class = q.newClass(workload, own, w.demands)
			classes[key] = member.class
		}
		member.class.size++
		if q.object.Spec.QueueingStrategy == kueue.StrictFIFO && member.class.competes && (q.head == nil || q.compare(workload, q.head.Workload) < 0) {
			q.head = member
		}
	}
	if q.head != nil {
		// The head's twins are behind it, so it needs a class of its own.
		shared := q.head.class
		q.head.class = &class{causes: slices.Clone(shared.causes), queue: q, demand: shared.demand, competes: true}
	}
}

func (q *queue) prepare() {
	q.inactive = q.inactiveCauses()
	q.topologyOnly = !slices.ContainsFunc(q.flavorNames(), func(name string) bool { return q.catalog.topologyOf(name) == "" })
	q.available = q.capacity(q.node.Available)
	q.potential = q.capacity(q.node.Potential)
	q.own = q.capacity(ownQuota(q.node))
	for field, lifted := range q.lifted {
		if q.without == nil {
			q.without = map[quotaField]capacity{}
		}
		q.without[field] = q.capacity(lifted().Queue(q.name).Available)
	}
	for i := range q.pending {
		member := &q.pending[i]
		// Only the flavor assigner's text holds for a twin. Any other may name this Workload's own tenant.
		if !strings.Contains(member.Workload.KueueMessage(), "assign flavors to pod set") {
			continue
		}
		if q.kueueText == nil {
			q.kueueText = map[cluster.Shape]*Member{}
		}
		if other := q.kueueText[member.Workload.Shape]; other == nil || CompareMembers(member, other) < 0 {
			q.kueueText[member.Workload.Shape] = member
		}
	}
}

func (q *queue) newClass(workload *cluster.Workload, own []cause, demands *demandCache) *class {
	c := &class{queue: q, demand: demands.of(q.catalog, workload.Namespace, workload.Shape)}
	c.causes = slices.Concat(own, stoppedLocalQueue(q.catalog, workload.Namespace, workload.LocalQueue))
	if q.catalog.excludes(q.catalog.selectors[q.name], workload.Namespace) {
		c.causes = append(c.causes, blocked(v1alpha1.ReasonNamespaceNotSelected, v1alpha1.ActorAdmin, notSelected{q, workload.Namespace}))
	}
	c.competes = !slices.ContainsFunc(c.causes, func(c cause) bool { return c.reason != v1alpha1.ReasonWaitingForPreemptedWorkloads })
	c.causes = append(c.causes, q.inactive...)
	if c.demand.invalid != "" {
		c.causes = append(c.causes, blocked(v1alpha1.ReasonInvalidRequests, v1alpha1.ActorOwner, invalidRequests{workload.Namespace, c.demand.invalid}))
	}
	c.add(q.quotaCauses(c.demand, q.priority(workload), demands)...)
	return c
}

// conclude adds the causes that depend on other Workloads, and groups the queue's jobs.
func (q *queue) conclude(w *worker) []*Group {
	gathered := grouper{byCause: w.groups}
	defer empty(&w.groups)
	settle := func(member *Member) {
		if c := member.class; c.group == nil {
			q.finish(member)
			c.group = gathered.group(member, q.name)
			c.group.Members = slices.Grow(c.group.Members, c.size)
		}
	}
	if q.head != nil {
		settle(q.head)
	}
	for i := range q.pending {
		settle(&q.pending[i])
		q.pending[i].class.group.add(q.pending[i])
	}
	return gathered.groups
}

func (q *queue) finish(member *Member) {
	c := member.class
	if c.competes && len(q.inactive) == 0 {
		c.add(q.lineCauses(member)...)
	}
	if len(c.causes) == 0 {
		c.add(q.fitsCause(c.demand))
	}
}

func (q *queue) priority(workload *cluster.Workload) int64 {
	if workload.PriorityBoost != 0 && q.catalog.settings.Gate("PriorityBoost", false) {
		return int64(workload.Priority) + int64(workload.PriorityBoost)
	}
	return int64(workload.Priority)
}

// compare is Kueue's order within a ClusterQueue, but for admission fair sharing, whose state is in Kueue's memory.
func (q *queue) compare(a, b *cluster.Workload) int {
	if order := cmp.Or(cmp.Compare(q.priority(b), q.priority(a)), q.queuedAt(a).Compare(q.queuedAt(b))); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.UID, b.UID), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

func (q *queue) queuedAt(workload *cluster.Workload) time.Time {
	evicted := workload.Condition(kueue.WorkloadEvicted, metav1.ConditionTrue)
	if evicted == nil {
		return workload.Created
	}
	byTimeout := evicted.Reason == kueue.WorkloadEvictedByPodsReadyTimeout && q.catalog.settings.WaitForPodsReady.RequeuingStrategy.Timestamp != "Creation"
	if byTimeout || evicted.Reason == kueue.WorkloadEvictedByAdmissionCheck {
		return evicted.LastTransitionTime.Time
	}
	return workload.Created
}

// orderIsApproximate says that Kueue orders by past usage, which cannot be read exactly.
func (q *queue) orderIsApproximate() bool {
	scope := q.object.Spec.AdmissionScope
	return scope != nil && scope.AdmissionMode == kueue.UsageBasedAdmissionFairSharing
}

func (q *queue) flavorNames() []string {
	var names []string
	for _, group := range q.object.Spec.ResourceGroups {
		for _, flavor := range group.Flavors {
			names = append(names, string(flavor.Name))
		}
	}
	return names
}

func (q *queue) preemption() kueue.ClusterQueuePreemption {
	policy := ptr.Deref(q.object.Spec.Preemption, kueue.ClusterQueuePreemption{})
	policy.WithinClusterQueue = cmp.Or(policy.WithinClusterQueue, kueue.PreemptionPolicyNever)
	policy.ReclaimWithinCohort = cmp.Or(policy.ReclaimWithinCohort, kueue.PreemptionPolicyNever)
	return policy
}
