// Package jobkind says what is particular to each kind of job that Kueue integrates, in one file for each. It has no
// client and imports no module of a job's controller. A kind that is not listed is still explained, through its Workload.
package jobkind

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is a pointer to a typed API object.
type Object interface {
	metav1.Object
	runtime.Object
}

// integration is what the file of each kind provides. Its methods take only what its own empty has made.
type integration interface {
	empty() Object
	// status says what the job's controller reports, and which patches the job accepts now.
	status(Object) Status
	// reduce returns a copy with only the metadata and what status reads.
	reduce(Object) Object
	// childOf names the job of this kind that a Job, a Pod or another object was made for, if any.
	childOf(metav1.Object) (job string)
	// submit returns the pod sets that Kueue would see in a manifest.
	submit(*Manifest) (*Submission, error)
}

// Queuing says what gets a Workload.
type Queuing int

// Values of Queuing.
const (
	// AsAWhole is one Workload for the job.
	AsAWhole Queuing = iota
	// ByPod is one Workload for each Pod.
	ByPod
	// ByGroup is one Workload for each leader and its workers.
	ByGroup
)

// Kind is one kind of job.
type Kind struct {
	// Kind is the API's name for it.
	Kind     string
	Resource schema.GroupVersionResource
	// Framework is the kind's name in integrations.frameworks of Kueue's configuration. It is empty for a CronJob, and for
	// a kind that Kueue can take only as an external framework.
	Framework string
	// Controller names the program that makes the job's pods, as it would stand in a sentence.
	Controller string
	Queuing    Queuing
	// RefusalEvents has the reasons of the Events by which the controller refuses a job without changing its status.
	RefusalEvents []string
	// SuspendField is the path of the field by which Kueue holds a custom resource back. It is empty for a batch Job,
	// which the State holds, and for the kinds whose Pods Kueue gates.
	SuspendField []string
	// HasChildJobs says that the pods come from batch Jobs that are named OWNER-PODSET-INDEX.
	HasChildJobs bool

	integration integration
}

var (
	suspend   = []string{"spec", "suspend"}
	runPolicy = []string{"spec", "runPolicy", "suspend"}
)

// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets,verbs=list;watch
// +kubebuilder:rbac:groups=jobset.x-k8s.io,resources=jobsets,verbs=list;watch
// +kubebuilder:rbac:groups=kubeflow.org,resources=jaxjobs;mpijobs;paddlejobs;pytorchjobs;tfjobs;xgboostjobs,verbs=list;watch
// +kubebuilder:rbac:groups=leaderworkerset.x-k8s.io,resources=leaderworkersets,verbs=list;watch
// +kubebuilder:rbac:groups=ray.io,resources=rayclusters;rayjobs;rayservices,verbs=list;watch
// +kubebuilder:rbac:groups=sparkoperator.k8s.io,resources=sparkapplications,verbs=list;watch
// +kubebuilder:rbac:groups=trainer.kubeflow.org,resources=trainjobs,verbs=list;watch
// +kubebuilder:rbac:groups=workload.codeflare.dev,resources=appwrappers,verbs=list;watch

// Watched lists the kinds that are read beside Jobs and Pods. A kind comes before those that its controller makes.
var Watched = []Kind{
	appWrapperKind, trainJobKind, jobSetKind, leaderWorkerSetKind, rayJobKind, rayServiceKind, rayClusterKind,
	mpiJobKind, jaxJobKind, paddleJobKind, pyTorchJobKind, tfJobKind, xgBoostJobKind, sparkApplicationKind,
	deploymentKind, statefulSetKind,
}

// Kinds lists every kind.
var Kinds = slices.Concat(Watched, []Kind{cronJobKind, jobKind, podKind})

var byName = func() map[schema.GroupKind]Kind {
	all := map[schema.GroupKind]Kind{}
	for _, kind := range Kinds {
		all[schema.GroupKind{Group: kind.Resource.Group, Kind: kind.Kind}] = kind
	}
	return all
}()

// Of returns the zero Kind for one that is not listed.
func Of(apiVersion, kind string) Kind {
	return byName[schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()]
}

// For returns the kind of an object that New has made, or the zero Kind.
func For(object Object) Kind {
	// Objects of the built-in kinds come without their kind, and those of Kubeflow share a type.
	stated := object.GetObjectKind().GroupVersionKind().Kind
	for _, kind := range Kinds {
		if (stated == "" || stated == kind.Kind) && reflect.TypeOf(kind.integration.empty()) == reflect.TypeOf(object) {
			return kind
		}
	}
	return Kind{}
}

// IsListed says whether Kueue has an integration of its own for a kind.
func IsListed(apiVersion, kind string) bool { return Of(apiVersion, kind).Framework != "" }

// APIVersion returns the version in which the kind is read.
func (k Kind) APIVersion() string { return k.Resource.GroupVersion().String() }

// New returns an object to decode JSON into. That of a built-in kind has its type from k8s.io/api. That of a custom
// resource has only the fields that Status reads.
func (k Kind) New() Object {
	object := k.integration.empty()
	object.GetObjectKind().SetGroupVersionKind(k.Resource.GroupVersion().WithKind(k.Kind))
	return object
}

// Reduce returns a copy of an object from New that gives the same Status. Beside the metadata, which it leaves as it
// is, the only free text in it is a controller's refusal.
func (k Kind) Reduce(object Object) Object {
	reduced := k.integration.reduce(object)
	reduced.GetObjectKind().SetGroupVersionKind(k.Resource.GroupVersion().WithKind(k.Kind))
	return reduced
}

// IsSuspended says whether a job is held back. For a kind that is not listed, it tries the usual fields.
func IsSuspended(job *unstructured.Unstructured) bool {
	for _, field := range [][]string{Of(job.GetAPIVersion(), job.GetKind()).SuspendField, suspend, runPolicy} {
		if suspended, _, _ := unstructured.NestedBool(job.Object, field...); suspended {
			return true
		}
	}
	return false
}
