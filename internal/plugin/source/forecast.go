package source

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

// A question about one namespace gets a forecast of its own if that takes reading no more than this. Else it gets the operator's.
const forecastWorkloads, forecastNamespaces = 300, 24

// foresee notes the queues that can be forecast, and returns the namespaces whose Workloads must all be read for that.
func (l *loader) foresee(tree, withTopology sets.Set[string]) sets.Set[string] {
	state, queues := l.view.State, tree.Clone()
	if tree.Intersection(withTopology).Len() > 0 {
		for _, layout := range quota.Layouts(state.ClusterQueues, state.Cohorts) {
			if names := layout.Queues(); withTopology.HasAny(names...) {
				queues.Insert(names...)
			}
		}
	}
	var workloads int32
	namespaces := sets.New[string]()
	for name, local := range state.LocalQueues {
		if queues.Has(string(local.Spec.ClusterQueue)) {
			namespaces.Insert(name.Namespace)
			workloads += local.Status.PendingWorkloads + local.Status.ReservingWorkloads
		}
	}
	if l.view.Confined || workloads > forecastWorkloads || len(namespaces) > forecastNamespaces {
		return sets.New[string]()
	}
	l.view.Foreseen, state.HoldersRead = queues, state.HoldersRead.Union(queues)
	return namespaces
}

// runTimes returns the reads of the jobs that may say how long they run, in the queues that are forecast.
func (l *loader) runTimes() (steps []step) {
	type list struct {
		kind      cluster.Kind
		namespace string
	}
	state, seen := l.view.State, sets.New[list]()
	for workload := range state.Workloads() {
		work, local := state.Work[workload.Namespace], state.LocalQueueOf(workload)
		owner := work.OwnerOf(workload)
		jobs := list{kindOf(owner), workload.Namespace}
		if workload.Finished || local == nil || !l.view.Foreseen.Has(string(local.Spec.ClusterQueue)) || work.JobOf(owner) != nil ||
			(jobs.kind != cluster.KindJob && !jobs.kind.IsOtherJob()) || seen.Has(jobs) {
			continue
		}
		seen.Insert(jobs)
		steps = append(steps, func(ctx context.Context) error {
			err := l.lists.List(ctx, observe.Relevant(jobs.kind, jobs.namespace), func(job cluster.Object) error {
				if batch, is := job.(*batchv1.Job); job.GetAnnotations()[v1alpha1.ExpectedDurationAnnotation] != "" || (is && batch.Spec.ActiveDeadlineSeconds != nil) {
					l.put(jobs.kind, job)
				}
				return nil
			})
			// The operator's forecast then stands in, since it has the better basis.
			if observe.AccessOf(err) != cluster.Readable {
				return nil
			}
			return err
		})
	}
	return steps
}

// AddReports reads the operator's forecasts for a user who needs nothing else of it. They can have a better basis than the user's own.
func (c *Live) AddReports(ctx context.Context, view *query.View) error {
	if view.Published != nil {
		return nil
	}
	// A report that may not be read is no gap in the answer.
	aside := &query.View{State: cluster.NewState(), Namespace: view.Namespace, Published: &query.Published{Reports: map[string]*v1alpha1.AdmissionReport{}}}
	view.Reports = aside.Published.Reports
	return unlessNoOperator((&loader{Live: c, view: aside}).reports(ctx))
}
