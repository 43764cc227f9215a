package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// churnPeriod is how often one admitted job finishes and another is submitted.
const churnPeriod = 200 * time.Millisecond

// churn finishes the job that has been admitted longest and submits a new one, over and over, until the deadline.
// It returns how many it replaced.
func (b *bench) churn(ctx context.Context, deadline time.Time) (int, error) {
	admitted, stop, err := b.admissions(ctx)
	if err != nil {
		return 0, err
	}
	defer stop()
	ticker := time.NewTicker(churnPeriod)
	defer ticker.Stop()
	replaced := 0
	finishing, ctx := errgroup.WithContext(ctx)
	for ; time.Now().Before(deadline) && ctx.Err() == nil; <-ticker.C {
		select {
		case job, open := <-admitted:
			if !open {
				return replaced, errors.Join(context.Cause(ctx), errors.New("the API server ended the watch of admissions, as it does after 30 to 60 minutes"))
			}
			var next client.Object = b.size.workload(b.size.seeded() + replaced)
			if b.size.jobs {
				next = b.size.job(b.size.seeded() + replaced)
			}
			finishing.Go(func() error { return b.finish(ctx, job, deadline) })
			if err := b.cluster.Client.Create(ctx, next); err != nil {
				return replaced, errors.Join(err, context.Cause(ctx))
			}
			replaced++
		default:
		}
	}
	return replaced, errors.Join(ctx.Err(), finishing.Wait())
}

// finish lets a Job's pods succeed. For a Workload with no Job, it writes what Kueue would.
func (b *bench) finish(ctx context.Context, job client.Object, deadline time.Time) error {
	if batch, is := job.(*batchv1.Job); is {
		// A pod whose node is cordoned when the churn ends never runs.
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		if err := b.cluster.FinishJob(ctx, batch); time.Now().Before(deadline) {
			return err
		}
		return nil
	}
	patch := fmt.Appendf(nil, `[{"op":"add","path":"/status/conditions/-","value":%s}]`, mustJSON(finishedAt(metav1.Now())))
	return b.cluster.Client.Status().Patch(ctx, job, client.RawPatch(types.JSONPatchType, patch))
}

// admissions yields each admitted job once: those that were seeded, and then those that Kueue admits.
func (b *bench) admissions(ctx context.Context) (jobs <-chan client.Object, stop func(), err error) {
	var now kueue.WorkloadList
	if err := b.cluster.Client.List(ctx, &now, client.InNamespace(metav1.NamespaceSystem)); err != nil {
		return nil, nil, err
	}
	changes, err := b.cluster.Client.Watch(ctx, &now, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: now.ResourceVersion}})
	if err != nil {
		return nil, nil, err
	}
	admitted, seen := make(chan client.Object, 2*b.size.workloads), sets.New[string]()
	for i := range b.size.holders() {
		holder := b.size.workload(i)
		seen.Insert(holder.Name)
		admitted <- holder
	}
	go func() {
		defer close(admitted)
		for event := range changes.ResultChan() {
			workload, ok := event.Object.(*kueue.Workload)
			if !ok || event.Type == watch.Deleted || workload.Status.Admission == nil || seen.Has(workload.Name) {
				continue
			}
			seen.Insert(workload.Name)
			if owner := metav1.GetControllerOf(workload); owner != nil {
				admitted <- &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: workload.Namespace, Name: owner.Name}}
			} else {
				admitted <- workload
			}
		}
	}()
	return admitted, changes.Stop, nil
}

func (b *bench) measureChurn(ctx context.Context, period time.Duration) error {
	managerBefore, managerErr := usageOf(b.manager.PID)
	kueueBefore, kueueErr := usageOf(b.kueue.PID)
	if err := errors.Join(managerErr, kueueErr); err != nil {
		return err
	}
	var (
		replaced int
		delays   []time.Duration
	)
	deadline := time.Now().Add(period)
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { replaced, err = b.churn(groupCtx, deadline); return err })
	group.Go(func() (err error) { delays, err = b.probe(groupCtx, deadline); return err })
	group.Go(func() error { return b.changeNodes(groupCtx, deadline) })
	if b.profiles != "" {
		group.Go(func() error { return b.profile(groupCtx, period) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	manager, managerErr := usageOf(b.manager.PID)
	kueue, kueueErr := usageOf(b.kueue.PID)
	if err := errors.Join(managerErr, kueueErr); err != nil {
		return err
	}
	if len(delays) == 0 {
		return errors.New("no change was timed; give -churn more time")
	}
	during := manager.age - managerBefore.age
	b.results.note("Jobs that finish in a second of churn", fmt.Sprintf("%.1f", float64(replaced)/period.Seconds()))
	b.results.ratio("Cores used under churn, against Kueue's controller", cores(manager.cpu-managerBefore.cpu, during), cores(kueue.cpu-kueueBefore.cpu, during), 0.2)
	slices.Sort(delays)
	p99 := delays[int(math.Ceil(0.99*float64(len(delays))))-1]
	b.results.figure("From a change to its Blocked cause in status, p99", "≤ 2 s",
		fmt.Sprintf("%s (median of %d: %s)", elapsed(p99).text, len(delays), elapsed(delays[len(delays)/2]).text), p99 <= 2*time.Second)
	return nil
}
