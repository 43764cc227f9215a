package lifecycle

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/render/queues"
)

// move keeps the rest of a LocalQueue up to date while it cannot move.
func (p *planner) move(step Step) []Step {
	desired, live := step.Desired.(*kueue.LocalQueue), step.Live.(*kueue.LocalQueue)
	obstacle := moveObstacle(desired, p.state)
	if obstacle == "" {
		return []Step{step.as(Move)}
	}
	meanwhile := desired.DeepCopy()
	meanwhile.Spec.ClusterQueue = live.Spec.ClusterQueue
	queues.Seal(meanwhile)
	return append(p.write(Step{Ref: step.Ref, Desired: meanwhile, Live: live}), step.because(AwaitMove, v1alpha1.ReasonMovePending,
		fmt.Sprintf("moves from %s to %s once %s", live.Spec.ClusterQueue, desired.Spec.ClusterQueue, obstacle)))
}

// moveObstacle says what must come true before a LocalQueue can be recreated as desired, or is empty. While a
// LocalQueue is absent, Kueue takes the quota from its Workloads that hold some but are not yet admitted.
func moveObstacle(desired *kueue.LocalQueue, state *cluster.State) string {
	target := state.ClusterQueues[string(desired.Spec.ClusterQueue)]
	if target == nil || !meta.IsStatusConditionTrue(target.Status.Conditions, kueue.ClusterQueueActive) {
		return fmt.Sprintf("ClusterQueue %s is active", desired.Spec.ClusterQueue)
	}
	if namespace := state.Namespaces[desired.Namespace]; namespace != nil &&
		!queues.Selector(target.Spec.NamespaceSelector).Matches(labels.Set(namespace.Labels)) {
		return fmt.Sprintf("the namespaceSelector of ClusterQueue %s matches its namespace", target.Name)
	}
	var reserved []string
	if work := state.Work[desired.Namespace]; work != nil {
		for _, workload := range work.Workloads {
			if workload.LocalQueue == desired.Name && workload.Admission != nil && !workload.Admitted {
				reserved = append(reserved, workload.Name)
			}
		}
	}
	if len(reserved) > 0 {
		return fmt.Sprintf("Workload %s, which holds quota, has passed its admission checks", slices.Min(reserved))
	}
	return ""
}
