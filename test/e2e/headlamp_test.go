package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/test/harness"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

// recordingVariable names the file that the tests of cmd/headlamp-plugin read.
const recordingVariable = "KUEUESTACK_HEADLAMP_RECORDING"

// recording is one busy namespace, and what the kubectl plugin makes of its report. The Headlamp plugin must agree.
type recording struct {
	Objects []json.RawMessage    `json:"objects"`
	Answers []answer.Explanation `json:"answers"`
	// Command is the patch that `why` prints for the Job typo-2.
	Command string            `json:"command"`
	Kinds   []metav1.TypeMeta `json:"kinds"`
}

const (
	recordedStack = `
flavors: [{name: $standard}]
admissionChecks: [{name: $unused, controller: {name: example.com/budget}}]
workloadPriorityClasses: [{name: $high, value: 100}]
queues:
- name: $main
  quotas: [{flavor: $standard, nominalQuota: {cpu: 2}}]
  localQueues: [{namespace: $ns, name: batch}]
- name: $spare
  quotas: [{flavor: $standard, nominalQuota: {cpu: 1}}]
  preemption: {withinClusterQueue: LowerPriority}
  localQueues: [{namespace: $ns, name: spare}]`

	recordedKinds = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: $ns, labels: {kueue.x-k8s.io/queue-name: bacth}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: NotIn, values: [db, cache]}, {key: canary, operator: DoesNotExist}]}
  template: {metadata: {labels: {app: web}}, spec: {%[1]s}}
---
apiVersion: v1
kind: Pod
metadata: {name: lone, namespace: $ns, labels: {kueue.x-k8s.io/queue-name: bacth}}
spec: {%[1]s}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: set, namespace: $ns, labels: {kueue.x-k8s.io/queue-name: bacth}}
spec:
  replicatedJobs: [{name: workers, template: {spec: {template: {spec: {restartPolicy: Never, %[1]s}}}}}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly, namespace: $ns}
spec:
  schedule: "* * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    metadata: {labels: {kueue.x-k8s.io/queue-name: bacth}}
    spec: {template: {spec: {restartPolicy: Never, %[1]s}}}`

	// longLine is enough Workloads for the report to leave them out of its index.
	longLine = 70
	// recordedPending is what the report counts once it has all that fillForHeadlamp makes.
	recordedPending = longLine + 13
)

var printedPatch = regexp.MustCompile(`kubectl patch .*`)

func TestTheRecordingForHeadlamp(t *testing.T) {
	t.Parallel()
	s := newScene(t, true)
	s.declare(recordedStack)
	s.MustKubectl("patch", "kueuestack", s.expand("$stack"), "--type=merge", "--patch", `{"spec":{"diagnostics":{"podsGraceSeconds":0}}}`)
	want := s.fillForHeadlamp()

	// This user cannot read the queues, so the causes come from the report.
	user := s.expand("$reader")
	s.MustKubectl("create", "role", "reader", "-n", s.ns, "--verb=get,list",
		"--resource=jobs,pods,deployments,statefulsets,jobsets,workloads.kueue.x-k8s.io,admissionreports")
	s.MustKubectl("create", "rolebinding", "reader", "-n", s.ns, "--role=reader", "--user="+user)
	reader := s.As(s.User(user))

	published := &reportee{Env: s.Env, namespace: s.ns}
	for name, reason := range map[string]string{"huge": v1alpha1.ReasonExceedsMaxQuota, "typo-1": v1alpha1.ReasonLocalQueueNotFound} {
		job := harness.Job(s.ns, name, "")
		s.Get(job)
		published.awaitEvent(job, "Warning", reason)
		published.awaitEvent(s.WorkloadOf(job), "Warning", reason)
	}

	s.Eventually("the controllers to do their part", func() error {
		_, err := s.getJSON("-n", s.ns, "job/set-workers-0", "pod/server-0")
		if err == nil && s.MustKubectl("get", "-n", s.ns, "cronjob/nightly", "-o", "jsonpath={.status.active}") == "" {
			return errors.New("the CronJob has no active Job")
		}
		return err
	})

	var made recording
	s.Eventually("a report that stays the same while it is recorded", func() (err error) {
		before, after := published.emptyReport(), published.emptyReport()
		s.Get(before)
		if status := before.Status; status.Workloads.Pending != recordedPending || len(status.Remainders) == 0 {
			return fmt.Errorf("it has %+v and %d remainders", status.Workloads, len(status.Remainders))
		}
		if made.Answers, err = whyAll(reader, s.ns); err != nil {
			return err
		}
		if slices.ContainsFunc(made.Answers, func(a answer.Explanation) bool { return a.Name == "running" }) {
			return errors.New("the Job running is still said to wait")
		}
		if !slices.ContainsFunc(made.Answers, func(a answer.Explanation) bool { return a.Name == "next" && a.Forecast != nil }) {
			return errors.New("the Job next has no forecast")
		}
		for job, reason := range want {
			if !slices.ContainsFunc(made.Answers, func(a answer.Explanation) bool { return a.Kind+"/"+a.Name == job && a.Reason == reason }) {
				return fmt.Errorf("%s does not have the reason %s in %+v", job, reason, before.Status.Diagnoses)
			}
		}
		made.Command = printedPatch.FindString(reader.Plugin("why", "-n", s.ns, "job/typo-2").Stdout)
		made.Objects, err = s.getJSON("-n", s.ns, "admissionreports,cronjobs,deployments,events,jobs,jobsets,pods,statefulsets,workloads.kueue.x-k8s.io")
		if s.Get(after); after.ResourceVersion != before.ResourceVersion {
			return errors.New("it has changed")
		}
		return err
	})
	// Other tests replace the operator, and delete its Lease.
	s.Eventually("the stack to have a finding and a patch, and the operator a Lease", func() error {
		stack := s.WaitStack(s.expand("$stack"), v1alpha1.ConditionReady, metav1.ConditionTrue, "")
		tooLarge := func(d v1alpha1.Diagnosis) bool { return d.Reason == v1alpha1.ReasonExceedsMaxQuota }
		if len(stack.Status.Findings) == 0 || !slices.ContainsFunc(stack.Status.Diagnoses, tooLarge) {
			return fmt.Errorf("it has %+v", stack.Status)
		}
		rest, err := s.getJSON("-n", sandbox.OperatorNamespace, "lease/manager.kueuestack.io", "kueuestack/"+stack.Name,
			"clusterrole/view", "clusterrole/kueuestack-viewer", "clusterrole/kueuestack-report-viewer", "clusterrole/kueue-batch-user-role")
		made.Objects = append(made.Objects, rest...)
		return err
	})
	for _, kind := range jobkind.Kinds {
		made.Kinds = append(made.Kinds, metav1.TypeMeta{APIVersion: kind.Resource.GroupVersion().String(), Kind: kind.Kind})
	}

	if path := os.Getenv(recordingVariable); path != "" {
		text, err := json.Marshal(made)
		s.Must(err)
		s.Must(os.WriteFile(path, text, 0o644))
	}
}

// fillForHeadlamp makes jobs of several kinds wait at each stage but Checks, and returns their reasons.
func (s *scene) fillForHeadlamp() map[string]string {
	s.T.Helper()
	s.Finish(s.start("done", "batch"))
	s.start("running", "batch", harness.Pods(2), harness.Annotation(v1alpha1.ExpectedDurationAnnotation, "90m"))
	s.WaitInLine(s.submit("next", "batch"))
	var last *kueue.Workload
	for i := range longLine {
		last = &kueue.Workload{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: fmt.Sprintf("line-%02d", i)},
			Spec: kueue.WorkloadSpec{QueueName: "batch", PodSets: []kueue.PodSet{
				{Name: "main", Count: 2, Template: harness.Job(s.ns, "", "").Spec.Template},
			}},
		}
		s.Create(last)
	}

	s.start("victim", "spare")
	s.submit("stuck", "spare", harness.Priority("$high"), harness.Image("sandbox.invalid/never-ready"))
	// A group's patch suits only the kind of its oldest job, so these two have a typo of their own.
	s.submit("typo-1", "batc")
	s.submit("typo-2", "batc")
	s.submit("no-class", "batch", harness.Priority("$missing"))
	s.apply(fmt.Sprintf(recordedKinds, "containers: [{name: main, image: worker, resources: {requests: {cpu: 1}}}]"))
	s.apply(fmt.Sprintf(server, "StatefulSet", 3, "server", 1))
	s.apply(fmt.Sprintf(groupedPod, "first"))
	s.apply(fmt.Sprintf(groupedPod, "second"))
	// A CronJob that has missed a run starts it at once.
	s.MustKubectl("patch", "cronjob", "nightly", "-n", s.ns, "--subresource=status", "--type=merge", "--patch",
		fmt.Sprintf(`{"status":{"lastScheduleTime":%q}}`, time.Now().Add(-2*time.Minute).Format(time.RFC3339)))

	// The Workloads of a line's last second are always in the index.
	s.Eventually("the next second", func() error {
		if time.Since(last.CreationTimestamp.Time) <= time.Second {
			return errors.New("it has not come")
		}
		return nil
	})
	s.submit("huge", "batch", harness.Requests("cpu", "3"))
	return map[string]string{
		"Job/next": v1alpha1.ReasonWaitingForQuota, "Workload/line-07": v1alpha1.ReasonWaitingForQuota, "Job/victim": v1alpha1.ReasonWaitingForQuota,
		"Job/huge": v1alpha1.ReasonExceedsMaxQuota, "StatefulSet/server": v1alpha1.ReasonExceedsMaxQuota,
		"Job/typo-1": v1alpha1.ReasonLocalQueueNotFound, "Job/typo-2": v1alpha1.ReasonLocalQueueNotFound, "Pod/lone": v1alpha1.ReasonLocalQueueNotFound,
		"Deployment/web": v1alpha1.ReasonLocalQueueNotFound, "JobSet/set": v1alpha1.ReasonLocalQueueNotFound,
		"Job/no-class": v1alpha1.ReasonPriorityClassNotFound, "PodGroup/trio": v1alpha1.ReasonPodGroupIncomplete, "Job/stuck": v1alpha1.ReasonPodsNotReady,
	}
}

// getJSON returns several objects, as kubectl gets them.
func (s *scene) getJSON(args ...string) ([]json.RawMessage, error) {
	s.T.Helper()
	result := s.Kubectl(append([]string{"get", "-o", "json"}, args...)...)
	if result.ExitCode != 0 {
		return nil, errors.New(result.Stderr)
	}
	var list struct{ Items []json.RawMessage }
	err := json.Unmarshal([]byte(result.Stdout), &list)
	return list.Items, err
}
