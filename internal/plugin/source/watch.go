package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

const (
	publishedInterval = 3 * time.Second
	reportsInterval   = 15 * time.Second
	// idleAfter is how long polling goes on after the last Read. An open page reads more often than that.
	idleAfter   = 15 * time.Second
	readTimeout = 10 * time.Second
	// Events are listed for one object at a time, and kept for a while, because a list of them is a scan of etcd.
	eventsLifetime = 10 * time.Second
	eventsKept     = 64
	// eventsWait is how long a page waits for them. It must not hang with the API server, or it could not say so.
	eventsWait = 2 * time.Second
)

// Watch keeps a View of a cluster up to date.
type Watch struct {
	live      *Live
	watcher   *observe.Watcher
	namespace string
	polled    atomic.Pointer[polled]
	reports   atomic.Pointer[polledReports]
	// lastRead is in Unix seconds.
	lastRead  atomic.Int64
	events    *cache.LRUExpireCache
	heartbeat heartbeat
}

// Watch returns a Watch of all namespaces if the user may list their Workloads, and else of the given one.
func (c *Live) Watch(ctx context.Context, namespace string) (*Watch, error) {
	err := c.lists.Probe(ctx, cluster.KindWorkload)
	if err == nil || observe.AccessOf(err) == cluster.NotServed {
		namespace = ""
	} else if observe.AccessOf(err) != cluster.Forbidden {
		return nil, fmt.Errorf("reading the cluster: %w", err)
	}
	watcher, err := observe.NewWatcher(c.config, namespace)
	w := &Watch{live: c, watcher: watcher, namespace: namespace, events: cache.NewLRUExpireCache(eventsKept)}
	w.polled.Store(&polled{})
	w.reports.Store(&polledReports{})
	return w, err
}

// Run watches until the context ends, and calls changed whenever Read would give something new.
func (w *Watch) Run(ctx context.Context, changed func()) {
	var background sync.WaitGroup
	defer background.Wait()
	changes := w.watcher.Changes()
	background.Go(func() { _ = w.watcher.Start(ctx) }) // Its failures show in Health.
	background.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if w.heartbeat.beat(ctx, w.live, w.watcher) {
				changed()
			}
		}, heartbeatInterval)
	})
	background.Go(func() {
		if w.watcher.WaitForSync(ctx) == nil { // Only then are the user's rights known.
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				w.pollPublished(ctx, changed)
				w.pollReports(ctx)
			}, publishedInterval)
		}
	})
	for {
		select {
		case <-ctx.Done():
			return
		case <-changes:
			changed()
		}
	}
}

// polled is the outcome of a poll. If it has failed, published is from the last one that did not, or nil.
type polled struct {
	published *query.Published
	err       error
}

func (w *Watch) pollPublished(ctx context.Context, changed func()) {
	last := w.polled.Load()
	if time.Since(time.Unix(w.lastRead.Load(), 0)) > idleAfter && last.published != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	view := w.view()
	err := w.live.readPublished(ctx, &view)
	next := last.after(&view, err)
	if w.polled.Store(next); !reflect.DeepEqual(last.published, next.published) || (last.err == nil) != (next.err == nil) {
		changed()
	}
}

// after keeps what is known if a read fails, since a job that is blocked stays so. An API server that is starting
// forbids everything, and then serves no custom resource, so those count as failures once there has been a report.
func (last *polled) after(view *query.View, err error) *polled {
	hadReports := last.published != nil && len(last.published.Reports) > 0
	switch read := cmp.Or(view.Published, &query.Published{}); {
	case hadReports && read.ReportsForbidden:
		err = errors.New("you may no longer read the AdmissionReport")
	case err == nil, !hadReports && errors.Is(err, errNoReports):
		return &polled{published: read}
	case last.published == nil:
		return &polled{err: err}
	}
	kept := *last.published
	kept.UnreadSince, kept.Places = cmp.Or(kept.UnreadSince, view.Now), nil
	return &polled{&kept, err}
}

type polledReports struct {
	at      time.Time
	reports map[string]*v1alpha1.AdmissionReport
}

// pollReports keeps the operator's forecasts for a user who needs nothing else of it, so that the page agrees with why.
func (w *Watch) pollReports(ctx context.Context) {
	if time.Since(time.Unix(w.lastRead.Load(), 0)) > idleAfter || time.Since(w.reports.Load().at) < reportsInterval {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	view := w.view()
	if view.NeedsPublished() || w.live.AddReports(ctx, &view) != nil {
		view.Reports = nil // The user's own forecasts stand.
	}
	w.reports.Store(&polledReports{view.Now, view.Reports})
}

func (w *Watch) view() query.View {
	view := query.View{Now: time.Now(), Namespace: w.namespace, Confined: w.namespace != ""}
	w.watcher.View(func(state *cluster.State) { view.State = state.Clone() })
	return view
}

// Read returns the cluster as it is now. The State is a copy.
func (w *Watch) Read() (query.View, observe.Health) {
	w.lastRead.Store(time.Now().Unix())
	health, view := w.heartbeat.amend(w.watcher.Health()), w.view()
	if view.Reports = w.reports.Load().reports; view.NeedsPublished() {
		last := w.polled.Load()
		view.Published, health.Err = last.published, cmp.Or(health.Err, last.err)
		health.Synced = health.Synced && view.Published != nil
	}
	return view, health
}

// listedEvents may be read once done is closed.
type listedEvents struct {
	done   chan struct{}
	events []*corev1.Event
	err    error
}

// Events returns the Events about one object.
func (w *Watch) Events(ctx context.Context, namespace string, object types.UID) ([]*corev1.Event, error) {
	kept, found := w.events.Get(object)
	if !found {
		kept = &listedEvents{done: make(chan struct{})}
		w.events.Add(object, kept, readTimeout)
		// A page that is closed must not leave its failure in the cache.
		go w.listEvents(context.WithoutCancel(ctx), namespace, object, kept.(*listedEvents))
	}
	select {
	case <-kept.(*listedEvents).done:
		return kept.(*listedEvents).events, kept.(*listedEvents).err
	case <-time.After(eventsWait):
		return nil, errors.New("the API server has yet to list them")
	}
}

func (w *Watch) listEvents(ctx context.Context, namespace string, object types.UID, listed *listedEvents) {
	defer close(listed.done)
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	about := fields.OneTermEqualSelector("involvedObject.uid", string(object)).String()
	listed.err = w.live.lists.List(ctx, observe.Query{Kind: cluster.KindEvent, Namespace: namespace, Fields: about}, func(o cluster.Object) error {
		listed.events = append(listed.events, o.(*corev1.Event))
		return nil
	})
	if observe.AccessOf(listed.err) == cluster.Forbidden {
		listed.err = errors.New("you may not list them")
	}
	w.events.Add(object, listed, eventsLifetime)
}
