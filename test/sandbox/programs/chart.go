package programs

import (
	"context"
	"os"
	"path/filepath"
	"regexp"

	"github.com/kueuestack/kueuestack/test/sandbox/process"
)

const kueueModule = "sigs.k8s.io/kueue"

// KueueSource returns the folder of a Kueue release's source.
func KueueSource(ctx context.Context, version string) (string, error) {
	return download(ctx, requirement{kueueModule, "v" + version})
}

// KueueChart returns the archive of a Kueue release's chart, such as 0.19.1, made from that release's source.
func KueueChart(ctx context.Context, version string) (string, error) {
	helm, err := Helm.Path(ctx, nil)
	if err != nil {
		return "", err
	}
	dir, err := cached(ctx, "kueue-chart-"+version, func(dir string) error {
		source, err := KueueSource(ctx, version)
		if err != nil {
			return err
		}
		chart := filepath.Join(dir, "kueue")
		if err := os.CopyFS(chart, os.DirFS(filepath.Join(source, "charts", "kueue"))); err != nil {
			return err
		}
		if err := promoteImages(filepath.Join(chart, "values.yaml"), "v"+version); err != nil {
			return err
		}
		_, err = process.Output(ctx, dir, helm, "package", chart, "--version", version, "--app-version", "v"+version)
		return err
	})
	return filepath.Join(dir, "kueue-"+version+".tgz"), err
}

// promoteImages makes the edits that Kueue's release makes: the source names staging images.
func promoteImages(valuesFile, tag string) error {
	values, err := os.ReadFile(valuesFile)
	if err != nil {
		return err
	}
	for pattern, replacement := range map[string]string{
		`us-central1-docker\.pkg\.dev/k8s-staging-images/kueue`: "registry.k8s.io/kueue",
		`(?m)^( +tag:).*$`:        "$1 " + tag,
		`(?m)^( +pullPolicy:).*$`: "$1 IfNotPresent",
	} {
		values = regexp.MustCompile(pattern).ReplaceAll(values, []byte(replacement))
	}
	return os.WriteFile(valuesFile, values, 0o600)
}
