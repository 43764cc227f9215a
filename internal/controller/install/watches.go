package install

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/stack/application"
)

// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=list;watch
// +kubebuilder:rbac:groups=apiregistration.k8s.io,resources=apiservices,resourceNames=v1beta2.visibility.kueue.x-k8s.io,verbs=list;watch
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=list;watch
// +kubebuilder:rbac:groups=argoproj.io,resources=applications,verbs=get;list;watch

var (
	applicationResource = application.GroupVersionKind.GroupVersion().WithResource("applications")
	crdResource         = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	apiServiceResource  = schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}

	kueueCRDSuffix = "." + kueue.SchemeGroupVersion.Group
	// queueCRD stands for all of Kueue's CRDs where more than metadata is needed: together they are megabytes.
	queueCRD = "clusterqueues" + kueueCRDSuffix
)

const (
	applicationCRD    = "applications.argoproj.io"
	visibilityService = "v1beta2.visibility.kueue.x-k8s.io"

	firstSyncTimeout = time.Minute
)

// watches caches the few objects that the shared Watcher does not. Each is selected by name or by our label,
// except CRDs, of which only the names are kept.
type watches struct {
	client  dynamic.Interface
	watcher *observe.Watcher
	changed chan struct{}
	// hub is nil if the Applications are in this cluster.
	hub *Hub

	crds, queueCRD, visibility, vizPolicies toolscache.SharedIndexInformer
	deployments                             []toolscache.SharedIndexInformer

	lock sync.Mutex
	// applications runs only while Argo CD's CRD exists.
	applications     toolscache.SharedIndexInformer
	stopApplications context.CancelFunc
}

func newWatches(client dynamic.Interface, metadataClient metadata.Interface, watcher *observe.Watcher, hub *Hub) *watches {
	w := &watches{client: client, watcher: watcher, hub: hub, changed: make(chan struct{}, 1)}
	w.crds = metadatainformer.NewFilteredMetadataInformer(metadataClient, crdResource, metav1.NamespaceAll, 0, nil, nil).Informer()
	w.queueCRD = w.named(crdResource, queueCRD)
	w.visibility = w.named(apiServiceResource, visibilityService)
	w.vizPolicies = w.named(policyResource, application.VizPolicyName)
	for _, name := range []string{application.ControllerName, application.VizBackendName, application.VizFrontendName} {
		w.deployments = append(w.deployments, w.named(cluster.KindDeployment.Info().Resource, name))
	}
	return w
}

func (w *watches) named(resource schema.GroupVersionResource, name string) toolscache.SharedIndexInformer {
	return w.selected(resource, func(options *metav1.ListOptions) { options.FieldSelector = "metadata.name=" + name })
}

func (w *watches) selected(resource schema.GroupVersionResource, selection dynamicinformer.TweakListOptionsFunc) toolscache.SharedIndexInformer {
	return dynamicinformer.NewFilteredDynamicInformer(w.client, resource, metav1.NamespaceAll, 0, nil, selection).Informer()
}

func (w *watches) fixed() []toolscache.SharedIndexInformer {
	return append([]toolscache.SharedIndexInformer{w.crds, w.queueCRD, w.visibility, w.vizPolicies}, w.deployments...)
}

func (w *watches) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	for _, informer := range w.fixed() {
		if err := w.run(ctx, informer); err != nil {
			return err
		}
	}
	if w.hub != nil {
		go w.hub.run(ctx, w.namedApplications, func() { signal(w.changed) })
	}
	// A stack that comes, goes or changes can change which one installs.
	stateChanged := w.watcher.Changes(cluster.KindDeployment, cluster.KindStack)
	go func() {
		var seen []any
		for {
			forced := false
			select {
			case <-ctx.Done():
				return
			case <-w.changed:
				forced = true
			case <-stateChanged:
			}
			if err := w.followArgoCD(ctx); err != nil {
				log.FromContext(ctx).Error(err, "Cannot watch Applications")
			}
			stacks, marks := w.stateMarks()
			if forced || !slices.Equal(seen, marks) {
				seen = marks
				for _, name := range stacks {
					queue.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: name}})
				}
			}
		}
	}()
	return nil
}

// namedApplications lists the Applications that the stacks name.
func (w *watches) namedApplications() (names []cluster.Name) {
	w.watcher.View(func(state *cluster.State) {
		for _, stack := range state.Stacks {
			if stack.Spec.Install != nil {
				names = append(names, applicationName(application.WithDefaults(stack.Spec.Install)))
			}
		}
	})
	return names
}

// stateMarks returns the stacks' names, and values that change with a stack's spec or a Kueue controller.
// A write of status changes none of them.
func (w *watches) stateMarks() (stacks []string, marks []any) {
	w.watcher.View(func(state *cluster.State) {
		stacks = slices.Sorted(maps.Keys(state.Stacks))
		for _, name := range stacks {
			marks = append(marks, state.Stacks[name].UID, state.Stacks[name].Generation)
		}
		for _, controller := range controllersOf(state) {
			marks = append(marks, controller)
		}
	})
	return stacks, marks
}

func (w *watches) run(ctx context.Context, informer toolscache.SharedIndexInformer) error {
	wake := func(object any) {
		if crd, ok := object.(*metav1.PartialObjectMetadata); ok && crd.Name != applicationCRD && !strings.HasSuffix(crd.Name, kueueCRDSuffix) {
			return
		}
		signal(w.changed)
	}
	if err := informer.SetTransform(trim); err != nil {
		return err
	}
	_, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: wake, UpdateFunc: func(_, object any) { wake(object) }, DeleteFunc: wake,
	})
	if err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	return nil
}

func trim(object any) (any, error) {
	switch object := object.(type) {
	case *metav1.PartialObjectMetadata:
		object.ObjectMeta = metav1.ObjectMeta{
			Name: object.Name, ResourceVersion: object.ResourceVersion,
			Annotations: map[string]string{syncOptionsAnnotation: object.Annotations[syncOptionsAnnotation]},
		}
	case *unstructured.Unstructured:
		object.SetManagedFields(nil)
	}
	return object, nil
}

// followArgoCD starts or stops the watch of Applications as their CRD comes and goes.
func (w *watches) followArgoCD(ctx context.Context) error {
	w.lock.Lock()
	defer w.lock.Unlock()
	switch wanted := w.hub == nil && w.hasArgoCD(); {
	case wanted && w.applications == nil:
		w.applications = w.selected(applicationResource, func(options *metav1.ListOptions) { options.LabelSelector = v1alpha1.StackLabel })
		ctx, w.stopApplications = context.WithCancel(ctx)
		return w.run(ctx, w.applications)
	case !wanted && w.applications != nil:
		w.stopApplications()
		w.applications = nil
	}
	return nil
}

func (w *watches) hasArgoCD() bool {
	_, exists, _ := w.crds.GetStore().GetByKey(applicationCRD)
	return exists
}

// waitForSync returns at once on all calls but the first.
func (w *watches) waitForSync(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, firstSyncTimeout)
	defer cancel()
	for _, informer := range w.fixed() {
		if !toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
			return errors.New("CRDs, Deployments, APIServices or NetworkPolicies could not be listed")
		}
	}
	// Not for Kueue's kinds: reading them can need the webhook that only the Application would bring back.
	return w.watcher.WaitForSync(ctx, cluster.KindStack, cluster.KindDeployment)
}

// labelledApplications may lag, and is empty until the watch has started.
func (w *watches) labelledApplications() []*unstructured.Unstructured {
	w.lock.Lock()
	defer w.lock.Unlock()
	if w.applications == nil {
		return nil
	}
	return cached[*unstructured.Unstructured](w.applications)
}

func cached[T any](informers ...toolscache.SharedIndexInformer) []T {
	var objects []T
	for _, informer := range informers {
		for _, item := range informer.GetStore().List() {
			if object, ok := item.(T); ok {
				objects = append(objects, object)
			}
		}
	}
	return objects
}
