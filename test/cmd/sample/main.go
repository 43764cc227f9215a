// Command sample writes the snapshot of a busy GPU cluster that the README starts with.
//
// It plays a day of twelve teams on the sandbox, so real Kueue decides every admission, placement and preemption. Only
// the timestamps are changed afterwards.
package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/internal/plugin/source"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

// restTime is how long Kueue is given to change its mind before the snapshot is taken.
const restTime = 15 * time.Second

func main() {
	ctrllog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := errors.New("give the file to write")
	if len(os.Args) == 2 {
		err = write(ctx, os.Args[1])
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "sample:", err)
		os.Exit(1)
	}
}

type stage struct{ *sandbox.Cluster }

// step is something that happens a while before takenAt. It returns when Kueue has reacted.
type step struct {
	ago   time.Duration
	about string
	play  func(context.Context) error
}

func write(ctx context.Context, path string) error {
	cluster, err := sandbox.Start(ctx, sandbox.Options{Kueue: true, KueueConfig: kueueConfig, Operator: true, Progress: os.Stdout})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	live, err := source.NewLive(cluster.Config, cluster.Client.RESTMapper(), func() {})
	if err != nil {
		return err
	}

	var played clock
	var snapshot, file bytes.Buffer
	for _, step := range append((&stage{cluster}).steps(),
		step{m, "Kueue comes to rest", func(context.Context) error { time.Sleep(restTime); return nil }},
		step{0, "the snapshot", func(ctx context.Context) error { _, err := live.WriteSnapshot(ctx, &snapshot); return err }},
	) {
		// Timestamps count whole seconds, so two steps must not share one.
		began := time.Now().Truncate(time.Second).Add(time.Second)
		time.Sleep(time.Until(began))
		played = append(played, moment{began, takenAt.Add(-step.ago)})
		fmt.Printf("%s  %s\n", takenAt.Add(-step.ago).Format("Mon 15:04"), step.about)
		if err := step.play(ctx); err != nil {
			return err
		}
	}
	compressed := gzip.NewWriter(&file)
	_, err = compressed.Write(played.retell(snapshot.Bytes()))
	if err := errors.Join(err, compressed.Close(), os.WriteFile(path, file.Bytes(), 0o644)); err != nil {
		return err
	}
	view, err := source.FromSnapshot(path, nil, func() {})
	if err != nil {
		return err
	}
	return check(view)
}

// check compares what why says of each job with the story. A job that would fit, and that Kueue has left waiting, fails it too.
func check(view *query.View) error {
	reasons := map[types.NamespacedName]string{}
	for _, j := range view.Diagnose().Jobs() {
		if j.Job.Kind == "Job" {
			reasons[types.NamespacedName{Namespace: j.Namespace, Name: j.Job.Name}] = j.Reason
		}
	}
	var errs []error
	for _, r := range runs() {
		name := client.ObjectKeyFromObject(r.Job)
		if reasons[name] != r.reason {
			errs = append(errs, fmt.Errorf("job %s has the reason %q, and the story wants %s", name, reasons[name], r.reason))
		}
		delete(reasons, name)
	}
	for name := range reasons {
		errs = append(errs, fmt.Errorf("job %s is not in the story", name))
	}
	return errors.Join(errs...)
}

func (s *stage) steps() []step {
	steps := s.changes()
	for _, r := range runs() {
		name := client.ObjectKeyFromObject(r.Job).String()
		steps = append(steps, step{r.submitted, name + " is submitted", func(ctx context.Context) error { return s.submit(ctx, r) }})
		if r.ended > 0 {
			steps = append(steps, step{r.ended, name + " ends", func(ctx context.Context) error { return s.end(ctx, r) }})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(b.ago, a.ago) })
	return steps
}

func (s *stage) submit(ctx context.Context, r run) error {
	if err := s.Client.Create(ctx, r.Job); err != nil {
		return err
	}
	if !r.starts() {
		return s.awaitWorkload(ctx, r.Job, false)
	}
	return s.WaitFor(ctx, r.Name+" to start", func(ctx context.Context) error {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(r.Job), r.Job); err != nil {
			return err
		}
		if ready := r.Status.Ready; ready == nil || *ready < *r.Spec.Parallelism {
			return errors.New("its pods are not ready")
		}
		return nil
	})
}

func (s *stage) end(ctx context.Context, r run) error {
	var err error
	if r.fails {
		var pods corev1.PodList
		err = s.Client.List(ctx, &pods, client.InNamespace(r.Namespace), client.MatchingLabels{batchv1.JobNameLabel: r.Name})
		for i := range pods.Items {
			err = errors.Join(err, s.Client.Status().Patch(ctx, &pods.Items[i], client.RawPatch(types.MergePatchType, []byte(`{"status":{"phase":"Failed"}}`))))
		}
	} else {
		err = s.FinishJob(ctx, r.Job)
	}
	if err != nil {
		return err
	}
	return s.awaitWorkload(ctx, r.Job, true)
}

func (s *stage) awaitWorkload(ctx context.Context, job *batchv1.Job, finished bool) error {
	return s.WaitFor(ctx, "the Workload of "+job.Name, func(ctx context.Context) error {
		var list kueue.WorkloadList
		if err := s.Client.List(ctx, &list, client.InNamespace(job.Namespace), client.MatchingLabels{"kueue.x-k8s.io/job-uid": string(job.UID)}); err != nil {
			return err
		}
		if len(list.Items) == 0 || meta.IsStatusConditionTrue(list.Items[0].Status.Conditions, kueue.WorkloadFinished) != finished {
			return errors.New("it has not caught up with the Job")
		}
		return nil
	})
}
