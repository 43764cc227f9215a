package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
)

// Job is a batch Job, a Pod or another kind of job, as far as it tells why there is no Workload.
type Job struct {
	Owner
	Namespace string
	Created   time.Time
	// Parent is the controller that made the job, if any.
	Parent                *Owner
	LocalQueue            string
	WorkloadPriorityClass string
	PriorityClass         string
	// Workload names the Workload where Kueue or the author has written that on the job.
	Workload string
	// Suspended is spec.suspend, or for a Pod Kueue's scheduling gate.
	Suspended bool
	Finished  bool
	// LacksPods says that a batch Job has fewer pods than it wants.
	LacksPods bool
	// Child names the job that this one was made for, by its labels.
	Child jobkind.Child
	// Status is nil for a Pod, for a kind that jobkind does not know, and for an owner that was not read.
	Status *jobkind.Status
	// Expected and Deadline are as in a Timing.
	Expected, Deadline time.Duration
}

// NewJob returns what the metadata of any kind of job tells.
func NewJob(apiVersion, kind string, object metav1.Object) *Job {
	labels := object.GetLabels()
	return &Job{
		Owner:                 Owner{APIVersion: apiVersion, Kind: kind, Name: object.GetName(), UID: object.GetUID()},
		Namespace:             intern(object.GetNamespace()),
		Created:               object.GetCreationTimestamp().Time,
		Parent:                parentOf(object),
		LocalQueue:            intern(labels[QueueLabel]),
		WorkloadPriorityClass: intern(labels[PriorityClassLabel]),
		Workload:              workloadNamedBy(object),
		Child:                 childOf(object),
		Finished:              object.GetDeletionTimestamp() != nil,
		Expected:              expectedIn(object.GetAnnotations()),
	}
}

func childOf(object metav1.Object) jobkind.Child {
	child := jobkind.ChildOf(object)
	child.Name = intern(child.Name)
	return child
}

func workloadNamedBy(object metav1.Object) string {
	annotations := object.GetAnnotations()
	return cmp.Or(annotations[WorkloadAnnotation], object.GetLabels()[PrebuiltWorkloadLabel], annotations[PrebuiltWorkloadLabel])
}

func jobOf(from *batchv1.Job) *Job {
	job := NewJob("batch/v1", string(KindJob), from)
	job.Status = new(jobkind.Of(job.APIVersion, job.Kind).Status(from))
	job.PriorityClass = intern(from.Spec.Template.Spec.PriorityClassName)
	job.Suspended, job.Deadline = ptr.Deref(from.Spec.Suspend, false), seconds(from.Spec.ActiveDeadlineSeconds)
	job.Finished = job.Finished || slices.ContainsFunc(from.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && c.Type != batchv1.JobSuspended
	})
	wanted := ptr.Deref(from.Spec.Parallelism, 1)
	if from.Spec.Completions != nil {
		wanted = min(wanted, *from.Spec.Completions-from.Status.Succeeded)
	} else if from.Status.Succeeded > 0 {
		wanted = 0
	}
	job.LacksPods = from.Status.Active < wanted
	return job
}

// Pod is a Pod that has yet to run.
type Pod struct {
	Job
	Group     string
	GroupSize int32
	// Unschedulable is the scheduler's text, if it has found no node.
	Unschedulable      string
	UnschedulableSince time.Time
	// Spec is what the Pod asks of a node. It is set only for one that is Unschedulable.
	Spec PodSpec
	// NominatedNode is where the scheduler is preempting pods to make room for this one.
	NominatedNode string
	// PodSet names the Pod's pod set, where Kueue has written that on the Pod.
	PodSet string
	// TAS says that topology-aware scheduling places the Pod, and so adds to its node selector.
	TAS bool
	// Stuck says what else holds the Pod: the kubelet's text, or scheduling gates.
	Stuck        string
	NodeSelector map[string]string
}

// PodGroupOf names a Pod's group, which Kueue takes from a label or an annotation.
func PodGroupOf(pod metav1.Object) string {
	return cmp.Or(pod.GetLabels()[PodGroupLabel], pod.GetAnnotations()[PodGroupLabel])
}

func podOf(from *corev1.Pod) *Pod {
	pod := &Pod{Job: *NewJob("v1", string(KindPod), from), Group: PodGroupOf(from), PodSet: intern(from.Labels[PodSetLabel]), TAS: isTAS(from)}
	pod.Workload = cmp.Or(pod.Workload, pod.Group)
	if size, err := strconv.ParseInt(from.Annotations[PodGroupSizeAnnotation], 10, 32); err == nil && from.Annotations[PodGroupFastAnnotation] != "true" {
		pod.GroupSize = int32(size)
	}
	for _, gate := range from.Spec.SchedulingGates {
		// Kueue lifts its other gates only after this one.
		if !pod.Suspended {
			pod.Suspended, pod.Stuck = gate.Name == AdmissionSchedulingGate, intern("scheduling gate "+gate.Name)
		}
	}
	for _, condition := range from.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse && condition.Reason == corev1.PodReasonUnschedulable {
			// The end is about the scheduler's own attempts to free devices and to preempt, and repeats the rest.
			text, _, _ := strings.Cut(condition.Message, " preemption:")
			text, _, _ = strings.Cut(text, " no new claims to deallocate")
			pod.Unschedulable = intern(cmp.Or(text, condition.Reason))
			pod.UnschedulableSince, pod.Spec = condition.LastTransitionTime.Time, podSpecOf(&from.Spec)
			pod.NominatedNode = from.Status.NominatedNodeName
			pod.NodeSelector = from.Spec.NodeSelector
		}
	}
	for _, status := range slices.Concat(from.Status.InitContainerStatuses, from.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil && pod.Stuck == "" && waiting.Reason != "PodInitializing" {
			pod.Stuck = intern(strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": "))
		}
	}
	return pod
}

// RefusalReason is the reason of the Event that a controller records when it cannot create a pod.
const RefusalReason = "FailedCreate"

// Refusal is a controller's report that it could not create a pod, or in JobEvents that it will not take a job.
type Refusal struct {
	// Job is the UID of the object that wanted the pod.
	Job     types.UID
	JobKind string
	JobName string
	Message string
	At      time.Time
}

// refusalPreamble holds a generated pod name, which differs on each try.
var refusalPreamble = regexp.MustCompile(`(?s)^.*?(pods?|Pod) "[^"]*" is (forbidden|invalid): `)

// WithoutPodName returns the part of the API server's refusal of a pod that is the same on each try.
func WithoutPodName(refusal string) string { return refusalPreamble.ReplaceAllString(refusal, "") }

func lastSeen(event *corev1.Event) time.Time {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.Time
	case event.LastTimestamp.IsZero():
		return event.EventTime.Time
	}
	return event.LastTimestamp.Time
}

func refusalOf(event *corev1.Event) *Refusal {
	return &Refusal{
		Job:     event.InvolvedObject.UID,
		JobKind: intern(event.InvolvedObject.Kind),
		JobName: event.InvolvedObject.Name,
		Message: intern(WithoutPodName(event.Message)),
		At:      lastSeen(event),
	}
}
