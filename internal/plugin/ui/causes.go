package ui

import (
	"cmp"
	"maps"
	"net/url"
	"slices"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

// causeQueues bounds the queues that are told of under one reason.
const causeQueues = 3

// work sums up some jobs.
type work struct {
	Tiles  []tile
	Causes []cause
}

type tile struct {
	Outlook v1alpha1.Outlook
	Count   int
	Meaning string
	URL     string
}

// cause is the jobs that wait for one reason. A message has the figures of one queue, so each queue has its own.
type cause struct {
	Outlook v1alpha1.Outlook
	Reason  string
	Count   int
	URL     string
	Queues  []causeInQueue
	// OmittedQueues have OmittedJobs of the Count.
	OmittedQueues, OmittedJobs int
}

// causeInQueue is told through the job that has waited longest.
type causeInQueue struct {
	Queue   string
	Count   int
	Message string
	Example link
	Age     string
}

func countByOutlook(jobs []*job) map[v1alpha1.Outlook]int {
	counts := map[v1alpha1.Outlook]int{}
	for _, j := range jobs {
		counts[j.Outlook]++
	}
	return counts
}

// workOf sums up jobs that are in the model's order. The scope is the filter that selects them.
func (m *model) workOf(jobs []*job, scope url.Values) work {
	within := func(outlook v1alpha1.Outlook, reason string) string {
		query := maps.Clone(scope)
		query.Set(byOutlook, string(outlook))
		query.Set(byReason, reason)
		return withQuery("/workloads", query)
	}
	var w work
	counts := countByOutlook(jobs)
	for _, outlook := range query.Outlooks[:slices.Index(query.Outlooks, v1alpha1.OutlookFinished)] {
		w.Tiles = append(w.Tiles, tile{outlook, counts[outlook], headline.Meanings[outlook], within(outlook, "")})
	}
	waiting := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !j.Waits() })
	for _, alike := range grouped(waiting, func(j *job) [2]string { return [2]string{string(j.Outlook), j.Reason} }) {
		first := alike[0]
		c := cause{Outlook: first.Outlook, Reason: first.Reason, Count: len(alike), URL: within(first.Outlook, first.Reason), OmittedJobs: len(alike)}
		var queues [][]*job
		queues, c.OmittedQueues = firstOf(grouped(alike, queueOf), causeQueues)
		for _, own := range queues {
			j := own[0]
			c.OmittedJobs, c.Queues = c.OmittedJobs-len(own), append(c.Queues, causeInQueue{
				Queue: queueOf(j), Count: len(own), Message: new(m.ExplainGroup(&query.Group{Members: []*diagnose.Member{&j.Member}})).Cause(),
				Example: link{j.Namespace + "/" + j.Job.Name, linkOf(j).URL}, Age: m.age(j.Since),
			})
		}
		w.Causes = append(w.Causes, c)
	}
	slices.SortStableFunc(w.Causes, func(x, y cause) int { return diagnose.Urgency(x.Outlook) - diagnose.Urgency(y.Outlook) })
	return w
}

// queueOf names where a job waits: its namespace, if it reaches no ClusterQueue.
func queueOf(j *job) string {
	if j.ClusterQueue == "" {
		return "namespace " + j.Namespace
	}
	return "ClusterQueue " + j.ClusterQueue
}

// grouped keeps the order within each group, and puts the largest group first.
func grouped[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], item)
	}
	slices.SortStableFunc(groups, func(x, y []T) int { return cmp.Compare(len(y), len(x)) })
	return groups
}
