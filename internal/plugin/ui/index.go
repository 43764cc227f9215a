package ui

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

// entryGauges bounds the bars of one entry. The object's own page has all.
const entryGauges = 4

var indexTabs = []link{{"ClusterQueues", "/clusterqueues"}, {"LocalQueues", "/localqueues"}, {"Cohorts", "/cohorts"}, {"Flavors", "/flavors"}}

// index lists the objects of one kind.
type index struct {
	Tabs               []link
	Title, Description string
	// Hidden says that the kind cannot be read.
	Hidden  bool
	Entries []entry
	Legend  bool
	Pager   pager
}

// entry is one object in a list.
type entry struct {
	Name          link
	Jobs          string
	Problems      []problem
	Facts         []fact
	Gauges        []gauge
	OmittedGauges int
}

func indexPage[T any](m *model, r *http.Request, kind cluster.Kind, description string, names []T, entryOf func(T) entry) page {
	list := index{Tabs: indexTabs, Description: description, Hidden: !m.State.Knows(kind)}
	list.Title = indexTabs[slices.IndexFunc(indexTabs, func(tab link) bool { return tab.URL == r.URL.Path })].Text
	names, list.Pager = paged(names, r.URL)
	for _, name := range names {
		e := entryOf(name)
		list.Entries, list.Legend = append(list.Entries, e), list.Legend || len(e.Gauges) > 0
	}
	return page{template: "index", Title: list.Title, Section: sectionQueues, Content: list}
}

func clusterQueuesPage(m *model, r *http.Request) page {
	return indexPage(m, r, cluster.KindClusterQueue, "A ClusterQueue has quota, and admits jobs while it lasts.",
		problemsFirst(sortedKeys(m.State.ClusterQueues), m.clusterQueueProblems), func(name string) entry { return m.clusterQueueEntry(name, anyFlavor) })
}

func localQueuesPage(m *model, r *http.Request) page {
	return indexPage(m, r, cluster.KindLocalQueue, "A LocalQueue is the name that jobs use in their namespace. It leads to one ClusterQueue.",
		problemsFirst(m.localQueueNames(), m.localQueueProblems), func(name cluster.Name) entry {
			target := m.linkTo(cluster.KindClusterQueue, "", string(m.State.LocalQueues[name].Spec.ClusterQueue))
			return entry{Name: m.localQueueLink(name), Jobs: jobCounts(m.byLocalQueue[name]), Problems: m.localQueueProblems(name), Facts: []fact{{"ClusterQueue", []link{target}}}}
		})
}

func cohortsPage(m *model, r *http.Request) page {
	return indexPage(m, r, cluster.KindCohort, "The ClusterQueues of a cohort borrow each other's unused quota. Each bar is the quota that they share.",
		sortedKeys(m.cohorts), func(name string) entry {
			e := m.quotaEntry(m.cohorts[name], anyFlavor)
			e.Jobs = headline.Count(len(m.cohorts[name].Layout.Queues()), "ClusterQueue")
			return e
		})
}

func flavorsPage(m *model, r *http.Request) page {
	return indexPage(m, r, cluster.KindResourceFlavor, "A flavor is a kind of node. Quota is given for each flavor apart.",
		sortedKeys(m.State.Flavors), func(name string) entry {
			return entry{
				Name: m.linkTo(cluster.KindResourceFlavor, "", name), Jobs: "In " + headline.Count(len(m.queuesWith(name)), "ClusterQueue"),
				Facts: m.nodeFacts(m.State.Flavors[name]),
			}
		})
}

func (m *model) clusterQueueEntry(name, flavor string) entry {
	e := m.quotaEntry(m.Result.Quota(name), flavor)
	e.Jobs, e.Problems = jobCounts(m.byClusterQueue[name])+m.inOwnNamespace(), m.clusterQueueProblems(name)
	return e
}

func (m *model) quotaEntry(node *quota.Node, flavor string) entry {
	keys, unused := m.keysOf(node, flavor)
	keys, omitted := firstOf(keys[:len(keys)-unused], entryGauges)
	return entry{Name: m.nodeLink(node), Gauges: m.gauges(node, keys), OmittedGauges: omitted}
}

func (m *model) nodeLink(node *quota.Node) link {
	if node.Layout.IsQueue {
		return m.linkTo(cluster.KindClusterQueue, "", node.Layout.Name)
	}
	return m.linkTo(cluster.KindCohort, "", node.Layout.Name)
}

func (m *model) localQueueLink(name cluster.Name) link {
	return link{name.String(), m.linkTo(cluster.KindLocalQueue, name.Namespace, name.Name).URL}
}

func (m *model) localQueueNames() []cluster.Name {
	return slices.SortedFunc(maps.Keys(m.State.LocalQueues), func(x, y cluster.Name) int {
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	})
}

// jobCounts words the unfinished jobs, such as "1 blocked, 3 running".
func jobCounts(jobs []*job) string {
	counts := countByOutlook(jobs)
	var parts []string
	for _, outlook := range query.Outlooks {
		if counts[outlook] > 0 && outlook != v1alpha1.OutlookFinished {
			parts = append(parts, headline.Number(counts[outlook])+"\u00a0"+strings.ToLower(string(outlook)))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "No jobs")
}

// inOwnNamespace ends a count of jobs for a user who cannot see those of others.
func (m *model) inOwnNamespace() string {
	if m.Namespace == "" {
		return ""
	}
	return " in namespace " + m.Namespace
}

// queuesWith lists, in order, the ClusterQueues that offer a flavor.
func (m *model) queuesWith(flavor string) []string {
	var names []string
	for name, queue := range m.State.ClusterQueues {
		if slices.Contains(slices.Collect(flavors.Names(queue)), flavor) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// cohortTree is cohorts with their members, as far as a budget of nodes goes.
type cohortTree struct {
	Branches []branch
	Omitted  int
}

type branch struct {
	Name     link
	IsCohort bool
	Note     string
	Branches []branch
}

func (m *model) cohortTree(roots []*quota.Node, budget int) cohortTree {
	var grow func([]*quota.Node) []branch
	grow = func(nodes []*quota.Node) []branch {
		var branches []branch
		for _, node := range nodes {
			if budget--; budget < 0 {
				grow(node.Children)
				continue
			}
			branches = append(branches, branch{m.nodeLink(node), !node.Layout.IsQueue, m.sharing(node), grow(node.Children)})
		}
		return branches
	}
	branches := grow(roots)
	return cohortTree{branches, max(0, -budget)}
}

// sharing says how a node stands with the rest of its tree.
func (m *model) sharing(node *quota.Node) string {
	if len(node.Layout.Cycle) > 0 {
		return "in a cycle"
	}
	var verbs []string
	if slices.ContainsFunc(node.Keys(), func(key cluster.Key) bool { return node.Parent != nil && node.Borrowed(key) > 0 }) {
		verbs = append(verbs, "borrows")
	}
	if slices.ContainsFunc(node.Keys(), func(key cluster.Key) bool { return m.lent(node, key) > 0 }) {
		verbs = append(verbs, "lends")
	}
	return strings.Join(verbs, " and ")
}
