// Package install keeps the Argo CD Application of a stack, and says whether Kueue and KueueViz work.
//
// It is not a controller of its own: the stack's controller calls it and writes the status. A pass gathers
// facts from caches, decides on them without a client, and then makes at most a few writes.
package install

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/stack/application"
)

// Installer serves every stack. It is safe for concurrent use.
type Installer struct {
	// client needs no discovery, so it works before, while and after the CRDs that it uses come and go.
	client            dynamic.Interface
	watches           *watches
	probe             *probe
	operatorNamespace string
	// hub is nil if the Applications are in this cluster.
	hub *Hub
	id  atomic.Pointer[string]
}

// Result is the installation's part of a stack's status.
type Result struct {
	// Conditions holds those of ApplicationSynced, KueueAvailable and KueueVizAvailable that apply.
	Conditions []metav1.Condition
	// KueueAvailable says that Kueue's objects may be written and pruned.
	KueueAvailable bool
	KueueVersion   string
	Findings       []v1alpha1.Finding
	// Stall is why the Application is left alone until a person acts, or nil.
	Stall *Stall
	// RequeueAfter is when to call again even if nothing changes, or zero.
	RequeueAfter time.Duration
}

// Stall is a reason and message for the Stalled condition.
type Stall struct{ Reason, Message string }

func (r *Result) requeue(after time.Duration) {
	if after > 0 && (r.RequeueAfter == 0 || after < r.RequeueAfter) {
		r.RequeueAfter = after
	}
}

// Setup returns an Installer whose watches start with its Source. hub may be nil.
func Setup(mgr ctrl.Manager, watcher *observe.Watcher, operatorNamespace string, hub *Hub) (*Installer, error) {
	client, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("creating the installer's client: %w", err)
	}
	metadataClient, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("creating the installer's metadata client: %w", err)
	}
	return &Installer{
		client:            client,
		watches:           newWatches(client, metadataClient, watcher, hub),
		probe:             &probe{send: dryRunCreate(client)},
		operatorNamespace: operatorNamespace,
		hub:               hub,
	}, nil
}

// Source enqueues every stack when something that a Result depends on changes. One controller must watch it.
func (i *Installer) Source() source.Source { return source.Func(i.watches.start) }

// Recheck forgets that Kueue's webhook answered. Call it when a write suggests otherwise.
func (i *Installer) Recheck() { i.probe.expire() }

// Reconcile brings the Application in line with a valid stack, unless that is suspended.
// stacks is every stack in the cluster. The Result is usable even with an error.
func (i *Installer) Reconcile(ctx context.Context, stack *v1alpha1.KueueStack, stacks []*v1alpha1.KueueStack) (Result, error) {
	return i.pass(ctx, stack, stacks, !stack.Spec.Suspend)
}

// Observe is Reconcile for a stack that is invalid or being deleted. It writes only what keeps Kueue's CRDs from being pruned.
func (i *Installer) Observe(ctx context.Context, stack *v1alpha1.KueueStack, stacks []*v1alpha1.KueueStack) (Result, error) {
	return i.pass(ctx, stack, stacks, false)
}

func (i *Installer) pass(ctx context.Context, stack *v1alpha1.KueueStack, stacks []*v1alpha1.KueueStack, write bool) (Result, error) {
	f, err := i.gather(ctx, stack, stacks)
	if err != nil {
		return lastResult(stack), err
	}
	result := Result{KueueVersion: f.kueueVersion()}
	if f.install != nil {
		var synced metav1.Condition
		synced, err = i.keepApplication(ctx, f, write, &result)
		result.Conditions = append(result.Conditions, synced)
	}

	available, settled := kueueAbsence(f)
	if settled {
		i.probe.expire()
	} else {
		validFor, answer := i.probe.answer(ctx, f.kueueIdentity(), f.now)
		available = kueueAvailability(f, answer)
		result.requeue(validFor)
	}
	result.KueueAvailable = available.Status == metav1.ConditionTrue
	result.Conditions = append(result.Conditions, available)
	if f.install != nil && f.install.KueueViz != nil {
		result.Conditions = append(result.Conditions, vizAvailability(f))
	}

	var graceLeft time.Duration
	result.Findings, graceLeft = findings(f)
	result.requeue(graceLeft)
	return result, err
}

// lastResult repeats the stack's status, so that a failed read changes nothing in it. It permits no write.
func lastResult(stack *v1alpha1.KueueStack) Result {
	result := Result{KueueVersion: stack.Status.KueueVersion}
	types := []string{v1alpha1.ConditionKueueAvailable}
	if install := stack.Spec.Install; install != nil {
		types = append(types, v1alpha1.ConditionApplicationSynced)
		if install.KueueViz != nil {
			types = append(types, v1alpha1.ConditionKueueVizAvailable)
		}
	}
	for _, conditionType := range types {
		last := metav1.Condition{
			Type: conditionType, Status: metav1.ConditionUnknown,
			Reason: v1alpha1.ReasonInstallNotObserved, Message: "The installation could not be read; the operator's log says why.",
		}
		if old := meta.FindStatusCondition(stack.Status.Conditions, conditionType); old != nil && old.ObservedGeneration == stack.Generation {
			last.Status, last.Reason, last.Message = old.Status, old.Reason, old.Message
		}
		result.Conditions = append(result.Conditions, last)
	}
	return result
}

// protect keeps Kueue's CRDs from being pruned, and KueueViz's backend from being reached. Both come before a write
// of the Application, and go on while a stall leaves it alone. It returns what keeps the CRDs unprotected.
func (i *Installer) protect(ctx context.Context, f *facts, write bool, result *Result) error {
	installs := f.holdsApplication() || write && result.Stall == nil && f.hasArgoCD
	if !installs || f.stack.Spec.Suspend {
		return nil
	}
	if write && f.installer() == f.stack.Name {
		f.vizPolicyErr = i.keepVizPolicy(ctx, f)
	}
	guardErr := i.guardCRDs(ctx, f)
	if err := errors.Join(ctrlclient.IgnoreNotFound(f.vizPolicyErr), guardErr); err != nil {
		log.FromContext(ctx).Error(err, "Cannot protect the installation")
	}
	// No watch tells when a right is granted.
	if f.vizPolicyErr != nil || guardErr != nil {
		result.requeue(unwatchedInterval)
	}
	return guardErr
}

// keepApplication carries out the plan for the Application, and returns ApplicationSynced.
func (i *Installer) keepApplication(ctx context.Context, f *facts, write bool, result *Result) (metav1.Condition, error) {
	if result.Stall = stall(f); result.Stall == nil && f.hubErr != nil {
		return hubUnreachable(f), nil //nolint:nilerr // The condition reports it, and the queues must go on.
	}
	guardErr := i.protect(ctx, f, write, result)
	if result.Stall != nil {
		// An Application of someone else is not watched.
		if result.Stall.Reason == v1alpha1.ReasonOwnershipConflict {
			result.requeue(unwatchedInterval)
		}
		return notSynced(result.Stall.Reason, "%s", result.Stall.Message), nil
	}
	switch {
	case !f.hasArgoCD:
		return notSynced(v1alpha1.ReasonArgoCDNotFound,
			"The cluster has no CRD %s. Install Argo CD, or remove spec.install to use a Kueue that something else manages.", applicationCRD), nil
	case f.live != nil && f.live.GetDeletionTimestamp() != nil:
		return notSynced(v1alpha1.ReasonApplicationDeleting, "%s", deletionProgress(f)), nil
	case guardErr != nil:
		return crdsNotProtected(f, guardErr), nil
	}
	rendered, err := application.Render(f.stack, i.operatorNamespace, f.observed())
	if err != nil {
		// Validation has reported it, and trying again cannot help.
		return notSynced(v1alpha1.ReasonApplicationNotApplied, "The Application cannot be rendered: %v.", err), nil
	}
	change, err := planChange(rendered, f.live)
	switch {
	case err != nil:
		return notSynced(v1alpha1.ReasonApplicationNotApplied, "The Application cannot be compared: %v.", err), err
	case change != nil && !write:
		return notSynced(v1alpha1.ReasonApplicationNotApplied, "%s differs from the spec, and is not written while the stack is suspended, invalid or being deleted.", f.reference()), nil
	case change != nil:
		return i.apply(ctx, f, change, result)
	case write:
		err = i.wakeArgoCD(ctx, f, result)
	}
	return applicationSynced(f), err
}
