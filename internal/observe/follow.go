package observe

import (
	"context"
	"math"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

const (
	// steadyWatch is how long a watch must have lasted for its end to count as routine.
	steadyWatch = 10 * time.Second
	// catchUpTime is how long a watch that follows a failure must last for its kind to count as current again.
	catchUpTime = time.Second
	// maxRetryDelay also bounds how late a new CRD or a new right is noticed.
	maxRetryDelay = 4 * time.Second
	// maxRelistDelay is longer, since a list that keeps failing halfway is costly to the API server.
	maxRelistDelay = 30 * time.Second
)

// follow keeps the objects of one query in the State until the context ends.
func (w *Watcher) follow(ctx context.Context, query Query) {
	var version string
	retry := newBackoff()
	// Paging makes the API server decode each Workload from etcd. Its cache is much cheaper, and safe for a first
	// list: there is nothing yet that it could be older than, and the watch makes up its lag.
	query.cached = query.Kind == cluster.KindWorkload
	for {
		var (
			err    error
			listed int
		)
		if version == "" {
			version, listed, err = w.relist(ctx, query)
			w.report(ctx, query.Kind, err)
		}
		if version != "" {
			query.cached = false
			started := time.Now()
			version, err = w.applyEvents(ctx, query, version)
			if time.Since(started) > steadyWatch {
				retry = newBackoff()
			}
			if err != nil {
				w.report(ctx, query.Kind, err)
			}
		}
		delay := retry.Step()
		if listed < pageSize || version != "" {
			delay = min(delay, wait.Jitter(maxRetryDelay, retry.Jitter))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

func newBackoff() wait.Backoff {
	return wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Jitter: 0.25, Cap: maxRelistDelay, Steps: math.MaxInt}
}

// relist makes the State agree with a list. It returns the version to watch from, which is empty if there is
// nothing to watch, and how many objects it read.
func (w *Watcher) relist(ctx context.Context, query Query) (version string, listed int, err error) {
	var unseen sets.Set[cluster.Name]
	w.View(func(state *cluster.State) { unseen = sets.New(state.Names(query.Kind)...) })
	version, err = w.client.list(ctx, query, func(object cluster.Object) error {
		listed++
		unseen.Delete(cluster.Name{Namespace: object.GetNamespace(), Name: object.GetName()})
		w.update(query.Kind, func(state *cluster.State) bool { return state.Put(object) })
		return nil
	})
	access := AccessOf(err)
	if err != nil && access == cluster.Readable {
		return "", listed, err
	}
	w.update(query.Kind, func(state *cluster.State) bool {
		for name := range unseen {
			state.Remove(query.Kind, name.Namespace, name.Name)
		}
		return state.SetAccess(query.Kind, access) || len(unseen) > 0
	})
	return version, listed, nil
}

// applyEvents watches until the stream ends. It returns the version to go on from, which is empty if a list is due.
func (w *Watcher) applyEvents(ctx context.Context, query Query, version string) (string, error) {
	// The server accepts even a watch that is too far behind, and only then says so.
	caughtUp := time.AfterFunc(math.MaxInt64, func() { w.report(ctx, query.Kind, nil) })
	defer caughtUp.Stop()
	opened := func() { caughtUp.Reset(catchUpTime) }
	err := w.client.watch(ctx, query, version, opened, func(event watch.EventType, object cluster.Object) {
		version = object.GetResourceVersion()
		if event == watch.Bookmark {
			return
		}
		w.update(query.Kind, func(state *cluster.State) bool {
			if event == watch.Deleted || !query.keeps(object) {
				return state.Remove(query.Kind, object.GetNamespace(), object.GetName())
			}
			return state.Put(object)
		})
	})
	if needsRelist(err) {
		return "", nil
	}
	return version, err
}

// needsRelist is true when a watch cannot go on from its version. Only a list decides that a kind is
// forbidden, so a user who may list but not watch is served by polling.
func needsRelist(err error) bool {
	return AccessOf(err) != cluster.Readable || apierrors.IsResourceExpired(err) || apierrors.IsGone(err) ||
		apierrors.IsTimeout(err) // The version is from the future, as after etcd is restored.
}

func (w *Watcher) report(ctx context.Context, kind cluster.Kind, failure error) {
	if ctx.Err() != nil || !w.setHealth(kind, failure) {
		return
	}
	if log := logr.FromContextOrDiscard(ctx).WithValues("kind", kind); failure != nil {
		log.Error(failure, "Cannot keep up with the cluster; will retry")
	} else {
		log.Info("Caught up with the cluster")
	}
}

// followConfig follows the ConfigMap that Kueue's Deployment mounts, whichever that is at the time.
func (w *Watcher) followConfig(ctx context.Context) {
	changes := w.Changes(cluster.KindDeployment)
	var following *Query
	stop := func() {}
	defer func() { stop() }()
	for {
		query, known := w.configQuery()
		if known && (following == nil || query.Namespace != following.Namespace || query.Fields != following.Fields) {
			stop()
			following, stop = &query, w.startConfigFeed(ctx, query)
		}
		select {
		case <-ctx.Done():
			return
		case <-changes:
		}
	}
}

// configQuery returns a zero Query if there is no ConfigMap to read, and false until the Deployments are listed.
func (w *Watcher) configQuery() (query Query, known bool) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if controller := w.state.Controller(); controller != nil && controller.ConfigMap != "" {
		query = ConfigOf(controller)
	}
	return query, !w.unlisted[cluster.KindDeployment]
}

func (w *Watcher) startConfigFeed(ctx context.Context, query Query) (stop func()) {
	if query.Kind == "" {
		w.update(cluster.KindConfigMap, func(state *cluster.State) bool { return state.SetAccess(cluster.KindConfigMap, cluster.Readable) })
		w.report(ctx, cluster.KindConfigMap, nil)
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var feed wait.Group
	feed.Start(func() { w.follow(ctx, query) })
	return func() { cancel(); feed.Wait() }
}
