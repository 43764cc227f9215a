package forecast

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
)

// now is ten minutes after the running jobs were admitted.
var now = ct.Epoch.Add(10 * time.Minute)

type objects = []cluster.Object

func job(name string, cpu int) *kueue.Workload {
	return ct.Workload("team", name, "main", 1, fmt.Sprint("cpu=", cpu))
}

func running(name string, cpu int) *kueue.Workload { return ct.Admitted(job(name, cpu), "f") }

func limited(w *kueue.Workload, minutes int32) *kueue.Workload {
	w.Spec.MaximumExecutionTimeSeconds = new(60 * minutes)
	return w
}

func expecting(w *kueue.Workload, text string) *kueue.Workload {
	w.Annotations = map[string]string{v1alpha1.ExpectedDurationAnnotation: text}
	return w
}

// ran returns finished jobs that took so many minutes each.
func ran(name string, cpu int, minutes ...time.Duration) (all objects) {
	for i, took := range minutes {
		all = append(all, ct.Finished(job(fmt.Sprint(name, "-", ct.Epoch.Unix()/60-int64(i)-1), cpu), "f", took*time.Minute))
	}
	return all
}

// stateOf has a queue of 4 cpu, and the job "asked", which wants them all unless the objects say otherwise.
func stateOf(all ...cluster.Object) *cluster.State {
	return ct.State(append(objects{
		ct.Flavor("f", nil), ct.Namespace("team", nil), ct.LocalQueue("team", "main"), ct.ClusterQueue("main", "", ct.Quota("f", "cpu=4")), job("asked", 4),
	}, all...)...)
}

func forecasterOf(state *cluster.State, at time.Time) *Forecaster {
	return New(state, engine.Run(state, at).Groups, cycle.Change{}, at)
}

func predictionIn(state *cluster.State) *Prediction {
	return forecasterOf(state, now).Of(state.Workload("team", "asked"))
}

// outline gives a forecast in minutes from now.
func outline(f *v1alpha1.Forecast) string {
	minutes := func(at metav1.Time) string {
		if at.IsZero() {
			return "never"
		}
		return fmt.Sprintf("%.0f", at.Sub(now).Minutes())
	}
	text := fmt.Sprintf("%s (%s to %s) %s %d after", minutes(f.Start), minutes(f.Earliest), minutes(f.Latest), f.Basis, f.Runs)
	for _, job := range f.After {
		text += " " + job.Name
	}
	return text
}

func TestForecasts(t *testing.T) {
	cronRun := fmt.Sprint("nightly-", ct.Epoch.Unix()/60)
	priority := func(w *kueue.Workload, value int32) *kueue.Workload {
		return ct.With(w, func(w *kueue.Workload) { w.Spec.Priority = &value })
	}
	preempting := ct.With(ct.ClusterQueue("main", "", ct.Quota("f", "cpu=4")), func(q *kueue.ClusterQueue) {
		q.Spec.Preemption = &kueue.ClusterQueuePreemption{WithinClusterQueue: kueue.PreemptionPolicyLowerPriority}
	})
	jobOf := func(name string, edit func(*batchv1.Job)) *batchv1.Job {
		return ct.With(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: ct.JobUID("team", name)}}, edit)
	}
	for name, c := range map[string]struct {
		objects objects
		want    string
	}{
		"a time limit is the latest end": {objects{limited(running("a", 4), 60)}, "50 (0 to 50) TimeLimit 0 after a"},
		"earlier runs count against the limit": {
			objects{ct.With(limited(running("a", 4), 60), func(w *kueue.Workload) { w.Status.AccumulatedPastExecutionTimeSeconds = new(int32(1200)) })},
			"30 (0 to 30) TimeLimit 0 after a",
		},
		"a Job's deadline": {
			objects{running("a", 4), jobOf("a", func(j *batchv1.Job) { j.Spec.ActiveDeadlineSeconds = new(int64(1800)) })}, "20 (0 to 20) TimeLimit 0 after a",
		},
		"the annotation on the Job goes before like jobs": {
			append(ran("old", 4, 15, 15), running("a", 4), jobOf("a", func(j *batchv1.Job) {
				j.Annotations = map[string]string{v1alpha1.ExpectedDurationAnnotation: "1h"}
			})), "50 (40 to 64) Annotation 0 after a",
		},
		"the limit caps the annotation":   {objects{limited(expecting(running("a", 4), "10h"), 30)}, "20 (20 to 20) TimeLimit 0 after a"},
		"a job that is a little late":     {objects{expecting(running("a", 4), "9m")}, "1 (1 to 3) Annotation 0 after a"},
		"like jobs go before the queue's": {append(append(ran("like", 4, 28, 30, 32), ran("other", 1, 200, 200, 200)...), running("a", 4)), "20 (13 to 33) LikeJobs 3 after a"},
		"the CronJob goes before like jobs": {
			append(append(ran("like", 4, 200, 200, 200), ran("nightly", 2, 29, 30, 31)...), running(cronRun, 4)), "20 (15 to 32) CronJob 3 after " + cronRun,
		},
		"the queue's jobs": {append(ran("other", 1, 29, 30, 31), running("a", 4)), "20 (14 to 31) Queue 3 after a"},
		"runs that the job has outlasted are left out": {append(ran("like", 4, 1, 1, 1, 1, 2, 110, 120, 130), limited(running("a", 4), 125)), "110 (4 to 115) LikeJobs 8 after a"},
		"all that it needs must end":                   {objects{limited(running("a", 2), 20), limited(running("b", 2), 40)}, "30 (0 to 30) TimeLimit 0 after b a"},
		"one end is enough":                            {objects{job("asked", 2), limited(running("a", 2), 20), running("b", 2)}, "10 (0 to 10) TimeLimit 0 after a"},
		"the job ahead runs first, and the weakest source counts": {
			objects{limited(running("a", 4), 20), limited(priority(expecting(job("ahead", 4), "9h"), 1), 30)}, "40 (30 to 40) TimeLimit 0 after ahead",
		},
		"it preempts once its equal has ended": {
			objects{preempting, priority(job("asked", 4), 5), limited(priority(running("equal", 2), 5), 25), running("lower", 2)}, "15 (0 to 15) TimeLimit 0 after equal",
		},
		"days": {objects{limited(expecting(running("a", 4), "1d2h"), 6000)}, "1550 (1255 to 1916) Annotation 0 after a"},
		"a crash at the start says nothing": {
			objects{ct.With(ct.Finished(job("crashed", 4), "f", 11*time.Minute), func(w *kueue.Workload) { w.Status.Conditions[2].Reason = "Failed" }), limited(running("a", 4), 600)},
			"590 (0 to 590) TimeLimit 0 after a",
		},
		"one trial run leaves a long limit open": {append(ran("trial", 4, 12), limited(running("a", 4), 600)), "2 (1 to 563) LikeJobs 1 after a"},
		"Kueue evicts a job whose pods never start": {
			objects{ct.Condition(limited(running("a", 4), 600), kueue.WorkloadPodsReady, metav1.ConditionFalse, kueue.WorkloadWaitForStart, "")}, "20 (0 to 20) TimeLimit 0 after a",
		},
		"it preempts at once": {objects{preempting, priority(job("asked", 4), 5), running("lower", 4)}, "0 (0 to 0) Preemption 0 after"},
		"a backoff": {
			objects{limited(running("a", 4), 12), ct.With(job("asked", 4), func(w *kueue.Workload) {
				w.Status.RequeueState = &kueue.RequeueState{RequeueAt: new(metav1.NewTime(now.Add(7 * time.Minute)))}
			})}, "7 (7 to 7) Backoff 0 after",
		},
		"a rack must be free, and not only its quota": {
			append(ct.Racks("gpu", 1, 2, 1, "cpu=4"), ct.ClusterQueue("main", "", ct.Quota("gpu", "cpu=8")),
				ct.Gang("team", "asked", "main", 1, "cpu=4", ct.Required("rack")),
				limited(ct.Placed(ct.Gang("team", "a", "main", 1, "cpu=1", ct.Required("rack")), "gpu", "r1-n1=1"), 45),
				limited(ct.Placed(ct.Gang("team", "b", "main", 1, "cpu=1", ct.Required("rack")), "gpu", "r2-n1=1"), 90)), "35 (0 to 35) TimeLimit 0 after a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := predictionIn(stateOf(c.objects...))
			if !p.Waits() {
				t.Fatalf("there is no forecast: %s", p.Lack(Everyone))
			}
			if got := outline(p.Forecast(Everyone)); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestNoTimeIsInvented(t *testing.T) {
	server := ct.With(running("web", 3), func(w *kueue.Workload) {
		w.OwnerReferences[0].APIVersion, w.OwnerReferences[0].Kind = "apps/v1", "StatefulSet"
	})
	for want, all := range map[string]objects{
		"Nothing tells how long Job team/a will run. For a forecast": {running("a", 4)},
		"Nothing tells how long Job team/b will run":                 {limited(running("a", 2), 20), running("b", 2)},
		"Nothing tells how long Job team/ahead will run":             {limited(running("a", 4), 20), job("ahead", 4)},
		"Nothing tells how long Job team/few will run":               append(ran("other", 1, 30, 30), running("few", 4)),
		"is no duration there":                                       {expecting(running("a", 4), "2 hours")},
		"The run of Job team/a is already longer than expected":      {expecting(running("a", 4), "5m")},
		"The run of Job team/slow is already longer than expected":   append(ran("like", 4, 1, 2, 3), running("slow", 4)),
		"StatefulSet team/web, runs until someone stops it":          append(ran("like", 3, 30, 30, 30), server),
		"What is in the way, StatefulSet team/web,":                  {server, running("small", 1)},
		"plain Pods need": {ct.With(running("pod", 4), func(w *kueue.Workload) { w.OwnerReferences[0].APIVersion, w.OwnerReferences[0].Kind = "v1", "Pod" })},
		"Quota is held by Job team/a without making progress": {
			ct.Condition(expecting(running("a", 4), "1h"), kueue.WorkloadPodsReady, metav1.ConditionFalse, kueue.WorkloadWaitForRecovery, ""),
		},
		"controller is down": {limited(running("a", 4), 20), ct.Controller(0)},
		"within 30 days":     {expecting(running("a", 4), "2000h")},
	} {
		p := predictionIn(stateOf(all...))
		if lack := p.Lack(Everyone); p.Waits() || !strings.Contains(lack, want) {
			t.Errorf("got %+v and %q, want no forecast and %q", p.Forecast(Everyone), lack, want)
		}
	}
}

func TestJobsThatRanOutOfTimeDoNotShortenALongerLimit(t *testing.T) {
	stopped := ct.Finished(job("stopped", 4), "f", 15*time.Minute)
	stopped.Status.Conditions[2].Reason, stopped.Status.Conditions[2].Message = "Failed", "Job was active longer than specified deadline"
	if got := outline(predictionIn(stateOf(stopped, limited(running("a", 4), 60))).Forecast(Everyone)); got != "50 (25 to 50) TimeLimit 0 after a" {
		t.Errorf("got %s", got)
	}
}

func TestRunsOfDeletedJobsAreRememberedWithinBounds(t *testing.T) {
	state := stateOf(running("a", 4))
	finishAndDelete := func(name string, cpu int) {
		state.Put(ct.Finished(job(name, cpu), "f", 30*time.Minute))
		state.Remove(cluster.KindWorkload, "team", name)
	}
	finishAndDelete("rare", 4)
	before := state.Clone()
	for range 1000 {
		finishAndDelete("frequent", 1)
	}
	if f := predictionIn(state).Forecast(Everyone); f == nil || f.Basis != v1alpha1.BasisLikeJobs || f.Runs != 1 {
		t.Errorf("a frequent job has pushed out a rare one: %+v", f)
	}
	for cpu := range 1000 {
		finishAndDelete("sweep", 10+cpu)
	}
	count := func(s *cluster.State) (runs int) {
		for range s.Runs {
			runs++
		}
		return runs
	}
	if kept := count(state); kept != 200 || count(before) != 1 {
		t.Errorf("%d runs are kept, and an earlier clone has %d", kept, count(before))
	}
	if state.Remove(cluster.KindNamespace, "", "team"); count(state) > 0 {
		t.Error("the runs outlive their namespace")
	}
}

func TestAnOwnerIsToldOfNoOtherTenant(t *testing.T) {
	for _, minutes := range []int32{0, 30} {
		theirs := limited(ct.Admitted(ct.Workload("secret", "secret-job", "main", 1, "cpu=2"), "f"), minutes)
		p := predictionIn(stateOf(ct.Namespace("secret", nil), ct.LocalQueue("secret", "main"), theirs, limited(running("ours", 2), minutes)))
		told := func(audience string) string { return fmt.Sprint(p.Forecast(audience), p.Lack(audience)) }
		if !strings.Contains(told(Everyone), "secret-job") || strings.Contains(told("team"), "secret") || !strings.Contains(told("team"), "ours") {
			t.Errorf("an admin is told %s\nThe owner is told %s", told(Everyone), told("team"))
		}
	}
}

func TestAForecastStaysUntilItHasPassedOrMovedByMuch(t *testing.T) {
	state := stateOf(limited(running("a", 4), 60))
	renew := func(last Steady, at time.Time) Steady {
		return forecasterOf(state, at).Renew(last, engine.Run(state, at).Groups)
	}
	first := renew(nil, now)
	state.Put(limited(running("a", 4), 63))
	if renew(first, now.Add(20*time.Minute))["team"] != first["team"] {
		t.Error("three minutes in thirty have renewed it")
	}
	if renew(first, now.Add(51*time.Minute))["team"] == first["team"] {
		t.Error("it stays though it has passed")
	}
	if state.Put(limited(running("a", 4), 90)); renew(first, now)["team"] == first["team"] {
		t.Error("it stays though it has moved by half an hour")
	}
}

func TestALongQueueIsCutOffAndSaysSo(t *testing.T) {
	state := stateOf(limited(running("a", 4), 20))
	for i := range 4000 {
		state.Put(limited(job(fmt.Sprintf("%04d", i), 4), 1))
	}
	f := forecasterOf(state, now)
	if first, last := f.Of(state.Workload("team", "0100")), f.Of(state.Workload("team", "3999")); !first.Waits() || !strings.Contains(last.Lack(Everyone), "further back") {
		t.Errorf("the hundredth job has %+v, and the last %+v", first, last)
	}
}

func TestASweepIsForecastWholeAndInOrder(t *testing.T) {
	state := stateOf(ct.ClusterQueue("main", "", ct.Quota("f", "cpu=4 memory=1Ti")), limited(running("a", 4), 20))
	for i, memory := range rand.New(rand.NewPCG(1, 0)).Perm(300) {
		state.Put(limited(ct.Workload("team", fmt.Sprintf("%03d", i), "main", 1, fmt.Sprintf("cpu=1 memory=%dMi", 1+memory)), 60))
	}
	f := forecasterOf(state, now)
	for i := range 300 {
		want := now.Add(10*time.Minute + time.Duration(i/4)*time.Hour)
		if p := f.Of(state.Workload("team", fmt.Sprintf("%03d", i))); p.Start.Sub(want).Abs() > 3*time.Minute {
			t.Fatalf("job %d has %+v, want a start at %s", i, p, want)
		}
	}
}

func TestOnlyFinishedJobsOverruleAFreshForecast(t *testing.T) {
	fromHistory, fromAnnotation := &v1alpha1.Forecast{Basis: v1alpha1.BasisLikeJobs}, &v1alpha1.Forecast{Basis: v1alpha1.BasisAnnotation}
	for holder, yields := range map[*kueue.Workload]bool{
		running("unknown", 4): true, limited(running("limited", 4), 60): true, expecting(running("annotated", 4), "1h"): false, expecting(running("far", 4), "999d"): false,
	} {
		if p := predictionIn(stateOf(holder)); p.YieldsTo(fromHistory) != yields || p.YieldsTo(fromAnnotation) {
			t.Errorf("behind %s, it yields to like jobs: %t, and to an annotation: %t", holder.Name, p.YieldsTo(fromHistory), p.YieldsTo(fromAnnotation))
		}
	}
}

func TestRandomForecastsAreOrderlyAndRepeatable(t *testing.T) {
	forecasts := 0
	for seed := range uint64(40) {
		random, all := rand.New(rand.NewPCG(seed, 0)), ran("old", 1, 3, 20, 45, 300)[:seed%5]
		for i := range 10 {
			w := job(fmt.Sprint("job-", i), 1+random.IntN(4))
			if i < 4 {
				w = running(w.Name, 1)
			}
			all = append(all, []func() *kueue.Workload{
				func() *kueue.Workload { return limited(w, 11+random.Int32N(100)) },
				func() *kueue.Workload { return expecting(w, fmt.Sprint(1+random.IntN(100), "m")) },
				func() *kueue.Workload { return w },
			}[random.IntN(7)%3]())
		}
		state := stateOf(all...)
		one, other := forecasterOf(state, now), forecasterOf(state.Clone(), now)
		for workload := range state.Workloads() {
			f := one.Of(workload).Forecast(Everyone)
			if f == nil {
				continue
			}
			forecasts++
			if again := other.Of(workload).Forecast(Everyone); again == nil || outline(again) != outline(f) || len(f.After) == 0 ||
				f.Earliest.Time.Before(now) || f.Start.Before(&f.Earliest) || (!f.Latest.IsZero() && f.Latest.Before(&f.Start)) {
				t.Errorf("seed %d, %s: %+v, and then %+v", seed, workload.Name, f, again)
			}
		}
	}
	if forecasts < 100 {
		t.Errorf("only %d forecasts were checked", forecasts)
	}
}
