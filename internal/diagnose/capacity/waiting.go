package capacity

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// The causes for which a job does not use a node, beside NotReady, Cordoned, MissingLevel and Tainted.
const (
	// NotInQueue is a job that reaches no ClusterQueue.
	NotInQueue Cause = "NotInQueue"
	// OtherFlavor is a job whose queue or admission has no flavor of the node. FlavorRefuses has the flavor as its detail.
	OtherFlavor   Cause = "OtherFlavor"
	FlavorRefuses Cause = "FlavorRefuses"
	// PlacedElsewhere is an admitted job whose pods Kueue has tied to other nodes.
	PlacedElsewhere Cause = "PlacedElsewhere"
	// NodeSelector has the label as its detail.
	NodeSelector Cause = "NodeSelector"
	NodeAffinity Cause = "NodeAffinity"
	// NodeTooSmall and NodeFull have the resource as their detail.
	NodeTooSmall Cause = "NodeTooSmall"
	NodeFull     Cause = "NodeFull"
	// DomainFull is a job that needs one domain of a level, which is the detail, and fits in none.
	DomainFull Cause = "DomainFull"
	// NotChecked is a job that the node accepts, where the node's pods could not be read.
	NotChecked Cause = "NotChecked"
	// PodFits is a job that has room on the node for a pod, and waits for the reason that is the detail.
	PodFits Cause = "PodFits"
)

// closestFirst orders the causes by how far a job gets.
var closestFirst = []Cause{
	PodFits, NotChecked, DomainFull, NodeFull, NodeTooSmall, NodeAffinity, NodeSelector, Tainted, MissingLevel, Cordoned, NotReady,
	PlacedElsewhere, FlavorRefuses, OtherFlavor, NotInQueue,
}

// Waiting is the waiting jobs that one cause keeps from a node. A job is judged by its largest pod set.
type Waiting struct {
	Cause  Cause  `json:"cause"`
	Detail string `json:"detail,omitempty"`
	// Needs is the least that one of the jobs needs: of the resource for a pod, or in pods for DomainFull.
	Needs *resource.Quantity `json:"needs,omitempty"`
	// Domain is the node's own, for DomainFull.
	Domain string `json:"domain,omitempty"`
	Count  int    `json:"count"`
	// Jobs has those that have waited longest.
	Jobs []v1alpha1.ObjectReference `json:"jobs"`
}

type verdict struct {
	obstacle
	needs  cluster.Amount
	domain string
}

func (inv *inventory) waitingFor(u *usage) []Waiting {
	type group struct {
		verdict
		members []*diagnose.Member
	}
	groups := map[obstacle]*group{}
	for member, v := range inv.verdicts(u) {
		if v.cause == PodFits {
			v.detail = member.Reason()
		}
		if groups[v.obstacle] == nil {
			groups[v.obstacle] = &group{verdict: v}
		}
		g := groups[v.obstacle]
		g.needs, g.members = min(g.needs, v.needs), append(g.members, member)
	}
	var all []Waiting
	for _, why := range slices.SortedFunc(maps.Keys(groups), func(a, b obstacle) int {
		return cmp.Or(cmp.Compare(slices.Index(closestFirst, a.cause), slices.Index(closestFirst, b.cause)), cmp.Compare(a.detail, b.detail))
	}) {
		g := groups[why]
		g.members = oneForEachJob(g.members)
		waiting := Waiting{Cause: why.cause, Detail: why.detail, Domain: g.domain, Count: len(g.members)}
		if g.needs > 0 {
			waiting.Needs = new(g.needs.Quantity(corev1.ResourceName(why.detail)))
		}
		for _, member := range diagnose.First(g.members, MaxNames, diagnose.CompareMembers) {
			waiting.Jobs = append(waiting.Jobs, member.Reference())
		}
		all = append(all, waiting)
	}
	return all
}

// oneForEachJob keeps, of the replicas of a job, the one that has waited longest.
func oneForEachJob(members []*diagnose.Member) []*diagnose.Member {
	oldest := map[v1alpha1.ObjectReference]*diagnose.Member{}
	for _, member := range members {
		if job := member.Reference(); member.Job.HasReplicas() && (oldest[job] == nil || diagnose.CompareMembers(member, oldest[job]) < 0) {
			oldest[job] = member
		}
	}
	return slices.DeleteFunc(members, func(member *diagnose.Member) bool {
		return member.Job.HasReplicas() && oldest[member.Reference()] != member
	})
}

// verdicts judges each job that waits for quota or for a node, once for all that are alike.
func (inv *inventory) verdicts(u *usage) map[*diagnose.Member]verdict {
	type likeJobs struct {
		clusterQueue string
		info         *requests.Info
	}
	all, known := map[*diagnose.Member]verdict{}, map[likeJobs]verdict{}
	for _, group := range inv.Groups {
		for i := range group.Members {
			switch member := &group.Members[i]; {
			case member.Workload != nil && member.Workload.Admission != nil:
				if member.Reason() == v1alpha1.ReasonPodsUnschedulable {
					all[member] = inv.judgeAdmitted(u, member.Workload)
				}
			case member.Class.Requests == nil || len(member.Class.Requests.PodSets) == 0:
				all[member] = verdict{obstacle: obstacle{cause: NotInQueue}}
			default:
				key := likeJobs{member.Class.ClusterQueue, member.Class.Requests}
				if _, found := known[key]; !found {
					known[key] = inv.judgePending(u, inv.Queues[key.clusterQueue], key.info)
				}
				all[member] = known[key]
			}
		}
	}
	return all
}

// largestPodSet takes the later of two that are equal, since workers follow their leader.
func largestPodSet(info *requests.Info) (largest int) {
	for i := range info.PodSets {
		if info.PodSets[i].Count >= info.PodSets[largest].Count {
			largest = i
		}
	}
	return largest
}

func (inv *inventory) hasNode(flavor string, node *cluster.Node) bool {
	object := inv.Catalog.Flavors[flavor]
	return object != nil && node.Has(object.Spec.NodeLabels)
}

func (inv *inventory) judgePending(u *usage, q *diagnose.Queue, info *requests.Info) verdict {
	at := largestPodSet(info)
	var chosen []string
	// The pods get a flavor from each resource group that they use, and the node must have them all.
	for _, request := range q.Requests(info, flavors.MinimumSize, nil) {
		if !request.PodSets.Has(at) {
			continue
		}
		why, before := obstacle{cause: OtherFlavor}, len(chosen)
		for f := range q.Group(request.Group).Flavors {
			switch name := q.Flavor(request.Group, f); {
			case !inv.hasNode(name, u.Node):
			case !request.Eligible.Has(f):
				why = obstacle{FlavorRefuses, name}
			case inv.room.Flavor(name).MissingLevel(u.Node) != "":
				why = obstacle{MissingLevel, inv.room.Flavor(name).MissingLevel(u.Node)}
			default:
				chosen = append(chosen, name)
			}
		}
		if len(chosen) == before {
			return verdict{obstacle: why}
		}
	}
	if len(chosen) == 0 {
		return verdict{obstacle: obstacle{cause: OtherFlavor}}
	}
	set := &info.PodSets[at]
	v := inv.judgePod(u, set, chosen)
	if v.cause == PodFits && len(chosen) == 1 && flavors.TopologyOf(inv.Catalog, chosen[0]) != "" {
		gang := topology.Gang{Flavor: chosen[0], Workers: set}
		survey := inv.room.Survey(gang)
		domain := leafOf(u.Node, survey.Flavor)
		for domain != nil && domain.Level > survey.Level {
			domain = domain.Parent
		}
		if domain != nil && survey.Level >= 0 && survey.Pods(domain) < set.MinCount && !inv.room.Fits(gang) {
			return verdict{obstacle{DomainFull, survey.Flavor.Levels[survey.Level]}, cluster.Amount(set.MinCount), pathOf(domain)}
		}
	}
	return v
}

func (inv *inventory) judgeAdmitted(u *usage, workload *cluster.Workload) verdict {
	info := inv.requests.Of(inv.Catalog, workload.Namespace, workload.Shape)
	if len(info.PodSets) == 0 {
		return verdict{obstacle: obstacle{cause: OtherFlavor}}
	}
	set := &info.PodSets[largestPodSet(info)]
	var chosen []string
	for _, held := range workload.Admission.PodSets {
		if held.Name != set.Name {
			continue
		}
		for _, usage := range held.Usage {
			if chosen = append(chosen, usage.Flavor); !inv.hasNode(usage.Flavor, u.Node) {
				return verdict{obstacle: obstacle{cause: OtherFlavor}}
			}
		}
		if placed := held.Topology; placed != nil && !slices.ContainsFunc(placed.Domains, func(d cluster.DomainAssignment) bool { return d.Includes(placed.Levels, u.Node) }) {
			return verdict{obstacle: obstacle{cause: PlacedElsewhere}}
		}
	}
	// The room that Kueue keeps for the job is not in the way of its own pods.
	others := *u
	others.tenants = slices.Clone(u.tenants)
	for i, t := range others.tenants {
		if t.holder != nil && t.holder.Workload == workload {
			others.tenants[i] = &tenant{bound: t.bound}
		}
	}
	return inv.judgePod(&others, set, chosen)
}

// judgePod says whether the node would take one pod that has these flavors.
func (inv *inventory) judgePod(u *usage, set *requests.PodSet, chosen []string) verdict {
	if why := outOfService(u.Node); why.cause != "" {
		return verdict{obstacle: why}
	}
	var tolerations []corev1.Toleration
	for _, name := range chosen {
		tolerations = append(tolerations, inv.Catalog.Flavors[name].Spec.Tolerations...)
	}
	switch exclusion := topology.NewFilter(set.Placement, tolerations...).Exclusion(u.Node); exclusion.Cause {
	case topology.Tainted:
		return verdict{obstacle: obstacle{Tainted, exclusion.Taint.ToString()}}
	case topology.Selector:
		return verdict{obstacle: obstacle{NodeSelector, exclusion.Key}}
	case topology.Affinity:
		return verdict{obstacle: obstacle{cause: NodeAffinity}}
	}
	v := verdict{obstacle: obstacle{cause: PodFits}}
	if !inv.Catalog.KnowsBoundPods() {
		v.cause = NotChecked
	}
	for _, request := range slices.SortedFunc(slices.Values(set.OnNode), func(a, b cluster.ResourceAmount) int { return CompareResources(a.Resource, b.Resource) }) {
		switch s := u.split(request.Resource); {
		case request.Amount > s.allocatable:
			return verdict{obstacle: obstacle{NodeTooSmall, string(request.Resource)}, needs: request.Amount}
		case request.Amount > s.idle && v.cause == PodFits:
			v = verdict{obstacle: obstacle{NodeFull, string(request.Resource)}, needs: request.Amount}
		}
	}
	return v
}
