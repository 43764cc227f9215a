package cluster

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/internal/text/quantity"
	"github.com/kueuestack/kueuestack/internal/text/yamllimit"
)

// Settings is the part of Kueue's Configuration that bears on admission. It is our own type, so that the
// file of any Kueue release can be read, and it holds nothing secret.
type Settings struct {
	ManageJobsWithoutQueueName   bool                  `json:"manageJobsWithoutQueueName,omitempty"`
	ManagedJobsNamespaceSelector *metav1.LabelSelector `json:"managedJobsNamespaceSelector,omitempty"`
	Integrations                 Integrations          `json:"integrations,omitzero"`
	WaitForPodsReady             WaitForPodsReady      `json:"waitForPodsReady,omitzero"`
	Resources                    ResourceSettings      `json:"resources,omitzero"`
	FairSharing                  *FairSharing          `json:"fairSharing,omitempty"`
	AdmissionFairSharing         *AdmissionFairSharing `json:"admissionFairSharing,omitempty"`
	FeatureGates                 map[string]bool       `json:"featureGates,omitempty"`
}

// FairSharing makes the queues of a cohort take turns, and preempt each other, by what they borrow.
type FairSharing struct {
	PreemptionStrategies []string `json:"preemptionStrategies,omitempty"`
}

// AdmissionFairSharing says how the past usage of a LocalQueue is measured.
type AdmissionFairSharing struct {
	UsageHalfLifeTime     metav1.Duration                 `json:"usageHalfLifeTime,omitzero"`
	UsageSamplingInterval metav1.Duration                 `json:"usageSamplingInterval,omitzero"`
	ResourceWeights       map[corev1.ResourceName]float64 `json:"resourceWeights,omitempty"`
}

// Integrations lists the kinds of job that Kueue manages.
type Integrations struct {
	Frameworks         []string `json:"frameworks,omitempty"`
	ExternalFrameworks []string `json:"externalFrameworks,omitempty"`
}

// WaitForPodsReady says what Kueue does about admitted jobs whose pods do not start.
type WaitForPodsReady struct {
	Timeout           string            `json:"timeout,omitempty"`
	BlockAdmission    bool              `json:"blockAdmission,omitempty"`
	RequeuingStrategy RequeuingStrategy `json:"requeuingStrategy,omitzero"`
}

// RequeuingStrategy says where in the queue such a job goes.
type RequeuingStrategy struct {
	Timestamp string `json:"timestamp,omitempty"`
}

// ResourceSettings change what Workloads are charged.
type ResourceSettings struct {
	QuotaCheckStrategy      string               `json:"quotaCheckStrategy,omitempty"`
	ExcludeResourcePrefixes []string             `json:"excludeResourcePrefixes,omitempty"`
	Transformations         []Transformation     `json:"transformations,omitempty"`
	DeviceClassMappings     []DeviceClassMapping `json:"deviceClassMappings,omitempty"`
}

// Transformation charges one resource as others.
type Transformation struct {
	Input      corev1.ResourceName `json:"input"`
	Strategy   string              `json:"strategy,omitempty"`
	MultiplyBy corev1.ResourceName `json:"multiplyBy,omitempty"`
	Outputs    corev1.ResourceList `json:"outputs,omitempty"`
}

// DeviceClassMapping names a resource that stands for DRA devices.
type DeviceClassMapping struct {
	Name corev1.ResourceName `json:"name"`
}

// ParseSettings reads Kueue's configuration file as it is written, without defaults.
func ParseSettings(file string) (*Settings, error) {
	if err := yamllimit.CheckText(file); err != nil {
		return nil, err
	}
	data, err := yaml.YAMLToJSON([]byte(file))
	if err != nil {
		return nil, err
	}
	settings := &Settings{}
	if err := quantity.Guard(data, settings, func() error { return yaml.Unmarshal([]byte(file), settings) }); err != nil {
		return nil, err
	}
	return settings, nil
}

func (s *Settings) setDefaults(kueueNamespace string) {
	if len(s.Integrations.Frameworks) == 0 {
		s.Integrations.Frameworks = []string{"batch/job"}
	}
	if s.ManagedJobsNamespaceSelector == nil {
		s.ManagedJobsNamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
			Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{metav1.NamespaceSystem, kueueNamespace},
		}}}
	}
	s.FeatureGates = copied(s.FeatureGates)
}

// Gate says whether a feature is on, given whether Kueue has it on by default. The Settings may be nil.
func (s *Settings) Gate(name string, byDefault bool) bool {
	if enabled, set := cmp.Or(s, &noSettings).FeatureGates[name]; set {
		return enabled
	}
	return byDefault
}

var noSettings Settings

// Config returns the Settings or, where they are not known, ones that change nothing.
func (c *Catalog) Config() *Settings { return cmp.Or(c.Settings, &noSettings) }

// Reinstall makes the State one in which its Controller runs a release with the admission rules and the gates of other
// Settings. Which jobs Kueue manages stays as it is. The State must have Settings.
func (s *State) Reinstall(release string, from *Settings) {
	controller, settings := *cmp.Or(s.Controller(), &Controller{Available: true}), *from
	controller.setVersion(release)
	controller.FeatureGates = from.FeatureGates
	settings.ManageJobsWithoutQueueName, settings.Integrations = s.Settings.ManageJobsWithoutQueueName, s.Settings.Integrations
	settings.ManagedJobsNamespaceSelector = s.Settings.ManagedJobsNamespaceSelector
	s.Controllers[Name{Namespace: controller.Namespace, Name: controller.Name}], s.Settings = &controller, &settings
	s.RequestsRevision++
	s.catalogChanged()
}

func (c *Catalog) readSettings() *Settings {
	controller := c.Controller()
	if controller == nil {
		return nil
	}
	file, found := c.configFiles[Name{Namespace: controller.Namespace, Name: controller.ConfigMap}][controller.ConfigKey]
	if !found {
		return nil
	}
	settings, err := ParseSettings(file)
	if err != nil {
		return nil // What Kueue runs with is not known: it may have started with an earlier file.
	}
	settings.setDefaults(controller.Namespace)
	maps.Copy(settings.FeatureGates, controller.FeatureGates)
	return settings
}
