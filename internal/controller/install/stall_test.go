package install

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
)

var namesImmutable = regexp.MustCompile(`spec\.install\.(namespace|argoCD)|another name`)

func TestStalls(t *testing.T) {
	handWritten := func(f *facts) {
		unmarkedKueue(f)
		patched(`{metadata: {labels: null}, status: {resources: [{kind: Deployment, namespace: kueue-system, name: kueue-controller-manager}]}}`)(f)
	}
	heldBy := func(name string) func(*facts) {
		return patched(`metadata: {labels: {kueuestack.io/stack: ` + name + `}}`)
	}
	wants := func(version string) func(*facts) { return func(f *facts) { f.install.Version = version } }
	alsoFrom := func(source string) func(*facts) {
		return patched(`spec: {source: null, sources: [{repoURL: "https://git.example/a", ` + source + `}, {repoURL: registry.k8s.io/kueue/charts, chart: kueue}]}`)
	}
	elsewhere := patched(`spec: {destination: {server: "https://other"}}`)
	withoutInstall := installing("former", 2*time.Hour)
	withoutInstall.Spec.Install = nil
	always := adopting(v1alpha1.AdoptAlways)

	for name, test := range map[string]struct {
		edits        edits
		reason, says string
	}{
		"settled":                         {nil, "", ""},
		"leftover CRDs are no Kueue":      {edits{noApplication, noKueue}, "", ""},
		"our Kueue outlived its app":      {edits{noApplication}, "", ""},
		"Kueue under the same names":      {edits{noApplication, unmarkedKueue}, "ForeignKueueFound", "kueue-system/kueue-controller-manager"},
		"Kueue came before a first sync":  {edits{unmarkedKueue}, "ForeignKueueFound", "Remove spec.install"},
		"an older stack":                  {edits{noApplication, noKueue, withStack(installing("old", 2*time.Hour))}, "InstallConflict", "KueueStack old"},
		"a younger stack":                 {edits{noApplication, noKueue, withStack(installing("young", time.Minute))}, "", ""},
		"as old, and first by name":       {edits{noApplication, noKueue, withStack(installing("a", time.Hour))}, "InstallConflict", "KueueStack a"},
		"the holder beats an older stack": {edits{withStack(installing("old", 2*time.Hour))}, "", ""},
		"a younger holder beats a policy": {edits{withStack(installing("young", time.Minute)), heldBy("young"), always}, "InstallConflict", "KueueStack young"},
		"the holder has dropped install":  {edits{withStack(withoutInstall), heldBy("former")}, "", ""},
		"the holder is gone":              {edits{heldBy("gone")}, "OwnershipConflict", "adoptionPolicy: Unowned"},
		"hand-written, Never":             {edits{handWritten}, "OwnershipConflict", "adoptionPolicy: Unowned"},
		"hand-written, Unowned":           {edits{handWritten, adopting(v1alpha1.AdoptUnowned)}, "", ""},
		"child of another Application": {
			edits{handWritten, patched(`metadata: {labels: {app.kubernetes.io/instance: root}}`), adopting(v1alpha1.AdoptUnowned)}, "OwnershipConflict", "Argo CD (root)",
		},
		"a copy of Kueue's chart": {
			edits{handWritten, patched(`spec: {source: {chart: null, path: vendor/kueue}}`), always}, "OwnershipConflict", "Remove spec.install to use that Kueue",
		},
		"some other chart": {edits{handWritten, patched(`spec: {source: {chart: volcano, helm: null}}`), always}, "OwnershipConflict", "does not install Kueue"},
		"Kueue of another cluster": {
			edits{handWritten, noKueue, patched(`spec: {destination: {server: "https://other"}}`), always}, "OwnershipConflict", "another cluster",
		},
		"Kueue in another namespace":                           {edits{handWritten, always, func(f *facts) { f.install.Namespace = "batch" }}, "OwnershipConflict", "would move"},
		"another cluster's, and a local one of the same names": {edits{handWritten, elsewhere, always}, "OwnershipConflict", "another cluster"},
		"our own Kueue by another address":                     {edits{heldBy("gone"), elsewhere, always}, "", ""},
		"queues from a second source":                          {edits{handWritten, alsoFrom("path: queues"), always}, "OwnershipConflict", `also deploys "queues"`},
		"a second chart":                                       {edits{handWritten, alsoFrom("chart: jobset"), always}, "OwnershipConflict", `also deploys "jobset"`},
		"queues added to one that is held":                     {edits{alsoFrom("path: queues")}, "OwnershipConflict", `also deploys "queues"`},
		"values from a second source":                          {edits{handWritten, alsoFrom("ref: values"), always}, "", ""},
		"a second Kueue": {
			edits{func(f *facts) {
				f.controllers = append(f.controllers, &cluster.Controller{Namespace: "other", Name: "kueue"})
			}}, "ForeignKueueFound", "other/kueue",
		},
		"downgrade":                     {edits{wants("0.18.3")}, "UnsupportedVersionChange", "0.19.* or later"},
		"0.20 before the migration":     {edits{wants("0.20.*"), func(f *facts) { f.storedVersions = f.servedVersions }}, "UnsupportedVersionChange", "migrate-to-v1beta2.sh"},
		"0.20 after it":                 {edits{wants("0.20.*")}, "", ""},
		"0.19 before it":                {edits{func(f *facts) { f.storedVersions = f.servedVersions }}, "", ""},
		"too old":                       {edits{noApplication, noKueue, wants("0.16.0")}, "UnsupportedVersionChange", "older than 0.17"},
		"back from one that never came": {edits{patched(`spec: {source: {targetRevision: 0.91.0}}`)}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var got Stall
			if found := stall(settled(test.edits...)); found != nil {
				got = *found
			}
			if got.Reason != test.reason || !strings.Contains(got.Message, test.says) {
				t.Errorf("got %+v, want reason %q and a message with %q", got, test.reason, test.says)
			}
			if namesImmutable.MatchString(got.Message) && !strings.Contains(got.Message, "remove spec.install, apply") {
				t.Errorf("%q does not say how to change an immutable field", got.Message)
			}
		})
	}
}
