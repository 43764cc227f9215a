package jobkind

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

var rayClusterKind = Kind{
	Kind: "RayCluster", Resource: rayVersion.WithResource("rayclusters"), Framework: "ray.io/raycluster", Controller: kubeRay,
	RefusalEvents: []string{"InvalidRayClusterMetadata", "InvalidRayClusterSpec"}, SuspendField: suspend, integration: rayClusters{},
}

type rayCluster = custom[rayClusterSpec, rayClusterStatus]

type rayClusters struct{}

func (rayClusters) empty() Object { return &rayCluster{} }

// A RayCluster never finishes.
func (rayClusters) status(object Object) Status {
	cluster := object.(*rayCluster)
	status := suspendable(cluster.Spec.Suspend, suspend)
	status.Active = cluster.Status.State == "ready"
	status.Unacknowledged = cluster.Status.State == "" && len(cluster.Status.Conditions) == 0
	cluster.Spec.describe(&status, &cluster.Status, "/spec")
	return status
}

func (rayClusters) reduce(object Object) Object {
	cluster := object.(*rayCluster).clone()
	cluster.Status.Conditions.dropMessages(rayPodFailures...)
	return cluster
}

func (rayClusters) childOf(object metav1.Object) (job string) {
	return object.GetLabels()[rayClusterLabel]
}

func (rayClusters) submit(manifest *Manifest) (*Submission, error) {
	var cluster written[writtenRayCluster]
	s, err := submission(manifest, rayChecks), manifest.Decode(&cluster, inRayTemplate)
	s.serviceName(manifest, kubeRay, maxRayClusterName)
	s.addRayCluster(specPath, &cluster.Spec)
	return s, err
}
