// Package version says which release a binary was built from.
package version

import "runtime/debug"

// version is set by the linker in `make build`, `make dist` and the Dockerfile.
var version string

// String returns the release, such as "v0.1.0". A binary from `go install` has
// its module's version, and one that records no version at all is "devel".
func String() string {
	info, _ := debug.ReadBuildInfo()
	return resolve(version, info)
}

func resolve(linked string, info *debug.BuildInfo) string {
	switch {
	case linked != "":
		return linked
	case info != nil && info.Main.Version != "" && info.Main.Version != "(devel)":
		return info.Main.Version
	default:
		return "devel"
	}
}
