package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// applyStack returns how long the stack took to turn Ready.
func (b *bench) applyStack(ctx context.Context) (time.Duration, error) {
	namespaces := []string{services}
	for i := range b.size.namespaces() {
		namespaces = append(namespaces, b.size.namespace(i))
	}
	for _, name := range namespaces {
		if err := b.cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			return 0, err
		}
	}
	started := time.Now()
	if err := b.cluster.Client.Create(ctx, b.size.stack()); err != nil {
		return 0, err
	}
	if err := b.watchStack(ctx, isReady); err != nil {
		return 0, err
	}
	took := time.Since(started)
	// Kueue marks the LocalQueues later, and would otherwise still be at it during churn.
	return took, b.cluster.WaitFor(ctx, "Kueue to mark every LocalQueue active", func(ctx context.Context) error {
		var queues kueue.LocalQueueList
		err := errors.Join(pause(ctx, time.Second), b.cluster.Client.List(ctx, &queues))
		for _, queue := range queues.Items {
			if !meta.IsStatusConditionTrue(queue.Status.Conditions, kueue.LocalQueueActive) {
				return fmt.Errorf("%s is not", queue.Name)
			}
		}
		return err
	})
}

func isReady(stack *v1alpha1.KueueStack) bool {
	return stack.Status.ObservedGeneration == stack.Generation && meta.IsStatusConditionTrue(stack.Status.Conditions, v1alpha1.ConditionReady)
}

func (b *bench) measureStack(ctx context.Context) error {
	took, err := b.applyStack(ctx)
	if err != nil {
		return err
	}
	b.results.note("The stack turns Ready", elapsed(took).text)

	edited := time.Now()
	stack := &v1alpha1.KueueStack{ObjectMeta: metav1.ObjectMeta{Name: stackName}}
	edit := `[{"op":"replace","path":"/spec/queues/0/quotas/0/nominalQuota/memory","value":"3Ti"}]`
	if err := b.cluster.Client.Patch(ctx, stack, client.RawPatch(types.JSONPatchType, []byte(edit))); err != nil {
		return err
	}
	if err := b.watchStack(ctx, func(s *v1alpha1.KueueStack) bool { return s.Generation == stack.Generation && isReady(s) }); err != nil {
		return err
	}
	writes, err := b.writesSince(edited)
	objects := 0
	for _, write := range writes {
		if write.Resource != "kueuestacks" && write.Resource != "events" {
			objects++
		}
	}
	b.results.figure("Queue objects written after editing one queue", "1", fmt.Sprint(objects), objects == 1)
	return err
}
