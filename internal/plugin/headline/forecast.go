package headline

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Start says in a sentence when a job is expected to start, or why that is not known. It is empty for a job of which neither can be said.
func Start(e *answer.Explanation, now time.Time) string {
	switch {
	case e.Forecast != nil:
		return FirstStart(e.Forecast, 1, now)
	case e.NoForecast != "":
		return "No start time can be given. " + Sentence(e.NoForecast)
	}
	return ""
}

// FirstStart says in a sentence when the first of some jobs is expected to start.
func FirstStart(f *v1alpha1.Forecast, jobs int, now time.Time) string {
	subject := agree(jobs, "Expected", "The first is expected")
	if f.Checks {
		return subject + " to get its quota " + Forecast(f, now) + ". It must then pass its admission checks."
	}
	return subject + " to start " + Forecast(f, now) + "."
}

// Forecast words one whole, such as "in 40m, about 14:20 (13:50 to 15:40), when Job a/pretrain-7 ends; from 12 like jobs".
func Forecast(f *v1alpha1.Forecast, now time.Time) string {
	text := "at any moment"
	if f.Start.Sub(now) > moment {
		text = "in " + Span(f.Start.Sub(now)) + ", about " + Clock(f.Start.Time, now)
	}
	text += Within(f.Earliest.Time, f.Latest.Time, now)
	if after := After(f); after != "" {
		text += ", when " + after + agree(len(f.After)+int(f.OmittedAfter), " ends", " end")
	}
	return text + "; " + Basis(f.Basis, int(f.Runs))
}

// After names the jobs whose end a forecast waits for. It may be empty.
func After(f *v1alpha1.Forecast) string {
	names := make([]string, len(f.After))
	for i, job := range f.After {
		names[i] = job.String()
	}
	switch omitted := int(f.OmittedAfter); {
	case len(names) > 0 || omitted == 0:
		return prose.FewOf(names, len(names)+omitted)
	case omitted == 1:
		return "a job in another namespace"
	default:
		return Count(omitted, "job") + " in other namespaces"
	}
}

// Basis says where run times come from. runs may be 0, if the number is not known.
func Basis(basis v1alpha1.ForecastBasis, runs int) string {
	some := func(noun string) string {
		if runs == 0 {
			return noun + "s"
		}
		return Count(runs, noun)
	}
	switch basis {
	case v1alpha1.BasisBackoff:
		return "from Kueue's backoff"
	case v1alpha1.BasisPreemption:
		return "once the preempted jobs have stopped"
	case v1alpha1.BasisAnnotation:
		return "from what owners expect"
	case v1alpha1.BasisCronJob:
		return "from " + some("earlier run") + " of the CronJob"
	case v1alpha1.BasisLikeJobs:
		return "from " + some("like job")
	case v1alpha1.BasisQueue:
		return "from " + some("finished job") + " of the queue"
	case v1alpha1.BasisTimeLimit:
		return "from time limits"
	}
	return "from " + string(basis)
}

// timeRange words two times, such as "13:50 to 15:40". The zero time is no bound.
func timeRange(earliest, latest, now time.Time) string {
	if latest.IsZero() {
		return Clock(earliest, now) + " or later"
	}
	return Clock(earliest, now) + " to " + Clock(latest, now)
}

// Within is a range in brackets, to follow a time. It is empty if both ends read the same.
func Within(earliest, latest, now time.Time) string {
	if !latest.IsZero() && Clock(earliest, now) == Clock(latest, now) {
		return ""
	}
	return " (" + timeRange(earliest, latest, now) + ")"
}

// moment is too short a time to tell from now.
const moment = 3 * time.Second

// Clock words a time that is yet to come, in the zone of now and no more exactly than its distance calls for.
func Clock(at, now time.Time) string {
	at = at.In(now.Location())
	switch ahead := at.Sub(now); {
	case ahead <= moment:
		return "now"
	case ahead < 2*time.Minute:
		return at.Format(time.TimeOnly)
	case ahead < 24*time.Hour && at.Day() == now.Day():
		return at.Format("15:04")
	case ahead < 6*24*time.Hour:
		return at.Format("Mon 15:04")
	}
	return fmt.Sprint(at.Day(), at.Format(" Jan"))
}

// Span words a length of time much as kubectl does, but with hours from the first on, and no seconds beside minutes.
func Span(length time.Duration) string {
	if length >= 2*time.Minute {
		length = length.Round(time.Minute)
	}
	if length >= time.Hour && length < 3*time.Hour {
		return strings.Replace(fmt.Sprintf("%dh%dm", length/time.Hour, length%time.Hour/time.Minute), "h0m", "h", 1)
	}
	return duration.HumanDuration(max(0, length))
}
