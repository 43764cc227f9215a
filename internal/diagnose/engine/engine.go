// Package engine diagnoses a whole cluster, again and again, and redoes only what has changed. It finds no cause and
// words none itself. It has no client, and is told the time.
//
// A run has two steps. First each namespace is diagnosed: the causes of jobs with no Workload and of admitted ones are
// found there, and the rest are passed to their ClusterQueues. Then each cohort tree is diagnosed, once for each class of
// equivalent Workloads.
//
// A change to a node redoes the trees that have a flavor of that node. So does a pod that comes or goes outside
// topology-aware scheduling, if the flavor has a topology. Both redo the namespaces whose pods find no node.
package engine

import (
	"maps"
	"sync"
	"time"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/placement"
	"github.com/kueuestack/kueuestack/internal/diagnose/wording"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// Engine keeps the last run's namespaces, cohort trees and queues. The zero Engine is ready to use.
// It is not safe for concurrent use, but its Results are.
type Engine struct {
	// catalog is a private copy, which does not change.
	catalog    *cluster.Catalog
	workers    [workers]*worker
	namespaces map[string]*namespace
	trees      []tree
	rooms      rooms
	// groups is how many the last run found.
	groups int
}

// workers is how many ways a run is split. It is fixed, so that a tree comes back to the same worker's caches.
const workers = 4

// cacheSlack is how many entries a cache may have, whatever is in use.
const cacheSlack = 1024

// worker does a share of the namespaces and of the cohort trees.
type worker struct {
	requests *requests.Cache
	matches  flavors.MatchCache
	// Each namespace or queue needs these for a moment. Making them anew would be a fifth of a run's garbage.
	classifier classifier
	groups     scratch[groupKey, *diagnose.Group]
}

func newWorker(c *cluster.Catalog) *worker {
	return &worker{requests.NewCache(c), flavors.MatchCache{}, classifier{byKey: newScratch[classKey, *equivalenceClass]()}, newScratch[groupKey, *diagnose.Group]()}
}

// Run diagnoses a State from scratch.
func Run(state *cluster.State, now time.Time) *Result { return new(Engine).Run(state, now) }

// Run diagnoses the State as it is now. The Result stays valid when the State changes.
func (e *Engine) Run(state *cluster.State, now time.Time) *Result {
	e.refreshCatalog(state)
	result := &Result{
		Explainer: wording.Explainer{
			Catalog: e.catalog, Queues: make(map[string]*diagnose.Queue, len(state.ClusterQueues)), Groups: make([]*diagnose.Group, 0, e.groups),
		},
		Admitted:   make(map[string]int, len(state.ClusterQueues)),
		AdmittedIn: make(map[string]int, len(state.Work)),
	}
	work := e.refreshNamespaces(state, now, result)
	work.room = e.rooms.of(e.catalog, state, work.placedHash)
	inParallel(func(n int) { e.refreshTrees(n, work, now) })
	if e.shareKeepers() {
		inParallel(func(n int) { e.refreshTrees(n, work, now) })
	}
	for _, t := range e.trees {
		result.NextChange = diagnose.Earlier(result.NextChange, t.Clock.Next)
		result.Trees = append(result.Trees, t.Quota)
		for i, q := range t.Queues {
			result.Queues[q.Name] = q
			result.Groups = append(result.Groups, t.backlogs[i].groups...)
		}
	}
	e.groups = len(result.Groups)
	return result
}

func (e *Engine) refreshCatalog(state *cluster.State) {
	if e.catalog != nil && e.catalog.Revision == state.Revision {
		e.refreshNodes(state)
		return
	}
	for n := range e.workers {
		if e.catalog == nil || e.catalog.RequestsRevision != state.RequestsRevision {
			e.workers[n] = newWorker(&state.Catalog)
		}
		clear(e.workers[n].matches)
	}
	e.catalog, e.namespaces, e.trees = new(state.Catalog.Clone()), map[string]*namespace{}, nil
	for _, layout := range quota.LayoutsInEffect(&state.Catalog) {
		t := tree{layout: layout, queueNames: layout.Queues()}
		t.flavors, t.hasTopology = flavorsOf(e.catalog, t.queueNames)
		e.trees = append(e.trees, t)
	}
}

func (e *Engine) refreshNamespaces(state *cluster.State, now time.Time, result *Result) *queuedWork {
	maps.DeleteFunc(e.namespaces, func(name string, _ *namespace) bool { return state.Work[name] == nil })
	var stale []string
	for name, contents := range state.Work {
		if last := e.namespaces[name]; last == nil || last.revision != contents.Revision || last.clock.Expired(now) {
			stale = append(stale, name)
		}
	}
	fresh := make([]*namespace, len(stale))
	inParallel(func(n int) {
		for i := n; i < len(stale); i += workers {
			fresh[i] = e.workers[n].diagnoseNamespace(e.catalog, state.Work[stale[i]], now)
		}
	})
	for i, name := range stale {
		e.namespaces[name] = fresh[i]
	}

	work := &queuedWork{buckets: map[string][]*bucket{}, ways: &placement.KnownWays{}}
	for name, ns := range e.namespaces {
		result.Groups = append(result.Groups, ns.groups...)
		result.NextChange = diagnose.Earlier(result.NextChange, ns.clock.Next)
		work.notReady.holders = append(work.notReady.holders, ns.notReady.holders...)
		work.notReady.holdersHash += ns.notReady.holdersHash
		work.placedHash += ns.placedHash
		for queue, b := range ns.buckets {
			work.buckets[queue] = append(work.buckets[queue], b)
			result.Admitted[queue] += b.admitted
			result.AdmittedIn[name] += b.admitted
		}
	}
	return work
}

// refreshTrees does the share of worker n.
func (e *Engine) refreshTrees(n int, work *queuedWork, now time.Time) {
	classes := 0
	for i := n; i < len(e.trees); i += workers {
		t := &e.trees[i]
		if hash := work.hash(t); t.Tree == nil || t.hash != hash || t.nodeChange != noNodeChange || t.Clock.Expired(now) {
			e.workers[n].diagnoseTree(e.catalog, t, work, now)
			t.hash, t.nodeChange = hash, noNodeChange
		}
		for _, b := range t.backlogs {
			classes += len(b.classes)
		}
	}
	// The caches start afresh once most entries are for Workloads that have gone.
	if e.workers[n].requests.Len() > 2*classes+cacheSlack {
		e.workers[n] = newWorker(e.catalog)
	}
}

// inParallel calls do once for each worker. The share of worker n is every index that leaves n when divided by workers.
func inParallel(do func(worker int)) {
	var group sync.WaitGroup
	for n := range workers {
		group.Go(func() { do(n) })
	}
	group.Wait()
}
