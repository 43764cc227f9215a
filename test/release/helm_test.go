package release

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// helm is a release of Helm, aimed at the operator's namespace.
type helm struct {
	*harness.Env
	program programs.Program
}

func (h helm) run(args ...string) {
	h.T.Helper()
	run(h.T, h.Dir, []string{"KUBECONFIG=" + h.Kubeconfig}, must(h.program.Path(h.T.Context(), nil))(h.T), append(args, "--namespace", sandbox.OperatorNamespace)...)
}

func testHelm(e *harness.Env, dist string) { helm{e, programs.Helm}.test(dist, "--take-ownership") }

// test follows docs/setup/helm.md. takeOver are the flags that adopt the objects of install.yaml.
func (h helm) test(dist string, takeOver ...string) {
	e, t := h.Env, h.T
	chart := filepath.Join(dist, "chart")
	knowsSuspend := func() error {
		stack := &v1alpha1.KueueStack{ObjectMeta: metav1.ObjectMeta{Name: "paused"}, Spec: v1alpha1.KueueStackSpec{Suspend: true}}
		return e.Client.Create(t.Context(), stack, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
	}
	h.run("install", "kueuestack", earlierChart(t, chart), "--create-namespace", "--set", "podLabels.team=platform")
	e.MustKubectl("wait", "--for=condition=Established", "crd/kueuestacks.kueuestack.io")
	if err := knowsSuspend(); err == nil || !strings.Contains(err.Error(), "spec.suspend") {
		t.Fatalf("with the earlier CRD: error = %v, want one about spec.suspend", err)
	}

	// Of the ways to keep values, this one also keeps the earlier chart's defaults.
	h.run("upgrade", "kueuestack", chart, "--reuse-values", "--wait", "--set", "closedQueues.enabled=true")
	e.Eventually("the CRD to be upgraded", knowsSuspend)
	if image := managerImage(e); image != releaseImage {
		t.Errorf("the manager is %s, want %s", image, releaseImage)
	}
	identities(e, "pods", "-n", sandbox.OperatorNamespace, "-l", "team=platform")
	job := runMainJob(e, unpackPlugin(t, dist))
	t.Run("ManagerRights", func(t *testing.T) { testManagerRights(e.For(t)) })
	t.Run("ClosedQueues", func(t *testing.T) { testQueueCloses(e.For(t), job) })

	running, stacks := keepsRunning(e, job), keepsStacks(e)
	h.run("uninstall", "kueuestack")
	e.WaitGone(managerDeployment())
	running("helm uninstall")
	stacks("helm uninstall")

	e.MustKubectl("apply", "--server-side", "--force-conflicts", "-f", filepath.Join(dist, "install.yaml"))
	h.run(append([]string{"install", "kueuestack", chart}, takeOver...)...)
	h.run("uninstall", "kueuestack")
	e.WaitGone(managerDeployment())
	stacks("Helm took over from install.yaml")
}

// testQueueCloses needs the chart's admission policy. On a new cluster, that is installed before the CRD of the
// LocalQueues that it reads.
func testQueueCloses(e *harness.Env, job *batchv1.Job) {
	probe := &kueue.Workload{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: "probe"}, Spec: e.WorkloadOf(job).Spec}
	e.WithStdin(stackYAML(e, job.Namespace, 3)+"    closed: true\n").MustKubectl("apply", "--server-side", "-f", "-")
	e.Eventually("a new Workload to be refused", func() error {
		if err := e.Client.Create(e.T.Context(), probe.DeepCopy(), client.DryRunAll); err == nil || !strings.Contains(err.Error(), "closed to new jobs") {
			return errors.Join(errors.New("the policy does not refuse it"), err)
		}
		return nil
	})
	e.WithStdin(stackYAML(e, job.Namespace, 3)).MustKubectl("apply", "--server-side", "-f", "-")
	e.Eventually("the queue to open", func() error { return e.Client.Create(e.T.Context(), probe.DeepCopy(), client.DryRunAll) })
}

// earlierChart is a chart of another version, whose CRD lacks spec.suspend.
func earlierChart(t *testing.T, chart string) string {
	t.Helper()
	earlier := t.TempDir()
	if err := os.CopyFS(earlier, os.DirFS(chart)); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"Chart.yaml", "values.yaml", "templates/_helpers.tpl", "templates/kueuestacks.kueuestack.io.customresourcedefinition.yaml"} {
		writeFile(t, filepath.Join(earlier, name), strings.NewReplacer(releaseVersion, "1.0.0", " suspend:\n", " paused:\n").Replace(readFile(t, earlier, name)))
	}
	return earlier
}

// testChartInArgoCD runs the sample unchanged but for the chart's registry and version.
func testChartInArgoCD(e *harness.Env, dist string) {
	t := e.T
	helm{e, programs.Helm}.run("package", filepath.Join(dist, "chart"))
	e.Must(e.PushChart(t.Context(), e.Registry, filepath.Join(e.Dir, "kueuestack-"+releaseVersion+".tgz")))
	sample := strings.NewReplacer("registry.example.com/platform/charts", e.Registry, sampleVersion(t), releaseVersion).
		Replace(readFile(t, argoCDConfig, "operator-chart.yaml"))
	e.WithStdin(sample).MustKubectl("apply", "-f", "-")
	e.EventuallyWithin(harness.InstallTimeout, "the chart to be synced", func() error {
		if state, err := applicationState(e, operatorApplication); err != nil || state != releaseVersion+" Synced Healthy" {
			return errors.Join(err, fmt.Errorf("the Application is %q", state))
		}
		return nil
	})
	if managers := must(e.Processes(t.Context(), sandbox.OperatorNamespace, sandbox.OperatorDeployment))(t); len(managers) != 2 {
		t.Errorf("%d managers run, and the sample's values ask for 2", len(managers))
	}
	running, stacks := keepsRunning(e, runMainJob(e, unpackPlugin(t, dist))), keepsStacks(e)

	application := []string{"application", operatorApplication, "-n", sandbox.ArgoCDNamespace}
	e.MustKubectl(append([]string{"patch", "--type=merge", "-p", `{"metadata":{"finalizers":["resources-finalizer.argocd.argoproj.io"]}}`}, application...)...)
	e.MustKubectl(append([]string{"delete"}, application...)...)
	e.WaitGone(managerDeployment())
	running("the Application was deleted")
	stacks("the Application was deleted")
}

// sampleVersion is the Makefile's, which the samples must name.
func sampleVersion(t *testing.T) string {
	t.Helper()
	return regexp.MustCompile(`(?m)^VERSION \?= (.*)$`).FindStringSubmatch(readFile(t, repositoryRoot, "Makefile"))[1]
}
