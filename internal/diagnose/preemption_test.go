package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

const lowerPriority, anyPriority = kueue.PreemptionPolicyLowerPriority, kueue.PreemptionPolicyAny

func preempting(queue *kueue.ClusterQueue, within, reclaim kueue.PreemptionPolicy) *kueue.ClusterQueue {
	queue.Spec.Preemption = &kueue.ClusterQueuePreemption{WithinClusterQueue: within, ReclaimWithinCohort: reclaim}
	return queue
}

func priority(value int32) func(*kueue.Workload) {
	return func(w *kueue.Workload) { w.Spec.Priority = &value }
}

// holder is a running job of one pod.
func holder(namespace, name, queue, requests string) *kueue.Workload {
	return ct.Admitted(ct.Workload(namespace, name, queue, 1, requests), "default")
}

// unevenShares has a cohort of 10 cpu. The subject's queue uses 3, in two tenants' jobs, and its sibling the rest, in jobs of 1.
func unevenShares(pods int32) objects {
	all := objects{
		ct.Config("fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare]}"), ct.Cohort("org", "", ct.Quota("default", "cpu=10")),
		preempting(small("org", "cpu=0"), "", anyPriority), sibling("cpu=0"), subject(pods, "cpu=1"),
		holder("ours", "notebook", "small", "cpu=1"), holder("theirs", "secret-sweep", "small", "cpu=2"),
	}
	for i := range 7 {
		all = append(all, holder("theirs", fmt.Sprint("secret-", i), "sibling", "cpu=1"))
	}
	return all
}

func preemptionCases() []reasonCase {
	const forQuota, lentOut = "Waiting WaitingForQuota", "Waiting QuotaLentOut"
	one, within := subject(1, "cpu=1"), preempting(small("", "cpu=2"), lowerPriority, "")
	stoppedSibling := ct.With(sibling("cpu=1"), func(q *kueue.ClusterQueue) { q.Spec.StopPolicy = new(kueue.Hold) })
	return []reasonCase{
		{"victims", objects{subject(1, "cpu=1", priority(1)), within, running("small", 2)}, forQuota, []string{"Kueue may preempt Job theirs/secret-run"}},
		{"no policy and no lower priority", objects{one, running("small", 2)}, forQuota, nil},
		{"policy", objects{subject(1, "cpu=1", priority(1)), running("small", 2)}, forQuota, []string{"cannot preempt, because preemption.withinClusterQueue is Never"}},
		{"priority", objects{one, within, ct.With(running("small", 2), priority(50))}, forQuota, []string{"its priority is 0, and making room takes at least 51"}},
		{"priority of a borrower", objects{one, preempting(small("org", "cpu=2"), "", lowerPriority), sibling("cpu=1"), running("sibling", 3)}, lentOut, []string{"at least 1"}},
		{"shares", unevenShares(3), forQuota, []string{
			"The job needs 3 cpu of flavor default, and cohort org has 0 free",
			"the share of ClusterQueue small would go from 300 to 600 (borrowing 6 of 10 cpu), and that of ClusterQueue sibling from 700 to 400",
			"raised by Job theirs/secret-sweep and Job ours/notebook",
		}},
		{"shares that allow it", unevenShares(2), forQuota, []string{"Kueue may preempt Job theirs/secret-"}},
		{"inactive borrower", objects{one, preempting(small("org", "cpu=2"), "", anyPriority), stoppedSibling, running("sibling", 3)}, lentOut,
			[]string{"ClusterQueue sibling, which is stopped"}},
		{"a sibling within its quota", objects{subject(3, "cpu=1"), preempting(small("org", "cpu=2"), lowerPriority, anyPriority), sibling("cpu=2"), running("sibling", 2)},
			forQuota, []string{"do not hold enough"}},
		{"a job that must borrow", objects{one, ct.Cohort("org", "", ct.Quota("default", "cpu=2")), preempting(small("org", "cpu=0"), "", anyPriority), sibling("cpu=0"), running("sibling", 2)},
			forQuota, []string{"cannot preempt, because it would have to borrow"}},
	}
}

func TestPreemptionHasVictimsOrOneRefusal(t *testing.T) {
	want := map[string]string{
		"victims":                         "secret-run InClusterQueue",
		"no policy and no lower priority": "Policy",
		"policy":                          "Policy withinClusterQueue Never→LowerPriority",
		"priority":                        "Priority 0→51",
		"priority of a borrower":          "Priority 0→1",
		"shares":                          "FairShare small 300→600 sibling 700→400 secret-sweep notebook",
		"shares that allow it":            "secret-0 InCohortFairSharing secret-1 InCohortFairSharing",
		"inactive borrower":               "InactiveQueue sibling",
		"a sibling within its quota":      "NoCandidates",
		"a job that must borrow":          "NoCandidates",
	}
	for _, tc := range preemptionCases() {
		result, member := diagnoseSubject(t, tenant(tc.objects...))
		if got := brief(result.Explain(member).Preemption); got != want[tc.name] {
			t.Errorf("%s: got %q, want %q", tc.name, got, want[tc.name])
		}
	}
}

func brief(p *answer.Preemption) string {
	if p == nil {
		return ""
	}
	var words []string
	for _, victim := range p.Victims {
		words = append(words, victim.Name, victim.Reason)
	}
	if r := p.Refusal; r != nil {
		words = append(words, string(r.Reason), r.ClusterQueue)
		for _, change := range r.Policy {
			words = append(words, change.Field, change.Value+"→"+change.Needed)
		}
		if r.Priority != nil {
			words = append(words, fmt.Sprint(r.Priority.Value, "→", r.Priority.Needed))
		}
		if s := r.Shares; s != nil {
			for _, side := range []answer.Side{s.Own, s.Other} {
				words = append(words, side.Name, fmt.Sprint(side.Now.WeightedShare, "→", side.Then.WeightedShare))
			}
			for _, job := range s.RaisedBy {
				words = append(words, job.Name)
			}
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestNothingIsSaidOfPreemptionThatWasNotChecked(t *testing.T) {
	urgent, within := subject(1, "cpu=1", priority(1)), preempting(small("", "cpu=2"), lowerPriority, "")
	partial := tenant(urgent, ct.With(within.DeepCopy(), func(q *kueue.ClusterQueue) {
		q.Status.FlavorsReservation = []kueue.FlavorUsage{{Name: "default", Resources: []kueue.ResourceUsage{{Name: "cpu", Total: ct.Resources("cpu=2")["cpu"]}}}}
	}))
	partial.Partial = true
	behind := tenant(urgent, strict(within.DeepCopy()), running("small", 2), ct.With(otherTenant("small", 3), priority(2)))
	for reason, state := range map[string]*cluster.State{v1alpha1.ReasonWaitingForQuota: partial, v1alpha1.ReasonBehindQueueHead: behind} {
		result, member := diagnoseSubject(t, state)
		if got := result.Explain(member); got.Reason != reason || got.Preemption != nil || strings.Contains(got.Message, "preempt") {
			t.Errorf("got %s, %q and %q, want only %s", got.Reason, got.Message, brief(got.Preemption), reason)
		}
	}
}

func TestEquivalentJobsPreemptByTheirOwnAge(t *testing.T) {
	created := func(w *kueue.Workload, after time.Duration) *kueue.Workload {
		w.CreationTimestamp = metav1.NewTime(ct.Epoch.Add(after))
		return w
	}
	state := tenant(preempting(small("", "cpu=2"), kueue.PreemptionPolicyLowerOrNewerEqualPriority, ""), created(running("small", 2), time.Minute),
		ct.Workload("ours", "older", "small", 1, "cpu=1"), created(ct.Workload("ours", "newer", "small", 1, "cpu=1"), 2*time.Minute))
	result := engine.Run(state, now)
	for name, want := range map[string]string{"older": "secret-run InClusterQueue", "newer": "Priority 0→1"} {
		if got := brief(result.Explain(new(result.MemberOf(state.Workload("ours", name)))).Preemption); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func readmitted(w *kueue.Workload) *kueue.Workload {
	for _, c := range slices.Clone(w.Status.Conditions) {
		ct.Condition(w, c.Type, metav1.ConditionFalse, "QuotaReserved", "Previously: "+c.Message)
	}
	return ct.Admitted(w, "default")
}

func historyCases() []reasonCase {
	rival, own, at := running("sibling", 3), holder("ours", "urgent", "small", "cpu=2"), ct.Epoch.Add(time.Minute)
	cohort := func(more ...*kueue.Workload) objects {
		all := objects{small("org", "cpu=0"), sibling("cpu=3")}
		for _, workload := range more {
			all = append(all, workload)
		}
		return all
	}
	preemptedBy := func(by *kueue.Workload, count int32) *kueue.Workload {
		return ct.Preempted(subject(1, "cpu=1"), by, at, count)
	}
	stopping := func(at time.Time) *kueue.Workload {
		return ct.Preempted(subject(1, "cpu=1", admitted), otherTenant("sibling", 3), at, 1)
	}
	return []reasonCase{
		{"preempted by another tenant", cohort(rival, preemptedBy(rival, 3)), "Waiting WaitingForQuota", []string{
			"The job was preempted at 2026-01-01T00:01:00Z by Job theirs/secret-run, to take back quota that this job's queue had borrowed (InCohortReclamation); " +
				"it has been preempted 3 times. The job needs 1 cpu",
		}},
		{"preempted by its own tenant", objects{own, preemptedBy(own, 1)}, "Waiting WaitingForQuota", []string{"by Job ours/urgent", "preempted once"}},
		{"preempted by a job that is gone", objects{own, preemptedBy(rival, 1)}, "Waiting WaitingForQuota", []string{"by another job,"}},
		{"stopping for another tenant", cohort(otherTenant("sibling", 3), stopping(now)), "Waiting RequeueBackoff", []string{"by Job theirs/secret-plan", "once its pods have stopped"}},
		{"overdue for another tenant", cohort(otherTenant("sibling", 3), stopping(at)), "Waiting RequeueBackoff", []string{"the eviction is overdue"}},
		{"running again", cohort(running("sibling", 2), readmitted(preemptedBy(rival, 2))), "Running Running", nil},
		{"its victim is overdue", objects{subject(1, "cpu=1"), ct.Preempted(running("small", 2), subject(1, "cpu=1"), at, 1)}, "Waiting WaitingForPreemptedWorkloads",
			[]string{"The eviction of Job theirs/secret-run is overdue"}},
	}
}

func TestHistory(t *testing.T) {
	rival := running("small", 1)
	by := &answer.Job{APIVersion: "batch/v1", Namespace: "theirs", Kind: "Job", Name: "secret-run", Workload: "secret-run", ClusterQueue: "small", Priority: new(int32(0))}
	twice := []answer.EvictionCount{{Reason: "Preempted", Count: 2}}
	timedOut := subject(2, "cpu=1", condition(kueue.WorkloadEvicted, metav1.ConditionTrue, "PodsReadyTimeout", "too slow"), func(w *kueue.Workload) {
		w.Status.SchedulingStats = &kueue.SchedulingStats{Evictions: []kueue.WorkloadSchedulingStatsEviction{
			{Reason: "Preempted", Count: 1}, {Reason: "PodsReadyTimeout", UnderlyingCause: "WaitForStart", Count: 3},
		}}
	})
	for name, tc := range map[string]struct {
		workload *kueue.Workload
		want     *answer.History
		leads    bool
	}{
		"never evicted": {workload: subject(2, "cpu=1")},
		"preempted": {ct.Preempted(subject(2, "cpu=1"), rival, now, 2), &answer.History{Evictions: twice, Last: &answer.Eviction{
			Time: metav1.NewTime(now), Reason: "Preempted", Cause: "InCohortReclamation", By: by,
			Message: "The job was preempted at 2026-01-01T01:00:00Z by Job theirs/secret-run, to take back quota that this job's queue had borrowed (InCohortReclamation); it has been preempted 2 times",
		}}, true},
		"running again": {readmitted(ct.Preempted(subject(1, "cpu=1"), rival, now, 2)), &answer.History{Evictions: twice, Last: &answer.Eviction{
			Reason: "Preempted", Cause: "InCohortReclamation", By: by,
			Message: "The job was preempted earlier by Job theirs/secret-run, to take back quota that this job's queue had borrowed (InCohortReclamation); it has been preempted 2 times",
		}}, false},
		"timed out": {timedOut, &answer.History{
			Evictions: []answer.EvictionCount{{Reason: "PodsReadyTimeout", Cause: "WaitForStart", Count: 3}, {Reason: "Preempted", Count: 1}},
			Last: &answer.Eviction{
				Time: metav1.NewTime(ct.Epoch), Reason: "PodsReadyTimeout", Message: "The job was evicted at 2026-01-01T00:00:00Z (PodsReadyTimeout); it has been evicted 4 times",
			},
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			result, member := diagnoseSubject(t, tenant(rival, tc.workload))
			got := result.Explain(member)
			if diff := cmp.Diff(tc.want, got.History); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if strings.HasPrefix(got.Message, "The job was") != tc.leads {
				t.Errorf("the message is %q", got.Message)
			}
		})
	}
}

func TestTheLowestPriorityClassThatIsEnoughIsNamed(t *testing.T) {
	all := objects{subject(1, "cpu=1"), preempting(small("", "cpu=2"), lowerPriority, ""), ct.With(running("small", 2), priority(50))}
	for name, value := range map[string]int32{"normal": 50, "high": 51, "urgent": 1000} {
		all = append(all, ct.With(&kueue.WorkloadPriorityClass{Value: value}, func(c *kueue.WorkloadPriorityClass) { c.Name = name }))
	}
	result, member := diagnoseSubject(t, tenant(all...))
	fixes := result.Explain(member).Fixes
	wantText(t, fixes[len(fixes)-1].Summary, "WorkloadPriorityClass high, whose priority of 51")
}
