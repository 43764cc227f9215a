// Package plan says what applying stacks, or draining nodes, would do: to the objects that they manage, and then to the cluster's jobs.
//
// It applies the operator's own steps to a copy of the State, has the model of Kueue meet those writes, and
// reports what comes of them. It has no client, and no rule of Kueue's scheduler of its own.
package plan

import (
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
)

// Plan is what a change would do. Its JSON keys are a public contract.
type Plan struct {
	Changes []Change `json:"changes"`
	// Start holds the jobs that would get quota, in whatever order things happen. One that is also in Evict starts again.
	Start []Job `json:"start"`
	// Unblock holds the jobs that are blocked or held now, and would then merely wait.
	Unblock []Job `json:"unblock"`
	// Strand holds the jobs that could start now or later, and would then be blocked or held.
	Strand []Job `json:"strand"`
	// Evict holds the jobs that would lose the quota that they have.
	Evict []Job `json:"evict"`
	// Preemptible holds the jobs that would keep their quota, but could then lose it in a way that they cannot now.
	Preemptible []Job `json:"preemptible"`
	// Recheck holds the jobs that would keep their quota, but gain an admission check, or lose or begin again one that they wait for.
	Recheck []Job `json:"recheck"`
	// Undetermined holds the outcomes that depend on an order which only Kueue knows.
	Undetermined []Race `json:"undetermined"`
	// Waits holds the queues in which the jobs that wait would start sooner or later than is forecast now.
	Waits []QueueWaits `json:"waits"`
	// Admission says what a change to Kueue's configuration does to the rules of admission.
	Admission []Rule `json:"admission"`
	// Findings holds the warnings that the change adds.
	Findings []Finding `json:"findings"`
	// Drain is set if nodes are taken away.
	Drain *Drain `json:"drain,omitempty"`
	// Uncertain says that something which bears on jobs could not be read. A note says what.
	Uncertain bool `json:"uncertain,omitempty"`
	// Notes say what the plan does not cover.
	Notes []string `json:"notes"`
}

// Change is what happens to one object.
type Change struct {
	Stack  string                   `json:"stack"`
	Action lifecycle.Action         `json:"action"`
	Object v1alpha1.ObjectReference `json:"object"`
	Fields []Field                  `json:"fields,omitempty"`
	// Reason and Message say why an object is refused, kept or awaited.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// Job is one job that the change affects.
type Job struct {
	Namespace    string `json:"namespace"`
	Kind         string `json:"kind"`
	Name         string `json:"name"`
	Workload     string `json:"workload,omitempty"`
	ClusterQueue string `json:"clusterQueue,omitempty"`
	// Reason is the cause of waiting after the change, or of eviction.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Flavors and Pods are what a job that starts is given. They are left out if they depend on a race.
	Flavors []string `json:"flavors,omitempty"`
	Pods    int64    `json:"pods,omitempty"`
	// Likely marks, in a Race, the jobs that the outcome happens to in the likeliest order.
	Likely bool `json:"likely,omitempty"`
	// PreemptedBy is the job that an evicted one makes room for. Where that depends on a race, it has each that could be.
	PreemptedBy []Job `json:"preemptedBy,omitempty"`
}

// Rule is one of Kueue's settings that changes, and what that means for jobs.
type Rule struct {
	// Setting is the path in Kueue's configuration.
	Setting string `json:"setting"`
	Message string `json:"message"`
}

// String names the job as messages do, such as "Job team-a/train".
func (j Job) String() string {
	return v1alpha1.ObjectReference{Kind: j.Kind, Namespace: j.Namespace, Name: j.Name}.String()
}

// Outcome is what happens to the jobs of a Race that it affects.
type Outcome string

// Values of Outcome.
const (
	OutcomeStart Outcome = "Start"
	OutcomeEvict Outcome = "Evict"
)

// Race is an outcome that would happen to only some of a set of jobs.
type Race struct {
	Outcome Outcome `json:"outcome"`
	// Count is how many it happens to in the likeliest order. Another order can give another number.
	Count   int    `json:"count"`
	Among   []Job  `json:"among"`
	Message string `json:"message"`
}

// Input is a cluster and the stacks that are proposed for it.
type Input struct {
	// Stacks are valid and defaulted. Each replaces the cluster's stack of its name, and any earlier one here.
	Stacks []*v1alpha1.KueueStack
	// Drain has nodes to take away. The State must then know the pods on its nodes.
	Drain []*cluster.Node
	State *cluster.State
	Now   time.Time
	// Redacted says that the State is from a snapshot, which lacks most annotations and part of install.
	Redacted bool
}

// Make returns the plan. It does not change its input.
func Make(in Input) *Plan {
	p := &Plan{
		Changes: []Change{}, Start: []Job{}, Unblock: []Job{}, Strand: []Job{}, Evict: []Job{}, Preemptible: []Job{},
		Recheck: []Job{}, Undetermined: []Race{}, Waits: []QueueWaits{}, Admission: []Rule{}, Notes: []string{},
	}
	scheduled := in.State
	assumed, declared := assumeSettings(in)
	if assumed != nil {
		scheduled = in.State.Clone()
		// A guess is enough to foresee an eviction, but not to call a job blocked.
		if scheduled.Settings = assumed; declared {
			in.State = scheduled
		}
	}
	after := in.State.Clone()
	change := p.applyStacks(in, after)
	p.Findings = addedFindings(in, after)
	if len(p.Changes)+len(in.Drain) == 0 {
		return p
	}
	if declared {
		p.doubt("Kueue's configuration could not be read, so the one that spec.install declares is assumed")
	}
	var hits []*hit
	if len(in.Drain) > 0 {
		hits = p.findHits(in.State, in.Drain)
	}
	change.Drain, change.Remade = cycle.Drain(in.Drain), remade(in.State, hits)
	outcomes := cycle.Settle(scheduled, change, in.Now)
	if passOn(in.State, after); len(in.Drain) > 0 {
		takeAway(after, in.Drain, outcomes)
		takeFates(hits, outcomes)
	}
	before, then := diagnoseState(in.State, in.Now), diagnoseState(after, in.Now)
	if p.compare(before, then, outcomes); p.Drain != nil {
		p.recordHits(hits, then)
	}
	p.Waits = waitsOf(scheduled, change, before, then, in.Now)
	return p
}

// Harms says whether the change would strand, evict or expose a job, change its checks or take its pods, or would be refused.
func (p *Plan) Harms() bool {
	for _, change := range p.Changes {
		if change.Action == lifecycle.Refuse {
			return true
		}
	}
	for _, race := range p.Undetermined {
		if race.Outcome == OutcomeEvict {
			return true
		}
	}
	return len(p.Strand)+len(p.Evict)+len(p.Preemptible)+len(p.Recheck) > 0 || (p.Drain != nil && len(p.Drain.Jobs) > 0)
}
