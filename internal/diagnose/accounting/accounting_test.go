package accounting

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

const gpu = "nvidia.com/gpu"

var h100 = cluster.Key{Flavor: "h100", Resource: gpu}

// racks has two racks of two nodes, a1 to b2, with 8 GPUs each.
func racks(quota int, objects ...cluster.Object) *cluster.State {
	return ct.State(append([]cluster.Object{
		ct.Topology("racks", "rack", "kubernetes.io/hostname"), ct.TopologyFlavor("h100", "racks"),
		node("a1"), node("a2"), node("b1"), node("b2"),
		ct.ClusterQueue("gpu", "", ct.Quota("h100", fmt.Sprintf("%s=%d", gpu, quota))), ct.Namespace("ml", nil), ct.LocalQueue("ml", "gpu"),
	}, objects...)...)
}

func node(name string) *corev1.Node { return ct.RackNode(name, "h100", "block", name[:1], gpu+"=8") }

func gang(name string, pods int32) *kueue.Workload {
	return ct.Gang("ml", name, "gpu", pods, gpu+"=8", ct.Required("rack"))
}

func runsOn(host string) *kueue.Workload { return ct.Placed(gang("on-"+host, 1), "h100", host+"=1") }

func figuresOf(state *cluster.State) Figures {
	now := ct.Epoch.Add(time.Hour)
	result := engine.Run(state, now)
	return Of(summary.Select(result, now), capacity.Of(result, capacity.Question{}).Flavors)
}

func TestWhyCapacityIsIdleWhileJobsWait(t *testing.T) {
	stuck := ct.Condition(runsOn("a1"), kueue.WorkloadPodsReady, metav1.ConditionFalse, "WaitForStart", "")
	stopped := ct.With(ct.ClusterQueue("gpu", "", ct.Quota("h100", gpu+"=32")), func(q *kueue.ClusterQueue) { q.Spec.StopPolicy = new(kueue.Hold) })
	for name, tc := range map[string]struct {
		state *cluster.State
		want  string
	}{
		"nothing waits":            {racks(32, runsOn("a1"), ct.Cordoned(node("b1"))), ""},
		"only a blocked job waits": {racks(8, gang("huge", 2)), ""},
		"only a held job waits":    {racks(32, stopped, gang("next", 2)), ""},
		"a small quota":            {racks(16, runsOn("a1"), gang("next", 2)), "Quota=24"},
		"one free node a rack":     {racks(32, runsOn("a1"), runsOn("b1"), gang("next", 2)), "Fragmentation=16"},
		"too little is left":       {racks(32, runsOn("a1"), runsOn("a2"), runsOn("b1"), gang("next", 2)), "Fragmentation=8"},
		"nodes are out of service": {racks(32, runsOn("a1"), runsOn("a2"), ct.Cordoned(node("b1")), ct.NotReady(node("b2")), gang("next", 1)), "Cordoned=8 Unavailable=8"},
		"a job does not run":       {racks(32, stuck, runsOn("a2"), runsOn("b1"), runsOn("b2"), gang("next", 1)), "NotRunning=8"},
		"a pod outside Kueue works": {
			racks(32, ct.OutsidePod("ml", "notebook", "a1", gpu+"=8"), runsOn("a2"), runsOn("b1"), runsOn("b2"), gang("next", 1)), "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			figures := figuresOf(tc.state)
			var got []string
			for _, cause := range Causes {
				if amount, listed := figures.Idle[Idle{h100, cause}]; !listed || amount != 0 {
					got = append(got, fmt.Sprintf("%s=%d", cause, amount))
				}
			}
			if text := strings.Join(got, " "); text != tc.want {
				t.Errorf("got %q, want %q", text, tc.want)
			}
		})
	}
}

func TestEachGPUWorksOrIsIdleForOneCause(t *testing.T) {
	awaited := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		state, working := racks(16+8*random.IntN(4), gang("next", 2)), cluster.Amount(0)
		for _, host := range []string{"a1", "a2", "b1", "b2"} {
			switch random.IntN(5) {
			case 0:
				state.Put(runsOn(host))
				working += 8
			case 1:
				state.Put(ct.Condition(runsOn(host), kueue.WorkloadPodsReady, metav1.ConditionFalse, "WaitForStart", ""))
			case 2:
				state.Put(ct.Cordoned(node(host)))
			case 3:
				state.Put(ct.OutsidePod("ml", host, host, gpu+"=3"))
				working += 3
			}
		}
		figures := figuresOf(state)
		var idle cluster.Amount
		for _, cause := range Causes {
			idle += figures.Idle[Idle{h100, cause}]
		}
		want := 32 - working
		if next := engine.Run(state, ct.Epoch).MemberOf(state.Workload("ml", "next")); next.Reason() == v1alpha1.ReasonPendingEvaluation {
			want = 0
		} else {
			awaited++
		}
		if idle != want {
			t.Errorf("seed %d: %d are idle, want %d: %v", seed, idle, want, figures.Idle)
		}
	}
	if awaited < 100 {
		t.Errorf("the job waited in only %d cases", awaited)
	}
}

func TestUseAndDemand(t *testing.T) {
	job := func(namespace, name string, cpu int) *kueue.Workload {
		return ct.Workload(namespace, name, "q", 2, fmt.Sprintf("cpu=%d", cpu))
	}
	figures := figuresOf(ct.State(
		ct.Flavor("small", nil), ct.Flavor("large", nil), ct.ClusterQueue("q", "", ct.Quota("small", "cpu=4"), ct.Quota("large", "cpu=10")),
		ct.LocalQueue("red", "q"), ct.LocalQueue("blue", "q"),
		ct.Admitted(job("red", "a", 1), "small"), ct.Admitted(job("red", "b", 1), "small"), ct.Admitted(job("blue", "c", 5), "large"),
		job("red", "d", 1), job("blue", "e", 1), job("red", "f", 3), job("red", "huge", 20),
		ct.Workload("red", "odd", "q", 1, "example.com/made-up=1"), ct.Workload("red", "lost", "missing", 1, "cpu=1"),
	))
	small, large := cluster.Key{Flavor: "small", Resource: "cpu"}, cluster.Key{Flavor: "large", Resource: "cpu"}
	if diff := cmp.Diff(map[Holder]cluster.Amount{{"red", "q", small}: 4000, {"blue", "q", large}: 10000}, figures.Reserved); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(map[Demand]cluster.Amount{
		{"q", v1alpha1.OutlookWaiting, small}: 4000, {"q", v1alpha1.OutlookWaiting, large}: 6000, {"q", v1alpha1.OutlookBlocked, large}: 40000,
	}, figures.Demand); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// The diagnoser sees only some of the states that a job goes through.
func TestTurnoverIsTheSameWhicheverStatesAreSeen(t *testing.T) {
	at := func(seconds int) time.Time { return ct.Epoch.Add(time.Duration(seconds) * time.Second) }
	pending := func() *kueue.Workload { return ct.Workload("ml", "train", "gpu", 1, gpu+"=8") }
	with := func(w *kueue.Workload, conditionType string, status metav1.ConditionStatus, seconds int) *kueue.Workload {
		w.Status.Conditions = slices.DeleteFunc(w.Status.Conditions, func(c metav1.Condition) bool { return c.Type == conditionType })
		w.Status.Conditions = append(w.Status.Conditions, metav1.Condition{Type: conditionType, Status: status, LastTransitionTime: metav1.NewTime(at(seconds))})
		return w
	}
	admitted := func(seconds int) *kueue.Workload {
		return with(ct.Admitted(pending(), "h100"), kueue.WorkloadQuotaReserved, metav1.ConditionTrue, seconds)
	}
	preempted := func(w *kueue.Workload) *kueue.Workload { return ct.Preempted(w, pending(), at(110), 1) }
	again := func() *kueue.Workload {
		return with(with(preempted(admitted(110)), kueue.WorkloadEvicted, metav1.ConditionFalse, 110), kueue.WorkloadRequeued, metav1.ConditionTrue, 110)
	}
	life := []*kueue.Workload{
		pending(), admitted(10), with(admitted(10), kueue.WorkloadPodsReady, metav1.ConditionTrue, 11), preempted(admitted(10)), preempted(pending()),
		again(), with(again(), kueue.WorkloadFinished, metav1.ConditionTrue, 200),
	}
	for seen := range 1 << len(life) {
		if seen&0b1 == 0 || seen&0b1110 == 0 || seen&0b100000 == 0 {
			continue // It is seen before it starts, and once in each of its two runs.
		}
		state, got := racks(8), []string(nil)
		var (
			tracker Tracker
			reused  engine.Engine
		)
		for i, workload := range life {
			if state.Put(workload); seen>>i&1 == 0 {
				continue
			}
			for range 2 {
				turnover := tracker.Next(state, reused.Run(state, at(i)), at(i))
				for _, e := range turnover.Evictions {
					got = append(got, fmt.Sprintf("%s after %s with %d", e.Reason, e.Held, e.Admission.Held(h100)))
				}
				for _, s := range turnover.Starts {
					got = append(got, fmt.Sprintf("waited %s in %s", s.Waited, s.ClusterQueue))
				}
			}
		}
		if slices.Sort(got); strings.Join(got, "; ") != "Preempted after 1m40s with 8; waited 0s in gpu; waited 10s in gpu" {
			t.Errorf("seeing the states %07b: got %q", seen, got)
		}
	}
}

func TestJobsThatRanAlreadyAreNoTurnover(t *testing.T) {
	state, now := racks(32, runsOn("a1")), ct.Epoch.Add(time.Hour)
	var tracker Tracker
	first := tracker.Next(state, engine.Run(state, now), now)
	state.Put(runsOn("a2"))
	if second := tracker.Next(state, engine.Run(state, now), now); len(first.Starts)+len(second.Starts) > 0 {
		t.Errorf("got %+v and %+v", first, second)
	}
}
