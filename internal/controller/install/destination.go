package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/application"
)

// The rules here keep the clusters of one Argo CD apart.

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=list

// clusterID returns the UID of kube-system, which lasts as long as the cluster does.
func (i *Installer) clusterID(ctx context.Context) (string, error) {
	if id := i.id.Load(); id != nil {
		return *id, nil
	}
	list, err := i.client.Resource(corev1.SchemeGroupVersion.WithResource("namespaces")).
		List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + metav1.NamespaceSystem})
	if err != nil || len(list.Items) == 0 {
		return "", fmt.Errorf("reading namespace %s: %w", metav1.NamespaceSystem, cmp.Or(err, errors.New("not found")))
	}
	id := string(list.Items[0].GetUID())
	i.id.Store(&id)
	return id, nil
}

// gatherFromHub takes the Applications as they were last read. That is enough even to create one, which fails if it exists.
func (i *Installer) gatherFromHub(ctx context.Context, f *facts) (err error) {
	if f.clusterID, err = i.clusterID(ctx); err != nil {
		return err
	}
	var applications []*unstructured.Unstructured
	applications, f.hubErr = i.hub.read(applicationName(f.install))
	f.hasArgoCD = true
	return f.readApplications(applications)
}

func applicationName(install *v1alpha1.Install) cluster.Name {
	return cluster.Name{Namespace: install.ArgoCD.Namespace, Name: install.ArgoCD.ApplicationName}
}

func (f *facts) usesHub() bool { return f.clusterID != "" }

// holderOf names the stack of this cluster whose label is on an Application, or is empty.
func (f *facts) holderOf(object *unstructured.Unstructured) string {
	if object.GetAnnotations()[application.ClusterAnnotation] != f.clusterID {
		return ""
	}
	return object.GetLabels()[v1alpha1.StackLabel]
}

// otherClusterRefusal says that the operator of another cluster keeps the Application, or is empty. No policy overrides it.
func otherClusterRefusal(f *facts) string {
	id := f.live.GetAnnotations()[application.ClusterAnnotation]
	if id == "" || id == f.clusterID {
		return ""
	}
	return fmt.Sprintf("%s belongs to another cluster, whose namespace kube-system has the UID %q. Choose another spec.install.argoCD.applicationName. %s "+
		"If this cluster replaces that one, remove the annotation %s from the Application, and set adoptionPolicy: Unowned.",
		f.reference(), id, howToChange, application.ClusterAnnotation)
}

// hubAsDestination refuses the one destination that is known to be wrong before anything is installed there.
func hubAsDestination(f *facts) *Stall {
	if !f.usesHub() || application.DestinationMark(f.install.ArgoCD.Destination) != "" {
		return nil
	}
	return &Stall{v1alpha1.ReasonWrongDestination, "The operator uses a central Argo CD, which would take this destination for its own cluster, and install Kueue there. " +
		"Set spec.install.argoCD.destination to the name or server under which this cluster is registered with it."}
}

// reachedHere says that what Argo CD applied with a destination's mark is in this cluster. Without a mark it must be.
func (f *facts) reachedHere(mark string) bool {
	return mark == "" || f.deployments[cluster.Name{Namespace: f.install.Namespace, Name: application.ControllerName}].destination == mark
}

func wrongDestination(f *facts, mark string) metav1.Condition {
	return notSynced(v1alpha1.ReasonWrongDestination,
		"Argo CD has synced %s to %s, but the Kueue that it installed is not in this cluster. "+
			"Correct spec.install.argoCD.destination, or the Secret that registers it. Then repair the cluster that got this Kueue: nothing is deleted there.",
		f.reference(), mark)
}

func hubUnreachable(f *facts) metav1.Condition {
	cure := "Check the hub, and the file that --argocd-kubeconfig names."
	switch {
	case errors.Is(f.hubErr, errHubNotRead):
		cure = "This passes in a moment."
	case apierrors.IsForbidden(f.hubErr):
		cure = "The Role on the hub must name the Application, as spec.install.argoCD.namespace and applicationName give it."
	}
	return condition(v1alpha1.ConditionApplicationSynced, metav1.ConditionUnknown, v1alpha1.ReasonArgoCDUnreachable,
		"%s is not known: %s %s Queues and diagnosis go on meanwhile.", f.reference(), quoted(f.hubErr.Error()), cure)
}
