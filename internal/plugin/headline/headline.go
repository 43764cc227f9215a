// Package headline has the sentences that the commands and the web page put around an answer: what it means for the
// job, and where it comes from. It may not change an answer, and knows nothing of terminals or HTML.
package headline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Job says in one sentence how a job stands. waited is how long it has waited, or empty to leave that out.
func Job(e *answer.Explanation, waited string) string {
	if e.History.Preempted() != nil && e.Outlook == v1alpha1.OutlookWaiting {
		if waited != "" {
			waited = " " + waited + " ago"
		}
		return jobName(e) + " was preempted" + waited + ", and waits to start again."
	}
	if waited != "" {
		waited = " for " + waited
	}
	text := " has been waiting" + waited + ", and needs no change: it starts when its turn comes."
	switch {
	case e.Outlook == v1alpha1.OutlookRunning:
		text = " is running."
	case e.Outcome == answer.Failed:
		text = " has failed."
	case e.Outlook == v1alpha1.OutlookFinished:
		text = " has finished."
	case e.Reason == v1alpha1.ReasonNotQueued:
		text = " is not in any queue."
	case e.Reason == v1alpha1.ReasonRolloutDeadlock:
		text = " is blocked: its rollout will not go on until something is changed."
	case e.Outlook == v1alpha1.OutlookBlocked:
		text = " is blocked: it will not start until something is changed."
	case e.Outlook == v1alpha1.OutlookHeld:
		text = " is held: it was paused on purpose."
	case e.Reason == v1alpha1.ReasonUnknown && e.Stage == v1alpha1.StagePods:
		text = " is admitted, and may or may not be running."
	case e.Reason == v1alpha1.ReasonUnknown:
		text = " has been waiting" + waited + ", and the cause is not certain."
	case e.WaitsForServices():
		text = " has been waiting" + waited + ", and the jobs in its way do not end by themselves."
	case e.Stage != v1alpha1.StageQuota || e.Reason == v1alpha1.ReasonKueueUnavailable || e.Reason == v1alpha1.ReasonTopologyPlacementFailed || e.Placement != nil,
		e.WaitsForItself() || strings.HasPrefix(e.Message, answer.EvictedRepeatedly),
		slices.ContainsFunc(e.Holders, func(holder answer.Holder) bool { return holder.Reason == answer.HolderEvictionOverdue }),
		slices.ContainsFunc(e.OtherCauses, func(other answer.Verdict) bool { return other.Outlook == v1alpha1.OutlookBlocked }):
		text = " has been waiting" + waited + "."
	}
	if replicas := e.Replicas; replicas != nil && replicas.Waiting > 0 {
		text += " " + Replicas(e.Kind, *replicas) + "."
	}
	return jobName(e) + text
}

// Replicas says how many pods of a Deployment, or groups of a LeaderWorkerSet, wait.
func Replicas(kind string, r answer.Replicas) string {
	all := Count(r.Running+r.Waiting, answer.ReplicaNoun(kind))
	if r.Waiting == 0 {
		return "All " + all + " run"
	}
	return fmt.Sprintf("%s of its %s %s", Number(r.Waiting), all, agree(r.Waiting, "waits", "wait"))
}

// Prediction is Job for one that is not submitted yet.
func Prediction(e *answer.Explanation) string {
	text := " would wait."
	switch {
	case e.Reason == v1alpha1.ReasonPendingEvaluation:
		text = " would start now."
	case e.Reason == v1alpha1.ReasonWaitingForPreemptedWorkloads:
		text = " would start by preempting other jobs."
	case e.Reason == v1alpha1.ReasonAdmissionCheckPending:
		text = " would get its quota now, and then wait for an admission check."
	case e.Reason == v1alpha1.ReasonNotQueued:
		text = " would not be in any queue."
	case e.Outlook == v1alpha1.OutlookBlocked:
		text = " would be blocked: it would not start until something is changed."
	case e.Outlook == v1alpha1.OutlookHeld:
		text = " would be held."
	case e.Reason == v1alpha1.ReasonUnknown:
		text = " might start, or might not."
	}
	return jobName(e) + text
}

func jobName(e *answer.Explanation) string { return e.Kind + " " + e.Namespace + "/" + e.Name }

// Meanings explains each outlook in a few words.
var Meanings = map[v1alpha1.Outlook]string{
	v1alpha1.OutlookBlocked:  "Will not start until someone acts",
	v1alpha1.OutlookHeld:     "Paused on purpose",
	v1alpha1.OutlookWaiting:  "Needs time or capacity",
	v1alpha1.OutlookRunning:  "Admitted and under way",
	v1alpha1.OutlookFinished: "Has ended",
}

// Overview sums up jobs by the most urgent outlook among them.
func Overview(counts map[v1alpha1.Outlook]int) (title, description string) {
	are := func(outlook v1alpha1.Outlook) string {
		return Count(counts[outlook], "job") + agree(counts[outlook], " is ", " are ") + strings.ToLower(string(outlook))
	}
	switch {
	case counts[v1alpha1.OutlookBlocked] > 0:
		return are(v1alpha1.OutlookBlocked), agree(counts[v1alpha1.OutlookBlocked],
			"It will not start until someone acts. Open it to see the fix.", "They will not start until someone acts. Open one to see its fix.")
	case counts[v1alpha1.OutlookWaiting] > 0:
		return are(v1alpha1.OutlookWaiting), "None is known to be blocked."
	case counts[v1alpha1.OutlookHeld] > 0:
		return are(v1alpha1.OutlookHeld), "Nothing else waits."
	case counts[v1alpha1.OutlookRunning] > 0:
		return "Nothing is waiting", are(v1alpha1.OutlookRunning) + "."
	}
	return "Nothing is waiting", "A job shows here once it has the label " + cluster.QueueLabel + "."
}

// Caveat says that an answer comes from the operator, or that something could not be read. Otherwise it is empty.
func Caveat(from answer.Source, incomplete []string) string {
	switch {
	case from == answer.SourceReport:
		return "This answer is from the namespace's AdmissionReport, since you may not read all that it rests on."
	case from == answer.SourceEvent:
		return "This answer is from the operator's last Event on the job, since you may not read all that it rests on. It may be out of date."
	case len(incomplete) > 0:
		return "This answer is incomplete: " + Sentence(condense(incomplete))
	}
	return ""
}

// condense words the notes on missing rights as one.
func condense(notes []string) string {
	var forbidden, others []string
	for _, note := range notes {
		if what, found := strings.CutPrefix(note, answer.NoRightToRead); found {
			if resource, _, _ := strings.Cut(what, "."); !slices.Contains(forbidden, resource) {
				forbidden = append(forbidden, resource)
			}
		} else {
			others = append(others, note)
		}
	}
	if len(forbidden) > 0 {
		others = append([]string{answer.NoRightToRead + prose.Join(forbidden)}, others...)
	}
	return strings.Join(others, "; ")
}

// Holds lists the quota or room that one of several holders has, in the same units for all.
func Holds(holder answer.Holder, among []answer.Holder) string {
	unit := func(name corev1.ResourceName) cluster.Unit {
		var amounts []cluster.Amount
		for _, other := range among {
			for _, share := range other.Holds {
				if share.Resource == name {
					amounts = append(amounts, cluster.AmountOf(name, share.Amount))
				}
			}
		}
		return cluster.UnitFor(name, amounts...)
	}
	var holds []string
	for _, share := range holder.Holds {
		amount := cluster.AmountOf(share.Resource, share.Amount)
		if holds = append(holds, unit(share.Resource).Named(amount)); len(holder.Nodes) == 0 {
			holds[len(holds)-1] += " on " + share.Flavor
		}
	}
	if len(holder.Nodes) > 0 {
		return strings.TrimSpace(prose.Join(holds) + " on " + holderNodes(holder.Nodes))
	}
	return prose.Join(holds)
}

// HolderNote says whether a holder runs, and whether its end is all that the waiting job needs. It may be empty.
func HolderNote(holder answer.Holder) string {
	var notes []string
	if holder.Replicas > 1 {
		notes = append(notes, Count(holder.Replicas, answer.ReplicaNoun(holder.Kind)))
	}
	if holder.Reason != "" {
		notes = append(notes, "not running: "+holder.Reason)
	}
	if holder.Enough {
		notes = append(notes, "enough by itself")
	}
	return strings.Join(notes, "; ")
}

// Amounts words quantities of one resource that stand together, in one unit.
func Amounts(name corev1.ResourceName, quantities ...resource.Quantity) []string {
	amounts, words := make([]cluster.Amount, len(quantities)), make([]string, len(quantities))
	for i, quantity := range quantities {
		amounts[i] = cluster.AmountOf(name, quantity)
	}
	unit := cluster.UnitFor(name, amounts...)
	for i, amount := range amounts {
		words[i] = unit.Format(amount)
	}
	return words
}

// Quota is the amounts of an answer.QuotaTrace, in one unit. Earlier is a phrase, and empty if earlier pod sets take nothing.
type Quota struct{ Need, Earlier, Free, Maximum, Used, Nominal string }

// QuotaOf words a row of a trace.
func QuotaOf(row *answer.QuotaTrace) Quota {
	words := Amounts(row.Resource, row.Need, row.Earlier, row.Free, row.Maximum, row.Used, row.Nominal)
	quota := Quota{words[0], "", words[2], words[3], words[4], words[5]}
	if !row.Earlier.IsZero() {
		quota.Earlier = "after " + words[1] + " for earlier pod sets"
	}
	return quota
}

// Priority words that of a Workload, with its class if it has one.
func Priority(workload *answer.Hop) string {
	if workload.PriorityClass == "" {
		return fmt.Sprintf("priority %d", *workload.Priority)
	}
	return fmt.Sprintf("priority %d (%s)", *workload.Priority, workload.PriorityClass)
}

// Where names a namespace within a sentence, or any if it is empty.
func Where(namespace string) string {
	if namespace == "" {
		return "in any namespace"
	}
	return "in namespace " + namespace
}

// Sentence ends a text with one full stop.
func Sentence(text string) string { return strings.TrimRight(text, ".,; ") + "." }

// Age words the time since a moment, as kubectl does.
func Age(since, now time.Time) string { return duration.HumanDuration(max(0, now.Sub(since))) }

// Number groups the thousands of a count.
func Number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// Count gives a Number with its noun, such as "1 job" or "2 jobs".
func Count(n int, noun string) string { return Number(n) + " " + agree(n, noun, noun+"s") }

func agree(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}
