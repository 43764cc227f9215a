package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/plugin/plan"
	"github.com/kueuestack/kueuestack/test/harness"
)

const (
	// changesVariable sets how many changes are tried, and seedVariable the seed of the first.
	changesVariable = "KUEUESTACK_PLAN_CHANGES"
	seedVariable    = "KUEUESTACK_PLAN_SEED"
	// shortRunSeed begins twelve changes of which half move a job. Most random changes move none.
	shortRunSeed = 27
	// sideBySide is how many changes share the cluster at one time. Each one lengthens the cycles of Kueue for the others.
	sideBySide = 10
	// quietTime is more than Kueue's longest chain of timers: a status update, and then a retry.
	quietTime = 3 * time.Second
)

// agreement is how a plan compares with what Kueue did.
type agreement string

const (
	movesNothing agreement = "moved no job, as foretold"
	exact        agreement = "exact and certain"
	likely       agreement = "exact, with a race named"
	undetermined agreement = "another order of a race that was named"
	wrong        agreement = "wrong"
	// restless is a case whose jobs kept preempting each other before any change, so that there was nothing to plan from.
	restless agreement = "never at rest"
)

// numberFrom reads an environment variable.
func numberFrom(t *testing.T, variable string, byDefault int) int {
	t.Helper()
	n, err := strconv.Atoi(cmp.Or(os.Getenv(variable), strconv.Itoa(byDefault)))
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return n
}

func TestPlanForetellsRandomChanges(t *testing.T) {
	e := harness.Shared(t)
	changes, first := numberFrom(t, changesVariable, 12), numberFrom(t, seedVariable, 0)
	if os.Getenv(changesVariable)+os.Getenv(seedVariable) == "" {
		first = shortRunSeed
	}
	tally, evicting := map[agreement]int{}, 0
	for half, fair := range []bool{false, true} {
		if fair {
			reconfigureKueue(e, "fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}")
		}
		for from, end := first+half*changes/2, first+(half+1)*changes/2; from < end; from += sideBySide {
			t.Run(fmt.Sprintf("from seed %d, fair sharing %t", from, fair), func(t *testing.T) {
				for _, trial := range tryChanges(e.For(t), from, min(end, from+sideBySide), fair) {
					if tally[trial.agreement]++; trial.evicted {
						evicting++
					}
				}
			})
		}
	}
	foretold := tally[exact] + tally[likely]
	moving := foretold + tally[undetermined] + tally[wrong]
	t.Logf("Of %d changes, %d moved a job, and %d evicted one: %v", changes, moving, evicting, tally)
	if moving < changes/4 || evicting == 0 {
		t.Error("too few changes moved a job for agreement to mean much")
	}
	// A short run says too little about a share.
	if changes >= 200 && foretold*100 < moving*95 {
		t.Errorf("%d of %d plans were exact, want 95%%", foretold, moving)
	}
}

// trial is one random change on the cluster.
type trial struct {
	*platform
	*randomChange
	seed int

	made   *plan.Plan
	status int
	// start has the jobs as the plan saw them, and now as they last were, by name.
	start, now map[string]jobState
	changed    time.Time

	agreement agreement
	evicted   bool
}

// jobState is what Kueue has written on a job's Workload.
type jobState struct {
	uid, flavor    string
	pods           int64
	holds, stopped bool
	evictions      int32
	// preemptedFor is the message of the last preemption, which has the UID of the preemptor.
	preemptedFor string
}

func stateOf(workload *kueue.Workload) jobState {
	state, trimmed := jobState{uid: string(workload.UID)}, cluster.WorkloadOf(workload)
	if admission := trimmed.Admission; admission != nil {
		state.holds, state.stopped = true, trimmed.Eviction() != nil
		state.flavor, state.pods = admission.PodSets[0].Usage[0].Flavor, int64(admission.PodSets[0].Count)
	}
	if stats := workload.Status.SchedulingStats; stats != nil {
		for _, eviction := range stats.Evictions {
			state.evictions += eviction.Count
		}
	}
	if preempted := meta.FindStatusCondition(workload.Status.Conditions, kueue.WorkloadPreempted); preempted != nil {
		state.preemptedFor = preempted.Message
	}
	return state
}

// tryChanges takes some changes through each step together.
func tryChanges(e *harness.Env, from, to int, fair bool) []*trial {
	namespace := e.Namespace(nil)
	var trials []*trial
	for seed := from; seed < to; seed++ {
		p := (&platform{Env: e, id: e.Name("s"+strconv.Itoa(seed)) + "-", ns: namespace}).sibling("main")
		trials = append(trials, &trial{platform: p, randomChange: newRandomChange(uint64(seed), fair), seed: seed})
	}
	e.T.Cleanup(func() {
		_ = e.Client.DeleteAllOf(context.Background(), &batchv1.Job{}, client.InNamespace(namespace), client.PropagationPolicy(metav1.DeletePropagationBackground))
	})
	declareAll(trials, func(c *trial) randomStack { return c.before.running() })
	for round := range rounds {
		if round == rounds/2 {
			declareAll(trials, func(c *trial) randomStack { return c.before })
		}
		submitRound(trials, round)
	}
	awaitRest(trials, nil)
	for _, c := range trials {
		if c.start = c.now; time.Since(c.changed) < quietTime {
			c.agreement = restless
		}
	}
	for _, c := range trials {
		result := e.WithStdin(c.manifest(c.after.spec())).Plugin("plan", "-f", "-", "-o", "json")
		if c.status = result.ExitCode; json.Unmarshal([]byte(result.Stdout), &c.made) != nil {
			e.T.Fatalf("seed %d: %+v", c.seed, result)
		}
	}
	// With these two files, a plan that was wrong can be made again.
	files := filepath.Join(e.LogsDir(), "plan-"+strconv.Itoa(from))
	e.Plugin("snapshot", files+".json")
	declareAll(trials, func(c *trial) randomStack { return c.after })
	awaitRest(trials, func(c *trial) bool { return c.agreement == restless || len(c.faults()) == 0 })
	for _, c := range trials {
		if c.agreement != restless {
			e.Must(os.WriteFile(fmt.Sprintf("%s-%d.yaml", files, c.seed), []byte(c.manifest(c.after.spec())), 0o600))
			c.judge()
		}
	}
	return trials
}

func declareAll(trials []*trial, stack func(*trial) randomStack) {
	for _, c := range trials {
		c.declare(stack(c).spec())
	}
	for _, c := range trials {
		c.WaitStack(c.stack, v1alpha1.ConditionReady, metav1.ConditionTrue, "")
	}
}

// submitRound returns in a later second than the one in which the round's Workloads were made.
func submitRound(trials []*trial, round int) {
	e := trials[0].Env
	for _, c := range trials {
		for _, job := range c.jobs[round] {
			e.Must(e.Client.Create(e.T.Context(), job.job(c.platform)))
		}
	}
	e.Eventually("a Workload for each job", func() error {
		if got, want := observe(trials), (round+1)*len(classNames)*len(trials); got < want {
			return fmt.Errorf("there are %d of %d", got, want)
		}
		return nil
	})
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
}

// observe reads all Workloads, and returns how many there are.
func observe(trials []*trial) int {
	e := trials[0].Env
	var list kueue.WorkloadList
	e.Must(e.Client.List(e.T.Context(), &list, client.InNamespace(trials[0].ns)))
	for _, c := range trials {
		states, stopping := map[string]jobState{}, false
		for i := range list.Items {
			if name := list.Items[i].OwnerReferences[0].Name; strings.HasPrefix(name, c.id) {
				states[name] = stateOf(&list.Items[i])
				stopping = stopping || states[name].stopped
			}
		}
		if stopping || !maps.Equal(states, c.now) {
			c.now, c.changed = states, time.Now()
		}
	}
	return len(list.Items)
}

// awaitRest waits until no job has moved for a while. That Kueue will do no more cannot be read anywhere, so on a
// starved machine it waits longer for the trials that are not as expected. It gives up on those that never rest.
func awaitRest(trials []*trial, asExpected func(*trial) bool) {
	for _, c := range trials {
		c.changed = time.Now()
	}
	for end := time.Now().Add(40 * time.Second); time.Now().Before(end); time.Sleep(500 * time.Millisecond) {
		observe(trials)
		if !slices.ContainsFunc(trials, func(c *trial) bool {
			quiet := time.Since(c.changed)
			return quiet < quietTime || (asExpected != nil && !asExpected(c) && quiet < 5*quietTime)
		}) {
			return
		}
	}
}

func named(jobs []plan.Job, name string) *plan.Job {
	if at := slices.IndexFunc(jobs, func(job plan.Job) bool { return job.Name == name }); at >= 0 {
		return &jobs[at]
	}
	return nil
}

// moves says whether a job has lost the quota that it had, and whether it has quota that is new.
func (c *trial) moves(name string) (evicted, started bool) {
	was, is := c.start[name], c.now[name]
	evicted = was.holds && (is.evictions > was.evictions || !is.holds)
	return evicted, is.holds && (evicted || !was.holds)
}

// faults lists what Kueue did that the plan rules out.
func (c *trial) faults() (faults []string) {
	among := map[plan.Outcome][]plan.Job{}
	for _, race := range c.made.Undetermined {
		among[race.Outcome] = append(among[race.Outcome], race.Among...)
	}
	for _, name := range slices.Sorted(maps.Keys(c.now)) {
		fault := func(format string, args ...any) { faults = append(faults, name+": "+fmt.Sprintf(format, args...)) }
		evicted, started := c.moves(name)
		start, eviction, is := named(c.made.Start, name), named(c.made.Evict, name), c.now[name]
		if started != (start != nil) && named(among[plan.OutcomeStart], name) == nil {
			fault("started is %t", started)
		}
		if evicted != (eviction != nil) && named(among[plan.OutcomeEvict], name) == nil {
			fault("evicted is %t", evicted)
		}
		if evicted && c.status == 0 {
			fault("it was evicted, and the exit status was 0")
		}
		if started && start != nil && len(start.Flavors) > 0 && (start.Flavors[0] != is.flavor || start.Pods != is.pods) {
			fault("it has %d pods on %s", is.pods, is.flavor)
		}
		if eviction != nil && len(eviction.PreemptedBy) > 0 && is.evictions == c.start[name].evictions+1 &&
			!slices.ContainsFunc(eviction.PreemptedBy, func(by plan.Job) bool { return strings.Contains(is.preemptedFor, c.now[by.Name].uid) }) {
			fault("Kueue says %q", is.preemptedFor)
		}
	}
	return faults
}

func (c *trial) judge() {
	c.agreement = movesNothing
	for name := range c.now {
		if evicted, started := c.moves(name); evicted || started {
			c.agreement, c.evicted = exact, c.evicted || evicted
		}
	}
	for _, race := range c.made.Undetermined {
		if c.agreement == exact {
			c.agreement = likely
		}
		for _, job := range race.Among {
			if evicted, started := c.moves(job.Name); job.Likely != map[plan.Outcome]bool{plan.OutcomeStart: started, plan.OutcomeEvict: evicted}[race.Outcome] {
				c.agreement = undetermined
			}
		}
	}
	if len(c.made.Undetermined) > 0 {
		c.T.Logf("seed %d, where %s, is %q: %s", c.seed, strings.Join(c.edits, " and "), c.agreement, predictions(c.made))
	}
	if faults := c.faults(); len(faults) > 0 {
		c.agreement = wrong
		c.T.Errorf("seed %d, where %s: the plan says %q, but\n%s", c.seed, strings.Join(c.edits, " and "), predictions(c.made), strings.Join(faults, "\n"))
	}
}
