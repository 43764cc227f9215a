package diagnose_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/plugin/lint"
	"github.com/kueuestack/kueuestack/internal/plugin/manifest"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// teams returns a stack whose queue small has some fields, beside a queue that has only the defaults.
func teams(t *testing.T, defaults, own string) *v1alpha1.KueueStack {
	t.Helper()
	stack := ct.Stack(t, "teams", `{flavors: [{name: default}, {name: spot}], queueDefaults: {`+defaults+`}, queues: [
	  {name: sibling, localQueues: [{namespace: theirs}]}, {name: small, localQueues: [{namespace: ours}], `+own+`}]}`)
	stack.TypeMeta = metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.KueueStackKind}
	return stack
}

func keptBy(stack *v1alpha1.KueueStack, jobs objects) *cluster.State {
	state := tenant(append(objects{stack}, jobs...)...)
	ct.Apply(state, queues.Render(stack, queues.FactsOf(state)).Objects()...)
	return state
}

func TestPatchesChangeTheQueueAndNotTheDefaults(t *testing.T) {
	const (
		two     = `quotas: [{flavor: default, nominalQuota: {cpu: 2}}]`
		limited = `cohortName: org, quotas: [{flavor: default, nominalQuota: {cpu: 2}, borrowingLimit: {cpu: 0}}]`
		checked = two + `, admissionChecksStrategy: {admissionChecks: [{name: absent}]}`
	)
	for name, c := range map[string]struct {
		defaults, own string
		jobs          objects
		reason        string
	}{
		"inherited quota":            {two, ``, objects{subject(3, "cpu=1")}, "ExceedsMaxQuota"},
		"beside a flavor of its own": {two, `quotas: [{flavor: spot, nominalQuota: {memory: 1Gi}}]`, objects{subject(3, "cpu=1")}, "ExceedsMaxQuota"},
		"two resources":              {`quotas: [{flavor: default, nominalQuota: {cpu: 2, memory: 2}}]`, ``, objects{subject(3, "cpu=1 memory=1")}, "ExceedsMaxQuota"},
		"inherited limit":            {limited, ``, objects{subject(3, "cpu=1")}, "ExceedsMaxQuota"},
		"limit over own quota":       {limited, `quotas: [{flavor: default, nominalQuota: {cpu: 1}}]`, objects{subject(3, "cpu=1")}, "ExceedsMaxQuota"},
		"resource in two flavors":    {`quotas: [{flavor: default, nominalQuota: {cpu: 2}}, {flavor: spot, nominalQuota: {cpu: 2}}]`, ``, objects{subject(1, "cpu=1 example.com/gpu=1")}, "ResourceNotCovered"},
		"inherited stop":             {two + `, stopPolicy: Hold`, ``, objects{subject(1, "cpu=1")}, "ClusterQueueStopped"},
		"stop over a stop":           {two + `, stopPolicy: Hold`, `stopPolicy: HoldAndDrain`, objects{subject(1, "cpu=1")}, "ClusterQueueStopped"},
		"inherited order":            {two + `, queueingStrategy: StrictFIFO`, ``, objects{subject(1, "cpu=1"), otherTenant("small", 3)}, "BehindQueueHead"},
		"inherited check":            {checked, ``, objects{subject(1, "cpu=1")}, "AdmissionCheckInactive"},
		"own check over a default":   {checked, `admissionChecksStrategy: {admissionChecks: [{name: gone}]}`, objects{subject(1, "cpu=1")}, "AdmissionCheckInactive"},
		"inherited selector":         {two + `, namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: theirs}}`, ``, objects{subject(1, "cpu=1")}, "NamespaceNotSelected"},
		"inherited missing flavor":   {`quotas: [{flavor: default, nominalQuota: {cpu: 2}}, {flavor: nowhere, nominalQuota: {cpu: 2}}]`, ``, objects{subject(1, "cpu=1")}, "FlavorNotFound"},
	} {
		t.Run(name, func(t *testing.T) {
			stack := teams(t, c.defaults, c.own)
			if c.reason == v1alpha1.ReasonBehindQueueHead {
				stack.Spec.Queues[1].NamespaceSelector = &v1alpha1.LabelSelector{}
			}
			result, member := diagnoseSubject(t, keptBy(stack, c.jobs))
			before := result.Explain(member)
			patch := firstPatch(before.Fixes)
			if before.Reason != c.reason || patch == nil || patch.Target.Kind != v1alpha1.KueueStackKind {
				t.Fatalf("got %s: %s %+v", before.Reason, before.Message, before.Fixes)
			}
			after := patched(t, stack, patch).(*v1alpha1.KueueStack)
			if !cmp.Equal(stack.Spec.QueueDefaults, after.Spec.QueueDefaults) || !cmp.Equal(stack.Spec.Queues[0], after.Spec.Queues[0]) {
				t.Errorf("%s changes more than the queue", patch.Body)
			}
			text, _ := json.Marshal(after)
			written, err := manifest.Parse("stack", text)
			if err == nil {
				_, err = lint.Stacks(written)
			}
			if err != nil {
				t.Errorf("after %s: %v", patch.Body, err)
			}
			if result, member := diagnoseSubject(t, keptBy(after, c.jobs)); member.Reason() != v1alpha1.ReasonPendingEvaluation {
				t.Errorf("after %s: %s", patch.Body, result.Explain(member).Message)
			}
		})
	}
}

func TestATypoInTheDefaultsHasNoPatchForTheQueue(t *testing.T) {
	result, member := diagnoseSubject(t, keptBy(teams(t, `quotas: [{flavor: defaultt, nominalQuota: {cpu: 2}}]`, ``), objects{subject(1, "cpu=1")}))
	fixes := result.Explain(member).Fixes
	if wantText(t, fixes[0].Summary, "to default", "from queueDefaults"); firstPatch(fixes) != nil {
		t.Errorf("got a patch: %+v", firstPatch(fixes))
	}
}

func TestAJobIsNotCalledShutOutUnlessItIsKnownToHaveNoWorkload(t *testing.T) {
	state := keptBy(teams(t, `closed: true`, ``), objects{subjectJob(true, map[string]string{cluster.QueueLabel: "small"})})
	result, member := diagnoseSubject(t, state)
	got := result.Explain(member)
	if got.Reason != v1alpha1.ReasonQueueClosed {
		t.Fatalf("got %s: %s", got.Reason, got.Message)
	}
	reopened := patched(t, state.Stacks["teams"], firstPatch(got.Fixes)).(*v1alpha1.KueueStack)
	if closed := queues.Render(reopened, queues.Facts{}).Closed; len(closed) != 1 || closed[0].Name != "sibling" {
		t.Errorf("after the fix, these are closed: %v", closed)
	}
	state.SetAccess(cluster.KindWorkload, cluster.Forbidden)
	if _, member := diagnoseSubject(t, state); member.Outlook() == v1alpha1.OutlookBlocked {
		t.Errorf("got %s without a look at the Workloads", member.Reason())
	}
}
