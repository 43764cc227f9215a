package forecast

import (
	"iter"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose"
)

// Steady is the forecasts that are published, by namespace. It does not change. It is nil before the first forecast.
type Steady map[string]*Namespace

// Namespace is the forecasts of one namespace. It stays the same pointer until one of them is out of date, and all are
// then renewed together, so that its report is rewritten seldom.
type Namespace struct {
	byWorkload map[string]*Prediction
	// newest is the latest Since of a job that has a start.
	newest time.Time
}

// Of returns nil for a job that is not covered, or that came after the forecast.
func (s Steady) Of(member *diagnose.Member) *Prediction {
	if namespace := s[member.Namespace]; namespace != nil && Covers(member) {
		return namespace.byWorkload[member.Workload.Name]
	}
	return nil
}

// Starts yields those of some jobs that wait and have a start. It passes over the back of a long queue at little cost.
func (s Steady) Starts(members iter.Seq[*diagnose.Member]) iter.Seq2[*diagnose.Member, *Prediction] {
	return func(yield func(*diagnose.Member, *Prediction) bool) {
		var (
			name      string
			namespace *Namespace
		)
		for member := range members {
			if member.Namespace != name {
				name, namespace = member.Namespace, s[member.Namespace]
			}
			if namespace == nil || member.Since.After(namespace.newest) {
				continue
			}
			if p := s.Of(member); p.Waits() && !yield(member, p) {
				return
			}
		}
	}
}

// Renew forecasts all the jobs of some groups, and keeps from the last time each namespace that is still good.
func (f *Forecaster) Renew(last Steady, groups []*diagnose.Group) Steady {
	fresh := Steady{}
	for _, group := range groups {
		for i := range group.Members {
			if member := &group.Members[i]; Covers(member) {
				fresh.add(member, f.Of(member.Workload))
			}
		}
	}
	for name, namespace := range fresh {
		if old := last[name]; old != nil && old.serves(namespace, f.now) {
			fresh[name] = old
		}
	}
	return fresh
}

func (s Steady) add(member *diagnose.Member, prediction *Prediction) {
	namespace := s[member.Namespace]
	if namespace == nil {
		namespace = &Namespace{byWorkload: map[string]*Prediction{}}
		s[member.Namespace] = namespace
	}
	if prediction != nil {
		namespace.byWorkload[member.Workload.Name] = prediction
	}
	if prediction.Waits() && member.Since.After(namespace.newest) {
		namespace.newest = member.Since
	}
}

func (n *Namespace) serves(fresh *Namespace, now time.Time) bool {
	if fresh.newest.After(n.newest) {
		return false
	}
	for name, prediction := range fresh.byWorkload {
		if old := n.byWorkload[name]; old == nil || !old.serves(prediction, now) {
			return false
		}
	}
	return true
}

// A published time stays until it is off by this part of the wait, and by leastMove.
const movedPart, leastMove = 5, 5 * time.Second

// Moved says that a time differs by much from an earlier forecast of it. The zero time is never.
func Moved(old, fresh, now time.Time) bool {
	return old.IsZero() != fresh.IsZero() || fresh.Sub(old).Abs() > max(leastMove, fresh.Sub(now)/movedPart)
}

// serves says that an earlier Prediction has not passed, and says much the same as a fresh one.
func (p *Prediction) serves(fresh *Prediction, now time.Time) bool {
	if p.Waits() || fresh.Waits() {
		return Serves(p.Forecast(Everyone), fresh.Forecast(Everyone), now)
	}
	return p.far == fresh.far && p.kueueDown == fresh.kueueDown && p.cut.IsZero() == fresh.cut.IsZero() && slices.Equal(p.endless, fresh.endless)
}

// Serves is the same for a forecast that was stored. Either may be nil.
func Serves(old, fresh *v1alpha1.Forecast, now time.Time) bool {
	if old == nil || fresh == nil {
		return old == fresh
	}
	return old.Basis == fresh.Basis && old.Checks == fresh.Checks && now.Sub(old.Start.Time) < leastMove &&
		!Moved(old.Start.Time, fresh.Start.Time, now) && !Moved(old.Latest.Time, fresh.Latest.Time, now)
}
