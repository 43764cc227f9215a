package application

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// Paths in the chart's values.
var (
	configurationPath = []string{"managerConfig", "controllerManagerConfigYaml"}
	featureGatesPath  = []string{"controllerManager", "featureGates"}
	destinationPath   = []string{"controllerManager", "manager", "podAnnotations", DestinationAnnotation}
)

const allowedOriginsVariable = "KUEUEVIZ_ALLOWED_ORIGINS"

// chartValues are the values of Kueue's chart that a stack's typed fields set.
type chartValues struct {
	EnableKueueViz    bool             `json:"enableKueueViz"`
	ControllerManager controllerValues `json:"controllerManager"`
	ManagerConfig     struct {
		YAML string `json:"controllerManagerConfigYaml"`
	} `json:"managerConfig"`
	KueueViz struct {
		Backend  vizValues `json:"backend"`
		Frontend vizValues `json:"frontend"`
	} `json:"kueueViz"`
}

type controllerValues struct {
	v1alpha1.Placement `json:",inline"`

	FeatureGates []v1alpha1.FeatureGate `json:"featureGates,omitempty"`
	Manager      struct {
		PodAnnotations map[string]string `json:"podAnnotations"`
	} `json:"manager"`
}

type vizValues struct {
	v1alpha1.Placement `json:",inline"`

	Env     []corev1.EnvVar `json:"env,omitempty"`
	Ingress ingressValues   `json:"ingress"`
	Auth    struct {
		Mode v1alpha1.KueueVizAuth `json:"mode"`
	} `json:"auth,omitzero"`
}

type ingressValues struct {
	Enabled     bool              `json:"enabled"`
	Host        string            `json:"host,omitempty"`
	ClassName   string            `json:"ingressClassName,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Charts before 0.19.1 lack tlsEnabled, and turn TLS off only for an empty tlsSecretName.
	TLSEnabled    *bool   `json:"tlsEnabled,omitempty"`
	TLSSecretName *string `json:"tlsSecretName,omitempty"`
}

// effectiveValues are the values that Helm gets. install has its defaults.
func effectiveValues(install *v1alpha1.Install, operatorNamespace string) (tree, error) {
	values, err := typedValues(install, operatorNamespace)
	if err != nil {
		return nil, err
	}
	patch, err := treeFromRaw(install.HelmValues)
	if err != nil {
		return nil, fmt.Errorf("helmValues: %w", err)
	}
	return values.merged(patch, keepUnmatchedNulls), nil
}

// typedValues are the values before helmValues. Without kueueViz they still turn its Ingresses off,
// so that enabling it through helmValues publishes nothing by accident.
func typedValues(install *v1alpha1.Install, operatorNamespace string) (tree, error) {
	patch, err := treeFromRaw(install.Config)
	if err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	var values chartValues
	values.ManagerConfig.YAML, err = baseConfiguration(install, operatorNamespace).merged(patch, dropNulls).yaml()
	if err != nil {
		return nil, err
	}
	values.ControllerManager.FeatureGates = install.FeatureGates
	values.ControllerManager.Manager.PodAnnotations = map[string]string{OriginAnnotation: Origin(install)}
	if install.KueueViz != nil {
		values.EnableKueueViz = true
		values.KueueViz.Backend, values.KueueViz.Frontend = kueueVizValues(install.KueueViz)
	}
	if placement := install.Placement; placement != nil {
		values.ControllerManager.Placement = *placement
		values.KueueViz.Backend.Placement = *placement
		values.KueueViz.Frontend.Placement = *placement
	}
	return treeOf(values)
}

// kueueVizValues derives everything from the access mode. The browser dials the backend itself, at an
// address that the chart builds from the backend's Ingress values even when that Ingress is off.
func kueueVizValues(viz *v1alpha1.KueueViz) (backend, frontend vizValues) {
	origins := VizURL(viz)
	if ingress := viz.Ingress; ingress != nil {
		backend.Ingress = publishedAt(ingress.BackendHost, ingress)
		backend.Ingress.Enabled = len(missingToPublish(viz)) == 0
		frontend.Ingress = publishedAt(ingress.FrontendHost, ingress)
		backend.Auth.Mode = v1alpha1.AuthTokenReview
	} else {
		origins += fmt.Sprintf(",http://127.0.0.1:%d", viz.PortForward.FrontendPort)
		backend.Ingress = ingressValues{
			Host:          fmt.Sprintf("localhost:%d", viz.PortForward.BackendPort),
			TLSEnabled:    new(false),
			TLSSecretName: new(""),
		}
		backend.Auth.Mode = v1alpha1.AuthDisabled
	}
	if viz.Auth != "" {
		backend.Auth.Mode = viz.Auth
	}
	backend.Env = []corev1.EnvVar{{Name: allowedOriginsVariable, Value: origins}}

	// The frontend mounts the address by subPath, so only a new pod sees a new one. This variable rolls the pod.
	scheme := "ws://"
	if *backend.Ingress.TLSEnabled {
		scheme = "wss://"
	}
	frontend.Env = []corev1.EnvVar{{Name: "REACT_APP_WEBSOCKET_URL", Value: scheme + backend.Ingress.Host}}
	return backend, frontend
}

func publishedAt(host string, ingress *v1alpha1.Ingress) ingressValues {
	return ingressValues{
		Enabled:       true,
		Host:          host,
		ClassName:     quotedIfNeeded(ingress.ClassName),
		Annotations:   ingress.Annotations,
		TLSEnabled:    new(ingress.TLSSecretName != ""),
		TLSSecretName: new(ingress.TLSSecretName),
	}
}

// quotedIfNeeded is for a value that the chart prints bare, where a name such as "on" or "42" would stop being text.
func quotedIfNeeded(name string) string {
	if read, err := treeFromYAML("name: " + name); name == "" || (err == nil && read["name"] == name) {
		return name
	}
	return strconv.Quote(name)
}

// VizURL is the address at which people open a KueueViz that has its defaults.
func VizURL(viz *v1alpha1.KueueViz) string {
	switch {
	case viz.Ingress == nil:
		return fmt.Sprintf("http://localhost:%d", viz.PortForward.FrontendPort)
	case viz.Ingress.TLSSecretName == "":
		return "http://" + viz.Ingress.FrontendHost
	default:
		return "https://" + viz.Ingress.FrontendHost
	}
}
