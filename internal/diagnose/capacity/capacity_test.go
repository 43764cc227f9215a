package capacity

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

const gpu = "nvidia.com/gpu"

// racks has two racks of two nodes, and the queue a with quota for all. The objects are added, or replace those.
func racks(objects ...cluster.Object) *cluster.State {
	return ct.State(append(append(ct.Racks("h100", 1, 2, 2, gpu+"=8 cpu=64 memory=256Gi"),
		ct.Namespace("ml", nil), ct.LocalQueue("ml", "a"), queueOf("a", gpu+"=32 cpu=256 memory=1Ti")), objects...)...)
}

func queueOf(name, quota string, limits ...string) *kueue.ClusterQueue {
	return ct.ClusterQueue(name, "all", ct.Quota("h100", quota, limits...))
}

func edited(edit func(*kueue.ClusterQueueSpec)) *kueue.ClusterQueue {
	return ct.With(queueOf("a", gpu+"=32"), func(q *kueue.ClusterQueue) { edit(&q.Spec) })
}

func tainted(name, key string) *corev1.Node {
	node := ct.RackNode(name, "h100", "b1", name[:2], gpu+"=8 cpu=64 memory=256Gi")
	node.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
	return node
}

func TestWhatBoundsTheLargestGang(t *testing.T) {
	plain := ct.Flavor("h100", map[string]string{ct.Pool: "h100"})
	for name, tc := range map[string]struct {
		objects  []cluster.Object
		question Question
		// want has the main resource, and the gang that may run anywhere.
		want, caveat string
	}{
		"an empty cluster": {want: "32 free; 4 pods in a (WaitingForQuota nvidia.com/gpu)"},
		"borrowed quota counts once": {
			objects: []cluster.Object{queueOf("a", gpu+"=8", gpu+"=8"), queueOf("b", gpu+"=16"), ct.LocalQueue("ml", "b")},
			want:    "24 free, 8 NoQuota; 3 pods in b (WaitingForQuota nvidia.com/gpu)",
		},
		"one queue is asked about": {
			objects:  []cluster.Object{queueOf("a", gpu+"=8", gpu+"=8"), queueOf("b", gpu+"=16"), ct.LocalQueue("ml", "b")},
			question: Question{ClusterQueue: "a"},
			want:     "16 free, 16 NoQuota; 2 pods in a (WaitingForQuota nvidia.com/gpu)",
		},
		"the quota of cpu runs out first": {
			question: Question{Requests: ct.Resources(gpu + "=8 cpu=64")},
			objects:  []cluster.Object{queueOf("a", gpu+"=32 cpu=64")},
			want:     "8 free, 24 NoQuota cpu; 1 pods in a (WaitingForQuota cpu)",
		},
		"a stopped queue": {
			objects: []cluster.Object{edited(func(q *kueue.ClusterQueueSpec) { q.StopPolicy = new(kueue.Hold) })},
			want:    "0 free, 32 NoQuota; 0 pods in a (ClusterQueueStopped )",
		},
		"a queue that serves no namespace": {
			objects: []cluster.Object{edited(func(q *kueue.ClusterQueueSpec) { q.NamespaceSelector = nil })},
			want:    "0 free, 32 NoQuota; 0 pods in a (NamespaceNotSelected )",
		},
		"a queue that no LocalQueue leads to": {
			objects: []cluster.Object{queueOf("b", gpu+"=8")}, question: Question{ClusterQueue: "b"},
			want: "0 free, 32 NoQuota; 0 pods in b (LocalQueueNotFound )",
		},
		"a closed queue": {
			objects: []cluster.Object{ct.With(ct.LocalQueue("ml", "a"), func(q *kueue.LocalQueue) { q.Labels = map[string]string{v1alpha1.ClosedLabel: "true"} })},
			want:    "0 free, 32 NoQuota; 0 pods in a (QueueClosed )",
		},
		"a paused LocalQueue": {
			objects: []cluster.Object{ct.With(ct.LocalQueue("ml", "a"), func(q *kueue.LocalQueue) { q.Spec.StopPolicy = new(kueue.Hold) })},
			want:    "0 free, 32 NoQuota; 0 pods in a (LocalQueueStopped )",
		},
		"a job waits in a StrictFIFO queue": {
			objects: []cluster.Object{edited(func(q *kueue.ClusterQueueSpec) { q.QueueingStrategy = kueue.StrictFIFO }), ct.Workload("ml", "head", "a", 5, gpu+"=8")},
			want:    "32 free; 0 pods in a (BehindQueueHead )",
		},
		"a job of low priority waits in a StrictFIFO queue": {
			objects: []cluster.Object{
				edited(func(q *kueue.ClusterQueueSpec) { q.QueueingStrategy = kueue.StrictFIFO }),
				ct.With(ct.Workload("ml", "head", "a", 5, gpu+"=8"), func(w *kueue.Workload) { w.Spec.Priority = new(int32(-1)) }),
			},
			want: "32 free; 4 pods in a (WaitingForQuota nvidia.com/gpu)",
		},
		"the pod asks for what has no quota": {
			question: Question{Requests: ct.Resources(gpu + "=8 cpu=1")},
			objects:  []cluster.Object{queueOf("a", gpu+"=32")},
			want:     "32 free; 0 pods in a (ResourceNotCovered )",
		},
		"cpu comes from another resource group": {
			question: Question{Flavor: "h100", Requests: ct.Resources(gpu + "=8 cpu=4")},
			objects:  []cluster.Object{plain, ct.Flavor("any", nil), ct.ClusterQueue("a", "", ct.Quota("h100", gpu+"=32"), ct.Quota("any", "cpu=9"))},
			want:     "32 free; 2 pods in a (WaitingForQuota cpu)", caveat: "has no topology",
		},
		"the taint of the device is tolerated, and another is not": {
			objects: []cluster.Object{tainted("r1-n1", gpu), tainted("r1-n2", "repair")},
			want:    "24 free, 8 Tainted repair:NoSchedule; 3 pods in a (WaitingForQuota nvidia.com/gpu)", caveat: "must tolerate the taint nvidia.com/gpu:NoSchedule itself",
		},
		"the flavor tolerates the taint of the device": {
			objects: []cluster.Object{tainted("r1-n1", gpu), ct.With(ct.TopologyFlavor("h100", "h100"), func(f *kueue.ResourceFlavor) {
				f.Spec.Tolerations = []corev1.Toleration{{Key: gpu, Operator: corev1.TolerationOpExists}}
			})},
			want: "32 free; 4 pods in a (WaitingForQuota nvidia.com/gpu)",
		},
		"the question tolerates a taint": {
			objects: []cluster.Object{tainted("r1-n1", "repair")}, question: Question{Tolerate: []string{"repair"}},
			want: "32 free; 4 pods in a (WaitingForQuota nvidia.com/gpu)",
		},
		"a pod takes the memory": {
			objects: []cluster.Object{ct.OutsidePod("lab", "cache", "r1-n1", "memory=240Gi")},
			want:    "26 free, 6 Stranded memory; 3 pods in a (WaitingForQuota nvidia.com/gpu)",
		},
		"an empty node that is smaller than the others": {
			objects: []cluster.Object{ct.RackNode("r1-n1", "h100", "b1", "r1", gpu+"=4 cpu=4 memory=16Gi")},
			want:    "28 free; 3 pods in a (WaitingForQuota nvidia.com/gpu)",
		},
		"a job holds quota and has no pods": {
			objects: []cluster.Object{plain, ct.Admitted(ct.Workload("ml", "stuck", "a", 1, gpu+"=8"), "h100")},
			want:    "24 free, 8 ReservedNotRunning; 3 pods in a (WaitingForQuota nvidia.com/gpu)", caveat: "has no topology",
		},
		"Kueue sums the nodes of a rack, and the scheduler does not": {
			objects: []cluster.Object{ct.Topology("h100", ct.Rack), ct.OutsidePod("lab", "x", "r1-n1", gpu+"=4"), ct.OutsidePod("lab", "y", "r1-n2", gpu+"=4")},
			want:    "24 free, 8 PodsOutsideKueue; 2 pods in a (WaitingForQuota nvidia.com/gpu)", caveat: "does not end in kubernetes.io/hostname",
		},
	} {
		t.Run(name, func(t *testing.T) {
			flavor := Of(engine.Run(racks(tc.objects...), ct.Epoch), tc.question).Flavors[0]
			got := flavor.Resources[0].Free.String() + " free"
			for _, u := range flavor.Resources[0].Unusable {
				got += strings.TrimSpace(fmt.Sprintf(", %s %s %s", &u.Amount, u.Cause, u.Detail))
			}
			gang := flavor.Largest[len(flavor.Largest)-1]
			if got += fmt.Sprintf("; %d pods in %s (%s %s)", gang.Pods, gang.ClusterQueue, gang.Reason, gang.Resource); got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
			if caveats := strings.Join(flavor.Caveats, "; "); !strings.Contains(caveats, tc.caveat) || (tc.caveat == "" && caveats != "") {
				t.Errorf("got the caveats %q, want %q", caveats, tc.caveat)
			}
		})
	}
}

func TestTheDefaultPod(t *testing.T) {
	for name, tc := range map[string]struct {
		objects []cluster.Object
		want    string
	}{
		"a quarter of the node":       {nil, gpu + "=8 cpu=16 memory=64Gi"},
		"a quarter of a small quota":  {[]cluster.Object{queueOf("a", gpu+"=32 cpu=8 memory=1Ti")}, gpu + "=8 cpu=500m memory=64Gi"},
		"nothing that has no quota":   {[]cluster.Object{queueOf("a", gpu+"=32 cpu=256")}, gpu + "=8 cpu=16"},
		"the most common node":        {[]cluster.Object{ct.RackNode("big", "h100", "b1", "r1", gpu+"=16 cpu=512")}, gpu + "=8 cpu=16 memory=64Gi"},
		"no quota for an accelerator": {[]cluster.Object{queueOf("a", "cpu=256 memory=1Ti")}, "cpu=1"},
	} {
		got := Of(engine.Run(racks(tc.objects...), ct.Epoch), Question{}).Flavors[0].Pod.Requests
		if fmt.Sprint(cluster.AmountsOf(got)) != fmt.Sprint(cluster.AmountsOf(ct.Resources(tc.want))) {
			t.Errorf("%s: got %v, want %s", name, cluster.AmountsOf(got), tc.want)
		}
	}
}

func TestWhyAJobDoesNotUseANode(t *testing.T) {
	job := func(pods int32, requests string) *kueue.Workload {
		return ct.Gang("ml", "job", "a", pods, requests, ct.Required(ct.Rack))
	}
	unschedulable := func(host string) []cluster.Object {
		placed := ct.Placed(job(1, gpu+"=8"), "h100", host+"=1")
		return []cluster.Object{placed, ct.Unschedulable(ct.PodOf(placed, "job-0", ""), "0/4 nodes are available", nil)}
	}
	elsewhere := job(1, gpu+"=8")
	elsewhere.Spec.PodSets[0].Template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: ct.Rack, Operator: corev1.NodeSelectorOpNotIn, Values: []string{"r1"}}},
		}}},
	}}
	for want, objects := range map[string][]cluster.Object{
		"PodFits ExceedsMaxQuota":     {job(2, gpu+"=8"), queueOf("a", gpu+"=8")},
		"PodFits PodsUnschedulable":   unschedulable("r1-n1"),
		"PlacedElsewhere":             unschedulable("r2-n1"),
		"DomainFull rack":             {job(3, gpu+"=8")},
		"NodeFull cpu":                {job(1, gpu+"=8 cpu=8"), ct.OutsidePod("lab", "build", "r1-n1", "cpu=60")},
		"NodeTooSmall nvidia.com/gpu": {job(1, gpu+"=16")},
		"NodeAffinity":                {elsewhere},
		"Tainted repair:NoSchedule":   {job(1, gpu+"=8"), tainted("r1-n1", "repair")},
		"NotReady":                    {job(1, gpu+"=8"), ct.NotReady(tainted("r1-n1", "repair"))},
		"FlavorRefuses h100":          {ct.Gang("ml", "job", "a", 1, gpu+"=8", ct.Required("row"))},
	} {
		state := racks(objects...)
		waiting := OfNode(engine.Run(state, ct.Epoch.AddDate(0, 0, 1)), state.Nodes["r1-n1"]).Waiting
		if len(waiting) != 1 || strings.TrimSpace(string(waiting[0].Cause)+" "+waiting[0].Detail) != want {
			t.Errorf("got %+v, want %s", waiting, want)
		}
	}
}

func TestADeploymentThatWaitsForANodeIsOneJob(t *testing.T) {
	state := racks()
	for _, pod := range []string{"web-6bbb76f94-m94fr", "web-6bbb76f94-svrp2"} {
		workload := ct.Workload("ml", pod, "a", 1, gpu+"=16")
		workload.OwnerReferences[0].APIVersion, workload.OwnerReferences[0].Kind = "v1", "Pod"
		state.Put(workload)
	}
	waiting := OfNode(engine.Run(state, ct.Epoch), state.Nodes["r1-n1"]).Waiting
	if len(waiting) != 1 || waiting[0].Count != 1 || fmt.Sprint(waiting[0].Jobs) != "[Deployment ml/web]" {
		t.Errorf("got %+v", waiting)
	}
}
