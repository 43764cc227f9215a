package summary

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
)

type predicted struct {
	member     *diagnose.Member
	prediction *forecast.Prediction
}

func sooner(a, b predicted) int {
	return cmp.Or(forecast.CompareStarts(a.prediction.Start, b.prediction.Start), diagnose.CompareMembers(a.member, b.member))
}

// predictions returns the jobs of an entry that have a forecast, and the one that has waited longest of those that lack one.
func (e *Entry) predictions(forecasts forecast.Steady) (found []predicted, lacking predicted) {
	if len(forecasts) == 0 || e.Group().Outlook != v1alpha1.OutlookWaiting {
		return nil, predicted{}
	}
	for member := range e.Jobs {
		switch p := forecasts.Of(member); {
		case p == nil:
		case p.Waits():
			found = append(found, predicted{member, p})
		case p.Start.IsZero() && (lacking.member == nil || diagnose.CompareMembers(member, lacking.member) < 0):
			lacking = predicted{member, p}
		}
	}
	return found, lacking
}

// addForecasts gives the diagnosis of each entry the forecast of its job that starts first.
func (s *Summary) addForecasts(entries []*Entry, forecasts forecast.Steady) {
	for i, entry := range entries {
		var first predicted
		for member, prediction := range forecasts.Starts(entry.Jobs) {
			if next := (predicted{member, prediction}); first.member == nil || sooner(next, first) < 0 {
				first = next
			}
		}
		s.Diagnoses[i].Forecast = first.prediction.Forecast(forecast.Everyone)
	}
}

// listForecasts lists the forecasts of the jobs that start first. The diagnoses, which are those of the entries, say why the rest have none.
func listForecasts(report *v1alpha1.AdmissionReportStatus, entries []*Entry, forecasts forecast.Steady, namespace string) {
	var all []predicted
	last := make([]predicted, len(entries))
	for i, entry := range entries {
		found, lacking := entry.predictions(forecasts)
		if report.Diagnoses[i].NoForecast = lacking.prediction.Lack(namespace); len(found) > 0 {
			report.Diagnoses[i].Forecast = slices.MinFunc(found, sooner).prediction.Forecast(namespace)
			all, last[i] = append(all, found...), slices.MaxFunc(found, sooner)
		}
	}
	listed := diagnose.First(all, v1alpha1.MaxForecasts, sooner)
	for _, p := range listed {
		report.Forecasts = append(report.Forecasts, v1alpha1.JobForecast{Workload: p.member.Workload.Name, Forecast: *p.prediction.Forecast(namespace)})
	}
	for i := range entries {
		if last[i].member != nil && sooner(last[i], listed[len(listed)-1]) > 0 {
			report.Diagnoses[i].NoForecast = fmt.Sprintf("It is not among the %d jobs of its namespace that start first. It gets a forecast as those start", v1alpha1.MaxForecasts)
		}
	}
}

// KeepForecasts gives groups the forecasts that are stored for them, if those still serve or no fresh ones have been made yet. So
// an operator that starts again repeats no write.
func (s *Selection) KeepForecasts(fresh, stored []v1alpha1.Diagnosis, now time.Time) {
	for i := range min(len(fresh), len(stored)) {
		switch {
		case fresh[i].Reason != stored[i].Reason || !slices.Equal(fresh[i].Examples, stored[i].Examples):
		case s.Forecasts == nil:
			fresh[i].Forecast, fresh[i].NoForecast = stored[i].Forecast, stored[i].NoForecast
		case forecast.Serves(stored[i].Forecast, fresh[i].Forecast, now):
			fresh[i].Forecast = stored[i].Forecast
		}
	}
}

// KeepReportedForecasts is KeepForecasts for a report, whose forecasts are kept or renewed together.
func (s *Selection) KeepReportedForecasts(fresh, stored *v1alpha1.AdmissionReportStatus, now time.Time) {
	old := make(map[string]*v1alpha1.Forecast, len(stored.Forecasts))
	for i := range stored.Forecasts {
		old[stored.Forecasts[i].Workload] = &stored.Forecasts[i].Forecast
	}
	outdated := func(f v1alpha1.JobForecast) bool { return !forecast.Serves(old[f.Workload], &f.Forecast, now) }
	if s.Forecasts == nil || (len(fresh.Forecasts) == len(old) && !slices.ContainsFunc(fresh.Forecasts, outdated)) {
		fresh.Forecasts = stored.Forecasts
		s.KeepForecasts(fresh.Diagnoses, stored.Diagnoses, now)
	}
}
