package summary

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

var later = ct.Epoch.Add(time.Hour)

// twoTenants has queue "red", of stack "reds", and queue "blue", each of 4 cpu and in a namespace of its name.
func twoTenants(objects ...cluster.Object) *cluster.State {
	red := ct.ClusterQueue("red", "", ct.Quota("default", "cpu=4"))
	red.Labels = map[string]string{v1alpha1.StackLabel: "reds"}
	return ct.State(append([]cluster.Object{
		ct.Flavor("default", nil), red, ct.ClusterQueue("blue", "", ct.Quota("default", "cpu=4")),
		ct.Namespace("red", nil), ct.Namespace("blue", nil), ct.LocalQueue("red", "red"), ct.LocalQueue("blue", "blue"),
	}, objects...)...)
}

func job(tenant, name string, cpu int) *kueue.Workload {
	return ct.Workload(tenant, name, tenant, 1, fmt.Sprintf("cpu=%d", cpu))
}

func running(tenant, name string, cpu int) *kueue.Workload {
	return ct.Admitted(job(tenant, name, cpu), "default")
}

func lackingPods(tenant, name string) *kueue.Workload {
	return ct.Condition(running(tenant, name, 1), kueue.WorkloadPodsReady, metav1.ConditionFalse, "WaitForStart", "")
}

func stack(scope v1alpha1.DiagnosticsScope, graceSeconds int32) *v1alpha1.KueueStack {
	s := &v1alpha1.KueueStack{ObjectMeta: metav1.ObjectMeta{Name: "reds"}}
	s.Spec.Diagnostics = v1alpha1.Diagnostics{Scope: scope, PodsGraceSeconds: &graceSeconds}
	return s
}

func forStack(state *cluster.State, s *v1alpha1.KueueStack, now time.Time) Summary {
	summary, _ := ForStack(engine.Run(state, now), nil, s, now)
	return summary
}

func brief(summary Summary) string {
	var words []string
	for _, c := range summary.Conditions {
		words = append(words, string(c.Status)+"/"+c.Reason)
	}
	if counts := summary.Workloads; counts != nil {
		words = append(words, fmt.Sprintf("%d,%d,%d", counts.Pending, counts.Blocked, counts.Admitted))
	}
	for _, d := range summary.Diagnoses {
		words = append(words, fmt.Sprintf("%s×%d", d.Reason, d.Count))
	}
	return strings.Join(words, " ")
}

func TestConditionsCountsAndOrder(t *testing.T) {
	lost := func(name string) *kueue.Workload { return ct.Workload("red", name, "missing", 1, "cpu=1") }
	for name, tc := range map[string]struct {
		scope   v1alpha1.DiagnosticsScope
		objects []cluster.Object
		want    string
	}{
		"nothing waits": {
			objects: []cluster.Object{running("red", "a", 4)},
			want:    "True/NoneWaiting False/NoneBlocked True/NoneLacking 0,0,1",
		},
		"busy is not blocked": {
			objects: []cluster.Object{running("red", "a", 4), job("red", "b", 1), job("red", "c", 1)},
			want:    "False/WaitingForQuota False/NoneBlocked True/NoneLacking 2,0,1 WaitingForQuota×2",
		},
		"one blocked job leads many that wait": {
			objects: []cluster.Object{running("red", "a", 4), job("red", "b", 1), job("red", "c", 1), lost("d")},
			want:    "False/LocalQueueNotFound True/NeedsOwner True/NoneLacking 3,1,1 LocalQueueNotFound×1 WaitingForQuota×2",
		},
		"an admin is needed if any job needs one": {
			objects: []cluster.Object{lost("a"), lost("b"), job("red", "c", 5)},
			want:    "False/LocalQueueNotFound True/NeedsAdmin True/NoneLacking 3,3,0 LocalQueueNotFound×2 ExceedsMaxQuota×1",
		},
		"a job that lacks its pods is admitted, not pending": {
			objects: []cluster.Object{lackingPods("red", "a")},
			want:    "True/NoneWaiting False/NoneBlocked False/PodsNotReady 0,0,1 PodsNotReady×1",
		},
		"own queues only": {
			scope:   v1alpha1.ScopeOwnQueues,
			objects: []cluster.Object{running("red", "a", 4), job("red", "b", 1), running("blue", "c", 1), job("blue", "d", 5), lost("e")},
			want:    "False/WaitingForQuota False/NoneBlocked True/NoneLacking 1,0,1 WaitingForQuota×1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := brief(forStack(twoTenants(tc.objects...), stack(tc.scope, 120), later)); got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestForbiddenWorkloadsAreNotTakenForNone(t *testing.T) {
	state := twoTenants()
	state.SetAccess(cluster.KindWorkload, cluster.Forbidden)
	if got, want := brief(forStack(state, stack("", 0), later)), strings.TrimSpace(strings.Repeat("Unknown/WorkloadsForbidden ", 3)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestPodsGrace(t *testing.T) {
	reds := stack(v1alpha1.ScopeOwnQueues, 30)
	state := twoTenants(reds, lackingPods("red", "a"), lackingPods("blue", "b"))
	at := func(seconds int) time.Time { return ct.Epoch.Add(time.Duration(seconds) * time.Second) }
	for _, tc := range []struct {
		now       int
		red, blue bool
		next      time.Time
	}{{29, false, false, at(30)}, {30, true, false, at(120)}, {120, true, true, time.Time{}}} {
		result := engine.Run(state, at(tc.now))
		selection := Select(result, at(tc.now))
		red, blue := selection.Report("red") != nil, selection.Report("blue") != nil
		if red != tc.red || blue != tc.blue || !selection.NextChange.Equal(tc.next) {
			t.Errorf("after %d s: reports in red %t and blue %t, next change at %s", tc.now, red, blue, selection.NextChange)
		}
		if summary, next := ForStack(result, nil, reds, at(tc.now)); (len(summary.Diagnoses) > 0) != tc.red || next.IsZero() != tc.red {
			t.Errorf("after %d s: the stack has %s, next change at %s", tc.now, brief(summary), next)
		}
	}
}

func TestExamplesAreTheLongestWaits(t *testing.T) {
	state := twoTenants()
	for i := range 20 {
		workload := job("red", fmt.Sprintf("job-%d", i), 5)
		workload.CreationTimestamp = metav1.NewTime(ct.Epoch.Add(time.Duration(20-i) * time.Second))
		state.Put(workload)
	}
	got := forStack(state, stack("", 0), later).Diagnoses[0]
	if names := fmt.Sprint(got.Examples); names != "[Job red/job-19 Job red/job-18 Job red/job-17]" || !got.WaitingSince.Time.Equal(ct.Epoch.Add(time.Second)) {
		t.Errorf("got %s since %s", names, got.WaitingSince)
	}
}

func TestNothingChangesWithTimeOrMapOrder(t *testing.T) {
	state := ct.Busy(10, 2000, 12)
	at := func(now time.Time) []any {
		return []any{forStack(state, stack("", 120), now), Select(engine.Run(state, now), now).Report("team-3")}
	}
	for days := range 5 {
		if diff := cmp.Diff(at(later), at(later.AddDate(0, 0, days))); diff != "" {
			t.Fatalf("after %d days (-before +after):\n%s", days, diff)
		}
	}
}

func TestSizeIsBounded(t *testing.T) {
	state := twoTenants()
	for i := range 900 {
		workload := ct.Workload("red", fmt.Sprintf("job-%d", i), fmt.Sprintf("%s-%d", strings.Repeat("q", 240), i/3), 1, "cpu=1")
		workload.OwnerReferences[0].Name += strings.Repeat("é", 1000)
		workload.OwnerReferences[0].Kind = strings.Repeat("K", 1000)
		state.Put(workload)
	}
	report := Select(engine.Run(state, later), later).Report("red")
	encoded, err := json.Marshal(report)
	if err != nil || len(encoded) > 63<<10 {
		t.Errorf("the report has %d bytes, error %v", len(encoded), err)
	}
	if report.OmittedDiagnoses > 0 || report.Workloads.Blocked != 900 {
		t.Errorf("the report omits %d groups, with counts %+v", report.OmittedDiagnoses, report.Workloads)
	}
	status := forStack(state, stack("", 0), later)
	if shown := len(status.Diagnoses); shown == 0 || shown >= v1alpha1.MaxDiagnoses || shown+int(status.OmittedDiagnoses) != 300 {
		t.Errorf("the stack shows %d groups and omits %d", shown, status.OmittedDiagnoses)
	}
	if example := report.Diagnoses[0].Examples[0]; len(example.Name) > maxNameLength || len(example.Kind) > maxKindLength {
		t.Errorf("the API server would refuse the example %s", example)
	}
}

func TestAReportHasOnlyItsOwnShareOfAGroup(t *testing.T) {
	older := ct.Workload("blue", "secret", "red", 1, "cpu=5")
	older.CreationTimestamp = metav1.NewTime(ct.Epoch.Add(-time.Hour))
	state := twoTenants(ct.LocalQueue("blue", "red"), older, job("red", "mine", 5), running("blue", "other", 1))
	result := engine.Run(state, later)
	if len(result.Groups) != 1 {
		t.Fatalf("the jobs should share a group, but there are %d", len(result.Groups))
	}
	report := Select(result, later).Report("red")
	encoded, _ := json.Marshal(report)
	if text := string(encoded); strings.Contains(text, "blue") || strings.Contains(text, "secret") || strings.Contains(text, `"patch"`) {
		t.Errorf("the report tells too much: %s", text)
	}
	if got := report.Diagnoses[0]; got.Count != 1 || !got.WaitingSince.Time.Equal(ct.Epoch) || *report.Workloads != (v1alpha1.WorkloadCounts{Pending: 1, Blocked: 1}) {
		t.Errorf("the report counts another namespace's jobs: %s", encoded)
	}
}

func TestAnEventReadsBackAsItsVerdict(t *testing.T) {
	result := engine.Run(twoTenants(job("red", "big", 5)), later)
	group := result.Groups[0]
	member := &group.Members[0]
	event := Event(result, group, member, *member.Job, later)
	want := result.Word(member, v1alpha1.ActorOwner)
	want.Fixes = want.Fixes[:1]
	got, ok := VerdictOf(event)
	if diff := cmp.Diff(want, got); !ok || diff != "" {
		t.Errorf("ok is %t (-want +got):\n%s", ok, diff)
	}
	event.ReportingController = "kueue"
	if _, ok := VerdictOf(event); ok {
		t.Error("another controller's Event was read as ours")
	}
}

func TestExamplesAreThreeJobsEvenIfOneOwnsTheOldestWorkloads(t *testing.T) {
	state := twoTenants(running("red", "holder", 4), job("red", "b", 1), job("red", "c", 1), job("red", "d", 1))
	for i := range 3 {
		state.Put(ct.With(job("red", "a", 1), func(w *kueue.Workload) { w.Name = fmt.Sprintf("a-%d", i) }))
	}
	var got []string
	for _, example := range forStack(state, stack(v1alpha1.ScopeCluster, 0), later).Diagnoses[0].Examples {
		got = append(got, example.Name)
	}
	if diff := cmp.Diff([]string{"a", "b", "c"}, got); diff != "" {
		t.Error(diff)
	}
}
