// Package stacktest builds the stacks and clusters on which unit tests decide.
package stacktest

import (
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

// State returns a cluster with copies of the objects, in which each ClusterQueue is active.
func State(objects ...cluster.Object) *cluster.State {
	state := cluster.NewState()
	Put(state, objects...)
	return state
}

// Put adds copies of objects to a cluster, and makes each ClusterQueue active.
func Put(state *cluster.State, objects ...cluster.Object) {
	for _, object := range objects {
		object = object.DeepCopyObject().(cluster.Object)
		if queue, isQueue := object.(*kueue.ClusterQueue); isQueue {
			queue.Status.Conditions = []metav1.Condition{{Type: kueue.ClusterQueueActive, Status: metav1.ConditionTrue}}
		}
		state.Put(object)
	}
}

// Namespace returns a namespace with labels that are given as key, value, key, value.
func Namespace(name string, labels ...string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: pairs(labels)}}
}

// Node returns a Ready node of 8 cpu and 32Gi, with labels that are given as key, value, key, value.
func Node(name string, labels ...string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: pairs(labels)},
		Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("8"), corev1.ResourceMemory: resource.MustParse("32Gi")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

func pairs(list []string) map[string]string {
	labels := map[string]string{}
	for i := 0; i+1 < len(list); i += 2 {
		labels[list[i]] = list[i+1]
	}
	return labels
}
