package observe

import (
	"context"
	"errors"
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
	// watchTime is when the server is asked to end a watch. That it does so tells a quiet cluster from a hung proxy.
	watchTime = 30 * time.Second
	// eventWatchTime is longer. Events have no cache and no bookmarks, so each new watch of them costs a scan of etcd.
	eventWatchTime = 30 * time.Minute
	// trialWatchTime is for the watch that follows a failure. Its kind counts as current once it has run to its end:
	// the server accepts even a watch that is too far behind, and a proxy may accept one and then hang.
	trialWatchTime = time.Second
	denialGrace    = 15 * time.Second
	// maxRetryDelay also bounds how late a new CRD or a new right is noticed.
	maxRetryDelay = 4 * time.Second
	// maxRelistDelay is longer, since a list that keeps failing halfway is costly to the API server.
	maxRelistDelay = 30 * time.Second
)

// listWatch keeps the objects of one query in a Watcher's State.
type listWatch struct {
	*Watcher
	query Query
	// version is where to watch from, and empty when a list is due.
	version string
	// everListed says that a list has succeeded, and listed is how many objects the last try read.
	everListed bool
	listed     int
	// mayHold is false while the State has nothing of the kind. One that is not served is tried often, and looking would go through every job.
	mayHold bool
	// inPages says that the next list must not come from the API server's cache.
	inPages bool
	// deniedSince is when lists began to be forbidden, or zero.
	deniedSince time.Time
}

// follow runs a listWatch until the context ends.
func (w *Watcher) follow(ctx context.Context, query Query) {
	f, retry := &listWatch{Watcher: w, query: query, mayHold: true}, newBackoff()
	for {
		if f.version == "" {
			w.report(ctx, query.Kind, f.relist(ctx))
		}
		if f.version != "" {
			started := time.Now()
			err := f.applyEvents(ctx)
			lasted := time.Since(started)
			ranItsTime := err == nil && f.version != "" && lasted >= trialWatchTime
			if err != nil || ranItsTime {
				w.report(ctx, query.Kind, err)
			}
			if lasted > steadyWatch {
				retry = newBackoff()
			}
			if ranItsTime {
				continue
			}
		}
		delay := retry.Step()
		if costly := f.version == "" && f.listed >= pageSize; !costly {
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

// relist makes the State agree with a list.
func (f *listWatch) relist(ctx context.Context) (err error) {
	query, kind := f.query, f.query.Kind
	// Paging makes the API server decode each object from etcd. Its cache is much cheaper, and safe for a first
	// list: there is nothing yet that it could be older than, and the watch makes up its lag.
	// It gets one try, since an answer in one piece can be too large or too slow for the server or a proxy.
	query.Cached = IsLarge(kind) && !f.inPages
	var unseen sets.Set[cluster.Name]
	if f.mayHold {
		f.View(func(state *cluster.State) { unseen = sets.New(state.Names(kind)...) })
	}
	f.listed = 0
	f.version, err = f.client.list(ctx, query, func(object cluster.Object) error {
		f.listed, f.mayHold = f.listed+1, true
		unseen.Delete(cluster.Name{Namespace: object.GetNamespace(), Name: object.GetName()})
		f.update(kind, func(state *cluster.State) bool { return state.PutAs(kind, object) })
		return nil
	})
	access := AccessOf(err)
	f.inPages = f.inPages || access == cluster.Readable
	if f.ignoresDenial(access) || (err != nil && access == cluster.Readable) {
		return err
	}
	f.everListed, f.mayHold = f.everListed || err == nil, err == nil || f.listed > 0
	f.update(kind, func(state *cluster.State) bool {
		for name := range unseen {
			state.Remove(kind, name.Namespace, name.Name)
		}
		return state.SetAccess(kind, access) || len(unseen) > 0
	})
	return nil
}

// ignoresDenial says that a right has been lost too recently to believe it. An API server that is starting forbids
// everything until it has read its roles.
func (f *listWatch) ignoresDenial(access cluster.Access) bool {
	if access != cluster.Forbidden {
		f.deniedSince = time.Time{}
		return false
	}
	if f.deniedSince.IsZero() {
		f.deniedSince = time.Now()
	}
	return f.everListed && time.Since(f.deniedSince) < denialGrace
}

// applyEvents watches until the stream ends.
func (f *listWatch) applyEvents(ctx context.Context) error {
	kind := f.query.Kind
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err := f.client.watch(ctx, f.query, f.version, f.beginWatch(kind, cancel), func(event watch.EventType, object cluster.Object) {
		f.version = object.GetResourceVersion()
		if event == watch.Bookmark {
			return
		}
		f.update(kind, func(state *cluster.State) bool {
			if event == watch.Deleted || !f.query.keeps(object) {
				return state.Remove(kind, object.GetNamespace(), object.GetName())
			}
			return state.PutAs(kind, object)
		})
	})
	if errors.Is(err, ErrSilent) {
		f.endEventWatch(err)
	}
	if needsRelist(err) {
		f.version = ""
		return nil
	}
	return err
}

// beginWatch returns how long the next watch of a kind is to last.
func (w *Watcher) beginWatch(kind cluster.Kind, cancel context.CancelCauseFunc) time.Duration {
	w.lock.Lock()
	defer w.lock.Unlock()
	switch {
	case w.failures[kind] != nil:
		return trialWatchTime
	case kind == cluster.KindEvent || kind == cluster.KindScaleUp || kind == cluster.KindJobEvent:
		w.cancelEventWatch[kind] = cancel
		return eventWatchTime
	default:
		return watchTime
	}
}

// endEventWatch is for when another watch has hung. Those of Events probably have too, and would not show it for long.
func (w *Watcher) endEventWatch(cause error) {
	w.lock.Lock()
	defer w.lock.Unlock()
	for _, cancel := range w.cancelEventWatch {
		cancel(cause)
	}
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
