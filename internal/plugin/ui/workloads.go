package ui

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

// The keys of the query. People keep these addresses, so they do not change.
const (
	bySearch       = "q"
	byNamespace    = "namespace"
	byClusterQueue = "clusterQueue"
	byLocalQueue   = "localQueue"
	byOutlook      = "outlook"
	byReason       = "reason"
	byCohort       = "cohort"
	byFlavor       = "flavor"
	byPage         = "page"
)

// fieldFilters are the filters that compare one field of a job.
var fieldFilters = []struct {
	key, label string
	of         func(*job) string
}{
	{byNamespace, "Namespace", func(j *job) string { return j.Namespace }},
	{byLocalQueue, "LocalQueue", func(j *job) string { return j.LocalQueue }},
	{byClusterQueue, "ClusterQueue", func(j *job) string { return j.ClusterQueue }},
	{byOutlook, "State", func(j *job) string { return stateOf(j).Word }},
	{byReason, "Cause", func(j *job) string { return j.Reason }},
}

type workloadList struct {
	Search   string
	Choices  []choice
	Filtered bool
	Rows     []row
	Pager    pager
}

type choice struct {
	Key, Label, Value string
	Options           []string
}

type row struct {
	// ID keeps the focus on a job while the rows around it come and go.
	ID                       string
	Job                      link
	Kind, Namespace          string
	Replicas                 string
	LocalQueue, ClusterQueue link
	Priority, PriorityClass  string
	State                    badge
	Reason, Position, Age    string
}

func workloadsPage(m *model, r *http.Request) page {
	query := r.URL.Query()
	matching := m.filter(query)
	list := workloadList{Search: query.Get(bySearch), Choices: m.choices(query), Filtered: len(matching) < len(m.jobs)}
	matching, list.Pager = paged(matching, r.URL)
	list.Rows = m.rows(matching)
	return page{template: "workloads", Title: "Workloads", Section: sectionWorkloads, Content: list}
}

// filter returns the jobs that match all of the query, in the model's order.
func (m *model) filter(query url.Values) []*job {
	jobs := slices.Clone(m.jobs)
	keep := func(matches func(*job) bool) {
		jobs = slices.DeleteFunc(jobs, func(j *job) bool { return !matches(j) })
	}
	for _, field := range fieldFilters {
		if wanted := query.Get(field.key); wanted != "" {
			keep(func(j *job) bool {
				return field.of(j) == wanted || (field.key == byOutlook && string(j.Outlook) == wanted)
			})
		}
	}
	if cohort := query.Get(byCohort); cohort != "" {
		var queues sets.Set[string]
		if node := m.cohorts[cohort]; node != nil {
			queues = sets.New(node.Layout.Queues()...)
		}
		keep(func(j *job) bool { return queues.Has(j.ClusterQueue) })
	}
	if flavor := query.Get(byFlavor); flavor != "" {
		on := m.onFlavor(flavor)
		keep(func(j *job) bool { return on(j) || slices.ContainsFunc(j.Others, on) })
	}
	words := strings.Fields(strings.ToLower(query.Get(bySearch)))
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		keep(func(j *job) bool {
			return mentions(j, word) || slices.ContainsFunc(j.Others, func(other *job) bool { return mentions(other, word) })
		})
	}
	return jobs
}

// mentions takes a word such as job/train as kubectl does, and any other as a part of a name, state or reason.
func mentions(j *job, word string) bool {
	if kind, name, found := strings.Cut(word, "/"); found {
		asked := query.Question{Type: kind}
		if (strings.Contains(j.Job.Name, name) && asked.Names(schema.FromAPIVersionAndKind(j.Job.APIVersion, j.Job.Kind))) ||
			(j.Workload != nil && strings.Contains(j.Workload.Name, name) && asked.Names(kueue.SchemeGroupVersion.WithKind(string(cluster.KindWorkload)))) {
			return true
		}
	}
	if j.Workload != nil && (strings.Contains(j.Workload.Name, word) || strings.Contains(j.Workload.PriorityClass, word)) {
		return true
	}
	return slices.ContainsFunc([]string{j.Namespace + "/" + j.Job.Name, j.LocalQueue, j.ClusterQueue, j.Job.Kind, j.Reason, string(j.Outlook), stateOf(j).Word},
		func(text string) bool { return strings.Contains(strings.ToLower(text), word) })
}

// onFlavor matches the jobs that hold the flavor, and those that wait in a queue which offers it.
func (m *model) onFlavor(name string) func(*job) bool {
	offering := m.queuesWith(name)
	return func(j *job) bool {
		if j.Workload == nil || j.Workload.Admission == nil {
			_, offered := slices.BinarySearch(offering, j.ClusterQueue)
			return offered && j.Waits()
		}
		return slices.ContainsFunc(slices.Collect(j.Workload.Admission.Usage), func(usage cluster.Usage) bool { return usage.Flavor == name })
	}
}

// choices offers the values that some job has. The chosen one stays on offer when its last job has gone.
func (m *model) choices(query url.Values) []choice {
	var choices []choice
	for _, field := range fieldFilters {
		values := map[string]bool{query.Get(field.key): true}
		for _, j := range m.jobs {
			values[field.of(j)] = true
		}
		delete(values, "")
		choices = append(choices, choice{field.key, field.label, query.Get(field.key), sortedKeys(values)})
	}
	for _, c := range []choice{{Key: byCohort, Label: "Cohort"}, {Key: byFlavor, Label: "Flavor"}} {
		if c.Value = query.Get(c.Key); c.Value != "" {
			c.Options = []string{c.Value}
			choices = append(choices, c)
		}
	}
	return choices
}

func (m *model) rows(jobs []*job) []row {
	rows := make([]row, len(jobs))
	for i, j := range jobs {
		r := row{
			Job: linkOf(j), Kind: j.Job.Kind, Namespace: j.Namespace, State: stateOf(j), Age: m.age(j.Since),
			LocalQueue:   m.linkTo(cluster.KindLocalQueue, j.Namespace, j.LocalQueue),
			ClusterQueue: m.linkTo(cluster.KindClusterQueue, "", j.ClusterQueue),
		}
		r.ID = r.Job.URL
		if j.Waits() {
			r.Reason = j.Reason
		}
		if w := j.Workload; w != nil {
			r.Priority, r.PriorityClass, r.Age = strconv.Itoa(int(w.Priority)), w.PriorityClass, m.age(w.Created)
		}
		if replicas := m.Replicas(&j.Member); replicas != nil {
			r.Replicas = headline.Replicas(j.Job.Kind, *replicas)
		}
		r.Position = m.position(j)
		rows[i] = r
	}
	return rows
}

func (m *model) position(j *job) string {
	position := m.Position(&j.Member)
	if position == nil {
		return ""
	}
	text := headline.Place(position)
	if position.Approximate {
		return "about " + text
	}
	return text
}

func withQuery(path string, query url.Values) string {
	query = maps.Clone(query)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}
