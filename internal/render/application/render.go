package application

import (
	"cmp"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// DefaultOperatorNamespace is where the operator is taken to run when a caller does not say.
const DefaultOperatorNamespace = "kueuestack-system"

// Names that follow from the release's name. A KueueViz Service is named as its Deployment is.
const (
	ControllerName  = releaseName + "-controller-manager"
	VizBackendName  = releaseName + "-kueueviz-backend"
	VizFrontendName = releaseName + "-kueueviz-frontend"
)

// OriginAnnotation is on the pod template of a Kueue that a stack installed, and holds the Application's
// namespace/name. Argo CD's own tracking label cannot tell this: Helm sets the same one.
const OriginAnnotation = "kueuestack.io/application"

// RefreshAnnotation asks Argo CD to look at an Application now. Argo CD removes it when it has.
const RefreshAnnotation = "argocd.argoproj.io/refresh"

const (
	chartName   = "kueue"
	releaseName = "kueue"

	compareOptionsAnnotation = "argocd.argoproj.io/compare-options"
	// Without it, Argo CD 2.14 cannot compare Deployments on a Kubernetes that is newer than its schema.
	serverSideDiff = "ServerSideDiff=true"
)

// Render returns the Application of a stack that passes Validate, and nil for one without install.
func Render(stack *v1alpha1.KueueStack, operatorNamespace string) (*Application, error) {
	if stack.Spec.Install == nil {
		return nil, nil
	}
	install := WithDefaults(stack.Spec.Install)
	values, err := effectiveValues(install, operatorNamespace)
	if err != nil {
		return nil, err
	}
	// A string, unlike valuesObject, keeps its nulls through Argo CD's merge patches and has a single owner.
	text, err := values.yaml()
	if err != nil {
		return nil, err
	}
	return &Application{
		TypeMeta:   metav1.TypeMeta{APIVersion: GroupVersionKind.GroupVersion().String(), Kind: GroupVersionKind.Kind},
		ObjectMeta: objectMeta(stack.Name, install.ArgoCD),
		Spec: Spec{
			Project: install.ArgoCD.Project,
			Source: &Source{
				RepoURL:        install.ChartRepository,
				Chart:          chartName,
				TargetRevision: install.Version,
				Helm:           &Helm{ReleaseName: releaseName, Values: text},
			},
			Destination: Destination{
				Server:    install.ArgoCD.Destination.Server,
				Name:      install.ArgoCD.Destination.Name,
				Namespace: install.Namespace,
			},
			SyncPolicy: syncPolicy(),
		},
	}, nil
}

func objectMeta(stack string, argoCD v1alpha1.ArgoCD) metav1.ObjectMeta {
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, argoCD.Labels)
	maps.Copy(annotations, argoCD.Annotations)
	labels[v1alpha1.StackLabel] = stack
	switch options := annotations[compareOptionsAnnotation]; {
	case options == "":
		annotations[compareOptionsAnnotation] = serverSideDiff
	case !strings.Contains(options, "ServerSideDiff="):
		annotations[compareOptionsAnnotation] = options + "," + serverSideDiff
	}
	return metav1.ObjectMeta{Namespace: argoCD.Namespace, Name: argoCD.ApplicationName, Labels: labels, Annotations: annotations}
}

func syncPolicy() *SyncPolicy {
	return &SyncPolicy{
		Automated: &Automated{Prune: true, SelfHeal: true},
		// The Workload CRD is too large for the annotation that a client-side apply writes.
		SyncOptions: []string{"CreateNamespace=true", "ServerSideApply=true"},
		// Few attempts, because Argo CD starts on no corrected version until they are used up.
		Retry: &Retry{Limit: 3, Backoff: Backoff{Duration: "5s", Factor: 2, MaxDuration: "1m"}},
	}
}

// Registration returns the Secret that registers an EKS cluster with its managed Argo CD, and nil when the
// destination is not an ARN. It holds no credential. The operator never writes it.
func Registration(install *v1alpha1.Install) *corev1.Secret {
	if install == nil || !isARN(install.ArgoCD.Destination.Server) {
		return nil
	}
	const name = "local-cluster"
	argoCD := WithDefaults(install).ArgoCD
	return &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: argoCD.Namespace,
			Name:      name,
			Labels:    map[string]string{"argocd.argoproj.io/secret-type": "cluster"},
		},
		StringData: map[string]string{"name": name, "server": argoCD.Destination.Server, "project": argoCD.Project},
	}
}

func isARN(server string) bool { return strings.HasPrefix(server, "arn:") }

// WithDefaults returns a copy of install with the defaults that the API server would fill in.
func WithDefaults(install *v1alpha1.Install) *v1alpha1.Install {
	out := install.DeepCopy()
	out.ChartRepository = cmp.Or(out.ChartRepository, v1alpha1.DefaultChartRepository)
	out.Namespace = cmp.Or(out.Namespace, v1alpha1.DefaultKueueNamespace)
	out.ArgoCD.Namespace = cmp.Or(out.ArgoCD.Namespace, v1alpha1.DefaultArgoCDNamespace)
	out.ArgoCD.ApplicationName = cmp.Or(out.ArgoCD.ApplicationName, v1alpha1.DefaultApplicationName)
	out.ArgoCD.Project = cmp.Or(out.ArgoCD.Project, v1alpha1.DefaultArgoCDProject)
	out.ArgoCD.Destination = cmp.Or(out.ArgoCD.Destination, v1alpha1.Destination{Server: v1alpha1.DefaultDestinationServer})
	if viz := out.KueueViz; viz != nil {
		viz.Access = cmp.Or(viz.Access, v1alpha1.AccessPortForward)
		viz.PortForward.FrontendPort = cmp.Or(viz.PortForward.FrontendPort, v1alpha1.DefaultFrontendPort)
		viz.PortForward.BackendPort = cmp.Or(viz.PortForward.BackendPort, v1alpha1.DefaultBackendPort)
	}
	return out
}

// Origin is the value of OriginAnnotation for an install that has its defaults.
func Origin(install *v1alpha1.Install) string {
	return install.ArgoCD.Namespace + "/" + install.ArgoCD.ApplicationName
}
