package plan

import (
	"encoding/json"
	"testing"
	"time"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

func TestAChangeMovesTheWaitsOfItsQueue(t *testing.T) {
	jobs := func(limit *int32) (all []cluster.Object) {
		for _, w := range []*kueue.Workload{running("r1", 0), running("r2", 0), pending("p1", "a", 0), pending("p2", "a", 0), pending("p3", "a", 0), pending("p4", "a", 0)} {
			w.Spec.MaximumExecutionTimeSeconds = limit
			all = append(all, w)
		}
		return all
	}
	minutes := func(seconds *int64) int64 { return *seconds / 60 }
	plan := func(limit *int32, oldNew ...string) []QueueWaits {
		return Make(Input{Stacks: []*v1alpha1.KueueStack{stackOf(t, oldNew...)}, State: applied(stackOf(t), jobs(limit)...), Now: ct.Epoch.Add(time.Minute)}).Waits
	}
	hour := new(int32(3600))
	for quota, want := range map[string][2]int64{"{cpu: 1}": {179, 239}, "{cpu: 4}": {59, 59}, "{cpu: 6}": {0, 0}} {
		waits := plan(hour, "{cpu: 2}", quota)
		if len(waits) != 1 || waits[0].ClusterQueue != "a" || waits[0].Jobs != 4 || minutes(waits[0].Before.LongestSeconds) != 119 ||
			[2]int64{minutes(waits[0].After.MedianSeconds), minutes(waits[0].After.LongestSeconds)} != want {
			got, _ := json.Marshal(waits)
			t.Errorf("with %s the waits are %s, want the minutes %v", quota, got, want)
		}
	}
	if waits := plan(hour, "{cpu: 2 }", "{cpu: 9}"); len(waits) > 0 {
		t.Errorf("a change to another queue gives %+v", waits)
	}
	if waits := plan(nil, "{cpu: 2}", "{cpu: 3}"); len(waits) > 0 {
		t.Errorf("with no run times, the waits are %+v", waits)
	}
}
