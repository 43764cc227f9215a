package summary

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
)

func TestAReportHoldsTheSoonestForecastsAndSaysSo(t *testing.T) {
	state := ct.State(ct.Flavor("f", nil), ct.Namespace("team", nil), ct.LocalQueue("team", "main"), ct.ClusterQueue("main", "", ct.Quota("f", "cpu=1")))
	for i := range v1alpha1.MaxForecasts + 10 {
		workload := ct.Workload("team", fmt.Sprintf("job-%03d", i), "main", 1, "cpu=1")
		if workload.Spec.MaximumExecutionTimeSeconds = new(int32(600)); i == 0 {
			ct.Admitted(workload, "f")
		}
		state.Put(workload)
	}
	now := ct.Epoch.Add(time.Minute)
	selection := Select(engine.Run(state, now), now)
	selection.Forecasts = forecast.New(state, selection.Result.Groups, cycle.Change{}, now).Renew(nil, selection.Result.Groups)

	report := selection.Report("team")
	if len(report.Forecasts) != v1alpha1.MaxForecasts || !strings.Contains(report.Diagnoses[0].NoForecast, "not among the 300") {
		t.Fatalf("there are %d forecasts, and the rest is told %q", len(report.Forecasts), report.Diagnoses[0].NoForecast)
	}
	for i, f := range report.Forecasts {
		if f.Workload != fmt.Sprintf("job-%03d", i+1) || f.After[0].Name != fmt.Sprintf("job-%03d", i) {
			t.Fatalf("forecast %d is %+v", i, f)
		}
	}
	// An operator that starts again has no forecasts at first, and then slightly different ones.
	restarted, later := Select(selection.Result, now), now.Add(20*time.Second)
	for _, forecasts := range []forecast.Steady{nil, forecast.New(state, nil, cycle.Change{}, later.Add(time.Second/3)).Renew(nil, selection.Result.Groups)} {
		restarted.Forecasts = forecasts
		again := restarted.Report("team")
		differed := !reflect.DeepEqual(again, report)
		if restarted.KeepReportedForecasts(again, report, later); !differed || !reflect.DeepEqual(again, report) {
			t.Errorf("after a restart, the report differed: %t, and is then %+v", differed, again.Diagnoses)
		}
	}
	ofStack, _ := ForStack(selection.Result, selection.Forecasts, &v1alpha1.KueueStack{}, now)
	for _, first := range []*v1alpha1.Forecast{report.Diagnoses[0].Forecast, ofStack.Diagnoses[0].Forecast} {
		if first == nil || !first.Start.Equal(&report.Forecasts[0].Start) {
			t.Errorf("the group has the forecast %+v, and its first job %+v", first, report.Forecasts[0])
		}
	}
}
