// Package forecast says when waiting jobs will start. It estimates how long each job runs, has the model of Kueue run ahead
// with many draws from those estimates, and takes the middle and the range of what comes out. It has no client, is told
// the time, and gives the same answer each time.
package forecast

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
)

const (
	// Horizon is how far a forecast looks.
	Horizon = 30 * 24 * time.Hour
	// budget is the steps of the model that a whole cluster gets, about a second's work. However many pools share it, each gets leastBudget.
	budget, leastBudget = 12_000_000, 250_000
	// stallGrace is how long a job may lack its pods, or outlive its time limit, and still be expected to end as others do.
	stallGrace = 5 * time.Minute
)

// Forecaster answers for one State, which must not change. It runs a pool of cohort trees when it is first asked about a job
// of that pool. It is safe for concurrent use.
type Forecaster struct {
	state     *cluster.State
	now       time.Time
	kueueDown bool
	history   func() history
	// stalled holds the jobs that have quota and do not get on.
	stalled func() map[types.UID]bool
	pools   func() map[cluster.Name]*pool
}

// New returns the Forecaster of a State, given the groups of its diagnosis. Its answers are for the time after a change, which may be empty.
func New(state *cluster.State, groups []*diagnose.Group, change cycle.Change, now time.Time) *Forecaster {
	f := &Forecaster{state: state, now: now, kueueDown: diagnose.KueueIsDown(&state.Catalog)}
	f.history = sync.OnceValue(func() history { return historyOf(state) })
	f.stalled = sync.OnceValue(func() map[types.UID]bool { return stalledIn(groups, now) })
	f.pools = sync.OnceValue(func() map[cluster.Name]*pool { return f.split(change) })
	return f
}

func stalledIn(groups []*diagnose.Group, now time.Time) map[types.UID]bool {
	stalled := map[types.UID]bool{}
	for _, group := range groups {
		for i := range group.Members {
			member := &group.Members[i]
			if member.Workload == nil || member.Workload.Admission == nil {
				break
			}
			if group.Outlook == v1alpha1.OutlookBlocked || group.Kind == diagnose.EvictionOverdue || now.Sub(member.Since) > stallGrace {
				stalled[member.Workload.UID] = true
			}
		}
	}
	return stalled
}

// pool is a cycle.Pool with its scenarios, which are run once.
type pool struct {
	*Forecaster
	*cycle.Pool
	changed bool
	timed   []timed
	// typical has the median of each run time. early is nil unless some job may end at once.
	typical cycle.Course
	early   *cycle.Course
	courses []cycle.Course

	predictions func() map[cluster.Name]*Prediction
}

func (f *Forecaster) split(change cycle.Change) map[cluster.Name]*pool {
	waits := func(w *cluster.Workload) bool { return w.Admission == nil }
	pools := slices.DeleteFunc(cycle.Pools(f.state, change), func(p *cycle.Pool) bool { return !slices.ContainsFunc(p.Workloads, waits) })
	byWorkload := map[cluster.Name]*pool{}
	for _, of := range pools {
		p := &pool{Forecaster: f, Pool: of, changed: of.IsChanged()}
		p.predictions = sync.OnceValue(func() map[cluster.Name]*Prediction { return p.predict(max(leastBudget, budget/len(pools))) })
		for _, workload := range of.Workloads {
			byWorkload[nameOf(workload)] = p
		}
	}
	return byWorkload
}

func nameOf(workload *cluster.Workload) cluster.Name {
	return cluster.Name{Namespace: workload.Namespace, Name: workload.Name}
}

// Prediction is when a job starts, or why that is not known. It does not change, and holds no part of the State.
type Prediction struct {
	// Start is zero if there is no forecast. Latest is zero if the range has no end.
	Start, Earliest, Latest time.Time
	// Basis is empty then too, and for a job that starts at once.
	Basis v1alpha1.ForecastBasis

	runs   int
	after  []v1alpha1.ObjectReference
	checks bool

	// cut is when the job still waited as the forecast ran out of budget or horizon. Else endless has the jobs in its way.
	cut            time.Time
	far, kueueDown bool
	endless        []endless
}

// Waits says that the job has a forecast, and does not start at once.
func (p *Prediction) Waits() bool { return p != nil && p.Basis != "" }

// endless is a job that is not known to end.
type endless struct {
	job  v1alpha1.ObjectReference
	lack lack
}

// Of returns nil for a Workload that holds quota, or reaches no ClusterQueue.
func (f *Forecaster) Of(workload *cluster.Workload) *Prediction {
	switch p := f.pools()[nameOf(workload)]; {
	case p == nil || workload.Admission != nil:
		return nil
	case f.kueueDown:
		return &Prediction{kueueDown: true}
	default:
		return p.predictions()[nameOf(workload)]
	}
}

// IsChanged says that the Forecaster's change bears on a Workload.
func (f *Forecaster) IsChanged(workload *cluster.Workload) bool {
	p := f.pools()[nameOf(workload)]
	return p != nil && p.changed
}

// Covers says whether a job waits only for other jobs or for time to pass, so that it can have a forecast.
func Covers(member *diagnose.Member) bool {
	if member.Workload == nil || member.Workload.Admission != nil || member.Outlook() != v1alpha1.OutlookWaiting {
		return false
	}
	kind := member.Class.Lead().Kind
	return (kind.MayPreempt() && kind != diagnose.AwaitsHandover) || kind.Reason == v1alpha1.ReasonBehindQueueHead || kind == diagnose.AwaitsVictims || kind == diagnose.Backoff
}

// CompareStarts takes the zero time for never.
func CompareStarts(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}

// bases are the sources of run times, the strongest first.
var bases = []v1alpha1.ForecastBasis{
	v1alpha1.BasisBackoff, v1alpha1.BasisPreemption, v1alpha1.BasisAnnotation, v1alpha1.BasisCronJob, v1alpha1.BasisLikeJobs, v1alpha1.BasisQueue, v1alpha1.BasisTimeLimit,
}

// YieldsTo says that a forecast from finished jobs, of which the maker of this one may not have known, is the better.
func (p *Prediction) YieldsTo(other *v1alpha1.Forecast) bool {
	switch {
	case p == nil || other == nil || !weaker(other.Basis, v1alpha1.BasisAnnotation) || other.Basis == v1alpha1.BasisTimeLimit:
		return false
	case p.Waits():
		return weaker(p.Basis, other.Basis)
	}
	return len(p.endless) > 0 && p.endless[0].lack < stalled
}

func weaker(a, b v1alpha1.ForecastBasis) bool { return slices.Index(bases, a) > slices.Index(bases, b) }
