package ui

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
)

// The overview shows the most pressing of each list, and links to the rest.
const (
	overviewQueues    = 6
	overviewTreeNodes = 40
	overviewFindings  = 5
)

type overview struct {
	Headline, Description string
	Work                  work
	Unready               []message
	// Broken comes before the jobs, and Paused after them.
	Broken, Paused problemList
	Queues         []entry
	AllQueues      link
	Cohorts        cohortTree
	Stacks         []stackCard
	// Hidden says that ClusterQueues cannot be read.
	Hidden bool
}

type stackCard struct {
	Name, KueueVersion string
	// Doubt says why the conditions may no longer hold.
	Doubt           string
	Notes           []note
	OmittedFindings int
}

func overviewPage(m *model, _ *http.Request) page {
	o := overview{Work: m.workOf(m.jobs, url.Values{}), Unready: m.unreadyStacks(), Hidden: !m.State.Knows(cluster.KindClusterQueue)}
	o.Headline, o.Description = headline.Overview(countByOutlook(m.jobs))
	if broken := m.brokenHeadline(); broken != "" {
		jobs := o.Headline + "."
		if len(o.Work.Causes) == 0 && m.kueueDown {
			jobs = "No job waits yet, but no new one would start."
		} else if len(o.Work.Causes) == 0 {
			jobs = "No job waits yet, but a new one would not start there."
		}
		o.Headline, o.Description = broken, jobs
	}
	paused := slices.IndexFunc(m.problems, func(p problem) bool { return p.Outlook != v1alpha1.OutlookBlocked })
	if paused < 0 {
		paused = len(m.problems)
	}
	o.Broken, o.Paused = listOf("broken", "What is broken", m.problems[:paused]), listOf("paused", "Queues that admit nothing for now", m.problems[paused:])

	names, omitted := firstOf(m.busiestQueues(), overviewQueues)
	for _, name := range names {
		o.Queues = append(o.Queues, m.clusterQueueEntry(name, anyFlavor))
	}
	if omitted > 0 {
		o.AllQueues = link{"All " + headline.Count(len(names)+omitted, "ClusterQueue"), "/clusterqueues"}
	}
	o.Cohorts = m.cohortTree(m.rootCohorts, overviewTreeNodes)
	for _, name := range sortedKeys(m.State.Stacks) {
		o.Stacks = append(o.Stacks, m.stackCard(m.State.Stacks[name]))
	}
	return page{template: "overview", Title: o.Headline, Section: sectionOverview, Content: o}
}

// busiestQueues puts first the ClusterQueues where the most jobs wait for quota or room, and then the fullest.
// A job that is blocked or held competes for nothing, so it does not count.
func (m *model) busiestQueues() []string {
	names := sortedKeys(m.State.ClusterQueues)
	waiting, fullness := map[string]int{}, map[string]float64{}
	for _, name := range names {
		for _, j := range m.byClusterQueue[name] {
			if j.Outlook == v1alpha1.OutlookWaiting && j.Workload != nil && j.Workload.Admission == nil {
				waiting[name]++
			}
		}
		node := m.Result.Quota(name)
		for _, key := range node.Keys() {
			if used := node.Used(key); used > 0 {
				fullness[name] = max(fullness[name], float64(used)/float64(max(used, node.Total(key))))
			}
		}
	}
	slices.SortStableFunc(names, func(x, y string) int {
		return cmp.Or(waiting[y]-waiting[x], cmp.Compare(fullness[y], fullness[x]), m.Result.Admitted[y]-m.Result.Admitted[x])
	})
	return names
}

func (m *model) stackCard(stack *v1alpha1.KueueStack) stackCard {
	findings, omitted := firstOf(stack.Status.Findings, overviewFindings)
	card := stackCard{
		Name: stack.Name, KueueVersion: stack.Status.KueueVersion,
		Notes: m.conditionNotes(stack.Status.Conditions), OmittedFindings: omitted + int(stack.Status.OmittedFindings),
	}
	for _, finding := range findings {
		card.Notes = append(card.Notes, note{Tone: toneNeutral, Title: "Finding", Detail: finding.Reason, Text: headline.Sentence(finding.Message) + " " + finding.Cure})
	}
	switch {
	case m.State.OperatorDown():
		card.Doubt = "The operator is down. This is what it last wrote."
	case len(card.Notes) > 0 && stack.Status.ObservedGeneration < stack.Generation:
		card.Doubt = "The operator has yet to see the last edit. This is from before it."
	default:
		return card
	}
	for i := range card.Notes {
		card.Notes[i].Tone = toneAbsent
	}
	return card
}
