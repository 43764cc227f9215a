package wording

import (
	"fmt"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
	"github.com/kueuestack/kueuestack/internal/diagnose/wording/jobstate"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// heldBy words who has the quota, or returns "".
func (r reader) heldBy() string {
	held := r.HeldBy()
	if held.Count == 0 {
		return ""
	}
	if own := r.ownReplicas(); own > 0 {
		return "The quota is held by " + prose.Counted(own, answer.ReplicaNoun(r.member.Job.Kind)) + " of the same " + r.member.Job.Kind + ", and by no other job"
	}
	who := prose.Counted(held.Count, "job")
	if r.admin {
		var names []string
		for _, h := range held.First {
			names = append(names, h.Reference().String())
		}
		who = prose.FewOf(names, held.Count)
	}
	return "The quota is held by " + who
}

// waitForHolders is the advice to wait for quota, or what takes its place if waiting would not help.
func (r reader) waitForHolders() v1alpha1.Fix {
	switch {
	case r.ownReplicas() > 0:
		return fix.Owner("Unless a rollout is about to stop one of those, " + answer.LowerReplicas)
	case r.HeldBy().OnlyServices:
		return fix.Owner("Have the jobs that hold the quota stopped or scaled down. " + answer.DoNotEnd)
	}
	return fix.Owner("Wait for running jobs to end")
}

// ownReplicas counts the replicas of the job itself that have the quota. It is 0 if another job has some too.
func (r reader) ownReplicas() int {
	if held := r.HeldBy(); held.Count == 1 && r.cause.Replicas != nil && held.First[0].Reference() == r.member.Reference() {
		return 1 + len(held.First[0].Others)
	}
	return 0
}

// overdueHolders words the holders that should have stopped, or returns "".
func (r reader) overdueHolders() (string, fixes) {
	late := r.HeldBy().Overdue
	if len(late) == 0 {
		return "", nil
	}
	return r.overdue(late), fixes{fix.Admin("Find out why the evicted jobs have not stopped, or delete them")}
}

// overdue also names what is still active of the first such job that the reader may know of.
func (r reader) overdue(late []diagnose.Member) string {
	text := "The eviction of " + r.jobs(late) + " is overdue"
	for _, holder := range oldestFirst(late) {
		own := r.indexed(holder.Workload.UID)
		if own == nil || !r.sees(holder) {
			continue
		}
		for _, cause := range own.Class.Causes {
			if active := jobstate.StillActive(&holder.Workload.Owner, cause.Job); active != "" && cause.Kind == diagnose.EvictionOverdue {
				return text + ". Still active in " + r.job(holder) + ": " + active
			}
		}
	}
	return text
}

func (r reader) evictionOverdue() (string, fixes) {
	return jobstate.EvictionOverdue(r.member, r.cause, fmt.Sprintf("(%s) at %s", eviction(r.cause), unixTimestamp(r.cause.Number)))
}

// holders lists the jobs whose end would help most, and counts the rest.
func (r reader) holders() (listed []answer.Holder, omitted int) {
	all := r.InTheWay()
	for _, h := range diagnose.First(all, answer.MaxHolders, diagnose.CompareHolders) {
		held, enough := r.Frees(h)
		holder := answer.Holder{
			Namespace: h.Namespace, Kind: h.Job.Kind, Name: h.Job.Name, Workload: h.Workload.Name,
			ClusterQueue: h.Workload.Admission.ClusterQueue, Priority: h.Workload.Priority, Enough: enough, Reason: r.notRunning(h.Member),
		}
		for _, other := range h.Others {
			if holder.Replicas = 1 + len(h.Others); r.notRunning(other) != holder.Reason {
				holder.Reason = ""
			}
		}
		for _, usage := range held {
			holder.Holds = append(holder.Holds, answer.Share{Flavor: usage.Flavor, Resource: usage.Resource, Amount: usage.Amount.Quantity(usage.Resource)})
		}
		listed = append(listed, holder)
	}
	return listed, len(all) - len(listed)
}

// notRunning returns why a holder does not run, or "".
func (r reader) notRunning(holder *diagnose.Member) string {
	switch own := r.indexed(holder.Workload.UID); {
	case r.Overdue(holder.Workload):
		return answer.HolderEvictionOverdue
	case holder.Workload.Eviction() != nil:
		return answer.HolderEvicted
	case own != nil:
		return own.Reason()
	}
	return ""
}
