// Package capacity says what is on the nodes and what would fit there: for each flavor, where its resources have gone
// and the largest gang that would start now, and for one node, why the waiting jobs do not use it.
//
// It works from a diagnosis, and has no client. It gives figures and causes, and words only what it did not check. Its
// answers name jobs of all namespaces, so they are not for reports or Events.
package capacity

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Question narrows a Report. The zero Question asks about every flavor and queue, with each flavor's default pod.
type Question struct {
	Flavor string
	// ClusterQueue is the queue whose quota counts. Without it, all do.
	ClusterQueue string
	// Requests is what each pod of the gang asks for, and Tolerate the keys of further taints that it tolerates.
	Requests corev1.ResourceList
	Tolerate []string
	// Areas asks for each flavor's Whole.
	Areas bool
}

// inventory is what the answers about one diagnosis share.
type inventory struct {
	*engine.Result
	requests *requests.Cache
	room     *topology.Room
	// byName and byOwner index the jobs that hold quota.
	byName  map[cluster.Name]*diagnose.Member
	byOwner map[types.UID]*diagnose.Member
}

func newInventory(result *engine.Result) *inventory {
	inv := &inventory{
		Result: result, requests: requests.NewCache(result.Catalog),
		byName: map[cluster.Name]*diagnose.Member{}, byOwner: map[types.UID]*diagnose.Member{},
	}
	holding := &cluster.State{Catalog: *result.Catalog, Work: map[string]*cluster.Work{}}
	for _, q := range result.Queues {
		for i := range q.Holders {
			holder := &q.Holders[i]
			inv.byName[cluster.Name{Namespace: holder.Namespace, Name: holder.Workload.Name}], inv.byOwner[holder.Job.UID] = holder, holder
			if holder.Workload.Admission.IsPlaced() {
				holding.PutWorkload(holder.Workload)
			}
		}
	}
	delete(inv.byOwner, "")
	inv.room = topology.OfAllFlavors(holding, inv.requests)
	return inv
}

// Of answers a Question. Flavors with an accelerator come first. The Source is left to the caller.
func Of(result *engine.Result, question Question) Report {
	inv := newInventory(result)
	report := Report{Flavors: []Flavor{}, Incomplete: inv.incomplete()}
	quotas := inv.quotas(question.ClusterQueue)
	for _, name := range slices.Sorted(maps.Keys(result.Catalog.Flavors)) {
		quota := cmp.Or(quotas[name], &flavorQuota{})
		if name == question.Flavor || (question.Flavor == "" && (question.ClusterQueue == "" || len(quota.queues) > 0)) {
			report.Flavors = append(report.Flavors, inv.flavor(name, quota, question))
		}
	}
	slices.SortStableFunc(report.Flavors, func(a, b Flavor) int {
		return cmp.Compare(min(rank(a.Resources[0].Resource), cpuRank), min(rank(b.Resources[0].Resource), cpuRank))
	})
	return report
}

func (inv *inventory) flavor(name string, quota *flavorQuota, question Question) Flavor {
	c, object := inv.Catalog, inv.Catalog.Flavors[name]
	flavor := Flavor{Name: name, Topology: flavors.TopologyOf(c, name)}
	var nodes []*cluster.Node
	for _, node := range c.Nodes {
		if node.Has(object.Spec.NodeLabels) {
			nodes = append(nodes, node)
		}
	}
	pod := inv.podFor(object, nodes, quota, question)
	for _, resource := range listed(pod, quota) {
		amounts := quota.byResource[resource]
		flavor.Resources = append(flavor.Resources, Resource{Resource: resource, Quota: amounts.nominal.Quantity(resource), Reserved: amounts.reserved.Quantity(resource)})
	}
	if !c.KnowsNodes() {
		return flavor
	}
	flavor.Nodes = new(len(nodes))
	for i := range flavor.Resources {
		r := &flavor.Resources[i]
		r.Allocatable = new(allocatable(nodes, r.Resource).Quantity(r.Resource))
	}
	layout := inv.room.Flavor(name)
	if !c.KnowsBoundPods() || layout == nil || (flavor.Topology != "" && !c.Knows(cluster.KindTopology)) {
		return flavor
	}

	rooms := make(map[*cluster.Node]*nodeRoom, len(nodes))
	for _, node := range nodes {
		rooms[node] = pod.roomOn(inv.usageOn(node, layout), layout)
	}
	for i := range flavor.Resources {
		flavor.Resources[i].account(rooms, pod, quota)
	}
	offer := bestOffer(quota.queues, name, pod.info)
	flavor.Pod = &pod.Pod
	flavor.Levels, flavor.Largest = inv.domains(layout, rooms, pod, offer)
	if question.Areas {
		flavor.Whole = areasOf(layout, rooms, pod.main)
	}
	flavor.Caveats = inv.caveats(layout, offer)
	if taints := assumedTaints(object, rooms, question.Tolerate); len(taints) > 0 {
		flavor.Caveats = append(flavor.Caveats, "the job must tolerate the taint "+prose.Few(taints)+" itself, because the flavor adds no such toleration")
	}
	return flavor
}

// assumedTaints returns those on the nodes with room that the pod tolerates, although neither the flavor nor the question says so.
func assumedTaints(flavor *kueue.ResourceFlavor, rooms map[*cluster.Node]*nodeRoom, asked []string) []string {
	tolerations, taints := slices.Clone(flavor.Spec.Tolerations), sets.New[string]()
	for _, key := range asked {
		tolerations = append(tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	filter := topology.NewFilter(&requests.Placement{}, tolerations...)
	for node, room := range rooms {
		if room.fits == 0 {
			continue
		}
		if taint := filter.Taint(node); taint != nil {
			taints.Insert(taint.ToString())
		}
	}
	return sets.List(taints)
}

// listed returns the resources that the flavor has quota for or the pod asks for, the main one first.
func listed(pod *gangPod, quota *flavorQuota) []corev1.ResourceName {
	others := slices.AppendSeq(slices.Collect(maps.Keys(quota.byResource)), maps.Keys(pod.Requests))
	others = slices.DeleteFunc(others, func(name corev1.ResourceName) bool { return name == pod.main })
	slices.SortFunc(others, CompareResources)
	return slices.Insert(slices.Compact(others), 0, pod.main)
}

func allocatable(nodes []*cluster.Node, name corev1.ResourceName) (total cluster.Amount) {
	for _, node := range nodes {
		total = total.Plus(cluster.AmountOf(name, node.Allocatable[name]))
	}
	return total
}

// incomplete says what could not be read, and what is left out for that.
func (inv *inventory) incomplete() []string {
	notes := inv.Incomplete()
	switch unchecked := inv.room.Unchecked(); {
	case !inv.Catalog.KnowsNodes():
		notes = append(notes, "the nodes were not read, so only quota is shown")
	case !inv.Catalog.KnowsBoundPods():
		if inv.Catalog.Unread[cluster.KindBoundPod] == cluster.Forbidden && inv.Catalog.Knows(cluster.KindPod) {
			notes = append(notes, answer.NoRightToRead+"pods")
		}
		notes = append(notes, "the pods on the nodes were not read, so free room was not checked")
	case unchecked.Gate != "":
		notes = append(notes, "Kueue's feature gate "+unchecked.Gate+" is not at its default, and what it changes was not checked")
	}
	return notes
}

func (inv *inventory) caveats(layout *topology.Flavor, offer Offer) (notes []string) {
	switch {
	case flavors.TopologyOf(inv.Catalog, layout.Name) == "":
		if offer.Quota > 0 {
			notes = append(notes, "the flavor has no topology, so Kueue admits by quota alone, even a job whose pods find no node")
		}
	case !layout.ByNode():
		notes = append(notes, "the topology does not end in "+corev1.LabelHostname+", so Kueue may choose a domain whose nodes cannot hold the pods")
	}
	if checks := inv.checksOf(offer.ClusterQueue, layout.Name); len(checks) > 0 {
		notes = append(notes, "the job must also pass the admission checks of ClusterQueue "+offer.ClusterQueue+": "+prose.Join(checks))
	}
	return notes
}
