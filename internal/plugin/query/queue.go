package query

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// QueueEntry is a job that runs or waits, as `queue -o json` prints it. Its JSON keys are a public contract.
type QueueEntry struct {
	Namespace    string `json:"namespace"`
	Kind         string `json:"kind"`
	Name         string `json:"name"`
	Workload     string `json:"workload,omitempty"`
	LocalQueue   string `json:"localQueue,omitempty"`
	ClusterQueue string `json:"clusterQueue,omitempty"`

	Outlook v1alpha1.Outlook `json:"outlook"`
	Reason  string           `json:"reason"`
	// Since is when it began to wait, or to run.
	Since metav1.Time `json:"since"`

	// Replicas is set for a job that has a Workload for each replica. It then has an entry for those that run and one for the rest.
	Replicas int `json:"replicas,omitempty"`
	// Pods and Requests are the sum over the entry's Workloads, as Kueue charges it.
	Pods          int64               `json:"pods,omitempty"`
	Requests      corev1.ResourceList `json:"requests,omitempty"`
	Priority      *int32              `json:"priority,omitempty"`
	PriorityClass string              `json:"priorityClass,omitempty"`

	Position   *answer.Position   `json:"position,omitempty"`
	Forecast   *v1alpha1.Forecast `json:"forecast,omitempty"`
	NoForecast string             `json:"noForecast,omitempty"`
	// End is for a job that runs, or that starts when its Forecast says.
	End *End `json:"end,omitempty"`

	// Member is the job, or the most urgent of its replicas.
	Member *diagnose.Member `json:"-"`
}

// HoldsQuota says that the job runs, or has its quota and is not running yet.
func (e *QueueEntry) HoldsQuota() bool {
	return e.Member.Workload != nil && e.Member.Workload.Admission != nil
}

// Limit names what an End that is an upper bound comes from. Kueue also evicts a job whose pods do not get ready in time.
func (e *QueueEntry) Limit() string {
	if e.HoldsQuota() && e.Outlook != v1alpha1.OutlookRunning {
		return "its time limit, or the timeout for its pods"
	}
	return "its time limit"
}

// Queue lists the selected jobs of a namespace, or of all if it is empty, by ClusterQueue. In each, those that hold quota come
// first, then those in line in Kueue's order, and then the rest.
func (d *Diagnosis) Queue(namespace string) []*QueueEntry {
	return d.Entries(d.Jobs(), func(j *Job) bool { return namespace == "" || j.Namespace == namespace })
}

// QueueCaveats says what a list may lack that the operator does not make up for, and how old the operator's word is.
func (d *Diagnosis) QueueCaveats(namespace string) (incomplete []string, age *answer.ReportAge) {
	if d.Published == nil || d.Published.ReportsForbidden {
		return d.Incomplete(), nil
	}
	if namespace != "" {
		age = d.ReportAge(namespace)
	}
	return slices.DeleteFunc(slices.Clone(d.Gaps), func(gap string) bool { return strings.HasPrefix(gap, answer.NoRightToRead) }), age
}

// Entries is Queue for some of the result of Jobs.
func (d *Diagnosis) Entries(jobs []*Job, wanted func(*Job) bool) []*QueueEntry {
	var entries []*QueueEntry
	charges := requests.NewCache(&d.State.Catalog)
	for _, job := range jobs {
		if !d.Selection.Has(&job.Member) {
			continue
		}
		var running, waiting []*Job
		for _, replica := range append([]*Job{job}, job.Others...) {
			switch {
			case replica.Outlook == v1alpha1.OutlookFinished || !wanted(replica):
			case replica.Waits():
				waiting = append(waiting, replica)
			default:
				running = append(running, replica)
			}
		}
		for _, replicas := range [][]*Job{running, waiting} {
			if len(replicas) > 0 {
				entries = append(entries, d.entryOf(replicas, charges))
			}
		}
	}
	slices.SortFunc(entries, d.compareEntries)
	return entries
}

func (d *Diagnosis) entryOf(replicas []*Job, charges *requests.Cache) *QueueEntry {
	job := d.firstInLine(replicas)
	e := &QueueEntry{
		Namespace: job.Namespace, Kind: job.Job.Kind, Name: job.Job.Name, Workload: job.WorkloadName(), LocalQueue: job.LocalQueue, ClusterQueue: job.ClusterQueue,
		Outlook: job.Outlook, Reason: job.Reason, Since: metav1.NewTime(job.Since), Position: d.Position(&job.Member), Member: &job.Member,
	}
	if job.Job.HasReplicas() {
		e.Replicas = len(replicas)
	}
	if job.Workload == nil {
		return e
	}
	e.Priority, e.PriorityClass = &job.Workload.Priority, job.Workload.PriorityClass
	e.Forecast, e.NoForecast = d.Forecast(&job.Member, job.Outlook)
	e.End = d.endOf(job.Workload, e.Forecast)
	amounts := map[corev1.ResourceName]cluster.Amount{}
	for _, replica := range replicas {
		if replica.Workload == nil {
			continue
		}
		for i, set := range charges.Of(&d.State.Catalog, replica.Namespace, replica.Workload.Shape).PodSets {
			if held := replica.Workload.Admission; held != nil && i < len(held.PodSets) {
				set.Count = held.PodSets[i].Count
			}
			for _, request := range set.PerPod {
				amounts[request.Resource] = amounts[request.Resource].Plus(request.Amount.Times(set.Count))
			}
			e.Pods += int64(set.Count)
		}
	}
	e.Requests = make(corev1.ResourceList, len(amounts))
	for name, amount := range amounts {
		e.Requests[name] = amount.Quantity(name)
	}
	return e
}

// firstInLine chooses among the most urgent replicas. Kueue orders those of one second by UID.
func (d *Diagnosis) firstInLine(replicas []*Job) *Job {
	place := func(j *Job) int { return cmp.Or(d.Position(&j.Member), &answer.Position{Place: math.MaxInt}).Place }
	return slices.MinFunc(replicas, func(a, b *Job) int {
		return cmp.Or(compareOutlooks(a.Outlook, b.Outlook), cmp.Compare(place(a), place(b)))
	})
}

func (d *Diagnosis) compareEntries(a, b *QueueEntry) int {
	if first := cmp.Or(order.FalseFirst(a.ClusterQueue == "", b.ClusterQueue == ""), cmp.Compare(a.ClusterQueue, b.ClusterQueue),
		order.FalseFirst(!a.HoldsQuota(), !b.HoldsQuota()), order.FalseFirst(a.Position == nil, b.Position == nil),
		order.FalseFirst(a.Workload == "", b.Workload == "")); first != 0 {
		return first
	}
	switch {
	case a.Position != nil && a.Position.Place != b.Position.Place:
		return cmp.Compare(a.Position.Place, b.Position.Place)
	case a.HoldsQuota() || a.Workload == "":
		return diagnose.CompareMembers(a.Member, b.Member)
	}
	return order.Compare(d.State.Settings, a.Member.Workload, b.Member.Workload)
}

// SameAs says that a later entry is about the same job, in the same state and place, and with much the same forecast.
func (e *QueueEntry) SameAs(later *QueueEntry, now time.Time) bool {
	start := func(of *QueueEntry) time.Time { return cmp.Or(of.Forecast, &v1alpha1.Forecast{}).Start.Time }
	place := func(of *QueueEntry) int { return cmp.Or(of.Position, &answer.Position{}).Place }
	return e.Member.Reference() == later.Member.Reference() && e.Reason == later.Reason && e.Outlook == later.Outlook && e.Pods == later.Pods &&
		place(e) == place(later) && !forecast.Moved(start(e), start(later), now)
}
