package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/nodefit"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// rescheduler finds nodes for the lost pods of jobs that Kueue has not placed on hosts. Kueue does nothing for those:
// they keep their quota, and kube-scheduler takes any node that suits. Here that is the first, by name.
type rescheduler struct {
	// catalog has the pods that were given nodes so far.
	catalog cluster.Catalog
	nodes   []*cluster.Node
}

func newRescheduler(after *cluster.State) *rescheduler {
	r := &rescheduler{catalog: after.Catalog}
	r.catalog.NodeUsage = maps.Clone(after.NodeUsage)
	r.nodes = slices.SortedFunc(maps.Values(after.Nodes), func(a, b *cluster.Node) int { return cmp.Compare(a.Name, b.Name) })
	return r
}

func (r *rescheduler) reschedule(h *hit) (Recovery, string) {
	var sets []*nodefit.Pods
	for i := range min(len(h.Admission.PodSets), len(h.Shape.PodSets())) {
		sets = append(sets, nodefit.Foresee(&r.catalog, h.Workload, i, &h.Admission.PodSets[i]))
	}
	if len(sets) == 0 {
		return Unchecked, "Its Workload does not describe its pods"
	}
	missing, tooLarge := 0, false
	for _, lost := range h.pods {
		// A bound pod does not name its pod set. A webhook may have changed its requests.
		pods := *sets[max(0, slices.IndexFunc(sets, func(set *nodefit.Pods) bool { return slices.Equal(set.Requests, lost.Requests) }))]
		pods.Requests = lost.Requests
		if placed, could := r.place(&pods, lost.node); !placed {
			missing, tooLarge = missing+1, tooLarge || !could
		}
	}
	switch {
	case tooLarge:
		return Stranded, "It keeps its quota, but no other node could hold its pods"
	case missing == 1 && len(h.pods) == 1:
		return Waits, "It keeps its quota, but the other nodes have no room now for its lost pod"
	case missing > 0:
		return Waits, fmt.Sprintf("It keeps its quota, but the other nodes have no room now for %d of its %s", missing, prose.Counted(len(h.pods), "lost pod"))
	}
	return Moves, "It keeps its quota, and other nodes have room for its lost pods"
}

// place says whether one pod finds a node in the domain that it is pinned to, and whether any could hold it if it were empty.
func (r *rescheduler) place(pods *nodefit.Pods, from *cluster.Node) (placed, could bool) {
	for _, node := range r.nodes {
		if slices.ContainsFunc(pods.Levels, func(level string) bool { return node.Labels[level] != from.Labels[level] }) {
			continue
		}
		fit := pods.On(&r.catalog, node)
		if could = could || fit.IfEmpty > 0; fit.Now > 0 {
			usage := *r.catalog.UsageOn(node.Name)
			usage.All = usage.All.Plus(pods.Requests)
			r.catalog.NodeUsage[node.Name] = &usage
			return true, true
		}
	}
	return false, could
}
