package diagnose

import (
	"slices"
	"strings"
	"sync"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/placement"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// Horizon is the quota and room that a job is tried against.
type Horizon int8

// Values of Horizon.
const (
	// Now is the quota and the room that are free.
	Now Horizon = iota
	// OnceItHasQuota is all the quota that the queue could get, with the room that is free.
	OnceItHasQuota
	// Ever is all that quota, with every pod gone and every node back.
	Ever
)

// trials keeps what the model has said of the nodes for one tree, since jobs of many namespaces have one shape.
type trials struct {
	lock  sync.Mutex
	byKey map[trialKey]*trial
}

type trialKey struct {
	queue    *Queue
	requests *requests.Info
	horizon  Horizon
}

type trial struct {
	verdict func() flavors.Verdict
	misfit  func() *placement.Misfit
	// assigned says whether Kueue's own scan of the flavors finds quota and room now.
	assigned func() bool
}

// placesPods says that Kueue may have to find nodes for the job, and that the model can follow it there.
func (a Attempt) placesPods() bool {
	return a.Room != nil && a.Info.Replaced == nil && len(a.Faults.MissingFlavors) == 0 &&
		!slices.ContainsFunc(a.TopologyFlavors(a.Reqs), func(name string) bool { return a.Room.Flavor(name) == nil && a.Catalog.Knows(cluster.KindTopology) })
}

func (a Attempt) seesRoom() bool { return a.placesPods() && a.Room.Checked() }

// Trial returns the job against the quota and room of a horizon. For one that exceeds all quota, Ever asks only of the nodes.
func (a Attempt) Trial(horizon Horizon) placement.Trial {
	t := placement.Trial{Queue: &a.Queue.Queue, Info: a.Info, Quota: a.Potential, Room: a.Room, Known: a.Ways}
	switch horizon {
	case Now:
		t.Quota = a.Available
	case Ever:
		if t.Room = a.Room.Empty(); !a.Potential.CouldFit(a.Reqs) {
			t.Quota, t.Grantable = a.Capacity(func(cluster.Key) cluster.Amount { return cluster.Unlimited }), a.Potential
		}
	}
	return t
}

func (a Attempt) tried(horizon Horizon) *trial {
	key, all := trialKey{a.Queue, a.Info, horizon}, &a.trials
	all.lock.Lock()
	defer all.lock.Unlock()
	if all.byKey == nil {
		all.byKey = map[trialKey]*trial{}
	}
	if all.byKey[key] == nil {
		t := a.Trial(horizon)
		all.byKey[key] = &trial{sync.OnceValue(t.Verdict), sync.OnceValue(t.Misfit), sync.OnceValue(func() bool {
			_, fits := a.Assign(a.Info)
			return fits
		})}
	}
	return all.byKey[key]
}

// Misfit returns the gang that finds no room, or nil if there is none or the model cannot tell. It is safe for concurrent use.
func (a Attempt) Misfit(horizon Horizon) *placement.Misfit {
	if !a.placesPods() || (horizon != Ever && !a.seesRoom()) {
		return nil
	}
	return a.tried(horizon).misfit()
}

// Annotated returns the pod sets that a queue with flavors of both sorts would place if they asked for a topology.
func (a Attempt) Annotated(horizon Horizon) []string {
	if !a.placesPods() || !a.Room.KnowsEmpty() || (horizon != Ever && !a.seesRoom()) {
		return nil
	}
	t := placement.Trial{Queue: &a.Queue.Queue, Info: a.Info, Quota: a.Available, Room: a.Room}
	if horizon == Ever {
		t.Quota, t.Room = a.Potential, placement.Lasting(a.Catalog, a.Room)
	}
	return t.Annotated()
}

// neverPlaced returns the cause for which Kueue could not place the job even on empty nodes, or none.
func (a Attempt) neverPlaced() []Cause {
	// A LimitRange that was not read may make the pods smaller.
	if !a.placesPods() || (a.Info.FromLimits && !a.Catalog.Knows(cluster.KindLimitRange) && !strings.Contains(a.KueueMessage(), "topology")) {
		return nil
	}
	switch verdict := a.tried(Ever).verdict(); {
	case verdict.Fits || !verdict.Proven:
	case slices.ContainsFunc(verdict.Failures, func(f topology.Failure) bool { return f.Fault != topology.NoNodes }):
		return []Cause{{Kind: TopologyTooSmall, Requests: a.Info}}
	case len(verdict.Failures) > 0:
		return []Cause{{Kind: TopologyHasNoNodes, Requests: a.Info}}
	case verdict.Split != "":
		return []Cause{{Kind: NoSingleTopology, Requests: a.Info, Name: verdict.Split}}
	}
	return nil
}

// withoutSmallFlavors takes from each request the flavors whose nodes could never hold it, so that their free quota
// does not hide a wait for the quota of another.
func (a Attempt) withoutSmallFlavors() []flavors.Request {
	if !a.placesPods() {
		return a.Reqs
	}
	reqs := slices.Clone(a.Reqs)
	for i, req := range a.Reqs {
		if !hasChoice(req) {
			continue
		}
		for f := range a.Group(req.Group).Flavors {
			if req.Eligible.Has(f) && a.Trial(Ever).RulesOut(req, f) {
				reqs[i].Eligible &^= 1 << f
			}
		}
	}
	if !a.Potential.CouldFit(reqs) {
		return a.Reqs
	}
	return reqs
}

// lackOfRoom returns why a job that has the quota is not placed now, or nil.
func (a Attempt) lackOfRoom() *Kind {
	if !a.seesRoom() {
		return nil
	}
	switch now := a.tried(Now); {
	case len(now.verdict().Failures) > 0:
		return NoRoom
	case now.verdict().Fits && !slices.ContainsFunc(a.Reqs, hasChoice), a.HaltsAt(a.Info) != "", now.assigned():
		return nil
	}
	return OtherFlavorsFit
}

func hasChoice(req flavors.Request) bool { return req.Eligible&(req.Eligible-1) != 0 }

// RoomUnchecked says what keeps the model from seeing the room that a job needs. It is zero for a job that needs none.
func (a Attempt) RoomUnchecked() topology.Unchecked {
	if !a.placesPods() || a.Room.Checked() {
		return topology.Unchecked{}
	}
	if verdict := a.tried(OnceItHasQuota).verdict(); len(verdict.Placed)+len(verdict.Failures) == 0 {
		return topology.Unchecked{}
	}
	return a.Room.Unchecked()
}

// fitsWithout says whether the job has room in a table of quota, once some holders have ended.
func (a Attempt) fitsWithout(holders []*Member, table flavors.Capacity) bool {
	if !a.seesRoom() {
		return true
	}
	room := a.Room.Copy()
	for _, holder := range holders {
		room.Remove(holder.Workload)
	}
	return a.Place(a.Info, table, room).Fits
}

// unplacedPods gives a cause for an admitted job of which Kueue has placed only the whole slices.
func unplacedPods(workload *cluster.Workload) []Cause {
	for _, held := range workload.Admission.PodSets {
		if held.Topology == nil || len(workload.Admission.UnhealthyNodes) > 0 {
			continue
		}
		var placed int32
		for _, domain := range held.Topology.Domains {
			placed += domain.Count
		}
		if placed >= held.Count {
			continue
		}
		for _, set := range workload.Shape.PodSets() {
			if string(set.Name) == held.Name {
				return UnevenSlices(requests.PodSet{
					Name: held.Name, Count: held.Count, MinCount: held.Count, Placement: &requests.Placement{Topology: set.TopologyRequest},
				})
			}
		}
	}
	return nil
}

// UnevenSlices gives a cause for a pod set whose last pods fill no slice. Kueue admits it, and gives those pods no node.
func UnevenSlices(sets ...requests.PodSet) []Cause {
	for i, set := range sets {
		// The size of a job that can shrink is not known until it is admitted.
		if size := placement.SliceSize(&sets[i]); set.Count%size != 0 && set.MinCount == set.Count {
			return []Cause{{Kind: SlicesUneven, Name: set.Name, Number: int64(set.Count), Count: int64(size)}}
		}
	}
	return nil
}
