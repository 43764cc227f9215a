package main

import (
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
)

const (
	stackName = "bench"
	flavor    = "default"
	// holderCPU is what each Workload that is admitted at the start holds. No shape that can start asks for more.
	holderCPU = 4
	shapes    = 12
	// oversizeQueues is how many queues get the twelfth shape, which can never start.
	oversizeQueues = 5
)

func (s size) stack() *v1alpha1.KueueStack {
	stack := &v1alpha1.KueueStack{ObjectMeta: metav1.ObjectMeta{Name: stackName}}
	stack.Spec.Flavors = []v1alpha1.Flavor{{Name: flavor}}
	for i := range s.queues {
		stack.Spec.Queues = append(stack.Spec.Queues, v1alpha1.Queue{
			Name:       s.queue(i),
			CohortName: fmt.Sprintf("cohort-%d", i%s.cohorts),
			Quotas: []v1alpha1.Quota{{Flavor: flavor, NominalQuota: v1alpha1.Quantities{
				corev1.ResourceCPU:    *resource.NewQuantity(int64(s.admitted*holderCPU), resource.DecimalSI),
				corev1.ResourceMemory: resource.MustParse("2Ti"),
			}}},
			LocalQueues: []v1alpha1.LocalQueue{{Namespace: s.namespace(i)}},
		})
	}
	return stack
}

// requests gives the shape of the i-th Workload.
func (s size) requests(i int) (pods int32, perPod corev1.ResourceList) {
	shape := i / s.queues % shapes
	pods, milliCPU, mebibytes := int32(1+shape%2), int64(500<<(shape/2%3)), int64(1024<<(shape/6))
	switch {
	case i < s.holders():
		pods, milliCPU, mebibytes = 1, holderCPU*1000, 1024
	// With a shape each, these would fill the status with groups of one, and leave the probes no room in it.
	case shape == shapes-1 && i%s.queues < oversizeQueues && !s.distinct:
		pods = 5000
	}
	if s.distinct && i >= s.holders() {
		mebibytes = int64(1024 + i)
	}
	return pods, corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(mebibytes<<20, resource.BinarySI),
	}
}

// podTemplate is a usual training pod. It spells out the API server's defaults, so that a Job and its Workload agree.
func podTemplate(i int, requests corev1.ResourceList) corev1.PodTemplateSpec {
	var env []corev1.EnvVar
	for _, name := range []string{"DATASET", "CHECKPOINTS", "LOGS", "CACHE", "OUTPUT", "CONFIG"} {
		env = append(env, corev1.EnvVar{Name: name + "_URI", Value: fmt.Sprintf("s3://research-artifacts/experiments/run-%d/%s", i, name)})
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app.kubernetes.io/name": "trainer"}},
		Spec: corev1.PodSpec{
			RestartPolicy:                 corev1.RestartPolicyNever,
			DNSPolicy:                     corev1.DNSClusterFirst,
			SchedulerName:                 corev1.DefaultSchedulerName,
			SecurityContext:               &corev1.PodSecurityContext{},
			TerminationGracePeriodSeconds: new(int64(30)),
			Volumes:                       []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
			Containers: []corev1.Container{{
				Name:                     "trainer",
				Image:                    "registry.example.com/research/trainer:2.4.1",
				ImagePullPolicy:          corev1.PullIfNotPresent,
				Command:                  []string{"python", "-m", "trainer.main"},
				Args:                     []string{"--epochs=40", "--batch-size=256", fmt.Sprintf("--seed=%d", i)},
				Env:                      env,
				Resources:                corev1.ResourceRequirements{Requests: requests},
				VolumeMounts:             []corev1.VolumeMount{{Name: "scratch", MountPath: "/scratch"}},
				TerminationMessagePath:   corev1.TerminationMessagePathDefault,
				TerminationMessagePolicy: corev1.TerminationMessageReadFile,
			}},
		},
	}
}

// workload is the i-th Workload as a client would submit it.
func (s size) workload(i int) *kueue.Workload {
	pods, requests := s.requests(i)
	return &kueue.Workload{
		TypeMeta:   metav1.TypeMeta{APIVersion: kueue.SchemeGroupVersion.String(), Kind: string(cluster.KindWorkload)},
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace(i), Name: fmt.Sprintf("train-%d", i)},
		Spec: kueue.WorkloadSpec{
			QueueName: kueue.LocalQueueName(s.queue(i)),
			Active:    new(true),
			Priority:  new(int32(0)),
			PodSets:   []kueue.PodSet{{Name: kueue.DefaultPodSetName, Count: pods, Template: podTemplate(i, requests)}},
		},
	}
}

// job is the i-th Job as a client would submit it.
func (s size) job(i int) *batchv1.Job {
	pods, requests := s.requests(i)
	return &batchv1.Job{
		TypeMeta:   metav1.TypeMeta{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: string(cluster.KindJob)},
		ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace(i), Name: fmt.Sprintf("train-%d", i), Labels: map[string]string{cluster.QueueLabel: s.queue(i)}},
		Spec:       batchv1.JobSpec{Suspend: new(true), Parallelism: &pods, Completions: &pods, Template: podTemplate(i, requests)},
	}
}

// stored is the i-th Workload, and its Job if it has one, as the API server, Kueue and the Job controller would leave them.
func (s size) stored(i int, created time.Time) (*kueue.Workload, *batchv1.Job) {
	workload := s.workload(i)
	stamp(&workload.ObjectMeta, workload.APIVersion, created, workloadFields)
	if i < s.holders() {
		admit(workload)
	}
	if i < s.holders() || !s.distinct {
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
	workload.Labels = map[string]string{cluster.JobUIDLabel: string(job.UID)}
	workload.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, job.GroupVersionKind())}
	workload.Status.Conditions = []metav1.Condition{{
		Type: kueue.WorkloadPodsReady, Status: metav1.ConditionFalse, Reason: kueue.WorkloadWaitForStart,
		Message: "Not all pods are ready or succeeded", LastTransitionTime: workload.CreationTimestamp, ObservedGeneration: 1,
	}}
	return workload, job
}

const (
	workloadFields = `{"f:spec":{".":{},"f:active":{},"f:podSets":{},"f:priority":{},"f:queueName":{}}}`
	jobFields      = `{"f:metadata":{"f:labels":{}},"f:spec":{"f:completions":{},"f:parallelism":{},"f:suspend":{},"f:template":{}}}`
)

func stamp(object *metav1.ObjectMeta, apiVersion string, created time.Time, fields string) {
	object.UID, object.Generation, object.CreationTimestamp = uuid.NewUUID(), 1, metav1.NewTime(created)
	object.ManagedFields = []metav1.ManagedFieldsEntry{{
		Manager: "bench", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: apiVersion, Time: &object.CreationTimestamp,
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(fields),
	}}
}

func admit(workload *kueue.Workload) {
	set := &workload.Spec.PodSets[0]
	workload.Status.Admission = &kueue.Admission{
		ClusterQueue: kueue.ClusterQueueReference(workload.Spec.QueueName),
		PodSetAssignments: []kueue.PodSetAssignment{{
			Name: set.Name, Count: &set.Count, ResourceUsage: set.Template.Spec.Containers[0].Resources.Requests,
			Flavors: map[corev1.ResourceName]kueue.ResourceFlavorReference{corev1.ResourceCPU: flavor, corev1.ResourceMemory: flavor},
		}},
	}
	for _, condition := range []string{kueue.WorkloadQuotaReserved, kueue.WorkloadAdmitted, kueue.WorkloadPodsReady} {
		workload.Status.Conditions = append(workload.Status.Conditions, metav1.Condition{
			Type: condition, Status: metav1.ConditionTrue, Reason: condition, LastTransitionTime: workload.CreationTimestamp, ObservedGeneration: 1,
		})
	}
}
