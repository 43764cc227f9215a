package placement

import (
	"cmp"
	"math"
	"slices"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// guess is the order in which to lift the obstacles of one domain. It goes by rough counts, with no leader and no
// slices, since the model has the last word.
type guess struct {
	order []*Obstacle
	// pool has all obstacles of the domain.
	pool []*Obstacle
	// fewest is a number of obstacles below which no set of the pool can be enough.
	fewest int
	// needed is how many of order seem to be enough, patience their sum, and lacking how many pods have no room now.
	needed, patience int
	lacking          int64
}

// step is obstacles of one leaf that together make room for more pods.
type step struct {
	obstacles []*Obstacle
	pods      int64
	// price is in obstacles for each pod. It is never below that of the step before it on the leaf.
	price float64
}

// guess returns one for each domain that could ever hold the gang, the most promising first.
func (m *Misfit) guess(c *census, allowed func(*Obstacle) bool) []guess {
	empty, back := m.Room.Empty().Survey(m.Gang), m.Room.Copy(m.Gang)
	for _, o := range c.all {
		if o.Node != nil && allowed(o) {
			o.lift(back)
		}
	}
	withNodes, slice := back.Survey(m.Gang), SliceSize(m.Workers)
	var guesses []guess
	for _, d := range m.Nodes.Domains(m.Survey.Level) {
		if empty.Pods(d)/slice < m.Workers.Count/slice {
			continue
		}
		g, leaves, span := guess{lacking: int64(max(1, m.Workers.Count-m.Survey.Pods(d)))}, d.Leaves(), map[*Obstacle]int64{}
		for _, leaf := range leaves {
			for _, s := range c.onLeaf[leaf] {
				if allowed(s.Obstacle) {
					g.pool, span[s.Obstacle] = append(g.pool, s.Obstacle), min(g.lacking, span[s.Obstacle]+1)
				}
			}
		}
		var steps []step
		for _, leaf := range leaves {
			if slices.ContainsFunc(c.onLeaf[leaf], func(s *share) bool { return allowed(s.Obstacle) }) && withNodes.IsOpen(leaf) {
				steps = append(steps, m.steps(leaf, back, c.onLeaf[leaf], span, g.lacking)...)
			}
		}
		g.take(steps)
		g.fewest = m.fewest(d, g.pool, empty)
		guesses = append(guesses, g)
	}
	slices.SortStableFunc(guesses, func(a, b guess) int {
		return cmp.Or(cmp.Compare(a.needed, b.needed), cmp.Compare(a.patience, b.patience), cmp.Compare(a.lacking, b.lacking))
	})
	return guesses
}

// fewest supposes that each obstacle is all that is in the way on each of its leaves.
func (m *Misfit) fewest(d *topology.Domain, pool []*Obstacle, empty *topology.Survey) (count int) {
	lacking := int64(m.Workers.Count - m.Workers.Count%SliceSize(m.Workers))
	for _, leaf := range d.Leaves() {
		lacking -= m.Survey.Workers(leaf)
	}
	gains := make([]int64, len(pool))
	for i, o := range pool {
		for _, s := range o.shares {
			if within(s.leaf, d) {
				gains[i] += empty.Workers(s.leaf) - m.Survey.Workers(s.leaf)
			}
		}
	}
	for slices.Sort(gains); lacking > 0; count++ {
		if count == len(gains) {
			return math.MaxInt
		}
		lacking -= gains[len(gains)-1-count]
	}
	return count
}

func (g *guess) take(steps []step) {
	slices.SortStableFunc(steps, func(a, b step) int {
		return cmp.Or(cmp.Compare(a.price, b.price), byPatience(a.obstacles[0], b.obstacles[0]))
	})
	var gained int64
	seen := map[*Obstacle]bool{}
	for _, s := range steps {
		for _, o := range s.obstacles {
			if seen[o] {
				continue
			}
			if g.order, seen[o] = append(g.order, o), true; gained < g.lacking {
				g.needed, g.patience = g.needed+1, g.patience+o.patience
			}
		}
		gained += s.pods
	}
	if gained < g.lacking {
		g.needed = math.MaxInt
	}
	g.pool = distinct(g.pool)
	slices.SortStableFunc(g.pool, byPatience)
}

// steps frees a leaf pod by pod, each time with the obstacles that hold the most of what the next pod lacks. Only those
// that have a span are lifted. It is the number of leaves over which the price of one is spread.
func (m *Misfit) steps(leaf *topology.Domain, back *topology.Room, shares []*share, span map[*Obstacle]int64, lacking int64) (steps []step) {
	pod := m.Workers.OnNode
	var few [8]cluster.Amount
	free, pods := back.FreeOn(leaf, pod, nil), podsIn(m.Room.FreeOn(leaf, pod, few[:0]), pod)
	if !m.Survey.IsOpen(leaf) {
		pods = 0
	}
	var next step
	var rest []*share
	for _, s := range shares {
		if span[s.Obstacle] > 0 && s.Node != nil {
			next.obstacles, next.price = append(next.obstacles, s.Obstacle), next.price+1
		} else if span[s.Obstacle] > 0 {
			rest = append(rest, s)
		}
	}
	for enough, floor := pods+lacking, 0.0; pods < enough; {
		if now := podsIn(free, pod); now > pods && len(next.obstacles) > 0 {
			next.pods = min(now, enough) - pods
			next.price = max(floor, next.price/float64(next.pods))
			steps, pods, floor, next = append(steps, next), now, next.price, step{}
			continue
		}
		at := mostUseful(rest, free, pod, pods+1)
		if at < 0 {
			break
		}
		for i, entry := range pod {
			free[i] = free[i].Plus(rest[at].takes.Of(entry.Resource))
		}
		next.obstacles, next.price = append(next.obstacles, rest[at].Obstacle), next.price+1/float64(span[rest[at].Obstacle])
		rest = slices.Delete(rest, at, at+1)
	}
	return steps
}

func podsIn(free []cluster.Amount, pod cluster.Amounts) int64 {
	pods := int64(math.MaxInt32)
	for i, entry := range pod {
		pods = min(pods, int64(free[i]/entry.Amount))
	}
	return pods
}

// mostUseful returns the share that covers the most of what a leaf lacks for so many pods, or -1 if none covers any.
func mostUseful(shares []*share, free []cluster.Amount, pod cluster.Amounts, pods int64) int {
	best, most := -1, 0.0
	for at, s := range shares {
		var covered float64
		for i, entry := range pod {
			if lack := float64(entry.Amount)*float64(pods) - float64(free[i]); lack > 0 {
				covered += min(1, float64(s.takes.Of(entry.Resource))/lack)
			}
		}
		if covered > most || (covered == most && best >= 0 && s.patience < shares[best].patience) {
			best, most = at, covered
		}
	}
	return best
}
