package release

import (
	"strings"

	"github.com/kueuestack/kueuestack/test/harness"
)

// testPluginWithNoKueue needs a cluster that has had neither Kueue nor the operator.
func testPluginWithNoKueue(e *harness.Env) {
	const stack = "{apiVersion: kueuestack.io/v1alpha1, kind: KueueStack, metadata: {name: first}, spec: {flavors: [{name: spot}]}}"
	for _, tc := range []struct {
		as            *harness.Env
		command, want string
		status        int
	}{
		{e, "why job/a", "there is no Kueue in this cluster", 2},
		{e, "why -A", "there is no Kueue in this cluster", 2},
		{e.As(e.User("stranger")), "why", "there is no Kueue in this cluster", 2},
		{e, "status", "Kueue is not installed", 0},
		{e, "snapshot", "Kueue is not installed", 0},
		{e.WithStdin(stack), "plan -f -", "Create ResourceFlavor spot", 0},
	} {
		if got := tc.as.Plugin(strings.Fields(tc.command)...); got.ExitCode != tc.status || !strings.Contains(got.Stdout+got.Stderr, tc.want) {
			e.T.Errorf("%s gives %+v, want status %d and %q", tc.command, got, tc.status, tc.want)
		}
	}
}
