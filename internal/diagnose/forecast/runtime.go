package forecast

import (
	"cmp"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
)

// Spreads are standard deviations of the logarithm of a run time.
const (
	// annotatedSpread puts 8 runs of 10 within about a fifth of what the owner expects.
	annotatedSpread = 0.12
	// A few runs say little of their spread, so it is drawn toward usualSpread, as if one more pair of runs had that.
	usualSpread = 0.4
	// overrun is the factor by which a job may outlast its source before that says nothing any more.
	overrun = 1.25
)

// lack is why the end of a job is not known.
type lack int8

const (
	noSource lack = iota
	invalidAnnotation
	plainPods
	outlasted
	stalled
	service
)

// estimate is how long one run of a job takes.
type estimate struct {
	// basis is empty if nothing tells, and lack then says why.
	basis v1alpha1.ForecastBasis
	lack  lack
	// totals has the run times that the estimate is drawn from, in order. All are above elapsed. It is empty if only a time limit is known.
	totals  []time.Duration
	spread  float64
	elapsed time.Duration
	// limit is what is left of the time for all runs, and deadline of that for this run. Each is unlimited if it is not set.
	limit, deadline time.Duration
	// runs counts the finished jobs behind the totals, and from is their series.
	runs int
	from series
}

const unlimited = time.Duration(math.MaxInt64 / 2)

func elapsedOf(workload *cluster.Workload, now time.Time) time.Duration {
	if admitted := workload.Condition(kueue.WorkloadAdmitted, metav1.ConditionTrue); admitted != nil && workload.Admission != nil {
		return max(0, now.Sub(admitted.LastTransitionTime.Time))
	}
	return 0
}

// estimateOf estimates the run that a job is in, or if fresh is set, one that has yet to begin.
func (f *Forecaster) estimateOf(workload *cluster.Workload, fresh bool) *estimate {
	work, timing := f.state.Work[workload.Namespace], cmp.Or(workload.Timing, &cluster.Timing{})
	owner, e := work.OwnerOf(workload), &estimate{limit: unlimited, deadline: unlimited}
	expected, deadline := declared(work, workload)
	if !fresh {
		e.elapsed = elapsedOf(workload, f.now)
	}
	if timing.Limit > 0 {
		e.limit = timing.Limit - timing.Spent - e.elapsed
	}
	if deadline > 0 {
		e.deadline = deadline - e.elapsed
	}
	switch {
	case !fresh && (!workload.Admitted || (f.stalled()[workload.UID] && workload.Eviction() != nil)):
		e.lack = stalled
		return e
	case !fresh && f.stalled()[workload.UID]:
		if e.lack = stalled; neverStarted(workload) {
			timeout, _ := time.ParseDuration(f.state.Config().WaitForPodsReady.Timeout)
			e.deadline = min(e.deadline, cmp.Or(timeout, podsReadyTimeout)-e.elapsed)
		}
	case expected > 0 && e.nearlyOver(expected):
		e.basis, e.spread = v1alpha1.BasisAnnotation, annotatedSpread
	case answer.IsService(owner.Kind):
		e.lack = service
	default:
		if e.fromHistory(f.history(), sourcesOf(&f.state.Catalog, workload.Namespace, workload.Likeness())); expected == cluster.InvalidDuration {
			e.lack = invalidAnnotation
		} else if expected > 0 {
			e.lack = outlasted
		} else if e.lack == noSource && owner.IsPlainPods() {
			e.lack = plainPods
		}
	}
	switch left := min(e.limit, e.deadline); {
	case left < -stallGrace:
		e.basis, e.totals, e.lack = "", nil, stalled
	case left < unlimited && (e.basis == "" || e.totals[0] >= e.elapsed+left):
		e.basis, e.runs = v1alpha1.BasisTimeLimit, 0
	}
	return e
}

// podsReadyTimeout is Kueue's default.
const podsReadyTimeout = 30 * time.Minute

// neverStarted says that Kueue waits for the job's pods, and will evict it if they do not come.
func neverStarted(workload *cluster.Workload) bool {
	ready := workload.Condition(kueue.WorkloadPodsReady, metav1.ConditionFalse)
	return ready != nil && ready.Reason == kueue.WorkloadWaitForStart
}

// HasInvalidAnnotation says that a job's ExpectedDurationAnnotation is no duration, and so is ignored.
func HasInvalidAnnotation(work *cluster.Work, workload *cluster.Workload) bool {
	expected, _ := declared(work, workload)
	return expected == cluster.InvalidDuration
}

// declared takes the job's own word before its Workload's.
func declared(work *cluster.Work, workload *cluster.Workload) (expected, deadline time.Duration) {
	job, timing := cmp.Or(work.JobOf(work.OwnerOf(workload)), &cluster.Job{}), cmp.Or(workload.Timing, &cluster.Timing{})
	return cmp.Or(job.Expected, timing.Expected), cmp.Or(job.Deadline, timing.Deadline)
}

// nearlyOver takes one run time as the total, unless the job has outlasted that by much.
func (e *estimate) nearlyOver(total time.Duration) bool {
	latest := time.Duration(overrun * float64(total))
	if total <= e.elapsed {
		total = (e.elapsed + latest) / 2
	}
	if total > e.elapsed {
		e.totals = []time.Duration{total}
	}
	return total > e.elapsed
}

func (e *estimate) fromHistory(h history, sources []source) {
	limit := e.elapsed + min(e.limit, e.deadline)
	for _, s := range sources {
		latest, longer := h.longerThan(s, 0, limit), h.longerThan(s, e.elapsed, limit)
		if len(latest) == 0 {
			continue
		}
		if e.totals = longer; len(longer) > 0 || e.nearlyOver(latest[len(latest)-1]) {
			e.basis, e.from, e.runs, e.spread = s.basis, s.series, max(len(latest), len(e.totals)), spreadOf(latest)
			return
		}
		e.lack = outlasted
	}
}

func spreadOf(runs []time.Duration) float64 {
	var sum, squares float64
	for _, took := range runs {
		x := math.Log(took.Seconds())
		sum, squares = sum+x, squares+x*x
	}
	n := float64(len(runs))
	return math.Sqrt((max(0, squares-sum*sum/n) + usualSpread*usualSpread) / n)
}

// total returns the run time that a share of such runs stay below. The totals split that share evenly, so that a new run is
// as likely to be longer than all of them as to lie between any two. Beyond them it falls off by the spread.
func (e *estimate) total(share float64) float64 {
	n := len(e.totals)
	switch at := share * float64(n+1); {
	case at < 1:
		return e.elapsed.Seconds() + (e.totals[0]-e.elapsed).Seconds()*math.Pow(at, e.spread)
	case at >= float64(n):
		longest, left := e.totals[n-1].Seconds(), min(e.limit, e.deadline)
		beyond := longest / math.Pow(float64(n+1)-at, e.spread)
		// A job that only looks like a few short ones, such as its own trial runs, may take all the time that it has asked for.
		if left < unlimited && (e.basis == v1alpha1.BasisLikeJobs || e.basis == v1alpha1.BasisQueue) {
			return max(beyond, longest*math.Pow((e.elapsed+left).Seconds()/longest, math.Sqrt(at-float64(n))))
		}
		return beyond
	default:
		below, above := e.totals[int(at)-1].Seconds(), e.totals[int(at)].Seconds()
		return below * math.Pow(above/below, at-math.Floor(at))
	}
}

// remaining is how much longer the run takes, at a share as for total, times a factor. It is false if it is not known to end.
func (e *estimate) remaining(share, factor float64, spent time.Duration) (time.Duration, bool) {
	left := min(e.limit-spent, e.deadline)
	if len(e.totals) > 0 {
		left = time.Duration(min(left.Seconds(), factor*(e.total(share)-e.elapsed.Seconds())) * float64(time.Second))
	}
	return max(0, left), e.basis != ""
}

// mayEndAtOnce says that nothing tells how long the job runs at least.
func (e *estimate) mayEndAtOnce() bool {
	return len(e.totals) == 0 && (e.basis != "" || e.lack != service)
}

// RunTime is how much longer a job is expected to run. For a job that waits, that is its whole run.
type RunTime struct {
	Likely, Least, Most time.Duration
	Basis               v1alpha1.ForecastBasis
}

// RunTime is false for a job that is not known to end.
func (f *Forecaster) RunTime(workload *cluster.Workload) (RunTime, bool) {
	e := f.estimateOf(workload, workload.Admission == nil)
	at := func(share float64) time.Duration {
		left, _ := e.remaining(share, 1, 0)
		return left.Round(time.Second)
	}
	if e.basis == "" {
		return RunTime{}, false
	}
	times := RunTime{Likely: at(0.5), Least: at(tail), Most: at(1 - tail), Basis: e.basis}
	if e.mayEndAtOnce() {
		times.Least = 0
	}
	return times, true
}
