package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

const noNode = "0/2 nodes are available: 2 Insufficient cpu."

// pooled makes the flavor "default" stand for the nodes n1 and n2, of 4 cpu each, with as much quota.
func pooled(more ...cluster.Object) objects {
	return append(objects{ct.Flavor("default", map[string]string{ct.Pool: "main"}), small("", "cpu=8"), poolNode("n1"), poolNode("n2")}, more...)
}

func poolNode(name string) *corev1.Node { return ct.RackNode(name, "main", "b1", "r1", "cpu=4") }

// withoutNode returns an admitted Workload with its first pod, which has no node.
func withoutNode(workload *kueue.Workload, edits ...func(*corev1.Pod)) objects {
	if workload.Status.Admission == nil {
		admitted(workload)
	}
	pod := ct.Unschedulable(ct.PodOf(workload, workload.Name+"-0", ""), noNode, map[string]string{ct.Pool: "main"})
	for _, edit := range edits {
		edit(pod)
	}
	return objects{workload, pod}
}

func autoscalerSays(reason, message string, ago time.Duration) *corev1.Event {
	return &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: "ours", Name: reason},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", UID: ct.OutsidePod("ours", "subject-0", "", "").UID},
		Source:         corev1.EventSource{Component: cluster.ClusterAutoscaler}, Reason: reason, Message: message, LastTimestamp: metav1.NewTime(now.Add(-ago)),
	}
}

func notScalingUp(why string) *corev1.Event {
	return autoscalerSays("NotTriggerScaleUp", "pod didn't trigger scale-up: 1 "+why, time.Minute)
}

func needsZone(zone string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "zone", Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}}}},
		}}}
	}
}

func unschedulableCases() []reasonCase {
	const waits, blocked = "Waiting PodsUnschedulable", "Blocked PodsUnschedulable"
	with := func(job objects, more ...cluster.Object) objects { return slices.Concat(pooled(), job, more) }
	other := running("small", 1)
	taken := objects{other, ct.PodOf(other, "secret-run-0", "n1"), ct.OutsidePod("theirs", "secret-pod", "n2", "cpu=1")}
	tooLarge := withoutNode(subject(1, "cpu=6"))
	justRefused := withoutNode(subject(1, "cpu=1"), func(p *corev1.Pod) { p.Status.Conditions[0].LastTransitionTime.Time = now.Add(-time.Minute) })
	elsewhere := objects{ct.RackNode("n1", "other", "", "", "cpu=4"), ct.RackNode("n2", "other", "", "", "cpu=4")}
	tainted := func(name, key string) *corev1.Node {
		return ct.With(poolNode(name), func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}} })
	}
	daemon := func(node string) *corev1.Pod {
		return ct.With(ct.OutsidePod("kube-system", "agent-"+node, node, "cpu=500m"), func(p *corev1.Pod) {
			p.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: "agent", Controller: new(true)}}
		})
	}
	vm := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "vm"}, Scheduling: &nodev1.Scheduling{NodeSelector: map[string]string{"zone": "a"}}}
	inVM := podSpec(func(spec *corev1.PodSpec) { spec.RuntimeClassName = new("vm") })
	selects := func(key, value string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.Spec.NodeSelector[key] = value }
	}
	gang := ct.Admitted(subject(3, "cpu=4"), "default")
	failed := ct.With(ct.Placed(subject(1, "cpu=1"), "default", "n1=1"), func(w *kueue.Workload) { w.Status.UnhealthyNodes = []kueue.UnhealthyNode{{Name: "n1"}} })
	return []reasonCase{
		{"the room is split", with(withoutNode(subject(1, "cpu=4")), taken...), waits, []string{
			"4 cpu, and the 2 nodes that it may use have 6 free, but at most 3 on one",
			"The end of Job theirs/secret-run would make room, and so would that of Pod theirs/secret-pod (outside Kueue)", "pool=main (from flavor default)", noNode[:20],
		}},
		{"its own pods have the room", with(withoutNode(gang), ct.PodOf(gang, "a", "n1"), ct.PodOf(gang, "b", "n2"), small("", "cpu=12")), waits,
			[]string{"own pods", "Even with every other job gone, 1 pod would have no room", "add up to 12 cpu, and its usable nodes have 8"}},
		{"DaemonSets leave too little", with(withoutNode(subject(1, "cpu=4")), daemon("n1"), daemon("n2")), waits, []string{"n1, has 4, of which DaemonSets and static pods leave 3.5"}},
		{"a container is injected", with(withoutNode(subject(1, "cpu=4"), func(p *corev1.Pod) {
			p.Spec.Containers = append(p.Spec.Containers, corev1.Container{Name: "proxy", Resources: corev1.ResourceRequirements{Requests: ct.Resources("cpu=100m")}})
		})), waits, []string{"Kueue charges 4 cpu for a pod that requests 4.1: container proxy, with 0.1, is not in the job's template"}},
		{"Kueue excludes what the nodes lack", with(withoutNode(ct.Admitted(subject(1, "cpu=1"), "default"), func(p *corev1.Pod) {
			p.Spec.Containers[0].Resources.Requests = ct.Resources("cpu=1 example.com/fabric=1")
		}), ct.Config("resources: {excludeResourcePrefixes: [example.com/]}")), waits, []string{"no node that it may use has any", "excludes resources that start with example.com/"}},
		{"nodes are down", with(withoutNode(subject(1, "cpu=1")), ct.Cordoned(poolNode("n1")), ct.NotReady(poolNode("n2"))), waits, []string{"Node n1 is cordoned. Node n2 is not ready"}},
		{"the job selects a label that no node has", with(withoutNode(subject(1, "cpu=1", podSpec(func(s *corev1.PodSpec) { s.NodeSelector = map[string]string{"disk": "ssd"} })))), waits,
			[]string{"No node that has pool=main (from flavor default) also has disk=ssd (from the job)"}},
		{"its affinity rules the nodes out", with(withoutNode(subject(1, "cpu=1", podSpec(needsZone("b"))))), waits, []string{"node affinity rules out nodes n1 and n2"}},
		{"its affinity contradicts its RuntimeClass", with(withoutNode(subject(1, "cpu=1", inVM, podSpec(needsZone("b"))), selects("zone", "a")), vm), blocked,
			[]string{"select zone=a (from RuntimeClass vm), which their node affinity rules out"}},
		{"the scheduler preempts for it", with(withoutNode(subject(1, "cpu=4"), func(p *corev1.Pod) { p.Status.NominatedNodeName = "n2" }), taken...), waits, []string{"preempting other pods on node n2"}},
		{"a node of its placement has failed", with(objects{failed, ct.With(ct.PodOf(failed, "gated", ""), func(p *corev1.Pod) { p.Status.Phase = corev1.PodPending })}), waits,
			[]string{"node n1, which has failed"}},

		{"the autoscaler has no node for it", with(tooLarge, notScalingUp("Insufficient cpu")), blocked, []string{"The autoscaler says: pod didn't trigger scale-up: 1 Insufficient cpu"}},
		{"the autoscaler refuses, and a node could empty", with(withoutNode(subject(1, "cpu=4")), append(taken, notScalingUp("max node group size reached"))...), waits, []string{"max node group"}},
		{"the autoscaler backs off", with(tooLarge, notScalingUp("in backoff after failed scale-up")), waits, []string{"backoff"}},
		{"the autoscaler's refusal is old", with(tooLarge, autoscalerSays("NotTriggerScaleUp", "no", time.Hour)), waits, nil},
		{"the autoscaler changes its mind", with(tooLarge, notScalingUp("Insufficient cpu"), autoscalerSays("TriggeredScaleUp", "pod triggered scale-up", time.Minute)), waits, []string{"triggered"}},
		{"a full node group is still starting", with(justRefused, append(elsewhere, notScalingUp("max node group size reached"))...), waits, []string{"No node has pool=main"}},
		{"a full node group never came", with(withoutNode(subject(1, "cpu=1")), append(elsewhere, notScalingUp("max node group size reached"))...), blocked, nil},
		{"the autoscaler refuses for a taint", with(withoutNode(subject(1, "cpu=1")), tainted("n1", "team"), tainted("n2", "team"), notScalingUp("taint")), blocked, []string{"taint team:NoSchedule"}},
		{"the autoscaler refuses, and a taint passes", with(withoutNode(subject(1, "cpu=1")), tainted("n1", "team"), tainted("n2", corev1.TaintNodeDiskPressure), notScalingUp("taint")), waits, nil},

		{"it waits for quota, and no node could hold it", with(objects{subject(1, "cpu=6"), running("small", 4)}), "Waiting WaitingForQuota", []string{"no present node of flavor default could hold a pod"}},
	}
}

func TestUnreadNodesAreSaidToBeUnchecked(t *testing.T) {
	for kind, want := range map[cluster.Kind]string{cluster.KindNode: "The nodes were not checked", cluster.KindBoundPod: "What runs there was not checked"} {
		state := tenant(slices.Concat(pooled(notScalingUp("Insufficient cpu")), withoutNode(subject(1, "cpu=4")))...)
		if kind == cluster.KindNode {
			state.Remove(kind, "", "n1")
			state.Remove(kind, "", "n2")
		}
		state.SetAccess(kind, cluster.Forbidden)
		result, member := diagnoseSubject(t, state)
		got := result.Explain(member)
		if wantText(t, got.Message, want, noNode[:20]); got.Outlook != v1alpha1.OutlookWaiting {
			t.Errorf("without %s it is %s", kind, got.Outlook)
		}
	}
}

func TestANodeThatKueueGaveOutTwice(t *testing.T) {
	for name, tc := range map[string]struct {
		otherHas, podHas string
		twice            bool
	}{
		"the placements exceed the node": {"cpu=3", "cpu=3", true},
		"only the other's pod is larger": {"cpu=2", "cpu=3", false},
	} {
		other := ct.Placed(ct.Workload("theirs", "secret-run", "small", 1, tc.otherHas), "default", "n1=1")
		otherPod := ct.With(ct.PodOf(other, "secret-run-0", "n1"), func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests = ct.Resources(tc.podHas) })
		job := withoutNode(ct.Placed(subject(1, "cpu=2"), "default", "n1=1"), func(p *corev1.Pod) { p.Spec.NodeSelector[corev1.LabelHostname] = "n1" })
		result, member := diagnoseSubject(t, tenant(slices.Concat(pooled(other, otherPod), job)...))
		got := result.Explain(member)
		fixes := fmt.Sprint(got.Fixes)
		if !tc.twice {
			if wantText(t, fixes, "delete the job's Workload", "loses its quota and its place in line"); strings.Contains(got.Message, "lost count") {
				t.Errorf("%s: Kueue is blamed: %s", name, got.Message)
			}
			continue
		}
		wantText(t, got.Message, "Kueue has given node n1 to this job and 1 other admitted job, 5 cpu in all, and the node has 4", "lost count")
		if wantText(t, got.Fixes[0].Summary, "kubectl annotate workloads", "spec.active"); strings.Contains(fixes, "delete") {
			t.Errorf("%s: the fixes are %s", name, fixes)
		}
	}
}

func TestAWaitCountsFromTheLossOfThePods(t *testing.T) {
	lost := now.Add(-time.Minute)
	result, member := diagnoseSubject(t, tenant(pooled(withoutNode(subject(1, "cpu=6"), func(p *corev1.Pod) { p.CreationTimestamp.Time = lost })...)...))
	if got := result.Explain(member).WaitingSince; !got.Time.Equal(lost) {
		t.Errorf("it waits since %s, want %s", got, lost)
	}
}

func TestJobsWithLikePodsFormOneGroup(t *testing.T) {
	all := pooled()
	for i, cpu := range []string{"cpu=6", "cpu=6", "cpu=7"} {
		all = append(all, withoutNode(ct.Workload("ours", fmt.Sprint("job-", i), "small", 1, cpu))...)
	}
	if groups := engine.Run(tenant(all...), now).Groups; len(groups) != 2 {
		t.Errorf("there are %d groups, want 2", len(groups))
	}
}

func TestQuotaFixesRespectTheNodes(t *testing.T) {
	fromNodes := func(percent int) objects {
		stack := ct.Stack(t, "batch", fmt.Sprintf("queues: [{name: small, quotas: [{flavor: default, fromNodes: {resources: [cpu], percent: %d}}]}]", percent))
		return objects{stack, ct.With(small("", "cpu=2"), func(q *kueue.ClusterQueue) { q.Labels = map[string]string{v1alpha1.StackLabel: "batch"} })}
	}
	for name, tc := range map[string]struct {
		more objects
		// place is that of the fix which raises the quota, and ends is how its summary ends.
		place int
		ends  string
	}{
		"the nodes hold it":            {nil, 0, "from 2 to 6"},
		"another queue has the rest":   {objects{sibling("cpu=6")}, 1, "would add up to 12 cpu, and the usable nodes have 8"},
		"a node is cordoned":           {objects{ct.Cordoned(poolNode("n1"))}, 1, "have 4. Nodes that are cordoned or not ready have 4 cpu more"},
		"two resources exceed them":    {objects{small("", "cpu=2 pods=2"), sibling("cpu=6 pods=300")}, 1, "to 6. That is more than the nodes hold: the flavor's quotas would add up to 12 cpu and 306 pods, and the usable nodes have 8 and 220"},
		"the flavor has no nodes":      {objects{ct.Flavor("default", map[string]string{ct.Pool: "none"})}, 0, "only if an autoscaler adds them"},
		"a limit above the nodes":      {objects{small("org", "cpu=2", "cpu=0"), sibling("cpu=20"), ct.NotReady(poolNode("n1"))}, 1, "or not ready have 4 cpu more"},
		"a limit within the nodes":     {objects{small("org", "cpu=2", "cpu=0"), sibling("cpu=6")}, 0, "from 0 to 4"},
		"fromNodes gives it all":       {fromNodes(100), 1, "sets a floor above that"},
		"fromNodes gives it a part":    {fromNodes(25), 0, "Its fromNodes gives it 25% of the nodes, and this sets a floor that stays when nodes go. A higher percent would follow them"},
		"the resource is not a node's": {objects{sibling("cpu=6"), ct.Config("resources: {transformations: [{input: example.com/vcpu, outputs: {cpu: 1}}]}")}, 0, "from 2 to 6"},
	} {
		result, member := diagnoseSubject(t, tenant(slices.Concat(pooled(small("", "cpu=2"), subject(6, "cpu=1")), tc.more)...))
		fixes := result.Explain(member).Fixes
		if len(fixes) != 2 || fixes[tc.place].Patch == nil || !strings.HasSuffix(fixes[tc.place].Summary, tc.ends) || !strings.HasPrefix(fixes[1].Summary, "Or ") {
			t.Errorf("%s: the fixes are %+v", name, fixes)
		}
	}
}
