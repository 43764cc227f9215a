package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// Health says how far a Watcher's State can be believed.
type Health struct {
	// Synced is true once each kind has been listed, or found to be forbidden or not served. It stays true.
	Synced bool
	// Err says why a kind cannot be kept up to date. While it is set, the State is the last one known.
	Err error
	// LastCurrent is when the State was last seen to be current. A Watcher leaves it to a reader that keeps checking.
	LastCurrent time.Time
}

// Fresh says that the State is complete and current.
func (h Health) Fresh() bool { return h.Synced && h.Err == nil }

// Watcher keeps a State up to date. A kind that is forbidden or not served is recorded as such in the State,
// and tried again until that changes.
type Watcher struct {
	client    *Client
	namespace string
	// firstLists has a channel for each kind, which is closed when the kind has been listed.
	firstLists map[cluster.Kind]chan struct{}

	lock             sync.Mutex
	state            *cluster.State
	unlisted         map[cluster.Kind]bool
	failures         map[cluster.Kind]error
	subscribers      []subscriber
	cancelEventWatch map[cluster.Kind]context.CancelCauseFunc
}

type subscriber struct {
	kinds  []cluster.Kind
	signal chan struct{}
}

// NewWatcher returns a Watcher of one namespace, or of all if it is empty.
func NewWatcher(config *rest.Config, namespace string) (*Watcher, error) {
	config = rest.CopyConfig(config)
	config.Wrap(SilenceLimit{Limit: cmp.Or(config.Timeout, MaxSilence)}.Wrap)
	config.Timeout = 0 // It would cut each watch short.
	client, err := NewClient(config)
	if err != nil {
		return nil, err
	}
	w := &Watcher{
		client:           client,
		namespace:        namespace,
		firstLists:       map[cluster.Kind]chan struct{}{},
		state:            cluster.NewState(),
		unlisted:         map[cluster.Kind]bool{},
		failures:         map[cluster.Kind]error{},
		cancelEventWatch: map[cluster.Kind]context.CancelCauseFunc{},
	}
	w.state.Partial = namespace != ""
	for _, info := range cluster.Kinds {
		w.unlisted[info.Kind] = true
		w.firstLists[info.Kind] = make(chan struct{})
	}
	return w, nil
}

// TrimFinished sets the State's TrimsFinished. Call it before Start.
func (w *Watcher) TrimFinished() { w.state.TrimsFinished = true }

// Start watches until the context ends. Failures are retried, and show in Health.
func (w *Watcher) Start(ctx context.Context) error {
	var watches sync.WaitGroup
	for _, info := range cluster.Kinds {
		switch {
		case info.Kind == cluster.KindConfigMap:
			watches.Go(func() { w.followConfig(ctx) })
		case info.Kind == cluster.KindBoundPod && w.namespace != "":
			// What is free on a node depends on the Workloads of all namespaces too.
			w.update(info.Kind, func(state *cluster.State) bool { return state.SetAccess(info.Kind, cluster.NotRead) })
			w.setHealth(info.Kind, nil)
		default:
			watches.Go(func() { w.follow(ctx, Relevant(info.Kind, w.namespace)) })
		}
	}
	watches.Wait()
	return nil
}

// View calls read while nothing else uses the State. read must not wait, write to the State or call the Watcher.
// It may keep records, but not the maps that hold them.
func (w *Watcher) View(read func(*cluster.State)) {
	w.lock.Lock()
	defer w.lock.Unlock()
	read(w.state)
}

// Health says whether the State is complete and current.
func (w *Watcher) Health() Health {
	w.lock.Lock()
	defer w.lock.Unlock()
	health := Health{Synced: len(w.unlisted) == 0}
	for _, info := range cluster.Kinds {
		if health.Err = w.failures[info.Kind]; health.Err != nil {
			break
		}
	}
	return health
}

// HasSynced is Health's Synced for one kind.
func (w *Watcher) HasSynced(kind cluster.Kind) bool {
	w.lock.Lock()
	defer w.lock.Unlock()
	return !w.unlisted[kind]
}

// WaitForSync returns once the kinds have synced, or all if none is given. If the context ends first, it returns
// what stood in the way.
func (w *Watcher) WaitForSync(ctx context.Context, kinds ...cluster.Kind) error {
	if len(kinds) == 0 {
		kinds = slices.Collect(maps.Keys(w.firstLists))
	}
	for _, kind := range kinds {
		select {
		case <-w.firstLists[kind]:
		case <-ctx.Done():
			return cmp.Or(w.failureOf(kinds), ctx.Err())
		}
	}
	return nil
}

func (w *Watcher) failureOf(kinds []cluster.Kind) error {
	w.lock.Lock()
	defer w.lock.Unlock()
	for _, info := range cluster.Kinds {
		if err := w.failures[info.Kind]; err != nil && slices.Contains(kinds, info.Kind) {
			return err
		}
	}
	return nil
}

// Changes returns a channel that receives after a change to one of the kinds, or to any if none is given, and
// after a change in Health. Changes that come while a signal is unread share it. The channel is never closed.
func (w *Watcher) Changes(kinds ...cluster.Kind) <-chan struct{} {
	w.lock.Lock()
	defer w.lock.Unlock()
	signal := make(chan struct{}, 1)
	w.subscribers = append(w.subscribers, subscriber{kinds: kinds, signal: signal})
	return signal
}

// update applies a change to one kind, and tells the subscribers if it reports that something changed.
func (w *Watcher) update(kind cluster.Kind, change func(*cluster.State) bool) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if !change(w.state) {
		return
	}
	for _, s := range w.subscribers {
		if len(s.kinds) == 0 || slices.Contains(s.kinds, kind) {
			s.notify()
		}
	}
}

// setHealth records that a kind is current, or why it is not, and reports whether that is a change.
func (w *Watcher) setHealth(kind cluster.Kind, failure error) bool {
	w.lock.Lock()
	defer w.lock.Unlock()
	changed := (w.failures[kind] == nil) != (failure == nil)
	w.failures[kind] = failure
	firstList := failure == nil && w.unlisted[kind]
	if firstList {
		delete(w.unlisted, kind)
		close(w.firstLists[kind])
	}
	if changed || firstList {
		for _, s := range w.subscribers {
			s.notify()
		}
	}
	return changed
}

func (s subscriber) notify() {
	select {
	case s.signal <- struct{}{}:
	default:
	}
}
