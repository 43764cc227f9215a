package wording

import (
	"cmp"
	"fmt"
	"slices"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/preemption"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// beyond returns the part of some usage that is more than there is.
func beyond(usage []cluster.Usage, of func(cluster.Key) cluster.Amount) []cluster.Usage {
	return slices.DeleteFunc(slices.Clone(usage), func(u cluster.Usage) bool { return u.Amount <= of(u.Key) })
}

func (r reader) model() *flavors.Queue { return &r.Queue.Queue }

// afterHandover returns the reader with the full quota, which is what a limit is told of and a fix starts from.
func (r reader) afterHandover() reader {
	r.Attempt = r.AfterHandover()
	return r
}

// short words a lack of quota: what is short, the cause, who holds it, and what preemption can do. It adds their fixes to those given.
func (r reader) short(cause string, offered ...v1alpha1.Fix) (string, fixes) {
	need, aside := r.needAndFree()
	overdue, release := r.overdueHolders()
	preempting, allow := r.preempting()
	noRoom, instead := r.noRoomEither()
	if noRoom != "" {
		offered = instead // More quota would not start the job.
	}
	return sentences(need, cause, r.heldBy(), overdue, noRoom, preempting, aside), slices.Concat(release, offered, allow)
}

func (r reader) quotaInUse() (string, fixes) {
	// Waiting is the cure, and quota added for one job goes to whichever is first in the queue, so there is no patch.
	full := r.afterHandover()
	raise := fix.Raise(full.model(), r.hardware(), nil, full.withOthers(full.Closest(r.Info, full.Available), full.Available), full.node)
	return r.short("", fix.Alternatives(r.waitForHolders(), fix.Admin(raise.Summary))...)
}

func (r reader) awaitsHandover() (string, fixes) {
	need, aside := r.needAndFree()
	var preempting string
	if found := r.Preemption(r.member); found != nil && found.Refusal == nil {
		preempting, _ = r.preempting()
	}
	const cause = "The job fits in the full quota, but part of that is withheld: a queue, cohort or flavor was renamed or replaced, " +
		"and its quota is handed over as the jobs that use it end"
	return sentences(need, cause, preempting, aside), fixes{fix.Owner("Wait for the handover. It needs no change")}
}

func (r reader) quotaLentOut() (string, fixes) {
	full := r.afterHandover()
	short := beyond(full.Closest(r.Info, full.Entitled), full.Node.Available)
	lender := cmp.Or(full.Node.Lender(short...), full.Node)
	var borrowers []string
	for node := range full.Quota.Nodes() {
		borrows := func(u cluster.Usage) bool {
			_, branch := quota.Branches(full.Node, node)
			return node.Borrowed(u.Key) > 0 && branch.Borrowed(u.Key) > 0
		}
		if node.Layout.IsQueue && !slices.Contains(node.Path(), lender) && slices.ContainsFunc(short, borrows) {
			borrowers = append(borrowers, node.Layout.Name)
		}
	}
	who := "ClusterQueue " + prose.Few(borrowers)
	if !r.admin || len(borrowers) == 0 {
		who = prose.Counted(max(1, len(borrowers)), "other queue")
	}
	need, aside := r.needAndFree()
	overdue, release := r.overdueHolders()
	preempting, allow := r.preempting()
	reclaim := preemption.PolicyOf(r.Object).ReclaimWithinCohort
	cause := fmt.Sprintf("The job fits in the quota of %s, but that is lent to %s", full.node(lender), who)
	if preempting == "" {
		cause += ", and preemption.reclaimWithinCohort is " + string(reclaim)
	}
	offered := append(fixes{fix.Owner("Wait for the borrowers to end")}, allow...)
	switch found := r.Preemption(r.member); {
	case (found == nil && reclaim == kueue.PreemptionPolicyAny) || (found != nil && found.Refusal == nil):
		offered = fixes{fix.Owner("Wait for Kueue to take the quota back")}
	case reclaim != kueue.PreemptionPolicyAny && (found == nil || r.reclaimingCures(found.Refusal)):
		mildest := kueue.PreemptionPolicyAny
		if found != nil && found.Refusal.Policy != nil {
			mildest = found.Refusal.Policy.ReclaimWithinCohort
		}
		offered = fixes{fix.Reclaim(r.Catalog, r.Name, mildest), fix.Owner("Or wait for the borrowers to end")}
	}
	return sentences(need, cause, overdue, preempting, aside), append(release, offered...)
}

// reclaimingCures says that the job would start if its queue could evict borrowers of any priority.
func (r reader) reclaimingCures(refusal *preemption.Refusal) bool {
	if refusal.Policy != nil {
		changes := policyChanges(preemption.PolicyOf(r.Object), *refusal.Policy)
		return len(changes) == 1 && changes[0].Field == reclaimField
	}
	return refusal.Priority != nil && !slices.ContainsFunc(refusal.Spared, func(t preemption.Target) bool {
		return t.Ground == preemption.InClusterQueue || t.Ground == preemption.ReclaimWhileBorrowing
	})
}

func (r reader) atLimit(limit quota.Field) (string, fixes) {
	full := r.afterHandover()
	without := full.WithoutBorrowingLimits
	if limit == quota.LendingLimit {
		without = full.WithoutLendingLimits
	}
	node, wanted := full.Node, full.Closest(r.Info, without)
	key := beyond(wanted, node.Available)[0].Key
	all := node.LimitsOn(limit, key)
	binding := slices.DeleteFunc(slices.Clone(all), func(s quota.Setting) bool { return node.With(s, key, nil).Balance(key) <= node.Balance(key) })
	if len(binding) == 0 {
		binding = all
	}
	var limits []string
	for _, s := range binding {
		limits = append(limits, fmt.Sprintf("%s (%s)", full.node(s.Node), cluster.UnitFor(key.Resource, *s.Value(key)).Named(*s.Value(key))))
	}
	return r.short(fmt.Sprintf("The cohort has room, but the %s of %s keeps it from the job", limit, prose.Few(limits)),
		fix.Raise(full.model(), r.hardware(), binding, full.withOthers(wanted, without), full.node).Before(r.waitForHolders())...)
}

func (r reader) otherFlavorsFit() (string, fixes) {
	need, aside := r.needAndFree()
	return sentences(need, "The pod sets would fit with another choice of flavors, but Kueue gives each the first that has room", aside),
		fixes{fix.Owner("Kueue may yet try other choices. If this lasts, pin each pod set to a flavor with a nodeSelector")}
}

// noNodes relays Kueue, where the model cannot see the room.
func (r reader) noNodes() (string, fixes) {
	var parts []string
	for _, name := range r.TopologyFlavors(r.Reqs) {
		usable, all := r.Catalog.CountNodes(r.Catalog.Flavors[name].Spec.NodeLabels)
		parts = append(parts, fmt.Sprintf("flavor %s has %s of %d", name, prose.Counted(usable, "usable node"), all))
	}
	text := "There is quota, but Kueue finds no nodes for the pods"
	if len(parts) > 0 && r.Catalog.KnowsNodes() {
		text += ": " + prose.Clauses(parts)
	}
	return sentences(text+quoted(r.KueueMessage()), capitalized(r.uncheckedRoom())), fixes{
		fix.Admin("Add or uncordon nodes that have the flavor's labels and a label for each level of its Topology"),
		fix.Owner("Or ask for fewer or smaller pods, or a wider topology level"),
	}
}
