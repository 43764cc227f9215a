package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

func TestKueue020LetsMoreOfATopologyChange(t *testing.T) {
	const spec = `{topologies: [{name: t, levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}], flavors: [{name: f, nodeLabels: {a: b}, topologyName: t}]}`
	for _, c := range []struct{ from, to, before, since string }{
		{"rack", "row", "Refuse t ImmutableFieldChanged", "Update t spec.levels"},
		{"kubernetes.io/hostname", "slot", "Refuse t ImmutableFieldChanged", "Refuse t ImmutableFieldChanged"},
		{"{a: b}", "{a: c}", "Refuse f ImmutableFieldChanged", "Update f spec.nodeLabels"},
		{"{a: b}", "{a: b}, tolerations: [{operator: Exists}]", "Refuse f ImmutableFieldChanged", "Update f spec.tolerations"},
		{"topologyName: t", "topologyName: u", "Refuse f ImmutableFieldChanged", "Refuse f ImmutableFieldChanged"},
	} {
		for version, want := range map[string]string{"0.19.2": c.before, "0.20.0": c.since} {
			state, controller := applied(t, spec[1:len(spec)-1]), clustertest.Controller(1)
			controller.Spec.Template.Spec.Containers[0].Image = "registry.k8s.io/kueue/kueue:v" + version
			state.Put(controller)
			expect(t, plan(clustertest.Stack(t, "s", strings.Replace(spec, c.from, c.to, 1)), state), want)
		}
	}
}

func TestAConcurrentAdmissionPolicyCannotChange(t *testing.T) {
	const (
		without = `queues: [{name: q}]`
		with    = `queues: [{name: q, concurrentAdmissionPolicy: {migration: {mode: RetainFirstAdmission}}}]`
		refused = "Refuse q ImmutableFieldChanged"
	)
	for _, c := range []struct{ from, to, want string }{
		{with, with, ""}, {without, with, refused}, {with, without, refused}, {with, strings.Replace(with, "RetainFirstAdmission", "TryPreferredFlavors", 1), refused},
	} {
		expect(t, plan(clustertest.Stack(t, "s", "{"+c.to+"}"), applied(t, c.from)), c.want)
	}
	setByOthers := applied(t, without)
	setByOthers.ClusterQueues["q"].Spec.ConcurrentAdmissionPolicy = applied(t, with).ClusterQueues["q"].Spec.ConcurrentAdmissionPolicy
	expect(t, plan(clustertest.Stack(t, "s", `{queues: [{name: q, cohortName: c}]}`), setByOthers), "Update q spec.cohortName")
}
