package cluster

import (
	"maps"
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
)

// Put stores an object of one of the Kinds and ignores any other. The caller must not change the object
// afterwards. It reports whether anything that matters changed: the counters in a queue's status do not.
func (s *State) Put(object Object) bool {
	if pod, isPod := object.(*corev1.Pod); isPod {
		kind := KindPod
		if IsStaticPod(pod) {
			kind = KindStaticPod
		}
		bound := s.putBoundPod(pod)
		return s.PutAs(kind, pod) || bound
	}
	if deployment, is := object.(*appsv1.Deployment); is {
		if NamesQueue(deployment) {
			return s.PutAs(KindQueuedDeployment, deployment)
		}
		return s.putController(deployment)
	}
	if changed, isWork := s.putWork(object); isWork {
		return changed
	}
	stripBookkeeping(object)
	switch o := object.(type) {
	case *v1alpha1.KueueStack:
		return s.putStack(o)
	case *kueue.LocalQueue:
		return s.putLocalQueue(o)
	case *corev1.Node:
		return s.PutNode(nodeOf(o))
	}
	changed := s.putKueueObject(object) || s.putPlatformObject(object)
	if changed {
		s.catalogChanged()
	}
	return changed
}

// PutAs is Put for an object that was read as one kind. A Pod or a Deployment can be of several, each with a watch
// that may lag behind the others, so it is stored as that kind alone.
func (s *State) PutAs(kind Kind, object Object) bool {
	pod, isPod := object.(*corev1.Pod)
	switch {
	case kind.IsOtherJob():
		return s.putOtherJob(jobKinds[kind], object)
	case kind == KindDeployment:
		return s.putController(object.(*appsv1.Deployment))
	case !isPod:
		return s.Put(object)
	case kind == KindBoundPod:
		return s.putBoundPod(pod)
	case kind == KindStaticPod:
		return s.putStaticPod(pod)
	case pod.Status.Phase != corev1.PodPending || pod.DeletionTimestamp != nil:
		return s.Remove(KindPod, pod.Namespace, pod.Name)
	}
	return s.changeWork(pod.Namespace, func(w *Work) bool { return putRecord(w.Pods, pod.Name, podOf(pod)) })
}

// PutNode stores a node that is already trimmed, such as an edited copy in a simulation.
func (s *State) PutNode(node *Node) bool {
	if old := s.Nodes[node.Name]; old != nil && equality.Semantic.DeepEqual(old, node) {
		return false // The old record stays, so that a pointer stands for a content.
	}
	s.Nodes[node.Name] = node
	s.nodesChanged()
	return true
}

// putStack counts a change of status as a change, but not as one that calls for a new diagnosis:
// the diagnosis is what changes it.
func (s *State) putStack(stack *v1alpha1.KueueStack) bool {
	old := s.Stacks[stack.Name]
	if put(s.Stacks, stack.Name, stack, func(old *v1alpha1.KueueStack) bool { return same(old, stack, &old.Spec, &stack.Spec) }) {
		s.catalogChanged()
		return true
	}
	return !equality.Semantic.DeepEqual(&old.Status, &stack.Status)
}

// putLocalQueue does the same for conditions, which are shown but decide nothing.
func (s *State) putLocalQueue(queue *kueue.LocalQueue) bool {
	old := s.LocalQueues[nameOf(queue)]
	if put(s.LocalQueues, nameOf(queue), queue, func(old *kueue.LocalQueue) bool { return same(old, queue, &old.Spec, &queue.Spec) }) {
		s.catalogChanged()
		return true
	}
	return !reflect.DeepEqual(old.Status.Conditions, queue.Status.Conditions)
}

func (s *State) putKueueObject(object Object) bool {
	switch o := object.(type) {
	case *kueue.ClusterQueue:
		return put(s.ClusterQueues, o.Name, o, func(old *kueue.ClusterQueue) bool {
			return !s.Partial && same(old, o, &old.Spec, &o.Spec) && reflect.DeepEqual(old.Status.Conditions, o.Status.Conditions)
		})
	case *kueue.ResourceFlavor:
		return put(s.Flavors, o.Name, o, func(old *kueue.ResourceFlavor) bool { return same(old, o, &old.Spec, &o.Spec) })
	case *kueue.Cohort:
		return put(s.Cohorts, o.Name, o, func(old *kueue.Cohort) bool { return same(old, o, &old.Spec, &o.Spec) })
	case *kueue.Topology:
		return put(s.Topologies, o.Name, o, func(old *kueue.Topology) bool { return same(old, o, &old.Spec, &o.Spec) })
	case *kueue.WorkloadPriorityClass:
		return putRecord(s.WorkloadPriorityClasses, o.Name, o)
	case *kueue.AdmissionCheck:
		return putRecord(s.AdmissionChecks, o.Name, o)
	case *kueue.ProvisioningRequestConfig:
		return putRecord(s.ProvisioningRequestConfigs, o.Name, o)
	case *kueue.MultiKueueConfig:
		return putRecord(s.MultiKueueConfigs, o.Name, o)
	case *kueue.MultiKueueCluster:
		return putRecord(s.MultiKueueClusters, o.Name, o)
	}
	return false
}

func (s *State) putPlatformObject(object Object) bool {
	switch o := object.(type) {
	case *corev1.Namespace:
		return putRecord(s.Namespaces, o.Name, namespaceOf(o))
	case *appsv1.DaemonSet:
		return putRecord(s.DaemonSets, nameOf(o), daemonSetOf(o))
	case *schedulingv1.PriorityClass:
		return putRecord(s.PriorityClasses, o.Name, o)
	case *corev1.LimitRange:
		return s.requestsChangedIf(putRecord(s.LimitRanges, nameOf(o), o))
	case *nodev1.RuntimeClass:
		return s.requestsChangedIf(putRecord(s.RuntimeClasses, o.Name, o))
	case *corev1.ConfigMap:
		old, had := s.configFiles[nameOf(o)]
		s.configFiles[nameOf(o)] = o.Data
		return s.requestsChangedIf(!had || !maps.Equal(old, o.Data))
	}
	return false
}

func (s *State) putController(deployment *appsv1.Deployment) bool {
	if IsOperator(deployment) {
		return s.putOperator(deployment)
	}
	controller := ControllerOf(deployment)
	if controller == nil {
		return s.Remove(KindDeployment, deployment.Namespace, deployment.Name)
	}
	changed := s.requestsChangedIf(putRecord(s.Controllers, nameOf(deployment), controller))
	if changed {
		s.catalogChanged()
	}
	return changed
}

func (s *State) putWork(object Object) (changed, isWork bool) {
	switch o := object.(type) {
	case *kueue.Workload:
		return s.PutWorkload(WorkloadOf(o)), true
	case *batchv1.Job:
		return s.changeWork(o.Namespace, func(w *Work) bool { return w.putBatchJob(jobOf(o)) }), true
	case *ProvisioningRequestObject:
		return s.changeWork(o.Namespace, func(w *Work) bool { return putRecord(w.ProvisioningRequests, o.Name, provisioningRequestOf(o)) }), true
	case *corev1.Event:
		if IsScaleUpEvent(o) {
			return s.changeWork(o.Namespace, func(w *Work) bool { return putRecord(w.ScaleUps, o.Name, scaleUpOf(o)) }), true
		}
		if IsJobEvent(o) {
			return s.changeWork(o.Namespace, func(w *Work) bool { return putRecord(w.JobEvents, o.Name, jobEventOf(o)) }), true
		}
		if o.Reason != RefusalReason {
			return false, true
		}
		return s.changeWork(o.Namespace, func(w *Work) bool { return putRecord(w.Refusals, o.Name, refusalOf(o)) }), true
	}
	if kind := jobkind.For(object); KindOfJob(kind).IsOtherJob() {
		return s.putOtherJob(kind, object), true
	}
	return false, false
}

// PutWorkload stores a Workload that is already trimmed, such as an edited copy in a simulation.
func (s *State) PutWorkload(workload *Workload) bool {
	return s.changeWork(workload.Namespace, func(w *Work) bool {
		if s.TrimsFinished && workload.succeededOrFailed() {
			return w.putFinished(workload)
		}
		if old := w.Workloads[workload.Name]; old != nil && reflect.DeepEqual(old, workload) {
			return false
		}
		if w.Workloads[workload.Name] == nil {
			w.removeWorkload(workload.Name) // A finished one may have had the name.
		}
		w.Workloads[workload.Name] = workload
		return true
	})
}

// PutJob stores a job that is already trimmed.
func (s *State) PutJob(job *Job) bool {
	return s.changeWork(job.Namespace, func(w *Work) bool { return putRecord(w.Jobs, JobKey(job.Kind, job.Name), job) })
}

func (s *State) changeWork(namespace string, change func(*Work) bool) bool {
	work := s.Work[namespace]
	if work == nil {
		work = (&Work{}).clone()
	}
	if !change(work) {
		return false
	}
	s.revision++
	work.Revision = s.revision
	s.Work[namespace] = work
	if work.isEmpty() {
		delete(s.Work, namespace)
	}
	return true
}

// SetAccess records whether a kind could be read, and reports whether that is a change.
func (s *State) SetAccess(kind Kind, access Access) bool {
	if s.Unread[kind] == access {
		return false
	}
	s.Unread[kind] = access
	if access == Readable {
		delete(s.Unread, kind)
	}
	s.catalogChanged()
	return true
}

func (s *State) catalogChanged() {
	s.revision++
	s.Revision = s.revision
}

func (s *State) nodesChanged() {
	s.revision++
	s.NodesRevision = s.revision
}

func (s *State) requestsChangedIf(changed bool) bool {
	if changed {
		s.RequestsRevision++
		s.Settings = s.readSettings()
	}
	return changed
}

func put[K comparable, V any](into map[K]*V, key K, value *V, unchanged func(old *V) bool) bool {
	old := into[key]
	into[key] = value
	return old == nil || !unchanged(old)
}

func putRecord[K comparable, V any](into map[K]*V, key K, value *V) bool {
	return put(into, key, value, func(old *V) bool { return reflect.DeepEqual(old, value) })
}

// same compares what users write: metadata and spec. A generation that has not moved vouches for the spec.
func same[Spec any](a, b metav1.Object, specA, specB *Spec) bool {
	sameSpec := (a.GetGeneration() != 0 && a.GetGeneration() == b.GetGeneration() && a.GetResourceVersion() != b.GetResourceVersion()) ||
		(a.GetGeneration() == b.GetGeneration() && equality.Semantic.DeepEqual(specA, specB))
	return sameSpec && a.GetUID() == b.GetUID() && a.GetDeletionTimestamp().Equal(b.GetDeletionTimestamp()) &&
		maps.Equal(a.GetLabels(), b.GetLabels()) && maps.Equal(a.GetAnnotations(), b.GetAnnotations()) &&
		reflect.DeepEqual(a.GetOwnerReferences(), b.GetOwnerReferences())
}

func stripBookkeeping(object metav1.Object) {
	if object.GetManagedFields() != nil {
		object.SetManagedFields(nil)
	}
	// Even a delete that finds nothing is a write, and the object may be shared.
	if object.GetAnnotations()[corev1.LastAppliedConfigAnnotation] != "" {
		delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	}
}

func nameOf(object metav1.Object) Name {
	return Name{Namespace: object.GetNamespace(), Name: object.GetName()}
}
