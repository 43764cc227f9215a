// Package timeline lays out the jobs of a queue along one axis of time, for the web page. It forecasts nothing.
package timeline

import (
	"time"

	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

const (
	day = 24 * time.Hour
	// pastShare is how much of the axis lies before now.
	pastShare = 0.15
	mostTicks = 4
	// leastReach keeps an axis whose times are all unknown, or near, from being a point.
	leastReach = 10 * time.Minute
	// mostStretch is how many times longer the ends of running jobs may make an axis that has starts on it.
	mostStretch = 6
)

var steps = []time.Duration{5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day}

// Axis goes from a little before Now to End.
type Axis struct{ Now, End time.Time }

// AxisFor reaches past the range of each expected start, and past the end of each job that runs. An end lies beyond it
// where it would squeeze the starts out of sight.
func AxisFor(entries []*query.QueueEntry, now time.Time) Axis {
	reach, ends, starts := leastReach, time.Duration(0), false
	for _, e := range entries {
		if f := e.Forecast; f != nil {
			// A range can be many times as long as the wait.
			reach, starts = max(reach, f.Start.Sub(now), min(f.Latest.Sub(now), 3*f.Start.Sub(now))), true
		} else if e.End != nil {
			ends = max(ends, e.End.Time.Sub(now))
		}
	}
	if starts && ends/mostStretch > reach {
		ends = reach * mostStretch
	}
	reach = max(reach, ends)
	reach = min(reach, 3650*day)
	return Axis{now, now.Add(reach + reach/4)}
}

// At returns where a time lies, in percent. One that is off the axis lies at its edge.
func (a Axis) At(at time.Time) float64 {
	ahead := float64(at.Sub(a.Now)) / float64(a.End.Sub(a.Now))
	return 100 * min(1, max(0, pastShare+(1-pastShare)*ahead))
}

// Ticks returns a few round times after now, in its zone. None is so near to now or to the end that its label would not fit.
func (a Axis) Ticks() (ticks []time.Time) {
	reach := a.End.Sub(a.Now)
	step := (reach/mostTicks/day + 1) * day
	for _, round := range steps {
		if round*mostTicks >= reach {
			step = round
			break
		}
	}
	year, month, date := a.Now.Date()
	for tick := time.Date(year, month, date, 0, 0, 0, 0, a.Now.Location()); tick.Before(a.End.Add(-reach / 12)); tick = tick.Add(step) {
		if tick.Sub(a.Now) > reach/6 {
			ticks = append(ticks, tick)
		}
	}
	return ticks
}
