//go:build kinds

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
)

// ray returns the annotations of a job, and its cluster.
func (w jobWriter) ray() (annotations, spec string) {
	var groups string
	for i := range w.IntN(4) {
		groups += fmt.Sprintf("{groupName: %s%d, %s%s%srayStartParams: {}, template: %s}, ", w.oneOf("g", "GPU"), i,
			w.maybe("replicas: %d", w.IntN(4)), w.maybe("minReplicas: 1"), w.maybe("numOfHosts: %d", 1+w.IntN(4)), w.template("ray", ""))
	}
	switch w.IntN(4) {
	case 0:
		annotations = "annotations: {ray.io/ft-enabled: 'True'}, "
	case 1:
		spec = "gcsFaultToleranceOptions: {redisAddress: redis.invalid}, "
	case 2:
		if !release.ElasticJobs.In(installedKueue) {
			break
		}
		annotations, spec = "annotations: {kueue.x-k8s.io/elastic-job: 'true'}, ", "enableInTreeAutoscaling: true, "+w.maybe("autoscalerOptions: {resources: %s}", w.resources())
	}
	return annotations, "{" + spec + "headGroupSpec: {rayStartParams: {}, template: " + w.template("ray", "") + "}, workerGroupSpecs: [" + groups + "]}"
}

func (w jobWriter) rayJobSpec(cluster string) string {
	submitter := w.oneOf("", "", "submissionMode: SidecarMode, ", "submissionMode: HTTPMode, ", "submissionMode: InteractiveMode, ",
		"submitterPodTemplate: "+w.template("submit", "restartPolicy: Never, ")+", ")
	return "{entrypoint: run, shutdownAfterJobFinishes: true, " + submitter + "rayClusterSpec: " + cluster + "}"
}

func (w jobWriter) roles(field string, roles ...string) string {
	var specs string
	for _, role := range roles {
		if role == "Worker" || w.IntN(2) == 0 {
			specs += fmt.Sprintf("%s: {%stemplate: %s}, ", role, w.maybe("replicas: %d", 1+w.IntN(3)), w.template("main", ""))
		}
	}
	return "{" + field + "ReplicaSpecs: {" + specs + "}}"
}

func kubeflowJob(version, kind, field string, roles ...string) func(jobWriter) string {
	return func(w jobWriter) string { return w.object("kubeflow.org/"+version, kind, "", w.roles(field, roles...)) }
}

func (w jobWriter) trainJob() string {
	job := func(name, step, container string) string {
		if step != "" {
			step = "metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: " + step + "}}, "
		}
		return fmt.Sprintf("{name: %s, template: {%sspec: %s}}, ", name, step, w.jobSpec(container))
	}
	nodes := w.maybe("numNodes: %d", 1+w.IntN(4))
	policy, jobs := w.oneOf("", "mlPolicy: {"+nodes+w.oneOf("", "torch: {}", "jax: {}", "xgboost: {}")+"}, "), job("node", "trainer", "node")
	if w.IntN(3) == 0 {
		policy, jobs = "mlPolicy: {"+nodes+"mpi: {"+w.maybe("runLauncherAsNode: true")+"}}, ", job("launcher", "trainer", "node")+job("node", "", "node")
	}
	jobs = w.oneOf("", job("dataset-initializer", "dataset-initializer", "dataset-initializer")) + jobs + w.oneOf("", strings.Replace(job("helper", "", "main"), "{", "{replicas: 2, ", 1))
	var patches string
	for i := range w.IntN(3) {
		patches += fmt.Sprintf("{manager: example.com/m%d, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: node, template: {spec: {template: {spec: {%s}}}}}]}}}}, ", i, w.placement())
	}
	return fmt.Sprintf("{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainingRuntime, metadata: {name: %s}, spec: {%stemplate: {spec: {replicatedJobs: [%s]}}}}\n---\n", w.name, policy, jobs) +
		w.object("trainer.kubeflow.org/v1alpha1", "TrainJob", "", fmt.Sprintf("{runtimeRef: {kind: TrainingRuntime, name: %s}, trainer: {%s%s}, runtimePatches: [%s]}",
			w.name, w.maybe("numNodes: %d", 1+w.IntN(5)), w.maybe("resourcesPerNode: %s", w.resources()), patches))
}

func (w jobWriter) sparkRole() string {
	return w.maybe("cores: 2") + w.maybe("coreRequest: %s", w.oneOf("'1'", "500m")) + w.maybe("coreLimit: '3'") + w.maybe("memory: %s", w.oneOf("512m", "2g", "1gb", "1Gi")) +
		w.maybe("memoryOverhead: 1g") + w.maybe("memoryLimit: 4g") + w.maybe("gpu: {name: nvidia.com/gpu, quantity: %d}", w.IntN(3)) + w.placement() + w.topology() +
		w.maybe("sidecars: [{name: proxy, image: i, resources: %s}]", w.resources()) + w.maybe("initContainers: [{name: first, image: i, resources: %s}]", w.resources()) +
		w.maybe("template: {spec: %s}", w.podSpec("main", ""))
}

func (w jobWriter) appWrapper() string {
	wrap := func(apiVersion, kind, spec string) string {
		return fmt.Sprintf("template: {apiVersion: %s, kind: %s, metadata: {name: a}, spec: %s}", apiVersion, kind, spec)
	}
	var components string
	for range 1 + w.IntN(2) {
		_, ray := w.ray()
		components += "{" + w.oneOf(
			wrap("v1", "Pod", w.podSpec("main", "")), wrap("batch/v1", "Job", w.jobSpec("main")), wrap("apps/v1", "Deployment", "{"+w.replicated()+"}"),
			wrap("jobset.x-k8s.io/v1alpha2", "JobSet", w.jobSetSpec()), wrap("kubeflow.org/v1", "PyTorchJob", w.roles("pytorch", "Master", "Worker")),
			wrap("ray.io/v1", "RayCluster", ray), wrap("ray.io/v1", "RayJob", w.rayJobSpec(ray)),
			"podSets: [{"+w.maybe("replicas: 3")+"path: 'template.spec.pods[0]'}], "+wrap("example.com/v1", "Task", "{pods: ["+w.template("main", "")+"]}"),
		) + "}, "
	}
	return w.object("workload.codeflare.dev/v1beta2", "AppWrapper", "", "{components: [{"+wrap("v1", "Service", "{}")+"}, "+components+"]}")
}

func TestKindsHaveThePodSetsOfKueuesWorkload(t *testing.T) {
	comparePodSets(t, 12, map[string]func(jobWriter) string{
		"LeaderWorkerSet": func(w jobWriter) string {
			return w.object("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "", "{"+w.maybe("replicas: %d", 1+w.IntN(3))+"leaderWorkerTemplate: {"+
				w.maybe("size: %d", 1+w.IntN(3))+w.maybe("leaderTemplate: %s", w.template("main", ""))+"workerTemplate: "+w.template("main", "")+"}}")
		},
		"RayCluster": func(w jobWriter) string {
			annotations, spec := w.ray()
			return w.object("ray.io/v1", "RayCluster", annotations, spec)
		},
		"RayJob": func(w jobWriter) string {
			annotations, spec := w.ray()
			return w.object("ray.io/v1", "RayJob", annotations, w.rayJobSpec(spec))
		},
		"RayService": func(w jobWriter) string {
			annotations, spec := w.ray()
			return w.object("ray.io/v1", "RayService", annotations, "{rayClusterConfig: "+spec+"}")
		},
		"SparkApplication": func(w jobWriter) string {
			return w.object("sparkoperator.k8s.io/v1beta2", "SparkApplication", "", "{type: Scala, mode: cluster, sparkVersion: '4', mainApplicationFile: a, "+
				"driver: {"+w.sparkRole()+"}, executor: {"+w.maybe("instances: %d", 1+w.IntN(4))+w.sparkRole()+"}}")
		},
		"TrainJob":   jobWriter.trainJob,
		"AppWrapper": jobWriter.appWrapper,
		"MPIJob":     kubeflowJob("v2beta1", "MPIJob", "mpi", "Worker", "Launcher"),
		"JAXJob":     kubeflowJob("v1", "JAXJob", "jax", "Worker"),
		"PaddleJob":  kubeflowJob("v1", "PaddleJob", "paddle", "Worker", "Master"),
		"PyTorchJob": kubeflowJob("v1", "PyTorchJob", "pytorch", "Worker", "Master"),
		"TFJob":      kubeflowJob("v1", "TFJob", "tf", "Evaluator", "Worker", "PS", "Master", "Chief"),
		"XGBoostJob": kubeflowJob("v1", "XGBoostJob", "xgb", "Worker", "Master"),
	})
}

// plainJobs has the smallest job of each kind, in the queue none. The <MARKS> are those of a draft.
var plainJobs = func() map[string]string {
	const (
		pod      = "{metadata: {labels: {a: b}, <TEMPLATE>}, spec: {containers: [{name: node, image: i, resources: {requests: {cpu: 10m}}}]}}"
		ray      = "{<RAY> headGroupSpec: {rayStartParams: {}, template: " + pod + "}, workerGroupSpecs: [{groupName: gpu, replicas: 2, rayStartParams: {}, template: " + pod + "}]}"
		selected = "{replicas: 2, selector: {matchLabels: {a: b}}, template: " + pod + "}"
		batch    = "{name: node, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}, spec: {template: " + pod + "}}}"
	)
	jobs := map[string]string{
		"Job":              "{parallelism: 2, template: " + strings.Replace(pod, "spec: {", "spec: {restartPolicy: Never, ", 1) + "}",
		"Pod":              "{containers: [{name: main, image: i}]}",
		"Deployment":       selected,
		"StatefulSet":      selected,
		"JobSet":           "{replicatedJobs: [" + batch + ", <SPEC>]}",
		"LeaderWorkerSet":  "{replicas: 1, leaderWorkerTemplate: {size: 2, leaderTemplate: " + pod + ", workerTemplate: " + pod + "}}",
		"RayCluster":       ray,
		"RayJob":           "{entrypoint: run, shutdownAfterJobFinishes: true, rayClusterSpec: " + ray + ", <SPEC>}",
		"RayService":       "{rayClusterConfig: " + ray + "}",
		"TrainJob":         "{runtimeRef: {kind: TrainingRuntime, name: r}, <SPEC>}",
		"MPIJob":           "{mpiReplicaSpecs: {Launcher: {template: " + pod + "}, Worker: {replicas: 2, template: " + pod + "}}}",
		"PyTorchJob":       "{pytorchReplicaSpecs: {Master: {template: " + pod + "}, Worker: {replicas: 2, template: " + pod + "}}}",
		"SparkApplication": "{type: Scala, mode: cluster, sparkVersion: '4', mainApplicationFile: a, driver: {memory: 1g, <TEMPLATE>}, executor: {instances: 2}, <SPEC>}",
		"AppWrapper":       "{components: [{template: {apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: " + selected + "}}]}",
	}
	for _, kind := range jobkind.Kinds {
		if spec := jobs[kind.Kind]; spec != "" {
			jobs[kind.Kind] = fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: subject, labels: {%s: none}, <META>}, spec: %s}", kind.APIVersion(), kind.Kind, cluster.QueueLabel, spec)
		}
	}
	jobs["TrainJob"] = "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainingRuntime, metadata: {name: r}, spec: {template: {spec: {replicatedJobs: [" +
		dropMarks.Replace(batch) + "]}}}}\n---\n" + jobs["TrainJob"]
	return jobs
}()

func plainJob(kind string, edits ...string) string {
	text := plainJobs[kind]
	for i := 0; i < len(edits); i += 2 {
		text = strings.Replace(text, edits[i], edits[i+1], 1)
	}
	return strings.ReplaceAll(dropMarks.Replace(text), "<RAY>", "")
}

func TestKindsAreRefusedAsTheirWebhooksRefuseThem(t *testing.T) {
	t.Parallel()
	s := newScene(t, false)
	s.MustKubectl("wait", "-n", s.ns, "serviceaccount/default", "--for=create", "--timeout=2m")
	runtime, _, _ := strings.Cut(plainJob("TrainJob"), "\n---\n")
	s.createAll(strings.Replace(plainJob("TrainJob"), "name: subject", "name: first", 1))
	const (
		elastic = "annotations: {kueue.x-k8s.io/elastic-job: 'true'}"
		slices3 = "annotations: {kueue.x-k8s.io/podset-slice-required-topology: a, kueue.x-k8s.io/podset-slice-size: '3'}"
		group   = "annotations: {kueue.x-k8s.io/podset-required-topology: a, kueue.x-k8s.io/podset-group-name: g}"
		queued  = cluster.QueueLabel + ": none"
	)
	rays := []string{"RayCluster", "RayJob", "RayService"}
	// Without its feature gate, Kueue passes over the annotation for an elastic job.
	onAutoscaling, onElastic := "enableInTreeAutoscaling", ""
	if release.ElasticJobs.In(installedKueue) {
		onAutoscaling, onElastic = "", "elastic-job]"
	}
	for _, tc := range []struct {
		kinds []string
		// field is empty for a job that is accepted.
		field string
		edits []string
	}{
		{rays, "enableInTreeAutoscaling", []string{"<RAY>", "enableInTreeAutoscaling: true,"}},
		{rays, onAutoscaling, []string{"<RAY>", "enableInTreeAutoscaling: true,", "<META>", elastic}},
		{rays, "", []string{"<RAY>", "enableInTreeAutoscaling: true,", queued, ""}},
		{rays, "workerGroupSpecs[0].groupName", []string{"groupName: gpu", "groupName: head"}},
		{rays, "template.spec.containers[0].resource", []string{"resources:", "resource:"}},
		{[]string{"RayJob"}, "shutdownAfterJobFinishes", []string{"shutdownAfterJobFinishes: true,", ""}},
		{[]string{"RayJob"}, "clusterSelector", []string{"<SPEC>", "clusterSelector: {ray.io/cluster: a}"}},
		{append(rays, "JobSet", "LeaderWorkerSet", "MPIJob", "PyTorchJob", "SparkApplication"), "slice-size]", []string{"<TEMPLATE>", slices3}},
		{append(rays, "JobSet", "LeaderWorkerSet", "MPIJob"), "group-name]", []string{"<TEMPLATE>", group}},
		{append(rays, "LeaderWorkerSet", "MPIJob"), "", []string{"<TEMPLATE>", group, "<TEMPLATE>", group}},
		{[]string{"PyTorchJob", "SparkApplication"}, "", []string{"<TEMPLATE>", group}},
		{[]string{"Pod", "Deployment", "StatefulSet", "JobSet", "LeaderWorkerSet", "TrainJob", "MPIJob", "PyTorchJob", "SparkApplication", "AppWrapper"}, onElastic, []string{"<META>", elastic}},
		{append(rays, "Job", "Pod", "JobSet", "TrainJob", "AppWrapper"), "max-exec-time-seconds]", []string{queued, queued + ", kueue.x-k8s.io/max-exec-time-seconds: 1h"}},
		{[]string{"Pod"}, "pod-group-total-count]", []string{queued, queued + ", " + cluster.PodGroupLabel + ": g"}},
		{[]string{"Pod"}, "pod-group-name]", []string{"<META>", "annotations: {" + cluster.PodGroupSizeAnnotation + ": '1'}"}},
		{[]string{"JobSet"}, "replicatedJobs[0].name", []string{"name: subject", "name: " + strings.Repeat("x", 57)}},
		{[]string{"JobSet"}, "", []string{"name: subject", "name: " + strings.Repeat("x", 56)}},
		{[]string{"JobSet"}, "dependsOn[0]", []string{"{name: node,", "{name: node, dependsOn: [{name: a, status: Ready}],"}},
		{[]string{"LeaderWorkerSet"}, "leaderWorkerTemplate.size", []string{"size: 2", "size: -1"}},
		{[]string{"LeaderWorkerSet"}, "spec.replicas", []string{"replicas: 1", "replicas: 1000001"}},
		{[]string{"SparkApplication"}, "spec.mode", []string{"mode: cluster", "mode: client"}},
		{[]string{"SparkApplication"}, "dynamicAllocation.enabled", []string{"<SPEC>", "dynamicAllocation: {enabled: true}"}},
		{[]string{"SparkApplication"}, "driver.memory", []string{"memory: 1g", "memory: 1GB"}},
		{[]string{"TrainJob"}, "spec.runtimeRef", []string{"kind: TrainingRuntime, name: r", "name: r"}},
		{[]string{"TrainJob"}, "metadata.name", []string{"name: subject", "name: a.b"}},
		{[]string{"TrainJob"}, "replicatedJobs[0].name", []string{"<SPEC>", "runtimePatches: [{manager: example.com/a, trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: other}]}}}}]"}},
	} {
		for _, kind := range tc.kinds {
			text := plainJob(kind, tc.edits...)
			server, _ := judgeDraft(t, s.Env, s.ns, strings.TrimPrefix(text, runtime+"\n---\n"))
			_, plugin := whyOne(s.WithStdin(text), "-n", s.ns, "-f", "-")
			if refused := tc.field != ""; (server != nil) != refused || (plugin != nil) != refused || !strings.Contains(fmt.Sprint(plugin), tc.field) {
				t.Errorf("%s\nthe API server says %v\nwhy -f says %v\nwant the refusal of %q", text, server, plugin, tc.field)
			}
		}
	}
}

func TestKindsTrainJobTakesItsRuntimeFromTheCluster(t *testing.T) {
	t.Parallel()
	s := newScene(t, false)
	s.declare(smallQueue)
	runtime, job, _ := strings.Cut(plainJob("TrainJob", ": none", ": batch", "<SPEC>", "trainer: {numNodes: 3, resourcesPerNode: {requests: {cpu: 1}}}"), "\n---\n")
	if _, err := whyOne(s.WithStdin(job), "-n", s.ns, "-f", "-"); !strings.Contains(fmt.Sprint(err), "is not in the input or in namespace "+s.ns) {
		t.Errorf("without the runtime: got %v", err)
	}
	s.createAll(runtime)
	if got, err := whyOne(s.WithStdin(job), "-n", s.ns, "-f", "-"); err != nil || got.Reason != v1alpha1.ReasonExceedsMaxQuota {
		t.Errorf("with the runtime: got %+v, %v", got.Verdict, err)
	}
	if _, err := whyOne(s.As(s.User("nobody")).WithStdin(job), "-n", s.ns, "-f", "-"); !strings.Contains(fmt.Sprint(err), "you have no right to get") {
		t.Errorf("without rights: got %v", err)
	}
}

func TestKindsAcceptThePatchesThatTheyOffer(t *testing.T) {
	t.Parallel()
	for kind := range plainJobs {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, false)
			s.MustKubectl("wait", "-n", s.ns, "serviceaccount/default", "--for=create", "--timeout=2m")
			s.apply("{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: $urgent}, value: 9}")
			job := s.createAll(plainJob(kind))
			reaches := func(what string, check func(*kueue.Workload) bool) {
				s.Eventually(what+" to reach a Workload", func() error {
					if found := s.workloadsNamed("subject"); !slices.ContainsFunc(found, func(w kueue.Workload) bool { return check(&w) }) {
						return fmt.Errorf("it is in none of %d", len(found))
					}
					return nil
				})
			}
			reaches("the job", func(*kueue.Workload) bool { return true })
			status := s.statusOf(job)
			for _, part := range status.Parts {
				set := func(w *kueue.Workload) *kueue.PodSet {
					return &w.Spec.PodSets[slices.IndexFunc(w.Spec.PodSets, func(set kueue.PodSet) bool { return string(set.Name) == part.Name })]
				}
				if part.PodSpec != "" {
					s.patch(job, status.Patches.Suspend, part.PodSpec+"/tolerations", `[{"key": "gpu", "operator": "Exists"}]`)
					reaches("the toleration of "+part.Name, func(w *kueue.Workload) bool { return len(set(w).Template.Spec.Tolerations) == 1 })
				}
				if part.Count != "" {
					s.patch(job, status.Patches.Suspend, part.Count, "1")
					reaches("the count of "+part.Name, func(w *kueue.Workload) bool { return set(w).Count == 1 })
				}
			}
			// A Deployment whose pods all wait has room for one new revision only, so both labels change at once.
			queue := "other"
			if keepsQueue(kind) {
				queue = "none"
			}
			labels := []string{"label", "-n", s.ns, strings.ToLower(kind) + "/subject", "--overwrite", cluster.QueueLabel + "=" + queue}
			if status.Patches.PriorityClassLabel {
				labels = append(labels, cluster.PriorityClassLabel+"="+s.expand("$urgent"))
			}
			if !status.Patches.QueueLabel {
				t.Fatal("a job that waits does not offer to change its queue")
			}
			s.MustKubectl(labels...)
			reaches("the labels", func(w *kueue.Workload) bool {
				return string(w.Spec.QueueName) == queue && (!status.Patches.PriorityClassLabel || cluster.WorkloadOf(w).Priority == 9)
			})
		})
	}
}

func (s *scene) patch(job *unstructured.Unstructured, suspend, path, value string) {
	s.T.Helper()
	body := fmt.Sprintf(`[{"op": "test", "path": %q, "value": true}, {"op": "add", "path": %q, "value": %s}]`, suspend, path, value)
	s.Must(s.Client.Patch(s.T.Context(), job, client.RawPatch(types.JSONPatchType, []byte(body))))
}

func TestKindsKnowThePodsThatTheirControllersMake(t *testing.T) {
	t.Parallel()
	for kind, want := range map[string]int{
		"Job": 2, "Deployment": 2, "StatefulSet": 2, "JobSet": 1, "TrainJob": 1, "LeaderWorkerSet": 2, "RayCluster": 3, "RayService": 3, "RayJob": 4,
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, false)
			s.declare(strings.Replace(smallQueue, "cpu: 2", "cpu: 2, memory: 1Gi", 1))
			job := s.createAll(plainJob(kind, ": none", ": batch"))
			s.Eventually(fmt.Sprint(want, " pods"), func() error {
				var pods corev1.PodList
				s.Must(s.Client.List(t.Context(), &pods, client.InNamespace(s.ns)))
				status := s.statusOf(job)
				var got int
				for i := range pods.Items {
					if jobkind.ChildOf(&pods.Items[i]).BelongsTo(kind, job.GetName(), &status) {
						got++
					}
				}
				if got != want || status.Suspended {
					return fmt.Errorf("of %d pods, %d belong to the job, with the status %+v", len(pods.Items), got, status)
				}
				return nil
			})
		})
	}
}
