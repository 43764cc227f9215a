// Package browser tests the plugin's web page in headless Chromium, against a real cluster. It runs the
// chromium on PATH, or the one that CHROMIUM names, and never downloads one.
package browser

import (
	"os"
	"testing"

	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

func TestMain(m *testing.M) {
	os.Exit(harness.Main(m, sandbox.Options{Kueue: true, Operator: true}))
}
