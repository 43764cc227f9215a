package query

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

func batchUser(now time.Time, published *Published, objects ...cluster.Object) *View {
	view := &View{State: ct.State(append(objects, ct.LocalQueue("team", "batch"))...), Now: now, Confined: true, Published: published}
	for _, kind := range []cluster.Kind{cluster.KindClusterQueue, cluster.KindPod, cluster.KindEvent} {
		view.State.SetAccess(kind, cluster.Forbidden)
	}
	return view
}

func TestOnlyAMissedChangeShowsThatTheOperatorIsAway(t *testing.T) {
	written, now := ct.Epoch.Add(time.Minute), ct.Epoch.Add(72*time.Hour)
	job := func(name string, created time.Time) *kueue.Workload {
		return ct.With(ct.Workload("team", name, "batch", 3, "cpu=1"), func(w *kueue.Workload) { w.CreationTimestamp.Time = created })
	}
	admittedAt := func(workload *kueue.Workload, at time.Time) *kueue.Workload {
		for i := range ct.Admitted(workload, "f").Status.Conditions {
			workload.Status.Conditions[i].LastTransitionTime.Time = at
		}
		return workload
	}
	operator := engine.Run(ct.State(ct.Flavor("f", nil), ct.ClusterQueue("batch", "", ct.Quota("f", "cpu=2")), ct.LocalQueue("team", "batch"), job("old", ct.Epoch)), written)
	report := &v1alpha1.AdmissionReport{Status: *summary.Select(operator, written).Report("team")}
	report.Status.LastUpdateTime = metav1.NewTime(written)
	published, earlier := Published{Reports: map[string]*v1alpha1.AdmissionReport{"team": report}}, now.Add(-time.Hour)

	for name, tc := range map[string]struct {
		published Published
		workload  *kueue.Workload
		behind    time.Time
	}{
		"days at rest":                    {published, job("old", ct.Epoch), time.Time{}},
		"a job that has just come":        {published, job("new", now.Add(-reportLag)), time.Time{}},
		"a job that ran all along":        {published, admittedAt(job("runs", ct.Epoch), ct.Epoch), time.Time{}},
		"a job that started at once":      {published, admittedAt(job("new", earlier), earlier), time.Time{}},
		"a job that the report lacks":     {published, job("new", earlier), earlier},
		"a job that has started since":    {published, admittedAt(job("old", ct.Epoch), earlier), earlier},
		"no report while a job waits":     {Published{}, job("new", earlier), earlier},
		"no report while all run":         {Published{}, admittedAt(job("old", ct.Epoch), earlier), time.Time{}},
		"a report that may not be read":   {Published{ReportsForbidden: true}, job("new", earlier), time.Time{}},
		"a copy from before a failed one": {Published{Reports: published.Reports, UnreadSince: earlier}, job("new", earlier), time.Time{}},
	} {
		t.Run(name, func(t *testing.T) {
			age, behind := batchUser(now, &tc.published, tc.workload).ReportAge("team"), time.Time{}
			if age != nil {
				behind = age.BehindSince.Time
			}
			if !behind.Equal(tc.behind) || (len(tc.published.Reports) > 0 && !age.LastUpdateTime.Time.Equal(written)) {
				t.Errorf("got %+v, want it behind since %s", age, tc.behind)
			}
		})
	}
}

func TestAnOwnerIsToldRunningOnlyIfThePodsAreKnownToRun(t *testing.T) {
	admitted := func() *kueue.Workload { return ct.Admitted(ct.Workload("team", "train", "batch", 2, "cpu=1"), "f") }
	podsReady := ct.Condition(admitted(), kueue.WorkloadPodsReady, metav1.ConditionTrue, "Started", "")
	job := func(ready, succeeded int32) *batchv1.Job {
		return &batchv1.Job{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "train", UID: ct.JobUID("team", "train")},
			Spec:       batchv1.JobSpec{Parallelism: new(int32(2)), Completions: new(int32(10))},
			Status:     batchv1.JobStatus{Active: 2, Ready: &ready, Succeeded: succeeded},
		}
	}
	for name, tc := range map[string]struct {
		objects []cluster.Object
		want    string
	}{
		"all are ready":              {[]cluster.Object{admitted(), job(2, 0)}, v1alpha1.ReasonRunning},
		"none is":                    {[]cluster.Object{admitted(), job(0, 0)}, v1alpha1.ReasonPodsNotReady},
		"one is not":                 {[]cluster.Object{admitted(), job(1, 0)}, v1alpha1.ReasonPodsNotReady},
		"the last one runs":          {[]cluster.Object{admitted(), job(1, 9)}, v1alpha1.ReasonRunning},
		"the next ones do not start": {[]cluster.Object{podsReady, job(0, 4)}, v1alpha1.ReasonPodsNotReady},
		"only Kueue says so":         {[]cluster.Object{podsReady}, v1alpha1.ReasonRunning},
		"nobody says":                {[]cluster.Object{admitted()}, v1alpha1.ReasonUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			d := batchUser(ct.Epoch.Add(time.Second), &Published{}, tc.objects...).Diagnose()
			jobs := d.Jobs()
			if got := d.Explain(&jobs[0].Member); got.Reason != tc.want || jobs[0].Reason != tc.want || got.Stage != v1alpha1.StagePods {
				t.Errorf("got %+v, and %s in a list, want %s", got.Verdict, jobs[0].Reason, tc.want)
			}
		})
	}
}
