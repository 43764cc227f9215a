// Package topology is Kueue's topology-aware scheduling: which nodes count for a flavor, what is free on them, and
// where the pods of a Workload go. It knows nothing of queues or quota.
package topology

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// Room is what is free on the nodes of all flavors. It is safe for concurrent use, and may be read after the State has
// moved on. Change only a Room that no one else has, such as a Copy.
type Room struct {
	*layout

	lock sync.Mutex
	// presence is by node, and outside by node and resource.
	presence []presence
	outside  []cluster.Amount
	// placed is, for each flavor, what Workloads take by leaf and resource.
	placed  [][]cluster.Amount
	tallies []map[tallyKey]*tally
	// withoutJobs is kept until a node or an outside pod changes.
	withoutJobs *Room
	steps       int
}

// layout is what the Rooms that stem from one State share. It does not change.
type layout struct {
	nodes []*cluster.Node
	// resources are few, so a search is quicker than a map.
	resources []corev1.ResourceName
	// allocatable is by node and resource.
	allocatable []cluster.Amount
	flavors     []*Flavor
	uses        map[*cluster.Admission][]use
	unchecked   Unchecked
	empty       func() *Room

	// These are read only for an admission that the State did not have.
	catalog *cluster.Catalog
	cache   *requests.Cache
}

type presence int8

const (
	absent presence = iota
	present
	// restored is a node that is taken to be back, and so to have lost the taints of its outage.
	restored
)

// Unchecked says why placement cannot be worked out. The zero value says that it can.
type Unchecked struct {
	// Kind was not read. If it is the bound pods, the Empty room is still right.
	Kind cluster.Kind
	// Gate is a feature gate with which Kueue places pods by other rules.
	Gate string
}

// New returns the Room of the flavors that have a topology, or nil if none has.
func New(state *cluster.State, cache *requests.Cache) *Room {
	return NewOf(&state.Catalog, state.Workloads(), cache)
}

// NewOf is New for a caller that has the Workloads at hand. Those that are not placed may be left out.
func NewOf(c *cluster.Catalog, workloads iter.Seq[*cluster.Workload], cache *requests.Cache) *Room {
	for name := range c.Flavors {
		if Of(c, name) != "" {
			return newRoom(c, workloads, cache, false)
		}
	}
	return nil
}

// OfAllFlavors is New with the flavors that have no topology too. What is free in those is what kube-scheduler sees.
func OfAllFlavors(state *cluster.State, cache *requests.Cache) *Room {
	return newRoom(&state.Catalog, state.Workloads(), cache, true)
}

func newRoom(c *cluster.Catalog, workloads iter.Seq[*cluster.Workload], cache *requests.Cache, all bool) *Room {
	l := newLayout(c, cache, all)
	r := l.room(absent)
	for i, node := range l.nodes {
		if node.Schedulable() {
			r.presence[i] = present
		}
		l.add(r.outside, i, c.UsageOn(node.Name).NonTAS, 1)
	}
	for workload := range workloads {
		if workload.Admission != nil && workload.Admission.IsPlaced() {
			l.uses[workload.Admission] = l.usesOf(workload)
			r.charge(l.uses[workload.Admission], 1, func(f, other *Flavor) bool { return f.Topology != "" && f.sees(other) })
		}
	}
	for _, f := range l.flavors {
		if f.indexHolders(l.uses); f.Topology != "" {
			continue
		}
		for _, leaf := range f.leaves() {
			usage := c.UsageOn(leaf.Name)
			l.add(r.placed[f.index], leaf.place, usage.All, 1)
			l.add(r.placed[f.index], leaf.place, usage.NonTAS, -1)
		}
	}
	return r
}

func newLayout(c *cluster.Catalog, cache *requests.Cache, all bool) *layout {
	l := &layout{uses: map[*cluster.Admission][]use{}, catalog: c, cache: cache}
	l.nodes = slices.SortedFunc(maps.Values(c.Nodes), func(a, b *cluster.Node) int { return cmp.Compare(a.Name, b.Name) })
	for _, node := range l.nodes {
		for name := range node.Allocatable {
			if !slices.Contains(l.resources, name) {
				l.resources = append(l.resources, name)
			}
		}
	}
	l.allocatable = make([]cluster.Amount, len(l.nodes)*len(l.resources))
	for i, node := range l.nodes {
		for name, quantity := range node.Allocatable {
			l.row(l.allocatable, i)[slices.Index(l.resources, name)] = cluster.AmountOf(name, quantity)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Flavors)) {
		topology := c.Topologies[Of(c, name)]
		if (topology != nil && len(topology.Spec.Levels) > 0) || (all && topology == nil) {
			f := newFlavor(c.Flavors[name], topology, l.nodes)
			f.index, f.overlaps = len(l.flavors), f.ByNode() && release.OverlappingFlavors.In(c)
			l.flavors = append(l.flavors, f)
		}
	}
	l.unchecked, l.empty = l.uncheckedIn(c), sync.OnceValue(func() *Room { return l.room(restored) })
	return l
}

func (l *layout) uncheckedIn(c *cluster.Catalog) Unchecked {
	unchecked := Unchecked{Gate: release.OtherPlacement(c)}
	if release.NodesAtAllLevels.In(c) && slices.ContainsFunc(l.flavors, func(f *Flavor) bool { return !f.ByNode() }) {
		unchecked.Gate = release.NodesAtAllLevels.Gate()
	}
	switch {
	case !c.KnowsNodes():
		unchecked.Kind = cluster.KindNode
	case !c.Knows(cluster.KindTopology):
		unchecked.Kind = cluster.KindTopology
	case !c.KnowsBoundPods():
		unchecked.Kind = cluster.KindBoundPod
	}
	return unchecked
}

// room returns one with no pods.
func (l *layout) room(all presence) *Room {
	r := &Room{
		layout: l, presence: slices.Repeat([]presence{all}, len(l.nodes)), outside: make([]cluster.Amount, len(l.allocatable)),
		placed: make([][]cluster.Amount, len(l.flavors)), tallies: make([]map[tallyKey]*tally, len(l.flavors)),
	}
	for i, f := range l.flavors {
		r.placed[i] = make([]cluster.Amount, len(f.leaves())*len(l.resources))
	}
	return r
}

// row returns the resources of one node or leaf.
func (l *layout) row(table []cluster.Amount, i int) []cluster.Amount {
	return table[i*len(l.resources):][:len(l.resources)]
}

// add does not saturate, so that it can be undone.
func (l *layout) add(table []cluster.Amount, i int, amounts cluster.Amounts, times int32) {
	for _, entry := range amounts {
		if at := slices.Index(l.resources, entry.Resource); at >= 0 {
			l.row(table, i)[at] += entry.Amount * cluster.Amount(times)
		}
	}
}

// Unchecked says why the Room is not to be believed. It may be asked of a nil Room.
func (r *Room) Unchecked() Unchecked {
	if r == nil {
		return Unchecked{}
	}
	return r.unchecked
}

// Checked says that there is a Room, and that nothing about it is Unchecked.
func (r *Room) Checked() bool { return r != nil && r.unchecked == Unchecked{} }

// KnowsEmpty says that the Empty room is right, which needs no pod to have been read.
func (r *Room) KnowsEmpty() bool {
	unchecked := r.Unchecked()
	return unchecked.Gate == "" && (unchecked.Kind == "" || unchecked.Kind == cluster.KindBoundPod)
}

// Flavor returns the named flavor, or nil.
func (r *Room) Flavor(name string) *Flavor {
	if at, found := slices.BinarySearchFunc(r.flavors, name, func(f *Flavor, name string) int { return cmp.Compare(f.Name, name) }); found {
		return r.flavors[at]
	}
	return nil
}

// free fills in what a leaf has left, which may be negative. It says whether any of its nodes counts.
func (r *Room) free(leaf *Domain, into []cluster.Amount) (counts bool) {
	for i, amount := range r.row(r.placed[leaf.flavor.index], leaf.place) {
		into[i] = -amount
	}
	for _, node := range leaf.members {
		if r.presence[node] == absent {
			continue
		}
		counts = true
		outside := r.row(r.outside, node)
		for i, amount := range r.row(r.allocatable, node) {
			into[i] = into[i].Plus(amount.Minus(outside[i]))
		}
	}
	return counts
}

// Free returns how much of a resource is left on the nodes of a domain that count.
func (r *Room) Free(d *Domain, resource corev1.ResourceName) (total cluster.Amount) {
	r.lock.Lock()
	defer r.lock.Unlock()
	at := slices.Index(r.resources, resource)
	var few [16]cluster.Amount
	free := slices.Grow(few[:0], len(r.resources))[:len(r.resources)]
	for _, leaf := range d.Leaves() {
		if at >= 0 && r.free(leaf, free) {
			total = total.Plus(max(0, free[at]))
		}
	}
	return total
}

// FreeOn appends what a leaf has left of each resource in a list.
func (r *Room) FreeOn(leaf *Domain, resources cluster.Amounts, into []cluster.Amount) []cluster.Amount {
	r.lock.Lock()
	defer r.lock.Unlock()
	var few [16]cluster.Amount
	free := slices.Grow(few[:0], len(r.resources))[:len(r.resources)]
	counts := r.free(leaf, free)
	for _, entry := range resources {
		var amount cluster.Amount
		if at := slices.Index(r.resources, entry.Resource); at >= 0 && counts {
			amount = max(0, free[at])
		}
		into = append(into, amount)
	}
	return into
}

// Steps counts the domains that were looked at, as a measure of work. It may be asked of a nil Room.
func (r *Room) Steps() int {
	if r == nil {
		return 0
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.steps
}
