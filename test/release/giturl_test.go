package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

const module = "github.com/kueuestack/kueuestack"

// testGitURL uses nothing but a Git URL: kubectl builds the kustomization, and Go both programs.
// Go starts on them at once, so that it can work while earlier steps wait.
func testGitURL(t *testing.T) func(*harness.Env, string) {
	t.Helper()
	repo, commit := publishSource(t)
	bin, version, installed := goInstall(t, repo, commit)
	return func(e *harness.Env, _ string) {
		installed(e.T)
		if out := kubectlPlugin(e, bin, "version"); !strings.Contains(out, version) {
			e.T.Errorf("the plugin's version is %q, want %s", out, version)
		}

		e.MustKubectl("apply", "--server-side", "-k", repo.url+"//config/default?ref="+commit)
		e.OperatorProcess()
		e.Scale(sandbox.OperatorNamespace, sandbox.OperatorDeployment, 0)
		startManager(e, filepath.Join(bin, "manager"))
		runMainJob(e, bin)
	}
}

// publishSource commits the checkout as it is now, uncommitted changes included, to a new repository.
func publishSource(t *testing.T) (repo gitRepository, commit string) {
	t.Helper()
	repo = newGitRepository(t)
	for _, dir := range []string{"api", "cmd", "config", "internal"} {
		if err := os.CopyFS(filepath.Join(repo.dir, dir), os.DirFS(filepath.Join(repositoryRoot, dir))); err != nil {
			t.Fatal(err)
		}
	}
	return repo, repo.commit(map[string]string{
		"go.mod": readFile(t, repositoryRoot, "go.mod"),
		"go.sum": readFile(t, repositoryRoot, "go.sum"),
	})
}

// goInstall starts to install both programs at a commit, with repo standing in for the module's home. It
// shares the module cache, since a new one would mean a cold build, and takes its own version out again.
func goInstall(t *testing.T, repo gitRepository, commit string) (bin, version string, wait func(*testing.T) string) {
	t.Helper()
	bin = t.TempDir()
	env := []string{
		"GOBIN=" + bin, "GOPRIVATE=" + module, "GOFLAGS=-modcacherw",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + repo.url + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}
	version = strings.TrimSpace(run(t, bin, env, "go", "list", "-m", "-f", "{{.Version}}", module+"@"+commit))

	cache := strings.TrimSpace(run(t, bin, nil, "go", "env", "GOMODCACHE"))
	t.Cleanup(func() {
		downloads := must(filepath.Glob(filepath.Join(cache, "cache", "download", module, "@v", version+".*")))(t)
		for _, path := range append(downloads, filepath.Join(cache, module+"@"+version)) {
			if err := os.RemoveAll(path); err != nil {
				t.Error(err)
			}
		}
	})
	return bin, version, start(t, bin, env, "go", "install", module+"/cmd/...@"+commit)
}

// startManager runs a manager outside the cluster, as the operator's ServiceAccount, until the test ends.
func startManager(e *harness.Env, path string) {
	t := e.T
	t.Helper()
	log := must(os.Create(filepath.Join(e.LogsDir(), "installed-manager.log")))(t)
	manager := exec.CommandContext(t.Context(), path, "--namespace="+sandbox.OperatorNamespace, "--health-probe-bind-address=0")
	manager.Env = []string{"KUBECONFIG=" + e.ServiceAccount(sandbox.OperatorNamespace, sandbox.OperatorDeployment)}
	manager.Dir, manager.Stdout, manager.Stderr = t.TempDir(), log, log
	if err := manager.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = manager.Wait() // The end of the test kills it.
		_ = log.Close()
	})
}
