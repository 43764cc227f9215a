package cluster

import (
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// IsClosed says that the API server refuses new Workloads for a LocalQueue, which may be nil.
func IsClosed(queue *kueue.LocalQueue) bool {
	return queue != nil && queue.Labels[v1alpha1.ClosedLabel] == "true"
}
