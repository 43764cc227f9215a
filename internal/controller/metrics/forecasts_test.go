package metrics

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
)

func TestEachQueueHasItsExpectedWaits(t *testing.T) {
	state := ct.State(ct.Flavor("f", nil), ct.Namespace("team", nil), ct.LocalQueue("team", "main"), ct.ClusterQueue("main", "", ct.Quota("f", "cpu=1")))
	// One job runs, and three have a forecast. The last of those has no limit, so the job behind it has none.
	for i := range 5 {
		workload := ct.Workload("team", fmt.Sprint("job-", i), "main", 1, "cpu=1")
		if i < 3 {
			workload.Spec.MaximumExecutionTimeSeconds = new(int32(3600))
		}
		if i == 0 {
			ct.Admitted(workload, "f")
		}
		state.Put(workload)
	}
	selection := summary.Select(engine.Run(state, ct.Epoch), ct.Epoch)
	selection.Forecasts = forecast.New(state, selection.Result.Groups, cycle.Change{}, ct.Epoch).Renew(nil, selection.Result.Groups)
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { gauges(out).forecasts(selection, ct.Epoch) }))
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.Metric {
			value := metric.Gauge.GetValue()
			if family.GetName() == "kueuestack_forecast_wait_seconds" {
				value = math.Round(value / time.Hour.Seconds())
			}
			got[metric.Label[0].GetValue()+" "+metric.Label[1].GetValue()] = value
		}
	}
	if diff := cmp.Diff(map[string]float64{"TimeLimit main": 3, "None main": 1, "main first": 1, "main median": 2, "main last": 3}, got); diff != "" {
		t.Error(diff)
	}
}
