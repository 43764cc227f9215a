// Package oracle compares our quota arithmetic, verdicts, flavors, placement and victims with those of Kueue's own packages, on
// random clusters in memory. The cycle is outside it, because Kueue does not export that.
package oracle

import (
	"encoding/json"
	"flag"
	"reflect"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the seed of the first scenario")
	scenarios = flag.Uint64("scenarios", 10_000, "how many scenarios to compare; with 1, it is printed")
)

// TestMain spares the collector, which would otherwise take a quarter of the time: little of the heap outlives a scenario.
func TestMain(m *testing.M) {
	debug.SetGCPercent(1000)
	m.Run()
}

type outcome string

const (
	now   outcome = "fits now"
	later outcome = "fits later"
	never outcome = "never fits"
	// halts is Kueue giving up part of the way through the pod sets. It is then only known that the job does not start.
	halts outcome = "halts"
)

// answer is what either side makes of a scenario.
type answer struct {
	Outcome outcome
	// Charged is the quota that a subject that fits now is given.
	Charged map[cluster.Key]cluster.Amount
	// Quotas holds every ClusterQueue's room in each of its flavors and resources.
	Quotas map[string]map[cluster.Key]room
}

type room struct{ Available, Potential cluster.Amount }

func TestVerdictsAgreeWithKueue(t *testing.T) {
	t.Parallel()
	const mostReported = 5
	outcomes, disagreements := map[outcome]uint64{}, 0
	for seed := *firstSeed; seed < *firstSeed+*scenarios; seed++ {
		s := newScenario(seed)
		want := askKueue(t, s)
		got, reason := askUs(t, s)
		outcomes[want.Outcome]++
		if want.Outcome == halts && got.Outcome != now {
			got.Outcome = halts
		}
		if !reflect.DeepEqual(want, got) {
			if disagreements++; disagreements <= mostReported {
				t.Errorf("-seed=%d -scenarios=1: our reason is %s (-Kueue +ours):\n%s", seed, reason, cmp.Diff(want, got))
			}
		}
		if *scenarios == 1 {
			text, err := yaml.Marshal(s)
			t.Log(string(text), err)
			return
		}
	}
	t.Logf("%d disagreements in %v", disagreements, outcomes)
	for _, o := range []outcome{now, later, never} {
		if outcomes[o] < *scenarios/7 {
			t.Errorf("%q is too rare for agreement to mean much: %v", o, outcomes)
		}
	}
}

func askUs(t *testing.T, s *scenario) (a answer, reason string) {
	t.Helper()
	state := s.state(t)
	result := engine.Run(state, ct.Epoch.Add(time.Hour))
	member := result.MemberOf(state.Workload(namespace, s.Subject.Name))
	a = answer{Outcome: later, Quotas: s.quotas(func(queue string, key cluster.Key) room {
		return room{Available: result.Quota(queue).Available(key), Potential: result.Quota(queue).Potential(key)}
	})}
	switch {
	case member.Outlook() == v1alpha1.OutlookBlocked:
		a.Outcome = never
	case member.Reason() == v1alpha1.ReasonPendingEvaluation:
		a.Outcome, a.Charged = now, map[cluster.Key]cluster.Amount{}
		usages, _ := result.Assign(&member, result.Quota(s.Queues[0].Name))
		for _, usage := range usages {
			a.Charged[usage.Key] = usage.Amount
		}
	}
	return a, member.Reason()
}

func (s *scenario) state(t testing.TB) *cluster.State {
	t.Helper()
	settings, err := json.Marshal(map[string]any{"resources": s.Settings, "fairSharing": s.FairSharing})
	if err != nil {
		t.Fatal(err)
	}
	state := ct.State(ct.Config(string(settings)), ct.Namespace(namespace, nil), s.RuntimeClass, s.Subject)
	for i := range s.LimitRanges {
		state.Put(&s.LimitRanges[i])
	}
	for _, flavor := range s.Flavors {
		state.Put(flavor)
	}
	for _, object := range slices.Concat(objects(s.Topologies), objects(s.Nodes), objects(s.Pods), objects(s.Checks)) {
		state.Put(object)
	}
	for _, cohort := range s.Cohorts {
		state.Put(cohort)
	}
	for _, queue := range s.Queues {
		state.Put(queue)
		state.Put(ct.LocalQueue(namespace, queue.Name))
	}
	for _, running := range s.Running {
		state.Put(running)
	}
	return state
}

func objects[T cluster.Object](list []T) (all []cluster.Object) {
	for _, object := range list {
		all = append(all, object)
	}
	return all
}

func (s *scenario) quotas(roomOf func(queue string, key cluster.Key) room) map[string]map[cluster.Key]room {
	all := map[string]map[cluster.Key]room{}
	for _, queue := range s.Queues {
		all[queue.Name] = map[cluster.Key]room{}
		for _, group := range queue.Spec.ResourceGroups {
			for _, flavor := range group.Flavors {
				for _, name := range group.CoveredResources {
					key := cluster.Key{Flavor: string(flavor.Name), Resource: name}
					all[queue.Name][key] = roomOf(queue.Name, key)
				}
			}
		}
	}
	return all
}
