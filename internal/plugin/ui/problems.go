package ui

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

// problem is a query.Problem with a link to its object.
type problem struct {
	query.Problem
	Name link
	// State is the word on its badge.
	State string
}

// problemsShown bounds a problemList. The lists of queues mark them all.
const problemsShown = 8

type problemList struct {
	ID, Title string
	Problems  []problem
	Omitted   int
}

func listOf(id, title string, problems []problem) problemList {
	first, omitted := firstOf(problems, problemsShown)
	return problemList{id, title, first, omitted}
}

func (m *model) indexProblems() {
	for _, found := range m.Problems() {
		object := found.Object
		p := problem{found, m.linkTo(cluster.Kind(object.Kind), object.Namespace, object.Name), "Inactive"}
		if object.Namespace != "" {
			p.Name.Text = object.Namespace + "/" + object.Name
		}
		switch {
		case found.Reason == v1alpha1.ReasonKueueUnavailable:
			p.State, m.kueueDown = "Down", true
		case found.Outlook == v1alpha1.OutlookHeld:
			p.State = "Paused"
		}
		m.problems, m.problemsOf[object] = append(m.problems, p), append(m.problemsOf[object], p)
	}
}

func (m *model) clusterQueueProblems(name string) []problem {
	return m.problemsOf[cluster.KindClusterQueue.Reference("", name)]
}

// localQueueProblems has those of its ClusterQueue too.
func (m *model) localQueueProblems(name cluster.Name) []problem {
	return slices.Concat(m.problemsOf[cluster.KindLocalQueue.Reference(name.Namespace, name.Name)],
		m.clusterQueueProblems(string(m.State.LocalQueues[name].Spec.ClusterQueue)))
}

// problemsFirst moves the objects that have a problem to the front of their list.
func problemsFirst[T any](names []T, problemsOf func(T) []problem) []T {
	slices.SortStableFunc(names, func(x, y T) int { return min(len(problemsOf(y)), 1) - min(len(problemsOf(x)), 1) })
	return names
}

// brokenHeadline words the worst that is broken. It is empty if nothing is.
func (m *model) brokenHeadline() string {
	if m.kueueDown {
		return "Kueue is down"
	}
	for _, kind := range []cluster.Kind{cluster.KindClusterQueue, cluster.KindLocalQueue} {
		broken := 0
		for object, problems := range m.problemsOf {
			if object.Kind == string(kind) && problems[0].Outlook == v1alpha1.OutlookBlocked {
				broken++
			}
		}
		if broken == 1 {
			return "1 " + string(kind) + " admits nothing"
		} else if broken > 1 {
			return headline.Count(broken, string(kind)) + " admit nothing"
		}
	}
	return ""
}

func (m *model) unreadyStacks() (notices []message) {
	if m.State.OperatorDown() {
		return nil
	}
	for _, name := range sortedKeys(m.State.Stacks) {
		if ready := meta.FindStatusCondition(m.State.Stacks[name].Status.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Status != metav1.ConditionTrue {
			notices = append(notices, message{toneWaiting, "KueueStack " + name + " is not ready.", ready.Message})
		}
	}
	return notices
}
