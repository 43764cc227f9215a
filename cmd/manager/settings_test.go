package main

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"
)

func TestFaultyFlagsAreRefusedByName(t *testing.T) {
	dir := t.TempDir()
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	err = errors.Join(err, os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	certPath := "--metrics-cert-path=" + dir
	for name, test := range map[string]struct {
		arguments []string
		refusal   string
	}{
		"none":            {},
		"a certificate":   {[]string{certPath}, ""},
		"a wrong folder":  {[]string{certPath + "-absent"}, "--metrics-cert-path"},
		"a wrong key":     {[]string{certPath, "--metrics-cert-key=absent.key"}, "absent.key"},
		"plain HTTP":      {[]string{certPath + "-absent", "--metrics-secure=false"}, ""},
		"no kubeconfig":   {[]string{"--argocd-kubeconfig=" + filepath.Join(dir, "absent")}, "--argocd-kubeconfig"},
		"an empty one":    {[]string{"--argocd-kubeconfig=" + os.DevNull}, "current-context"},
		"a negative time": {[]string{"--node-settle-time=-1s"}, "--node-settle-time"},
		"a loose value":   {[]string{"--leader-elect", "false"}, `argument "false"`},
	} {
		var s settings
		flags := flag.NewFlagSet("manager", flag.ContinueOnError)
		s.bind(flags)
		if err := flags.Parse(test.arguments); err != nil {
			t.Fatal(err)
		}
		if err := s.check(flags.Args()); (err == nil) != (test.refusal == "") || (err != nil && !strings.Contains(err.Error(), test.refusal)) {
			t.Errorf("%s: got %v, want %q", name, err, test.refusal)
		}
	}
}
