package validate_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"
	"sigs.k8s.io/kueue/pkg/webhooks"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
	"github.com/kueuestack/kueuestack/internal/stack/validate"
)

// The flag, given on the command line, still chooses other cases.
func init() { _ = flag.Set("rapid.seed", "1") }

func repeat(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

func withQuotas(quotas string) string {
	return `{queues: [{name: q, cohortName: c, quotas: [` + quotas + `]}]}`
}

func withDefaults(defaults, own string) string {
	return `{queueDefaults: {` + defaults + `}, queues: [{name: p}, {name: q, ` + own + `}]}`
}

func TestEachFaultNamesItsFieldAndCure(t *testing.T) {
	const (
		quotas     = "spec.queues[0].quotas"
		two        = `quotas: [{flavor: a, nominalQuota: {cpu: 0}}, {flavor: b, nominalQuota: {cpu: 0}}]`
		concurrent = `concurrentAdmissionPolicy: {migration: {mode: RetainFirstAdmission}}`
	)
	for _, c := range []struct{ spec, field, says string }{
		{withQuotas(`{flavor: a, nominalQuota: {cpu: 1, gpu: 1}}, {flavor: b, nominalQuota: {cpu: 1}}`), quotas + "[1].nominalQuota", "add {gpu: 0} to the nominalQuota of b"},
		{withQuotas(`{flavor: a, nominalQuota: {cpu: 1}}, {flavor: b, fromNodes: {resources: [cpu, gpu]}}`), quotas + "[1].nominalQuota", "add {gpu: 0} to the nominalQuota of a"},
		{withQuotas(`{flavor: a, nominalQuota: {cpu: 1}}, {flavor: a, nominalQuota: {gpu: 1}}`), quotas + "[1].flavor", "in one entry"},
		{withQuotas(`{flavor: a}`), quotas + "[0].nominalQuota", "at least one resource"},
		{withQuotas(`{flavor: a, nominalQuota: {cpu: -1}}`), quotas + "[0].nominalQuota[cpu]", "0 or more"},
		{withQuotas(`{flavor: a, nominalQuota: {"a b": 1}}`), quotas + "[0].nominalQuota[a b]", "alphanumeric"},
		{withQuotas(`{flavor: a, nominalQuota: {cpu: 1}, borrowingLimit: {gpu: 1}}`), quotas + "[0].borrowingLimit[gpu]", `add "gpu: 0"`},
		{withQuotas(`{flavor: a, nominalQuota: {cpu: 1}, lendingLimit: {cpu: 1001m}}`), quotas + "[0].lendingLimit[cpu]", "nominalQuota of 1"},
		{withQuotas(`{flavor: a, fromNodes: {resources: [cpu]}, lendingLimit: {cpu: 1}}`), quotas + "[0].lendingLimit[cpu]", "nominalQuota of 0"},
		{withQuotas(repeat(65, `{flavor: f%d, nominalQuota: {cpu: 1}}`)), quotas, "65 flavors"},
		{withQuotas(repeat(17, `{flavor: f%[1]d, nominalQuota: {r%[1]d: 1}}`)), quotas, "17 different lists"},
		{withQuotas(repeat(57, `{flavor: f%d, nominalQuota: {`+repeat(9, "r%d: 1")+`}}`)), quotas, "513 pairs"},
		{withQuotas(`{flavor: a, nominalQuota: {` + repeat(64, "r%d: 1") + `}, fromNodes: {resources: [cpu]}}`), quotas, "65 resources"},
		{withQuotas(repeat(5, `{flavor: f%[1]d, nominalQuota: {`+repeat(52, "r%%[1]d-%d: 1")+`}}`)), quotas, "260 resources"},
		{`{queues: [{name: q, fairSharing: {weight: 1n}}]}`, "spec.queues[0].fairSharing.weight", "above 1n"},
		{`{queues: [{name: q, localQueues: [{namespace: a, fairSharing: {weight: -1}}]}]}`, "spec.queues[0].localQueues[0].fairSharing.weight", "use 0"},
		{`{queues: [{name: q, namespaceSelector: {matchExpressions: [{key: a, operator: In}]}}]}`, "spec.queues[0].namespaceSelector.matchExpressions[0].values", "must be specified"},
		{`{queues: [{name: q, admissionChecksStrategy: {admissionChecks: [{name: c, onFlavors: [f]}]}}]}`, "spec.queues[0].admissionChecksStrategy.admissionChecks[0].onFlavors[0]", "add it to quotas"},
		{`{queues: [{name: p, localQueues: [{namespace: a, name: q}]}, {name: q, localQueues: [{namespace: a}]}]}`, "spec.queues[1].localQueues[0]", "spec.queues[0].localQueues[0] is the same"},
		{`{queues: [{name: q, namespaceSelector: {}, localQueues: [{}, {name: q}]}]}`, "spec.queues[0].localQueues[1]", "is the same"},
		{`{queues: [{name: q, labels: {kueuestack.io/stack: other}}]}`, "spec.queues[0].labels[kueuestack.io/stack]", "remove this one"},
		{withDefaults(`quotas: [{flavor: a, nominalQuota: {cpu: -1}}]`, `quotas: [{flavor: a, nominalQuota: {gpu: 1}}]`), "spec.queueDefaults.quotas[0].nominalQuota[cpu]", "(in queue p and q)"},
		{withDefaults(two, `quotas: [{flavor: b, nominalQuota: {cpu: -1}}]`), "spec.queues[1].quotas[0].nominalQuota[cpu]", "0 or more"},
		{withDefaults(two, `quotas: [{flavor: b}, {flavor: c, nominalQuota: {cpu: 1, gpu: 1}}]`), "spec.queues[1].quotas[1].nominalQuota", "add {gpu: 0} to the nominalQuota of a, b"},
		{withDefaults(two, `quotas: [{flavor: a, nominalQuota: {cpus: 1}}]`), "spec.queues[1].quotas[0]", "if cpus is a typo, write cpu"},
		{withDefaults(`quotas: [{flavor: a, nominalQuota: {cpu: 0, x.io/gpu: 0}}, {flavor: b, nominalQuota: {cpu: 0, x.io/gpu: 0}}]`, `quotas: [{flavor: a, nominalQuota: {gpu: 1}}]`),
			"spec.queues[1].quotas[0]", "if gpu is a typo, write x.io/gpu"},
		{withDefaults(two, `quotas: [{flavor: b}, {flavor: a, fromNodes: {resources: [memory]}}]`), "spec.queues[1].quotas[1]", "add {memory: 0} to the nominalQuota of b"},
		{withDefaults(`quotas: [{flavor: h100, nominalQuota: {cpu: 0, gpu: 0}}]`, `quotas: [{flavor: h10, nominalQuota: {gpu: 1}}]`),
			"spec.queues[1].quotas[0].nominalQuota", "if h10 is a typo, write h100"},
		{withDefaults(two, `quotas: [{flavor: b}, {flavor: b, nominalQuota: {cpu: 1}}]`), "spec.queues[1].quotas[1].flavor", "in one entry"},
		{withDefaults(`cohortName: c, quotas: [{flavor: a, nominalQuota: {cpu: 2}, lendingLimit: {cpu: 2}}]`, `quotas: [{flavor: a, nominalQuota: {cpu: 1}}]`),
			"spec.queueDefaults.quotas[0].lendingLimit[cpu]", "(in queue q)"},
		{withDefaults(`quotas: [{flavor: a, nominalQuota: {cpu: 2}, borrowingLimit: {cpu: 2}}]`, `cohortName: c`), "spec.queueDefaults.quotas[0].borrowingLimit", "set cohortName, or remove the limit (in queue p)"},
		{withDefaults(`labels: {kueuestack.io/closed: "true"}`, `labels: {a: b}`), "spec.queueDefaults.labels[kueuestack.io/closed]", "remove this one"},
		{withDefaults(`admissionChecksStrategy: {admissionChecks: [{name: c, onFlavors: [a]}]}`, two), "spec.queueDefaults.admissionChecksStrategy.admissionChecks[0].onFlavors[0]", "(in queue p)"},
		{`{queueDefaults: {annotations: {a: ` + strings.Repeat("x", 5000) + `}}, queues: [` + repeat(1000, `{name: q%d}`) + `]}`, "spec.queueDefaults", "limit is 4096 KiB"},
		{`{queues: [{name: q, ` + concurrent + `}]}`, "spec.queues[0].concurrentAdmissionPolicy", "exactly one resource group"},
		{withDefaults(two+`, `+concurrent, `queueingStrategy: StrictFIFO`), "spec.queueDefaults.concurrentAdmissionPolicy", "BestEffortFIFO, or remove the policy (in queue q)"},
		{`{install: {version: 0.17.8}, queues: [{name: q, ` + two + `, ` + concurrent + `}]}`, "spec.queues[0].concurrentAdmissionPolicy", "from 0.18"},
		{`{install: {version: 0.19.1}, queues: [{name: q, quotas: [` + repeat(17, `{flavor: f%d, nominalQuota: {cpu: 1}}`) + `], ` + concurrent + `}]}`,
			"spec.queues[0].concurrentAdmissionPolicy", "allows 16"},
		{withDefaults(two, `concurrentAdmissionPolicy: {migration: {mode: TryPreferredFlavors, constraints: {lastAcceptableFlavorName: c}}}`),
			"spec.queues[1].concurrentAdmissionPolicy.migration.constraints.lastAcceptableFlavorName", "no quota of this flavor"},
		{`{workloadPriorityClasses: [{name: p, value: 1, annotations: {"a b": c}}]}`, "spec.workloadPriorityClasses[0].annotations", "alphanumeric"},
		{`{cohorts: [{name: c, parentName: b}, {name: b, parentName: a}, {name: a, parentName: b}]}`, "spec.cohorts[2].parentName", "a → b → a"},
		{`{flavors: [{name: f, nodeLabels: {"/": a}}]}`, "spec.flavors[0].nodeLabels", "must be non-empty"},
		{`{flavors: [{name: f, nodeTaints: [{key: a, effect: NoSchedule}, {key: a, value: b, effect: NoSchedule}]}]}`, "spec.flavors[0].nodeTaints[1]", "keep one"},
		{`{flavors: [{name: f, tolerations: [{value: a}]}]}`, "spec.flavors[0].tolerations[0].key", "operator: Exists"},
		{`{flavors: [{name: f, tolerations: [{key: a, operator: Exists, value: a}]}]}`, "spec.flavors[0].tolerations[0].value", "takes no value"},
		{`{flavors: [{name: f, tolerations: [{key: a, tolerationSeconds: 1}]}]}`, "spec.flavors[0].tolerations[0].tolerationSeconds", "NoExecute"},
		{`{flavorDiscovery: {groupBy: [a], nodeSelector: {` + repeat(8, "k%d: v") + `}}}`, "spec.flavorDiscovery", "9 labels"},
		{`{topologies: [{name: t, levels: [{nodeLabel: a}, {nodeLabel: a}]}]}`, "spec.topologies[0].levels[1].nodeLabel", "each once"},
		{`{topologies: [{name: t, levels: [{nodeLabel: kubernetes.io/hostname}, {nodeLabel: a}]}]}`, "spec.topologies[0].levels[0].nodeLabel", "last level"},
		{`{install: {version: 0.19.1, config: {featureGates: {A: true}}}}`, "spec.install.config.featureGates", "featureGates"},
	} {
		faults := validate.Stack(clustertest.Stack(t, "s", c.spec))
		if len(faults) == 0 || !strings.Contains(faults.ToAggregate().Error(), c.says) {
			t.Errorf("%.120s: got %v, want a fault that says %q", c.spec, faults, c.says)
		}
		for _, fault := range faults {
			if fault.Field != c.field {
				t.Errorf("%.120s: got %v, want faults only at %s", c.spec, fault, c.field)
			}
		}
	}
}

func TestWhatKueueAllowsIsValid(t *testing.T) {
	for _, spec := range []string{
		`{}`,
		withQuotas(repeat(64, `{flavor: f%d, nominalQuota: {`+repeat(8, "r%d: 0")+`}}`)),
		`{cohorts: [{name: c, quotas: [` + repeat(57, `{flavor: f%d, nominalQuota: {`+repeat(9, "r%d: 1")+`}}`) + `]}]}`,
		`{cohorts: [{name: c, quotas: [` + repeat(5, `{flavor: f%[1]d, nominalQuota: {`+repeat(52, "r%%[1]d-%d: 1")+`}}`) + `]}]}`,
		`{cohorts: [{name: c, parentName: p, quotas: [{flavor: f, nominalQuota: {cpu: 0}, lendingLimit: {cpu: 5}}], fairSharing: {weight: 0}}]}`,
		`{queues: [{name: p, namespaceSelector: {}, localQueues: [{name: a}, {name: a, namespace: ns}]}, {name: q, namespaceSelector: {}, localQueues: [{name: a}]}]}`,
		`{flavors: [{name: f, tolerations: [{operator: Exists}], nodeTaints: [{key: a, effect: NoSchedule}, {key: a, effect: NoExecute}]}]}`,
	} {
		if faults := validate.Stack(clustertest.Stack(t, "s", spec)); len(faults) > 0 {
			t.Errorf("%.120s: %v", spec, faults)
		}
	}
}

func TestKueuesWebhookAcceptsWhateverIsValid(t *testing.T) {
	amount := rapid.Map(rapid.SampledFrom([]string{"0", "1", "1", "1500m", "2Gi", "-1"}), resource.MustParse)
	amounts := func(most int) *rapid.Generator[map[corev1.ResourceName]resource.Quantity] {
		return rapid.MapOfN(rapid.SampledFrom([]corev1.ResourceName{"cpu", "memory", "example.com/gpu"}), amount, 0, most)
	}
	quota := rapid.Custom(func(t *rapid.T) v1alpha1.Quota {
		return v1alpha1.Quota{
			Flavor:         rapid.StringMatching(`[a-e]`).Draw(t, "flavor"),
			NominalQuota:   amounts(3).Draw(t, "nominal"),
			BorrowingLimit: amounts(1).Draw(t, "borrowing"),
			LendingLimit:   amounts(1).Draw(t, "lending"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		// Quotas are added while the stack stays valid, so that every run ends on a valid one.
		stack := &v1alpha1.KueueStack{Spec: v1alpha1.KueueStackSpec{Queues: []v1alpha1.Queue{{Name: "q"}}}}
		stack.Spec.QueueDefaults = &v1alpha1.QueueDefaults{}
		stack.Spec.Queues[0].CohortName = rapid.SampledFrom([]string{"c", "c", ""}).Draw(t, "cohort")
		for _, next := range rapid.SliceOfN(quota, 30, 30).Draw(t, "quotas") {
			list := &stack.Spec.Queues[0].Quotas
			if rapid.Bool().Draw(t, "inherited") {
				list = &stack.Spec.QueueDefaults.Quotas
			}
			if *list = append(*list, next); len(validate.Stack(stack)) > 0 {
				*list = (*list)[:len(*list)-1]
			}
		}
		if faults := webhooks.ValidateClusterQueue(queues.Render(stack, queues.Facts{}).ClusterQueues[0]); len(faults) > 0 {
			t.Fatalf("Kueue refuses a valid stack: %v", faults)
		}
	})
}
