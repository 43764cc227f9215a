package topology

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// Survey is how many pods of a Gang each domain holds, and why nodes hold none.
type Survey struct {
	// Flavor is nil if the Room does not know it. Nothing else may then be asked.
	Flavor *Flavor
	// Level is that of which one domain must hold all the pods. It is -1, the Root, unless the Gang requires a level.
	Level int
	// Fault is NoRoom unless the flavor has no node that counts, or the request has a fault.
	Fault Fault

	room  *Room
	gang  Gang
	tally tally
}

// Survey counts for a Gang. Later changes to the Room do not alter the counts, but they do alter the exclusions.
func (r *Room) Survey(g Gang) *Survey {
	r.lock.Lock()
	defer r.lock.Unlock()
	t := r.tally(g)
	if t == nil {
		return &Survey{Level: -1, Fault: NoNodes}
	}
	s := &Survey{Flavor: t.flavor, Level: t.within(), Fault: t.fault, room: r, gang: g, tally: *t}
	if t.shared = true; !r.hasNodes(t.flavor) {
		s.Fault = NoNodes
	}
	return s
}

// Pods returns how many workers a domain holds beside the leader. At and above the level of the slices, it counts only whole slices.
func (s *Survey) Pods(d *Domain) int32 {
	switch c := s.tally.counts[d.index]; {
	case !c.leader:
		return 0
	case d.Level <= s.tally.sliceLevel:
		return int32(min(c.led.slices*s.tally.sliceSize, math.MaxInt32))
	default:
		return int32(min(c.led.pods, math.MaxInt32))
	}
}

// Workers returns how many workers a leaf holds, with no leader and whatever the slices.
func (s *Survey) Workers(leaf *Domain) int64 { return s.tally.counts[leaf.index].alone.pods }

// Best returns the domains of a level, those that hold the most Pods first.
func (s *Survey) Best(level int) []*Domain {
	return slices.SortedStableFunc(slices.Values(s.Flavor.Domains(level)), func(a, b *Domain) int { return cmp.Compare(s.Pods(b), s.Pods(a)) })
}

// Exclusion says why a node takes not even one worker. Where the lowest level is not the hostname, Kueue applies no
// Filter, and a node Lacks a resource only if its whole leaf does.
func (s *Survey) Exclusion(n *cluster.Node) Exclusion {
	f := s.Flavor
	leaf := f.Leaf(n.Name)
	if leaf == nil {
		for _, key := range slices.Sorted(maps.Keys(f.spec.NodeLabels)) {
			if value, found := n.Labels[key]; !found || value != f.spec.NodeLabels[key] {
				return Exclusion{Cause: OtherFlavor, Key: key}
			}
		}
		return Exclusion{Cause: MissingLevel, Key: f.MissingLevel(n)}
	}
	return s.exclusionIn(leaf, n)
}

func (s *Survey) exclusionIn(leaf *Domain, n *cluster.Node) Exclusion {
	if len(leaf.members) > 1 || !s.IsOpen(leaf) {
		if exclusion := s.barred(n); exclusion.Cause != Included {
			return exclusion
		}
	}
	if s.Workers(leaf) == 0 {
		return Exclusion{Cause: Lacks, Key: string(s.Lacking(leaf))}
	}
	return Exclusion{}
}

// barred is the Exclusion of one of the flavor's nodes, whatever is free on it.
func (s *Survey) barred(n *cluster.Node) Exclusion {
	f, r := s.Flavor, s.room
	i, _ := r.indexOf(n.Name)
	r.lock.Lock()
	presence := r.presence[i]
	r.lock.Unlock()
	switch {
	case presence == absent && !n.Ready && !n.Cordoned:
		return Exclusion{Cause: NotReady}
	case presence == absent:
		return Exclusion{Cause: Cordoned}
	}
	if exclusion := s.tally.filter.exclusion(n, presence == restored); exclusion.Cause != Included && f.ByNode() {
		return exclusion
	}
	return Exclusion{}
}

// IsOpen says that nothing but a lack of room keeps the workers from a leaf.
func (s *Survey) IsOpen(leaf *Domain) bool {
	r := s.room
	r.lock.Lock()
	defer r.lock.Unlock()
	return slices.ContainsFunc(leaf.members, func(i int) bool { return r.presence[i] != absent }) && r.allows(&s.tally, leaf)
}

// Lacking returns the resource that keeps one more worker off a leaf. Of several, it prefers one that is not built into
// Kubernetes, such as a GPU.
func (s *Survey) Lacking(leaf *Domain) (lacking corev1.ResourceName) {
	least := cluster.Unlimited
	var few [8]cluster.Amount
	free := s.room.FreeOn(leaf, s.gang.Workers.OnNode, few[:0])
	for i, entry := range s.gang.Workers.OnNode {
		pods := free[i] / entry.Amount
		if pods < least || (pods == least && isExtended(entry.Resource) && !isExtended(lacking)) {
			lacking, least = entry.Resource, pods
		}
	}
	return lacking
}

func isExtended(name corev1.ResourceName) bool { return strings.Contains(string(name), "/") }

// Excluded is the nodes that have one Exclusion.
type Excluded struct {
	Exclusion
	Nodes []*cluster.Node
}

// Excluded groups the nodes that match the flavor and take no worker, the largest group first.
func (s *Survey) Excluded() []Excluded {
	var groups []Excluded
	add := func(n *cluster.Node, e Exclusion) {
		if e.Cause == Included {
			return
		}
		at := slices.IndexFunc(groups, func(g Excluded) bool {
			return g.Cause == e.Cause && g.Key == e.Key && (e.Taint == nil || (g.Taint.MatchTaint(e.Taint) && g.Taint.Value == e.Taint.Value))
		})
		if at < 0 {
			at, groups = len(groups), append(groups, Excluded{Exclusion: e})
		}
		groups[at].Nodes = append(groups[at].Nodes, n)
	}
	for _, leaf := range s.Flavor.leaves() {
		for _, n := range leaf.Nodes {
			add(n, s.exclusionIn(leaf, n))
		}
	}
	for _, n := range s.Flavor.Unlabelled {
		add(n, s.Exclusion(n))
	}
	slices.SortStableFunc(groups, func(a, b Excluded) int { return cmp.Or(len(b.Nodes)-len(a.Nodes), cmp.Compare(a.Cause, b.Cause)) })
	return groups
}
