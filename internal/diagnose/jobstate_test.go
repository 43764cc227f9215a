package diagnose_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

const jobSetVersion = "jobset.x-k8s.io/v1alpha2"

// stagedJobSet has the part train, which starts when fetch has completed. The numbers are of fetch's one child Job.
func stagedJobSet(namespace, name string, suspended bool, running, succeeded int) cluster.Object {
	return customJob(jobSetVersion, "JobSet", namespace, name, fmt.Sprintf(`
spec: {suspend: %t, replicatedJobs: [{name: fetch}, {name: train, dependsOn: [{name: fetch, status: Complete}]}]}
status: {replicatedJobsStatus: [{name: fetch, ready: %d, active: %[2]d, succeeded: %d}]}`, suspended, running, succeeded))
}

var ofJobSet = controlledBy(jobSetVersion, "JobSet", "subject")

// timedOut marks a Workload as evicted so many times for pods that were not ready. One that is admitted has its quota anew.
func timedOut(count int32) func(*kueue.Workload) {
	return func(w *kueue.Workload) {
		evicted := metav1.ConditionTrue
		if w.Status.Admission != nil {
			evicted = metav1.ConditionFalse
			ct.Condition(w, kueue.WorkloadPodsReady, metav1.ConditionFalse, kueue.WorkloadWaitForStart, "")
		}
		if count > 0 {
			ct.Condition(w, kueue.WorkloadEvicted, evicted, kueue.WorkloadEvictedByPodsReadyTimeout, "")
			w.Status.SchedulingStats = &kueue.SchedulingStats{Evictions: []kueue.WorkloadSchedulingStatsEviction{{Reason: kueue.WorkloadEvictedByPodsReadyTimeout, Count: count}}}
		}
	}
}

var stillEvicted = condition(kueue.WorkloadEvicted, metav1.ConditionTrue, kueue.WorkloadEvictedByPodsReadyTimeout, "")

func jobStateCases() []reasonCase {
	const thrice, part, late = "evicted the job 3 times (PodsReadyTimeout)", "train has no pods until fetch completes", "has taken longer than waitForPodsReady.timeout"
	fetching, stopped := stagedJobSet("ours", "subject", false, 1, 0), stagedJobSet("ours", "subject", true, 0, 0)
	backoff := func(w *kueue.Workload) {
		w.Status.RequeueState = &kueue.RequeueState{RequeueAt: new(metav1.NewTime(now.Add(time.Minute)))}
	}
	onHold := subject(1, "cpu=1", controlledBy("ray.io/v1", "RayJob", "subject"), condition(kueue.WorkloadQuotaReserved, metav1.ConditionFalse, "OnHold", ""))
	invalid := customJob("ray.io/v1", "RayJob", "ours", "subject", "{spec: {suspend: true}, status: {jobDeploymentStatus: ValidationFailed, message: the name is too long}}")
	stuckAhead := ct.With(ct.With(running("small", 2), controlledBy(jobSetVersion, "JobSet", "secret-run")), stillEvicted)
	rayRefused := customJob("ray.io/v1", "RayCluster", "ours", "subject", `status: {conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreateHeadPod,
  message: 'pods "subject-head-x" is forbidden: violates PodSecurity'}]}`)
	statefulSet := func(ready int) cluster.Object {
		return customJob("apps/v1", "StatefulSet", "ours", "subject", fmt.Sprintf("status: {replicas: %d, readyReplicas: %[1]d}", ready))
	}
	ofStatefulSet := subject(1, "cpu=1", controlledBy("apps/v1", "StatefulSet", "subject"), admitted)
	refused := noAccount("subject", ct.JobUID("ours", "subject"), now.Add(-time.Minute))
	podAt := func(created time.Time, gates ...corev1.PodSchedulingGate) *corev1.Pod {
		return ct.With(ct.PodOf(ofStatefulSet, "subject-0", ""), func(pod *corev1.Pod) {
			pod.CreationTimestamp.Time, pod.Spec.SchedulingGates, pod.Status.Phase = created, gates, corev1.PodPending
		})
	}
	gates := []corev1.PodSchedulingGate{{Name: cluster.AdmissionSchedulingGate}, {Name: kueue.TopologySchedulingGate}}
	return []reasonCase{
		{"KubeRay cannot create a pod", objects{rayRefused, subject(1, "cpu=1", controlledBy("ray.io/v1", "RayCluster", "subject"), admitted)},
			"Blocked PodsNotCreated", []string{"violates PodSecurity"}},
		{"a StatefulSet's pods are refused", objects{statefulSet(0), ofStatefulSet, refused}, "Blocked PodsNotCreated", []string{"trainer"}},
		{"a pod has come since the refusal", objects{statefulSet(0), ofStatefulSet, refused, podAt(now)}, "Waiting PodsNotCreated", nil},
		{"all pods run since the refusal", objects{statefulSet(1), ofStatefulSet, refused}, "Running Running", nil},
		{"the pods stay gated", objects{statefulSet(0), ofStatefulSet, podAt(ct.Epoch, gates...)}, "Blocked AdmittedButSuspended", []string{cluster.AdmissionSchedulingGate}},
		{"a new pod is gated", objects{statefulSet(0), ofStatefulSet, podAt(now, gates...)}, "Waiting PodsNotReady", []string{cluster.AdmissionSchedulingGate}},
		{"refused by its controller", objects{onHold, invalid, running("small", 2)}, "Blocked JobRefused", []string{"KubeRay refuses the job (ValidationFailed): the name is too long"}},
		{"refused, and not read", objects{onHold}, "Blocked JobRefused", []string{"Its status says why"}},
		{"a part waits for another", objects{fetching, subject(1, "cpu=1", ofJobSet, admitted, timedOut(0))}, "Waiting PodsNotReady", []string{part, "evicts the job if"}},
		{"a part waits, and Kueue does not mind", objects{fetching, subject(1, "cpu=1", ofJobSet, admitted)}, "Running Running", nil},
		{"a part lacks its pods", objects{stagedJobSet("ours", "subject", false, 0, 1), subject(1, "cpu=1", ofJobSet, admitted)},
			"Waiting PodsNotReady", []string{"train has 0 of 1 child Job ready"}},
		{"a JobSet stays suspended", objects{stopped, subject(1, "cpu=1", ofJobSet, admitted)}, "Blocked AdmittedButSuspended", nil},
		{"evicted often, and admitted", objects{fetching, subject(1, "cpu=1", ofJobSet, admitted, timedOut(3))}, "Waiting PodsNotReady", []string{thrice, part, late}},
		{"evicted often, and backing off", objects{stopped, subject(1, "cpu=1", ofJobSet, timedOut(3), backoff)}, "Waiting RequeueBackoff", []string{thrice, part, late}},
		{"evicted often, and queued again", objects{stopped, subject(1, "cpu=1", ofJobSet, timedOut(3)), running("small", 2)}, "Waiting WaitingForQuota", []string{thrice, part, late}},
		{"a Job that is evicted often", objects{subject(1, "cpu=1", timedOut(3), backoff)}, "Waiting RequeueBackoff", []string{thrice}},
		{"a child Job does not stop", objects{stagedJobSet("ours", "subject", true, 1, 0), subject(1, "cpu=1", ofJobSet, admitted, stillEvicted)},
			"Waiting RequeueBackoff", []string{"overdue", "Still active: 1 child Job of pod set fetch"}},
		{"behind a child Job that does not stop", objects{stagedJobSet("theirs", "secret-run", true, 1, 0), stuckAhead, subject(1, "cpu=1")},
			"Waiting WaitingForQuota", []string{"Still active in JobSet theirs/secret-run: 1 child Job of pod set fetch"}},
	}
}

func TestJobsOfAnyKindWithoutAWorkloadAreListed(t *testing.T) {
	jobSet := func(parts int) cluster.Object {
		var jobs []string
		for i := range parts {
			jobs = append(jobs, fmt.Sprintf("{name: part-%d}", i))
		}
		return customJob(jobSetVersion, "JobSet", "ours", "subject", "spec: {suspend: true, replicatedJobs: ["+strings.Join(jobs, ",")+"]}")
	}
	child, integrated := jobSet(1), ct.Config("integrations: {frameworks: [deployment, jobset.x-k8s.io/jobset, ray.io/rayjob]}")
	child.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "trainer.kubeflow.org/v1alpha1", Kind: "TrainJob", Name: "subject", Controller: new(true)}})
	refused := func(message string) *corev1.Event {
		return &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ours", Name: "event"}, Reason: cluster.RefusalReason, Message: message, LastTimestamp: metav1.NewTime(now),
			InvolvedObject: corev1.ObjectReference{Kind: "ReplicaSet", Name: "web-" + oldRevision, UID: "set"},
		}
	}
	for name, tc := range map[string]struct {
		objects objects
		want    string
	}{
		"19 pod sets":                {objects{jobSet(19)}, "JobSet Blocked JobRefused"},
		"18 pod sets":                {objects{jobSet(18)}, "JobSet Waiting Unknown"},
		"the child of another job":   {objects{child}, ""},
		"a RayJob on another's Ray":  {objects{customJob("ray.io/v1", "RayJob", "ours", "subject", "spec: {suspend: true, clusterSelector: {a: b}}")}, ""},
		"no replicas":                {objects{deployment("ours", 0, 0, 0, 0)}, ""},
		"pods outside Kueue":         {objects{deployment("ours", 1, 0, 0, 1)}, ""},
		"pods that are refused":      {objects{deployment("ours", 1, 0, 0, 0), refused(`violates PodSecurity "restricted"`)}, "Deployment Blocked PodsNotCreated"},
		"pods that may yet be taken": {objects{deployment("ours", 1, 0, 0, 0), refused("the webhook timed out")}, "Deployment Waiting PodsNotCreated"},
	} {
		var got []string
		for _, group := range engine.Run(tenant(append(tc.objects, integrated)...), now).Groups {
			got = append(got, fmt.Sprint(group.Members[0].Job.Kind, " ", group.Outlook, " ", group.Reason))
		}
		if strings.Join(got, ", ") != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestARefusedJobThatHoldsQuotaIsReportedWithinTheGrace(t *testing.T) {
	holder := ct.With(subject(1, "cpu=1", controlledBy("ray.io/v1", "RayJob", "subject")), func(w *kueue.Workload) { w.CreationTimestamp.Time = now })
	state := tenant(ct.With(holder, admitted), customJob("ray.io/v1", "RayJob", "ours", "subject", "status: {jobDeploymentStatus: ValidationFailed}"))
	if report := summary.Select(engine.Run(state, now), now).Report("ours"); report == nil || report.Diagnoses[0].Reason != v1alpha1.ReasonJobRefused {
		t.Errorf("the report is %+v", report)
	}
}

func TestRepeatedEvictionsAreReportedWithinTheGraceAndOfTheirOwnJobOnly(t *testing.T) {
	justAdmitted := ct.With(subject(2, "cpu=1", ofJobSet), func(w *kueue.Workload) { w.CreationTimestamp.Time = now })
	state := tenant(stagedJobSet("ours", "subject", false, 1, 0), ct.With(ct.With(justAdmitted, admitted), timedOut(3)),
		ct.Workload("ours", "fresh", "small", 1, "cpu=1"), ct.With(ct.Workload("ours", "tired", "small", 1, "cpu=1"), timedOut(2)))
	want := map[string]string{"subject": "Kueue has evicted the job 3 times", "tired": "Kueue has evicted the job 2 times", "fresh": "The job needs"}
	diagnoses := summary.Select(engine.Run(state, now), now).Report("ours").Diagnoses
	for _, diagnosis := range diagnoses {
		if job := diagnosis.Examples[0].Name; len(diagnoses) != len(want) || !strings.HasPrefix(diagnosis.Message, want[job]) {
			t.Errorf("%s, one of %d, is told: %s", job, len(diagnoses), diagnosis.Message)
		}
	}
}

func TestAPatchIsOneThatTheKindAccepts(t *testing.T) {
	tainted := ct.Flavor("default", nil, corev1.Taint{Key: "spot", Effect: corev1.TaintEffectNoSchedule})
	named := func(w *kueue.Workload) { w.Spec.PodSets[0].Name = "train" }
	mistyped := func(w *kueue.Workload) { w.Spec.QueueName = "smal" }
	for name, tc := range map[string]struct {
		objects objects
		want    string
	}{
		"the tolerations of a JobSet": {objects{tainted, stagedJobSet("ours", "subject", true, 0, 0), subject(1, "cpu=1", ofJobSet, named)},
			"/spec/replicatedJobs/1/template/spec/template/spec/tolerations"},
		"those of one that was not read": {objects{tainted, subject(1, "cpu=1", ofJobSet, named)}, ""},
		"those of a Deployment":          {objects{tainted, deployment("ours", 1, 0, 0, 1), newPod("cpu=1")}, ""},
		"the queue of a Deployment":      {objects{deployment("ours", 1, 0, 0, 1), newPod("cpu=1", mistyped)}, `"small"`},
		"that of one with a ready pod":   {objects{deployment("ours", 1, 0, 1, 1), newPod("cpu=1", mistyped)}, ""},
	} {
		result, member := diagnoseSubject(t, tenant(tc.objects...))
		patch := firstPatch(result.Word(member, v1alpha1.ActorOwner).Fixes)
		if (patch == nil) != (tc.want == "") || (patch != nil && !strings.Contains(patch.Body, tc.want)) {
			t.Errorf("%s: got the patch %+v, want one with %q", name, patch, tc.want)
		}
	}
}
