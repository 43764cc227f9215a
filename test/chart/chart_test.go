// Package chart renders Kueue's real charts with Helm and the values that the operator gives them.
package chart

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	configapi "sigs.k8s.io/kueue/apis/config/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// release is what Helm makes of one chart.
type release struct {
	*testing.T
	objects []*unstructured.Unstructured
}

// forEachChart covers each supported minor, and the charts on either side of the arrival of tlsEnabled.
func forEachChart(t *testing.T, test func(t *testing.T, version string)) {
	if testing.Short() {
		t.Skip("needs Helm")
	}
	for _, version := range []string{"0.17.8", "0.18.4", "0.19.0", "0.19.1"} {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, what string, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("%s: -want +got:\n%s", what, diff)
	}
}

func template(t *testing.T, version, name, namespace, values string) release {
	t.Helper()
	return templateWith(t, programs.Helm, version, name, namespace, values)
}

func templateWith(t *testing.T, program programs.Program, version, name, namespace, values string) release {
	t.Helper()
	helm, err := program.Path(t.Context(), nil)
	check(t, err)
	chart, err := programs.KueueChart(t.Context(), version)
	check(t, err)
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), helm, "template", name, chart, "--namespace", namespace, "--values", "-")
	command.Stdin, command.Stderr = strings.NewReader(values), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("helm template: %v\n%s", err, &stderr)
	}
	objects, err := sandbox.Decode(output)
	check(t, err)
	return release{t, objects}
}

// stackOf returns a valid stack with these fields of install.
func stackOf(t *testing.T, version, fields string) *v1alpha1.KueueStack {
	t.Helper()
	stack := &v1alpha1.KueueStack{Spec: v1alpha1.KueueStackSpec{Install: &v1alpha1.Install{Version: version}}}
	check(t, yaml.UnmarshalStrict([]byte(fields), stack.Spec.Install))
	check(t, application.Validate(stack.Spec.Install).ToAggregate())
	return stack
}

// installed renders the chart as Argo CD would for a stack with these fields of install.
func installed(t *testing.T, version, fields string) release {
	t.Helper()
	app, err := application.Render(stackOf(t, version, fields), "operators", application.Observed{})
	check(t, err)
	helm := app.Spec.Source.Helm
	return template(t, app.Spec.Source.TargetRevision, helm.ReleaseName, app.Spec.Destination.Namespace, helm.Values)
}

// all returns the objects of a kind by name. It fails on a field of the wrong type.
func all[T any](r release, kind string) map[string]*T {
	r.Helper()
	found := map[string]*T{}
	for _, object := range r.objects {
		if object.GetKind() == kind {
			found[object.GetName()] = new(T)
			check(r.T, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, found[object.GetName()]))
		}
	}
	return found
}

func (r release) pod(deployment string) corev1.PodTemplateSpec {
	r.Helper()
	found := all[appsv1.Deployment](r, "Deployment")[deployment]
	if found == nil {
		r.Fatalf("there is no Deployment %s", deployment)
	}
	return found.Spec.Template
}

func (r release) backendEnv(name string) string {
	for _, variable := range r.pod(application.VizBackendName).Spec.Containers[0].Env {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

func (r release) webSocketURL() string {
	script := all[corev1.ConfigMap](r, "ConfigMap")["kueue-kueueviz-frontend-env"].Data["env.js"]
	return regexp.MustCompile(`VITE_WEBSOCKET_URL: "(.*)"`).FindStringSubmatch(script)[1]
}

func (r release) configuration() (configuration configapi.Configuration) {
	text := all[corev1.ConfigMap](r, "ConfigMap")["kueue-manager-config"].Data["controller_manager_config.yaml"]
	check(r.T, yaml.UnmarshalStrict([]byte(text), &configuration))
	return configuration
}

func TestOurBaseConfigurationIsTheChartsDefault(t *testing.T) {
	forEachChart(t, func(t *testing.T, version string) {
		ours := installed(t, version, `config: {managedJobsNamespaceSelector: null}`)
		expect(t, "configuration", template(t, version, "kueue", "kueue-system", "").configuration(), ours.configuration(),
			cmpopts.SortSlices(strings.Compare))
		expect(t, "Deployments", 1, len(all[appsv1.Deployment](ours, "Deployment")))
	})
}

func TestPortForwardAccess(t *testing.T) {
	forEachChart(t, func(t *testing.T, version string) {
		r := installed(t, version, `
argoCD: {applicationName: something-else}
placement: {nodeSelector: {pool: "on"}, tolerations: [{key: CriticalAddonsOnly, operator: Exists}]}
kueueViz: {}`)
		for _, name := range []string{application.ControllerName, application.VizBackendName, application.VizFrontendName} {
			expect(t, name, map[string]string{"pool": "on"}, r.pod(name).Spec.NodeSelector)
			expect(t, name, []corev1.Toleration{{Key: "CriticalAddonsOnly", Operator: corev1.TolerationOpExists}}, r.pod(name).Spec.Tolerations)
		}
		for _, name := range []string{application.VizBackendName, application.VizFrontendName} {
			expect(t, "port of Service "+name, 8080, all[corev1.Service](r, "Service")[name].Spec.Ports[0].Port)
		}
		expect(t, "origin mark", "argocd/something-else", r.pod(application.ControllerName).Annotations[application.OriginAnnotation])
		expect(t, "WebSocket URL", "ws://localhost:8081", r.webSocketURL())
		expect(t, "origins", "http://localhost:8080,http://127.0.0.1:8080", r.backendEnv("KUEUEVIZ_ALLOWED_ORIGINS"))
		expect(t, "authentication", "", r.backendEnv("KUEUEVIZ_AUTH_MODE"))
		expect(t, "Ingresses", 0, len(all[networkingv1.Ingress](r, "Ingress")))
	})
}

func TestIngressAccess(t *testing.T) {
	forEachChart(t, func(t *testing.T, version string) {
		const note = "{{ .Release.Name }}\n\"x\": 'y' # z"
		r := installed(t, version, `
kueueViz:
  access: Ingress
  ingress: {className: "1e3", frontendHost: a.example.com, backendHost: b.example.com, tlsSecretName: tls,
    from: [{namespace: edge}], openTo: AnyToken,
    annotations: {note: "{{ .Release.Name }}\n\"x\": 'y' # z"}}`)
		expect(t, "WebSocket URL", "wss://b.example.com", r.webSocketURL())
		expect(t, "origins", "https://a.example.com", r.backendEnv("KUEUEVIZ_ALLOWED_ORIGINS"))
		expect(t, "authentication", "TokenReview", r.backendEnv("KUEUEVIZ_AUTH_MODE"))
		ingresses := all[networkingv1.Ingress](r, "Ingress")
		for service, host := range map[string]string{application.VizFrontendName: "a.example.com", application.VizBackendName: "b.example.com"} {
			ingress := ingresses[service+"-ingress"]
			expect(t, "host", host, ingress.Spec.Rules[0].Host)
			expect(t, "TLS", []networkingv1.IngressTLS{{Hosts: []string{host}, SecretName: "tls"}}, ingress.Spec.TLS)
			expect(t, "class", "1e3", *ingress.Spec.IngressClassName)
			expect(t, "annotation", note, ingress.Annotations["note"])
		}

		plain := installed(t, version, `kueueViz: {access: Ingress, auth: Disabled, ingress: {frontendHost: a.example.com, backendHost: b.example.com, from: [{namespace: edge}]}}`)
		expect(t, "WebSocket URL", "ws://b.example.com", plain.webSocketURL())
		expect(t, "origins", "http://a.example.com", plain.backendEnv("KUEUEVIZ_ALLOWED_ORIGINS"))
		expect(t, "TLS", nil, all[networkingv1.Ingress](plain, "Ingress")[application.VizBackendName+"-ingress"].Spec.TLS)
		if cmp.Equal(r.pod(application.VizFrontendName), plain.pod(application.VizFrontendName)) {
			t.Error("a new WebSocket URL would not restart the frontend, which reads it only at start")
		}
	})
}

func TestWebhooksSpareArgoCDAndTheOperator(t *testing.T) {
	want := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
		Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"kube-system", "batch", "gitops", "operators"},
	}}}
	forEachChart(t, func(t *testing.T, version string) {
		r := installed(t, version, `{namespace: batch, argoCD: {namespace: gitops}, config: {clientConnection: {qps: 9}}}`)
		expect(t, "selector in the configuration", want, r.configuration().ManagedJobsNamespaceSelector)
		covered := 0
		for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
			for _, configuration := range all[admissionv1.MutatingWebhookConfiguration](r, kind) {
				for _, webhook := range configuration.Webhooks {
					if group := webhook.Rules[0].APIGroups[0]; group == "" || group == "apps" || group == "batch" {
						covered++
						expect(t, webhook.Name, want, webhook.NamespaceSelector)
						expect(t, webhook.Name, admissionv1.Fail, *webhook.FailurePolicy)
					}
				}
			}
		}
		expect(t, "webhooks for Pods, Deployments, StatefulSets and Jobs", 8, covered)
	})
}

func TestGatesAndHelmValuesReachTheChart(t *testing.T) {
	forEachChart(t, func(t *testing.T, version string) {
		r := installed(t, version, `
featureGates: [{name: PartialAdmission, enabled: false}, {name: TASBalancedPlacement, enabled: true}]
helmValues:
  enableKueueViz: true
  enableVisibilityAuthReaderRoleBinding: false
  mutatingWebhook: {reinvocationPolicy: IfNeeded}
  controllerManager: {manager: {resources: {limits: {cpu: null}}}}`)
		manager := r.pod(application.ControllerName).Spec.Containers[0]
		expect(t, "gates", "--feature-gates=PartialAdmission=false,TASBalancedPlacement=true", manager.Args[len(manager.Args)-1])
		expect(t, "limits", "0 512Mi", manager.Resources.Limits.Cpu().String()+" "+manager.Resources.Limits.Memory().String())
		expect(t, "Ingresses", 0, len(all[networkingv1.Ingress](r, "Ingress")))
		webhooks := all[admissionv1.MutatingWebhookConfiguration](r, "MutatingWebhookConfiguration")["kueue-mutating-webhook-configuration"].Webhooks
		expect(t, "reinvocation", admissionv1.IfNeededReinvocationPolicy, *webhooks[0].ReinvocationPolicy)
		for _, object := range r.objects {
			if object.GetNamespace() == metav1.NamespaceSystem {
				t.Errorf("%s %s is in kube-system", object.GetKind(), object.GetName())
			}
		}
	})
}
