//go:build installers

package release

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/process"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

const (
	fluxNamespace         = "flux-system"
	operatorKustomization = "kustomization/kueuestack-operator"
	stacksKustomization   = "kustomization/kueuestack-stacks"
	operatorFile          = "kueuestack/operator/install.yaml"
	// nothing takes the place of a file's objects. Git keeps no empty folder, and Flux prunes nothing if its path is missing.
	nothing = "# Nothing.\n"

	fluxReady = `{range .status.conditions[?(@.type=="Ready")]}{.status} {.reason}: {.message}{end}`
)

// flux is a cluster that follows a repository.
type flux struct {
	*harness.Env
	repo gitRepository
}

// TestInstallersFlux follows docs/setup/gitops.md, with the sample unchanged.
func TestInstallersFlux(t *testing.T) {
	e := harness.Start(t, sandbox.Options{Kueue: true, NoCRDs: true})
	e.Must(e.LoadManager(t.Context()))
	dist, namespace := makeDist(t), e.Namespace(nil)
	plugin := unpackPlugin(t, dist)
	f := flux{e, newGitRepository(t)}
	f.repo.commit(map[string]string{operatorFile: readFile(t, dist, "install.yaml"), stackFile: queuesYAML(namespace, 2)})
	f.start()
	e.MustKubectl("apply", "-f", repositoryRoot+"/config/gitops/flux/kustomizations.yaml")

	// The queue's flavor is missing, so Flux must wait. It polls every five seconds.
	waitField(e, fluxNamespace, operatorKustomization, fluxReady, "True")
	e.WaitStack(stackName, v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonQueueInactive)
	e.Consistently(7*time.Second, "Flux to wait for the stack", func() error {
		if state := e.MustKubectl("get", stacksKustomization, "-n", fluxNamespace, "-o", "jsonpath="+fluxReady); !strings.HasPrefix(state, "Unknown") {
			return errors.New(state)
		}
		return nil
	})
	e.Create(&kueue.ResourceFlavor{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	waitField(e, fluxNamespace, stacksKustomization, fluxReady, "True")
	t.Run("ManagerRights", func(t *testing.T) { testManagerRights(e.For(t)) })

	job := harness.Job(namespace, "train", namespace, harness.Pods(3))
	e.Create(job)
	waitExplained(e, plugin, job)
	f.sync(stackFile, queuesYAML(namespace, 2)+"# Only a comment: a blocked job leaves the stack healthy.\n")
	t.Run("PullRequest", func(t *testing.T) { testWorkflow(e.For(t), dist, namespace) })
	stack := queuesYAML(namespace, 3)
	f.sync(stackFile, stack)
	running := keepsRunning(e, job)

	// Flux gives up at once, long before the sample's timeout.
	f.push(stackFile, strings.Replace(stack, "    quotas:\n", "    cohortName: all\n    quotas:\n", 1)+"      borrowingLimit: {memory: 1Gi}\n")
	waitField(e, fluxNamespace, stacksKustomization, fluxReady, "False HealthCheckFailed")
	waitField(e, fluxNamespace, stacksKustomization, fluxReady, "stalled resources: [KueueStack/"+stackName)
	f.sync(stackFile, stack)
	running("a stalled stack")

	f.sync(stackFile, nothing)
	e.WaitGone(&v1alpha1.KueueStack{ObjectMeta: metav1.ObjectMeta{Name: stackName}})
	running("the stack was pruned")
	f.sync(stackFile, stack)
	running("the stack came back")
	f.testImport()

	// The sample does not prune the operator. One that does must still lose nothing.
	stacks := keepsStacks(e)
	e.MustKubectl("patch", operatorKustomization, "-n", fluxNamespace, "--type=merge", "-p", `{"spec":{"prune":true}}`)
	f.sync(operatorFile, nothing)
	e.MustKubectl("wait", "--for=delete", "namespace/"+sandbox.OperatorNamespace, "--timeout=70s")
	stacks("the operator was pruned")
	f.sync(operatorFile, readFile(t, dist, "install.yaml"))

	f.sync(stackFile, stack+"  deletionPolicy: Delete\n")
	f.sync(stackFile, nothing)
	e.WaitStack(stackName, v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonDeletionBlocked)
	running("a stack that deletes its queues was pruned")
	e.Finish(job)
	e.WaitGone(&kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
}

// queuesYAML is a stack for a Kueue that is there. It gives a namespace a queue of the same name, on a flavor that it does not declare.
func queuesYAML(namespace string, cpus int) string {
	return fmt.Sprintf(`
apiVersion: kueuestack.io/v1alpha1
kind: KueueStack
metadata:
  name: %[1]s
spec:
  queues:
  - name: %[2]s
    localQueues:
    - namespace: %[2]s
    quotas:
    - flavor: %[2]s
      nominalQuota: {cpu: %[3]d}
`, stackName, namespace, cpus)
}

// start runs both controllers as an administrator, as Flux's own installation does the one that applies.
func (f flux) start() {
	t := f.T
	t.Helper()
	applyFrom(f.Env, programs.SourceController, "config/crd/bases/*")
	applyFrom(f.Env, programs.KustomizeController, "config/crd/bases/*")
	kubeconfig, storage := f.User("flux", "system:masters"), process.Address(must(process.FreePort())(t))
	common := []string{"--metrics-addr=0", "--health-addr=0", "--requeue-dependency=1s"}
	serve(f.Env, programs.SourceController, kubeconfig, append(common, "--storage-path="+t.TempDir(), "--storage-addr="+storage, "--storage-adv-addr="+storage)...)
	serve(f.Env, programs.KustomizeController, kubeconfig, common...)
	f.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: %[1]s, namespace: %[1]s}
spec: {url: %[2]q, ref: {branch: main}, interval: 1h}`, fluxNamespace, f.repo.url)
}

// push commits a file, and tells Flux as a Git host's webhook would.
func (f flux) push(file, content string) (commit string) {
	f.T.Helper()
	commit = f.repo.commit(map[string]string{file: content})
	f.MustKubectl("annotate", "--overwrite", "gitrepository", fluxNamespace, "-n", fluxNamespace, "reconcile.fluxcd.io/requestedAt="+commit)
	return commit
}

// sync is push, and then waits until Flux has applied the commit and finds all healthy.
func (f flux) sync(file, content string) {
	f.T.Helper()
	waitField(f.Env, fluxNamespace, stacksKustomization, fluxReady, "True ReconciliationSucceeded: Applied revision: main@sha1:"+f.push(file, content))
}

// testImport follows docs/guides/import.md for queues that Flux keeps, and would prune.
func (f flux) testImport() {
	const file = "kueuestack/stacks/earlier.yaml"
	namespace := f.Namespace(nil)
	objects := fmt.Sprintf(`
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: %[1]s, labels: {team: earlier}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: %[1]s, labels: {team: earlier}}
spec:
  namespaceSelector: {}
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: %[1]s, resources: [{name: cpu, nominalQuota: "1"}]}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: %[1]s, namespace: %[1]s, labels: {team: earlier}}
spec: {clusterQueue: %[1]s}
`, namespace)
	f.sync(file, objects)
	job := harness.Job(namespace, "train", namespace)
	f.Create(job)
	running := keepsRunning(f.Env, job)

	imported := f.Plugin("import", "-l", "team=earlier", "--name", "earlier")
	protection := regexp.MustCompile(`(kustomize\.toolkit\S+)=(\w+)`).FindStringSubmatch(imported.Stderr)
	if protection == nil {
		f.T.Fatalf("import does not say how to protect the objects from Flux: %+v", imported)
	}
	f.sync(file, strings.ReplaceAll(objects, "labels:", fmt.Sprintf("annotations: {%s: %s}, labels:", protection[1], protection[2])))
	f.sync(file, nothing)
	running("the queues left Git")
	policy := regexp.MustCompile(`adoptionPolicy: \w+`)
	f.sync(file, policy.ReplaceAllString(imported.Stdout, "adoptionPolicy: Always"))
	f.sync(file, policy.ReplaceAllString(imported.Stdout, ""))
	running("a stack adopted the queues")
}
