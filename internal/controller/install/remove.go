package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/application"
)

// +kubebuilder:rbac:groups=argoproj.io,resources=applications,verbs=delete

// cascadeFinalizer makes Argo CD delete what an Application installed, except CRDs. It may have a suffix.
const cascadeFinalizer = "resources-finalizer.argocd.argoproj.io"

// gatherForRemoval fails while a hub is away, or the stack would go and leave its Application behind.
func (i *Installer) gatherForRemoval(ctx context.Context, stack *v1alpha1.KueueStack) (*facts, error) {
	f, err := i.gather(ctx, stack, nil)
	if err == nil && f.hubErr != nil {
		return nil, fmt.Errorf("%s is not known: %s", f.reference(), strings.TrimSuffix(quoted(f.hubErr.Error()), "."))
	}
	return f, err
}

// Owns reports whether deleting the stack with policy Delete would remove Kueue.
func (i *Installer) Owns(ctx context.Context, stack *v1alpha1.KueueStack) (bool, error) {
	f, err := i.gatherForRemoval(ctx, stack)
	return err == nil && f.holdsApplication(), err
}

// Removing reports whether the stack's Application is being deleted, so that Kueue may already be gone.
func (i *Installer) Removing(ctx context.Context, stack *v1alpha1.KueueStack) (bool, error) {
	f, err := i.gatherForRemoval(ctx, stack)
	return err == nil && f.holdsApplication() && f.live.GetDeletionTimestamp() != nil, err
}

// Remove deletes the stack's Application, and with it Kueue. Call it only when the queues are gone, because
// their finalizers need Kueue. It returns what it waits for, or "" when nothing is left.
func (i *Installer) Remove(ctx context.Context, stack *v1alpha1.KueueStack) (waiting string, err error) {
	f, err := i.gatherForRemoval(ctx, stack)
	switch {
	case err != nil:
		return "The Application cannot be read.", err
	case f.install == nil:
		return "", nil
	case !f.holdsApplication():
		return "", i.removeVizPolicy(ctx, f)
	case f.live.GetDeletionTimestamp() != nil:
		return deletionProgress(f), nil
	case stack.Spec.Suspend:
		return f.reference() + " is not deleted while the stack is suspended.", nil
	}
	// After a conflict the watch brings the newer Application, and another call.
	err = i.delete(ctx, f)
	i.hub.note(applicationName(f.install), nil, err)
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return f.reference() + " cannot be deleted.", fmt.Errorf("deleting %s: %w", f.reference(), err)
	}
	return deletionProgress(f), nil
}

func (i *Installer) delete(ctx context.Context, f *facts) error {
	applications, live := i.applications(f.install), f.live
	if needsCascade(f) {
		var err error
		live, err = mergePatch(ctx, applications, live.GetName(), map[string]any{"metadata": map[string]any{
			"resourceVersion": live.GetResourceVersion(),
			"finalizers":      append(live.GetFinalizers(), cascadeFinalizer),
		}})
		if err != nil {
			return err
		}
	}
	log.FromContext(ctx).Info("Deleting the Application", "application", application.Origin(f.install))
	return applications.Delete(ctx, live.GetName(), *metav1.NewRVDeletionPrecondition(live.GetResourceVersion()))
}

// needsCascade is false for an Application that never installed anything. Argo CD may be unable to finalize
// such a one, for the very reason that it could not sync it. It is also false for one that may have installed into
// another cluster, where Argo CD would delete that cluster's Kueue.
func needsCascade(f *facts) bool {
	if slices.ContainsFunc(f.live.GetFinalizers(), func(name string) bool { return strings.HasPrefix(name, cascadeFinalizer) }) ||
		!f.reachedHere(f.app.DestinationMark()) {
		return false
	}
	status := f.app.Status
	return f.live.Object["operation"] != nil || slices.ContainsFunc(f.controllers, f.isOurs) ||
		(status != nil && (status.OperationState != nil || len(status.Resources) > 0))
}

func deletionProgress(f *facts) string {
	message := fmt.Sprintf("Argo CD is deleting %s and what it installed.", f.reference())
	if f.app.Status != nil {
		if text := argoError(f.app.Status, "DeletionError"); text != "" {
			message += " It reports: " + quoted(text)
		}
	}
	return message
}
