package application

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	configapi "sigs.k8s.io/kueue/apis/config/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/findings"
	"github.com/kueuestack/kueuestack/internal/text/quantity"
	"github.com/kueuestack/kueuestack/internal/text/yamllimit"
)

// settingsCheck looks at featureGates, config and helmValues together. Kueue exits on a gate or a setting
// that it does not know, so one that is surely wrong is an error, and one that may only be new is a finding.
type settingsCheck struct {
	install  *v1alpha1.Install
	errs     field.ErrorList
	findings []findings.Finding
}

var (
	configPath     = installPath.Child("config")
	helmValuesPath = installPath.Child("helmValues")
)

func checkSettings(install *v1alpha1.Install) *settingsCheck {
	c := &settingsCheck{install: install}
	config, err := treeFromRaw(install.Config)
	if err != nil {
		c.invalid(configPath, err.Error())
	}
	overrides, err := treeFromRaw(install.HelmValues)
	if err != nil {
		c.invalid(helmValuesPath, err.Error())
	}
	if len(c.errs) > 0 {
		return c
	}
	values, err := effectiveValues(install, "")
	if err != nil {
		c.invalid(installPath, err.Error())
		return c
	}
	c.checkOverrides(overrides, values)
	c.checkGates(overrides, values)

	managerConfig, touched := overrides[configurationPath[0]]
	switch fields, _ := managerConfig.(map[string]any); {
	case !touched || (fields != nil && len(fields) == 0):
		c.checkConfiguration(values.text(configurationPath...), configPath)
	case len(config) > 0:
		c.forbid(helmValuesPath.Child(configurationPath[0]), "this replaces the whole configuration, config included: keep only one of them")
	default:
		c.checkConfiguration(values.text(configurationPath...), helmValuesPath.Child(configurationPath[0], configurationPath[1]))
	}
	return c
}

func (c *settingsCheck) invalid(path *field.Path, detail string) {
	c.errs = append(c.errs, field.Invalid(path, field.OmitValueType{}, detail))
}

func (c *settingsCheck) forbid(path *field.Path, detail string) {
	c.errs = append(c.errs, field.Forbidden(path, detail))
}

func (c *settingsCheck) unknown(path *field.Path, what, cure string) {
	if isKnown(c.install.Version) {
		c.invalid(path, fmt.Sprintf("Kueue %s has no %s, and would not start: %s", c.install.Version, what, cure))
		return
	}
	c.findings = append(c.findings, findings.AboutField(v1alpha1.FindingUnknownKueueSetting, path,
		fmt.Sprintf("Kueue %s, the nearest that this operator knows, has no %s. If Kueue %s lacks it too, it will not start.",
			releaseOf(c.install.Version).newest, what, c.install.Version),
		"Check that version's documentation; if it is not there, "+cure+"."))
}

func (c *settingsCheck) checkOverrides(overrides, values tree) {
	for _, key := range []string{"nameOverride", "fullnameOverride"} {
		if name := overrides[key]; name != nil && name != "" {
			c.forbid(helmValuesPath.Child(key), "the operator finds Kueue's objects by their usual names: remove it")
		}
	}
	if overrides[AuthReaderKey] == false && !HasAuthReaderKey(c.install.Version) {
		c.findings = append(c.findings, findings.AboutField(v1alpha1.FindingUnknownKueueSetting, helmValuesPath.Child(AuthReaderKey),
			fmt.Sprintf("Chart %s has no such value, and puts its RoleBinding in kube-system even so.", c.install.Version),
			fmt.Sprintf("Use %s or a later patch.", releaseOf(c.install.Version).authReaderSince)))
	}
	if c.install.KueueViz != nil && values[enableVizKey] != true {
		c.forbid(helmValuesPath.Child(enableVizKey), "to turn KueueViz off, remove kueueViz")
	}
}

func (c *settingsCheck) checkConfiguration(text string, path *field.Path) {
	content, err := treeFromYAML(text)
	if errors.Is(err, yamllimit.ErrTextTooLarge) {
		c.invalid(path, err.Error())
		return
	}
	if err != nil || len(content) == 0 {
		c.invalid(path, "must be Kueue's whole Configuration as a YAML string; config is the simpler way to change it")
		return
	}
	if content["apiVersion"] != configapi.SchemeGroupVersion.String() || content["kind"] != "Configuration" {
		c.invalid(path, "must keep apiVersion "+configapi.SchemeGroupVersion.String()+" and kind Configuration")
		return
	}
	if _, set := content["featureGates"]; set {
		c.forbid(path.Child("featureGates"), "use spec.install.featureGates: Kueue refuses gates from two places")
	}
	var configuration configapi.Configuration
	unknown, err := quantity.DecodeStrict(content, &configuration)
	if err != nil {
		c.invalid(path, "Kueue could not read it, and would not start: "+err.Error())
		return
	}
	for _, setting := range unknown {
		c.unknown(path.Child(setting), fmt.Sprintf("setting %q", setting), "correct or remove it")
	}
	c.checkSelector(configuration.ManagedJobsNamespaceSelector, path.Child(selectorKey))
}

func (c *settingsCheck) checkSelector(selector *metav1.LabelSelector, path *field.Path) {
	c.errs = append(c.errs, metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, path)...)
	exempt := []string{metav1.NamespaceSystem, c.install.Namespace}
	for _, namespace := range slices.Compact(exempt) {
		if selects(selector, namespace) {
			c.invalid(path, fmt.Sprintf("Kueue would not start, because it matches %s: exclude that namespace by kubernetes.io/metadata.name", namespace))
		}
	}
	if argoCD := c.install.ArgoCD.Namespace; !slices.Contains(exempt, argoCD) && (selector == nil || selects(selector, argoCD)) {
		c.findings = append(c.findings, findings.AboutField(v1alpha1.FindingArgoCDBehindWebhooks, path,
			fmt.Sprintf("Kueue's webhooks cover namespace %s, so while Kueue is down Argo CD cannot start a pod to repair it.", argoCD),
			fmt.Sprintf("Exclude %s, and the operator's namespace, in %s.", argoCD, selectorKey)))
	}
}
