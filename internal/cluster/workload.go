package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// Workload is what diagnosis needs of a Kueue Workload.
type Workload struct {
	Namespace string
	Name      string
	UID       types.UID
	// Owner is the object that the Workload stands for, and the Workload itself if it has none.
	Owner         Owner
	LocalQueue    string
	PriorityClass string
	Priority      int32
	PriorityBoost int32
	Shape         Shape
	Created       time.Time
	Inactive      bool
	Finished      bool
	Admitted      bool
	// VariantParent marks a Workload that is never queued itself, under concurrent admission.
	VariantParent bool
	// Gate names the controllers that hold the Workload back.
	Gate string
	// Replaces names the Workload, in the same namespace, that an elastic job has before it grows by this one.
	Replaces string
	// Admission is set while the Workload holds quota.
	Admission *Admission
	// Requeue is set once Kueue has evicted the Workload with a backoff.
	Requeue    *Requeue
	Evictions  []EvictionCount
	Conditions []metav1.Condition
	// Dispatch is nil unless admission checks have more to tell than the Admission does.
	Dispatch *Dispatch
	// Timing is nil unless the Workload tells something of how long it runs.
	Timing *Timing
}

// Admission is the quota that a Workload holds.
type Admission struct {
	ClusterQueue string
	PodSets      []Assignment
	Checks       []Check
	// TopologyPending says that Kueue has yet to choose nodes for a pod set.
	TopologyPending bool
	// UnhealthyNodes names the assigned nodes that have failed, and that Kueue has yet to replace.
	UnhealthyNodes []string
}

// Assignment is the quota of one pod set, less that of its reclaimable pods.
type Assignment struct {
	Name  string
	Count int32
	Usage []Usage
	// Topology is set where Kueue has chosen nodes. Its counts include reclaimable pods, which keep their room.
	Topology *TopologyAssignment
	// TopologyPending says that Kueue will choose them later, or leaves that to another cluster.
	TopologyPending bool
}

// Requeue is the backoff after an eviction.
type Requeue struct {
	Count int32
	At    time.Time
}

// WorkloadOf trims a Workload.
func WorkloadOf(from *kueue.Workload) *Workload {
	conditions := from.Status.Conditions
	workload := &Workload{
		Namespace:     intern(from.Namespace),
		Name:          from.Name,
		UID:           from.UID,
		Owner:         workloadOwner(from),
		LocalQueue:    intern(string(from.Spec.QueueName)),
		Priority:      ptr.Deref(from.Spec.Priority, 0),
		Shape:         ShapeOf(from.Spec.PodSets, from.Status.ReclaimablePods),
		Created:       from.CreationTimestamp.Time,
		Inactive:      !ptr.Deref(from.Spec.Active, true),
		Finished:      meta.IsStatusConditionTrue(conditions, kueue.WorkloadFinished),
		Admitted:      meta.IsStatusConditionTrue(conditions, kueue.WorkloadAdmitted),
		VariantParent: from.Labels[ConcurrentParentLabel] == "true",
		Gate:          from.Annotations[AdmissionGateAnnotation],
		Evictions:     evictionCounts(from.Status.SchedulingStats),
	}
	if namespace, name, _ := strings.Cut(from.Annotations[ReplacesSliceAnnotation], "/"); namespace == from.Namespace {
		workload.Replaces = name
	}
	if class := from.Spec.PriorityClassRef; class != nil {
		workload.PriorityClass = intern(class.Name)
	}
	if boost, err := strconv.ParseInt(cmp.Or(from.Annotations[PriorityBoostAnnotation], "0"), 10, 32); err == nil {
		workload.PriorityBoost = int32(boost)
	}
	if state := from.Status.RequeueState; state != nil {
		workload.Requeue = &Requeue{Count: ptr.Deref(state.Count, 0), At: ptr.Deref(state.RequeueAt, metav1.Time{}).Time}
	}
	if from.Status.Admission != nil && !workload.Finished && meta.IsStatusConditionTrue(conditions, kueue.WorkloadQuotaReserved) {
		workload.Admission = admissionOf(from)
	}
	workload.Dispatch, workload.Timing = dispatchOf(from, workload.Admission), timingOf(from, &workload.Owner)
	for _, c := range conditions {
		if !workload.Finished || c.Type == kueue.WorkloadFinished {
			c.Type, c.Status, c.Reason, c.Message = intern(c.Type), intern(c.Status), intern(c.Reason), intern(c.Message)
			workload.Conditions = append(workload.Conditions, c)
		}
	}
	return workload
}

func admissionOf(from *kueue.Workload) *Admission {
	admission := &Admission{ClusterQueue: intern(string(from.Status.Admission.ClusterQueue))}
	for _, assigned := range from.Status.Admission.PodSetAssignments {
		var wanted, remaining int32
		if i := slices.IndexFunc(from.Spec.PodSets, func(set kueue.PodSet) bool { return set.Name == assigned.Name }); i >= 0 {
			wanted, remaining = from.Spec.PodSets[i].Count, remainingPods(&from.Spec.PodSets[i], from.Status.ReclaimablePods)
		}
		count := ptr.Deref(assigned.Count, wanted)
		assignment := Assignment{Name: intern(string(assigned.Name)), Count: min(count, remaining)}
		for _, name := range slices.Sorted(maps.Keys(assigned.ResourceUsage)) {
			amount := AmountOf(name, assigned.ResourceUsage[name])
			if remaining < count {
				amount = (amount / Amount(count)).Times(remaining)
			}
			if flavor, charged := assigned.Flavors[name]; charged {
				key := Key{Flavor: intern(string(flavor)), Resource: intern(name)}
				assignment.Usage = append(assignment.Usage, Usage{Key: key, Amount: amount})
			}
		}
		assignment.Topology = topologyAssignmentOf(assigned.TopologyAssignment)
		assignment.TopologyPending = ptr.Deref(assigned.DelayedTopologyRequest, "") == kueue.DelayedTopologyRequestStatePending
		admission.PodSets = append(admission.PodSets, assignment)
		admission.TopologyPending = admission.TopologyPending || assignment.TopologyPending
	}
	admission.Checks = checksOf(from)
	for _, node := range from.Status.UnhealthyNodes {
		admission.UnhealthyNodes = append(admission.UnhealthyNodes, node.Name)
	}
	return admission
}

// Usage yields what each pod set holds.
func (a *Admission) Usage(yield func(Usage) bool) {
	for _, assignment := range a.PodSets {
		for _, usage := range assignment.Usage {
			if !yield(usage) {
				return
			}
		}
	}
}

// Held returns how much of a key the admission holds.
func (a *Admission) Held(key Key) (held Amount) {
	for usage := range a.Usage {
		if usage.Key == key {
			held = held.Plus(usage.Amount)
		}
	}
	return held
}

// LocalQueueOf returns the LocalQueue that a Workload names, or nil.
func (c *Catalog) LocalQueueOf(w *Workload) *kueue.LocalQueue {
	return c.LocalQueues[Name{Namespace: w.Namespace, Name: w.LocalQueue}]
}

// Eviction returns the Evicted condition if it is true, else nil.
func (w *Workload) Eviction() *metav1.Condition {
	return w.Condition(kueue.WorkloadEvicted, metav1.ConditionTrue)
}

// Condition returns the condition of that type if it has that status, else nil.
func (w *Workload) Condition(conditionType string, status metav1.ConditionStatus) *metav1.Condition {
	if found := meta.FindStatusCondition(w.Conditions, conditionType); found != nil && found.Status == status {
		return found
	}
	return nil
}

// KueueMessage returns Kueue's own text on why the Workload has no quota. It is often empty, and can be stale.
func (w *Workload) KueueMessage() string {
	if refused := w.Condition(kueue.WorkloadQuotaReserved, metav1.ConditionFalse); refused != nil {
		return refused.Message
	}
	return ""
}

// intern lets the many records that repeat a string share its bytes.
func intern[S ~string](text S) S { return S(unique.Make(string(text)).Value()) }
