package stack

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// progress is how far a stack's objects are from what it renders.
type progress struct {
	rendered *queues.Result
	steps    []lifecycle.Step
	state    *cluster.State
	// pause says why nothing is being written, or is nil.
	pause    *metav1.Condition
	failures []string
	now      time.Time
	// lacksClosePolicy says that the LocalQueues which are to be closed still take new jobs.
	lacksClosePolicy bool
	// awaitsStart says that the condition changes when startTime has passed.
	awaitsStart bool
}

// startTime is how long a new admission check or worker cluster may take to become active before that is a fault.
const startTime = 10 * time.Second

// gravestFirst orders the reasons for which QueuesReady can be False.
var gravestFirst = []string{
	v1alpha1.ReasonOwnershipConflict, v1alpha1.ReasonImmutableFieldChanged, v1alpha1.ReasonApplyFailed,
	v1alpha1.ReasonQueueInactive, v1alpha1.ReasonClosePolicyMissing, v1alpha1.ReasonApplying, v1alpha1.ReasonCheckChangePending, v1alpha1.ReasonMovePending,
}

// condition returns QueuesReady. What is retiring does not count against it.
func (p *progress) condition() metav1.Condition {
	faults := p.faults()
	for _, reason := range gravestFirst {
		if len(faults[reason]) == 0 {
			continue
		}
		message := prose.Some(faults[reason], "; ")
		if p.pause != nil && reason == v1alpha1.ReasonApplying {
			return notReady(p.pause.Reason, p.pause.Message+", so "+message)
		}
		return notReady(reason, message)
	}
	return metav1.Condition{
		Type: v1alpha1.ConditionQueuesReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonQueuesActive,
		Message: fmt.Sprintf("All objects are applied (ClusterQueues: %d, LocalQueues: %d)", len(p.rendered.ClusterQueues), len(p.rendered.LocalQueues)),
	}
}

// faults returns, by reason, a line for each object that is not ready.
func (p *progress) faults() map[string][]string {
	faults := map[string][]string{v1alpha1.ReasonApplyFailed: p.failures}
	note := func(reason string, ref queues.Ref, text string) {
		faults[reason] = append(faults[reason], ref.String()+" "+text)
	}
	if p.lacksClosePolicy {
		note(v1alpha1.ReasonClosePolicyMissing, p.rendered.Closed[0],
			"still takes new jobs, because the cluster lacks ValidatingAdmissionPolicy "+closePolicy+" or its binding: apply config/closed-queues of KueueStack")
	}
	unapplied := map[queues.Ref]bool{}
	for _, step := range p.steps {
		if (step.Action == lifecycle.Resize && p.pause == nil) || step.Action == lifecycle.AwaitQuota {
			continue // A handover lasts as long as the old jobs run, and must not hold up a sync.
		}
		// A queue whose checks are held back is applied otherwise, and may be inactive.
		unapplied[step.Ref] = unapplied[step.Ref] || (step.Desired != nil && step.Action != lifecycle.AwaitChecks)
		switch {
		case step.Desired == nil:
		case step.Action == lifecycle.AwaitChecks && p.isStarting(step.Awaits, unapplied):
			note(v1alpha1.ReasonApplying, step.Ref, step.Message)
		case step.Reason != "":
			note(step.Reason, step.Ref, step.Message)
		case step.Action == lifecycle.AwaitRemoval:
			note(v1alpha1.ReasonApplying, step.Ref, step.Message)
		default:
			note(v1alpha1.ReasonApplying, step.Ref, "has yet to be applied")
		}
	}
	for _, desired := range p.rendered.ClusterQueues {
		if ref := queues.RefOf(desired); !unapplied[ref] {
			if reason, text := p.inactivity(p.state.ClusterQueues[desired.Name], unapplied); reason != "" {
				note(reason, ref, text)
			}
		}
	}
	return faults
}

// inactivity says why a ClusterQueue that is applied admits nothing, unless it is stopped on purpose.
func (p *progress) inactivity(queue *kueue.ClusterQueue, unapplied map[queues.Ref]bool) (reason, text string) {
	active := meta.FindStatusCondition(queue.Status.Conditions, kueue.ClusterQueueActive)
	faults := admissible.FaultsOf(&p.state.Catalog, queue)
	switch {
	case active == nil || active.ObservedGeneration < queue.Generation:
		return v1alpha1.ReasonApplying, "has yet to be read by Kueue"
	case faults.Stopped:
		return "", ""
	case len(faults.Cycle) > 0: // Kueue's reason is Ready, whether it calls such a queue active or not.
		return v1alpha1.ReasonQueueInactive, fmt.Sprintf("admits nothing, because the parents of cohort %s form a cycle: remove one parentName", queue.Spec.CohortName)
	case active.Status == metav1.ConditionTrue:
		return "", ""
	case (active.Reason == kueue.ClusterQueueActiveReasonFlavorNotFound || active.Reason == kueue.ClusterQueueActiveReasonTopologyNotFound) &&
		p.hasItsFlavors(faults, unapplied):
		return v1alpha1.ReasonApplying, "waits for Kueue to read its flavors"
	case (active.Reason == kueue.ClusterQueueActiveReasonAdmissionCheckNotFound || active.Reason == kueue.ClusterQueueActiveReasonAdmissionCheckInactive) &&
		!slices.ContainsFunc(faults.InactiveChecks, func(name string) bool {
			return !p.isStarting(cluster.KindAdmissionCheck.Reference("", name), unapplied)
		}):
		return v1alpha1.ReasonApplying, "waits for its admission checks to become active"
	}
	return v1alpha1.ReasonQueueInactive, fmt.Sprintf("is inactive (%s): %s", active.Reason, active.Message)
}

// isStarting says that an object is about to be created, or that a stack has only just done so.
func (p *progress) isStarting(ref queues.Ref, unapplied map[queues.Ref]bool) bool {
	live := lifecycle.Find(ref, p.state)
	if live == nil {
		return unapplied[ref]
	}
	isNew := live.GetLabels()[v1alpha1.StackLabel] != "" && p.now.Sub(live.GetCreationTimestamp().Time) < startTime
	p.awaitsStart = p.awaitsStart || isNew
	return isNew
}

// hasItsFlavors says that a queue's flavors and their topologies exist, or are about to.
func (p *progress) hasItsFlavors(faults admissible.Faults, unapplied map[queues.Ref]bool) bool {
	lacksFlavor := func(name string) bool { return !unapplied[cluster.KindResourceFlavor.Reference("", name)] }
	lacksTopology := func(name string) bool {
		return !unapplied[cluster.KindTopology.Reference("", flavors.TopologyOf(&p.state.Catalog, name))]
	}
	return !slices.ContainsFunc(faults.MissingFlavors, lacksFlavor) && !slices.ContainsFunc(faults.FlavorsWithoutTopology, lacksTopology)
}

func notReady(reason, message string) metav1.Condition {
	return metav1.Condition{Type: v1alpha1.ConditionQueuesReady, Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

func notObserved(cause error) metav1.Condition {
	condition := notReady(v1alpha1.ReasonClusterNotObserved, "No queue is written or deleted while the operator cannot read the cluster: "+cause.Error())
	condition.Status = metav1.ConditionUnknown
	return condition
}
