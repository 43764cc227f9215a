package jobkind

import (
	"cmp"
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

const (
	// ElasticAnnotation lets a job change its size while it runs.
	ElasticAnnotation = "kueue.x-k8s.io/elastic-job"
	// mainPodSet is Kueue's name for the pod set of a kind that has only one.
	mainPodSet = "main"
)

var specPath = field.NewPath("spec")

// Manifest is a job that is not submitted yet.
type Manifest struct {
	// Meta has a name also where the API server would generate it.
	Meta *metav1.ObjectMeta
	// Decode reads the manifest into a struct. It refuses an unknown field at a path for which complete is true.
	Decode func(into any, complete func(path string) bool) error
	// Runtime is that of a TrainJob, once it is found.
	Runtime *TrainingRuntime
}

// Submission is what Kueue would make of a Manifest.
type Submission struct {
	// Labels and Annotations are those that Kueue reads. A CronJob's are on its template.
	Labels, Annotations map[string]string
	PodSets             []PodSet
	// Workloads says how many Workloads there would be, each with these pod sets.
	Workloads     int32
	PriorityClass string
	// Obstacle is NoReplicas or UsesExistingCluster for a job that is accepted and needs no Workload.
	Obstacle Obstacle
	// NeedsRuntime is set, and there are no pod sets, if the Manifest lacks the Runtime that it names.
	NeedsRuntime *RuntimeRef
	// Checks says which of the rules for all kinds Kueue applies to this one.
	Checks Checks
	// Resources has the requests and limits that the manifest gives outside of a pod template.
	Resources []Resources
	// Faults has what the kind's own rules refuse.
	Faults []Fault
}

// Checks says what Kueue's webhook for a kind looks at.
type Checks struct {
	// SliceSize compares the size of a slice with the number of pods.
	SliceSize bool
	// Groups makes sure that a group of pod sets is a leader and its workers.
	Groups bool
	// Elastic says that the kind may have the ElasticAnnotation.
	Elastic bool
}

// PodSet is a pod set, and where it comes from.
type PodSet struct {
	Name     string
	Count    int32
	Template corev1.PodTemplateSpec
	// Path is where the template is, or would be, in the manifest. It is nil for a Pod.
	Path *field.Path
	// NamePath and AnnotationsPath are set where the author gives the name, and the annotations apart from a template.
	NamePath, AnnotationsPath *field.Path
	// Written is the template as it is in the manifest, if there is a whole one. Job is the spec around it, if any.
	Written *corev1.PodTemplateSpec
	Job     *batchv1.JobSpec
	JobPath *field.Path
}

// Resources is the requests and limits of a container, which may be nil, and where they are in the manifest.
type Resources struct {
	Path         *field.Path
	Requirements *corev1.ResourceRequirements
}

// Fault is a field for which a job would be refused, or never start. The message ends with the cure.
type Fault struct {
	Path    *field.Path
	Message string
	When    When
}

// When says on which clusters a Fault applies.
type When int

// Values of When.
const (
	Always When = iota
	// IfQueued is for a job that Kueue manages.
	IfQueued
	// IfNotElastic is for a job that Kueue manages, with its feature gate for elastic jobs off.
	IfNotElastic
)

// Submit returns an error only for a manifest that cannot be decoded.
func (k Kind) Submit(manifest *Manifest) (*Submission, error) {
	s, err := k.integration.submit(manifest)
	if err != nil {
		return nil, err
	}
	if s.NeedsRuntime == nil && s.Obstacle != UsesExistingCluster {
		s.complete()
	}
	return s, nil
}

// complete applies what Kueue does for all kinds.
func (s *Submission) complete() {
	names := make([]string, len(s.PodSets))
	for i := range s.PodSets {
		set := &s.PodSets[i]
		set.Name = strings.ToLower(set.Name)
		names[i], s.PriorityClass = set.Name, cmp.Or(s.PriorityClass, set.Template.Spec.PriorityClassName)
	}
	switch obstacle, at := obstacleIn(names); {
	case len(names) == 0 && len(s.Faults) == 0:
		s.refuse(Always, specPath, "has no pod template: add one")
	case obstacle == PodSetNameInvalid:
		s.refuse(IfQueued, cmp.Or(s.PodSets[at].NamePath, specPath),
			"gives a pod set the name %.80q, which Kueue does not take: use at most 63 letters, digits and hyphens", names[at])
	case obstacle == PodSetNameRepeated:
		s.refuse(IfQueued, cmp.Or(s.PodSets[at].NamePath, specPath), "gives a second pod set the name %q: rename one", names[at])
	}
}

func submission(manifest *Manifest, checks Checks) *Submission {
	return &Submission{Labels: manifest.Meta.Labels, Annotations: manifest.Meta.Annotations, Workloads: 1, Checks: checks}
}

// add takes a template that the manifest holds. The result is valid until the next call.
func (s *Submission) add(name string, count int32, path *field.Path, template *corev1.PodTemplateSpec) *PodSet {
	s.PodSets = append(s.PodSets, PodSet{Name: name, Count: count, Template: *template.DeepCopy(), Path: path, Written: template})
	return &s.PodSets[len(s.PodSets)-1]
}

func (s *Submission) refuse(when When, path *field.Path, format string, args ...any) {
	s.Faults = append(s.Faults, Fault{Path: path, Message: fmt.Sprintf(format, args...), When: when})
}

// count returns a number of the manifest or its default, and refuses one that is negative.
func (s *Submission) count(path *field.Path, value *int32, otherwise int32) int32 {
	if value == nil {
		return otherwise
	}
	if *value < 0 {
		s.refuse(Always, path, "%d is negative: use 0 or more", *value)
	}
	return max(0, *value)
}

// serviceName is for the kinds whose controller names a Service after the job.
func (s *Submission) serviceName(manifest *Manifest, controller string, longest int) {
	path, name := field.NewPath("metadata", "name"), manifest.Meta.Name
	if len(name) > longest {
		s.refuse(Always, path, "has %d characters, which %s refuses: use at most %d", len(name), controller, longest)
	} else if name != "" && len(validation.IsDNS1035Label(name)) > 0 {
		s.refuse(Always, path, "is not a name that %s takes: start with a letter, and use only lower-case letters, digits and hyphens", controller)
	}
}

// everywhere says that a built-in type has all the fields that the API server knows.
func everywhere(string) bool { return true }

// within says that a struct has all the fields below these paths. The metadata is always complete.
func within(prefixes ...string) func(string) bool {
	return func(path string) bool {
		for _, prefix := range prefixes {
			if strings.HasPrefix(path, prefix) {
				return true
			}
		}
		return strings.HasPrefix(path, "metadata.")
	}
}

// written is the manifest of a custom resource.
type written[Spec any] struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     Spec              `json:"spec"`
}
