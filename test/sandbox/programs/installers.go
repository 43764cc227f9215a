package programs

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/kueuestack/kueuestack/test/sandbox/process"
)

// The programs of OLM v0 and of Flux, which `make test-installers` runs.
var (
	OLMOperator     = Program{Name: "olm", Go: &Go{Module: "olm", Package: olmModule + "/cmd/olm"}}
	CatalogOperator = Program{Name: "catalog", Go: &Go{Module: "olm", Package: olmModule + "/cmd/catalog"}}
	// Opm's tags spare it the C library of GnuPG.
	Opm = Program{Name: "opm", Go: &Go{
		Module: "olm", Package: "github.com/operator-framework/operator-registry/cmd/opm", Tags: "json1,containers_image_openpgp",
	}}
	SourceController    = Program{Name: "source-controller", Go: &Go{Module: "flux", Package: "github.com/fluxcd/source-controller"}}
	KustomizeController = Program{Name: "kustomize-controller", Go: &Go{Module: "flux", Package: "github.com/fluxcd/kustomize-controller"}}
)

const (
	olmModule = "github.com/operator-framework/operator-lifecycle-manager"
	// releasedCommit is the last release of KueueStack.
	releasedCommit = "f9a28534d22ace44e2fc65f7a272de27d89483b8"
	// ReleasedVersion is the version of that release.
	ReleasedVersion = "0.1.0"
)

// Released returns a folder with the last release's manager and dist/, built from this clone's history.
func Released(ctx context.Context, progress io.Writer) (string, error) {
	root, err := RepositoryRoot()
	if err != nil {
		return "", err
	}
	return cached(ctx, "released-"+releasedCommit, func(dir string) error {
		defer Step(progress, "Building KueueStack %s (once)", ReleasedVersion)()
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		for _, command := range [][]string{
			{"git", "-C", root, "archive", "--output", filepath.Join(dir, "source.tar"), releasedCommit},
			{"tar", "-xf", "source.tar"},
			{"make", "dist", "DIST=dist", "PLATFORMS=", "VERSION=" + ReleasedVersion, "IMG=registry.example.com/team/kueuestack:v" + ReleasedVersion},
			{"go", "build", "-ldflags", "-s -w", "-o", "manager", "./cmd/manager"},
		} {
			if _, err := process.Output(ctx, dir, command[0], command[1:]...); err != nil {
				return err
			}
		}
		return nil
	})
}

// ProvisionInstallers fills the cache with all that `make test-installers` adds, since its tests have no network.
func ProvisionInstallers(ctx context.Context, progress io.Writer) error {
	// Argo CD is here for its source, which has its CRDs.
	for _, program := range []Program{OLMOperator, CatalogOperator, Opm, SourceController, KustomizeController, ArgoCD} {
		if _, err := program.Path(ctx, progress); err != nil {
			return err
		}
		if _, err := program.Go.SourceDir(ctx); err != nil {
			return err
		}
	}
	if _, err := Helm4.Path(ctx, progress); err != nil {
		return err
	}
	if _, err := SmallKueueChart(ctx, KueueVersion); err != nil {
		return err
	}
	_, err := Released(ctx, progress)
	return err
}
