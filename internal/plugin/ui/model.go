package ui

import (
	"maps"
	"slices"
	"sync"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

// model is a View with its diagnosis, indexed once for all the pages that are made from it.
type model struct {
	// Its Result is nil until Health says that the cluster has been read.
	*query.Diagnosis
	Health         observe.Health
	jobs           []*job
	byClusterQueue map[string][]*job
	byLocalQueue   map[cluster.Name][]*job
	cohorts        map[string]*quota.Node
	rootCohorts    []*quota.Node
	problems       []problem
	problemsOf     map[v1alpha1.ObjectReference][]problem
	kueueDown      bool
	// capacity is worked out when a page first needs it.
	capacity func() (*capacity.Report, error)
	// demand gives what waits for each ClusterQueue. Only those on show are added up.
	demand map[string]func() map[cluster.Key]cluster.Amount
}

type job = query.Job

func newModel(from Source, reused *engine.Engine) *model {
	view, health := from.Read()
	m := &model{
		Diagnosis:      &query.Diagnosis{View: &view},
		Health:         health,
		byClusterQueue: map[string][]*job{},
		byLocalQueue:   map[cluster.Name][]*job{},
		cohorts:        map[string]*quota.Node{},
		problemsOf:     map[v1alpha1.ObjectReference][]problem{},
		demand:         map[string]func() map[cluster.Key]cluster.Amount{},
	}
	if !health.Synced {
		return m
	}
	m.Diagnosis = view.DiagnoseWith(reused)
	m.jobs, m.capacity = m.Jobs(), sync.OnceValues(m.Areas)
	for _, j := range m.jobs {
		local := cluster.Name{Namespace: j.Namespace, Name: j.LocalQueue}
		m.byLocalQueue[local] = append(m.byLocalQueue[local], j)
		m.byClusterQueue[j.ClusterQueue] = append(m.byClusterQueue[j.ClusterQueue], j)
	}
	for _, tree := range m.Result.Trees {
		if !tree.Root.Layout.IsQueue {
			m.rootCohorts = append(m.rootCohorts, tree.Root)
		}
		idle := sync.OnceValue(func() *quota.Tree { return quota.NewTree(tree.Root.Layout) })
		for node := range tree.Nodes() {
			if name := node.Layout.Name; node.Layout.IsQueue {
				m.demand[name] = sync.OnceValue(func() map[cluster.Key]cluster.Amount { return m.Demand(m.byClusterQueue[name], idle().Queue(name)) })
			} else {
				m.cohorts[name] = node
			}
		}
	}
	m.indexProblems()
	return m
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
