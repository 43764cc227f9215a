package browser

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/cluster/snapshot"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

// withoutCluster is for a test that shows only a snapshot.
func withoutCluster(t *testing.T) *harness.Env {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Chromium")
	}
	return &harness.Env{Cluster: &sandbox.Cluster{Dir: t.TempDir(), Kubeconfig: os.DevNull}, T: t}
}

// scene writes a snapshot of objects that are too many, or too disruptive, for the shared cluster.
func scene(e *harness.Env, objects ...cluster.Object) (path string) {
	e.T.Helper()
	var file bytes.Buffer
	writer := snapshot.NewWriter(&file, ct.Epoch.Add(time.Hour), "test")
	for _, object := range objects {
		e.Must(writer.Add(object))
	}
	path = filepath.Join(e.T.TempDir(), "scene.json")
	e.Must(writer.Finish(nil))
	e.Must(os.WriteFile(path, file.Bytes(), 0o600))
	return path
}

// openSnapshot shows the overview of a snapshot.
func openSnapshot(e *harness.Env, path string) *tab {
	e.T.Helper()
	address, _ := serve(e.T, os.DevNull, "--snapshot", path)
	return openTab(e, address)
}

// runFix runs the first command within an element, as someone who has copied it would.
func (b *tab) runFix(selector string) {
	b.e.T.Helper()
	b.sees(selector+" .command code", "kubectl patch")
	command := b.eval(`() => document.querySelector('` + selector + ` .command code').textContent`).Str()
	shell := exec.CommandContext(b.e.T.Context(), "sh", "-c", command)
	shell.Env = append(os.Environ(), "KUBECONFIG="+b.e.Kubeconfig, "PATH="+b.e.BinDir())
	if out, err := shell.CombinedOutput(); err != nil {
		b.e.T.Fatalf("Running %q: %v\n%s", command, err, out)
	}
}
