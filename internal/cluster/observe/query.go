package observe

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// +kubebuilder:rbac:groups=kueuestack.io,resources=kueuestacks,verbs=list;watch
// +kubebuilder:rbac:groups=kueue.x-k8s.io,resources=admissionchecks;clusterqueues;cohorts;localqueues;resourceflavors;topologies;workloadpriorityclasses;workloads,verbs=list;watch
// +kubebuilder:rbac:groups=kueue.x-k8s.io,resources=multikueueclusters;multikueueconfigs;provisioningrequestconfigs,verbs=list;watch
// +kubebuilder:rbac:groups=autoscaling.x-k8s.io,resources=provisioningrequests,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=events;limitranges;namespaces;nodes;pods,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=kueue-manager-config,verbs=list;watch
// +kubebuilder:rbac:groups=apps,resources=daemonsets;deployments,verbs=list;watch
// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=list;watch
// +kubebuilder:rbac:groups=node.k8s.io,resources=runtimeclasses,verbs=list;watch
// +kubebuilder:rbac:groups=scheduling.k8s.io,resources=priorityclasses,verbs=list;watch

// controllerLabel is on Kueue's Deployment, whether the chart or the manifests made it and whatever it is named.
const controllerLabel = "control-plane=controller-manager"

// notReplicated leaves out the pods of DaemonSets, StatefulSets and Deployments. No selector matches just static pods.
const notReplicated = "!" + appsv1.ControllerRevisionHashLabelKey + ",!" + appsv1.DefaultDeploymentUniqueLabelKey

const takesRoom = "spec.nodeName!=,status.phase!=" + string(corev1.PodSucceeded) + ",status.phase!=" + string(corev1.PodFailed)

// mayBeFromAutoscaler rules out the busy sources. A selector has no "or", and each query of Events is a scan of etcd.
const mayBeFromAutoscaler = "involvedObject.kind=Pod,source!=kubelet,source!=" + corev1.DefaultSchedulerName

// mayRefuseJob rules out the Events about Kubernetes' own kinds and Workloads, which are most.
const mayRefuseJob = "type=Warning,involvedObject.apiVersion!=v1,involvedObject.apiVersion!=apps/v1,involvedObject.apiVersion!=batch/v1,involvedObject.kind!=Workload"

// IsLarge is true of the kinds that can have so many objects that a list should come from the API server's cache.
func IsLarge(kind cluster.Kind) bool {
	return kind == cluster.KindWorkload || kind == cluster.KindJob || kind == cluster.KindBoundPod || kind == cluster.KindNode
}

// Query selects objects of one kind.
type Query struct {
	Kind cluster.Kind
	// Namespace is ignored for a cluster-scoped kind. Empty means all.
	Namespace string
	// Labels and Fields are selectors, as kubectl takes them.
	Labels string
	Fields string
	// Cached lets the API server answer in one piece from its cache, which may lag by a moment. Without it, many
	// servers decode every object of the namespace or the cluster from etcd, however few the selectors match.
	// If the cache fails, List starts again in pages, so an object may come twice.
	Cached bool

	// keep narrows the query where no selector can.
	keep func(cluster.Object) bool
}

// Relevant returns the query for those objects of a kind that bear on the jobs of a namespace, or of all if it is empty.
// It is not for ConfigMaps: see ConfigOf.
func Relevant(kind cluster.Kind, namespace string) Query {
	query := Query{Kind: kind, Namespace: namespace}
	switch kind {
	case cluster.KindNamespace:
		if namespace != "" {
			query.Fields = named(namespace)
		}
	case cluster.KindDeployment:
		query.Namespace, query.Labels = "", controllerLabel
	case cluster.KindDaemonSet:
		query.Namespace = ""
	case cluster.KindStaticPod:
		query.Namespace, query.Labels, query.keep = metav1.NamespaceSystem, notReplicated, cluster.IsStaticPod
	case cluster.KindBoundPod:
		query.Namespace, query.Fields = "", takesRoom
	case cluster.KindScaleUp:
		query.Fields, query.keep = mayBeFromAutoscaler, cluster.IsScaleUpEvent
	case cluster.KindJob:
		query.Labels = cluster.QueueLabel
	case cluster.KindPod:
		query.Fields, query.keep = "status.phase="+string(corev1.PodPending), cluster.HasKueueLabel
	case cluster.KindEvent:
		query.Fields = "reason=" + cluster.RefusalReason
	case cluster.KindJobEvent:
		query.Fields, query.keep = mayRefuseJob, cluster.IsJobEvent
	case cluster.KindQueuedDeployment:
		query.keep = cluster.NamesQueue
	default:
		if kind.IsOtherJob() {
			query.Labels = cluster.QueueLabel
		}
	}
	return query
}

// ConfigOf returns the query for the ConfigMap that a controller mounts. It asks by name, so that a role can
// grant this one ConfigMap and no other.
func ConfigOf(controller *cluster.Controller) Query {
	return Query{Kind: cluster.KindConfigMap, Namespace: controller.Namespace, Fields: named(controller.ConfigMap)}
}

func (q *Query) keeps(object cluster.Object) bool { return q.keep == nil || q.keep(object) }

func named(name string) string { return fields.OneTermEqualSelector("metadata.name", name).String() }
