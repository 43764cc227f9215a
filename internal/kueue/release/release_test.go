package release_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
)

func TestAFeatureBeginsAtAPatchOfEachMinor(t *testing.T) {
	for version, want := range map[string]bool{
		"0.16.9": false, "0.17.5": false, "0.17.6": true, "0.18.1": false, "0.18.2": true, "0.19.0": true, "0.20.0-rc.1": true,
		"main": true, "2026.12.1": true,
	} {
		if got := release.OwnLabelKeys.In(&ct.State(ct.Release(version)).Catalog); got != want {
			t.Errorf("%s: got %t, want %t", version, got, want)
		}
	}
}

func TestAGateOverrulesTheRelease(t *testing.T) {
	flagged := ct.With(ct.Release("0.20.0"), func(d *appsv1.Deployment) {
		container := &d.Spec.Template.Spec.Containers[0]
		container.Args = append(container.Args, "--feature-gates=WorkloadPriorityClassDefaulting=false")
	})
	for name, tc := range map[string]struct {
		object cluster.Object
		want   bool
	}{
		"0.19":            {ct.Release("0.19.1"), false},
		"0.20":            {ct.Release("0.20.0"), true},
		"on in the file":  {ct.Config("featureGates: {WorkloadPriorityClassDefaulting: true}"), true},
		"off by the flag": {flagged, false},
	} {
		if got := release.DefaultClass.In(&ct.State(tc.object).Catalog); got != tc.want {
			t.Errorf("%s: got %t, want %t", name, got, tc.want)
		}
	}
}

func TestLaterReleasesTakeMorePodSets(t *testing.T) {
	for version, want := range map[string]int{"0.17.8": 8, "0.18.0": 10, "0.18.6": 10, "0.19.0": 18, "main": 18} {
		if got := release.MaxPodSets(&ct.State(ct.Release(version)).Catalog); got != want {
			t.Errorf("%s: got %d, want %d", version, got, want)
		}
	}
}
