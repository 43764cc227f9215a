package diagnose_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

const oldRevision, newRevision = "5d4f8c9b7", "7b9c8f4d5"

// customJob returns a job of the queue "small", from the YAML of its spec and status.
func customJob(apiVersion, kind, namespace, name, body string) cluster.Object {
	object := jobkind.Of(apiVersion, kind).New()
	encoded, err := yaml.YAMLToJSON([]byte(body))
	if err == nil {
		err = json.Unmarshal(encoded, object)
	}
	if err != nil {
		panic(err)
	}
	object.SetNamespace(namespace)
	object.SetName(name)
	object.SetUID(ct.JobUID(namespace, name))
	object.SetCreationTimestamp(metav1.NewTime(ct.Epoch))
	object.SetLabels(map[string]string{cluster.QueueLabel: "small"})
	return object
}

func controlledBy(apiVersion, kind, name string) func(*kueue.Workload) {
	return func(w *kueue.Workload) {
		w.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: ct.JobUID(w.Namespace, name), Controller: new(true)}}
	}
}

// deployment is named web, and has so many old and new pods.
func deployment(namespace string, replicas, maxUnavailable, old, updated int32) *appsv1.Deployment {
	object := customJob("apps/v1", "Deployment", namespace, "web", "{}").(*appsv1.Deployment)
	object.Spec.Replicas, object.Spec.Strategy.RollingUpdate = &replicas, &appsv1.RollingUpdateDeployment{
		MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(maxUnavailable)),
	}
	object.Status = appsv1.DeploymentStatus{Replicas: old + updated, UpdatedReplicas: updated, ReadyReplicas: old}
	return object
}

// podOfWeb makes a Workload that of a pod of the Deployment web.
func podOfWeb(revision string, number int) func(*kueue.Workload) {
	return func(w *kueue.Workload) {
		controlledBy("v1", "Pod", fmt.Sprintf("web-%s-bbbb%c", revision, "bcdfghjk"[number]))(w)
		if revision == newRevision {
			w.CreationTimestamp.Time = w.CreationTimestamp.Add(time.Minute)
		}
	}
}

func oldPod(number int, requests string, edits ...func(*kueue.Workload)) *kueue.Workload {
	workload := ct.With(ct.Workload("ours", fmt.Sprint("old-", number), "small", 1, requests), podOfWeb(oldRevision, number))
	for _, edit := range edits {
		edit(workload)
	}
	return workload
}

func newPod(requests string, edits ...func(*kueue.Workload)) *kueue.Workload {
	return subject(1, requests, append(edits, podOfWeb(newRevision, 0))...)
}

// rolloutOfTwo fills the queue with two old pods, and has one new pod wait.
func rolloutOfTwo(more ...cluster.Object) objects {
	return append(objects{deployment("ours", 2, 0, 2, 1), oldPod(0, "cpu=1", admitted), oldPod(1, "cpu=1", admitted), newPod("cpu=1")}, more...)
}

func rolloutOnRacks(more ...cluster.Object) objects {
	all := onRacks(gpuQueue(99), deployment("ours", 4, 0, 4, 1), newPod("x.io/gpu=5"))
	for i, node := range []string{"r1-n1", "r1-n2", "r2-n1", "r2-n2"} {
		all = append(all, ct.Placed(oldPod(i, "x.io/gpu=5"), "h100", node+"=1"))
	}
	return append(all, more...)
}

func rolloutCases() []reasonCase {
	const deadlock, waits = "Blocked RolloutDeadlock", "Waiting WaitingForQuota"
	edited := func(edit func(*appsv1.Deployment)) *appsv1.Deployment {
		return ct.With(deployment("ours", 2, 0, 2, 1), edit)
	}
	preempting := ct.With(small("", "cpu=2"), func(q *kueue.ClusterQueue) {
		q.Spec.Preemption = &kueue.ClusterQueuePreemption{WithinClusterQueue: kueue.PreemptionPolicyLowerPriority}
	})
	return []reasonCase{
		{"a rollout lacks its own quota", rolloutOfTwo(), deadlock, []string{"own 2 pods", "a new pod needs 1 cpu", "maxUnavailable 0"}},
		{"a rollout lacks more than another job has", rolloutOfTwo(small("", "cpu=3"), running("small", 1), newPod("cpu=2")), deadlock, []string{"has 1 of 3 free"}},
		{"a rollout lacks what another job has", rolloutOfTwo(small("", "cpu=3"), running("small", 1)), waits, nil},
		{"a rollout lacks what the cohort uses", rolloutOfTwo(small("org", "cpu=2"), sibling("cpu=1"), running("sibling", 1)), waits, nil},
		{"a rollout may not borrow", rolloutOfTwo(small("org", "cpu=2", "cpu=0"), sibling("cpu=1")), deadlock, nil},
		{"a rollout may stop an old pod", rolloutOfTwo(deployment("ours", 2, 1, 2, 1)), waits, []string{"2 pods of the same Deployment"}},
		{"a rollout is paused", rolloutOfTwo(edited(func(d *appsv1.Deployment) { d.Spec.Paused = true })), waits, nil},
		{"a rollout's status is old", rolloutOfTwo(edited(func(d *appsv1.Deployment) { d.Generation = 2 })), waits, nil},
		{"an old pod is stopping", rolloutOfTwo(deployment("ours", 2, 0, 1, 1)), waits, nil},
		{"an old pod will time out", rolloutOfTwo(oldPod(1, "cpu=1", admitted, condition(kueue.WorkloadPodsReady, metav1.ConditionFalse, "WaitForRecovery", ""))), waits, nil},
		{"the old and the new pod are of the same second", objects{
			small("", "cpu=1"), deployment("ours", 1, 0, 1, 1), oldPod(0, "cpu=1", admitted, func(w *kueue.Workload) { w.Name = "zz-sorts-last" }),
			ct.With(newPod("cpu=1"), func(w *kueue.Workload) { w.CreationTimestamp = oldPod(0, "").CreationTimestamp }),
		}, deadlock, nil},
		{"a rollout has just begun", rolloutOfTwo(ct.With(newPod("cpu=1"), func(w *kueue.Workload) { w.CreationTimestamp.Time = now })), waits, nil},
		{"a new pod may preempt an old one", rolloutOfTwo(preempting, newPod("cpu=1", func(w *kueue.Workload) { w.Spec.Priority = new(int32(1)) })), waits, nil},
		{"a new pod is too large by itself", rolloutOfTwo(newPod("cpu=3")), "Blocked ExceedsMaxQuota", nil},
		{"a Deployment has too many replicas", rolloutOfTwo(deployment("ours", 3, 0, 0, 3)), waits, []string{"by no other job"}},
		{"a rollout lacks its own room", rolloutOnRacks(), deadlock, []string{"flavor h100 have no room for a new pod"}},
		{"a rollout lacks a cordoned node", rolloutOnRacks(ct.Cordoned(rackNode("r2-n3"))), "Waiting TopologyPlacementFailed", nil},
		{"a rollout lacks the room of another job", rolloutOnRacks(rackNode("r2-n3"), placedOn("one", 8, "r2-n3")), "Waiting TopologyPlacementFailed", nil},
	}
}

func TestTheFixOfADeadlockStopsAsFewPodsAsItCan(t *testing.T) {
	fourOld := func(more ...cluster.Object) objects {
		return rolloutOfTwo(append(objects{small("", "cpu=4"), deployment("ours", 4, 0, 4, 1), oldPod(2, "cpu=1", admitted), oldPod(3, "cpu=1", admitted)}, more...)...)
	}
	for name, tc := range map[string]struct {
		objects objects
		want    int
	}{
		"pods of one size":       {fourOld(), 1},
		"on racks":               {rolloutOnRacks(), 1},
		"pods of twice the size": {fourOld(newPod("cpu=2")), 3},
		"old pods that wait too": {fourOld(small("", "cpu=2"), oldPod(2, "cpu=1"), oldPod(3, "cpu=1")), 3},
	} {
		result, member := diagnoseSubject(t, tenant(tc.objects...))
		got := result.Explain(member)
		want := fmt.Sprintf(`{"spec":{"strategy":{"rollingUpdate":{"maxSurge":0,"maxUnavailable":%d}}}}`, tc.want)
		if patch := firstPatch(got.Fixes); patch == nil || patch.Body != want || patch.Target.String() != "Deployment ours/web" {
			t.Errorf("%s: got %s with the patch %+v, want %s", name, got.Reason, patch, want)
		}
	}
}

func TestADeadlockDoesNotSpreadToEquivalentPods(t *testing.T) {
	other := ct.With(ct.Workload("ours", "other", "small", 1, "cpu=1"), controlledBy("v1", "Pod", "api-"+newRevision+"-bbbbb"))
	state := tenant(rolloutOfTwo(other)...)
	result, member := diagnoseSubject(t, state)
	got := result.MemberOf(state.Workload("ours", "other"))
	if member.Reason() != "RolloutDeadlock" || got.Reason() != "WaitingForQuota" {
		t.Fatalf("got %s for the rollout and %s for the other Deployment", member.Reason(), got.Reason())
	}
	holders := result.Explain(&got).Holders
	if len(holders) != 1 || holders[0].Kind != "Deployment" || holders[0].Name != "web" || holders[0].Replicas != 2 || holders[0].Holds[0].Amount.String() != "2" {
		t.Errorf("got the holders %+v, want the Deployment once", holders)
	}
}

func TestAReportCountsADeploymentOnce(t *testing.T) {
	result, _ := diagnoseSubject(t, tenant(running("small", 2), oldPod(0, "cpu=1"), subject(1, "cpu=1", podOfWeb(oldRevision, 1))))
	report := summary.Select(result, now).Report("ours")
	if got := report.Diagnoses; len(got) != 1 || got[0].Count != 1 || len(got[0].Examples) != 1 || report.Workloads.Pending != 2 {
		t.Errorf("got %+v and %+v, want one job with two Workloads", got, report.Workloads)
	}
}

func TestTheRolloutOfALeaderWorkerSet(t *testing.T) {
	const version, kind = "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet"
	for name, tc := range map[string]struct {
		replicas, updated int
		strategy          string
		// groups has, by index, h for a group that holds quota, w for one that waits, and g for a gated one with no Workload.
		groups string
		want   bool
	}{
		"no group may be missing":               {2, 1, "maxSurge: 1, maxUnavailable: 0", "hhw", true},
		"one of two may be missing":             {2, 1, "maxSurge: 1, maxUnavailable: 1", "hhw", false},
		"one of three may be missing":           {3, 2, "maxSurge: 1, maxUnavailable: 1", "hhhw", true},
		"the last surge group runs":             {2, 1, "maxSurge: 2, maxUnavailable: 0", "hhwh", false},
		"the last surge group waits":            {3, 2, "maxSurge: 2, maxUnavailable: 0", "hhhhw", true},
		"a partition holds the rollout":         {2, 1, "maxSurge: 1, maxUnavailable: 0, partition: 2", "hhw", false},
		"a group waits anyway":                  {2, 1, "maxSurge: 1, maxUnavailable: 0", "hww", false},
		"the surge group counts as updated":     {1, 1, "maxSurge: 1, maxUnavailable: 0", "hg", true},
		"a surge in percent":                    {2, 1, "maxSurge: 50%, maxUnavailable: 0", "hhg", true},
		"Kueue has yet to make the surge group": {2, 1, "maxSurge: 1, maxUnavailable: 0", "hhg", false},
	} {
		state, holders := tenant(customJob(version, kind, "ours", "web", fmt.Sprintf(`
spec: {replicas: %d, rolloutStrategy: {rollingUpdateConfiguration: {%s}}}
status: {replicas: %d, updatedReplicas: %d, readyReplicas: 1, conditions: [{type: UpdateInProgress, status: "True"}]}`,
			tc.replicas, tc.strategy, len(tc.groups), tc.updated))), 0
		for i, group := range tc.groups {
			workload := ct.With(ct.Workload("ours", fmt.Sprintf("leaderworkerset-web-%d-0a1b2", i), "small", 1, "cpu=1"), controlledBy(version, kind, "web"))
			switch group {
			case 'g':
				state.Put(&corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{
						Namespace: "ours", Name: "web", UID: "pod", Labels: map[string]string{cluster.QueueLabel: "small", cluster.PodGroupLabel: workload.Name},
					},
					Spec:   corev1.PodSpec{SchedulingGates: []corev1.PodSchedulingGate{{Name: cluster.AdmissionSchedulingGate}}},
					Status: corev1.PodStatus{Phase: corev1.PodPending},
				})
				continue
			case 'h':
				admitted(workload)
				holders++
			}
			state.Put(workload)
		}
		state.Put(small("", fmt.Sprint("cpu=", holders)))
		result := engine.Run(state, now)
		got := result.Explain(&result.Groups[0].Members[0])
		if (got.Reason == "RolloutDeadlock") != tc.want || got.Kind != kind || (firstPatch(got.Fixes) != nil) != tc.want {
			t.Errorf("%s: got %s %s: %s, with %+v", name, got.Kind, got.Reason, got.Message, got.Fixes)
		}
	}
}

// stepWithJobs also changes what jobs say of themselves, with and without their Workloads.
func (w *walk) stepWithJobs() {
	namespace := w.pick("ns", 2)
	switch roll := w.IntN(12); {
	case roll < 3:
		w.putRollout(namespace)
	case roll < 5:
		if work := w.state.Work[namespace]; work != nil && work.Jobs["Deployment/web"] != nil {
			was := work.Jobs["Deployment/web"].Status.Rollout
			w.state.Put(deployment(namespace, was.Replicas, w.Int32N(2), was.Current-was.Updated, was.Updated))
		}
	case roll < 7:
		w.state.Put(stagedJobSet(namespace, "staged", w.oneIn(2), w.IntN(2), w.IntN(2)))
	case roll < 9:
		workload := ct.With(w.workload(), func(made *kueue.Workload) {
			made.Namespace, made.Name, made.UID = namespace, "staged", types.UID(namespace)
		})
		controlledBy(jobSetVersion, "JobSet", "staged")(workload)
		w.state.Put(ct.With(workload, timedOut(w.Int32N(4))))
	default:
		w.step()
	}
}

func (w *walk) putRollout(namespace string) {
	queue, old := w.pick("queue", 2), 1+w.IntN(3)
	w.state.Put(deployment(namespace, int32(old), 0, int32(old), 1))
	for i := range 4 {
		pod := ct.Workload(namespace, fmt.Sprint("web-", i), queue, 1, "cpu=2")
		switch {
		case i < old:
			w.state.Put(ct.Admitted(ct.With(pod, podOfWeb(oldRevision, i)), w.pick("flavor", 2)))
		case i == old:
			pod.CreationTimestamp.Time = w.now.Add(-time.Minute - time.Duration(w.IntN(10))*time.Second)
			w.state.Put(ct.With(pod, podOfWeb(newRevision, i)))
		default:
			w.state.Remove(cluster.KindWorkload, namespace, pod.Name)
		}
	}
}

func TestIncrementalEqualsFullWithTheStateOfJobs(t *testing.T) {
	seen := walkAndCompare(t, 30, newWalk, (*walk).stepWithJobs)
	if wanted := []string{"RolloutDeadlock", "RequeueBackoff", "PodsNotReady"}; slices.ContainsFunc(wanted, func(reason string) bool { return !seen[reason] }) {
		t.Errorf("the walks met %v, want %v among them", seen, wanted)
	}
}
