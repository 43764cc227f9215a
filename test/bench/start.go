package main

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

const (
	// settleLimit bounds the wait for Kueue to finish with what it found at its start.
	settleLimit = 90 * time.Second
	// idleCores is the use of CPU below which Kueue counts as having finished.
	idleCores = 0.05
)

func (b *bench) measureInformer(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	informer, err := measure(ctx, nil, self, "-informer", b.cluster.Kubeconfig)
	b.informerSync = informer.age
	return err
}

func (b *bench) measureCommands(ctx context.Context) error {
	if !b.size.commands {
		return nil
	}
	plugin, err := programs.Own(ctx, os.Stderr, "kubectl-kueuestack")
	if err != nil {
		return err
	}
	kubectl := filepath.Join(b.cluster.BinDir(), "kubectl")
	env := []string{"KUBECONFIG=" + b.cluster.Kubeconfig, "KUBECACHEDIR=" + filepath.Join(b.cluster.Dir, "kubectl-cache")}
	last := b.size.workload(b.size.workloads - 1)
	var warmUp, table, asJSON, whyOne, whyAll usage
	for _, command := range []struct {
		into    *usage
		program string
		args    []string
	}{
		{&warmUp, kubectl, []string{"get", "workload", last.Name, "-n", last.Namespace}}, // fills the discovery cache
		{&table, kubectl, []string{"get", "workloads", "-A"}},
		{&asJSON, kubectl, []string{"get", "workloads", "-A", "-o", "json"}},
		{&whyOne, plugin, []string{"why", "workload/" + last.Name, "-n", last.Namespace}},
		{&whyAll, plugin, []string{"why", "-A"}},
	} {
		if *command.into, err = measure(ctx, env, command.program, command.args...); err != nil {
			return err
		}
	}
	b.table.ratio("`why` for one job, time", elapsed(whyOne.age), elapsed(table.age), "`kubectl get workloads -A`", b.size.target(0.1))
	b.table.ratio("`why -A`, time", elapsed(whyAll.age), elapsed(asJSON.age), "the same with `-o json`", b.size.target(0.5))
	b.table.ratio("`why -A`, peak RSS", memory(whyAll.peakRSS), memory(asJSON.peakRSS), "the same with `-o json`", b.size.target(0.125))
	return nil
}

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
	b.table.ratio("Cold start to complete status", elapsed(took), elapsed(b.informerSync), "a bare informer's sync", b.size.target(1.25))
	return nil
}

func (b *bench) startKueue(ctx context.Context) (err error) {
	if b.kueue, err = b.start(ctx, sandbox.KueueNamespace, sandbox.KueueDeployment); err != nil {
		return err
	}
	if err := b.cluster.WaitForKueue(ctx); err != nil {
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
