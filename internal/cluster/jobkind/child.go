package jobkind

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Child says for which job, in the same namespace, a Job, a Pod or another object was made. It comes from labels, which
// anyone who can make a Pod there can set.
type Child struct {
	// Kind and Name are those of the job. The pods of a TrainJob name its JobSet, and those of a RayJob or RayService name
	// its RayCluster: use BelongsTo.
	Kind, Name string
}

// ChildLabels has the keys of the labels that ChildOf reads, beside the owner references.
var ChildLabels = []string{
	appWrapperLabel, jobSetNameLabel, leaderWorkerSetNameLabel,
	rayOriginNameLabel, rayOriginKindLabel, rayClusterLabel,
	kubeflowJobLabel, kubeflowOperatorLabel, sparkNameLabel,
	appsv1.DefaultDeploymentUniqueLabelKey,
}

// ChildOf returns the outermost job that an object names, or the zero Child.
func ChildOf(object metav1.Object) Child {
	for i := range Kinds {
		if job := Kinds[i].integration.childOf(object); job != "" {
			return Child{Kind: Kinds[i].Kind, Name: job}
		}
	}
	return Child{}
}

// BelongsTo says whether the child was made for a job, directly or through the job's JobSet or RayCluster. status may be nil.
func (c Child) BelongsTo(kind, name string, status *Status) bool {
	switch {
	// The JobSet of a TrainJob, and the Job that submits a RayJob, have the name of their owner.
	case c.Kind == kind, c.Kind == jobSetKind.Kind && kind == trainJobKind.Kind, c.Kind == jobKind.Kind && kind == rayJobKind.Kind:
		return c.Name == name
	case c.Kind == rayClusterKind.Kind:
		return status != nil && slices.Contains(status.RayClusters, c.Name)
	}
	return false
}

// controlledBy returns the name of an object's controller, if it is of a kind.
func controlledBy(object metav1.Object, apiVersion, kind string) string {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.APIVersion == apiVersion && owner.Kind == kind {
		return owner.Name
	}
	return ""
}
