package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

const (
	probes     = 5
	probeLimit = time.Minute
)

// probe moves a few Workloads in and out of a queue that does not exist, and times how long the stack's status takes to say so.
func (b *bench) probe(ctx context.Context, deadline time.Time) ([]time.Duration, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var latest atomic.Pointer[v1alpha1.KueueStack]
	latest.Store(&v1alpha1.KueueStack{})
	go func() {
		// It ends with the context. Any other failure shows as a probe that never sees its change.
		_ = b.watchStack(ctx, func(stack *v1alpha1.KueueStack) bool { latest.Store(stack); return false })
	}()
	delays := make([][]time.Duration, probes)
	group, ctx := errgroup.WithContext(ctx)
	for p := range probes {
		group.Go(func() (err error) { delays[p], err = b.runProbe(ctx, p, deadline, &latest); return err })
	}
	err := group.Wait()
	return slices.Concat(delays...), err
}

func (b *bench) runProbe(ctx context.Context, p int, deadline time.Time, latest *atomic.Pointer[v1alpha1.KueueStack]) ([]time.Duration, error) {
	// It is too large ever to be admitted, so that its queue may always be changed.
	workload := b.size.workload(p)
	workload.Name, workload.Spec.PodSets[0].Count = fmt.Sprintf("probe-%d", p), 6000
	if err := b.cluster.Client.Create(ctx, workload); err != nil {
		return nil, err
	}
	var delays []time.Duration
	for lost := true; time.Now().Before(deadline); lost = !lost {
		queue := b.size.queue(p)
		if lost {
			queue = fmt.Sprintf("missing-%d", p)
		}
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"queueName":%q}}`, queue))
		if err := errors.Join(pause(ctx, rand.N(time.Second)), b.cluster.Client.Patch(ctx, workload, patch)); err != nil {
			return nil, err
		}
		changed := time.Now()
		for lacksQueue(latest.Load(), workload.Name) != lost {
			if time.Since(changed) > probeLimit {
				return nil, fmt.Errorf("status did not show the change to %s within %s", workload.Name, probeLimit)
			}
			if err := pause(ctx, 10*time.Millisecond); err != nil {
				return nil, err
			}
		}
		delays = append(delays, time.Since(changed))
	}
	return delays, nil
}

func lacksQueue(stack *v1alpha1.KueueStack, workload string) bool {
	return slices.ContainsFunc(stack.Status.Diagnoses, func(d v1alpha1.Diagnosis) bool {
		return d.Reason == v1alpha1.ReasonLocalQueueNotFound &&
			slices.ContainsFunc(d.Examples, func(example v1alpha1.ObjectReference) bool { return example.Name == workload })
	})
}
