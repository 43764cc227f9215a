// Command dist writes everything that a release publishes: install.yaml, the Helm chart, the OLM bundle and
// catalog, and the plugin's archives. It runs from the root of the repository, as `make dist`.
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// files holds contents by slash-separated path.
type files map[string][]byte

func main() {
	version := flag.String("version", "", "semantic version of the release, such as 0.1.0")
	image := flag.String("image", "", "the manager's image, with a registry and a tag or digest")
	out := flag.String("out", "dist", "folder to write to")
	platforms := flag.String("platforms", "", "comma-separated os/arch pairs to build the plugin for; empty for none")
	trimpath := flag.Bool("trimpath", true, "keep this machine's paths out of the plugin")
	headlamp := flag.Bool("headlamp", false, "also pack the Headlamp plugin, which must have been built")
	flag.Parse()

	if err := run(*version, *image, *platforms, *out, *trimpath, *headlamp); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(version, image, platformList, out string, trimpath, headlamp bool) error {
	rel, err := newRelease(version, image)
	if err != nil {
		return err
	}
	platforms, err := parsePlatforms(platformList)
	if err != nil {
		return err
	}
	all, err := manifests("config", rel)
	if err != nil {
		return err
	}
	plugin, err := pluginFiles(rel, platforms, trimpath)
	if err != nil {
		return err
	}
	maps.Copy(all, plugin)
	if headlamp {
		archive, err := headlampFiles(os.DirFS("."), rel)
		if err != nil {
			return err
		}
		maps.Copy(all, archive)
	}
	if err := all.write(out); err != nil {
		return err
	}
	fmt.Printf("Wrote KueueStack v%s for image %s to %s\n", rel.Version, rel.Image, out)
	return nil
}

// manifests returns every file that derives from the config folder.
func manifests(config string, rel release) (files, error) {
	op, err := loadOperator(filepath.Join(config, "default"), rel.Image)
	if err != nil {
		return nil, err
	}
	csv, extras, err := newCSV(config, op, rel)
	if err != nil {
		return nil, err
	}
	all, err := renderTemplates(rel, op.namespace)
	if err != nil {
		return nil, err
	}
	if all["install.yaml"], err = yamlDocuments(op.objects...); err != nil {
		return nil, err
	}
	if all["catalog/configs/"+packageName+"/catalog.yaml"], err = catalog(csv, rel); err != nil {
		return nil, err
	}
	bundle, err := bundleFiles(csv, extras)
	if err != nil {
		return nil, err
	}
	chart, err := chartFiles(config, op, rel, csv.Spec.MinKubeVersion)
	if err != nil {
		return nil, err
	}
	maps.Copy(all, bundle)
	maps.Copy(all, chart)
	return all, nil
}

// write replaces the subfolders that f has files in, so that nothing of an earlier version stays
// in them, and leaves the rest of dir alone.
func (f files) write(dir string) error {
	for name := range f {
		if top, _, nested := strings.Cut(name, "/"); nested {
			if err := os.RemoveAll(filepath.Join(dir, top)); err != nil {
				return err
			}
		}
	}
	for name, content := range f {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
