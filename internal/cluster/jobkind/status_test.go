package jobkind_test

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
)

func decode(t *testing.T, text []byte) (jobkind.Kind, jobkind.Object) {
	t.Helper()
	var head metav1.TypeMeta
	if err := yaml.Unmarshal(text, &head); err != nil {
		t.Fatal(err)
	}
	kind := jobkind.Of(head.APIVersion, head.Kind)
	object := kind.New()
	if err := yaml.Unmarshal(text, object); err != nil {
		t.Fatal(err)
	}
	return kind, object
}

// samples has one job of each kind.
func samples(t *testing.T) map[string]json.RawMessage {
	t.Helper()
	var list []json.RawMessage
	text, err := os.ReadFile("testdata/jobs.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &list)
	}
	if err != nil {
		t.Fatal(err)
	}
	byKind := map[string]json.RawMessage{}
	for _, text := range list {
		kind, _ := decode(t, text)
		byKind[kind.Kind] = text
	}
	if len(byKind) != len(jobkind.Kinds) {
		t.Fatalf("there are samples of %d kinds, want %d", len(byKind), len(jobkind.Kinds))
	}
	return byKind
}

func TestAReducedJobHasTheSameStatusAndNoFreeText(t *testing.T) {
	for name, text := range samples(t) {
		kind, object := decode(t, text)
		before := object.DeepCopyObject()
		reduced, err := json.Marshal(kind.Reduce(object))
		if err != nil || strings.Contains(string(reduced), "hunter2") {
			t.Errorf("%s: got %s, %v", name, reduced, err)
		}
		_, read := decode(t, reduced)
		if diff := cmp.Diff(kind.Status(object), kind.Status(read)); diff != "" {
			t.Errorf("%s: the status differs (-whole +reduced):\n%s", name, diff)
		}
		if !reflect.DeepEqual(before, object) {
			t.Errorf("%s: Reduce has changed its argument", name)
		}
		if found := jobkind.For(read).Kind; found != name {
			t.Errorf("a %s is taken for a %q", name, found)
		}
	}
}

// summary has the parts as NAME READY/WANTED.
func summary(s jobkind.Status) string {
	var words []string
	for word, is := range map[string]bool{"finished": s.Finished, "active": s.Active && !s.Finished, "suspended": s.Suspended && !s.Active} {
		if is {
			words = append(words, word)
		}
	}
	for _, part := range s.Parts {
		words = append(words, strings.ReplaceAll(fmt.Sprintf("%s %d/%d", part.Name, part.Ready, part.Wanted), " -1/", " ?/"))
		for _, other := range part.WaitsFor {
			words = append(words, map[bool]string{true: "after ", false: "with "}[other.Complete]+other.Part)
		}
	}
	if s.Refusal != nil {
		words = append(words, "refused: "+s.Refusal.Message)
	}
	if r := s.Rollout; r != nil && r.InProgress {
		words = append(words, fmt.Sprintf("rollout %d/%d +%d -%d", r.Updated, r.Replicas, r.MaxSurge, r.MaxUnavailable))
	}
	return strings.Join(strings.Fields(strings.Join(append(words, s.PriorityClass, string(s.Obstacle), s.BadPodSet), " ")), " ")
}

func TestEachKindReportsItsState(t *testing.T) {
	want := map[string]string{
		"Job":              "active main 0/3 high",
		"CronJob":          "main ?/2 high",
		"Pod":              "suspended main ?/1",
		"Deployment":       "active main ?/1 rollout 1/3 +1 -0 high",
		"StatefulSet":      "suspended main 0/3 rollout 1/3 +0 -1 high",
		"JobSet":           "active data 0/1 train 3/4 after data high",
		"LeaderWorkerSet":  "active leader ?/1 worker ?/3 with leader rollout 0/3 +2 -0 high",
		"RayCluster":       "suspended head 0/1 gpu 0/8 with head high",
		"RayJob":           "finished head 0/1 gpu 0/8 with head submitter ?/1 with head with gpu high",
		"RayService":       "suspended head 0/1 gpu 0/8 with head refused: too long rollout 1/1 +1 -0 high",
		"TrainJob":         "finished node 0/1 refused: unsupported",
		"MPIJob":           "active launcher ?/1 with worker worker ?/2 high",
		"JAXJob":           "active worker ?/1 high",
		"PaddleJob":        "active worker ?/1 high",
		"XGBoostJob":       "NoPodSets",
		"PyTorchJob":       "suspended worker ?/3 gang",
		"TFJob":            "finished ps ?/1 worker ?/1 evaluator ?/1 high",
		"SparkApplication": "active driver ?/1 executor ?/2 with driver",
		"AppWrapper":       "x-0 ?/2 x-1 ?/1 refused: no such kind",
	}
	for name, text := range samples(t) {
		kind, object := decode(t, text)
		if got := summary(kind.Status(object)); got != want[name] {
			t.Errorf("%s: got %q, want %q", name, got, want[name])
		}
	}
}

func TestWhyKueueMakesNoWorkload(t *testing.T) {
	const ray = "ray.io/v1, kind: RayJob, spec: {rayClusterSpec: {workerGroupSpecs: [%s]}}"
	for text, want := range map[string]jobkind.Obstacle{
		fmt.Sprintf(ray, "{groupName: a_b}"):                        jobkind.PodSetNameInvalid,
		fmt.Sprintf(ray, "{groupName: a}, {groupName: A}"):          jobkind.PodSetNameRepeated,
		"ray.io/v1, kind: RayJob, spec: {clusterSelector: {a: b}}":  jobkind.UsesExistingCluster,
		"apps/v1, kind: StatefulSet, spec: {replicas: 0}":           jobkind.NoReplicas,
		"jobset.x-k8s.io/v1alpha2, kind: JobSet, spec: {}":          jobkind.NoPodSets,
		"trainer.kubeflow.org/v1alpha1, kind: TrainJob, status: {}": "",
	} {
		kind, object := decode(t, []byte("{apiVersion: "+text+"}"))
		if got := kind.Status(object).Obstacle; got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestALongRefusalIsCutAtACharacter(t *testing.T) {
	kind, object := decode(t, []byte("{apiVersion: ray.io/v1, kind: RayJob, status: {jobDeploymentStatus: ValidationFailed, message: "+strings.Repeat("€", 500)+"}}"))
	for _, job := range []jobkind.Object{object, kind.Reduce(object)} {
		if got := kind.Status(job).Refusal.Message; got != strings.Repeat("€", 341) {
			t.Errorf("got %q", got)
		}
	}
}
