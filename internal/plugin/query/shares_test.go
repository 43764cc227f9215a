package query

import (
	"testing"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

func TestATotalCountsQuotaInAHandoverOnce(t *testing.T) {
	state := ct.State(ct.Flavor("f", nil))
	for name, nominal := range map[string]string{"old": "cpu=3", "new": "cpu=1"} {
		queue := ct.ClusterQueue(name, "org", ct.Quota("f", nominal))
		queue.Annotations = map[string]string{quota.HandoverAnnotation: `{"quotas":[{"flavor":"f","name":"cpu","nominalQuota":"4"}]}`}
		state.Put(queue)
	}
	status, err := (&View{State: state, Now: ct.Epoch}).Status("")
	if err != nil {
		t.Fatal(err)
	}
	if withheld := status.Queues[0].Quota[0].Withheld; withheld.String() != "3" {
		t.Errorf("the new queue lacks %s, want 3", &withheld)
	}
	for _, sum := range []QuotaStatus{status.Totals[0], status.Cohorts[0].Quota[0]} {
		if sum.Nominal.String() != "4" || !sum.Withheld.IsZero() {
			t.Errorf("got %s, and %s withheld, want 4 and none", &sum.Nominal, &sum.Withheld)
		}
	}
}
