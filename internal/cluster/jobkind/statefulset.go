package jobkind

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

var statefulSetKind = Kind{
	Kind: "StatefulSet", Resource: appsv1.SchemeGroupVersion.WithResource("statefulsets"), Framework: "statefulset",
	Controller: "the StatefulSet controller", integration: statefulSets{},
}

type statefulSets struct{}

func (statefulSets) empty() Object { return &appsv1.StatefulSet{} }

// A StatefulSet replaces its pods within its one Workload, so its rollout needs no more quota.
func (statefulSets) status(object Object) Status {
	set := object.(*appsv1.StatefulSet)
	spec, state := &set.Spec, &set.Status
	replicas, rolling := ptr.Deref(spec.Replicas, 1), ptr.Deref(spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	status := replicated(&Rollout{
		InProgress: state.CurrentRevision != state.UpdateRevision && spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType &&
			state.UpdatedReplicas < replicas-ptr.Deref(rolling.Partition, 0),
		Replicas: replicas, Current: state.Replicas, Updated: state.UpdatedReplicas, Ready: state.ReadyReplicas,
		Partition: ptr.Deref(rolling.Partition, 0), Stale: state.ObservedGeneration < set.Generation,
		MaxUnavailable: max(1, scaled(rolling.MaxUnavailable, intstr.FromInt32(1), replicas, false)),
	}, spec.Template.Spec.PriorityClassName)
	status.Parts = []Part{{Name: mainPodSet, Wanted: replicas, Ready: state.ReadyReplicas, Active: state.Replicas}}
	// Kueue sets the priority of this Workload only when it makes it.
	status.Patches.PriorityClassLabel = false
	return status
}

func (statefulSets) reduce(object Object) Object {
	set := object.(*appsv1.StatefulSet).DeepCopy()
	set.Spec = appsv1.StatefulSetSpec{Replicas: set.Spec.Replicas, UpdateStrategy: set.Spec.UpdateStrategy, Template: onlyClass(&set.Spec.Template)}
	set.Status.Conditions = nil
	return set
}

func (statefulSets) childOf(object metav1.Object) (job string) {
	return controlledBy(object, "apps/v1", "StatefulSet")
}

func (statefulSets) submit(manifest *Manifest) (*Submission, error) {
	var set appsv1.StatefulSet
	s, err := submission(manifest, Checks{}), manifest.Decode(&set, everywhere)
	replicas := s.count(specPath.Child("replicas"), set.Spec.Replicas, 1)
	if s.add(mainPodSet, replicas, specPath.Child("template"), &set.Spec.Template); replicas == 0 {
		s.Obstacle = NoReplicas
	}
	return s, err
}
