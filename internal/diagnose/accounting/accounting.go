// Package accounting says who holds the quota, how much the waiting jobs want, what is idle meanwhile, and which jobs
// have started or been evicted between two diagnoses. It keeps no history: Prometheus does.
//
// Its figures are for all namespaces, so they are not for reports or Events. It has no client and no messages.
package accounting

import (
	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// Figures describe one moment. Every key is of a quota, so no job can add a name of its own choice.
type Figures struct {
	Reserved map[Holder]cluster.Amount
	Demand   map[Demand]cluster.Amount
	// Idle has every cause for each key whose nodes and pods could be read.
	Idle map[Idle]cluster.Amount
}

// Holder is one namespace's part of a ClusterQueue's quota.
type Holder struct {
	Namespace, ClusterQueue string
	cluster.Key
}

// Demand is the jobs of one outlook that wait for a ClusterQueue's quota. Each counts in the flavors that it would get
// in an idle cluster, or that come closest, and at the least size that it accepts.
type Demand struct {
	ClusterQueue string
	Outlook      v1alpha1.Outlook
	cluster.Key
}

// Of works out the Figures of a diagnosis, given its capacity.
func Of(selection *summary.Selection, flavors []capacity.Flavor) Figures {
	figures := Figures{Reserved: map[Holder]cluster.Amount{}, Demand: map[Demand]cluster.Amount{}}
	for name, q := range selection.Result.Queues {
		for _, holder := range q.Holders {
			for usage := range holder.Workload.Admission.Usage {
				add(figures.Reserved, Holder{holder.Namespace, name, usage.Key}, usage.Amount)
			}
		}
	}
	waits := waits{}
	for like, class := range pendingClasses(selection, waits) {
		q := selection.Result.Queues[like.clusterQueue]
		for _, usage := range q.Closest(like.requests, q.Potential) {
			add(figures.Demand, Demand{like.clusterQueue, like.kind.Outlook, usage.Key}, usage.Amount.Times(class.jobs))
		}
		if like.kind.Outlook == v1alpha1.OutlookWaiting && like.kind.Reason != v1alpha1.ReasonPendingEvaluation {
			waits.addPending(q.AttemptOf(class.example), like.kind)
		}
	}
	figures.Idle = waits.idle(flavors)
	return figures
}

type likeJobs struct {
	clusterQueue string
	requests     *requests.Info
	kind         *diagnose.Kind
}

type class struct {
	example *diagnose.Class
	jobs    int32
}

// pendingClasses counts the jobs that wait for quota. It adds those that hold quota and do not run to the waits.
func pendingClasses(selection *summary.Selection, waits waits) map[likeJobs]class {
	classes := map[likeJobs]class{}
	for _, part := range selection.Parts {
		q := selection.Result.Queues[part.Group.ClusterQueue]
		for i := range part.Members {
			switch member := &part.Members[i]; {
			case member.Workload != nil && member.Workload.Admission != nil:
				waits.addHolder(member)
			case member.Class.Requests != nil && q.Unread() == "":
				like := likeJobs{q.Name, member.Class.Requests, part.Group.Kind}
				classes[like] = class{member.Class, classes[like].jobs + 1}
			}
		}
	}
	return classes
}

func add[K comparable](totals map[K]cluster.Amount, key K, amount cluster.Amount) {
	totals[key] = totals[key].Plus(amount)
}
