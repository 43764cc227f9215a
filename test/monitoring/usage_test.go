package monitoring_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/test/monitoring"
)

// These are the parts of a file for `promtool test rules`.
type (
	inputSeries struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	sample struct {
		Labels string  `json:"labels"`
		Value  float64 `json:"value"`
	}
	queryTest struct {
		Expr     string   `json:"expr"`
		EvalTime string   `json:"eval_time"`
		Samples  []sample `json:"exp_samples"`
	}
	ruleTest struct {
		Interval string        `json:"interval"`
		Series   []inputSeries `json:"input_series"`
		Queries  []queryTest   `json:"promql_expr_test"`
	}
	ruleTestFile struct {
		RuleFiles []string   `json:"rule_files"`
		Tests     []ruleTest `json:"tests"`
	}
)

func TestTheUsageDashboardAndItsGuideAddUp(t *testing.T) {
	if testing.Short() {
		t.Skip("needs promtool")
	}
	type result = map[string]float64
	var scene struct {
		Series map[string]string
		Panels map[string][]result
		Guide  []result
	}
	monitoring.Decode(t, "test/monitoring/testdata/usage.yaml", &scene)
	test := ruleTest{Interval: "1m"}
	for series, values := range scene.Series {
		test.Series = append(test.Series, inputSeries{series, values})
	}
	variables := strings.NewReplacer("$flavor", ".*", "$resource", "nvidia.com/gpu", "$__range", "7d", "$__interval_ms", "3600000", "$__interval", "1h")
	expect := func(what string, queries []string, results []result) {
		if len(queries) != len(results) {
			t.Fatalf("%s has %d queries, and usage.yaml has %d results", what, len(queries), len(results))
		}
		for i, query := range queries {
			// Between two samples, it makes no difference whether a release of Prometheus counts one at the start of a range.
			check := queryTest{Expr: fmt.Sprintf("round(%[1]s, 0.05) < 1 or round(%[1]s)", variables.Replace(query)), EvalTime: "10h30s"}
			for labels, value := range results[i] {
				check.Samples = append(check.Samples, sample{labels, value})
			}
			test.Queries = append(test.Queries, check)
		}
	}
	for _, panel := range monitoring.ReadDashboard(t, "usage.json").Panels {
		var queries []string
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
		expect(panel.Title, queries, scene.Panels[panel.Title])
	}
	var queries []string
	for _, block := range regexp.MustCompile("(?s)```promql\n(.*?)\n```").FindAllStringSubmatch(read(t, "../../docs/guides/usage.md"), -1) {
		queries = append(queries, block[1])
	}
	expect("the guide", queries, scene.Guide)

	dir := t.TempDir()
	content, err := yaml.Marshal(ruleTestFile{[]string{monitoring.WriteRules(t, dir)}, []ruleTest{test}})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "usage_test.yaml")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), monitoring.Promtool(t), "test", "rules", path).CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, out)
	}
}
