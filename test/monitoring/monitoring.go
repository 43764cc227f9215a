// Package monitoring reads the files of config/monitoring and finds Prometheus, for the tests of both.
package monitoring

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// Prometheus returns the path of the server.
func Prometheus(t *testing.T) string {
	return find(t, "prometheus", &programs.Conda{Package: "prometheus", Version: "2.34.0"})
}

// Promtool returns the path of promtool, which conda-forge does not ship.
func Promtool(t *testing.T) string { return find(t, "promtool", nil) }

// find prefers PATH, because compiling Prometheus takes many minutes and any recent version will do.
func find(t *testing.T, name string, conda *programs.Conda) string {
	t.Helper()
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	source := &programs.Go{Module: "prometheus", Package: "github.com/prometheus/prometheus/cmd/" + name}
	path, err := programs.Program{Name: name, Conda: conda, Go: source}.Path(t.Context(), os.Stderr)
	if err != nil {
		t.Fatalf("Providing %s: %v", name, err)
	}
	return path
}

// Decode reads a YAML or JSON file given relative to the repository's root.
func Decode(t *testing.T, relative string, into any) {
	t.Helper()
	root, err := programs.RepositoryRoot()
	if err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(filepath.Join(root, relative))
	if err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(content, into); err != nil {
		t.Fatalf("Reading %s: %v", relative, err)
	}
}

// WriteRules writes the PrometheusRule to dir as the rule file rules.yaml, and returns its path.
func WriteRules(t *testing.T, dir string) string {
	t.Helper()
	var rule struct{ Spec json.RawMessage }
	Decode(t, "config/monitoring/prometheus_rule.yaml", &rule)
	content, err := yaml.JSONToYAML(rule.Spec)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "rules.yaml")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Alert is one alerting rule.
type Alert struct {
	Alert       string
	Annotations map[string]string
}

// Alerts returns the alerting rules of the PrometheusRule.
func Alerts(t *testing.T) []Alert {
	t.Helper()
	var rule struct {
		Spec struct{ Groups []struct{ Rules []Alert } }
	}
	Decode(t, "config/monitoring/prometheus_rule.yaml", &rule)
	var alerts []Alert
	for _, group := range rule.Spec.Groups {
		alerts = append(alerts, slices.DeleteFunc(group.Rules, func(rule Alert) bool { return rule.Alert == "" })...)
	}
	if len(alerts) == 0 {
		t.Fatal("The PrometheusRule has no alerts")
	}
	return alerts
}
