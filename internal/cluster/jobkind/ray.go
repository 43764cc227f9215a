package jobkind

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// This file has the cluster that a RayCluster, a RayJob and a RayService all describe.

const (
	rayClusterLabel    = "ray.io/cluster"
	rayOriginNameLabel = "ray.io/originated-from-cr-name"
	rayOriginKindLabel = "ray.io/originated-from-crd"

	kubeRay            = "KubeRay"
	headPodSet         = "head"
	rayValidationFault = "ValidationFailed"
	// maxRayClusterName is KubeRay's bound. It adds six characters to the name of a RayJob or RayService.
	maxRayClusterName = 53
	maxRayOwnerName   = maxRayClusterName - 6
)

// rayPodFailures are the reasons of a RayCluster's condition ReplicaFailure whose message is the API server's.
var rayPodFailures = []string{"FailedCreateHeadPod", "FailedCreateWorkerPod"}

var rayVersion = schema.GroupVersion{Group: "ray.io", Version: "v1"}

type rayClusterSpec struct {
	Suspend bool `json:"suspend,omitempty"`
	Head    struct {
		Template podClass `json:"template"`
	} `json:"headGroupSpec"`
	Workers []rayGroup[podClass] `json:"workerGroupSpecs,omitempty"`
}

type rayGroup[Template any] struct {
	Name        string   `json:"groupName"`
	Replicas    *int32   `json:"replicas,omitempty"`
	MinReplicas *int32   `json:"minReplicas,omitempty"`
	MaxReplicas *int32   `json:"maxReplicas,omitempty"`
	Hosts       int32    `json:"numOfHosts,omitempty"`
	Template    Template `json:"template"`
}

// pods is the count that Kueue uses. The schema's default for replicas is 0, and Kueue does not look at minReplicas.
func (g *rayGroup[Template]) pods() int32 { return product(ptr.Deref(g.Replicas, 0), max(1, g.Hosts)) }

type rayClusterStatus struct {
	State        string     `json:"state,omitempty"`
	Conditions   conditions `json:"conditions,omitempty"`
	ReadyWorkers int32      `json:"readyWorkerReplicas,omitempty"`
}

// describe adds the parts of a cluster. pointer is that of its spec, or empty if a patch of it would not work.
func (c *rayClusterSpec) describe(status *Status, state *rayClusterStatus, pointer string) {
	for _, reason := range rayPodFailures {
		if refused := state.Conditions.refusal(condition{Type: "ReplicaFailure", Status: "True", Reason: reason}); refused != nil {
			status.PodsRefused = refused.Message
		}
	}
	head := unreported(headPodSet, 1)
	if head.Ready = 0; state.Conditions.anyTrue("HeadPodReady") || state.State == "ready" {
		head.Ready = 1
	}
	if pointer != "" {
		head.PodSpec = pointer + "/headGroupSpec/template/spec"
	}
	status.Parts, status.PriorityClass = append(status.Parts, head), c.Head.Template.Spec.PriorityClassName
	for i := range c.Workers {
		group := &c.Workers[i]
		part := unreported(group.Name, group.pods())
		// A worker's pod is made at once, and waits in an init container until the head answers.
		part.WaitsFor = []Dependency{{Part: headPodSet}}
		// KubeRay counts the workers of all groups together.
		if len(c.Workers) == 1 || state.ReadyWorkers == 0 {
			part.Ready = state.ReadyWorkers
		}
		if at := fmt.Sprintf("%s/workerGroupSpecs/%d", pointer, i); pointer != "" {
			if part.PodSpec = at + "/template/spec"; group.Hosts <= 1 && ptr.Deref(group.MinReplicas, 0) <= 1 {
				part.Count = at + "/replicas"
			}
		}
		status.Parts, status.PriorityClass = append(status.Parts, part), cmp.Or(status.PriorityClass, group.Template.Spec.PriorityClassName)
	}
}

// rayOrigin returns the name of the RayJob or RayService for which KubeRay has made a RayCluster or a Job.
func rayOrigin(labels map[string]string, kind string) string {
	if labels[rayOriginKindLabel] != kind {
		return ""
	}
	return labels[rayOriginNameLabel]
}

type writtenRayCluster struct {
	Autoscaling bool `json:"enableInTreeAutoscaling"`
	Autoscaler  struct {
		Resources *corev1.ResourceRequirements `json:"resources"`
	} `json:"autoscalerOptions"`
	FaultTolerance *struct{} `json:"gcsFaultToleranceOptions"`
	Head           struct {
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"headGroupSpec"`
	Workers []rayGroup[corev1.PodTemplateSpec] `json:"workerGroupSpecs"`
}

// inRayTemplate is true within the metadata and the pod templates, which are all that the structs have in full.
var inRayTemplate = regexp.MustCompile(`^metadata\.|(headGroupSpec|workerGroupSpecs\[\d+\])\.template\.|^spec\.submitterPodTemplate\.`).MatchString

var rayChecks = Checks{SliceSize: true, Groups: true, Elastic: true}

// addRayCluster adds the head and then the groups of workers.
func (s *Submission) addRayCluster(path *field.Path, cluster *writtenRayCluster) {
	head := &s.add(headPodSet, 1, path.Child("headGroupSpec", "template"), &cluster.Head.Template).Template.Spec
	// The Job that cleans up Redis takes the place of the head, so Kueue counts the larger of the two.
	if faultTolerant := cluster.FaultTolerance != nil || strings.EqualFold(s.Annotations["ray.io/ft-enabled"], "true"); faultTolerant && len(head.Containers) > 0 {
		requests := overlaid(head.Containers[0].Resources.Requests, nil)
		for name, least := range cpuAndMemory("200m", "256Mi") {
			if least.Cmp(requests[name]) > 0 {
				requests[name] = least
			}
		}
		head.Containers[0].Resources.Requests = requests
	}
	if cluster.Autoscaling {
		usual := corev1.ResourceRequirements{Requests: cpuAndMemory("500m", "512Mi"), Limits: cpuAndMemory("500m", "512Mi")}
		head.Containers = append(head.Containers, corev1.Container{Name: "autoscaler", Resources: ptr.Deref(cluster.Autoscaler.Resources, usual)})
		if at := path.Child("enableInTreeAutoscaling"); s.Annotations[ElasticAnnotation] == "true" {
			s.refuse(IfNotElastic, at, "needs Kueue's feature gate ElasticJobsViaWorkloadSlices, which is off: set it to false")
		} else {
			s.refuse(IfQueued, at, `is only for an elastic job: set it to false, or annotate the job with %s: "true"`, ElasticAnnotation)
		}
	}
	for i := range cluster.Workers {
		group, at := &cluster.Workers[i], path.Child("workerGroupSpecs").Index(i)
		s.count(at.Child("replicas"), group.Replicas, 0)
		if least, most := s.count(at.Child("minReplicas"), group.MinReplicas, 0), s.count(at.Child("maxReplicas"), group.MaxReplicas, math.MaxInt32); least > most {
			s.refuse(Always, at.Child("minReplicas"), "is above the maxReplicas of %d, which KubeRay refuses: lower it, or raise maxReplicas", most)
		}
		s.add(group.Name, group.pods(), at.Child("template"), &group.Template).NamePath = at.Child("groupName")
	}
}

func cpuAndMemory(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}
