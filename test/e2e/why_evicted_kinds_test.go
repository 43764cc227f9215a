//go:build kinds

package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/test/harness"
)

const impatientKueue = `
waitForPodsReady:
  timeout: 15s
  recoveryTimeout: 15s
  requeuingStrategy: {backoffBaseSeconds: 8, backoffMaxSeconds: 8}
`

// neverSuspended keeps the JobSet controller from suspending the child Jobs in the namespace.
var neverSuspended = policy("{apiGroups: [batch], apiVersions: [v1], operations: [UPDATE], resources: [jobs]}", "!object.spec.suspend || oldObject.spec.suspend")

func TestKindsEvictionsOfAJobSet(t *testing.T) {
	reconfigureKueue(harness.Shared(t), impatientKueue)
	t.Run("again and again", func(t *testing.T) {
		t.Parallel()
		evictedAgainAndAgain(newScene(t, false))
	})
	t.Run("one that never completes", func(t *testing.T) {
		t.Parallel()
		evictionNeverCompletes(newScene(t, false))
	})
}

func evictedAgainAndAgain(s *scene) {
	const count, part, late = "Kueue has evicted the job ", "Pod set train has no pods until fetch completes", "taken longer than waitForPodsReady.timeout"
	s.declare(smallQueue)
	s.apply(jobSetOf("staged", replicatedJob("fetch", "", 1, "1"), replicatedJob("train", "dependsOn: [{name: fetch, status: Complete}],", 2, "500m")))
	s.expect("jobset/staged", isWaiting(v1alpha1.ReasonPodsNotReady, part))
	s.expect("jobset/staged", isWaiting(v1alpha1.ReasonRequeueBackoff, part, late))
	for _, reason := range []string{v1alpha1.ReasonRequeueBackoff, v1alpha1.ReasonPodsNotReady} {
		got := s.expect("jobset/staged", isWaiting(reason, count, "times (PodsReadyTimeout)", part, late))
		if want := fmt.Sprint(count, got.History.Evictions[0].Count, " times"); !strings.HasPrefix(got.Message, want) || !strings.Contains(got.Fixes[0].Summary, "Make fetch complete") {
			s.T.Errorf("got %q with the fixes %+v, want %q and a fix for fetch", got.Message, got.Fixes, want)
		}
		s.expectPublished(got, count, part)
	}

	// With fetch done, the job holds its quota again and runs.
	s.Finish(harness.Job(s.ns, "staged-fetch-0", ""))
	s.expect("jobset/staged", verdict{reason: v1alpha1.ReasonRunning, outlook: v1alpha1.OutlookRunning})
}

func evictionNeverCompletes(s *scene) {
	const active = "1 child Job of pod set worker"
	s.declare(smallQueue)
	s.apply(jobSetOf("stuck", replicatedJob("worker", "", 2, "1")))
	s.expect("jobset/stuck", verdict{reason: v1alpha1.ReasonRunning, outlook: v1alpha1.OutlookRunning})
	behind := s.submit("behind", "batch", harness.Pods(2))

	// One pod is lost and cannot be replaced, so Kueue evicts the job after recoveryTimeout.
	s.apply(neverSuspended)
	s.Create(&corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns, Name: "one"}, Spec: corev1.ResourceQuotaSpec{Hard: harness.Resources("pods", "1")}})
	var pods corev1.PodList
	s.Must(s.Client.List(s.T.Context(), &pods, client.InNamespace(s.ns)))
	s.Delete(&pods.Items[0])
	s.expect("jobset/stuck", isWaiting(v1alpha1.ReasonPodsNotCreated, "Pod set worker has 0 of 1 child Job ready"))
	s.expect("jobset/stuck", isWaiting(v1alpha1.ReasonRequeueBackoff, "PodsReadyTimeout"))

	s.expectPublished(s.expect("jobset/stuck", isWaiting(v1alpha1.ReasonRequeueBackoff, "overdue", "Still active: "+active)), active)
	got := s.expect("job/behind", isWaiting(v1alpha1.ReasonWaitingForQuota, "The eviction of JobSet $ns/stuck is overdue", active))
	if got.Holders[0].Reason != answer.HolderEvictionOverdue {
		s.T.Errorf("got the holders %+v", got.Holders)
	}
	if text := s.Plugin("why", "-n", s.ns, "job/behind").Stdout; strings.Contains(text, "needs no change") {
		s.T.Errorf("the job behind is told: %s", text)
	}

	s.MustKubectl("delete", "resourcequota", "-n", s.ns, "one")
	s.MustKubectl("delete", "jobset", "-n", s.ns, "stuck")
	s.WaitStarted(behind)
}
