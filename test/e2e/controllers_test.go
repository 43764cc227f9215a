package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/kubelet"
)

// controlledJob is a job whose pods come from a real controller. It is named train, and has four pods of one cpu each.
type controlledJob struct {
	kind string
	// needs is applied before the job.
	needs string
	// manifest has QUEUE for the LocalQueue, and POD for a pod spec or IMAGE for its image.
	manifest string
}

// pooledQueue has the cpu that is filled in, on nodes that the test adds.
const pooledQueue = `
flavors: [{name: $standard, nodeLabels: {pool: $pool}}]
queues:
- name: $main
  quotas: [{flavor: $standard, nominalQuota: {cpu: %d}}]
  localQueues: [{namespace: $ns, name: batch}]
` + evictsLower + priorityTiers

func (j controlledJob) test(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*scene){
		"from a mistake to a preemption":  j.fromMistakeToPreemption,
		"a ResourceQuota keeps pods away": j.withTooFewPodsAllowed,
		"every pod is refused":            j.withNoPodAllowed,
		"too large, and then no image":    j.tooLargeAndWithAnAbsentImage,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, true)
			if j.needs != "" {
				s.apply(j.needs)
			}
			test(s)
		})
	}
}

func keepsQueue(kind string) bool {
	return kind == "LeaderWorkerSet" && !release.MovesLeaderWorkerSets.In(installedKueue)
}

func (j controlledJob) fromMistakeToPreemption(s *scene) {
	s.declarePool(4)
	s.addPoolNode("$first", "2")
	holder := s.admitBareWorkload("holder", 2)
	j.submit(s, "bacth", "worker")

	mistaken := j.expect(s, isBlocked(v1alpha1.ReasonLocalQueueNotFound, "bacth").whileKueueSays("doesn't exist"))
	if fix := mistaken.Fixes[0]; !keepsQueue(j.kind) {
		s.applyFix(mistaken, j.kind)
	} else if fix.Patch != nil || !strings.HasPrefix(fix.Summary, "Submit the job again") {
		s.T.Fatalf("the fix is %+v, and Kueue would refuse a patch", fix)
	} else {
		s.MustKubectl("delete", "-n", s.ns, j.name(), "--cascade=foreground", "--timeout=70s")
		j.submit(s, "batch", "worker")
	}
	s.waitQueuedIn("batch")
	got := j.expect(s, isWaiting(v1alpha1.ReasonWaitingForQuota, "of flavor $standard", "held by Workload $ns/holder").whileKueueSays(quotaIsBusy))
	if len(got.Holders) != 1 || got.Holders[0].Name != holder.Name {
		s.T.Errorf("the holders are %+v", got.Holders)
	}
	s.waitReadyPods(0)

	s.Delete(holder)
	s.waitReadyPods(2)
	j.expect(s, isWaiting(v1alpha1.ReasonPodsUnschedulable, "Insufficient cpu"))
	s.addPoolNode("$second", "2")
	j.expectRunning(s)

	urgent := s.start("urgent", "batch", harness.Pods(3), harness.Priority("$normal"))
	got = j.expect(s, isWaiting(v1alpha1.ReasonWaitingForQuota, "The job was preempted at ", "by Job $ns/urgent"))
	if want := []answer.EvictionCount{{Reason: "Preempted", Count: 1}}; !slices.Equal(got.History.Evictions, want) {
		s.T.Errorf("the history is %+v", got.History)
	}
	s.waitReadyPods(3)
	if told := j.reported(s, got).Preempted; len(told) != 1 || told[0].Job.Kind != j.kind || told[0].By == nil || told[0].By.Name != urgent.Name {
		s.T.Errorf("the report tells of the preemptions %+v", told)
	}
	s.Finish(urgent)
	j.expectRunning(s)
}

func (j controlledJob) withTooFewPodsAllowed(s *scene) {
	s.declarePool(4)
	s.addPoolNode("$node", "4")
	s.apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: tight, namespace: $ns}, spec: {hard: {pods: 2}}}`)
	j.submit(s, "batch", "worker")
	j.expect(s, isWaiting(v1alpha1.ReasonPodsNotCreated, "tight"))
}

func (j controlledJob) withNoPodAllowed(s *scene) {
	s.declarePool(4)
	s.addPoolNode("$node", "4")
	s.apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: strict, namespace: $ns}, spec: {hard: {limits.memory: 1Gi}}}`)
	j.submit(s, "batch", "worker")
	j.expect(s, isBlocked(v1alpha1.ReasonPodsNotCreated, "must specify limits.memory"))
}

func (j controlledJob) tooLargeAndWithAnAbsentImage(s *scene) {
	s.declarePool(2)
	s.addPoolNode("$node", "4")
	j.submit(s, "batch", sandbox.NeverReadyImage)
	s.applyFix(j.expect(s, isBlocked(v1alpha1.ReasonExceedsMaxQuota, "= 4 cpu", "at most 2").whileKueueSays("maximum capacity")), "KueueStack")
	s.waitPastAdmission(j.name())
	j.expect(s, isWaiting(v1alpha1.ReasonPodsNotReady, sandbox.NeverReadyImage))
}

func (j controlledJob) submit(s *scene, queue, image string) {
	s.T.Helper()
	pod := "{containers: [{name: node, image: " + image + ", resources: {requests: {cpu: 1}}}]}"
	manifest := s.expand(strings.NewReplacer("QUEUE", queue, "POD", pod, "IMAGE", image).Replace(j.manifest))
	// A controller's webhook may not have seen yet what the job needs.
	s.Eventually("the job to be accepted", func() error { return s.Cluster.Apply(s.T.Context(), []byte(manifest)) })
}

func (j controlledJob) name() string { return strings.ToLower(j.kind) + "/train" }

// expect waits until the plugin, asked about the job and about its namespace, and the operator's report all give a verdict.
func (j controlledJob) expect(s *scene, want verdict) answer.Explanation {
	s.T.Helper()
	got := s.expect(j.name(), want)
	wantOwner(s.T, got, j.kind, "train")
	s.Eventually("why to list the job once", func() error {
		all, err := whyAll(s.Env, s.ns)
		// The holder is a Workload that never has pods.
		all = slices.DeleteFunc(all, func(e answer.Explanation) bool { return e.Name == "holder" })
		if err == nil && (len(all) != 1 || all[0].Kind != j.kind || all[0].Name != "train" || all[0].Reason != want.reason) {
			return fmt.Errorf("it lists %+v", all)
		}
		return err
	})
	j.reported(s, got)
	return got
}

// reported waits until the report agrees with an answer, and names the job once.
func (j controlledJob) reported(s *scene, got answer.Explanation) (diagnosis v1alpha1.Diagnosis) {
	s.T.Helper()
	s.Eventually("the report to say "+got.Reason, func() error {
		var report v1alpha1.AdmissionReport
		if err := s.Client.Get(s.T.Context(), client.ObjectKey{Namespace: s.ns, Name: v1alpha1.AdmissionReportName}, &report); err != nil {
			return err
		}
		for _, diagnosis = range report.Status.Diagnoses {
			named := slices.ContainsFunc(diagnosis.Examples, func(job v1alpha1.ObjectReference) bool { return job.Kind == j.kind && job.Name == "train" })
			if named && diagnosis.Count == 1 && diagnosis.Reason == got.Reason && diagnosis.Outlook == got.Outlook {
				return nil
			}
		}
		return fmt.Errorf("it has %+v", report.Status.Diagnoses)
	})
	return diagnosis
}

func (j controlledJob) expectRunning(s *scene) {
	s.T.Helper()
	s.waitReadyPods(4)
	wantOwner(s.T, s.expect(j.name(), verdict{reason: v1alpha1.ReasonRunning, outlook: v1alpha1.OutlookRunning}), j.kind, "train")
	s.WaitGone((&reportee{namespace: s.ns}).emptyReport())
}

// waitQueuedIn waits until Kueue has passed a change of queue on to the Workloads. Until then they are truly Blocked.
func (s *scene) waitQueuedIn(queue kueue.LocalQueueName) {
	s.T.Helper()
	s.Eventually("every Workload to be in "+string(queue), func() error {
		var workloads kueue.WorkloadList
		s.Must(s.Client.List(s.T.Context(), &workloads, client.InNamespace(s.ns)))
		for _, workload := range workloads.Items {
			if workload.Spec.QueueName != queue {
				return fmt.Errorf("%s is in %s", workload.Name, workload.Spec.QueueName)
			}
		}
		return nil
	})
}

// declarePool also has the operator report missing pods at once.
func (s *scene) declarePool(cpu int) {
	s.T.Helper()
	s.declare(fmt.Sprintf(pooledQueue, cpu))
	s.MustKubectl("patch", "kueuestack", s.expand("$stack"), "--type=merge", "--patch", `{"spec":{"diagnostics":{"podsGraceSeconds":0}}}`)
}

func (s *scene) addPoolNode(name, cpu string) {
	s.T.Helper()
	s.AddNode(sandbox.Node{Name: s.expand(name), Labels: map[string]string{"pool": s.expand("$pool")}, Capacity: harness.Resources("cpu", cpu)})
}

// waitReadyPods waits until just so many pods of the namespace are ready.
func (s *scene) waitReadyPods(want int) {
	s.T.Helper()
	s.Eventually(fmt.Sprintf("%d ready pods", want), func() error {
		var pods corev1.PodList
		s.Must(s.Client.List(s.T.Context(), &pods, client.InNamespace(s.ns)))
		all := len(pods.Items)
		if ready := len(slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !kubelet.Ready(&pod) })); ready != want {
			return fmt.Errorf("%d of %d are", ready, all)
		}
		return nil
	})
}

func TestAJobSetWithItsController(t *testing.T) {
	controlledJob{kind: "JobSet", manifest: `
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: train, namespace: $ns, labels: {kueue.x-k8s.io/queue-name: QUEUE}}
spec:
  replicatedJobs:
  - {name: leader, template: {spec: {parallelism: 1, completions: 1, template: {spec: POD}}}}
  - {name: workers, replicas: 3, template: {spec: {parallelism: 1, completions: 1, template: {spec: POD}}}}`,
	}.test(t)
}
