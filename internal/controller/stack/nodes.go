package stack

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// nodeSettler hides a change to a node, its removal included, until it has lasted, so that a node that flaps does
// not rewrite quotas. A node that is seen for the first time is taken as it is.
type nodeSettler struct {
	settleTime time.Duration

	lock     sync.Mutex
	settled  map[string]*cluster.Node
	changing map[string]nodeChange
	revision int
}

type nodeChange struct {
	// to is nil for a node that is gone.
	to    *cluster.Node
	since time.Time
}

type settledNodes struct {
	nodes map[string]*cluster.Node
	// revision grows when nodes changes.
	revision int
	// next is how long it is until a change will have lasted, and 0 if none is under way.
	next time.Duration
}

func newNodeSettler(settleTime time.Duration) *nodeSettler {
	return &nodeSettler{settleTime: settleTime, settled: map[string]*cluster.Node{}, changing: map[string]nodeChange{}}
}

func (s *nodeSettler) settle(live map[string]*cluster.Node, now time.Time) settledNodes {
	s.lock.Lock()
	defer s.lock.Unlock()
	var next time.Duration
	for name := range s.settled {
		if left := s.follow(name, live[name], now); left > 0 && (next == 0 || left < next) {
			next = left
		}
	}
	for name, node := range live {
		if s.settled[name] == nil {
			s.settled[name] = node
			s.revision++
		}
	}
	return settledNodes{nodes: maps.Clone(s.settled), revision: s.revision, next: next}
}

// follow returns how much longer a node's change must last, if it has one.
func (s *nodeSettler) follow(name string, live *cluster.Node, now time.Time) time.Duration {
	if sameNode(s.settled[name], live) {
		s.settled[name] = live
		delete(s.changing, name)
		return 0
	}
	change, known := s.changing[name]
	if !known || !sameNode(change.to, live) {
		change = nodeChange{to: live, since: now}
		s.changing[name] = change
	}
	if left := s.settleTime - now.Sub(change.since); left > 0 {
		return left
	}
	delete(s.changing, name)
	if s.settled[name] = live; live == nil {
		delete(s.settled, name)
	}
	s.revision++
	return 0
}

func sameNode(a, b *cluster.Node) bool { return a == b || equality.Semantic.DeepEqual(a, b) }
