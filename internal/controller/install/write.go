package install

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/application"
)

// +kubebuilder:rbac:groups=argoproj.io,resources=applications,verbs=create;patch

const (
	// unwatchedInterval is how often something is looked at that no watch reports.
	unwatchedInterval = 15 * time.Second
	// conflictInterval covers a conflict on an Application that is not yet labelled, and so not yet watched.
	conflictInterval = time.Second
)

func (i *Installer) applications(install *v1alpha1.Install) dynamic.ResourceInterface {
	if i.hub != nil {
		return i.hub.applications(install.ArgoCD.Namespace)
	}
	return i.client.Resource(applicationResource).Namespace(install.ArgoCD.Namespace)
}

func mergePatch(ctx context.Context, objects dynamic.ResourceInterface, name string, patch map[string]any) (*unstructured.Unstructured, error) {
	data, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return objects.Patch(ctx, name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager})
}

// apply makes a change, and returns ApplicationSynced as it then is.
func (i *Installer) apply(ctx context.Context, f *facts, c *change, result *Result) (metav1.Condition, error) {
	applied, err := i.write(ctx, f, c)
	i.hub.note(applicationName(f.install), applied, err)
	switch {
	case apierrors.IsConflict(err):
		result.requeue(conflictInterval)
		return waitingForArgoCD(f), nil
	case apierrors.IsNotFound(err):
		result.requeue(unwatchedInterval)
		return notSynced(v1alpha1.ReasonArgoCDNotFound,
			"%s cannot be created: %v. Install Argo CD there, or name its namespace in spec.install.argoCD.namespace. %s",
			f.reference(), err, howToChange), nil
	case err != nil:
		return notSynced(v1alpha1.ReasonApplicationNotApplied, "%s cannot be written: %s", f.reference(), quoted(err.Error())),
			fmt.Errorf("applying %s: %w", f.reference(), err)
	}
	log.FromContext(ctx).Info("Applied the Application", "application", application.Origin(f.install), "version", f.install.Version)
	if err := f.readApplications([]*unstructured.Unstructured{applied}); err != nil {
		return waitingForArgoCD(f), err
	}
	return applicationSynced(f), nil
}

func (i *Installer) write(ctx context.Context, f *facts, c *change) (*unstructured.Unstructured, error) {
	applications := i.applications(f.install)
	if c.takeover != nil {
		patched, err := mergePatch(ctx, applications, c.desired.GetName(), c.takeover)
		if err != nil {
			return nil, err
		}
		c.desired.SetResourceVersion(patched.GetResourceVersion())
	}
	return applications.Apply(ctx, c.desired.GetName(), c.desired, metav1.ApplyOptions{FieldManager: v1alpha1.FieldManager, Force: true})
}

// wakeArgoCD asks for a refresh where Argo CD would not act by itself. It removes the record of a failed sync, which is
// all that keeps Argo CD from starting another. Unlike a sync that is asked for, that one respects the sync windows.
func (i *Installer) wakeArgoCD(ctx context.Context, f *facts, result *Result) error {
	patch := map[string]any{"metadata": map[string]any{
		"resourceVersion": f.live.GetResourceVersion(),
		"annotations":     map[string]any{application.RefreshAnnotation: "normal"},
	}}
	wait, needed := untilRetry(f)
	if needed {
		patch["status"] = map[string]any{"operationState": nil}
	} else {
		wait, needed = untilRefresh(f)
	}
	if !needed || wait > 0 {
		result.requeue(wait)
		return nil
	}
	patched, err := mergePatch(ctx, i.applications(f.install), f.live.GetName(), patch)
	i.hub.note(applicationName(f.install), patched, err)
	if err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("asking Argo CD to look at %s again: %w", f.reference(), err)
	}
	return nil
}
