package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kueuestack/kueuestack/test/sandbox"
)

const (
	// settleLimit bounds the wait for Kueue to finish with what it found at its start.
	settleLimit = 90 * time.Second
	// idleCores is the use of CPU below which Kueue counts as having finished.
	idleCores = 0.05
)

// setKueueLeader gives Kueue's Lease to someone else, or with an empty name frees it.
func (b *bench) setKueueLeader(ctx context.Context, holder string) error {
	leases := b.cluster.Clientset.CoordinationV1().Leases(sandbox.KueueNamespace)
	list, err := leases.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if len(list.Items) != 1 {
		return fmt.Errorf("there are %d Leases in Kueue's namespace, where one was expected", len(list.Items))
	}
	patch := fmt.Appendf(nil, `{"spec":{"holderIdentity":%q,"leaseDurationSeconds":86400}}`, holder)
	_, err = leases.Patch(ctx, list.Items[0].Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}

// startKueue starts it as a standby, which schedules nothing and writes nothing. It must run, because the API server
// keeps a cache of Workloads as v1beta1 too, and fills that through Kueue's webhook.
func (b *bench) startKueue(ctx context.Context) (err error) {
	if err := b.setKueueLeader(ctx, "bench"); err != nil {
		return err
	}
	if b.kueue, err = b.start(ctx, sandbox.KueueNamespace, sandbox.KueueDeployment); err != nil {
		return err
	}
	if err := errors.Join(b.cluster.WaitForKueue(ctx), b.awaitCache(ctx, "v1beta1")); err != nil {
		return err
	}
	_, err = b.awaitKueue(ctx, settleLimit)
	return err
}

func (b *bench) letKueueLead(ctx context.Context) (err error) {
	const retryPeriod = 5 * time.Second // It tries for the Lease more often than this.
	if err := errors.Join(b.setKueueLeader(ctx, ""), pause(ctx, retryPeriod)); err != nil {
		return err
	}
	b.kueueSettled, err = b.awaitKueue(ctx, settleLimit)
	return err
}

// awaitKueue waits until Kueue is idle, and reports whether it was within the limit.
func (b *bench) awaitKueue(ctx context.Context, limit time.Duration) (idle bool, err error) {
	const window = 2 * time.Second
	before, err := usageOf(b.kueue.PID)
	for deadline := time.Now().Add(limit); err == nil && !idle && time.Now().Before(deadline); {
		if err = pause(ctx, window); err != nil {
			break
		}
		var after usage
		after, err = usageOf(b.kueue.PID)
		idle, before = cores(after.cpu-before.cpu, window).value < idleCores, after
	}
	return idle, err
}
