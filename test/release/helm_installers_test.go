//go:build installers

package release

import (
	"path/filepath"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// Helm 4 applies on the server's side, so it upgrades and adopts in another way than Helm 3.
func TestInstallersHelm4(t *testing.T) {
	e := harness.Start(t, sandbox.Options{ArgoCD: true, SmallChart: true, NoCRDs: true})
	e.Must(e.LoadManager(t.Context()))
	dist, h := makeDist(t), helm{e, programs.Helm4}
	h.test(dist, "--take-ownership", "--force-conflicts")

	testHubIsUsed(e, func() {
		h.run("install", "kueuestack", filepath.Join(dist, "chart"), "--set", "argoCD.kubeconfigSecret.name=argocd-hub")
	})
}

// testHubIsUsed shows that configure hands the manager the kubeconfig in the Secret argocd-hub. The hub is this
// cluster, and only a manager that has a hub refuses the stack's default destination.
func testHubIsUsed(e *harness.Env, configure func()) {
	e.T.Helper()
	e.MustKubectl("create", "secret", "generic", "argocd-hub", "-n", sandbox.OperatorNamespace, "--from-file=kubeconfig="+e.Kubeconfig)
	configure()
	e.WaitStack(stackName, v1alpha1.ConditionReady, metav1.ConditionFalse, v1alpha1.ReasonWrongDestination)
}
