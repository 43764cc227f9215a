package query

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

func TestReplicasHaveThePlaceOfTheFirstInLine(t *testing.T) {
	state := ct.State(ct.Namespace("team", nil), ct.Flavor("f", nil), ct.ClusterQueue("main", "", ct.Quota("f", "cpu=1")), ct.LocalQueue("team", "main"),
		ct.Admitted(ct.Workload("team", "holder", "main", 1, "cpu=1"), "f"))
	for name, uid := range map[string]types.UID{"bbbbb": "2", "ccccc": "1"} {
		replica := ct.Workload("team", name, "main", 1, "cpu=1")
		replica.UID, replica.OwnerReferences[0].Kind, replica.OwnerReferences[0].Name = uid, "Pod", "web-6bbb76f94-"+name
		state.Put(replica)
	}
	entries := (&View{State: state, Now: ct.Epoch}).Diagnose().Queue("team")
	if len(entries) != 2 || entries[1].Replicas != 2 || entries[1].Position.Place != 1 {
		t.Errorf("got %d entries, and the last is %+v", len(entries), entries[len(entries)-1])
	}
}

func TestAJobThatAwaitsAHandoverIsToldWhyItHasNoForecast(t *testing.T) {
	queue := ct.ClusterQueue("main", "", ct.Quota("f", "cpu=1"))
	queue.Annotations = map[string]string{quota.HandoverAnnotation: `{"quotas":[{"flavor":"f","name":"cpu","nominalQuota":"4"}]}`}
	state := ct.State(ct.Namespace("team", nil), ct.Flavor("f", nil), queue, ct.LocalQueue("team", "main"), ct.Workload("team", "job", "main", 1, "cpu=2"))
	if entry := (&View{State: state, Now: ct.Epoch}).Diagnose().Queue("team")[0]; entry.Forecast != nil || !strings.Contains(entry.NoForecast, "handover") {
		t.Errorf("got %+v", entry)
	}
}
