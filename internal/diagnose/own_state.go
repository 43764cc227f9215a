package diagnose

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
)

// ownCauses returns what, in a Workload's own state, keeps it out of its queue.
func ownCauses(workload *cluster.Workload, at *clock) []cause {
	var causes []cause
	if workload.Inactive {
		causes = append(causes, deactivation(workload))
	} else if barred := workload.Condition(kueue.WorkloadRequeued, metav1.ConditionFalse); barred != nil && strings.HasPrefix(barred.Reason, deactivatedByKueue) {
		causes = append(causes, blocked(v1alpha1.ReasonDeactivated, v1alpha1.ActorOwner, deactivated{eviction{reason: barred.Reason}, true}))
	}
	if workload.Gate != "" {
		causes = append(causes, held(v1alpha1.ReasonAdmissionGated, v1alpha1.ActorOwner, gated{workload.Gate}))
	}
	if workload.VariantParent {
		causes = append(causes, waiting(v1alpha1.ReasonUnknown, statement("Kueue queues a variant of this Workload for each flavor: ask about those")))
	}
	if !workload.Inactive && workload.Requeue != nil && !at.reached(workload.Requeue.At) {
		causes = append(causes, waiting(v1alpha1.ReasonRequeueBackoff, backoff{evictionFactsOf(workload), workload.Requeue.Count, workload.Requeue.At.Unix()}))
	}
	for i := range workload.Conditions {
		if c, applies := conditionCause(&workload.Conditions[i]); applies {
			causes = append(causes, c)
		}
	}
	return causes
}

func conditionCause(condition *metav1.Condition) (cause, bool) {
	switch isTrue := condition.Status == metav1.ConditionTrue; {
	case condition.Type == kueue.WorkloadQuotaReserved && !isTrue && condition.Reason == "OnHold":
		return held(v1alpha1.ReasonAdmissionGated, v1alpha1.ActorOwner, statement("The job is on hold, as a StatefulSet with no replicas is")), true
	case condition.Type == "BlockedOnPreemptionGates" && isTrue:
		return held(v1alpha1.ReasonAdmissionGated, v1alpha1.ActorAdmin, statement("The job needs to preempt, and a closed gate in its spec.preemptionGates forbids that")), true
	case condition.Type == "WaitingForReplacementPods" && isTrue:
		return waiting(v1alpha1.ReasonPodGroupIncomplete, statement("Pods of the group have failed or been evicted, and Kueue waits for replacements")), true
	case condition.Type == kueue.WorkloadRequeued && !isTrue && condition.Reason == kueue.WorkloadInadmissible:
		return waiting(v1alpha1.ReasonUnknown, unexplained{"Kueue refuses the job's device claims", condition.Message}), true
	}
	return cause{}, false
}

// eviction is why Kueue last evicted a Workload.
type eviction struct{ reason, text string }

func evictionFactsOf(workload *cluster.Workload) eviction {
	evicted := evictionOf(workload)
	switch {
	case evicted == nil:
		return eviction{}
	case evicted.Reason == kueue.WorkloadEvictedByPreemption:
		// Kueue's text names the preemptor and its queue, which may be another tenant's.
		return eviction{reason: evicted.Reason}
	}
	// The text of a timeout names the Workload, which would keep like ones apart.
	return eviction{evicted.Reason, strings.TrimSpace(strings.ReplaceAll(evicted.Message, workload.Namespace+"/"+workload.Name, ""))}
}

func (e eviction) String() string {
	return strings.TrimSuffix(cmp.Or(e.reason, "cause not recorded")+": "+e.text, ": ")
}

// deactivatedByKueue starts the reason of an eviction when Kueue itself gives up on a Workload. A job's controller
// copies that reason to Requeued=False, which reactivation clears only for the bare reason Deactivated.
const deactivatedByKueue = "DeactivatedDueTo"

func deactivation(workload *cluster.Workload) cause {
	why := evictionFactsOf(workload)
	if target := workload.Condition(kueue.WorkloadDeactivationTarget, metav1.ConditionTrue); target != nil {
		why = eviction{deactivatedByKueue + target.Reason, target.Message}
	}
	if strings.HasPrefix(why.reason, deactivatedByKueue) {
		return blocked(v1alpha1.ReasonDeactivated, v1alpha1.ActorOwner, deactivated{byKueue: why})
	}
	return held(v1alpha1.ReasonDeactivated, v1alpha1.ActorOwner, deactivated{})
}

type deactivated struct {
	// byKueue is empty when a person did it.
	byKueue     eviction
	reactivated bool
}

func (f deactivated) word(r reader) (string, []v1alpha1.Fix) {
	if f.byKueue == (eviction{}) {
		patch := newPatch(cluster.KindWorkload.Reference(r.member.Namespace, r.member.Workload.Name), "json", []operation{{"add", "/spec/active", true}})
		return "The Workload was deactivated: its spec.active is false", []v1alpha1.Fix{ownerFix("Set spec.active of the Workload to true", patch)}
	}
	message := fmt.Sprintf("Kueue deactivated the Workload (%s)", f.byKueue)
	if f.reactivated {
		message += ", and does not queue it again although spec.active is true"
	}
	return message, []v1alpha1.Fix{
		ownerFix("Mend what made Kueue give up, then delete the job's Workload, and Kueue makes a new one. Setting spec.active to true is not enough", nil),
		ownerFix("Or submit the job again", nil),
	}
}

type gated struct{ by string }

func (f gated) word(r reader) (string, []v1alpha1.Fix) {
	fix := ownerFix("Wait for that controller, or remove the annotation from the job", nil)
	if r.member.Job.Kind != cluster.PodGroupKind && *r.member.Job == r.member.Workload.Owner {
		fix.Patch = metadataPatch(r.member.Reference(), "annotations", map[string]*string{cluster.AdmissionGateAnnotation: nil})
	}
	return fmt.Sprintf("%s holds the job back, through the annotation %s", f.by, cluster.AdmissionGateAnnotation), []v1alpha1.Fix{fix}
}

type backoff struct {
	after   eviction
	tries   int32
	nextTry int64
}

func (f backoff) word(reader) (string, []v1alpha1.Fix) {
	message := fmt.Sprintf("Kueue evicted the job (%s), and will queue it again at %s", f.after, time.Unix(f.nextTry, 0).UTC().Format(time.RFC3339))
	if f.tries > 0 {
		message += fmt.Sprintf(", for retry %d", f.tries)
	}
	return message, []v1alpha1.Fix{ownerFix("Mend what caused the eviction, or the next try will end the same way", nil)}
}

type draining struct{ after eviction }

func (f draining) word(reader) (string, []v1alpha1.Fix) {
	return fmt.Sprintf("Kueue evicted the job (%s), and will queue it again once its pods have stopped", f.after), nil
}

func finished(message string) cause {
	return cause{reason: v1alpha1.ReasonFinished, outlook: v1alpha1.OutlookFinished, facts: statement(message)}
}

// notWaiting is the answer for a Workload that is in no group.
func notWaiting(workload *cluster.Workload) cause {
	if ended := workload.Condition(kueue.WorkloadFinished, metav1.ConditionTrue); ended != nil {
		return finished(strings.TrimSuffix(fmt.Sprintf("The job has ended (%s): %s", ended.Reason, ended.Message), ": "))
	}
	if workload.Admission == nil {
		return waiting(v1alpha1.ReasonUnknown, statement("The Workload is newer than this diagnosis"))
	}
	message := "The job is admitted to ClusterQueue " + workload.Admission.ClusterQueue + ", and none of its pods is seen to wait"
	return cause{reason: v1alpha1.ReasonRunning, outlook: v1alpha1.OutlookRunning, facts: statement(message)}
}
