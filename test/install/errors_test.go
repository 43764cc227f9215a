package install

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

func (p *platform) expectNotSynced(reason string, parts ...string) {
	p.T.Helper()
	stack := p.expect(stackName, v1alpha1.ConditionApplicationSynced, metav1.ConditionFalse, reason, parts...)
	if !meta.IsStatusConditionFalse(stack.Status.Conditions, v1alpha1.ConditionReady) {
		p.T.Errorf("Ready is not False: %v", stack.Status.Conditions)
	}
}

func argoCDErrorsAreExplained(p *platform) {
	const arn = "arn:aws:eks:us-east-1:111122223333:cluster/demo"
	manager := p.OperatorProcess()
	p.declare(func(spec *v1alpha1.KueueStackSpec) { spec.Install.ArgoCD.Project = "nowhere" })
	p.expectNotSynced(v1alpha1.ReasonArgoCDNotFound, "applications.argoproj.io", "Install Argo CD")
	p.expect(stackName, v1alpha1.ConditionKueueAvailable, metav1.ConditionFalse, v1alpha1.ReasonKueueNotInstalled)

	p.needArgoCD()
	p.expectNotSynced(v1alpha1.ReasonProjectNotFound, "project nowhere which does not exist", "Create AppProject nowhere")
	if now := p.OperatorProcess(); now.PID != manager.PID {
		p.T.Error("the manager restarted to pick up Argo CD")
	}

	p.declare(func(spec *v1alpha1.KueueStackSpec) { spec.Install.ArgoCD.Destination.Server = arn })
	p.expectNotSynced(v1alpha1.ReasonDestinationNotFound, "not found", "secret-type=cluster with server "+arn)

	p.declare(func(spec *v1alpha1.KueueStackSpec) {
		spec.Install.ArgoCD.Destination.Name = "in-cluster"
		spec.Install.Version = "0.19.99"
	})
	p.expectNotSynced(v1alpha1.ReasonChartUnavailable, "0.19.99: not found", "Check that spec.install.version 0.19.99 exists")

	// Nothing was installed, so deletion must not wait for an Argo CD that cannot finalize this Application.
	p.declare(deleting, func(spec *v1alpha1.KueueStackSpec) { spec.Install.ArgoCD.Project = "nowhere" })
	p.expectNotSynced(v1alpha1.ReasonProjectNotFound)
	p.Delete(stackNamed(stackName))
	p.WaitGone(stackNamed(stackName))
	p.WaitGone(applicationStub())

	// Argo CD's own rule for other namespaces is the one that the managed Argo CD of EKS has for all.
	p.declare(deleting, func(spec *v1alpha1.KueueStackSpec) { spec.Install.ArgoCD.Namespace = project })
	p.expectNotSynced(v1alpha1.ReasonProjectForbids, "not permitted to use project", "Add "+project+" to spec.sourceNamespaces")
	p.Delete(stackNamed(stackName))
	p.WaitGone(stackNamed(stackName))
}

const narrowProject = `
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: narrow, namespace: argocd}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: %q}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
`

// failedSyncIsRetried leaves the earlier release installed, for the next step to upgrade.
func failedSyncIsRetried(p *platform) {
	p.needArgoCD()
	manager := p.OperatorProcess()
	p.Apply(narrowProject, "kueue-system")
	p.declare(p.followingMirror(), func(spec *v1alpha1.KueueStackSpec) { spec.Install.ArgoCD.Project = "narrow" })
	p.expectNotSynced(v1alpha1.ReasonProjectForbids, "namespace kube-system is not permitted", "enableVisibilityAuthReaderRoleBinding")

	// Terminating the sync, as argocd app terminate-op does, spares the test its remaining attempts.
	p.Eventually("Argo CD to give up", func() error {
		app := p.application()
		phase := app.Status.OperationState.Phase
		if phase == "Failed" {
			return nil
		}
		terminate := fmt.Sprintf(`{"metadata": {"resourceVersion": %q}, "status": {"operationState": {"phase": "Terminating"}}}`, app.ResourceVersion)
		return errors.Join(fmt.Errorf("its sync is %s", phase),
			p.Client.Patch(p.T.Context(), applicationStub(), client.RawPatch(types.MergePatchType, []byte(terminate))))
	})
	p.Apply(narrowProject, "*")
	// Backdating spares the test the operator's pause.
	p.patchApplication(`status: {operationState: {finishedAt: "` + time.Now().Add(-time.Hour).UTC().Format(time.RFC3339) + `"}}`)
	p.ready()
	if now := p.OperatorProcess(); now.PID != manager.PID {
		p.T.Error("the manager restarted to pick up Kueue")
	}
	p.install(p.followingMirror())
}
