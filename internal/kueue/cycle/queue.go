package cycle

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// queue is a ClusterQueue with the jobs that wait in it.
type queue struct {
	flavors.Queue
	tree     *tree
	selector labels.Selector
	// pending is in order. No job before next is queued.
	pending []*job
	next    int
	// sticky has preempted others, and stays first until it starts.
	sticky *job
	// parked holds the classes whose members are parked, though they may not be marked so yet.
	parked map[class]bool
	// smallest has jobs that were refused since the queue was last woken or got a job. See longQueue.
	smallest []*requests.Info
	// changed is the cycle in which the queue's quota last grew or changed.
	changed int

	byUsage, parksClasses bool
}

// class is the same for the jobs that Kueue parks together.
type class struct {
	shape    cluster.Shape
	priority int64
}

// enqueue puts a job that is outside into its queue, if it has one.
func (s *scheduler) enqueue(j *job) {
	if s.route(j) {
		q := j.queue
		at, _ := slices.BinarySearchFunc(q.pending, j, s.compare)
		q.pending, q.next, q.smallest = slices.Insert(q.pending, at, j), min(q.next, at), nil
	}
}

// dequeue takes a job that waits out of its queue.
func (s *scheduler) dequeue(j *job) {
	q := j.queue
	if at, found := slices.BinarySearchFunc(q.pending, j, s.compare); found {
		if q.pending = slices.Delete(q.pending, at, at+1); at < q.next {
			q.next--
		}
	}
	if q.sticky == j {
		q.sticky = nil
	}
	j.state, j.sticky, j.progress = outside, false, nil
}

func (s *scheduler) stick(q *queue, j *job) {
	if q.sticky != nil {
		q.sticky.sticky = false
	}
	q.sticky, j.sticky = j, true
}

func (s *scheduler) park(q *queue, j *job, withClass bool) {
	if j.state, j.withClass = parked, withClass; withClass && q.parksClasses {
		q.parked[j.class] = true
	}
}

// head returns the job that a queue tries next, or nil.
func (s *scheduler) head(q *queue) *job {
	if q.Node.Inactive || q.Unread() != "" {
		return nil
	}
	for q.next < len(q.pending) && !s.isQueued(q, q.pending[q.next]) {
		q.next++
	}
	if q.next == len(q.pending) {
		return nil
	}
	first := q.pending[q.next]
	if q.sticky != nil && s.isQueued(q, q.sticky) {
		first = q.sticky
	}
	if q.byUsage {
		least := s.pastUsage(first.Workload)
		s.steps += len(q.pending)
		for _, j := range q.pending[q.next:] {
			if usage := s.pastUsage(j.Workload); usage < least && s.isQueued(q, j) {
				first, least = j, usage
			}
		}
	}
	return first
}

// isQueued first parks a job that Kueue would park without a look at quota.
func (s *scheduler) isQueued(q *queue, j *job) bool {
	s.steps++
	switch {
	case j.state != queued:
	case len(q.parked) > 0 && q.parked[j.class]:
		s.park(q, j, true)
	case s.isLargerThanRefused(q, j), admissible.Excludes(s.catalog, q.selector, j.Namespace):
		s.park(q, j, false)
	}
	return j.state == queued
}

// pastUsage starts from what Kueue last reported, which has drifted since. If it has reported nothing, any order is possible.
func (s *scheduler) pastUsage(workload *cluster.Workload) float64 {
	name, local := localQueueOf(workload), s.catalog.LocalQueueOf(workload)
	usage, known := s.usage[name]
	if !known {
		var reported bool
		if usage, reported = order.PastUsage(s.catalog.Settings, local); !reported {
			usage = s.random.Float64()
		}
		usage *= 1 + s.pace.Drift*(2*s.random.Float64()-1)
		s.usage[name] = usage
	}
	return order.Weighted(usage, local)
}
