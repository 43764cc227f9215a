package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
)

const walkedCohort = `
flavors: [{name: $spot}, {name: $standard}]
queues:
- name: $capped
  cohortName: $team
  quotas: [{flavor: $spot, nominalQuota: {cpu: 1}, borrowingLimit: {cpu: 1}}, {flavor: $standard, nominalQuota: {cpu: 2}, borrowingLimit: {cpu: 1}}]
  localQueues: [{namespace: $ns}]
- name: $stingy
  cohortName: $team
  quotas: [{flavor: $standard, nominalQuota: {cpu: 3}, lendingLimit: {cpu: 1}}]
  localQueues: [{namespace: $ns}]
- name: $strict
  cohortName: $team
  queueingStrategy: StrictFIFO
  quotas: [{flavor: $spot, nominalQuota: {cpu: 2}}, {flavor: $standard, nominalQuota: {cpu: 1}}]
  localQueues: [{namespace: $ns}]`

// walk submits, finishes and edits at random, and holds each diagnosis against what Kueue then does.
type walk struct {
	*scene
	random *rand.Rand
	// blocked has the message of each job that was called Blocked since the last edit.
	blocked map[string]string
	seen    map[v1alpha1.Outlook]int
}

func TestRandomWalkFindsNoFalseBlockedAndNoStuckJob(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := &walk{newScene(t, false), rand.New(rand.NewPCG(seed, 0)), map[string]string{}, map[v1alpha1.Outlook]int{}}
			w.declare(walkedCohort)
			// It is too large until a random edit raises the quota enough.
			w.WorkloadOf(w.submit("large", "$capped", harness.Requests("cpu", "4")))
			w.settle()
			for step := range 30 {
				switch roll := w.random.IntN(10); {
				case roll < 6:
					w.submitAny(step)
				case roll < 9:
					w.finishAny()
				default:
					w.editAnyQuota()
				}
				w.settle()
			}
			// With all quota free, only what is truly Blocked can remain.
			for w.finishAny() {
				w.settle()
			}
			w.settle()
			for _, job := range w.jobs() {
				if _, blocked := w.blocked[job.Name]; *job.Spec.Suspend && !blocked {
					t.Errorf("%s was never called Blocked, and does not start in an idle cohort", job.Name)
				}
			}
			if w.seen[v1alpha1.OutlookBlocked] == 0 || w.seen[v1alpha1.OutlookWaiting] == 0 {
				t.Errorf("the walk proves little: it saw %v", w.seen)
			}
		})
	}
}

func (w *walk) anyQueue() string {
	return w.expand([]string{"$capped", "$stingy", "$strict"}[w.random.IntN(3)])
}

func (w *walk) submitAny(step int) {
	queue, cpu := w.anyQueue(), fmt.Sprint(1+w.random.IntN(3)*w.random.IntN(3))
	w.T.Logf("submit job-%02d to %s with %s cpu", step, queue, cpu)
	w.WorkloadOf(w.submit(fmt.Sprintf("job-%02d", step), queue, harness.Requests("cpu", cpu)))
}

func (w *walk) finishAny() bool {
	running := slices.DeleteFunc(w.jobs(), func(job batchv1.Job) bool { return *job.Spec.Suspend || job.Status.CompletionTime != nil })
	pick := w.random.Int() // drawn in any case, so that the rest of the walk does not depend on timing
	if len(running) == 0 {
		return false
	}
	job := &running[pick%len(running)]
	w.T.Log("finish", job.Name)
	w.Finish(job)
	workload := w.WorkloadOf(job)
	w.Eventually("Kueue to see "+job.Name+" end", func() error {
		if w.Get(workload); !meta.IsStatusConditionTrue(workload.Status.Conditions, kueue.WorkloadFinished) {
			return fmt.Errorf("its conditions are %+v", workload.Status.Conditions)
		}
		return nil
	})
	return true
}

func (w *walk) editAnyQuota() {
	queue, cpu := &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: w.anyQueue()}}, 1+w.random.Int64N(4)
	w.T.Logf("give %s %d cpu", queue.Name, cpu)
	w.Update(queue, func() {
		queue.Spec.ResourceGroups[0].Flavors[0].Resources[0].NominalQuota = *resource.NewQuantity(cpu, resource.DecimalSI)
	})
	clear(w.blocked)
	w.Eventually("Kueue to see the edit", func() error {
		w.Get(queue)
		if active := meta.FindStatusCondition(queue.Status.Conditions, kueue.ClusterQueueActive); active == nil || active.ObservedGeneration != queue.Generation {
			return fmt.Errorf("its condition is %+v", active)
		}
		return nil
	})
}

// settle waits until no job is said to fit and yet wait, and then checks that none that was Blocked has started.
func (w *walk) settle() {
	w.T.Helper()
	w.Eventually("Kueue to admit all that is said to fit", func() error {
		explanations, err := whyAll(w.Env, w.ns)
		for _, got := range explanations {
			if got.Outlook == v1alpha1.OutlookBlocked {
				w.blocked[got.Name] = got.Message
			}
			if got.Stage == v1alpha1.StagePods || got.Reason == v1alpha1.ReasonPendingEvaluation || got.Reason == v1alpha1.ReasonUnknown {
				err = fmt.Errorf("%s is at %s: %s; Kueue says %q", got.Name, got.Reason, got.Message, got.KueueMessage)
			} else {
				w.seen[got.Outlook]++
			}
		}
		return err
	})
	for _, job := range w.jobs() {
		if message, blocked := w.blocked[job.Name]; blocked && !*job.Spec.Suspend {
			w.T.Fatalf("Kueue started %s, which was Blocked: %s", job.Name, message)
		}
	}
}

func (w *walk) jobs() []batchv1.Job {
	var jobs batchv1.JobList
	w.Must(w.Client.List(w.T.Context(), &jobs, client.InNamespace(w.ns)))
	return jobs.Items
}
