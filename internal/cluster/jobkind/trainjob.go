package jobkind

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

const runtimeNotSupported = "TrainingRuntimeNotSupported"

var trainerVersion = schema.GroupVersion{Group: "trainer.kubeflow.org", Version: "v1alpha1"}

var trainJobKind = Kind{
	Kind: "TrainJob", Resource: trainerVersion.WithResource("trainjobs"), Framework: "trainer.kubeflow.org/trainjob", Controller: "Kubeflow Trainer",
	RefusalEvents: []string{"TrainJobResourcesCreationFailed"}, SuspendField: suspend, HasChildJobs: true, integration: trainJobs{},
}

type trainJob = custom[trainJobSpec, trainJobStatus]

type trainJobSpec struct {
	Suspend bool `json:"suspend,omitempty"`
}

type trainJobStatus struct {
	Conditions conditions  `json:"conditions,omitempty"`
	Jobs       []jobCounts `json:"jobsStatus,omitempty"`
}

type trainJobs struct{}

func (trainJobs) empty() Object { return &trainJob{} }

// The pod sets are in the runtime, so the parts come from the status, in no order. The JobSet of the same name knows more.
// Tolerations could be set in runtimePatches, but there they and those of a flavor replace each other.
func (trainJobs) status(object Object) Status {
	job := object.(*trainJob)
	status := suspendable(job.Spec.Suspend, suspend)
	status.Finished, status.CountsJobs = job.Status.Conditions.anyTrue("Complete", "Failed"), true
	status.Refusal = job.Status.Conditions.refusal(condition{Type: "Failed", Status: "True", Reason: runtimeNotSupported})
	status.Unacknowledged = len(job.Status.Jobs) == 0
	for _, jobs := range job.Status.Jobs {
		status.Active = status.Active || jobs.Active > 0
		// Trainer allows only one Job for the trainer and for each initializer.
		status.Parts = append(status.Parts, Part{
			Name: jobs.Name, Wanted: max(1, jobs.Ready+jobs.Succeeded, jobs.Active), Ready: jobs.Ready, Active: jobs.Active, Succeeded: jobs.Succeeded,
		})
	}
	slices.SortFunc(status.Parts, func(a, b Part) int { return cmp.Compare(a.Name, b.Name) })
	return status
}

func (trainJobs) reduce(object Object) Object {
	job := object.(*trainJob).clone()
	job.Status.Conditions.dropMessages(runtimeNotSupported)
	return job
}

// Only the JobSet names the TrainJob.
func (trainJobs) childOf(object metav1.Object) (job string) {
	return controlledBy(object, "trainer.kubeflow.org/v1alpha1", "TrainJob")
}

type writtenTrainJob struct {
	RuntimeRef RuntimeRef `json:"runtimeRef"`
	Trainer    struct {
		Nodes        *int32                       `json:"numNodes"`
		Resources    *corev1.ResourceRequirements `json:"resourcesPerNode"`
		ProcsPerNode json.RawMessage              `json:"numProcPerNode"`
		Image        string                       `json:"image"`
		Command      []string                     `json:"command"`
		Args         []string                     `json:"args"`
		Env          []corev1.EnvVar              `json:"env"`
	} `json:"trainer"`
	Patches []struct {
		Runtime struct {
			Template struct {
				Spec struct {
					Jobs []replicatedJob `json:"replicatedJobs"`
				} `json:"spec"`
			} `json:"template"`
		} `json:"trainingRuntimeSpec"`
	} `json:"runtimePatches"`
	// These are what older releases of Trainer had in the place of runtimePatches.
	PodTemplateOverrides json.RawMessage `json:"podTemplateOverrides"`
	PodSpecOverrides     json.RawMessage `json:"podSpecOverrides"`
}

func (trainJobs) submit(manifest *Manifest) (*Submission, error) {
	var job written[writtenTrainJob]
	s, err := submission(manifest, Checks{SliceSize: true}), manifest.Decode(&job, within("spec.runtimeRef.", "spec.trainer."))
	s.serviceName(manifest, "Kubeflow Trainer", validation.DNS1035LabelMaxLength)
	spec, path := &job.Spec, specPath.Child("runtimeRef")
	s.count(specPath.Child("trainer", "numNodes"), spec.Trainer.Nodes, 1)
	for name, value := range map[string]json.RawMessage{"podTemplateOverrides": spec.PodTemplateOverrides, "podSpecOverrides": spec.PodSpecOverrides} {
		if value != nil {
			s.refuse(Always, specPath.Child(name), "is from before Trainer 2.2, and cannot be judged: use runtimePatches, or ask about the job once it is submitted")
		}
	}
	ref := spec.RuntimeRef.withDefaults()
	switch {
	case ref.Name == "":
		s.refuse(Always, path.Child("name"), "is not set: name a runtime")
	case ref.APIGroup != trainerVersion.Group:
		s.refuse(Always, path.Child("apiGroup"), "%.80q is not supported: use %s", ref.APIGroup, trainerVersion.Group)
	case !IsRuntime(trainerVersion.String(), ref.Kind):
		s.refuse(Always, path.Child("kind"), "%.80q is not supported: use %s or %s", ref.Kind, clusterRuntimeKind, namespacedRuntimeKind)
	case manifest.Runtime == nil:
		s.NeedsRuntime = &ref
	default:
		s.addRuntime(manifest.Runtime, spec)
	}
	return s, err
}
