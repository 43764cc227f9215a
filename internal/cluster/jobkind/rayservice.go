package jobkind

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

var suspendRayService = []string{"spec", "rayClusterConfig", "suspend"}

var rayServiceKind = Kind{
	Kind: "RayService", Resource: rayVersion.WithResource("rayservices"), Framework: "ray.io/rayservice", Controller: kubeRay,
	SuspendField: suspendRayService, integration: rayServices{},
}

type rayService = custom[rayServiceSpec, rayServiceStatus]

type rayServiceSpec struct {
	Cluster rayClusterSpec `json:"rayClusterConfig"`
}

type rayServiceStatus struct {
	Conditions conditions        `json:"conditions,omitempty"`
	Active     rayServiceCluster `json:"activeServiceStatus,omitzero"`
	Pending    rayServiceCluster `json:"pendingServiceStatus,omitzero"`
}

type rayServiceCluster struct {
	Name   string           `json:"rayClusterName,omitempty"`
	Status rayClusterStatus `json:"rayClusterStatus,omitzero"`
}

type rayServices struct{}

func (rayServices) empty() Object { return &rayService{} }

// A RayService never finishes. In an upgrade KubeRay runs a second cluster, for which Kueue makes no second Workload.
func (rayServices) status(object Object) Status {
	service := object.(*rayService)
	state := &service.Status
	status := suspendable(service.Spec.Cluster.Suspend, suspendRayService)
	status.Active = state.Conditions.anyTrue("Ready")
	status.Refusal = state.Conditions.refusal(condition{Type: "Ready", Status: "False", Reason: rayValidationFault})
	newest := &state.Active
	for _, cluster := range []*rayServiceCluster{&state.Active, &state.Pending} {
		if cluster.Name != "" {
			status.RayClusters, newest = append(status.RayClusters, cluster.Name), cluster
		}
	}
	// KubeRay has made the RayCluster already, and does not pass every change on to it. So no patch of the pods is offered.
	service.Spec.Cluster.describe(&status, &newest.Status, "")
	clusters := int32(len(status.RayClusters))
	status.Rollout = &Rollout{InProgress: state.Conditions.anyTrue("UpgradeInProgress"), Replicas: 1, Current: clusters, Updated: min(1, clusters), MaxSurge: 1}
	if status.Active {
		status.Rollout.Ready = 1
	}
	return status
}

func (rayServices) reduce(object Object) Object {
	service := object.(*rayService).clone()
	service.Status.Conditions.dropMessages(rayValidationFault)
	service.Status.Active.Status.Conditions.dropMessages(rayPodFailures...)
	service.Status.Pending.Status.Conditions.dropMessages(rayPodFailures...)
	return service
}

func (rayServices) childOf(object metav1.Object) (job string) {
	return rayOrigin(object.GetLabels(), "RayService")
}

func (rayServices) submit(manifest *Manifest) (*Submission, error) {
	var service written[struct {
		Cluster writtenRayCluster `json:"rayClusterConfig"`
	}]
	s, err := submission(manifest, rayChecks), manifest.Decode(&service, inRayTemplate)
	s.serviceName(manifest, kubeRay, maxRayOwnerName)
	s.addRayCluster(specPath.Child("rayClusterConfig"), &service.Spec.Cluster)
	return s, err
}
