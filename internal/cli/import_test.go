package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestImportOfARenderedStackRendersTheSame(t *testing.T) {
	rendered := run(t, "", "render", "-f", eksSample).stdout
	for _, output := range []string{"yaml", "json"} {
		imported := run(t, rendered, "import", "-f", "-", "-o", output)
		if imported.status != exitAnswered || imported.stderr != "" {
			t.Fatalf("got %+v", imported)
		}
		if diff := cmp.Diff(rendered, run(t, imported.stdout, "render", "-f", "-").stdout); diff != "" {
			t.Error(diff)
		}
	}
}

func TestImportPrintsStepsFirstAndLossesLast(t *testing.T) {
	got := run(t, "", "import", "-f", "testdata/import/tracked.yaml", "-n", "ml", "--name", "ml")
	if got.status != exitFindings {
		t.Errorf("got status %d, want %d", got.status, exitFindings)
	}
	golden(t, "testdata/import/tracked.stdout.golden", got.stdout)
	golden(t, "testdata/import/tracked.stderr.golden", got.stderr)
}

func TestImportReadsOnlyWhatIsSelected(t *testing.T) {
	got := run(t, "", "import", "-f", "testdata/import/tracked.yaml", "-l", "team=vision")
	if got.status != exitAnswered || !strings.Contains(got.stdout, "name: a100") || strings.Contains(got.stdout, "queues:") {
		t.Errorf("got %+v, want only the flavor a100", got)
	}
}
