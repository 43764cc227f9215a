// Package metrics exposes a diagnosis to Prometheus. The gauges are worked out at each scrape, so none outlives
// its queue or cause. No label names a job. The names are a public contract: see docs/reference/metrics.md.
// It finds no cause, and reads nothing from the cluster.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

var (
	waiting = describe("waiting_workloads", "Jobs that wait for this cause.", "cluster_queue", "reason", "outlook")
	oldest  = describe("oldest_wait_start_timestamp_seconds", "When the job that has waited longest for this cause began to wait.",
		"cluster_queue", "reason", "outlook")
	admitted  = describe("admitted_workloads", "Admitted jobs that have not finished.", "cluster_queue")
	nominal   = describe("quota_nominal", "The queue's nominalQuota, in the resource's base unit.", "cluster_queue", "flavor", "resource")
	reserved  = describe("quota_reserved", "What the queue's Workloads hold, in the resource's base unit.", "cluster_queue", "flavor", "resource")
	condition = describe("stack_condition", "1 for each condition that the stack has now.", "stack", "type", "status", "reason")
	timestamp = describe("diagnosis_timestamp_seconds", "When the diagnosis was last known to be current.")
	stale     = describe("diagnosis_stale", "1 before the first diagnosis and while the API server cannot be read, else 0.")
	backlog   = describe("diagnoser_pending_writes", "Reports or Events that await their turn under the write ceiling.", "kind")
)

const prefix = "kueuestack_"

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(prefix+name, help, labels, nil)
}

// Snapshot is what one scrape reports.
type Snapshot struct {
	// Selection is nil, and At is zero, before the first diagnosis.
	Selection *summary.Selection
	At        time.Time
	// ForecastAt is zero before the first forecast.
	ForecastAt time.Time
	Stale      bool
	Stacks     []*v1alpha1.KueueStack
	// PendingWrites is by kind.
	PendingWrites map[string]int
}

// Collector is all of the operator's own metrics.
type Collector struct {
	snapshot func() Snapshot
	duration prometheus.Histogram
	writes   *prometheus.CounterVec
	capacity lastCapacity
	turnover *turnover
}

// NewCollector returns a Collector that calls snapshot at each scrape.
func NewCollector(snapshot func() Snapshot) *Collector {
	return &Collector{
		snapshot: snapshot,
		turnover: newTurnover(),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: prefix + "diagnosis_duration_seconds", Help: "The time that a pass of the diagnosis takes.",
			Buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.25, 1, 5},
		}),
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "diagnoser_writes_total", Help: "Writes of AdmissionReports and Events.",
		}, []string{"kind", "result"}),
	}
}

// Diagnosed records a pass.
func (c *Collector) Diagnosed(took time.Duration) { c.duration.Observe(took.Seconds()) }

// Writes returns the function that records each write of a kind. Its counters start at zero, so that a rate sees the first.
func (c *Collector) Writes(kind string) func(error) {
	succeeded, failed := c.writes.WithLabelValues(kind, "success"), c.writes.WithLabelValues(kind, "error")
	return func(err error) {
		if err != nil {
			failed.Inc()
		} else {
			succeeded.Inc()
		}
	}
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		waiting, oldest, admitted, nominal, reserved, condition, timestamp, stale, backlog, allocatable, used, free, unusable, largestGang, gangPod,
		forecastJobs, forecastWait, forecastTime, byNamespace, demand, idle,
	} {
		out <- desc
	}
	c.duration.Describe(out)
	c.writes.Describe(out)
	for _, counters := range c.turnover.collectors() {
		counters.Describe(out)
	}
}

// Collect implements prometheus.Collector.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	c.duration.Collect(out)
	c.writes.Collect(out)
	for _, counters := range c.turnover.collectors() {
		counters.Collect(out)
	}
	snapshot, emit := c.snapshot(), gauges(out)
	if snapshot.Stale {
		emit.gauge(stale, 1)
	} else {
		emit.gauge(stale, 0)
	}
	for kind, count := range snapshot.PendingWrites {
		emit.gauge(backlog, float64(count), kind)
	}
	for _, stack := range snapshot.Stacks {
		for _, held := range stack.Status.Conditions {
			emit.gauge(condition, 1, stack.Name, held.Type, string(held.Status), held.Reason)
		}
	}
	if !snapshot.ForecastAt.IsZero() {
		emit.gauge(forecastTime, float64(snapshot.ForecastAt.Unix()))
	}
	if snapshot.Selection != nil {
		emit.gauge(timestamp, float64(snapshot.At.Unix()))
		emit.causes(snapshot.Selection.Parts)
		emit.forecasts(snapshot.Selection, time.Now())
		emit.queues(snapshot.Selection.Result)
		flavors, figures := c.capacity.get(snapshot.Selection)
		emit.flavors(flavors)
		emit.accounts(figures)
	}
}

type gauges chan<- prometheus.Metric

func (out gauges) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (out gauges) causes(parts []summary.Part) {
	type total struct {
		jobs  int
		since time.Time
	}
	totals := map[[3]string]total{}
	for _, part := range parts {
		labels := [3]string{part.Group.ClusterQueue, part.Group.Reason, string(part.Group.Outlook)}
		sum := totals[labels]
		totals[labels] = total{sum.jobs + len(part.Members), diagnose.Earlier(sum.since, part.Members[0].Since)}
	}
	for labels, sum := range totals {
		out.gauge(waiting, float64(sum.jobs), labels[:]...)
		out.gauge(oldest, float64(sum.since.Unix()), labels[:]...)
	}
}

func (out gauges) queues(result *engine.Result) {
	for name := range result.Catalog.ClusterQueues {
		out.gauge(admitted, float64(result.Admitted[name]), name)
		node := result.Quota(name)
		for _, key := range node.Keys() {
			limit, used := node.Limits(key).Nominal.Quantity(key.Resource), node.Used(key).Quantity(key.Resource)
			out.gauge(nominal, limit.AsApproximateFloat64(), name, key.Flavor, string(key.Resource))
			out.gauge(reserved, used.AsApproximateFloat64(), name, key.Flavor, string(key.Resource))
		}
	}
}
