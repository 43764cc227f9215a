package main

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/crdify/pkg/config"
	"sigs.k8s.io/crdify/pkg/runner"
	"sigs.k8s.io/yaml"
)

// upgradeCheck is the library that OLM v1 runs before an upgrade, with OLM's settings: descriptions may change, an
// enum may grow, and a change that the library cannot judge is refused.
func upgradeCheck(t *testing.T) *runner.Runner {
	t.Helper()
	return must(runner.New(&config.Config{
		UnhandledEnforcement: config.EnforcementPolicyError,
		Conversion:           config.ConversionPolicyIgnore,
		Validations: []config.ValidationConfig{
			{Name: "enum", Enforcement: config.EnforcementPolicyError, Configuration: map[string]any{"additionPolicy": "Allow"}},
			{Name: "description", Enforcement: config.EnforcementPolicyNone},
		},
	}, runner.DefaultRegistry()))(t)
}

// releasedCRD returns a CRD of the last release, as a cluster would have it.
func releasedCRD(t *testing.T, path string) *apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	file := must(os.Open(path))(t)
	defer file.Close()
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.UnmarshalStrict(must(io.ReadAll(must(gzip.NewReader(file))(t)))(t), crd); err != nil {
		t.Fatal(err)
	}
	crd.Status.StoredVersions = []string{crd.Spec.Versions[0].Name}
	return crd
}

func TestOLMv1WouldUpgradeTheReleasedCRDs(t *testing.T) {
	bundled := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for _, crd := range loadBundle(t).V1CRDs {
		bundled[crd.Name] = crd
	}
	paths := must(filepath.Glob("testdata/released/*.gz"))(t)
	if len(paths) == 0 {
		t.Fatal("found no released CRD")
	}
	for _, path := range paths {
		released := releasedCRD(t, path)
		if bundled[released.Name] == nil {
			t.Errorf("the bundle lacks %s", released.Name)
		} else if results := upgradeCheck(t).Run(released, bundled[released.Name]); results.HasFailures() {
			t.Errorf("OLM v1 would refuse to upgrade %s:\n%s", released.Name, results.RenderPlainText())
		}
	}
}

func TestTheUpgradeCheckRefusesWhatOLMv1Does(t *testing.T) {
	released := releasedCRD(t, "testdata/released/kueuestack.io_kueuestacks.yaml.gz")
	for want, change := range map[string]func(spec *apiextensionsv1.JSONSchemaProps){
		"existingFieldRemoval": func(spec *apiextensionsv1.JSONSchemaProps) { delete(spec.Properties, "suspend") },
		"required":             func(spec *apiextensionsv1.JSONSchemaProps) { spec.Required = append(spec.Required, "queues") },
		"maxProperties":        func(spec *apiextensionsv1.JSONSchemaProps) { spec.MaxProperties = new(int64(3)) },
		"unhandled": func(spec *apiextensionsv1.JSONSchemaProps) {
			spec.XValidations = append(spec.XValidations, apiextensionsv1.ValidationRule{Rule: "true"})
		},
	} {
		changed := released.DeepCopy()
		root := changed.Spec.Versions[0].Schema.OpenAPIV3Schema
		spec := root.Properties["spec"]
		change(&spec)
		root.Properties["spec"] = spec
		if results := upgradeCheck(t).Run(released, changed); !results.HasFailures() || !strings.Contains(results.RenderPlainText(), want) {
			t.Errorf("want a failure of the check %s, got:\n%s", want, results.RenderPlainText())
		}
	}
}
