package summary

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// maxConditionMessage is short, since the diagnoses beside a condition say it in full.
const maxConditionMessage = 512

// jobCount counts jobs, and keeps the most urgent entry among them.
type jobCount struct {
	// A job with replicas is in replicated, and counts once in jobs but for each replica in workloads.
	jobs, workloads int
	replicated      map[v1alpha1.ObjectReference]bool
	first           *Entry
}

func (t *jobCount) add(entry *Entry) {
	if t.jobs == 0 || compareEntries(entry, t.first) < 0 {
		t.first = entry
	}
	t.workloads += entry.workloads
	for member := range entry.Jobs {
		switch {
		case !member.Job.HasReplicas():
			t.jobs++
		case t.replicated == nil:
			t.jobs, t.replicated = t.jobs+1, map[v1alpha1.ObjectReference]bool{member.Reference(): true}
		case !t.replicated[member.Reference()]:
			t.jobs, t.replicated[member.Reference()] = t.jobs+1, true
		}
	}
}

type counts struct {
	pending, blocked, needAdmin, lackPods jobCount
}

func count(entries []*Entry) counts {
	var c counts
	for _, entry := range entries {
		if entry.Group().Stage == v1alpha1.StagePods {
			c.lackPods.add(entry)
		} else {
			c.pending.add(entry)
		}
		if entry.Group().Outlook == v1alpha1.OutlookBlocked {
			c.blocked.add(entry)
			if entry.Group().Actor == v1alpha1.ActorAdmin {
				c.needAdmin.add(entry)
			}
		}
	}
	return c
}

func (c *counts) conditions(word func(*Entry) string) []metav1.Condition {
	describe := func(jobs int, one, many string, entry *Entry) string {
		subject := "1 job " + one
		if jobs > 1 {
			subject = fmt.Sprintf("%d jobs %s. For %d", jobs, many, diagnose.CountJobs(entry.Jobs))
		}
		return prose.Clip(subject+": "+word(entry), maxConditionMessage)
	}
	admitted := condition(v1alpha1.ConditionWorkloadsAdmitted, metav1.ConditionTrue, v1alpha1.ReasonNoneWaiting, "No job waits for admission")
	if t := c.pending; t.jobs > 0 {
		admitted = condition(admitted.Type, metav1.ConditionFalse, t.first.Group().Reason,
			describe(t.jobs, "waits for admission", "wait for admission", t.first))
	}
	blocked := condition(v1alpha1.ConditionWorkloadsBlocked, metav1.ConditionFalse, v1alpha1.ReasonNoneBlocked, "No job needs a person to act")
	if t := c.blocked; t.jobs > 0 {
		reason, entry := v1alpha1.ReasonNeedsOwner, t.first
		if c.needAdmin.jobs > 0 {
			reason, entry = v1alpha1.ReasonNeedsAdmin, c.needAdmin.first
		}
		blocked = condition(blocked.Type, metav1.ConditionTrue, reason,
			describe(t.jobs, "will not start until a person acts", "will not start until a person acts", entry))
	}
	running := condition(v1alpha1.ConditionPodsRunning, metav1.ConditionTrue, v1alpha1.ReasonNoneLacking, "No admitted job has lacked its pods beyond the grace")
	if t := c.lackPods; t.jobs > 0 {
		running = condition(running.Type, metav1.ConditionFalse, t.first.Group().Reason, describe(t.jobs, "lacks its pods", "lack their pods", t.first))
	}
	return []metav1.Condition{admitted, blocked, running}
}

func forbiddenConditions() []metav1.Condition {
	var conditions []metav1.Condition
	for _, conditionType := range []string{v1alpha1.ConditionWorkloadsAdmitted, v1alpha1.ConditionWorkloadsBlocked, v1alpha1.ConditionPodsRunning} {
		conditions = append(conditions, condition(conditionType, metav1.ConditionUnknown, v1alpha1.ReasonWorkloadsForbidden,
			"Listing workloads.kueue.x-k8s.io is forbidden: restore the operator's ClusterRole"))
	}
	return conditions
}

func condition(conditionType string, status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message}
}
