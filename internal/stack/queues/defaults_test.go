package queues_test

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/randfill"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

func TestAQueueInheritsEachFieldButItsNameAndLocalQueues(t *testing.T) {
	var defaults v1alpha1.QueueDefaults
	randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(func(text *string, _ randfill.Continue) { *text = "set" }).Fill(&defaults)
	got := reflect.ValueOf(defaults.Apply(v1alpha1.Queue{}))
	for field, value := range got.Fields() {
		want := reflect.ValueOf(defaults).FieldByName(field.Name)
		if own := field.Name == "Name" || field.Name == "LocalQueues"; own == want.IsValid() {
			t.Errorf("%s is in queueDefaults: %t", field.Name, want.IsValid())
		} else if !own && !reflect.DeepEqual(want.Interface(), value.Interface()) {
			t.Errorf("%s is not inherited", field.Name)
		}
	}
}

func TestAQueueWithDefaultsRendersAsIfItWereWrittenOut(t *testing.T) {
	const tryAll = `flavorFungibility: {whenCanBorrow: TryNextFlavor, preference: BorrowingOverPreemption}`
	const borrows = `preemption: {reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}}`
	for _, c := range []struct{ defaults, own, whole string }{
		{`cohortName: a, stopPolicy: Hold, labels: {x: a, z: a}`, `stopPolicy: None, labels: {x: b}`, `cohortName: a, stopPolicy: None, labels: {x: b, z: a}`},
		{
			`quotas: [{flavor: a, nominalQuota: {cpu: 0, gpu: 0}}, {flavor: b, nominalQuota: {cpu: 0, gpu: 0}, borrowingLimit: {gpu: 4}}]`,
			`quotas: [{flavor: c, nominalQuota: {cpu: 3, gpu: 3}}, {flavor: b, nominalQuota: {gpu: 2}}]`,
			`quotas: [{flavor: a, nominalQuota: {cpu: 0, gpu: 0}}, {flavor: b, nominalQuota: {cpu: 0, gpu: 2}, borrowingLimit: {gpu: 4}}, {flavor: c, nominalQuota: {cpu: 3, gpu: 3}}]`,
		},
		{borrows, `preemption: {withinClusterQueue: LowerPriority}`, `preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}}`},
		{borrows, `preemption: {reclaimWithinCohort: Never}`, `preemption: {reclaimWithinCohort: Never}`},
		{tryAll, `flavorFungibility: {whenCanPreempt: MayStopSearch}`, `flavorFungibility: {whenCanBorrow: TryNextFlavor, whenCanPreempt: MayStopSearch}`},
		{`flavorFungibility: {whenCanPreempt: MayStopSearch}`, tryAll, tryAll},
		{`admissionChecksStrategy: {admissionChecks: [{name: c}]}`, `admissionChecksStrategy: {admissionChecks: []}`, ``},
		{`namespaceSelector: {matchLabels: {a: b}}, fairSharing: {weight: 2}`, `namespaceSelector: {}, fairSharing: {}`, `namespaceSelector: {}, fairSharing: {weight: 2}`},
	} {
		stack := clustertest.Stack(t, "s", `{queueDefaults: {`+c.defaults+`}, queues: [{name: q, `+c.own+`}, {name: other}]}`)
		before := stack.DeepCopy()
		want := clustertest.Stack(t, "s", `{queues: [{name: q, `+c.whole+`}, {name: other, `+c.defaults+`}]}`)
		if diff := cmp.Diff(queues.Render(want, queues.Facts{}).Objects(), queues.Render(stack, queues.Facts{}).Objects()); diff != "" {
			t.Errorf("%s over %s (-want +got):\n%s", c.own, c.defaults, diff)
		}
		if diff := cmp.Diff(before, stack); diff != "" {
			t.Errorf("rendering changed the stack:\n%s", diff)
		}
	}
}

func TestALocalQueueIsClosedByTheNearestEntryThatSays(t *testing.T) {
	stack := clustertest.Stack(t, "s", `{queueDefaults: {closed: true}, queues: [
	  {name: p, localQueues: [{namespace: a, name: inherits}, {namespace: a, name: opened, closed: false}]},
	  {name: q, closed: false, localQueues: [{namespace: a, name: open}, {namespace: a, name: alone, closed: true}]}]}`)
	for lacksPolicy, want := range map[bool][]string{false: {"inherits", "alone"}, true: nil} {
		var got []string
		rendered := queues.Render(stack, queues.Facts{LacksClosePolicy: lacksPolicy})
		for _, local := range rendered.LocalQueues {
			if cluster.IsClosed(local) {
				got = append(got, local.Name)
			}
		}
		if !cmp.Equal(want, got) || len(rendered.Closed) != 2 {
			t.Errorf("policy lacking: %t: %v are marked and %v are to be, want %v", lacksPolicy, got, rendered.Closed, want)
		}
	}
}
