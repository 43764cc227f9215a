package cluster

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Tool is something other than a stack that manages objects.
type Tool string

// The tools that are recognised.
const (
	ToolAKS        Tool = "AKS"
	ToolController Tool = "a controller"
	ToolArgoCD     Tool = "Argo CD"
	ToolFlux       Tool = "Flux"
	ToolHelm       Tool = "Helm"
)

// The marks by which tools track objects.
const (
	ArgoCDTrackingAnnotation = "argocd.argoproj.io/tracking-id"
	// ArgoCDInstanceLabel is the usual choice for application.instanceLabelKey.
	ArgoCDInstanceLabel = "argocd.argoproj.io/instance"
	// InstanceLabel is what Argo CD 2 tracks by unless told otherwise.
	InstanceLabel                  = "app.kubernetes.io/instance"
	FluxKustomizationLabel         = "kustomize.toolkit.fluxcd.io/name"
	FluxKustomizationNamespace     = "kustomize.toolkit.fluxcd.io/namespace"
	FluxHelmReleaseLabel           = "helm.toolkit.fluxcd.io/name"
	FluxHelmReleaseNamespace       = "helm.toolkit.fluxcd.io/namespace"
	HelmReleaseAnnotation          = "meta.helm.sh/release-name"
	HelmReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
	ManagedByLabel                 = "app.kubernetes.io/managed-by"
	AKSProtectedMark               = "kueue-extension.aks.azure.com/vap-protected"
)

// Tracker is the tool that manages an object, and its name for the source. The zero Tracker is none.
type Tracker struct {
	Tool Tool
	// Source is the Application, Kustomization, release or controller, with "namespace/" in front where known.
	Source string
}

// TrackerOf reads the marks on an object. It does not look at a stack's label.
func TrackerOf(object metav1.Object) Tracker {
	labels, annotations := object.GetLabels(), object.GetAnnotations()
	_, aksLabel := labels[AKSProtectedMark]
	_, aksAnnotation := annotations[AKSProtectedMark]
	controller := metav1.GetControllerOfNoCopy(object)
	switch {
	case aksLabel || aksAnnotation:
		return Tracker{Tool: ToolAKS}
	case controller != nil:
		return Tracker{ToolController, controller.Kind + " " + controller.Name}
	case annotations[ArgoCDTrackingAnnotation] != "":
		application, _, _ := strings.Cut(annotations[ArgoCDTrackingAnnotation], ":")
		return Tracker{ToolArgoCD, application}
	case labels[ArgoCDInstanceLabel] != "":
		return Tracker{ToolArgoCD, labels[ArgoCDInstanceLabel]}
	case labels[FluxKustomizationLabel] != "":
		return Tracker{ToolFlux, qualified(labels[FluxKustomizationNamespace], labels[FluxKustomizationLabel])}
	case labels[FluxHelmReleaseLabel] != "":
		return Tracker{ToolFlux, qualified(labels[FluxHelmReleaseNamespace], labels[FluxHelmReleaseLabel])}
	case annotations[HelmReleaseAnnotation] != "":
		return Tracker{ToolHelm, qualified(annotations[HelmReleaseNamespaceAnnotation], annotations[HelmReleaseAnnotation])}
	case labels[InstanceLabel] != "":
		return Tracker{ToolArgoCD, labels[InstanceLabel]}
	case labels[ManagedByLabel] == "Helm":
		return Tracker{Tool: ToolHelm}
	}
	return Tracker{}
}

// FromGit says whether a change made in the cluster would be put back from a repository.
func (t Tracker) FromGit() bool { return t.Tool == ToolArgoCD || t.Tool == ToolFlux }

// String words the tracker, such as "Argo CD (queues)".
func (t Tracker) String() string {
	if t.Source == "" {
		return string(t.Tool)
	}
	return string(t.Tool) + " (" + t.Source + ")"
}

func qualified(namespace, name string) string { return strings.TrimPrefix(namespace+"/"+name, "/") }
