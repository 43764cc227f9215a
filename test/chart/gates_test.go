package chart

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	gatePattern = regexp.MustCompile(`(?ms)^\t(\w+): \{(.*?)^\t\},`)
	lockPattern = regexp.MustCompile(`Default: (\w+),[^}]*LockToDefault: true`)
)

// A gate that is missing from these lists is refused, so they must be just what Kueue's source has.
func TestKnownGatesAreThoseInKueuesSource(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Kueue's source")
	}
	for file, version := range map[string]string{"0.17.txt": "v0.17.8", "0.19.txt": "v0.19.2"} {
		download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", "sigs.k8s.io/kueue@"+version)
		download.Dir = t.TempDir()
		output, err := download.Output()
		check(t, err)
		var module struct{ Dir string }
		check(t, json.Unmarshal(output, &module))
		source, err := os.ReadFile(filepath.Join(module.Dir, "pkg", "features", "kube_features.go"))
		check(t, err)

		var want []string
		for _, gate := range gatePattern.FindAllStringSubmatch(string(source), -1) {
			if lock := lockPattern.FindStringSubmatch(gate[2]); lock != nil {
				gate[1] += "=" + lock[1]
			}
			want = append(want, gate[1])
		}
		known, err := os.ReadFile(filepath.Join("..", "..", "internal", "render", "application", "gates", file))
		check(t, err)
		expect(t, file, slices.Sorted(slices.Values(want)), slices.Sorted(strings.FieldsSeq(string(known))))
	}
}
