package capacity

import (
	"cmp"
	"math"
	"slices"
	"sort"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// flavorQuota is the quota of one flavor, over all cohort trees.
type flavorQuota struct {
	byResource map[corev1.ResourceName]resourceQuota
	// queues are those that list the flavor and were asked about.
	queues []queue
}

// resourceQuota has as available the most that those queues could get together, without preemption.
type resourceQuota struct{ nominal, reserved, available cluster.Amount }

type queue struct {
	*diagnose.Queue
	// closed is the reason for which the queue admits no new job, or "".
	closed string
}

// quotas sums the quota by flavor. If only is set, no other ClusterQueue counts as able to get any.
func (inv *inventory) quotas(only string) map[string]*flavorQuota {
	all, access := map[string]*flavorQuota{}, inv.access()
	of := func(flavor string) *flavorQuota {
		if all[flavor] == nil {
			all[flavor] = &flavorQuota{byResource: map[corev1.ResourceName]resourceQuota{}}
		}
		return all[flavor]
	}
	for _, tree := range inv.Trees {
		// Each queue in turn takes all that it can. Quota is pooled along a tree, so the order does not change the total.
		taken := tree.Edited(nil)
		for node := range tree.Nodes() {
			asks := false
			if name := node.Layout.Name; node.Layout.IsQueue && (only == "" || only == name) {
				q := queue{inv.Queues[name], inv.Queues[name].InactiveReason()}
				if reason, found := access[name]; q.closed == "" && inv.Catalog.Knows(cluster.KindLocalQueue) {
					if q.closed = reason; !found {
						q.closed = v1alpha1.ReasonLocalQueueNotFound
					}
				}
				for flavor := range flavors.Names(q.Object) {
					of(flavor).queues = append(of(flavor).queues, q)
				}
				asks = q.closed == ""
			}
			for _, key := range node.Keys() {
				sum := of(key.Flavor).byResource[key.Resource]
				sum.nominal = sum.nominal.Plus(node.Limits(key).Nominal)
				if node.Layout.IsQueue {
					sum.reserved = sum.reserved.Plus(node.Used(key))
				}
				if copied := taken.Queue(node.Layout.Name); asks && slices.Contains(slices.Collect(flavors.Names(inv.Queues[node.Layout.Name].Object)), key.Flavor) {
					available := copied.Available(key)
					copied.Charge(cluster.Usage{Key: key, Amount: available})
					sum.available = sum.available.Plus(available)
				}
				of(key.Flavor).byResource[key.Resource] = sum
			}
		}
	}
	return all
}

// access says for each ClusterQueue that has a LocalQueue why no job can be submitted to it, or has "" if one can.
func (inv *inventory) access() map[string]string {
	reasons := map[string]string{}
	for name, local := range inv.Catalog.LocalQueues {
		target := inv.Catalog.ClusterQueues[string(local.Spec.ClusterQueue)]
		other, seen := reasons[string(local.Spec.ClusterQueue)]
		if target == nil || (seen && other == "") {
			continue
		}
		var reason string
		switch {
		case cluster.IsClosed(local):
			reason = v1alpha1.ReasonQueueClosed
		case admissible.Stopped(local.Spec.StopPolicy):
			reason = v1alpha1.ReasonLocalQueueStopped
		case admissible.Excludes(inv.Catalog, admissible.Selector(target.Spec.NamespaceSelector), name.Namespace):
			reason = v1alpha1.ReasonNamespaceNotSelected
		}
		if !seen || reason < other {
			reasons[target.Name] = reason
		}
	}
	return reasons
}

// bestOffer returns the offer of the queue that would admit the most pods. info is that of one pod.
func bestOffer(queues []queue, flavor string, info *requests.Info) Offer {
	if len(queues) == 0 {
		return Offer{}
	}
	offers := make([]Offer, len(queues))
	for i, q := range queues {
		offers[i] = q.offer(flavor, info)
	}
	return slices.MinFunc(offers, func(a, b Offer) int {
		// Where none admits a pod, a queue that is only full says more than one that never could.
		return cmp.Or(cmp.Compare(b.Quota, a.Quota), cmp.Compare(min(len(b.Resource), 1), min(len(a.Resource), 1)), cmp.Compare(a.ClusterQueue, b.ClusterQueue))
	})
}

func (q queue) offer(flavor string, info *requests.Info) Offer {
	offer := Offer{ClusterQueue: q.Name, Reason: q.closed}
	switch {
	case q.closed != "":
		return offer
	case len(q.Uncovered(info)) > 0:
		offer.Reason = v1alpha1.ReasonResourceNotCovered
		return offer
	}
	pods, short, matches := q.podsWithQuota(flavor, info)
	if !matches {
		offer.Reason = v1alpha1.ReasonNoMatchingFlavor
		return offer
	}
	offer.Quota, offer.Reason, offer.Resource = pods, v1alpha1.ReasonWaitingForQuota, short
	if pods > 0 && q.behind(info, pods) != "" {
		offer.Quota = int32(sort.Search(int(pods), func(n int) bool { return q.behind(info, int32(n)+1) != "" }))
		offer.Reason, offer.Resource = q.behind(info, offer.Quota+1), ""
	}
	return offer
}

// podsWithQuota returns for how many pods the queue could get quota now, and the resource that runs out. The pod gets
// the flavor in its resource group, and the best one in any other. matches is false if Kueue could not give it that flavor.
func (q queue) podsWithQuota(flavor string, info *requests.Info) (pods int32, short corev1.ResourceName, matches bool) {
	pods = math.MaxInt32
	for _, request := range q.Requests(info, flavors.FullSize, nil) {
		group := q.Group(request.Group)
		own := slices.IndexFunc(group.Flavors, func(f kueue.FlavorQuotas) bool { return string(f.Name) == flavor })
		most, mostShort := int32(-1), corev1.ResourceName("")
		for f := range group.Flavors {
			if !request.Eligible.Has(f) || (own >= 0 && f != own) {
				continue
			}
			least, leastShort := cluster.Amount(math.MaxInt32), corev1.ResourceName("")
			for r, amount := range request.Amounts {
				if key := q.Key(request.Group, f, r); amount > 0 && q.Node.Available(key)/amount < least {
					least, leastShort = q.Node.Available(key)/amount, key.Resource
				}
			}
			if int32(least) > most {
				most, mostShort = int32(least), leastShort
			}
		}
		if most < 0 {
			return 0, "", false
		}
		if matches = matches || own >= 0; most < pods {
			pods, short = most, mostShort
		}
	}
	return pods, short, matches
}

// newJob is a job of so many pods that is submitted now. info is that of one pod.
func newJob(q *diagnose.Queue, info *requests.Info, pods int32) (*cluster.Workload, *requests.Info) {
	sized := *info
	sized.PodSets = slices.Clone(info.PodSets)
	sized.PodSets[0].Count, sized.PodSets[0].MinCount = pods, pods
	_, priority := order.ClassOf(q.Catalog, "", "")
	return &cluster.Workload{Shape: info.Shape, Priority: priority, Created: q.Clock.Now}, &sized
}

// decidedByRoom are the causes that leave it to the nodes how large a job may be.
var decidedByRoom = []*diagnose.Kind{diagnose.Fits, diagnose.RoomKept, diagnose.NotRetried, diagnose.RoomUnknown}

// behind returns the reason for which a new job of so many pods would wait although it has quota, or "".
func (q queue) behind(info *requests.Info, pods int32) string {
	workload, sized := newJob(q.Queue, info, pods)
	member := diagnose.MemberOf(workload)
	member.Class = &diagnose.Class{ClusterQueue: q.Name, Requests: sized, Queued: true}
	joined := *q.Queue
	if head, settings := q.Head, q.Catalog.Settings; head != nil && order.Priority(settings, head.Workload) < order.Priority(settings, workload) {
		joined.Pending = new(*q.Pending)
		joined.Head = nil // The new job would be the head.
	}
	if joined.Finish(&member); slices.Contains(decidedByRoom, member.Class.Lead().Kind) {
		return ""
	}
	return member.Reason()
}

// checksOf names the admission checks that a ClusterQueue applies to a flavor.
func (inv *inventory) checksOf(clusterQueue, flavor string) (names []string) {
	if object := inv.Catalog.ClusterQueues[clusterQueue]; object != nil {
		for _, rule := range admissible.Checks(object) {
			if len(rule.OnFlavors) == 0 || slices.Contains(rule.OnFlavors, kueue.ResourceFlavorReference(flavor)) {
				names = append(names, string(rule.Name))
			}
		}
	}
	return names
}
