package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"testing/fstest"
)

const headlampFolder = "cmd/headlamp-plugin"

// headlampPackage is what Headlamp reads in a plugin's package.json. It tells by the version of its own tooling,
// among the devDependencies, whether it can run the plugin.
type headlampPackage struct {
	Name            string            `json:"name"`
	Version         string            `json:"version"`
	Description     string            `json:"description"`
	Homepage        string            `json:"homepage"`
	License         string            `json:"license"`
	DevDependencies map[string]string `json:"devDependencies"`
}

// headlampFiles packs the Headlamp plugin that has been built in a repository. Headlamp's own packer would date the
// members, and would name their folder after ours.
func headlampFiles(repository fs.FS, rel release) (files, error) {
	members := fstest.MapFS{packageName: member(fs.ModeDir|0o755, nil)}
	for name, source := range map[string]string{
		"main.js":      headlampFolder + "/dist/main.js",
		"package.json": headlampFolder + "/package.json",
		"LICENSE":      "LICENSE",
		// The one library that is bundled. Headlamp provides the rest.
		"LICENSE.noble-hashes": headlampFolder + "/node_modules/@noble/hashes/LICENSE",
	} {
		content, err := fs.ReadFile(repository, source)
		if err != nil {
			return nil, fmt.Errorf("packing the Headlamp plugin, which `make -C %s` builds: %w", headlampFolder, err)
		}
		members[path.Join(packageName, name)] = member(0o644, content)
	}

	manifest := members[packageName+"/package.json"]
	var described headlampPackage
	err := json.Unmarshal(manifest.Data, &described)
	if err != nil {
		return nil, fmt.Errorf("%s/package.json: %w", headlampFolder, err)
	}
	described.Version = rel.Version.String()
	if manifest.Data, err = json.MarshalIndent(described, "", "  "); err != nil {
		return nil, err
	}

	var archive bytes.Buffer
	if err := tarGz(&archive, members); err != nil {
		return nil, err
	}
	return files{fmt.Sprintf("headlamp/%s-headlamp_v%s.tar.gz", packageName, rel.Version): archive.Bytes()}, nil
}
