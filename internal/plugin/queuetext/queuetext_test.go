package queuetext

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
)

func TestAListFitsItsScreenAndKeepsTheTimes(t *testing.T) {
	state := ct.State(ct.Flavor("f", nil), ct.Namespace("team", nil), ct.LocalQueue("team", "main"), ct.ClusterQueue("main", "", ct.Quota("f", "cpu=1")))
	for i := range 40 {
		workload := ct.Workload("team", fmt.Sprintf("pretrain-%02d", i), "main", 1, "cpu=1")
		if workload.Annotations = map[string]string{v1alpha1.ExpectedDurationAnnotation: "1h"}; i == 0 {
			ct.Admitted(workload, "f")
		}
		state.Put(workload)
	}
	d := (&query.View{State: state, Now: ct.Epoch.Add(time.Minute)}).Diagnose()
	list := List{Diagnosis: d, In: "team", Entries: d.Queue("team"), Width: 80, MostRows: 24, Style: func(_ v1alpha1.Outlook, text string) terminal.Styled { return terminal.Plain(text) }}
	var out strings.Builder
	list.Print(terminal.NewPrinter(&out), func(...string) string { return "why" })
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	for _, line := range lines {
		if len(line) > 80 {
			t.Errorf("this is too wide: %s", line)
		}
	}
	if len(lines) > 20 || !strings.Contains(lines[2], "WaitingForQuota  starts 01:00 (") || !strings.Contains(lines[len(lines)-1], "and 24 more") {
		t.Errorf("the screen is\n%s", &out)
	}

	out.Reset()
	list.Width = 60
	list.Print(terminal.NewPrinter(&out), func(...string) string { return "why" })
	if got, want := strings.Split(out.String(), "\n")[2], "job/pretrain-01  Waiting  WaitingForQuota  starts 01:00"; got != want {
		t.Errorf("on a narrower screen the line is %q, want %q", got, want)
	}
}

func TestTheEndOfAJobThatLacksItsPodsMayBeKueuesTimeout(t *testing.T) {
	state := ct.State(ct.Flavor("f", nil), ct.Namespace("team", nil), ct.LocalQueue("team", "main"), ct.ClusterQueue("main", "", ct.Quota("f", "cpu=1")))
	workload := ct.Workload("team", "pretrain", "main", 1, "cpu=1")
	workload.Spec.MaximumExecutionTimeSeconds = new(int32(3600))
	ct.Admitted(workload, "f")
	state.Put(workload)
	d := (&query.View{State: state, Now: ct.Epoch.Add(time.Minute)}).Diagnose()
	list, entry := List{Diagnosis: d}, d.Queue("team")[0]
	for outlook, want := range map[v1alpha1.Outlook]bool{v1alpha1.OutlookRunning: false, v1alpha1.OutlookBlocked: true} {
		entry.Outlook = outlook
		if got := fmt.Sprint(list.Expected(entry)); !strings.Contains(got, "its time limit") || strings.Contains(got, "the timeout for its pods") != want {
			t.Errorf("a job that is %s has %s", outlook, got)
		}
	}
}
