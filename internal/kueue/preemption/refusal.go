package preemption

import (
	"cmp"
	"math"
	"slices"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

// Refusal is the rule that keeps a job from preempting. Each is found by a trial: with that rule lifted, the job would
// start. At most one of the first four fields is set. If none is, no single rule is in the way.
type Refusal struct {
	Shares *ShareRefusal
	// Policy is the narrowest that would do, in place of the queue's own.
	Policy *Policy
	// Priority is the lowest that would do, in place of the job's own.
	Priority *int64
	// InactiveQueue names a ClusterQueue whose jobs cannot be preempted until it is active again.
	InactiveQueue string
	// MustBorrow says that the job would have to borrow, and that it takes both borrowWithinCohort and a higher priority
	// to preempt for that. It is set only if no single rule is in the way.
	MustBorrow bool
	// Spared are the Workloads that the job would evict if the rule were lifted.
	Spared []Target
}

// ShareRefusal says that the job's side of the tree would have too high a share beside another side.
type ShareRefusal struct {
	Own, Other Side
	Strategies []string
	// Raisers are the running jobs of the job's own queue that add to Own.Then, the largest first.
	Raisers []*cluster.Workload
}

// Side is a ClusterQueue, or a cohort above it. Then is its share if the job started and the Spared were evicted.
type Side struct {
	Node      *quota.Layout
	Now, Then quota.Share
}

// Explain returns what Kueue gives a job when it is first in its queue: flavors and targets, or else a Refusal.
func (p *Preemptor) Explain(job Job) (Nomination, *Refusal) {
	s := p.search(job)
	nomination := s.persist()
	if nomination.Starts() {
		s.place(&nomination)
		return nomination, nil
	}
	for _, trial := range []func() *Refusal{s.refusedByShares, s.refusedByPolicy, s.refusedByPriority, s.refusedByInactiveQueue} {
		if refusal := trial(); refusal != nil {
			return nomination, refusal
		}
	}
	return nomination, &Refusal{MustBorrow: s.mustBorrow()}
}

// persist tries again for as long as there are flavors left, as Kueue does. If no try starts the job, it returns the first.
func (s search) persist() Nomination {
	var first Nomination
	for try := range flavors.MostTries {
		nomination := s.nominate()
		if nomination.Mode == flavors.Fit && len(nomination.Short) > 0 {
			nomination.Mode = flavors.NoCandidates
		}
		if nomination.Starts() {
			return nomination
		}
		if try == 0 {
			first = nomination
		}
		if s.job.From = nomination.Next; s.job.From == nil {
			break
		}
	}
	return first
}

func (s search) refusedByShares() *Refusal {
	if !s.fair || s.policy.ReclaimWithinCohort == never {
		return nil
	}
	s.anyShare = true
	would := s.persist()
	at := slices.IndexFunc(would.Targets, func(target Target) bool { return target.Ground == FairSharing })
	if at < 0 {
		return nil
	}
	ours, theirs := quota.Branches(s.own, s.Tree.Queue(would.Targets[at].Admission.ClusterQueue))
	shares := &ShareRefusal{
		Own: Side{Node: ours.Layout, Now: ours.Share()}, Other: Side{Node: theirs.Layout, Now: theirs.Share()},
		Strategies: Strategies(s.catalog.Config().FairSharing),
	}
	for _, target := range would.Targets {
		s.Tree.Remove(target.Admission)
	}
	s.own.Take(would.Usage)
	shares.Own.Then, shares.Other.Then = ours.Share(), theirs.Share()
	shares.Raisers = s.raisers(ours, would.Targets)
	s.own.Return(would.Usage)
	s.restore(would.Targets)
	return &Refusal{Shares: shares, Spared: would.Targets}
}

// raisers returns the holders of the job's queue that hold the dominant resource of a side, in a flavor that it borrows.
func (s search) raisers(side *quota.Node, gone []Target) []*cluster.Workload {
	dominant, raises := side.Share().Resource, map[*cluster.Workload]cluster.Amount{}
	var found []*cluster.Workload
	for _, h := range s.holders {
		if h.queue != s.own || slices.Contains(gone, Target{h.Workload, InClusterQueue}) {
			continue
		}
		for usage := range h.Admission.Usage {
			if usage.Resource == dominant && side.BorrowsForShare(usage.Key) {
				raises[h.Workload] = raises[h.Workload].Plus(usage.Amount)
			}
		}
		if raises[h.Workload] > 0 {
			found = append(found, h.Workload)
		}
	}
	slices.SortStableFunc(found, func(a, b *cluster.Workload) int { return cmp.Compare(raises[b], raises[a]) })
	return found
}

func (s search) refusedByPolicy() *Refusal {
	for _, wider := range s.widerPolicies() {
		s.policy = wider
		if would := s.persist(); len(would.Targets) > 0 {
			return &Refusal{Policy: &wider, Spared: would.Targets}
		}
	}
	return nil
}

// widerPolicies turns on what the policy has off, the mildest change first. What is on already, and spares a holder,
// does so for its priority.
func (s search) widerPolicies() []Policy {
	lower := func(policy kueue.PreemptionPolicy) kueue.PreemptionPolicy {
		if policy == never {
			return kueue.PreemptionPolicyLowerPriority
		}
		return policy
	}
	within := s.policy
	within.WithinClusterQueue = lower(within.WithinClusterQueue)
	wider := []Policy{within}
	for _, base := range []Policy{s.policy, within} {
		if s.own.Parent == nil {
			break
		}
		base.ReclaimWithinCohort = lower(base.ReclaimWithinCohort)
		wider = append(wider, base)
		if s.policy.ReclaimWithinCohort == never {
			anyPriority := base
			anyPriority.ReclaimWithinCohort = kueue.PreemptionPolicyAny
			wider = append(wider, anyPriority)
		}
		if !s.fair {
			base.WhileBorrowing, base.MaxPriority = true, math.MaxInt64
			wider = append(wider, base)
		}
	}
	var distinct []Policy
	for _, policy := range wider {
		if policy != s.policy && !slices.Contains(distinct, policy) {
			distinct = append(distinct, policy)
		}
	}
	return distinct
}

func (s search) refusedByPriority() *Refusal {
	if !s.policy.Preempts() {
		return nil
	}
	var steps []int64
	for _, h := range s.holders {
		if h.priority >= s.priority {
			steps = append(steps, h.priority+1)
		}
	}
	slices.Sort(steps)
	var refusal *Refusal
	// A higher priority only adds candidates, so a search by halves finds the lowest.
	_, _ = slices.BinarySearchFunc(slices.Compact(steps), true, func(priority int64, _ bool) int {
		s.priority = priority
		would := s.persist()
		if len(would.Targets) > 0 {
			refusal = &Refusal{Priority: &priority, Spared: would.Targets}
		}
		return order.FalseFirst(len(would.Targets) > 0, true)
	})
	return refusal
}

func (s search) mustBorrow() bool {
	if s.fair || s.policy.ReclaimWithinCohort == never || s.policy.WhileBorrowing {
		return false
	}
	s.policy.WhileBorrowing, s.policy.MaxPriority, s.priority = true, math.MaxInt64, math.MaxInt64
	return slices.ContainsFunc(s.persist().Targets, func(target Target) bool { return target.Ground == ReclaimWhileBorrowing })
}

func (s search) refusedByInactiveQueue() *Refusal {
	if !slices.ContainsFunc(s.holders, func(h *holder) bool { return h.queue.Inactive }) {
		return nil
	}
	s.anyQueue = true
	would := s.persist()
	for _, target := range would.Targets {
		if name := target.Admission.ClusterQueue; s.Tree.Queue(name).Inactive {
			return &Refusal{InactiveQueue: name, Spared: would.Targets}
		}
	}
	return nil
}
