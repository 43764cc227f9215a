package cycle

import (
	"time"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// Pool is some cohort trees that share quota or nodes with no others, ready to be run ahead in time.
// It is not safe for concurrent use.
type Pool struct {
	// Workloads is in the order of Kueue's queues, once Prepare has been called. A job is known by its place in it.
	Workloads []*cluster.Workload

	part  *part
	start *scheduler
}

// Pools splits the unfinished Workloads that reach a ClusterQueue. Each run of a Pool begins with the change, which may be empty.
func Pools(state *cluster.State, change Change) []*Pool {
	var pools []*Pool
	for _, p := range split(state, change) {
		pools = append(pools, &Pool{Workloads: p.workloads, part: p})
	}
	return pools
}

// IsChanged says that some of the change is to the Pool.
func (p *Pool) IsChanged() bool {
	change := &p.part.change
	return len(change.Batches) > 0 || change.Restart != nil || len(change.Drain) > 0
}

// Prepare must be called once, before Run.
func (p *Pool) Prepare(now time.Time) {
	p.start = newScheduler(p.part.catalog, p.Workloads, now)
	// Each run sets anew what is about to happen.
	for i := range p.start.jobs {
		p.start.jobs[i].due = false
	}
}

// Scenario is one way in which the future may go.
type Scenario struct {
	Seed uint64
	// Remaining says how much longer a job keeps its quota: the quota that it has now, or else new quota, after earlier runs
	// in this Scenario have spent some of its time. It is false for a job that keeps it for good.
	Remaining func(job int, fresh bool, spent time.Duration) (time.Duration, bool)
	// A run ends at the Horizon, or once it has taken so many Steps.
	Horizon time.Duration
	Steps   int
}

// Course is what happens in a Scenario.
type Course struct {
	// Begins has an entry for each job. That of a job which has quota now, or gets none, is zero.
	Begins []Begin
	// Cut is when the run was ended with more to happen, or zero.
	Cut time.Time
	// Endless has the jobs that keep their quota for good.
	Endless []int
	Steps   int
}

// Begin is how a waiting job first gets quota.
type Begin struct {
	At        time.Time
	Admission *cluster.Admission
	// After has the jobs whose end let it in, the latest first.
	After []int
	// Preempts says that it waited for evicted jobs to stop.
	Preempts bool
}

// ahead is the state of a run in which jobs end.
type ahead struct {
	Scenario
	course  Course
	horizon time.Time
	// waiting counts the jobs that have yet to begin.
	waiting int
	// spans is by job.
	spans []span
	freed []freed
}

// span is a job's time with quota in a run.
type span struct {
	since time.Time
	// spent is the length of its earlier spans.
	spent            time.Duration
	waits, isEndless bool
}

// brisk is the pace of a run ahead. Beside the time that jobs run, little depends on it.
var brisk = Pace{Cycle: 10 * time.Millisecond, Write: 10 * time.Millisecond, Pass: time.Second, Stop: time.Second, Update: 10 * time.Millisecond, Drift: 0.1}

const (
	// noticing is how long Kueue takes to hear that a job has ended.
	noticing = 50 * time.Millisecond
	// drainDelay lets Kueue act on a cordon before the pods go.
	drainDelay = 5 * time.Second
)

// Run runs Kueue's scheduler while the jobs end one after another, and no new job comes.
func (p *Pool) Run(scenario Scenario) Course {
	s := p.start.fork(brisk, scenario.Seed)
	a := &ahead{Scenario: scenario, course: Course{Begins: make([]Begin, len(s.jobs))}, horizon: s.now.Add(scenario.Horizon), spans: make([]span, len(s.jobs))}
	s.ahead = a
	for i := range s.jobs {
		switch j := &s.jobs[i]; {
		case j.Admission != nil:
			s.endLater(i, false)
		case j.Requeue != nil && j.Requeue.At.After(s.now):
			s.at(j.Requeue.At, func() {
				if j.state == outside {
					s.enqueue(j)
				}
			})
			fallthrough
		default:
			a.spans[i].waits = true
			a.waiting++
		}
	}
	// A job may have ended a moment ago, which the parked jobs do not show yet.
	s.wakeAll()
	s.stopJobs(s.catalog)
	if change := p.part.change; p.IsChanged() {
		if s.begin(change); len(change.Drain) > 0 {
			s.cordon(change.Drain)
			s.at(s.now.Add(drainDelay), func() { s.drain(change) })
		}
	}
	s.run()
	for i := range s.jobs {
		if s.jobs[i].Admission != nil && a.spans[i].isEndless {
			a.course.Endless = append(a.course.Endless, i)
		}
	}
	a.course.Steps = s.work()
	return a.course
}

func (s *scheduler) hasSeenEnough() bool {
	a := s.ahead
	if a != nil && a.waiting > 0 && (s.now.After(a.horizon) || s.work() > a.Steps) {
		a.course.Cut = s.now
	}
	return a != nil && (a.waiting == 0 || !a.course.Cut.IsZero())
}

// started notes that a head has just been admitted.
func (s *scheduler) started(h *head) {
	a, i := s.ahead, s.index[nameOf(h.Workload)]
	after := a.claim(h, s.now)
	if a.spans[i].waits {
		a.course.Begins[i] = Begin{At: s.now, Admission: h.Admission, After: after, Preempts: h.preempted}
		a.spans[i].waits = false
		a.waiting--
	}
	s.endLater(i, true)
}

// endLater sets a holder to end, unless it loses its quota before that.
func (s *scheduler) endLater(i int, fresh bool) {
	j, own := &s.jobs[i], &s.ahead.spans[i]
	left, ends := s.ahead.Remaining(i, fresh, own.spent)
	own.since, own.isEndless = s.now, !ends
	switch evictions := j.evictions; {
	case !ends:
	case j.state == stopping:
		s.after(s.pace.Stop, func() { s.release(j) })
	default:
		// Kueue counts a time limit from the admission, which it stores in whole seconds.
		if fresh {
			left -= s.now.Sub(s.now.Truncate(time.Second))
		}
		s.at(s.now.Add(left+s.about(noticing)), func() {
			if j.evictions == evictions && j.state == holding {
				s.finish(i)
			}
		})
	}
}

// interrupted notes that a job has lost its quota before its end.
func (s *scheduler) interrupted(j *job) {
	own := &s.ahead.spans[s.index[nameOf(j.Workload)]]
	own.spent += s.now.Sub(own.since)
}

func (s *scheduler) finish(i int) {
	j := &s.jobs[i]
	name := j.Admission.ClusterQueue
	if q := s.queues[name]; q != nil {
		q.changed = s.cycles
		s.ahead.free(i, q.Node.Tree.Root.Layout.Name, j.Admission, s.now)
	}
	s.edit(j, func(w *cluster.Workload) { w.Admission = nil })
	j.state = gone
	s.wakeSoon(name)
}
