package ui

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/wording"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

// shares compares the members of one cohort, as Kueue does when it admits and preempts.
type shares struct {
	Members []share
	Omitted int
	Meaning string
}

type share struct {
	Name                   link
	IsCohort               bool
	Weight, Value, Borrows string
	Bar                    span
}

// sharesIn returns nil unless the cohorts can be read, since they set weights and what there is to lend.
func (m *model) sharesIn(cohort *quota.Node) *shares {
	if !m.State.Knows(cluster.KindCohort) || len(cohort.Children) == 0 {
		return nil
	}
	s := &shares{Meaning: "A share is what a member borrows, in thousandths of what the cohort can lend, divided by its weight. "}
	switch settings := m.State.Settings; {
	case settings == nil:
		s.Meaning += "Kueue's configuration could not be read, so it may or may not go by the shares."
	case settings.FairSharing == nil:
		s.Meaning += "Fair sharing is off, so Kueue does not go by the shares."
	default:
		s.Meaning += "Kueue admits first where the share would be lowest, and preempts first where it is highest."
	}
	members := slices.Clone(cohort.Children)
	slices.SortStableFunc(members, func(x, y *quota.Node) int { return y.Share().Compare(x.Share()) })
	members, s.Omitted = firstOf(members, pageSize)
	var highest float64
	for _, member := range members {
		if weighted := member.Share().Weighted(); !math.IsInf(weighted, 1) {
			highest = max(highest, weighted)
		}
	}
	for _, member := range members {
		own := member.Share()
		row := share{
			Name: m.nodeLink(member), IsCohort: !member.Layout.IsQueue, Weight: strconv.FormatFloat(own.Weight, 'g', 6, 64),
			Value: wording.WeightedShare(wording.FairShareOf(own)), Bar: span{0, 100 * min(1, own.Weighted()/cmp.Or(highest, 1))},
		}
		if own.Resource != "" {
			row.Borrows = cluster.UnitFor(own.Resource, own.Borrowed, own.Lendable).Part(own.Borrowed, own.Lendable) + " " + string(own.Resource)
		}
		s.Members = append(s.Members, row)
	}
	return s
}
