package ui

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
)

type jobView struct {
	answer.Explanation
	State         badge
	NamespaceLink link
	Waits         bool
	Headline      string
	// Cause is the first sentence of the message, and Further the rest.
	Cause, Further string
	Expected       *forecast
	Evictions      *evictions
	// Standing says how long the job has run, or has waited for admission or for pods.
	Standing     string
	Phases       []phase
	Path         []step
	Needs        []need
	Requests     []request
	Holders      []holder
	HoldersTitle string
	Map          *nodeMap
	Room         *room
	Conditions   []note
	Events       []note
	// EventsError says why Events are missing.
	EventsError string
	Caveat      string
}

// phase is admission by Kueue, or the scheduling of pods.
type phase struct {
	Tone    tone
	Text    string
	Current bool
}

// need is one resource of one flavor, against what the job's queue has of it.
type need struct {
	answer.QuotaTrace
	Amounts headline.Quota
	Flavor  link
	Tone    tone
	Fits    string
}

// request is one resource of one pod set, or of all of them.
type request struct {
	PodSet, Pods, Resource, PerPod, Total string
	Flavor                                link
	Assigned                              string
}

// room is an answer.Placement in words.
type room struct {
	Title    string
	Domains  []headline.Domain
	Excluded []string
}

func roomOf(placement *answer.Placement) *room {
	if placement == nil {
		return nil
	}
	r := &room{Title: headline.PlacementTitle(placement), Domains: headline.Domains(placement)}
	for _, excluded := range placement.Excluded {
		r.Excluded = append(r.Excluded, headline.Excluded(excluded))
	}
	return r
}

type holder struct {
	answer.Holder
	Job, Queue    link
	Amounts, Note string
	// Number marks its nodes on the map.
	Number int
}

// evictions is an answer.History with a link to the preemptor.
type evictions struct {
	Last, Ago string
	By        link
	Counts    []answer.EvictionCount
}

func (m *model) evictionsOf(history *answer.History) *evictions {
	if history == nil {
		return nil
	}
	past := &evictions{Counts: history.Evictions}
	if last := history.Last; last != nil {
		past.Last, past.Ago = headline.Sentence(last.Message), m.age(last.Time.Time)
		if by := last.By; by != nil {
			past.By = link{by.String(), jobLink(by.Namespace, by.Kind, by.Name, by.Workload).URL}
		}
	}
	return past
}

func (s *Server) jobPage(m *model, r *http.Request) page {
	namespace, kind, name := r.PathValue("namespace"), r.PathValue("kind"), r.PathValue("name")
	// People type a kind as they do for kubectl.
	if at := slices.IndexFunc(m.jobs, func(j *job) bool { return j.Job.Name == name && strings.EqualFold(j.Job.Kind, kind) }); at >= 0 {
		kind = m.jobs[at].Job.Kind
	}
	j := m.Pick(m.jobs, namespace, kind, name, r.URL.Query().Get("workload"))
	if j == nil {
		if m.Namespace != "" && namespace != m.Namespace {
			return m.absent(cluster.Kind(kind), namespace, name)
		}
		return messagePage(http.StatusNotFound, toneNeutral, fmt.Sprintf("Kueue has no %s %s/%s", kind, namespace, name),
			"It was deleted, or it names no queue. If it exists, kubectl kueuestack why says what it lacks.")
	}
	e := m.Explain(&j.Member)
	view := jobView{
		Explanation: e, State: stateOf(j), Expected: m.forecastOf(j, &e), Evictions: m.evictionsOf(e.History), Waits: j.Waits(), Standing: m.standing(j, &e),
		NamespaceLink: link{j.Namespace, withQuery("/workloads", map[string][]string{byNamespace: {j.Namespace}})},
		Headline:      headline.Job(&e, ""), Caveat: strings.TrimSpace(headline.Caveat(e.Source, e.Incomplete) + " " + headline.ReportAge(e.Report, m.Now)),
		Phases: phasesOf(&e), Path: m.pathOf(j, &e),
		Needs: m.needs(&e), Requests: m.requests(j, &e), Holders: m.holders(e.Holders),
		HoldersTitle: headline.HoldersTitle(e.Holders), Room: roomOf(e.Placement), Map: m.placementMap(&e),
	}
	view.Cause, view.Further, _ = strings.Cut(headline.Sentence(e.Cause()), ". ")
	if view.Further != "" {
		view.Cause += "."
	}
	if j.Workload != nil {
		view.Conditions = m.conditionNotes(j.Workload.Conditions)
	}
	if m.Health.Err != nil {
		view.EventsError = "the cluster cannot be read"
	} else {
		events, err := s.eventsOf(r.Context(), j)
		if view.Events = m.eventNotes(events); err != nil {
			view.EventsError = err.Error()
		}
	}
	return page{template: "job", Title: view.State.Word + ": " + e.Name, Section: sectionWorkloads, Content: view}
}

func (m *model) standing(j *job, e *answer.Explanation) string {
	switch {
	case j.Outlook == v1alpha1.OutlookFinished:
		return ""
	case j.Outlook == v1alpha1.OutlookRunning:
		if replicas := m.Replicas(&j.Member); replicas != nil {
			return headline.Replicas(j.Job.Kind, *replicas) + ". The figures below are for one of them."
		}
		return fmt.Sprintf("It has run for %s.", m.age(j.Since))
	case e.Stage == v1alpha1.StagePods:
		return fmt.Sprintf("Kueue admitted it %s ago. The wait is for its pods, not for admission.", m.age(j.Since))
	}
	text := fmt.Sprintf("It has waited %s for admission by Kueue", m.age(j.Since))
	if position := m.position(j); position != "" {
		text += fmt.Sprintf(", and is number %s in line", position)
	}
	return text + "."
}

func phasesOf(e *answer.Explanation) []phase {
	stuck := strings.ToLower(string(e.Outlook))
	switch {
	case e.Outlook == v1alpha1.OutlookFinished:
		return nil
	case e.Outlook == v1alpha1.OutlookRunning:
		return []phase{{toneGood, "Admission: done", false}, {toneGood, "Pod scheduling: nothing waits", false}}
	case e.Stage == v1alpha1.StagePods:
		return []phase{{toneGood, "Admission: done", false}, {toneOf(e.Outlook), "Pod scheduling: " + stuck, true}}
	}
	return []phase{{toneOf(e.Outlook), "Admission: " + stuck, true}, {toneAbsent, "Pod scheduling: not begun", false}}
}

func (m *model) needs(e *answer.Explanation) []need {
	var needs []need
	for _, hop := range e.Trace {
		for _, row := range hop.Quota {
			n := need{QuotaTrace: row, Amounts: headline.QuotaOf(&row), Flavor: m.linkTo(cluster.KindResourceFlavor, "", hop.Name), Tone: toneGood, Fits: "Now"}
			switch {
			case row.Fit == answer.FitsNever:
				n.Tone, n.Fits = toneBlocked, "Never"
			case row.Fit == answer.FitsLater:
				n.Tone, n.Fits = toneWaiting, "When others end"
			case e.Stage == v1alpha1.StageChecks || e.Stage == v1alpha1.StagePods:
				n.Fits = "Holds it"
			}
			needs = append(needs, n)
		}
	}
	return needs
}

// requests sets what each pod set asks for against what Kueue has assigned to it, and adds up several sets.
func (m *model) requests(j *job, e *answer.Explanation) []request {
	at := slices.IndexFunc(e.Trace, func(hop answer.Hop) bool { return hop.Type == answer.HopWorkload })
	if at < 0 {
		return nil
	}
	var requests []request
	sets, totals, pods := e.Trace[at].PodSets, corev1.ResourceList{}, 0
	for _, set := range sets {
		first := request{PodSet: set.Name, Pods: strconv.Itoa(int(set.Count))}
		if set.MinCount > 0 {
			first.Pods += fmt.Sprintf(" (at least %d)", set.MinCount)
		}
		pods += int(set.Count)
		if len(set.Total) == 0 {
			requests = append(requests, first)
		}
		for _, name := range slices.Sorted(maps.Keys(set.Total)) {
			r := first
			r.Resource, r.PerPod, r.Total = string(name), new(set.PerPod[name]).String(), new(set.Total[name]).String()
			r.Flavor, r.Assigned = m.linkTo(cluster.KindResourceFlavor, "", set.Flavors[name]), assigned(j.Workload, set.Name, name)
			requests, first = append(requests, r), request{}
			sum := totals[name].DeepCopy()
			sum.Add(set.Total[name])
			totals[name] = sum
		}
	}
	if len(sets) > 1 {
		first := request{PodSet: "All pod sets", Pods: strconv.Itoa(pods)}
		for _, name := range slices.Sorted(maps.Keys(totals)) {
			first.Resource, first.Total, first.Assigned = string(name), new(totals[name]).String(), assigned(j.Workload, "", name)
			requests, first = append(requests, first), request{}
		}
	}
	return requests
}

// assigned words the quota that a pod set holds, or all of them if podSet is empty.
func assigned(workload *cluster.Workload, podSet string, name corev1.ResourceName) string {
	if workload.Admission == nil {
		return ""
	}
	var held cluster.Amount
	for _, assignment := range workload.Admission.PodSets {
		for _, usage := range assignment.Usage {
			if usage.Resource == name && (podSet == "" || assignment.Name == podSet) {
				held = held.Plus(usage.Amount)
			}
		}
	}
	return held.Format(name)
}

func (m *model) holders(from []answer.Holder) []holder {
	holders := make([]holder, len(from))
	for i, h := range from {
		holders[i] = holder{h, jobLink(h.Namespace, h.Kind, h.Name, h.Workload), m.linkTo(cluster.KindClusterQueue, "", h.ClusterQueue), headline.Holds(h, from), headline.HolderNote(h), i + 1}
		if h.ClusterQueue == "" {
			holders[i].Job, holders[i].Queue = link{Text: h.Name}, link{Text: headline.HolderQueue(h)}
		}
	}
	return holders
}
