package snapshot

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/plugin/manifest"
)

var sampleHeader = Header{
	TakenAt:   time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC),
	WrittenBy: "v0.1.0",
	Unread:    map[cluster.Kind]cluster.Access{cluster.KindNode: cluster.Forbidden},
}

func check[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func readFile(t *testing.T, path string) []byte { return check[[]byte](t)(os.ReadFile(path)) }

func sampleObjects(t *testing.T) []cluster.Object {
	t.Helper()
	var objects []cluster.Object
	for _, parsed := range check[[]*manifest.Object](t)(manifest.Parse("cluster.yaml", readFile(t, "testdata/cluster.yaml"))) {
		object := cluster.Kind(parsed.GetKind()).Info().New()
		if err := parsed.Into(object); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}
	return objects
}

func write(t *testing.T, objects ...cluster.Object) []byte {
	t.Helper()
	var file bytes.Buffer
	writer := NewWriter(&file, sampleHeader.TakenAt, sampleHeader.WrittenBy)
	for _, object := range objects {
		if err := writer.Add(object); err != nil {
			t.Fatal(err)
		}
	}
	if err := writer.Finish(sampleHeader.Unread); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(t *testing.T, file []byte) []cluster.Object {
	t.Helper()
	return readExpecting(t, file, sampleHeader)
}

func readExpecting(t *testing.T, file []byte, want Header) []cluster.Object {
	t.Helper()
	var objects []cluster.Object
	header, err := Read(bytes.NewReader(file), func(object cluster.Object) error {
		objects = append(objects, object)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, header); diff != "" {
		t.Errorf("header (-want +got):\n%s", diff)
	}
	return objects
}

func TestNothingSecretIsWritten(t *testing.T) {
	secret := &corev1.Secret{StringData: map[string]string{"password": "hunter2"}}
	otherDeployment := &appsv1.Deployment{}
	otherDeployment.Name = "hunter2"
	otherEvent := &corev1.Event{Reason: "Pulled", Message: "hunter2"}

	for line := range strings.Lines(string(write(t, append(sampleObjects(t), secret, otherDeployment, otherEvent)...))) {
		if strings.Contains(line, "hunter2") {
			t.Errorf("leaked: %s", line)
		}
	}
}

func TestAFileWithAnAliasBombIsLeftOut(t *testing.T) {
	config := ct.Config("integrations: {frameworks: [&a " + strings.Repeat("x", 1<<15) + strings.Repeat(", *a", 1<<10) + "]}")
	config.Data["other.yaml"] = "manageJobsWithoutQueueName: true\n"

	file := write(t, config)
	if len(file) > 1<<10 {
		t.Fatalf("wrote %d bytes, want less than 1 KiB", len(file))
	}
	want := map[string]string{"other.yaml": config.Data["other.yaml"]}
	if diff := cmp.Diff(want, read(t, file)[0].(*corev1.ConfigMap).Data); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEveryKindOfAStateIsKept(t *testing.T) {
	kept := cluster.NewState()
	for _, object := range read(t, write(t, sampleObjects(t)...)) {
		kept.Put(object)
	}
	for _, info := range cluster.Kinds {
		if len(kept.Names(info.Kind)) == 0 {
			t.Errorf("no %s came back: add it to redact and to testdata/cluster.yaml", info.Kind)
		}
	}
}

// diffForDiagnosis compares the parts of a State that are derived from objects.
func diffForDiagnosis(want, got []cluster.Object) string {
	derived := func(objects []cluster.Object) []any {
		s := cluster.NewState()
		for _, object := range objects {
			s.Put(object)
		}
		queue := s.ClusterQueues["batch"]
		return []any{s.Work, s.Nodes, s.NodeUsage, s.DaemonSets, s.StaticPods, s.Namespaces, s.Controllers, s.Settings, queue.Spec, cluster.TrackerOf(queue)}
	}
	return cmp.Diff(derived(want), derived(got), cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(cluster.Work{}))
}

func TestRedactionKeepsWhatDiagnosisReads(t *testing.T) {
	if diff := diffForDiagnosis(sampleObjects(t), read(t, write(t, sampleObjects(t)...))); diff != "" {
		t.Errorf("(-live +snapshot):\n%s", diff)
	}
}

// The file was written by the first release. It must never be edited or rewritten.
func TestVersion1OpensForEver(t *testing.T) {
	state := cluster.NewState()
	header := sampleHeader
	header.Unread = map[cluster.Kind]cluster.Access{cluster.KindNode: cluster.Forbidden}
	for _, info := range cluster.Kinds {
		if info.Kind.IsSupplementary() {
			header.Unread[info.Kind] = cluster.NotRecorded
		}
	}
	objects := readExpecting(t, readFile(t, "testdata/version-1.json"), header)
	for _, object := range objects {
		state.Put(object)
	}
	workload := state.Workload("team", "job-train-1")
	got := []any{
		len(objects), workload.Owner.Name, workload.Admission.ClusterQueue, workload.Shape.PodSets()[0].Count,
		state.Controller().Version, state.Settings.FeatureGates["PriorityBoost"], state.Stacks["platform"].Spec.Queues[0].Name,
	}
	if diff := cmp.Diff([]any{19, "train", "batch", int32(2), "0.19.1", true, "batch"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAFileOpensHoweverItWasSaved(t *testing.T) {
	clean := write(t, sampleObjects(t)...)
	var compressed bytes.Buffer
	zipper := gzip.NewWriter(&compressed)
	check[int](t)(zipper.Write(clean))
	check[int](t)(0, zipper.Close())
	var generic any
	check[int](t)(0, json.Unmarshal(clean, &generic))

	for name, file := range map[string][]byte{
		"gzip":                compressed.Bytes(),
		"byte order mark":     append([]byte("\xef\xbb\xbf"), clean...),
		"CRLF":                bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n")),
		"UTF-16":              check[[]byte](t)(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)),
		"sorted and indented": check[[]byte](t)(json.MarshalIndent(generic, "", "  ")),
		"a later kind unread": bytes.Replace(clean, []byte(`"unread":{`), []byte(`"unread":{"Later":"Forbidden",`), 1),
		"later keys and kinds": bytes.Replace(clean, []byte(`"items":[`),
			[]byte(`"later":{"a":[1]},"items":[{"apiVersion":"v9","kind":"Later"},`), 1),
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(read(t, clean), read(t, file)); diff != "" {
				t.Errorf("(-clean +got):\n%s", diff)
			}
		})
	}
}

func TestABadFileIsRefusedClearly(t *testing.T) {
	clean := string(write(t, sampleObjects(t)...))
	withItem := func(item string) string { return strings.Replace(clean, `"items":[`, `"items":[`+item+",", 1) }
	for name, tc := range map[string]struct{ file, want string }{
		"empty":         {"", "not a snapshot"},
		"YAML":          {"apiVersion: v1\nkind: List\n", "not a snapshot"},
		"kubectl list":  {`{"apiVersion":"v1","items":[],"kind":"List"}`, "not a snapshot"},
		"newer":         {strings.Replace(clean, `"formatVersion":1`, `"formatVersion":2`, 1), "version 2, and this release reads up to version 1: upgrade"},
		"cut in a line": {clean[:len(clean)/2], "cut short"},
		"cut at a line": {clean[:strings.LastIndex(clean, "\n]")], "cut short"},
		"two in a file": {clean + clean, "holds only one"},
		"no kind":       {withItem(`7`), "items[0]: not an object with a kind"},
		"wrong version": {withItem(`{"apiVersion":"kueue.x-k8s.io/v1beta1","kind":"Workload"}`), "items[0]: Workload has apiVersion"},
		"wrong type":    {withItem(`{"apiVersion":"v1","kind":"Node","spec":[]}`), "items[0]: Node:"},
		"huge quantity": {withItem(`{"apiVersion":"v1","kind":"Node","status":{"allocatable":{"cpu":"1e999999999"}}}`), "Node: status.allocatable[cpu]: "},
		"tiny quantity": {withItem(`{"apiVersion":"v1","kind":"Node","status":{"allocatable":{"cpu":"1e-999999999"}}}`), "is out of range"},
		"huge":          {withItem(`"` + strings.Repeat("x", 2*maxValueBytes) + `"`), "limit of 8 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Read(strings.NewReader(tc.file), func(cluster.Object) error { return nil })
			if err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want an error with %q", err, tc.want)
			}
		})
	}
}
