package snapshot

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
)

func workload(meta metav1.ObjectMeta, from *kueue.Workload) *kueue.Workload {
	kept := &kueue.Workload{
		ObjectMeta: meta,
		Spec: kueue.WorkloadSpec{
			QueueName:        from.Spec.QueueName,
			PriorityClassRef: from.Spec.PriorityClassRef,
			Priority:         from.Spec.Priority,
			Active:           from.Spec.Active,
			PreemptionGates:  from.Spec.PreemptionGates,

			MaximumExecutionTimeSeconds: from.Spec.MaximumExecutionTimeSeconds,
		},
		Status: kueue.WorkloadStatus{
			Conditions:      from.Status.Conditions,
			RequeueState:    from.Status.RequeueState,
			SchedulingStats: from.Status.SchedulingStats,
			ReclaimablePods: from.Status.ReclaimablePods,
			PreemptionGates: from.Status.PreemptionGates,
			UnhealthyNodes:  from.Status.UnhealthyNodes,

			AccumulatedPastExecutionTimeSeconds: from.Status.AccumulatedPastExecutionTimeSeconds,
		},
	}
	for i := range from.Spec.PodSets {
		set := &from.Spec.PodSets[i]
		template := corev1.PodTemplateSpec{Spec: podSpec(&set.Template.Spec)}
		if expected, found := set.Template.Annotations[v1alpha1.ExpectedDurationAnnotation]; found {
			template.Annotations = map[string]string{v1alpha1.ExpectedDurationAnnotation: expected}
		}
		kept.Spec.PodSets = append(kept.Spec.PodSets, kueue.PodSet{
			Name: set.Name, Count: set.Count, MinCount: set.MinCount, TopologyRequest: set.TopologyRequest, Template: template,
		})
	}
	if admission := from.Status.Admission; admission != nil {
		kept.Status.Admission = &kueue.Admission{ClusterQueue: admission.ClusterQueue}
		for _, set := range admission.PodSetAssignments {
			kept.Status.Admission.PodSetAssignments = append(kept.Status.Admission.PodSetAssignments, kueue.PodSetAssignment{
				Name: set.Name, Count: set.Count, Flavors: set.Flavors, ResourceUsage: set.ResourceUsage,
				TopologyAssignment: set.TopologyAssignment, DelayedTopologyRequest: set.DelayedTopologyRequest,
			})
		}
	}
	keepChecks(&kept.Status, &from.Status)
	return kept
}

func podSpec(from *corev1.PodSpec) corev1.PodSpec {
	kept := cluster.TrimPodSpec(from)
	kept.PriorityClassName = from.PriorityClassName
	kept.SchedulingGates = from.SchedulingGates
	kept.ActiveDeadlineSeconds = from.ActiveDeadlineSeconds
	return kept
}

func job(meta metav1.ObjectMeta, from *batchv1.Job) *batchv1.Job {
	kept := &batchv1.Job{
		ObjectMeta: meta,
		Spec: batchv1.JobSpec{
			Parallelism: from.Spec.Parallelism,
			Completions: from.Spec.Completions,
			Suspend:     from.Spec.Suspend,
			ManagedBy:   from.Spec.ManagedBy,
			Template:    corev1.PodTemplateSpec{Spec: podSpec(&from.Spec.Template.Spec)},

			ActiveDeadlineSeconds: from.Spec.ActiveDeadlineSeconds,
		},
		Status: batchv1.JobStatus{
			StartTime: from.Status.StartTime,
			Active:    from.Status.Active,
			Ready:     from.Status.Ready,
			Succeeded: from.Status.Succeeded,
			Failed:    from.Status.Failed,
		},
	}
	for _, c := range from.Status.Conditions {
		kept.Status.Conditions = append(kept.Status.Conditions, batchv1.JobCondition{
			Type: c.Type, Status: c.Status, Reason: c.Reason, LastTransitionTime: c.LastTransitionTime,
		})
	}
	return kept
}

// otherJob keeps what jobkind reads of a job, which includes no pod template.
func otherJob(meta metav1.ObjectMeta, kind jobkind.Kind, from cluster.Object) cluster.Object {
	kept := kind.Reduce(from)
	*kept.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta) = meta
	return kept
}

func queuedDeployment(meta metav1.ObjectMeta, from *appsv1.Deployment) cluster.Object {
	kept := otherJob(meta, jobkind.For(from), from).(*appsv1.Deployment)
	if queue := from.Spec.Template.Labels[cluster.QueueLabel]; queue != "" {
		kept.Spec.Template.Labels = map[string]string{cluster.QueueLabel: queue}
	}
	return kept
}

func pod(meta metav1.ObjectMeta, from *corev1.Pod) *corev1.Pod {
	spec := cluster.TrimUnscheduledSpec(&from.Spec)
	spec.NodeName, spec.PriorityClassName, spec.SchedulingGates = from.Spec.NodeName, from.Spec.PriorityClassName, from.Spec.SchedulingGates
	return &corev1.Pod{
		ObjectMeta: meta,
		Spec:       spec,
		Status: corev1.PodStatus{
			NominatedNodeName:     from.Status.NominatedNodeName,
			Phase:                 from.Status.Phase,
			Conditions:            from.Status.Conditions,
			InitContainerStatuses: waiting(from.Status.InitContainerStatuses),
			ContainerStatuses:     waiting(from.Status.ContainerStatuses),
		},
	}
}

// boundPod keeps less, since it may be any Pod of the cluster: its owner, its node, and one container with the sum of its
// requests. It has no phase unless it has ended, so that no reader takes it for a Pod of a job that waits.
func boundPod(meta metav1.ObjectMeta, from *corev1.Pod) *corev1.Pod {
	meta.Labels = maps.Clone(meta.Labels)
	maps.DeleteFunc(meta.Labels, func(key, _ string) bool {
		return !cluster.IsKueueKey(key) && !slices.Contains(jobkind.ChildLabels, key)
	})
	maps.DeleteFunc(meta.Annotations, func(key, _ string) bool { return !cluster.IsKueueKey(key) })
	requests := resourcehelper.PodRequests(from, resourcehelper.PodResourcesOptions{})
	kept := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		NodeName: from.Spec.NodeName, Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}}},
	}}
	if !cluster.IsBoundPod(from) {
		kept.Status.Phase = from.Status.Phase
	}
	return kept
}

// waiting keeps why containers have not started. What an ended container said may be part of its log.
func waiting(from []corev1.ContainerStatus) []corev1.ContainerStatus {
	var kept []corev1.ContainerStatus
	for i := range from {
		if state := from[i].State.Waiting; state != nil {
			kept = append(kept, corev1.ContainerStatus{Name: from[i].Name, State: corev1.ContainerState{Waiting: state}})
		}
	}
	return kept
}

func event(meta metav1.ObjectMeta, from *corev1.Event) cluster.Object {
	if from.Reason != cluster.RefusalReason && !cluster.IsScaleUpEvent(from) && !cluster.IsJobEvent(from) {
		return nil
	}
	return &corev1.Event{
		ObjectMeta:     meta,
		InvolvedObject: from.InvolvedObject,
		Source:         corev1.EventSource{Component: cmp.Or(from.Source.Component, from.ReportingController)},
		Reason:         from.Reason,
		Message:        from.Message,
		LastTimestamp:  from.LastTimestamp,
		EventTime:      from.EventTime,
		Series:         from.Series,
	}
}
