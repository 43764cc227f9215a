package cycle

import (
	"cmp"
	"maps"
	"slices"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// part is some cohort trees that have nothing to do with any others, before, during or after a change.
type part struct {
	// catalog has only the part's own queues and cohorts.
	catalog   *cluster.Catalog
	workloads []*cluster.Workload
	change    Change
	// queues has every version of each of its ClusterQueues.
	queues []*kueue.ClusterQueue
}

// node is a ClusterQueue, a cohort or a LocalQueue, or a flavor or machine that joins them.
type node struct {
	kind cluster.Kind
	name cluster.Name
}

func queueNode[S ~string](name S) node {
	return node{cluster.KindClusterQueue, cluster.Name{Name: string(name)}}
}

// links joins nodes into sets.
type links map[node]node

func (l links) find(n node) node {
	above, linked := l[n]
	if !linked {
		return n
	}
	l[n] = l.find(above)
	return l[n]
}

func (l links) join(a, b node) {
	if a, b = l.find(a), l.find(b); a != b {
		l[a] = b
	}
}

// add joins an object to what it belongs to.
func (l links) add(object cluster.Object) {
	name := cluster.Name{Namespace: object.GetNamespace(), Name: object.GetName()}
	inCohort := func(kind cluster.Kind, cohort kueue.CohortReference) {
		if cohort != "" {
			l.join(node{kind, name}, node{cluster.KindCohort, cluster.Name{Name: string(cohort)}})
		}
	}
	switch o := object.(type) {
	case *kueue.ClusterQueue:
		inCohort(cluster.KindClusterQueue, o.Spec.CohortName)
	case *kueue.Cohort:
		inCohort(cluster.KindCohort, o.Spec.ParentName)
	case *kueue.LocalQueue:
		l.join(node{cluster.KindLocalQueue, name}, queueNode(o.Spec.ClusterQueue))
	}
}

func linksOf(state *cluster.State, change Change) links {
	l := links{}
	for _, queue := range state.ClusterQueues {
		l.add(queue)
	}
	for _, cohort := range state.Cohorts {
		l.add(cohort)
	}
	for _, local := range state.LocalQueues {
		l.add(local)
	}
	for _, write := range slices.Concat(change.Batches...) {
		if write.Object != nil {
			l.add(write.Object)
		}
	}
	l.linkByNodes(state, change)
	for workload := range state.Workloads() {
		if workload.Admission != nil {
			l.join(node{cluster.KindLocalQueue, localQueueOf(workload)}, queueNode(workload.Admission.ClusterQueue))
		}
	}
	return l
}

// split returns the parts of a State that have both a ClusterQueue and a Workload, in order of their first queue.
func split(state *cluster.State, change Change) []*part {
	l, byRoot := linksOf(state, change), map[node]*part{}
	partOf := func(n node) *part {
		top := l.find(n)
		if byRoot[top] == nil {
			c := state.Catalog
			c.ClusterQueues, c.Cohorts, c.LocalQueues = map[string]*kueue.ClusterQueue{}, map[string]*kueue.Cohort{}, map[cluster.Name]*kueue.LocalQueue{}
			byRoot[top] = &part{catalog: &c, change: Change{Batches: make([][]Write, len(change.Batches)), Restart: change.Restart, Drain: change.Drain, Remade: change.Remade}}
		}
		return byRoot[top]
	}
	for _, name := range slices.Sorted(maps.Keys(state.ClusterQueues)) {
		p := partOf(queueNode(name))
		p.catalog.ClusterQueues[name], p.queues = state.ClusterQueues[name], append(p.queues, state.ClusterQueues[name])
	}
	for name, cohort := range state.Cohorts {
		partOf(node{cluster.KindCohort, cluster.Name{Name: name}}).catalog.Cohorts[name] = cohort
	}
	for name, local := range state.LocalQueues {
		partOf(node{cluster.KindLocalQueue, name}).catalog.LocalQueues[name] = local
	}
	for workload := range state.Workloads() {
		// Kueue frees the quota of a deactivated Workload at once.
		if !workload.Finished && !workload.Inactive {
			p := partOf(node{cluster.KindLocalQueue, localQueueOf(workload)})
			p.workloads = append(p.workloads, workload)
		}
	}
	isShared := func(w Write) bool {
		return w.Kind != cluster.KindClusterQueue && w.Kind != cluster.KindCohort && w.Kind != cluster.KindLocalQueue
	}
	shared := make([][]Write, len(change.Batches))
	for i, batch := range change.Batches {
		for _, write := range batch {
			if isShared(write) {
				shared[i] = append(shared[i], write)
				continue
			}
			p := partOf(node{write.Kind, write.Name})
			p.change.Batches[i] = append(p.change.Batches[i], write)
			if queue, isQueue := write.Object.(*kueue.ClusterQueue); isQueue {
				p.queues = append(p.queues, queue)
			}
		}
	}
	parts := slices.DeleteFunc(slices.Collect(maps.Values(byRoot)), func(p *part) bool { return len(p.queues) == 0 || len(p.workloads) == 0 })
	for _, p := range parts {
		p.addShared(shared)
	}
	slices.SortFunc(parts, func(a, b *part) int { return cmp.Compare(a.queues[0].Name, b.queues[0].Name) })
	return parts
}

// addShared adds those writes to flavors, classes and the like that bear on the part.
func (p *part) addShared(batches [][]Write) {
	// A Topology is written before the flavor that names it.
	written := *p.catalog
	written.Flavors = maps.Clone(written.Flavors)
	for _, write := range slices.Concat(batches...) {
		if flavor, isFlavor := write.Object.(*kueue.ResourceFlavor); isFlavor {
			written.Flavors[flavor.Name] = flavor
		}
	}
	for i, batch := range batches {
		for _, write := range batch {
			inClass := func(w *cluster.Workload) bool { return w.PriorityClass == write.Name.Name }
			if slices.ContainsFunc(p.queues, func(queue *kueue.ClusterQueue) bool { return refersTo(&written, queue, write) }) ||
				(write.Kind == cluster.KindWorkloadPriorityClass && slices.ContainsFunc(p.workloads, inClass)) {
				p.change.Batches[i] = append(p.change.Batches[i], write)
			}
		}
	}
	p.change.Batches = slices.DeleteFunc(p.change.Batches, func(batch []Write) bool { return len(batch) == 0 })
}
