package fix

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Owner returns a fix with no patch for the job's owner.
func Owner(summary string) v1alpha1.Fix {
	return v1alpha1.Fix{Actor: v1alpha1.ActorOwner, Summary: summary}
}

// Admin returns a fix with no patch for an admin.
func Admin(summary string) v1alpha1.Fix {
	return v1alpha1.Fix{Actor: v1alpha1.ActorAdmin, Summary: summary}
}

// Job is a job with what it says of the patches that it accepts. Status is nil where that is not known, and for a batch Job.
type Job struct {
	v1alpha1.ObjectReference
	Status *jobkind.Status
	// KeepsQueue says that this release of Kueue lets no job of the kind change its queue.
	KeepsQueue bool
}

// suspendedJob is what any batch Job accepts while it waits.
var suspendedJob = jobkind.Part{PodSpec: "/spec/template/spec", Count: "/spec/parallelism"}

// part returns where a pod set can be patched, and the test that the patch starts with. The zero Part takes no patch.
func (j Job) part(podSet string) (jobkind.Part, operation) {
	if j.APIVersion == "batch/v1" && j.Kind == string(cluster.KindJob) {
		return suspendedJob, operation{"test", "/spec/suspend", true}
	}
	if j.Status == nil || j.Status.Patches.Suspend == "" || j.Status.Part(podSet) == nil {
		return jobkind.Part{}, operation{}
	}
	return *j.Status.Part(podSet), operation{"test", j.Status.Patches.Suspend, true}
}

// takes says whether the job accepts a change of one of Kueue's labels, and its Workload follows.
func (j Job) takes(label string) bool {
	switch {
	case label == cluster.QueueLabel && j.KeepsQueue:
		return false
	case j.Status == nil:
		return j.Kind != cluster.PodGroupKind
	case label == cluster.QueueLabel:
		return j.Status.Patches.QueueLabel
	}
	return j.Status.Patches.PriorityClassLabel
}

// LabelJob sets one of Kueue's labels on a job. It has a patch only for a job that takes the change.
func LabelJob(job Job, key, value string) v1alpha1.Fix {
	fix := Owner("Label the job " + key + "=" + value)
	switch isWorkload := job.Kind == string(cluster.KindWorkload); {
	case isWorkload && key == cluster.QueueLabel:
		fix.Patch = newPatch(job.ObjectReference, "json", []operation{{"add", "/spec/queueName", value}})
	case !isWorkload && job.takes(key):
		fix.Patch = metadataPatch(job.ObjectReference, "labels", map[string]*string{key: &value})
	case job.Status != nil || job.KeepsQueue:
		fix.Summary = "Submit the job again with the label " + key + "=" + value
	}
	return fix
}

// StopOldFirst changes a rollout's strategy so that it needs no quota or room beyond what the job has.
func StopOldFirst(job v1alpha1.ObjectReference, status *jobkind.Status, maxUnavailable int32) v1alpha1.Fix {
	noun := answer.ReplicaNoun(job.Kind)
	meanwhile := "Up to " + prose.Counted(maxUnavailable, noun) + " will be missing during a rollout"
	if maxUnavailable >= status.Rollout.Replicas {
		meanwhile = "No " + noun + " will be ready for a while"
	}
	fix := Owner(fmt.Sprintf("Let old %ss stop first: set maxSurge to 0 and maxUnavailable to %d. %s", noun, maxUnavailable, meanwhile))
	if path := status.Patches.Strategy; len(path) > 0 {
		body := map[string]any{}
		if unstructured.SetNestedField(body, map[string]any{"maxSurge": int64(0), "maxUnavailable": int64(maxUnavailable)}, path...) == nil {
			fix.Patch = newPatch(job, "merge", body)
		}
	}
	return fix
}

// Ungate removes an admission gate. It has a patch only for a job that is its Workload's owner.
func Ungate(job v1alpha1.ObjectReference, ownsWorkload bool) v1alpha1.Fix {
	fix := Owner("Wait for that controller, or remove the annotation from the job")
	if ownsWorkload {
		fix.Patch = metadataPatch(job, "annotations", map[string]*string{cluster.AdmissionGateAnnotation: nil})
	}
	return fix
}

// Activate undoes the deactivation of a Workload.
func Activate(workload *cluster.Workload) v1alpha1.Fix {
	fix := Owner("Set spec.active of the Workload to true")
	fix.Patch = newPatch(cluster.KindWorkload.Reference(workload.Namespace, workload.Name), "json", []operation{{"add", "/spec/active", true}})
	return fix
}

// Placement changes a job so that a flavor accepts one of its pod sets. Some kinds can be patched while they are suspended.
func Placement(q *flavors.Queue, req flavors.Request, set *requests.PodSet, job Job) v1alpha1.Fix {
	group := q.Group(req.Group)
	for f := range group.Flavors {
		flavor := q.Catalog.Flavors[q.Flavor(req.Group, f)]
		if flavor != nil && flavors.AffinityAllows(set.Placement, flavor.Spec.NodeLabels) && q.TopologyMismatch(set, group, flavor.Name) == flavors.Matches {
			req.Eligible |= 1 << f
		}
	}
	chosen, _ := q.Capacity(q.Node.Available).Choose([]flavors.Request{req})
	if chosen[0] < 0 {
		return Owner("Submit the job again with a node affinity and topology request that one of those flavors accepts")
	}
	part, suspended := job.part(set.Name)
	podSpec := part.PodSpec + "/"
	flavor := q.Catalog.Flavors[q.Flavor(req.Group, chosen[0])]
	var changes []string
	taints, tolerations := flavors.Untolerated(set.Placement, flavor), slices.Clone(set.Placement.Tolerations)
	for _, taint := range taints {
		tolerations = append(tolerations, corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect})
		changes = append(changes, "tolerate "+taint.ToString())
	}
	operations := []operation{suspended, {"add", podSpec + "tolerations", tolerations}}
	for _, key := range flavors.SelectorClashes(set.Placement, flavor) {
		changes = append(changes, "drop "+key+" from the nodeSelector")
		operations = append(operations, operation{"remove", podSpec + "nodeSelector/" + pointer(key), nil})
	}
	fix := Owner("If the job may run on flavor " + flavor.Name + ", " + prose.Few(changes))
	// Kueue copies a job to its Workload again when the tolerations change, but not for the nodeSelector alone.
	if len(taints) > 0 && part.PodSpec != "" {
		fix.Patch = newPatch(job.ObjectReference, "json", operations)
	} else {
		fix.Summary += ", and submit the job again"
	}
	return fix
}
