package stack

import (
	"errors"
	"testing"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
)

func TestAStateThatIsEmptyForWantOfAListDoesNotEndATeardown(t *testing.T) {
	p := &pass{stack: &v1alpha1.KueueStack{}, state: cluster.NewState(), stale: errors.New("conversion webhook failed")}
	if done, err := p.deleteObjects(t.Context()); done || err != nil || p.outcome.queues.Reason != v1alpha1.ReasonClusterNotObserved {
		t.Errorf("got done=%t, %v and %+v, want it to wait with ClusterNotObserved", done, err, p.outcome.queues)
	}
}
