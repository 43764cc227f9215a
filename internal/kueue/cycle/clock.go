package cycle

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Pace is how long things take in one run. Each time that one happens, it takes from none to twice that.
type Pace struct {
	Cycle time.Duration
	// Write is the gap between two writes of a change, and Pass that between two passes of the operator.
	Write, Pass time.Duration
	// Stop is how long an evicted job keeps its quota.
	Stop time.Duration
	// Update is how long Kueue takes to pass a change on to one Workload.
	Update time.Duration
	// Drift is the part by which past usage may differ from what Kueue has reported.
	Drift float64
	// Busy says that something else, such as a job that ends, soon makes Kueue try every job again.
	Busy bool
}

// typical is a quiet cluster whose jobs stop quickly.
var typical = Pace{Cycle: 10 * time.Millisecond, Write: 10 * time.Millisecond, Pass: time.Second, Stop: 3 * time.Second, Update: 10 * time.Millisecond}

// paceOf returns the pace of the nth run. The first is typical, and the rest range from an idle control plane to an overloaded one.
// In a stalled run, the writes are so far apart that Kueue acts on each state between them.
func paceOf(n uint64, stalled bool) Pace {
	if n == 0 {
		return typical
	}
	random := newRandom(^n)
	oneOf := func(milliseconds ...time.Duration) time.Duration {
		return milliseconds[random.IntN(len(milliseconds))] * time.Millisecond
	}
	pace := Pace{
		Cycle: oneOf(2, 10, 40, 150, 800), Write: oneOf(2, 10, 40), Pass: oneOf(50, 500, 2500), Stop: oneOf(30, 300, 3000, 30_000), Update: oneOf(5, 50, 500),
		Drift: 0.1, Busy: n%2 == 1,
	}
	if stalled {
		pace.Write = oneOf(700, 3000)
	}
	return pace
}

// clock holds the time of a run, and what is yet to happen in it.
type clock struct {
	now    time.Time
	pace   Pace
	random *rand.Rand
	// events is in order of time, the latest first.
	events []event
	// tied says that chance has decided something in this cycle.
	tied bool
}

type event struct {
	at time.Time
	do func()
}

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func newClock(now time.Time, pace Pace, seed uint64) clock {
	return clock{now: now, pace: pace, random: newRandom(seed)}
}

func (c *clock) about(d time.Duration) time.Duration {
	return time.Duration(c.random.Int64N(int64(2*d) + 1))
}

// after does something after about some time.
func (c *clock) after(d time.Duration, do func()) { c.at(c.now.Add(c.about(d)), do) }

func (c *clock) at(when time.Time, do func()) {
	i, _ := slices.BinarySearchFunc(c.events, when, func(e event, when time.Time) int { return when.Compare(e.at) })
	c.events = slices.Insert(c.events, i, event{when, do})
}

// next takes the earliest event off the list, if it is due.
func (c *clock) next() (do func(), due bool) {
	last := len(c.events) - 1
	if last < 0 || c.events[last].at.After(c.now) {
		return nil, false
	}
	do, c.events = c.events[last].do, c.events[:last]
	return do, true
}

func (c *clock) tie(among int) int {
	c.tied = true
	return c.random.IntN(among)
}

// run goes on until nothing is left to happen, or nothing more is wanted.
func (s *scheduler) run() {
	for idle := 0; !s.hasSeenEnough(); {
		for do, due := s.next(); due; do, due = s.next() {
			do()
			idle = 0
		}
		changed, varies := s.cycle()
		s.now = s.now.Add(s.about(s.pace.Cycle))
		switch idle++; {
		case changed:
			idle = 0
		case varies && (idle < s.patience || s.random.IntN(3) > 0):
			// A head that is tried in every cycle may be at any of its flavors when the next thing happens.
		case len(s.events) == 0:
			return
		case s.events[len(s.events)-1].at.After(s.now):
			s.now = s.events[len(s.events)-1].at
		}
	}
}
