package stack

import (
	"testing"
	"time"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

func TestOnlyALastingChangeToANodeIsSeen(t *testing.T) {
	const up, down, gone = "up", "down", "gone"
	settler, revision, last := newNodeSettler(30*time.Second), 0, gone
	for _, moment := range []struct {
		second, next int
		live, want   string
	}{
		{second: 0, live: up, want: up},
		{second: 1, live: down, want: up, next: 30},
		{second: 30, live: up, want: up},
		{second: 40, live: down, want: up, next: 30},
		{second: 69, live: down, want: up, next: 1},
		{second: 70, live: down, want: down},
		{second: 71, live: up, want: down, next: 30},
		{second: 100, live: gone, want: down, next: 30},
		{second: 130, live: gone, want: gone},
	} {
		live := map[string]*cluster.Node{}
		if moment.live != gone {
			live["node"] = &cluster.Node{Name: "node", Usable: moment.live == up}
		}
		settled := settler.settle(live, time.Unix(int64(moment.second), 0))
		got := gone
		if node := settled.nodes["node"]; node != nil {
			got = map[bool]string{true: up, false: down}[node.Usable]
		}
		if got != moment.want || settled.next != time.Duration(moment.next)*time.Second || (settled.revision != revision) != (got != last) {
			t.Errorf("%+v: the node is %s, with next=%s and revision %d after %d", moment, got, settled.next, settled.revision, revision)
		}
		revision, last = settled.revision, got
	}
}
