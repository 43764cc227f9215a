package chart

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kueuestack/kueuestack/test/sandbox/programs"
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
	for file, version := range map[string]string{"0.17.txt": "0.17.8", "0.19.txt": "0.19.2"} {
		dir, err := programs.KueueSource(t.Context(), version)
		check(t, err)
		source, err := os.ReadFile(filepath.Join(dir, "pkg", "features", "kube_features.go"))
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
