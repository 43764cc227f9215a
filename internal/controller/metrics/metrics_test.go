package metrics

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

func busyCollector() *Collector {
	now := ct.Epoch.Add(time.Hour)
	older := ct.Workload("ml", "older", "gpu", 1, "cpu=2")
	older.CreationTimestamp = metav1.NewTime(time.Unix(1000, 0))
	holder := ct.Admitted(ct.Workload("ml", "holder", "gpu", 1, "cpu=2"), "spot")
	state := ct.State(
		ct.Flavor("spot", nil), ct.ClusterQueue("gpu", "", ct.Quota("spot", "cpu=2500m memory=1Ki")), ct.Namespace("ml", nil), ct.LocalQueue("ml", "gpu"),
		holder, ct.Workload("ml", "newer", "gpu", 1, "cpu=1"), older,
		ct.RackNode("a", "", "", "", "cpu=8"), ct.Cordoned(ct.RackNode("b", "", "", "", "cpu=8")), ct.PodOf(holder, "holder-0", "a"), ct.OutsidePod("ml", "notebook", "a", "cpu=1"),
	)
	stack := &v1alpha1.KueueStack{ObjectMeta: metav1.ObjectMeta{Name: "main"}}
	stack.Status.Conditions = []metav1.Condition{{Type: "Ready", Status: metav1.ConditionFalse, Reason: "InvalidSpec"}}
	collector := NewCollector(func() Snapshot {
		return Snapshot{
			Selection: summary.Select(engine.Run(state, now), now), At: time.Unix(2000, 0),
			Stacks: []*v1alpha1.KueueStack{stack}, PendingWrites: map[string]int{"Event": 3},
		}
	})
	collector.Writes("Event")(nil)
	collector.Observe(state, engine.Run(state, now), now)
	return collector
}

// samples scrapes a collector, and leaves out comments and the histogram.
func samples(t *testing.T, collector *Collector) []string {
	t.Helper()
	var lines []string
	for line := range strings.Lines(scrape(t, collector)) {
		if !strings.HasPrefix(line, "#") && !strings.Contains(line, "duration") {
			lines = append(lines, strings.TrimSpace(strings.TrimPrefix(line, prefix)))
		}
	}
	return lines
}

func scrape(t *testing.T, collector *Collector) string {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			t.Fatal(err)
		}
	}
	return text.String()
}

func TestSeries(t *testing.T) {
	want := []string{
		`admitted_workloads{cluster_queue="gpu"} 1`,
		`diagnoser_pending_writes{kind="Event"} 3`,
		`diagnoser_writes_total{kind="Event",result="error"} 0`,
		`diagnoser_writes_total{kind="Event",result="success"} 1`,
		`diagnosis_stale 0`,
		`diagnosis_timestamp_seconds 2000`,
		`oldest_wait_start_timestamp_seconds{cluster_queue="gpu",outlook="Waiting",reason="WaitingForQuota"} 1000`,
		`quota_nominal{cluster_queue="gpu",flavor="spot",resource="cpu"} 2.5`,
		`quota_nominal{cluster_queue="gpu",flavor="spot",resource="memory"} 1024`,
		`quota_reserved{cluster_queue="gpu",flavor="spot",resource="cpu"} 2`,
		`quota_reserved{cluster_queue="gpu",flavor="spot",resource="memory"} 0`,
		`stack_condition{reason="InvalidSpec",stack="main",status="False",type="Ready"} 1`,
		`waiting_workloads{cluster_queue="gpu",outlook="Waiting",reason="WaitingForQuota"} 2`,
	}
	if diff := cmp.Diff(want, slices.DeleteFunc(samples(t, busyCollector()), func(s string) bool { return isOfFlavor(s) || isOfAccounting(s) })); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func isOfFlavor(sample string) bool { return strings.HasPrefix(sample, "flavor_") }

func TestSeriesOfFlavors(t *testing.T) {
	want := []string{
		`flavor_allocatable{flavor="spot",resource="cpu"} 16`,
		`flavor_free{flavor="spot",resource="cpu"} 0.5`,
		`flavor_gang_pod_requests{flavor="spot",resource="cpu"} 1`,
		`flavor_largest_gang_pods{flavor="spot",level=""} 0`,
		`flavor_unusable{cause="Cordoned",flavor="spot",resource="cpu"} 8`,
		`flavor_unusable{cause="MissingLevelLabel",flavor="spot",resource="cpu"} 0`,
		`flavor_unusable{cause="NoQuota",flavor="spot",resource="cpu"} 4.5`,
		`flavor_unusable{cause="NotReady",flavor="spot",resource="cpu"} 0`,
		`flavor_unusable{cause="PodsOutsideKueue",flavor="spot",resource="cpu"} 1`,
		`flavor_unusable{cause="ReservedNotRunning",flavor="spot",resource="cpu"} 0`,
		`flavor_unusable{cause="Stranded",flavor="spot",resource="cpu"} 0`,
		`flavor_unusable{cause="Tainted",flavor="spot",resource="cpu"} 0`,
		`flavor_used{flavor="spot",resource="cpu"} 2`,
	}
	got := slices.DeleteFunc(samples(t, busyCollector()), func(sample string) bool { return !isOfFlavor(sample) || strings.Contains(sample, "memory") })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFlavorsFollowTheDiagnosisAndClaimNothingThatWasNotRead(t *testing.T) {
	state := ct.State(ct.Racks("h100", 1, 1, 2, "nvidia.com/gpu=8")...)
	collector := NewCollector(func() Snapshot { return Snapshot{Selection: summary.Select(engine.Run(state, ct.Epoch), ct.Epoch)} })
	if got := samples(t, collector); !slices.Contains(got, `flavor_largest_gang_pods{flavor="h100",level="rack"} 0`) {
		t.Errorf("there is no series for the racks: %q", got)
	}
	state.SetAccess(cluster.KindBoundPod, cluster.Forbidden)
	got := slices.DeleteFunc(samples(t, collector), func(sample string) bool { return !isOfFlavor(sample) })
	if diff := cmp.Diff([]string{`flavor_allocatable{flavor="h100",resource="nvidia.com/gpu"} 16`}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestBeforeTheFirstDiagnosisNothingIsClaimed(t *testing.T) {
	got := samples(t, NewCollector(func() Snapshot { return Snapshot{Stale: true} }))
	if diff := cmp.Diff([]string{"diagnosis_stale 1"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestNamesFollowPrometheusConventions(t *testing.T) {
	if problems, err := testutil.CollectAndLint(busyCollector()); err != nil || len(problems) > 0 {
		t.Errorf("problems %v, error %v", problems, err)
	}
}

func TestTheManualListsEveryMetric(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/reference/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	names := func(pattern, text string) []string {
		var found []string
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		slices.Sort(found)
		return found
	}
	// A scrape would miss the metrics that have no series at the moment.
	descriptions, described := make(chan *prometheus.Desc, 100), ""
	busyCollector().Describe(descriptions)
	for range len(descriptions) {
		described += (<-descriptions).String()
	}
	if diff := cmp.Diff(names(`fqName: "(\w+)"`, described), names("(?m)^\\| `(kueuestack_\\w+)`", string(manual))); diff != "" {
		t.Errorf("(-served +documented):\n%s", diff)
	}
}
