package ui

import (
	"net/url"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
)

// tone is the name of both a colour in the stylesheet and an icon in the layout.
type tone string

const (
	toneBlocked   tone = "blocked"
	toneHeld      tone = "held"
	toneWaiting   tone = "waiting"
	toneGood      tone = "good"
	toneNeutral   tone = "neutral"
	toneFailed    tone = "failed"
	toneSucceeded tone = "succeeded"
	toneAbsent    tone = "absent"
	toneLoading   tone = "loading"
)

func toneOf(outlook v1alpha1.Outlook) tone {
	switch outlook {
	case v1alpha1.OutlookBlocked:
		return toneBlocked
	case v1alpha1.OutlookHeld:
		return toneHeld
	case v1alpha1.OutlookWaiting:
		return toneWaiting
	case v1alpha1.OutlookRunning:
		return toneGood
	default:
		return toneAbsent
	}
}

// badge is a state, as a word with the icon and the colour of its tone.
type badge struct {
	Tone tone
	Word string
}

func badgeOf(outlook v1alpha1.Outlook) badge { return badge{toneOf(outlook), string(outlook)} }

// stateOf is a job's outlook, or how it has ended.
func stateOf(j *job) badge {
	switch outcome := j.Outcome(); outcome {
	case answer.Failed:
		return badge{toneFailed, string(outcome)}
	case answer.Succeeded:
		return badge{toneSucceeded, string(outcome)}
	}
	return badgeOf(j.Outlook)
}

func (m *model) age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return headline.Age(since, m.Now)
}

// link is text that leads to a page, or plain text if URL is empty.
type link struct{ Text, URL string }

func plain(text string) link { return link{Text: text} }

func address(segments ...string) string {
	for i := range segments {
		segments[i] = url.PathEscape(segments[i])
	}
	return "/" + strings.Join(segments, "/")
}

func jobLink(namespace, kind, name, workload string) link {
	to := link{name, address("jobs", namespace, kind, name)}
	if workload != "" {
		to.URL += "?workload=" + url.QueryEscape(workload)
	}
	return to
}

// linkOf names no Workload of a job with replicas, so that its page shows whichever is the most urgent.
func linkOf(j *job) link {
	if j.Job.HasReplicas() {
		return jobLink(j.Namespace, j.Job.Kind, j.Job.Name, "")
	}
	return jobLink(j.Namespace, j.Job.Kind, j.Job.Name, j.WorkloadName())
}

// linkTo leads to an object's page only if there is one to see.
func (m *model) linkTo(kind cluster.Kind, namespace, name string) link {
	switch {
	case kind == cluster.KindLocalQueue && m.State.LocalQueues[cluster.Name{Namespace: namespace, Name: name}] != nil:
		return link{name, address("localqueues", namespace, name)}
	case kind == cluster.KindClusterQueue && m.State.ClusterQueues[name] != nil:
		return link{name, address("clusterqueues", name)}
	case kind == cluster.KindCohort && m.cohorts[name] != nil:
		return link{name, address("cohorts", name)}
	case kind == cluster.KindResourceFlavor && m.State.Flavors[name] != nil:
		return link{name, address("flavors", name)}
	case kind == cluster.KindNode && m.State.Nodes[name] != nil:
		return link{name, address("nodes", name)}
	}
	return plain(name)
}

// note is a condition, a finding or an Event.
type note struct {
	Tone                     tone
	Title, Detail, Text, Age string
}

func (m *model) conditionNotes(conditions []metav1.Condition) []note {
	notes := make([]note, len(conditions))
	for i, c := range conditions {
		notes[i] = note{conditionTone(c), c.Type + ": " + string(c.Status), c.Reason, m.Quote(c.Message), m.age(c.LastTransitionTime.Time)}
	}
	return notes
}

// conditionTone knows which conditions are a fault when True, and which are no fault when False.
func conditionTone(c metav1.Condition) tone {
	whenTrue, whenFalse := toneGood, toneWaiting
	switch c.Type {
	case v1alpha1.ConditionStalled, v1alpha1.ConditionWorkloadsBlocked:
		whenTrue, whenFalse = toneBlocked, toneGood
	case v1alpha1.ConditionReconciling, kueue.WorkloadEvicted, kueue.WorkloadPreempted, kueue.WorkloadDeactivationTarget:
		whenTrue, whenFalse = toneWaiting, toneNeutral
	case v1alpha1.ConditionReady, v1alpha1.ConditionApplicationSynced, v1alpha1.ConditionKueueAvailable,
		v1alpha1.ConditionKueueVizAvailable, v1alpha1.ConditionQueuesReady, kueue.ClusterQueueActive:
		whenFalse = toneBlocked
	case kueue.WorkloadFinished, kueue.WorkloadRequeued:
		whenTrue = toneNeutral
	}
	switch c.Status {
	case metav1.ConditionTrue:
		return whenTrue
	case metav1.ConditionFalse:
		return whenFalse
	default:
		return toneNeutral
	}
}

// firstOf cuts a list to its limit, and counts what it leaves out.
func firstOf[T any](items []T, limit int) (first []T, omitted int) {
	shown := min(len(items), limit)
	return items[:shown], len(items) - shown
}
