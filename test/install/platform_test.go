package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// Names in config/samples/eks.yaml.
const (
	stackName = "batch"
	project   = "project-a"
)

const systemNode = "system"

// platform is the cluster as one step sees it.
type platform struct{ *harness.Env }

// edit changes the sample's spec.
type edit = func(*v1alpha1.KueueStackSpec)

func newPlatform(e *harness.Env) *platform {
	p := &platform{e}
	for _, name := range []string{project, "project-b", "project-c"} {
		p.Must(client.IgnoreAlreadyExists(p.Client.Create(p.T.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})))
	}
	room := harness.Resources("cpu", "32", "memory", "64Gi", "pods", "110")
	for _, node := range []sandbox.Node{
		{Name: "spot", Capacity: room, Labels: map[string]string{"karpenter.sh/capacity-type": "spot"}},
		{Name: "on-demand", Capacity: room, Labels: map[string]string{"karpenter.sh/capacity-type": "on-demand"}},
		{
			Name: systemNode, Labels: map[string]string{"karpenter.sh/nodepool": "system"},
			Taints: []corev1.Taint{{Key: "CriticalAddonsOnly", Effect: corev1.TaintEffectNoSchedule}},
		},
	} {
		_, err := p.Cluster.AddNode(p.T.Context(), node)
		p.Must(client.IgnoreAlreadyExists(err))
	}
	return p
}

// explainFailure logs the state at the moment of a failure. It must be deferred, since cleanups change that state.
func (p *platform) explainFailure() {
	if !p.T.Failed() {
		return
	}
	for _, args := range [][]string{
		{"get", "kueuestacks", "-o", `jsonpath={range .items[*]}{.metadata.name} {.metadata.generation} {.status}{"\n"}{end}`},
		{"get", "applications", "-A", "-o", `jsonpath={range .items[*]}{.metadata.annotations} {.metadata.finalizers} {.status.sync.status} ` +
			`{.status.health} {.status.conditions} {.status.operationState.phase} {.status.operationState.message}{"\n"}{end}`},
		{"get", "deployments,clusterqueues,localqueues", "-A"},
	} {
		result := p.Kubectl(args...)
		p.T.Log(result.Stdout, result.Stderr)
	}
}

func (p *platform) needArgoCD() {
	p.T.Helper()
	if p.Kubectl("get", "crd", "applications.argoproj.io").ExitCode != 0 {
		p.Must(p.InstallArgoCD(context.Background()))
	}
}

// sample returns the EKS sample's spec with the sandbox's registry and destination, after the edits.
func (p *platform) sample(edits ...edit) v1alpha1.KueueStackSpec {
	p.T.Helper()
	text, err := os.ReadFile("../../config/samples/eks.yaml")
	p.Must(err)
	var stack v1alpha1.KueueStack
	p.Must(yaml.UnmarshalStrict(text, &stack))
	stack.Spec.Install.ChartRepository = sandbox.ChartSource(p.Registry)
	stack.Spec.Install.Version = programs.KueueVersion
	stack.Spec.Install.ArgoCD.Destination = v1alpha1.Destination{}
	for _, change := range edits {
		change(&stack.Spec)
	}
	return stack.Spec
}

func stackNamed(name string) *v1alpha1.KueueStack {
	return &v1alpha1.KueueStack{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// declare makes the stack's spec that of the edited sample. The stack outlives the step.
func (p *platform) declare(edits ...edit) {
	p.T.Helper()
	p.write(p.sample(edits...))
}

func (p *platform) write(spec v1alpha1.KueueStackSpec) {
	p.T.Helper()
	p.Eventually("the stack to be written", func() error {
		stack := stackNamed(stackName)
		_, err := controllerutil.CreateOrUpdate(p.T.Context(), p.Client, stack, func() error { stack.Spec = spec; return nil })
		return err
	})
}

// install declares the stack, and waits until it is Ready.
func (p *platform) install(edits ...edit) *v1alpha1.KueueStack {
	p.T.Helper()
	p.needArgoCD()
	p.declare(edits...)
	return p.ready()
}

func (p *platform) ready() *v1alpha1.KueueStack {
	p.T.Helper()
	return p.WaitStackWithin(harness.InstallTimeout, stackName, v1alpha1.ConditionReady, metav1.ConditionTrue, "")
}

// expect waits for a condition, and checks that its message has all the parts.
func (p *platform) expect(name, conditionType string, status metav1.ConditionStatus, reason string, parts ...string) *v1alpha1.KueueStack {
	p.T.Helper()
	stack := p.WaitStack(name, conditionType, status, reason)
	message := meta.FindStatusCondition(stack.Status.Conditions, conditionType).Message
	p.T.Logf("%s=%s %s: %s", conditionType, status, reason, message)
	for _, part := range parts {
		if !strings.Contains(message, part) {
			p.T.Errorf("that message does not say %q", part)
		}
	}
	return stack
}

func (p *platform) eventuallyStack(what string, holds func(*v1alpha1.KueueStack) bool) {
	p.T.Helper()
	p.Eventually(what, func() error {
		stack := stackNamed(stackName)
		if p.Get(stack); !holds(stack) {
			return fmt.Errorf("the status is %+v", stack.Status)
		}
		return nil
	})
}

func hasFinding(reason string) func(*v1alpha1.KueueStack) bool {
	return func(stack *v1alpha1.KueueStack) bool {
		return slices.ContainsFunc(stack.Status.Findings, func(f v1alpha1.Finding) bool { return f.Reason == reason })
	}
}

func applicationStub() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(application.GroupVersionKind)
	object.SetNamespace(sandbox.ArgoCDNamespace)
	object.SetName(v1alpha1.DefaultApplicationName)
	return object
}

func (p *platform) application() *application.Application {
	p.T.Helper()
	object := applicationStub()
	p.Get(object)
	app, err := application.FromUnstructured(object)
	p.Must(err)
	return app
}

// patchApplication applies a merge patch that is written as YAML.
func (p *platform) patchApplication(patch string) {
	p.T.Helper()
	data, err := yaml.YAMLToJSON([]byte(patch))
	p.Must(err)
	p.Must(p.Client.Patch(p.T.Context(), applicationStub(), client.RawPatch(types.MergePatchType, data)))
}

// submit creates Jobs, and waits at the end of the step until their Workloads are gone.
func (p *platform) submit(jobs ...*batchv1.Job) {
	p.T.Helper()
	for _, job := range jobs {
		// Kueue's webhook is away for a moment after a rollout.
		p.Eventually("Job "+job.Name+" to be accepted", func() error { return p.Client.Create(p.T.Context(), job) })
	}
	p.T.Cleanup(func() {
		ctx := context.Background()
		p.Eventually("the step's Workloads to go", func() error {
			var workloads kueue.WorkloadList
			err := errors.Join(
				p.Client.DeleteAllOf(ctx, &batchv1.Job{}, client.InNamespace(project), client.PropagationPolicy(metav1.DeletePropagationBackground)),
				p.Client.List(ctx, &workloads, client.InNamespace(project)))
			if err == nil && len(workloads.Items) > 0 {
				return fmt.Errorf("%d are left", len(workloads.Items))
			}
			return err
		})
	})
}

// load is one Job that fills the spot quota, and one that waits for it.
type load struct {
	*platform
	running, waiting *batchv1.Job
	pod              types.UID
}

func (p *platform) startLoad() *load {
	p.T.Helper()
	l := &load{
		platform: p,
		running:  harness.Job(project, p.Name("running"), project, harness.Requests("cpu", "10")),
		waiting:  harness.Job(project, p.Name("waiting"), project, harness.Requests("cpu", "10")),
	}
	p.submit(l.running)
	p.Eventually("the first Job to have its pod", func() (err error) { l.pod, err = l.runningPod(); return err })
	p.submit(l.waiting)
	p.WorkloadOf(l.waiting)
	return l
}

func (l *load) runningPod() (types.UID, error) {
	var pods corev1.PodList
	err := l.Client.List(l.T.Context(), &pods, client.InNamespace(project), client.MatchingLabels{batchv1.JobNameLabel: l.running.Name})
	if err != nil || len(pods.Items) != 1 || pods.Items[0].Status.Phase != corev1.PodRunning || pods.Items[0].DeletionTimestamp != nil {
		return "", errors.Join(err, fmt.Errorf("it has %d pods, or none that runs", len(pods.Items)))
	}
	return pods.Items[0].UID, nil
}

// comesThrough checks that the running Job was never evicted, and that the waiting one starts after it.
func (l *load) comesThrough() {
	l.T.Helper()
	if pod, err := l.runningPod(); err != nil || pod != l.pod {
		l.T.Errorf("the running Job lost its pod: %v", err)
	}
	if l.Get(l.waiting); !*l.waiting.Spec.Suspend {
		l.T.Error("the waiting Job started beyond the quota")
	}
	l.Finish(l.running)
	l.WaitStarted(l.waiting)
}
