package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
	"github.com/kueuestack/kueuestack/internal/stack/validate"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// tearDown carries out deletionPolicy Delete. Kueue goes last, since only it can remove its finalizers.
func (p *pass) tearDown(ctx context.Context) error {
	p.outcome.deleting, p.outcome.awaitsWorkloads = true, true
	p.outcome.queues = notReady(v1alpha1.ReasonDeleting, "The stack's objects are being deleted")
	if err := p.noteInstall(p.installer.Observe(ctx, p.stack, p.stacks)); err != nil {
		return err
	}
	if p.stack.Spec.Suspend {
		p.blockDeletion("waits for spec.suspend to be false")
		return nil
	}
	removing, err := p.installer.Removing(ctx, p.stack)
	if err != nil {
		p.blockDeletion("waits because " + err.Error())
		return err
	}
	if !removing {
		if done, err := p.deleteObjects(ctx); !done {
			return err
		}
	}
	waiting, err := p.installer.Remove(ctx, p.stack)
	if err != nil {
		return err
	}
	if waiting != "" {
		p.outcome.queues.Message = waiting
		return nil
	}
	return p.setFinalizer(ctx, false)
}

func (p *pass) deleteObjects(ctx context.Context) (done bool, err error) {
	if err := p.unobserved(); err != nil {
		p.outcome.queues = notObserved(err)
		return false, nil
	}
	removesKueue, err := p.installer.Owns(ctx, p.stack)
	if err != nil {
		return false, err
	}
	steps, obstacle := lifecycle.Teardown(p.stack, p.state, p.stacks, removesKueue)
	p.noteSteps(steps)
	switch retired := slices.IndexFunc(steps, func(step lifecycle.Step) bool { return step.Action == lifecycle.Retire }); {
	case obstacle != "":
		p.blockDeletion(obstacle)
		return false, p.continueHandovers(ctx)
	case len(steps) == 0:
		return p.confirmNothingLeft(ctx, removesKueue)
	case p.pause() != nil:
		p.blockDeletion("waits for Kueue, without which its queues cannot be deleted")
		return false, nil
	case retired >= 0 && !slices.ContainsFunc(steps, func(step lifecycle.Step) bool { return step.Action != lifecycle.Retire }):
		p.blockDeletion(fmt.Sprintf("waits because %s %s", steps[retired].Ref, steps[retired].Message))
	}
	failures := p.carryOut(ctx, steps, func(live *cluster.State) []lifecycle.Step {
		steps, _ := lifecycle.Teardown(p.stack, live, stacksIn(live), removesKueue)
		return steps
	})
	if len(failures) > 0 {
		p.outcome.queues = notReady(v1alpha1.ReasonApplyFailed, prose.Some(failures, "; "))
		return false, errors.New(p.outcome.queues.Message)
	}
	return false, nil
}

// continueHandovers keeps quota flowing to the jobs that a deletion waits for. It creates and adopts nothing.
func (p *pass) continueHandovers(ctx context.Context) error {
	if p.pause() != nil || len(validate.Stack(p.stack)) > 0 || len(p.render(p.state).LackedDaemons) > 0 {
		return nil
	}
	steps := slices.DeleteFunc(p.plan(p.state), func(step lifecycle.Step) bool {
		return step.Action != lifecycle.Resize && !removes(step) && (step.Action != lifecycle.Update || !lifecycle.HandsOver(step.Live))
	})
	return joined(p.carryOut(ctx, steps, p.plan))
}

// finishHandovers is the pass for a stack that is gone and has left its objects.
func (p *pass) finishHandovers(ctx context.Context) error {
	steps, unfinished := lifecycle.Finish(p.stack.Name, p.state)
	if !unfinished {
		p.outcomes.forget(p.stack.Name)
		return nil
	}
	p.outcome.awaitsWorkloads = true
	p.publish(time.Now())
	if err := p.unobserved(); err != nil {
		return fmt.Errorf("cannot finish the handover of quota: %w", err)
	}
	return joined(p.carryOut(ctx, steps, nil))
}

// confirmNothingLeft reads the cluster afresh before the steps that cannot be taken back.
func (p *pass) confirmNothingLeft(ctx context.Context, removesKueue bool) (bool, error) {
	var namespaces []string
	if removesKueue {
		namespaces = []string{metav1.NamespaceAll}
	}
	live, err := p.readLive(ctx, namespaces)
	if live == nil {
		return false, err
	}
	steps, obstacle := lifecycle.Teardown(p.stack, live, stacksIn(live), removesKueue)
	if obstacle != "" {
		p.blockDeletion(obstacle)
	}
	return len(steps) == 0 && obstacle == "", nil
}

func (p *pass) blockDeletion(why string) {
	p.outcome.queues = notReady(v1alpha1.ReasonDeletionBlocked, "Deletion "+why+". To leave everything in place instead, set deletionPolicy: Retain")
}
