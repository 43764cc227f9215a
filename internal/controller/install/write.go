package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/render/application"
)

// +kubebuilder:rbac:groups=argoproj.io,resources=applications,verbs=create;patch
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=patch,resourceNames=admissionchecks.kueue.x-k8s.io;clusterqueues.kueue.x-k8s.io;cohorts.kueue.x-k8s.io;localqueues.kueue.x-k8s.io;multikueueclusters.kueue.x-k8s.io;multikueueconfigs.kueue.x-k8s.io;provisioningrequestconfigs.kueue.x-k8s.io;resourceflavors.kueue.x-k8s.io;topologies.kueue.x-k8s.io;workloadpriorityclasses.kueue.x-k8s.io;workloads.kueue.x-k8s.io

const (
	// unwatchedInterval is how often something is looked at that no watch reports.
	unwatchedInterval = 15 * time.Second
	// conflictInterval covers a conflict on an Application that is not yet labelled, and so not yet watched.
	conflictInterval = time.Second

	syncOptionsAnnotation = "argocd.argoproj.io/sync-options"
	neverPrune            = "Prune=false"
)

// guardedKinds are those whose CRDs the operator may patch.
var guardedKinds = []string{
	"admissionchecks", "clusterqueues", "cohorts", "localqueues", "multikueueclusters", "multikueueconfigs",
	"provisioningrequestconfigs", "resourceflavors", "topologies", "workloadpriorityclasses", "workloads",
}

func (i *Installer) applications(install *v1alpha1.Install) dynamic.ResourceInterface {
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
	// Before the change, since a change of source is what could prune them.
	if err := i.guardCRDs(ctx, f); err != nil {
		return nil, err
	}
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

// tend looks after an Application that is as rendered.
func (i *Installer) tend(ctx context.Context, f *facts, result *Result) error {
	var errs []error
	if wait, failed := untilRetry(f); failed && wait > 0 {
		result.requeue(wait)
	} else if failed {
		errs = append(errs, i.retrySync(ctx, f))
	}
	// Not while a sync runs, which may be writing the same CRDs.
	if isSynced(f) {
		errs = append(errs, i.guardCRDs(ctx, f))
	}
	return errors.Join(errs...)
}

// retrySync removes the record of the failed sync, which is all that keeps Argo CD from starting another.
// Unlike a sync that is asked for, the automatic one still respects the project's sync windows.
func (i *Installer) retrySync(ctx context.Context, f *facts) error {
	_, err := mergePatch(ctx, i.applications(f.install), f.live.GetName(), map[string]any{
		"metadata": map[string]any{
			"resourceVersion": f.live.GetResourceVersion(),
			"annotations":     map[string]any{application.RefreshAnnotation: "normal"},
		},
		"status": map[string]any{"operationState": nil},
	})
	if err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("retrying the sync of %s: %w", f.reference(), err)
	}
	return nil
}

// guardCRDs tells Argo CD never to prune Kueue's CRDs, which would take every queue and Workload with them.
// The chart has no value for this.
func (i *Installer) guardCRDs(ctx context.Context, f *facts) error {
	if i.guardForbidden.Load() {
		return nil
	}
	for _, kind := range guardedKinds {
		name := kind + kueueCRDSuffix
		options, exists := f.kueueCRDs[name]
		if !exists || slices.Contains(strings.Split(options, ","), neverPrune) {
			continue
		}
		annotations := map[string]any{syncOptionsAnnotation: strings.TrimPrefix(options+","+neverPrune, ",")}
		_, err := mergePatch(ctx, i.client.Resource(crdResource), name, map[string]any{"metadata": map[string]any{"annotations": annotations}})
		if apierrors.IsForbidden(err) {
			// The OLM bundle does not grant this, since OLM wants no operator to write CRDs.
			i.guardForbidden.Store(true)
			log.FromContext(ctx).Info("Not allowed to keep Kueue's CRDs from being pruned", "crd", name)
			return nil
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("keeping CRD %s from being pruned: %w", name, err)
		}
	}
	return nil
}
