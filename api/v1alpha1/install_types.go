package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// Defaults of install. The API server fills them in; they are here for code that writes a stack.
const (
	DefaultChartRepository   = "registry.k8s.io/kueue/charts"
	DefaultKueueNamespace    = "kueue-system"
	DefaultArgoCDNamespace   = "argocd"
	DefaultApplicationName   = "kueue"
	DefaultArgoCDProject     = "default"
	DefaultDestinationServer = "https://kubernetes.default.svc"
	DefaultFrontendPort      = 8080
	DefaultBackendPort       = 8081
)

// Install says how Argo CD installs Kueue.
type Install struct {
	// version is a release of Kueue's chart, such as 0.19.1, or a range within one minor, such as 0.19.*,
	// which follows new patch releases.
	// +required
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule=`self.matches('^(0|[1-9][0-9]{0,3})[.](0|[1-9][0-9]{0,3})[.]([*]|(0|[1-9][0-9]{0,3})(-[0-9A-Za-z.-]+)?)$')`,message="use a release such as 0.19.1, with no leading v, or a range within one minor such as 0.19.*"
	Version string `json:"version"`

	// chartRepository is where the chart is: an OCI path with no scheme, oci://host/path/kueue (Argo CD 3.1
	// and later), or the https URL of a Helm repository. It is passed to Argo CD unchanged.
	// +optional
	// +kubebuilder:default="registry.k8s.io/kueue/charts"
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	ChartRepository string `json:"chartRepository,omitempty"`

	// namespace is where Kueue runs. It cannot be changed.
	// +optional
	// +kubebuilder:default=kueue-system
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="namespace cannot be changed: to move Kueue, uninstall it and install it again. To correct the field, remove spec.install, apply, and add it back with the new value"
	Namespace NamespaceName `json:"namespace,omitempty"`

	// argoCD describes the Application.
	// +optional
	// +kubebuilder:default={}
	ArgoCD ArgoCD `json:"argoCD,omitzero"`

	// placement applies to Kueue's controller and both KueueViz pods.
	// +optional
	Placement *Placement `json:"placement,omitempty"`

	// kueueViz installs Kueue's dashboard. Omit it for none.
	// +optional
	KueueViz *KueueViz `json:"kueueViz,omitempty"`

	// featureGates turn Kueue's features on or off.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	FeatureGates []FeatureGate `json:"featureGates,omitempty"`

	// config is Kueue's Configuration, as a JSON merge patch over the chart's default for that minor.
	// It may not set featureGates.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Config *runtime.RawExtension `json:"config,omitempty"`

	// helmValues is a JSON merge patch over the values that the other fields give. It may not override
	// names, nor set a manager configuration when config is set.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	HelmValues *runtime.RawExtension `json:"helmValues,omitempty"`
}

// ArgoCD describes the Application that installs Kueue.
type ArgoCD struct {
	Metadata `json:",inline"`

	// namespace is where Argo CD reads Applications. It cannot be changed.
	// +optional
	// +kubebuilder:default=argocd
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="namespace cannot be changed: a second Application would install Kueue twice. To correct the field, remove spec.install, apply, and add it back with the new value"
	Namespace NamespaceName `json:"namespace,omitempty"`

	// applicationName names the Application. It cannot be changed. A new Helm release takes this name too.
	// +optional
	// +kubebuilder:default=kueue
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="applicationName cannot be changed: a second Application would install Kueue twice. To correct the field, remove spec.install, apply, and add it back with the new value"
	ApplicationName ObjectName `json:"applicationName,omitempty"`

	// project is the AppProject of the Application.
	// +optional
	// +kubebuilder:default=default
	Project ObjectName `json:"project,omitempty"`

	// destination is this cluster, as Argo CD knows it. Unset, it is the server https://kubernetes.default.svc,
	// which a central Argo CD takes for its own cluster.
	// +optional
	// +kubebuilder:default={server: "https://kubernetes.default.svc"}
	Destination Destination `json:"destination,omitzero"`
}

// Destination is a cluster that is registered with Argo CD.
// +structType=atomic
// +kubebuilder:validation:XValidation:rule="has(self.server) != has(self.name)",message="set exactly one of server and name"
type Destination struct {
	// server is the URL of the cluster's API server, or its ARN on EKS.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	Server string `json:"server,omitempty"`

	// name is the name under which the cluster is registered.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
}

// Placement chooses the nodes for pods.
type Placement struct {
	// nodeSelector holds the labels that the nodes must have.
	// +optional
	// +kubebuilder:validation:Type=object
	// +mapType=atomic
	NodeSelector Labels `json:"nodeSelector,omitempty"`

	// tolerations let the pods onto tainted nodes.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Tolerations []Toleration `json:"tolerations,omitempty"`
}

// FeatureGate turns one feature of Kueue on or off.
type FeatureGate struct {
	// name is the gate's name in Kueue.
	// +required
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9]*$`
	Name string `json:"name"`

	// enabled turns the feature on.
	// +required
	Enabled bool `json:"enabled"`
}

// KueueViz says how people reach Kueue's dashboard.
// +kubebuilder:validation:XValidation:rule="(self.access == 'Ingress') == has(self.ingress)",message="set ingress when access is Ingress, and only then"
// +kubebuilder:validation:XValidation:rule="!has(self.ingress) || has(self.ingress.tlsSecretName) || (has(self.auth) && self.auth == 'Disabled')",message="TokenReview sends tokens through the Ingress: set ingress.tlsSecretName, or auth: Disabled"
type KueueViz struct {
	// access is PortForward or Ingress. Hosts, TLS and allowed origins all follow from it.
	// +optional
	// +kubebuilder:default=PortForward
	Access KueueVizAccess `json:"access,omitempty"`

	// portForward holds the local ports that people forward, for PortForward.
	// +optional
	// +kubebuilder:default={frontendPort: 8080, backendPort: 8081}
	PortForward PortForward `json:"portForward,omitzero"`

	// ingress describes the two Ingresses, for Ingress.
	// +optional
	Ingress *Ingress `json:"ingress,omitempty"`

	// auth is TokenReview or Disabled. Unset, it is Disabled for PortForward and TokenReview for Ingress.
	// +optional
	Auth KueueVizAuth `json:"auth,omitempty"`
}

// KueueVizAccess is a way to reach KueueViz.
// +kubebuilder:validation:Enum=PortForward;Ingress
type KueueVizAccess string

// Values of kueueViz.access.
const (
	AccessPortForward KueueVizAccess = "PortForward"
	AccessIngress     KueueVizAccess = "Ingress"
)

// KueueVizAuth is a way for KueueViz to authenticate people.
// +kubebuilder:validation:Enum=TokenReview;Disabled
type KueueVizAuth string

// Values of kueueViz.auth.
const (
	AuthTokenReview KueueVizAuth = "TokenReview"
	AuthDisabled    KueueVizAuth = "Disabled"
)

// PortForward holds the ports on a person's own machine.
// +kubebuilder:validation:XValidation:rule="self.frontendPort != self.backendPort",message="frontendPort and backendPort must differ"
type PortForward struct {
	// frontendPort is the port that the browser opens.
	// +optional
	// +kubebuilder:default=8080
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	FrontendPort int32 `json:"frontendPort,omitempty"`

	// backendPort is the port that the page dials.
	// +optional
	// +kubebuilder:default=8081
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	BackendPort int32 `json:"backendPort,omitempty"`
}

// Ingress describes the Ingresses of KueueViz.
// +kubebuilder:validation:XValidation:rule="self.frontendHost != self.backendHost",message="frontendHost and backendHost must differ: each gets an Ingress for the whole host"
type Ingress struct {
	// className is the IngressClass. Unset uses the cluster's default.
	// +optional
	ClassName ObjectName `json:"className,omitempty"`

	// frontendHost is the host that people open.
	// +required
	FrontendHost ObjectName `json:"frontendHost"`

	// backendHost is the host that the page dials.
	// +required
	BackendHost ObjectName `json:"backendHost"`

	// tlsSecretName names a Secret in Kueue's namespace with a certificate for both hosts. Unset means no TLS.
	// +optional
	TLSSecretName ObjectName `json:"tlsSecretName,omitempty"`

	// annotations are set on both Ingresses.
	// +optional
	Annotations Annotations `json:"annotations,omitempty"`

	// from says where the Ingress controller's connections come from. A NetworkPolicy lets nothing else reach the
	// backend. Without it, the backend gets no Ingress.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	From []IngressSource `json:"from,omitempty"`

	// openTo is AnyToken to accept that TokenReview lets in every holder of a token of this cluster, every pod
	// included, to read every Pod. Without it, the backend gets no Ingress unless auth is Disabled.
	// +optional
	OpenTo KueueVizOpenTo `json:"openTo,omitempty"`
}

// IngressSource is a place from which an Ingress controller connects.
// +kubebuilder:validation:XValidation:rule="has(self.__namespace__) != has(self.cidr)",message="set exactly one of namespace and cidr"
type IngressSource struct {
	// namespace holds the controller's pods. Every pod in it can reach the backend.
	// +optional
	Namespace NamespaceName `json:"namespace,omitempty"`

	// cidr holds the addresses of a load balancer, or of a controller on the host network.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	CIDR string `json:"cidr,omitempty"`
}

// KueueVizOpenTo says who may use a KueueViz that asks for a token.
// +kubebuilder:validation:Enum=AnyToken
type KueueVizOpenTo string

// OpenToAnyToken is the value of kueueViz.ingress.openTo.
const OpenToAnyToken KueueVizOpenTo = "AnyToken"
