package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/accounting"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

var (
	// The label is not named namespace, since the Prometheus Operator gives that name to the namespace of the manager.
	byNamespace = describe("namespace_reserved", "What the namespace's Workloads hold, in the resource's base unit.",
		"workload_namespace", "cluster_queue", "flavor", "resource")
	demand = describe("waiting_demand", "What the jobs that have no quota ask for, in the resource's base unit.",
		"cluster_queue", "flavor", "resource", "outlook")
	idle = describe("idle_while_waiting", "The part of allocatable that does no work while jobs wait for the flavor, for this cause.",
		"flavor", "resource", "cause")
)

func baseUnits(amount cluster.Amount, name corev1.ResourceName) float64 {
	quantity := amount.Quantity(name)
	return quantity.AsApproximateFloat64()
}

func (out gauges) accounts(figures accounting.Figures) {
	for key, amount := range figures.Reserved {
		out.gauge(byNamespace, baseUnits(amount, key.Resource), key.Namespace, key.ClusterQueue, key.Flavor, string(key.Resource))
	}
	for key, amount := range figures.Demand {
		out.gauge(demand, baseUnits(amount, key.Resource), key.ClusterQueue, key.Flavor, string(key.Resource), string(key.Outlook))
	}
	for key, amount := range figures.Idle {
		out.gauge(idle, baseUnits(amount, key.Resource), key.Flavor, string(key.Resource), string(key.Cause))
	}
}

// turnover counts what happens between diagnoses. Its series start at zero, so that a rate sees the first of anything,
// and end with their queue or quota.
type turnover struct {
	waits           *prometheus.HistogramVec
	evictions, lost *prometheus.CounterVec

	tracker accounting.Tracker
	// queues and keys are those that have series, as of that revision of the catalog.
	revision uint64
	queues   sets.Set[string]
	keys     sets.Set[cluster.Key]
}

func newTurnover() *turnover {
	const minute, hour = 60, 3600
	return &turnover{
		waits: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "wait_seconds", Help: "How long jobs waited until they got their quota.",
			Buckets: []float64{10, minute, 5 * minute, 15 * minute, hour, 3 * hour, 8 * hour, 24 * hour, 72 * hour, 168 * hour},
		}, []string{"cluster_queue"}),
		evictions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "evictions_total", Help: "Jobs that Kueue evicted while they held quota.",
		}, []string{"cluster_queue", "reason"}),
		lost: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "evicted_resource_seconds_total", Help: "What evicted jobs held, times the seconds for which they had held it.",
		}, []string{"flavor", "resource", "reason"}),
	}
}

func (t *turnover) collectors() []prometheus.Collector {
	return []prometheus.Collector{t.waits, t.evictions, t.lost}
}

// Observe counts the starts and evictions since the last diagnosis. Call it with each, one at a time.
func (c *Collector) Observe(state *cluster.State, result *engine.Result, now time.Time) {
	t := c.turnover
	if t.queues == nil || t.revision != result.Catalog.Revision {
		t.follow(result)
	}
	changes := t.tracker.Next(state, result, now)
	for _, start := range changes.Starts {
		t.waits.WithLabelValues(start.ClusterQueue).Observe(start.Waited.Seconds())
	}
	for _, eviction := range changes.Evictions {
		if queue := eviction.Admission.ClusterQueue; t.queues.Has(queue) {
			t.evictions.WithLabelValues(queue, eviction.Reason).Inc()
		}
		for usage := range eviction.Admission.Usage {
			if t.keys.Has(usage.Key) {
				t.lost.WithLabelValues(usage.Flavor, string(usage.Resource), eviction.Reason).Add(baseUnits(usage.Amount, usage.Resource) * eviction.Held.Seconds())
			}
		}
	}
}

func (t *turnover) follow(result *engine.Result) {
	queues, keys := sets.KeySet(result.Queues), sets.New[cluster.Key]()
	for _, q := range result.Queues {
		keys.Insert(q.Node.Keys()...)
	}
	for name := range queues.SymmetricDifference(t.queues) {
		if t.queues.Has(name) {
			t.waits.DeleteLabelValues(name)
			t.evictions.DeletePartialMatch(prometheus.Labels{"cluster_queue": name})
			continue
		}
		t.waits.WithLabelValues(name)
		for _, reason := range accounting.EvictionReasons {
			t.evictions.WithLabelValues(name, reason)
		}
	}
	for key := range keys.SymmetricDifference(t.keys) {
		for _, reason := range accounting.EvictionReasons {
			if labels := []string{key.Flavor, string(key.Resource), reason}; t.keys.Has(key) {
				t.lost.DeleteLabelValues(labels...)
			} else {
				t.lost.WithLabelValues(labels...)
			}
		}
	}
	t.revision, t.queues, t.keys = result.Catalog.Revision, queues, keys
}
