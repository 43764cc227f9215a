package topology

import (
	"cmp"
	"slices"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// Copy returns a Room that can change apart from this one. That of a nil Room is nil.
// It is spared counting every node again for the gangs that are given.
func (r *Room) Copy(gangs ...Gang) *Room {
	if r == nil {
		return nil
	}
	r.lock.Lock()
	defer r.lock.Unlock()
	copied := &Room{
		layout: r.layout, presence: slices.Clone(r.presence), outside: slices.Clone(r.outside), withoutJobs: r.emptied(),
		placed: make([][]cluster.Amount, len(r.flavors)), tallies: make([]map[tallyKey]*tally, len(r.flavors)), steps: len(r.nodes),
	}
	for i, table := range r.placed {
		copied.placed[i] = slices.Clone(table)
	}
	for _, g := range gangs {
		if t := r.tally(g); t != nil {
			if copied.tallies[t.flavor.index] == nil {
				copied.tallies[t.flavor.index] = map[tallyKey]*tally{}
			}
			copied.tallies[t.flavor.index][tallyKeyOf(g)] = t.countedAs(t)
		}
	}
	return copied
}

// WithoutJobs returns the Room with no placed Workload, which must not be changed. Kueue preempts only for pods that fit it.
func (r *Room) WithoutJobs() *Room {
	r.lock.Lock()
	defer r.lock.Unlock()
	return r.emptied()
}

func (r *Room) emptied() *Room {
	if r.withoutJobs == nil {
		r.withoutJobs = r.room(absent)
		copy(r.withoutJobs.presence, r.presence)
		copy(r.withoutJobs.outside, r.outside)
		r.withoutJobs.withoutJobs = r.withoutJobs
	}
	return r.withoutJobs
}

// Empty returns the Room with no pod at all, and with every cordoned or unready node back. It must not be changed.
func (r *Room) Empty() *Room { return r.empty() }

// With returns a Copy in which more pods are placed.
func (r *Room) With(placed []Placed) *Room {
	copied := r.Copy()
	copied.charge(usesOfPlaced(placed), 1, (*Flavor).sees)
	return copied
}

// Add gives a Workload the room of its assignment. For one that the State did not have, it reads the Catalog and the Cache.
func (r *Room) Add(workload *cluster.Workload) { r.change(r.usesOf(workload), 1, (*Flavor).sees) }

// Remove undoes Add.
func (r *Room) Remove(workload *cluster.Workload) { r.change(r.usesOf(workload), -1, (*Flavor).sees) }

// Trial changes a Room as Kueue does within one cycle, where pods come and go only in their own flavor. A flavor that
// overlaps it does not notice, so no job preempts for room that another flavor holds.
type Trial struct{ *Room }

func sameFlavor(f, other *Flavor) bool { return f == other }

// Add undoes Remove.
func (t Trial) Add(workload *cluster.Workload) { t.change(t.usesOf(workload), 1, sameFlavor) }

// Remove frees the room of a Workload.
func (t Trial) Remove(workload *cluster.Workload) { t.change(t.usesOf(workload), -1, sameFlavor) }

// Take charges pods.
func (t Trial) Take(placed []Placed) { t.change(usesOfPlaced(placed), 1, sameFlavor) }

// Return undoes Take.
func (t Trial) Return(placed []Placed) { t.change(usesOfPlaced(placed), -1, sameFlavor) }

func (r *Room) change(uses []use, sign int32, sees func(f, other *Flavor) bool) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.charge(uses, sign, sees)
}

// AddPod puts a pod that Kueue has not placed on a node.
func (r *Room) AddPod(node string, takes cluster.Amounts) {
	r.changeNode(node, func(i int) { r.add(r.outside, i, takes, 1) })
}

// RemovePod undoes AddPod.
func (r *Room) RemovePod(node string, takes cluster.Amounts) {
	r.changeNode(node, func(i int) { r.add(r.outside, i, takes, -1) })
}

// Restore brings a cordoned or unready node back.
func (r *Room) Restore(node string) { r.changeNode(node, func(i int) { r.presence[i] = restored }) }

// Drain takes a node away.
func (r *Room) Drain(node string) { r.changeNode(node, func(i int) { r.presence[i] = absent }) }

func (r *Room) changeNode(name string, change func(i int)) {
	r.lock.Lock()
	defer r.lock.Unlock()
	i, found := r.indexOf(name)
	if !found {
		return
	}
	change(i)
	r.withoutJobs = nil
	for _, f := range r.flavors {
		if leaf := f.Leaf(name); leaf != nil {
			r.changed(leaf)
		}
	}
}

func (l *layout) indexOf(node string) (int, bool) {
	return slices.BinarySearchFunc(l.nodes, node, func(n *cluster.Node, name string) int { return cmp.Compare(n.Name, name) })
}
