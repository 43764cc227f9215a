package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

// errNoReports says that the cluster does not serve AdmissionReports, as it also does not while its API server starts.
var errNoReports = errors.New("the cluster does not serve AdmissionReports")

// addPublished reads the operator's AdmissionReports and Events, and the places in line, into a View, if the user's
// rights call for them.
func (c *Live) addPublished(ctx context.Context, view *query.View) error {
	return unlessNoOperator(c.readPublished(ctx, view))
}

// unlessNoOperator lets a command work in a cluster that has only Kueue.
func unlessNoOperator(err error) error {
	if errors.Is(err, errNoReports) {
		return nil
	}
	return err
}

// readPublished fails rather than leave out something that may hold a job's cause.
func (c *Live) readPublished(ctx context.Context, view *query.View) error {
	if !view.NeedsPublished() {
		return nil
	}
	view.Published = &query.Published{
		Reports: map[string]*v1alpha1.AdmissionReport{}, Events: map[types.UID]*corev1.Event{}, Places: map[cluster.Name]int{},
	}
	l := &loader{Live: c, view: view}
	if view.ReadsQueues() {
		return l.reports(ctx) // No answer for such a user comes from an Event, or from Kueue.
	}
	var (
		reads             sync.WaitGroup
		ofReports, events error
	)
	reads.Go(func() { ofReports = l.reports(ctx) })
	reads.Go(func() { events = l.operatorEvents(ctx) })
	reads.Go(func() { l.places(ctx) })
	if reads.Wait(); events != nil && len(view.Published.Reports) == 0 {
		return events
	}
	return ofReports
}

// neighbours reads the other Workloads of a small namespace for a user who depends on its report. Any of them may show
// that the report is behind. The answer is whole without them.
func (l *loader) neighbours(ctx context.Context) {
	var size int32
	for name, local := range l.view.State.LocalQueues {
		if name.Namespace == l.view.Namespace {
			size += local.Status.PendingWorkloads + local.Status.ReservingWorkloads
		}
	}
	if !l.view.ReadsQueues() && !l.hasAllWorkloads && !l.foresees && size <= positionBudget {
		_ = l.list(ctx, observe.Relevant(cluster.KindWorkload, l.view.Namespace))
	}
}

func (l *loader) operatorEvents(ctx context.Context) error {
	latest := l.view.Published.Events
	q := observe.Query{Kind: cluster.KindEvent, Namespace: l.view.Namespace, Fields: "reportingComponent=" + v1alpha1.DiagnosisEventSource}
	return l.note(cluster.KindEvent, l.lists.List(ctx, q, func(object cluster.Object) error {
		event := object.(*corev1.Event)
		if last := latest[event.InvolvedObject.UID]; last == nil || last.LastTimestamp.Before(&event.LastTimestamp) {
			latest[event.InvolvedObject.UID] = event
		}
		return nil
	}))
}

// reports gets the report of the View's namespace by name, since a role may allow only that, or else lists all.
func (l *loader) reports(ctx context.Context) error {
	request := l.rest.Get().AbsPath("/apis", v1alpha1.GroupVersion.String()).Namespace(l.view.Namespace).Resource("admissionreports")
	var list v1alpha1.AdmissionReportList
	var into runtime.Object = &list
	if l.view.Namespace != "" {
		list.Items = make([]v1alpha1.AdmissionReport, 1)
		request, into = request.Name(v1alpha1.AdmissionReportName), &list.Items[0]
	}
	data, err := request.DoRaw(ctx)
	switch access := observe.AccessOf(err); {
	case access == cluster.Forbidden:
		l.view.Published.ReportsForbidden = true
		l.gap(answer.NoRightToRead + "admissionreports." + v1alpha1.GroupVersion.Group)
		return nil
	case access == cluster.NotServed:
		var status metav1.Status
		if json.Unmarshal(data, &status) == nil && status.Details != nil && status.Details.Name == v1alpha1.AdmissionReportName {
			return nil
		}
		return errNoReports
	case err != nil:
		return fmt.Errorf("getting the AdmissionReport: %w", err)
	}
	err = json.Unmarshal(data, into)
	for i := range list.Items {
		if report := &list.Items[i]; report.Name == v1alpha1.AdmissionReportName {
			l.view.Published.Reports[report.Namespace] = report
		}
	}
	return err
}
