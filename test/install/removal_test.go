package install

import (
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

func deleting(spec *v1alpha1.KueueStackSpec) { spec.DeletionPolicy = v1alpha1.DeletionDelete }

func deletedAndInstalledAgain(p *platform) {
	p.install(deleting, withTeams("1"))
	p.converged(withTeams("1"))
	jobs := p.startLoad()
	theirs := metav1.ObjectMeta{Name: "theirs"}
	foreign := []client.Object{&kueue.ClusterQueue{ObjectMeta: theirs}, &kueue.ResourceFlavor{ObjectMeta: theirs}}
	p.Create(foreign...)

	p.Delete(stackNamed(stackName))
	p.eventuallyStack("deletion to wait for the Jobs", func(stack *v1alpha1.KueueStack) bool {
		ready := meta.FindStatusCondition(stack.Status.Conditions, v1alpha1.ConditionReady)
		return ready.Reason == v1alpha1.ReasonDeletionBlocked
	})
	jobs.comesThrough()
	p.Finish(jobs.waiting)
	p.eventuallyStack("deletion to wait for the objects of others", func(stack *v1alpha1.KueueStack) bool {
		ready := meta.FindStatusCondition(stack.Status.Conditions, v1alpha1.ConditionReady)
		return ready.Reason == v1alpha1.ReasonDeletionBlocked && strings.Contains(ready.Message, "ClusterQueue theirs, ResourceFlavor theirs")
	})
	p.killDuring("the deletion of a stack", &kueue.LocalQueueList{}, func() { p.Delete(foreign...) })
	p.Eventually("Argo CD to start on the Application", func() error {
		app := applicationStub()
		if err := p.Client.Get(p.T.Context(), client.ObjectKeyFromObject(app), app); err != nil || app.GetDeletionTimestamp() != nil {
			return client.IgnoreNotFound(err)
		}
		return errors.New("it is not being deleted")
	})
	p.kill(p.liveManager())
	p.WaitGone(stackNamed(stackName))
	p.expectOnlyCRDsLeft()
	// Kueue lost its rights before it could hand back its Lease, which in the sandbox is a long one.
	p.MustKubectl("delete", "leases", "--all", "-n", sandbox.KueueNamespace)

	// The manager dies once with the Application just made, and once among the first queues.
	p.declare(deleting, withTeams("1"))
	p.Eventually("the Application", func() error {
		return p.Client.Get(p.T.Context(), client.ObjectKeyFromObject(applicationStub()), applicationStub())
	})
	p.kill(p.liveManager())
	p.expect(stackName, v1alpha1.ConditionKueueAvailable, metav1.ConditionFalse, "")
	p.killDuring("an installation", &kueue.ClusterQueueList{}, func() {})
	p.converged(withTeams("1"))
	p.startLoad().comesThrough()
}

func (p *platform) expectOnlyCRDsLeft() {
	p.T.Helper()
	left := p.MustKubectl("get", "-A", "-o", "name", "applications,mutatingwebhookconfigurations,validatingwebhookconfigurations,"+
		"clusterqueues,localqueues,resourceflavors")
	left += p.MustKubectl("get", "-n", sandbox.KueueNamespace, "-o", "name", "deployments,services,pods")
	for name := range strings.Lines(p.MustKubectl("get", "apiservices", "-o", "name")) {
		if strings.Contains(name, "visibility") {
			left += name
		}
	}
	if left != "" {
		p.T.Errorf("left behind:\n%s", left)
	}
	p.expectCRDsGuarded()

	// This one still holds the finished Workloads, whose finalizers nothing could remove now.
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: project}}
	p.Delete(namespace)
	p.WaitGone(namespace)
	p.Must(p.Client.Create(p.T.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: project}}))
}
