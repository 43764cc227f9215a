package metrics

import (
	"cmp"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

var (
	forecastJobs = describe("forecast_workloads", "Jobs that wait for other jobs, by the basis of their forecast. It is None for those that have none.",
		"cluster_queue", "basis")
	forecastWait = describe("forecast_wait_seconds", "How much longer the jobs that have a forecast are expected to wait: the first, the median and the last to start.",
		"cluster_queue", "place")
	forecastTime = describe("forecast_timestamp_seconds", "The time of the diagnosis on which the last forecast was made.")
)

func (out gauges) forecasts(selection *summary.Selection, now time.Time) {
	starts, counts := map[string][]time.Time{}, map[[2]string]int{}
	for _, part := range selection.Parts {
		queue := part.Group.ClusterQueue
		for i := range part.Members {
			if p := selection.Forecasts.Of(&part.Members[i]); p != nil && (p.Waits() || p.Start.IsZero()) {
				if counts[[2]string{queue, cmp.Or(string(p.Basis), "None")}]++; p.Waits() {
					starts[queue] = append(starts[queue], p.Start)
				}
			}
		}
	}
	for labels, count := range counts {
		out.gauge(forecastJobs, float64(count), labels[:]...)
	}
	for queue, times := range starts {
		slices.SortFunc(times, forecast.CompareStarts)
		for place, at := range map[string]int{"first": 0, "median": len(times) / 2, "last": len(times) - 1} {
			out.gauge(forecastWait, max(0, times[at].Sub(now).Seconds()), queue, place)
		}
	}
}
