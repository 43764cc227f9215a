package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestTheHeadlampArchiveIsOneFolderThatHeadlampLoads(t *testing.T) {
	repository := fstest.MapFS{
		"LICENSE":                        {Data: []byte("ours")},
		headlampFolder + "/package.json": {Data: must(os.ReadFile("../../../" + headlampFolder + "/package.json"))(t)},
		headlampFolder + "/node_modules/@noble/hashes/LICENSE": {Data: []byte("theirs")},
	}
	rel := testRelease(t)
	if _, err := headlampFiles(repository, rel); err == nil || !strings.Contains(err.Error(), "make -C "+headlampFolder) {
		t.Errorf("before the plugin is built, the error is %v", err)
	}

	repository[headlampFolder+"/dist/main.js"] = &fstest.MapFile{Data: []byte("code")}
	name := "headlamp/kueuestack-headlamp_v" + rel.Version.String() + ".tar.gz"
	members := listArchive(t, name, must(headlampFiles(repository, rel))(t)[name])
	want := []string{
		"drwxr-xr-x 1980 kueuestack/ ", "-rw-r--r-- 1980 kueuestack/LICENSE ours",
		"-rw-r--r-- 1980 kueuestack/LICENSE.noble-hashes theirs", "-rw-r--r-- 1980 kueuestack/main.js code",
	}
	if diff := cmp.Diff(want, members[:len(members)-1]); diff != "" {
		t.Error(diff)
	}
	for _, part := range []string{" kueuestack/package.json {", `"name": "kueuestack"`, `"version": "` + rel.Version.String(), `"@kinvolk/headlamp-plugin": "0.`} {
		if manifest := members[len(members)-1]; !strings.Contains(manifest, part) {
			t.Errorf("%s is not in %s", part, manifest)
		}
	}
}

func TestTheHeadlampLockFileWorksWithAnyRegistry(t *testing.T) {
	lock := must(os.ReadFile("../../../" + headlampFolder + "/package-lock.json"))(t)
	if found := regexp.MustCompile(`"resolved":.*`).Find(lock); found != nil {
		t.Errorf("it has %s", found)
	}
}
