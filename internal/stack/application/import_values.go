package application

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// readValues layers the values as Argo CD does: the files, valuesObject in place of values, then the parameters.
func (i *importer) readValues(helm *Helm, files []map[string]any) (tree, error) {
	inline := tree(runtime.DeepCopyJSON(helm.ValuesObject))
	if inline == nil {
		var err error
		if inline, err = treeFromYAML(helm.Values); err != nil {
			return nil, err
		}
	}
	for _, file := range helm.ValueFiles[min(len(files), len(helm.ValueFiles)):] {
		i.note("the values in file %q cannot be read from here: pass each of valueFiles with --values, in order", file)
	}
	var values tree
	for _, file := range files {
		values = values.merged(file, keepNulls)
	}
	values = values.merged(inline, keepNulls)
	for _, parameter := range helm.Parameters {
		if strings.ContainsAny(parameter.Name, `[\`) || strings.HasPrefix(parameter.Value, "{") || strings.Contains(parameter.Value, "$") {
			i.note("parameter %q uses a list, an escape or a variable, and cannot be carried: add it to helmValues", parameter.Name)
			continue
		}
		values = values.merged(nested(parameterValue(parameter), strings.Split(parameter.Name, ".")...), keepNulls)
	}
	return values, nil
}

// parameterValue types a value as helm --set does.
func parameterValue(parameter HelmParameter) any {
	text := parameter.Value
	number, err := strconv.ParseInt(text, 10, 64)
	switch {
	case parameter.ForceString:
		return text
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return strings.EqualFold(text, "true")
	case strings.EqualFold(text, "null"):
		return nil
	case err == nil && (text == "0" || text[0] != '0'):
		return number
	}
	return text
}

// noteNames says what gives Kueue's objects other names or selectors than a stack does.
func (i *importer) noteNames(release string, values tree) {
	const replaced = "so Argo CD will replace Kueue's Deployment, Services and webhooks; queues and Workloads stay"
	for _, key := range []string{"nameOverride", "fullnameOverride"} {
		if name := values.text(key); name != "" && name != fullName {
			i.note("%s %q cannot be carried, %s", key, name, replaced)
		}
	}
	if release != fullName && values.text("fullnameOverride") == "" {
		i.note("the names that the Helm release %q gives cannot be carried, %s", release, replaced)
	}
}

// importValues lifts what it can into typed fields. Whatever those do not reproduce becomes helmValues.
func (i *importer) importValues(values tree) error {
	delete(values, "nameOverride")
	delete(values, "fullnameOverride")
	unstructured.RemoveNestedField(values, destinationPath...)
	if gates := []v1alpha1.FeatureGate(nil); values.fits(&gates, featureGatesPath...) {
		i.install.FeatureGates = append(i.install.FeatureGates, gates...)
		unstructured.RemoveNestedField(values, featureGatesPath...)
	}
	if err := i.importConfiguration(values.text(configurationPath...)); err != nil {
		return fmt.Errorf("%s: %w", strings.Join(configurationPath, "."), err)
	}
	delete(values, configurationPath[0])
	if values[enableVizKey] == true {
		values = i.importKueueViz(values)
	} else {
		delete(values, "kueueViz")
	}
	i.importPlacement(values)

	rendered, err := typedValues(WithDefaults(i.install), "")
	if err != nil {
		return err
	}
	i.install.HelmValues, err = values.without(rendered).raw()
	return err
}

func (i *importer) importConfiguration(text string) error {
	theirs, err := treeFromYAML(text)
	if err != nil {
		return err
	}
	base := baseConfiguration(WithDefaults(i.install), "")
	if theirs[selectorKey] == nil {
		i.note("Kueue will no longer manage jobs in Argo CD's namespace or the operator's; config.%s changes that", selectorKey)
		delete(base, selectorKey)
	}
	if len(theirs) == 0 {
		return nil
	}
	if gates := map[string]bool(nil); theirs.fits(&gates, "featureGates") {
		for _, name := range slices.Sorted(maps.Keys(gates)) {
			i.install.FeatureGates = append(i.install.FeatureGates, v1alpha1.FeatureGate{Name: name, Enabled: gates[name]})
		}
		delete(theirs, "featureGates")
	}
	i.modernizeConfiguration(theirs)
	// The order of frameworks means nothing, and differs between the charts.
	var ours, their []string
	if path := []string{"integrations", "frameworks"}; base.fits(&ours, path...) && theirs.fits(&their, path...) &&
		slices.Equal(slices.Sorted(slices.Values(ours)), slices.Sorted(slices.Values(their))) {
		theirs = theirs.merged(nested(base.get(path...), path...), keepNulls)
	}
	from, err := json.Marshal(base)
	if err != nil {
		return err
	}
	to, err := json.Marshal(theirs)
	if err != nil {
		return err
	}
	patch, err := jsonpatch.CreateMergePatch(from, to)
	if err == nil && string(patch) != "{}" {
		i.install.Config = &runtime.RawExtension{Raw: patch}
	}
	return err
}

// importPlacement lifts only what all the pods share, since placement applies to all.
func (i *importer) importPlacement(values tree) {
	shared := func(key string, out any) bool {
		controller := values.get("controllerManager", key)
		return values.fits(out, "controllerManager", key) && (i.install.KueueViz == nil ||
			(reflect.DeepEqual(controller, values.get("kueueViz", "backend", key)) &&
				reflect.DeepEqual(controller, values.get("kueueViz", "frontend", key))))
	}
	var placement v1alpha1.Placement
	if !shared("nodeSelector", &placement.NodeSelector) {
		placement.NodeSelector = nil
	}
	deleteNulled(placement.NodeSelector, values, "controllerManager", "nodeSelector")
	if !shared("tolerations", &placement.Tolerations) {
		placement.Tolerations = nil
	}
	if len(placement.NodeSelector)+len(placement.Tolerations) > 0 {
		i.install.Placement = &placement
	}
}

// importKueueViz returns values with those defaults of the chart spelled out that the typed fields would change.
func (i *importer) importKueueViz(values tree) tree {
	viz := &v1alpha1.KueueViz{}
	i.install.KueueViz = viz
	backendOn := values.get("kueueViz", "backend", "ingress", "enabled") != false
	frontendOn := values.get("kueueViz", "frontend", "ingress", "enabled") != false
	host := values.text("kueueViz", "backend", "ingress", "host")
	backendPort, local := loopbackPort("//" + host)

	if !backendOn && !frontendOn && (local || host == "") {
		viz.PortForward.BackendPort = unlessDefault(backendPort, v1alpha1.DefaultBackendPort)
		viz.PortForward.FrontendPort = unlessDefault(frontendPort(values), v1alpha1.DefaultFrontendPort)
	} else {
		values = withChartIngress(withChartIngress(values, "backend"), "frontend")
		if backendOn && frontendOn {
			viz.Access, viz.Ingress = v1alpha1.AccessIngress, importIngress(values)
		} else {
			i.note("a NetworkPolicy will let only a port-forward reach KueueViz's backend: use access: Ingress, or add a policy of your own")
		}
	}
	// TokenReview through an Ingress without a Secret is refused as a field, so it stays in helmValues.
	switch tokenReview := values.text("kueueViz", "backend", "auth", "mode") == string(v1alpha1.AuthTokenReview); {
	case viz.Ingress == nil && tokenReview:
		viz.Auth = v1alpha1.AuthTokenReview
	case viz.Ingress != nil && (!tokenReview || viz.Ingress.TLSSecretName == ""):
		viz.Auth = v1alpha1.AuthDisabled
	}
	// An Application does not say who may reach the backend. Carrying its Ingress in helmValues would skip that question.
	if unpublished := VizNotPublished(viz); unpublished != nil {
		i.note("%s In kueueViz: %s", unpublished.Message, unpublished.Cure)
		unstructured.RemoveNestedField(values, "kueueViz", "backend", "ingress", "enabled")
	}
	return values
}

func withChartIngress(values tree, part string) tree {
	path := []string{"kueueViz", part, "ingress"}
	given, _ := values.get(path...).(map[string]any)
	ingress := tree{"enabled": true, "host": part + ".kueueviz.local", "tlsSecretName": "kueueviz-" + part + "-tls"}.merged(given, dropNulls)
	ingress["tlsSecretName"] = ingress.text("tlsSecretName")
	if ingress["tlsEnabled"] == nil {
		ingress["tlsEnabled"] = ingress["tlsSecretName"] != ""
	}
	return values.merged(nested(map[string]any(ingress), path...), keepNulls)
}

func importIngress(values tree) *v1alpha1.Ingress {
	get := func(part, key string) any { return values.get("kueueViz", part, "ingress", key) }
	same := func(key string) bool { return reflect.DeepEqual(get("frontend", key), get("backend", key)) }
	ingress := &v1alpha1.Ingress{
		FrontendHost: values.text("kueueViz", "frontend", "ingress", "host"),
		BackendHost:  values.text("kueueViz", "backend", "ingress", "host"),
	}
	if get("frontend", "tlsEnabled") == true {
		ingress.TLSSecretName = values.text("kueueViz", "frontend", "ingress", "tlsSecretName")
	}
	if same("ingressClassName") {
		ingress.ClassName = strings.Trim(values.text("kueueViz", "frontend", "ingress", "ingressClassName"), `"`)
	}
	if !same("annotations") || !values.fits(&ingress.Annotations, "kueueViz", "frontend", "ingress", "annotations") {
		ingress.Annotations = nil
	}
	deleteNulled(ingress.Annotations, values, "kueueViz", "frontend", "ingress", "annotations")
	return ingress
}

// deleteNulled removes the keys that the values set to null, which decoding has turned into empty text.
func deleteNulled[M ~map[string]V, V any](decoded M, values tree, path ...string) {
	maps.DeleteFunc(decoded, func(key string, _ V) bool { return values.get(append(path, key)...) == nil })
}

// frontendPort is the port of the first allowed origin on loopback, or 0.
func frontendPort(values tree) (port int32) {
	var env []corev1.EnvVar
	if !values.fits(&env, "kueueViz", "backend", "env") {
		return 0
	}
	for _, variable := range env {
		if variable.Name != allowedOriginsVariable {
			continue
		}
		for origin := range strings.SplitSeq(variable.Value, ",") {
			found, _ := loopbackPort(strings.TrimSpace(origin))
			port = cmp.Or(port, found)
		}
	}
	return port
}

func loopbackPort(address string) (int32, bool) {
	parsed, err := url.Parse(address)
	if err != nil || (parsed.Hostname() != "localhost" && parsed.Hostname() != "127.0.0.1") {
		return 0, false
	}
	port, err := strconv.ParseUint(parsed.Port(), 10, 16)
	if err != nil {
		return 0, false
	}
	return int32(port), true
}
