package handover_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// simulation is an operator and a Kueue that admits whatever fits, after every single write.
type simulation struct {
	t     *testing.T
	state *cluster.State
	stack *v1alpha1.KueueStack
	jobs  int
	// limit is the most cpu that may ever be in use.
	limit cluster.Amount
	// queueLimit, if set, is the most that may be in use in all queues whose names begin with one letter.
	queueLimit cluster.Amount
	log        []string
}

func newSimulation(t *testing.T, spec string, cpus cluster.Amount) *simulation {
	s := &simulation{t: t, state: clustertest.State(clustertest.Namespace("a", nil), clustertest.Namespace("b", nil)), limit: cpus * 1000}
	s.declare(spec)
	s.settle()
	return s
}

func (s *simulation) declare(spec string) {
	s.log = append(s.log, spec)
	s.stack = clustertest.Stack(s.t, "s", "{"+spec+"}")
}

func (s *simulation) plan() []lifecycle.Step {
	return lifecycle.Plan(s.stack, queues.Render(s.stack, queues.FactsOf(s.state)), s.state, nil)
}

// pass reports whether it wrote anything.
func (s *simulation) pass() (wrote bool) {
	for _, step := range s.plan() {
		switch step.Action {
		case lifecycle.Create, lifecycle.Update, lifecycle.Resize, lifecycle.Move:
			clustertest.Apply(s.state, lifecycle.Merged(step))
		case lifecycle.Delete:
			s.state.Remove(cluster.Kind(step.Ref.Kind), step.Ref.Namespace, step.Ref.Name)
		default:
			continue
		}
		wrote = true
		s.admit()
		s.log = append(s.log, fmt.Sprintf("  %s %s: %s", step.Action, step.Ref, s.quotas()))
	}
	return wrote
}

func (s *simulation) settle() {
	for passes := 0; s.pass(); passes++ {
		if passes > 20 {
			s.fail("the writes do not end")
		}
	}
}

func (s *simulation) fail(what string) {
	s.t.Helper()
	s.t.Fatalf("%s; the quotas are %s, after:\n%s", what, s.quotas(), strings.Join(s.log, "\n"))
}

func (s *simulation) submit(namespace, localQueue string, cpus int32) string {
	s.jobs++
	name := fmt.Sprintf("job-%03d", s.jobs)
	s.log = append(s.log, fmt.Sprintf("submit %s of %d to %s/%s", name, cpus, namespace, localQueue))
	workload := clustertest.Workload(namespace, name, localQueue, cpus, "cpu=1")
	workload.Spec.Priority = &cpus // This spares admit the decoding of the shape.
	s.state.Put(workload)
	s.admit()
	return name
}

func (s *simulation) finish(name string) {
	s.log = append(s.log, "finish "+name)
	s.state.Remove(cluster.KindWorkload, "a", name)
	s.state.Remove(cluster.KindWorkload, "b", name)
	s.admit()
}

func (s *simulation) workloads(admitted bool) []*cluster.Workload {
	all := slices.DeleteFunc(slices.Collect(s.state.Workloads()), func(w *cluster.Workload) bool { return w.Admitted != admitted })
	slices.SortFunc(all, func(a, b *cluster.Workload) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func (s *simulation) admit() {
	waitingJobs := s.workloads(false)
	if len(waitingJobs) == 0 {
		return
	}
	nodes := map[string]*quota.Node{}
	for _, layout := range quota.Layouts(s.state.ClusterQueues, s.state.Cohorts) {
		tree := quota.NewTree(layout)
		for _, name := range layout.Queues() {
			nodes[name] = tree.Queue(name)
		}
	}
	var used cluster.Amount
	byLetter := map[byte]cluster.Amount{}
	charge := func(admission *cluster.Admission) {
		nodes[admission.ClusterQueue].Charge(admission.PodSets[0].Usage[0])
		used += admission.PodSets[0].Usage[0].Amount
		letter := admission.ClusterQueue[0]
		if byLetter[letter] += admission.PodSets[0].Usage[0].Amount; s.queueLimit > 0 && byLetter[letter] > s.queueLimit {
			s.fail(fmt.Sprintf("the names of queue %c use %d millicores, of %d", letter, byLetter[letter], s.queueLimit))
		}
	}
	for _, running := range s.workloads(true) {
		charge(running.Admission)
	}
	for _, waiting := range waitingJobs {
		queue := s.state.ClusterQueues[string(s.state.LocalQueues[cluster.Name{Namespace: waiting.Namespace, Name: waiting.LocalQueue}].Spec.ClusterQueue)]
		for _, flavor := range queues.FlavorsOf(queue.Spec.ResourceGroups) {
			usage := cluster.Usage{Key: cluster.Key{Flavor: flavor, Resource: corev1.ResourceCPU}, Amount: 1000 * cluster.Amount(waiting.Priority)}
			if usage.Amount <= nodes[queue.Name].Available(usage.Key) {
				admitted := *waiting
				admitted.Admitted, admitted.Admission = true, &cluster.Admission{ClusterQueue: queue.Name, PodSets: []cluster.Assignment{{Usage: []cluster.Usage{usage}}}}
				s.state.PutWorkload(&admitted)
				s.log = append(s.log, fmt.Sprintf("  admit %s to %s.%s in cohort %q", waiting.Name, queue.Name, flavor, queue.Spec.CohortName))
				charge(admitted.Admission)
				break
			}
		}
	}
	if used > s.limit {
		s.fail(fmt.Sprintf("%d millicores are in use, of %d", used, s.limit))
	}
}

// quotas prints each live nominalQuota as "name.flavor=amount", with any borrowingLimit after a plus.
func (s *simulation) quotas() string {
	var all []string
	add := func(object queues.Object) {
		for _, group := range queues.ResourceGroupsOf(object) {
			for _, flavor := range group.Flavors {
				text := fmt.Sprintf("%s.%s=%s", object.GetName(), flavor.Name, &flavor.Resources[0].NominalQuota)
				if limit := flavor.Resources[0].BorrowingLimit; limit != nil {
					text += "+" + limit.String()
				}
				all = append(all, text)
			}
		}
	}
	for _, queue := range s.state.ClusterQueues {
		add(queue)
	}
	for _, cohort := range s.state.Cohorts {
		add(cohort)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func (s *simulation) expect(want string) {
	s.t.Helper()
	if s.settle(); s.quotas() != want {
		s.fail("want " + want)
	}
}

// drain ends every job, and wants no trace of a handover afterwards.
func (s *simulation) drain() {
	s.t.Helper()
	for s.settle(); len(s.workloads(true)) > 0; s.settle() {
		s.finish(s.workloads(true)[0].Name)
	}
	if stranded := s.workloads(false); len(stranded) > 0 {
		s.fail(stranded[0].Name + " is stranded")
	}
	fresh := &simulation{t: s.t, state: clustertest.State(clustertest.Namespace("a", nil), clustertest.Namespace("b", nil)), stack: s.stack}
	if fresh.settle(); s.quotas() != fresh.quotas() || len(s.plan()) > 0 {
		s.fail("want " + fresh.quotas() + " and no step")
	}
	for _, queue := range s.state.ClusterQueues {
		if lifecycle.HandsOver(queue) {
			s.fail(queue.Name + " keeps its record")
		}
	}
}

func queue(name, flavor string, cpus int, rest string) string {
	return fmt.Sprintf("{name: %s, quotas: [{flavor: %s, nominalQuota: {cpu: %d}}], %s}", name, flavor, cpus, rest)
}

func stack(flavors string, entries ...string) string {
	return "flavors: [" + flavors + "], queues: [" + strings.Join(entries, ", ") + "]"
}

const (
	flavorF, flavorG = "{name: f, nodeLabels: {pool: x}}", "{name: g, nodeLabels: {pool: x}}"
	batchInA         = "localQueues: [{namespace: a, name: batch}]"
	batchInB         = "localQueues: [{namespace: b, name: batch}]"
)

func TestARenamedFlavorGetsWhatTheOldOneNoLongerHolds(t *testing.T) {
	s := newSimulation(t, stack(flavorF, queue("q", "f", 4, batchInA)), 4)
	first := s.submit("a", "batch", 1)
	s.submit("a", "batch", 2)
	s.declare(stack(flavorG, queue("q", "g", 4, batchInA)))
	s.expect("q.g=1")
	if steps := s.plan(); steps[0].Message != "has 1 of its 4 cpu in flavor g, and gets the rest as jobs end in flavor f of ClusterQueue q" {
		t.Errorf("the first step is %+v", steps[0])
	}
	s.finish(first)
	s.expect("q.g=2")
	s.drain()
}

func TestOtherNodesAndOtherQueuesAreLeftAlone(t *testing.T) {
	s := newSimulation(t, stack(flavorF, queue("q", "f", 4, batchInA), queue("other", "f", 4, batchInB)), 12)
	s.submit("a", "batch", 4)
	s.declare(stack(flavorF+", {name: g, nodeLabels: {pool: y}}", queue("q", "g", 4, batchInA), queue("other", "f", 4, batchInB)))
	s.expect("other.f=4 q.g=4")

	s = newSimulation(t, stack(flavorF, queue("q", "f", 4, batchInA), queue("other", "f", 4, batchInB)), 8)
	s.submit("a", "batch", 3)
	s.declare(stack(flavorF, queue("other", "f", 4, batchInB)))
	s.expect("other.f=4 q.f=4")
}

func TestEachOfTwoRenamedQueuesWaitsForItsOwnJobs(t *testing.T) {
	s := newSimulation(t, stack(flavorF, queue("p", "f", 4, batchInA), queue("q", "f", 4, batchInB)), 8)
	s.submit("b", "batch", 3)
	s.declare(stack(flavorF, queue("r", "f", 4, batchInA), queue("s", "f", 4, batchInB)))
	s.expect("q.f=3 r.f=4 s.f=1")
	s.drain()
}

func TestARenamedQueueGetsNothingOfWhatARemovedOneReleases(t *testing.T) {
	const inA = "localQueues: [{namespace: a}]"
	s := newSimulation(t, stack(flavorF, queue("p", "f", 4, inA), queue("q0", "f", 4, inA)), 8)
	s.queueLimit = 4000
	s.submit("a", "p", 1)
	s.submit("a", "q0", 3)
	s.declare(stack(flavorF, queue("q1", "f", 4, inA)))
	s.expect("p.f=4 q0.f=3 q1.f=1")
	s.submit("a", "q1", 2)
	s.declare(stack(flavorF, queue("q2", "f", 4, inA)))
	s.expect("p.f=4 q0.f=3 q1.f=1 q2.f=0")
	s.drain()
}

func TestANewQueueGetsWhatALargerRetiringOneCanSpare(t *testing.T) {
	s := newSimulation(t, stack(flavorF, queue("q", "f", 100, batchInA)), 100)
	s.submit("a", "batch", 50)
	s.declare(stack(flavorF, queue("r", "f", 8, batchInB)))
	s.expect("q.f=92 r.f=8")
}

func TestARetiringQueueGetsQuotaBackForALateJobButNotForOneThatCannotFit(t *testing.T) {
	s := newSimulation(t, stack(flavorF, queue("q", "f", 4, "localQueues: [{namespace: a}]")), 4)
	s.submit("a", "q", 1)
	tooLarge := s.submit("a", "q", 5)
	s.declare(stack(flavorF, queue("r", "f", 4, "localQueues: [{namespace: a}]")))
	s.expect("q.f=1 r.f=3")
	successors := s.submit("a", "r", 3)
	s.submit("a", "q", 2)
	s.expect("q.f=1 r.f=1")
	s.finish(successors)
	s.expect("q.f=3 r.f=1")
	s.finish(tooLarge)
	s.drain()
}

func TestARetiringQueueKeepsWhatKueueWouldChargeForAWaitingJob(t *testing.T) {
	s := newSimulation(t, stack(flavorF, queue("q", "f", 4, "localQueues: [{namespace: a}]")), 4)
	s.state.Put(clustertest.Decode[corev1.LimitRange](t, `{metadata: {namespace: a, name: l}, spec: {limits: [{type: Container, defaultRequest: {cpu: 3}}]}}`))
	waiting := clustertest.Workload("a", "defaulted", "q", 1, "")
	waiting.Spec.Priority = new(int32(5)) // The simulation never admits it.
	s.state.Put(waiting)
	s.declare(stack(flavorF, queue("r", "f", 4, "localQueues: [{namespace: a}]")))
	s.expect("q.f=3 r.f=1")
}

func TestAFlavorThatMayHaveTheSameNodesSharesTheQuota(t *testing.T) {
	for name, flavors := range map[string]string{
		"narrower":      "{name: g, nodeLabels: {pool: x, zone: a, spot: 'no'}}",
		"wider":         "{name: g, nodeLabels: {pool: x}}",
		"yet to appear": "",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSimulation(t, stack("{name: f, nodeLabels: {pool: x, zone: a}}", queue("q", "f", 4, batchInA)), 4)
			s.submit("a", "batch", 3)
			s.declare(stack(flavors, queue("q", "g", 4, batchInA)))
			s.expect("q.g=1")
			s.drain()
		})
	}
}

func TestAJobThatKueueWillNotAdmitKeepsNoQuotaInARetiringQueue(t *testing.T) {
	for name, hinder := range map[string]func(*cluster.State, *kueue.Workload){
		"stopped LocalQueue": func(state *cluster.State, _ *kueue.Workload) {
			local := state.LocalQueues[cluster.Name{Namespace: "a", Name: "q"}].DeepCopy()
			local.Spec.StopPolicy = new(kueue.Hold)
			state.Put(local)
		},
		"namespace not selected": func(state *cluster.State, _ *kueue.Workload) {
			old := state.ClusterQueues["q"].DeepCopy()
			old.Spec.NamespaceSelector = nil
			state.Put(old)
		},
		"other nodes": func(_ *cluster.State, w *kueue.Workload) {
			w.Spec.PodSets[0].Template.Spec.NodeSelector = map[string]string{"pool": "y"}
		},
		"resource without quota": func(_ *cluster.State, w *kueue.Workload) {
			w.Spec.PodSets[0].Template.Spec.Containers[0].Resources.Requests["example.com/gpu"] = resource.MustParse("1")
		},
		"inactive": func(_ *cluster.State, w *kueue.Workload) { w.Spec.Active = new(false) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSimulation(t, stack(flavorF, queue("q", "f", 4, "localQueues: [{namespace: a}]")), 4)
			waiting := clustertest.Workload("a", "stuck", "q", 3, "cpu=1")
			waiting.Spec.Priority = new(int32(5)) // The simulation never admits it.
			hinder(s.state, waiting)
			s.state.Put(waiting)
			s.declare(stack(flavorF, queue("r", "f", 4, "localQueues: [{namespace: a}]")))
			s.expect("q.f=0 r.f=4")
		})
	}
}

func TestBorrowedQuotaIsNotLentAgain(t *testing.T) {
	spec := func(flavors, flavor string) string {
		return strings.Replace(stack(flavors, queue("p", flavor, 2, "cohortName: c, "+batchInA), queue("q", flavor, 4, "cohortName: c, "+batchInB)),
			"{cpu: 2}", "{cpu: 2}, borrowingLimit: {cpu: 2}", 1)
	}
	s := newSimulation(t, spec(flavorF, "f"), 6)
	s.submit("a", "batch", 3)
	s.declare(spec(flavorG, "g"))
	s.expect("p.g=0+1 q.g=3")
	s.drain()
}

func TestRandomRenamesGrantNothingTwiceAndStrandNothing(t *testing.T) {
	var handovers int
	for seed := range uint64(160) {
		random := rand.New(rand.NewPCG(seed, 0))
		// 0 is no cohort, 1 one that is only named, 2 one with quota, and 3 one with quota and a parent.
		shape, names := int(seed%4), map[string]int{}
		spec := func() string {
			flavor, cohort := fmt.Sprint("f", names["f"]), fmt.Sprint("c", names["c"])
			var entries []string
			for _, namespace := range []string{"a", "b"} {
				rest := fmt.Sprintf("localQueues: [{namespace: %s, name: l%d}]", namespace, names["l"+namespace])
				if shape > 0 {
					rest += ", cohortName: " + cohort
				}
				entries = append(entries, queue(fmt.Sprint(namespace, names[namespace]), flavor, 4-shape/2, rest))
			}
			text := stack("{name: "+flavor+"}", entries...)
			if shape >= 2 {
				text += ", cohorts: [" + queue(cohort, flavor, 2, []string{"", fmt.Sprint("parentName: top", names["top"])}[shape-2]) + "]"
			}
			return text
		}
		s := newSimulation(t, spec(), 8)
		for range 40 {
			switch running := s.workloads(true); random.IntN(8) {
			case 0, 1, 2:
				locals := slices.SortedFunc(maps.Keys(s.state.LocalQueues), func(a, b cluster.Name) int { return strings.Compare(a.String(), b.String()) })
				local := locals[random.IntN(len(locals))]
				s.submit(local.Namespace, local.Name, 1+random.Int32N(3))
			case 3:
				if len(running) > 0 {
					s.finish(running[random.IntN(len(running))].Name)
				}
			case 4, 5:
				for range 1 + random.IntN(3) {
					names[[]string{"f", "c", "top", "a", "b", "la", "lb"}[random.IntN(7)]] = random.IntN(3)
				}
				s.declare(spec())
			default:
				s.pass()
			}
		}
		if slices.ContainsFunc(s.plan(), func(step lifecycle.Step) bool { return step.Action == lifecycle.AwaitQuota }) {
			handovers++
		}
		s.drain()
	}
	if handovers < 80 {
		t.Errorf("only %d walks ended in a handover", handovers)
	}
}

// All queues serve one namespace through LocalQueues of their own names, so only the names tell what was renamed.
func TestRandomRenamesAndRemovalsKeepEachQueueWithinItsQuota(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		names, flavor := map[string]int{"p": 0, "q": 0, "r": 0}, 0
		spec := func() string {
			var entries []string
			for _, letter := range slices.Sorted(maps.Keys(names)) {
				entries = append(entries, queue(fmt.Sprint(letter, names[letter]), fmt.Sprint("f", flavor), 3, "localQueues: [{namespace: a}]"))
			}
			return stack(fmt.Sprintf("{name: f%d}", flavor), entries...)
		}
		s := newSimulation(t, spec(), 9)
		s.queueLimit = 3000
		for range 40 {
			letters := slices.Sorted(maps.Keys(names))
			letter := letters[random.IntN(len(letters))]
			switch running, draw := s.workloads(true), random.IntN(16); {
			case draw < 6:
				locals := slices.SortedFunc(maps.Keys(s.state.LocalQueues), func(a, b cluster.Name) int { return strings.Compare(a.Name, b.Name) })
				s.submit("a", locals[random.IntN(len(locals))].Name, 1+random.Int32N(3))
			case draw < 9 && len(running) > 0:
				s.finish(running[random.IntN(len(running))].Name)
			case draw == 9 || draw == 10:
				names[letter] = random.IntN(4)
			case draw == 11:
				flavor = random.IntN(3)
			case draw == 12 && len(names) > 1:
				delete(names, letter)
			default:
				s.declare(spec())
				s.pass()
			}
		}
		s.drain()
	}
}
