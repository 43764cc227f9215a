package clustertest

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// PodSet returns pods that each have one container with these requests.
func PodSet(name string, count int32, requests string) kueue.PodSet {
	return kueue.PodSet{Name: kueue.PodSetReference(name), Count: count, Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Resources: corev1.ResourceRequirements{Requests: Resources(requests)}}},
	}}}
}

// JobUID is the UID of the Job that owns the Workload of that name.
func JobUID(namespace, name string) types.UID { return types.UID("job-" + namespace + "-" + name) }

// Workload returns a pending Workload of one pod set, owned by a Job of the same name.
func Workload(namespace, name, localQueue string, pods int32, requests string) *kueue.Workload {
	return &kueue.Workload{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: name, UID: types.UID(namespace + "-" + name), CreationTimestamp: metav1.NewTime(Epoch),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: name, UID: JobUID(namespace, name), Controller: new(true)}},
		},
		Spec: kueue.WorkloadSpec{QueueName: kueue.LocalQueueName(localQueue), PodSets: []kueue.PodSet{PodSet("main", pods, requests)}},
	}
}

// Admitted admits a Workload to the ClusterQueue that has its LocalQueue's name, all in one flavor.
func Admitted(workload *kueue.Workload, flavor string) *kueue.Workload {
	admission := &kueue.Admission{ClusterQueue: kueue.ClusterQueueReference(workload.Spec.QueueName)}
	for _, set := range workload.Spec.PodSets {
		assignment := kueue.PodSetAssignment{
			Name: set.Name, Count: new(set.Count),
			Flavors: map[corev1.ResourceName]kueue.ResourceFlavorReference{}, ResourceUsage: corev1.ResourceList{},
		}
		for name, perPod := range set.Template.Spec.Containers[0].Resources.Requests {
			perPod.Mul(int64(set.Count))
			assignment.Flavors[name], assignment.ResourceUsage[name] = kueue.ResourceFlavorReference(flavor), perPod
		}
		admission.PodSetAssignments = append(admission.PodSetAssignments, assignment)
	}
	workload.Status.Admission = admission
	Condition(workload, kueue.WorkloadQuotaReserved, metav1.ConditionTrue, "QuotaReserved", "")
	return Condition(workload, kueue.WorkloadAdmitted, metav1.ConditionTrue, "Admitted", "")
}

// Condition sets a condition that changed when the Workload was created.
func Condition(workload *kueue.Workload, conditionType string, status metav1.ConditionStatus, reason, message string) *kueue.Workload {
	meta.SetStatusCondition(&workload.Status.Conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: message, LastTransitionTime: workload.CreationTimestamp,
	})
	return workload
}

// Finished returns a Workload that was admitted when it was created, and has succeeded after some time.
func Finished(workload *kueue.Workload, flavor string, took time.Duration) *kueue.Workload {
	Condition(Admitted(workload, flavor), kueue.WorkloadFinished, metav1.ConditionTrue, kueue.WorkloadFinishedReasonSucceeded, "")
	meta.FindStatusCondition(workload.Status.Conditions, kueue.WorkloadFinished).LastTransitionTime = metav1.NewTime(workload.CreationTimestamp.Add(took))
	return workload
}

// Preempted marks a Workload as Kueue does when it preempts one, for the given time in all, to take back borrowed quota.
func Preempted(workload, by *kueue.Workload, at time.Time, count int32) *kueue.Workload {
	message := fmt.Sprintf("Preempted to accommodate a workload (UID: %s, JobUID: %s) due to reclamation within the cohort; preemptor path: /org/%s; preemptee path: /org/%s",
		by.UID, JobUID(by.Namespace, by.Name), by.Spec.QueueName, workload.Spec.QueueName)
	for _, c := range []metav1.Condition{
		{Type: kueue.WorkloadEvicted, Reason: kueue.WorkloadEvictedByPreemption}, {Type: kueue.WorkloadPreempted, Reason: kueue.InCohortReclamationReason},
	} {
		c.Status, c.Message, c.LastTransitionTime = metav1.ConditionTrue, message, metav1.NewTime(at)
		meta.SetStatusCondition(&workload.Status.Conditions, c)
	}
	if workload.Status.Admission == nil {
		Condition(workload, kueue.WorkloadQuotaReserved, metav1.ConditionFalse, "Pending", message)
	}
	workload.Status.SchedulingStats = &kueue.SchedulingStats{Evictions: []kueue.WorkloadSchedulingStatsEviction{{Reason: kueue.WorkloadEvictedByPreemption, Count: count}}}
	return workload
}

// Busy returns a cluster whose queues are full, five to a cohort and each with a namespace of its own. The
// Workloads are spread evenly, in as many shapes as asked for.
func Busy(queues, workloads, shapes int) *cluster.State {
	const runningPerQueue = 5
	state := State(Flavor("spot", nil), Flavor("on-demand", nil))
	for i := range queues {
		name := fmt.Sprintf("team-%d", i)
		state.Put(Namespace(name, nil))
		state.Put(LocalQueue(name, name))
		state.Put(ClusterQueue(name, fmt.Sprintf("cohort-%d", i/5), Quota("spot", "cpu=20 memory=80Gi", "cpu=10"), Quota("on-demand", "cpu=0 memory=0")))
	}
	for i := range workloads {
		queue, turn := fmt.Sprintf("team-%d", i%queues), i/queues
		name, shape := fmt.Sprintf("job-%d", i), (turn+i%queues*(workloads/queues))%shapes
		workload := Workload(queue, name, queue, int32(1+shape%4), fmt.Sprintf("cpu=1 memory=%dMi", 1024+shape/4))
		if turn < runningPerQueue {
			workload = Admitted(Workload(queue, name, queue, 4, "cpu=1 memory=1Gi"), "spot")
		}
		workload.CreationTimestamp = metav1.NewTime(Epoch.Add(time.Duration(turn) * time.Second))
		state.Put(workload)
	}
	return state
}
