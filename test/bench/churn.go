package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

const (
	// churnPeriod is how often one admitted job ends and another is submitted.
	churnPeriod = 200 * time.Millisecond
	probes      = 5
	probeLimit  = time.Minute
)

// churn ends the job that has been admitted longest and submits a new one, over and over, until the deadline.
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
	for ; time.Now().Before(deadline) && ctx.Err() == nil; <-ticker.C {
		select {
		case job, open := <-admitted:
			if !open {
				return replaced, errors.Join(ctx.Err(), errors.New("the API server ended the watch of admissions, as it does after 30 to 60 minutes"))
			}
			var next client.Object = b.size.workload(b.size.workloads + replaced)
			if b.size.distinct {
				next = b.size.job(b.size.workloads + replaced)
			}
			gone := b.cluster.Client.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground))
			if err := errors.Join(client.IgnoreNotFound(gone), b.cluster.Client.Create(ctx, next)); err != nil {
				return replaced, err
			}
			replaced++
		default:
		}
	}
	return replaced, ctx.Err()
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
	other := "Kueue's controller"
	if !b.kueueSettled {
		other += ", with a backlog from its start"
	}
	b.table.ratio(fmt.Sprintf("CPU while %.1f jobs a second end and as many arrive", float64(replaced)/during.Seconds()),
		cores(manager.cpu-managerBefore.cpu, during), cores(kueue.cpu-kueueBefore.cpu, during), other, 0.2)
	slices.Sort(delays)
	p99 := delays[int(math.Ceil(0.99*float64(len(delays))))-1]
	b.table.figure(fmt.Sprintf("From a change to its Blocked cause in status, p99 of %d", len(delays)),
		fmt.Sprintf("%s (median %s)", elapsed(p99).text, elapsed(delays[len(delays)/2]).text), "≤ 2 s", p99 <= 2*time.Second)
	return nil
}

// probe moves a few Workloads in and out of a queue that does not exist, and times how long the stack's status takes to say so.
func (b *bench) probe(ctx context.Context, deadline time.Time) ([]time.Duration, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var latest atomic.Pointer[v1alpha1.KueueStack]
	latest.Store(&v1alpha1.KueueStack{})
	go func() {
		// It ends with the context. Any other failure shows as a probe that never sees its change.
		_ = b.watchStack(ctx, func(stack *v1alpha1.KueueStack) bool { latest.Store(stack); return false })
	}()
	delays := make([][]time.Duration, probes)
	group, ctx := errgroup.WithContext(ctx)
	for p := range probes {
		group.Go(func() (err error) { delays[p], err = b.runProbe(ctx, p, deadline, &latest); return err })
	}
	err := group.Wait()
	return slices.Concat(delays...), err
}

func (b *bench) runProbe(ctx context.Context, p int, deadline time.Time, latest *atomic.Pointer[v1alpha1.KueueStack]) ([]time.Duration, error) {
	// It is too large ever to be admitted, so that its queue may always be changed.
	workload := b.size.workload(p)
	workload.Name, workload.Spec.PodSets[0].Count = fmt.Sprintf("probe-%d", p), 6000
	if err := b.cluster.Client.Create(ctx, workload); err != nil {
		return nil, err
	}
	var delays []time.Duration
	for lost := true; time.Now().Before(deadline); lost = !lost {
		queue := b.size.queue(p)
		if lost {
			queue = fmt.Sprintf("missing-%d", p)
		}
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"queueName":%q}}`, queue))
		if err := errors.Join(pause(ctx, rand.N(time.Second)), b.cluster.Client.Patch(ctx, workload, patch)); err != nil {
			return nil, err
		}
		changed := time.Now()
		for lacksQueue(latest.Load(), workload.Name) != lost {
			if time.Since(changed) > probeLimit {
				return nil, fmt.Errorf("status did not show the change to %s within %s", workload.Name, probeLimit)
			}
			if err := pause(ctx, 10*time.Millisecond); err != nil {
				return nil, err
			}
		}
		delays = append(delays, time.Since(changed))
	}
	return delays, nil
}

func lacksQueue(stack *v1alpha1.KueueStack, workload string) bool {
	return slices.ContainsFunc(stack.Status.Diagnoses, func(d v1alpha1.Diagnosis) bool {
		return d.Reason == v1alpha1.ReasonLocalQueueNotFound &&
			slices.ContainsFunc(d.Examples, func(example v1alpha1.ObjectReference) bool { return example.Name == workload })
	})
}
