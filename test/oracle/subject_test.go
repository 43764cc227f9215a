package oracle

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

func (g generator) subject(localQueue, runtimeClass string) *kueue.Workload {
	workload := ct.Workload(namespace, "subject", localQueue, 1, "cpu=1")
	workload.Spec.PodSets = nil
	for i := range pick(g, 1, 1, 2, 3) {
		set := kueue.PodSet{Name: kueue.PodSetReference(fmt.Sprint("set-", i)), Count: pick[int32](g, 0, 1, 1, 1, 1, 2, 2, 3, 5)}
		set.Template.Spec = g.pod(runtimeClass)
		workload.Spec.PodSets = append(workload.Spec.PodSets, set)
	}
	sets := workload.Spec.PodSets
	// Kueue allows minCount on one pod set only.
	switch set := &sets[g.IntN(len(sets))]; {
	case set.Count > 1 && g.oneIn(2):
		set.MinCount = new(1 + g.Int32N(set.Count-1))
	case set.Count > 1 && g.oneIn(4):
		workload.Status.ReclaimablePods = []kueue.ReclaimablePod{{Name: set.Name, Count: 1 + g.Int32N(set.Count)}}
	}
	return workload
}

func (g generator) pod(runtimeClass string) corev1.PodSpec {
	pod := corev1.PodSpec{Containers: []corev1.Container{g.container()}}
	if g.oneIn(5) {
		pod.Containers = append(pod.Containers, g.container())
	}
	for range pick(g, 0, 0, 0, 1, 2, 3) {
		container := g.container()
		container.RestartPolicy = pick(g, nil, new(corev1.ContainerRestartPolicyAlways))
		pod.InitContainers = append(pod.InitContainers, container)
	}
	if g.oneIn(12) {
		pod.Resources = pick(g, &corev1.ResourceRequirements{Requests: ct.Resources("cpu=3")}, &corev1.ResourceRequirements{Limits: ct.Resources("memory=4Gi")})
	}
	if g.oneIn(10) {
		pod.RuntimeClassName, pod.Overhead = &runtimeClass, pick(g, nil, g.requests())
	}
	for range g.IntN(3) {
		pod.Tolerations = append(pod.Tolerations, g.toleration())
	}
	if g.oneIn(6) {
		pod.NodeSelector = pick(g, map[string]string{"zone": "1"}, map[string]string{"zone": "2", "other": "x"}, map[string]string{"arch": "arm"})
	}
	if g.oneIn(6) {
		pod.Affinity = g.affinity()
	}
	return pod
}

func (g generator) container() corev1.Container {
	container := corev1.Container{Name: fmt.Sprint("c-", g.Uint32())}
	switch requests := g.requests(); g.IntN(40) {
	case 0:
		container.Resources = corev1.ResourceRequirements{Requests: requests, Limits: g.requests()}
	case 1, 2, 3, 4, 5:
		container.Resources.Limits = requests
	case 6, 7:
	default:
		container.Resources.Requests = requests
	}
	return container
}

func (g generator) requests() corev1.ResourceList {
	requests := corev1.ResourceList{}
	for _, r := range []struct {
		name    corev1.ResourceName
		percent int
	}{{corev1.ResourceCPU, 90}, {corev1.ResourceMemory, 70}, {gpu, 30}, {slice, 4}, {ignored, 3}} {
		if g.IntN(100) < r.percent {
			requests[r.name] = g.amount(r.name, 3)
		}
	}
	if g.oneIn(150) {
		return ct.Resources(pick(g, "memory=4E", "memory=1e30", "cpu=5P", "cpu=1e30", "cpu=100u", "memory=100m"))
	}
	return requests
}

func (g generator) toleration() corev1.Toleration {
	return pick(g,
		corev1.Toleration{Operator: corev1.TolerationOpExists},
		corev1.Toleration{Key: "spot", Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
		corev1.Toleration{Key: "reserved", Value: pick(g, "true", "false")},
	)
}

func (g generator) affinity() *corev1.Affinity {
	if g.oneIn(8) {
		return pick(g, &corev1.Affinity{}, &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}})
	}
	terms := make([]corev1.NodeSelectorTerm, 1+g.IntN(2))
	for i := range terms {
		for range g.IntN(3) {
			terms[i].MatchExpressions = append(terms[i].MatchExpressions, pick(g,
				corev1.NodeSelectorRequirement{Key: "zone", Operator: pick(g, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn, corev1.NodeSelectorOpGt), Values: []string{"1"}},
				corev1.NodeSelectorRequirement{Key: pick(g, "arch", "other"), Operator: pick(g, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)},
			))
		}
	}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
	}}
}

func (g generator) limitRange() corev1.LimitRange {
	item := corev1.LimitRangeItem{Type: pick(g, corev1.LimitTypeContainer, corev1.LimitTypeContainer, corev1.LimitTypePod)}
	if item.Type == corev1.LimitTypeContainer {
		item.DefaultRequest = ct.Resources(pick(g, "cpu=1", "memory=1Gi"))
		item.Default = pick(g, nil, ct.Resources("cpu=3 memory=3Gi"))
	}
	item.Max, item.Min = pick(g, nil, ct.Resources("cpu=3")), pick(g, nil, nil, ct.Resources("cpu=1"))
	return corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "limits"}, Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}},
	}
}
