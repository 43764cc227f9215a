package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

func timeLimit(seconds int) harness.JobOption {
	return harness.Label("kueue.x-k8s.io/max-exec-time-seconds", fmt.Sprint(seconds))
}

// listQueue returns the entries of the queue command by name.
func listQueue(e *harness.Env, args ...string) (map[string]query.QueueEntry, error) {
	result := e.Plugin(append([]string{"queue", "-o", "json"}, args...)...)
	var list struct{ Items []query.QueueEntry }
	if err := json.Unmarshal([]byte(result.Stdout), &list); err != nil {
		return nil, fmt.Errorf("%w: %+v", err, result)
	}
	entries := map[string]query.QueueEntry{}
	for _, entry := range list.Items {
		entries[entry.Name] = entry
	}
	return entries, nil
}

const forecastCohort = rackedFlavor + `
workloadPriorityClasses: [{name: $p0, value: 0}, {name: $p1, value: 10}, {name: $p2, value: 20}]
queues:
- name: $a
  cohortName: $cohort
  preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: LowerPriority}
  quotas: [{flavor: $gpu, nominalQuota: {example.com/gpu: 24}}]
  localQueues: [{namespace: $ns, name: a}]
- name: $b
  cohortName: $cohort
  preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: LowerPriority}
  quotas: [{flavor: $gpu, nominalQuota: {example.com/gpu: 24}}]
  localQueues: [{namespace: $ns, name: b}]
`

// TestForecastsComeTrue forecasts once, when all jobs are submitted, and then lets real Kueue run them to their time limits.
// By default it has one fixed round. KUEUESTACK_FORECAST_ROUNDS asks for random ones, which need a machine that is otherwise idle.
func TestForecastsComeTrue(t *testing.T) {
	t.Parallel()
	var total forecastScore
	first, rounds := numberFrom(t, "KUEUESTACK_FORECAST_SEED", 1), numberFrom(t, "KUEUESTACK_FORECAST_ROUNDS", 0)
	if rounds == 0 {
		s := newRacks(t, forecastCohort, 2, 2, 2)
		total.add(s, []*batchv1.Job{submitUrgent(s, 50)})
	}
	t.Run("side by side", func(t *testing.T) {
		for seed := first; seed < first+rounds; seed++ {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				t.Parallel()
				s, random := newRacks(t, forecastCohort, 2, 2, 2), rand.New(rand.NewPCG(uint64(seed), 0))
				total.add(s, submitRandom(s, submitUrgent(s, 35+random.IntN(10)), random))
			})
		}
	})
	t.Logf("%d of %d forecasts were near, and %d in their range; %d jobs were preempted after them", total.near, total.forecasts, total.inRange, total.preempted)
	if total.forecasts <= 10*rounds || total.preempted == 0 || total.near*10 < total.forecasts*9 {
		t.Errorf("want a forecast for most jobs, a preemption after them, and 9 of 10 near the true start")
	}
}

// submitUrgent fills the racks, and returns a job that must wait for one of a higher priority, and then preempts one of a lower.
func submitUrgent(s *scene, otherLimit int) *batchv1.Job {
	s.start("lower", "a", gang(1, 8), inOne(rackLevel), harness.Priority("$p0"), timeLimit(otherLimit+10))
	s.start("other", "b", gang(3, 8), inOne(blockLevel), harness.Priority("$p2"), timeLimit(otherLimit))
	s.start("higher", "a", gang(2, 8), inOne(rackLevel), harness.Priority("$p2"), timeLimit(28))
	return s.submit("urgent", "a", gang(3, 8), inOne(blockLevel), harness.Priority("$p1"), timeLimit(12))
}

func submitRandom(s *scene, first *batchv1.Job, random *rand.Rand) []*batchv1.Job {
	jobs := []*batchv1.Job{first}
	for i := range 12 {
		// Between the heads of two queues that have one priority and were made in one second, Kueue goes by chance.
		if i%2 == 0 {
			time.Sleep(time.Until(s.WorkloadOf(jobs[len(jobs)-1]).CreationTimestamp.Add(time.Second)))
		}
		limit := 10 + random.IntN(20)
		options := []harness.JobOption{gang(1+random.Int32N(2), 4<<random.IntN(2)), inOne(rackLevel), harness.Priority(fmt.Sprint("$p", i%2)), timeLimit(limit)}
		if i%4 == 0 {
			options[3] = func(job *batchv1.Job) { job.Spec.ActiveDeadlineSeconds = new(int64(limit)) }
		}
		jobs = append(jobs, s.submit(fmt.Sprint("job-", i), []string{"a", "b"}[random.IntN(2)], options...))
	}
	return jobs
}

type forecastScore struct {
	sync.Mutex
	forecasts, near, inRange, preempted int
}

func (score *forecastScore) add(s *scene, jobs []*batchv1.Job) {
	for _, job := range jobs {
		s.WorkloadOf(job)
	}
	var (
		entries map[string]query.QueueEntry
		asked   time.Time
	)
	s.Eventually("a forecast for each job that waits", func() (err error) {
		asked = time.Now()
		entries, err = listQueue(s.Env, "-n", s.ns)
		for name, entry := range entries {
			if entry.Position != nil && entry.Forecast == nil {
				return fmt.Errorf("%s has none: %s, %s", name, entry.Reason, entry.NoForecast)
			}
		}
		return err
	})
	started, preempted := map[string]time.Time{}, map[string]bool{}
	s.EventuallyWithin(4*time.Minute, "all jobs to have started", func() error {
		var workloads kueue.WorkloadList
		s.Must(s.Client.List(s.T.Context(), &workloads, client.InNamespace(s.ns)))
		for _, w := range workloads.Items {
			name := w.OwnerReferences[0].Name
			if c := meta.FindStatusCondition(w.Status.Conditions, kueue.WorkloadQuotaReserved); c != nil && c.Status == metav1.ConditionTrue && started[name].IsZero() {
				started[name] = c.LastTransitionTime.Time
			}
			if c := meta.FindStatusCondition(w.Status.Conditions, kueue.WorkloadPreempted); c != nil && c.LastTransitionTime.After(asked) {
				preempted[name] = true
			}
		}
		for name, entry := range entries {
			if entry.Forecast != nil && started[name].IsZero() {
				return fmt.Errorf("%s has not", name)
			}
		}
		return nil
	})
	score.Lock()
	defer score.Unlock()
	score.preempted += len(preempted)
	for name, entry := range entries {
		if entry.Forecast == nil {
			continue
		}
		wait, off := started[name].Sub(asked), started[name].Sub(entry.Forecast.Start.Time)
		s.T.Logf("%s waited %.0f s, %+.0f s beyond its forecast, whose range ends %+.0f s beyond", name, wait.Seconds(), off.Seconds(), entry.Forecast.Latest.Sub(entry.Forecast.Start.Time).Seconds())
		if score.forecasts++; off.Abs() <= max(8*time.Second, wait/10) {
			score.near++
		}
		if f := entry.Forecast; !started[name].Before(f.Earliest.Add(-2*time.Second)) && (f.Latest.IsZero() || !started[name].After(f.Latest.Add(2*time.Second))) {
			score.inRange++
		}
	}
}

func TestAnOwnerGetsForecastsFromDeletedJobsAndLearnsNothingOfOthers(t *testing.T) {
	t.Parallel()
	s := newScene(t, true)
	secret := s.expand("$secret")
	s.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: secret}})
	s.declare(strings.Replace(smallQueue, "name: batch}", "name: batch}, {namespace: $secret, name: batch}", 1))
	s.MustKubectl("create", "rolebinding", "owner", "-n", s.ns, "--clusterrole=kueue-batch-user-role", "--user="+s.expand("$owner"))
	owner := s.As(s.User(s.expand("$owner")))
	forecastOf := func(as *harness.Env, job string, basis v1alpha1.ForecastBasis) (e answer.Explanation) {
		t.Helper()
		s.Eventually(fmt.Sprintf("a forecast for %s from %q", job, basis), func() (err error) {
			if e, err = whyOne(as, "-n", s.ns, job); err == nil && (basis == "" && e.NoForecast == "" || basis != "" && (e.Forecast == nil || e.Forecast.Basis != basis)) {
				return fmt.Errorf("it has %+v and %q", e.Forecast, e.NoForecast)
			}
			return err
		})
		return e
	}

	theirs := harness.Job(secret, "secret-job", "batch", harness.Requests("cpu", "2"))
	s.Create(theirs)
	s.WaitStarted(theirs)
	first := s.submit("first", "batch", harness.Requests("cpu", "2"), harness.Label("sweep", "lr"))
	s.Eventually("the operator's word on the lack of a forecast", func() error {
		if e := forecastOf(owner, "job/first", ""); !strings.Contains(e.NoForecast, "how long a job in another namespace will run") {
			return errors.New(e.NoForecast)
		}
		return nil
	})

	s.Update(theirs, func() { harness.Annotation(v1alpha1.ExpectedDurationAnnotation, "3h")(theirs) })
	told, full := forecastOf(owner, "job/first", v1alpha1.BasisAnnotation).Forecast, forecastOf(s.Env, "job/first", v1alpha1.BasisAnnotation).Forecast
	if wait := time.Until(told.Start.Time); wait < 150*time.Minute || wait > 200*time.Minute || len(told.After) > 0 || told.OmittedAfter != 1 ||
		len(full.After) != 1 || full.After[0].Name != "secret-job" {
		t.Errorf("the owner is told %+v, and an admin %+v", told, full)
	}
	s.Eventually("the forecast in the stack's status", func() error {
		stack := &v1alpha1.KueueStack{ObjectMeta: metav1.ObjectMeta{Name: s.expand("$stack")}}
		if s.Get(stack); !slices.ContainsFunc(stack.Status.Diagnoses, func(d v1alpha1.Diagnosis) bool { return d.Forecast != nil && len(d.Forecast.After) == 1 }) {
			return fmt.Errorf("it has %+v", stack.Status.Diagnoses)
		}
		return nil
	})
	second := s.submit("second", "batch", harness.Requests("cpu", "2"))
	s.Eventually("the owner's queue", func() error {
		all, err := listQueue(owner, "-n", s.ns)
		selected, _ := listQueue(owner, "-n", s.ns, "-l", "sweep=lr")
		if at := all["second"].Position; err != nil || len(selected) != 1 || selected["first"].Forecast == nil || at == nil || at.Place != 2 || all["second"].NoForecast == "" {
			return fmt.Errorf("%v: it is %+v, and with the label %+v", err, all, selected) //nolint:errorlint // It may be nil.
		}
		return nil
	})
	for _, command := range []string{"queue", "queue -o yaml", "queue -A", "queue -l sweep", "why -l sweep", "why -o yaml", "why job/first"} {
		if got := owner.Plugin(append(strings.Fields(command), "-n", s.ns)...); strings.Contains(got.Stdout+got.Stderr, "secret") {
			t.Errorf("%s tells the owner of another tenant: %+v", command, got)
		}
	}
	if report := s.MustKubectl("get", "admissionreport", "admission", "-n", s.ns, "-o", "yaml"); strings.Contains(report, "secret") || !strings.Contains(report, "forecasts:") {
		t.Errorf("the report is\n%s", report)
	}
	quietFrom := time.Now().Add(2 * time.Second)
	s.Consistently(6*time.Second, "no write of the report at rest", func() error {
		if slices.ContainsFunc(s.Writes(sandbox.OperatorUser), func(w sandbox.Write) bool {
			return w.Namespace == s.ns && w.Resource == "admissionreports" && w.Time.After(quietFrom)
		}) {
			return errors.New("it was written")
		}
		return nil
	})

	// The job that then runs is like one that is deleted, which only the operator has seen.
	s.Delete(theirs)
	s.WaitStarted(first)
	ended := s.WorkloadOf(first)
	s.Finish(first)
	s.Eventually("Kueue to finish the Workload", func() error {
		if s.Get(ended); !meta.IsStatusConditionTrue(ended.Status.Conditions, kueue.WorkloadFinished) {
			return errors.New("it is not finished")
		}
		return nil
	})
	// No test can wait for a long run, so this one is made to have begun an hour ago.
	s.UpdateStatus(ended, func() {
		meta.FindStatusCondition(ended.Status.Conditions, kueue.WorkloadAdmitted).LastTransitionTime.Time = time.Now().Add(-time.Hour)
	})
	s.Delete(first)
	s.WaitGone(ended)
	s.WaitStarted(second) // Kueue may otherwise try the new job before it has put this one back in line.
	s.submit("third", "batch", harness.Requests("cpu", "2"))
	for _, as := range []*harness.Env{owner, s.Env} {
		f := forecastOf(as, "job/third", v1alpha1.BasisLikeJobs).Forecast
		if wait := time.Until(f.Start.Time); wait < 45*time.Minute || wait > 75*time.Minute || f.Runs != 1 || f.After[0].Name != "second" {
			t.Errorf("the forecast is %+v", f)
		}
	}
}
