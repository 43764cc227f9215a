package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/monitoring"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/process"
)

func TestDashboardQueriesReturnData(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	prometheus := startPrometheus(e, scraperToken(e))

	name, namespace := e.Name("dashboard"), e.Namespace(nil)
	e.Apply(`
apiVersion: kueuestack.io/v1alpha1
kind: KueueStack
metadata: {name: %[1]s}
spec:
  deletionPolicy: Delete
  diagnostics: {scope: OwnQueues}
  flavors: [{name: %[1]s}]
  queues:
  - name: %[1]s
    quotas: [{flavor: %[1]s, nominalQuota: {cpu: 1}}]
    localQueues: [{namespace: %[2]s, name: open}, {namespace: %[2]s, name: paused, stopPolicy: Hold}]
`, name, namespace)
	e.WaitStack(name, v1alpha1.ConditionReady, metav1.ConditionTrue, "")
	e.Eventually("the queue's first scrape", func() error { return prometheus.hasData(`kueuestack_wait_seconds_count{cluster_queue="` + name + `"}`) })
	running := harness.Job(namespace, "running", "open")
	e.Create(running)
	e.WaitStarted(running)
	e.Create(harness.Job(namespace, "waiting", "open"), harness.Job(namespace, "held", "paused"), harness.Job(namespace, "blocked", "open", harness.Pods(2)))

	variables := strings.NewReplacer("$cluster_queue", name, "$flavor", name, "$resource", "cpu", "$__rate_interval", "5m",
		"$__range", "7d", "$__interval_ms", "60000", "$__interval", "1m")
	for _, query := range append(monitoring.ReadDashboard(t, "dashboard.json").Queries(), monitoring.ReadDashboard(t, "usage.json").Queries()...) {
		e.Eventually("data for "+query, func() error { return prometheus.hasData(variables.Replace(query)) })
	}
	// The alerts compare these with thresholds, so a misspelt label would only ever keep them silent.
	for _, query := range []string{
		`kueuestack_stack_condition{stack="$cluster_queue", type="Ready", status="True"}`,
		`kueuestack_stack_condition{stack="$cluster_queue", type="WorkloadsBlocked", status="True", reason=~"NeedsAdmin|NeedsOwner"}`,
		`kueuestack_diagnosis_stale == 0`,
		`time() - kueuestack_diagnosis_timestamp_seconds < 120`,
	} {
		e.Eventually("data for "+query, func() error { return prometheus.hasData(variables.Replace(query)) })
	}
}

// scraperToken applies what config/monitoring holds of built-in kinds, and checks that its ServiceMonitor would
// find the operator's Service.
func scraperToken(e *harness.Env) string {
	for document := range strings.SplitSeq(e.MustKubectl("kustomize", "../../config/monitoring"), "\n---\n") {
		if !strings.HasPrefix(document, "apiVersion: monitoring.coreos.com/") {
			e.Apply(document)
		}
	}
	var monitor struct {
		Spec struct {
			Selector  metav1.LabelSelector
			Endpoints []struct{ Port string }
		}
	}
	monitoring.Decode(e.T, "config/monitoring/service_monitor.yaml", &monitor)
	ports := e.MustKubectl("get", "services", "-n", sandbox.OperatorNamespace, "-l", metav1.FormatLabelSelector(&monitor.Spec.Selector),
		"-o", "jsonpath={.items[*].spec.ports[*].name}")
	if want := monitor.Spec.Endpoints[0].Port; ports != want {
		e.T.Fatalf("The ServiceMonitor selects Services with the ports %q, want %q", ports, want)
	}
	token, err := e.Token(e.T.Context(), sandbox.OperatorNamespace, "kueuestack-metrics-scraper")
	e.Must(err)
	return token
}

// prometheusServer is the address of a Prometheus that scrapes the operator.
type prometheusServer string

func startPrometheus(e *harness.Env, token string) prometheusServer {
	dir := e.T.TempDir()
	config, rules := filepath.Join(dir, "prometheus.yaml"), monitoring.WriteRules(e.T, dir)
	// The hours come out too high at this pace. test/monitoring checks their values.
	content, err := os.ReadFile(rules)
	e.Must(errors.Join(err, os.WriteFile(rules, []byte(strings.ReplaceAll(string(content), "interval: 1m", "interval: 2s")), 0o600)))
	e.Must(os.WriteFile(config, fmt.Appendf(nil, `
global: {scrape_interval: 2s}
rule_files: [%q]
scrape_configs:
- job_name: kueuestack
  scheme: https
  authorization: {credentials: %q}
  tls_config: {insecure_skip_verify: true}
  static_configs: [{targets: [%q]}]
`, rules, token, e.OperatorProcess().MetricsAddress), 0o600))

	port, err := process.FreePort()
	e.Must(err)
	server, err := process.Start(process.Spec{
		Path: monitoring.Prometheus(e.T), Dir: dir, LogFile: filepath.Join(dir, "prometheus.log"),
		Args: []string{"--config.file=" + config, "--storage.tsdb.path=" + dir, "--web.listen-address=" + process.Address(port)},
	})
	e.Must(err)
	e.T.Cleanup(func() {
		if err := server.Err(); err != nil {
			e.T.Error(err)
		}
		server.Stop(5 * time.Second)
	})
	address := prometheusServer("http://" + process.Address(port))
	// A rate needs a sample from before the changes that it is to show.
	e.Eventually("the first scrape", func() error { return address.hasData("up == 1") })
	return address
}

func (p prometheusServer) hasData(query string) error {
	response, err := http.PostForm(string(p)+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Value [2]json.RawMessage }
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return err
	}
	if answer.Error != "" {
		return errors.New(answer.Error)
	}
	for _, series := range answer.Data.Result {
		if string(series.Value[1]) != `"NaN"` {
			return nil
		}
	}
	return errors.New("no series has a value")
}
