package source

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/importer"
	"github.com/kueuestack/kueuestack/internal/manifest"
)

// ImportReader reads what there is to import from a cluster. It asks for each kind in the newest version that is
// served, so it also reads a Kueue that is too old for the operator.
type ImportReader struct {
	Client dynamic.Interface
	// Selector limits what is read to objects with these labels.
	Selector string
	// OnObject is called for each object read.
	OnObject func()
}

// Objects returns Kueue's configuration objects, and the Applications that install Kueue. Unread lists the kinds that
// a stack can do without and that the user may not read.
func (r ImportReader) Objects(ctx context.Context) (objects []*manifest.Object, unread []importer.Remark, err error) {
	for _, kind := range importer.Kinds() {
		found, err := r.list(ctx, kind.Versions...)
		if kind.Optional && apierrors.IsForbidden(err) {
			unread = append(unread, importer.Remark{Message: fmt.Sprintf("you may not list %ss in all namespaces, so any that exist were not considered", kind.Name)})
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		objects = append(objects, found...)
	}
	return slices.DeleteFunc(objects, func(object *manifest.Object) bool { return !importer.ConcernsKueue(object) }), unread, nil
}

// Nodes returns the cluster's nodes.
func (r ImportReader) Nodes(ctx context.Context) ([]*manifest.Object, error) {
	return r.list(ctx, schema.GroupVersionKind{Version: "v1", Kind: string(cluster.KindNode)})
}

// list reads the first of the versions that is served, and gives nothing if none is.
func (r ImportReader) list(ctx context.Context, versions ...schema.GroupVersionKind) ([]*manifest.Object, error) {
	for _, gvk := range versions {
		resource, _ := meta.UnsafeGuessKindToResource(gvk)
		var objects []*manifest.Object
		err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return r.Client.Resource(resource).List(ctx, options)
		}).EachListItem(ctx, metav1.ListOptions{LabelSelector: r.Selector}, func(item runtime.Object) error {
			object := &manifest.Object{Unstructured: *item.(*unstructured.Unstructured)}
			object.SetManagedFields(nil)
			objects = append(objects, object)
			r.OnObject()
			return nil
		})
		if err == nil {
			return objects, nil
		}
		if !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("listing %s: %w", resource.Resource, err)
		}
	}
	return nil, nil
}
