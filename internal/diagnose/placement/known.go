package placement

import (
	"reflect"
	"sync"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// KnownWays lets the jobs of all queues share the search for what would make room, which goes through every node.
// The zero value is ready, and safe for concurrent use.
type KnownWays struct {
	lock  sync.Mutex
	byJob map[waysKey][]*Misfit
}

type waysKey struct {
	room  *topology.Room
	shape cluster.Shape
}

func (k *KnownWays) waysOf(m *Misfit) func() []Way {
	if k == nil {
		return sync.OnceValue(m.findWays)
	}
	k.lock.Lock()
	defer k.lock.Unlock()
	key := waysKey{m.trial.Room, m.trial.Info.Shape}
	for _, known := range k.byJob[key] {
		if reflect.DeepEqual(known.Gang, m.Gang) && reflect.DeepEqual(known.Gangs, m.Gangs) {
			return known.Ways
		}
	}
	if k.byJob == nil {
		k.byJob = map[waysKey][]*Misfit{}
	}
	k.byJob[key] = append(k.byJob[key], m)
	m.Ways = sync.OnceValue(m.findWays)
	return m.Ways
}
