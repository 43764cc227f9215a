package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/lifecycle"
	"github.com/kueuestack/kueuestack/internal/prose"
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
		return false, nil
	case len(steps) == 0:
		return p.confirmNothingLeft(ctx, removesKueue)
	case p.pause() != nil:
		p.blockDeletion("waits for Kueue, without which its queues cannot be deleted")
		return false, nil
	case retired >= 0 && !slices.ContainsFunc(steps, func(step lifecycle.Step) bool { return step.Action != lifecycle.Retire }):
		p.blockDeletion(fmt.Sprintf("waits because %s %s", steps[retired].Ref, steps[retired].Message))
	}
	failures := p.carryOut(ctx, steps, func(live *cluster.State) []lifecycle.Step {
		steps, _ := lifecycle.Teardown(p.stack, live, p.stacks, removesKueue)
		return steps
	})
	if len(failures) > 0 {
		p.outcome.queues = notReady(v1alpha1.ReasonApplyFailed, prose.Some(failures, "; "))
		return false, errors.New(p.outcome.queues.Message)
	}
	return false, nil
}

// confirmNothingLeft reads the cluster afresh before the steps that cannot be taken back.
func (p *pass) confirmNothingLeft(ctx context.Context, removesKueue bool) (bool, error) {
	var (
		namespaces []string
		more       []cluster.Kind
	)
	if removesKueue {
		namespaces, more = []string{metav1.NamespaceAll}, []cluster.Kind{cluster.KindAdmissionCheck}
	}
	live, err := p.readLive(ctx, namespaces, more...)
	if live == nil {
		return false, err
	}
	steps, obstacle := lifecycle.Teardown(p.stack, live, p.stacks, removesKueue)
	return len(steps) == 0 && obstacle == "", nil
}

func (p *pass) blockDeletion(why string) {
	p.outcome.queues = notReady(v1alpha1.ReasonDeletionBlocked, "Deletion "+why+". To leave everything in place instead, set deletionPolicy: Retain")
}

func (p *pass) setFinalizer(ctx context.Context, wanted bool) error {
	if slices.Contains(p.stack.Finalizers, v1alpha1.Finalizer) == wanted {
		return nil
	}
	change := controllerutil.RemoveFinalizer
	if wanted {
		change = controllerutil.AddFinalizer
	}
	err := retry.RetryOnConflict(contended, func() error {
		live := metadataOf(p.stack)
		if err := p.reader.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(live.DeepCopy(), client.MergeFromWithOptimisticLock{})
		if live.UID != p.stack.UID || !change(live, v1alpha1.Finalizer) {
			return nil
		}
		return p.client.Patch(ctx, live, patch)
	})
	if err != nil && (wanted || client.IgnoreNotFound(err) != nil) {
		return fmt.Errorf("setting the stack's finalizers: %w", err)
	}
	return nil
}

// metadataOf stands for a stack in a request whose answer need not hold a spec that can be a megabyte.
func metadataOf(stack *v1alpha1.KueueStack) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.KueueStackKind},
		ObjectMeta: metav1.ObjectMeta{Name: stack.Name},
	}
}
