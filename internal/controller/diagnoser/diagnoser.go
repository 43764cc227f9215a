// Package diagnoser keeps the diagnosis of the whole cluster current, and publishes it: in an AdmissionReport for
// each namespace, in Events, in metrics, and to the stack controller for each stack's status.
//
// Reports and Events each have one writer, which works from the latest diagnosis and not from a queue of changes.
// However much changes, neither can fall behind by more than one write for each object, or write faster than its pace.
package diagnoser

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/metrics"
	"github.com/kueuestack/kueuestack/internal/observe"
	"github.com/kueuestack/kueuestack/internal/summary"
)

const (
	// debounce lets the objects of one change arrive together.
	debounce = 50 * time.Millisecond
	// passInterval is the least time between passes. With a status written once a second, a change shows within two.
	passInterval = 700 * time.Millisecond
	// heartbeat is the longest time between passes, so that the time of the last tells that the diagnoser is alive.
	heartbeat = 30 * time.Second
)

// Diagnoser is a Runnable that works only in the leader.
type Diagnoser struct {
	watcher *observe.Watcher
	metrics *metrics.Collector
	reports *reportWriter
	events  *eventWriter

	latest atomic.Pointer[diagnosis]

	lock      sync.Mutex
	listeners []func(*diagnosis)
}

// diagnosis is the outcome of one pass.
type diagnosis struct {
	*summary.Selection
	at time.Time
}

// Setup adds a Diagnoser to a manager, whose scheme must hold this API. The watcher must be added too.
func Setup(mgr ctrl.Manager, watcher *observe.Watcher) (*Diagnoser, error) {
	lister, err := observe.NewClient(mgr.GetConfig())
	if err != nil {
		return nil, err
	}
	d := &Diagnoser{watcher: watcher}
	d.metrics = metrics.NewCollector(d.snapshot)
	writer := client.WithFieldOwner(mgr.GetClient(), v1alpha1.FieldManager)
	d.reports = newReportWriter(writer, mgr.GetCache(), newPacer(reportsPerSecond, d.metrics.Writes(v1alpha1.AdmissionReportKind)), d.latest.Load)
	d.events = newEventWriter(writer, lister, newPacer(eventsPerSecond, d.metrics.Writes(string(cluster.KindEvent))), d.latest.Load)
	return d, mgr.Add(d)
}

// Start diagnoses and publishes until the context ends.
func (d *Diagnoser) Start(ctx context.Context) error {
	// Registering here keeps the series out of a replica that is not the leader.
	if err := ctrlmetrics.Registry.Register(d.metrics); err != nil {
		return err
	}
	defer ctrlmetrics.Registry.Unregister(d.metrics)
	group, ctx := errgroup.WithContext(ctrl.LoggerInto(ctx, ctrl.Log.WithName("diagnoser")))
	group.Go(func() error { d.diagnose(ctx); return nil })
	group.Go(func() error { d.events.run(ctx); return nil })
	group.Go(func() error { return d.reports.run(ctx) })
	return group.Wait()
}

// diagnose makes a pass after each change, and when time alone changes an answer. While the State is not
// fresh it makes none, since part of a picture could pass for a fault.
func (d *Diagnoser) diagnose(ctx context.Context) {
	var engine diagnose.Engine
	changes := d.watcher.Changes()
	for {
		next, earliest := time.Now().Add(heartbeat), time.Time{}
		if d.watcher.Health().Fresh() {
			latest := d.pass(&engine)
			next = diagnose.Earlier(next, diagnose.Earlier(latest.NextChange, latest.Result.NextChange))
			earliest = latest.at.Add(passInterval)
		}
		select {
		case <-ctx.Done():
		case <-changes:
		case <-time.After(time.Until(next)):
		}
		if !sleep(ctx, max(debounce, time.Until(earliest))) {
			return
		}
		select {
		case <-changes: // The coming pass covers it.
		default:
		}
	}
}

func (d *Diagnoser) pass(engine *diagnose.Engine) *diagnosis {
	latest := &diagnosis{at: time.Now()}
	var result *diagnose.Result
	d.watcher.View(func(state *cluster.State) { result = engine.Run(state, latest.at) })
	latest.Selection = summary.Select(result, latest.at)
	d.metrics.Diagnosed(time.Since(latest.at))
	d.latest.Store(latest)

	d.lock.Lock()
	defer d.lock.Unlock()
	for _, tell := range d.listeners {
		tell(latest)
	}
	return latest
}

// Summary returns a stack's view of the last diagnosis, and is nil before the first. nextChange is when a grace
// of the stack's will end, or zero.
func (d *Diagnoser) Summary(stack *v1alpha1.KueueStack) (_ *summary.Summary, nextChange time.Time) {
	latest := d.latest.Load()
	if latest == nil {
		return nil, time.Time{}
	}
	view, nextChange := summary.ForStack(latest.Result, stack, time.Now())
	return &view, nextChange
}

// Source enqueues every stack after each pass.
func (d *Diagnoser) Source() source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		d.lock.Lock()
		defer d.lock.Unlock()
		d.listeners = append(d.listeners, func(latest *diagnosis) {
			for name := range latest.Result.Catalog.Stacks {
				queue.Add(reconcile.Request{NamespacedName: cluster.Name{Name: name}})
			}
		})
		return nil
	})
}

func (d *Diagnoser) snapshot() metrics.Snapshot {
	latest := d.latest.Load()
	snapshot := metrics.Snapshot{
		Stale: latest == nil || !d.watcher.Health().Fresh(),
		PendingWrites: map[string]int{
			v1alpha1.AdmissionReportKind: int(d.reports.pending.Load()),
			string(cluster.KindEvent):    int(d.events.pending.Load()),
		},
	}
	if latest != nil {
		snapshot.Selection, snapshot.At = latest.Selection, latest.at
	}
	d.watcher.View(func(state *cluster.State) { snapshot.Stacks = slices.Collect(maps.Values(state.Stacks)) })
	return snapshot
}
