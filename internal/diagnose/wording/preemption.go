package wording

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/preemption"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// RefusalOf returns what keeps a job from preempting, if its leading cause is a lack of quota or room. Otherwise it is empty.
func (x *Explainer) RefusalOf(member *diagnose.Member) answer.RefusalReason {
	if !member.Class.Lead().MayPreempt() {
		return ""
	}
	r := x.reader(member, false)
	if found := r.Preemption(member); found != nil && found.Refusal != nil {
		refusal, _ := r.refusal(found)
		return refusal.Reason
	}
	return ""
}

// preemption is for a reader who sees all. It is nil unless preemption is what the job would try next.
func (r reader) preemption() *answer.Preemption {
	var victims []diagnose.Victim
	switch lead := r.member.Class.Lead(); {
	case lead.Kind == diagnose.AwaitsVictims:
		for _, victim := range oldestFirst(r.Victims[r.member.Workload.UID]) {
			last, _ := victim.Workload.LastEviction()
			victims = append(victims, diagnose.Victim{Member: victim, Reason: last.Preemption})
		}
	case !lead.MayPreempt():
		return nil
	default:
		found := r.Preemption(r.member)
		if found == nil {
			return nil
		}
		if victims = found.Victims; found.Refusal != nil {
			refusal, _ := r.refusal(found)
			return &answer.Preemption{Refusal: refusal}
		}
	}
	listed := &answer.Preemption{OmittedVictims: max(0, len(victims)-answer.MaxVictims)}
	for _, victim := range victims[:len(victims)-listed.OmittedVictims] {
		listed.Victims = append(listed.Victims, answer.Victim{Job: jobOf(victim.Member), Reason: victim.Reason})
	}
	return listed
}

// preempting words whom the job may preempt, or what stops it. It is silent on a queue that never preempts and would gain nothing by it.
func (r reader) preempting() (string, fixes) {
	found := r.Preemption(r.member)
	switch {
	case found == nil:
		return "", nil
	case found.Refusal == nil:
		victims := make([]*diagnose.Member, len(found.Victims))
		for i, victim := range found.Victims {
			victims[i] = victim.Member
		}
		return "To make room, Kueue may preempt " + r.inOrder(victims), nil
	}
	refusal, offered := r.refusal(found)
	if refusal.Reason == answer.RefusedByPolicy && len(refusal.Policy) == 0 {
		return "", nil
	}
	return refusal.Message, offered
}

// refusal words the Message for the reader. The other fields may name another tenant.
func (r reader) refusal(found *diagnose.Preemption) (*answer.Refusal, fixes) {
	switch why, policy := found.Refusal, preemption.PolicyOf(r.Object); {
	case why.Shares != nil:
		return r.refusedByShares(why.Shares, found.Raisers)
	case why.Policy != nil:
		return r.refusedByPolicy(policyChanges(policy, *why.Policy))
	case why.Priority != nil:
		return r.refusedByPriority(*why.Priority)
	case why.InactiveQueue != "":
		queue := r.node(r.Quota.Queue(why.InactiveQueue))
		return &answer.Refusal{
			Reason: answer.RefusedByInactiveQueue, ClusterQueue: why.InactiveQueue,
			Message: "It cannot preempt, because the jobs in its way are in " + queue + ", which is stopped or inactive",
		}, fixes{fix.Admin("Or make " + queue + " active again, so that its jobs can be preempted")}
	case why.MustBorrow:
		return &answer.Refusal{
			Reason:  answer.RefusedForNoCandidates,
			Message: "It cannot preempt, because it would have to borrow, and preemption.reclaimWithinCohort takes back only a queue's own quota",
		}, nil
	case !policy.Preempts():
		return &answer.Refusal{Reason: answer.RefusedByPolicy, Message: "ClusterQueue " + r.Name + " lets no job preempt another"}, nil
	}
	return &answer.Refusal{Reason: answer.RefusedForNoCandidates, Message: "It cannot preempt, because the jobs that it may evict do not hold enough"}, nil
}

const reclaimField = "reclaimWithinCohort"

func policyChanges(from, to preemption.Policy) []answer.PolicyChange {
	var changes []answer.PolicyChange
	add := func(field, value, needed string) {
		if value != needed {
			changes = append(changes, answer.PolicyChange{Field: field, Value: value, Needed: needed})
		}
	}
	borrowing := map[bool]kueue.BorrowWithinCohortPolicy{false: kueue.BorrowWithinCohortPolicyNever, true: kueue.BorrowWithinCohortPolicyLowerPriority}
	threshold := func(priority int64) string {
		if priority == math.MaxInt64 {
			return "unset"
		}
		return strconv.FormatInt(priority, 10)
	}
	add("withinClusterQueue", string(from.WithinClusterQueue), string(to.WithinClusterQueue))
	add(reclaimField, string(from.ReclaimWithinCohort), string(to.ReclaimWithinCohort))
	add("borrowWithinCohort.policy", string(borrowing[from.WhileBorrowing]), string(borrowing[to.WhileBorrowing]))
	add("borrowWithinCohort.maxPriorityThreshold", threshold(from.MaxPriority), threshold(to.MaxPriority))
	return changes
}

func (r reader) refusedByPolicy(changes []answer.PolicyChange) (*answer.Refusal, fixes) {
	var are, needed []string
	for _, change := range changes {
		are = append(are, "preemption."+change.Field+" is "+change.Value)
		needed = append(needed, "preemption."+change.Field+" to "+change.Needed)
	}
	return &answer.Refusal{Reason: answer.RefusedByPolicy, Policy: changes, Message: "It cannot preempt, because " + prose.FewOf(are, len(are))},
		fixes{fix.Admin("Or let it preempt: in ClusterQueue " + r.Name + ", change " + prose.FewOf(needed, len(needed)))}
}

func (r reader) refusedByPriority(needed int64) (*answer.Refusal, fixes) {
	gap := &answer.PriorityGap{Value: order.Priority(r.Catalog.Settings, r.member.Workload), Needed: needed}
	refusal := &answer.Refusal{
		Reason: answer.RefusedByPriority, Priority: gap,
		Message: fmt.Sprintf("It cannot preempt, because its priority is %d, and making room takes at least %d", gap.Value, needed),
	}
	var lowest *kueue.WorkloadPriorityClass
	for _, class := range r.Catalog.WorkloadPriorityClasses {
		if int64(class.Value) >= needed && (lowest == nil || cmp.Or(cmp.Compare(class.Value, lowest.Value), cmp.Compare(class.Name, lowest.Name)) < 0) {
			lowest = class
		}
	}
	if lowest == nil {
		return refusal, nil
	}
	return refusal, fixes{fix.Owner(fmt.Sprintf(
		"Or, if the job is that urgent, submit it with WorkloadPriorityClass %s, whose priority of %d is the lowest that is enough", lowest.Name, lowest.Value))}
}

func (r reader) refusedByShares(why *preemption.ShareRefusal, raisers []*diagnose.Member) (*answer.Refusal, fixes) {
	shares := &answer.Shares{
		Own: sideOf(why.Own), Other: sideOf(why.Other), Strategies: why.Strategies, OmittedRaisedBy: max(0, len(raisers)-answer.MaxHolders),
	}
	for _, raiser := range raisers[:len(raisers)-shares.OmittedRaisedBy] {
		shares.RaisedBy = append(shares.RaisedBy, jobOf(raiser))
	}
	own, other := shares.Own.Kind+" "+shares.Own.Name, "another member of the cohort"
	var otherBorrows string
	if r.admin {
		other, otherBorrows = shares.Other.Kind+" "+shares.Other.Name, " ("+Borrowing(shares.Other.Then)+")"
	}
	text := fmt.Sprintf("It cannot preempt under fair sharing: in thousandths, the share of %s would go from %s to %s (%s), and that of %s from %s to %s%s",
		own, WeightedShare(shares.Own.Now), WeightedShare(shares.Own.Then), Borrowing(shares.Own.Then),
		other, WeightedShare(shares.Other.Now), WeightedShare(shares.Other.Then), otherBorrows)
	lower := "Or ask for less"
	if len(raisers) > 0 {
		text += ". In its own queue, the share is raised by " + r.inOrder(raisers)
		lower += ", or end jobs that raise the share"
	}
	offered := fixes{fix.Owner(lower)}
	if why.Other.Then.Weighted() > 0 {
		offered = append(offered, fix.Admin("Or raise fairSharing.weight of "+own))
	}
	return &answer.Refusal{Reason: answer.RefusedByFairShare, Shares: shares, Message: text}, offered
}

func sideOf(side preemption.Side) answer.Side {
	kind := cluster.KindCohort
	if side.Node.IsQueue {
		kind = cluster.KindClusterQueue
	}
	return answer.Side{Kind: string(kind), Name: side.Node.Name, Now: FairShareOf(side.Now), Then: FairShareOf(side.Then)}
}

// FairShareOf rounds a share as Kueue does for its status.
func FairShareOf(share quota.Share) answer.FairShare {
	fair := answer.FairShare{WeightedShare: math.MaxInt64, Weight: share.Weight, Resource: share.Resource}
	if weighted := math.Ceil(share.Weighted()); weighted < math.MaxInt64 {
		fair.WeightedShare = int64(weighted)
	}
	if share.Resource != "" {
		fair.Borrowed, fair.Lendable = new(share.Borrowed.Quantity(share.Resource)), new(share.Lendable.Quantity(share.Resource))
	}
	return fair
}

// WeightedShare words the number that Kueue compares.
func WeightedShare(share answer.FairShare) string {
	if share.WeightedShare == math.MaxInt64 {
		return "infinite"
	}
	return strconv.FormatInt(share.WeightedShare, 10)
}

// Borrowing words what a share comes from, such as "borrowing 5 of 8 cpu, at weight 2".
func Borrowing(share answer.FairShare) string {
	var amount string
	if name := share.Resource; name != "" {
		borrowed, lendable := cluster.AmountOf(name, *share.Borrowed), cluster.AmountOf(name, *share.Lendable)
		amount = cluster.UnitFor(name, borrowed, lendable).Part(borrowed, lendable) + " " + string(name)
	}
	text := "borrowing " + cmp.Or(amount, "nothing")
	if share.Weight != 1 {
		text += ", at weight " + strconv.FormatFloat(share.Weight, 'g', 6, 64)
	}
	return text
}
