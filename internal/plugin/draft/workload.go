package draft

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
)

// draftID is the name and UID of a Draft's Workload. No real one has it, and it sorts after them all.
const draftID = "~draft"

// Submitted returns the job and its Workload as they would be in a cluster, if the job were submitted now.
func (d *Draft) Submitted(state *cluster.State, now time.Time) (*cluster.Job, *cluster.Workload) {
	job := new(*d.job)
	job.Created, job.LocalQueue = now, d.localQueue(&state.Catalog)
	workload := &cluster.Workload{
		Namespace: job.Namespace, Name: draftID, UID: draftID, Owner: d.owner, Created: job.Created,
		LocalQueue: job.LocalQueue, Shape: cluster.ShapeOf(d.podSets, nil), Gate: d.gate,
	}
	workload.PriorityClass, workload.Priority = order.ClassOf(&state.Catalog, job.WorkloadPriorityClass, job.PriorityClass)
	if d.priority != nil {
		workload.Priority = *d.priority
	}
	return job, workload
}

func (d *Draft) localQueue(c *cluster.Catalog) string {
	if d.job.LocalQueue == "" && c.LocalQueues[cluster.Name{Namespace: d.job.Namespace, Name: cluster.DefaultLocalQueue}] != nil {
		return cluster.DefaultLocalQueue
	}
	return d.job.LocalQueue
}

// readWorkload is for a Workload that is written by hand.
func (d *Draft) readWorkload(v *validator, meta *metav1.ObjectMeta) error {
	const current, older = "kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v1beta1"
	v.version(current, older)
	var workload kueue.Workload
	err := v.object.IntoStrict(&workload, func(path string) bool {
		return v.object.GetAPIVersion() != older || !strings.HasPrefix(path, "spec.priorityClass") && !strings.HasPrefix(path, "status.")
	})
	meta.Labels = map[string]string{cluster.QueueLabel: string(workload.Spec.QueueName)}
	d.podSets, d.priority = workload.Spec.PodSets, new(ptr.Deref(workload.Spec.Priority, 0))
	path := field.NewPath("spec", "podSets")
	if d.podSetsPath = path.String(); len(d.podSets) == 0 {
		v.refuse(path, "has no entry: add one")
	}
	// The schema's default of one pod applies where count is absent, which a typed zero cannot tell.
	for i := range d.podSets {
		d.podSets[i].Count = cmp.Or(d.podSets[i].Count, 1)
		v.podSet(path.Index(i), &d.podSets[i])
	}
	return err
}
