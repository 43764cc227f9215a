package release

import (
	"fmt"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

// identities lists objects so that two lists differ if one of them is deleted, made again, or given another spec.
func identities(e *harness.Env, args ...string) string {
	e.T.Helper()
	list := e.MustKubectl(append([]string{"get", "--no-headers", "-o",
		"custom-columns=:.kind,:.metadata.name,:.metadata.uid,:.metadata.generation,:.metadata.deletionTimestamp"}, args...)...)
	if list == "" {
		e.T.Fatalf("kubectl get %v finds nothing", args)
	}
	return list
}

// keepsRunning returns a check that the queues of a job that runs are untouched, and that it never stopped.
func keepsRunning(e *harness.Env, job *batchv1.Job) (check func(after string)) {
	e.T.Helper()
	e.Eventually("the job's pods to run", func() error {
		if e.Get(job); job.Status.Ready == nil || *job.Status.Ready != *job.Spec.Parallelism {
			return fmt.Errorf("it has the status %+v", job.Status)
		}
		return nil
	})
	list := func() string {
		return identities(e, "resourceflavor/"+job.Namespace, "clusterqueue/"+job.Namespace) +
			identities(e, "localqueues", "-n", job.Namespace) +
			identities(e, "-n", job.Namespace, "job/"+job.Name, "workload/"+e.WorkloadOf(job).Name) +
			identities(e, "pods", "-n", job.Namespace, "-l", batchv1.JobNameLabel+"="+job.Name)
	}
	return unchanged(e, list)
}

// keepsStacks returns a check that the operator's CRDs and the stacks are untouched.
func keepsStacks(e *harness.Env) (check func(after string)) {
	e.T.Helper()
	return unchanged(e, func() string {
		return identities(e, "crd", "-l", "app.kubernetes.io/name=kueuestack") + identities(e, "kueuestacks")
	})
}

func unchanged(e *harness.Env, list func() string) (check func(after string)) {
	e.T.Helper()
	before := list()
	return func(after string) {
		e.T.Helper()
		if diff := cmp.Diff(before, list()); diff != "" {
			e.T.Errorf("objects differ after %s (-before +after):\n%s", after, diff)
		}
	}
}

func managerDeployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.OperatorNamespace, Name: sandbox.OperatorDeployment}}
}

// managerImage waits until only the current pods of the operator run, and returns their image.
func managerImage(e *harness.Env) string {
	e.T.Helper()
	e.Must(e.WaitForRollout(e.T.Context(), sandbox.OperatorNamespace, sandbox.OperatorDeployment))
	deployment := managerDeployment()
	e.Get(deployment)
	return deployment.Spec.Template.Spec.Containers[0].Image
}
