package diagnose

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
)

// unreadPodCauses is for a reader who may not list pods, and so would see none wait. It returns no cause only if
// Kueue or the job's own controller says that they run.
func (x *PodIndex) unreadPodCauses(member *Member) []Cause {
	status := member.Status
	if job := x.job(member.Workload); job != nil && job.Kind == string(cluster.KindJob) {
		// Pods that have succeeded count as ready for Kueue, even while none of the next ones starts.
		if part := &job.Status.Parts[0]; part.Wanted > 0 && (part.Ready == 0 || lacksPart(job.Status)) {
			return []Cause{{Kind: PodsNotReady, Text: fmt.Sprintf("the Job counts %d of %d as ready", part.Ready, part.Wanted)}}
		}
		return nil
	}
	switch {
	case member.Workload.Condition(kueue.WorkloadPodsReady, metav1.ConditionTrue) != nil:
	case status != nil && (status.Finished || saysItRuns(status)):
	default:
		return only(PodsNotSeen)
	}
	return nil
}

// saysItRuns is for a job of which no pod set is seen to lack its pods.
func saysItRuns(status *jobkind.Status) bool {
	if rollout := status.Rollout; rollout != nil && rollout.Ready > 0 && rollout.Ready >= max(rollout.Replicas, rollout.Current) {
		return true
	}
	return slices.ContainsFunc(status.Parts, func(part jobkind.Part) bool {
		count, known := present(&part)
		return known && count > 0
	})
}
