package placement

import (
	"slices"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// Obstacle is something whose end or return gives room. Exactly one of its first three fields is set.
type Obstacle struct {
	// Workload is a job that Kueue has placed.
	Workload *cluster.Workload
	// Pods is one pod that Kueue has not placed, or all such pods of one Workload.
	Pods []PodOnNode
	// Node is cordoned, not ready, or tainted for an outage.
	Node *cluster.Node

	shares   []*share
	patience int
}

// PodOnNode is a pod with the name of its node.
type PodOnNode struct {
	*cluster.BoundPod
	Node string
}

// share is what an Obstacle takes of one leaf.
type share struct {
	*Obstacle
	leaf  *topology.Domain
	takes cluster.Amounts
}

// Stays says that the obstacle is a pod that lasts as long as its node.
func (o *Obstacle) Stays() bool { return len(o.Pods) > 0 && o.Pods[0].StaysWithNode() }

// IsService says that the obstacle is a job that Kueue has placed, and that runs until someone stops it.
func (o *Obstacle) IsService() bool {
	return o.Workload != nil && o.Workload.Eviction() == nil && answer.IsService(new(cluster.Work).OwnerOf(o.Workload).Kind)
}

// In returns the leaves of a domain that the obstacle is on, and what it takes of them in all. A nil domain has all leaves.
func (o *Obstacle) In(d *topology.Domain) (leaves []*topology.Domain, takes cluster.Amounts) {
	for _, s := range o.shares {
		if d == nil || within(s.leaf, d) {
			leaves, takes = append(leaves, s.leaf), takes.Plus(s.takes)
		}
	}
	return leaves, takes
}

func within(leaf, d *topology.Domain) bool {
	for leaf.Level > d.Level {
		leaf = leaf.Parent
	}
	return leaf == d
}

// patienceFor breaks ties between equally few obstacles: what is stopping anyway comes first, and what may never end last.
func patienceFor(o *Obstacle) int {
	switch {
	case o.Workload != nil && o.Workload.Eviction() != nil, len(o.Pods) > 0 && o.Pods[0].Terminating:
		return 0
	case o.Workload != nil, len(o.Pods) > 0 && o.Pods[0].Workload != "":
		return 1
	}
	return 2
}

func (o *Obstacle) lift(room *topology.Room) {
	switch {
	case o.Workload != nil:
		room.Remove(o.Workload)
	case o.Node != nil:
		room.Restore(o.Node.Name)
	}
	for _, pod := range o.Pods {
		room.RemovePod(pod.Node, pod.Requests)
	}
}

func (o *Obstacle) putBack(room *topology.Room) {
	switch {
	case o.Workload != nil:
		room.Add(o.Workload)
	case o.Node != nil:
		room.Drain(o.Node.Name)
	}
	for _, pod := range o.Pods {
		room.AddPod(pod.Node, pod.Requests)
	}
}

// census is the obstacles on the nodes of a job's flavors.
type census struct {
	// all has those of the failing gang's flavor first.
	all    []*Obstacle
	onLeaf map[*topology.Domain][]*share

	byWorkload map[cluster.Name]*Obstacle
	byPod      map[*cluster.BoundPod]*Obstacle
	byNode     map[*cluster.Node]*Obstacle
}

func (m *Misfit) census() *census {
	c := &census{
		onLeaf: map[*topology.Domain][]*share{}, byWorkload: map[cluster.Name]*Obstacle{}, byPod: map[*cluster.BoundPod]*Obstacle{},
		byNode: map[*cluster.Node]*Obstacle{},
	}
	room, seen := m.trial.Room, map[string]bool{}
	var scarce cluster.Amounts
	for _, gang := range append([]topology.Gang{m.Gang}, m.Gangs...) {
		flavor := room.Flavor(gang.Flavor)
		if seen[gang.Flavor] || flavor == nil {
			continue
		}
		seen[gang.Flavor] = true
		now, empty := room.Survey(gang), room.Empty().Survey(gang)
		for _, leaf := range flavor.Root.Leaves() {
			for _, holder := range room.Holders(leaf) {
				o := obstacleOf(c, c.byWorkload, cluster.Name{Namespace: holder.Workload.Namespace, Name: holder.Workload.Name})
				o.Workload = holder.Workload
				c.note(o, leaf, holder.Takes)
			}
			scarce = m.scarceOn(leaf, scarce[:0])
			allOpen := len(leaf.Nodes) == 1 && now.IsOpen(leaf)
			for _, node := range leaf.Nodes {
				if !allOpen && !node.Deleting && !isOpen(now, node) && isOpen(empty, node) {
					o := obstacleOf(c, c.byNode, node)
					o.Node = node
					c.note(o, leaf, nil)
				}
				c.notePods(m.trial.Queue.Catalog, leaf, node.Name, scarce)
			}
		}
	}
	for _, o := range c.all {
		o.patience = patienceFor(o)
	}
	return c
}

// scarceOn appends the resources of which a leaf has less free than the job could use if the leaf were empty. A pod that
// takes none of those is in no one's way, and most pods of a GPU cluster are such.
func (m *Misfit) scarceOn(leaf *topology.Domain, usable cluster.Amounts) cluster.Amounts {
	var few [8]cluster.Amount
	for _, gang := range m.Gangs {
		for _, set := range []*requests.PodSet{gang.Workers, gang.Leader} {
			if set == nil {
				continue
			}
			pods := cluster.Amount(podsIn(m.Room.Empty().FreeOn(leaf, set.OnNode, few[:0]), set.OnNode))
			for _, entry := range set.OnNode {
				at := slices.IndexFunc(usable, func(u cluster.ResourceAmount) bool { return u.Resource == entry.Resource })
				if at < 0 {
					at, usable = len(usable), append(usable, cluster.ResourceAmount{Resource: entry.Resource})
				}
				usable[at].Amount = usable[at].Amount.Plus(entry.Amount * pods)
			}
		}
	}
	scarce := usable[:0]
	for i, free := range m.trial.Room.FreeOn(leaf, usable, few[:0]) {
		if free < usable[i].Amount {
			scarce = append(scarce, usable[i])
		}
	}
	return scarce
}

func (c *census) notePods(catalog *cluster.Catalog, leaf *topology.Domain, node string, scarce cluster.Amounts) {
	takesScarce := func(takes cluster.Amounts) bool {
		return slices.ContainsFunc(scarce, func(s cluster.ResourceAmount) bool { return takes.Of(s.Resource) > 0 })
	}
	usage := catalog.UsageOn(node)
	if !takesScarce(usage.NonTAS) {
		return
	}
	for _, pod := range usage.Pods {
		if pod.TAS || !takesScarce(pod.Requests) {
			continue
		}
		if c.byPod[pod] == nil {
			if pod.Workload != "" {
				// The key differs from that of a placed Workload, which may have pod sets that are not placed.
				c.byPod[pod] = obstacleOf(c, c.byWorkload, cluster.Name{Namespace: pod.Namespace, Name: pod.Workload + "/pods"})
			}
			o := obstacleOf(c, c.byPod, pod)
			o.Pods = append(o.Pods, PodOnNode{pod, node})
		}
		c.note(c.byPod[pod], leaf, pod.Requests)
	}
}

func obstacleOf[K comparable](c *census, index map[K]*Obstacle, key K) *Obstacle {
	if index[key] == nil {
		index[key] = &Obstacle{}
		c.all = append(c.all, index[key])
	}
	return index[key]
}

// note relies on the leaves coming one after another.
func (c *census) note(o *Obstacle, leaf *topology.Domain, takes cluster.Amounts) {
	if last := len(o.shares) - 1; last >= 0 && o.shares[last].leaf == leaf {
		o.shares[last].takes = o.shares[last].takes.Plus(takes)
		return
	}
	s := &share{o, leaf, takes}
	o.shares, c.onLeaf[leaf] = append(o.shares, s), append(c.onLeaf[leaf], s)
}
