package harness

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

// These limits are generous, for starved machines.
const (
	// Timeout is how long Eventually waits.
	Timeout = 75 * time.Second
	// InstallTimeout allows for Argo CD to install all of Kueue.
	InstallTimeout = 2 * Timeout
)

// Eventually polls until check returns nil.
func (e *Env) Eventually(what string, check func() error) {
	e.T.Helper()
	e.EventuallyWithin(Timeout, what, check)
}

// EventuallyWithin is Eventually with another limit.
func (e *Env) EventuallyWithin(limit time.Duration, what string, check func() error) {
	e.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	e.Must(e.WaitFor(ctx, what, func(context.Context) error { return check() }))
}

// Consistently fails if check returns an error at any poll during the period.
func (e *Env) Consistently(period time.Duration, what string, check func() error) {
	e.T.Helper()
	for end := time.Now().Add(period); ; time.Sleep(250 * time.Millisecond) {
		if err := check(); err != nil {
			e.T.Fatalf("expected %s for %s: %v", what, period, err)
		}
		if time.Now().After(end) {
			return
		}
	}
}

// WaitGone waits until an object no longer exists.
func (e *Env) WaitGone(object client.Object) {
	e.T.Helper()
	e.Eventually(fmt.Sprintf("%T %s to go", object, object.GetName()), func() error {
		if err := e.Client.Get(e.T.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("it exists, with finalizers %v", object.GetFinalizers())
	})
}

// WaitStack waits until a stack has a condition for its current generation. An empty reason matches any.
func (e *Env) WaitStack(name, conditionType string, status metav1.ConditionStatus, reason string) *v1alpha1.KueueStack {
	e.T.Helper()
	return e.WaitStackWithin(Timeout, name, conditionType, status, reason)
}

// WaitStackWithin is WaitStack with another limit.
func (e *Env) WaitStackWithin(limit time.Duration, name, conditionType string, status metav1.ConditionStatus, reason string) *v1alpha1.KueueStack {
	e.T.Helper()
	var stack *v1alpha1.KueueStack
	e.EventuallyWithin(limit, fmt.Sprintf("stack %s to have %s=%s %s", name, conditionType, status, reason), func() error {
		stack = &v1alpha1.KueueStack{}
		if err := e.Client.Get(e.T.Context(), client.ObjectKey{Name: name}, stack); err != nil {
			return err
		}
		got := meta.FindStatusCondition(stack.Status.Conditions, conditionType)
		if got != nil && got.ObservedGeneration == stack.Generation && got.Status == status && (reason == "" || got.Reason == reason) {
			return nil
		}
		seen := fmt.Sprintf("at generation %d it has:", stack.Generation)
		for _, c := range stack.Status.Conditions {
			seen += fmt.Sprintf("\n  %s=%s %s (generation %d): %s", c.Type, c.Status, c.Reason, c.ObservedGeneration, c.Message)
		}
		return errors.New(seen)
	})
	return stack
}

// WaitStarted waits until Kueue has unsuspended a Job.
func (e *Env) WaitStarted(job *batchv1.Job) {
	e.T.Helper()
	e.Eventually("Job "+job.Name+" to start", func() error {
		if e.Get(job); ptr.Deref(job.Spec.Suspend, false) {
			return errors.New("it is suspended")
		}
		return nil
	})
}

// WorkloadOf waits for the Workload that Kueue makes for an object, which must have been created or read.
func (e *Env) WorkloadOf(owner client.Object) *kueue.Workload {
	e.T.Helper()
	var found *kueue.Workload
	e.Eventually("the Workload of "+owner.GetName(), func() error {
		var workloads kueue.WorkloadList
		if err := e.Client.List(e.T.Context(), &workloads, client.InNamespace(owner.GetNamespace())); err != nil {
			return err
		}
		for _, workload := range workloads.Items {
			for _, reference := range workload.OwnerReferences {
				if reference.UID == owner.GetUID() {
					found = &workload
					return nil
				}
			}
		}
		return errors.New("there is none")
	})
	return found
}

// WaitInLine waits until a new job would be ordered after this one. Kueue's timestamps count whole seconds.
func (e *Env) WaitInLine(job *batchv1.Job) {
	e.T.Helper()
	time.Sleep(time.Until(e.WorkloadOf(job).CreationTimestamp.Add(time.Second)))
}

// OperatorProcess waits for a ready pod of the operator, and returns the process of the first.
func (e *Env) OperatorProcess() sandbox.Process {
	e.T.Helper()
	return e.firstProcess(sandbox.OperatorNamespace, sandbox.OperatorDeployment)
}

// KueueProcess is OperatorProcess for Kueue's controller.
func (e *Env) KueueProcess() sandbox.Process {
	e.T.Helper()
	return e.firstProcess(sandbox.KueueNamespace, sandbox.KueueDeployment)
}

func (e *Env) firstProcess(namespace, deployment string) sandbox.Process {
	e.T.Helper()
	var processes []sandbox.Process
	e.Eventually("a ready pod of "+deployment, func() (err error) {
		if processes, err = e.Processes(e.T.Context(), namespace, deployment); err == nil && len(processes) == 0 {
			return errors.New("there is none")
		}
		return err
	})
	return processes[0]
}
