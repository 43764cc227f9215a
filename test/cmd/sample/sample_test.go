package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/snapshot"
	"github.com/kueuestack/kueuestack/internal/plugin/cli"
	"github.com/kueuestack/kueuestack/internal/plugin/source"
)

const (
	root, sample = "../../..", "docs/sample.json.gz"
	cure         = "If the change is meant, run 'make sample'"
)

func TestTheSampleTellsTheStory(t *testing.T) {
	t.Chdir(root)
	view, err := source.FromSnapshot(sample, nil, func() {})
	if err != nil {
		t.Fatal(err)
	}
	if err := check(view); err != nil {
		t.Errorf("%v\n%s", err, cure)
	}
	for kind, access := range view.State.Unread {
		if access != cluster.NotServed {
			t.Errorf("The sample lacks %s (%s). %s", kind, access, cure)
		}
	}
	diagnosis := view.Diagnose()
	for _, e := range diagnosis.Queue("") {
		// The fewest holders in this job's way are not the first to end.
		if fix := diagnosis.Explain(e.Member).Fixes; e.Name == "rl-sweep" && !strings.Contains(fix[0].Summary, "or of "+e.Forecast.After[0].String()) {
			t.Errorf("The forecast is %+v, and the fix %q", e.Forecast, fix[0].Summary)
		}
		if e.Outlook == v1alpha1.OutlookWaiting && e.Forecast == nil {
			t.Errorf("Job %s has no forecast: %s", e.Name, e.NoForecast)
		}
	}

	file, err := os.Open(sample)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	saved := map[client.ObjectKey]*batchv1.Job{}
	if _, err := snapshot.Read(file, func(object cluster.Object) error {
		if job, is := object.(*batchv1.Job); is {
			saved[client.ObjectKeyFromObject(job)] = job
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	type facts struct {
		submitted time.Duration
		pods      int32
		limit     int64
		expected  string
	}
	factsOf := func(job *batchv1.Job, submitted time.Duration) facts {
		return facts{submitted, ptr.Deref(job.Spec.Parallelism, 1), ptr.Deref(job.Spec.ActiveDeadlineSeconds, 0), job.Annotations[v1alpha1.ExpectedDurationAnnotation]}
	}
	for _, r := range runs() {
		if job := saved[client.ObjectKeyFromObject(r.Job)]; job != nil {
			if got, want := factsOf(job, takenAt.Sub(job.CreationTimestamp.Time).Round(m)), factsOf(r.Job, r.submitted); got != want {
				t.Errorf("Job %s has %+v, and the story has %+v. %s", r.Name, got, want, cure)
			}
		}
	}
}

// TestTheREADMEQuotesTheSample runs each command of its console blocks on the sample. An … stands for any text.
func TestTheREADMEQuotesTheSample(t *testing.T) {
	t.Chdir(root)
	readme, err := os.ReadFile("README.md")
	if err != nil {
		t.Fatal(err)
	}
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	quotes := regexp.MustCompile("(?m)^\\$ kubectl kueuestack (.*)\n((?:[^$`\n].*\n|\n)*)").FindAllStringSubmatch(string(readme), -1)
	if len(quotes) < 3 {
		t.Fatalf("The README quotes %d commands", len(quotes))
	}
	for _, quote := range quotes {
		streams, _, stdout, stderr := genericiooptions.NewTestIOStreams()
		if status := cli.Run(t.Context(), append(strings.Fields(quote[1]), "--snapshot", sample), streams); status != 0 {
			t.Fatalf("%s has the exit status %d: %s", quote[1], status, stderr)
		}
		rest := oneLine(stdout.String())
		for part := range strings.SplitSeq(quote[2], "…") {
			var found bool
			if _, rest, found = strings.Cut(rest, oneLine(part)); !found {
				t.Errorf("The README has\n%s\nbut %s prints\n%s", part, quote[1], stdout)
				break
			}
		}
	}
}
