package e2e

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
)

func TestWhyAJobHasNoWorkload(t *testing.T) {
	testCauses(t, map[string]cause{
		"no queue label": {
			arrange: func(s *scene) *batchv1.Job {
				return s.submit("job", "", func(job *batchv1.Job) { job.Spec.Suspend = new(true) })
			},
			want:    isBlocked(v1alpha1.ReasonNotQueued, "kueue.x-k8s.io/queue-name", "batch"),
			patches: "Job",
		},
		"mistyped WorkloadPriorityClass": {
			spec:    smallQueue + "workloadPriorityClasses: [{name: $urgent, value: 100}]",
			arrange: submitting(harness.Priority("$urgnet")),
			want:    isBlocked(v1alpha1.ReasonPriorityClassNotFound, "WorkloadPriorityClass $urgnet"),
			patches: "Job",
		},
		"missing PriorityClass": {
			arrange: submitting(podSpec("priorityClassName: $absent")),
			want:    isBlocked(v1alpha1.ReasonPriorityClassNotFound, "PriorityClass $absent"),
		},
	})
}
