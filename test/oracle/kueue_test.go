package oracle

import (
	"context"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	config "sigs.k8s.io/kueue/apis/config/v1beta2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	cache "sigs.k8s.io/kueue/pkg/cache/scheduler"
	"sigs.k8s.io/kueue/pkg/resources"
	"sigs.k8s.io/kueue/pkg/scheduler/flavorassigner"
	"sigs.k8s.io/kueue/pkg/scheduler/preemption"
	"sigs.k8s.io/kueue/pkg/util/tas"
	"sigs.k8s.io/kueue/pkg/workload"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// reader answers the few reads that Kueue's packages make. Lists of anything else are empty.
type reader struct {
	client.Client
	*scenario
}

func (r reader) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	if limitRanges, ok := list.(*corev1.LimitRangeList); ok {
		(&corev1.LimitRangeList{Items: r.LimitRanges}).DeepCopyInto(limitRanges)
	}
	return nil
}

func (r reader) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	r.RuntimeClass.DeepCopyInto(object.(*nodev1.RuntimeClass))
	return nil
}

// referee puts a scenario to Kueue's own cache and flavor assigner.
type referee struct {
	*scenario
	ctx     context.Context
	subject *workload.Info
	// halted says that the assigner called an assignment that lacks pod sets a fit. The API server would refuse it.
	halted bool
}

func askKueue(t *testing.T, s *scenario) answer {
	t.Helper()
	r := &referee{scenario: s, ctx: logr.NewContext(t.Context(), logr.Discard())}
	subject := s.Subject.DeepCopy()
	workload.AdjustResources(r.ctx, reader{scenario: s}, subject)
	r.subject = workload.NewInfo(subject,
		workload.WithExcludedResourcePrefixes(s.Settings.ExcludeResourcePrefixes), workload.WithResourceTransformations(s.Settings.Transformations))
	r.subject.ClusterQueue = kueue.ClusterQueueReference(s.Queues[0].Name)

	idle, busy := r.snapshot(t, nil), r.snapshot(t, s.Running)
	a := answer{Outcome: never, Quotas: s.quotas(func(queue string, key cluster.Key) room {
		cq, resource := busy.ClusterQueue(kueue.ClusterQueueReference(queue)), resources.FlavorResource{Flavor: kueue.ResourceFlavorReference(key.Flavor), Resource: key.Resource}
		return room{Available: cluster.Amount(cq.Available(resource).Int64()), Potential: cluster.Amount(cq.PotentialAvailable(resource).Int64())}
	})}
	if len(workload.ValidateResources(r.subject))+len(workload.ValidateLimitRange(r.ctx, reader{scenario: s}, r.subject)) > 0 {
		return a
	}
	if assignment, fits := r.admit(busy); fits {
		a.Outcome, a.Charged = now, map[cluster.Key]cluster.Amount{}
		for resource, amount := range assignment.Usage.Quota {
			if amount.Int64() != 0 {
				a.Charged[cluster.Key{Flavor: string(resource.Flavor), Resource: resource.Resource}] = cluster.Amount(amount.Int64())
			}
		}
	} else if r.couldAdmit(idle) {
		a.Outcome = later
	}
	if r.halted {
		a.Outcome, a.Charged = halts, nil
	}
	return a
}

// snapshot returns Kueue's view of the cluster while some Workloads run.
func (r *referee) snapshot(t testing.TB, holders []*kueue.Workload) *cache.Snapshot {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	c := cache.New(reader{scenario: r.scenario})
	for _, flavor := range r.Flavors {
		c.AddOrUpdateResourceFlavor(logr.Discard(), flavor)
	}
	for _, topology := range r.Topologies {
		c.AddOrUpdateTopology(logr.Discard(), topology)
	}
	for _, node := range r.Nodes {
		c.TASCache().SyncNode(node)
	}
	for _, pod := range r.Pods {
		// Kueue's controller passes on only these.
		if !tas.IsTAS(pod) {
			c.TASCache().Update(pod, logr.Discard())
		}
	}
	for _, check := range r.Checks {
		c.AddOrUpdateAdmissionCheck(logr.Discard(), check)
	}
	for _, cohort := range r.Cohorts {
		must(c.AddOrUpdateCohort(cohort))
	}
	for _, queue := range r.Queues {
		must(c.AddClusterQueue(r.ctx, queue))
	}
	for _, running := range holders {
		if !c.AddOrUpdateWorkload(logr.Discard(), running.DeepCopy()) {
			t.Fatalf("Kueue's cache refused %s", running.Name)
		}
	}
	snapshot, err := c.Snapshot(r.ctx)
	must(err)
	return snapshot
}

func (r *referee) assign(snapshot *cache.Snapshot, counts []int32) (flavorassigner.Assignment, bool) {
	preemptor := preemption.New(nil, workload.Ordering{}, nil, nil, false, clock.RealClock{}, nil, nil, nil)
	assignment := flavorassigner.New(
		r.subject, snapshot.ClusterQueue(r.subject.ClusterQueue), snapshot.ResourceFlavors, false, preemption.NewOracle(preemptor, snapshot), nil,
		ptr.Deref(r.Settings.QuotaCheckStrategy, config.QuotaCheckBlockUndeclared), resources.NewResourceFormatter(), 0,
	).Assign(r.ctx, counts)
	fits := assignment.RepresentativeMode() == flavorassigner.Fit
	r.halted = r.halted || fits && len(assignment.PodSets) < len(r.subject.TotalRequests)
	return assignment, fits
}

// admit is one attempt of Kueue's scheduler: the full size, then a search for the most pods that fit.
func (r *referee) admit(snapshot *cache.Snapshot) (flavorassigner.Assignment, bool) {
	if assignment, fits := r.assign(snapshot, nil); fits || !r.subject.CanBePartiallyAdmitted() {
		return assignment, fits
	}
	return flavorassigner.NewPodSetReducer(r.subject.Obj.Spec.PodSets, func(counts []int32) (flavorassigner.Assignment, bool) {
		return r.assign(snapshot, counts)
	}).Search()
}

// couldAdmit says whether the Workload fits an idle tree with any choice of flavors. Kueue takes the first flavor with
// room, so other work can steer it to a choice that it would not make when idle. Each choice is reached here by telling
// the assigner which flavor it tried last.
func (r *referee) couldAdmit(idle *cache.Snapshot) bool {
	idle.ClusterQueue(r.subject.ClusterQueue).FlavorFungibility.WhenCanBorrow = kueue.MayStopSearch
	groups := r.Queues[0].Spec.ResourceGroups
	lastTried := make([]map[corev1.ResourceName]int, len(r.subject.TotalRequests))
	for i := range lastTried {
		lastTried[i] = map[corev1.ResourceName]int{}
	}
	r.subject.LastAssignment = &workload.AssignmentClusterQueueState{LastTriedFlavorIdx: lastTried}
	var try func(choice int) bool
	try = func(choice int) bool {
		if choice == len(lastTried)*len(groups) {
			_, fits := r.admit(idle)
			return fits
		}
		set, group := choice/len(groups), groups[choice%len(groups)]
		for f := range group.Flavors {
			for _, name := range group.CoveredResources {
				lastTried[set][name] = f - 1
			}
			if try(choice + 1) {
				return true
			}
			// No choice follows the last pod set's, so the first flavor with room is as good as any.
			if set == len(lastTried)-1 {
				break
			}
		}
		return false
	}
	return try(0)
}
