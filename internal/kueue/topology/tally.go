package topology

import (
	"encoding/binary"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// count is how many workers a domain holds: alone, and beside the leader.
type count struct {
	alone, led holding
	// leader says that the leader fits. For a gang without one it is always true.
	leader bool
}

// holding has slices only at and above the level of the slices.
type holding struct{ pods, slices int64 }

// tally is the count of every domain of a flavor, for gangs that differ only in size. A change to the Room marks leaves
// as stale, so that a search for victims need not count all nodes again after each.
type tally struct {
	rule
	flavor *Flavor
	fault  Fault
	filter *Filter
	// worker and leader are by resource. Each is nil for a pod that asks for something that no node has.
	worker, leader []cluster.Amount
	hasLeader      bool
	// verdicts has the Filter's verdict on each leaf, once it was needed.
	verdicts []verdict
	counts   []count
	// shared says that another tally or a Survey has the same counts, so that they must be copied before they change.
	shared bool
	stale  []*Domain
}

type verdict int8

const (
	untested verdict = iota
	allowed
	allowedIfRestored
	refused
)

type tallyKey struct {
	placement      *requests.Placement
	worker, leader string
}

// mostTallies bounds the memory of a flavor, however many sorts of pod there are.
const mostTallies = 64

func tallyKeyOf(g Gang) tallyKey {
	return tallyKey{g.Workers.Placement, keyOf(g.Workers), keyOf(g.Leader)}
}

// sameNodes says that two gangs have the same pods, and may use the same nodes.
func (k tallyKey) sameNodes(other tallyKey) bool {
	a, b := k.placement, other.placement
	return k.worker == other.worker && k.leader == other.leader && maps.Equal(a.NodeSelector, b.NodeSelector) &&
		reflect.DeepEqual(a.Tolerations, b.Tolerations) && reflect.DeepEqual(a.Affinity, b.Affinity)
}

func keyOf(set *requests.PodSet) string {
	if set == nil {
		return ""
	}
	key := make([]byte, 1, 96)
	for _, entry := range set.OnNode {
		key = binary.BigEndian.AppendUint64(append(append(key, entry.Resource...), 0), uint64(entry.Amount))
	}
	return string(key)
}

// tally returns the counts for a gang, up to date. It is nil for a flavor that is not known.
func (r *Room) tally(g Gang) *tally {
	f := r.Flavor(g.Flavor)
	if f == nil {
		return nil
	}
	key := tallyKeyOf(g)
	t := r.tallies[f.index][key]
	if t == nil {
		if t = r.newTally(g, f, key); len(r.tallies[f.index])%mostTallies == 0 {
			r.tallies[f.index] = map[tallyKey]*tally{}
		}
		r.tallies[f.index][key] = t
	}
	r.recount(t)
	return t
}

func (r *Room) newTally(g Gang, f *Flavor, key tallyKey) *tally {
	t := &tally{flavor: f, filter: NewFilter(g.Workers.Placement, f.spec.Tolerations...), worker: r.vectorOf(g.Workers)}
	if t.hasLeader = g.Leader != nil; t.hasLeader {
		t.leader = r.vectorOf(g.Leader)
	}
	if t.rule, t.fault = ruleOf(g.Workers, f); t.fault == NoRoom && (t.filter.badAffinity || (t.filter.badSelector && f.ByNode())) {
		t.fault = BadSelector
	}
	// The level that a gang asks for makes no difference to the counts.
	for otherKey, other := range r.tallies[f.index] {
		if key.sameNodes(otherKey) && t.sliceLevel == other.sliceLevel && t.sliceSize == other.sliceSize && slices.Equal(t.multiple, other.multiple) {
			return t.countedAs(other)
		}
	}
	t.verdicts, t.counts, t.stale = make([]verdict, len(f.leaves())), make([]count, f.size), slices.Clone(f.leaves())
	return t
}

// countedAs returns a copy that has the counts of another tally.
func (t *tally) countedAs(other *tally) *tally {
	copied := *t
	copied.verdicts, copied.counts, copied.stale = slices.Clone(other.verdicts), other.counts, slices.Clone(other.stale)
	copied.shared, other.shared = true, true
	return &copied
}

func (l *layout) vectorOf(set *requests.PodSet) []cluster.Amount {
	vector := make([]cluster.Amount, len(l.resources))
	for _, entry := range set.OnNode {
		at := slices.Index(l.resources, entry.Resource)
		if at < 0 {
			return nil
		}
		vector[at] = entry.Amount
	}
	return vector
}

func (r *Room) changed(leaf *Domain) {
	for _, t := range r.tallies[leaf.flavor.index] {
		if t.stale = append(t.stale, leaf); len(t.stale) > 2*len(t.verdicts) {
			t.stale = append(t.stale[:0], t.flavor.leaves()...)
		}
	}
}

// recount goes from the stale leaves up to the root.
func (r *Room) recount(t *tally) {
	if len(t.stale) == 0 {
		return
	}
	if t.shared {
		t.counts, t.shared = slices.Clone(t.counts), false
	}
	slices.SortFunc(t.stale, byPlace)
	domains, free := slices.Compact(t.stale), make([]cluster.Amount, len(r.resources))
	for _, leaf := range domains {
		if t.counts[leaf.index] = (count{leader: !t.hasLeader}); r.free(leaf, free) && r.allows(t, leaf) {
			t.counts[leaf.index] = t.countLeaf(free)
		}
	}
	for r.steps += len(domains); domains[0].Parent != nil; {
		for i, d := range domains {
			domains[i] = d.Parent
		}
		domains = slices.Compact(domains)
		for _, d := range domains {
			t.counts[d.index] = t.sum(d)
			r.steps += len(d.Children) / 8
		}
	}
	t.stale = t.stale[:0]
}

// allows applies the Filter to a leaf that counts.
func (r *Room) allows(t *tally, leaf *Domain) bool {
	if !t.flavor.ByNode() {
		return true
	}
	if len(leaf.members) > 1 {
		// Kueue looks at any one of the nodes that share a hostname.
		return slices.ContainsFunc(leaf.members, func(i int) bool {
			return r.presence[i] != absent && t.filter.exclusion(r.nodes[i], r.presence[i] == restored).Cause == Included
		})
	}
	v := &t.verdicts[leaf.place]
	switch node := leaf.Nodes[0]; {
	case *v != untested:
	case t.filter.exclusion(node, false).Cause == Included:
		*v = allowed
	case t.filter.exclusion(node, true).Cause == Included:
		*v = allowedIfRestored
	default:
		*v = refused
	}
	return *v == allowed || (*v == allowedIfRestored && r.presence[leaf.members[0]] == restored)
}

// podsIn returns how many times a pod fits.
func podsIn(free, pod []cluster.Amount) int64 {
	if pod == nil {
		return 0
	}
	pods := int64(math.MaxInt32)
	for i, amount := range pod {
		if amount > 0 {
			pods = min(pods, int64(free[i]/amount))
		}
	}
	return max(0, pods)
}

// countLeaf may change free.
func (t *tally) countLeaf(free []cluster.Amount) count {
	c := count{alone: holding{pods: podsIn(free, t.worker)}, leader: !t.hasLeader}
	if c.led = c.alone; podsIn(free, t.leader) > 0 {
		for i, amount := range t.leader {
			free[i] -= amount
		}
		c.leader, c.led.pods = true, podsIn(free, t.worker)
	}
	return t.sliced(c, t.flavor.lowest())
}

// sum puts the leader in the child where it displaces the fewest workers.
func (t *tally) sum(d *Domain) count {
	var c count
	displaced, multiple := holding{math.MaxInt64, math.MaxInt64}, t.multiple[d.Level+1]
	for _, child := range d.Children {
		in := &t.counts[child.index]
		alone, led := in.alone.pods, in.led.pods
		if multiple > 1 {
			alone, led = alone-alone%multiple, led-led%multiple
		}
		c.alone.pods, c.alone.slices = c.alone.pods+alone, c.alone.slices+in.alone.slices
		if in.leader {
			c.leader, displaced = true, holding{min(displaced.pods, alone-led), min(displaced.slices, in.alone.slices-in.led.slices)}
		}
	}
	if c.leader {
		c.led = holding{c.alone.pods - displaced.pods, c.alone.slices - displaced.slices}
	}
	return t.sliced(c, d.Level)
}

func (t *tally) sliced(c count, level int) count {
	if level == t.sliceLevel {
		c.alone.slices, c.led.slices = c.alone.pods/t.sliceSize, c.led.pods/t.sliceSize
	}
	return c
}

// holds says whether a domain at or above the level of the slices has room for so many, and for the leader.
func (t *tally) holds(d *Domain, slices int64) bool {
	return t.counts[d.index].leader && t.counts[d.index].led.slices >= slices
}

// slicesOf rounds down, as Kueue does. The pods that are left over get no node.
func (t *tally) slicesOf(g Gang) int64 { return int64(g.Workers.Count) / t.sliceSize }
