package main

import (
	"iter"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

// objects yields all that is seeded, as the API server, Kueue and the other controllers would leave it. A Workload comes last.
func (s size) objects(now time.Time) iter.Seq[client.Object] {
	return func(yield func(client.Object) bool) {
		yesterday, lately := now.Add(-24*time.Hour), now.Add(-10*time.Minute)
		for n := range s.nodes {
			if !yield(node(n, yesterday)) {
				return
			}
		}
		for i := range s.pods {
			if !yield(s.boundPod(i, yesterday)) {
				return
			}
		}
		for i := range s.seeded() {
			created := lately
			if i >= s.workloads {
				created = yesterday
			}
			workload, job := s.stored(i, created.Add(time.Duration(i)*time.Millisecond), i >= s.workloads)
			if (job != nil && !yield(job)) || !yield(workload) {
				return
			}
		}
	}
}

// stored is the i-th Workload, and its Job if it has one.
func (s size) stored(i int, created time.Time, finished bool) (*kueue.Workload, *batchv1.Job) {
	workload := s.workload(i)
	stamp(&workload.ObjectMeta, workload.APIVersion, created, workloadFields)
	if i < s.holders() {
		if admit(workload); s.nodes > 0 {
			workload.Status.Admission.PodSetAssignments[0].TopologyAssignment = assignment(i)
		}
	}
	if i < s.holders() || !s.jobs {
		return workload, nil
	}
	job := s.job(i)
	stamp(&job.ObjectMeta, job.APIVersion, created, jobFields)
	job.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{batchv1.ControllerUidLabel: string(job.UID)}}
	for _, prefix := range []string{"", "batch.kubernetes.io/"} {
		job.Spec.Template.Labels[prefix+"controller-uid"] = string(job.UID)
		job.Spec.Template.Labels[prefix+"job-name"] = job.Name
	}
	job.Status = batchv1.JobStatus{
		Ready: new(int32(0)), Terminating: new(int32(0)), UncountedTerminatedPods: &batchv1.UncountedTerminatedPods{},
		Conditions: []batchv1.JobCondition{{
			Type: batchv1.JobSuspended, Status: corev1.ConditionTrue, Reason: "JobSuspended", Message: "Job suspended",
			LastProbeTime: job.CreationTimestamp, LastTransitionTime: job.CreationTimestamp,
		}},
	}
	workload.Annotations, workload.Labels = nil, map[string]string{cluster.JobUIDLabel: string(job.UID)}
	workload.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, job.GroupVersionKind())}
	ct.Condition(workload, kueue.WorkloadPodsReady, metav1.ConditionFalse, kueue.WorkloadWaitForStart, "Not all pods are ready or succeeded")
	if finished {
		ended := metav1.NewTime(created.Add(runTime(i)))
		admit(workload)
		workload.Status.Conditions = append(workload.Status.Conditions, finishedAt(ended))
		job.Spec.Suspend, job.Status.Conditions[0].Status, job.Status.Conditions[0].Reason = new(false), corev1.ConditionFalse, "JobResumed"
		job.Status.StartTime, job.Status.CompletionTime, job.Status.Succeeded = &job.CreationTimestamp, &ended, *job.Spec.Completions
		for _, condition := range []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete} {
			job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{
				Type: condition, Status: corev1.ConditionTrue, Reason: batchv1.JobReasonCompletionsReached, Message: finishedMessage, LastProbeTime: ended, LastTransitionTime: ended,
			})
		}
	}
	return workload, job
}

const (
	workloadFields  = `{"f:spec":{".":{},"f:active":{},"f:podSets":{},"f:priority":{},"f:queueName":{}}}`
	jobFields       = `{"f:metadata":{"f:labels":{}},"f:spec":{"f:completions":{},"f:parallelism":{},"f:suspend":{},"f:template":{}}}`
	finishedMessage = "Reached expected number of succeeded pods"
)

func finishedAt(at metav1.Time) metav1.Condition {
	return metav1.Condition{Type: kueue.WorkloadFinished, Status: metav1.ConditionTrue, Reason: kueue.WorkloadFinishedReasonSucceeded, Message: finishedMessage, LastTransitionTime: at}
}

func stamp(object *metav1.ObjectMeta, apiVersion string, created time.Time, fields string) {
	object.UID, object.Generation, object.CreationTimestamp = uuid.NewUUID(), 1, metav1.NewTime(created)
	object.ManagedFields = []metav1.ManagedFieldsEntry{{
		Manager: "bench", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: apiVersion, Time: &object.CreationTimestamp,
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(fields),
	}}
}

func admit(workload *kueue.Workload) {
	ct.Condition(ct.Admitted(workload, flavor), kueue.WorkloadPodsReady, metav1.ConditionTrue, kueue.WorkloadStarted, "")
}
