package snapshot

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
)

func stackSpec(from *v1alpha1.KueueStackSpec) v1alpha1.KueueStackSpec {
	kept := from.DeepCopy()
	kept.Install = Install(from.Install)
	for _, entry := range cluster.Entries(kept) {
		entry.Metadata.Annotations = keptAnnotations(entry.Metadata.Annotations)
	}
	if defaults := kept.QueueDefaults; defaults != nil {
		defaults.Annotations = keptAnnotations(defaults.Annotations)
	}
	return *kept
}

// Install returns the part of a stack's install that a snapshot keeps. Helm
// values, the configuration and addresses are left out: they can hold credentials.
func Install(from *v1alpha1.Install) *v1alpha1.Install {
	if from == nil {
		return nil
	}
	kept := &v1alpha1.Install{
		Version:      from.Version,
		Namespace:    from.Namespace,
		ArgoCD:       v1alpha1.ArgoCD{Namespace: from.ArgoCD.Namespace, ApplicationName: from.ArgoCD.ApplicationName, Project: from.ArgoCD.Project},
		Placement:    from.Placement,
		FeatureGates: from.FeatureGates,
	}
	if viz := from.KueueViz; viz != nil {
		kept.KueueViz = &v1alpha1.KueueViz{Access: viz.Access, PortForward: viz.PortForward, Auth: viz.Auth}
	}
	return kept
}

// controller writes the least Deployment that says the same of Kueue: its
// version, feature gates and configuration file. Other Deployments are left out.
func controller(meta metav1.ObjectMeta, from *appsv1.Deployment) cluster.Object {
	if cluster.IsOperator(from) {
		return &appsv1.Deployment{
			ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: cluster.OperatorSelector()},
			Status: appsv1.DeploymentStatus{AvailableReplicas: from.Status.AvailableReplicas},
		}
	}
	kueue := cluster.ControllerOf(from)
	if kueue == nil {
		return nil
	}
	container := corev1.Container{Name: "manager", Image: strings.TrimSuffix("kueue:"+kueue.Version, ":")}
	var gates []string
	for _, name := range slices.Sorted(maps.Keys(kueue.FeatureGates)) {
		gates = append(gates, fmt.Sprintf("%s=%t", name, kueue.FeatureGates[name]))
	}
	if len(gates) > 0 {
		container.Args = append(container.Args, "--feature-gates="+strings.Join(gates, ","))
	}
	var volumes []corev1.Volume
	if kueue.ConfigMap != "" {
		container.Args = append(container.Args, "--config=/config/file")
		container.VolumeMounts = []corev1.VolumeMount{{Name: "config", MountPath: "/config/file", SubPath: kueue.ConfigKey}}
		volumes = []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: kueue.ConfigMap}},
		}}}
	}
	return &appsv1.Deployment{
		ObjectMeta: meta,
		Spec:       appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{container}, Volumes: volumes}}},
		Status:     appsv1.DeploymentStatus{AvailableReplicas: from.Status.AvailableReplicas},
	}
}

// configuration keeps, of each file, the settings that bear on admission.
func configuration(meta metav1.ObjectMeta, from *corev1.ConfigMap) *corev1.ConfigMap {
	kept := &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{}}
	for key, file := range from.Data {
		settings, err := cluster.ParseSettings(file)
		if err != nil {
			continue
		}
		if data, err := yaml.Marshal(settings); err == nil {
			kept.Data[key] = string(data)
		}
	}
	return kept
}
