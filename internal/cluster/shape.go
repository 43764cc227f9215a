package cluster

import (
	"encoding/json"
	"unique"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// Shape is all that Kueue looks at in a Workload's pod sets: counts, resources and placement.
// Equal shapes compare equal with ==. It is held encoded and interned, which makes it a tenth the size of the
// pod specs and free for every Workload after the first.
type Shape struct {
	encoded unique.Handle[string]
}

// ShapeOf returns the shape of pod sets, less their reclaimable pods.
func ShapeOf(podSets []kueue.PodSet, reclaimable []kueue.ReclaimablePod) Shape {
	trimmed := make([]kueue.PodSet, len(podSets))
	for i := range podSets {
		set := &podSets[i]
		trimmed[i] = kueue.PodSet{
			Name:            set.Name,
			Count:           remainingPods(set, reclaimable),
			MinCount:        set.MinCount,
			TopologyRequest: set.TopologyRequest,
			Template:        corev1.PodTemplateSpec{Spec: TrimPodSpec(&set.Template.Spec)},
		}
	}
	encoded, err := json.Marshal(trimmed)
	if err != nil {
		panic(err) // These types hold nothing that JSON cannot.
	}
	return Shape{unique.Make(string(encoded))}
}

// PodSets decodes the shape into pod sets that the caller may change.
func (s Shape) PodSets() []kueue.PodSet {
	var podSets []kueue.PodSet
	if err := json.Unmarshal([]byte(s.String()), &podSets); err != nil {
		panic(err) // Only ShapeOf writes it.
	}
	return podSets
}

// String returns the encoding, which is the same for equal shapes.
func (s Shape) String() string {
	if s == (Shape{}) {
		return "[]"
	}
	return s.encoded.Value()
}

// Equal is ==, for go-cmp.
func (s Shape) Equal(other Shape) bool { return s == other }

// TrimPodSpec keeps only the fields that bear on admission. What it returns holds no image, command or env.
func TrimPodSpec(spec *corev1.PodSpec) corev1.PodSpec {
	trimmed := corev1.PodSpec{
		InitContainers:   trimContainers(spec.InitContainers),
		Containers:       trimContainers(spec.Containers),
		Resources:        spec.Resources,
		Overhead:         spec.Overhead,
		RuntimeClassName: spec.RuntimeClassName,
		ResourceClaims:   spec.ResourceClaims,
		NodeSelector:     spec.NodeSelector,
		Tolerations:      spec.Tolerations,
	}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		if required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
			trimmed.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
		}
	}
	return trimmed
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	var trimmed []corev1.Container
	for i := range containers {
		container := &containers[i]
		trimmed = append(trimmed, corev1.Container{Name: container.Name, Resources: container.Resources, RestartPolicy: container.RestartPolicy})
	}
	return trimmed
}

func remainingPods(set *kueue.PodSet, reclaimable []kueue.ReclaimablePod) int32 {
	for _, done := range reclaimable {
		if done.Name == set.Name {
			return max(0, set.Count-done.Count)
		}
	}
	return set.Count
}
