package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/test/sandbox/process"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

const (
	managerKey = "Deployment/kueuestack-controller-manager"
	allParts   = "closedQueues: {enabled: true}\nmonitoring: {serviceMonitor: {enabled: true}, prometheusRule: {enabled: true}, dashboards: {enabled: true}}"
)

// objects are keyed by kind and name.
type objects map[string]*unstructured.Unstructured

func (o objects) add(list ...*unstructured.Unstructured) {
	for _, object := range list {
		o[object.GetKind()+"/"+object.GetName()] = object
	}
}

// chart runs real Helm on a generated chart.
type chart struct {
	t         *testing.T
	helm, dir string
}

func newChart(t *testing.T, image string) chart {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Helm")
	}
	t.Parallel()
	dir := t.TempDir()
	if err := must(manifests(configDir, must(newRelease(testVersion, image))(t)))(t).write(dir); err != nil {
		t.Fatal(err)
	}
	return chart{t, must(programs.Helm.Path(t.Context(), nil))(t), filepath.Join(dir, "chart")}
}

func (c chart) run(command, namespace, values string) ([]byte, error) {
	file := filepath.Join(c.t.TempDir(), "values.yaml")
	if err := os.WriteFile(file, []byte(values), 0o600); err != nil {
		return nil, err
	}
	args := append(strings.Fields(command), c.dir, "--namespace", namespace, "--values", file, "--kube-version", "1.34.3")
	return process.Output(c.t.Context(), "", c.helm, args...)
}

func (c chart) render(namespace, values string) objects {
	c.t.Helper()
	rendered := objects{}
	for document := range bytes.SplitSeq(must(c.run("template", namespace, values))(c.t), []byte("\n---\n")) {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(must(yaml.YAMLToJSONStrict(document))(c.t)); err != nil {
			c.t.Fatal(err)
		}
		rendered.add(object)
	}
	return rendered
}

func (c chart) manager(values string) *appsv1.Deployment {
	c.t.Helper()
	return must(convert[appsv1.Deployment](c.render("operators", values)[managerKey]))(c.t)
}

func kustomized(t *testing.T, folders ...string) objects {
	t.Helper()
	all := objects{}
	for _, folder := range folders {
		all.add(must(loadOperator(filepath.Join(configDir, folder), testImage))(t).objects...)
	}
	delete(all, "Namespace/kueuestack-system")
	return all
}

func TestTheChartRendersWhatTheKustomizationsDo(t *testing.T) {
	c := newChart(t, testImage)
	if diff := cmp.Diff(kustomized(t, "default"), c.render("kueuestack-system", "")); diff != "" {
		t.Errorf("with no values (-config +chart):\n%s", diff)
	}
	if diff := cmp.Diff(kustomized(t, "default", "monitoring", "closed-queues"), c.render("kueuestack-system", allParts)); diff != "" {
		t.Errorf("with every part (-config +chart):\n%s", diff)
	}
	must(c.run("lint --strict", "kueuestack-system", allParts))(t)
}

func TestTheChartMovesEverythingToTheReleasesNamespace(t *testing.T) {
	const namespace = "123" // YAML would read it as a number.
	want := bytes.ReplaceAll(must(json.Marshal(kustomized(t, "default", "monitoring", "closed-queues")))(t), []byte("kueuestack-system"), []byte(namespace))
	got := must(json.Marshal(newChart(t, testImage).render(namespace, allParts)))(t)
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEachValueReachesThePod(t *testing.T) {
	c := newChart(t, testImage)
	got := c.manager(`
image: {repository: mirror.example.com/kueuestack, tag: "7", pullPolicy: Always}
imagePullSecrets: [{name: registry}]
replicaCount: 0
resources: {requests: {cpu: 0.5}, limits: {cpu: null, memory: 4Gi}}
nodeSelector: {pool: system}
tolerations: null
affinity: {nodeAffinity: {}}
topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1}]
priorityClassName: system-cluster-critical
podLabels: {team: platform, control-plane: other}
podAnnotations: {example.com/note: "true"}
extraArgs: [--node-settle-time=1m]
extraEnv: [{name: GOGC, value: "50"}]
extraVolumes: [{name: certs, secret: {secretName: certs}}]
extraVolumeMounts: [{name: certs, mountPath: /certs}]
argoCD: {kubeconfigSecret: {name: hub, key: config}}
`)
	want := c.manager("")
	manager := &want.Spec.Template.Spec.Containers[0]
	args, env := manager.Args, manager.Env
	manager.Args, manager.Env, want.Spec.Template.Spec.Tolerations = nil, nil, nil
	delete(manager.Resources.Limits, "cpu")
	if err := yaml.UnmarshalStrict([]byte(`
replicas: 0
template:
  metadata: {labels: {team: platform}, annotations: {example.com/note: "true"}}
  spec:
    imagePullSecrets: [{name: registry}]
    nodeSelector: {pool: system}
    affinity: {nodeAffinity: {}}
    topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1}]
    priorityClassName: system-cluster-critical
    volumes: [{name: certs, secret: {secretName: certs}}, {name: argocd-kubeconfig, secret: {secretName: hub}}]
    containers:
    - image: mirror.example.com/kueuestack:7
      imagePullPolicy: Always
      resources: {requests: {cpu: 500m}, limits: {memory: 4Gi}}
      args: [--node-settle-time=1m, --argocd-kubeconfig=/etc/kueuestack/argocd/config]
      env: [{name: GOGC, value: "50"}]
      volumeMounts: [{name: certs, mountPath: /certs}, {name: argocd-kubeconfig, mountPath: /etc/kueuestack/argocd, readOnly: true}]
`), &want.Spec); err != nil {
		t.Fatal(err)
	}
	manager.Args, manager.Env = append(args, manager.Args...), append(env, manager.Env...)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheChartsImage(t *testing.T) {
	own, other := "@sha256:"+strings.Repeat("a", 64), "sha256:"+strings.Repeat("b", 64)
	c := newChart(t, "example.com/kueuestack:v1"+own)
	for values, want := range map[string]string{
		"repository: localhost:5000/mirror": "localhost:5000/mirror:v1" + own,
		"tag: v2":                           "example.com/kueuestack:v2",
		"digest: " + other:                  "example.com/kueuestack@" + other,
		"tag: v2, digest: " + other:         "example.com/kueuestack:v2@" + other,
	} {
		if got := c.manager("image: {" + values + "}").Spec.Template.Spec.Containers[0].Image; got != want {
			t.Errorf("%s gives %s, want %s", values, got, want)
		}
	}
}

func TestEachOptionalPartHasItsOwnSwitch(t *testing.T) {
	c := newChart(t, testImage)
	for part, want := range map[string][]string{
		"serviceMonitor": {"ClusterRoleBinding", "Secret", "ServiceAccount", "ServiceMonitor"},
		"prometheusRule": {"PrometheusRule"},
		"dashboards":     {"ConfigMap"},
	} {
		rendered := c.render("operators", fmt.Sprintf("{networkPolicy: {enabled: false}, monitoring: {%s: {enabled: true, labels: {release: mine}}}}", part))
		always := kustomized(t, "default")
		delete(always, "NetworkPolicy/kueuestack-controller-manager")
		kinds := map[string]bool{}
		for key, object := range rendered {
			if always[key] == nil {
				if kinds[object.GetKind()] = true; object.GetLabels()["release"] != "mine" {
					t.Errorf("%s has the labels %v", key, object.GetLabels())
				}
			}
		}
		if got := slices.Sorted(maps.Keys(kinds)); !slices.Equal(got, want) {
			t.Errorf("%s adds %v, want %v", part, got, want)
		}
	}
}

func TestTextInValuesStaysText(t *testing.T) {
	pieces := []string{"{{ .Release.Name }}", "\n", "\n---\n", "\r\n", ": ", " #", `"`, "'", `\`, "- ", "<&>", "no", "1e3", "null", "\t", "é", "🙂", " "}
	random := rand.New(rand.NewPCG(1, 2))
	annotations, args := map[string]string{}, []string{}
	for i := range 200 {
		text := ""
		for range 1 + random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		annotations[fmt.Sprint(i)], args = text, append(args, "--"+text)
	}
	values := must(json.Marshal(map[string]any{"podAnnotations": annotations, "extraArgs": args}))(t)
	pod := newChart(t, testImage).manager(string(values)).Spec.Template
	delete(pod.Annotations, "kubectl.kubernetes.io/default-container")
	got := pod.Spec.Containers[0].Args
	if diff := cmp.Diff(annotations, pod.Annotations) + cmp.Diff(args, got[max(0, len(got)-len(args)):]); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheChartRefusesBadValues(t *testing.T) {
	c := newChart(t, testImage)
	for values, want := range map[string]string{
		"replicas: 2":                             "replicas",
		"replicaCount: -1":                        "replicaCount",
		"image: {tag: 1.10}":                      "tag",
		"image: {repository: example.com/a:v1}":   "repository",
		"resources: {limits: {memory: 1GB}}":      "memory",
		"nodeSelector: {system: true}":            "system",
		"extraArgs: [--node-settle-time, 1m]":     "extraArgs",
		"monitoring: {enabled: true}":             "enabled",
		"argoCD: {kubeconfigSecret: {key: ../a}}": "key",
	} {
		_, err := c.run("template", "operators", values)
		if _, message, _ := strings.Cut(fmt.Sprint(err), "schema"); !strings.Contains(message, want) {
			t.Errorf("%s: error = %v, want one from the schema about %s", values, err, want)
		}
	}
	if _, err := c.run("template", "default", ""); err == nil || !strings.Contains(err.Error(), "pass --namespace kueuestack-system") {
		t.Errorf("in the namespace default: error = %v, want a refusal", err)
	}
}

func TestTheManualListsEveryValue(t *testing.T) {
	var values map[string]any
	if err := yaml.UnmarshalStrict(generate(t)["chart/values.yaml"], &values); err != nil {
		t.Fatal(err)
	}
	page := string(must(os.ReadFile(configDir + "/../docs/setup/helm.md"))(t))
	for name := range values {
		if !strings.Contains(page, "`"+name+"`") && !strings.Contains(page, "`"+name+".") {
			t.Errorf("docs/setup/helm.md does not name %s", name)
		}
	}
}
