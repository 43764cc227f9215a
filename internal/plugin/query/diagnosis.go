package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
	"github.com/kueuestack/kueuestack/internal/text/prose"

	"k8s.io/apimachinery/pkg/types"
)

// Diagnosis answers questions about a View. It reads nothing more.
type Diagnosis struct {
	*View
	Result *engine.Result

	countOnce sync.Once
	counted   map[v1alpha1.ObjectReference]answer.Replicas

	forecastOnce sync.Once
	forecasts    *forecast.Forecaster

	readersOnce sync.Once
	readers     map[string]*summary.Reader
	// ages has the ReportAge of each namespace.
	ages sync.Map
}

// Diagnose runs the engine on the View.
func (v *View) Diagnose() *Diagnosis { return v.DiagnoseWith(&engine.Engine{}) }

// DiagnoseWith is Diagnose by an Engine that has seen an earlier View of the same cluster.
func (v *View) DiagnoseWith(reused *engine.Engine) *Diagnosis {
	byUID := sync.OnceValue(func() map[types.UID]*cluster.Workload {
		index := map[types.UID]*cluster.Workload{}
		for workload := range v.State.Workloads() {
			index[workload.UID] = workload
		}
		return index
	})
	result := reused.Run(v.State, v.Now)
	result.Lookup = func(uid types.UID) *cluster.Workload { return byUID()[uid] }
	return &Diagnosis{View: v, Result: result}
}

// About explains the object that was asked about.
func (d *Diagnosis) About(object *Object) (answer.Explanation, error) {
	member := d.member(object)
	if member == nil {
		self := object.OwnerChain[0]
		return answer.Explanation{}, fmt.Errorf("%s has no job or Pod that Kueue knows of at the moment\n"+
			"To see what would become of the next, pass its manifest to 'kubectl kueuestack why -f'", self.Reference(self.Namespace))
	}
	return d.Explain(member), nil
}

// Incomplete says what could not be read. A list needs the jobs themselves only for those that have no Workload.
func (d *Diagnosis) Incomplete() []string {
	notes := append(d.Result.Incomplete(), d.Gaps...)
	var unread []string
	for _, kind := range cluster.JobKinds() {
		if d.State.Unread[kind] == cluster.Forbidden {
			unread = append(unread, kind.Info().Resource.Resource)
		}
	}
	if len(unread) > 0 {
		notes = append(notes, "the "+prose.Few(unread)+" could not be listed, so some that have no Workload may be left out")
	}
	return notes
}

// Explain gives the best answer that the user's rights allow, and says where it comes from.
func (d *Diagnosis) Explain(member *diagnose.Member) answer.Explanation {
	e := d.explain(member)
	e.Forecast, e.NoForecast = d.Forecast(member, e.Outlook)
	offerTheSooner(&e)
	return e
}

// explain is Explain without the cost of a forecast.
func (d *Diagnosis) explain(member *diagnose.Member) answer.Explanation {
	explanation := d.Result.Explain(member)
	explanation.Source, explanation.Position, explanation.Replicas = d.Source(), d.Position(member), d.Replicas(member)
	explanation.Incomplete = append(explanation.Incomplete, d.Gaps...)
	if note := d.InvalidAnnotation(member); note != "" {
		explanation.Incomplete = append(explanation.Incomplete, note)
	}
	explanation.Checks, explanation.Workers = d.Result.Checks(member, workIn(d.State, member.Namespace), d.Now)
	if d.Published == nil {
		return explanation
	}
	explanation = d.withPublished(explanation, member)
	// A report leaves out what differs from job to job, such as an autoscaler's estimate.
	for i, check := range explanation.Checks {
		if check.Summary == "" && check.State == string(kueue.CheckStatePending) && !strings.Contains(explanation.Message, check.Message) {
			explanation.Checks[i].Summary = "It says: " + check.Message
		}
	}
	return explanation
}

// Position returns a job's place in its ClusterQueue. It is nil unless all the jobs that wait there were read, or Kueue
// has told it. Kueue does not tell the length of the line.
func (d *Diagnosis) Position(member *diagnose.Member) *answer.Position {
	if workload := member.Workload; d.Published != nil && workload != nil && workload.Admission == nil && !workload.Finished {
		place, local := d.Published.Places[cluster.Name{Namespace: workload.Namespace, Name: workload.Name}], d.State.LocalQueueOf(workload)
		if place > 0 && local != nil {
			return &answer.Position{ClusterQueue: string(local.Spec.ClusterQueue), Place: place}
		}
	}
	if d.Confined || d.Unordered {
		return nil
	}
	return d.Result.Position(member)
}

// Group is jobs that wait for one cause, the one that has waited longest first.
type Group struct {
	Outlook      v1alpha1.Outlook
	ClusterQueue string
	Members      []*diagnose.Member
	// sweep is set if the jobs differ in size.
	sweep *summary.Entry
}

// Rank is what groups are ordered by.
func (g *Group) Rank() diagnose.Rank {
	return diagnose.Rank{Outlook: g.Outlook, Jobs: len(g.Members), Oldest: g.Members[0]}
}

// Jobs yields the Members.
func (g *Group) Jobs(yield func(*diagnose.Member) bool) { slices.Values(g.Members)(yield) }

// ExplainGroup is Explain for the job that has waited longest, but with a message and fixes that hold for all.
func (d *Diagnosis) ExplainGroup(group *Group) answer.Explanation {
	e := d.explain(group.Members[0])
	if group.sweep != nil && len(group.Members) > 1 {
		e.Verdict, e.History = group.sweep.Word(d.Result, v1alpha1.ActorAdmin), nil
	}
	return e
}

// Waiting returns what waits in a namespace, or in all if it is empty, most urgent first.
func (d *Diagnosis) Waiting(namespace string) []*Group {
	// A cause is an entry of the summary, or the words of the answer where the operator may know better.
	type cause struct {
		entry           *summary.Entry
		outlook         v1alpha1.Outlook
		reason, message string
	}
	groups := map[cause]*Group{}
	add := func(member *diagnose.Member, key cause, clusterQueue string) {
		if (namespace != "" && member.Namespace != namespace) || !d.Selection.Has(member) {
			return
		}
		if d.Published != nil {
			if e := d.explain(member); e.Source != d.Source() || key.entry == nil || !key.entry.IsSweep() {
				key, clusterQueue = cause{outlook: e.Outlook, reason: e.Reason, message: e.Cause()}, ""
			}
		}
		if key.outlook != v1alpha1.OutlookRunning {
			groups[key] = cmp.Or(groups[key], &Group{Outlook: key.outlook, ClusterQueue: clusterQueue})
			groups[key].Members = append(groups[key].Members, member)
			if key.entry != nil && key.entry.IsSweep() {
				groups[key].sweep = key.entry
			}
		}
	}
	selection := summary.All(d.Result)
	if namespace != "" {
		selection.Parts = selection.In(namespace)
	}
	for _, entry := range summary.Entries(selection.Parts) {
		for member := range entry.Jobs {
			add(member, cause{entry: entry, outlook: entry.Group().Outlook}, entry.ClusterQueue())
		}
	}
	// The operator may know of more jobs, and that a job which seems to run has pods that wait.
	if d.Published != nil {
		for _, member := range d.onlyReported() {
			add(member, cause{}, "")
		}
		for workload := range d.State.Workloads() {
			if member := d.Result.MemberOf(workload); member.Outlook() == v1alpha1.OutlookRunning {
				add(&member, cause{}, "")
			}
		}
	}
	listed := keepMostUrgent(slices.Collect(maps.Values(groups)))
	for _, group := range listed {
		slices.SortFunc(group.Members, diagnose.CompareMembers)
	}
	slices.SortFunc(listed, func(a, b *Group) int { return a.Rank().Compare(b.Rank()) })
	return listed
}
