package query

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/plugin/draft"
	"github.com/kueuestack/kueuestack/internal/plugin/manifest"
)

func draftsIn(text string) ([]*draft.Draft, error) {
	return draft.Read(&manifest.Input{Paths: []string{"-"}}, strings.NewReader(text), "team")
}

func TestEachKindOfJobIsJudgedByThePodsThatKueueWouldSee(t *testing.T) {
	defaultQueue := ct.LocalQueue("other", "batch")
	defaultQueue.Name = "default"
	view := &View{Now: ct.Epoch, State: ct.State(
		ct.Config("integrations: {frameworks: [batch/job, deployment, statefulset, jobset.x-k8s.io/jobset, kubeflow.org/pytorchjob]}"),
		ct.Namespace("team", nil), ct.Namespace("other", nil), ct.Flavor("f", nil),
		ct.ClusterQueue("batch", "", ct.Quota("f", "cpu=4")), ct.LocalQueue("team", "batch"), defaultQueue,
	)}
	expand := strings.NewReplacer(
		"QUEUED", "{name: x, labels: {"+cluster.QueueLabel+": batch}}",
		"TEMPLATE", "template: {spec: {restartPolicy: Never, containers: [{name: main, image: i, resources: {requests: {cpu: 1}}}]}}",
		"SELECTED", "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: i, resources: {requests: {cpu: 1}}}]}}",
	)
	for _, tc := range []struct{ object, want string }{
		{"batch/v1, kind: Job, metadata: QUEUED, spec: {parallelism: 9, completions: 2, TEMPLATE}", "PendingEvaluation main=2"},
		{"batch/v1, kind: Job, metadata: QUEUED, spec: {parallelism: 5, TEMPLATE}", "ExceedsMaxQuota main=5"},
		{"batch/v1, kind: Job, metadata: {generateName: x-}, spec: {TEMPLATE}", "NotQueued"},
		{"batch/v1, kind: Job, metadata: {name: x, namespace: other}, spec: {TEMPLATE}", "PendingEvaluation main=1"},
		{`batch/v1, kind: Job, metadata: {name: x, namespace: other, annotations: {kueue.x-k8s.io/job-min-parallelism: "2"}}, spec: {parallelism: 5, TEMPLATE}`, "PendingEvaluation main=5"},
		{"batch/v1, kind: CronJob, metadata: {name: x}, spec: {schedule: '@daily', jobTemplate: {metadata: QUEUED, spec: {parallelism: 3, TEMPLATE}}}", "PendingEvaluation main=3"},
		{"v1, kind: Pod, metadata: QUEUED, spec: {containers: [{name: main, image: i, resources: {limits: {cpu: 5}}}]}", "ExceedsMaxQuota main=1"},
		{"apps/v1, kind: Deployment, metadata: QUEUED, spec: {replicas: 4, SELECTED}", "PendingEvaluation main=1"},
		{"apps/v1, kind: Deployment, metadata: QUEUED, spec: {replicas: 5, SELECTED}", "WaitingForQuota main=1"},
		{"apps/v1, kind: StatefulSet, metadata: QUEUED, spec: {replicas: 0, SELECTED}", "PendingEvaluation main=1"},
		{"ray.io/v1, kind: RayJob, metadata: QUEUED, spec: {clusterSelector: {ray.io/cluster: shared}}", "NotQueued"},
		{"apps/v1, kind: StatefulSet, metadata: QUEUED, spec: {replicas: 9, SELECTED}", "ExceedsMaxQuota main=9"},
		{"jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: QUEUED, spec: {replicatedJobs: [{name: a, replicas: 2, template: {spec: {parallelism: 2, TEMPLATE}}}, {name: b, template: {spec: {TEMPLATE}}}]}", "ExceedsMaxQuota a=4 b=1"},
		{"kubeflow.org/v1, kind: PyTorchJob, metadata: QUEUED, spec: {pytorchReplicaSpecs: {Worker: {replicas: 3, TEMPLATE}, Master: {TEMPLATE}}}", "PendingEvaluation master=1 worker=3"},
		{"kubeflow.org/v1, kind: TFJob, metadata: QUEUED, spec: {tfReplicaSpecs: {Worker: {TEMPLATE}}}", "IntegrationDisabled"},
		{"kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: x}, spec: {queueName: batch, podSets: [{name: a, TEMPLATE}]}", "PendingEvaluation a=1"},
	} {
		drafts, err := draftsIn("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}\n---\n{apiVersion: " + expand.Replace(tc.object) + "}")
		if err != nil {
			t.Fatalf("%s: %v", tc.object, err)
		}
		answer, err := view.Predict(drafts[0])
		got := answer.Reason
		for _, hop := range answer.Trace {
			for _, set := range hop.PodSets {
				got += fmt.Sprintf(" %s=%d", set.Name, set.Count)
			}
		}
		if err != nil || got != tc.want || answer.Workload != "" {
			t.Errorf("%s: got %q, %v, want %q", tc.object, got, err, tc.want)
		}
	}
}

func TestAJobThatWouldPreemptIsToldWhom(t *testing.T) {
	queue := ct.ClusterQueue("batch", "", ct.Quota("f", "cpu=1"))
	queue.Spec.Preemption = &kueue.ClusterQueuePreemption{WithinClusterQueue: kueue.PreemptionPolicyLowerPriority}
	urgent := &kueue.WorkloadPriorityClass{Value: 9}
	urgent.Name = "urgent"
	view := &View{Now: ct.Epoch, State: ct.State(ct.Namespace("team", nil), ct.Flavor("f", nil), queue, urgent,
		ct.LocalQueue("team", "batch"), ct.Admitted(ct.Workload("team", "victim", "batch", 1, "cpu=1"), "f"))}

	for class, want := range map[string]string{"": v1alpha1.ReasonWaitingForQuota, "urgent": v1alpha1.ReasonWaitingForPreemptedWorkloads} {
		drafts, err := draftsIn(fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: x, labels: {%s: batch, %s: %q}}, spec: {template: "+
			"{spec: {restartPolicy: Never, containers: [{name: main, image: i, resources: {requests: {cpu: 1}}}]}}}}", cluster.QueueLabel, cluster.PriorityClassLabel, class))
		if err != nil {
			t.Fatal(err)
		}
		got, err := view.Predict(drafts[0])
		if err != nil || got.Reason != want || !strings.Contains(got.Message, "Job team/victim") || (len(got.Preemption.Victims) == 1) != (class == "urgent") {
			t.Errorf("class %q: got %+v, %v, want %s", class, got.Verdict, err, want)
		}
	}
}

func TestAUserWhoMayNotReadTheQueuesIsToldToSubmitTheJob(t *testing.T) {
	view := &View{Now: ct.Epoch, State: ct.State(ct.Namespace("team", nil), ct.LocalQueue("team", "batch")), Namespace: "team", Confined: true}
	view.State.SetAccess(cluster.KindClusterQueue, cluster.Forbidden)
	drafts, err := draftsIn("{apiVersion: batch/v1, kind: Job, metadata: {name: x, labels: {" + cluster.QueueLabel + ": batch}}, spec: {template: " +
		"{spec: {restartPolicy: Never, containers: [{name: main, image: i}]}}}}")
	if err != nil {
		t.Fatal(err)
	}
	got, err := view.Predict(drafts[0])
	if err != nil || got.Reason != v1alpha1.ReasonUnknown || len(got.Fixes) != 2 || got.Fixes[0].Actor != v1alpha1.ActorOwner ||
		!strings.Contains(got.Fixes[1].Summary, "kueuestack-viewer and view") {
		t.Errorf("got %+v, %v", got.Verdict, err)
	}
}

func TestAJobIsNotSaidToStartBeforeItsAdmissionCheck(t *testing.T) {
	queue := ct.ClusterQueue("batch", "", ct.Quota("owned", "cpu=1"), ct.Quota("rented", "cpu=9"))
	queue.Spec.AdmissionChecksStrategy = &kueue.AdmissionChecksStrategy{AdmissionChecks: []kueue.AdmissionCheckStrategyRule{
		{Name: "budget", OnFlavors: []kueue.ResourceFlavorReference{"rented"}},
	}}
	check := &kueue.AdmissionCheck{
		ObjectMeta: metav1.ObjectMeta{Name: "budget"},
		Status:     kueue.AdmissionCheckStatus{Conditions: []metav1.Condition{{Type: kueue.AdmissionCheckActive, Status: metav1.ConditionTrue}}},
	}
	view := &View{Now: ct.Epoch, State: ct.State(ct.Namespace("team", nil), ct.Flavor("owned", nil), ct.Flavor("rented", nil), queue, check, ct.LocalQueue("team", "batch"))}
	for cpu, want := range map[int]string{1: v1alpha1.ReasonPendingEvaluation, 2: v1alpha1.ReasonAdmissionCheckPending} {
		drafts, err := draftsIn(fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {name: x, labels: {%s: batch}}, spec: {template: "+
			"{spec: {restartPolicy: Never, containers: [{name: main, image: i, resources: {requests: {cpu: %d}}}]}}}}", cluster.QueueLabel, cpu))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := view.Predict(drafts[0]); err != nil || got.Reason != want || strings.Contains(got.Message, "budget") != (cpu == 2) ||
			!strings.Contains(got.Message, "would get flavor "+[]string{"owned", "rented"}[cpu-1]) {
			t.Errorf("%d cpu: got %+v, %v, want %s", cpu, got.Verdict, err, want)
		}
	}
}
