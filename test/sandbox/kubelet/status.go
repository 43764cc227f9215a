package kubelet

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// NeverReadyImage is an image that cannot be pulled, so its pod is scheduled but never turns Ready.
const NeverReadyImage = "sandbox.invalid/never-ready"

// podIP is from a range reserved for documentation. Endpoints need an address that is not loopback; nothing dials it.
const podIP = "192.0.2.1"

// state is what a pod's status is derived from.
type state struct {
	phase    corev1.PodPhase
	ready    bool
	restarts int32
	// waiting is set while no process runs.
	waiting *corev1.ContainerStateWaiting
}

func imaginedState(pod *corev1.Pod) state {
	if slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Image == NeverReadyImage }) {
		return state{phase: corev1.PodPending, waiting: &corev1.ContainerStateWaiting{
			Reason: "ImagePullBackOff", Message: fmt.Sprintf("Back-off pulling image %q", NeverReadyImage),
		}}
	}
	return state{phase: corev1.PodRunning, ready: true}
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Ready reports whether a pod takes traffic.
func Ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Succeed ends a pod as if its containers had exited with status 0.
func Succeed(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) error {
	return writeStatus(ctx, client, pod, state{phase: corev1.PodSucceeded})
}

func (k *Kubelet) report(ctx context.Context, pod *corev1.Pod, s state) error {
	return writeStatus(ctx, k.Client, pod, s)
}

func writeStatus(ctx context.Context, client kubernetes.Interface, old *corev1.Pod, s state) error {
	pod := old.DeepCopy()
	if setStatus(pod, s); equality.Semantic.DeepEqual(old.Status, pod.Status) {
		return nil
	}
	_, err := client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}

// SetRunning gives a pod the status that a Kubelet would write.
func SetRunning(pod *corev1.Pod) { setStatus(pod, imaginedState(pod)) }

func setStatus(pod *corev1.Pod, s state) {
	status := &pod.Status
	status.Phase, status.PodIP, status.PodIPs = s.phase, podIP, []corev1.PodIP{{IP: podIP}}
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	setCondition(status, corev1.PodInitialized, true)
	setCondition(status, corev1.ContainersReady, s.ready)
	setCondition(status, corev1.PodReady, s.ready)
	status.ContainerStatuses = nil
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, Ready: s.ready, RestartCount: s.restarts, State: s.ofContainer(*status.StartTime),
		})
	}
}

func (s state) ofContainer(started metav1.Time) corev1.ContainerState {
	ended := func(reason string, code int32) corev1.ContainerState {
		return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			Reason: reason, ExitCode: code, StartedAt: started, FinishedAt: metav1.Now(),
		}}
	}
	switch {
	case s.phase == corev1.PodSucceeded:
		return ended("Completed", 0)
	case s.phase == corev1.PodFailed:
		return ended("Error", 143) // SIGTERM
	case s.waiting != nil:
		return corev1.ContainerState{Waiting: s.waiting}
	default:
		return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}}
	}
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool) {
	want := corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	if !holds {
		want.Status, want.Reason = corev1.ConditionFalse, "ContainersNotReady"
	}
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	if i < 0 {
		status.Conditions = append(status.Conditions, want)
	} else if status.Conditions[i].Status != want.Status {
		status.Conditions[i] = want
	}
}
