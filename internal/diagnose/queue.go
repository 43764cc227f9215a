package diagnose

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/placement"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/checks"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// checkGrace is how long an AdmissionCheck may be inactive, when new or while its controller restarts.
const checkGrace = 10 * time.Second

// Tree is one cohort tree. It does not change once its queues are diagnosed.
type Tree struct {
	Clock  Clock
	Quota  *quota.Tree
	Queues []*Queue
	// Victims are the Workloads that are stopping to make room, by preemptor.
	Victims map[types.UID][]Member
	// NotReady are the Workloads, in any tree, that hold up all admission under blockAdmission.
	NotReady []Member
	// Keepers are the heads of this tree for which Kueue keeps nodes, and OtherKeepers those of other trees.
	Keepers, OtherKeepers []cycle.Keeper
	// Ways is shared by the trees of one run. It may be nil.
	Ways *placement.KnownWays

	hasStrictQueue bool
	// reserving are the StrictFIFO queues for whose heads Kueue keeps unused quota from the rest of the cohort.
	reserving []*Queue
	// withoutLimits is the tree without its borrowing limits, and without its lending limits. Each is nil if it has none.
	withoutLimits *[2]*quota.Tree
	// afterHandover is the tree with nothing withheld. It is set with withoutLimits, and nil if there is no handover.
	afterHandover *Tree
	// evicted has the holders that are stopping, and is true for those whose eviction is overdue.
	evicted map[*cluster.Workload]bool

	// These keep what was worked out to word an answer.
	preemptions preemptions
	trials      trials
	heldByLock  sync.Mutex
	heldBy      map[heldByKey]*HeldBy
}

// Queue is one ClusterQueue of a Tree.
type Queue struct {
	*Tree
	*Pending
	flavors.Queue
	Name    string
	Holders []Member

	// What the queue could get now: as it is, if its quota were not lent out, and if one sort of limit were lifted.
	// These are set by Measure. The last two stay nil if the tree has no such limit.
	Available, Entitled, WithoutBorrowingLimits, WithoutLendingLimits flavors.Capacity
	// full is the queue in afterHandover.
	full *Queue
	// shared keeps the result of sharedNode.
	shared *string
	// line keeps the result of newLine.
	line func() line
}

// Pending is what is known of the Workloads that wait in a Queue. It holds no usage, so a later Queue may share it.
type Pending struct {
	Faults   admissible.Faults
	Refusals flavors.Refusals
	// Potential is what the queue could get if nothing else ran.
	Potential flavors.Capacity
	// Head is the first Workload of a StrictFIFO queue.
	Head *Member
	// Order gives the Workloads that are queued, as Kueue tries them if past usage does not count.
	Order func() []Member
	// Volatile says that a cause depends on the time or on the head of another queue, so that it must not be reused.
	Volatile bool

	selector labels.Selector
	inactive []Cause
	// skipped is the first Workload that loses its quota, in every cycle, to the head of the queue skippedFor.
	skipped    *cluster.Workload
	skippedFor string
}

// AddQueue adds a ClusterQueue, and charges the quota that it holds.
func (t *Tree) AddQueue(c *cluster.Catalog, name string, holders []Member) {
	q := &Queue{Tree: t, Name: name, Holders: holders, Queue: flavors.Queue{Catalog: c, Object: c.ClusterQueues[name], Node: t.Quota.Queue(name)}}
	q.line = sync.OnceValue(q.newLine)
	t.Queues, t.hasStrictQueue = append(t.Queues, q), t.hasStrictQueue || order.Strict(q.Object)
	fromStatus := q.Node.ChargeFromStatus(c)
	for _, holder := range holders {
		if preemptor := holder.Workload.Preemptor(); preemptor != "" {
			if t.Victims == nil {
				t.Victims = map[types.UID][]Member{}
			}
			t.Victims[preemptor] = append(t.Victims[preemptor], holder)
		}
		if holder.Workload.Eviction() != nil {
			if t.evicted == nil {
				t.evicted = map[*cluster.Workload]bool{}
			}
			t.evicted[holder.Workload] = overdue(holder.Workload, &t.Clock)
		}
		if !fromStatus {
			t.Quota.Add(holder.Workload.Admission)
		}
	}
}

// Measure works out what the queue could get. Call it once all queues of the tree are added.
func (q *Queue) Measure() {
	q.Available, q.Entitled = q.Capacity(q.Node.Available), q.Capacity(q.Node.Entitled)
	if q.withoutLimits == nil {
		q.withoutLimits = &[2]*quota.Tree{q.Quota.Without(quota.BorrowingLimit), q.Quota.Without(quota.LendingLimit)}
		if full := q.Quota.AfterHandover(); full != nil {
			q.afterHandover = &Tree{Quota: full}
		}
	}
	if full := q.afterHandover; full != nil {
		q.full = &Queue{Tree: full, Name: q.Name, Queue: *q.In(full.Quota)}
		q.full.Measure()
	}
	for i, into := range []*flavors.Capacity{&q.WithoutBorrowingLimits, &q.WithoutLendingLimits} {
		if tree := q.withoutLimits[i]; tree != nil {
			*into = q.Capacity(tree.Queue(q.Name).Available)
		}
	}
}

// Begin gives the queue a new Pending, and finds the causes that apply to all its Workloads.
func (q *Queue) Begin(pending *Pending) {
	q.Pending = pending
	q.Faults, q.Potential = admissible.FaultsOf(q.Catalog, q.Object), q.Capacity(q.Node.Potential)
	q.selector = admissible.Selector(q.Object.Spec.NamespaceSelector)
	add := func(applies bool, kind *Kind) {
		if applies {
			q.inactive = append(q.inactive, Cause{Kind: kind})
		}
	}
	add(q.Faults.Terminating, QueueTerminating)
	add(len(q.Faults.MissingFlavors) > 0, NoFlavor)
	add(len(q.Faults.FlavorsWithoutTopology) > 0, NoTopology)
	add(len(q.Faults.Cycle) > 0, CohortCycle)
	add(q.Faults.Stopped, ClusterQueueStopped)
	inactive, lasting := len(q.Faults.InactiveChecks) > 0, slices.ContainsFunc(q.Faults.InactiveChecks, q.staysInactive)
	add(lasting, ChecksInactive)
	add(inactive && !lasting, ChecksMayRecover)
	if refused := q.Faults.RefusedChecks; refused != nil && !inactive {
		q.inactive = append(q.inactive, Cause{Kind: ChecksRefused, Text: refused.Message})
	}
	q.Volatile = len(q.inactive) > 0
}

func (q *Queue) staysInactive(name string) bool {
	check := q.Catalog.AdmissionChecks[name]
	if check == nil {
		return true
	}
	active := meta.FindStatusCondition(check.Status.Conditions, kueue.AdmissionCheckActive)
	if active == nil {
		return q.Clock.reached(check.CreationTimestamp.Add(checkGrace))
	}
	// MultiKueue reconnects to its worker clusters by itself.
	reconnects := active.Reason == "NoUsableClusters" && checks.MayReconnect(q.Catalog, name)
	return !reconnects && q.Clock.reached(active.LastTransitionTime.Add(checkGrace))
}

// Classify finds the causes of a Workload, and so of all that are equivalent to it, that do not depend on its place
// in the queue. One that has own causes or victims is equivalent to no other.
func (q *Queue) Classify(workload *cluster.Workload, own []Cause, info *requests.Info, matches flavors.MatchCache) *Class {
	c := &Class{ClusterQueue: q.Name, Requests: info, Causes: slices.Concat(own, stopped(q.Catalog.LocalQueueOf(workload)))}
	if admissible.Excludes(q.Catalog, q.selector, workload.Namespace) {
		c.add(Cause{Kind: NamespaceNotSelected, Name: workload.Namespace})
	}
	c.Queued = len(c.Causes) == 0
	if len(q.Victims[workload.UID]) > 0 {
		c.add(Cause{Kind: AwaitsVictims, Name: string(workload.UID)})
	}
	c.add(q.inactive...)
	if info.Violation != nil {
		// Jobs that break the same limit in the same way form one group, whatever else they request.
		c.add(Cause{Kind: InvalidRequests, Name: fmt.Sprint(*info.Violation), Qualifier: workload.Namespace})
	}
	if kind := q.Unread(); kind != "" {
		c.add(forbidden(kind))
	} else {
		q.Attempt(info, matches).addCauses(c, order.Priority(q.Catalog.Settings, workload))
	}
	q.Volatile = q.Volatile || (len(c.Causes) == 0 && (q.hasStrictQueue || len(q.OtherKeepers) > 0))
	return c
}

// Changed says whether the queue's usage gives a class other causes than it has.
func (q *Queue) Changed(c *Class) bool {
	return c.reqs != nil && q.AttemptOf(c).shortage() != c.shortage
}

func (q *Queue) entry(member *Member) cycle.Entry {
	return cycle.Entry{Workload: member.Workload, Requests: member.Class.Requests, Queue: &q.Queue}
}

// PlacesNoHolder says that Kueue chooses no nodes now for the jobs that hold the queue's quota already.
func (q *Queue) PlacesNoHolder() bool {
	return q.Head != nil && order.HeadComesBeforeHolders(q.Catalog.Settings, q.Object)
}

// ReserveForHead notes whether Kueue sets unused quota or nodes aside for the queue's head. Call it for every queue before any Finish.
func (q *Queue) ReserveForHead() {
	head := q.Head
	if head == nil || len(q.inactive) > 0 || len(head.Class.Causes) == 0 ||
		(head.Outlook() != v1alpha1.OutlookWaiting && head.Reason() != v1alpha1.ReasonRolloutDeadlock) {
		return
	}
	if q.entry(head).Reserves() {
		q.reserving = append(q.reserving, q)
	}
	q.keepRoomForHead()
}

// Finish adds to a member's class the causes that come from Workloads that Kueue serves first. Call it first for the head.
func (q *Queue) Finish(member *Member) {
	c := member.Class
	if c.Queued && len(q.inactive) == 0 {
		if q.Head != nil && c != q.Head.Class {
			c.add(q.behindHead(c)...)
		}
		if len(q.NotReady) > 0 {
			c.add(Cause{Kind: AwaitsPodsReady})
		}
		if sibling := q.yieldsTo(member); sibling != "" {
			c.add(Cause{Kind: BehindSiblingHead, Name: sibling})
		}
		if len(c.Causes) == 0 && q.skipped != nil && order.Compare(q.Catalog.Settings, q.skipped, member.Workload) < 0 {
			c.add(Cause{Kind: BehindSkippedJob, Name: q.skippedFor})
		}
		if len(c.Causes) == 0 {
			if keeping := q.KeptOutBy(member.Workload, c.Requests, q.Room); keeping != "" {
				c.add(Cause{Kind: RoomKept, Name: keeping})
			}
		}
	}
	if len(c.Causes) == 0 {
		c.add(q.fitsCause(c.Requests))
	}
}

func (q *Queue) behindHead(c *Class) []Cause {
	switch head := q.Head.Class.Lead(); {
	case head.Kind == Fits || head.Kind == KueueDown || (order.ByUsage(q.Object) && len(c.Causes) > 0):
		return nil
	case head.Outlook == v1alpha1.OutlookBlocked && !order.ByUsage(q.Object):
		return only(BehindBlockedHead)
	}
	return only(BehindHead)
}

// fitsCause is the answer for a Workload that nothing is seen to stop.
func (q *Queue) fitsCause(info *requests.Info) Cause {
	switch message := q.Refusals.Message(info.Shape); {
	case KueueIsDown(q.Catalog):
		return Cause{Kind: KueueDown}
	case q.HaltsAt(info) != "":
		return Cause{Kind: AssignmentHalts, Name: q.HaltsAt(info), Text: message}
	case flavors.PinnedToFlavor(message):
		return Cause{Kind: PinnedToFlavor, Text: message}
	case q.MayLackDevices(info, message):
		return Cause{Kind: MayLackDevices, Text: message}
	case q.Room != nil && q.Attempt(info, nil).RoomUnchecked() != topology.Unchecked{}:
		return Cause{Kind: RoomUnknown, Requests: info}
	case q.notRetried(message):
		return Cause{Kind: NotRetried, Name: q.sharedNode()}
	}
	return Cause{Kind: Fits, Requests: info}
}
