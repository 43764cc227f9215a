package cli

import (
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

// timedScene is a snapshot of two teams in one queue, whose jobs have each source of run times, and one none.
func timedScene(t *testing.T) string {
	t.Helper()
	objects := []cluster.Object{
		ct.Controller(1), ct.Config(""), ct.Flavor("a100", nil), ct.ClusterQueue("gpu", "", ct.Quota("a100", "cpu=100 nvidia.com/gpu=16")),
		ct.Namespace("vision", nil), ct.Namespace("speech", nil), ct.LocalQueue("vision", "gpu"), ct.LocalQueue("speech", "gpu"),
	}
	add := func(namespace, name string, pods int32, expected, sweep string) *kueue.Workload {
		workload := ct.Workload(namespace, name, "gpu", pods, "cpu=1 nvidia.com/gpu=4")
		workload.CreationTimestamp.Time = ct.Epoch.Add(time.Duration(len(objects)) * time.Second)
		job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: ct.JobUID(namespace, name), Labels: map[string]string{cluster.QueueLabel: "gpu"}}}
		if expected != "" {
			job.Annotations = map[string]string{v1alpha1.ExpectedDurationAnnotation: expected}
		}
		if sweep != "" {
			job.Labels["sweep"] = sweep
		}
		objects = append(objects, workload, job)
		return workload
	}
	ct.Admitted(add("vision", "pretrain-7", 2, "2h", ""), "a100")
	ct.Admitted(add("speech", "decode", 2, "", ""), "a100").Spec.MaximumExecutionTimeSeconds = new(int32(3 * 3600))
	add("vision", "lr-1", 2, "30m", "lr")
	add("speech", "align", 3, "", "")
	add("vision", "lr-2", 2, "30m", "lr")
	add("vision", "final", 4, "", "")
	add("vision", "huge", 5, "", "lr")
	return writeScene(t, nil, objects...)
}

func TestQueuesAndForecastsReadAsTheGoldenFiles(t *testing.T) {
	timed, plain := timedScene(t), scene(t)
	draft := strings.NewReplacer("speech", "vision", "requests: {cpu: 1}", "limits: {nvidia.com/gpu: 4}").Replace(draftJob("gpu", 1))
	for name, tc := range map[string]struct{ args, path, stdin string }{
		"queue.txt":              {"queue -n vision", timed, ""},
		"queue-all.txt":          {"queue -A", timed, ""},
		"queue-selected.json":    {"queue -A -l sweep=lr -o json", timed, ""},
		"queue-none.txt":         {"queue -n speech -l sweep", timed, ""},
		"queue-no-times.txt":     {"queue -A", plain, ""},
		"status-forecast.txt":    {"status", timed, ""},
		"why-forecast.txt":       {"why job/lr-2 -n vision", timed, ""},
		"why-selected.txt":       {"why -n vision -l sweep=lr", timed, ""},
		"why-would-wait-for.txt": {"why -f -", timed, draft},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, tc.stdin, append(strings.Fields(tc.args), "--snapshot", tc.path)...)
			if got.status != exitAnswered || got.stderr != "" {
				t.Fatalf("got %+v", got)
			}
			golden(t, "testdata/"+name, strings.ReplaceAll(got.stdout, shellCommand(tc.path), "cluster.json"))
		})
	}
}

func TestAListOffersTheEndThatItsForecastNames(t *testing.T) {
	got := run(t, "", "why", "-n", "robotics", "--snapshot", "../../../docs/sample.json.gz")
	if text := strings.Join(strings.Fields(got.stdout), " "); !strings.Contains(text, "or of Job vision/segment-3, which the forecast expects") {
		t.Errorf("got %+v", got)
	}
}

func TestMisuseOfQueueNamesTheCure(t *testing.T) {
	path := timedScene(t)
	for args, want := range map[string]string{
		"queue job/train":         "why TYPE/NAME",
		"queue -w":                "a snapshot does not change",
		"queue -l sweep=(":        `"-l, --selector"`,
		"queue --selector=":       "give a selector",
		"why job/lr-1 -l sweep=a": "give only one of",
	} {
		if got := run(t, "", append(strings.Fields(args), "--snapshot", path)...); got.status != exitError || !strings.Contains(got.stderr, want) {
			t.Errorf("%s gives %+v, want %q", args, got, want)
		}
	}
}
