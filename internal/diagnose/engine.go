// Package diagnose says why each waiting job waits, and what would start it.
//
// It is pure: a cluster.State and a time go in, and a Result comes out. The verdict is computed from the
// objects, as Kueue would compute it, because Kueue's own text is mostly absent and sometimes stale.
//
// A run has two steps. Each namespace is sorted out (namespace.go): jobs with no Workload and admitted ones are
// settled there, and the rest go to their ClusterQueues. Then each cohort tree is weighed (tree.go), once for
// each class of like Workloads. A cause is typed facts; it is worded, and its fix is worked out, only on demand.
package diagnose

import (
	"time"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/quota"
)

// Engine diagnoses one State again and again, redoing only the namespaces and cohort trees that changed.
// The zero Engine is ready to use. It is not safe for concurrent use, but its Results are.
type Engine struct {
	catalog    *catalog
	demands    *demandCache
	namespaces map[string]*sortedNamespace
	trees      map[*quota.Layout]*tree
	order      []rankedGroup
	runs       uint64
}

// Run diagnoses a State from scratch.
func Run(state *cluster.State, now time.Time) *Result {
	return new(Engine).Run(state, now)
}

// Run diagnoses the State as it is now. The Result stays valid when the State changes.
func (e *Engine) Run(state *cluster.State, now time.Time) *Result {
	e.refreshCatalog(state)
	result := &Result{Catalog: e.catalog.Catalog, catalog: e.catalog}
	result.Groups = make([]*Group, 0, len(e.order))
	result.Admitted = make(map[string]int, len(state.ClusterQueues))
	result.queues = make(map[string]*queue, len(state.ClusterQueues))
	result.AdmittedIn = make(map[string]int, len(state.Work))
	work := e.sortNamespaces(state, now, result)

	for _, layout := range e.catalog.layouts {
		signature := work.signature(e.catalog.queuesOf[layout])
		weighed := e.trees[layout]
		if weighed == nil || weighed.signature != signature || weighed.clock.expired(now) {
			weighed = weigh(e.catalog, e.demands, layout, work, now)
			weighed.signature = signature
			e.trees[layout] = weighed
		}
		result.add(weighed.groups, weighed.clock)
		result.Trees = append(result.Trees, weighed.quota)
		for _, q := range weighed.queues {
			result.queues[q.name] = q
		}
	}
	e.runs++
	e.order = sortGroups(result.Groups, e.order, e.runs)
	for i, ranked := range e.order {
		result.Groups[i] = ranked.group
	}
	e.demands.trim(work.pending)
	return result
}

func (e *Engine) refreshCatalog(state *cluster.State) {
	if e.catalog != nil && e.catalog.Revision == state.Revision {
		return
	}
	if e.catalog == nil || e.catalog.RequestsRevision != state.RequestsRevision {
		e.demands = newDemandCache()
	}
	clear(e.demands.refused)
	e.catalog = newCatalog(state)
	e.namespaces = map[string]*sortedNamespace{}
	e.trees = map[*quota.Layout]*tree{}
}

func (e *Engine) sortNamespaces(state *cluster.State, now time.Time, result *Result) *queuedWork {
	for name := range e.namespaces {
		if state.Work[name] == nil {
			delete(e.namespaces, name)
		}
	}
	work := &queuedWork{buckets: map[string][]*bucket{}}
	for name, contents := range state.Work {
		sorted := e.namespaces[name]
		if sorted == nil || sorted.revision != contents.Revision || sorted.clock.expired(now) {
			sorted = sortNamespace(e.catalog, contents, now)
			e.namespaces[name] = sorted
		}
		work.add(sorted)
		result.add(sorted.groups, sorted.clock)
		for queueName, b := range sorted.buckets {
			result.Admitted[queueName] += b.admitted
			result.AdmittedIn[name] += b.admitted
		}
	}
	return work
}

// clock is the time of a computation, and remembers when its answer would first change by time alone.
type clock struct {
	now  time.Time
	next time.Time
}

func (c *clock) reached(moment time.Time) bool {
	if !c.now.Before(moment) {
		return true
	}
	c.next = Earlier(c.next, moment)
	return false
}

func (c *clock) expired(now time.Time) bool {
	return now.Before(c.now) || (!c.next.IsZero() && !now.Before(c.next))
}

// Earlier returns the earlier of two times, taking the zero time for never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
