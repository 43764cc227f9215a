package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// maxPasses is more than the longest chain of deletions: LocalQueue, ClusterQueue, its cohorts, flavor, Topology.
const maxPasses = 32

// applyStacks does to a State what the operator would do, pass after pass, until nothing more is written.
// It returns the writes that Kueue would see.
func (p *Plan) applyStacks(in Input, state *cluster.State) (writes cycle.Change) {
	proposed := lastOfEachName(in.Stacks)
	for _, stack := range proposed {
		applied := stack.DeepCopy()
		applied.CreationTimestamp = cmp.Or(state.Stacks[stack.Name], &v1alpha1.KueueStack{}).CreationTimestamp
		state.Put(applied)
	}
	installer := installerOf(in.State, state)
	if now := installerOf(in.State, in.State); now != "" && installer != "" && installer != now {
		p.note("KueueStack %s would install Kueue in place of %s, at version %s", installer, now, state.Stacks[installer].Spec.Install.Version)
	}
	var active []*v1alpha1.KueueStack
	for _, stack := range proposed {
		if stack.Spec.Suspend {
			p.note("KueueStack %s has spec.suspend, so the operator would write nothing for it", stack.Name)
			continue
		}
		active = append(active, stack)
		if p.compareInstall(stack, in, installer) && p.reinstall(stack.Spec.Install, state) {
			writes.Restart = &state.Catalog
		}
	}
	stacks, facts := slices.Collect(maps.Values(state.Stacks)), queues.FactsOf(state)
	rendered := make([]*queues.Result, len(active))
	for i, stack := range active {
		rendered[i] = queues.Render(stack, facts)
		if rendered[i].LackedNodes || rendered[i].LackedNamespaces {
			p.note("KueueStack %s depends on nodes or namespaces that could not be read, so what comes from them is left out", stack.Name)
		}
		if warning := rendered[i].DaemonWarning(); warning != "" {
			p.note("In KueueStack %s, %s", stack.Name, warning)
		}
		if len(rendered[i].Closed) > 0 && !hasClosedQueue(state) {
			p.note("KueueStack %s closes a queue, and a plan does not check for the admission policy of config/closed-queues. "+
				"Without it the queue stays open, and the stack is not Ready, with the reason %s", stack.Name, v1alpha1.ReasonClosePolicyMissing)
		}
	}

	var unwritten []Change
	// A handover writes an object several times. Its change leads from the first state to the last.
	earlier := map[queues.Ref]int{}
	for pass, wrote := 0, true; wrote && pass < maxPasses; pass++ {
		unwritten, wrote = nil, false
		var kind string
		for i, stack := range active {
			for _, step := range lifecycle.Plan(stack, rendered[i], state, stacks) {
				change := Change{Stack: stack.Name, Action: step.Action, Object: step.Ref, Reason: step.Reason, Message: step.Message}
				at, repeated := earlier[step.Ref]
				if !p.applyStep(step, state, lifecycle.Find(step.Ref, in.State), &change, in.Redacted) {
					unwritten = append(unwritten, change)
					continue
				}
				wrote = true
				p.noteDroppedChecks(step, in.State)
				if !repeated {
					p.noteEffectiveQuotas(step, change, state)
				}
				// The operator writes the objects of one kind side by side.
				if step.Ref.Kind != kind {
					kind, writes.Batches = step.Ref.Kind, append(writes.Batches, nil)
				}
				last := &writes.Batches[len(writes.Batches)-1]
				*last = append(*last, writeOf(step, state, pass)...)
				switch {
				case !repeated:
					earlier[step.Ref] = len(p.Changes)
					p.Changes = append(p.Changes, change)
				case step.Action == lifecycle.Resize || (step.Action == lifecycle.Update && p.Changes[at].Action != lifecycle.Resize):
					p.Changes[at].Fields = change.Fields
				default:
					p.Changes[at] = change
				}
			}
		}
		for _, check := range revivedChecks(&in.State.Catalog, &state.Catalog) {
			state.Put(check)
			writes.Batches = append(writes.Batches, []cycle.Write{{Kind: cluster.KindAdmissionCheck, Name: cluster.Name{Name: check.Name}, Object: check, Pass: pass}})
		}
		activateQueues(state)
	}
	// A write with no field is bookkeeping, or an annotation that a snapshot lacks.
	p.Changes = slices.DeleteFunc(p.Changes, func(c Change) bool {
		return (c.Action == lifecycle.Update || c.Action == lifecycle.Resize) && len(c.Fields) == 0
	})
	p.Changes = append(p.Changes, unwritten...)
	return writes
}

// hasClosedQueue is the sign that the policy is installed: the operator marks no LocalQueue without it.
func hasClosedQueue(state *cluster.State) bool {
	for _, local := range state.LocalQueues {
		if local.Labels[v1alpha1.StackLabel] != "" && local.Labels[v1alpha1.ClosedLabel] == "true" {
			return true
		}
	}
	return false
}

// writeOf returns the write of a step that was applied, or none if it changes only labels and annotations.
func writeOf(step lifecycle.Step, state *cluster.State, pass int) []cycle.Write {
	write := cycle.Write{Kind: cluster.Kind(step.Ref.Kind), Name: cluster.Name{Namespace: step.Ref.Namespace, Name: step.Ref.Name}, Pass: pass}
	if step.Action == lifecycle.Delete {
		return []cycle.Write{write}
	}
	written := lifecycle.Find(step.Ref, state)
	if step.Live != nil && len(specDifferences(step.Live, written)) == 0 {
		return nil
	}
	write.Object = written
	return []cycle.Write{write}
}

// lastOfEachName keeps the stacks that kubectl apply would leave in the cluster.
func lastOfEachName(stacks []*v1alpha1.KueueStack) []*v1alpha1.KueueStack {
	var kept []*v1alpha1.KueueStack
	for i, stack := range stacks {
		if !slices.ContainsFunc(stacks[i+1:], func(later *v1alpha1.KueueStack) bool { return later.Name == stack.Name }) {
			kept = append(kept, stack)
		}
	}
	return kept
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// noteEffectiveQuotas says where an edit of quota reaches Kueue only through another controller.
func (p *Plan) noteEffectiveQuotas(step lifecycle.Step, change Change, state *cluster.State) {
	if step.Live != nil && cluster.EffectiveQuotasOf(step.Live) != nil && release.EffectiveQuotas.In(&state.Catalog) &&
		slices.ContainsFunc(change.Fields, func(f Field) bool { return strings.HasPrefix(f.Path, "quotas") }) {
		p.note("Kueue uses the status.effectiveQuotas of %s and not its spec, so jobs are judged by those as they are now", step.Ref)
	}
}

// noteDroppedChecks reports a guess: an apply merges admission checks by name, and nothing says who added which.
// A check that a stack manages is taken to be listed by a stack too.
func (p *Plan) noteDroppedChecks(step lifecycle.Step, state *cluster.State) {
	live, _ := step.Live.(*kueue.ClusterQueue)
	desired, _ := step.Desired.(*kueue.ClusterQueue)
	if live == nil || desired == nil || live.Spec.AdmissionChecksStrategy == nil || desired.Spec.AdmissionChecksStrategy == nil {
		return
	}
	for _, rule := range live.Spec.AdmissionChecksStrategy.AdmissionChecks {
		if check := state.AdmissionChecks[string(rule.Name)]; check != nil && check.Labels[v1alpha1.StackLabel] != "" {
			continue
		}
		if !slices.ContainsFunc(desired.Spec.AdmissionChecksStrategy.AdmissionChecks, func(kept kueue.AdmissionCheckStrategyRule) bool { return kept.Name == rule.Name }) {
			p.note("%s is taken to lose admission check %s, which would stay if someone else added it", step.Ref, rule.Name)
		}
	}
}

// applyStep makes the step's write and records the fields that then differ from the original object, which may be nil.
// It is false for a step that writes nothing.
func (p *Plan) applyStep(step lifecycle.Step, state *cluster.State, original queues.Object, change *Change, redacted bool) bool {
	switch step.Action {
	case lifecycle.Create, lifecycle.Update, lifecycle.Adopt, lifecycle.Move, lifecycle.Resize:
		merged := lifecycle.Merged(step)
		change.Fields = objectDifferences(original, merged)
		if redacted && original != nil && original.GetAnnotations()[queues.HashAnnotation] == merged.GetAnnotations()[queues.HashAnnotation] {
			change.Fields = slices.DeleteFunc(change.Fields, func(f Field) bool { return strings.HasPrefix(f.Path, "annotations[") })
		}
		p.foreseeStatus(merged, step.Live, &state.Catalog)
		state.Put(merged)
	case lifecycle.Delete:
		state.Remove(cluster.Kind(step.Ref.Kind), step.Ref.Namespace, step.Ref.Name)
	default:
		return false
	}
	return true
}

// activateQueues gives each ClusterQueue that was written the Active condition that Kueue would. A move awaits it.
func activateQueues(state *cluster.State) {
	for _, queue := range slices.Collect(maps.Values(state.ClusterQueues)) {
		if len(queue.Status.Conditions) == 0 && admissible.FaultsOf(&state.Catalog, queue).Active() {
			active := queue.DeepCopy()
			active.Status.Conditions = []metav1.Condition{{Type: kueue.ClusterQueueActive, Status: metav1.ConditionTrue}}
			state.Put(active)
		}
	}
}

// passOn does to the Workloads of the State after a change what Kueue does apart from scheduling, and returns that State.
func passOn(before, after *cluster.State) {
	for workload := range before.Workloads() {
		edited := *workload
		old, class := before.WorkloadPriorityClasses[workload.PriorityClass], after.WorkloadPriorityClasses[workload.PriorityClass]
		if old != nil && class != nil && old.Value == workload.Priority {
			edited.Priority = class.Value
		}
		edited.Inactive = workload.Inactive || admissible.RejectedByMultiKueue(&before.Catalog, &after.Catalog, workload)
		if workload.Admission != nil && (edited.Inactive || admissible.StopOf(&after.Catalog, workload) != admissible.NotStopped) {
			edited.Admission, edited.Admitted, edited.Conditions = nil, false, nil
		}
		if edited.Priority != workload.Priority || edited.Inactive != workload.Inactive || edited.Admission != workload.Admission {
			after.PutWorkload(&edited)
		}
	}
}
