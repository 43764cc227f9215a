package ui

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
)

const (
	objectRows      = 10
	objectTreeNodes = 200
	factValues      = 20
)

// object is the page of a LocalQueue, ClusterQueue, cohort or flavor.
type object struct {
	Kind              link
	Name, Description string
	Problems          problemList
	Work              work
	Quota             []entry
	// OmittedQuota counts the ClusterQueues that are left out of Quota.
	OmittedQuota int
	Facts        []fact
	Conditions   []note
	Schedule     *schedule
	Shares       *shares
	Cohorts      cohortTree
	Rows         []row
	AllRows      link
	// NoRows stands in for the Rows where there are none.
	NoRows string
}

type fact struct {
	Label  string
	Values []link
}

// facts drops those without a value, and cuts long lists.
func facts(all ...fact) []fact {
	all = slices.DeleteFunc(all, func(f fact) bool { return len(f.Values) == 0 || f.Values[0].Text == "" })
	for i := range all {
		if first, omitted := firstOf(all[i].Values, factValues); omitted > 0 {
			all[i].Values = append(slices.Clip(first), plain("and "+headline.Number(omitted)+" more"))
		}
	}
	return all
}

func textFact[S ~string](label string, values ...S) fact {
	f := fact{Label: label}
	for _, value := range values {
		f.Values = append(f.Values, plain(string(value)))
	}
	return f
}

// objectPage adds the jobs that the scope selects.
func (m *model) objectPage(o object, scope url.Values) page {
	jobs := m.filter(scope)
	first, _ := firstOf(jobs, objectRows)
	if scope.Has(byClusterQueue) || scope.Has(byLocalQueue) {
		o.Schedule = m.scheduleOf(jobs)
	}
	for i := range o.Conditions {
		if c := &o.Conditions[i]; len(o.Problems.Problems) > 0 && c.Detail == kueue.ClusterQueueActiveReasonReady {
			c.Tone, c.Detail, c.Text = toneNeutral, "", "Kueue does not report the cause above."
		}
	}
	o.Work, o.Rows, o.NoRows = m.workOf(jobs, scope), m.rows(first), "No job"+m.inOwnNamespace()+" uses it."
	o.AllRows = link{"All " + headline.Number(len(jobs)), withQuery("/workloads", scope)}
	return page{template: "object", Title: o.Kind.Text + " " + o.Name, Section: sectionQueues, Content: o}
}

func (m *model) wholeQuota(node *quota.Node) []entry {
	keys, _ := m.keysOf(node, anyFlavor)
	return []entry{{Name: m.nodeLink(node), Gauges: m.gauges(node, keys)}}
}

func localQueuePage(m *model, r *http.Request) page {
	name := cluster.Name{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
	queue := m.State.LocalQueues[name]
	if queue == nil {
		return m.absent(cluster.KindLocalQueue, name.Namespace, name.Name)
	}
	target := string(queue.Spec.ClusterQueue)
	o := object{
		Kind: link{"LocalQueue", "/localqueues"}, Name: name.Name, Conditions: m.conditionNotes(queue.Status.Conditions),
		Problems:    listOf("broken", "Why it admits nothing", m.localQueueProblems(name)),
		Description: fmt.Sprintf("Takes the jobs of namespace %s that have the label %s=%s.", name.Namespace, cluster.QueueLabel, name.Name),
		Facts: facts(append([]fact{
			{"ClusterQueue", []link{m.linkTo(cluster.KindClusterQueue, "", target)}},
			textFact("Stop policy", ptr.Deref(queue.Spec.StopPolicy, kueue.None)),
		}, metadataFacts(queue)...)...),
	}
	if m.State.ClusterQueues[target] != nil {
		o.Quota = []entry{m.clusterQueueEntry(target, anyFlavor)}
	}
	return m.objectPage(o, url.Values{byNamespace: {name.Namespace}, byLocalQueue: {name.Name}})
}

func clusterQueuePage(m *model, r *http.Request) page {
	name := r.PathValue("name")
	queue := m.State.ClusterQueues[name]
	if queue == nil {
		return m.absent(cluster.KindClusterQueue, "", name)
	}
	localQueues := fact{Label: "LocalQueues"}
	for _, local := range m.localQueueNames() {
		if string(m.State.LocalQueues[local].Spec.ClusterQueue) == name {
			localQueues.Values = append(localQueues.Values, m.localQueueLink(local))
		}
	}
	node, preemption := m.Result.Quota(name), ptr.Deref(queue.Spec.Preemption, kueue.ClusterQueuePreemption{})
	return m.objectPage(object{
		Kind: link{"ClusterQueue", "/clusterqueues"}, Name: name, Quota: m.wholeQuota(node), Conditions: m.conditionNotes(queue.Status.Conditions),
		Problems: listOf("broken", "Why it admits nothing", m.clusterQueueProblems(name)),
		Facts: facts(slices.Concat([]fact{
			{"Cohort", []link{m.linkTo(cluster.KindCohort, "", string(queue.Spec.CohortName))}},
			localQueues,
			textFact("Namespaces", selectorWords(queue.Spec.NamespaceSelector)),
			textFact("Queueing strategy", queue.Spec.QueueingStrategy),
			textFact("Preempts in the queue", preemption.WithinClusterQueue),
			textFact("Reclaims in the cohort", preemption.ReclaimWithinCohort),
			textFact("Stop policy", ptr.Deref(queue.Spec.StopPolicy, kueue.None)),
		}, limitFacts(node), metadataFacts(queue))...),
	}, url.Values{byClusterQueue: {name}})
}

func cohortPage(m *model, r *http.Request) page {
	name := r.PathValue("name")
	node := m.cohorts[name]
	if node == nil {
		return m.absent(cluster.KindCohort, "", name)
	}
	o := object{
		Kind: link{"Cohort", "/cohorts"}, Name: name, Quota: m.wholeQuota(node), Cohorts: m.cohortTree([]*quota.Node{node}, objectTreeNodes),
		Description: "Its own quota and all that its members lend, shared by " + headline.Count(len(node.Layout.Queues()), "ClusterQueue") + ".",
	}
	members, omitted := firstOf(node.Layout.Queues(), pageSize)
	for _, member := range members {
		o.Quota = append(o.Quota, m.clusterQueueEntry(member, anyFlavor))
	}
	o.OmittedQuota, o.Quota[0].Jobs, o.Shares = omitted, "The shared quota", m.sharesIn(node)
	if cohort := m.State.Cohorts[name]; cohort != nil {
		parent := fact{"Parent", []link{m.linkTo(cluster.KindCohort, "", string(cohort.Spec.ParentName))}}
		o.Facts = facts(slices.Concat([]fact{parent}, limitFacts(node), metadataFacts(cohort))...)
	}
	return m.objectPage(o, url.Values{byCohort: {name}})
}

func flavorPage(m *model, r *http.Request) page {
	name := r.PathValue("name")
	flavor := m.State.Flavors[name]
	if flavor == nil {
		return m.absent(cluster.KindResourceFlavor, "", name)
	}
	var taints, tolerations []string
	for _, taint := range flavor.Spec.NodeTaints {
		taints = append(taints, taint.ToString())
	}
	for _, toleration := range flavor.Spec.Tolerations {
		tolerations = append(tolerations, cmp.Or(toleration.Key, "every taint"))
	}
	o := object{
		Kind: link{"ResourceFlavor", "/flavors"}, Name: name,
		Description: "The jobs below hold this flavor, or wait in a queue that offers it.",
		Facts: facts(slices.Concat(m.nodeFacts(flavor), []fact{
			textFact("Node taints", taints...),
			textFact("Adds tolerations for", tolerations...),
			textFact("Topology", ptr.Deref(flavor.Spec.TopologyName, "")),
		}, metadataFacts(flavor))...),
	}
	var queues []string
	queues, o.OmittedQuota = firstOf(m.queuesWith(name), pageSize)
	for _, queue := range queues {
		o.Quota = append(o.Quota, m.clusterQueueEntry(queue, name))
	}
	return m.objectPage(o, url.Values{byFlavor: {name}})
}

func (m *model) nodeFacts(flavor *kueue.ResourceFlavor) []fact {
	labels := textFact("Node labels", pairs(flavor.Spec.NodeLabels)...)
	if len(labels.Values) == 0 {
		labels = textFact("Node labels", "None, so any node")
	}
	if !m.State.Knows(cluster.KindNode) {
		return []fact{labels}
	}
	usable, _ := m.State.CountNodes(flavor.Spec.NodeLabels)
	return []fact{labels, {"Usable nodes", []link{{headline.Number(usable), address("capacity", flavor.Name)}}}}
}

func limitFacts(node *quota.Node) []fact {
	var borrowing, lending []string
	for _, key := range node.Keys() {
		word := func(limit *cluster.Amount) string {
			return fmt.Sprintf("%s %s on %s", limit.Format(key.Resource), key.Resource, key.Flavor)
		}
		if limit := node.Limits(key).Borrowing; limit != nil {
			borrowing = append(borrowing, word(limit))
		}
		if limit := node.Limits(key).Lending; limit != nil {
			lending = append(lending, word(limit))
		}
	}
	return []fact{textFact("Borrows at most", borrowing...), textFact("Lends at most", lending...)}
}

func metadataFacts(object metav1.Object) []fact {
	others := maps.Clone(object.GetLabels())
	delete(others, v1alpha1.StackLabel)
	return []fact{textFact("KueueStack", object.GetLabels()[v1alpha1.StackLabel]), textFact("Labels", pairs(others)...)}
}

func pairs(labels map[string]string) []string {
	var words []string
	for _, key := range sortedKeys(labels) {
		words = append(words, key+"="+labels[key])
	}
	return words
}

// selectorWords follows Kueue: a queue without a selector selects no namespace.
func selectorWords(selector *metav1.LabelSelector) string {
	switch {
	case selector == nil:
		return "None"
	case len(selector.MatchLabels)+len(selector.MatchExpressions) == 0:
		return "All"
	}
	return metav1.FormatLabelSelector(selector)
}
