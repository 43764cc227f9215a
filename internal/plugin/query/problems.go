package query

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
)

// Problem is why Kueue or a queue admits nothing, whether or not a job waits for it.
type Problem struct {
	// Object is Kueue's Deployment, a ClusterQueue or a LocalQueue.
	Object         v1alpha1.ObjectReference `json:"object"`
	answer.Verdict `json:",inline"`
}

// Problems lists what is broken, and after it what is paused on purpose. An object has one for each cause.
func (d *Diagnosis) Problems() []Problem {
	var problems []Problem
	add := func(object v1alpha1.ObjectReference, verdicts ...answer.Verdict) {
		for _, verdict := range verdicts {
			problems = append(problems, Problem{object, verdict})
		}
	}
	if controller := d.State.Controller(); controller != nil && !controller.Available {
		object := cluster.KindDeployment.Reference(controller.Namespace, controller.Name)
		add(object, broken(v1alpha1.ReasonKueueUnavailable, "Kueue's controller, "+object.String()+", has no available pod, so no job is admitted",
			"Bring Kueue's controller back: look at its pods and their Events"))
	}
	for _, name := range slices.Sorted(maps.Keys(d.State.ClusterQueues)) {
		verdicts := d.Result.Inactive(name)
		if len(verdicts) == 0 {
			verdicts = d.reportedInactive("ClusterQueue "+name, d.State.ClusterQueues[name].Status.Conditions, "Look at the log of Kueue's controller")
		}
		add(cluster.KindClusterQueue.Reference("", name), verdicts...)
	}
	for _, name := range slices.SortedFunc(maps.Keys(d.State.LocalQueues), func(a, b cluster.Name) int { return cmp.Compare(a.String(), b.String()) }) {
		verdicts := d.Result.Unrouted(name)
		if len(verdicts) == 0 && !d.State.Knows(cluster.KindClusterQueue) {
			verdicts = d.reportedInactive("LocalQueue "+name.Name, d.State.LocalQueues[name].Status.Conditions, "Mend its ClusterQueue: 'kubectl kueuestack status' says how")
		}
		add(cluster.KindLocalQueue.Reference(name.Namespace, name.Name), verdicts...)
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return diagnose.Urgency(a.Outlook) - diagnose.Urgency(b.Outlook) })
	return problems
}

// reportedInactive takes Kueue's word for a queue in which the user can see no fault.
func (v *View) reportedInactive(queue string, conditions []metav1.Condition, cure string) []answer.Verdict {
	active := meta.FindStatusCondition(conditions, kueue.ClusterQueueActive)
	if active == nil || active.Status != metav1.ConditionFalse {
		return nil
	}
	message := "Kueue reports " + queue + " as inactive"
	if active.Reason != kueue.ClusterQueueActiveReasonReady {
		message += " (" + active.Reason + "): " + active.Message
	}
	return []answer.Verdict{broken(v1alpha1.ReasonUnknown, v.Quote(message), cure)}
}

func broken(reason, message, cure string) answer.Verdict {
	return answer.Verdict{Stage: v1alpha1.StageQueue, Reason: reason, Outlook: v1alpha1.OutlookBlocked, Message: message, Fixes: []v1alpha1.Fix{fix.Admin(cure)}}
}
