package forecast

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Everyone is the audience that may know of the jobs of all namespaces. Any other is the name of a namespace.
const Everyone = ""

func sees(audience string, job v1alpha1.ObjectReference) bool {
	return audience == Everyone || job.Namespace == audience
}

// Forecast returns nil if there is none, or if the job needs to wait for nothing.
func (p *Prediction) Forecast(audience string) *v1alpha1.Forecast {
	if !p.Waits() {
		return nil
	}
	forecast := &v1alpha1.Forecast{
		Start: metav1.NewTime(p.Start), Earliest: metav1.NewTime(p.Earliest), Latest: metav1.NewTime(p.Latest), Basis: p.Basis, Runs: int32(p.runs), Checks: p.checks,
	}
	for _, job := range p.after {
		if sees(audience, job) && len(forecast.After) < v1alpha1.MaxExamples {
			forecast.After = append(forecast.After, job)
		}
	}
	forecast.OmittedAfter = int32(len(p.after) - len(forecast.After))
	return forecast
}

const (
	annotate = "the annotation " + v1alpha1.ExpectedDurationAnnotation + ", such as 90m or 2d"
	cure     = ". For a forecast, such a job needs " + annotate + ", a time limit (the label kueue.x-k8s.io/max-exec-time-seconds), or like jobs that have finished"
)

// lacks words why some jobs are not known to end. Each text takes their names.
var lacks = [...]string{
	noSource:          "Nothing tells how long %s will run" + cure,
	invalidAnnotation: "Nothing tells how long %s will run: " + v1alpha1.ExpectedDurationAnnotation + " is no duration there. Write it as 90m or 2d",
	plainPods:         "Nothing tells how long %s will run. For a forecast, plain Pods need activeDeadlineSeconds, or " + annotate + ", on their Workload",
	outlasted:         "The run of %s is already longer than expected, so its end is not known. For a forecast, set " + annotate + ", to the whole run",
	stalled:           "Quota is held by %s without making progress, so it is not known when that will be free",
	service:           "What is in the way, %s, runs until someone stops it",
}

// Lack says why a job has no forecast, and what would give one. It is empty if the job has one, or needs none.
func (p *Prediction) Lack(audience string) string {
	switch {
	case p == nil || !p.Start.IsZero():
		return ""
	case p.kueueDown:
		return "Kueue's controller is down, and no job starts until it is back"
	case p.far:
		return fmt.Sprintf("It is not expected to start within %d days, which is as far as a forecast looks", Horizon/(24*time.Hour))
	case !p.cut.IsZero():
		return "It is further back in the queue than a forecast reaches. It gets one as the jobs before it start"
	case len(p.endless) == 0:
		return "The job would not start even when all jobs that run or wait now have ended"
	}
	var names []string
	hidden, first := 0, p.endless[0].lack
	for _, e := range p.endless {
		switch {
		case e.lack != first:
		case sees(audience, e.job):
			names = append(names, e.job.String())
		default:
			hidden++
		}
	}
	if len(names) == 0 && first < outlasted {
		first = noSource // How another tenant has written a job is nothing to this one.
	}
	return prose.Clip(fmt.Sprintf(lacks[first], named(names, hidden)), v1alpha1.MaxMessageLength)
}

func named(names []string, hidden int) string {
	elsewhere := prose.Counted(hidden, "job") + " in other namespaces"
	switch {
	case hidden == 1 && len(names) == 0:
		return "a job in another namespace"
	case len(names) == 0:
		return elsewhere
	case hidden > 0:
		return prose.FewOf(names[:min(len(names), v1alpha1.MaxExamples)], len(names)+hidden)
	}
	return prose.Few(names)
}

// endlessFor returns the jobs that keep a flavor of a ClusterQueue for good in a course. First come those about which most can be done.
func (p *pool) endlessFor(queue string, course *cycle.Course) []endless {
	object := p.state.ClusterQueues[queue]
	if object == nil {
		return nil
	}
	offered := slices.Collect(flavors.Names(object))
	var own, others []endless
	seen := map[v1alpha1.ObjectReference]bool{}
	for _, job := range course.Endless {
		admission, e := cmp.Or(course.Begins[job].Admission, p.Workloads[job].Admission), endless{p.referenceOf(job), p.current(job).lack}
		for usage := range admission.Usage {
			if seen[e.job] || !slices.Contains(offered, usage.Flavor) {
				continue
			}
			if seen[e.job] = true; admission.ClusterQueue == queue {
				own = append(own, e)
			} else {
				others = append(others, e)
			}
		}
	}
	all := slices.Concat(own, others)
	slices.SortStableFunc(all, func(a, b endless) int { return cmp.Compare(a.lack, b.lack) })
	return all
}
