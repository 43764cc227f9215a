package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// placement is what a pod set says about nodes. Its fields are exported to be encoded as a cache key.
type placement struct {
	Tolerations  []corev1.Toleration          `json:"tolerations,omitempty"`
	NodeSelector map[string]string            `json:"nodeSelector,omitempty"`
	Affinity     *corev1.Affinity             `json:"affinity,omitempty"`
	Topology     *kueue.PodSetTopologyRequest `json:"topology,omitempty"`
}

// refusal words why a flavor's taints or labels refuse the pods, or returns "".
func (p *placement) refusal(flavor *kueue.ResourceFlavor) string {
	if taints := p.untolerated(flavor); len(taints) > 0 {
		return fmt.Sprintf("has the taint %s, which the job does not tolerate", taints[0].ToString())
	}
	if keys := p.selectorClashes(flavor); len(keys) > 0 {
		key := keys[0]
		return fmt.Sprintf("has %s=%s, but the job's nodeSelector wants %s", key, flavor.Spec.NodeLabels[key], p.NodeSelector[key])
	}
	if !p.affinityAllows(flavor.Spec.NodeLabels) {
		return fmt.Sprintf("has %s, which the job's node affinity rules out", labelList(flavor.Spec.NodeLabels))
	}
	return ""
}

func (p *placement) untolerated(flavor *kueue.ResourceFlavor) []corev1.Taint {
	tolerations := slices.Concat(p.Tolerations, flavor.Spec.Tolerations)
	return slices.DeleteFunc(slices.Clone(flavor.Spec.NodeTaints), func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectPreferNoSchedule || corev1helpers.TolerationsTolerateTaint(logr.Discard(), tolerations, &taint, true)
	})
}

// selectorClashes looks only at the keys that the flavor declares, as Kueue does.
func (p *placement) selectorClashes(flavor *kueue.ResourceFlavor) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.NodeSelector)), func(key string) bool {
		value, declared := flavor.Spec.NodeLabels[key]
		return !declared || value == p.NodeSelector[key]
	})
}

// affinityAllows also looks only at the flavor's keys. A term that names none of them lets the flavor in.
func (p *placement) affinityAllows(nodeLabels map[string]string) bool {
	if p.Affinity == nil {
		return true
	}
	var terms []corev1.NodeSelectorTerm
	for _, term := range p.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		relevant := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(e corev1.NodeSelectorRequirement) bool {
			_, declared := nodeLabels[e.Key]
			return !declared
		})
		if len(relevant) == 0 {
			return true
		}
		terms = append(terms, corev1.NodeSelectorTerm{MatchExpressions: relevant})
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: nodeLabels}}
	matches, err := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: terms}).Match(node)
	return len(terms) == 0 || (matches && err == nil)
}

func (p *placement) asksForTopology() bool {
	t := p.Topology
	return t != nil && (t.Required != nil || t.Preferred != nil || t.Unconstrained != nil ||
		t.PodSetSliceRequiredTopology != nil || t.PodSetSliceSize != nil || len(t.PodsetSliceRequiredTopologyConstraints) > 0)
}

func (p *placement) topologyLevels() []string {
	levels := []string{ptr.Deref(p.Topology.Required, ""), ptr.Deref(p.Topology.Preferred, ""), ptr.Deref(p.Topology.PodSetSliceRequiredTopology, "")}
	for _, constraint := range p.Topology.PodsetSliceRequiredTopologyConstraints {
		levels = append(levels, constraint.Topology)
	}
	return slices.DeleteFunc(levels, func(level string) bool { return level == "" })
}

// topologyOf returns the name of a flavor's Topology, if it has one that Kueue heeds.
func (c *catalog) topologyOf(flavorName string) string {
	if flavor := c.Flavors[flavorName]; flavor != nil && flavor.Spec.TopologyName != nil && c.schedulesByTopology() {
		return string(*flavor.Spec.TopologyName)
	}
	return ""
}

func (c *catalog) schedulesByTopology() bool { return c.settings.Gate("TopologyAwareScheduling", true) }

// topologyRefusal words why topology-aware scheduling keeps a pod set off a flavor, or returns "".
func (q *queue) topologyRefusal(set *podSetDemand, group *kueue.ResourceGroup, flavorName string) string {
	topologyName := q.catalog.topologyOf(flavorName)
	switch asks := set.placement.asksForTopology() && q.catalog.schedulesByTopology(); {
	case !asks && topologyName != "" && !q.topologyOnly:
		return "is only for jobs that ask for a topology"
	case !asks:
		return ""
	case topologyName == "":
		if slices.ContainsFunc(set.named, func(name corev1.ResourceName) bool { return slices.Contains(group.CoveredResources, name) }) {
			return "has no topology, and the job asks for one"
		}
		return ""
	}
	topology := q.catalog.Topologies[topologyName]
	for _, level := range set.placement.topologyLevels() {
		if topology != nil && !slices.Contains(topology.Spec.Levels, kueue.TopologyLevel{NodeLabel: level}) {
			return fmt.Sprintf("has Topology %s, which lacks the level %s that the job asks for", topologyName, level)
		}
	}
	return ""
}

// refusal words why a flavor refuses a pod set, or returns "". A flavor that is not known refuses nothing.
func (q *queue) refusal(set *podSetDemand, group *kueue.ResourceGroup, flavorName string) string {
	flavor := q.catalog.Flavors[flavorName]
	if flavor == nil {
		return ""
	}
	if refusal := q.topologyRefusal(set, group, flavorName); refusal != "" {
		return refusal
	}
	return set.placement.refusal(flavor)
}

// refuses is refusal without the words. A nil cache is for use outside a run.
func (q *queue) refuses(set *podSetDemand, group *kueue.ResourceGroup, flavorName string, cache *demandCache) bool {
	flavor := q.catalog.Flavors[flavorName]
	if cache == nil || flavor == nil {
		return q.refusal(set, group, flavorName) != ""
	}
	key := placementOnFlavor{set.placement, flavorName}
	refused, known := cache.refused[key]
	if !known {
		refused = set.placement.refusal(flavor) != ""
		cache.refused[key] = refused
	}
	return refused || q.topologyRefusal(set, group, flavorName) != ""
}
