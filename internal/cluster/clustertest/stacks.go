package clustertest

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
)

// Decode reads YAML into a new T, and fails the test on a field that T lacks.
func Decode[T any](t testing.TB, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatalf("decoding %s: %v", text, err)
	}
	return value
}

// Stack returns a stack with a spec that is written in YAML. It has no defaults.
func Stack(t testing.TB, name, spec string) *v1alpha1.KueueStack {
	t.Helper()
	return &v1alpha1.KueueStack{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: *Decode[v1alpha1.KueueStackSpec](t, spec)}
}

// Apply adds copies of rendered objects to a cluster, and makes each ClusterQueue active.
func Apply(state *cluster.State, objects ...cluster.Object) {
	for _, object := range objects {
		object = object.DeepCopyObject().(cluster.Object)
		if queue, isQueue := object.(*kueue.ClusterQueue); isQueue {
			queue.Status.Conditions = []metav1.Condition{{Type: kueue.ClusterQueueActive, Status: metav1.ConditionTrue}}
		}
		state.Put(object)
	}
}

// Node returns a Ready node of 8 cpu and 32Gi, with labels that are given as key, value, key, value.
func Node(name string, labels ...string) *corev1.Node {
	set := map[string]string{}
	for pair := range slices.Chunk(labels, 2) {
		set[pair[0]] = pair[1]
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: set},
		Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("8"), corev1.ResourceMemory: resource.MustParse("32Gi")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}
