package version

import (
	"runtime/debug"
	"testing"
)

func TestLinkedVersionWinsOverBuildInfo(t *testing.T) {
	module := func(version string) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: version}}
	}
	tests := map[string]struct {
		linked string
		info   *debug.BuildInfo
		want   string
	}{
		"release build":   {linked: "v1.2.3", info: module("v0.9.0"), want: "v1.2.3"},
		"go install":      {info: module("v0.9.0"), want: "v0.9.0"},
		"go build":        {info: module("(devel)"), want: "devel"},
		"no main version": {info: module(""), want: "devel"},
		"no build info":   {want: "devel"},
	}
	for name, tc := range tests {
		t.Run(name, func(t *testing.T) {
			if got := resolve(tc.linked, tc.info); got != tc.want {
				t.Errorf("version = %q, want %q", got, tc.want)
			}
		})
	}
}
