package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/application"
)

// facts is all that one pass decides on.
type facts struct {
	now    time.Time
	stack  *v1alpha1.KueueStack
	stacks []*v1alpha1.KueueStack
	// install is the stack's, with defaults, or nil.
	install *v1alpha1.Install

	hasArgoCD bool
	// clusterID is set if Argo CD is a central one, and hubErr then says why the Application is not known.
	clusterID string
	hubErr    error
	// holders names the stacks whose label is on an Application.
	holders []string
	// live is the Application that the stack names, whoever holds it, or nil. app is the same, typed.
	live *unstructured.Unstructured
	app  *application.Application

	// controllers is in order, and serving is the one of them that is taken to be the cluster's Kueue.
	controllers []*cluster.Controller
	serving     *cluster.Controller
	deployments map[cluster.Name]deployment
	// vizPolicy is the NetworkPolicy of KueueViz's backend, or nil. vizPolicyErr is why this pass could not write it.
	vizPolicy    *networkingv1.NetworkPolicy
	vizPolicyErr error
	// kueueCRDs maps each CRD of Kueue to its sync options.
	kueueCRDs                      map[string]string
	servedVersions, storedVersions []string
	// visibilityDown is the Available condition of the visibility API, if it is False.
	visibilityDown *metav1.Condition
}

// deployment is one of the chart's Deployments.
type deployment struct {
	available           bool
	origin, destination string
	// release is the Helm release that its selector names.
	release string
}

func (i *Installer) gather(ctx context.Context, stack *v1alpha1.KueueStack, stacks []*v1alpha1.KueueStack) (*facts, error) {
	w := i.watches
	if err := w.waitForSync(ctx); err != nil {
		return nil, fmt.Errorf("observing the installation: %w", err)
	}
	f := &facts{now: time.Now(), stack: stack, stacks: stacks, hasArgoCD: w.hasArgoCD()}
	w.watcher.View(func(state *cluster.State) { f.controllers, f.serving = controllersOf(state), state.Controller() })
	f.readDeployments(cached[*unstructured.Unstructured](w.deployments...))
	f.readCRDs(cached[*metav1.PartialObjectMetadata](w.crds), cached[*unstructured.Unstructured](w.queueCRD))
	f.readVisibility(cached[*unstructured.Unstructured](w.visibility))
	if stack.Spec.Install == nil {
		return f, nil
	}
	f.install = application.WithDefaults(stack.Spec.Install)
	if err := f.readVizPolicy(cached[*unstructured.Unstructured](w.vizPolicies)); err != nil {
		return nil, err
	}
	if i.hub != nil {
		return f, i.gatherFromHub(ctx, f)
	}
	if !f.hasArgoCD {
		return f, nil
	}
	if err := f.readApplications(w.labelledApplications()); err != nil {
		return nil, err
	}
	if f.live == nil && f.installer() == stack.Name {
		// The next step may create an Application, which a cache that lags or skips unlabelled ones cannot justify.
		applications, err := i.fetchApplications(ctx, f.install)
		if err != nil {
			return nil, err
		}
		return f, f.readApplications(applications)
	}
	return f, nil
}

// fetchApplications reads from the API server those that have a stack's label, and the one that install names.
func (i *Installer) fetchApplications(ctx context.Context, install *v1alpha1.Install) ([]*unstructured.Unstructured, error) {
	var found []*unstructured.Unstructured
	list, err := i.client.Resource(applicationResource).List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.StackLabel})
	if apierrors.IsNotFound(err) {
		return nil, nil // The CRD is not established yet.
	} else if err != nil {
		return nil, fmt.Errorf("listing Applications: %w", err)
	}
	for index := range list.Items {
		found = append(found, &list.Items[index])
	}
	named, err := i.applications(install).Get(ctx, install.ArgoCD.ApplicationName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return found, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Application %s: %w", application.Origin(install), err)
	}
	return append(found, named), nil
}

func controllersOf(state *cluster.State) []*cluster.Controller {
	return slices.SortedFunc(maps.Values(state.Controllers), func(a, b *cluster.Controller) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}

func (f *facts) readApplications(applications []*unstructured.Unstructured) (err error) {
	f.holders = nil
	for _, object := range applications {
		f.holders = append(f.holders, f.holderOf(object))
		if object.GetNamespace() == f.install.ArgoCD.Namespace && object.GetName() == f.install.ArgoCD.ApplicationName {
			f.live = object
		}
	}
	if f.live != nil {
		f.app, err = application.FromUnstructured(f.live)
	}
	return err
}

func (f *facts) readDeployments(objects []*unstructured.Unstructured) {
	f.deployments = map[cluster.Name]deployment{}
	for _, object := range objects {
		replicas, _, _ := unstructured.NestedInt64(object.Object, "status", "availableReplicas")
		marks, _, _ := unstructured.NestedStringMap(object.Object, "spec", "template", "metadata", "annotations")
		release, _, _ := unstructured.NestedString(object.Object, "spec", "selector", "matchLabels", cluster.InstanceLabel)
		f.deployments[cluster.Name{Namespace: object.GetNamespace(), Name: object.GetName()}] = deployment{
			available: replicas > 0, origin: marks[application.OriginAnnotation], destination: marks[application.DestinationAnnotation], release: release,
		}
	}
}

func (f *facts) readCRDs(all []*metav1.PartialObjectMetadata, queues []*unstructured.Unstructured) {
	f.kueueCRDs = map[string]string{}
	for _, crd := range all {
		if strings.HasSuffix(crd.Name, kueueCRDSuffix) {
			f.kueueCRDs[crd.Name] = crd.Annotations[syncOptionsAnnotation]
		}
	}
	for _, crd := range queues {
		f.storedVersions, _, _ = unstructured.NestedStringSlice(crd.Object, "status", "storedVersions")
		for _, version := range objectsAt(crd, "spec", "versions") {
			if name, ok := version["name"].(string); ok && version["served"] == true {
				f.servedVersions = append(f.servedVersions, name)
			}
		}
	}
}

func (f *facts) readVisibility(services []*unstructured.Unstructured) {
	for _, service := range services {
		for _, condition := range objectsAt(service, "status", "conditions") {
			if condition["type"] == "Available" && condition["status"] == string(metav1.ConditionFalse) {
				reason, _ := condition["reason"].(string)
				text, _ := condition["lastTransitionTime"].(string)
				since, _ := time.Parse(time.RFC3339, text)
				f.visibilityDown = &metav1.Condition{Reason: reason, LastTransitionTime: metav1.NewTime(since)}
			}
		}
	}
}

// objectsAt returns the objects in a list without copying them.
func objectsAt(object *unstructured.Unstructured, path ...string) []map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	list, _ := value.([]any)
	var objects []map[string]any
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			objects = append(objects, fields)
		}
	}
	return objects
}

func (f *facts) kueueVersion() string {
	if f.serving == nil {
		return ""
	}
	return f.serving.Version
}

// kueueIdentity changes when an earlier answer of the webhook says nothing about the next.
func (f *facts) kueueIdentity() string {
	identity := fmt.Sprint(f.servedVersions)
	for _, controller := range f.controllers {
		identity += fmt.Sprintf(" %s/%s:%s:%t", controller.Namespace, controller.Name, controller.Version, controller.Available)
	}
	return identity
}

// observed is what the Application depends on beside the stack. A policy that exists and could not be updated
// still shuts others out, and is no reason to stop KueueViz.
func (f *facts) observed() application.Observed {
	return application.Observed{
		Release:        f.deployments[cluster.Name{Namespace: f.install.Namespace, Name: application.ControllerName}].release,
		LacksVizPolicy: f.vizPolicyErr != nil && f.vizPolicy == nil,
		Cluster:        f.clusterID,
	}
}

// reference names the stack's Application.
func (f *facts) reference() string {
	if f.usesHub() {
		return "Application " + application.Origin(f.install) + " on the hub"
	}
	return "Application " + application.Origin(f.install)
}

// holdsApplication reports whether the Application exists and is this stack's.
func (f *facts) holdsApplication() bool {
	return f.live != nil && f.holderOf(f.live) == f.stack.Name
}

// isMarked reports whether a controller has the mark that the stack's Application puts on its pods.
func (f *facts) isMarked(controller *cluster.Controller) bool {
	return f.deployments[cluster.Name{Namespace: controller.Namespace, Name: controller.Name}].origin == application.Origin(f.install)
}

// isOurs reports whether a controller came from the Application that the stack names.
func (f *facts) isOurs(controller *cluster.Controller) bool {
	if f.isMarked(controller) {
		return controller.Namespace == f.install.Namespace
	}
	// One that a hand-written Application installed has no mark of ours until the first sync after adoption.
	return f.app != nil && f.app.Status != nil && slices.ContainsFunc(f.app.Status.Resources, func(r application.Resource) bool {
		return r.Kind == string(cluster.KindDeployment) && r.Namespace == controller.Namespace && r.Name == controller.Name
	})
}
