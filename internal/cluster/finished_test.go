package cluster_test

import (
	"maps"
	"math/rand/v2"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

func TestAFinishedJobIsTrimmedInAnyOrderOfItsWatches(t *testing.T) {
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "a", UID: ct.JobUID("team", "a")}}
	complete := ct.With(job.DeepCopy(), func(j *batchv1.Job) {
		j.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}}
	})
	running, finished := ct.Admitted(ct.Workload("team", "a", "q", 1, "cpu=1"), "f"), ct.Finished(ct.Workload("team", "a", "q", 1, "cpu=1"), "f", time.Hour)
	for seed := range uint64(50) {
		state, random := ct.State(ct.Namespace("team", nil)), rand.New(rand.NewPCG(seed, 0))
		state.TrimsFinished = true
		watches := [][]cluster.Object{{job, complete, complete}, {running, finished, finished}}
		for len(watches[0])+len(watches[1]) > 0 {
			if w := random.IntN(2); len(watches[w]) > 0 {
				state.Put(watches[w][0])
				watches[w] = watches[w][1:]
			}
			if jobs, workloads := len(watches[0]), len(watches[1]); jobs < 3 && (jobs == 2 || workloads >= 2) && state.Work["team"].Jobs["a"] == nil {
				t.Fatalf("seed %d: the Job is gone before both have finished", seed)
			}
		}
		work, runs := state.Work["team"], 0
		for range state.Runs {
			runs++
		}
		if len(work.Jobs)+len(work.Workloads) > 0 || !work.HasWorkload("a") || len(state.Names(cluster.KindWorkload)) != 1 || runs != 1 || state.Put(finished) || state.Put(complete) {
			t.Fatalf("seed %d: the namespace has %+v, and %d runs", seed, work, runs)
		}
		if !state.Remove(cluster.KindWorkload, "team", "a") || len(state.Work) > 0 || maps.Collect(state.Runs)["team"].Took != time.Hour {
			t.Fatalf("seed %d: after the deletion there are %+v and %v", seed, state.Work, maps.Collect(state.Runs))
		}
	}
}
