package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
)

const (
	queue = "batch"
	// shortestWait sets a job that waits apart from one that starts at once.
	shortestWait = 10 * time.Second
	// averaged is how many of the latest waits the moving average takes.
	averaged = 20
)

// replay is a trace in one BestEffortFIFO queue, with when each job really starts.
type replay struct {
	jobs      []job
	quota     string
	workloads []*cluster.Workload
	begins    []cycle.Begin
}

func requestsOf(amounts [len(resources)]float64) string {
	var list []string
	for r, resource := range resources {
		if amounts[r] > 0 {
			list = append(list, fmt.Sprintf("%s=%.0f%s", resource.name, amounts[r], resource.unit))
		}
	}
	return strings.Join(list, " ")
}

// quotaFor makes the first resource that the trace asks for the scarce one.
func quotaFor(jobs []job, load float64) string {
	var quota, largest [len(resources)]float64
	span := jobs[len(jobs)-1].submitted
	for _, j := range jobs {
		for r, amount := range j.asks {
			quota[r], largest[r] = quota[r]+amount*min(j.takes, span-j.submitted).Seconds()/max(1, span.Seconds()), max(largest[r], amount)
		}
	}
	scarce := slices.IndexFunc(largest[:], func(amount float64) bool { return amount > 0 })
	for r := range quota {
		if quota[r] = max(largest[r], math.Ceil(quota[r]/load)); r != scarce {
			quota[r] = largest[r] * float64(len(jobs))
		}
	}
	return requestsOf(quota)
}

func (r *replay) empty() *cluster.State {
	return clustertest.State(clustertest.Flavor("pool", nil), clustertest.Namespace(queue, nil), clustertest.LocalQueue(queue, queue),
		clustertest.ClusterQueue(queue, "", clustertest.Quota("pool", r.quota)))
}

func newReplay(jobs []job, load float64) *replay {
	r := &replay{jobs: jobs, quota: quotaFor(jobs, load), begins: make([]cycle.Begin, len(jobs))}
	state := r.empty()
	for i, j := range jobs {
		workload := cluster.WorkloadOf(clustertest.Workload(queue, fmt.Sprintf("%07d", i), queue, 1, requestsOf(j.asks)))
		workload.Created = clustertest.Epoch.Add(j.submitted)
		r.workloads = append(r.workloads, workload)
		// To the model, a job that is not submitted yet is one in a backoff.
		future := *workload
		future.Requeue = &cluster.Requeue{At: workload.Created}
		state.PutWorkload(&future)
	}
	pool := cycle.Pools(state, cycle.Change{})[0]
	pool.Prepare(clustertest.Epoch.Add(-time.Second))
	lineOf := func(job int) int {
		line, _ := strconv.Atoi(pool.Workloads[job].Name)
		return line
	}
	course := pool.Run(cycle.Scenario{Horizon: math.MaxInt64 / 2, Steps: math.MaxInt, Remaining: func(job int, _ bool, _ time.Duration) (time.Duration, bool) {
		return jobs[lineOf(job)].takes, true
	}})
	for job, begin := range course.Begins {
		r.begins[lineOf(job)] = begin
	}
	return r
}

func (r *replay) wait(line int) time.Duration {
	return r.begins[line].At.Sub(r.workloads[line].Created)
}

// stateAt returns what could be known when a job was submitted: no later job, and no run time of a job that had not ended.
func (r *replay) stateAt(line int) *cluster.State {
	state, now := r.empty(), r.workloads[line].Created
	for i, submitted := range r.workloads[:line+1] {
		workload, began := *submitted, r.begins[i].At
		switch ended := began.Add(r.jobs[i].takes); {
		case began.After(now):
		case ended.After(now):
			workload.Admission, workload.Admitted = r.begins[i].Admission, true
			workload.Conditions = []metav1.Condition{{Type: kueue.WorkloadAdmitted, Status: metav1.ConditionTrue, LastTransitionTime: metav1.NewTime(began)}}
		default:
			workload.Finished, workload.Timing = true, &cluster.Timing{End: cluster.End{At: ended, Took: r.jobs[i].takes}}
		}
		state.PutWorkload(&workload)
	}
	return state
}

// movingAverage returns the mean wait of the jobs that had started last when a job was submitted, among those that waited at least so long.
func (r *replay) movingAverage(line int, least time.Duration) (mean time.Duration) {
	var started []int
	for i := range line {
		if !r.begins[i].At.After(r.workloads[line].Created) && r.wait(i) >= least {
			started = append(started, i)
		}
	}
	slices.SortFunc(started, func(a, b int) int { return r.begins[b].At.Compare(r.begins[a].At) })
	started = started[:min(len(started), averaged)]
	for _, i := range started {
		mean += r.wait(i) / time.Duration(len(started))
	}
	return mean
}

// score has counts of jobs, and medians over those that had a forecast.
type score struct {
	waited, asked, forecasts, early, late, unbounded int
	wait, forecastError, averageError, width         time.Duration
	relativeWidth                                    float64
}

// score asks about so many of the jobs that wait, spread evenly over the trace.
func (r *replay) score(asked int) (s score) {
	var lines []int
	for line := range r.jobs {
		if r.wait(line) > shortestWait {
			lines = append(lines, line)
		}
	}
	var (
		waits, errors, ofAll, ofWaiting, widths []time.Duration
		relative                                []float64
	)
	s.waited, s.asked = len(lines), min(asked, len(lines))
	for n := range s.asked {
		line := lines[n*len(lines)/s.asked]
		workload, began, wait := r.workloads[line], r.begins[line].At, r.wait(line)
		p := forecast.New(r.stateAt(line), nil, cycle.Change{}, workload.Created).Of(workload)
		if p.Start.IsZero() {
			continue
		}
		s.forecasts++
		waits, errors = append(waits, wait), append(errors, p.Start.Sub(began).Abs())
		ofAll, ofWaiting = append(ofAll, (r.movingAverage(line, 0)-wait).Abs()), append(ofWaiting, (r.movingAverage(line, shortestWait)-wait).Abs())
		width := p.Latest.Sub(p.Earliest)
		if p.Latest.IsZero() {
			s.unbounded, width = s.unbounded+1, math.MaxInt64
		}
		widths, relative = append(widths, width), append(relative, width.Seconds()/wait.Seconds())
		if began.Round(time.Second).Before(p.Earliest) {
			s.early++
		} else if began.Round(time.Second).After(p.Latest) && !p.Latest.IsZero() {
			s.late++
		}
	}
	// The forecast has to beat the better of two averages: over all jobs, and over those that waited.
	s.wait, s.forecastError, s.averageError = median(waits), median(errors), min(median(ofAll), median(ofWaiting))
	s.width, s.relativeWidth = median(widths), median(relative)
	return s
}

func median[T cmp.Ordered](values []T) (middle T) {
	if slices.Sort(values); len(values) > 0 {
		middle = values[len(values)/2]
	}
	return middle
}
