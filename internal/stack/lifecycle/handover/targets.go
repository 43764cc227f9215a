package handover

import (
	"fmt"
	"slices"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// setTargets divides the budget. It goes first to the jobs of retiring queues, then to what declared queues had
// before, then to the jobs on dropped flavors, then to what the stack adds. Retiring queues keep the rest.
func (p *pool) setTargets(all *members) {
	left := p.budget()
	if left == cluster.Unlimited {
		for _, s := range p.shares() {
			s.target = s.full
		}
		return
	}
	raise := func(s *share, to cluster.Amount) {
		amount := min(left, to.Minus(s.target))
		if !s.dropped { // Its jobs hold what they hold, even if they borrowed it.
			amount = min(amount, s.lineage.unassigned())
		}
		amount = max(0, amount)
		s.target, left = s.target.Plus(amount), left.Minus(amount)
	}
	retiring := slices.DeleteFunc(slices.Clone(p.leaving), func(s *share) bool { return s.dropped })
	for _, s := range retiring {
		raise(s, min(s.full, s.used))
	}
	for _, s := range retiring {
		raise(s, min(s.full, s.used.Plus(s.waiting)))
	}
	lacking := p.toBorrow(all)
	for _, s := range retiring {
		at, had := account{s.member.root, s.key.Flavor}, s.target
		raise(s, min(s.full, had.Plus(lacking[at])))
		lacking[at] = lacking[at].Minus(s.target.Minus(had))
	}
	for _, s := range p.arriving {
		raise(s, min(s.full, s.before))
	}
	for _, s := range p.leaving {
		if s.dropped {
			raise(s, s.used)
		}
	}
	p.assignAdded()
	left = p.unassigned()
	for _, s := range retiring {
		raise(s, s.full)
	}
}

// unassigned is the budget less the targets. It is below zero if they do not fit.
func (p *pool) unassigned() cluster.Amount {
	left := p.budget()
	for _, s := range p.shares() {
		left = left.Minus(s.target)
	}
	return left
}

// toBorrow returns, by account, what the queues that are left behind must borrow from retiring quota, for their
// running jobs or to start their largest waiting one.
func (p *pool) toBorrow(all *members) map[account]cluster.Amount {
	lacking := map[account]cluster.Amount{}
	for _, s := range slices.Concat(p.shares(), p.others) {
		at := account{s.member.root, s.key.Flavor}
		if all.isLeftBehind(s.member) {
			lacking[at] = lacking[at].Plus(max(0, max(s.used, s.largest).Minus(s.full)))
		} else {
			lacking[at] = lacking[at].Minus(s.full)
		}
	}
	return lacking
}

// assignAdded gives each arriving share its full quota, less what its lineage and then the pool cannot spare. What a
// leaving share holds is withheld from its likeliest successor, and only then from the next.
func (p *pool) assignAdded() {
	if len(p.arriving) == 0 {
		return
	}
	w := withholding{floor: map[*share]cluster.Amount{}, held: map[*share]cluster.Amount{}, withheld: map[succession]cluster.Amount{}}
	for _, s := range p.arriving {
		w.floor[s], s.target = s.target, s.full
	}
	for _, old := range p.leaving {
		w.held[old] = old.target
	}
	for _, part := range append(slices.Clone(p.lineages), p) {
		shortfall := w.cover(-part.unassigned(), part, min(1, len(part.arriving)))
		w.cover(shortfall, part, len(part.arriving))
	}
	for _, old := range p.leaving {
		if old.used <= old.full {
			continue
		}
		if successor := slices.MinFunc(p.arriving, old.bySuccession); old.member.distanceTo(successor.member) <= sameNamespace {
			successor.borrowed = successor.borrowed.Plus(max(0, old.used.Minus(max(w.withheld[succession{old, successor}], old.full))))
		}
	}
}

// withholding takes from arriving shares what leaving ones still hold.
type withholding struct {
	// floor is the least that an arriving share keeps, and held what is yet to be withheld for a leaving one.
	floor, held map[*share]cluster.Amount
	withheld    map[succession]cluster.Amount
}

type succession struct{ old, successor *share }

// cover withholds from so many of each leaving share's likeliest successors, and returns what is left of the shortfall.
func (w withholding) cover(shortfall cluster.Amount, part *pool, successors int) cluster.Amount {
	for _, old := range part.leaving {
		if shortfall <= 0 || w.held[old] == 0 {
			continue
		}
		for _, from := range slices.SortedStableFunc(slices.Values(part.arriving), old.bySuccession)[:successors] {
			if amount := min(shortfall, w.held[old], from.target.Minus(w.floor[from])); amount > 0 {
				shortfall, w.held[old], from.target = shortfall.Minus(amount), w.held[old].Minus(amount), from.target.Minus(amount)
				w.withheld[succession{old, from}] += amount
				from.heldBy = append(from.heldBy, old.String())
			}
		}
	}
	return shortfall
}

func (s *share) String() string {
	if s.dropped {
		return fmt.Sprintf("flavor %s of %s", s.key.Flavor, s.member.ref)
	}
	return "retiring " + s.member.ref.String()
}
