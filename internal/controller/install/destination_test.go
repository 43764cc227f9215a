package install

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/application"
)

// onHub makes a settled stack that of the cluster west, whose Application is in a central Argo CD.
func onHub(f *facts) {
	f.clusterID, f.stack.Spec.Install.ArgoCD.Destination.Name = "this", "west"
	f.install = application.WithDefaults(f.stack.Spec.Install)
	f.live = syncedApplication(f)
	patched(`{}`)(f)
	installedFor("west")(f)
}

func installedFor(destination string) func(*facts) {
	return func(f *facts) {
		f.deployments = map[cluster.Name]deployment{
			{Namespace: "kueue-system", Name: application.ControllerName}: {available: true, origin: "argocd/kueue", destination: destination},
		}
	}
}

func TestClustersOfOneArgoCDKeepApart(t *testing.T) {
	of := func(id string) func(*facts) {
		return patched(`metadata: {annotations: {kueuestack.io/cluster: ` + id + `}}`)
	}
	always := adopting(v1alpha1.AdoptAlways)
	away := func(f *facts) { f.hubErr = errors.New("away") }
	for name, test := range map[string]struct {
		edits        edits
		holds        bool
		reason, says string
	}{
		"settled":                               {edits{onHub}, true, "", ""},
		"a namesake in another cluster":         {edits{onHub, of("that"), always}, false, "OwnershipConflict", "belongs to another cluster"},
		"the hub's own operator":                {edits{of("that"), always}, false, "OwnershipConflict", "belongs to another cluster"},
		"a namesake on the hub itself":          {edits{onHub, of("null"), patched(`spec: {destination: {name: in-cluster}}`), always}, false, "OwnershipConflict", "another cluster"},
		"of the cluster that this replaces":     {edits{onHub, of("null")}, false, "OwnershipConflict", "adoptionPolicy: Unowned"},
		"the same, adopted":                     {edits{onHub, of("null"), adopting(v1alpha1.AdoptUnowned)}, false, "", ""},
		"a namesake is no holder":               {edits{onHub, of("that"), withStack(installing("old", 2*time.Hour))}, false, "InstallConflict", "KueueStack old"},
		"the default destination":               {edits{noApplication, func(f *facts) { f.clusterID = "this" }}, false, "WrongDestination", "install Kueue there"},
		"in-cluster":                            {edits{onHub, func(f *facts) { f.install.ArgoCD.Destination.Name = "in-cluster" }}, true, "WrongDestination", ""},
		"away, beside a Kueue that was adopted": {edits{onHub, noApplication, unmarkedKueue, away}, false, "", ""},
	} {
		f, got := settled(test.edits...), Stall{}
		if found := stall(f); found != nil {
			got = *found
		}
		if got.Reason != test.reason || !strings.Contains(got.Message, test.says) || f.holdsApplication() != test.holds {
			t.Errorf("%s: got %+v and holding %t, want %q with %q", name, got, f.holdsApplication(), test.reason, test.says)
		}
	}
}

func TestAKueueThatWentElsewhereIsNeitherSyncedNorDeleted(t *testing.T) {
	for name, test := range map[string]struct {
		edit   func(*facts)
		reason string
	}{
		"it is here":                     {func(*facts) {}, "Synced"},
		"none is here":                   {noKueue, "WrongDestination"},
		"that of the destination before": {installedFor("east"), "WrongDestination"},
	} {
		t.Run(name, func(t *testing.T) {
			f := settled(onHub, test.edit)
			checkCondition(t, applicationSynced(f), test.reason, "on the hub")
			if got := needsCascade(f); got != (test.reason == "Synced") {
				t.Errorf("deletion cascades: %t", got)
			}
		})
	}
}
