package ui

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

func TestStates(t *testing.T) {
	forbid := func(kind cluster.Kind) func(*observation) {
		return func(r *observation) { r.State.SetAccess(kind, cluster.Forbidden) }
	}
	empty := func(r *observation) { r.State = ct.State() }
	for name, tc := range map[string]struct {
		edit    func(*observation)
		path    string
		status  int
		phrases []string
	}{
		"loading":       {func(r *observation) { r.Health = observe.Health{} }, "/workloads", 200, []string{"Loading", "Reading the cluster"}},
		"never reached": {func(r *observation) { r.Health = observe.Health{Err: errors.New("connection refused")} }, "/", 200, []string{"Disconnected", "connection refused"}},
		"disconnected": {func(r *observation) { r.Health.Err = errors.New("connection refused") }, "/", 200,
			[]string{"Disconnected", "last that was known", "connection refused", "2 jobs are blocked"}},
		"empty overview": {empty, "/", 200, []string{"Nothing is waiting", "There are no ClusterQueues"}},
		"empty list":     {empty, "/workloads", 200, []string{"There are no Workloads"}},
		"empty index":    {empty, "/cohorts", 200, []string{"There are no Cohorts"}},
		"no Kueue": {func(r *observation) { empty(r); r.State.SetAccess(cluster.KindWorkload, cluster.NotServed) }, "/", 200,
			[]string{"Kueue is not installed"}},
		"no rights at all": {func(r *observation) { r.Namespace = "default"; forbid(cluster.KindWorkload)(r) }, "/", 403,
			[]string{"You may not list Workloads", "namespace default", "-n"}},
		"some rights":       {forbid(cluster.KindPod), "/", 200, []string{"no right to list pods"}},
		"forbidden object":  {forbid(cluster.KindClusterQueue), "/clusterqueues/other", 403, []string{"You may not read ClusterQueue other"}},
		"absent object":     {func(*observation) {}, "/clusterqueues/other", 404, []string{"ClusterQueue other does not exist"}},
		"absent job":        {func(*observation) {}, "/jobs/vision/Job/other", 404, []string{"Kueue has no Job vision/other"}},
		"another namespace": {func(r *observation) { r.Namespace = "vision" }, "/jobs/other/Job/train", 403, []string{"You may not read Job other/train"}},
		"a queue that others may use": {func(r *observation) {
			r.State, r.Namespace = ct.State(ct.Flavor("plain", nil), ct.ClusterQueue("main", "", ct.Quota("plain", "cpu=1"))), "vision"
		}, "/flavors/plain", 200, []string{"main No jobs in namespace vision", "No job in namespace vision uses it"}},
		"absent map":              {func(*observation) {}, "/capacity/gone", 404, []string{"ResourceFlavor gone does not exist"}},
		"a report that is behind": {func(r *observation) { r.Namespace, r.Published = "vision", &query.Published{} }, "/", 200, []string{"The causes may be old", "may not be running"}},
		"an inactive queue that cannot be read": {func(r *observation) {
			r.State = ct.State(ct.With(ct.LocalQueue("vision", "vision"), func(q *kueue.LocalQueue) {
				q.Status.Conditions = []metav1.Condition{{Type: kueue.LocalQueueActive, Status: metav1.ConditionFalse, Reason: "ClusterQueueIsInactive"}}
			}))
			forbid(cluster.KindClusterQueue)(r)
		}, "/", 200, []string{"1 LocalQueue admits nothing", "ClusterQueueIsInactive"}},
		"a LocalQueue that leads nowhere": {func(r *observation) { r.State = ct.State(ct.LocalQueue("vision", "gone")) }, "/", 200,
			[]string{"1 LocalQueue admits nothing", "ClusterQueueNotFound", "Create ClusterQueue gone"}},
		"unknown address": {func(*observation) {}, "/nowhere", 404, []string{"no such page"}},
	} {
		t.Run(name, func(t *testing.T) {
			from := sourceOf(teams())
			tc.edit(&from.observation)
			get(serverOf(from), tc.path).expect(t, tc.status, tc.phrases...)
		})
	}
}

func TestAUserOfOneNamespaceIsNotToldWhoPreemptedThem(t *testing.T) {
	state := ct.State(ct.LocalQueue("vision", "vision"), ct.Condition(ct.Workload("vision", "train", "vision", 1, "cpu=1"), kueue.WorkloadPreempted,
		metav1.ConditionTrue, "InCohortReclamation", "Preempted to accommodate a workload; preemptor path: /research/speech; preemptee path: /research/vision"))
	state.SetAccess(cluster.KindClusterQueue, cluster.Forbidden)
	from := sourceOf(state)
	from.observation.Namespace, from.observation.Published = "vision", &query.Published{}

	page := get(serverOf(from), "/jobs/vision/Job/train")
	page.expect(t, http.StatusOK, "You see namespace vision only", "Preempted to accommodate a workload", "has yet to report")
	if strings.Contains(page.html, "speech") {
		t.Errorf("The page names another queue:\n%s", page.text())
	}
}

func TestASnapshotIsShownAsOfItsOwnTime(t *testing.T) {
	view := &query.View{State: teams(), Now: ct.Epoch.Add(5 * time.Minute), Snapshot: "file"}
	get(serverOf(Snapshot(view)), "/jobs/vision/Job/huge").expect(t, http.StatusOK,
		"Snapshot of 2026-01-01 00:05", "has waited 5m", "a snapshot does not keep them")
}

func TestAChangeReachesAnOpenPage(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	from := sourceOf(teams())
	server, served := serverOf(from), make(chan error, 1)
	go func() { served <- server.Serve(ctx, listener) }()

	stream, err := http.DefaultClient.Do(signedIn(server, http.MethodGet, "http://"+listener.Addr().String(), "/events"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stream.Body.Close() }()
	lines := bufio.NewScanner(stream.Body)
	awaitChange := func() {
		t.Helper()
		for lines.Scan() {
			if lines.Text() == "event: change" {
				return
			}
		}
		t.Fatalf("The stream ended before the change showed: %v", lines.Err())
	}
	awaitChange()
	get(server, "/").expect(t, http.StatusOK, "2 jobs are blocked")

	from.put(ct.Workload("speech", "typo", "speech", 1, "cpu=1"))
	for awaitChange(); !strings.Contains(get(server, "/").text(), "1 job is blocked"); {
		awaitChange()
	}

	stop()
	if err := <-served; err != nil {
		t.Errorf("Serve ended with %v while a page was open", err)
	}
}
