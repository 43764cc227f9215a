package source

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/plugin/draft"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

// parallelReads bounds the requests that one step has in flight.
const parallelReads = 16

// loader fills a View with only what the jobs of one namespace need.
type loader struct {
	*Live

	// lock guards what follows while reads run side by side.
	lock sync.Mutex
	view *query.View
	// hasAllWorkloads says that every Workload of the namespace has been read.
	hasAllWorkloads bool
	// foresees says that the jobs are not submitted, so that the answer tells whether their pods would have room.
	foresees bool
}

type step func(context.Context) error

func inParallel(ctx context.Context, steps ...step) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for _, run := range steps {
		group.Go(func() error { return run(ctx) })
	}
	return group.Wait()
}

// read reads the catalog beside the jobs that are asked about, and then what those jobs compete with.
// workloads gives those of the jobs, once they and the catalog are read.
func (c *Live) read(ctx context.Context, namespace string, jobs func(context.Context, *loader) error, workloads func(*cluster.State) []*cluster.Workload) (*query.View, error) {
	if err := c.checkKueue(ctx); err != nil {
		return nil, err
	}
	l := &loader{Live: c, view: &query.View{State: cluster.NewState(), Now: time.Now(), Namespace: namespace}}
	l.view.State.Partial = true
	if err := inParallel(ctx, l.catalog, func(ctx context.Context) error { return jobs(ctx, l) }); err != nil {
		return nil, err
	}
	if err := inParallel(ctx, l.competing(workloads(l.view.State))...); err != nil {
		return nil, err
	}
	if err := inParallel(ctx, append(l.evictedJobs(), l.runTimes()...)...); err != nil {
		return nil, err
	}
	if l.view.Confined {
		l.view.State.HoldersRead = nil
		// What is free on a node depends on the Workloads of all namespaces too.
		if l.view.State.KnowsBoundPods() {
			l.view.State.SetAccess(cluster.KindBoundPod, cluster.Forbidden)
		}
	}
	l.neighbours(ctx)
	return l.view, c.addPublished(ctx, l.view)
}

// ViewOfNamespace reads what explains all the jobs of a namespace.
func (c *Live) ViewOfNamespace(ctx context.Context, namespace string) (*query.View, error) {
	view, err := c.read(ctx, namespace, func(ctx context.Context, l *loader) error { return l.allJobs(ctx) },
		func(state *cluster.State) []*cluster.Workload { return slices.Collect(state.Workloads()) })
	if err == nil && !view.State.Knows(cluster.KindWorkload) {
		return nil, forbiddenIn(namespace, "list Workloads")
	}
	return view, err
}

func forbiddenIn(namespace, action string) error {
	return fmt.Errorf("you have no right to %s in namespace %s\n"+
		"Choose your own namespace with -n, or ask an admin to bind you to Kueue's batch-user role there", action, namespace)
}

func (l *loader) catalog(ctx context.Context) error {
	steps := []step{l.controller}
	for _, kind := range []cluster.Kind{
		cluster.KindClusterQueue, cluster.KindLocalQueue, cluster.KindStack, cluster.KindResourceFlavor, cluster.KindCohort,
		cluster.KindTopology, cluster.KindWorkloadPriorityClass, cluster.KindAdmissionCheck,
		cluster.KindNamespace, cluster.KindLimitRange, cluster.KindRuntimeClass, cluster.KindPriorityClass,
	} {
		steps = append(steps, l.everywhere(kind))
	}
	if err := inParallel(ctx, steps...); err != nil {
		return err
	}
	return inParallel(ctx, l.checkObjects()...)
}

// checkObjects reads what admission checks name and make, unless the cluster is known to have no check.
func (l *loader) checkObjects() (steps []step) {
	l.with(func(state *cluster.State) {
		if len(state.AdmissionChecks) > 0 || !state.Knows(cluster.KindAdmissionCheck) {
			steps = []step{
				l.everywhere(cluster.KindProvisioningRequestConfig), l.own(cluster.KindProvisioningRequest),
				l.everywhere(cluster.KindMultiKueueConfig), l.everywhere(cluster.KindMultiKueueCluster),
			}
		}
	})
	return steps
}

func (l *loader) controller(ctx context.Context) error {
	if err := l.everywhere(cluster.KindDeployment)(ctx); err != nil {
		return err
	}
	var controller *cluster.Controller
	l.with(func(state *cluster.State) { controller = state.Controller() })
	if controller == nil || controller.ConfigMap == "" {
		return nil
	}
	return l.listing(observe.ConfigOf(controller))(ctx)
}

// everywhere lists a kind across the cluster, or else in the namespace.
func (l *loader) everywhere(kind cluster.Kind) step {
	return func(ctx context.Context) error {
		wide, narrow := observe.Relevant(kind, ""), observe.Relevant(kind, l.view.Namespace)
		err := l.list(ctx, wide)
		if observe.AccessOf(err) != cluster.Forbidden || !kind.Info().Namespaced || narrow.Namespace == "" {
			return l.note(kind, err)
		}
		if kind == cluster.KindLocalQueue {
			l.confine()
		}
		return l.listing(narrow)(ctx)
	}
}

func (l *loader) own(kind cluster.Kind) step {
	return l.listing(observe.Relevant(kind, l.view.Namespace))
}

func (l *loader) allWorkloads(ctx context.Context) error {
	l.with(func(*cluster.State) { l.hasAllWorkloads = true })
	return l.own(cluster.KindWorkload)(ctx)
}

func (l *loader) listing(q observe.Query) step {
	return func(ctx context.Context) error { return l.note(q.Kind, l.list(ctx, q)) }
}

// note records an error that says only that the kind is forbidden or not served, and returns any other.
func (l *loader) note(kind cluster.Kind, err error) error {
	access := observe.AccessOf(err)
	if access == cluster.Readable {
		return err
	}
	l.with(func(state *cluster.State) { state.SetAccess(kind, access) })
	return nil
}

func (l *loader) list(ctx context.Context, q observe.Query) error {
	// The queues are read from etcd, so a server that is cut off from it gives an error and not an old answer.
	q.Cached = observe.IsLarge(q.Kind)
	return l.lists.List(ctx, q, func(object cluster.Object) error {
		l.put(q.Kind, object)
		return nil
	})
}

func (l *loader) put(kind cluster.Kind, object cluster.Object) {
	l.counted()
	l.with(func(state *cluster.State) { state.PutAs(kind, object) })
}

func (l *loader) with(use func(*cluster.State)) {
	l.lock.Lock()
	defer l.lock.Unlock()
	use(l.view.State)
}

func (l *loader) confine() {
	l.with(func(*cluster.State) { l.view.Confined = true })
	l.gap(answer.NoRightToRead + "the queues and jobs of other namespaces")
}

// gap records, once, something that was left unread.
func (l *loader) gap(note string) {
	l.with(func(*cluster.State) {
		if at, found := slices.BinarySearch(l.view.Gaps, note); !found {
			l.view.Gaps = slices.Insert(l.view.Gaps, at, note)
		}
	})
}

// ViewOfDrafts reads what decides whether the drafts of one namespace would start.
func (c *Live) ViewOfDrafts(ctx context.Context, namespace string, drafts []*draft.Draft) (*query.View, error) {
	if err := c.addRuntimes(ctx, drafts); err != nil {
		return nil, err
	}
	// One read of the cluster serves several namespaces. A read for each would go through all Workloads again.
	if slices.ContainsFunc(drafts, func(d *draft.Draft) bool { return d.Namespace() != namespace }) && c.lists.Probe(ctx, cluster.KindWorkload) == nil {
		return c.viewOfAllJobs(ctx, WithPods)
	}
	return c.read(ctx, namespace, func(_ context.Context, l *loader) error { l.foresees = true; return nil }, func(state *cluster.State) (workloads []*cluster.Workload) {
		for _, d := range drafts {
			if _, workload := d.Submitted(state, time.Now()); workload.Namespace == namespace {
				workloads = append(workloads, workload)
			}
		}
		return workloads
	})
}
