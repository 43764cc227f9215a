package handover

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// pool is one resource of one set of nodes: that of all the flavors that may stand for them.
type pool struct {
	resource corev1.ResourceName
	// nodeLabels is nil for a flavor that does not exist yet.
	nodeLabels labels.Set
	// joined is the pool that has taken over this one's shares.
	joined *pool
	// leaving are the shares that the stack has removed, and arriving those that it adds to.
	leaving, arriving []*share
	// others are the shares that take no part, whoever's they are.
	others []*share
	// lineages divide the shares by the origin of their members. Each must keep to a budget of its own.
	lineages []*pool
}

type poolKey struct {
	nodes    string
	resource corev1.ResourceName
}

// pools returns those in which a handover begins or is under way.
func (all *members) pools(in Input) []*pool {
	nodeLabels := map[string]labels.Set{}
	for _, flavor := range append(slices.Collect(maps.Values(in.State.Flavors)), in.Rendered.Flavors...) {
		nodeLabels[flavor.Name] = labels.Merge(flavor.Spec.NodeLabels, nil)
	}
	var pools []*pool
	byKey := map[poolKey]*pool{}
	poolOf := func(s *share) *pool {
		key := poolKey{s.key.Flavor, s.key.Resource} // A flavor that does not exist has only its name.
		if set, known := nodeLabels[s.key.Flavor]; known {
			key.nodes = "{" + set.String() + "}"
		}
		if byKey[key] == nil {
			byKey[key] = &pool{resource: s.key.Resource, nodeLabels: nodeLabels[s.key.Flavor]}
			pools = append(pools, byKey[key])
		}
		return byKey[key].whole()
	}
	for _, m := range all.own {
		for _, s := range m.shares {
			switch p := poolOf(s); {
			case s.isLeaving() || (m.retiring && m.regrouping):
				p.leaving = append(p.leaving, s)
			case m.declared && !s.dropped && (s.recorded || s.grows() || m.regrouping):
				p.arriving = append(p.arriving, s)
			}
		}
	}
	joinOverlapping(pools)
	active := slices.DeleteFunc(slices.Clone(pools), func(p *pool) bool { return !p.isHandingOver() })
	for _, p := range active {
		for _, s := range p.shares() {
			s.takesPart = true
		}
		p.divideByOrigin()
	}
	for _, m := range all.byRef {
		for _, s := range m.shares {
			if p := poolOf(s); !s.takesPart {
				p.others = append(p.others, s)
			}
		}
	}
	return active
}

func (p *pool) divideByOrigin() {
	byOrigin := map[queues.Ref]*pool{}
	for _, s := range p.shares() {
		if byOrigin[s.member.origin] == nil {
			byOrigin[s.member.origin] = &pool{resource: p.resource}
			p.lineages = append(p.lineages, byOrigin[s.member.origin])
		}
		s.lineage = byOrigin[s.member.origin]
	}
	for _, s := range p.leaving {
		s.lineage.leaving = append(s.lineage.leaving, s)
	}
	for _, s := range p.arriving {
		s.lineage.arriving = append(s.lineage.arriving, s)
	}
}

// joinOverlapping makes one pool of those between which quota moves, if they may have nodes in common.
func joinOverlapping(pools []*pool) {
	left := slices.DeleteFunc(slices.Clone(pools), func(p *pool) bool { return len(p.leaving) == 0 })
	entered := slices.DeleteFunc(slices.Clone(pools), func(p *pool) bool { return len(p.arriving) == 0 })
	for _, from := range left {
		for _, to := range entered {
			if into, other := from.whole(), to.whole(); into != other && from.resource == to.resource && mayOverlap(from.nodeLabels, to.nodeLabels) {
				into.leaving, into.arriving = append(into.leaving, other.leaving...), append(into.arriving, other.arriving...)
				*other = pool{resource: other.resource, nodeLabels: other.nodeLabels, joined: into}
			}
		}
	}
}

// mayOverlap is true if one flavor narrows the other, or if the new one has yet to be made. No labels say nothing of the nodes.
func mayOverlap(old, next labels.Set) bool {
	return next == nil || (len(old) > 0 && len(next) > 0 && (old.AsSelectorPreValidated().Matches(next) || next.AsSelectorPreValidated().Matches(old)))
}

func (p *pool) whole() *pool {
	for p.joined != nil {
		p = p.joined
	}
	return p
}

func (p *pool) shares() []*share { return slices.Concat(p.leaving, p.arriving) }

func (p *pool) isHandingOver() bool {
	return (len(p.leaving) > 0 && len(p.arriving) > 0) || p.isRegrouping() || slices.ContainsFunc(p.shares(), func(s *share) bool { return s.recorded })
}

func (p *pool) isRegrouping() bool {
	return slices.ContainsFunc(p.shares(), func(s *share) bool { return s.member.regrouping })
}

// budget is the larger of the pool's quotas before the handover and after it.
func (p *pool) budget() cluster.Amount {
	var before, after, largest cluster.Amount
	for _, s := range p.arriving {
		before, after = before.Plus(min(s.before, s.full)), after.Plus(s.full)
	}
	for _, s := range p.leaving {
		if !s.dropped {
			before, largest = before.Plus(s.before), max(largest, s.full)
		}
	}
	return max(before, after, largest)
}

// account is a flavor in one tree. Kueue keeps the usage of each within the sum of its nominal quotas.
type account struct {
	root   queues.Ref
	flavor string
}

// setGrants lets each share fall to its target at once, and rise to it only by what nobody else could take.
func (p *pool) setGrants() {
	free, uncovered := p.free()
	regrouping := p.isRegrouping()
	for _, s := range p.shares() {
		s.grant = min(s.live, s.target)
		if s.member.regrouping {
			s.grant = min(s.grant, s.used)
		}
		if regrouping || s.dropped {
			continue
		}
		// Quota for what is in use already admits nothing more.
		at := account{s.member.root, s.key.Flavor}
		covering := min(s.target.Minus(s.grant), uncovered[at])
		uncovered[at] -= covering
		s.grant += covering
		rise := min(s.target.Minus(s.grant), free, max(0, s.roomInLineage().Minus(s.grant)))
		free, s.grant = free.Minus(rise), s.grant.Plus(rise)
	}
	if len(p.leaving) == 0 && !regrouping && !slices.ContainsFunc(p.arriving, func(s *share) bool { return s.grant < s.full }) {
		for _, s := range p.arriving {
			s.finished = true
		}
	}
}

// roomInLineage is the most that a share may have while the other names of its member keep what Kueue may admit to them.
func (s *share) roomInLineage() cluster.Amount {
	room := s.lineage.budget()
	if room == cluster.Unlimited {
		return room
	}
	for _, other := range s.lineage.shares() {
		switch {
		case other.dropped:
			room = room.Minus(max(other.live, other.used))
		case other != s:
			room = room.Minus(max(other.live, other.grant, min(other.used, other.full)))
		}
	}
	return max(0, room)
}

// free returns how much of the budget Kueue could not admit now, and by account the usage that has no quota behind it.
func (p *pool) free() (free cluster.Amount, uncovered map[account]cluster.Amount) {
	trees := sets.New[queues.Ref]()
	for _, s := range p.shares() {
		trees.Insert(s.member.root, s.member.liveRoot)
	}
	free = p.budget()
	nominal, used := map[account]cluster.Amount{}, map[account]cluster.Amount{}
	for _, s := range slices.Concat(p.shares(), p.others) {
		if !trees.Has(s.member.liveRoot) {
			continue
		}
		at := account{s.member.liveRoot, s.key.Flavor}
		nominal[at], used[at] = nominal[at].Plus(s.live), used[at].Plus(s.used)
		if !s.takesPart {
			free = free.Plus(max(s.live, s.full)) // Another stack may be withholding quota for its own old jobs.
		}
	}
	uncovered = map[account]cluster.Amount{}
	unlimited := free == cluster.Unlimited
	for at := range nominal {
		free = free.Minus(max(nominal[at], used[at]))
		uncovered[at] = max(0, used[at].Minus(nominal[at]))
	}
	if unlimited {
		return cluster.Unlimited, uncovered
	}
	return max(0, free), uncovered
}
