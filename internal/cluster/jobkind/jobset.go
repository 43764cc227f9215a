package jobkind

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

const jobSetNameLabel = "jobset.sigs.k8s.io/jobset-name"

var jobSetKind = Kind{
	Kind: "JobSet", Resource: schema.GroupVersionResource{Group: "jobset.x-k8s.io", Version: "v1alpha2", Resource: "jobsets"},
	Framework: "jobset.x-k8s.io/jobset", Controller: "the JobSet controller", SuspendField: suspend, HasChildJobs: true, integration: jobSets{},
}

type jobSet = custom[jobSetSpec, jobSetStatus]

type jobSetSpec struct {
	Suspend        bool `json:"suspend,omitempty"`
	ReplicatedJobs []struct {
		Name      string      `json:"name"`
		Replicas  *int32      `json:"replicas,omitempty"`
		DependsOn []dependsOn `json:"dependsOn,omitempty"`
		Template  struct {
			Spec struct {
				Template podClass `json:"template"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"replicatedJobs"`
	StartupPolicy struct {
		Order string `json:"startupPolicyOrder,omitempty"`
	} `json:"startupPolicy,omitzero"`
}

type dependsOn struct {
	Name   string `json:"name"`
	Status string `json:"status"`
}

type jobSetStatus struct {
	Conditions conditions  `json:"conditions,omitempty"`
	Jobs       []jobCounts `json:"replicatedJobsStatus,omitempty"`
}

// jobCounts counts the child Jobs of one replicated job. A Job is ready once all its pods are.
type jobCounts struct {
	Name      string `json:"name"`
	Ready     int32  `json:"ready"`
	Active    int32  `json:"active"`
	Succeeded int32  `json:"succeeded"`
}

type jobSets struct{}

func (jobSets) empty() Object { return &jobSet{} }

func (jobSets) status(object Object) Status {
	set := object.(*jobSet)
	status := suspendable(set.Spec.Suspend, suspend)
	status.Finished, status.CountsJobs = set.Status.Conditions.anyTrue("Completed", "Failed"), true
	counts := map[string]jobCounts{}
	for _, jobs := range set.Status.Jobs {
		counts[jobs.Name], status.Active = jobs, status.Active || jobs.Active > 0
	}
	for i, job := range set.Spec.ReplicatedJobs {
		status.PriorityClass = cmp.Or(status.PriorityClass, job.Template.Spec.Template.Spec.PriorityClassName)
		jobs := counts[job.Name]
		// JobSet lets only the placement of the pods change, and not their number.
		part := Part{
			Name: job.Name, Wanted: ptr.Deref(job.Replicas, 1), Ready: jobs.Ready, Active: jobs.Active, Succeeded: jobs.Succeeded,
			PodSpec: fmt.Sprintf("/spec/replicatedJobs/%d/template/spec/template/spec", i),
		}
		for _, other := range job.DependsOn {
			part.WaitsFor = append(part.WaitsFor, Dependency{Part: strings.ToLower(other.Name), Complete: other.Status == "Complete"})
		}
		if i > 0 && set.Spec.StartupPolicy.Order == "InOrder" {
			part.WaitsFor = append(part.WaitsFor, Dependency{Part: strings.ToLower(set.Spec.ReplicatedJobs[i-1].Name)})
		}
		status.Parts = append(status.Parts, part)
	}
	if len(status.Parts) == 0 {
		status.Obstacle = NoPodSets
	}
	return status
}

func (jobSets) reduce(object Object) Object {
	set := object.(*jobSet).clone()
	set.Status.Conditions.dropMessages()
	return set
}

func (jobSets) childOf(object metav1.Object) (job string) {
	return object.GetLabels()[jobSetNameLabel]
}

// replicatedJob has all the fields of JobSet's type.
type replicatedJob struct {
	Name      string                  `json:"name"`
	GroupName string                  `json:"groupName"`
	DependsOn []dependsOn             `json:"dependsOn"`
	Replicas  *int32                  `json:"replicas"`
	Template  batchv1.JobTemplateSpec `json:"template"`
}

func (jobSets) submit(manifest *Manifest) (*Submission, error) {
	var set written[struct {
		ReplicatedJobs []replicatedJob `json:"replicatedJobs"`
	}]
	s, err := submission(manifest, Checks{SliceSize: true, Groups: true}), manifest.Decode(&set, within("spec.replicatedJobs["))
	jobs := set.Spec.ReplicatedJobs
	for i := range jobs {
		job, path := &jobs[i], specPath.Child("replicatedJobs").Index(i)
		replicas := s.count(path.Child("replicas"), job.Replicas, 1)
		s.addJob(job.Name, replicas, path.Child("template", "spec"), &job.Template.Spec).NamePath = path.Child("name")
		s.childNames(path.Child("name"), manifest.Meta.Name, job, replicas)
		for j, other := range job.DependsOn {
			if !slices.ContainsFunc(jobs[:i], func(earlier replicatedJob) bool { return earlier.Name == other.Name }) {
				s.refuse(Always, path.Child("dependsOn").Index(j), "names %.80q, which is no earlier replicated job: correct the name, or the order", other.Name)
			}
		}
	}
	return s, err
}

// childNames applies JobSet's rule that the names of its Jobs and of their pods are DNS labels.
func (s *Submission) childNames(path *field.Path, jobSet string, job *replicatedJob, replicas int32) {
	longest := fmt.Sprintf("%s-%s-%d", jobSet, job.Name, replicas-1)
	if spec := &job.Template.Spec; spec.Completions != nil && ptr.Deref(spec.CompletionMode, batchv1.IndexedCompletion) == batchv1.IndexedCompletion {
		longest += fmt.Sprintf("-%d-xxxxx", *spec.Completions-1)
	}
	if over := len(longest) - validation.DNS1035LabelMaxLength; over > 0 {
		s.refuse(Always, path, "makes names of %d characters for Jobs or pods: take %d from this name or the JobSet's", len(longest), over)
	} else if len(validation.IsDNS1035Label(longest)) > 0 {
		s.refuse(Always, path, "makes the name %q, which JobSet refuses: start with a letter, and use only lower-case letters, digits and hyphens", longest)
	}
}
