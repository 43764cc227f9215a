package jobkind

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	admissionGate      = "kueue.x-k8s.io/admission"
	roleHashAnnotation = "kueue.x-k8s.io/role-hash"
)

var podKind = Kind{Kind: "Pod", Resource: corev1.SchemeGroupVersion.WithResource("pods"), Framework: "pod", Controller: "the kubelet", integration: pods{}}

type pods struct{}

func (pods) empty() Object { return &corev1.Pod{} }

func (pods) status(object Object) Status {
	pod := object.(*corev1.Pod)
	gated := slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: admissionGate})
	return Status{
		Suspended: gated, Active: pod.Status.Phase == corev1.PodRunning, PriorityClass: pod.Spec.PriorityClassName,
		Finished: pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
		Parts:    []Part{unreported(mainPodSet, 1)}, Patches: Patches{QueueLabel: gated, PriorityClassLabel: gated},
	}
}

func (pods) reduce(object Object) Object {
	pod := object.(*corev1.Pod).DeepCopy()
	pod.Spec = corev1.PodSpec{PriorityClassName: pod.Spec.PriorityClassName, SchedulingGates: pod.Spec.SchedulingGates}
	pod.Status = corev1.PodStatus{Phase: pod.Status.Phase}
	return pod
}

func (pods) childOf(metav1.Object) (job string) { return "" }

func (pods) submit(manifest *Manifest) (*Submission, error) {
	var pod corev1.Pod
	s, err := submission(manifest, Checks{}), manifest.Decode(&pod, everywhere)
	s.add(mainPodSet, 1, nil, &corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec})
	return s, err
}

// Role is the Pods of a group that Kueue puts in one pod set.
type Role struct {
	Name string
	// First is the index of the Pod that gives the pod set its template.
	First int
	Count int32
}

// RolesOf sorts the Pods of a group into roles. It stops once there are more than MaxPodSets.
// Kueue names a role by a hash of what the API server has made of the Pod. That is not known beforehand, so a role is
// named after its first Pod, unless the Pod states the hash.
func RolesOf(group []*corev1.PodTemplateSpec) []Role {
	var (
		roles  []Role
		shapes []corev1.PodTemplateSpec
	)
	for i, pod := range group {
		shape := roleShape(pod)
		at := slices.IndexFunc(shapes, func(other corev1.PodTemplateSpec) bool { return equality.Semantic.DeepEqual(shape, other) })
		if at < 0 {
			name := cmp.Or(shape.Name, pod.Name)
			if len(validation.IsDNS1123Label(name)) > 0 || slices.ContainsFunc(roles, func(r Role) bool { return r.Name == name }) {
				name = fmt.Sprintf("role-%d", len(roles)+1)
			}
			at, roles, shapes = len(roles), append(roles, Role{Name: name, First: i}), append(shapes, shape)
		}
		if roles[at].Count++; len(roles) > MaxPodSets {
			break
		}
	}
	return roles
}

// roleShape keeps what Kueue's hash covers.
func roleShape(pod *corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	if hash, stated := pod.Annotations[roleHashAnnotation]; stated {
		return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Name: hash}}
	}
	spec := &pod.Spec
	shape := corev1.PodSpec{
		InitContainers: containerShapes(spec.InitContainers), Containers: containerShapes(spec.Containers),
		NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations, TopologySpreadConstraints: spec.TopologySpreadConstraints,
		RuntimeClassName: spec.RuntimeClassName, PriorityClassName: spec.PriorityClassName, Overhead: spec.Overhead, ResourceClaims: spec.ResourceClaims,
	}
	if spec.Resources != nil {
		shape.Resources = new(requested(spec.Resources))
	}
	return corev1.PodTemplateSpec{Spec: shape}
}

func containerShapes(containers []corev1.Container) (shapes []corev1.Container) {
	for i := range containers {
		shapes = append(shapes, corev1.Container{Ports: containers[i].Ports, Resources: requested(&containers[i].Resources)})
	}
	return shapes
}

// requested applies the API server's rule that a limit is also the request, unless there is one.
func requested(resources *corev1.ResourceRequirements) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: overlaid(resources.Limits, resources.Requests)}
}
