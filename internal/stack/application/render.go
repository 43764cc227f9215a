package application

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// DefaultOperatorNamespace is where the operator is taken to run when a caller does not say.
const DefaultOperatorNamespace = "kueuestack-system"

// Names of the chart's objects, whatever the release is called. A KueueViz Service is named as its Deployment is.
const (
	ControllerName  = fullName + "-controller-manager"
	VizBackendName  = fullName + "-kueueviz-backend"
	VizFrontendName = fullName + "-kueueviz-frontend"
)

// OriginAnnotation is on the pod template of a Kueue that a stack installed, and holds the Application's
// namespace/name. Argo CD's own tracking label cannot tell this: Helm sets the same one.
const OriginAnnotation = "kueuestack.io/application"

// DestinationAnnotation is beside it unless the destination is Argo CD's own cluster, and holds the destination's
// server or name. Seeing it on its own Kueue is the only proof that a cluster has of being that destination.
const DestinationAnnotation = "kueuestack.io/destination"

// ClusterAnnotation is on an Application in a central Argo CD, and holds the UID of the namespace kube-system in the
// cluster whose operator keeps it. The name of a stack is unique only within its cluster.
const ClusterAnnotation = "kueuestack.io/cluster"

// RefreshAnnotation asks Argo CD to look at an Application now. Argo CD removes it when it has.
const RefreshAnnotation = "argocd.argoproj.io/refresh"

const (
	chartName = "kueue"
	// fullName begins the name of each object of the chart.
	fullName = "kueue"
	// maxReleaseName is Helm's limit.
	maxReleaseName = 53

	compareOptionsAnnotation = "argocd.argoproj.io/compare-options"
	// Without it, Argo CD 2.14 cannot compare Deployments on a Kubernetes that is newer than its schema.
	serverSideDiff = "ServerSideDiff=true"
)

// Observed is what the cluster adds to a stack's Application. The zero value gives that of a new, finished install.
type Observed struct {
	// Release is the Helm release of the Kueue that is installed. It is in a Deployment's selector, which cannot change.
	Release string
	// LacksVizPolicy leaves KueueViz out, so that its backend never runs without its NetworkPolicy.
	LacksVizPolicy bool
	// Cluster is the value of ClusterAnnotation, and is empty for an Argo CD that reads this cluster's Applications.
	Cluster string
}

// Render returns the Application of a stack that passes Validate, and nil for one without install.
func Render(stack *v1alpha1.KueueStack, operatorNamespace string, observed Observed) (*Application, error) {
	if stack.Spec.Install == nil {
		return nil, nil
	}
	install := WithDefaults(stack.Spec.Install)
	values, err := effectiveValues(install, operatorNamespace)
	if err != nil {
		return nil, err
	}
	release := cmp.Or(observed.Release, releaseFor(install.ArgoCD.ApplicationName))
	if release != fullName {
		values["fullnameOverride"] = fullName
	}
	if observed.LacksVizPolicy {
		values[enableVizKey] = false
	}
	if mark := DestinationMark(install.ArgoCD.Destination); mark != "" {
		values = values.merged(nested(mark, destinationPath...), keepNulls)
	}
	// A string, unlike valuesObject, keeps its nulls through Argo CD's merge patches and has a single owner.
	text, err := values.yaml()
	if err != nil {
		return nil, err
	}
	return &Application{
		TypeMeta:   metav1.TypeMeta{APIVersion: GroupVersionKind.GroupVersion().String(), Kind: GroupVersionKind.Kind},
		ObjectMeta: objectMeta(stack.Name, observed.Cluster, install.ArgoCD),
		Spec: Spec{
			Project: install.ArgoCD.Project,
			Source: &Source{
				RepoURL:        install.ChartRepository,
				Chart:          chartName,
				TargetRevision: install.Version,
				Helm:           &Helm{ReleaseName: release, Values: text},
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

// releaseFor names a new release after its Application. The chart puts the release's name in the label by which
// Argo CD 2 tracks objects, and on CRDs Argo CD leaves that label as it is. So whichever Application has the
// release's name takes Kueue's CRDs for its own, and prunes them if its source lacks them.
func releaseFor(applicationName string) string {
	// The chart prints the name bare, so it must also stay text in YAML.
	if len(applicationName) <= maxReleaseName && quotedIfNeeded(applicationName) == applicationName {
		return applicationName
	}
	sum := sha256.Sum256([]byte(applicationName))
	return fmt.Sprintf("%s-%x", fullName, sum[:5])
}

// DestinationMark is the value of DestinationAnnotation. It is empty for the cluster in which Argo CD runs.
func DestinationMark(destination v1alpha1.Destination) string {
	if strings.TrimRight(destination.Server, "/") == v1alpha1.DefaultDestinationServer || destination.Name == "in-cluster" {
		return ""
	}
	return cmp.Or(destination.Server, destination.Name)
}

// DestinationMark returns the value that an Application gives DestinationAnnotation, or "".
func (a *Application) DestinationMark() string {
	if a.Spec.Source == nil || a.Spec.Source.Helm == nil {
		return ""
	}
	values, _ := treeFromYAML(a.Spec.Source.Helm.Values)
	return values.text(destinationPath...)
}

func objectMeta(stack, cluster string, argoCD v1alpha1.ArgoCD) metav1.ObjectMeta {
	labels, annotations := map[string]string{}, map[string]string{}
	maps.Copy(labels, argoCD.Labels)
	maps.Copy(annotations, argoCD.Annotations)
	labels[v1alpha1.StackLabel] = stack
	if cluster != "" {
		annotations[ClusterAnnotation] = cluster
	}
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
