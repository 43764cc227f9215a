package monitoring_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kueuestack/kueuestack/test/monitoring"
)

func TestAlertRulesPassPromtool(t *testing.T) {
	if testing.Short() {
		t.Skip("needs promtool")
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	rules := monitoring.WriteRules(t, dir)
	promtool := monitoring.Promtool(t)
	for _, args := range [][]string{
		{"check", "rules", rules},
		{"test", "rules", filepath.Join(dir, "alerts_test.yaml")},
	} {
		if out, err := exec.CommandContext(t.Context(), promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, out)
		}
	}
}

func TestEachAlertLinksToItsEntryAndHasACase(t *testing.T) {
	page := read(t, "../../docs/alerts.md")
	cases := read(t, "testdata/alerts_test.yaml")
	for _, alert := range monitoring.Alerts(t) {
		want := "https://github.com/kueuestack/kueuestack/blob/main/docs/alerts.md#" + strings.ToLower(alert.Alert)
		if got := alert.Annotations["runbook_url"]; got != want {
			t.Errorf("%s links to %q, want %q", alert.Alert, got, want)
		}
		if !strings.Contains(page, "\n### "+alert.Alert+"\n") {
			t.Errorf("docs/alerts.md has no entry for %s", alert.Alert)
		}
		if !strings.Contains(cases, "alertname: "+alert.Alert) {
			t.Errorf("alerts_test.yaml has no case for %s", alert.Alert)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
