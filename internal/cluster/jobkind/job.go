package jobkind

import (
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// MinParallelismAnnotation lets Kueue start a Job with fewer pods.
const MinParallelismAnnotation = "kueue.x-k8s.io/job-min-parallelism"

var jobKind = Kind{
	Kind: "Job", Resource: batchv1.SchemeGroupVersion.WithResource("jobs"), Framework: "batch/job",
	Controller: "the Job controller", integration: jobs{},
}

type jobs struct{}

func (jobs) empty() Object { return &batchv1.Job{} }

func (jobs) status(object Object) Status {
	job := object.(*batchv1.Job)
	status := suspendable(ptr.Deref(job.Spec.Suspend, false), suspend)
	status.PriorityClass, status.Active = job.Spec.Template.Spec.PriorityClassName, job.Status.Active > 0
	status.Finished = slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
	})
	part := Part{
		Name: mainPodSet, Wanted: podsOf(job.Spec.Parallelism, job.Spec.Completions),
		Ready: ptr.Deref(job.Status.Ready, 0), Active: job.Status.Active, Succeeded: job.Status.Succeeded, PodSpec: "/spec/template/spec",
	}
	// Kueue refuses a parallelism that is not above this minimum.
	if _, partial := job.Annotations[MinParallelismAnnotation]; !partial {
		part.Count = "/spec/parallelism"
	}
	status.Parts = []Part{part}
	return status
}

func (jobs) reduce(object Object) Object {
	job := object.(*batchv1.Job).DeepCopy()
	job.Spec = batchv1.JobSpec{Parallelism: job.Spec.Parallelism, Completions: job.Spec.Completions, Suspend: job.Spec.Suspend, Template: onlyClass(&job.Spec.Template)}
	job.Status = batchv1.JobStatus{Ready: job.Status.Ready, Active: job.Status.Active, Succeeded: job.Status.Succeeded, Conditions: job.Status.Conditions}
	for i, c := range job.Status.Conditions {
		job.Status.Conditions[i] = batchv1.JobCondition{Type: c.Type, Status: c.Status}
	}
	return job
}

func (jobs) childOf(object metav1.Object) (job string) {
	return controlledBy(object, "batch/v1", "Job")
}

func (jobs) submit(manifest *Manifest) (*Submission, error) {
	var job batchv1.Job
	s, err := submission(manifest, Checks{SliceSize: true, Elastic: true}), manifest.Decode(&job, everywhere)
	s.addJob(mainPodSet, 1, specPath, &job.Spec)
	return s, err
}

// addJob adds the pods of some copies of a Job. The path is that of its spec.
func (s *Submission) addJob(name string, copies int32, path *field.Path, job *batchv1.JobSpec) *PodSet {
	set := s.add(name, product(copies, podsOf(job.Parallelism, job.Completions)), path.Child("template"), &job.Template)
	set.Job, set.JobPath = job, path
	return set
}

// podsOf is the number of pods that a Job runs at once.
func podsOf(parallelism, completions *int32) int32 {
	return min(ptr.Deref(parallelism, 1), ptr.Deref(completions, math.MaxInt32))
}
