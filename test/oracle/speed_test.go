package oracle

import (
	"fmt"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	config "sigs.k8s.io/kueue/apis/config/v1beta2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/workload"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

// fullCohort has queues that each hold all their quota, in jobs of three pods. The subject has a higher priority and needs two such to end.
// With racks, each pod takes a node, and each rack of 20 has two nodes free.
func fullCohort(queues, jobsInEach int, racks bool) *scenario {
	const request = "cpu=1 example.com/gpu=8"
	s := &scenario{RuntimeClass: &nodev1.RuntimeClass{}, Flavors: []*kueue.ResourceFlavor{ct.Flavor("a", nil)}}
	s.Subject = ct.Workload(namespace, "subject", "queue-0", 5, request)
	s.Subject.Spec.Priority = new(int32(1))
	if racks {
		s.Subject.Spec.PodSets[0].TopologyRequest = ct.Required(ct.Rack)
		objects := ct.Racks("a", queues*jobsInEach/60, 10, 20, "cpu=96 example.com/gpu=8")
		s.Topologies, s.Flavors[0] = []*kueue.Topology{objects[0].(*kueue.Topology)}, objects[1].(*kueue.ResourceFlavor)
		for _, node := range objects[2:] {
			s.Nodes = append(s.Nodes, node.(*corev1.Node))
		}
	}
	for q := range queues {
		queue := ct.ClusterQueue(fmt.Sprint("queue-", q), "all", ct.Quota("a", fmt.Sprint("cpu=1000 example.com/gpu=", 24*jobsInEach)))
		queue.Spec.Preemption = &kueue.ClusterQueuePreemption{WithinClusterQueue: kueue.PreemptionPolicyLowerPriority, ReclaimWithinCohort: kueue.PreemptionPolicyAny}
		queue.Spec.FlavorFungibility = &kueue.FlavorFungibility{WhenCanBorrow: kueue.MayStopSearch, WhenCanPreempt: kueue.TryNextFlavor}
		s.Queues = append(s.Queues, queue)
	}
	for i := range queues * jobsInEach {
		holder := ct.Workload(namespace, fmt.Sprint("running-", i), fmt.Sprint("queue-", i%queues), 3, request)
		holder.CreationTimestamp.Time = ct.Epoch.Add(time.Duration(i) * time.Second)
		if ct.Admitted(holder, "a"); racks {
			ct.Placed(holder, "a", fmt.Sprintf("r%[1]d-n%[2]d=1 r%[1]d-n%[3]d=1 r%[1]d-n%[4]d=1", i/6+1, i%6*3+1, i%6*3+2, i%6*3+3))
		}
		s.Running = append(s.Running, holder)
	}
	return s
}

// BenchmarkOneDecision reports the time of our model over that of Kueue's assigner and preemptor. Building the state is not timed on either side.
func BenchmarkOneDecision(b *testing.B) {
	fair := fullCohort(100, 6, false)
	fair.FairSharing = &config.FairSharing{}
	for _, size := range []struct {
		name string
		*scenario
	}{{"6 queues", fullCohort(6, 6, false)}, {"100 queues", fullCohort(100, 6, false)}, {"fair sharing", fair}, {"2000 nodes", fullCohort(30, 20, true)}} {
		b.Run(size.name, func(b *testing.B) {
			ours, want := newContender(b, size.scenario), kueueRules(b, size.scenario)
			if diff := cmp.Diff(want, ours.rule()); diff != "" || len(want.Tries[0].Victims) == 0 {
				b.Fatalf("the subject preempts nothing, or the decisions differ (-Kueue +ours):\n%s", diff)
			}
			r := &referee{scenario: size.scenario, ctx: logr.NewContext(b.Context(), logr.Discard()), subject: workload.NewInfo(size.Subject)}
			r.subject.ClusterQueue = "queue-0"
			snapshot := r.snapshot(b, size.Running)
			var theirs, own time.Duration
			for b.Loop() {
				began := time.Now()
				assignment, targets := r.nominate(snapshot)
				r.place(snapshot, &assignment, targets)
				between := time.Now()
				ours.Nominate(ours.job)
				theirs, own = theirs+between.Sub(began), own+time.Since(between)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(own.Nanoseconds())/1000/float64(b.N), "ours-µs")
			b.ReportMetric(float64(theirs.Nanoseconds())/1000/float64(b.N), "Kueue-µs")
			b.ReportMetric(own.Seconds()/theirs.Seconds(), "ratio")
		})
	}
}
