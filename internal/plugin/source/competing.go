package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

const (
	admittedToField = "status.admission.clusterQueue"
	// maxSelectorLength keeps a request within the 8 KiB that proxies commonly allow.
	maxSelectorLength = 4096
	// positionBudget is how many Workloads are read for no more than a job's place in line. Workloads cannot be
	// selected by the queue that they wait in, so the line is read by whole namespaces.
	positionBudget = 1000
)

// competing returns the reads of what the pending ones of these Workloads compete with, and of the nodes if they matter.
func (l *loader) competing(workloads []*cluster.Workload) []step {
	state := l.view.State
	own, preemptedIn := sets.New[string](), sets.New[string]()
	for _, workload := range workloads {
		local := state.LocalQueueOf(workload)
		if workload.Finished || local == nil || state.ClusterQueues[string(local.Spec.ClusterQueue)] == nil {
			continue
		}
		if workload.Admission == nil {
			own.Insert(string(local.Spec.ClusterQueue))
		} else if waitsBehindHead(state, workload.Admission) {
			own.Insert(workload.Admission.ClusterQueue)
		} else if last, _ := workload.LastEviction(); last.Preemptor != "" {
			preemptedIn.Insert(workload.Admission.ClusterQueue) // Its preemptor may still run there.
		}
	}
	tree := sets.New[string]()
	for _, layout := range quota.Layouts(state.ClusterQueues, state.Cohorts) {
		if names := layout.Queues(); own.HasAny(names...) || preemptedIn.HasAny(names...) {
			tree.Insert(names...)
		}
	}

	withTopology := queuesWithTopology(state)
	needsPods := hasUnschedulablePod(state) || (len(own) > 0 && (l.foresees || tree.HasAny(withTopology.UnsortedList()...)))
	state.HoldersRead = tree
	if needsPods {
		state.HoldersRead = tree.Union(withTopology) // Queues of other trees may use the same nodes.
	}
	work, foreseen := cmp.Or(state.Work[l.view.Namespace], &cluster.Work{}), sets.New[string]()
	if len(own) > 0 {
		foreseen = l.foresee(tree, withTopology)
	}
	return slices.Concat(l.holders(state.HoldersRead), l.pending(own, tree, withTopology, foreseen), l.nodes(len(own) > 0 || work.DependsOnNodes(), needsPods))
}

// waitsBehindHead says that a job which holds quota still needs nodes, and that its queue's head may keep Kueue from choosing them.
func waitsBehindHead(state *cluster.State, held *cluster.Admission) bool {
	queue := state.ClusterQueues[held.ClusterQueue]
	return (held.TopologyPending || len(held.UnhealthyNodes) > 0) && queue != nil && order.Strict(queue)
}

// holders reads what holds quota in the tree. It makes one list, since the API server goes through every Workload
// for each list, whatever its selector.
func (l *loader) holders(tree sets.Set[string]) []step {
	if len(tree) == 0 {
		return nil
	}
	selector := holdersSelector(l.view.State, tree)
	return []step{func(ctx context.Context) error {
		err := l.listWorkloads(ctx, observe.Query{Kind: cluster.KindWorkload, Fields: selector})
		if apierrors.IsBadRequest(err) { // Kueue 0.17 has no such field selector.
			return l.listWorkloads(ctx, observe.Query{Kind: cluster.KindWorkload})
		}
		return err
	}}
}

// holdersSelector selects the Workloads admitted to the tree, and as few others as it can. A field selector has
// no "or", so for several queues it rules out the others, the busiest first.
func holdersSelector(state *cluster.State, tree sets.Set[string]) string {
	selector := fields.OneTermNotEqualSelector(admittedToField, "").String()
	if state.Settings != nil && state.Settings.WaitForPodsReady.BlockAdmission {
		return selector // A job of any queue can then be in the way.
	}
	if len(tree) == 1 {
		return fields.OneTermEqualSelector(admittedToField, sets.List(tree)[0]).String()
	}
	others := sets.List(sets.KeySet(state.ClusterQueues).Difference(tree))
	slices.SortStableFunc(others, func(a, b string) int {
		return cmp.Compare(state.ClusterQueues[b].Status.ReservingWorkloads, state.ClusterQueues[a].Status.ReservingWorkloads)
	})
	for _, name := range others {
		longer := selector + "," + fields.OneTermNotEqualSelector(admittedToField, name).String()
		if len(longer) > maxSelectorLength {
			break
		}
		selector = longer
	}
	return selector
}

// pending reads the jobs that wait in the tree where they can change the verdict, and else within a budget. It adds to the
// namespaces that are needed anyway.
func (l *loader) pending(own, tree, withTopology, needed sets.Set[string]) []step {
	state := l.view.State
	wanted, size := sets.New[string](), map[string]int32{}
	placesPods := own.Intersection(withTopology).Len() > 0
	for name, local := range state.LocalQueues {
		size[name.Namespace] += local.Status.PendingWorkloads + local.Status.ReservingWorkloads
		switch queue := string(local.Spec.ClusterQueue); {
		// Kueue keeps nodes for the head of a StrictFIFO queue, whatever its cohort.
		case withTopology.Has(queue) && placesPods && order.Strict(state.ClusterQueues[queue]) && local.Status.PendingWorkloads > 0:
			needed.Insert(name.Namespace)
		case !tree.Has(queue) || (local.Status.PendingWorkloads == 0 && name.Namespace != l.view.Namespace):
		// Kueue tells only one of several equivalent jobs why its topology does not fit.
		case order.Strict(state.ClusterQueues[queue]) || (own.Has(queue) && withTopology.Has(queue)):
			needed.Insert(name.Namespace)
		case own.Has(queue):
			wanted.Insert(name.Namespace)
		}
	}
	if l.hasAllWorkloads {
		needed.Delete(l.view.Namespace)
		wanted.Delete(l.view.Namespace)
	}
	var extra int32
	for namespace := range wanted.Difference(needed) {
		extra += size[namespace]
	}
	if extra <= positionBudget {
		needed = needed.Union(wanted)
	} else {
		l.view.Unordered = true
		l.gap(fmt.Sprintf("the place in line is left out, since it takes reading over %d Workloads ('why -A -o json' has it)", positionBudget))
	}

	var steps []step
	for namespace := range needed {
		steps = append(steps, func(ctx context.Context) error {
			return l.listWorkloads(ctx, observe.Query{Kind: cluster.KindWorkload, Namespace: namespace})
		})
	}
	return steps
}

func (l *loader) listWorkloads(ctx context.Context, q observe.Query) error {
	err := l.list(ctx, q)
	if observe.AccessOf(err) == cluster.Forbidden {
		l.confine()
		return nil
	}
	return err
}
