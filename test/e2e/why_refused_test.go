package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
)

// replicatedJob is an entry of a JobSet, with one Job of so many pods. more adds fields, each with a comma after it.
func replicatedJob(name, more string, pods int, cpu string) string {
	return fmt.Sprintf(`{name: %s, %s template: {spec: {parallelism: %d, completions: %[3]d, template: {spec: {restartPolicy: Never,`+
		` containers: [{name: main, image: worker, resources: {requests: {cpu: %s}}}]}}}}}`, name, more, pods, cpu)
}

func jobSetOf(name string, jobs ...string) string {
	return fmt.Sprintf(`
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: %s, namespace: $ns, labels: {kueue.x-k8s.io/queue-name: batch}}
spec: {replicatedJobs: [%s]}`, name, strings.Join(jobs, ", "))
}

func TestAJobSetWithTooManyPodSetsIsRefused(t *testing.T) {
	t.Parallel()
	s := newScene(t, false)
	s.declare(smallQueue)
	var jobs []string
	most := release.MaxPodSets(installedKueue)
	for i := range most + 1 {
		jobs = append(jobs, replicatedJob(fmt.Sprint("part-", i), "", 1, "10m"))
	}
	s.apply(jobSetOf("wide", jobs...))
	got := s.expect("jobset/wide", isBlocked(v1alpha1.ReasonJobRefused, fmt.Sprintf("has %d pod templates, and Kueue takes 1 to %d", most+1, most)))
	s.expectPublished(got, fmt.Sprint(most+1, " pod templates"))
	s.expectListed("JobSet/wide JobRefused")
	if workloads := s.MustKubectl("get", "workloads", "-n", s.ns, "-o", "name"); workloads != "" {
		t.Fatalf("Kueue has made %s", workloads)
	}

	s.MustKubectl("delete", "jobset", "-n", s.ns, "wide")
	s.apply(jobSetOf("wide", jobs[:most]...))
	s.waitPastAdmission("jobset/wide")
}

// waitPastAdmission waits until a job is admitted, has pods, and is not said to be blocked.
func (s *scene) waitPastAdmission(job string) {
	s.T.Helper()
	s.Eventually(job+" to be admitted", func() error {
		got, err := whyOne(s.Env, "-n", s.ns, job)
		if err == nil && (got.Stage != v1alpha1.StagePods || got.Outlook == v1alpha1.OutlookBlocked || s.MustKubectl("get", "pods", "-n", s.ns, "-o", "name") == "") {
			return fmt.Errorf("it is %s: %s", got.Reason, got.Message)
		}
		return err
	})
}

func TestAPolicyKeepsKueueFromUngatingAPod(t *testing.T) {
	t.Parallel()
	s := newScene(t, false)
	s.declare(smallQueue)
	s.apply(policy(`{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}`, "has(object.spec.schedulingGates)"))
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: $ns, labels: {%s}},
  spec: {containers: [{name: main, image: worker, resources: {requests: {cpu: 1}}}]}}`
	probes := 0
	s.Eventually("the policy to take effect", func() error {
		probes++
		if err := s.Cluster.Apply(t.Context(), []byte(s.expand(fmt.Sprintf(pod, fmt.Sprint("probe-", probes), "")))); err == nil || !strings.Contains(err.Error(), "denied") {
			return fmt.Errorf("a pod with no gate gets %w", err)
		}
		return nil
	})
	s.apply(fmt.Sprintf(pod, "gated", "kueue.x-k8s.io/queue-name: batch"))
	s.expect("pod/gated", isBlocked(v1alpha1.ReasonAdmittedButSuspended, "still have the scheduling gate kueue.x-k8s.io/admission"))
}
