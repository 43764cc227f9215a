// Package e2e tests the operator and the plugin against one real cluster with Kueue. Parallel tests
// keep to objects of their own; a test that disturbs the cluster is serial, and puts it back.
package e2e

import (
	"os"
	"testing"

	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

func TestMain(m *testing.M) {
	os.Exit(harness.Main(m, sandbox.Options{Kueue: true, Operator: true, Audit: true}))
}
