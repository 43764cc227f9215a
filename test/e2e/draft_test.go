package e2e

import (
	"math/rand/v2"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
	"github.com/kueuestack/kueuestack/internal/plugin/draft"
	"github.com/kueuestack/kueuestack/internal/plugin/manifest"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// In a draft, <NAME> marks a place where a case may add fields. Marks that it does not use are dropped.
const (
	draftMeta      = "metadata: {name: x, labels: {kueue.x-k8s.io/queue-name: batch}, <META>}"
	draftPod       = "containers: [{name: main, image: busybox, resources: {<RESOURCES>}, <CONTAINER>}], <POD>"
	draftJobSpec   = "{template: {metadata: {<TEMPLATE>}, spec: {restartPolicy: Never, " + draftPod + "}}, <SPEC>}"
	draftReplicas  = "spec: {selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}}, spec: {" + draftPod + "}}, <SPEC>}"
	draftOfJob     = "{apiVersion: batch/v1, kind: Job, " + draftMeta + ", spec: " + draftJobSpec + "}"
	draftOfCronJob = "{apiVersion: batch/v1, kind: CronJob, metadata: {name: x}, spec: {schedule: '@daily', jobTemplate: {spec: " + draftJobSpec + "}}}"
	draftOfPod     = "{apiVersion: v1, kind: Pod, metadata: {name: x}, spec: {" + draftPod + "}}"
	draftOfDeploy  = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, " + draftReplicas + "}"
	draftOfSet     = "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: x}, " + draftReplicas + "}"
	draftOfWork    = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: {name: x}, spec: {podSets: [{name: a, template: {spec: {" + draftPod + "}}, <SPEC>}]}}"
)

var dropMarks = strings.NewReplacer("<META>", "", "<RESOURCES>", "", "<CONTAINER>", "", "<POD>", "", "<TEMPLATE>", "", "<SPEC>", "")

var installedKueue = &ct.State(ct.Release(programs.KueueVersion)).Catalog

// judgeDraft returns what the API server and why -f say against a manifest.
func judgeDraft(t *testing.T, e *harness.Env, namespace, text string) (server, plugin error) {
	t.Helper()
	object := &unstructured.Unstructured{}
	e.Must(yaml.Unmarshal([]byte(text), object))
	object.SetNamespace(namespace)
	server = e.Client.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict"))
	if server != nil && !apierrors.IsInvalid(server) && !apierrors.IsBadRequest(server) && !apierrors.IsForbidden(server) && !meta.IsNoMatchError(server) {
		t.Fatalf("%s: %v", text, server)
	}
	drafts, plugin := draft.Read(&manifest.Input{Paths: []string{"-"}}, strings.NewReader(text), namespace)
	if plugin == nil {
		plugin = drafts[0].Refusal(installedKueue)
	}
	return server, plugin
}

// draftNamespace can take a Pod, which needs a ServiceAccount.
func draftNamespace(t *testing.T, e *harness.Env) string {
	t.Helper()
	namespace := e.Namespace(nil)
	e.MustKubectl("wait", "-n", namespace, "serviceaccount/default", "--for=create", "--timeout=2m")
	return namespace
}

func TestADraftIsRefusedAsTheAPIServerRefusesIt(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	namespace := draftNamespace(t, e)
	pods, jobs := []string{draftOfJob, draftOfCronJob, draftOfPod, draftOfDeploy}, []string{draftOfJob, draftOfCronJob}
	job, replicated := []string{draftOfJob}, []string{draftOfDeploy, draftOfSet}
	terms := func(text string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + text + "]}}}"
	}
	const minimum = "annotations: {kueue.x-k8s.io/job-min-parallelism: "
	const layers = "slice-required-topology-constraints: '"
	podSet := func(annotations ...string) string {
		return "annotations: {kueue.x-k8s.io/podset-" + strings.Join(annotations, ", kueue.x-k8s.io/podset-") + "}"
	}
	with := func(feature release.Feature, draft string) []string {
		if feature.In(installedKueue) {
			return []string{draft}
		}
		return nil
	}
	// Kueue 0.17 takes a Workload with a negative request or with half a rule for slices, and why -f still refuses it.
	var checkedWork []string
	if kueueIsRecent {
		checkedWork = []string{draftOfWork}
	}
	for _, group := range []struct {
		drafts  []string
		replace string
		// Each refused text maps to the field that the refusal names.
		accepted []string
		refused  map[string]string
	}{
		{pods, "<RESOURCES>", []string{
			"", "requests: {cpu: 0.5, memory: 1e3, ephemeral-storage: 1Gi}", "requests: {cpu: 0}", "requests: {cpu: null}", "limits: {nvidia.com/gpu: 2}",
			"requests: {nvidia.com/gpu: 2}, limits: {nvidia.com/gpu: 2000m}", "requests: {cpu: 1}, limits: {cpu: 2}", "requests: {cpu: 2n}, limits: {cpu: 1n}",
			"limits: {cpu: 1, hugepages-2Mi: 4Mi}", "requests: {kubernetes.io/batch-cpu: 500m}",
		}, map[string]string{
			"requests: {cpu: -1}": "requests[cpu]", "limits: {memory: -1Gi}": "limits[memory]", "request: {cpu: 1}": "resources.request",
			"Requests: {cpu: 1}": "resources.Requests", "requests: {memory: 8GB}": "requests[memory]", "requests: {gpu: 1}": "requests[gpu]",
			"requests: {CPU: 1}": "requests[CPU]", "requests: {pods: 1}": "requests[pods]", "requests: {cpu: 2}, limits: {cpu: 1}": "requests[cpu]",
			"requests: {nvidia.com/gpu: 1}": "requests[nvidia.com/gpu]", "requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 2}": "requests[nvidia.com/gpu]",
			"limits: {nvidia.com/gpu: 0.5}": "limits[nvidia.com/gpu]", "limits: {a/b/c: 1}": "limits[a/b/c]", "requests: [cpu]": "resources.requests",
			"requests: {cpu: 1, hugepages-2Mi: 4Mi}": "requests[hugepages-2Mi]",
		}},
		{pods, "<CONTAINER>", []string{"command: [sleep]"}, map[string]string{
			"requests: {cpu: 1}": "containers[0].requests", "volumeMounts: [{name: data, mountPath: /data}]": "volumeMounts[0].name",
			"env: [{name: A, value: 1}]": "env[0].value",
		}},
		{pods, "name: main, image: busybox", nil, map[string]string{"name: main": "image", "name: Main, image: i": "name", "image: i": "name"}},
		{pods, "<POD>", []string{
			"nodeSelector: {pool: gpu}", "tolerations: [{operator: Exists}, {key: a, value: b, effect: NoExecute, tolerationSeconds: 1}]",
			terms("{matchExpressions: [{key: a, operator: In, values: [b]}, {key: c, operator: Exists}]}"), "resources: {requests: {cpu: 1}}",
			"initContainers: [{name: proxy, image: i, restartPolicy: Always}]",
		}, map[string]string{
			"nodeSelector: {pool: a b}": "nodeSelector", "nodeSelector: {spot: true}": "nodeSelector", "nodeselector: {}": "nodeselector",
			"tolerations: [{value: a}]": "tolerations[0].key", "tolerations: [{key: a, operator: exists}]": "tolerations[0].operator",
			"tolerations: [{key: a, operator: Exists, value: b}]": "tolerations[0].value", "tolerations: [{key: a, effect: Noschedule}]": "tolerations[0].effect",
			"tolerations: [{key: a, tolerationSeconds: 1}]": "tolerationSeconds", terms(""): "nodeSelectorTerms",
			terms("{matchExpressions: [{key: a, operator: In}]}"): "values", terms("{matchExpressions: [{key: a, operator: Equals}]}"): "operator",
			"initContainers: [{name: main, image: i}]": "containers[0].name", "priorityClassName: High": "priorityClassName", "runtimeClassName: A": "runtimeClassName",
			"resources: {limits: {nvidia.com/gpu: 1}}": "resources.limits[nvidia.com/gpu]", "overhead: {cpu: -1}": "overhead[cpu]",
			"resources: {requests: {cpu: 1}}, initContainers: [{name: a, image: i, resources: {requests: {cpu: 2}}}]": "spec.resources.requests[cpu]",
		}},
		{jobs, "<SPEC>", []string{"parallelism: 0", "parallelism: 3, completions: 2, completionMode: Indexed, backoffLimitPerIndex: 1"}, map[string]string{
			"paralellism: 3": "paralellism", "parallelism: -1": "parallelism", "parallelism: '3'": "parallelism", "completions: -1": "completions",
			"backoffLimit: -1": "backoffLimit", "completionMode: indexed": "completionMode", "parallelism: 2, completionMode: Indexed": "completions",
			"backoffLimitPerIndex: 1": "completionMode", "completionMode: Indexed, completions: 1, parallelism: 100001": "parallelism",
		}},
		{job, "<SPEC>", []string{"completionMode: Indexed"}, nil},
		{[]string{draftOfCronJob}, "<SPEC>", nil, map[string]string{"completionMode: Indexed": "completions"}},
		{[]string{draftOfCronJob}, "schedule: '@daily',", nil, map[string]string{"": "spec.schedule"}},
		{jobs, "restartPolicy: Never,", []string{"restartPolicy: OnFailure,"}, map[string]string{"": "restartPolicy", "restartPolicy: Always,": "restartPolicy"}},
		{jobs, "batch/v1", nil, map[string]string{"batch/v1beta1": "apiVersion"}},
		{jobs, "name: x", []string{"generateName: x-", "name: a.b"}, map[string]string{
			"name: My_Job": "metadata.name", "name: " + strings.Repeat("x", 64): "metadata.name", "name: x, lables: {}": "metadata.lables",
		}},
		{job, "queue-name: batch", nil, map[string]string{"queue-name: Batch": "queue-name]", "queue-name: a b": "metadata.labels"}},
		{[]string{strings.Replace(draftOfJob, "<SPEC>", "parallelism: 3", 1)}, "<META>", []string{minimum + "'2'}"}, map[string]string{
			minimum + "'3'}": "job-min-parallelism", minimum + "'0'}": "job-min-parallelism", minimum + "two}": "job-min-parallelism",
		}},
		{job, "<TEMPLATE>", []string{"annotations: {kueue.x-k8s.io/podset-required-topology: example.com/rack}"}, map[string]string{
			"labels: {a: b c}": "template.metadata.labels", "annotations: {kueue.x-k8s.io/podset-required-topology: a b}": "podset-required-topology",
			"annotations: {kueue.x-k8s.io/podset-required-topology: a, kueue.x-k8s.io/podset-preferred-topology: b}": "template.metadata.annotations",
		}},
		{[]string{strings.Replace(draftOfJob, "<SPEC>", "parallelism: 4", 1)}, "<TEMPLATE>", []string{
			podSet("unconstrained-topology: 'false'"), podSet("slice-required-topology: a", "slice-size: '4'"),
			podSet("required-topology: a", "slice-required-topology: b", "slice-size: '3'"), podSet("preferred-topology: a", "group-name: g"),
		}, map[string]string{
			podSet("unconstrained-topology: 'yes'"): "unconstrained-topology]", podSet("slice-required-topology: a"): "slice-size]",
			podSet("slice-size: '2'"): "slice-size]", podSet("slice-required-topology: a", "slice-size: '0'"): "slice-size]",
			podSet("slice-required-topology: a", "slice-size: two"): "slice-size]", podSet("slice-required-topology: a", "slice-size: '5'"): "slice-size]",
			podSet("slice-required-topology: a b", "slice-size: '2'"): "slice-required-topology]", podSet("group-name: g"): "group-name]",
			podSet("required-topology: a", "group-name: '7'"): "group-name]", podSet(layers + "[]'"): "constraints]", podSet(layers + "a'"): "constraints]",
			podSet("required-topology: a", "group-name: g", "slice-required-topology: b", "slice-size: '2'"): "group-name]",
			podSet(layers + `[{"topology": "a", "size": 8}]'`):                                               "constraints]", podSet(layers + `[{"topology": "a"}]'`): "constraints]",
			podSet(layers + `[{"topology": "a", "size": 4}, {"topology": "b", "size": 3}]'`):                  "constraints]",
			podSet(layers + `[{"topology": "a", "size": 4}, {"topology": "a", "size": 2}]'`):                  "constraints]",
			podSet(layers+`[{"topology": "a", "size": 4}]'`, "slice-required-topology: b", "slice-size: '2'"): "constraints]",
		}},
		{with(release.SliceLayers, strings.Replace(draftOfJob, "<SPEC>", "parallelism: 4", 1)), "<TEMPLATE>",
			[]string{podSet(layers + `[{"topology": "a", "size": 4}, {"topology": "b", "size": 2}]'`)}, nil},
		{with(release.ElasticJobs, strings.Replace(draftOfJob, "<META>", "annotations: {kueue.x-k8s.io/elastic-job: 'true'}", 1)), "<TEMPLATE>",
			[]string{""}, map[string]string{podSet("required-topology: a"): "required-topology]"}},
		{checkedWork, "<SPEC>", []string{"topologyRequest: {podSetSliceRequiredTopology: a, podSetSliceSize: 9}"}, map[string]string{
			"topologyRequest: {podSetSliceRequiredTopology: a}": "podSetSliceSize", "topologyRequest: {podSetSliceSize: 1}": "podSetSliceSize",
		}},
		{replicated, "<SPEC>", []string{"replicas: 0"}, map[string]string{"replicas: -1": "spec.replicas", "replica: 3": "spec.replica"}},
		{replicated, "selector: {matchLabels: {app: x}},", nil, map[string]string{"": "spec.selector", "selector: {matchLabels: {app: z}},": "spec.selector"}},
		{replicated, "<POD>", []string{"restartPolicy: Always"}, map[string]string{"restartPolicy: Never": "restartPolicy"}},
		{[]string{draftOfWork}, "<SPEC>", []string{"count: 3, minCount: 2"}, map[string]string{"count: -1": "count", "count: 1, minCount: 2": "minCount", "cuont: 2": "cuont"}},
		{[]string{draftOfWork}, "<RESOURCES>", []string{"requests: {gpu: 1}"}, map[string]string{"requests: {pods: 1}": "requests[pods]"}},
		{checkedWork, "<RESOURCES>", nil, map[string]string{"requests: {cpu: -1}": "requests[cpu]"}},
	} {
		for _, draft := range group.drafts {
			edited := func(with string) string { return dropMarks.Replace(strings.Replace(draft, group.replace, with, 1)) }
			for _, with := range group.accepted {
				if server, plugin := judgeDraft(t, e, namespace, edited(with)); server != nil || plugin != nil {
					t.Errorf("%s\nthe API server says %v\nwhy -f says %v\nwant both to accept it", edited(with), server, plugin)
				}
			}
			for with, field := range group.refused {
				if server, plugin := judgeDraft(t, e, namespace, edited(with)); server == nil || plugin == nil || !strings.Contains(plugin.Error(), field) {
					t.Errorf("%s\nthe API server says %v\nwhy -f says %v\nwant both to refuse %s", edited(with), server, plugin, field)
				}
			}
		}
	}
}

func TestADamagedDraftIsRefusedAsTheAPIServerRefusesIt(t *testing.T) {
	t.Parallel()
	e := harness.Shared(t)
	namespace := draftNamespace(t, e)
	sample := strings.NewReplacer(
		"<SPEC>", "parallelism: 2, completions: 4, completionMode: Indexed, backoffLimit: 1",
		"<RESOURCES>", "requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 2, nvidia.com/gpu: 1}",
		"<POD>", "nodeSelector: {pool: gpu}, tolerations: [{key: gpu, operator: Equal, value: a, effect: NoSchedule}], "+
			"affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: [b]}]}]}}}",
	).Replace(draftOfJob)
	random := rand.New(rand.NewPCG(1, 1))
	refused := map[bool]int{}
	for range 400 {
		var job map[string]any
		e.Must(yaml.Unmarshal([]byte(dropMarks.Replace(sample)), &job))
		// Most of the fields are in the pod, where a walk from the top would seldom end.
		parent := job
		if random.IntN(5) > 0 {
			parent = job["spec"].(map[string]any)["template"].(map[string]any)
		}
		parent["spec"] = damageValue(random, parent["spec"])
		text, err := yaml.Marshal(job)
		e.Must(err)
		server, plugin := judgeDraft(t, e, namespace, string(text))
		if refused[server != nil]++; (server == nil) != (plugin == nil) {
			t.Errorf("the API server says %v\nwhy -f says %v\nof %s", server, plugin, text)
		}
	}
	if refused[true] < 50 || refused[false] < 50 {
		t.Errorf("the sample is lopsided: %v", refused)
	}
}
