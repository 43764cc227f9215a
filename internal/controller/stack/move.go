package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// moveManager owns what others had set on a LocalQueue that was moved, so that the stack's applies leave it alone.
const moveManager = v1alpha1.FieldManager + "-move"

// move deletes a LocalQueue and creates it again. Only one is absent at a time.
func (p *pass) move(ctx context.Context, desired, live *kueue.LocalQueue) (write, error) {
	p.moving.Lock()
	defer p.moving.Unlock()
	// A dry run shows which of the live fields would outlast the entry, and so are those of others.
	applied, err := queues.Manifest(lifecycle.Unmoved(desired, live))
	if err != nil {
		return write{}, err
	}
	applied.SetUID(live.UID)
	applied.SetResourceVersion(live.ResourceVersion)
	if err := p.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.ForceOwnership, client.DryRunAll); err != nil {
		return write{}, err
	}
	merged := &kueue.LocalQueue{}
	if err := observe.Decode(applied, merged); err != nil {
		return write{}, err
	}
	if kept := lifecycle.Kept(desired, merged); kept != nil {
		if other := p.memory.moving; other != nil && queues.RefOf(other) != queues.RefOf(kept) {
			return write{}, fmt.Errorf("it waits for %s to be moved first", queues.RefOf(other))
		}
		if err := p.recordMove(ctx, kept); err != nil {
			return write{}, err
		}
	}
	if err := p.delete(ctx, live); err != nil {
		return write{}, err
	}
	return p.recreate(ctx, desired)
}

// recreate gives a LocalQueue all its fields in one request, since Kueue would admit jobs before a stopPolicy followed.
func (p *pass) recreate(ctx context.Context, desired *kueue.LocalQueue) (write, error) {
	kept := p.memory.moving.DeepCopy()
	if kept == nil || queues.RefOf(kept) != queues.RefOf(desired) {
		return p.apply(ctx, desired, "", lifecycle.OnlyIfAbsent)
	}
	kept.Spec.ClusterQueue = desired.Spec.ClusterQueue
	if err := p.client.Create(ctx, kept, client.FieldOwner(moveManager)); err != nil {
		return write{}, err
	}
	done, err := p.apply(ctx, desired, kept.UID, "")
	if err != nil {
		return done, err
	}
	return done, p.recordMove(ctx, nil)
}

// resumeMove finds a move that was cut short, and drops its record if it has ended in some other way.
func (p *pass) resumeMove(ctx context.Context, steps []lifecycle.Step) error {
	if p.memory.moving == nil {
		return nil
	}
	p.interrupted = queues.RefOf(p.memory.moving)
	if slices.ContainsFunc(steps, func(step lifecycle.Step) bool {
		return step.Ref == p.interrupted && slices.Contains([]lifecycle.Action{lifecycle.Move, lifecycle.AwaitRemoval, lifecycle.Create}, step.Action)
	}) {
		return nil
	}
	return p.recordMove(ctx, nil)
}

// recordMove sets the stack's MovingAnnotation, or with nil removes it.
func (p *pass) recordMove(ctx context.Context, kept *kueue.LocalQueue) error {
	var patch mergePatch
	patch.Metadata.Annotations = map[string]*string{lifecycle.MovingAnnotation: nil}
	if kept != nil {
		encoded, _ := json.Marshal(kept) // Kueue's types hold nothing that JSON cannot encode.
		patch.Metadata.Annotations[lifecycle.MovingAnnotation] = new(string(encoded))
	}
	if err := p.client.Patch(ctx, metadataOf(p.stack), &patch); err != nil {
		return fmt.Errorf("recording the move on the stack: %w", err)
	}
	p.memory.moving = kept
	return nil
}
