package ui

import (
	"cmp"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/internal/plugin/queuetext"
	"github.com/kueuestack/kueuestack/internal/plugin/ui/timeline"
)

// A schedule has the running jobs that end first, and the first of those that wait.
const scheduleRunning, scheduleWaiting = 12, 20

// schedule is what the queue command lists, along an axis of time.
type schedule struct {
	Now     string
	Zone    string
	Ticks   []tick
	Lanes   []lane
	Omitted int
	// Lack says why the first job with no forecast has none.
	Lack string
}

type tick struct{ At, Text string }

// lane is one job. A span that is empty is not drawn.
type lane struct {
	Job                  link
	State                badge
	About, Expected      string
	Ran, Runs, Waits     span
	WillRun, Open, Range span
}

// scheduleOf returns nil unless a job runs, or may start.
func (m *model) scheduleOf(jobs []*job) *schedule {
	entries := m.Entries(jobs, func(*job) bool { return true })
	if !slices.ContainsFunc(entries, func(e *query.QueueEntry) bool { return e.HoldsQuota() || e.Outlook == v1alpha1.OutlookWaiting }) {
		return nil
	}
	running := slices.DeleteFunc(slices.Clone(entries), func(e *query.QueueEntry) bool { return !e.HoldsQuota() })
	never := &query.End{Time: m.Now.AddDate(100, 0, 0)}
	slices.SortStableFunc(running, func(x, y *query.QueueEntry) int { return cmp.Or(x.End, never).Time.Compare(cmp.Or(y.End, never).Time) })
	running, omittedRunning := firstOf(running, scheduleRunning)
	waiting := slices.DeleteFunc(entries, (*query.QueueEntry).HoldsQuota)
	// Blocked jobs gather at the head of a line, where they would take every lane.
	slices.SortStableFunc(waiting, func(x, y *query.QueueEntry) int {
		return order.FalseFirst(x.Outlook != v1alpha1.OutlookWaiting, y.Outlook != v1alpha1.OutlookWaiting)
	})
	waiting, omittedWaiting := firstOf(waiting, scheduleWaiting)
	shown := slices.Concat(running, waiting)

	axis := timeline.AxisFor(shown, m.Now)
	s := &schedule{Now: percent(axis.At(m.Now)), Zone: m.Now.Format("MST"), Omitted: omittedRunning + omittedWaiting}
	for _, at := range axis.Ticks() {
		s.Ticks = append(s.Ticks, tick{percent(axis.At(at)), headline.Clock(at, m.Now)})
	}
	for _, e := range shown {
		s.Lanes, s.Lack = append(s.Lanes, m.laneOf(e, axis)), cmp.Or(s.Lack, e.NoForecast)
	}
	return s
}

func (m *model) laneOf(e *query.QueueEntry, axis timeline.Axis) lane {
	between := func(from, to time.Time) span {
		if start, end := axis.At(from), axis.At(to); start < end {
			return span{start, end}
		}
		return span{}
	}
	l := lane{
		Job: linkOf(&job{Member: *e.Member}), State: badgeOf(e.Outlook), About: e.Namespace,
		Expected: (&queuetext.List{Diagnosis: m.Diagnosis}).Expected(e).Text,
	}
	if e.Workload != "" {
		l.About += " · " + queuetext.Size(e)
	}
	switch f := e.Forecast; {
	case e.HoldsQuota() && e.End != nil:
		l.Ran, l.Runs, l.Range = between(e.Since.Time, m.Now), between(m.Now, e.End.Time), between(e.End.Earliest, e.End.Latest)
	case e.HoldsQuota():
		l.Ran, l.Open, l.Expected = between(e.Since.Time, m.Now), between(m.Now, axis.End), "no end is known"
	case f != nil:
		l.Waits, l.Range = between(e.Since.Time, f.Start.Time), between(f.Earliest.Time, cmp.Or(f.Latest.Time, axis.End))
		if e.End != nil {
			l.WillRun = between(f.Start.Time, e.End.Time)
		} else {
			l.Open = between(f.Start.Time, axis.End)
		}
	case e.Outlook == v1alpha1.OutlookWaiting:
		l.Waits, l.Expected = between(e.Since.Time, m.Now), "its start is not known"
	default:
		l.Waits, l.Expected = between(e.Since.Time, m.Now), headline.Meanings[e.Outlook]
	}
	if e.Outlook != v1alpha1.OutlookRunning {
		l.Expected = e.Reason + " · " + l.Expected
	}
	return l
}
