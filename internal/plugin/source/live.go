// Package source reads a cluster or a snapshot into a query.View. It reads what a question needs, as far as the user's
// rights allow, and records what it could not read. It may not write to a cluster, and answers no question.
package source

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/cluster/snapshot"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/internal/version"
)

// Live reads a cluster with the user's own credentials. It never writes.
type Live struct {
	config  *rest.Config
	lists   *observe.Client
	rest    *rest.RESTClient
	objects dynamic.Interface
	mapper  meta.RESTMapper
	counted func()
}

// NewLive makes no request. The mapper is asked only about uncommon kinds of job, and counted is called,
// from any goroutine, for each object that is read.
func NewLive(config *rest.Config, mapper meta.RESTMapper, counted func()) (*Live, error) {
	lists, err := observe.NewClient(config)
	if err != nil {
		return nil, err
	}
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(config))
	if err != nil {
		return nil, err
	}
	return &Live{config: config, lists: lists, rest: client, objects: dynamic.New(client), mapper: mapper, counted: counted}, nil
}

// View reads the whole cluster. What it leaves out, and what the user may not read, is recorded in the State.
func (c *Live) View(ctx context.Context, pods Pods) (*query.View, error) {
	state := cluster.NewState()
	view := &query.View{State: state, Now: time.Now()}
	read := func(kinds ...cluster.Kind) error {
		return c.lists.ListAll(ctx, kinds, observe.IsLarge,
			func(kind cluster.Kind, object cluster.Object) error {
				c.counted()
				state.PutAs(kind, object)
				return nil
			},
			func(kind cluster.Kind, access cluster.Access) { state.SetAccess(kind, access) })
	}
	if err := read(kindsBut(cluster.KindBoundPod, cluster.KindScaleUp)...); err != nil {
		return nil, err
	}
	var more []cluster.Kind
	if pods.wanted(state) {
		more = append(more, cluster.KindBoundPod)
	} else {
		state.SetAccess(cluster.KindBoundPod, cluster.NotRead)
	}
	if pods != WithoutPods && hasUnschedulablePod(state) {
		more = append(more, cluster.KindScaleUp)
	}
	if err := read(more...); err != nil {
		return nil, err
	}
	return view, nil
}

func kindsBut(leftOut ...cluster.Kind) (kinds []cluster.Kind) {
	for _, info := range cluster.Kinds {
		if !slices.Contains(leftOut, info.Kind) {
			kinds = append(kinds, info.Kind)
		}
	}
	return kinds
}

// ViewOfAllJobs is View for a cluster that must have Kueue, and a user who must be able to list its Workloads.
func (c *Live) ViewOfAllJobs(ctx context.Context) (*query.View, error) {
	return c.viewOfAllJobs(ctx, PodsIfNeeded)
}

func (c *Live) viewOfAllJobs(ctx context.Context, pods Pods) (*query.View, error) {
	if err := c.checkKueue(ctx); err != nil {
		return nil, err
	}
	view, err := c.View(ctx, pods)
	if err != nil {
		return nil, err
	}
	if err := view.RequireKueue(); err != nil {
		return nil, err
	}
	return view, c.addPublished(ctx, view)
}

// WriteSnapshot streams the whole cluster to out, and returns the kinds that it could not read.
func (c *Live) WriteSnapshot(ctx context.Context, out io.Writer) (map[cluster.Kind]cluster.Access, error) {
	writer := snapshot.NewWriter(out, time.Now(), version.String())
	unread := map[cluster.Kind]cluster.Access{}
	// A list from the cache may start again, and the file would then have objects twice. Only the Pods are too many to page through.
	err := c.lists.ListAll(ctx, kindsBut(), func(kind cluster.Kind) bool { return kind == cluster.KindBoundPod },
		func(_ cluster.Kind, object cluster.Object) error {
			c.counted()
			return writer.Add(object)
		},
		func(kind cluster.Kind, access cluster.Access) { unread[kind] = access })
	if err != nil {
		return nil, err
	}
	return unread, writer.Finish(unread)
}

// FromSnapshot reads a snapshot file, calling counted for each object. It fills the Selection, which may be nil.
func FromSnapshot(path string, selection *query.Selection, counted func()) (*query.View, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()

	state := cluster.NewState()
	header, err := snapshot.Read(file, func(object cluster.Object) error {
		counted()
		selection.Add("", object)
		state.Put(object)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for kind, access := range header.Unread {
		state.SetAccess(kind, access)
	}
	return &query.View{State: state, Now: header.TakenAt, Snapshot: path, Selection: selection}, nil
}

// checkKueue asks discovery, which every user may read. A list would not do: the API server refuses one for
// want of rights before it looks for the kind.
func (c *Live) checkKueue(ctx context.Context) error {
	data, err := c.rest.Get().AbsPath("/apis", kueue.SchemeGroupVersion.Group).DoRaw(ctx)
	switch access := observe.AccessOf(err); {
	case access == cluster.NotServed:
		return query.ErrNoKueue
	case access == cluster.Forbidden:
		return nil
	case err != nil:
		return fmt.Errorf("reaching the cluster: %w", err)
	}
	var group metav1.APIGroup
	if err := json.Unmarshal(data, &group); err != nil {
		return fmt.Errorf("reading the versions of Kueue's API: %w", err)
	}
	for _, served := range group.Versions {
		if served.Version == kueue.SchemeGroupVersion.Version {
			return nil
		}
	}
	return fmt.Errorf("the Kueue in this cluster does not serve %s: upgrade it", kueue.SchemeGroupVersion)
}
