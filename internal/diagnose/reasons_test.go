package diagnose_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/accounting"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

type reasonCase struct {
	name    string
	objects objects
	// want is the outlook and the reason.
	want string
	says []string
}

func submissionCases() []reasonCase {
	queued := map[string]string{cluster.QueueLabel: "small"}
	groupPod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "ours", Name: "subject", UID: "pod",
			Labels:      map[string]string{cluster.QueueLabel: "small", cluster.PodGroupLabel: "ring"},
			Annotations: map[string]string{cluster.PodGroupSizeAnnotation: "3"},
		},
		Spec:   corev1.PodSpec{SchedulingGates: []corev1.PodSchedulingGate{{Name: cluster.AdmissionSchedulingGate}}},
		Status: corev1.PodStatus{Phase: corev1.PodPending},
	}
	return []reasonCase{
		{"no label", objects{subjectJob(true, nil)}, "Blocked NotQueued", []string{cluster.QueueLabel, "LocalQueue small"}},
		{"namespace left out", objects{subjectJob(true, queued), ct.Config("managedJobsNamespaceSelector: {matchLabels: {batch: on-here}}")},
			"Blocked NamespaceNotManaged", []string{"managedJobsNamespaceSelector", "no label batch"}},
		{"kind left out", objects{subjectJob(true, queued), ct.Config("integrations: {frameworks: [pod]}")}, "Blocked IntegrationDisabled", []string{"batch/job"}},
		{"closed queue", objects{subjectJob(true, queued), ct.LocalQueue("ours", "spare"),
			ct.With(ct.LocalQueue("ours", "small"), func(q *kueue.LocalQueue) { q.Labels = map[string]string{v1alpha1.ClosedLabel: "true"} })},
			"Blocked QueueClosed", []string{"LocalQueue small is closed", "offers LocalQueue spare"}},
		{"missing workload class", objects{subjectJob(true, map[string]string{cluster.QueueLabel: "small", cluster.PriorityClassLabel: "urgnet"})},
			"Blocked PriorityClassNotFound", []string{"WorkloadPriorityClass urgnet"}},
		{"missing pod class", objects{ct.With(subjectJob(true, queued), func(j *batchv1.Job) { j.Spec.Template.Spec.PriorityClassName = "high" })},
			"Blocked PriorityClassNotFound", []string{"PriorityClass high"}},
		{"part of a pod group", objects{groupPod, ct.Config("integrations: {frameworks: [deployment]}")}, "Waiting PodGroupIncomplete", []string{"1 of its 3 pods"}},
		{"no Workload for no reason", objects{subjectJob(true, queued)}, "Waiting Unknown", nil},
		{"no Workload yet", objects{ct.With(subjectJob(true, queued), func(j *batchv1.Job) { j.CreationTimestamp.Time = now })}, "Waiting PendingEvaluation", nil},
		{"no Workload while Kueue is down", objects{subjectJob(true, queued), ct.Controller(0)}, "Waiting KueueUnavailable", []string{"kueue-controller-manager"}},
	}
}

func withCheck(q *kueue.ClusterQueue) {
	q.Spec.AdmissionChecksStrategy = &kueue.AdmissionChecksStrategy{AdmissionChecks: []kueue.AdmissionCheckStrategyRule{{Name: "budget"}}}
}

func check(created time.Time) *kueue.AdmissionCheck {
	return &kueue.AdmissionCheck{
		ObjectMeta: metav1.ObjectMeta{Name: "budget", CreationTimestamp: metav1.NewTime(created)},
		Spec:       kueue.AdmissionCheckSpec{ControllerName: "example.com/budget"},
	}
}

func limitRange(item corev1.LimitRangeItem) *corev1.LimitRange {
	item.Type = corev1.LimitTypeContainer
	return &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: "ours", Name: "bounds"}, Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}}}
}

func topologyFlavor() *kueue.ResourceFlavor {
	return ct.With(ct.Flavor("default", map[string]string{"pool": "gpu"}), func(f *kueue.ResourceFlavor) { f.Spec.TopologyName = new(kueue.TopologyReference("racks")) })
}

func racks() *kueue.Topology {
	return &kueue.Topology{ObjectMeta: metav1.ObjectMeta{Name: "racks"}, Spec: kueue.TopologySpec{Levels: []kueue.TopologyLevel{{NodeLabel: "rack"}}}}
}

func onlyTheirs(q *kueue.ClusterQueue) {
	q.Spec.NamespaceSelector.MatchLabels = map[string]string{corev1.LabelMetadataName: "theirs"}
}

func queueCases() []reasonCase {
	one := subject(1, "cpu=1")
	inactive := func(w *kueue.Workload) { w.Spec.Active = new(false) }
	timedOut := condition(kueue.WorkloadEvicted, metav1.ConditionTrue, "PodsReadyTimeout", "Exceeded the PodsReady timeout ours/subject")
	return []reasonCase{
		{"mistyped queue", objects{subject(1, "cpu=1", func(w *kueue.Workload) { w.Spec.QueueName = "smal" })}, "Blocked LocalQueueNotFound", []string{"smal.", "nearest that exists is small"}},
		{"dangling LocalQueue", objects{one, ct.With(ct.LocalQueue("ours", "small"), func(q *kueue.LocalQueue) { q.Spec.ClusterQueue = "smol" })},
			"Blocked ClusterQueueNotFound", []string{"smol", "nearest that exists is small"}},
		{"missing flavor", objects{one, ct.ClusterQueue("small", "", ct.Quota("default", "cpu=2"), ct.Quota("gone", "cpu=2"))}, "Blocked FlavorNotFound", []string{"gone"}},
		{"missing topology", objects{one, topologyFlavor()}, "Blocked TopologyNotFound", []string{"racks"}},
		{"missing check", objects{one, ct.With(small("", "cpu=2"), withCheck)}, "Blocked AdmissionCheckInactive", []string{"budget does not exist"}},
		{"check with no controller", objects{one, ct.With(small("", "cpu=2"), withCheck), check(ct.Epoch)}, "Blocked AdmissionCheckInactive", []string{"example.com/budget"}},
		{"check just created", objects{one, ct.With(small("", "cpu=2"), withCheck), check(now)}, "Waiting Unknown", nil},
		{"cycle", objects{one, small("b", "cpu=2"), ct.Cohort("a", "b"), ct.Cohort("b", "a")}, "Blocked CohortCycle", []string{"a → b → a"}},
		{"namespace not named", objects{one, ct.With(small("", "cpu=2"), onlyTheirs)}, "Blocked NamespaceNotSelected", []string{"=theirs", "=ours"}},
		{"no selector", objects{one, ct.With(small("", "cpu=2"), func(q *kueue.ClusterQueue) { q.Spec.NamespaceSelector = nil })}, "Blocked NamespaceNotSelected", []string{"unset"}},
		{"above a LimitRange", objects{one, limitRange(corev1.LimitRangeItem{Max: ct.Resources("cpu=500m")})}, "Blocked InvalidRequests", []string{"max of 500m in LimitRange bounds"}},
		{"above a defaulted limit", objects{one, limitRange(corev1.LimitRangeItem{Default: ct.Resources("cpu=500m")})}, "Blocked InvalidRequests", []string{"limit of 500m"}},
		{"LocalQueue stopped", objects{one, ct.With(ct.LocalQueue("ours", "small"), func(q *kueue.LocalQueue) { q.Spec.StopPolicy = new(kueue.Hold) })}, "Held LocalQueueStopped", []string{"Hold"}},
		{"ClusterQueue stopped", objects{one, ct.With(small("", "cpu=2"), func(q *kueue.ClusterQueue) { q.Spec.StopPolicy = new(kueue.HoldAndDrain) })}, "Held ClusterQueueStopped", []string{"HoldAndDrain"}},
		{"too large leads over stopped", objects{subject(3, "cpu=1"), ct.With(small("", "cpu=2"), func(q *kueue.ClusterQueue) { q.Spec.StopPolicy = new(kueue.Hold) })}, "Blocked ExceedsMaxQuota", nil},
		{"gated", objects{subject(1, "cpu=1", func(w *kueue.Workload) {
			w.Annotations = map[string]string{cluster.AdmissionGateAnnotation: "example.com/data"}
		})},
			"Held AdmissionGated", []string{"example.com/data"}},
		{"deactivated by its owner leads over too large", objects{subject(3, "cpu=1", inactive)}, "Held Deactivated", nil},
		{"deactivated by Kueue", objects{subject(1, "cpu=1", inactive, condition(kueue.WorkloadEvicted, metav1.ConditionTrue, "DeactivatedDueToRequeuingLimitExceeded", "too many"))},
			"Blocked Deactivated", []string{"RequeuingLimitExceeded"}},
		{"out of time", objects{subject(1, "cpu=1", inactive, condition(kueue.WorkloadEvicted, metav1.ConditionTrue, "DeactivatedDueToMaximumExecutionTimeExceeded", ""))},
			"Blocked Deactivated", []string{"has reached its time limit"}},
		{"reactivated in vain", objects{subject(1, "cpu=1", condition(kueue.WorkloadRequeued, metav1.ConditionFalse, "DeactivatedDueToAdmissionCheck", "rejected"))},
			"Blocked Deactivated", []string{"AdmissionCheck", "although spec.active is true"}},
		{"backing off", objects{subject(1, "cpu=1", timedOut, func(w *kueue.Workload) {
			w.Status.RequeueState = &kueue.RequeueState{Count: new(int32(2)), RequeueAt: new(metav1.NewTime(now.Add(time.Minute)))}
		})}, "Waiting RequeueBackoff", []string{"PodsReadyTimeout", "2026-01-01T01:01:00Z"}},
		{"backoff over", objects{subject(1, "cpu=1", timedOut, func(w *kueue.Workload) {
			w.Status.RequeueState = &kueue.RequeueState{RequeueAt: new(metav1.NewTime(now))}
		})}, "Waiting PendingEvaluation", nil},
	}
}

func neverFitsCases() []reasonCase {
	sidecar := podSpec(func(s *corev1.PodSpec) {
		s.RuntimeClassName = new("kata")
		s.InitContainers = []corev1.Container{{Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways), Resources: corev1.ResourceRequirements{Limits: ct.Resources("cpu=900m")}}}
	})
	kata := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: "kata"}, Overhead: &nodev1.Overhead{PodFixed: ct.Resources("cpu=250m")}}
	wantsArm := podSpec(func(s *corev1.PodSpec) { s.NodeSelector = map[string]string{"arch": "arm"} })
	shrinksTo := func(pods int32) func(*kueue.Workload) {
		return func(w *kueue.Workload) { w.Spec.PodSets[0].MinCount = &pods }
	}
	mig := "resources: {transformations: [{input: example.com/mig, strategy: Replace, outputs: {cpu: 3}}]}"
	return []reasonCase{
		{"too large", objects{subject(3, "cpu=1")}, "Blocked ExceedsMaxQuota", []string{"3 pods × 1 cpu = 3 cpu, but ClusterQueue small can give at most 2"}},
		{"hidden sources", objects{subject(1, "cpu=1", sidecar), kata}, "Blocked ExceedsMaxQuota",
			[]string{"= 2.15 cpu", "sidecar proxy: 900m from its limit", "overhead: 250m from RuntimeClass kata"}},
		{"bounded by a borrowingLimit", objects{subject(4, "cpu=1"), small("org", "cpu=2", "cpu=1"), sibling("cpu=9")}, "Blocked ExceedsMaxQuota", []string{"at most 3", "borrowingLimit of ClusterQueue small"}},
		{"bounded by a lendingLimit", objects{subject(4, "cpu=1"), small("org", "cpu=2"), sibling("cpu=9", "", "cpu=1")}, "Blocked ExceedsMaxQuota", []string{"lendingLimit of ClusterQueue sibling"}},
		{"pods are a resource", objects{subject(3, "cpu=1m"), small("", "cpu=2 pods=2")}, "Blocked ExceedsMaxQuota", []string{"3 pods"}},
		{"transformed", objects{subject(1, "example.com/mig=1"), ct.Config(mig)}, "Blocked ExceedsMaxQuota", []string{"transformation of example.com/mig"}},
		{"too large at its smallest", objects{subject(9, "cpu=1", shrinksTo(3))}, "Blocked ExceedsMaxQuota", []string{"at least 3 pods"}},
		{"can shrink to fit", objects{subject(9, "cpu=1", shrinksTo(2))}, "Waiting PendingEvaluation", nil},
		{"reclaimable pods are not charged", objects{subject(3, "cpu=1", func(w *kueue.Workload) { w.Status.ReclaimablePods = []kueue.ReclaimablePod{{Name: "main", Count: 1}} })},
			"Waiting PendingEvaluation", nil},
		{"quota past int64", objects{subject(1000, "cpu=1T"), small("org", "cpu=10E"), sibling("cpu=10E")}, "Waiting PendingEvaluation", nil},
		{"not covered", objects{subject(1, "cpu=1"), limitRange(corev1.LimitRangeItem{DefaultRequest: ct.Resources("ephemeral-storage=1Gi")})},
			"Blocked ResourceNotCovered", []string{"1Gi ephemeral-storage", "LimitRange bounds"}},
		{"excluded", objects{subject(1, "cpu=1 example.com/nic=1"), ct.Config("resources: {excludeResourcePrefixes: [example.com/]}")}, "Waiting PendingEvaluation", nil},
		{"undeclared and ignored", objects{subject(1, "cpu=1 memory=1Gi"), ct.Config("resources: {quotaCheckStrategy: IgnoreUndeclared}")}, "Waiting PendingEvaluation", nil},
		{"not covered under a configuration that cannot be read", objects{subject(1, "memory=1Gi"), ct.Config("{")}, "Waiting Unknown", nil},
		{"taint", objects{subject(1, "cpu=1"), ct.Flavor("default", nil, corev1.Taint{Key: "spot", Effect: corev1.TaintEffectNoSchedule})}, "Blocked NoMatchingFlavor", []string{"spot:NoSchedule"}},
		{"label", objects{subject(1, "cpu=1", wantsArm), ct.Flavor("default", map[string]string{"arch": "x86"})}, "Blocked NoMatchingFlavor", []string{"arch=x86", "wants arm"}},
		{"label that the flavor does not declare", objects{subject(1, "cpu=1", wantsArm), ct.Flavor("default", map[string]string{"zone": "a"})}, "Waiting PendingEvaluation", nil},
		{"missing topology level", objects{topologyFlavor(), racks(), subject(1, "cpu=1", func(w *kueue.Workload) {
			w.Spec.PodSets[0].TopologyRequest = &kueue.PodSetTopologyRequest{Required: new("block")}
		})}, "Blocked NoMatchingFlavor", []string{"lacks the level block"}},
		{"fits only in another order of flavors", objects{
			ct.Flavor("second", nil), ct.ClusterQueue("small", "", ct.Quota("default", "cpu=16"), ct.Quota("second", "cpu=8")),
			subject(8, "cpu=1", func(w *kueue.Workload) { w.Spec.PodSets = append(w.Spec.PodSets, ct.PodSet("workers", 16, "cpu=1")) }),
		}, "Waiting Unknown", []string{"Pod set workers needs 16 cpu of flavor default, and ClusterQueue small has 8 of 16 free after the earlier pod sets"}},
	}
}

func fitsLaterCases() []reasonCase {
	one := subject(1, "cpu=1")
	urgent := func(w *kueue.Workload) { w.Spec.Priority = new(int32(100)) }
	victim := ct.Condition(running("small", 2), kueue.WorkloadPreempted, metav1.ConditionTrue, "InClusterQueue", "Preempted to accommodate a workload (UID: ours-subject, JobUID: x)")
	return []reasonCase{
		{"full", objects{one, running("small", 2)}, "Waiting WaitingForQuota", []string{"needs 1 cpu", "0 of 2 free", "Job theirs/secret-run"}},
		{"may not preempt", objects{subject(1, "cpu=1", urgent), running("small", 2)}, "Waiting WaitingForQuota", []string{"preemption.withinClusterQueue is Never"}},
		{"may not preempt while borrowing", objects{subject(4, "cpu=1", urgent), small("org", "cpu=2"), sibling("cpu=2"), running("sibling", 4)},
			"Waiting WaitingForQuota", []string{"borrowWithinCohort"}},
		{"lent out", objects{one, small("org", "cpu=2"), sibling("cpu=1"), running("sibling", 3)}, "Waiting QuotaLentOut", []string{"ClusterQueue sibling", "reclaimWithinCohort is Never"}},
		{"borrowing limit", objects{one, small("org", "cpu=2", "cpu=1"), sibling("cpu=9"), running("small", 3)}, "Waiting BorrowingLimitReached", []string{"ClusterQueue small (1 cpu)"}},
		{"lending limit", objects{one, small("org", "cpu=2"), sibling("cpu=9", "", "cpu=1"), running("small", 3)}, "Waiting LendingLimitReached", []string{"ClusterQueue sibling (1 cpu)"}},
		{"behind a head that waits", objects{one, strict(small("", "cpu=2")), running("small", 1), otherTenant("small", 2)}, "Waiting BehindQueueHead", []string{"theirs/secret-plan", "WaitingForQuota"}},
		{"behind a head that never fits", objects{one, strict(small("", "cpu=2")), otherTenant("small", 3)}, "Blocked BehindQueueHead", []string{"ExceedsMaxQuota"}},
		{"priority passes the head", objects{subject(1, "cpu=1", urgent), strict(small("", "cpu=2")), otherTenant("small", 3)}, "Waiting PendingEvaluation", nil},
		{"behind a sibling's head", objects{one, small("org", "cpu=0"), strict(sibling("cpu=2")), running("sibling", 1), otherTenant("sibling", 2)}, "Waiting BehindQueueHead", []string{"ClusterQueue sibling"}},
		{"preempting", objects{one, victim}, "Waiting WaitingForPreemptedWorkloads", []string{"theirs/secret-run"}},
		{"admission blocked", objects{one, running("small", 1), ct.Config("waitForPodsReady: {blockAdmission: true}")}, "Waiting WaitingForPodsReady", []string{"theirs/secret-run"}},
		{"Kueue is down", objects{one, ct.Controller(0)}, "Waiting KueueUnavailable", nil},
		{"Kueue is down, but that is not what stops it", objects{one, running("small", 2), ct.Controller(0)}, "Waiting WaitingForQuota", nil},
		{"stale text from Kueue", objects{subject(1, "cpu=1", condition(kueue.WorkloadQuotaReserved, metav1.ConditionFalse, "Inadmissible", "LocalQueue small doesn't exist")), running("small", 2)},
			"Waiting WaitingForQuota", nil},
	}
}

func admittedCases() []reasonCase {
	one := subject(1, "cpu=1", admitted)
	refused := func(text string) objects {
		return objects{one, subjectJob(false, nil), &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ours", Name: "refusal"}, Reason: cluster.RefusalReason, LastTimestamp: metav1.NewTime(now),
			InvolvedObject: corev1.ObjectReference{Name: "subject", UID: ct.JobUID("ours", "subject")},
			Message:        `Error creating: pods "subject-x7k" is forbidden: ` + text,
		}}
	}
	pod := func(status corev1.PodStatus) *corev1.Pod {
		status.Phase = corev1.PodPending
		return &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ours", Name: "subject-1", Annotations: map[string]string{cluster.WorkloadAnnotation: "subject"}},
			Spec:       corev1.PodSpec{NodeSelector: map[string]string{"pool": "gpu"}}, Status: status,
		}
	}
	return []reasonCase{
		{"check pending", objects{check(ct.Epoch), subject(1, "cpu=1", admitted, condition(kueue.WorkloadAdmitted, metav1.ConditionFalse, "UnsatisfiedChecks", ""), func(w *kueue.Workload) {
			w.Status.AdmissionChecks = []kueue.AdmissionCheckState{{Name: "budget", State: kueue.CheckStatePending, Message: "awaiting approval"}}
		})}, "Waiting AdmissionCheckPending", []string{"example.com/budget", "awaiting approval"}},
		{"still suspended", objects{one, subjectJob(true, nil)}, "Blocked AdmittedButSuspended", nil},
		{"suspended while Kueue is down", objects{one, subjectJob(true, nil), ct.Controller(0)}, "Waiting KueueUnavailable", nil},
		{"ResourceQuota full", refused("exceeded quota: team, requested: cpu=1,pods=1, used: cpu=2,pods=2, limited: cpu=2,pods=2"), "Waiting PodsNotCreated", []string{"refused: exceeded quota: team"}},
		{"ResourceQuota too small", refused("exceeded quota: team, requested: cpu=1, used: cpu=0, limited: cpu=500m"), "Blocked PodsNotCreated", nil},
		{"missing ServiceAccount", refused(`error looking up service account ours/trainer: serviceaccount "trainer" not found`), "Blocked PodsNotCreated", []string{"trainer"}},
		{"webhook away", refused("Internal error occurred: failed calling webhook"), "Waiting PodsNotCreated", nil},
		{"unschedulable", objects{one, pod(corev1.PodStatus{Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "0/2 nodes are available.",
		}}})}, "Waiting PodsUnschedulable", []string{"0/2 nodes", "No node has pool=gpu"}},
		{"bad image", objects{one, pod(corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
			State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}},
		}}})}, "Waiting PodsNotReady", []string{"ImagePullBackOff"}},
		{"running", objects{one}, "Running Running", nil},
		{"finished", objects{subject(1, "cpu=1", admitted, condition(kueue.WorkloadFinished, metav1.ConditionTrue, "Succeeded", ""))}, "Finished Finished", []string{"Succeeded"}},
	}
}

func allCases() []reasonCase {
	return slices.Concat(rolloutCases(), jobStateCases(), submissionCases(), queueCases(), neverFitsCases(), fitsLaterCases(), admittedCases(), misleadingCases(), preemptionCases(), historyCases(), shortageCases(),
		tooSmallCases(), noRoomCases(), unschedulableCases())
}

func TestReasons(t *testing.T) {
	produced := map[string]bool{}
	for _, tc := range allCases() {
		t.Run(tc.name, func(t *testing.T) {
			result, member := diagnoseSubject(t, tenant(tc.objects...))
			got := result.Explain(member)
			produced[got.Reason] = true
			if verdict := string(got.Outlook) + " " + got.Reason; verdict != tc.want {
				t.Fatalf("got %s, want %s: %s", verdict, tc.want, got.Message)
			}
			wantText(t, got.Message, tc.says...)
			marked := slices.ContainsFunc(got.Trace, func(hop answer.Hop) bool { return hop.Reason == got.Reason })
			if marked != member.Waits() {
				t.Errorf("a hop is marked: %t, but the job waits: %t: %+v", marked, member.Waits(), got.Trace)
			}
			if got.Outlook == v1alpha1.OutlookBlocked && len(got.Fixes) == 0 {
				t.Error("a blocked job has no fix")
			}
		})
	}
	for _, reason := range diagnose.Reasons() {
		if !produced[reason] {
			t.Errorf("no case produces %s", reason)
		}
	}
}

func TestOwnersLearnNothingOfOtherTenants(t *testing.T) {
	for _, tc := range allCases() {
		t.Run(tc.name, func(t *testing.T) {
			result, member := diagnoseSubject(t, tenant(tc.objects...))
			verdict := result.Word(member, v1alpha1.ActorOwner)
			published := []any{verdict, result.History(member, v1alpha1.ActorOwner), summary.Select(result, now).Report("ours"), summary.EventMessage(result, member)}
			encoded, err := json.Marshal(published)
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range []string{"theirs", "secret", "sibling", "kueue-system"} {
				if strings.Contains(string(encoded), name) {
					t.Errorf("%q shows in %s", name, encoded)
				}
			}
			for _, fix := range verdict.Fixes {
				if fix.Patch != nil && fix.Patch.Target.Namespace != "ours" {
					t.Errorf("an owner is handed a patch for %s", fix.Patch.Target)
				}
			}
		})
	}
}

func TestForbiddenIsNeverTakenForNotFound(t *testing.T) {
	for _, kind := range []cluster.Kind{cluster.KindLocalQueue, cluster.KindClusterQueue, cluster.KindResourceFlavor, cluster.KindCohort, cluster.KindNamespace, cluster.KindAdmissionCheck} {
		t.Run(string(kind), func(t *testing.T) {
			active := ct.With(check(ct.Epoch), func(c *kueue.AdmissionCheck) {
				c.Status.Conditions = []metav1.Condition{{Type: kueue.AdmissionCheckActive, Status: metav1.ConditionTrue}}
			})
			state := tenant(subject(3, "cpu=1"), ct.With(small("org", "cpu=2"), withCheck), ct.Cohort("org", "", ct.Quota("default", "cpu=5")), active)
			for _, name := range state.Names(kind) {
				state.Remove(kind, name.Namespace, name.Name)
			}
			state.SetAccess(kind, cluster.Forbidden)
			result, member := diagnoseSubject(t, state)
			got := result.Explain(member)
			if got.Outlook != v1alpha1.OutlookWaiting {
				t.Errorf("got %s %s: %s", got.Outlook, got.Reason, got.Message)
			}
			wantText(t, strings.Join(got.Incomplete, " "), kind.Info().Resource.Resource)
		})
	}
}

func TestEachReasonIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/reasons.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, reason := range diagnose.Reasons() {
		if !strings.Contains(string(page), "\n### "+reason+"\n") {
			t.Errorf("docs/reasons.md has no entry for %s", reason)
		}
	}
}

func TestAccountingNamesOnlyWhatHasQuotaWhateverTheCause(t *testing.T) {
	demands := 0
	for _, tc := range allCases() {
		result, _ := diagnoseSubject(t, tenant(tc.objects...))
		for demand := range accounting.Of(summary.All(result), capacity.Of(result, capacity.Question{}).Flavors).Demand {
			if demands++; !slices.Contains(result.Quota(demand.ClusterQueue).Keys(), demand.Key) {
				t.Errorf("%s: there is no quota for %+v", tc.name, demand)
			}
		}
	}
	if demands == 0 {
		t.Error("no case has a demand")
	}
}
