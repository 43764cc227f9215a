package topology

import (
	"cmp"
	"slices"
	"sync"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// Holder is a Workload that has pods in a domain.
type Holder struct {
	Workload *cluster.Workload
	Pods     int32
	// Takes is the sum of those pods.
	Takes cluster.Amounts
}

// Holders returns, by name, the placed Workloads that the State has in a domain. Changes to the Room do not alter them.
// Do not change the slice.
func (r *Room) Holders(d *Domain) []Holder {
	byLeaf := d.flavor.holders()
	if d.Level == d.flavor.lowest() {
		return byLeaf[d.place]
	}
	var all []Holder
	for _, leaf := range d.Leaves() {
		all = append(all, byLeaf[leaf.place]...)
	}
	return byWorkload(all)
}

func (f *Flavor) indexHolders(uses map[*cluster.Admission][]use) {
	f.holders = sync.OnceValue(func() [][]Holder {
		byLeaf := make([][]Holder, len(f.leaves()))
		for _, ofWorkload := range uses {
			for _, u := range ofWorkload {
				if leaf := f.byID[u.id]; leaf != nil && f.sees(u.flavor) {
					takes := slices.Clone(u.each)
					for i := range takes {
						takes[i].Amount = takes[i].Amount.Times(u.pods)
					}
					byLeaf[leaf.place] = append(byLeaf[leaf.place], Holder{u.workload, u.pods, takes})
				}
			}
		}
		for i := range byLeaf {
			byLeaf[i] = byWorkload(byLeaf[i])
		}
		return byLeaf
	})
}

// byWorkload sorts the holders in place, and adds up those of one Workload.
func byWorkload(holders []Holder) []Holder {
	slices.SortFunc(holders, func(a, b Holder) int {
		return cmp.Or(cmp.Compare(a.Workload.Namespace, b.Workload.Namespace), cmp.Compare(a.Workload.Name, b.Workload.Name))
	})
	sums := holders[:0]
	for _, holder := range holders {
		if last := len(sums) - 1; last >= 0 && sums[last].Workload == holder.Workload {
			sums[last].Pods, sums[last].Takes = sums[last].Pods+holder.Pods, sums[last].Takes.Plus(holder.Takes)
		} else {
			sums = append(sums, holder)
		}
	}
	return sums
}
