//go:build installers

package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox/process"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// serve runs a program with a kubeconfig until the test ends. OLM's operators exit once they have labelled their
// objects, and count on a restart.
func serve(e *harness.Env, program programs.Program, kubeconfig string, args ...string) {
	t := e.T
	t.Helper()
	home := t.TempDir()
	spec := process.Spec{
		Path: must(program.Path(t.Context(), nil))(t), Args: args, Dir: home,
		Env:     []string{"KUBECONFIG=" + kubeconfig, "HOME=" + home, "TMPDIR=" + home},
		LogFile: filepath.Join(e.LogsDir(), program.Name+".log"),
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 3 {
			server, err := process.Start(spec)
			if err != nil {
				t.Error(err)
				return
			}
			select {
			case <-t.Context().Done():
				server.Stop(0)
				return
			case <-server.Done():
				t.Log(server.Err())
			}
		}
		t.Errorf("%s keeps ending", program.Name)
	}()
	t.Cleanup(func() { <-done })
}

// applyFrom applies the files that match a pattern in a program's source.
func applyFrom(e *harness.Env, program programs.Program, pattern string) {
	t := e.T
	t.Helper()
	source := must(program.Go.SourceDir(t.Context()))(t)
	for _, path := range must(filepath.Glob(filepath.Join(source, pattern)))(t) {
		e.Must(e.Cluster.Apply(t.Context(), must(os.ReadFile(path))(t)))
	}
	e.MustKubectl("wait", "--for=condition=Established", "crd", "--all")
}

// waitField waits until a JSONPath of an object has some text in it.
func waitField(e *harness.Env, namespace, object, path, want string) {
	e.T.Helper()
	e.EventuallyWithin(harness.InstallTimeout, fmt.Sprintf("%s to have %q", object, want), func() error {
		if out := e.Kubectl("get", object, "-n", namespace, "-o", "jsonpath="+path); !strings.Contains(out.Stdout, want) {
			return fmt.Errorf("it has %q%s", out.Stdout, out.Stderr)
		}
		return nil
	})
}
