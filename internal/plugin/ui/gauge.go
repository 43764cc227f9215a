package ui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

// gauge is the bar of one resource of one flavor. An amount that is zero is empty, but for Used and Nominal.
// Free is set beside Lent, so that the figures add up.
type gauge struct {
	Flavor                                      link
	Resource                                    string
	Used, Nominal, Borrowed, Lent, Free, Demand string
	Bar                                         bar
}

// bar holds the segments of a gauge. Demand is drawn below the others, from where usage ends.
type bar struct {
	Nominal, Used, Borrowed, Lent, Demand span
}

// span is a stretch of a bar, in percent.
type span struct{ From, To float64 }

// Start, End and Width are SVG lengths.
func (s span) Start() string { return percent(s.From) }
func (s span) End() string   { return percent(s.To) }
func (s span) Width() string { return percent(s.To - s.From) }

func percent(value float64) string { return fmt.Sprintf("%.1f%%", value) }

// barOf ends the nominal quota at the same place in each bar, unless borrowing needs the room, so that bars
// can be compared. Demand is cut off at the edge: a long queue would otherwise squeeze the rest out of sight.
func barOf(nominal, used, lent, demand float64) bar {
	scale := cmp.Or(max(nominal*1.5, used*1.15), demand, 1)
	stretch := func(from, to float64) span { return span{100 * from / scale, 100 * min(max(from, to), scale) / scale} }
	return bar{
		Nominal:  stretch(0, nominal),
		Used:     stretch(0, min(used, nominal)),
		Borrowed: stretch(nominal, used),
		Lent:     stretch(nominal-lent, nominal),
		Demand:   stretch(used, used+demand),
	}
}

const anyFlavor = ""

// demandOn adds up what waits for a key in the queues at or below a node.
func (m *model) demandOn(node *quota.Node) map[cluster.Key]cluster.Amount {
	total := map[cluster.Key]cluster.Amount{}
	for _, name := range node.Layout.Queues() {
		for key, amount := range m.demand[name]() {
			total[key] = total[key].Plus(amount)
		}
	}
	return total
}

// keysOf lists a node's keys: those that jobs wait for and lack, then those that are full, and within each the devices
// before cpu and memory. The last unused ones have no quota, use or demand.
func (m *model) keysOf(node *quota.Node, flavor string) (keys []cluster.Key, unused int) {
	const lacking, full, inUse, empty = 0, 1, 2, 3
	keys = slices.DeleteFunc(node.Keys(), func(key cluster.Key) bool { return flavor != anyFlavor && key.Flavor != flavor })
	demand, ranks := m.demandOn(node), map[cluster.Key]int{}
	for _, key := range keys {
		switch used, nominal := node.Used(key), node.Total(key); {
		case demand[key] > node.Available(key):
			ranks[key] = lacking
		case used > 0 && used >= nominal:
			ranks[key] = full
		case nominal > 0 || demand[key] > 0:
			ranks[key] = inUse
		default:
			ranks[key], unused = empty, unused+1
		}
	}
	var preferred []string
	if node.Layout.IsQueue {
		preferred = slices.Collect(flavors.Names(m.State.ClusterQueues[node.Layout.Name]))
	}
	slices.SortStableFunc(keys, func(x, y cluster.Key) int {
		return cmp.Or(ranks[x]-ranks[y], capacity.CompareResources(x.Resource, y.Resource), slices.Index(preferred, x.Flavor)-slices.Index(preferred, y.Flavor))
	})
	return keys, unused
}

// lent is zero where the cohorts cannot be read, since they may have quota and parents of their own.
func (m *model) lent(node *quota.Node, key cluster.Key) cluster.Amount {
	if !m.State.Knows(cluster.KindCohort) {
		return 0
	}
	return node.Lent(key)
}

func (m *model) gauges(node *quota.Node, keys []cluster.Key) []gauge {
	demands := m.demandOn(node)
	gauges := make([]gauge, len(keys))
	for i, key := range keys {
		nominal, used, lent, demand := node.Total(key), node.Used(key), m.lent(node, key), demands[key]
		free := node.Unused(key).Minus(lent)
		unit := cluster.UnitFor(key.Resource, nominal, used, lent, demand, node.Borrowed(key))
		unlessZero := func(amount cluster.Amount) string {
			if amount == 0 {
				return ""
			}
			return unit.Format(amount)
		}
		gauges[i] = gauge{
			Flavor: m.linkTo(cluster.KindResourceFlavor, "", key.Flavor), Resource: string(key.Resource),
			Used: unit.Number(used), Nominal: unit.Format(nominal),
			Borrowed: unlessZero(node.Borrowed(key)), Lent: unlessZero(lent), Demand: unlessZero(demand),
			Bar: barOf(float64(nominal), float64(used), float64(lent), float64(demand)),
		}
		if lent > 0 {
			gauges[i].Free = unit.Format(free)
		}
	}
	return gauges
}

// lentNote explains the word below the bars that use it.
func lentNote(entries []entry) string {
	if !slices.ContainsFunc(entries, func(e entry) bool { return slices.ContainsFunc(e.Gauges, func(g gauge) bool { return g.Lent != "" }) }) {
		return ""
	}
	return "Lent is unused quota that its owner cannot get now, because others have borrowed it. Used, lent and free add up to the nominal quota. " +
		"A cohort pools its unused quota, so a loan shows only once the pool runs low, and less can be lent than is borrowed."
}
