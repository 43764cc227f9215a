package topology

import (
	"slices"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// use is some pods of one pod set on one leaf.
type use struct {
	workload *cluster.Workload
	flavor   *Flavor
	// id names the leaf, which may have no node any more.
	id   string
	pods int32
	each cluster.Amounts
}

// usesOf goes by the Workload's assignment, whether or not its pods exist.
func (l *layout) usesOf(workload *cluster.Workload) []use {
	if known, found := l.uses[workload.Admission]; found || !workload.Admission.IsPlaced() {
		return known
	}
	var uses []use
	sets := l.cache.Of(l.catalog, workload.Namespace, workload.Shape).PodSets
	for i := range workload.Admission.PodSets {
		held := &workload.Admission.PodSets[i]
		at := slices.IndexFunc(sets, func(set requests.PodSet) bool { return set.Name == held.Name })
		if f := l.flavorOf(workload.Admission, held); f != nil && at >= 0 {
			for _, domain := range held.Topology.Domains {
				uses = append(uses, use{workload, f, idOf(domain.Values), domain.Count, sets[at].OnNode})
			}
		}
	}
	return uses
}

// flavorOf returns the flavor in which a pod set is placed, or nil. A leader with no requests is in that of its workers.
func (l *layout) flavorOf(admission *cluster.Admission, held *cluster.Assignment) *Flavor {
	if held.Topology == nil {
		return nil
	}
	usages := held.Usage
	if len(usages) == 0 {
		usages = slices.Collect(admission.Usage)
	}
	for _, f := range l.flavors {
		if f.Topology != "" && slices.ContainsFunc(usages, func(usage cluster.Usage) bool { return usage.Flavor == f.Name }) {
			return f
		}
	}
	return nil
}

func usesOfPlaced(placed []Placed) []use {
	var uses []use
	for _, p := range placed {
		for _, share := range p.Leaves {
			uses = append(uses, use{nil, share.Leaf.flavor, idOf(share.Leaf.assigned()), share.Pods, p.PodSet.OnNode})
		}
	}
	return uses
}

// charge adds the uses, times a sign, to each flavor that sees them.
func (r *Room) charge(uses []use, sign int32, sees func(f, other *Flavor) bool) {
	for _, f := range r.flavors {
		for _, u := range uses {
			if !sees(f, u.flavor) {
				continue
			}
			if leaf := f.byID[u.id]; leaf != nil {
				r.add(r.placed[f.index], leaf.place, u.each, sign*u.pods)
				r.changed(leaf)
			}
		}
	}
}
