package jobkind

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	submitterPodSet = "submitter"
	// The submission modes in which Kueue counts a submitter. The first is the default.
	submitByJob     = "K8sJobMode"
	submitBySidecar = "SidecarMode"
)

var rayJobKind = Kind{
	Kind: "RayJob", Resource: rayVersion.WithResource("rayjobs"), Framework: "ray.io/rayjob", Controller: kubeRay,
	SuspendField: suspend, integration: rayJobs{},
}

type rayJob = custom[rayJobSpec, rayJobStatus]

type rayJobSpec struct {
	Suspend         bool              `json:"suspend,omitempty"`
	SubmissionMode  string            `json:"submissionMode,omitempty"`
	ClusterSelector map[string]string `json:"clusterSelector,omitempty"`
	Cluster         *rayClusterSpec   `json:"rayClusterSpec,omitempty"`
	Submitter       *podClass         `json:"submitterPodTemplate,omitempty"`
}

type rayJobStatus struct {
	Deployment  string           `json:"jobDeploymentStatus,omitempty"`
	Message     string           `json:"message,omitempty"`
	ClusterName string           `json:"rayClusterName,omitempty"`
	Cluster     rayClusterStatus `json:"rayClusterStatus,omitzero"`
}

type rayJobs struct{}

func (rayJobs) empty() Object { return &rayJob{} }

func (rayJobs) status(object Object) Status {
	job := object.(*rayJob)
	spec, state := &job.Spec, &job.Status
	status := suspendable(spec.Suspend, suspend)
	status.Finished = state.Deployment == "Complete" || state.Deployment == "Failed"
	status.Active = !slices.Contains([]string{"", "Suspended", rayValidationFault}, state.Deployment)
	if state.ClusterName != "" {
		status.RayClusters = []string{state.ClusterName}
	}
	switch {
	case len(spec.ClusterSelector) > 0:
		status.Obstacle = UsesExistingCluster
	case spec.Cluster == nil:
		status.Obstacle = NoPodSets
	default:
		spec.Cluster.describe(&status, &state.Cluster, "/spec/rayClusterSpec")
		if cmp.Or(spec.SubmissionMode, submitByJob) == submitByJob {
			spec.describeSubmitter(&status)
		}
	}
	if state.Deployment == rayValidationFault {
		status.Refusal = refusal(rayValidationFault, state.Message)
	}
	return status
}

// KubeRay makes the submitter once the whole cluster is ready.
func (spec *rayJobSpec) describeSubmitter(status *Status) {
	submitter := unreported(submitterPodSet, 1)
	for _, part := range status.Parts {
		submitter.WaitsFor = append(submitter.WaitsFor, Dependency{Part: strings.ToLower(part.Name)})
	}
	if spec.Submitter != nil {
		submitter.PodSpec, status.PriorityClass = "/spec/submitterPodTemplate/spec", cmp.Or(status.PriorityClass, spec.Submitter.Spec.PriorityClassName)
	}
	status.Parts = append(status.Parts, submitter)
}

func (rayJobs) reduce(object Object) Object {
	job := object.(*rayJob).clone()
	// The message of a job that has failed ends with its log.
	if job.Status.Message = clipped(job.Status.Message); job.Status.Deployment != rayValidationFault {
		job.Status.Message = ""
	}
	job.Status.Cluster.Conditions.dropMessages(rayPodFailures...)
	return job
}

// The RayCluster and the submitter's Job have these labels. The submitter's pod has only the name of its Job, which is the RayJob's.
func (rayJobs) childOf(object metav1.Object) (job string) {
	return rayOrigin(object.GetLabels(), "RayJob")
}

func (rayJobs) submit(manifest *Manifest) (*Submission, error) {
	var job written[struct {
		SubmissionMode  string                  `json:"submissionMode"`
		Shutdown        bool                    `json:"shutdownAfterJobFinishes"`
		ClusterSelector map[string]string       `json:"clusterSelector"`
		Cluster         *writtenRayCluster      `json:"rayClusterSpec"`
		Submitter       *corev1.PodTemplateSpec `json:"submitterPodTemplate"`
	}]
	s, err := submission(manifest, rayChecks), manifest.Decode(&job, inRayTemplate)
	s.serviceName(manifest, kubeRay, maxRayOwnerName)
	spec := &job.Spec
	if len(spec.ClusterSelector) > 0 {
		if s.Obstacle = UsesExistingCluster; spec.Cluster != nil {
			s.refuse(IfQueued, specPath.Child("clusterSelector"), "cannot be used with rayClusterSpec in a job that Kueue manages: keep only one")
		}
		return s, err
	}
	if spec.Cluster == nil {
		s.refuse(Always, specPath.Child("rayClusterSpec"), "is not set: describe the job's cluster, or name a running one in clusterSelector")
		return s, err
	}
	if !spec.Shutdown {
		s.refuse(IfQueued, specPath.Child("shutdownAfterJobFinishes"), "must be true in a job that Kueue manages: set it")
	}
	s.addRayCluster(specPath.Child("rayClusterSpec"), spec.Cluster)

	path := specPath.Child("submitterPodTemplate")
	usual := corev1.Container{Name: "ray-job-submitter", Resources: corev1.ResourceRequirements{Requests: cpuAndMemory("500m", "200Mi"), Limits: cpuAndMemory("1", "1Gi")}}
	switch mode := cmp.Or(spec.SubmissionMode, submitByJob); {
	case mode == submitByJob && spec.Submitter != nil:
		s.add(submitterPodSet, 1, path, spec.Submitter)
	case mode == submitByJob:
		s.add(submitterPodSet, 1, path, &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{usual}}}).Written = nil
	case mode == submitBySidecar && spec.Submitter != nil:
		s.refuse(Always, path, "is refused by KubeRay in %s: remove it, or use %s", submitBySidecar, submitByJob)
	case mode == submitBySidecar:
		head := &s.PodSets[0].Template.Spec
		head.Containers = append(head.Containers, usual)
	}
	return s, err
}
