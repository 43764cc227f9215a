package harness

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kueuestack/kueuestack/test/sandbox"
)

func TestARaceInAManagersLogIsFound(t *testing.T) {
	for text, want := range map[string]bool{"Starting\n": false, "Starting\n==================\nWARNING: DATA RACE\n": true} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, sandbox.OperatorDeployment+"-5b8b84c64f-s2npx.log"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := dataRaces(dir); (err != nil) != want {
			t.Errorf("for %q: got %v", text, err)
		}
	}
}
