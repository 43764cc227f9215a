// Package draft reads jobs that are not submitted yet from files, refuses those that the API server would refuse, and
// makes the Workload that Kueue would make. It may not read a cluster, and does not say whether a job would start.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/kueue/release"
	"github.com/kueuestack/kueuestack/internal/plugin/manifest"
)

// throughPods is for workflows and the like, of which Kueue sees only the Pods.
const throughPods = "\nIf Kueue queues the Pods that an object makes, pass one of those Pods"

// Draft is a job that has not been submitted, with the pod sets that Kueue would see in it.
type Draft struct {
	object *manifest.Object
	job    *cluster.Job
	// owner is the job as its author knows it, which for a pod group is not the job that Kueue reads.
	owner       cluster.Owner
	podSets     []kueue.PodSet
	workloads   int32
	obstacle    jobkind.Obstacle
	gate        string
	priority    *int32
	conditional []conditionalFault
	// podSetsPath is the field that the pod sets come from. It is set for a Workload or a pod group, which exist only for Kueue.
	podSetsPath string
	// runtime is set until a TrainJob has its runtime.
	runtime *jobkind.RuntimeRef
	// member is set for a Pod of a group, until the group is gathered.
	member *corev1.PodTemplateSpec
}

// Refusal returns what the Kueue of this cluster would say against the job, beyond what every Kueue would. It may be nil.
func (d *Draft) Refusal(c *cluster.Catalog) error {
	if d.runtime != nil {
		return d.LacksRuntime("is not in the input, and a snapshot holds no runtimes")
	}
	managed := d.localQueue(c) != "" || c.Config().ManageJobsWithoutQueueName
	var faults manifest.Errors
	for _, candidate := range d.conditional {
		if (managed || !candidate.ifManaged) && candidate.applies(c) {
			faults = append(faults, candidate.fault)
		}
	}
	if most := release.MaxPodSets(c); len(d.podSets) > most && (managed || d.podSetsPath != "") {
		faults = append(faults, d.object.Fault(cmp.Or(d.podSetsPath, "spec"),
			fmt.Sprintf("makes more than the %d pod sets that this Kueue takes: join those that are alike, or split the job", most)))
	}
	return faults.Sorted()
}

// Namespace returns where the job would run.
func (d *Draft) Namespace() string { return d.job.Namespace }

// Workloads says how many Workloads Kueue would make, all alike. It is 0 for a job that is scaled to zero, whose pod sets
// are then those of one replica.
func (d *Draft) Workloads() int { return int(d.workloads) }

// UsesExistingCluster is true of a RayJob that Kueue would leave alone.
func (d *Draft) UsesExistingCluster() bool { return d.obstacle == jobkind.UsesExistingCluster }

// Read returns the jobs of an input, and passes over the rest. A job with no namespace gets the given one.
func Read(input *manifest.Input, stdin io.Reader, namespace string) ([]*Draft, error) {
	var (
		drafts   []*Draft
		runtimes []*manifest.Object
		refused  error
	)
	err := input.Each(stdin, func(object *manifest.Object) {
		var draft *Draft
		if jobkind.IsRuntime(object.GetAPIVersion(), object.GetKind()) {
			runtimes = append(runtimes, object)
		} else if refused == nil {
			draft, refused = draftOf(object, namespace, nil)
		}
		if draft != nil {
			drafts = append(drafts, draft)
		}
	})
	if err = cmp.Or(err, refused); err != nil {
		return nil, err
	}
	if len(drafts) == 0 {
		return nil, errors.New("the input holds no job: these can be judged before they are submitted: " + draftKinds() + throughPods)
	}
	if err := useRuntimes(drafts, runtimes, namespace); err != nil {
		return nil, err
	}
	return gatherGroups(drafts)
}

func draftKinds() string {
	var names []string
	for _, kind := range jobkind.Kinds {
		names = append(names, kind.Kind)
	}
	slices.Sort(names)
	return strings.Join(names, ", ") + " and Workload"
}

// draftOf returns nil for an object that is no job, and an error for a job that the API server would refuse.
func draftOf(object *manifest.Object, namespace string, runtime *jobkind.TrainingRuntime) (*Draft, error) {
	var head metav1.PartialObjectMetadata
	if err := object.Into(&head); err != nil {
		return nil, err
	}
	meta := &metav1.ObjectMeta{Name: cmp.Or(head.Name, head.GenerateName), Namespace: cmp.Or(head.Namespace, namespace), Labels: head.Labels, Annotations: head.Annotations}
	if head.Namespace = meta.Namespace; head.Name == "" && head.GenerateName != "" {
		head.Name = head.GenerateName[:min(len(head.GenerateName), validation.DNS1123LabelMaxLength-len("xxxxx"))] + "xxxxx"
	}
	draft, v := &Draft{object: object, workloads: 1}, &validator{object: object}
	var (
		class string
		err   error
	)
	switch kind := jobkind.Of(object.GetAPIVersion(), object.GetKind()); {
	case kind.Kind != "":
		class, err = draft.readJob(v, kind, &jobkind.Manifest{Meta: &head.ObjectMeta, Decode: object.IntoStrict, Runtime: runtime}, meta)
	case object.GroupVersionKind().GroupKind().String() == "Workload.kueue.x-k8s.io":
		err = draft.readWorkload(v, meta)
	case meta.Labels[cluster.QueueLabel] == "":
		return nil, nil
	default:
		err = unknownKind(object)
	}
	if err != nil {
		return nil, err
	}
	if v.metadata(head.ObjectMeta); len(v.faults) > 0 {
		return nil, v.faults.Sorted()
	}
	draft.conditional = v.conditional
	draft.job = cluster.NewJob(object.GetAPIVersion(), object.GetKind(), meta)
	draft.job.UID, draft.job.Suspended, draft.job.PriorityClass = draftID, true, class
	draft.owner, draft.gate = draft.job.Owner, meta.Annotations[cluster.AdmissionGateAnnotation]
	return draft, nil
}

func unknownKind(object *manifest.Object) error {
	rest := "These can be judged before: " + draftKinds() + throughPods
	for _, kind := range jobkind.Kinds {
		if strings.EqualFold(kind.Kind, object.GetKind()) {
			rest = fmt.Sprintf("If you mean the kind that Kueue integrates, write apiVersion: %s and kind: %s", kind.APIVersion(), kind.Kind)
		}
	}
	return &manifest.Error{Position: object.Position("kind"), Message: fmt.Sprintf("this %s can be explained only once it is submitted, with 'why TYPE/NAME'. %s", object.GetKind(), rest)}
}

// readJob gives meta the labels and annotations that Kueue would read, and returns the PriorityClass. The error is for an
// object that cannot be decoded; what else is wrong with it goes to v.
func (d *Draft) readJob(v *validator, kind jobkind.Kind, job *jobkind.Manifest, meta *metav1.ObjectMeta) (string, error) {
	submission, err := kind.Submit(job)
	if err != nil {
		return "", err
	}
	meta.Labels, meta.Annotations = submission.Labels, submission.Annotations
	d.workloads, d.obstacle, d.runtime = submission.Workloads, submission.Obstacle, submission.NeedsRuntime
	v.submission(kind, submission, job.Meta)
	d.podSets = v.podSets(submission)
	if d.obstacle == jobkind.NoReplicas {
		d.workloads, d.podSets[0].Count = 0, max(1, d.podSets[0].Count)
	}
	return submission.PriorityClass, d.builtIn(v, kind, submission)
}
