// Package placement looks into a job for which Kueue finds no domain: which domains come nearest, what must end or
// return to make room, and how the job could be changed. Each finding is tried on the model before it is returned.
// It words nothing, and does not decide a job's cause.
package placement

import (
	"cmp"
	"slices"
	"sync"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// Trial is a job, with the quota and the room that it is tried against.
type Trial struct {
	Queue *flavors.Queue
	Info  *requests.Info
	Quota flavors.Capacity
	Room  *topology.Room
	// Grantable is set where Quota is more than the queue could ever get. A Remedy must fit in it.
	Grantable flavors.Capacity
	// Known may be nil.
	Known *KnownWays
}

// Verdict asks the model.
func (t Trial) Verdict() flavors.Verdict { return t.Queue.Place(t.Info, t.Quota, t.Room) }

// RulesOut says that the pod sets of a request could not be placed in one of its flavors, even without the job's others.
func (t Trial) RulesOut(req flavors.Request, f int) bool {
	flavor, alone := t.Queue.Flavor(req.Group, f), *t.Info
	if flavors.TopologyOf(t.Queue.Catalog, flavor) == "" {
		return false
	}
	alone.PodSets = nil
	for i, set := range t.Info.PodSets {
		if req.PodSets.Has(i) {
			alone.PodSets = append(alone.PodSets, set)
		}
	}
	t.Info, t.Quota = &alone, t.Queue.Capacity(func(key cluster.Key) cluster.Amount {
		if key.Flavor != flavor && slices.Contains(t.Queue.Group(req.Group).CoveredResources, key.Resource) {
			return -1
		}
		return cluster.Unlimited
	})
	verdict := t.Verdict()
	return verdict.Proven && len(verdict.Failures) > 0
}

// Misfit is the gang of a job that finds no room, in the flavor that comes nearest. It is safe for concurrent use.
type Misfit struct {
	topology.Failure
	// Nodes is the flavor's tree of domains.
	Nodes *topology.Flavor
	// Room is that of the Trial, less what the gangs before this one take. Survey counts in it.
	Room   *topology.Room
	Survey *topology.Survey
	// Others are the failures in other flavors.
	Others []topology.Failure

	// Ways returns what would make room, the fewest obstacles first. Remedies returns the changes to the job that would do.
	Ways     func() []Way
	Remedies func() []Remedy

	trial Trial
}

// Misfit returns nil unless some choice of flavors has the quota, and none has the room.
func (t Trial) Misfit() *Misfit {
	var all []*Misfit
	for _, failure := range t.Verdict().Failures {
		m := &Misfit{Failure: failure, Nodes: t.Room.Flavor(failure.Flavor), Room: t.Room, trial: t}
		if m.Nodes == nil || slices.ContainsFunc(all, func(other *Misfit) bool { return other.Flavor == m.Flavor }) {
			continue
		}
		if len(failure.Before) > 0 {
			m.Room = t.Room.With(failure.Before)
		}
		m.Survey, all = m.Room.Survey(m.Gang), append(all, m)
	}
	if len(all) == 0 {
		return nil
	}
	best := slices.MaxFunc(all, func(a, b *Misfit) int { return cmp.Compare(a.nearness(), b.nearness()) })
	for _, m := range all {
		if m != best {
			best.Others = append(best.Others, m.Failure)
		}
	}
	best.Ways, best.Remedies = t.Known.waysOf(best), sync.OnceValue(best.findRemedies)
	return best
}

// nearness is the part of the gang that one domain holds. A flavor that could ever hold the job comes before any other.
func (m *Misfit) nearness() float64 {
	if m.Fault != topology.NoRoom && len(m.Nodes.Root.Nodes) == 0 {
		return -1
	}
	nearness := float64(m.Most()) / float64(m.Workers.Count)
	if m.Room.Empty().Fits(m.Gangs...) {
		nearness++
	}
	return nearness
}

// Most returns the most pods that one domain holds.
func (m *Misfit) Most() (pods int32) {
	for _, d := range m.Nodes.Domains(m.Survey.Level) {
		pods = max(pods, m.Survey.Pods(d))
	}
	return pods
}

// IsEmpty says that the job was tried with every pod gone and every node back.
func (m *Misfit) IsEmpty() bool { return m.trial.Room == m.trial.Room.Empty() }

// Scarce returns the resource that keeps more pods out of a domain, on most of the nodes that would take them.
// It is false if the domain has no such node.
func (m *Misfit) Scarce(d *topology.Domain) (scarce cluster.ResourceAmount, found bool) {
	leaves := map[string]int{}
	for _, leaf := range m.Open(d) {
		leaves[string(m.Survey.Lacking(leaf))]++
	}
	most := 0
	for _, entry := range m.Workers.OnNode {
		if count := leaves[string(entry.Resource)]; count > most {
			scarce, most = entry, count
		}
	}
	return scarce, most > 0
}

// Open returns the leaves of a domain that nothing but a lack of room keeps the pods from.
func (m *Misfit) Open(d *topology.Domain) []*topology.Domain {
	return slices.DeleteFunc(slices.Clone(d.Leaves()), func(leaf *topology.Domain) bool { return !m.Survey.IsOpen(leaf) })
}

func isOpen(s *topology.Survey, node *cluster.Node) bool {
	cause := s.Exclusion(node).Cause
	return cause == topology.Included || cause == topology.Lacks
}

// Lasting returns the room that a job can count on once all else has ended: the Empty one, less the pods of DaemonSets
// and static pods.
func Lasting(c *cluster.Catalog, room *topology.Room) *topology.Room {
	lasting := room.Empty().Copy()
	for node, usage := range c.NodeUsage {
		if len(usage.Lasting) > 0 {
			lasting.AddPod(node, usage.Lasting)
		}
	}
	return lasting
}
