package stack

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/controller/install"
)

// outcome is what a pass found: all of a stack's status but the diagnosis.
type outcome struct {
	generation int64
	install    install.Result
	// queues is QueuesReady.
	queues   metav1.Condition
	findings []v1alpha1.Finding
	retiring []v1alpha1.RetiringObject
	deleting bool
	// awaitsWorkloads says that the next step depends on Workloads.
	awaitsWorkloads bool
}

// conditions returns Ready, then Reconciling or Stalled if it is not True, then those that count for it.
func (o *outcome) conditions() []metav1.Condition {
	counted := append(slices.Clone(o.install.Conditions), o.queues)
	cause, stalled := o.cause(counted)
	if cause == nil {
		return append([]metav1.Condition{{
			Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonReady,
			Message: "Kueue is available and the queues are ready",
		}}, counted...)
	}
	companion := v1alpha1.ConditionReconciling
	if stalled {
		companion = v1alpha1.ConditionStalled
	}
	return append([]metav1.Condition{
		{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: cause.Reason, Message: cause.Message},
		{Type: companion, Status: metav1.ConditionTrue, Reason: cause.Reason, Message: cause.Message},
	}, counted...)
}

// cause picks what keeps the stack from Ready: what needs a person, and else the earliest step that is not done.
func (o *outcome) cause(counted []metav1.Condition) (cause *metav1.Condition, stalled bool) {
	switch reason := o.queues.Reason; {
	case o.deleting:
		return &o.queues, false
	case reason == v1alpha1.ReasonInvalidSpec:
		return &o.queues, true
	case o.install.Stall != nil:
		return &metav1.Condition{Reason: o.install.Stall.Reason, Message: o.install.Stall.Message}, true
	case reason == v1alpha1.ReasonOwnershipConflict || reason == v1alpha1.ReasonImmutableFieldChanged:
		return &o.queues, true
	}
	if at := slices.IndexFunc(counted, func(c metav1.Condition) bool { return c.Status != metav1.ConditionTrue }); at >= 0 {
		return &counted[at], false
	}
	return nil, false
}

// isTransient says that all that keeps the stack from Ready is likely to be over in moments.
func (o *outcome) isTransient() bool {
	reason := o.conditions()[0].Reason
	return reason == v1alpha1.ReasonApplying || reason == v1alpha1.ReasonClusterNotObserved || reason == v1alpha1.ReasonArgoCDUnreachable
}
