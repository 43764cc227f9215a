package summary

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

func reportOf(state *cluster.State) (*engine.Result, *v1alpha1.AdmissionReport) {
	result := engine.Run(state, later)
	return result, &v1alpha1.AdmissionReport{Status: *Select(result, later).Report("red")}
}

func memberOf(from *kueue.Workload) *diagnose.Member {
	workload := cluster.WorkloadOf(from)
	return &diagnose.Member{Namespace: workload.Namespace, Job: &workload.Owner, Workload: workload}
}

func lookup(report *v1alpha1.AdmissionReport, member *diagnose.Member) *v1alpha1.Diagnosis {
	return NewReader(report).Lookup(member)
}

// submitted spreads jobs over time, ten to a second.
func submitted(workload *kueue.Workload, nth int) *kueue.Workload {
	workload.CreationTimestamp.Time = ct.Epoch.Add(time.Duration(nth/10) * time.Second)
	return workload
}

func TestEveryJobFindsItsOwnCause(t *testing.T) {
	strict := ct.With(ct.ClusterQueue("strict", "", ct.Quota("default", "cpu=4")), func(q *kueue.ClusterQueue) {
		q.Spec.QueueingStrategy = kueue.StrictFIFO
	})
	for name, tc := range map[string]struct{ jobs, shapes, priorities, missingQueues, inactivePercent, mostKeys int }{
		"a short queue":                {jobs: 12, shapes: 6, priorities: 1, inactivePercent: 20, mostKeys: 12},
		"a long queue":                 {jobs: 6000, shapes: 12, priorities: 1, inactivePercent: 1, mostKeys: 100},
		"every job has its own size":   {jobs: 6000, shapes: 8000, priorities: 1, mostKeys: 3000},
		"more causes than groups":      {jobs: 3000, shapes: 8000, priorities: 200, missingQueues: 300, mostKeys: 3000},
		"most jobs have another cause": {jobs: 5000, shapes: 3, priorities: 1, inactivePercent: 60, mostKeys: 2100},
	} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			state := twoTenants(strict, ct.LocalQueue("red", "strict"), running("red", "holder", 4),
				ct.Admitted(ct.Workload("red", "strict-holder", "strict", 1, "cpu=4"), "default"))
			for i := range tc.jobs {
				queue := []string{"red", "strict"}[i%2]
				if i < tc.missingQueues {
					queue = fmt.Sprint("missing-", i)
				}
				workload := ct.Workload("red", fmt.Sprintf("job-%d", i), queue, 1, fmt.Sprintf("cpu=%dm", 1+random.IntN(tc.shapes)))
				workload.Spec.Active, workload.Spec.Priority = new(random.IntN(100) >= tc.inactivePercent), new(random.Int32N(int32(tc.priorities)))
				state.Put(submitted(workload, i))
			}
			result, report := reportOf(state)
			if keys := len(strings.Join(report.Status.Index, "")) / keyLength; keys > tc.mostKeys || report.Status.OmittedDiagnoses > 0 {
				t.Errorf("the index has %d keys, and %d groups are left out", keys, report.Status.OmittedDiagnoses)
			}
			if found := countFound(t, result, report); found != tc.jobs {
				t.Errorf("found %d of %d", found, tc.jobs)
			}
		})
	}
}

// countFound fails if a lookup gives a job another cause than it has, or another's numbers as if they were its own.
func countFound(t *testing.T, result *engine.Result, report *v1alpha1.AdmissionReport) (found int) {
	t.Helper()
	reader := NewReader(report)
	for _, group := range result.Groups {
		want := result.Word(&group.Members[0], v1alpha1.ActorOwner)
		for _, member := range group.Members {
			got := reader.Lookup(&member)
			if got == nil {
				continue
			}
			found++
			if got.Reason != want.Reason || got.Outlook != want.Outlook || (got.Message != want.Message && !strings.HasPrefix(got.Message, "The jobs with this ")) {
				t.Fatalf("%s: got %s %q, want %s %q", member.Job.Name, got.Reason, got.Message, want.Reason, want.Message)
			}
		}
	}
	return found
}

func TestAnIndexThatIsCutShortIsNeverWrong(t *testing.T) {
	state := twoTenants(running("red", "holder", 4))
	for i := range 600 {
		state.Put(submitted(job("red", fmt.Sprint("job-", i), []int{1, 1, 1, 5, 5, 6}[i%6]), i))
	}
	result, report := reportOf(state)
	entries := Entries(Select(result, later).In("red"))
	slices.SortFunc(entries, compareEntries)
	for _, tc := range []struct{ shown, room, found int }{{3, 305, 600}, {3, 294, 590}, {3, 100, 100}, {2, 1000, 300}} {
		report.Status.Index, report.Status.Remainders = buildIndex(entries, entries[:tc.shown], tc.room)
		if found := countFound(t, result, report); found != tc.found {
			t.Errorf("with %d groups and %d keys: found %d, want %d", tc.shown, tc.room, found, tc.found)
		}
	}
}

func TestARemainderCoversNoJobThatTheOperatorHasNotSeenWait(t *testing.T) {
	state := twoTenants(running("red", "holder", 1))
	for i := range 200 {
		state.Put(submitted(job("red", fmt.Sprint("job-", i), 5), i))
	}
	_, report := reportOf(state)
	if len(report.Status.Remainders) != 1 {
		t.Fatalf("the remainders are %+v", report.Status.Remainders)
	}
	for name, workload := range map[string]*kueue.Workload{
		"of the same second as the newest": submitted(job("red", "new", 1), 199),
		"preempted since":                  ct.Preempted(job("red", "holder", 1), job("red", "job-0", 5), later, 1),
		"admitted since":                   running("red", "job-0", 5),
		"in another LocalQueue":            ct.Workload("red", "job-0", "other", 1, "cpu=5"),
	} {
		if got := lookup(report, memberOf(workload)); got != nil {
			t.Errorf("a job that is %s got %s", name, got.Reason)
		}
	}
}

func TestLookupAimsAPatchAtTheJobAskedAbout(t *testing.T) {
	second := ct.Workload("red", "second", "rde", 1, "cpu=1")
	_, report := reportOf(twoTenants(ct.Workload("red", "first", "rde", 1, "cpu=1"), second))
	if got := lookup(report, memberOf(second)).Fix.Patch.Target.String(); got != "Job red/second" {
		t.Errorf("the patch is aimed at %s", got)
	}
	if got := report.Status.Diagnoses[0].Fix.Patch.Target.Name; got != "first" {
		t.Errorf("the lookup changed the report, whose patch is now aimed at %s", got)
	}
}

func TestLookupKnowsWhenTheReportIsBehind(t *testing.T) {
	_, report := reportOf(twoTenants(running("red", "holder", 4), job("red", "next", 1)))
	if lookup(report, memberOf(job("red", "next", 1))) == nil {
		t.Fatal("the waiting job was not found")
	}
	for name, workload := range map[string]*kueue.Workload{"admitted since": running("red", "next", 1), "newer": job("red", "new", 1)} {
		if got := lookup(report, memberOf(workload)); got != nil {
			t.Errorf("a job that is %s got %s", name, got.Reason)
		}
	}
	report.Status.Index = []string{"short", "", "more entries than diagnoses"}
	if got := lookup(report, memberOf(job("red", "next", 1))); got != nil {
		t.Errorf("a mangled index gave %s", got.Reason)
	}
}
