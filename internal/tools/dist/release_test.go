package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestVersionAndImageReachEveryManifest(t *testing.T) {
	all := generate(t)
	for name, want := range map[string][]string{
		"install.yaml": {"image: " + testImage},
		"bundle/manifests/kueuestack.clusterserviceversion.yaml": {"image: " + testImage, "name: kueuestack.v" + testVersion},
		"olm/v1.yaml": {"ref: registry.example.com:5000/team/kueuestack-catalog:v" + testVersion},
	} {
		for _, text := range want {
			if !bytes.Contains(all[name], []byte(text)) {
				t.Errorf("%s lacks %q", name, text)
			}
		}
	}
	for name, content := range all {
		if bytes.Contains(content, []byte("ghcr.io/kueuestack")) {
			t.Errorf("%s still names the default image", name)
		}
	}
}

func TestKustomizationDeploysTheMakefilesVersion(t *testing.T) {
	makefile := must(os.ReadFile(filepath.Join(configDir, "..", "Makefile")))(t)
	version := regexp.MustCompile(`(?m)^VERSION \?= (.*)$`).FindSubmatch(makefile)[1]
	deployment := must(os.ReadFile(filepath.Join(configDir, "manager", "manager.yaml")))(t)
	if want := "/kueuestack:v" + string(version) + "\n"; !strings.Contains(string(deployment), want) {
		t.Errorf("the image in config/manager/manager.yaml does not end in %q", want)
	}
}

func TestManifestsAreReproducible(t *testing.T) {
	if diff := cmp.Diff(generate(t), generate(t)); diff != "" {
		t.Errorf("two runs differ:\n%s", diff)
	}
}

func TestBadInputIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	tests := map[string]struct{ version, image, platforms, want string }{
		"no version":        {"", testImage, "", "VERSION"},
		"short version":     {"1.2", testImage, "", "VERSION"},
		"build metadata":    {"1.2.3+abc", testImage, "", "VERSION"},
		"upper-case":        {"1.2.3-RC1", testImage, "", "VERSION"},
		"long version":      {"1.2.3-" + strings.Repeat("a", 60), testImage, "", "VERSION"},
		"no registry":       {"1.2.3", "kueuestack:v1", "", "IMG"},
		"no tag":            {"1.2.3", "registry.example.com/kueuestack", "", "IMG"},
		"space in image":    {"1.2.3", "registry.example.com/a b:v1", "", "IMG"},
		"platform, no arch": {"1.2.3", testImage, "linux/amd64,darwin", "PLATFORMS"},
	}
	for name, tc := range tests {
		t.Run(name, func(t *testing.T) {
			out := t.TempDir()
			if err := run(tc.version, tc.image, tc.platforms, out, false, false); err == nil || !strings.HasPrefix(err.Error(), tc.want) {
				t.Errorf("error = %v, want one about %s", err, tc.want)
			}
			if written := must(os.ReadDir(out))(t); len(written) > 0 {
				t.Errorf("wrote %v", written)
			}
		})
	}
}

func TestImageMayBeADigest(t *testing.T) {
	rel := must(newRelease("1.2.3", "registry.example.com/kueuestack@sha256:"+strings.Repeat("a", 64)))(t)
	if want := "registry.example.com/kueuestack-bundle:v1.2.3"; rel.BundleImage != want {
		t.Errorf("bundle image = %q, want %q", rel.BundleImage, want)
	}
}

func TestWritingDropsOnlyAnEarlierRelease(t *testing.T) {
	dir := t.TempDir()
	for _, f := range []files{{"plugin/old.zip": nil, "notes/mine.txt": nil}, {"plugin/new.zip": nil}} {
		if err := f.write(dir); err != nil {
			t.Fatal(err)
		}
	}
	want := []string{filepath.Join(dir, "notes", "mine.txt"), filepath.Join(dir, "plugin", "new.zip")}
	if diff := cmp.Diff(want, must(filepath.Glob(filepath.Join(dir, "*", "*")))(t)); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
}
