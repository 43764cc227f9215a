package findings

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// flavorsAgainstNodes looks at each flavor that the stack declares or gives quota of.
func (c *checker) flavorsAgainstNodes() {
	if !c.online || !c.live.Knows(cluster.KindNode) {
		return
	}
	flavors, granted, paths := overlay(c.live.Flavors, c.rendered.Flavors), c.granted(), c.flavorPaths()
	capacity, topologies := queues.NewCapacity(c.live), overlay(c.live.Topologies, c.rendered.Topologies)
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		flavor := flavors[name]
		if flavor == nil {
			continue // missingFlavors reports it.
		}
		if !slices.ContainsFunc(c.nodes, func(node *cluster.Node) bool { return node.Has(flavor.Spec.NodeLabels) }) {
			c.warn(v1alpha1.FindingFlavorMatchesNoNode, queues.RefOf(flavor), paths[name],
				fmt.Sprintf("No node has the labels of flavor %s (%s), so the pods of a job that gets it wait for one", name, labels.Set(flavor.Spec.NodeLabels)),
				"Correct the nodeLabels, unless an autoscaler adds such nodes on demand")
		} else if level := c.levelOfNoNode(flavor, topologies); level != "" {
			c.warn(v1alpha1.FindingFlavorMatchesNoNode, queues.RefOf(flavor), paths[name],
				fmt.Sprintf("No node of flavor %s has the label %s, which is a level of Topology %s, so Kueue places no job in the flavor", name, level, *flavor.Spec.TopologyName),
				"Label the nodes, or correct the level. A Topology that exists cannot change, so then give it and its flavors new names")
		} else if excess := c.excess(flavor, granted[name], capacity); excess != "" {
			c.warn(v1alpha1.FindingQuotaExceedsCapacity, queues.RefOf(flavor), paths[name],
				fmt.Sprintf("The quotas of flavor %s add up to more than its usable nodes have for jobs (%s), so admitted jobs may wait for nodes", name, excess),
				"Lower the quotas or size them with fromNodes, unless an autoscaler adds the nodes on demand")
		}
	}
}

// levelOfNoNode returns a level of the flavor's Topology that none of its nodes has a label for, or "".
func (c *checker) levelOfNoNode(flavor *kueue.ResourceFlavor, topologies map[string]*kueue.Topology) string {
	if flavor.Spec.TopologyName == nil || topologies[string(*flavor.Spec.TopologyName)] == nil {
		return ""
	}
	for _, level := range topologies[string(*flavor.Spec.TopologyName)].Spec.Levels {
		if !slices.ContainsFunc(c.nodes, func(node *cluster.Node) bool {
			_, labelled := node.Labels[level.NodeLabel]
			return labelled && node.Has(flavor.Spec.NodeLabels)
		}) {
			return level.NodeLabel
		}
	}
	return ""
}

// flavorPaths returns the entry of each flavor, or else the first quota that names it.
func (c *checker) flavorPaths() map[string]*field.Path {
	paths := map[string]*field.Path{}
	for _, entry := range cluster.Entries(&c.stack.Spec) {
		if entry.Ref.Kind == string(cluster.KindResourceFlavor) {
			paths[entry.Ref.Name] = entry.Path
		}
		for i, quota := range entry.Quotas {
			if paths[quota.Flavor] == nil {
				paths[quota.Flavor] = entry.Path.Child("quotas").Index(i)
			}
		}
	}
	return paths
}

// granted adds up, by flavor, the nominal quota of every queue and cohort in the cluster.
func (c *checker) granted() map[string]corev1.ResourceList {
	totals := map[string]corev1.ResourceList{}
	add := func(groups []kueue.ResourceGroup) {
		for _, group := range groups {
			for _, flavor := range group.Flavors {
				name := string(flavor.Name)
				if totals[name] == nil {
					totals[name] = corev1.ResourceList{}
				}
				for _, quota := range flavor.Resources {
					sum := totals[name][quota.Name]
					sum.Add(quota.NominalQuota)
					totals[name][quota.Name] = sum
				}
			}
		}
	}
	// In order, because a sum takes the format of its first term.
	clusterQueues, cohorts := c.clusterQueues(), c.cohorts()
	// What retires hands its quota over, and is no reason to lower a declared one.
	maps.DeleteFunc(clusterQueues, func(name string, queue *kueue.ClusterQueue) bool {
		return c.holds(queue) && queue == c.live.ClusterQueues[name]
	})
	maps.DeleteFunc(cohorts, func(name string, cohort *kueue.Cohort) bool { return c.holds(cohort) && cohort == c.live.Cohorts[name] })
	for _, name := range slices.Sorted(maps.Keys(clusterQueues)) {
		add(clusterQueues[name].Spec.ResourceGroups)
	}
	for _, name := range slices.Sorted(maps.Keys(cohorts)) {
		add(cohorts[name].Spec.ResourceGroups)
	}
	return totals
}

func (c *checker) holds(object queues.Object) bool {
	return object.GetLabels()[v1alpha1.StackLabel] == c.stack.Name
}

// excess passes over a resource that no node in the cluster offers, such as one from DRA or a transformation.
func (c *checker) excess(flavor *kueue.ResourceFlavor, granted corev1.ResourceList, nodes *queues.Capacity) string {
	capacity := nodes.Of(func(node *cluster.Node) bool {
		// A control-plane node with no taint, as in a cluster of one node, runs jobs like any other.
		return node.Has(flavor.Spec.NodeLabels) && (!queues.IsSystem(node) || len(node.Taints) == 0)
	})
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(granted)) {
		quota, allocatable := granted[name], capacity[name]
		if quota.Cmp(allocatable) > 0 && slices.ContainsFunc(c.nodes, func(node *cluster.Node) bool { _, offers := node.Allocatable[name]; return offers }) {
			allocatable.Format = quota.Format
			parts = append(parts, fmt.Sprintf("%s %s against %s", name, quota.String(), allocatable.String()))
		}
	}
	return strings.Join(parts, ", ")
}

func (c *checker) clusterQueues() map[string]*kueue.ClusterQueue {
	return overlay(c.live.ClusterQueues, c.rendered.ClusterQueues)
}

func (c *checker) cohorts() map[string]*kueue.Cohort {
	return overlay(c.live.Cohorts, c.rendered.Cohorts)
}

// overlay returns the objects of a kind as they will be once the stack is applied.
func overlay[T queues.Object](live map[string]T, rendered []T) map[string]T {
	all := make(map[string]T, len(live)+len(rendered))
	maps.Copy(all, live)
	for _, object := range rendered {
		all[object.GetName()] = object
	}
	return all
}
