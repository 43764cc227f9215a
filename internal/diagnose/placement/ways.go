package placement

import (
	"cmp"
	"slices"

	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// Way is obstacles that together keep a job out of a domain. With all of them gone it fits.
type Way struct {
	Domain    *topology.Domain
	Obstacles []*Obstacle
}

// Stays says that one of the obstacles lasts as long as its node, so that waiting does not help.
func (w Way) Stays() bool { return slices.ContainsFunc(w.Obstacles, (*Obstacle).Stays) }

// findWays looks for a way by ending pods, and one by bringing nodes back. Only if neither exists does it mix the two,
// and only after that does it count on pods that stay with their nodes. A longer way is better than one through a service.
func (m *Misfit) findWays() (ways []Way) {
	if m.IsEmpty() {
		return nil
	}
	c := m.census()
	try := func(allowed func(*Obstacle) bool) {
		way, found := m.findWay(c, allowed)
		if !found {
			return
		}
		if slices.ContainsFunc(way.Obstacles, (*Obstacle).IsService) {
			if other, found := m.findWay(c, func(o *Obstacle) bool { return allowed(o) && !o.IsService() }); found {
				way = other
			}
		}
		ways = append(ways, way)
	}
	try(func(o *Obstacle) bool { return o.Node == nil && !o.Stays() })
	try(func(o *Obstacle) bool { return o.Node != nil })
	if len(ways) == 0 {
		try(func(o *Obstacle) bool { return !o.Stays() })
	}
	if len(ways) == 0 {
		try(func(*Obstacle) bool { return true })
	}
	slices.SortStableFunc(ways, func(a, b Way) int { return len(a.Obstacles) - len(b.Obstacles) })
	return ways
}

// To find the fewest obstacles is a set cover. A search takes a good set first, and looks for a smaller one only within
// these bounds: the model's measure of work, and the sets that are tried one by one.
const (
	mostSteps = 1 << 19
	mostSets  = 2048
)

// search lifts obstacles from a room of its own.
type search struct {
	room  *topology.Room
	gangs []topology.Gang
	sets  int
}

func (m *Misfit) findWay(c *census, allowed func(*Obstacle) bool) (Way, bool) {
	all := slices.DeleteFunc(slices.Clone(c.all), func(o *Obstacle) bool { return !allowed(o) })
	if len(all) == 0 {
		return Way{}, false
	}
	guesses := m.guess(c, allowed)
	var likely []*Obstacle
	for _, g := range guesses {
		likely = append(likely, g.order...)
	}
	s := &search{room: m.trial.Room.Copy(m.Gangs...), gangs: m.Gangs}
	found := s.liftUntilItFits(distinct(slices.Concat(likely, all)))
	if found == nil {
		return Way{}, false
	}
	found = s.spare(found)
	if len(m.Gangs) > 1 {
		guesses = []guess{{pool: all}} // The room may have to be made in several domains.
	}
	found = s.smaller(found, guesses)
	return Way{m.domainIn(s.room), found}, true
}

// domainIn returns the domain that the gang gets in a room where the job fits.
func (m *Misfit) domainIn(room *topology.Room) *topology.Domain {
	placed, _ := room.Place(m.Gangs...)
	at := slices.IndexFunc(placed, func(p topology.Placed) bool { return p.PodSet == m.Workers && len(p.Leaves) > 0 })
	if at < 0 {
		return m.Survey.Best(m.Survey.Level)[0]
	}
	d := placed[at].Leaves[0].Leaf
	for d.Level > m.Survey.Level {
		d = d.Parent
	}
	return d
}

func distinct(obstacles []*Obstacle) []*Obstacle {
	seen := make(map[*Obstacle]bool, len(obstacles))
	return slices.DeleteFunc(obstacles, func(o *Obstacle) bool {
		repeated := seen[o]
		seen[o] = true
		return repeated
	})
}

func (s *search) fits() bool { return s.room.Fits(s.gangs...) }

func (s *search) spent() bool { return s.room.Steps() > mostSteps || s.sets > mostSets }

// liftUntilItFits returns the obstacles that it has lifted, or nil if all are not enough. It asks the model less often as it goes.
func (s *search) liftUntilItFits(order []*Obstacle) []*Obstacle {
	next := 0
	for i, o := range order {
		if o.lift(s.room); i < next && i < len(order)-1 {
			continue
		}
		if s.fits() {
			return order[:i+1]
		}
		next = i + 1 + i/16
	}
	return nil
}

// spare puts back each lifted obstacle that the job can do with, the least likely first.
func (s *search) spare(lifted []*Obstacle) []*Obstacle {
	for i := len(lifted) - 1; i >= 0 && !s.spent(); i-- {
		if lifted[i].putBack(s.room); s.fits() {
			lifted[i] = nil
		} else {
			lifted[i].lift(s.room)
		}
	}
	return slices.DeleteFunc(lifted, func(o *Obstacle) bool { return o == nil })
}

// smaller tries the sets of each pool, by size. What it returns is lifted, as what it is given must be.
func (s *search) smaller(lifted []*Obstacle, guesses []guess) []*Obstacle {
	for _, o := range lifted {
		o.putBack(s.room)
	}
	for size := 1; size < len(lifted) && !s.spent(); size++ {
		for _, g := range guesses {
			if size < g.fewest {
				continue
			}
			if found := s.extend(nil, g.pool, size); found != nil {
				return found
			}
		}
	}
	for _, o := range lifted {
		o.lift(s.room)
	}
	return lifted
}

func (s *search) extend(chosen, pool []*Obstacle, size int) []*Obstacle {
	if len(chosen) == size {
		if s.sets++; s.fits() {
			return chosen
		}
		return nil
	}
	for i := 0; i+size-len(chosen) <= len(pool) && !s.spent(); i++ {
		pool[i].lift(s.room)
		if found := s.extend(append(chosen, pool[i]), pool[i+1:], size); found != nil {
			return found
		}
		pool[i].putBack(s.room)
	}
	return nil
}

func byPatience(a, b *Obstacle) int { return cmp.Compare(a.patience, b.patience) }
