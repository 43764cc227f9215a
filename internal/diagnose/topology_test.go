package diagnose_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

// onRacks gives the queue "small" 32 GPUs of flavor h100: the racks r1 and r2 of one block, each with two nodes of 8.
func onRacks(more ...cluster.Object) objects {
	return slices.Concat(ct.Racks("h100", 1, 2, 2, "cpu=8 x.io/gpu=8"), objects{gpuQueue(32)}, more)
}

func gpuQueue(gpus int) *kueue.ClusterQueue {
	return ct.ClusterQueue("small", "", ct.Quota("h100", fmt.Sprintf("cpu=99 x.io/gpu=%d", gpus)))
}

func rackNode(name string, edits ...func(*corev1.Node)) *corev1.Node {
	node := ct.RackNode(name, "h100", "b1", name[:2], "cpu=8 x.io/gpu=8")
	for _, edit := range edits {
		edit(node)
	}
	return node
}

func inRepair(node *corev1.Node) {
	node.Spec.Taints = []corev1.Taint{{Key: "repair", Effect: corev1.TaintEffectNoSchedule}}
}

func gangOf(pods int32, gpus int, request *kueue.PodSetTopologyRequest, edits ...func(*kueue.Workload)) *kueue.Workload {
	return subject(pods, fmt.Sprint("x.io/gpu=", gpus), append(edits, func(w *kueue.Workload) { w.Spec.PodSets[0].TopologyRequest = request })...)
}

// placedOn is another tenant's job, with one pod on each node.
func placedOn(name string, gpus int, nodes ...string) *kueue.Workload {
	return ct.Placed(ct.Workload("theirs", "secret-"+name, "small", int32(len(nodes)), fmt.Sprint("x.io/gpu=", gpus)), "h100", strings.Join(nodes, "=1 ")+"=1")
}

func outsideOn(node string) *corev1.Pod {
	return ct.OutsidePod("theirs", "secret-"+node, node, "x.io/gpu=1")
}

func daemonOn(node string) *corev1.Pod {
	pod := ct.OutsidePod("theirs", "secret-agent-"+node, node, "cpu=100m")
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "DaemonSet", Name: "secret-agent", UID: "agent", Controller: new(true)}}
	return pod
}

func withWorkers(pods int32, request *kueue.PodSetTopologyRequest) func(*kueue.Workload) {
	return func(w *kueue.Workload) {
		w.Spec.PodSets = append(w.Spec.PodSets, ct.PodSet("workers", pods, "x.io/gpu=8"))
		w.Spec.PodSets[1].TopologyRequest = request
	}
}

func mixedQueue(plainGPUs int) *kueue.ClusterQueue {
	return ct.ClusterQueue("small", "", ct.Quota("default", fmt.Sprint("x.io/gpu=", plainGPUs)), ct.Quota("h100", "x.io/gpu=32"))
}

func provisioned(q *kueue.ClusterQueue) objects {
	provision := ct.With(check(ct.Epoch), func(c *kueue.AdmissionCheck) {
		c.Spec.ControllerName = kueue.ProvisioningRequestControllerName
		c.Status.Conditions = []metav1.Condition{{Type: kueue.AdmissionCheckActive, Status: metav1.ConditionTrue}}
	})
	return objects{provision, ct.With(q, withCheck)}
}

const tooSmall, noRoom = "Blocked TopologyTooSmall", "Waiting TopologyPlacementFailed"

func tooSmallCases() []reasonCase {
	rack, unlabelled := ct.Required(ct.Rack), func(n *corev1.Node) { delete(n.Labels, ct.Rack) }
	wide := gangOf(3, 8, rack)
	older := ct.With(ct.Gang("theirs", "secret-wide", "small", 3, "x.io/gpu=8", rack), func(w *kueue.Workload) { w.CreationTimestamp.Time = ct.Epoch.Add(-1e9) })
	return []reasonCase{
		{"wider than a rack", onRacks(wide), tooSmall, []string{"one rack for 3 pods of 8 x.io/gpu", "more than 2", "rack r1, with 2 nodes"}},
		{"wider than a rack while the quota is in use", onRacks(wide, placedOn("run", 8, "r1-n1", "r1-n2")), tooSmall, nil},
		{"wider than a rack and than the quota", onRacks(wide, gpuQueue(16)), tooSmall, nil},
		{"wider than the quota alone", onRacks(gangOf(2, 8, rack), gpuQueue(8)), "Blocked ExceedsMaxQuota", nil},
		{"wider than a host", onRacks(gangOf(1, 8, ct.Required(ct.Host), withWorkers(2, ct.Required(ct.Host)))), tooSmall, []string{"Pod set workers needs one node for 2 pods"}},
		{"wider than the flavor", onRacks(gangOf(5, 8, nil), gpuQueue(99)), tooSmall, []string{"only 4", "It has 4 nodes"}},
		{"pod sets that are too many together", onRacks(gangOf(1, 8, nil, withWorkers(4, nil)), gpuQueue(99)), tooSmall, []string{"beside pod set main", "only 3"}},
		{"a pod larger than a node", onRacks(gangOf(1, 16, nil)), tooSmall, []string{"needs 16 x.io/gpu", "r1-n1, has 8"}},
		{"slices larger than a node", onRacks(gangOf(4, 8, ct.Sliced(ct.Preferred(ct.Rack), ct.Host, 2))), tooSmall, []string{"in slices of 2 on one node"}},
		{"slices above the level", onRacks(gangOf(2, 8, ct.Sliced(ct.Required(ct.Rack), ct.Block, 2))), tooSmall, []string{"wider level"}},
		{"a taint in each rack", onRacks(gangOf(2, 8, rack), rackNode("r1-n2", inRepair), rackNode("r2-n2", inRepair)), tooSmall,
			[]string{"nodes r1-n2 and r2-n2, for the taint repair:NoSchedule"}},
		{"a selector that no node meets", onRacks(gangOf(1, 8, nil, podSpec(func(s *corev1.PodSpec) { s.NodeSelector = map[string]string{"disk": "ssd"} }))), tooSmall,
			[]string{"No node of flavor h100 takes", "wants disk=ssd"}},
		{"a node without a level", onRacks(wide, rackNode("r1-n3", unlabelled)), tooSmall, []string{"node r1-n3, for lack of the label rack"}},
		{"no node in the flavor", objects{subject(1, "cpu=1"), topologyFlavor(), racks()}, tooSmall, []string{"none has pool=gpu"}},
		{"nodes are provisioned on demand", onRacks(append(provisioned(gpuQueue(32)), wide)...), "Waiting PendingEvaluation", nil},
		{"can shrink to a rack", onRacks(gangOf(3, 8, rack, func(w *kueue.Workload) { w.Spec.PodSets[0].MinCount = new(int32(2)) })), "Waiting PendingEvaluation", nil},
		{"behind a head that is wider than a rack", onRacks(gangOf(1, 8, nil), older, strict(gpuQueue(32))), "Blocked BehindQueueHead", []string{"TopologyTooSmall"}},
		{"no annotation in a mixed queue", onRacks(gangOf(1, 8, nil), mixedQueue(0)), "Blocked ExceedsMaxQuota", []string{"only for jobs that ask for a topology"}},
		{"a mistyped level", onRacks(gangOf(2, 8, ct.Required("example.com/rack"))), "Blocked NoMatchingFlavor", []string{"it has block, rack, kubernetes.io/hostname"}},
		{"a level in a queue without a topology", objects{subject(1, "cpu=1", func(w *kueue.Workload) { w.Spec.PodSets[0].TopologyRequest = rack })},
			"Blocked NoMatchingFlavor", []string{"has no topology"}},
		{"no request that has a topology", onRacks(subject(1, "")), "Blocked NoMatchingFlavor", []string{"exactly one flavor"}},
		{"slices that do not divide", onRacks(ct.Placed(gangOf(5, 1, ct.Sliced(&kueue.PodSetTopologyRequest{}, ct.Host, 2)), "h100", "r1-n1=4")), "Blocked PodsNotReady",
			[]string{"5 pods in slices of 2", "1 pod will stay gated"}},
	}
}

func noRoomCases() []reasonCase {
	pair := gangOf(2, 8, ct.Required(ct.Rack))
	preempts := ct.With(gpuQueue(32), func(q *kueue.ClusterQueue) {
		q.Spec.Preemption = &kueue.ClusterQueuePreemption{WithinClusterQueue: kueue.PreemptionPolicyLowerPriority}
	})
	urgent := gangOf(2, 8, ct.Required(ct.Rack), func(w *kueue.Workload) { w.Spec.Priority = new(int32(9)) })
	a, b, c := placedOn("a", 1, "r1-n1"), placedOn("b", 1, "r1-n2"), placedOn("c", 1, "r2-n2")
	smallNodes := objects{ct.TopologyFlavor("l4", "h100"), ct.RackNode("l4-n1", "l4", "b9", "r9", "x.io/gpu=4")}
	twoFlavors := ct.ClusterQueue("small", "", ct.Quota("l4", "x.io/gpu=32"), ct.Quota("h100", "x.io/gpu=8"))
	return []reasonCase{
		{"there is room", onRacks(pair, a), "Waiting PendingEvaluation", nil},
		{"a GPU is taken on each node", onRacks(gangOf(1, 8, nil), a, b, c, placedOn("d", 1, "r2-n1")), noRoom, []string{"28 x.io/gpu are free, but at most 7 on one node"}},
		{"a GPU is taken in each rack", onRacks(pair, a, b, c), noRoom,
			[]string{"at most 15 in one rack", "nearest is rack r2, with room for 1: node r2-n2 has 7 x.io/gpu free", "the end of Job theirs/secret-c"}},
		{"one job is on each node of a rack", onRacks(pair, ct.Placed(ct.Workload("theirs", "secret-wide", "small", 2, "x.io/gpu=1"), "h100", "r1-n1=1 r1-n2=1"),
			placedOn("d", 1, "r2-n2"), c), noRoom, []string{"easiest to clear is rack r1: 2 nodes have 7 x.io/gpu free each"}},
		{"pods outside Kueue", onRacks(pair, a, b, outsideOn("r2-n1")), noRoom, []string{"the end of Pod theirs/secret-r2-n1"}},
		{"a node is cordoned", onRacks(pair, a, b, ct.Cordoned(rackNode("r2-n1"))), noRoom, []string{"the return of node r2-n1 (cordoned)", "also fit after the end of Job"}},
		{"a node must return and a job end", onRacks(pair, a, c, ct.NotReady(rackNode("r2-n1")), ct.NotReady(rackNode("r1-n2")), ct.NotReady(rackNode("r1-n1"))), noRoom,
			[]string{"the end of Job theirs/secret-c and the return of node r2-n1 (not ready)"}},
		{"a DaemonSet leaves too little", onRacks(subject(1, "cpu=8"), daemonOn("r1-n1"), daemonOn("r1-n2"), daemonOn("r2-n1"), daemonOn("r2-n2")), noRoom,
			[]string{"waiting does not help"}},
		{"a job of another cohort", onRacks(pair, a, b, ct.ClusterQueue("sibling", "", ct.Quota("h100", "x.io/gpu=8")),
			ct.Placed(ct.Workload("theirs", "secret-far", "sibling", 1, "x.io/gpu=1"), "h100", "r2-n1=1")), noRoom, []string{"secret-far, but Kueue tries it again only when"}},
		{"room that a job of another cohort may have left", onRacks(ct.ClusterQueue("sibling", "", ct.Quota("h100", "x.io/gpu=8")),
			gangOf(1, 8, nil, kueueSays(`couldn't assign flavors to pod set main: topology "h100" doesn't allow to fit any of 1 pod(s)`))),
			noRoom, []string{"does not try again"}},
		{"preempts for room", onRacks(urgent, preempts, a, c), noRoom, []string{"Kueue may preempt Job theirs/secret-"}},
		{"may not preempt for room", onRacks(urgent, a, c), noRoom, []string{"preemption.withinClusterQueue is Never"}},
		{"lacks quota and room", onRacks(pair, gpuQueue(16), a, c), "Waiting WaitingForQuota", []string{"no rack of flavor h100 has room"}},
		{"lacks quota, and room that no job has", onRacks(pair, gpuQueue(16), a, outsideOn("r1-n1"), outsideOn("r2-n1")), "Waiting WaitingForQuota",
			[]string{"the end of Pod theirs/secret-r2-n1, in rack r2"}},
		{"the flavor with quota is too small", onRacks(append(smallNodes, twoFlavors, gangOf(1, 8, nil), a)...), "Waiting WaitingForQuota",
			[]string{"of flavor h100", "l4 has no domain"}},
	}
}

func explainCase(t *testing.T, name string) answer.Explanation {
	t.Helper()
	cases := slices.Concat(tooSmallCases(), noRoomCases())
	result, member := diagnoseSubject(t, tenant(cases[slices.IndexFunc(cases, func(c reasonCase) bool { return c.name == name })].objects...))
	return result.Explain(member)
}

func TestFixesForALackOfNodesComeInOrder(t *testing.T) {
	for name, want := range map[string][]string{
		"wider than a rack":                     {"required-topology: block", "preferred-topology: rack", "at most 2 pods", "add nodes to rack r1"},
		"wider than a rack and than the quota":  {"at most 2 pods", "add nodes to rack r1"},
		"wider than a host":                     {"required-topology: rack for pod set workers", "preferred-topology", "at most 1 pod for pod set workers"},
		"a pod larger than a node":              {"at most 8 x.io/gpu a pod", "can hold such a pod"},
		"a selector that no node meets":         {"without disk in its nodeSelector"},
		"a node without a level":                {"node r1-n3 the label rack", "required-topology: block", "preferred-topology", "at most 2 pods", "add nodes"},
		"no annotation in a mixed queue":        {"podset-unconstrained-topology", "", ""},
		"a mistyped level":                      {"with the level rack in place of example.com/rack"},
		"a level in a queue without a topology": {"without its topology annotations"},
		"a node is cordoned":                    {"Uncordon node r2-n1", "wait for the end of Job theirs/secret-a and Job theirs/secret-b", "at most 1 pod"},
		"a DaemonSet leaves too little":         {"at most 7900m cpu a pod"},
		"lacks quota and room":                  {"Wait for running jobs"},
	} {
		got := explainCase(t, name).Fixes
		if !slices.EqualFunc(got, want, func(fix v1alpha1.Fix, text string) bool { return strings.Contains(fix.Summary, text) }) {
			t.Errorf("%s: got %+v, want %q", name, got, want)
		}
	}
}

func TestAFlavorWhoseNodesCannotHoldTheJobIsRuledOut(t *testing.T) {
	for want, node := range map[string]*corev1.Node{
		"has no domain of nodes that could hold the job":                                   ct.RackNode("l4-n1", "l4", "b9", "r9", "x.io/gpu=4"),
		"has only nodes with the taint repair:NoSchedule, which the job does not tolerate": ct.With(ct.RackNode("l4-n1", "l4", "b9", "r9", "x.io/gpu=8"), inRepair),
	} {
		result, member := diagnoseSubject(t, tenant(onRacks(ct.TopologyFlavor("l4", "h100"), node, gangOf(1, 8, nil),
			ct.ClusterQueue("small", "", ct.Quota("l4", "x.io/gpu=32"), ct.Quota("h100", "x.io/gpu=8")))...))
		hops := result.Explain(member).Trace
		if l4, h100 := hops[len(hops)-2], hops[len(hops)-1]; l4.Verdict != answer.HopRuledOut || l4.Note != want || h100.Verdict != answer.HopPassed {
			t.Errorf("got %+v and %+v, want l4 ruled out because it %s", l4, h100, want)
		}
	}
}

func TestAFlavorOfAnotherPodSetIsNotBlamedForALackOfRoom(t *testing.T) {
	job := gangOf(1, 1, nil, withWorkers(3, ct.Required(ct.Rack)), func(w *kueue.Workload) {
		w.Spec.PodSets[1].Template.Spec.NodeSelector = map[string]string{ct.Pool: "h100"}
	})
	result, member := diagnoseSubject(t, tenant(onRacks(job, ct.TopologyFlavor("l4", "h100"), ct.RackNode("l4-n1", "l4", "b9", "r9", "x.io/gpu=4"),
		ct.ClusterQueue("small", "", ct.Quota("l4", "x.io/gpu=32"), ct.Quota("h100", "x.io/gpu=32")))...))
	hops := result.Explain(member).Trace
	if l4, h100 := hops[len(hops)-2], hops[len(hops)-1]; l4.Verdict != answer.HopPassed || h100.Reason != v1alpha1.ReasonTopologyTooSmall {
		t.Errorf("got %+v and %+v", l4, h100)
	}
}

func TestAStrictFIFOHeadHoldsUpPlacementUnderFairSharing(t *testing.T) {
	failed := ct.With(ct.Placed(gangOf(1, 8, nil), "h100", "r1-n1=1"), func(w *kueue.Workload) { w.Status.UnhealthyNodes = []kueue.UnhealthyNode{{Name: "r1-n1"}} })
	gated := ct.With(ct.PodOf(failed, "gated", ""), func(p *corev1.Pod) { p.Status.Phase = corev1.PodPending })
	delayed := ct.With(ct.Admitted(gangOf(1, 8, nil), "h100"), func(w *kueue.Workload) {
		w.Status.Conditions = slices.DeleteFunc(w.Status.Conditions, func(c metav1.Condition) bool { return c.Type != kueue.WorkloadQuotaReserved })
		w.Status.Admission.PodSetAssignments[0].DelayedTopologyRequest = new(kueue.DelayedTopologyRequestStatePending)
	})
	head, fair := ct.Gang("theirs", "secret-head", "small", 3, "x.io/gpu=8", ct.Required(ct.Rack)), ct.Config("fairSharing: {preemptionStrategies: [LessThanInitialShare]}")
	for _, job := range []objects{{failed, gated}, {delayed}} {
		for name, more := range map[string]objects{
			"held up": {strict(gpuQueue(32)), head, fair}, "no head": {strict(gpuQueue(32)), fair}, "not strict": {head, fair}, "not fair": {strict(gpuQueue(32)), head},
		} {
			result, member := diagnoseSubject(t, tenant(onRacks(slices.Concat(job, more)...)...))
			got := result.Explain(member)
			if want := name == "held up"; strings.Contains(got.Message, "StrictFIFO") != want || (firstPatch(got.Fixes) != nil) != want {
				t.Errorf("%s: got %+v", name, got.Verdict)
			}
		}
	}
}

func TestNoOneIsToldToWaitForAService(t *testing.T) {
	service := func(name string, gpus int, nodes ...string) *kueue.Workload {
		return ct.With(placedOn(name, gpus, nodes...), controlledBy("apps/v1", "StatefulSet", name))
	}
	pair, job := gangOf(2, 8, ct.Required(ct.Rack)), running("small", 1)
	db := ct.With(ct.Admitted(ct.Workload("theirs", "db", "small", 1, "cpu=1"), "default"), controlledBy("apps/v1", "StatefulSet", "db"))
	unscheduled := slices.Concat(pooled(db, ct.PodOf(db, "db-0", "n1")), withoutNode(subject(1, "cpu=4")))
	for name, tc := range map[string]struct {
		objects objects
		actor   v1alpha1.Actor
		want    string
	}{
		"two jobs make room, as one service would": {onRacks(pair, service("db", 1, "r1-n1"), placedOn("a", 1, "r2-n1"), placedOn("b", 1, "r2-n2")),
			v1alpha1.ActorOwner, "Wait for the end of Job theirs/secret-a and Job theirs/secret-b"},
		"a service is in each rack": {onRacks(pair, service("db", 1, "r1-n1", "r2-n1")),
			v1alpha1.ActorAdmin, "Stop or scale down StatefulSet theirs/db. Such jobs do not end by themselves"},
		"a service and a job are in each rack": {onRacks(pair, service("db", 1, "r1-n1", "r2-n1"), placedOn("a", 1, "r1-n2", "r2-n2")),
			v1alpha1.ActorAdmin, "Stop or scale down StatefulSet theirs/db. Such jobs do not end by themselves. The job also needs the end of Job theirs/secret-a"},
		"a job makes room, as the job's own pod would": {rolloutOnRacks(deployment("ours", 5, 0, 0, 5), rackNode("r2-n3"), placedOn("one", 8, "r2-n3")),
			v1alpha1.ActorOwner, "Wait for the end of Job theirs/secret-one"},
		"the job's own pods have all the room": {rolloutOnRacks(deployment("ours", 5, 0, 0, 5)),
			v1alpha1.ActorOwner, "Unless a rollout is about to stop one of those that run, lower the job's replicas"},
		"a service has the quota": {onRacks(pair, gpuQueue(16), service("db", 1, "r1-n1")),
			v1alpha1.ActorOwner, "Have the jobs that hold the quota stopped or scaled down. Such jobs do not end by themselves"},
		"a service and a job have the quota": {onRacks(pair, gpuQueue(17), service("db", 1, "r1-n1"), placedOn("a", 1, "r1-n2")),
			v1alpha1.ActorOwner, "Wait for running jobs to end"},
		"the scheduler finds a service on each node": {slices.Concat(unscheduled, objects{ct.PodOf(db, "db-1", "n2")}),
			v1alpha1.ActorOwner, "Have StatefulSet theirs/db stopped or scaled down. Such jobs do not end by themselves"},
		"the scheduler finds a service on one node, and a job on the other": {slices.Concat(unscheduled, objects{job, ct.PodOf(job, "secret-run-0", "n2")}),
			v1alpha1.ActorOwner, "Wait for Job theirs/secret-run to end"},
	} {
		result, member := diagnoseSubject(t, tenant(tc.objects...))
		if got := result.Explain(member).Fixes[0]; got.Actor != tc.actor || got.Summary != tc.want {
			t.Errorf("%s: got %s: %s", name, got.Actor, got.Summary)
		}
	}
}

func TestPlacementNamesDomainsAndHolders(t *testing.T) {
	got := explainCase(t, "pods outside Kueue")
	want := &answer.Placement{
		Flavor: "h100", PodSet: "main", Level: ct.Rack, Pods: 2,
		Domains: []answer.Domain{
			{Name: "r2", Fits: new(int32(1)), FitsIfEmpty: 2, Nodes: []string{"r2-n1", "r2-n2"}},
			{Name: "r1", Fits: new(int32(0)), FitsIfEmpty: 2, Nodes: []string{"r1-n1", "r1-n2"}},
		},
		Excluded: []answer.Exclusion{{Cause: "too little x.io/gpu", Count: 3, Nodes: []string{"r1-n1", "r1-n2", "r2-n1"}}},
	}
	if diff := cmp.Diff(want, got.Placement); diff != "" {
		t.Error(diff)
	}
	holders, _ := json.Marshal(got.Holders)
	const pod = `[{"namespace":"theirs","kind":"Pod","name":"secret-r2-n1","workload":"","clusterQueue":"","priority":0,` +
		`"holds":[{"flavor":"h100","resource":"x.io/gpu","amount":"1"}],"nodes":["r2-n1"],"enough":true}]`
	if string(holders) != pod {
		t.Errorf("the holders are %s", holders)
	}
}

func TestAHolderIsEnoughOnlyIfItLeavesRoomToo(t *testing.T) {
	result, member := diagnoseSubject(t, tenant(onRacks(gangOf(2, 8, ct.Required(ct.Rack)), gpuQueue(17),
		placedOn("a", 1, "r1-n1"), placedOn("b", 1, "r2-n1"), outsideOn("r1-n2"))...))
	enough := map[string]bool{}
	for _, holder := range result.Explain(member).Holders {
		enough[holder.Name] = holder.Enough
	}
	if diff := cmp.Diff(map[string]bool{"secret-a": false, "secret-b": true}, enough); diff != "" {
		t.Error(diff)
	}
}

func TestUnevenSlicesAreToldWhileTheJobStillWaits(t *testing.T) {
	result, member := diagnoseSubject(t, tenant(onRacks(gangOf(5, 1, ct.Sliced(ct.Preferred(ct.Rack), ct.Host, 2)), gpuQueue(8), placedOn("a", 8, "r1-n1"))...))
	got := result.Explain(member)
	if got.Reason != v1alpha1.ReasonWaitingForQuota || len(got.OtherCauses) != 1 || !strings.Contains(got.OtherCauses[0].Message, "only whole slices") {
		t.Errorf("it is %s, and also %+v", got.Reason, got.OtherCauses)
	}
}

func TestWhatWasNotReadOfTheNodesIsSaid(t *testing.T) {
	refused := kueueSays(`couldn't assign flavors to pod set main: topology "h100" allows to fit only 2 out of 3 pod(s)`)
	for _, tc := range []struct {
		unread   cluster.Kind
		workload *kueue.Workload
		want     string
	}{
		{cluster.KindNode, gangOf(3, 8, ct.Required(ct.Rack)), "Waiting Unknown"},
		{cluster.KindNode, gangOf(3, 8, ct.Required(ct.Rack), refused), noRoom},
		{cluster.KindBoundPod, gangOf(2, 8, ct.Required(ct.Rack)), "Waiting Unknown"},
		{cluster.KindBoundPod, gangOf(3, 8, ct.Required(ct.Rack)), tooSmall},
	} {
		state := tenant(onRacks(tc.workload)...)
		for _, name := range state.Names(tc.unread) {
			state.Remove(tc.unread, name.Namespace, name.Name)
		}
		state.SetAccess(tc.unread, cluster.Forbidden)
		result, member := diagnoseSubject(t, state)
		got := result.Explain(member)
		if verdict := string(got.Outlook) + " " + got.Reason; verdict != tc.want {
			t.Errorf("without %s it is %s, want %s: %s", tc.unread, verdict, tc.want, got.Message)
		}
		wantText(t, strings.Join(got.Incomplete, "; "), "room on the nodes was not checked")
		if got.Placement != nil && got.Placement.Domains[0].Fits != nil {
			t.Errorf("without %s, a domain is said to have room now: %+v", tc.unread, got.Placement)
		}
	}
}

// The operator writes a report only if it differs, so equal reports mean no write.
func TestChurnOnTheNodesLeavesAReportAlone(t *testing.T) {
	elsewhere := ct.RackNode("web", "web", "b1", "r1", "cpu=8")
	idlePod := ct.OutsidePod("theirs", "log", "r1-n1", "cpu=1")
	relabelled := rackNode("r1-n1", func(n *corev1.Node) { n.Labels["kernel"] = "6" })
	for name, tc := range map[string]struct{ scene, churn objects }{
		"too small": {onRacks(gangOf(3, 8, ct.Required(ct.Rack))), objects{elsewhere, idlePod, relabelled, outsideOn("r1-n1"), ct.Cordoned(rackNode("r1-n2"))}},
		"no room":   {onRacks(gangOf(2, 8, ct.Required(ct.Rack)), outsideOn("r1-n1"), outsideOn("r2-n1")), objects{elsewhere, idlePod, relabelled}},
	} {
		state := tenant(tc.scene...)
		report := func() *v1alpha1.AdmissionReportStatus {
			result, _ := diagnoseSubject(t, state)
			return summary.Select(result, now).Report("ours")
		}
		before := report()
		for _, object := range tc.churn {
			state.Put(object)
			if diff := cmp.Diff(before, report()); diff != "" {
				t.Errorf("%s, after %s: %s", name, object.GetName(), diff)
			}
		}
	}
}
