package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

const soakSamples = 10

func (b *bench) soak(period time.Duration) []step {
	return []step{
		{name: "Applying the stack", run: func(ctx context.Context) error { _, err := b.applyStack(ctx); return err }},
		{name: "Stopping Kueue and the manager", run: b.stopControllers},
		{name: "Seeding etcd", run: b.seed},
		{name: "Starting Kueue as a standby", run: b.startKueue},
		{name: "Starting the manager", run: func(ctx context.Context) error { _, err := b.startManager(ctx); return err }},
		{name: "Letting Kueue lead", run: b.letKueueLead},
		{name: "Churning", run: func(ctx context.Context) error { return b.measureSoak(ctx, period) }, lasts: period},
	}
}

func (b *bench) measureSoak(ctx context.Context, period time.Duration) error {
	var samples table
	samples.header("After", "Waiting Workloads", "RSS", "Heap at the next collection", "Goroutines")
	started, replaced := time.Now(), 0
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { replaced, err = b.churn(ctx, started.Add(period)); return err })
	group.Go(func() error { return b.changeNodes(ctx, started.Add(period)) })
	group.Go(func() error {
		for i := range soakSamples + 1 {
			after := period * time.Duration(i) / soakSamples
			if err := pause(ctx, time.Until(started.Add(after))); err != nil {
				return err
			}
			metrics, metricsErr := b.metrics(ctx)
			manager, managerErr := usageOf(b.manager.PID)
			if err := errors.Join(metricsErr, managerErr); err != nil {
				return err
			}
			samples.row(after.String(), fmt.Sprint(metrics.Sum("kueuestack_waiting_workloads")), memory(manager.rss).text,
				memory(uint64(metrics.Sum("go_memstats_next_gc_bytes"))).text, fmt.Sprint(metrics.Sum("go_goroutines")))
		}
		return nil
	})
	err := group.Wait()
	fmt.Printf("%s\nIn that time %d jobs finished and as many arrived.\n", &samples, replaced)
	return err
}
