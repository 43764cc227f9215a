package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/lifecycle"
	"github.com/kueuestack/kueuestack/internal/render/application"
	"github.com/kueuestack/kueuestack/internal/render/queues"
	"github.com/kueuestack/kueuestack/internal/snapshot"
)

// maxPasses is more than the longest chain of deletions: LocalQueue, ClusterQueue, its cohorts, flavor, Topology.
const maxPasses = 32

// applyStacks does to a State what the operator would do, pass after pass, until nothing more is written.
func (p *Plan) applyStacks(in Input, state *cluster.State) {
	var active []*v1alpha1.KueueStack
	for _, stack := range in.Stacks {
		state.Put(stack.DeepCopy())
		if stack.Spec.Suspend {
			p.note("KueueStack %s has spec.suspend, so the operator would write nothing for it", stack.Name)
			continue
		}
		active = append(active, stack)
		p.compareInstall(stack, in)
	}
	stacks, facts := slices.Collect(maps.Values(state.Stacks)), queues.FactsOf(state)
	rendered := make([]*queues.Result, len(active))
	for i, stack := range active {
		rendered[i] = queues.Render(stack, facts)
		if rendered[i].LackedNodes || rendered[i].LackedNamespaces {
			p.note("KueueStack %s depends on nodes or namespaces that could not be read, so what comes from them is left out", stack.Name)
		}
	}

	var unwritten []Change
	for pass, wrote := 0, true; wrote && pass < maxPasses; pass++ {
		unwritten, wrote = nil, false
		for i, stack := range active {
			for _, step := range lifecycle.Plan(stack, rendered[i], state, stacks) {
				change := Change{Stack: stack.Name, Action: step.Action, Object: step.Ref, Reason: step.Reason, Message: step.Message}
				if !carryOut(step, state, &change, in.Redacted) {
					unwritten = append(unwritten, change)
					continue
				}
				wrote = true
				p.noteDroppedChecks(step)
				// An Update with no field is bookkeeping, or an annotation that a snapshot lacks.
				if step.Action != lifecycle.Update || len(change.Fields) > 0 {
					p.Changes = append(p.Changes, change)
				}
			}
		}
		activateQueues(state)
	}
	p.Changes = append(p.Changes, unwritten...)
}

func (p *Plan) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// noteDroppedChecks owns up to a guess: an apply merges admission checks by name, and nothing says who added which.
func (p *Plan) noteDroppedChecks(step lifecycle.Step) {
	live, _ := step.Live.(*kueue.ClusterQueue)
	desired, _ := step.Desired.(*kueue.ClusterQueue)
	if live == nil || desired == nil || live.Spec.AdmissionChecksStrategy == nil || desired.Spec.AdmissionChecksStrategy == nil {
		return
	}
	for _, rule := range live.Spec.AdmissionChecksStrategy.AdmissionChecks {
		if !slices.ContainsFunc(desired.Spec.AdmissionChecksStrategy.AdmissionChecks, func(kept kueue.AdmissionCheckStrategyRule) bool { return kept.Name == rule.Name }) {
			p.note("%s is taken to lose admission check %s, which would stay if someone else added it", step.Ref, rule.Name)
		}
	}
}

// carryOut makes the step's write and records its fields. It is false for a step that writes nothing.
func carryOut(step lifecycle.Step, state *cluster.State, change *Change, redacted bool) bool {
	switch step.Action {
	case lifecycle.Create, lifecycle.Update, lifecycle.Adopt, lifecycle.Move:
		merged := lifecycle.Merged(step)
		change.Fields = objectDifferences(step.Live, merged)
		if redacted && step.Live != nil && step.Live.GetAnnotations()[queues.HashAnnotation] == merged.GetAnnotations()[queues.HashAnnotation] {
			change.Fields = slices.DeleteFunc(change.Fields, func(f Field) bool { return strings.HasPrefix(f.Path, "annotations[") })
		}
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
		if len(queue.Status.Conditions) == 0 && isActive(queue, state) {
			active := queue.DeepCopy()
			active.Status.Conditions = []metav1.Condition{{Type: kueue.ClusterQueueActive, Status: metav1.ConditionTrue}}
			state.Put(active)
		}
	}
}

func isActive(queue *kueue.ClusterQueue, state *cluster.State) bool {
	for _, group := range queue.Spec.ResourceGroups {
		for _, quotas := range group.Flavors {
			flavor := state.Flavors[string(quotas.Name)]
			if flavor == nil || (flavor.Spec.TopologyName != nil && state.Topologies[string(*flavor.Spec.TopologyName)] == nil) {
				return false
			}
		}
	}
	for _, rule := range ptr.Deref(queue.Spec.AdmissionChecksStrategy, kueue.AdmissionChecksStrategy{}).AdmissionChecks {
		if check := state.AdmissionChecks[string(rule.Name)]; check == nil || !meta.IsStatusConditionTrue(check.Status.Conditions, kueue.AdmissionCheckActive) {
			return false
		}
	}
	return ptr.Deref(queue.Spec.StopPolicy, kueue.None) == kueue.None
}

func (p *Plan) compareInstall(stack *v1alpha1.KueueStack, in Input) {
	var live *v1alpha1.Install
	if current := in.State.Stacks[stack.Name]; current != nil {
		live = current.Spec.Install
	}
	wanted := stack.Spec.Install
	if wanted == nil {
		if live != nil {
			p.note("KueueStack %s drops spec.install: the Application stays, and Kueue with it", stack.Name)
		}
		return
	}
	change := Change{Stack: stack.Name, Action: lifecycle.Create, Object: v1alpha1.ObjectReference{
		APIVersion: application.GroupVersionKind.GroupVersion().String(), Kind: application.GroupVersionKind.Kind,
		Namespace: wanted.ArgoCD.Namespace, Name: wanted.ArgoCD.ApplicationName,
	}}
	if live == nil {
		change.Fields = []Field{{Path: "version", To: wanted.Version}}
	} else {
		if in.Redacted {
			live, wanted = snapshot.Install(live), snapshot.Install(wanted)
			p.note("A snapshot lacks the Helm values, configuration and addresses of KueueStack %s, so changes to those are not shown", stack.Name)
		}
		change.Action, change.Fields = lifecycle.Update, installDifferences(live, wanted)
	}
	var running string
	if controller := in.State.Controller(); controller != nil {
		running = controller.Version
	}
	if err := application.CheckVersion(stack.Spec.Install.Version, running); err != nil {
		change.Action, change.Reason, change.Message = lifecycle.Refuse, v1alpha1.ReasonUnsupportedVersionChange, "is left as it is, because "+err.Error()
		p.Changes = append(p.Changes, change)
	} else if len(change.Fields) > 0 {
		p.Changes = append(p.Changes, change)
		p.note("Jobs are judged by the Kueue that runs now: what a change to spec.install does to them is not predicted")
	}
}

// installDifferences withholds Helm values, which can hold credentials: a plan often ends up in a pull request.
func installDifferences(from, to *v1alpha1.Install) []Field {
	before, after := values{}, values{}
	before.add("", from)
	after.add("", to)
	fields := differences(before, after)
	for i := range fields {
		for _, value := range []*string{&fields[i].From, &fields[i].To} {
			if *value != "" && strings.HasPrefix(fields[i].Path, "helmValues") {
				*value = "(withheld)"
			}
		}
	}
	return fields
}

// reprioritize passes a new value of a WorkloadPriorityClass on to its Workloads, as Kueue does.
func reprioritize(before, after *cluster.State) {
	for workload := range before.Workloads() {
		old, changed := before.WorkloadPriorityClasses[workload.PriorityClass], after.WorkloadPriorityClasses[workload.PriorityClass]
		if old != nil && changed != nil && old.Value == workload.Priority && changed.Value != old.Value {
			edited := *workload
			edited.Priority = changed.Value
			after.PutWorkload(&edited)
		}
	}
}
