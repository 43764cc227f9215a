package sandbox

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/test/sandbox/kubelet"
)

const (
	pollPeriod  = 250 * time.Millisecond
	waitTimeout = 5 * time.Minute
)

// WaitFor polls until check returns nil. It gives up, with the check's last complaint, when a server
// of the cluster dies or ctx ends, which is after five minutes if it has no deadline.
func (c *Cluster) WaitFor(ctx context.Context, what string, check func(context.Context) error) error {
	if _, limited := ctx.Deadline(); !limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, waitTimeout)
		defer cancel()
	}
	for period := pollPeriod / 4; ; period *= 2 {
		began := time.Now()
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A cheap check is repeated sooner than one that runs a program, or that finds the machine busy.
		period = min(period, max(20*time.Since(began), pollPeriod/2), 2*pollPeriod)
		for _, server := range c.servers {
			if err := server.Err(); err != nil {
				return fmt.Errorf("waiting for %s: %w", what, err)
			}
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting for %s: %w", what, err)
		case <-time.After(period):
		}
	}
}

// WaitForRollout waits until a Deployment has just the pods that it wants, all current and ready.
func (c *Cluster) WaitForRollout(ctx context.Context, namespace, name string) error {
	return c.WaitFor(ctx, "Deployment "+name+" to roll out", func(ctx context.Context) error {
		deployment, pods, err := c.podsOf(ctx, namespace, name)
		if err != nil {
			return err
		}
		for _, pod := range pods {
			if !kubelet.Ready(&pod) {
				return fmt.Errorf("pod %s is not ready: %+v", pod.Name, pod.Status.ContainerStatuses)
			}
		}
		want, status := *deployment.Spec.Replicas, deployment.Status
		if status.ObservedGeneration != deployment.Generation || status.UpdatedReplicas != want ||
			status.AvailableReplicas != want || len(pods) != int(want) {
			return fmt.Errorf("it has %d pods and the status %+v", len(pods), status)
		}
		return nil
	})
}

func (c *Cluster) podsOf(ctx context.Context, namespace, name string) (*appsv1.Deployment, []corev1.Pod, error) {
	deployment, err := c.Clientset.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	pods, err := c.Clientset.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{
		LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector),
	})
	if err != nil {
		return nil, nil, err
	}
	return deployment, pods.Items, nil
}
