// Package release tests what a release delivers, as its users meet it: install.yaml, the kustomization and
// `go install` from Git, the Helm chart, the OLM bundle, the plugin's archive, GitOps, and the links of the manual.
// The tests with the build tag installers run the real OLM and Flux, and Helm 4.
package release

import (
	"runtime"
	"testing"

	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

const (
	releaseVersion = "1.2.3"
	releaseImage   = "registry.example.com/team/kueuestack:v" + releaseVersion
)

// TestDelivery installs the operator in each way in turn, on one cluster that starts with Argo CD
// and nothing else. Whichever step runs first has Kueue installed, and the others inherit it.
func TestDelivery(t *testing.T) {
	e := harness.Start(t, sandbox.Options{ArgoCD: true, NoCRDs: true})
	e.Must(e.LoadManager(t.Context()))
	dist := makeDist(t)
	t.Run("PluginWithNoKueue", func(t *testing.T) { testPluginWithNoKueue(e.For(t)) })
	for i, step := range []struct {
		name string
		run  func(e *harness.Env, dist string)
	}{
		{"AppOfApps", testAppOfApps},
		{"InstallYAML", testInstallYAML},
		{"GitURL", testGitURL(t)},
		{"Helm", testHelm},
		{"ChartInArgoCD", testChartInArgoCD},
		{"Bundle", testBundle},
	} {
		t.Run(step.name, func(t *testing.T) {
			if i > 0 {
				uninstall(e.For(t), dist)
			}
			step.run(e.For(t), dist)
		})
	}
}

// makeDist makes a release outside the checkout, with the plugin for this machine alone.
func makeDist(t *testing.T) string {
	t.Helper()
	dist := t.TempDir()
	run(t, repositoryRoot, nil, "make", "dist", "DIST="+dist, "VERSION="+releaseVersion, "IMG="+releaseImage,
		"PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "TRIMPATH=false")
	return dist
}
