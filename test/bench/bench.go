package main

import (
	"context"
	"fmt"
	"os"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// stepTimeout ends a step that hangs.
const stepTimeout = 15 * time.Minute

// bench is one run on one cluster.
type bench struct {
	size size
	// profiles is the folder for profiles of the churn, or empty for none.
	profiles string
	cluster  *sandbox.Cluster
	results  *results

	informerSync   time.Duration
	manager, kueue sandbox.Process
	// kueueSettled says that Kueue had finished with the seeded Workloads before churn began.
	kueueSettled bool
	kueueAtEnd   usage
	// managerStarted is when the manager last started, with the Workloads in place.
	managerStarted time.Time
}

type step struct {
	name string
	run  func(context.Context) error
	// lasts is the time that the step takes by design.
	lasts time.Duration
}

func (b *bench) measurement(churn time.Duration) []step {
	return []step{
		{name: "Applying the stack", run: b.measureStack},
		{name: "Stopping Kueue and the manager", run: b.stopControllers},
		{name: "Seeding etcd", run: b.seed},
		{name: "Starting Kueue as a standby", run: b.startKueue},
		{name: "Writing the counts of the queues", run: b.seedQueueStatus},
		{name: "Syncing bare informers, a reflector and the Watcher", run: b.measureReaders},
		{name: "Running kubectl and the plugin", run: b.measureCommands},
		{name: "Starting the manager", run: b.measureColdStart},
		{name: "Letting Kueue lead", run: b.letKueueLead},
		{name: "Churning", run: func(ctx context.Context) error { return b.measureChurn(ctx, churn) }, lasts: churn},
		{name: "Coming to rest", run: b.measureRest},
		{name: "Totalling", run: b.measureTotals},
	}
}

func (b *bench) run(ctx context.Context, steps []step) error {
	var err error
	b.cluster, err = sandbox.Start(ctx, sandbox.Options{Kueue: true, Operator: true, Audit: true, Progress: os.Stderr})
	if err != nil {
		return err
	}
	defer b.cluster.Stop()
	for _, step := range steps {
		stepCtx, cancel := context.WithTimeout(ctx, step.lasts+stepTimeout)
		done := programs.Step(os.Stderr, "%s", step.name)
		err := step.run(stepCtx)
		done()
		cancel()
		if err != nil {
			b.cluster.KeepDir()
			return fmt.Errorf("%s (logs are in %s): %w", step.name, b.cluster.LogsDir(), err)
		}
	}
	return nil
}

// metrics allows for the moment that the scraper's new role takes to count.
func (b *bench) metrics(ctx context.Context) (metrics sandbox.Metrics, err error) {
	err = b.cluster.WaitFor(ctx, "the manager's metrics", func(ctx context.Context) (err error) {
		metrics, err = b.cluster.OperatorMetrics(ctx)
		return err
	})
	return metrics, err
}

func (b *bench) stopControllers(ctx context.Context) error {
	if err := b.scale(ctx, sandbox.OperatorNamespace, sandbox.OperatorDeployment, 0); err != nil {
		return err
	}
	if b.profiles != "" {
		if err := b.serveProfiles(ctx); err != nil {
			return err
		}
	}
	return b.scale(ctx, sandbox.KueueNamespace, sandbox.KueueDeployment, 0)
}

func (b *bench) scale(ctx context.Context, namespace, deployment string, replicas int32) error {
	scale := &autoscalingv1.Scale{ObjectMeta: metav1.ObjectMeta{Name: deployment}, Spec: autoscalingv1.ScaleSpec{Replicas: replicas}}
	if _, err := b.cluster.Clientset.AppsV1().Deployments(namespace).UpdateScale(ctx, deployment, scale, metav1.UpdateOptions{}); err != nil {
		return err
	}
	return b.cluster.WaitForRollout(ctx, namespace, deployment)
}

func (b *bench) start(ctx context.Context, namespace, deployment string) (sandbox.Process, error) {
	if err := b.scale(ctx, namespace, deployment, 1); err != nil {
		return sandbox.Process{}, err
	}
	processes, err := b.cluster.Processes(ctx, namespace, deployment)
	if err == nil && len(processes) == 0 {
		err = fmt.Errorf("%s stopped as soon as it was ready", deployment)
	}
	if err != nil {
		return sandbox.Process{}, err
	}
	return processes[0], nil
}

// watchStack calls done with the stack now and after each change, until it returns true or the context ends.
func (b *bench) watchStack(ctx context.Context, done func(*v1alpha1.KueueStack) bool) error {
	for ctx.Err() == nil {
		changes, err := b.cluster.Client.Watch(ctx, &v1alpha1.KueueStackList{})
		if err != nil {
			return err
		}
		for event := range changes.ResultChan() {
			if stack, ok := event.Object.(*v1alpha1.KueueStack); ok && done(stack) {
				changes.Stop()
				return nil
			}
		}
	}
	return ctx.Err()
}

func (b *bench) stack(ctx context.Context) (*v1alpha1.KueueStack, error) {
	stack := &v1alpha1.KueueStack{}
	return stack, b.cluster.Client.Get(ctx, client.ObjectKey{Name: stackName}, stack)
}

// writesSince returns what the manager has written since then. Dry runs store nothing and are left out.
func (b *bench) writesSince(since time.Time) ([]sandbox.Write, error) {
	all, err := b.cluster.AuditedWrites()
	var writes []sandbox.Write
	for _, write := range all {
		if write.User == sandbox.OperatorUser && !write.DryRun && !write.Time.Before(since) {
			writes = append(writes, write)
		}
	}
	return writes, err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
