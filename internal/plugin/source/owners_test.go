package source

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

func TestAJobThatMayNotBeReadIsFoundByItsWorkload(t *testing.T) {
	var list kueue.WorkloadList
	for _, pod := range []string{"notebook", "web-6bbb76f94-m94fr"} {
		workload := ct.Workload("team", pod, "batch", 1, "cpu=1")
		workload.OwnerReferences[0].APIVersion, workload.OwnerReferences[0].Kind = "v1", "Pod"
		list.Items = append(list.Items, *workload)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/jobs/") || strings.HasSuffix(r.URL.Path, "/pods/notbook") {
			http.NotFound(w, r)
		} else if !strings.HasSuffix(r.URL.Path, "/namespaces/team/workloads") {
			http.Error(w, "forbidden", http.StatusForbidden)
		} else if err := json.NewEncoder(w).Encode(list); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	live, err := NewLive(&rest.Config{Host: server.URL, QPS: -1}, nil, func() {})
	if err != nil {
		t.Fatal(err)
	}
	for q, want := range map[query.Question]string{
		{Namespace: "team", Type: "pod", Name: "notebook"}:   "Workload notebook",
		{Namespace: "team", Type: "deployment", Name: "web"}: "Workload web-6bbb76f94-m94fr",
		{Namespace: "team", Type: "pod", Name: "web"}:        "no Workload there belongs to pod/web",
		{Namespace: "team", Type: "job", Name: "web"}:        "there is no job/web in namespace team: did you mean deployment/web?",
		{Namespace: "team", Type: "pod", Name: "notbook"}:    "did you mean pod/notebook?",
		{Namespace: "other", Type: "job", Name: "web"}:       "there is no job/web in namespace other\n",
		{Namespace: "other", Type: "pod", Name: "notebook"}:  "batch-user role",
	} {
		l, object := &loader{Live: live, view: &query.View{Namespace: q.Namespace, State: cluster.NewState()}}, &query.Object{}
		err := l.ownerChain(t.Context(), q, object)
		got := fmt.Sprint(err)
		if err == nil {
			for _, workload := range object.Workloads(l.view.State) {
				got += " Workload " + workload.Name
			}
		}
		if !strings.Contains(got, want) {
			t.Errorf("%+v: got %q, want %q", q, got, want)
		}
	}
}
