package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

// startManager returns the time from the start of its process until the stack counts every Workload.
func (b *bench) startManager(ctx context.Context) (time.Duration, error) {
	var complete time.Time
	b.managerStarted = time.Now()
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		b.manager, err = b.start(groupCtx, sandbox.OperatorNamespace, sandbox.OperatorDeployment)
		return err
	})
	group.Go(func() error {
		defer func() { complete = time.Now() }()
		return b.watchStack(groupCtx, func(stack *v1alpha1.KueueStack) bool {
			counts := stack.Status.Workloads
			return counts != nil && int(counts.Pending+counts.Admitted) == b.size.workloads && len(stack.Status.Diagnoses) > 0
		})
	})
	if err := group.Wait(); err != nil {
		return 0, err
	}
	manager, err := usageOf(b.manager.PID)
	return manager.age - time.Since(complete), err
}

func (b *bench) measureColdStart(ctx context.Context) error {
	took, err := b.startManager(ctx)
	if err != nil {
		return err
	}
	b.results.ratio("Cold start to complete status, against bare informers' sync", elapsed(took), elapsed(b.informerSync), 1.25)
	return nil
}
