package draft

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

var expand = strings.NewReplacer(
	"QUEUE", "kueue.x-k8s.io/queue-name", "GROUP", "kueue.x-k8s.io/pod-group-name", "TOTAL", "kueue.x-k8s.io/pod-group-total-count",
	"TEMPLATE", "template: {spec: {containers: [{name: node, image: i, resources: {requests: {cpu: 1}}}]}}",
	"TRAINER", "apiVersion: trainer.kubeflow.org/v1alpha1",
)

// podSetsIn returns NAME=COUNT for the pod sets of each job, or the error.
func podSetsIn(documents ...string) string {
	drafts, err := draftsIn(expand.Replace(strings.Join(documents, "\n---\n")))
	if err != nil {
		return err.Error()
	}
	var jobs []string
	for _, d := range drafts {
		state := ct.State()
		if err := d.Refusal(&state.Catalog); err != nil {
			return err.Error()
		}
		_, workload := d.Submitted(state, ct.Epoch)
		job := workload.Owner.Kind + " " + workload.Owner.Name
		for _, set := range workload.Shape.PodSets() {
			job += fmt.Sprintf(" %s=%d", set.Name, set.Count)
		}
		jobs = append(jobs, job)
	}
	return strings.Join(jobs, ", ")
}

func TestThePodsOfAGroupAreOneJob(t *testing.T) {
	pod := func(name, metadata, resources string) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, %s}, spec: {containers: [{name: %[1]s, image: i, resources: {%[3]s}}]}}", name, metadata, resources)
	}
	const three, small, large = "labels: {QUEUE: q, GROUP: g}, annotations: {TOTAL: '3'}", "requests: {cpu: 1}", "requests: {cpu: 2}"
	a, b, c := pod("a", three, small), pod("b", three, large), pod("c", three, "limits: {cpu: 2000m}")
	var various []string
	for i := range 19 {
		various = append(various, pod(fmt.Sprint("p", i), "labels: {GROUP: g}, annotations: {TOTAL: '19'}", fmt.Sprintf("requests: {cpu: %d}", i)))
	}
	for want, documents := range map[string][]string{
		"PodGroup g a=1 b=2, Pod d main=1":        {a, b, pod("d", "labels: {QUEUE: q}", small), c},
		"PodGroup g a=3":                          {a, pod("b", three, small), pod("c", three, small), pod("d", three, large)},
		"PodGroup h a=1":                          {pod("a", "annotations: {GROUP: h, TOTAL: '1'}", small)},
		"PodGroup g a=9":                          {pod("a", "labels: {GROUP: g}, annotations: {TOTAL: '9', kueue.x-k8s.io/pod-group-fast-admission: 'true'}", small)},
		"is 3, and the input has 2":               {a, b, pod("c", "namespace: other, "+three, small)},
		"give all Pods of group g the same queue": {a, b, pod("c", strings.Replace(three, ": q", ": r", 1), small)},
		"give all Pods of group g the same count": {a, b, pod("c", strings.Replace(three, "3", "4", 1), small)},
		"pod-group-name]: makes more than the 18": various,
	} {
		if got := podSetsIn(documents...); !strings.Contains(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestATrainJobTakesItsRuntimeFromTheInput(t *testing.T) {
	runtime := func(kind, metadata string, nodes int) string {
		return fmt.Sprintf("{TRAINER, kind: %s, metadata: {%s}, spec: {mlPolicy: {numNodes: %d}, template: {spec: {replicatedJobs: [{name: node, template: "+
			"{metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {TEMPLATE}}}]}}}}", kind, metadata, nodes)
	}
	job := func(spec string) string {
		return "{TRAINER, kind: TrainJob, metadata: {generateName: x-, labels: {QUEUE: q}}, spec: {" + spec + "}}"
	}
	wide, own, others := runtime("ClusterTrainingRuntime", "name: r", 2), runtime("TrainingRuntime", "name: r", 3), runtime("TrainingRuntime", "name: r, namespace: other", 4)
	const ref, ownRef = "runtimeRef: {name: r}", "runtimeRef: {name: r, kind: TrainingRuntime}"
	for want, documents := range map[string][]string{
		"TrainJob x- node=2":                      {job(ref), wide, own},
		"TrainJob x- node=3":                      {wide, own, others, job(ownRef)},
		"TrainJob x- node=7, TrainJob x- node=2":  {wide, job(ref + ", trainer: {numNodes: 7}"), job(ref)},
		`TrainingRuntime "r", which is not in`:    {wide, others, job(ownRef)},
		`numNode: unknown field: did you mean`:    {wide, job(ref + ", trainer: {numNode: 7}")},
		"spec.podTemplateOverrides: is from":      {wide, job(ref + ", podTemplateOverrides: []")},
		"spec.trainer.resourcesPerNode.requests[": {wide, job(ref + ", trainer: {resourcesPerNode: {requests: {nvidia.com/gpu: 1}}}")},
		`spec.runtimeRef.kind: "Runtime" is not`:  {job("runtimeRef: {name: r, kind: Runtime}")},
	} {
		if got := podSetsIn(documents...); !strings.Contains(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

// What a webhook refuses is compared with the real one in test/e2e. These are accepted there, and never start.
func TestAJobThatWouldNeverGetAWorkloadOrPodsIsRefused(t *testing.T) {
	ray := func(name, labels, group, more string) string {
		return fmt.Sprintf("{apiVersion: ray.io/v1, kind: RayJob, metadata: {name: %s, labels: {%s}}, spec: {shutdownAfterJobFinishes: true, "+
			"rayClusterSpec: {headGroupSpec: {TEMPLATE}, workerGroupSpecs: [{%s, TEMPLATE}]}, %s}}", name, labels, group, more)
	}
	var jobs string
	for i := range 19 {
		jobs += fmt.Sprintf("{name: j%d, template: {spec: {TEMPLATE}}},", i)
	}
	for want, document := range map[string]string{
		"metadata.name: has 48 characters, which KubeRay refuses": ray(strings.Repeat("x", 48), "QUEUE: q", "groupName: a", ""),
		`workerGroupSpecs[0].groupName: gives a pod set the name`: ray("x", "QUEUE: q", "groupName: gpu_workers", ""),
		"RayJob x head=1 gpu_workers=0 submitter=1":               ray("x", "", "groupName: gpu_workers", ""),
		`gives a second pod set the name "submitter"`:             ray("x", "QUEUE: q", "groupName: Submitter", ""),
		"minReplicas: is above the maxReplicas of 1":              ray("x", "QUEUE: q", "groupName: a, minReplicas: 2, maxReplicas: 1", ""),
		"spec: makes more than the 18 pod sets":                   "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: x, labels: {QUEUE: q}}, spec: {replicatedJobs: [" + jobs + "]}}",
		"pytorchReplicaSpecs.worker: is not a role":               "{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: x, labels: {QUEUE: q}}, spec: {pytorchReplicaSpecs: {worker: {TEMPLATE}}}}",
		"use kubeflow.org/v2beta1":                                "{apiVersion: kubeflow.org/v1, kind: MPIJob, metadata: {name: x}, spec: {mpiReplicaSpecs: {Worker: {TEMPLATE}}}}",
		"spec.components[0].template.spec.pods[3]: is not a pod":  "{apiVersion: workload.codeflare.dev/v1beta2, kind: AppWrapper, metadata: {name: x}, spec: {components: [{podSets: [{path: 'template.spec.pods[3]'}], template: {spec: {pods: []}}}]}}",
		"write apiVersion: ray.io/v1 and kind: RayJob":            "{apiVersion: Ray.io/v1, kind: RayJob, metadata: {name: x, labels: {QUEUE: q}}}",
		"spec.rayClusterSpec.workerGroupSpecs[0].numOfHosts: ":    ray("x", "QUEUE: q", "groupName: a, numOfHosts: '2'", ""),
		"this Task can be explained only once it is submitted":    "{apiVersion: example.com/v1, kind: Task, metadata: {name: x, labels: {QUEUE: q}}}",
	} {
		if got := podSetsIn(document); !strings.Contains(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

// eachDamage puts other values in the place of each part of a value, one at a time.
func eachDamage(value any, set func(any), try func()) {
	for _, other := range []any{nil, -1, "?", []any{nil}, map[string]any{}} {
		set(other)
		try()
	}
	set(value)
	switch parent := value.(type) {
	case map[string]any:
		for key, child := range parent {
			eachDamage(child, func(other any) { parent[key] = other }, try)
		}
	case []any:
		for i, child := range parent {
			eachDamage(child, func(other any) { parent[i] = other }, try)
		}
	}
}

func TestADamagedJobOfAnyKindGetsPodSetsOrAnErrorWithAField(t *testing.T) {
	var jobs []map[string]any
	text, err := os.ReadFile("../../cluster/jobkind/testdata/jobs.yaml")
	if err == nil {
		err = yaml.Unmarshal(text, &jobs)
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, job := range jobs {
		delete(job, "status")
		eachDamage(job["spec"], func(other any) { job["spec"] = other }, func() {
			text, err := json.Marshal(job)
			if got := podSetsIn(string(text)); err != nil || !strings.Contains(got, "=") && !strings.Contains(got, `"x": spec`) {
				t.Errorf("%s: got %s, %v", text, got, err)
			}
		})
	}
}
