package source

import (
	"testing"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

func TestOneJobReadsOnlyWhatItCompetesWith(t *testing.T) {
	for name, tc := range map[string]struct {
		strict    string
		pending   int32
		reads     int
		unordered bool
	}{
		"the holders of two queues and its own line": {pending: positionBudget, reads: 3},
		"no line that is long":                       {pending: positionBudget + 1, reads: 2, unordered: true},
		"a long line whose head can stop it":         {strict: "own", pending: positionBudget + 1, reads: 3},
		"a sibling's line whose head can stop it":    {strict: "sibling", pending: 1, reads: 4},
		"nothing of another cohort":                  {strict: "stranger", pending: 1, reads: 3},
	} {
		t.Run(name, func(t *testing.T) {
			state := ct.State(ct.ClusterQueue("idle", "near"))
			for queue, cohort := range map[string]string{"own": "near", "sibling": "near", "stranger": "far"} {
				state.Put(ct.With(ct.LocalQueue(queue, queue), func(q *kueue.LocalQueue) { q.Status.PendingWorkloads = tc.pending }))
				state.Put(ct.With(ct.ClusterQueue(queue, cohort), func(q *kueue.ClusterQueue) {
					if q.Status.ReservingWorkloads = 1; queue == tc.strict {
						q.Spec.QueueingStrategy = kueue.StrictFIFO
					}
				}))
			}
			r := &reading{namespace: "own", view: &View{State: state}}
			if reads := len(r.surroundings([]string{"own"})); reads != tc.reads || r.view.unordered != tc.unordered || (len(r.view.gaps) > 0) != tc.unordered {
				t.Errorf("got %d reads and gaps %q, want %d reads and unordered %t", reads, r.view.gaps, tc.reads, tc.unordered)
			}
		})
	}
}
