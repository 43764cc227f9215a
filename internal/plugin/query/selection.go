package query

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/diagnose"
)

// Selection is the jobs that have some labels. A nil Selection has every job.
type Selection struct {
	labels.Selector
	objects sets.Set[labelled]
}

type labelled struct {
	kind            cluster.Kind
	namespace, name string
}

// NewSelection returns a Selection that has no job yet, or nil if the selector is.
func NewSelection(selector labels.Selector) *Selection {
	if selector == nil {
		return nil
	}
	return &Selection{selector, sets.New[labelled]()}
}

// LabelledKind returns the kind of object whose labels count for a job: its own, a Pod of its group, or else its Workload.
func LabelledKind(job *cluster.Owner) cluster.Kind {
	switch kind := cluster.KindOfJob(jobkind.Of(job.APIVersion, job.Kind)); {
	case job.Kind == cluster.PodGroupKind:
		return cluster.KindPod
	case kind == cluster.KindJob || kind == cluster.KindPod || kind.IsOtherJob():
		return kind
	}
	return cluster.KindWorkload
}

// Add takes an object in if it matches. The kind may be empty.
func (s *Selection) Add(kind cluster.Kind, object cluster.Object) {
	if s == nil || !s.Matches(labels.Set(object.GetLabels())) {
		return
	}
	switch object.(type) {
	case *kueue.Workload:
		kind = cluster.KindWorkload
	case *corev1.Pod:
		kind = cluster.KindPod
		s.objects.Insert(labelled{cluster.PodGroupKind, object.GetNamespace(), cluster.PodGroupOf(object)})
	default:
		if kind == "" {
			kind = cluster.KindOfJob(jobkind.For(object))
		}
	}
	s.objects.Insert(labelled{kind, object.GetNamespace(), object.GetName()})
}

// Has says whether a job is selected.
func (s *Selection) Has(member *diagnose.Member) bool {
	if s == nil {
		return true
	}
	object := labelled{LabelledKind(member.Job), member.Namespace, member.Job.Name}
	if member.Job.Kind == cluster.PodGroupKind {
		object.kind = cluster.PodGroupKind
	} else if object.kind == cluster.KindWorkload {
		object.name = member.WorkloadName()
	}
	return s.objects.Has(object)
}

// Phrase follows the word "job" in a sentence. It is empty for a nil Selection.
func (s *Selection) Phrase() string {
	if s == nil {
		return ""
	}
	return " with " + s.String()
}
