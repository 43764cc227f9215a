// Package lifecycle decides what happens to each object of a stack: whether it is created, updated, adopted,
// refused, moved, retired or deleted. The controller carries the steps out, and `plan` prints them.
// It has no client and no clock.
package lifecycle

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle/handover"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// Action is what happens to an object.
type Action string

// Values of Action.
const (
	Create Action = "Create"
	Update Action = "Update"
	// Adopt updates an object that is not yet the stack's.
	Adopt Action = "Adopt"
	// Refuse leaves an object as it is until a person acts.
	Refuse Action = "Refuse"
	// Move deletes a LocalQueue and creates it again for another ClusterQueue.
	Move Action = "Move"
	// AwaitMove is a Move that is not yet safe.
	AwaitMove Action = "AwaitMove"
	// AwaitChecks is a change of admission checks, or of their configs or clusters, that is not yet safe.
	AwaitChecks Action = "AwaitChecks"
	// Resize changes only the quota of an object, for a handover. The object may be declared or retiring.
	Resize Action = "Resize"
	// AwaitQuota is a declared object whose predecessor still holds some of its quota.
	AwaitQuota Action = "AwaitQuota"
	// Retire leaves an object that is no longer declared to serve what still uses it.
	Retire Action = "Retire"
	Delete Action = "Delete"
	// AwaitRemoval waits for the finalizers of an object that is being deleted.
	AwaitRemoval Action = "AwaitRemoval"
)

// Step is one thing that happens to one object.
type Step struct {
	Ref    queues.Ref
	Action Action
	// Desired is nil for an object that is not declared, unless it is resized. Live is nil for one that does not exist.
	Desired, Live queues.Object
	// Fields are the paths that an Update or Adopt changes. A field that is only dropped is not among them.
	Fields []string
	// Reason is a reason of QueuesReady, for Refuse, AwaitMove and AwaitChecks.
	Reason string
	// Message says why, for the actions that write nothing.
	Message string
	// Awaits is the object that AwaitChecks waits for, if it does not wait for jobs.
	Awaits queues.Ref
	// Paced says that the step is safe only once Kueue has acted on the stack's earlier writes.
	Paced bool
}

type planner struct {
	stack  *v1alpha1.KueueStack
	state  *cluster.State
	others *others
	// rendered and declared are nil in a teardown.
	rendered *queues.Result
	declared sets.Set[queues.Ref]
}

// Plan returns the steps that take a cluster toward what a valid stack renders: first for the declared objects,
// in the order to apply them, then for the undeclared ones, in the order to delete them. An object that is
// right already has no step. stacks are those of the cluster, with or without this one.
func Plan(stack *v1alpha1.KueueStack, rendered *queues.Result, state *cluster.State, stacks []*v1alpha1.KueueStack) []Step {
	p := &planner{stack: stack, state: state, others: newOthers(stack, stacks, state), rendered: rendered, declared: declaredBy(rendered)}
	desired, awaited := rendered.Objects(), map[int][]Step{}
	for i := range desired {
		if safe, steps := p.withSafeChecks(desired[i]); steps != nil {
			desired[i], awaited[i] = safe, steps
		}
	}
	leftovers := slices.DeleteFunc(managedBy(stack.Name, state), func(live queues.Object) bool {
		return p.declared.Has(queues.RefOf(live)) || mayBeDeclared(live, rendered)
	})
	changes := handover.Next(handover.Input{
		Rendered: rendered, State: state,
		Declared: slices.DeleteFunc(slices.Clone(desired), p.isRefused),
		Retiring: slices.DeleteFunc(slices.Clone(leftovers), func(live queues.Object) bool { return p.others.declarer(queues.RefOf(live)) != "" }),
	})
	var steps []Step
	for i, object := range desired {
		if change, handsOver := changes[queues.RefOf(object)]; handsOver {
			steps = append(steps, p.takeOver(change)...)
		} else {
			steps = append(steps, p.converge(object)...)
		}
		steps = append(steps, awaited[i]...)
	}
	for _, step := range p.retire(leftovers, rendered.Objects()) {
		if steps = append(steps, step); step.Action != Delete {
			steps = append(steps, resize(step.Live, changes[step.Ref])...)
		}
	}
	return steps
}

func (p *planner) isRefused(desired queues.Object) bool {
	live := Find(queues.RefOf(desired), p.state)
	return live != nil && p.conflict(live) != ""
}

// mayBeDeclared says whether only a lack of facts may have kept an object from being rendered.
func mayBeDeclared(live queues.Object, rendered *queues.Result) bool {
	_, isLocal := live.(*kueue.LocalQueue)
	return (isLocal && rendered.LackedNamespaces) || (live.GetLabels()[queues.DiscoveredLabel] != "" && rendered.LackedNodes)
}

func (p *planner) converge(desired queues.Object) []Step {
	ref := queues.RefOf(desired)
	step := Step{Ref: ref, Desired: desired, Live: Find(ref, p.state)}
	if step.Live == nil {
		return []Step{step.as(Create)}
	}
	if conflict := p.conflict(step.Live); conflict != "" {
		return []Step{step.because(Refuse, v1alpha1.ReasonOwnershipConflict, conflict)}
	}
	if step.Live.GetDeletionTimestamp() != nil {
		return []Step{step.because(AwaitRemoval, "", "is being deleted, and will be created again once its finalizers are gone")}
	}
	if field := immutableChange(desired, step.Live, &p.state.Catalog); field != "" {
		return []Step{step.because(Refuse, v1alpha1.ReasonImmutableFieldChanged, fmt.Sprintf(
			"cannot have its %s changed: put the old value back, or declare the new one under a new name", field))}
	}
	if local, isLocal := desired.(*kueue.LocalQueue); isLocal && local.Spec.ClusterQueue != step.Live.(*kueue.LocalQueue).Spec.ClusterQueue {
		return p.move(step)
	}
	return p.write(step)
}

// write returns the Update or Adopt that an object needs, if any.
func (p *planner) write(step Step) []Step {
	step.Fields = differences(step.Desired, step.Live)
	switch {
	case step.Live.GetLabels()[v1alpha1.StackLabel] != p.stack.Name:
		return []Step{step.as(Adopt)}
	case !sameRendering(step.Desired, step.Live):
		return []Step{step.as(Update)}
	case resizes(step):
		return []Step{step.as(Resize)}
	case len(step.Fields) > 0:
		return []Step{step.as(Update)}
	}
	return nil
}

func (s Step) as(action Action) Step {
	s.Action = action
	return s
}

func (s Step) because(action Action, reason, message string) Step {
	s.Action, s.Reason, s.Message = action, reason, message
	return s
}
