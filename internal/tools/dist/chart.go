package main

import (
	"embed"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/distribution/reference"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// chartSource has the files of the chart that stand for no object. They are filled in between [[ and ]], since {{ is Helm's.
//
//go:embed all:chart
var chartSource embed.FS

// chartFiles returns a Helm chart with a template for each object of config/default, config/monitoring and config/closed-queues.
func chartFiles(config string, op operator, rel release, minKubeVersion string) (files, error) {
	monitoring, err := loadOperator(filepath.Join(config, "monitoring"), rel.Image)
	if err != nil {
		return nil, err
	}
	closedQueues, err := loadOperator(filepath.Join(config, "closed-queues"), rel.Image)
	if err != nil {
		return nil, err
	}
	out, err := chartFrame(op, rel, minKubeVersion)
	if err != nil {
		return nil, err
	}
	for _, object := range slices.Concat(op.objects, monitoring.objects, closedQueues.objects) {
		t := newHelmTemplate(object)
		switch kind := object.GetKind(); {
		case kind == "Namespace":
			continue // Helm keeps its record of the release there, so the namespace must come first.
		case slices.Contains(monitoring.objects, object):
			values := ".Values.monitoring." + monitoringPart(kind)
			t.condition = values + ".enabled"
			t.extendMap(values+".labels", t.fields, "metadata", "labels")
		case slices.Contains(closedQueues.objects, object):
			t.condition = ".Values.closedQueues.enabled"
		case kind == "NetworkPolicy":
			t.condition = ".Values.networkPolicy.enabled"
		case kind == "Deployment":
			parameterizeManager(t)
		}
		name := fmt.Sprintf("chart/templates/%s.%s.yaml", object.GetName(), strings.ToLower(object.GetKind()))
		if out[name], err = t.text(op.namespace); err != nil {
			return nil, fmt.Errorf("making %s: %w", name, err)
		}
	}
	return out, nil
}

func monitoringPart(kind string) string {
	switch kind {
	case "PrometheusRule":
		return "prometheusRule"
	case "ConfigMap":
		return "dashboards"
	default:
		return "serviceMonitor"
	}
}

func parameterizeManager(t *helmTemplate) {
	const extra = `(include "kueuestack.extra" . | fromJson)`
	t.set(".Values.replicaCount", t.fields, "spec", "replicas")
	t.extendMap(".Values.podLabels", t.fields, "spec", "template", "metadata", "labels")
	t.extendMap(".Values.podAnnotations", t.fields, "spec", "template", "metadata", "annotations")

	pod := nested(t.fields, "spec", "template", "spec")
	for _, field := range []string{"affinity", "imagePullSecrets", "nodeSelector", "priorityClassName", "tolerations", "topologySpreadConstraints"} {
		t.setUnlessEmpty(".Values."+field, pod, field)
	}
	t.extendList(extra+".volumes", pod, "volumes")

	manager := pod["containers"].([]any)[0].(map[string]any)
	t.set(`include "kueuestack.image" .`, manager, "image")
	t.setUnlessEmpty(".Values.image.pullPolicy", manager, "imagePullPolicy")
	t.setUnlessEmpty(".Values.resources", manager, "resources")
	t.extendList(extra+".args", manager, "args")
	t.extendList(".Values.extraEnv", manager, "env")
	t.extendList(extra+".volumeMounts", manager, "volumeMounts")
}

// chartFrame fills in chartSource. The defaults of the values are those of the Deployment.
func chartFrame(op operator, rel release, minKubeVersion string) (files, error) {
	deployment, err := convert[appsv1.Deployment](op.objects[slices.IndexFunc(op.objects, isDeployment)])
	if err != nil {
		return nil, err
	}
	image, err := reference.ParseNamed(rel.Image)
	if err != nil {
		return nil, err
	}
	data := struct {
		release
		Namespace, MinKubeVersion, Repository, TagOrDigest string
		Deployment                                         *appsv1.Deployment
		Manager                                            corev1.Container
	}{
		rel, op.namespace, minKubeVersion, image.Name(), strings.TrimPrefix(rel.Image, image.Name()),
		deployment, deployment.Spec.Template.Spec.Containers[0],
	}
	return renderAll(chartSource, data, template.New("").Delims("[[", "]]").Funcs(template.FuncMap{
		"json": func(value any) (string, error) {
			text, err := json.Marshal(value)
			return string(text), err
		},
		"yaml": func(value any) (string, error) {
			text, err := yaml.Marshal(value)
			return "  " + strings.ReplaceAll(strings.TrimSpace(string(text)), "\n", "\n  "), err
		},
	}))
}

func isDeployment(object *unstructured.Unstructured) bool { return object.GetKind() == "Deployment" }
