package install

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

var seed = flag.Uint64("seed", rand.Uint64(), "chooses the points at which the manager is killed")

// teamCount is enough queues that the manager can be killed between the first and the last.
const teamCount = 12

func withTeams(cpu string) edit {
	return func(spec *v1alpha1.KueueStackSpec) {
		for i := range teamCount {
			withQueue(fmt.Sprintf("team-%02d", i), cpu)(spec)
		}
	}
}

// converged waits until the cluster has just the queues of the edited sample, with their quotas.
func (p *platform) converged(edits ...edit) {
	p.T.Helper()
	var want []string
	for _, queue := range p.sample(edits...).Queues {
		want = append(want, fmt.Sprint("ClusterQueue ", queue.Name, " ", new(queue.Quotas[0].NominalQuota[corev1.ResourceCPU])))
		for _, local := range queue.LocalQueues {
			want = append(want, fmt.Sprint("LocalQueue ", local.Namespace, " ", queue.Name))
		}
	}
	slices.Sort(want)
	p.Eventually("the queues to be those of the stack", func() error {
		if diff := cmp.Diff(want, p.queues()); diff != "" {
			return fmt.Errorf("-want +got:\n%s", diff)
		}
		return nil
	})
	p.ready()
	p.eventuallyStack("nothing to be retiring", func(stack *v1alpha1.KueueStack) bool { return len(stack.Status.Retiring) == 0 })
}

func (p *platform) queues() (found []string) {
	p.T.Helper()
	var clusterQueues kueue.ClusterQueueList
	var localQueues kueue.LocalQueueList
	p.Must(p.Client.List(p.T.Context(), &clusterQueues))
	p.Must(p.Client.List(p.T.Context(), &localQueues))
	for _, queue := range clusterQueues.Items {
		found = append(found, fmt.Sprint("ClusterQueue ", queue.Name, " ", &queue.Spec.ResourceGroups[0].Flavors[0].Resources[0].NominalQuota))
	}
	for _, queue := range localQueues.Items {
		found = append(found, fmt.Sprint("LocalQueue ", queue.Namespace, " ", queue.Spec.ClusterQueue))
	}
	slices.Sort(found)
	return found
}

func lease() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.OperatorNamespace, Name: "manager.kueuestack.io"}}
}

// kill ends the only manager at once, and frees its Lease so that the next need not wait for that to expire.
func (p *platform) kill(manager sandbox.Process) {
	p.T.Helper()
	p.Must(syscall.Kill(manager.PID, syscall.SIGKILL))
	p.Delete(lease())
	// A dying process still takes signals, so liveManager would return it again.
	p.Eventually("the killed manager to be gone", func() error {
		if syscall.Kill(manager.PID, 0) == nil {
			return errors.New("its process is still there")
		}
		return nil
	})
}

// liveManager skips a process that has been killed while its pod is still reported ready.
func (p *platform) liveManager() (manager sandbox.Process) {
	p.T.Helper()
	p.Eventually("a manager to run", func() error {
		manager = p.OperatorProcess()
		return syscall.Kill(manager.PID, 0)
	})
	return manager
}

// killDuring runs start, and kills the manager when it has written a random number of the objects in list.
func (p *platform) killDuring(what string, list client.ObjectList, start func()) {
	p.T.Helper()
	manager := p.liveManager()
	after := 1 + rand.New(rand.NewPCG(*seed, uint64(len(what)))).IntN(teamCount/2)
	p.Must(p.Client.List(p.T.Context(), list))
	before := map[string]string{}
	p.Must(meta.EachListItem(list, func(item runtime.Object) error {
		before[item.(client.Object).GetName()] = item.(client.Object).GetResourceVersion()
		return nil
	}))
	ctx, cancel := context.WithTimeout(p.T.Context(), harness.InstallTimeout)
	defer cancel()

	touched := map[string]bool{}
	// The API server ends a watch when Argo CD applies the kind's CRD. The next one starts with what exists.
	for begin := sync.OnceFunc(start); ; {
		changes, err := p.Client.Watch(ctx, list)
		if err != nil {
			p.T.Fatalf("%s wrote only %d objects: %v", what, len(touched), err)
		}
		begin()
		for change := range changes.ResultChan() {
			if object, ok := change.Object.(client.Object); ok && strings.HasPrefix(object.GetName(), "team-") && object.GetResourceVersion() != before[object.GetName()] {
				touched[object.GetName()] = true
			}
			if len(touched) == after {
				p.kill(manager)
				p.T.Logf("killed the manager in %s, after %d objects (-seed %d)", what, after, *seed)
				changes.Stop()
				return
			}
		}
	}
}

func managerIsKilledInEditAndRetirement(p *platform) {
	p.install()
	p.converged()
	jobs := p.startLoad()
	p.killDuring("creation", &kueue.ClusterQueueList{}, func() { p.declare(withTeams("1")) })
	p.converged(withTeams("1"))
	p.killDuring("an edit", &kueue.ClusterQueueList{}, func() { p.declare(withTeams("2")) })
	p.converged(withTeams("2"))
	p.killDuring("retirement", &kueue.LocalQueueList{}, func() { p.declare() })
	p.converged()
	jobs.comesThrough()
}

func kueueIsStopped(p *platform) {
	p.install(withQueue("old", "1"))
	p.converged(withQueue("old", "1"))
	jobs := p.startLoad()
	before := p.queues()

	// Argo CD would undo a scale to zero, so take away the only node that Kueue can run on.
	p.MustKubectl("cordon", systemNode)
	defer p.Kubectl("uncordon", systemNode)
	p.MustKubectl("-n", sandbox.KueueNamespace, "delete", "pod", p.KueueProcess().Pod)
	p.expect(stackName, v1alpha1.ConditionKueueAvailable, metav1.ConditionFalse, v1alpha1.ReasonDeploymentUnavailable)
	p.declare(withQueue("new", "1"))

	for namespace, refused := range map[string]bool{sandbox.ArgoCDNamespace: false, sandbox.OperatorNamespace: false, project: true} {
		err := p.Client.Create(p.T.Context(), harness.Job(namespace, "repair", ""), client.DryRunAll)
		if (err != nil) != refused {
			p.T.Errorf("creating a Job in %s without Kueue gives %v", namespace, err)
		}
	}
	p.backdateVisibilityOutage()
	p.eventuallyStack("a finding on the visibility API", hasFinding(v1alpha1.FindingVisibilityAPIUnavailable))
	p.WaitStack(stackName, v1alpha1.ConditionReady, metav1.ConditionFalse, "")
	if diff := cmp.Diff(before, p.queues()); diff != "" {
		p.T.Errorf("queues changed while Kueue was away:\n%s", diff)
	}

	p.MustKubectl("uncordon", systemNode)
	p.converged(withQueue("new", "1"))
	jobs.comesThrough()
}

// backdateVisibilityOutage leaves 5 seconds of the operator's grace of 30, so that it must still wake by itself.
func (p *platform) backdateVisibilityOutage() {
	p.T.Helper()
	p.Eventually("the visibility API to be down", func() error {
		patch := fmt.Appendf(nil, `[{"op": "test", "path": "/status/conditions/0/status", "value": "False"},
			{"op": "replace", "path": "/status/conditions/0/lastTransitionTime", "value": %q}]`, time.Now().Add(-25*time.Second).UTC().Format(time.RFC3339))
		return p.Clientset.Discovery().RESTClient().Patch(types.JSONPatchType).
			AbsPath("/apis/apiregistration.k8s.io/v1/apiservices/v1beta2.visibility.kueue.x-k8s.io/status").Body(patch).Do(p.T.Context()).Error()
	})
}

func apiServerIsRestarted(p *platform) {
	p.install()
	p.converged()
	jobs := p.startLoad()
	start := time.Now()
	p.declare(withTeams("1"))
	p.Must(p.RestartAPIServer(p.T.Context()))
	p.converged(withTeams("1"))
	for _, write := range p.Writes(sandbox.OperatorUser) {
		if write.Time.After(start) && write.Verb == "delete" && write.Resource != "admissionreports" {
			p.T.Errorf("the operator deleted %+v", write)
		}
	}
	p.Must(p.WaitForKueue(p.T.Context()))
	jobs.comesThrough()
}

func standbyTakesOver(p *platform) {
	p.install()
	jobs := p.startLoad()
	leader := p.liveManager()
	p.Scale(sandbox.OperatorNamespace, sandbox.OperatorDeployment, 2)
	defer p.Scale(sandbox.OperatorNamespace, sandbox.OperatorDeployment, 1)

	// A frozen leader neither gives its Lease back nor restarts to compete for it, like one on a lost node.
	p.Must(syscall.Kill(leader.PID, syscall.SIGSTOP))
	defer func() { p.Must(syscall.Kill(leader.PID, syscall.SIGKILL)) }()
	// The standby waits for as long as the Lease itself says, and writes its own duration when it takes over.
	held := lease()
	p.Update(held, func() { held.Spec.LeaseDurationSeconds = new(int32(2)) })
	p.declare(withQueue("after-failover", "1"))
	p.converged(withQueue("after-failover", "1"))
	taken := lease()
	if p.Get(taken); *taken.Spec.HolderIdentity == *held.Spec.HolderIdentity {
		p.T.Errorf("%s still holds the Lease", *held.Spec.HolderIdentity)
	}
	jobs.comesThrough()
}
