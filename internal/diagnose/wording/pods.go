package wording

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
	"github.com/kueuestack/kueuestack/internal/diagnose/nodefit"
	"github.com/kueuestack/kueuestack/internal/diagnose/wording/unscheduled"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// nodeFacts is what an Explainer works out once, on demand, for the answers that are about nodes.
type nodeFacts struct {
	hardwareOnce sync.Once
	hardware     *nodefit.Hardware

	holdersOnce sync.Once
	holders     map[cluster.Name]*diagnose.Member
}

func (x *Explainer) hardware() *nodefit.Hardware {
	x.nodeFacts.hardwareOnce.Do(func() { x.nodeFacts.hardware = nodefit.NewHardware(x.Catalog) })
	return x.nodeFacts.hardware
}

// HolderOf returns the job of a Workload that holds quota, or nil.
func (x *Explainer) HolderOf(workload cluster.Name) *diagnose.Member {
	x.nodeFacts.holdersOnce.Do(func() {
		x.nodeFacts.holders = map[cluster.Name]*diagnose.Member{}
		for _, q := range x.Queues {
			for i, holder := range q.Holders {
				x.nodeFacts.holders[cluster.Name{Namespace: holder.Namespace, Name: holder.Workload.Name}] = &q.Holders[i]
			}
		}
	})
	return x.nodeFacts.holders[workload]
}

// Foresee returns a job that Kueue would admit, with what would then keep its pods from running. It looks at the nodes
// only for one that would be admitted now, and returns any other job as it is.
func (x *Explainer) Foresee(member diagnose.Member) diagnose.Member {
	q := x.Queues[member.Class.ClusterQueue]
	if q == nil || member.Outlook() != v1alpha1.OutlookWaiting {
		return member
	}
	causes := diagnose.UnevenSlices(member.Class.Requests.PodSets...)
	if len(causes) == 0 && member.Class.Lead().Kind == diagnose.Fits {
		causes = q.Foresee(x.Catalog, &member)
	}
	if len(causes) > 0 {
		member.Class = new(*member.Class)
		member.Class.Causes = causes
	}
	return member
}

func (r reader) unscheduled() unscheduled.Job {
	job := unscheduled.Job{Catalog: r.Catalog, Hardware: r.hardware(), Member: r.member, Cause: r.cause, Admin: r.admin, HolderOf: r.HolderOf}
	name := r.member.Class.ClusterQueue
	if admission := r.member.Workload.Admission; admission != nil {
		name = admission.ClusterQueue
	}
	if q := r.Queues[name]; q != nil {
		job.Queue = &q.Queue
	}
	return job
}

func (r reader) podsUnschedulable() (string, fixes) { return r.unscheduled().Word() }

func (r reader) nodesFailed() (string, fixes) {
	text, offered := unscheduled.NodesFailed(strings.Split(r.cause.Name, ","))
	if why, instead := r.notPlacedForHead(); why != "" {
		return sentences(text, why), instead
	}
	return text, offered
}

func (r reader) topologyPending() (string, fixes) {
	why, offered := r.notPlacedForHead()
	return sentences("The job holds quota and has passed its checks, but Kueue has yet to find nodes for its pods", why), offered
}

// notPlacedForHead says why Kueue does not look for nodes for a job that holds quota, or returns "".
func (r reader) notPlacedForHead() (string, fixes) {
	q := r.Queues[r.member.Workload.Admission.ClusterQueue]
	if q == nil || !q.PlacesNoHolder() {
		return "", nil
	}
	return "Under fair sharing, Kueue does not look for nodes while any job waits in ClusterQueue " + q.Name + ", because that is StrictFIFO",
		fix.Alternatives(fix.BestEffortFIFO(r.Catalog, q.Name, "Set queueingStrategy of ClusterQueue "+q.Name+" to BestEffortFIFO"),
			fix.Owner("Wait until no other job waits in the queue"))
}

func (r reader) runtimeClassClash() (string, fixes) {
	if r.cause.Pods != nil {
		return r.unscheduled().Word()
	}
	return says(podsRefused, fix.Owner("Submit the job again with the RuntimeClass's labels in its nodeSelector, so that it gets a flavor that has them"))(r)
}

// oversizedPod is a pod that is larger than every node of every flavor that accepts it. No quota helps its job.
type oversizedPod struct {
	podSet  int
	flavors []string
	request cluster.ResourceAmount
	largest cluster.Amount
}

// oversized returns nil if the job has no such pod.
func (r reader) oversized() *oversizedPod {
	for _, req := range r.Reqs {
		for i := range r.Info.PodSets {
			if found := r.oversizedIn(req, i); found != nil {
				return found
			}
		}
	}
	return nil
}

func (r reader) oversizedIn(req flavors.Request, podSet int) (found *oversizedPod) {
	for f := range r.Group(req.Group).Flavors {
		if !req.PodSets.Has(podSet) || !req.Eligible.Has(f) {
			continue
		}
		name := r.Flavor(req.Group, f)
		request, largest := r.hardware().Pool(name).Oversized(&r.Info.PodSets[podSet])
		if largest == 0 || r.Delays(name) {
			return nil
		}
		found = cmp.Or(found, &oversizedPod{podSet: podSet, request: request})
		if found.flavors = append(found.flavors, name); request == found.request {
			found.largest = max(found.largest, largest)
		}
	}
	return found
}

func (o *oversizedPod) words() (text, smaller string) {
	unit := cluster.UnitFor(o.request.Resource, o.request.Amount, o.largest)
	return fmt.Sprintf("Even with the quota, no present node of flavor %s could hold a pod: it requests %s, and the largest has %s",
			prose.Few(o.flavors), unit.Named(o.request.Amount), unit.Format(o.largest)),
		"Submit the job again with pods that request at most " + unit.Named(o.largest) + " each"
}

// unlessOversized adds to the words for a lack of quota, if the quota would not be enough.
func (r reader) unlessOversized(text string, offered fixes) (string, fixes) {
	if !r.cause.LacksQuota() || r.oversized() == nil {
		return text, offered
	}
	oversized, smaller := r.oversized().words()
	return sentences(text, oversized), fix.Alternatives(fix.Owner(smaller), fix.Admin("Give the flavor larger nodes, unless an autoscaler adds them on demand"))
}

// oversizedPlacement shows how such a pod fares on the nodes of its first flavor. It is nil for any other job.
func (r reader) oversizedPlacement() *answer.Placement {
	o := r.oversized()
	if o == nil || !r.cause.LacksQuota() {
		return nil
	}
	job, assigned := r.unscheduled(), cluster.Assignment{Count: r.Info.PodSets[o.podSet].Count, Usage: []cluster.Usage{{Key: cluster.Key{Flavor: o.flavors[0]}}}}
	job.Cause = &diagnose.Cause{Pods: nodefit.Foresee(r.Catalog, r.member.Workload, o.podSet, &assigned)}
	placement, _, _ := job.Details()
	return placement
}
