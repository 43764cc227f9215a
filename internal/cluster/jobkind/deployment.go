package jobkind

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

const (
	queueLabel         = "kueue.x-k8s.io/queue-name"
	priorityClassLabel = "kueue.x-k8s.io/priority-class"
)

var deploymentKind = Kind{
	Kind: "Deployment", Resource: appsv1.SchemeGroupVersion.WithResource("deployments"), Framework: "deployment",
	Controller: "the Deployment controller", Queuing: ByPod, integration: deployments{},
}

type deployments struct{}

func (deployments) empty() Object { return &appsv1.Deployment{} }

func (deployments) status(object Object) Status {
	deployment := object.(*appsv1.Deployment)
	spec, state := &deployment.Spec, &deployment.Status
	replicas := ptr.Deref(spec.Replicas, 1)
	rollout := &Rollout{
		InProgress: state.Replicas > state.UpdatedReplicas && !spec.Paused,
		Replicas:   replicas, Current: state.Replicas, Updated: state.UpdatedReplicas, Ready: state.ReadyReplicas, MaxUnavailable: replicas,
		Terminating: ptr.Deref(state.TerminatingReplicas, 0), Paused: spec.Paused, Stale: state.ObservedGeneration < deployment.Generation,
	}
	status := replicated(rollout, spec.Template.Spec.PriorityClassName)
	status.Parts = []Part{unreported(mainPodSet, 1)}
	if spec.Strategy.Type != appsv1.RecreateDeploymentStrategyType {
		rolling, quarter := ptr.Deref(spec.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}), intstr.FromString("25%")
		rollout.MaxSurge, rollout.MaxUnavailable = scaled(rolling.MaxSurge, quarter, replicas, true), scaled(rolling.MaxUnavailable, quarter, replicas, false)
		if rollout.MaxSurge == 0 {
			rollout.MaxUnavailable = max(1, rollout.MaxUnavailable)
		}
		status.Patches.Strategy = []string{"spec", "strategy", "rollingUpdate"}
	}
	// A label reaches the Pods by a rollout.
	if spec.Paused {
		status.Patches = Patches{}
	}
	return status
}

func (deployments) reduce(object Object) Object {
	deployment := object.(*appsv1.Deployment).DeepCopy()
	spec, state := deployment.Spec, deployment.Status
	deployment.Spec = appsv1.DeploymentSpec{Replicas: spec.Replicas, Paused: spec.Paused, Strategy: spec.Strategy, Template: onlyClass(&spec.Template)}
	deployment.Status = appsv1.DeploymentStatus{
		Replicas: state.Replicas, UpdatedReplicas: state.UpdatedReplicas, ReadyReplicas: state.ReadyReplicas,
		TerminatingReplicas: state.TerminatingReplicas, ObservedGeneration: state.ObservedGeneration,
	}
	return deployment
}

// A Pod's ReplicaSet is named after the Deployment and the hash of the template.
func (deployments) childOf(object metav1.Object) (job string) {
	if set := controlledBy(object, "apps/v1", "ReplicaSet"); set != "" {
		if name, cut := strings.CutSuffix(set, "-"+object.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey]); cut {
			return name
		}
	}
	return ""
}

func (deployments) submit(manifest *Manifest) (*Submission, error) {
	var deployment appsv1.Deployment
	s, err := submission(manifest, Checks{}), manifest.Decode(&deployment, everywhere)
	template := &deployment.Spec.Template
	s.replicas(deployment.Spec.Replicas)
	s.add(mainPodSet, 1, specPath.Child("template"), template)
	// Kueue reads the Pods, and copies only these two labels to them.
	s.Labels, s.Annotations = overlaid(template.Labels, nil), overlaid(template.Annotations, s.Annotations)
	for _, key := range []string{queueLabel, priorityClassLabel} {
		if value := manifest.Meta.Labels[key]; value != "" {
			s.Labels[key] = value
		}
	}
	return s, err
}

// replicas is for the kinds that have a Workload for each.
func (s *Submission) replicas(replicas *int32) {
	if s.Workloads = s.count(specPath.Child("replicas"), replicas, 1); s.Workloads == 0 {
		s.Obstacle = NoReplicas
	}
}
