// Package report keeps the diagnosis of the whole cluster current, and publishes it: in an AdmissionReport for
// each namespace, in Events, in metrics, and to the stack controller for each stack's status.
// It finds no cause and words none, and it never writes to a Workload, Job or Pod.
//
// Reports and Events each have one writer, which works from the latest diagnosis and not from a queue of changes.
// However much changes, neither can fall behind by more than one write for each object, or write faster than its pace.
package report

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/controller/metrics"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

const (
	// debounce lets the objects of one change arrive together.
	debounce = 50 * time.Millisecond
	// passInterval is the time between passes while changes keep coming.
	passInterval = time.Second
	// summaryAge is how old a diagnosis may be when a status is made from it. A status is made once a second, so
	// asking brings the passes into step with that, and a change does not wait for one and then for the other.
	summaryAge = 300 * time.Millisecond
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
	// passed is not empty while there is a pass that no forecast has followed.
	passed chan struct{}
	// forecastAt is the time of the pass that the last forecast followed.
	forecastAt atomic.Pointer[time.Time]

	// lock is held for a whole pass, and guards what follows.
	lock   sync.Mutex
	engine engine.Engine
	// unseen is not empty while there is a change that no pass has seen.
	unseen    <-chan struct{}
	listeners []func(*diagnosis)
}

// diagnosis is the outcome of one pass.
type diagnosis struct {
	*summary.Selection
	at time.Time
}

func (d *diagnosis) expires() time.Time {
	return diagnose.Earlier(d.at.Add(heartbeat), diagnose.Earlier(d.NextChange, d.Result.NextChange))
}

// Setup adds a Diagnoser to a manager, whose scheme must hold this API. The watcher must be added too.
func Setup(mgr ctrl.Manager, watcher *observe.Watcher) (*Diagnoser, error) {
	lister, err := observe.NewClient(mgr.GetConfig())
	if err != nil {
		return nil, err
	}
	d := &Diagnoser{watcher: watcher, unseen: watcher.Changes(), passed: make(chan struct{}, 1)}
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
	group.Go(func() error { d.forecast(ctx); return nil })
	group.Go(func() error { d.events.run(ctx); return nil })
	group.Go(func() error { return d.reports.run(ctx) })
	return group.Wait()
}

// diagnose makes a pass after each change, and when time alone changes an answer.
func (d *Diagnoser) diagnose(ctx context.Context) {
	changes := d.watcher.Changes()
	for ctx.Err() == nil {
		next, behind := d.refresh(passInterval)
		if behind {
			sleep(ctx, time.Until(next))
			continue
		}
		select {
		case <-ctx.Done():
		case <-changes:
			sleep(ctx, debounce)
		case <-time.After(time.Until(next)):
		}
	}
}

// refresh makes a pass if the diagnosis is out of date and at least that old. It returns when to call again, and
// whether a pass is needed. While the State is not fresh it makes none, since missing objects would look like faults.
func (d *Diagnoser) refresh(age time.Duration) (next time.Time, behind bool) {
	d.lock.Lock()
	defer d.lock.Unlock()
	now, latest := time.Now(), d.latest.Load()
	switch {
	case !d.watcher.Health().Fresh():
		return now.Add(heartbeat), false
	case latest == nil:
	case len(d.unseen) == 0 && now.Before(latest.expires()):
		return latest.expires(), false
	case now.Sub(latest.at) < age:
		return latest.at.Add(age), true
	}
	return d.pass(now).expires(), false
}

func (d *Diagnoser) pass(now time.Time) *diagnosis {
	select {
	case <-d.unseen:
	default:
	}
	var result *engine.Result
	d.watcher.View(func(state *cluster.State) {
		result = d.engine.Run(state, now)
		d.metrics.Observe(state, result, now)
	})
	latest := &diagnosis{summary.Select(result, now), now}
	d.metrics.Diagnosed(time.Since(now))
	if last := d.latest.Load(); last != nil {
		latest.Forecasts = last.Forecasts
	}
	d.publish(latest)
	select {
	case d.passed <- struct{}{}:
	default:
	}
	return latest
}

// publish needs the lock.
func (d *Diagnoser) publish(latest *diagnosis) {
	d.latest.Store(latest)
	for _, notify := range d.listeners {
		notify(latest)
	}
}

// Summary returns a stack's view of the diagnosis, and is nil before the first. nextChange is when a grace
// of the stack's will end, or zero.
func (d *Diagnoser) Summary(stack *v1alpha1.KueueStack) (_ *summary.Summary, nextChange time.Time) {
	d.refresh(summaryAge)
	latest := d.latest.Load()
	if latest == nil {
		return nil, time.Time{}
	}
	view, nextChange := summary.ForStack(latest.Result, latest.Forecasts, stack, time.Now())
	latest.KeepForecasts(view.Diagnoses, stack.Status.Diagnoses, time.Now())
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
		Stale:      latest == nil || !d.watcher.Health().Fresh(),
		ForecastAt: ptr.Deref(d.forecastAt.Load(), time.Time{}),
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
