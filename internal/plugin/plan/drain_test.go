package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

// racked gives flavor f a topology, and both queues 8 cpu. The nodes of onRacks hold 2 cpu each.
var racked = []string{
	"flavors: [{name: f}]", `topologies: [{name: t, levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}],
	  flavors: [{name: f, topologyName: t, nodeLabels: {pool: f}}]`,
	"{cpu: 2}", "{cpu: 8}", "{cpu: 2 }", "{cpu: 8 }",
}

// onRacks adds the nodes r1-n1, r1-n2, r2-n1 and r2-n2.
func onRacks(objects ...cluster.Object) []cluster.Object {
	return append(ct.Racks("f", 1, 2, 2, "cpu=2")[2:], objects...)
}

// inRack returns a job that requires a rack, whose pods each fill a node. With hosts it runs on those.
func inRack(name, queue string, priority, pods int32, hosts ...string) *kueue.Workload {
	workload := ct.Gang("team", name, queue, pods, "cpu=2", ct.Required(ct.Rack))
	if workload.Spec.Priority = &priority; len(hosts) > 0 {
		ct.Placed(workload, "f", strings.Join(hosts, "=1 ")+"=1")
	}
	return workload
}

// replica returns the Workload of a running pod of the Deployment web.
func replica(priority int32, host string) *kueue.Workload {
	workload := inRack("pod", "a", priority, 1, host)
	workload.OwnerReferences[0].Kind, workload.OwnerReferences[0].Name = "Pod", "web-6bbb76f94-m94fr"
	return workload
}

func planOf(t *testing.T, base, edit []string, drain string, objects []cluster.Object) *Plan {
	t.Helper()
	in := Input{State: applied(stackOf(t, base...), objects...), Now: ct.Epoch.Add(time.Hour)}
	if edit != nil {
		in.Stacks = []*v1alpha1.KueueStack{stackOf(t, slices.Concat(edit, base)...)}
	}
	if drain != "" {
		var err error
		if in.Drain, err = SelectNodes(&in.State.Catalog, drain); err != nil {
			t.Fatal(err)
		}
	}
	return Make(in)
}

func TestAPlanPlacesJobsOnNodes(t *testing.T) {
	noQuota := slices.Concat([]string{"{cpu: 2}", "{cpu: 0}", "{cpu: 2 }", "{cpu: 0 }"}, racked)
	for name, tc := range map[string]struct {
		base, edit []string
		objects    []cluster.Object
		want, says string
	}{
		"quota starts only the job that has room": {
			base: noQuota, edit: racked, objects: onRacks(ct.OutsidePod("x", "p", "r1-n1", "cpu=1"), inRack("first", "a", 2, 2), inRack("second", "a", 1, 2)),
			want: "start first 2xf",
		},
		"queues of different cohorts compete for the same nodes": {
			base: noQuota, edit: racked, objects: onRacks(ct.OutsidePod("x", "p", "r1-n1", "cpu=1"), inRack("one", "a", 0, 2), inRack("other", "b", 0, 2)),
			want: "start one?; start other?",
		},
		"a job preempts for room though it has quota": {
			base: racked, edit: []string{"IN_A", "preemption: {withinClusterQueue: LowerPriority},"},
			objects: onRacks(inRack("low", "a", 0, 1, "r2-n1"), inRack("high", "a", 5, 1, "r1-n1"), inRack("gang", "a", 3, 2)),
			want:    "evict low for gang; start gang 2xf; start low 1xf",
		},
		"another algorithm is not checked": {
			base: noQuota, edit: racked, objects: onRacks(inRack("huge", "a", 0, 3), ct.Config("featureGates: {TASBalancedPlacement: true}")),
			want: "start huge 3xf", says: "was not checked: the feature gate TASBalancedPlacement",
		},
	} {
		t.Run(name, func(t *testing.T) {
			made := planOf(t, tc.base, tc.edit, "", tc.objects)
			if got := strings.ReplaceAll(moves(made), "??", "?"); got != tc.want || (tc.says != "" && !strings.Contains(made.Start[0].Message, tc.says)) {
				t.Errorf("got %q, want %q: %+v", got, tc.want, made)
			}
		})
	}
}

func TestWhatADrainDoesToJobs(t *testing.T) {
	plain := []string{"{cpu: 2}", "{cpu: 8}"}
	unplaced := func(name, requests string, nodes ...string) (objects []cluster.Object) {
		workload := ct.Admitted(ct.Workload("team", name, "a", int32(len(nodes)), requests), "f")
		for i, node := range nodes {
			objects = append(objects, ct.PodOf(workload, fmt.Sprint(name, "-", i), node))
		}
		return append(objects, workload)
	}
	strict := slices.Concat([]string{"IN_A", "queueingStrategy: StrictFIFO,"}, racked)
	tooWide, fair := inRack("head", "a", 0, 3), ct.Config("fairSharing: {preemptionStrategies: [LessThanInitialShare]}")
	daemon := ct.OutsidePod("system", "agent", "r1-n1", "cpu=0")
	daemon.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: "agent", Controller: new(true)}}
	for name, tc := range map[string]struct {
		base, edit  []string
		drain, want string
		objects     []cluster.Object
	}{
		"idle nodes harm no one": {
			base: racked, drain: "rack=r1", objects: onRacks(inRack("other", "a", 0, 2, "r2-n1", "r2-n2"), daemon, ct.OutsidePod("x", "notebook", "r1-n2", "cpu=1")),
			want: "outside notebook",
		},
		"one lost node is replaced": {base: racked, drain: "r1-n1", objects: onRacks(inRack("j", "a", 0, 1, "r1-n1")), want: "Move j"},
		"but only within the rack":  {base: racked, drain: "node/r1-n1", objects: onRacks(inRack("j", "a", 0, 2, "r1-n1", "r1-n2")), want: "Restart j"},
		"two lost nodes evict":      {base: racked, drain: "rack=r1", objects: onRacks(inRack("j", "a", 0, 2, "r1-n1", "r1-n2")), want: "Restart j"},
		"the other rack is busy": {
			base: racked, drain: "rack=r1", objects: onRacks(inRack("j", "a", 0, 2, "r1-n1", "r1-n2"), inRack("other", "b", 0, 1, "r2-n1")),
			want: "Wait j TopologyPlacementFailed",
		},
		"no rack is left for it, nor for a job that waits": {
			base: racked, drain: "kubernetes.io/hostname in (r1-n1, r2-n1)",
			objects: onRacks(inRack("j", "a", 0, 2, "r1-n1", "r1-n2"), inRack("other", "b", 0, 1, "r2-n2"), inRack("next", "a", 0, 2)),
			want:    "Strand j TopologyTooSmall; strand next",
		},
		"two jobs compete for one node": {
			base: racked, drain: "rack=r1", objects: onRacks(inRack("j", "a", 0, 1, "r1-n1"), inRack("k", "b", 0, 1, "r1-n2"), inRack("other", "b", 0, 1, "r2-n1")),
			want: "MayRestart j; MayRestart k",
		},
		"with a stack that lets it preempt": {
			base: racked, edit: []string{"IN_A", "preemption: {withinClusterQueue: LowerPriority},"}, drain: "rack=r1",
			objects: onRacks(inRack("j", "a", 5, 2, "r1-n1", "r1-n2"), inRack("low", "a", 0, 1, "r2-n1")),
			want:    "Restart j; Update ClusterQueue a; evict low",
		},
		"a job that tolerates every taint stays": {
			base: racked, drain: "r1-n1", want: "Stay j",
			objects: onRacks(ct.With(inRack("j", "a", 0, 1, "r1-n1"), func(w *kueue.Workload) {
				w.Spec.PodSets[0].Template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
			})),
		},
		"so does any job, if Kueue replaces no nodes": {
			base: racked, drain: "r1-n1", objects: onRacks(inRack("j", "a", 0, 1, "r1-n1"), ct.Config("featureGates: {TASFailedNodeReplacement: false}")), want: "Stay j",
		},
		"another algorithm is not checked": {
			base: racked, drain: "r1-n1", objects: onRacks(inRack("j", "a", 0, 1, "r1-n1"), ct.Config("featureGates: {TASBalancedPlacement: true}")), want: "Unchecked j",
		},
		"a StrictFIFO head does not hold up the replacement": {
			base: strict, drain: "r1-n1", objects: onRacks(inRack("j", "a", 0, 1, "r1-n1"), tooWide), want: "Move j",
		},
		"but it does under fair sharing": {
			base: strict, drain: "r1-n1", objects: onRacks(inRack("j", "a", 0, 1, "r1-n1"), tooWide, fair), want: "Wait j",
		},
		"so a job with no other node is not evicted, and frees no room": {
			base: strict, drain: "r1-n1", want: "Wait j",
			objects: onRacks(inRack("j", "a", 0, 2, "r1-n1", "r1-n2"), inRack("other", "a", 0, 2, "r2-n1", "r2-n2"), inRack("small", "a", 5, 1), fair),
		},
		"until the head starts": {
			base: strict, drain: "kubernetes.io/hostname in (r1-n1, r2-n1, r2-n2)",
			objects: onRacks(inRack("j", "a", 0, 1, "r1-n1"), ct.OutsidePod("x", "p", "r1-n2", "cpu=2"), inRack("head", "a", 0, 1), fair,
				ct.RackNode("r2-n3", "f", "b1", "r2", "cpu=2"), inRack("k", "b", 0, 3, "r2-n1", "r2-n2", "r2-n3")),
			want: "Wait j TopologyPlacementFailed; Strand k TopologyTooSmall; start head",
		},
		"unless the job loses several nodes": {
			base: strict, drain: "rack=r1", objects: onRacks(inRack("j", "a", 5, 2, "r1-n1", "r1-n2"), tooWide, fair), want: "Restart j",
		},
		"a plain pod ends": {
			base: racked, drain: "r1-n1", want: "End j",
			objects: onRacks(ct.With(inRack("j", "a", 0, 1, "r1-n1"), func(w *kueue.Workload) { w.OwnerReferences[0].Kind = "Pod" })),
		},
		"the pod of a Deployment comes back": {
			base: racked, drain: "r1-n1", objects: onRacks(replica(0, "r1-n1")), want: "Restart web",
		},
		"and waits if there is no room": {
			base: racked, drain: "rack=r1", objects: onRacks(replica(0, "r1-n1"), inRack("other", "a", 0, 2, "r2-n1", "r2-n2")), want: "Wait web TopologyPlacementFailed",
		},
		"or preempts a job on other nodes": {
			base: slices.Concat([]string{"IN_A", "preemption: {withinClusterQueue: LowerPriority},"}, racked), drain: "rack=r1",
			objects: onRacks(replica(9, "r1-n1"), inRack("other", "a", 0, 2, "r2-n1", "r2-n2")), want: "Restart web; evict other",
		},
		"with no topology, pods take what room is left": {
			base: plain, drain: "rack=r1", objects: onRacks(slices.Concat(unplaced("j", "cpu=2", "r1-n1", "r2-n1"), unplaced("k", "cpu=2", "r1-n2"))...),
			want: "Move j; Wait k",
		},
		"or find no node that is large enough": {
			base: plain, drain: "large", objects: onRacks(append(unplaced("j", "cpu=4", "large"), ct.RackNode("large", "f", "b1", "r3", "cpu=4"))...),
			want: "Strand j",
		},
	} {
		t.Run(name, func(t *testing.T) {
			made := planOf(t, tc.base, tc.edit, tc.drain, tc.objects)
			var parts []string
			for _, job := range made.Drain.Jobs {
				parts = append(parts, strings.TrimSpace(fmt.Sprint(job.Outcome, " ", job.Name, " ", job.Reason)))
			}
			for _, pod := range made.Drain.OutsidePods {
				parts = append(parts, "outside "+pod.Name)
			}
			if got := strings.Join(append(parts, outline(made)...), "; "); got != tc.want || made.Harms() != (len(made.Drain.Jobs) > 0) {
				t.Errorf("got %q, want %q: %+v", got, tc.want, made.Drain)
			}
		})
	}
}

func TestADeploymentIsNamedOnceAsThePreemptor(t *testing.T) {
	second := ct.With(replica(9, "r1-n2"), func(w *kueue.Workload) {
		w.Name, w.UID, w.OwnerReferences[0].Name, w.OwnerReferences[0].UID = "second", "second", "web-6bbb76f94-svrp2", "second-pod"
	})
	made := planOf(t, slices.Concat([]string{"IN_A", "preemption: {withinClusterQueue: LowerPriority},"}, racked), nil, "rack=r1",
		onRacks(replica(9, "r1-n1"), second, inRack("other", "a", 0, 2, "r2-n1", "r2-n2")))
	if len(made.Evict) != 1 || !strings.HasPrefix(made.Evict[0].Message, "To make room for Deployment team/web, ") {
		t.Errorf("got the evictions %#v", made.Evict)
	}
}

func TestOneLostPodIsNotCounted(t *testing.T) {
	job := ct.Admitted(ct.Workload("team", "j", "a", 1, "cpu=2"), "f")
	made := planOf(t, nil, nil, "rack=r1", onRacks(job, ct.PodOf(job, "j-0", "r1-n1"), ct.OutsidePod("x", "p", "r2-n1", "cpu=1"), ct.OutsidePod("x", "q", "r2-n2", "cpu=1")))
	if jobs := made.Drain.Jobs; len(jobs) != 1 || !strings.HasSuffix(jobs[0].Message, "no room now for its lost pod") {
		t.Errorf("got %+v", jobs)
	}
}

func TestADrainNeedsSomeNodes(t *testing.T) {
	state := ct.State(onRacks()...)
	for selector, want := range map[string]string{"": "needs", " ": "needs", "rack=r9": "no node", "r9-n1": "no node", "rack in r1": "label selector"} {
		if nodes, err := SelectNodes(&state.Catalog, selector); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %d nodes and the error %v, want one with %q", selector, len(nodes), err, want)
		}
	}
}

func TestADrainTakesTheNodesOfEverySelectorOnce(t *testing.T) {
	state := ct.State(onRacks()...)
	all := slices.Sorted(maps.Keys(state.Nodes))
	first, last := all[0], all[len(all)-1]
	nodes, err := SelectNodes(&state.Catalog, last, first, "node/"+last)
	if err != nil || len(nodes) != 2 || nodes[0].Name != first || nodes[1].Name != last {
		t.Errorf("got %v and the error %v, want %s and %s", nodes, err, first, last)
	}
}

func TestARestartOfKueueIsNotedOnlyIfJobsHoldNodes(t *testing.T) {
	for _, placed := range []bool{false, true} {
		job := running("r", 0)
		if placed {
			job.Status.Admission.PodSetAssignments[0].TopologyAssignment = &kueue.TopologyAssignment{Levels: []string{corev1.LabelHostname}}
		}
		state := applied(stackOf(t, "TOP", "install: {version: 0.19.1},"), job)
		made := Make(Input{Stacks: []*v1alpha1.KueueStack{stackOf(t, "TOP", "install: {version: 0.19.2},")}, State: state, Now: ct.Epoch})
		if noted := strings.Contains(strings.Join(made.Notes, " "), "would restart"); noted != placed {
			t.Errorf("with a placed job %t, the notes are %q", placed, made.Notes)
		}
	}
}

// BenchmarkAPlanOnRacks has 2,000 nodes of which 1,750 are busy, and 5,000 gangs of four sizes that wait.
func BenchmarkAPlanOnRacks(b *testing.B) {
	objects := ct.Racks("f", 10, 25, 8, "cpu=2")[2:]
	for i, node := range slices.Clone(objects) {
		if i%8 > 0 {
			objects = append(objects, inRack(fmt.Sprint("running-", i), "a", 0, 1, node.GetName()))
		}
	}
	for i := range int32(5000) {
		objects = append(objects, inRack(fmt.Sprint("waiting-", i), "a", 1, 2+2*(i%4)))
	}
	base := slices.Concat([]string{"{cpu: 2}", "{cpu: 100k}"}, racked)
	state := applied(stackOf(b, base...), objects...)
	rack, _ := SelectNodes(&state.Catalog, "rack=r7")
	preempting := stackOf(b, append([]string{"IN_A", "preemption: {withinClusterQueue: LowerPriority},"}, base...)...)
	for name, in := range map[string]Input{"drain": {Drain: rack}, "preemption": {Stacks: []*v1alpha1.KueueStack{preempting}}} {
		in.State, in.Now = state, ct.Epoch.Add(time.Hour)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if made := Make(in); !made.Harms() {
					b.Fatalf("nothing happens: %v", outline(made))
				}
			}
		})
	}
}
