package query

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
)

// longPassed is more than an operator that runs needs to renew a forecast that has passed.
const longPassed = 3 * time.Minute

func (d *Diagnosis) forecaster() *forecast.Forecaster {
	d.forecastOnce.Do(func() { d.forecasts = forecast.New(d.State, d.Result.Groups, cycle.Change{}, d.Now) })
	return d.forecasts
}

// foresees says that all was read which decides when the jobs of a ClusterQueue start.
func (d *Diagnosis) foresees(clusterQueue string) bool {
	q := d.Result.Queues[clusterQueue]
	return q != nil && d.ReadsQueues() && (!d.State.Partial || d.Foreseen.Has(clusterQueue)) && (!q.UsesTopology() || q.Room.Checked())
}

func (d *Diagnosis) allForecasts() forecast.Steady {
	return d.forecaster().Renew(nil, slices.DeleteFunc(slices.Clone(d.Result.Groups), func(g *diagnose.Group) bool { return !d.foresees(g.ClusterQueue) }))
}

// Forecast says when a job is expected to start, or else why that is not known. The outlook is that of the job's answer. Both
// results are empty for a job that does not wait for other jobs.
func (d *Diagnosis) Forecast(member *diagnose.Member, outlook v1alpha1.Outlook) (_ *v1alpha1.Forecast, lack string) {
	if outlook != v1alpha1.OutlookWaiting || member.Workload == nil || member.Workload.Admission != nil {
		return nil, ""
	}
	reported, reportedLack := d.reportedForecast(member)
	switch covered := forecast.Covers(member); {
	case covered && d.foresees(member.Class.ClusterQueue):
		prediction := d.forecaster().Of(member.Workload)
		// The operator also remembers jobs that were deleted, and may read kinds of job that the user may not.
		if reported != nil && (prediction.YieldsTo(reported) || d.missesAnnotations(reported)) {
			return reported, ""
		}
		return prediction.Forecast(forecast.Everyone), prediction.Lack(forecast.Everyone)
	case reported != nil || reportedLack != "":
		return reported, reportedLack
	case covered && d.ReadsQueues() && d.State.Partial && !d.Foreseen.Has(member.Class.ClusterQueue):
		return nil, "Too many jobs compete with it to read them for this answer, and the operator has no forecast for it. 'queue -A' reads them all"
	case covered:
		return nil, "Not all could be read that a forecast needs, and the operator has none for it"
	case member.Class.Lead().Kind == diagnose.AwaitsHandover:
		return nil, "Forecasts do not follow a handover, in which the queue gains quota as the jobs under its old name end"
	}
	return nil, ""
}

func (d *Diagnosis) missesAnnotations(reported *v1alpha1.Forecast) bool {
	return reported.Basis == v1alpha1.BasisAnnotation && slices.ContainsFunc(append(cluster.JobKinds(), cluster.KindJob), func(kind cluster.Kind) bool {
		return d.State.Unread[kind] == cluster.Forbidden
	})
}

// InvalidAnnotation says that a job's expected duration is ignored, and how to write it. It is empty if nothing is wrong with that.
func (d *Diagnosis) InvalidAnnotation(member *diagnose.Member) string {
	if member.Workload == nil || member.Workload.Finished || !forecast.HasInvalidAnnotation(workIn(d.State, member.Namespace), member.Workload) {
		return ""
	}
	return "the annotation " + v1alpha1.ExpectedDurationAnnotation + " of " + member.Reference().String() + " is ignored, since it is no duration such as 90m, 36h or 2d"
}

func (d *Diagnosis) reportedForecast(member *diagnose.Member) (_ *v1alpha1.Forecast, lack string) {
	report := d.Reports[member.Namespace]
	if d.Published != nil {
		report = d.Published.Reports[member.Namespace]
	}
	if report == nil || d.State.OperatorDown() {
		return nil, ""
	}
	at := slices.IndexFunc(report.Status.Forecasts, func(f v1alpha1.JobForecast) bool { return f.Workload == member.Workload.Name })
	if at >= 0 && d.Now.Sub(report.Status.Forecasts[at].Start.Time) > longPassed {
		return nil, "The operator's last forecast has passed, and it has not written another"
	}
	if at >= 0 {
		return &report.Status.Forecasts[at].Forecast, ""
	}
	if d.Published == nil {
		return nil, ""
	}
	return nil, cmp.Or(d.fromReport(member), &v1alpha1.Diagnosis{}).NoForecast
}

// FirstForecast returns the forecast of the job of a group that is expected to start first, or nil.
func (d *Diagnosis) FirstForecast(group *Group) (first *v1alpha1.Forecast) {
	for _, member := range group.Members {
		if f, _ := d.Forecast(member, group.Outlook); f != nil && (first == nil || f.Start.Before(&first.Start)) {
			first = f
		}
	}
	return first
}

// End is when a job is expected to end.
type End struct {
	Time     time.Time              `json:"time"`
	Earliest time.Time              `json:"earliest"`
	Latest   time.Time              `json:"latest"`
	Basis    v1alpha1.ForecastBasis `json:"basis"`
}

// endOf returns nil unless a job that runs, or that has this forecast, is known to end.
func (d *Diagnosis) endOf(workload *cluster.Workload, start *v1alpha1.Forecast) *End {
	from := d.Now.Truncate(time.Second)
	if start != nil {
		from = start.Start.Time
	} else if workload == nil || workload.Admission == nil {
		return nil
	}
	left, ends := d.forecaster().RunTime(workload)
	if !ends {
		return nil
	}
	return &End{from.Add(left.Likely).UTC(), from.Add(left.Least).UTC(), from.Add(left.Most).UTC(), left.Basis}
}

// offerTheSooner adds to the advice to wait for the fewest holders, where the forecast is that the end of others lets the job in first.
func offerTheSooner(e *answer.Explanation) {
	at := slices.IndexFunc(e.Fixes, func(fix v1alpha1.Fix) bool { return strings.HasPrefix(fix.Summary, answer.WaitForTheEndOf) })
	if at < 0 || e.Forecast == nil || len(e.Forecast.After) != 1 || e.Forecast.OmittedAfter > 0 {
		return
	}
	sooner := e.Forecast.After[0]
	if len(e.Holders) > 0 && !slices.ContainsFunc(e.Holders, func(h answer.Holder) bool { return h.Namespace == sooner.Namespace && h.Name == sooner.Name }) {
		e.Fixes = slices.Clone(e.Fixes)
		e.Fixes[at].Summary += ", or of " + sooner.String() + ", which the forecast expects to make room"
	}
}
