package cluster

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// Object is a pointer to a typed API object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Kind is a kind of object that a State holds. Its value is the API's name for it.
type Kind string

// The kinds that a State holds.
const (
	KindStack                 Kind = v1alpha1.KueueStackKind
	KindClusterQueue          Kind = "ClusterQueue"
	KindLocalQueue            Kind = "LocalQueue"
	KindResourceFlavor        Kind = "ResourceFlavor"
	KindCohort                Kind = "Cohort"
	KindTopology              Kind = "Topology"
	KindWorkloadPriorityClass Kind = "WorkloadPriorityClass"
	KindAdmissionCheck        Kind = "AdmissionCheck"
	KindWorkload              Kind = "Workload"
	KindNamespace             Kind = "Namespace"
	KindNode                  Kind = "Node"
	KindLimitRange            Kind = "LimitRange"
	KindRuntimeClass          Kind = "RuntimeClass"
	KindPriorityClass         Kind = "PriorityClass"
	KindDaemonSet             Kind = "DaemonSet"

	KindProvisioningRequest       Kind = "ProvisioningRequest"
	KindProvisioningRequestConfig Kind = "ProvisioningRequestConfig"
	KindMultiKueueConfig          Kind = "MultiKueueConfig"
	KindMultiKueueCluster         Kind = "MultiKueueCluster"

	// KindStaticPod is no kind of the API: it stands for the Pods that IsStaticPod is true of.
	KindStaticPod Kind = "StaticPod"
	// KindBoundPod is none either: it stands for the Pods that IsBoundPod is true of, in all namespaces.
	KindBoundPod Kind = "BoundPod"
	// KindScaleUp is none either: it stands for the Events that IsScaleUpEvent is true of.
	KindScaleUp Kind = "ScaleUp"
	// KindJobEvent is none either: it stands for the Events that IsJobEvent is true of.
	KindJobEvent Kind = "JobEvent"
	// KindQueuedDeployment is none either: it stands for the Deployments that NamesQueue is true of. It is one of the JobKinds.
	KindQueuedDeployment Kind = "QueuedDeployment"
	// KindJob matters for Jobs that name a queue, and for one that is asked about.
	KindJob Kind = "Job"
	// KindPod matters in phase Pending only, which includes gated Pods.
	KindPod Kind = "Pod"
	// KindEvent matters with reason FailedCreate only.
	KindEvent Kind = "Event"
	// KindDeployment matters for Kueue's controller and the operator only.
	KindDeployment Kind = "Deployment"
	// KindConfigMap matters for the one that a Controller names only.
	KindConfigMap Kind = "ConfigMap"
)

// KindInfo says how to read a kind from the API.
type KindInfo struct {
	Kind       Kind
	Resource   schema.GroupVersionResource
	Namespaced bool
	// AddOns has the APIs, of neither Kubernetes nor Kueue, without any of which there are no such objects.
	AddOns []schema.GroupVersion
	New    func() Object
}

// Kinds lists all that a State holds.
var Kinds = append([]KindInfo{
	clusterWide[v1alpha1.KueueStack](KindStack, v1alpha1.GroupVersion, "kueuestacks"),
	clusterWide[kueue.ClusterQueue](KindClusterQueue, kueue.SchemeGroupVersion, "clusterqueues"),
	namespaced[kueue.LocalQueue](KindLocalQueue, kueue.SchemeGroupVersion, "localqueues"),
	clusterWide[kueue.ResourceFlavor](KindResourceFlavor, kueue.SchemeGroupVersion, "resourceflavors"),
	clusterWide[kueue.Cohort](KindCohort, kueue.SchemeGroupVersion, "cohorts"),
	clusterWide[kueue.Topology](KindTopology, kueue.SchemeGroupVersion, "topologies"),
	clusterWide[kueue.WorkloadPriorityClass](KindWorkloadPriorityClass, kueue.SchemeGroupVersion, "workloadpriorityclasses"),
	clusterWide[kueue.AdmissionCheck](KindAdmissionCheck, kueue.SchemeGroupVersion, "admissionchecks"),
	clusterWide[kueue.ProvisioningRequestConfig](KindProvisioningRequestConfig, kueue.SchemeGroupVersion, "provisioningrequestconfigs"),
	clusterWide[kueue.MultiKueueConfig](KindMultiKueueConfig, kueue.SchemeGroupVersion, "multikueueconfigs"),
	clusterWide[kueue.MultiKueueCluster](KindMultiKueueCluster, kueue.SchemeGroupVersion, "multikueueclusters"),
	addOn(namespaced[ProvisioningRequestObject](KindProvisioningRequest, autoscalerVersion, "provisioningrequests")),
	clusterWide[corev1.Namespace](KindNamespace, corev1.SchemeGroupVersion, "namespaces"),
	clusterWide[corev1.Node](KindNode, corev1.SchemeGroupVersion, "nodes"),
	namespaced[corev1.LimitRange](KindLimitRange, corev1.SchemeGroupVersion, "limitranges"),
	clusterWide[nodev1.RuntimeClass](KindRuntimeClass, nodev1.SchemeGroupVersion, "runtimeclasses"),
	clusterWide[schedulingv1.PriorityClass](KindPriorityClass, schedulingv1.SchemeGroupVersion, "priorityclasses"),
	namespaced[appsv1.DaemonSet](KindDaemonSet, appsv1.SchemeGroupVersion, "daemonsets"),
	namespaced[corev1.Pod](KindStaticPod, corev1.SchemeGroupVersion, "pods"),
	namespaced[corev1.Pod](KindBoundPod, corev1.SchemeGroupVersion, "pods"),
	namespaced[appsv1.Deployment](KindDeployment, appsv1.SchemeGroupVersion, "deployments"),
	namespaced[corev1.ConfigMap](KindConfigMap, corev1.SchemeGroupVersion, "configmaps"),
	namespaced[kueue.Workload](KindWorkload, kueue.SchemeGroupVersion, "workloads"),
	namespaced[batchv1.Job](KindJob, batchv1.SchemeGroupVersion, "jobs"),
	namespaced[corev1.Pod](KindPod, corev1.SchemeGroupVersion, "pods"),
	namespaced[corev1.Event](KindEvent, corev1.SchemeGroupVersion, "events"),
	namespaced[corev1.Event](KindScaleUp, corev1.SchemeGroupVersion, "events"),
}, jobKindInfos()...)

type objectPointer[T any] interface {
	*T
	Object
}

func clusterWide[T any, P objectPointer[T]](kind Kind, version schema.GroupVersion, resource string) KindInfo {
	return KindInfo{Kind: kind, Resource: version.WithResource(resource), New: func() Object { return P(new(T)) }}
}

func namespaced[T any, P objectPointer[T]](kind Kind, version schema.GroupVersion, resource string) KindInfo {
	info := clusterWide[T, P](kind, version, resource)
	info.Namespaced = true
	return info
}

// Info returns the kind's entry in Kinds, or a zero one.
func (k Kind) Info() KindInfo {
	for _, info := range Kinds {
		if info.Kind == k {
			return info
		}
	}
	return KindInfo{}
}

// IsSupplementary is true of the kinds that only some answers need. Such an answer says itself that it lacks one.
func (k Kind) IsSupplementary() bool {
	switch k {
	case KindDaemonSet, KindStaticPod, KindBoundPod, KindScaleUp, KindJobEvent,
		KindProvisioningRequest, KindProvisioningRequestConfig, KindMultiKueueConfig, KindMultiKueueCluster:
		return true
	default:
		return k.IsOtherJob()
	}
}

// Reference names an object of this kind.
func (k Kind) Reference(namespace, name string) v1alpha1.ObjectReference {
	return v1alpha1.ObjectReference{APIVersion: k.Info().Resource.GroupVersion().String(), Kind: string(k), Namespace: namespace, Name: name}
}

// Access says whether a kind could be read.
type Access string

// Values of Access.
const (
	Readable  Access = ""
	Forbidden Access = "Forbidden"
	// NotServed means that the cluster has no such API, so no such objects.
	NotServed Access = "NotServed"
	// NotRecorded means that a snapshot is from a release that did not save the kind.
	NotRecorded Access = "NotRecorded"
	// NotRead means that a kind was left out, because the question did not seem to need it.
	NotRead Access = "NotRead"
)
