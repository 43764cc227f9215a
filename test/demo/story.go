package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/demo/platform"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

type demo struct{ *sandbox.Cluster }

func gpus(count string) harness.JobOption {
	return harness.Requests("cpu", "2", "nvidia.com/gpu", count)
}

var (
	pretrain = harness.Job("research", "pretrain", "training", harness.Pods(2), gpus("3"))
	nightly  = harness.Job("analytics", "nightly-report", "batch", harness.Pods(3))

	// waiting is submitted once pretrain runs.
	waiting = []struct {
		job           *batchv1.Job
		about, reason string
	}{
		{harness.Job("research", "finetune", "training", gpus("4")), "4 GPUs, while 2 are free", v1alpha1.ReasonWaitingForQuota},
		{harness.Job("research", "evaluate", "trainig", gpus("1")), "a typo in the queue's name", v1alpha1.ReasonLocalQueueNotFound},
		{nightly, "3 pods of 1 CPU, in a queue of 2", v1alpha1.ReasonExceedsMaxQuota},
		{harness.Job("analytics", "embed", "batch", gpus("1")), "a GPU, in a queue that has none", v1alpha1.ReasonResourceNotCovered},
	}
)

func (d *demo) install(ctx context.Context) error {
	heading("One object describes the platform")
	fmt.Print(platform.Stack(d.Cluster))
	heading("Argo CD installs Kueue, and the operator adds the queues")
	if err := platform.Install(ctx, d.Cluster, os.Stdout); err != nil {
		return err
	}
	return errors.Join(
		d.kubectl(ctx, "get", "kueuestack"),
		d.kubectl(ctx, "get", "application", "-n", sandbox.ArgoCDNamespace),
		d.kubectl(ctx, "get", "localqueues", "-A"),
	)
}

func (d *demo) submit(ctx context.Context) error {
	heading("Five jobs arrive, and one starts")
	fmt.Printf("%-26s %s\n", client.ObjectKeyFromObject(pretrain), "6 of the 8 GPUs")
	if err := d.Client.Create(ctx, pretrain); err != nil {
		return err
	}
	if err := d.waitUntilStarted(ctx, pretrain); err != nil {
		return err
	}
	for _, w := range waiting {
		fmt.Printf("%-26s %s\n", client.ObjectKeyFromObject(w.job), w.about)
		if err := d.Client.Create(ctx, w.job); err != nil {
			return err
		}
	}
	for _, w := range waiting {
		if _, err := d.diagnosis(ctx, w.reason); err != nil {
			return err
		}
	}
	return d.kubectl(ctx, "get", "jobs", "-A")
}

func (d *demo) explain(ctx context.Context) error {
	heading("The stack stays Ready, and its conditions tell busy from broken")
	if err := d.kubectl(ctx, "get", "kueuestack"); err != nil {
		return err
	}
	stack, err := d.stack(ctx)
	if err != nil {
		return err
	}
	fmt.Println()
	for _, c := range stack.Status.Conditions {
		fmt.Printf("  %-18s %-7s %s\n", c.Type, c.Status, c.Reason)
	}
	heading("Why each job waits")
	return errors.Join(
		d.kubectl(ctx, "kueuestack", "why", "-A"),
		d.kubectl(ctx, "kueuestack", "why", "job/"+nightly.Name, "-n", nightly.Namespace),
	)
}

func (d *demo) fix(ctx context.Context) error {
	heading("The suggested patch starts " + nightly.Name)
	diagnosis, err := d.diagnosis(ctx, v1alpha1.ReasonExceedsMaxQuota)
	if err != nil {
		return err
	}
	if diagnosis.Fix == nil || diagnosis.Fix.Patch == nil {
		return fmt.Errorf("the diagnosis has no patch: %+v", diagnosis)
	}
	patch := diagnosis.Fix.Patch
	if err := d.kubectl(ctx, "patch", "kueuestack", patch.Target.Name, "--type", patch.Type, "--patch", patch.Body); err != nil {
		return err
	}
	if err := d.waitUntilStarted(ctx, nightly); err != nil {
		return err
	}
	return d.kubectl(ctx, "get", "jobs", "-n", nightly.Namespace)
}

func (d *demo) stack(ctx context.Context) (*v1alpha1.KueueStack, error) {
	stack := &v1alpha1.KueueStack{}
	return stack, d.Client.Get(ctx, client.ObjectKey{Name: platform.StackName}, stack)
}

// diagnosis waits until the stack's status gives a reason.
func (d *demo) diagnosis(ctx context.Context, reason string) (found v1alpha1.Diagnosis, err error) {
	err = d.WaitFor(ctx, "the diagnosis "+reason, func(ctx context.Context) error {
		stack, err := d.stack(ctx)
		if err != nil {
			return err
		}
		diagnoses := stack.Status.Diagnoses
		i := slices.IndexFunc(diagnoses, func(d v1alpha1.Diagnosis) bool { return d.Reason == reason })
		if i < 0 {
			return fmt.Errorf("the stack has %+v", diagnoses)
		}
		found = diagnoses[i]
		return nil
	})
	return found, err
}

func (d *demo) waitUntilStarted(ctx context.Context, job *batchv1.Job) error {
	return d.WaitFor(ctx, job.Name+" to start", func(ctx context.Context) error {
		if err := d.Client.Get(ctx, client.ObjectKeyFromObject(job), job); err != nil {
			return err
		}
		if ready := job.Status.Ready; ready == nil || *ready < *job.Spec.Parallelism {
			return errors.New("its pods are not ready")
		}
		return nil
	})
}
