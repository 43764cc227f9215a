package metrics

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

var isOfAccounting = regexp.MustCompile(`^(namespace_|waiting_demand|idle_|wait_seconds|evict)`).MatchString

func nonZeroAccounts(t *testing.T, collector *Collector) []string {
	return slices.DeleteFunc(samples(t, collector), func(s string) bool {
		return !isOfAccounting(s) || strings.HasSuffix(s, " 0") || strings.Contains(s, "_bucket")
	})
}

func TestSeriesOfAccounting(t *testing.T) {
	want := []string{
		`idle_while_waiting{cause="Cordoned",flavor="spot",resource="cpu"} 8`,
		`idle_while_waiting{cause="Quota",flavor="spot",resource="cpu"} 5`,
		`namespace_reserved{cluster_queue="gpu",flavor="spot",resource="cpu",workload_namespace="ml"} 2`,
		`waiting_demand{cluster_queue="gpu",flavor="spot",outlook="Waiting",resource="cpu"} 3`,
	}
	if diff := cmp.Diff(want, nonZeroAccounts(t, busyCollector())); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCountersStartAtZeroAndEndWithTheirQueue(t *testing.T) {
	state := ct.State(ct.Flavor("spot", nil), ct.ClusterQueue("gpu", "", ct.Quota("spot", "cpu=2")), ct.LocalQueue("ml", "gpu"))
	collector := NewCollector(func() Snapshot { return Snapshot{} })
	observe := func() { collector.Observe(state, engine.Run(state, ct.Epoch), ct.Epoch) }
	series := func() int {
		return len(slices.DeleteFunc(samples(t, collector), func(s string) bool { return !isOfAccounting(s) }))
	}
	observe()
	const ofAQueue, ofAKey = 21, 8
	if got := series(); got != ofAQueue+ofAKey || len(nonZeroAccounts(t, collector)) > 0 {
		t.Errorf("there are %d series at first: %q", got, samples(t, collector))
	}

	job := ct.Admitted(ct.Workload("ml", "train", "gpu", 3, "cpu=500m"), "spot")
	job.CreationTimestamp.Time = ct.Epoch.Add(-time.Minute)
	state.Put(job)
	observe()
	state.Put(ct.Preempted(job, job, ct.Epoch.Add(time.Hour), 1))
	observe()
	want := []string{
		`evicted_resource_seconds_total{flavor="spot",reason="Preempted",resource="cpu"} 5400`,
		`evictions_total{cluster_queue="gpu",reason="Preempted"} 1`,
		`wait_seconds_sum{cluster_queue="gpu"} 60`,
		`wait_seconds_count{cluster_queue="gpu"} 1`,
	}
	if diff := cmp.Diff(want, nonZeroAccounts(t, collector)); diff != "" || series() != ofAQueue+ofAKey {
		t.Errorf("there are %d series (-want +got):\n%s", series(), diff)
	}

	state.Remove(cluster.KindClusterQueue, "", "gpu")
	if observe(); series() > 0 {
		t.Errorf("the queue is gone, and there is still %q", samples(t, collector))
	}
}
