package main

import (
	"bytes"
	_ "crypto/sha256" // The reference package accepts only digests whose hash is linked in.
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"text/template"

	"github.com/blang/semver/v4"
	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	module      = "github.com/kueuestack/kueuestack"
	packageName = "kueuestack"
	channel     = "stable"
)

// release names what one version publishes.
type release struct {
	Version      semver.Version
	Image        string
	BundleImage  string
	CatalogImage string
}

// newRelease puts the bundle and catalog images beside the manager's.
func newRelease(version, image string) (release, error) {
	parsed, err := semver.Parse(version)
	if err != nil {
		return release{}, fmt.Errorf("VERSION %q is not a semantic version such as 0.1.0: %w", version, err)
	}
	rel := release{Version: parsed, Image: image}
	if name := rel.csvName(); len(name) > validation.LabelValueMaxLength || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return release{}, fmt.Errorf("VERSION %q cannot be part of an object's name: keep it short and lower-case, with no +", version)
	}
	named, err := reference.ParseNamed(image)
	if err != nil {
		return release{}, fmt.Errorf("IMG %q is not a full image name such as registry.example.com/kueuestack:v%s: %w", image, version, err)
	}
	if reference.IsNameOnly(named) {
		return release{}, fmt.Errorf("IMG %q has no tag or digest: add one, such as :v%s", image, version)
	}
	rel.BundleImage = fmt.Sprintf("%s-bundle:v%s", named.Name(), version)
	rel.CatalogImage = fmt.Sprintf("%s-catalog:v%s", named.Name(), version)
	return rel, nil
}

func (r release) csvName() string {
	return fmt.Sprintf("%s.v%s", packageName, r.Version)
}

// skipRange lets any earlier version upgrade straight to this one, so a catalog needs no history.
func (r release) skipRange() string {
	return "<" + r.Version.String()
}

//go:embed templates
var templates embed.FS

// renderTemplates returns the files under templates, at the same paths, filled in.
func renderTemplates(rel release, namespace string) (files, error) {
	data := struct {
		release
		Package, Channel, Namespace string
		BundleLabels                map[string]string
	}{rel, packageName, channel, namespace, bundleLabels}

	source, err := fs.Sub(templates, "templates")
	if err != nil {
		return nil, err
	}
	return renderAll(source, data, template.New(""))
}

// renderAll fills in each file of source, with the delimiters and functions of base.
func renderAll(source fs.FS, data any, base *template.Template) (files, error) {
	out := files{}
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(source, path)
		if err != nil {
			return err
		}
		parsed, err := base.New(path).Parse(string(content))
		if err != nil {
			return err
		}
		var text bytes.Buffer
		if err := parsed.Execute(&text, data); err != nil {
			return err
		}
		out[strings.TrimSuffix(path, ".tmpl")] = text.Bytes()
		return nil
	})
	return out, err
}
