package oracle

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"k8s.io/utils/clock"
	config "sigs.k8s.io/kueue/apis/config/v1beta2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	cache "sigs.k8s.io/kueue/pkg/cache/scheduler"
	"sigs.k8s.io/kueue/pkg/resources"
	"sigs.k8s.io/kueue/pkg/scheduler/flavorassigner"
	kueuepreemption "sigs.k8s.io/kueue/pkg/scheduler/preemption"
	"sigs.k8s.io/kueue/pkg/workload"
	"sigs.k8s.io/kueue/pkg/workloadslicing"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/preemption"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

var contests = flag.Uint64("contests", 20_000, "how many contests for quota to compare; with 1, it is printed")

// mostTries is how often the subject is tried while it has flavors left.
const mostTries = 3

// nomination is what either side makes of one try.
type nomination struct {
	Mode      string
	Borrowing int
	Usage     map[cluster.Key]cluster.Amount
	// Counts has the pods of each pod set, for a subject that starts.
	Counts []int32
	// Victims has the reason for each.
	Victims     map[string]string
	FlavorsLeft bool
	// Domains has, by pod set, where the pods go, or the room that is kept for them.
	Domains map[string]string
}

type ruling struct {
	Tries []nomination
	// Shares has those of the active ClusterQueues and of the cohorts.
	Shares map[string]float64
}

func TestFlavorsAndVictimsAgreeWithKueue(t *testing.T) {
	t.Parallel()
	const mostReported = 5
	seen, disagreements := map[string]uint64{}, 0
	for seed := *firstSeed; seed < *firstSeed+*contests; seed++ {
		s := newContest(seed)
		want, ours := kueueRules(t, s), newContender(t, s)
		got := ours.rule()
		// Among cohorts of equal share Kueue goes by the order of a map, so there its ruling must be one of ours.
		if ours.tied {
			seen["a tie between cohorts"]++
			for try := 0; try < 2000 && !reflect.DeepEqual(want, got); try++ {
				got = ours.rule()
			}
		}
		if !reflect.DeepEqual(want, got) {
			if disagreements++; disagreements <= mostReported {
				t.Errorf("-seed=%d -contests=1 (-Kueue +ours):\n%s", seed, cmp.Diff(want, got))
			}
		}
		if *contests == 1 {
			text, err := yaml.Marshal(s)
			t.Log(string(text), err)
			return
		}
		for _, trait := range traitsOf(s, want) {
			seen[trait]++
		}
	}
	t.Logf("%d disagreements in %d contests, of which: %v", disagreements, *contests, seen)
	for trait, leastPerMille := range map[string]uint64{
		"preempts": 300, "preempts by classic rules": 140, "preempts with fair sharing": 140, "preempts in nested cohorts": 150,
		"preempts several": 100, "preempts and shrinks": 10, "preempts to grow": 5, "preempts in a later flavor": 30,
		kueue.InClusterQueueReason: 50, kueue.InCohortReclamationReason: 50, kueue.InCohortFairSharingReason: 20, kueue.InCohortReclaimWhileBorrowingReason: 10,
		"finds no victims": 30, "fits": 30, "is tried again": 30,
	} {
		if seen[trait]*1000 < leastPerMille**contests {
			t.Errorf("%q is too rare for agreement to mean much: %d, want %d in a thousand", trait, seen[trait], leastPerMille)
		}
	}
}

func traitsOf(s *scenario, r ruling) (traits []string) {
	first := r.Tries[0]
	add := func(applies bool, trait string) {
		if applies && !slices.Contains(traits, trait) {
			traits = append(traits, trait)
		}
	}
	add(first.Mode == "Fit", "fits")
	add(first.Mode == "Preempt" && len(first.Victims) == 0, "finds no victims")
	add(len(r.Tries) > 1, "is tried again")
	for _, reason := range first.Victims {
		add(true, "preempts")
		add(true, reason)
		add(s.FairSharing == nil, "preempts by classic rules")
		add(s.FairSharing != nil, "preempts with fair sharing")
		add(len(s.Cohorts) > 1, "preempts in nested cohorts")
		add(len(first.Victims) > 1, "preempts several")
		add(first.Counts[0] < s.Subject.Spec.PodSets[0].Count, "preempts and shrinks")
		add(s.Subject.Annotations != nil, "preempts to grow")
		add(first.Usage[cluster.Key{Flavor: string(s.Queues[0].Spec.ResourceGroups[0].Flavors[0].Name), Resource: "cpu"}] == 0, "preempts in a later flavor")
	}
	return traits
}

// kueueRules puts a contest to Kueue's cache, flavor assigner and preemptor. Its scheduler, which joins them, is private.
func kueueRules(t testing.TB, s *scenario) ruling {
	t.Helper()
	r := &referee{scenario: s, ctx: logr.NewContext(t.Context(), logr.Discard()), subject: workload.NewInfo(s.Subject.DeepCopy())}
	r.subject.ClusterQueue = kueue.ClusterQueueReference(s.Queues[0].Name)
	snapshot := r.snapshot(t, s.Running)
	result := ruling{Shares: map[string]float64{}}
	for name, queue := range snapshot.ClusterQueues() {
		result.Shares[string(name)] = queue.DominantResourceShare().PreciseWeightedShare()
	}
	for name, cohort := range snapshot.Cohorts() {
		result.Shares[string(name)] = cohort.DominantResourceShare().PreciseWeightedShare()
	}
	for again := true; again && len(result.Tries) < mostTries; {
		assignment, targets := r.nominate(snapshot)
		r.place(snapshot, &assignment, targets)
		r.subject.LastAssignment = &assignment.LastState
		again = assignment.LastState.PendingFlavors()
		n := nomination{Mode: assignment.RepresentativeMode().String(), Borrowing: assignment.Borrowing, FlavorsLeft: again}
		n.placeAsKueue(&assignment)
		for key, amount := range assignment.Usage.Quota {
			n.use(cluster.Key{Flavor: string(key.Flavor), Resource: key.Resource}, cluster.Amount(amount.Int64()))
		}
		for _, target := range targets {
			n.evict(target.WorkloadInfo.Obj.Name, target.Reason)
		}
		for _, set := range assignment.PodSets {
			if n.Mode == "Fit" || len(targets) > 0 {
				n.Counts = append(n.Counts, set.Count)
			}
		}
		result.Tries = append(result.Tries, n)
	}
	return result
}

func (r *referee) nominate(snapshot *cache.Snapshot) (flavorassigner.Assignment, []*kueuepreemption.Target) {
	type attempt struct {
		assignment flavorassigner.Assignment
		targets    []*kueuepreemption.Target
	}
	preemptor := kueuepreemption.New(nil, workload.Ordering{}, nil, r.FairSharing, false, clock.RealClock{}, nil, nil, nil)
	_, replaced := workloadslicing.ReplacedWorkloadSlice(r.subject, snapshot)
	assigner := flavorassigner.New(
		r.subject, snapshot.ClusterQueue(r.subject.ClusterQueue), snapshot.ResourceFlavors, r.FairSharing != nil, kueuepreemption.NewOracle(preemptor, snapshot),
		replaced, config.QuotaCheckBlockUndeclared, resources.NewResourceFormatter(), 0,
	)
	try := func(counts []int32) (attempt, bool) {
		a := attempt{assignment: assigner.Assign(r.ctx, counts)}
		if a.assignment.RepresentativeMode() == flavorassigner.Preempt {
			a.targets = preemptor.GetTargets(r.ctx, *r.subject, a.assignment, snapshot)
		}
		return a, len(a.targets) > 0 || a.assignment.RepresentativeMode() == flavorassigner.Fit
	}
	best, starts := try(nil)
	if !starts {
		if smaller, found := flavorassigner.NewPodSetReducer(r.subject.Obj.Spec.PodSets, try).Search(); found {
			best = smaller
		}
	}
	return best.assignment, best.targets
}

func (n *nomination) use(key cluster.Key, amount cluster.Amount) {
	if amount == 0 {
		return
	}
	if n.Usage == nil {
		n.Usage = map[cluster.Key]cluster.Amount{}
	}
	n.Usage[key] = amount
}

func (n *nomination) evict(name, reason string) {
	if n.Victims == nil {
		n.Victims = map[string]string{}
	}
	n.Victims[name] = reason
}

// contender is the subject of a contest in our model.
type contender struct {
	*preemption.Preemptor
	job    preemption.Job
	shares map[string]float64
	tied   bool
}

func newContender(t testing.TB, s *scenario) *contender {
	t.Helper()
	state := s.state(t)
	subject := state.Workload(namespace, s.Subject.Name)
	shapes := requests.NewCache(&state.Catalog)
	c := &contender{shares: map[string]float64{}, job: preemption.Job{Workload: subject, Requests: shapes.Of(&state.Catalog, namespace, subject.Shape)}}
	for _, layout := range quota.LayoutsInEffect(&state.Catalog) {
		tree := quota.NewTree(layout)
		var holders []*cluster.Workload
		for w := range state.Workloads() {
			if w.Admission != nil && tree.Queue(w.Admission.ClusterQueue) != nil {
				tree.Add(w.Admission)
				holders, c.job.Requests = append(holders, w), c.job.Requests.Replacing(&state.Catalog, subject, w)
			}
		}
		p := preemption.New(&state.Catalog, tree, slices.Values(holders))
		for node := range p.Tree.Nodes() {
			if !node.Inactive {
				c.shares[node.Layout.Name] = node.Share().Weighted()
			}
		}
		if node := tree.Queue(s.Queues[0].Name); node != nil {
			c.Preemptor, c.job.Queue = p, &flavors.Queue{Catalog: &state.Catalog, Object: s.Queues[0], Node: node, Room: topology.New(state, shapes)}
		}
	}
	// A cycle searches in its own Room, and a diagnosis in a copy.
	c.OwnsRoom = len(s.Nodes)%2 == 0
	random := rand.New(rand.NewPCG(0, 0))
	c.Tie = func(among int) int {
		c.tied = true
		return random.IntN(among)
	}
	return c
}

var reasons = map[preemption.Ground]string{
	preemption.InClusterQueue: kueue.InClusterQueueReason, preemption.Reclamation: kueue.InCohortReclamationReason,
	preemption.ReclaimWhileBorrowing: kueue.InCohortReclaimWhileBorrowingReason, preemption.FairSharing: kueue.InCohortFairSharingReason,
}

func (c *contender) rule() ruling {
	result, job := ruling{Shares: c.shares}, c.job
	for again := true; again && len(result.Tries) < mostTries; {
		ours := c.Nominate(job)
		job.From, again = ours.Next, ours.Next != nil
		mode := flavorassigner.NoFit
		if ours.NeedsTargets() {
			mode = flavorassigner.Preempt
		} else if ours.Starts() {
			mode = flavorassigner.Fit
		}
		n := nomination{Mode: fmt.Sprint(mode), Borrowing: ours.Borrowing, FlavorsLeft: again}
		n.placeAsWe(job.Queue, &ours)
		for _, usage := range ours.Usage {
			n.use(usage.Key, usage.Amount)
		}
		for _, target := range ours.Targets {
			n.evict(target.Name, reasons[target.Ground])
		}
		for _, set := range ours.Info.PodSets {
			if ours.Starts() {
				n.Counts = append(n.Counts, set.Count)
			}
		}
		result.Tries = append(result.Tries, n)
	}
	return result
}
