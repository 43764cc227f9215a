package report

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

// BenchmarkChurn is all that the manager computes for one pass in a busy cluster, with no I/O.
func BenchmarkChurn(b *testing.B) {
	for _, size := range []struct {
		queues, cohorts, workloads, shapes int
		// preempts makes each message that is worded ask what keeps the job from preempting.
		preempts bool
	}{{30, 5, 15000, 12, false}, {1000, 10, 50000, 12, false}, {1000, 10, 50000, 12, true}, {30, 5, 15000, 15000, false}} {
		name := fmt.Sprintf("%d queues/%d workloads/%d shapes", size.queues, size.workloads, size.shapes)
		if size.preempts {
			name += "/preemption"
		}
		b.Run(name, func(b *testing.B) {
			state, now := ct.Busy(size.queues, size.workloads, size.shapes), ct.Epoch.Add(time.Hour)
			for i := range size.queues {
				queue := state.ClusterQueues[fmt.Sprintf("team-%d", i)].DeepCopy()
				queue.Spec.CohortName = kueue.CohortReference(fmt.Sprintf("cohort-%d", i%size.cohorts))
				if size.preempts {
					queue.Spec.Preemption = &kueue.ClusterQueuePreemption{WithinClusterQueue: kueue.PreemptionPolicyLowerPriority, ReclaimWithinCohort: kueue.PreemptionPolicyAny}
				}
				state.Put(queue)
			}
			var reused engine.Engine
			events := planner{history: history{}}
			events.plan(summary.Select(reused.Run(state, now), now), now, eventBatch)
			b.ReportAllocs()
			for i := 0; b.Loop(); {
				var changed []string
				for range 4 {
					i++
					team := fmt.Sprintf("team-%d", i%size.queues)
					state.Remove(cluster.KindWorkload, team, "new")
					state.Put(ct.Workload(team, "new", team, 1, "cpu=1"))
					changed = append(changed, team)
				}
				selection := summary.Select(reused.Run(state, now), now)
				summary.ForStack(selection.Result, nil, &v1alpha1.KueueStack{}, now)
				fingerprintsOf(selection)
				events.plan(selection, now, eventBatch)
				for _, team := range changed {
					selection.Report(team)
				}
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "live-MiB")
			runtime.KeepAlive([]any{state, &reused})
		})
	}
}
