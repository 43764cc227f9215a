package cluster

import (
	"cmp"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// BoundPod is a Pod that takes room on a node: it is bound, and has neither succeeded nor failed.
type BoundPod struct {
	Namespace string
	Name      string
	// Owner is the Pod's controller, or its Deployment, or else the Pod itself.
	Owner Owner
	// Workload names the Pod's Workload, where Kueue or the author has written that on the Pod.
	Workload string
	// Requests includes one of the resource "pods".
	Requests Amounts
	// TAS says that topology-aware scheduling placed the Pod. Kueue then counts its Workload's assignment, and not the Pod.
	TAS         bool
	Terminating bool
}

// StaysWithNode is true of the pod of a DaemonSet and of a static pod, which no one can end to make room.
func (p *BoundPod) StaysWithNode() bool {
	return p.Owner.Kind == string(KindDaemonSet) || p.Owner.Kind == string(KindNode)
}

// NodeUsage is what the Pods on one node request.
type NodeUsage struct {
	// All is what kube-scheduler counts, and NonTAS the part that Kueue counts by Pod.
	All, NonTAS Amounts
	// Lasting is the part of NonTAS that stays with the node.
	Lasting Amounts
	// Pods is in order of namespace and name.
	Pods []*BoundPod
}

var noUsage = &NodeUsage{}

// UsageOn returns what the Pods on a node request. It is never nil, and means nothing unless KnowsBoundPods.
func (c *Catalog) UsageOn(node string) *NodeUsage { return cmp.Or(c.NodeUsage[node], noUsage) }

// KnowsBoundPods says whether the Pods on the nodes were read, in all namespaces.
func (c *Catalog) KnowsBoundPods() bool { return c.Knows(KindBoundPod) }

// IsBoundPod says whether a Pod takes room on a node.
func IsBoundPod(pod *corev1.Pod) bool { return pod.Spec.NodeName != "" && !hasEnded(pod) }

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// isTAS goes by the annotations that ask for a topology. Kueue adds one to the Pods of a job that asked for none.
func isTAS(pod *corev1.Pod) bool {
	return slices.ContainsFunc([]string{
		kueue.PodSetRequiredTopologyAnnotation, kueue.PodSetPreferredTopologyAnnotation, kueue.PodSetUnconstrainedTopologyAnnotation,
		kueue.PodSetSliceRequiredTopologyAnnotation, kueue.PodSetSliceRequiredTopologyConstraintsAnnotation,
	}, func(key string) bool {
		_, found := pod.Annotations[key]
		return found
	})
}

// PodRequests returns what a pod takes of a node, by Kubernetes' formula. That includes one of the resource "pods".
func PodRequests(spec *corev1.PodSpec) Amounts {
	requests := resourcehelper.PodRequests(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
	requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	return AmountsOf(requests)
}

func boundPodOf(from *corev1.Pod) *BoundPod {
	pod := &BoundPod{
		Namespace:   intern(from.Namespace),
		Name:        from.Name,
		Owner:       Owner{APIVersion: "v1", Kind: string(KindPod), Name: from.Name, UID: from.UID},
		Workload:    intern(cmp.Or(workloadNamedBy(from), PodGroupOf(from))),
		Requests:    PodRequests(&from.Spec),
		TAS:         isTAS(from),
		Terminating: from.DeletionTimestamp != nil,
	}
	if parent := parentOf(from); parent != nil {
		pod.Owner = Owner{parent.APIVersion, parent.Kind, intern(parent.Name), intern(parent.UID)}
	}
	return pod
}

func (s *State) putBoundPod(from *corev1.Pod) bool {
	name, node := nameOf(from), intern(from.Spec.NodeName)
	if !IsBoundPod(from) {
		return s.removeBoundPod(name)
	}
	if s.boundTo[name] != node {
		s.removeBoundPod(name)
	}
	pod, pods := boundPodOf(from), s.UsageOn(node).Pods
	i, found := findPod(pods, name)
	rest := pods[i:]
	if found {
		if reflect.DeepEqual(pods[i], pod) {
			return false
		}
		rest = rest[1:]
	}
	s.boundTo[Name{Namespace: pod.Namespace, Name: pod.Name}] = node
	s.setPodsOn(node, slices.Concat(pods[:i], []*BoundPod{pod}, rest))
	return true
}

func (s *State) removeBoundPod(name Name) bool {
	node, bound := s.boundTo[name]
	if !bound {
		return false
	}
	delete(s.boundTo, name)
	pods := s.UsageOn(node).Pods
	i, _ := findPod(pods, name)
	s.setPodsOn(node, slices.Concat(pods[:i], pods[i+1:]))
	return true
}

func findPod(pods []*BoundPod, name Name) (int, bool) {
	return slices.BinarySearchFunc(pods, name, func(pod *BoundPod, name Name) int {
		return cmp.Or(cmp.Compare(pod.Namespace, name.Namespace), cmp.Compare(pod.Name, name.Name))
	})
}

// setPodsOn sums afresh, since a sum that has saturated cannot be taken from.
func (s *State) setPodsOn(node string, pods []*BoundPod) {
	s.nodesChanged()
	if len(pods) == 0 {
		delete(s.NodeUsage, node)
		return
	}
	usage := &NodeUsage{Pods: pods}
	for _, pod := range pods {
		usage.All = usage.All.addAll(pod.Requests)
		if !pod.TAS {
			usage.NonTAS = usage.NonTAS.addAll(pod.Requests)
		}
		if !pod.TAS && pod.StaysWithNode() {
			usage.Lasting = usage.Lasting.addAll(pod.Requests)
		}
	}
	s.NodeUsage[node] = usage
}
