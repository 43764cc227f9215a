package accounting

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
)

// Cause is why capacity does no work while jobs wait for it.
type Cause string

// Values of Cause.
const (
	// Quota is room that would hold a waiting job, if that job had the quota.
	Quota Cause = "Quota"
	// Fragmentation is room that is too little, too scattered, or short of another resource.
	Fragmentation Cause = "Fragmentation"
	Cordoned      Cause = "Cordoned"
	// Unavailable is on nodes that are not ready, are tainted, or lack a label of the topology.
	Unavailable Cause = "Unavailable"
	// NotRunning is held by jobs that do not run.
	NotRunning Cause = "NotRunning"
	// Other is room that the jobs do not take for another reason, such as the order of a StrictFIFO queue.
	Other Cause = "Other"
)

// Causes lists every Cause.
var Causes = []Cause{Quota, Fragmentation, Cordoned, Unavailable, NotRunning, Other}

// causeOf leaves out NoQuota, which depends on the jobs that wait, and pods outside Kueue, which are not idle.
var causeOf = map[capacity.Cause]Cause{
	capacity.Cordoned: Cordoned, capacity.NotReady: Unavailable, capacity.Tainted: Unavailable, capacity.MissingLevel: Unavailable,
	capacity.Stranded: Fragmentation, capacity.ReservedNotRunning: NotRunning,
}

// Idle is the part of one resource of a flavor that has one Cause.
type Idle struct {
	cluster.Key
	Cause Cause
}

type amounts = map[corev1.ResourceName]cluster.Amount

// wait is what the jobs that do not run want of one flavor.
type wait struct {
	// awaited says that some job waits for the flavor, and lacksRoom that one has its quota and finds no nodes.
	awaited, lacksRoom bool
	// lackQuota has what each sort of job that lacks quota needs.
	lackQuota []amounts
	// held is the quota of jobs that do not run.
	held amounts
}

// waits is by flavor.
type waits map[string]*wait

func (all waits) of(flavor string) *wait {
	if all[flavor] == nil {
		all[flavor] = &wait{held: amounts{}}
	}
	return all[flavor]
}

// addPending counts a job as waiting for each flavor that could ever hold one of its pod sets.
func (all waits) addPending(a diagnose.Attempt, kind *diagnose.Kind) {
	for r, req := range a.Reqs {
		for f := range a.Potential[req.Group] {
			if !req.Eligible.Has(f) || a.Potential.Overflow(a.Reqs[r:], nil, f) > 0 {
				continue
			}
			w := all.of(a.Flavor(req.Group, f))
			w.awaited, w.lacksRoom = true, w.lacksRoom || kind.Reason == v1alpha1.ReasonTopologyPlacementFailed
			if kind.LacksQuota() {
				needs := amounts{}
				for at, amount := range req.Amounts {
					needs[a.Key(req.Group, f, at).Resource] = amount
				}
				w.lackQuota = append(w.lackQuota, needs)
			}
		}
	}
}

func (all waits) addHolder(member *diagnose.Member) {
	unschedulable := member.Class.Lead().Kind == diagnose.PodsUnschedulable
	for usage := range member.Workload.Admission.Usage {
		w := all.of(usage.Flavor)
		w.awaited, w.lacksRoom = w.awaited || unschedulable, w.lacksRoom || unschedulable
		add(w.held, usage.Resource, usage.Amount)
	}
}

func (all waits) idle(flavors []capacity.Flavor) map[Idle]cluster.Amount {
	idle := map[Idle]cluster.Amount{}
	for _, flavor := range flavors {
		w, room := all.of(flavor.Name), amounts{}
		count := func(name corev1.ResourceName, cause Cause, amount cluster.Amount) {
			if !w.awaited {
				amount = 0
			}
			add(idle, Idle{cluster.Key{Flavor: flavor.Name, Resource: name}, cause}, amount)
		}
		for _, r := range flavor.Resources {
			if r.Free == nil {
				continue
			}
			for _, cause := range Causes {
				count(r.Resource, cause, 0)
			}
			room[r.Resource] = cluster.AmountOf(r.Resource, *r.Free)
			for _, part := range r.Unusable {
				if amount := cluster.AmountOf(r.Resource, part.Amount); part.Cause == capacity.NoQuota {
					add(room, r.Resource, amount)
				} else if cause, isIdle := causeOf[part.Cause]; isIdle {
					count(r.Resource, cause, amount)
				}
			}
			// What such jobs have on the nodes counts as used there: pods that are not ready, and room that Kueue keeps for them.
			used := cluster.AmountOf(r.Resource, *r.Used)
			offNodes := max(0, cluster.AmountOf(r.Resource, r.Reserved).Minus(used))
			count(r.Resource, NotRunning, min(used, max(0, w.held[r.Resource].Minus(offNodes))))
		}
		cause := w.causeOfRoom(room)
		for name, amount := range room {
			count(name, cause, amount)
		}
	}
	return idle
}

// causeOfRoom says why the waiting jobs do not take the room that is open to new pods. It goes by the sum over the nodes.
func (w *wait) causeOfRoom(room amounts) Cause {
	fits := func(needs amounts) bool {
		for name, amount := range needs {
			if has, known := room[name]; known && amount > has {
				return false
			}
		}
		return true
	}
	switch {
	case slices.ContainsFunc(w.lackQuota, fits):
		return Quota
	case w.lacksRoom || len(w.lackQuota) > 0:
		return Fragmentation
	}
	return Other
}
