package e2e

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
)

// everyField uses each kind and policy, with quantities that the API server stores in another form.
const everyField = `topologies: [{name: @t, levels: [{nodeLabel: rack}, {nodeLabel: kubernetes.io/hostname}]}],
  flavors: [{name: @f, labels: {a: b}, annotations: {c: d}},
    {name: @tas, topologyName: @t, nodeLabels: {pool: tas}, nodeTaints: [{key: a, effect: NoSchedule}], tolerations: [{key: a}]}],
  workloadPriorityClasses: [{name: @p, value: 0, description: lowest}],
  cohorts: [{name: @c, parentName: @org, fairSharing: {}, quotas: [{flavor: @f, nominalQuota: {cpu: 0}, lendingLimit: {cpu: 5}}]}, {name: @org}],
  queues: [{name: @idle, stopPolicy: Hold, admissionChecksStrategy: {admissionChecks: [{name: @check, onFlavors: [@f]}]}, quotas: [{flavor: @f, nominalQuota: {cpu: 0}}]},
    {name: @q, cohortName: @c, queueingStrategy: StrictFIFO, fairSharing: {weight: "1.50"}, admissionScope: {admissionMode: NoAdmissionFairSharing},
    preemption: {reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 0}},
    flavorFungibility: {whenCanBorrow: TryNextFlavor, preference: BorrowingOverPreemption},
    quotas: [{flavor: @f, nominalQuota: {cpu: 12000m, memory: 1024Mi}, borrowingLimit: {cpu: 0}}, {flavor: @tas, nominalQuota: {example.com/gpu: "1e1"}}],
    localQueues: [{namespace: $ns, stopPolicy: None, fairSharing: {weight: 2}}]}]`

func TestSettledStackWritesNothingAndAnEditWritesOneObject(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.declare(everyField)
	p.ready()
	p.WaitStack(p.stack, v1alpha1.ConditionWorkloadsAdmitted, metav1.ConditionTrue, "")
	created := p.objectChanges()
	if unique := slices.Compact(slices.Sorted(slices.Values(created))); len(created) != 9 || len(unique) != 9 {
		t.Errorf("got these writes, want one for each of 9 objects: %q", created)
	}
	p.staysQuiet(p.changes(), p.changes)

	p.declare(everyField, "12000m", "12", "1024Mi", "1Gi")
	p.ready()
	p.declare(everyField, "12000m", "13")
	p.ready()
	if diff := cmp.Diff(append(created, "patch clusterqueues @q"), p.objectChanges()); diff != "" {
		t.Errorf("writes (-want +got):\n%s", diff)
	}
}

func TestReadyHoldsWhileARaisedQuotaStartsAJob(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.declare(oneQueue)
	readySince := func() metav1.Time {
		return meta.FindStatusCondition(p.ready().Status.Conditions, v1alpha1.ConditionReady).LastTransitionTime
	}
	before := readySince()
	jobs := p.fill()
	p.declare(oneQueue, "cpu: 1", "cpu: 2")
	p.WaitStarted(jobs.waiting)
	if after := readySince(); !after.Equal(&before) {
		t.Errorf("Ready has been True since %s, want since %s", after, before)
	}
}

func TestDriftIsPutBackAndOmittedFieldsAreLeftAlone(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.declare(oneQueue, "name: @q", "name: @q, cohortName: @c")
	p.ready()
	jobs := p.fill()

	queue := p.clusterQueue("@q")
	p.Update(queue, func() {
		queue.Labels["theirs"], queue.Spec.QueueingStrategy = "x", kueue.StrictFIFO
		queue.Spec.ResourceGroups[0].Flavors[0].Resources[0].NominalQuota = resource.MustParse("1500m")
	})
	p.awaitQuota("@q", "1")
	local := p.localQueue("batch")
	p.Delete(local)
	p.awaitField(local, "clusterQueue", func() any { return local.Spec.ClusterQueue }, "@q")

	p.declare(oneQueue)
	p.ready()
	queue = p.clusterQueue("@q")
	p.Get(queue)
	if queue.Spec.CohortName != "" || queue.Spec.QueueingStrategy != kueue.StrictFIFO || queue.Labels["theirs"] != "x" || len(queue.OwnerReferences) > 0 {
		t.Errorf("want no cohort, no owner, and the strategy and label that were set by hand; got %+v", queue)
	}
	jobs.drain()
}

func TestInvalidStackChangesNothing(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.declare(oneQueue + `, workloadPriorityClasses: [{name: @unused, value: 1}]`)
	p.ready()
	jobs, before := p.fill(), p.objectChanges()

	p.declare(`flavors: [{name: @new}], queues: [{name: @q, quotas: [{flavor: @f, nominalQuota: {cpu: 5, memory: 1Gi}}, {flavor: @new, nominalQuota: {cpu: 1}}]}]`)
	if stack := p.stalled(v1alpha1.ReasonInvalidSpec, "add {memory: 0} to the nominalQuota of @new"); len(stack.Status.Retiring) > 0 {
		t.Errorf("an invalid stack retires %v", stack.Status.Retiring)
	}
	p.staysQuiet(before, p.objectChanges)
	jobs.drain()

	p.declare(oneQueue)
	p.ready()
}

func TestSuspendHoldsEveryChange(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.declare(oneQueue + `, cohorts: [{name: @unused}]`)
	p.ready()
	jobs, before := p.fill(), p.objectChanges()

	p.declare(oneQueue+`, suspend: true`, "cpu: 1", "cpu: 2")
	p.reconciling(v1alpha1.ReasonSuspended, "ClusterQueue @q")
	p.WaitStack(p.stack, v1alpha1.ConditionWorkloadsAdmitted, metav1.ConditionFalse, "WaitingForQuota")
	p.staysQuiet(before, p.objectChanges)

	p.declare(oneQueue, "cpu: 1", "cpu: 2")
	p.WaitStarted(jobs.waiting)
	p.WaitGone(&kueue.Cohort{ObjectMeta: metav1.ObjectMeta{Name: p.expand("@unused")}})
}

func TestInactiveQueueIsNamedAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.declare(oneQueue, "queues: [", "queues: [{name: @broken, quotas: [{flavor: @absent, nominalQuota: {cpu: 1}}]}, ")
	p.reconciling(v1alpha1.ReasonQueueInactive, "ClusterQueue @broken is inactive (FlavorNotFound)")
	p.fill().drain()
	p.byHand(`kind: ResourceFlavor, metadata: {name: @absent}`)
	p.ready()
}

func TestLocalQueuesFollowNamespaces(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	p.declare(oneQueue, "localQueues: [{namespace: $ns, name: batch}]", "namespaceSelector: {matchLabels: {team: @ml}}, localQueues: [{name: batch}]")
	p.ready()

	namespace, local := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.ns}}, p.localQueue("batch")
	p.Update(namespace, func() { namespace.Labels["team"] = p.expand("@ml") })
	p.awaitField(local, "clusterQueue", func() any { return local.Spec.ClusterQueue }, "@q")
	job := harness.Job(p.ns, "job", "batch")
	p.Create(job)
	p.WaitStarted(job)

	p.Update(namespace, func() { delete(namespace.Labels, "team") })
	p.awaitRetiring("batch")
	p.Finish(job)
	p.WaitGone(local)
}

func TestRefusedWriteIsReportedAndRetried(t *testing.T) {
	t.Parallel()
	p := newPlatform(t)
	quota := &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.ns, Name: "no-queues"},
		Spec:       corev1.ResourceQuotaSpec{Hard: harness.Resources("count/localqueues.kueue.x-k8s.io", "0")},
	}
	p.Create(quota)
	p.Eventually("the ResourceQuota to be in force", func() error {
		if p.Get(quota); len(quota.Status.Hard) == 0 {
			return errors.New("it has no status")
		}
		return nil
	})
	other := p.Namespace(nil)
	p.declare(oneQueue, "localQueues: [", "localQueues: [{namespace: "+other+"}, ")
	p.reconciling(v1alpha1.ReasonApplyFailed, "LocalQueue $ns/batch could not be written")
	p.Get(&kueue.LocalQueue{ObjectMeta: metav1.ObjectMeta{Namespace: other, Name: p.expand("@q")}})

	p.Delete(quota)
	if ready := meta.FindStatusCondition(p.ready().Status.Conditions, v1alpha1.ConditionQueuesReady); !strings.Contains(ready.Message, "LocalQueues: 2") {
		t.Errorf("QueuesReady says %q, want 2 LocalQueues", ready.Message)
	}
}
