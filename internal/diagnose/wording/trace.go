package wording

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

func newHop(hopType answer.HopType, kind cluster.Kind, namespace, name string) answer.Hop {
	return answer.Hop{Type: hopType, Kind: string(kind), Namespace: namespace, Name: name, Verdict: answer.HopPassed}
}

// trace lays out a job's path, and marks each hop where one of its causes arises.
func trace(member *diagnose.Member, shared *details) []answer.Hop {
	hops := []answer.Hop{newHop(answer.HopJob, cluster.Kind(member.Job.Kind), member.Namespace, member.Job.Name)}
	if workload := member.Workload; workload != nil {
		hop := newHop(answer.HopWorkload, cluster.KindWorkload, member.Namespace, workload.Name)
		hop.Priority, hop.PriorityClass, hop.PodSets = new(workload.Priority), workload.PriorityClass, shared.podSets
		hops = append(append(hops, hop), shared.queues...)
		if (workload.Admitted && !workload.Finished) || member.Class.Lead().Hop == answer.HopPods {
			hops = append(hops, newHop(answer.HopPods, cluster.KindPod, member.Namespace, ""))
		}
	}
	for _, c := range slices.Backward(member.Class.Causes) {
		mark(hops, c.Kind, shared.placement)
	}
	return hops
}

// onlyForOthers says that a flavor takes some of the job's pod sets, but not the one that finds no room.
func onlyForOthers(flavor *answer.Hop, hops []answer.Hop, misfit *answer.Placement) bool {
	takes := func(hop answer.Hop) bool {
		return slices.ContainsFunc(hop.Quota, func(row answer.QuotaTrace) bool { return row.PodSet == misfit.PodSet })
	}
	return misfit != nil && slices.ContainsFunc(hops, takes) && !takes(*flavor)
}

func mark(hops []answer.Hop, c *diagnose.Kind, misfit *answer.Placement) {
	at := c.Hop
	if at == "" {
		return
	}
	marked := false
	for i := range hops {
		// Flavors carry their own verdicts, and one that has room is no cause.
		flavorIsFine := at == answer.HopFlavor && hops[i].Verdict == answer.HopPassed &&
			((c.Reason != v1alpha1.ReasonTopologyPlacementFailed && c.Reason != v1alpha1.ReasonTopologyTooSmall) || onlyForOthers(&hops[i], hops, misfit))
		flavorIsAside := hops[i].Verdict == answer.HopRuledOut && c.Reason != v1alpha1.ReasonNoMatchingFlavor
		if hops[i].Type != at || flavorIsFine || flavorIsAside {
			continue
		}
		if hops[i].Reason, marked = c.Reason, true; hops[i].Verdict == answer.HopPassed {
			hops[i].Verdict = answer.HopFailed
		}
	}
	if !marked {
		fallback := &hops[min(1, len(hops)-1)]
		fallback.Verdict, fallback.Reason = answer.HopFailed, c.Reason
	}
}

func podSetTraces(info *requests.Info, admission *cluster.Admission) []answer.PodSetTrace {
	traces := make([]answer.PodSetTrace, len(info.PodSets))
	for i, set := range info.PodSets {
		t := answer.PodSetTrace{Name: set.Name, Count: set.Count, PerPod: corev1.ResourceList{}, Total: corev1.ResourceList{}}
		if set.MinCount < set.Count {
			t.MinCount = set.MinCount
		}
		if admission != nil && i < len(admission.PodSets) {
			t.Count, t.Flavors = admission.PodSets[i].Count, map[corev1.ResourceName]string{}
			for _, usage := range admission.PodSets[i].Usage {
				t.Flavors[usage.Resource] = usage.Flavor
			}
		}
		for _, r := range set.PerPod {
			t.PerPod[r.Resource] = r.Amount.Quantity(r.Resource)
			t.Total[r.Resource] = r.Amount.Times(t.Count).Quantity(r.Resource)
		}
		traces[i] = t
	}
	return traces
}

// queueHops follows a Workload from its LocalQueue to its flavors, as far as the objects exist.
func (r reader) queueHops(workload *cluster.Workload) []answer.Hop {
	hops := []answer.Hop{newHop(answer.HopLocalQueue, cluster.KindLocalQueue, workload.Namespace, workload.LocalQueue)}
	var queueName string
	if localQueue := r.Catalog.LocalQueueOf(workload); localQueue != nil {
		queueName = string(localQueue.Spec.ClusterQueue)
	} else {
		hops[0].Note = r.absence(cluster.KindLocalQueue)
	}
	if workload.Admission != nil {
		queueName = workload.Admission.ClusterQueue
	}
	if queueName == "" {
		return hops
	}
	hop := newHop(answer.HopClusterQueue, cluster.KindClusterQueue, "", queueName)
	q := r.Queues[queueName]
	if q == nil {
		hop.Note = r.absence(cluster.KindClusterQueue)
		return append(hops, hop)
	}
	hop.QueueingStrategy = string(q.Object.Spec.QueueingStrategy)
	hops = append(hops, hop)
	for node := q.Node.Parent; node != nil; node = node.Parent {
		hops = append(hops, newHop(answer.HopCohort, cluster.KindCohort, "", node.Layout.Name))
	}
	switch {
	case workload.Admission != nil:
		return append(hops, heldFlavorHops(q.Node, workload.Admission)...)
	case r.Queue == nil:
		return hops
	}
	return append(hops, r.flavorHops()...)
}

func (r reader) absence(kind cluster.Kind) string {
	if r.Catalog.Knows(kind) {
		return "does not exist"
	}
	return answer.NoteUnreadable
}

func flavorHop(hops *[]answer.Hop, name string) *answer.Hop {
	i := slices.IndexFunc(*hops, func(hop answer.Hop) bool { return hop.Name == name })
	if i < 0 {
		i, *hops = len(*hops), append(*hops, newHop(answer.HopFlavor, cluster.KindResourceFlavor, "", name))
	}
	return &(*hops)[i]
}

func heldFlavorHops(node *quota.Node, admission *cluster.Admission) []answer.Hop {
	var hops []answer.Hop
	for _, assignment := range admission.PodSets {
		for _, usage := range assignment.Usage {
			row := quotaTrace(node, usage, 0)
			row.Fit = answer.FitsNow
			if len(admission.PodSets) > 1 {
				row.PodSet = assignment.Name
			}
			hop := flavorHop(&hops, usage.Flavor)
			hop.Quota = append(hop.Quota, row)
		}
	}
	return hops
}

func (r reader) flavorHops() []answer.Hop {
	var hops []answer.Hop
	chosen, _ := r.Available.Choose(r.Reqs)
	for i, req := range r.Reqs {
		for f := range r.Group(req.Group).Flavors {
			hop := flavorHop(&hops, r.Flavor(req.Group, f))
			why := r.mismatch(req, f)
			if why == "" && !slices.Contains(r.Faults.MissingFlavors, hop.Name) {
				why = r.neverPlacedIn(req, f)
			}
			if why != "" {
				if len(hop.Quota) == 0 {
					hop.Verdict, hop.Note = answer.HopRuledOut, why
				}
				continue
			}
			if hop.Verdict == answer.HopRuledOut {
				hop.Verdict, hop.Note = answer.HopPassed, ""
			}
			r.addQuota(hop, chosen[:i], f)
		}
	}
	for _, name := range r.Faults.MissingFlavors {
		hop := flavorHop(&hops, name)
		hop.Verdict, hop.Note = answer.HopFailed, "does not exist"
	}
	return hops
}

// addQuota adds to a flavor's hop a row for each resource of the next request.
func (r reader) addQuota(hop *answer.Hop, chosen []int, f int) {
	req := r.Reqs[len(chosen)]
	for at, amount := range req.Amounts {
		if amount == 0 {
			continue
		}
		row := quotaTrace(r.Node, cluster.Usage{Key: r.Key(req.Group, f, at), Amount: amount}, flavors.Need(r.Reqs, chosen, f, at).Minus(amount))
		if len(r.Info.PodSets) > 1 {
			row.PodSet = r.Info.PodSets[req.PodSets.First()].Name
		}
		if row.Fit != answer.FitsNow {
			hop.Verdict = answer.HopFailed
		}
		hop.Quota = append(hop.Quota, row)
	}
}

func quotaTrace(node *quota.Node, usage cluster.Usage, earlier cluster.Amount) answer.QuotaTrace {
	name, free, maximum := usage.Resource, node.Available(usage.Key), node.Potential(usage.Key)
	row := answer.QuotaTrace{
		Resource: name,
		Need:     usage.Amount.Quantity(name),
		Nominal:  node.Limits(usage.Key).Nominal.Quantity(name),
		Used:     node.Used(usage.Key).Quantity(name),
		Free:     free.Quantity(name),
		Maximum:  maximum.Quantity(name),
		Fit:      answer.FitsNow,
	}
	if earlier > 0 {
		row.Earlier = earlier.Quantity(name)
	}
	if total := usage.Amount.Plus(earlier); total > maximum {
		row.Fit = answer.FitsNever
	} else if total > free {
		row.Fit = answer.FitsLater
	}
	return row
}
