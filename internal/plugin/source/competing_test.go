package source

import (
	"fmt"
	"net/url"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

func TestOneJobReadsOnlyWhatItCompetesWith(t *testing.T) {
	for name, tc := range map[string]struct {
		strict    string
		pending   int32
		reads     int
		unordered bool
	}{
		"the holders and its own line":            {pending: positionBudget, reads: 2},
		"no line that is long":                    {pending: positionBudget + 1, reads: 1, unordered: true},
		"a long line whose head can stop it":      {strict: "own", pending: positionBudget + 1, reads: 2},
		"a sibling's line whose head can stop it": {strict: "sibling", pending: forecastWorkloads, reads: 3},
		"nothing of another cohort":               {strict: "stranger", pending: forecastWorkloads, reads: 2},
		"all of a small cohort, for a forecast":   {strict: "stranger", pending: 1, reads: 3},
	} {
		t.Run(name, func(t *testing.T) {
			state := ct.State(ct.ClusterQueue("idle", "near"))
			for queue, cohort := range map[string]string{"own": "near", "sibling": "near", "stranger": "far"} {
				state.Put(ct.With(ct.LocalQueue(queue, queue), func(q *kueue.LocalQueue) { q.Status.PendingWorkloads = tc.pending }))
				state.Put(ct.With(ct.ClusterQueue(queue, cohort), func(q *kueue.ClusterQueue) {
					if q.Status.ReservingWorkloads = 1; queue == tc.strict {
						q.Spec.QueueingStrategy = kueue.StrictFIFO
					}
				}))
			}
			const readOfNodes = 1
			l := &loader{view: &query.View{Namespace: "own", State: state}}
			if reads := len(l.competing([]*cluster.Workload{{Namespace: "own", LocalQueue: "own"}})) - readOfNodes; reads != tc.reads || l.view.Unordered != tc.unordered || (len(l.view.Gaps) > 0) != tc.unordered {
				t.Errorf("got %d reads and gaps %q, want %d reads and unordered %t", reads, l.view.Gaps, tc.reads, tc.unordered)
			}
		})
	}
}

func TestOneJobReadsThePodsOnNodesOnlyIfTheyCanMatter(t *testing.T) {
	pending := func(queue string) *kueue.Workload { return ct.Workload("ns", "w", queue, 1, "cpu=1") }
	admitted := ct.Admitted(pending("plain"), "plain")
	for name, tc := range map[string]struct {
		workload *kueue.Workload
		pod      *corev1.Pod
		reads    int
		holders  []string
	}{
		"a job that runs":          {workload: admitted},
		"a job that waits":         {workload: pending("plain"), reads: 3, holders: []string{"plain"}},
		"one that waits for racks": {workload: pending("racks"), reads: 4, holders: []string{"other-racks", "racks"}},
		"a pod that finds no node": {admitted, ct.Unschedulable(ct.PodOf(admitted, "p", ""), "no", nil), 4, []string{"other-racks", "racks"}},
	} {
		state := ct.State(ct.Flavor("plain", nil), ct.TopologyFlavor("racks", "racks"), ct.ClusterQueue("other-racks", "", ct.Quota("racks", "cpu=1")))
		for _, queue := range []string{"plain", "racks"} {
			state.Put(ct.ClusterQueue(queue, "", ct.Quota(queue, "cpu=1")))
			state.Put(ct.LocalQueue("ns", queue))
		}
		if tc.pod != nil {
			state.Put(tc.pod)
		}
		l := &loader{view: &query.View{Namespace: "ns", State: state}}
		reads := len(l.competing([]*cluster.Workload{cluster.WorkloadOf(tc.workload)}))
		if holders := sets.List(state.HoldersRead); reads != tc.reads || !slices.Equal(holders, tc.holders) || state.KnowsBoundPods() != slices.Contains(holders, "racks") {
			t.Errorf("%s: got %d reads, the holders of %v, and pods %q", name, reads, holders, state.Unread[cluster.KindBoundPod])
		}
	}
}

func TestAJobThatHoldsQuotaReadsItsLineOnlyIfTheHeadCanStopIt(t *testing.T) {
	for held, want := range map[*cluster.Admission]bool{
		{ClusterQueue: "strict"}:                                 false,
		{ClusterQueue: "strict", TopologyPending: true}:          true,
		{ClusterQueue: "strict", UnhealthyNodes: []string{"n1"}}: true,
		{ClusterQueue: "loose", TopologyPending: true}:           false,
	} {
		state := ct.State(ct.ClusterQueue("loose", ""), ct.LocalQueue("ns", held.ClusterQueue),
			ct.With(ct.ClusterQueue("strict", ""), func(q *kueue.ClusterQueue) { q.Spec.QueueingStrategy = kueue.StrictFIFO }))
		l := &loader{view: &query.View{Namespace: "ns", State: state}}
		if reads := len(l.competing([]*cluster.Workload{{Namespace: "ns", LocalQueue: held.ClusterQueue, Admission: held}})); (reads > 0) != want {
			t.Errorf("%+v: got %d reads", held, reads)
		}
	}
}

func TestOneSelectorFindsTheHoldersOfATree(t *testing.T) {
	state := ct.State(ct.ClusterQueue("own", "near"), ct.ClusterQueue("sibling", "near"),
		ct.With(ct.ClusterQueue("the-busiest", "far"), func(q *kueue.ClusterQueue) { q.Status.ReservingWorkloads = 9 }))
	for i := range 1000 {
		state.Put(ct.ClusterQueue(fmt.Sprint("stranger-", i), "far"))
	}
	for _, tree := range []sets.Set[string]{sets.New("own"), sets.New("own", "sibling")} {
		text := holdersSelector(state, tree)
		if length := len(url.QueryEscape(text)); length > 6<<10 {
			t.Errorf("the selector takes %d bytes of the request", length)
		}
		for _, queue := range []string{"own", "sibling", "the-busiest", ""} {
			if got := fields.ParseSelectorOrDie(text).Matches(fields.Set{admittedToField: queue}); got != tree.Has(queue) {
				t.Errorf("for %v, a Workload admitted to %q is selected: %t", sets.List(tree), queue, got)
			}
		}
	}
}

func TestARunningPodLeadsToItsGroupByItsLabelOrItsAnnotation(t *testing.T) {
	for _, field := range []string{"labels", "annotations"} {
		text := fmt.Sprintf("{metadata: {name: x, %s: {%s: group}}}", field, cluster.PodGroupLabel)
		if got := startedPod(ct.Decode[corev1.Pod](t, text)).Workload; got != "group" {
			t.Errorf("%s: a running Pod leads to Workload %q, want group", field, got)
		}
	}
}
