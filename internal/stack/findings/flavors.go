package findings

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// UndeclaredFlavors returns the FlavorNotFound findings that a stack would have in a cluster with no flavors.
func UndeclaredFlavors(stack *v1alpha1.KueueStack, rendered *queues.Result) []Finding {
	c := newChecker(stack, rendered, true)
	c.missingFlavors()
	return c.result()
}

// missingFlavors needs the cluster, since a quota may name a flavor that something else manages.
func (c *checker) missingFlavors() {
	if !c.online || !c.live.Knows(cluster.KindResourceFlavor) || (c.stack.Spec.FlavorDiscovery != nil && c.rendered.LackedNodes) {
		return
	}
	flavors, paths := overlay(c.live.Flavors, c.rendered.Flavors), c.flavorPaths()
	names, earlier := slices.Sorted(maps.Keys(flavors)), len(c.findings)
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		if flavors[name] != nil {
			continue
		}
		cure := "Declare it under flavors, or correct the name"
		const typos = 2
		// The search is costly, and a status shows no more findings than this.
		if len(c.findings)-earlier < v1alpha1.MaxFindings {
			if at, _ := prose.Nearest(name, names, typos); at >= 0 {
				cure = fmt.Sprintf("Change the name to %s, or declare %s under flavors", names[at], name)
			}
		}
		c.warn(v1alpha1.FindingFlavorNotFound, cluster.KindResourceFlavor.Reference("", name), paths[name],
			fmt.Sprintf("Neither the stack nor the cluster has flavor %s, and a queue with a quota of it admits nothing, on any flavor", name), cure)
	}
}

// conflictingFlavors finds flavors that one job can get together and that no node can satisfy together. Kueue picks
// a flavor for each resource group on its own, and merges their labels so that one value overwrites the other.
func (c *checker) conflictingFlavors() {
	flavors := overlay(c.live.Flavors, c.rendered.Flavors)
	for i, queue := range c.stack.Spec.Queues {
		earlier := labelSetters{}
		for _, group := range queues.Groups(queue.Quotas) {
			var members []*kueue.ResourceFlavor
			for _, entry := range group.Entries {
				flavor := flavors[queue.Quotas[entry].Flavor]
				if flavor == nil {
					continue
				}
				members = append(members, flavor)
				if other, key := earlier.conflict(flavor); other != nil {
					c.warn(v1alpha1.FindingFlavorLabelsConflict, cluster.KindClusterQueue.Reference("", queue.Name),
						queuesPath.Index(i).Child("quotas").Index(entry),
						fmt.Sprintf("A job in queue %s can get flavors %s (%s=%s) and %s (%s=%s) together. Its pods get only one of the values, so they do not run where its quota is counted",
							queue.Name, other.Name, key, other.Spec.NodeLabels[key], flavor.Name, key, flavor.Spec.NodeLabels[key]),
						"List the same resources for both flavors, with a quota of 0 where one has none, so that they form one resource group")
				}
			}
			earlier.add(members)
		}
	}
}

// labelSetters holds, for each label, flavors with up to two of its values: enough to differ from any one value.
type labelSetters map[string][]*kueue.ResourceFlavor

func (s labelSetters) add(flavors []*kueue.ResourceFlavor) {
	for _, flavor := range flavors {
		for key, value := range flavor.Spec.NodeLabels {
			if known := s[key]; len(known) == 0 || (len(known) == 1 && known[0].Spec.NodeLabels[key] != value) {
				s[key] = append(known, flavor)
			}
		}
	}
}

// conflict returns a flavor that gives one of this flavor's labels another value, or nil.
func (s labelSetters) conflict(flavor *kueue.ResourceFlavor) (other *kueue.ResourceFlavor, key string) {
	if len(s) == 0 {
		return nil, ""
	}
	for _, key := range slices.Sorted(maps.Keys(flavor.Spec.NodeLabels)) {
		for _, other := range s[key] {
			if other.Spec.NodeLabels[key] != flavor.Spec.NodeLabels[key] {
				return other, key
			}
		}
	}
	return nil, ""
}

// ignoredConcurrentAdmission finds a policy that Kueue stores and does not act on.
func (c *checker) ignoredConcurrentAdmission() {
	const gate = "ConcurrentAdmission"
	if c.settings == nil || c.settings.Gate(gate, false) {
		return
	}
	for i, queue := range c.stack.Spec.Queues {
		if queue.ConcurrentAdmissionPolicy != nil {
			ref := cluster.KindClusterQueue.Reference("", queue.Name)
			c.warn(v1alpha1.FindingConcurrentAdmissionOff, ref, queuesPath.Index(i).Child("concurrentAdmissionPolicy"),
				fmt.Sprintf("The concurrentAdmissionPolicy of %s has no effect, because Kueue has the feature gate %s off", ref, gate),
				"Turn that gate on (install.featureGates of the stack that installs Kueue)")
		}
	}
}

// coarseTopologies finds those for which Kueue adds up the nodes of a domain, and never looks at one node.
func (c *checker) coarseTopologies() {
	for i, topology := range c.stack.Spec.Topologies {
		if last := topology.Levels[len(topology.Levels)-1].NodeLabel; last != corev1.LabelHostname {
			c.warn(v1alpha1.FindingTopologyLacksHostname, cluster.KindTopology.Reference("", topology.Name),
				specPath.Child("topologies").Index(i).Child("levels"),
				fmt.Sprintf("Topology %s ends in %s, so Kueue checks neither the free room, the taints nor the labels of single nodes, and may admit a job whose pods fit on none",
					topology.Name, last),
				"End the levels with "+corev1.LabelHostname+". A Topology that exists cannot change, so then give it and its flavors new names")
		}
	}
}
