package programs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/kueuestack/kueuestack/test/sandbox/filelock"
	"github.com/kueuestack/kueuestack/test/sandbox/process"
)

const ownModule = "github.com/kueuestack/kueuestack"

// Go is a main package that a module in test/tools pins.
type Go struct {
	// Module is the folder in test/tools.
	Module  string
	Package string
	// Version, if set, is built in place of the pinned one.
	Version string
	// Unstable is a dependency that must then be of the very version that Version requires.
	Unstable string
	// Variables are set by the linker, as name=value. $VERSION stands for the version.
	Variables []string
	// Tags are build tags, with commas between them.
	Tags string
}

type requirement struct{ Path, Version string }

func requirementsOf(ctx context.Context, moduleDir string) ([]requirement, error) {
	var file struct{ Require []requirement }
	// From outside the module, so that its go line cannot ask for another toolchain.
	err := goJSON(ctx, os.TempDir(), &file, "mod", "edit", "-json", filepath.Join(moduleDir, "go.mod"))
	return file.Require, err
}

// pin returns the folder of the pinning module, and its requirement that provides the package.
func (g *Go) pin(ctx context.Context) (string, requirement, error) {
	root, err := RepositoryRoot()
	if err != nil {
		return "", requirement{}, err
	}
	dir := filepath.Join(root, "test", "tools", g.Module)
	required, err := requirementsOf(ctx, dir)
	if err != nil {
		return "", requirement{}, err
	}
	var best requirement
	for _, r := range required {
		if strings.HasPrefix(g.Package+"/", r.Path+"/") && len(r.Path) > len(best.Path) {
			best = r
		}
	}
	if best.Path == "" {
		return "", best, fmt.Errorf("%s/go.mod requires no module that provides %s", dir, g.Package)
	}
	return dir, best, nil
}

// SourceDir returns the pinned source of the module that provides the package.
func (g *Go) SourceDir(ctx context.Context) (string, error) {
	_, pinned, err := g.pin(ctx)
	if err != nil {
		return "", err
	}
	return download(ctx, pinned)
}

func (p Program) build(ctx context.Context, progress io.Writer) (string, error) {
	module, pinned, err := p.Go.pin(ctx)
	if err != nil {
		return "", err
	}
	wanted := pinned
	if p.Go.Version != "" {
		wanted.Version = p.Go.Version
	}
	dir, err := cached(ctx, p.Name+"-"+wanted.Version, func(dir string) error {
		defer Step(progress, "Building %s %s (once; it can take minutes)", p.Name, wanted.Version)()
		if wanted != pinned {
			if err := p.Go.repin(ctx, module, dir, wanted); err != nil {
				return err
			}
			module = dir
		}
		flags := "-s -w"
		for _, variable := range p.Go.Variables {
			flags += " -X " + strings.ReplaceAll(variable, "$VERSION", wanted.Version)
		}
		_, err := process.Output(ctx, module, "go", "build", "-tags", p.Go.Tags, "-ldflags", flags, "-o", filepath.Join(dir, p.Name), p.Go.Package)
		return err
	})
	return filepath.Join(dir, p.Name), err
}

// repin copies a module and moves one requirement. The others stay, so their compiled packages are reused.
func (g *Go) repin(ctx context.Context, from, to string, r requirement) error {
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	source, err := download(ctx, r)
	if err != nil {
		return err
	}
	required, err := requirementsOf(ctx, source)
	if err != nil {
		return err
	}
	args := []string{"get", r.Path + "@" + r.Version}
	for _, dependency := range required {
		if dependency.Path == g.Unstable {
			args = append(args, dependency.Path+"@"+dependency.Version)
		}
	}
	_, err = process.Output(ctx, to, "go", args...)
	return err
}

// download returns the folder of a module's source.
func download(ctx context.Context, r requirement) (string, error) {
	var module struct{ Dir string }
	// Outside any module, so that no go.sum changes.
	err := goJSON(ctx, os.TempDir(), &module, "mod", "download", "-json", r.Path+"@"+r.Version)
	return module.Dir, err
}

func goJSON(ctx context.Context, dir string, into any, args ...string) error {
	out, err := process.Output(ctx, dir, "go", args...)
	if err != nil {
		return err
	}
	return json.Unmarshal(out, into)
}

// Own builds a folder of this repository's cmd, and returns the executable. Go skips the work if it is up to date.
func Own(ctx context.Context, progress io.Writer, name string) (string, error) {
	root, err := RepositoryRoot()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "sandbox", name)
	lock, err := filelock.Acquire(ctx, path+".lock")
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	defer Step(progress, "Building cmd/%s", name)()
	_, err = process.Output(ctx, root, "go", "build", "-ldflags", "-s -w", "-o", path, "./cmd/"+name)
	return path, err
}

// RepositoryRoot finds the clone that holds the working directory.
func RepositoryRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		file, err := os.ReadFile(filepath.Join(dir, "go.mod"))
		if err == nil && bytes.Contains(file, []byte("module "+ownModule+"\n")) {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is not inside a clone of " + ownModule)
}
