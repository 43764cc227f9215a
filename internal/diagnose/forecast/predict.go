package forecast

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
)

// predict runs the scenarios, and then lets go of them.
func (p *pool) predict(steps int) map[cluster.Name]*Prediction {
	p.Prepare(p.now)
	p.timed = make([]timed, len(p.Workloads))
	p.runAll(steps)
	type inQueue struct {
		queue  string
		course *cycle.Course
	}
	// Jobs that have no forecast for the same cause share a Prediction. In a long queue, they are most.
	predictions, lacking := map[cluster.Name]*Prediction{}, map[inQueue]*Prediction{}
	order, weakest := make([]*cycle.Course, len(p.courses)), map[*cycle.Course][]*estimate{}
	for job, workload := range p.Workloads {
		if workload.Admission != nil {
			continue
		}
		for i := range p.courses {
			order[i] = &p.courses[i]
		}
		slices.SortStableFunc(order, func(a, b *cycle.Course) int { return CompareStarts(a.Begins[job].At, b.Begins[job].At) })
		course := order[len(order)/2]
		var prediction *Prediction
		// Where it is near the middle, the typical course agrees best with the ends that are shown for the jobs ahead.
		if typical := p.typical.Begins[job].At; !typical.IsZero() && !course.Begins[job].At.IsZero() &&
			CompareStarts(order[len(order)/3].Begins[job].At, typical) <= 0 && CompareStarts(typical, order[len(order)-1-len(order)/3].Begins[job].At) <= 0 {
			course = &p.typical
		}
		switch begin := &course.Begins[job]; {
		case !begin.At.IsZero():
			prediction = &Prediction{}
			p.setRange(prediction, job, begin.At, order)
			// The jobs that it waits for in one drawn course may be those of no other.
			if typical := p.typical.Begins[job].At; !typical.Before(prediction.Earliest) && !typical.After(begin.At) {
				course = &p.typical
			}
			if weakest[course] == nil {
				weakest[course] = make([]*estimate, len(p.Workloads))
			}
			p.setGrounds(prediction, job, course, weakest[course])
		case !course.Cut.IsZero():
			key := inQueue{course: course}
			if lacking[key] == nil {
				lacking[key] = &Prediction{cut: course.Cut, far: course.Cut.Sub(p.now) > Horizon}
			}
			prediction = lacking[key]
		default:
			if p.early != nil && p.early.Begins[job].At.IsZero() && p.early.Cut.IsZero() {
				course = p.early
			}
			key := inQueue{course: course}
			if local := p.state.LocalQueueOf(workload); local != nil {
				key.queue = string(local.Spec.ClusterQueue)
			}
			if lacking[key] == nil {
				lacking[key] = &Prediction{endless: p.endlessFor(key.queue, course)}
			}
			prediction = lacking[key]
		}
		predictions[nameOf(workload)] = prediction
	}
	p.Pool, p.timed, p.courses, p.early, p.typical = nil, nil, nil, nil, cycle.Course{}
	return predictions
}

// setRange takes courses in the order of the job's start.
func (p *pool) setRange(prediction *Prediction, job int, start time.Time, order []*cycle.Course) {
	outside := max(0, int(math.Round(tail*float64(len(order)+1)))-1)
	at := func(i int) time.Time { return order[i].Begins[job].At.Round(time.Second) }
	prediction.Earliest, prediction.Start, prediction.Latest = at(outside), start.Round(time.Second), at(len(order)-1-outside)
	if p.early != nil {
		prediction.Earliest = diagnose.Earlier(prediction.Earliest, cmp.Or(p.early.Begins[job].At, p.early.Cut).Round(time.Second))
	}
}

// setGrounds says what a job's start in one course rests on.
func (p *pool) setGrounds(prediction *Prediction, job int, course *cycle.Course, weakest []*estimate) {
	workload, begin := p.Workloads[job], &course.Begins[job]
	if queue := p.state.ClusterQueues[begin.Admission.ClusterQueue]; queue != nil {
		prediction.checks = len(admissible.ChecksOn(queue, begin.Admission)) > 0
	}
	if backoff := workload.Requeue; backoff != nil && backoff.At.After(p.now) && begin.At.Sub(backoff.At) < leastMove {
		prediction.Basis = v1alpha1.BasisBackoff
		return
	}
	for _, other := range begin.After {
		if reference := p.referenceOf(other); !slices.Contains(prediction.after, reference) {
			prediction.after = append(prediction.after, reference)
		}
	}
	if e := p.weakestBefore(job, course, weakest); e != nil {
		prediction.Basis, prediction.runs = e.basis, e.runs
	} else if begin.Preempts {
		prediction.Basis = v1alpha1.BasisPreemption
	}
}

// weakestBefore returns the weakest estimate of the jobs whose end lets a job in, and of those that let them in. It may be nil.
func (p *pool) weakestBefore(job int, course *cycle.Course, known []*estimate) *estimate {
	if known[job] != nil {
		return known[job]
	}
	var weakest *estimate
	for _, other := range course.Begins[job].After {
		for _, e := range []*estimate{p.current(other), p.weakestBefore(other, course, known)} {
			if e != nil && e.basis != "" && (weakest == nil || weaker(e.basis, weakest.basis) || (e.basis == weakest.basis && e.runs < weakest.runs)) {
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
