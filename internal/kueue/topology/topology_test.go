package topology

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// Placement itself is compared with Kueue's in test/oracle. These tests cover what Kueue has no counterpart of.

func roomOf(state *cluster.State) *Room { return New(state, requests.NewCache(&state.Catalog)) }

func gangOf(state *cluster.State, workload *kueue.Workload) Gang {
	return Gang{Flavor: "f", Workers: &requests.NewCache(&state.Catalog).Of(&state.Catalog, "team", cluster.WorkloadOf(workload).Shape).PodSets[0]}
}

func podsByDomain(room *Room, g Gang) map[string]int32 {
	survey, pods := room.Survey(g), map[string]int32{}
	for level := range survey.Flavor.Levels {
		for _, d := range survey.Flavor.Domains(level) {
			pods[d.Name] = survey.Pods(d)
		}
	}
	return pods
}

func TestAChangedRoomCountsAsANewOneDoes(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		objects := ct.Racks("f", 2, 2, 3, "cpu=8")
		state := ct.State(objects...)
		room, g := roomOf(state).Copy(), gangOf(state, ct.Gang("team", "g", "q", 4, "cpu=2", ct.Sliced(ct.Required(ct.Block), ct.Rack, 2)))
		for step := range 60 {
			node, name := objects[2+random.IntN(12)].(*corev1.Node), fmt.Sprint("x-", random.IntN(6))
			switch random.IntN(4) {
			case 0:
				node.Spec.Unschedulable = !node.Spec.Unschedulable
				if state.Put(node); node.Spec.Unschedulable {
					room.Drain(node.Name)
				} else {
					room.Restore(node.Name)
				}
			case 1:
				pod := ct.OutsidePod("other", fmt.Sprint("pod-", step), node.Name, "cpu=1")
				state.Put(pod)
				room.AddPod(node.Name, cluster.PodRequests(&pod.Spec))
			default:
				if old := state.Workload("team", name); old != nil {
					room.Remove(old)
				}
				state.Put(ct.Placed(ct.Workload("team", name, "q", 2, "cpu=3"), "f", node.Name+"=2"))
				room.Add(state.Workload("team", name))
			}
			if random.IntN(3) > 0 {
				continue
			}
			fresh := roomOf(state)
			if diff := cmp.Diff(podsByDomain(fresh, g), podsByDomain(room, g)) +
				cmp.Diff(podsByDomain(fresh.WithoutJobs(), g), podsByDomain(room.WithoutJobs(), g)); diff != "" {
				t.Fatalf("seed %d, step %d (-new +changed):\n%s", seed, step, diff)
			}
		}
	}
}

func TestAChangeToARoomAltersNoCopyOrSurvey(t *testing.T) {
	objects := ct.Racks("f", 1, 1, 2, "cpu=8")
	state, node := ct.State(objects...), objects[2].GetName()
	g := gangOf(state, ct.Gang("team", "g", "q", 4, "cpu=2", ct.Required(ct.Rack)))
	pods := func(s *Survey) int32 { return s.Pods(s.Flavor.Root) }
	// Each returns the room to change, and a way to count in what must stay.
	for name, part := range map[string]func(*Room) (*Room, func() *Survey){
		"a survey": func(room *Room) (*Room, func() *Survey) {
			survey := room.Survey(g)
			return room, func() *Survey { return survey }
		},
		"a copy": func(room *Room) (*Room, func() *Survey) {
			copied := room.Copy(g)
			return room, func() *Survey { return copied.Survey(g) }
		},
		"the original": func(room *Room) (*Room, func() *Survey) {
			return room.Copy(g), func() *Survey { return room.Survey(g) }
		},
	} {
		changed, other := part(roomOf(state))
		changed.Drain(node)
		if left, kept := pods(changed.Survey(g)), pods(other()); left != 4 || kept != 8 {
			t.Errorf("the changed room holds %d pods and %s holds %d, want 4 and 8", left, name, kept)
		}
	}
}

func TestASurveySaysWhyNodesTakeNoPod(t *testing.T) {
	node := func(name string, edit func(*corev1.Node)) cluster.Object {
		return ct.With(ct.RackNode(name, "f", "b1", "r1", "cpu=8 example.com/gpu=1"), func(n *corev1.Node) { n.Labels["zone"] = "a"; edit(n) })
	}
	holder := ct.Placed(ct.Workload("team", "holder", "q", 1, "example.com/gpu=1"), "f", "held=1")
	state := ct.State(ct.Topology("t", ct.Rack, ct.Host), ct.TopologyFlavor("f", "t"), holder, ct.OutsidePod("other", "pod", "busy", "cpu=8"),
		node("free", func(*corev1.Node) {}), node("held", func(*corev1.Node) {}), node("busy", func(*corev1.Node) {}),
		node("cordoned", func(n *corev1.Node) { ct.Cordoned(n) }), node("down", func(n *corev1.Node) { ct.NotReady(n) }),
		node("rackless", func(n *corev1.Node) { delete(n.Labels, ct.Rack) }), node("far", func(n *corev1.Node) { n.Labels["zone"] = "b" }),
		node("spot", func(n *corev1.Node) {
			n.Spec.Taints = []corev1.Taint{{Key: "spot", Effect: corev1.TaintEffectNoSchedule}}
		}),
	)
	g := gangOf(state, ct.With(ct.Gang("team", "g", "q", 5, "cpu=1 example.com/gpu=1", ct.Required(ct.Rack)), func(w *kueue.Workload) {
		w.Spec.PodSets[0].Template.Spec.NodeSelector = map[string]string{"zone": "a"}
	}))
	room, got := roomOf(state), map[string]Exclusion{}
	for _, group := range room.Survey(g).Excluded() {
		got[group.Nodes[0].Name] = group.Exclusion
	}
	if diff := cmp.Diff(map[string]Exclusion{
		"held": {Cause: Lacks, Key: "example.com/gpu"}, "busy": {Cause: Lacks, Key: "cpu"}, "cordoned": {Cause: Cordoned}, "down": {Cause: NotReady},
		"rackless": {Cause: MissingLevel, Key: ct.Rack}, "far": {Cause: Selector, Key: "zone"}, "spot": {Cause: Tainted, Taint: &state.Nodes["spot"].Taints[0]},
	}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	pods := []int32{podsByDomain(room, g)["r1"], podsByDomain(room.WithoutJobs(), g)["r1"], podsByDomain(room.Empty(), g)["r1"]}
	if !slices.Equal(pods, []int32{1, 2, 5}) || room.Fits(g) || !room.Empty().Fits(g) {
		t.Errorf("now, without jobs and empty, the rack holds %v", pods)
	}
	if holders := room.Holders(room.Flavor("f").Root); len(holders) != 1 || holders[0].Takes.Of("example.com/gpu") != 1 {
		t.Errorf("the holders are %+v", holders)
	}
}

func TestARoomSaysWhatWasNotChecked(t *testing.T) {
	if room := roomOf(ct.State(ct.Flavor("f", nil), ct.Node("n"))); room != nil {
		t.Error("a cluster with no topology has a Room")
	}
	for want, object := range map[Unchecked]cluster.Object{
		{}:                             ct.Config("featureGates: {TASBalancedPlacement: false}"),
		{Gate: "TASBalancedPlacement"}: ct.Config("featureGates: {TASBalancedPlacement: true}"),
		{Gate: "TASProfileMixed"}:      ct.Config("featureGates: {TASProfileMixed: false}"),
		{Kind: cluster.KindNode}:       ct.Config("{}"),
		{Kind: cluster.KindBoundPod}:   ct.Config("{}"),
	} {
		state := ct.State(append(ct.Racks("f", 1, 1, 1, "cpu=1"), object)...)
		if want.Kind != "" {
			state.Unread[want.Kind] = cluster.Forbidden
		}
		if got := roomOf(state).Unchecked(); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
