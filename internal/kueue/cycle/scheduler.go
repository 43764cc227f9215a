// Package cycle runs Kueue's scheduler on a State, and says who gets quota and who is evicted. It never changes the State.
//
// Kueue's cycles race with the writes of a change, with the pods of evicted jobs, and with its own timer for trying
// jobs again. So the scheduler here has a clock and a Pace, and Settle runs it at many paces to see what is certain.
package cycle

import (
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/preemption"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// scheduler is one run of Kueue over some cohort trees.
type scheduler struct {
	clock
	catalog  *cluster.Catalog
	requests *requests.Cache
	jobs     []job
	// index finds a job by name. Runs from the same start share it.
	index map[cluster.Name]int
	// usage is the past usage of the LocalQueues that were asked about.
	usage map[cluster.Name]float64

	// configure builds these from the catalog and the jobs.
	trees  []*tree
	queues map[string]*queue
	// room is shared by all trees, and may be nil. It is kept for as long as measured stays set.
	room     *topology.Room
	measured bool
	// patience is how many cycles in a row may change nothing before none will.
	patience int

	cycles int
	// steps measures the work done.
	steps int
	// waking holds the trees, by root, whose jobs Kueue is about to try again.
	waking map[root]bool
	// unwoken says that quota was freed in a way that does not make Kueue try jobs again.
	unwoken bool
	// unplaced has, by ClusterQueue, the replacements of drained nodes that Kueue does not get to yet.
	unplaced map[string][]func()
	// ahead is set in a run in which jobs end.
	ahead *ahead
}

type tree struct {
	*preemption.Preemptor
	queues []*queue
}

type state int8

const (
	// outside is a job with no quota that is in no queue, because its own state or its LocalQueue keeps it out.
	outside state = iota
	queued
	// parked is a job that did not fit. It is not tried again until its tree is woken.
	parked
	holding
	// stopping is a job that is evicted, and holds its quota until its pods are gone.
	stopping
	// gone is a job that does not come back.
	gone
)

// job is a Workload in a run. Its record is replaced when it changes, as in a State.
type job struct {
	*cluster.Workload
	state state
	// queue is where it waits, or would wait after an eviction. It may be nil.
	queue *queue
	// class is set with queue. Each wake asks for that of every job, and the Workload is seldom in the processor's cache.
	class class
	// refusal is what Kueue has said of a Workload of this shape in this queue.
	refusal string
	// withClass says that it is parked with all its class.
	withClass, sticky bool
	// preempted says that it has had to wait for evicted jobs.
	preempted bool
	// returning says that it was drained, and comes back only when Kueue has updated it. due says that this is under way.
	returning, due bool
	// remade says that it is a plain pod that comes back after an eviction, as a new one.
	remade bool

	// charge is nil until it is needed.
	charge   *requests.Info
	progress flavors.Progress
	triedIn  int

	// start is the admission that it got in this run and still has, and eviction its first in this run.
	start     *Start
	eviction  *Eviction
	evictions int
	// lastStart is the latest admission that it got in this run, though it may have lost it.
	lastStart *Start
	// moved is the admission with which Kueue has replaced a drained node.
	moved *cluster.Admission
}

func nameOf(workload *cluster.Workload) cluster.Name {
	return cluster.Name{Namespace: workload.Namespace, Name: workload.Name}
}

func localQueueOf(workload *cluster.Workload) cluster.Name {
	return cluster.Name{Namespace: workload.Namespace, Name: workload.LocalQueue}
}

func (s *scheduler) jobOf(workload *cluster.Workload) *job { return &s.jobs[s.index[nameOf(workload)]] }

func (s *scheduler) compare(a, b *job) int {
	return order.Compare(s.catalog.Settings, a.Workload, b.Workload)
}

// newScheduler returns Kueue as the Workloads show it: a job is parked if it, or one of its class, has been refused.
func newScheduler(c *cluster.Catalog, workloads []*cluster.Workload, now time.Time) *scheduler {
	s := &scheduler{
		clock: newClock(now, typical, 0), catalog: c, requests: requests.NewCache(c),
		index: make(map[cluster.Name]int, len(workloads)), usage: map[cluster.Name]float64{}, waking: map[root]bool{},
	}
	slices.SortFunc(workloads, func(a, b *cluster.Workload) int { return order.Compare(c.Settings, a, b) })
	preemptors := map[string]bool{}
	for i, workload := range workloads {
		j := job{Workload: workload}
		switch {
		case workload.Admission == nil:
			j.returning = admissible.WasDrained(workload)
		case workload.Eviction() == nil:
			j.state = holding
		default:
			j.state, preemptors[string(workload.Preemptor())] = stopping, true
		}
		s.jobs, s.index[nameOf(workload)] = append(s.jobs, j), i
	}
	s.configure()
	for _, t := range s.trees {
		for _, q := range t.queues {
			s.recall(q, preemptors)
		}
	}
	for i := range s.jobs {
		if j := &s.jobs[i]; j.state == stopping {
			s.after(s.pace.Stop, func() { s.release(j) })
		}
	}
	return s
}

// recall works out what Kueue has in memory about a queue.
func (s *scheduler) recall(q *queue, preemptors map[string]bool) {
	var refusals flavors.Refusals
	parks := !order.Strict(q.Object) && !q.Node.Inactive
	for _, j := range q.pending {
		refusals.Add(j.Workload)
		if j.UID != "" && preemptors[string(j.UID)] && parks {
			s.stick(q, j)
		} else if flavors.Refused(j.KueueMessage()) && parks {
			s.park(q, j, true)
		}
	}
	if q.sticky != nil {
		delete(q.parked, q.sticky.class)
	}
	for _, j := range q.pending {
		j.refusal = refusals.Message(j.Shape)
	}
}

// fork returns a run that goes on from one that is at rest, and has done nothing yet.
func (s *scheduler) fork(pace Pace, seed uint64) *scheduler {
	s.markParked()
	run := &scheduler{
		clock: newClock(s.now, pace, seed), catalog: own(s.catalog), requests: s.requests, jobs: slices.Clone(s.jobs), index: s.index,
		usage: map[cluster.Name]float64{}, waking: map[root]bool{}, cycles: s.cycles, room: s.room.Copy(), measured: s.measured,
	}
	for i := range run.jobs {
		j := &run.jobs[i]
		j.start, j.lastStart, j.eviction, j.evictions = nil, nil, nil, 0
	}
	run.configure()
	// Kueue fixes the order of a queue when it first sees the queue.
	for name, q := range s.queues {
		run.queues[name].byUsage = q.byUsage
	}
	return run
}

// markParked marks each job that is parked only through its class.
func (s *scheduler) markParked() {
	for _, q := range s.queues {
		for _, j := range q.pending {
			if j.state == queued && len(q.parked) > 0 && q.parked[j.class] {
				j.state, j.withClass = parked, true
			}
		}
	}
}

// configure builds the trees and queues anew, after the catalog has changed.
func (s *scheduler) configure() {
	s.markParked()
	c, earlier := s.catalog, s.queues
	for _, t := range s.trees {
		s.steps += t.Steps
	}
	s.measureRoom()
	s.trees, s.queues = nil, make(map[string]*queue, len(c.ClusterQueues))
	s.steps += 8 * (len(s.jobs) + 8*len(c.ClusterQueues))
	holders := map[string][]*cluster.Workload{}
	for i := range s.jobs {
		if j := &s.jobs[i]; j.Admission != nil {
			holders[j.Admission.ClusterQueue] = append(holders[j.Admission.ClusterQueue], j.Workload)
		}
	}
	for _, layout := range quota.LayoutsInEffect(c) {
		s.addTree(layout, holders)
	}
	for name, q := range s.queues {
		if was := earlier[name]; was != nil {
			q.byUsage = was.byUsage
		}
	}
	for i := range s.jobs {
		if j := &s.jobs[i]; s.route(j) {
			j.queue.pending = append(j.queue.pending, j)
			if j.sticky {
				j.queue.sticky = j
			}
			if j.state == parked {
				s.park(j.queue, j, j.withClass)
			}
		}
	}
	for _, q := range s.queues {
		slices.SortFunc(q.pending, s.compare)
	}
}

func (s *scheduler) addTree(layout *quota.Layout, holders map[string][]*cluster.Workload) {
	c, charged, names := s.catalog, quota.NewTree(layout), layout.Queues()
	var all []*cluster.Workload
	for _, name := range names {
		if all = append(all, holders[name]...); !charged.Queue(name).ChargeFromStatus(c) {
			for _, holder := range holders[name] {
				charged.Add(holder.Admission)
			}
		}
	}
	t := &tree{Preemptor: preemption.New(c, charged, slices.Values(all))}
	t.Tie, t.PastUsage, t.OwnsRoom = s.tie, s.pastUsage, true
	for _, name := range names {
		object := c.ClusterQueues[name]
		q := &queue{
			Queue: flavors.Queue{Catalog: c, Object: object, Node: t.Tree.Queue(name), Room: s.room}, tree: t,
			selector: admissible.Selector(object.Spec.NamespaceSelector), parked: map[class]bool{}, changed: s.cycles,
			byUsage: order.ByUsage(object) && order.TracksUsage(c.Settings), parksClasses: release.EquivalenceClasses.In(c),
		}
		t.queues, s.queues[name] = append(t.queues, q), q
		s.patience = max(s.patience, 8+2*len(slices.Collect(flavors.Names(object))))
	}
	s.trees = append(s.trees, t)
}

// route finds a job's queue, and says whether the job waits in it.
func (s *scheduler) route(j *job) bool {
	was := j.queue
	j.queue, j.class = nil, class{j.Shape, order.Priority(s.catalog.Settings, j.Workload)}
	if local := s.catalog.LocalQueueOf(j.Workload); local != nil && !admissible.Stopped(local.Spec.StopPolicy) {
		j.queue = s.queues[string(local.Spec.ClusterQueue)]
	}
	if j.state > parked {
		return false
	}
	if was == nil || j.queue == nil || was.Object.Name != j.queue.Object.Name {
		j.state, j.sticky, j.progress = outside, false, nil
		if was != nil {
			j.refusal = ""
		}
	}
	if j.state != outside {
		return true
	}
	if j.queue == nil || admissible.HoldsOf(j.Workload, s.now) != (admissible.Holds{}) {
		return false
	}
	if j.returning {
		if !j.due && !admissible.Stopped(j.queue.Object.Spec.StopPolicy) {
			j.due = true
			s.after(s.pace.Update, func() {
				j.returning, j.due = false, false
				s.enqueue(j)
			})
		}
		return false
	}
	j.state = queued
	return true
}

func (s *scheduler) work() int {
	total := s.steps + s.room.Steps()
	for _, t := range s.trees {
		total += t.Steps
	}
	return total
}
