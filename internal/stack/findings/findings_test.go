package findings_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/internal/stack/findings"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

func TestEachFindingAndItsNearMiss(t *testing.T) {
	const (
		flavor  = `flavors: [{name: f, nodeLabels: {pool: a}}]`
		ingress = `ingress: {frontendHost: a.example, backendHost: b.example, tlsSecretName: tls}`
	)
	longest := strings.Repeat("a", 63)
	quota := func(amounts string) string { return `quotas: [{flavor: f, nominalQuota: {` + amounts + `}}]` }
	for name, c := range map[string]struct {
		// earlier is a spec whose objects exist.
		spec, earlier string
		offline       bool
		want, says    string
	}{
		"no node":           {spec: `flavors: [{name: f, nodeLabels: {pool: b}}]`, want: "FlavorMatchesNoNode spec.flavors[0]", says: "pool=b"},
		"no node offline":   {spec: `flavors: [{name: f, nodeLabels: {pool: b}}]`, offline: true},
		"quota at capacity": {spec: flavor + `, queues: [{name: q, ` + quota("cpu: 8, example.com/credits: 5") + `}]`},
		"quotas add up": {
			spec: flavor + `, queues: [{name: q, ` + quota("cpu: 5") + `}], cohorts: [{name: c, ` + quota("cpu: 4") + `}]`,
			want: "QuotaExceedsCapacity spec.flavors[0]", says: "cpu 9 against 8",
		},
		"typo": {
			spec: `queues: [{name: a, cohortName: research}, {name: b, cohortName: research}, {name: c, cohortName: reserach}]`, offline: true,
			want: "CohortLooksMistyped spec.queues[2].cohortName", says: "resembles cohort research",
		},
		"typo in the default cohort": {
			spec: `cohorts: [{name: research}], queueDefaults: {cohortName: reserch}, queues: [{name: a}, {name: b}]`, offline: true,
			want: "CohortLooksMistyped spec.queueDefaults.cohortName", says: "resembles cohort research, which has no member",
		},
		"like cohorts that both have members": {
			spec: `cohorts: [{name: research}], queueDefaults: {cohortName: reserch}, queues: [{name: a}, {name: b}, {name: c, cohortName: research}]`,
		},
		"no node has a level": {
			spec: `topologies: [{name: t, levels: [{nodeLabel: pool}, {nodeLabel: rak}, {nodeLabel: kubernetes.io/hostname}]}], flavors: [{name: f, nodeLabels: {pool: a}, topologyName: t}]`,
			want: "FlavorMatchesNoNode spec.flavors[0]", says: "label rak",
		},
		"typo of a declared cohort": {spec: `cohorts: [{name: org}, {name: c, parentName: orgs}]`, want: "CohortLooksMistyped spec.cohorts[1].parentName"},
		"declared on purpose":       {spec: `cohorts: [{name: org}, {name: orgs}], queues: [{name: a, cohortName: orgs}]`},
		"a series of cohorts": {
			spec: `queues: [{name: a, cohortName: team-a}, {name: b, cohortName: team-b}, {name: c, cohortName: pool1}, {name: d, cohortName: pool2}]`,
		},
		"awaited":   {spec: `queues: [{name: q, localQueues: [{namespace: later}]}]`, want: "NamespaceAwaited spec.queues[0].localQueues[0]", says: "later"},
		"unmanaged": {spec: `queues: [{name: q, localQueues: [{namespace: kube-system}]}]`, want: "NamespaceNotManaged spec.queues[0].localQueues[0]"},
		"unselected": {
			spec: `queues: [{name: q, namespaceSelector: {matchLabels: {a: b}}, localQueues: [{namespace: ns}]}]`,
			want: "NamespaceNotSelected spec.queues[0].localQueues[0]",
		},
		"claimed twice": {
			spec: `queues: [{name: p, namespaceSelector: {}, localQueues: [{name: a}]}, {name: q, namespaceSelector: {}, localQueues: [{name: a}]}]`,
			want: "LocalQueueClaimedTwice spec.queues[1].localQueues[0]", says: "p and q",
		},
		"default by the queue's name": {spec: `queues: [{name: default, localQueues: [{namespace: ns}]}]`, want: "DefaultLocalQueue spec.queues[0].localQueues[0]"},
		"longest names":               {spec: `queues: [{name: ` + longest + `a, localQueues: [{namespace: ns, name: ` + longest + `}]}], workloadPriorityClasses: [{name: ` + longest + `}]`},
		"long LocalQueue": {
			spec: `queues: [{name: ` + longest + `a, localQueues: [{namespace: ns}]}]`, offline: true,
			want: "NameTooLongForLabel spec.queues[0].localQueues[0]", says: "64 characters",
		},
		"long class": {spec: `workloadPriorityClasses: [{name: ` + longest + `a}]`, want: "NameTooLongForLabel spec.workloadPriorityClasses[0]"},
		"open KueueViz": {
			spec: `install: {version: 0.19.1, kueueViz: {access: Ingress, auth: Disabled, ` + ingress + `}}`,
			want: "KueueVizUnauthenticated spec.install.kueueViz.auth", says: "b.example",
		},
		"guarded KueueViz":   {spec: `install: {version: 0.19.1, kueueViz: {access: Ingress, ` + ingress + `}}`},
		"forwarded KueueViz": {spec: `install: {version: 0.19.1, kueueViz: {auth: Disabled}}`},
		"renamed queue":      {earlier: `queues: [{name: old, ` + quota("cpu: 8") + `}]`, spec: `flavors: [{name: f}], queues: [{name: new, ` + quota("cpu: 8") + `}]`},
		"removed queue":      {earlier: `queues: [{name: old, ` + quota("cpu: 1") + `}]`},
	} {
		t.Run(name, func(t *testing.T) {
			var state *cluster.State
			if !c.offline {
				state = clustertest.State(clustertest.Node("1", "pool", "a", "node-role.kubernetes.io/control-plane", ""), clustertest.Namespace("ns", nil), clustertest.Namespace("kube-system", nil))
				clustertest.Apply(state, queues.Render(clustertest.Stack(t, "s", "{"+c.earlier+"}"), queues.Facts{}).Objects()...)
			}
			stack := clustertest.Stack(t, "s", "{"+c.spec+"}")
			var got []string
			for _, finding := range findings.Check(stack, queues.Render(stack, queues.FactsOf(state)), state, application.KueueSettings(stack.Spec.Install)) {
				got = append(got, fmt.Sprint(finding.Reason, " ", finding.Path))
				if !strings.Contains(finding.Message, c.says) || finding.Cure == "" {
					t.Errorf("got %+v, want a cure and a message with %q", finding.Finding, c.says)
				}
			}
			if diff := cmp.Diff(c.want, strings.Join(got, "\n")); diff != "" {
				t.Error(diff)
			}
		})
	}
}
