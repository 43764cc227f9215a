// Package forecast says when waiting jobs will start. It estimates how long each job runs, has the model of Kueue run ahead
// with many draws from those estimates, and takes the middle and the range of what comes out. It has no client, is told
// the time, and gives the same answer each time.
package forecast

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
)

const (
	// Horizon is how far a forecast looks.
	Horizon = 30 * 24 * time.Hour
	// budget is the steps of the model that a whole cluster gets, about a second's work. However many pools share it, each gets leastBudget.
	budget, leastBudget = 12_000_000, 250_000
	// stallGrace is how long a job may lack its pods, or outlive its time limit, and still be expected to end as others do.
	stallGrace = 5 * time.Minute
)

// Forecaster answers for one State, which must not change. It runs a pool of cohort trees when it is first asked about a job
// of that pool. It is safe for concurrent use.
type Forecaster struct {
	state   *cluster.State
	now     time.Time
	history func() history
	// stalled holds the jobs that have quota and do not get on.
	stalled func() map[types.UID]bool
	pools   func() map[cluster.Name]*pool
}

// New returns the Forecaster of a State, given the groups of its diagnosis. Its answers are for the time after a change, which may be empty.
func New(state *cluster.State, groups []*diagnose.Group, change cycle.Change, now time.Time) *Forecaster {
	f := &Forecaster{state: state, now: now}
	f.history = sync.OnceValue(func() history { return historyOf(state) })
	f.stalled = sync.OnceValue(func() map[types.UID]bool { return stalledIn(groups, now) })
	f.pools = sync.OnceValue(func() map[cluster.Name]*pool { return f.split(change) })
	return f
}

func stalledIn(groups []*diagnose.Group, now time.Time) map[types.UID]bool {
	stalled := map[types.UID]bool{}
	for _, group := range groups {
		for i := range group.Members {
			member := &group.Members[i]
			if member.Workload == nil || member.Workload.Admission == nil {
				break
			}
			if group.Outlook == v1alpha1.OutlookBlocked || group.Kind == diagnose.EvictionOverdue || now.Sub(member.Since) > stallGrace {
				stalled[member.Workload.UID] = true
			}
		}
	}
	return stalled
}

// pool is a cycle.Pool with its scenarios, which are run once.
type pool struct {
	*Forecaster
	*cycle.Pool
	changed bool
	timed   []timed
	// typical has the median of each run time. early is nil unless some job may end at once.
	typical cycle.Course
	early   *cycle.Course
	courses []cycle.Course

	predictions func() map[cluster.Name]*Prediction
}

func (f *Forecaster) split(change cycle.Change) map[cluster.Name]*pool {
	waits := func(w *cluster.Workload) bool { return w.Admission == nil }
	pools := slices.DeleteFunc(cycle.Pools(f.state, change), func(p *cycle.Pool) bool { return !slices.ContainsFunc(p.Workloads, waits) })
	byWorkload := map[cluster.Name]*pool{}
	for _, of := range pools {
		p := &pool{Forecaster: f, Pool: of, changed: of.IsChanged()}
		p.predictions = sync.OnceValue(func() map[cluster.Name]*Prediction { return p.predict(max(leastBudget, budget/len(pools))) })
		for _, workload := range of.Workloads {
			byWorkload[nameOf(workload)] = p
		}
	}
	return byWorkload
}

func nameOf(workload *cluster.Workload) cluster.Name {
	return cluster.Name{Namespace: workload.Namespace, Name: workload.Name}
}

// Prediction is when a job starts, or why that is not known. It does not change, and holds no part of the State.
type Prediction struct {
	// Start is zero if there is no forecast. Latest is zero if the range has no end.
	Start, Earliest, Latest time.Time
	// Basis is empty then too, and for a job that starts at once.
	Basis v1alpha1.ForecastBasis

	runs   int
	after  []v1alpha1.ObjectReference
	checks bool

	// cut is when the job still waited as the forecast ran out of budget or horizon. Else endless has the jobs in its way.
	cut     time.Time
	far     bool
	endless []endless
}

// Waits says that the job has a forecast, and does not start at once.
func (p *Prediction) Waits() bool { return p != nil && p.Basis != "" }

// endless is a job that is not known to end.
type endless struct {
	job  v1alpha1.ObjectReference
	lack lack
}

// Of returns nil for a Workload that holds quota, or reaches no ClusterQueue.
func (f *Forecaster) Of(workload *cluster.Workload) *Prediction {
	if p := f.pools()[nameOf(workload)]; p != nil {
		return p.predictions()[nameOf(workload)]
	}
	return nil
}

// IsChanged says that the Forecaster's change bears on a Workload.
func (f *Forecaster) IsChanged(workload *cluster.Workload) bool {
	p := f.pools()[nameOf(workload)]
	return p != nil && p.changed
}

// Covers says whether a job waits only for other jobs or for time to pass, so that it can have a forecast.
func Covers(member *diagnose.Member) bool {
	if member.Workload == nil || member.Workload.Admission != nil || member.Outlook() != v1alpha1.OutlookWaiting {
		return false
	}
	kind := member.Class.Lead().Kind
	return (kind.MayPreempt() && kind != diagnose.AwaitsHandover) || kind.Reason == v1alpha1.ReasonBehindQueueHead || kind == diagnose.AwaitsVictims || kind == diagnose.Backoff
}

func (p *pool) predict(steps int) map[cluster.Name]*Prediction {
	p.Prepare(p.now)
	p.timed = make([]timed, len(p.Workloads))
	p.runAll(steps)
	predictions, inWay := map[cluster.Name]*Prediction{}, map[string][]endless{}
	order, weakest := make([]*cycle.Course, len(p.courses)), map[*cycle.Course][]*estimate{}
	for job, workload := range p.Workloads {
		if workload.Admission != nil {
			continue
		}
		for i := range p.courses {
			order[i] = &p.courses[i]
		}
		slices.SortStableFunc(order, func(a, b *cycle.Course) int { return CompareStarts(a.Begins[job].At, b.Begins[job].At) })
		course, prediction := order[len(order)/2], &Prediction{}
		switch begin := &course.Begins[job]; {
		case !begin.At.IsZero():
			if weakest[course] == nil {
				weakest[course] = make([]*estimate, len(p.Workloads))
			}
			p.setRange(prediction, job, order)
			p.setGrounds(prediction, job, course, weakest[course])
		case !course.Cut.IsZero():
			prediction.cut, prediction.far = course.Cut, course.Cut.Sub(p.now) > Horizon
		default:
			if local := p.state.LocalQueueOf(workload); local != nil {
				queue := string(local.Spec.ClusterQueue)
				if _, known := inWay[queue]; !known {
					inWay[queue] = p.endlessFor(queue, course)
				}
				prediction.endless = inWay[queue]
			}
		}
		predictions[nameOf(workload)] = prediction
	}
	p.Pool, p.timed, p.courses, p.early, p.typical = nil, nil, nil, nil, cycle.Course{}
	return predictions
}

// CompareStarts takes the zero time for never.
func CompareStarts(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// setRange takes courses in the order of the job's start.
func (p *pool) setRange(prediction *Prediction, job int, order []*cycle.Course) {
	outside := max(0, int(math.Round(tail*float64(len(order)+1)))-1)
	at := func(i int) time.Time { return order[i].Begins[job].At.Round(time.Second) }
	prediction.Earliest, prediction.Start, prediction.Latest = at(outside), at(len(order)/2), at(len(order)-1-outside)
	if p.early != nil {
		prediction.Earliest = diagnose.Earlier(prediction.Earliest, cmp.Or(p.early.Begins[job].At, p.early.Cut).Round(time.Second))
	}
}

// setGrounds says what a job's start in one course rests on.
func (p *pool) setGrounds(prediction *Prediction, job int, course *cycle.Course, weakest []*estimate) {
	workload, begin := p.Workloads[job], &course.Begins[job]
	for _, other := range begin.After {
		if reference := p.referenceOf(other); !slices.Contains(prediction.after, reference) {
			prediction.after = append(prediction.after, reference)
		}
	}
	switch e := p.weakestBefore(job, course, weakest); {
	case e != nil:
		prediction.Basis, prediction.runs = e.basis, e.runs
	case workload.Requeue != nil && workload.Requeue.At.After(p.now):
		prediction.Basis = v1alpha1.BasisBackoff
	case begin.Preempts:
		prediction.Basis = v1alpha1.BasisPreemption
	}
	if queue := p.state.ClusterQueues[begin.Admission.ClusterQueue]; queue != nil {
		prediction.checks = len(admissible.ChecksOn(queue, begin.Admission)) > 0
	}
}

// Bases are the sources of run times, the strongest first.
var Bases = []v1alpha1.ForecastBasis{
	v1alpha1.BasisBackoff, v1alpha1.BasisPreemption, v1alpha1.BasisAnnotation, v1alpha1.BasisCronJob, v1alpha1.BasisLikeJobs, v1alpha1.BasisQueue, v1alpha1.BasisTimeLimit,
}

// Weaker says that one basis tells less than another.
func Weaker(a, b v1alpha1.ForecastBasis) bool { return slices.Index(Bases, a) > slices.Index(Bases, b) }

// weakestBefore returns the weakest estimate of the jobs whose end lets a job in, and of those that let them in. It may be nil.
func (p *pool) weakestBefore(job int, course *cycle.Course, known []*estimate) *estimate {
	if known[job] != nil {
		return known[job]
	}
	var weakest *estimate
	for _, other := range course.Begins[job].After {
		for _, e := range []*estimate{p.current(other), p.weakestBefore(other, course, known)} {
			if e != nil && e.basis != "" && (weakest == nil || Weaker(e.basis, weakest.basis) || (e.basis == weakest.basis && e.runs < weakest.runs)) {
				weakest = e
			}
		}
	}
	known[job] = weakest
	return weakest
}

func (p *pool) referenceOf(job int) v1alpha1.ObjectReference {
	workload := p.Workloads[job]
	return p.state.Work[workload.Namespace].OwnerOf(workload).Reference(workload.Namespace)
}
