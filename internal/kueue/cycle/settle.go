package cycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/preemption"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// Start is the quota that a job gets.
type Start struct {
	Admission *cluster.Admission
	// Varies says that other runs give it other flavors, or another size.
	Varies bool
}

// Eviction is why a job loses its quota: a Stop, or else a preemption.
type Eviction struct {
	Stop   admissible.Stop
	Ground preemption.Ground
	// By has the job that preempts it. Where runs differ it has each such job, in the order of the runs.
	By []*cluster.Workload
}

// Fate is what a change does to one job, over all runs.
type Fate struct {
	// Workload is the job as the change finds it.
	Workload *cluster.Workload
	// Start is set if the job has new quota at the end of some run, and Eviction if it loses in some run the quota that it had.
	Start    *Start
	Eviction *Eviction

	// Moved is set if, in some run, the job loses a node and keeps its quota on other nodes.
	Moved *cluster.Admission

	// Recovers is that it has Moved, or has new quota.
	Starts, Evicted, Recovers Odds
}

// Odds says in which runs something happens.
type Odds struct {
	Always bool
	// Likely says that it is part of the result that the most runs have.
	Likely bool

	runs int
}

// Ever says that it happens in some run.
func (o Odds) Ever() bool { return o.runs > 0 }

// Outcome is what a change does in some cohort trees that bear on each other.
type Outcome struct {
	// Fates has the jobs that any run starts, moves or evicts.
	Fates []Fate
	// Before and After have the trees by ClusterQueue: as the change finds them, and as the typical run leaves them.
	Before, After map[string]*quota.Tree
	// Runs is how many paces were tried. It is below Paces where the trees are too large for all.
	Runs int
	// Endless says that in the typical run, jobs never stop preempting each other.
	Endless bool
	// Unwoken says that the change frees quota in a way that does not make Kueue try the waiting jobs again.
	Unwoken bool
}

const (
	// Paces is how many runs decide whether an outcome is certain.
	Paces = 256
	// leastPaces are run whatever they cost.
	leastPaces = 4
	// budget is the steps that all runs together may take: a few seconds.
	budget = 40_000_000
)

// Settle returns what Kueue does because of a change. What it would do anyway, such as to start a job that it has not
// yet looked at, happens first and is left out. The result is the same each time.
func Settle(state *cluster.State, change Change, now time.Time) []Outcome {
	parts := slices.DeleteFunc(split(state, change), func(p *part) bool { return len(p.change.Batches) == 0 && change.Restart == nil && !p.losesNodes() })
	outcomes, left := make([]Outcome, len(parts)), budget
	for i, p := range parts {
		var spent int
		outcomes[i], spent = p.settle(now, left/(len(parts)-i))
		left = max(0, left-spent)
	}
	return outcomes
}

func (p *part) losesNodes() bool {
	if len(p.change.Drain) == 0 {
		return false
	}
	cache := requests.NewCache(p.catalog)
	return slices.ContainsFunc(p.workloads, func(w *cluster.Workload) bool { return p.change.Drain.LossOf(p.catalog, cache, w).Pods > 0 })
}

func (p *part) settle(now time.Time, allowed int) (outcome Outcome, spent int) {
	start := newScheduler(p.catalog, p.workloads, now)
	start.stopJobs(p.catalog)
	start.run()
	outcome.Before = start.treesByQueue()
	fates, counted, several := make([]Fate, len(start.jobs)), 0, len(slices.Concat(p.change.Batches...)) > 1
	results, likeliest := map[string]int{}, ""
	for ; outcome.Runs < Paces && (outcome.Runs < leastPaces || spent < allowed); outcome.Runs++ {
		stalled := several && outcome.Runs%4 == 3
		s := start.fork(paceOf(uint64(outcome.Runs), stalled), uint64(outcome.Runs))
		s.meet(p.change)
		endless := slices.ContainsFunc(s.jobs, func(j job) bool { return j.evictions > mostEvictions })
		if spent += s.work(); outcome.Runs == 0 {
			outcome.After, outcome.Unwoken, outcome.Endless = s.treesByQueue(), s.unwoken, endless
		}
		// Writes that are sent side by side seldom stall. That is too rare to put a start in doubt, but not to risk an eviction.
		if stalled && !evictsMore(s.jobs, fates) {
			continue
		}
		result := make([]byte, len(s.jobs))
		for i := range s.jobs {
			result[i] = fates[i].add(&s.jobs[i])
			// An endless run is cut off at no particular moment, so any job that it has started could have quota.
			if endless {
				fates[i].Start = cmp.Or(fates[i].Start, s.jobs[i].lastStart)
			}
		}
		if counted, results[string(result)] = counted+1, results[string(result)]+1; results[string(result)] > results[likeliest] {
			likeliest = string(result)
		}
	}
	for i, fate := range fates {
		if fate.Start != nil || fate.Eviction != nil || fate.Moved != nil {
			fate.Workload = start.jobs[i].Workload
			fate.Starts.Always, fate.Evicted.Always = fate.Starts.runs == counted && !outcome.Endless, fate.Evicted.runs == counted
			fate.Recovers.Always, fate.Recovers.Likely = fate.Recovers.runs == counted && !outcome.Endless, likeliest[i]&recovered != 0
			fate.Starts.Likely, fate.Evicted.Likely = likeliest[i]&didStart != 0, likeliest[i]&wasEvicted != 0
			outcome.Fates = append(outcome.Fates, fate)
		}
	}
	return outcome, spent
}

// meet runs the scheduler while a change is written, and until it is at rest.
func (s *scheduler) meet(change Change) {
	if len(change.Drain) > 0 {
		s.cordon(change.Drain)
	}
	s.begin(change)
	if s.rest(); len(change.Drain) > 0 {
		s.drain(change)
		s.rest()
	}
}

// rest runs until nothing is left to happen. A job that frees room wakes only its own tree, though others may share the nodes.
func (s *scheduler) rest() {
	if s.run(); s.pace.Busy && (s.unwoken || (s.room != nil && len(s.trees) > 1)) {
		s.wakeAll()
		s.run()
	}
}

// evictsMore says that a run evicts a job that no earlier one has.
func evictsMore(jobs []job, fates []Fate) bool {
	for i := range jobs {
		if jobs[i].eviction != nil && fates[i].Eviction == nil {
			return true
		}
	}
	return false
}

// What a run does to a job, as bits.
const (
	didStart byte = 1 << iota
	wasEvicted
	recovered
)

func (f *Fate) add(j *job) (result byte) {
	if f.Moved = cmp.Or(f.Moved, j.moved); j.moved != nil || j.start != nil {
		result |= recovered
		f.Recovers.runs++
	}
	if j.start != nil {
		result |= didStart
		if f.Starts.runs++; f.Start == nil {
			f.Start = j.start
		}
		f.Start.Varies = f.Start.Varies || !slices.EqualFunc(f.Start.Admission.PodSets, j.start.Admission.PodSets, func(a, b cluster.Assignment) bool {
			return a.Count == b.Count && slices.Equal(a.Usage, b.Usage)
		})
	}
	if j.eviction != nil {
		result |= wasEvicted
		if f.Evicted.runs++; f.Eviction == nil {
			f.Eviction = j.eviction
		}
		for _, by := range j.eviction.By {
			if !slices.ContainsFunc(f.Eviction.By, func(known *cluster.Workload) bool { return nameOf(known) == nameOf(by) }) {
				f.Eviction.By = append(f.Eviction.By, by)
			}
		}
	}
	return result
}

func (s *scheduler) treesByQueue() map[string]*quota.Tree {
	trees := make(map[string]*quota.Tree, len(s.queues))
	for name, q := range s.queues {
		trees[name] = q.Node.Tree
	}
	return trees
}
