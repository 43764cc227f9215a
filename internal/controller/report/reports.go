package report

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose"
)

// +kubebuilder:rbac:groups=kueuestack.io,resources=admissionreports,verbs=list;watch;create;update;delete

const (
	// jobsDelay follows a change to a namespace's jobs or their causes. A job that starts at once gets no report.
	jobsDelay = time.Second
	// wordingDelay follows a change elsewhere that may have changed only numbers, such as the quota that is free.
	wordingDelay = 10 * time.Second
	retryDelay   = 5 * time.Second
	// indexBytesPerSecond spaces out the writes of a report that lists very many jobs, since etcd keeps each version.
	indexBytesPerSecond = 32 << 10
)

// reportWriter keeps an AdmissionReport in each namespace where something waits, and in no other.
type reportWriter struct {
	client  client.Client
	cache   cache.Informers
	pacer   pacer
	latest  func() *diagnosis
	pending atomic.Int64

	// These belong to run.
	compared     *diagnosis
	fingerprints map[string]*fingerprint
	due          map[string]time.Time
	// written is the resourceVersion that the writer's own last write left, which tells that write from another's edit.
	written map[string]string
	// notBefore is when each report may be written again.
	notBefore map[string]time.Time

	lock sync.Mutex
	// seen is the resourceVersion of each report that has changed since the writer last looked, or empty if it is gone.
	seen map[string]string
}

func newReportWriter(c client.Client, informers cache.Informers, p pacer, latest func() *diagnosis) *reportWriter {
	return &reportWriter{
		client: c, cache: informers, pacer: p, latest: latest,
		due: map[string]time.Time{}, written: map[string]string{}, notBefore: map[string]time.Time{}, seen: map[string]string{},
	}
}

func (w *reportWriter) run(ctx context.Context) error {
	if err := w.watchReports(ctx); err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching AdmissionReports: %w", err)
	}
	for ctx.Err() == nil {
		now, latest := time.Now(), w.latest()
		if latest != nil {
			w.scheduleChanged(latest, now)
		}
		w.pending.Store(int64(len(w.due)))
		namespace, at := w.next()
		if namespace == "" || at.After(now) {
			sleep(ctx, pollInterval)
			continue
		}
		delete(w.due, namespace)
		if err := w.reconcile(ctx, latest, namespace); err != nil && ctx.Err() == nil {
			w.retry(ctx, namespace, err)
		}
	}
	return nil
}

func (w *reportWriter) watchReports(ctx context.Context) error {
	informer, err := w.cache.GetInformer(ctx, &v1alpha1.AdmissionReport{})
	if err != nil {
		return err
	}
	note := func(object any, exists bool) {
		name, err := toolscache.DeletionHandlingObjectToName(object)
		if err != nil {
			return
		}
		w.lock.Lock()
		defer w.lock.Unlock()
		w.seen[name.Namespace] = ""
		if report, ok := object.(*v1alpha1.AdmissionReport); ok && exists {
			w.seen[name.Namespace] = report.ResourceVersion
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { note(object, true) },
		UpdateFunc: func(_, object any) { note(object, true) },
		DeleteFunc: func(object any) { note(object, false) },
	})
	return err
}

// scheduleChanged schedules the namespaces whose report may be out of date.
func (w *reportWriter) scheduleChanged(latest *diagnosis, now time.Time) {
	w.lock.Lock()
	for namespace, version := range w.seen {
		if version == "" || version != w.written[namespace] {
			w.schedule(namespace, now.Add(jobsDelay))
		}
	}
	clear(w.seen)
	w.lock.Unlock()

	if latest == w.compared {
		return
	}
	before := w.fingerprints
	w.compared, w.fingerprints = latest, fingerprintsOf(latest.Selection)
	for namespace, current := range w.fingerprints {
		switch old := before[namespace]; {
		case old == nil || old.jobs != current.jobs || old.forecasts != current.forecasts:
			w.schedule(namespace, now.Add(jobsDelay))
		case !slices.Equal(old.inputs, current.inputs):
			w.schedule(namespace, now.Add(wordingDelay))
		}
	}
	for namespace := range before {
		if w.fingerprints[namespace] == nil {
			w.schedule(namespace, now.Add(jobsDelay))
		}
	}
}

func (w *reportWriter) schedule(namespace string, at time.Time) {
	if at.Before(w.notBefore[namespace]) {
		at = w.notBefore[namespace]
	}
	w.due[namespace] = diagnose.Earlier(w.due[namespace], at)
}

// next returns the namespace whose turn comes first, if any.
func (w *reportWriter) next() (namespace string, at time.Time) {
	for candidate, due := range w.due {
		if namespace == "" || due.Before(at) {
			namespace, at = candidate, due
		}
	}
	return namespace, at
}

func (w *reportWriter) retry(ctx context.Context, namespace string, err error) {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		w.schedule(namespace, time.Now().Add(jobsDelay)) // The cache was behind.
		return
	}
	if !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot write the AdmissionReport; will retry", "namespace", namespace)
		w.schedule(namespace, time.Now().Add(retryDelay))
	}
}

// reconcile makes at most one write.
func (w *reportWriter) reconcile(ctx context.Context, latest *diagnosis, namespace string) error {
	report := &v1alpha1.AdmissionReport{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: v1alpha1.AdmissionReportName}}
	if err := w.client.Get(ctx, client.ObjectKeyFromObject(report), report); client.IgnoreNotFound(err) != nil {
		return err
	}
	exists := report.ResourceVersion != ""
	status := latest.Report(namespace)
	if status == nil {
		delete(w.written, namespace)
		delete(w.notBefore, namespace)
		if !exists {
			return nil
		}
		return w.pacer.do(ctx, func(ctx context.Context) error { return client.IgnoreNotFound(w.client.Delete(ctx, report)) })
	}
	stampConditions(status.Conditions, report.Status.Conditions)
	latest.KeepReportedForecasts(status, &report.Status, time.Now())
	status.LastUpdateTime = report.Status.LastUpdateTime
	if !status.LastUpdateTime.IsZero() && equality.Semantic.DeepEqual(&report.Status, status) {
		if report.ResourceVersion != w.written[namespace] {
			delete(w.written, namespace) // The cache may be behind the last write, whose watch event must then cause another check.
		}
		return nil
	}
	status.LastUpdateTime = metav1.NewTime(latest.at).Rfc3339Copy()
	report.Status = *status
	err := w.pacer.do(ctx, func(ctx context.Context) error {
		if exists {
			return w.client.Update(ctx, report)
		}
		return w.client.Create(ctx, report)
	})
	if err == nil {
		w.written[namespace], w.notBefore[namespace] = report.ResourceVersion, time.Now().Add(restAfter(status))
	}
	return err
}

func restAfter(status *v1alpha1.AdmissionReportStatus) (rest time.Duration) {
	for _, keys := range status.Index {
		rest += time.Duration(len(keys)) * time.Second / indexBytesPerSecond
	}
	return rest
}

// stampConditions gives a condition a new time only if its status has changed.
func stampConditions(conditions, old []metav1.Condition) {
	for i := range conditions {
		conditions[i].LastTransitionTime = metav1.Now().Rfc3339Copy()
		if last := meta.FindStatusCondition(old, conditions[i].Type); last != nil && last.Status == conditions[i].Status {
			conditions[i].LastTransitionTime = last.LastTransitionTime
		}
	}
}
