package release

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/kueuestack/kueuestack/test/harness"
)

func testInstallYAML(e *harness.Env, dist string) {
	t := e.T
	e.MustKubectl("apply", "--server-side", "-f", filepath.Join(dist, "install.yaml"))
	e.OperatorProcess()

	plugin := unpackPlugin(t, dist)
	if out := kubectlPlugin(e, plugin, "version"); !strings.Contains(out, "v"+releaseVersion) {
		t.Errorf("the plugin's version is %q, want v%s", out, releaseVersion)
	}
	runMainJob(e, plugin)
	t.Run("ManagerRights", func(t *testing.T) { testManagerRights(e.For(t)) })
	t.Run("RolesForPeople", func(t *testing.T) { testRolesForPeople(e.For(t), plugin) })
	t.Run("RoleForPullRequests", func(t *testing.T) { testRoleForPullRequests(e.For(t), plugin) })
	t.Run("PodSecurity", func(t *testing.T) { testPodSecurity(e.For(t)) })
	t.Run("Samples", func(t *testing.T) { testSamples(e.For(t), plugin) })
}

func unpackPlugin(t *testing.T, dist string) string {
	t.Helper()
	dir := t.TempDir()
	archive := fmt.Sprintf("kubectl-kueuestack_v%s_%s_%s.tar.gz", releaseVersion, runtime.GOOS, runtime.GOARCH)
	run(t, dir, nil, "tar", "-xzf", filepath.Join(dist, "plugin", archive))
	return dir
}

func testSamples(e *harness.Env, plugin string) {
	samples := must(filepath.Abs(repositoryRoot + "/config/samples"))(e.T)
	e.MustKubectl("apply", "--dry-run=server", "--validate=strict", "-f", samples)
	for _, sample := range must(filepath.Glob(samples + "/*.yaml"))(e.T) {
		if strings.Contains(readFile(e.T, sample), "kind: KueueStack") {
			kubectlPlugin(e, plugin, "lint", "--strict", "-f", sample)
		}
	}
}
