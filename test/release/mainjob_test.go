package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// stackName is the same in every step, so that each takes over the Application of the one before.
const stackName = "release"

// stackYAML installs Kueue and gives a namespace a queue of the same name. The annotation makes
// each step's manager write the Application.
func stackYAML(e *harness.Env, namespace string, cpus int) string {
	return fmt.Sprintf(`
apiVersion: kueuestack.io/v1alpha1
kind: KueueStack
metadata:
  name: %[1]s
spec:
  install:
    version: %[2]s
    chartRepository: %[3]s
    argoCD:
      annotations: {example.com/step: %[4]s}
  flavors:
  - name: %[4]s
  queues:
  - name: %[4]s
    quotas:
    - flavor: %[4]s
      nominalQuota: {cpu: %[5]d}
    localQueues:
    - namespace: %[4]s
`, stackName, programs.KueueVersion, sandbox.ChartSource(e.Registry), namespace, cpus)
}

// runMainJob takes a stack to Ready, has a job that is too large explained by the operator and by
// the plugin in pluginDir, and starts it by raising the quota. It returns the job, which then runs.
func runMainJob(e *harness.Env, pluginDir string) *batchv1.Job {
	t := e.T
	t.Helper()
	e.MustKubectl("wait", "--for=condition=Established", "crd/kueuestacks.kueuestack.io")
	namespace := e.Namespace(nil)
	e.WithStdin(stackYAML(e, namespace, 2)).MustKubectl("apply", "--server-side", "-f", "-")
	e.WaitStackWithin(harness.InstallTimeout, stackName, v1alpha1.ConditionReady, metav1.ConditionTrue, "")
	if got := e.MustKubectl("get", "application", "kueue", "-n", sandbox.ArgoCDNamespace, "-o", `jsonpath={.metadata.annotations.example\.com/step}`); got != namespace {
		t.Errorf("the Application was last written for %q, want %q", got, namespace)
	}

	job := harness.Job(namespace, "train", namespace, harness.Pods(3))
	e.Create(job)
	waitExplained(e, pluginDir, job)

	e.WithStdin(stackYAML(e, namespace, 3)).MustKubectl("apply", "--server-side", "-f", "-")
	e.WaitStarted(job)
	e.WaitStack(stackName, v1alpha1.ConditionWorkloadsBlocked, metav1.ConditionFalse, "")
	return job
}

// waitExplained waits until the operator and the plugin both say that a job is too large.
func waitExplained(e *harness.Env, pluginDir string, job *batchv1.Job) {
	e.T.Helper()
	e.WaitStack(stackName, v1alpha1.ConditionWorkloadsBlocked, metav1.ConditionTrue, "")
	for _, args := range [][]string{{"get", "admissionreport"}, {"describe", "job", job.Name}} {
		e.Eventually("kubectl "+strings.Join(args, " ")+" to give the reason", func() error {
			if out := e.Kubectl(append(args, "-n", job.Namespace)...); !strings.Contains(out.Stdout, v1alpha1.ReasonExceedsMaxQuota) {
				return fmt.Errorf("got %+v", out)
			}
			return nil
		})
	}
	if out := kubectlPlugin(e, pluginDir, "why", "job/"+job.Name, "-n", job.Namespace); !strings.Contains(out, v1alpha1.ReasonExceedsMaxQuota) {
		e.T.Errorf("the plugin does not give the reason:\n%s", out)
	}
}

// kubectlPlugin has kubectl find the plugin in dir, which is the whole of its PATH.
func kubectlPlugin(e *harness.Env, dir string, args ...string) string {
	e.T.Helper()
	env := []string{"PATH=" + dir, "KUBECONFIG=" + e.Kubeconfig}
	return run(e.T, os.TempDir(), env, filepath.Join(e.BinDir(), "kubectl"), append([]string{"kueuestack"}, args...)...)
}

// uninstall removes every part of the operator, so that a step has only what it installs.
func uninstall(e *harness.Env, dist string) {
	e.T.Helper()
	e.MustKubectl("delete", "application", rootApplication, stacksApplication, operatorApplication, "-n", sandbox.ArgoCDNamespace, "--ignore-not-found")
	e.MustKubectl("delete", "-f", filepath.Join(dist, "install.yaml"), "--ignore-not-found")
}
