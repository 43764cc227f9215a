package chart

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

func TestHelm4RendersOurValuesAndTheirNullsAsHelm3Does(t *testing.T) {
	forEachChart(t, func(t *testing.T, version string) {
		app, err := application.Render(stackOf(t, version, `
argoCD: {destination: {name: west}}
config: {metrics: null}
kueueViz: {access: Ingress, auth: Disabled, ingress: {frontendHost: a.example.com, backendHost: b.example.com, from: [{namespace: edge}]}}
helmValues:
  controllerManager: {manager: {resources: {limits: {cpu: null}, requests: null}}, tolerations: null}
  kueueViz: {backend: {ingress: {annotations: {nginx.ingress.kubernetes.io/rewrite-target: null}}}}`), "operators", application.Observed{})
		check(t, err)
		values := app.Spec.Source.Helm.Values
		old, current := template(t, version, "kueue", "batch", values), templateWith(t, programs.Helm4, version, "kueue", "batch", values)
		expect(t, "objects", old.objects, current.objects)
		pod := current.pod(application.ControllerName)
		resources := pod.Spec.Containers[0].Resources
		expect(t, "limits and requests", []int{1, 0}, []int{len(resources.Limits), len(resources.Requests)})
		expect(t, "destination mark", "west", pod.Annotations[application.DestinationAnnotation])
	})
}

func TestWeKnowWhichChartsCanDoWithoutKubeSystem(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Kueue's source")
	}
	for _, version := range append([]string{"0.17.0"}, sourceVersions...) {
		source, err := programs.KueueSource(t.Context(), version)
		check(t, err)
		values, err := os.ReadFile(filepath.Join(source, "charts", "kueue", "values.yaml"))
		check(t, err)
		expect(t, version, strings.Contains(string(values), application.AuthReaderKey), application.HasAuthReaderKey(version))
	}
}
