package source

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/rest"
	visibility "sigs.k8s.io/kueue/apis/visibility/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

// ownerServer plays an API server for the owner of one blocked job, which is far down a long line.
type ownerServer struct {
	*Live
	// Each is the status code with which that read fails, or 0.
	report, events, places atomic.Int32
	reportGone             atomic.Bool
}

const placeInLine = firstPlaces + 500

func newOwnerServer(t *testing.T) *ownerServer {
	s := &ownerServer{}
	operator := engine.Run(ct.State(ct.Flavor("f", nil), ct.ClusterQueue("batch", "", ct.Quota("f", "cpu=2")), ct.LocalQueue("team", "batch"),
		ct.Workload("team", "train", "batch", 3, "cpu=1")), ct.Epoch)
	report := v1alpha1.AdmissionReport{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: v1alpha1.AdmissionReportName}, Status: *summary.Select(operator, ct.Epoch).Report("team"),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := func(failure int32, body string) {
			if failure != 0 {
				http.Error(w, "failed", int(failure))
			} else {
				fmt.Fprint(w, body)
			}
		}
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/admission") && s.reportGone.Load():
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "reason": "NotFound", "code": 404, "details": {"name": "admission"}}`)
		case strings.HasSuffix(path, "/admission"):
			body, _ := json.Marshal(report)
			reply(s.report.Load(), string(body))
		case strings.HasSuffix(path, "/events"):
			var body strings.Builder
			_ = protobuf.NewSerializer(nil, nil).Encode(&corev1.EventList{}, &body)
			reply(s.events.Load(), body.String())
		default:
			offset, _ := strconv.Atoi(r.URL.Query().Get("offset"))
			limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
			var page visibility.PendingWorkloadsSummary
			for i := offset; i < min(offset+limit, placeInLine); i++ {
				page.Items = append(page.Items, visibility.PendingWorkload{PositionInClusterQueue: int32(i)})
				if i == placeInLine-1 {
					page.Items[i-offset].Name = "train"
				}
			}
			body, _ := json.Marshal(page)
			reply(s.places.Load(), string(body))
		}
	}))
	t.Cleanup(server.Close)
	var err error
	if s.Live, err = NewLive(&rest.Config{Host: server.URL, QPS: -1}, nil, func() {}); err != nil {
		t.Fatal(err)
	}
	return s
}

func ownersView() *query.View {
	state := ct.State(ct.LocalQueue("team", "batch"), ct.Workload("team", "train", "batch", 3, "cpu=1"))
	state.SetAccess(cluster.KindClusterQueue, cluster.Forbidden)
	return &query.View{State: state, Now: ct.Epoch.Add(time.Second), Namespace: "team", Confined: true}
}

func explainTrain(view *query.View) answer.Explanation {
	d := view.Diagnose()
	return d.Explain(new(d.Result.MemberOf(view.State.Workload("team", "train"))))
}

func TestACommandGivesTheCauseOrAnErrorWhateverFails(t *testing.T) {
	for name, tc := range map[string]struct {
		report, events, places int32
		place                  int
		fails                  bool
	}{
		"nothing":                       {place: placeInLine},
		"the Events":                    {events: http.StatusInternalServerError, place: placeInLine},
		"the visibility API":            {places: http.StatusServiceUnavailable},
		"the report":                    {report: http.StatusInternalServerError, fails: true},
		"the Events, with no other way": {report: http.StatusForbidden, events: http.StatusInternalServerError, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			s, view := newOwnerServer(t), ownersView()
			s.report.Store(tc.report)
			s.events.Store(tc.events)
			s.places.Store(tc.places)
			if err := s.addPublished(t.Context(), view); (err != nil) != tc.fails {
				t.Fatalf("got the error %v", err)
			} else if tc.fails {
				return
			}
			got, place := explainTrain(view), 0
			if got.Position != nil {
				place = got.Position.Place
			}
			if got.Outlook != v1alpha1.OutlookBlocked || place != tc.place || strings.Contains(strings.Join(got.Incomplete, ""), "visibility") != (place == 0) {
				t.Errorf("got %s at place %d, with the notes %q", got.Reason, place, got.Incomplete)
			}
		})
	}
}

func TestAFailedPollKeepsAJobBlocked(t *testing.T) {
	s, last := newOwnerServer(t), &polled{}
	poll := func(failure int32) *query.View {
		s.report.Store(failure)
		view := ownersView()
		last = last.after(view, s.readPublished(t.Context(), view))
		view.Published = last.published
		return view
	}
	if poll(http.StatusInternalServerError); last.published != nil || last.err == nil {
		t.Errorf("a first poll that fails gives %+v", last)
	}
	for _, failure := range []int32{0, http.StatusInternalServerError, http.StatusForbidden, http.StatusNotFound, http.StatusUnauthorized, 0} {
		got := explainTrain(poll(failure))
		if got.Outlook != v1alpha1.OutlookBlocked || got.Report.InDoubt() != (failure != 0) || (last.err != nil) != (failure != 0) {
			t.Errorf("after status %d: got %s, with %+v and the error %v", failure, got.Reason, got.Report, last.err)
		}
	}
	s.reportGone.Store(true)
	if got := poll(0).Published; len(got.Reports) > 0 || last.err != nil {
		t.Errorf("a report that was deleted gives %+v and the error %v", got, last.err)
	}
}

func TestAnAdminNeedsNoOperatorForAForecast(t *testing.T) {
	s := newOwnerServer(t)
	s.report.Store(http.StatusNotFound)
	view := &query.View{State: ct.State(), Namespace: "team"}
	if err := s.AddReports(t.Context(), view); err != nil || len(view.Reports) > 0 {
		t.Errorf("got the reports %v and %v", view.Reports, err)
	}
}
