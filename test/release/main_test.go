package release

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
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
	for i, step := range []struct {
		name string
		run  func(e *harness.Env, dist string)
	}{
		{"AppOfApps", testAppOfApps},
		{"InstallYAML", testInstallYAML},
		{"GitURL", testGitURL},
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

// run runs a program in dir with more environment, and returns what it prints.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, stdout, &stderr)
	}
	return string(stdout)
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	return string(must(os.ReadFile(filepath.Join(path...)))(t))
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}
