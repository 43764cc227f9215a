package topology

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// Flavor is the nodes of a ResourceFlavor as a tree of domains, whether or not they are usable now. It does not change.
type Flavor struct {
	Name string
	// Topology is "" for a flavor that has none. Each of its nodes is then a leaf.
	Topology string
	// Levels has the node labels, from the widest down.
	Levels []string
	// Root is the whole flavor. Its level is -1.
	Root *Domain
	// Unlabelled are the nodes that match the flavor, but lack the label of a level.
	Unlabelled []*cluster.Node

	spec  *kueue.ResourceFlavorSpec
	index int
	// levels has the domains of each level in order of their values, and size counts them all, with the Root.
	levels [][]*Domain
	size   int
	// byID has the leaves by the values that an assignment names them with, and byNode by the names of their nodes.
	byID, byNode map[string]*Domain
	// overlaps says that the flavor sees the pods of other flavors that do.
	overlaps bool
	// holders has those of each leaf. It is worked out only if someone asks.
	holders func() [][]Holder
}

// Domain is a block, a rack, a host or the like.
type Domain struct {
	// Name is the last of Values, which has the label of each level down to the domain's own.
	Name     string
	Values   []string
	Level    int
	Parent   *Domain
	Children []*Domain
	// Nodes has all nodes at or below the domain.
	Nodes []*cluster.Node

	flavor *Flavor
	// index counts through all domains of the flavor, and place through those of one level.
	index, place int
	// members has the index of each node of a leaf.
	members []int
}

// Of returns the name of a flavor's Topology, if it has one that Kueue uses.
func Of(c *cluster.Catalog, flavor string) string {
	if object := c.Flavors[flavor]; object != nil && object.Spec.TopologyName != nil && Enabled(c) {
		return string(*object.Spec.TopologyName)
	}
	return ""
}

// Enabled says whether Kueue places pods at all.
func Enabled(c *cluster.Catalog) bool { return c.Settings.Gate("TopologyAwareScheduling", true) }

// Domains returns those of a level, in order of their values.
func (f *Flavor) Domains(level int) []*Domain {
	if level < 0 {
		return []*Domain{f.Root}
	}
	return f.levels[level]
}

// Level returns the level that a label stands for, or -1.
func (f *Flavor) Level(label string) int { return slices.Index(f.Levels, label) }

// ByNode says that the lowest level is the hostname. Otherwise Kueue sums the nodes of a leaf, and applies no Filter.
func (f *Flavor) ByNode() bool { return f.Levels[f.lowest()] == corev1.LabelHostname }

// Leaf returns the domain of the lowest level that has a node, or nil.
func (f *Flavor) Leaf(node string) *Domain { return f.byNode[node] }

func (f *Flavor) lowest() int { return len(f.Levels) - 1 }

func (f *Flavor) leaves() []*Domain { return f.levels[f.lowest()] }

// Leaves returns the domains of the lowest level at or below a domain. Do not change the slice.
func (d *Domain) Leaves() []*Domain {
	first, last := d, d
	for len(first.Children) > 0 {
		first, last = first.Children[0], last.Children[len(last.Children)-1]
	}
	if first.Level < 0 {
		return nil
	}
	return d.flavor.leaves()[first.place : last.place+1]
}

// above returns the domain of a level that this one is in.
func (d *Domain) above(level int) *Domain {
	for d.Level > level {
		d = d.Parent
	}
	return d
}

// assigned returns the values by which a topology assignment names a leaf.
func (d *Domain) assigned() []string {
	if d.flavor.ByNode() {
		return d.Values[d.Level:]
	}
	return d.Values
}

func idOf(values []string) string { return strings.Join(values, ",") }

// newFlavor arranges the nodes, which are in order of name. The topology may be nil.
func newFlavor(object *kueue.ResourceFlavor, topology *kueue.Topology, nodes []*cluster.Node) *Flavor {
	f := &Flavor{Name: object.Name, Levels: []string{corev1.LabelHostname}, spec: &object.Spec, byID: map[string]*Domain{}, byNode: map[string]*Domain{}}
	if topology != nil {
		f.Topology, f.Levels = topology.Name, nil
		for _, level := range topology.Spec.Levels {
			f.Levels = append(f.Levels, level.NodeLabel)
		}
	}
	f.Root, f.size, f.levels = &Domain{Level: -1, flavor: f}, 1, make([][]*Domain, len(f.Levels))
	members := f.membersOf(nodes)
	ordered := make([]*cluster.Node, len(members))
	for i, m := range members {
		ordered[i] = nodes[m.node]
		d := f.Root
		for level := range f.Levels {
			if d.Nodes = ordered[i-len(d.Nodes) : i+1 : i+1]; len(d.Children) == 0 || d.Children[len(d.Children)-1].Name != m.values[level] {
				f.grow(d, m.values[:level+1:level+1])
			}
			d = d.Children[len(d.Children)-1]
		}
		d.Nodes, d.members = ordered[i-len(d.Nodes):i+1:i+1], append(d.members, m.node)
		id := idOf(d.assigned())
		if topology == nil {
			id = ordered[i].Hostname()
		}
		f.byID[id], f.byNode[ordered[i].Name] = d, d
	}
	return f
}

func (f *Flavor) grow(parent *Domain, values []string) {
	level := parent.Level + 1
	d := &Domain{Name: values[level], Values: values, Level: level, Parent: parent, flavor: f, index: f.size, place: len(f.levels[level])}
	parent.Children, f.levels[level] = append(parent.Children, d), append(f.levels[level], d)
	f.size++
}

type member struct {
	node   int
	values []string
}

// membersOf returns the flavor's nodes in order of their values, and notes those that lack one.
func (f *Flavor) membersOf(nodes []*cluster.Node) []member {
	var members []member
	hosts := map[string][]string{}
	for i, node := range nodes {
		switch {
		case !node.Has(f.spec.NodeLabels):
		case f.Topology == "":
			members = append(members, member{i, []string{node.Name}})
		case f.MissingLevel(node) != "":
			f.Unlabelled = append(f.Unlabelled, node)
		case f.ByNode() && hosts[node.Hostname()] != nil:
			// Kueue takes nodes with the same hostname for one.
			members = append(members, member{i, hosts[node.Hostname()]})
		default:
			values := make([]string, len(f.Levels))
			for level, label := range f.Levels {
				values[level] = node.Labels[label]
			}
			members, hosts[node.Hostname()] = append(members, member{i, values}), values
		}
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Or(slices.Compare(a.values, b.values), cmp.Compare(a.node, b.node)) })
	return members
}

// MissingLevel returns the first level that a node has no label for, or "". It may be asked of a nil Flavor.
func (f *Flavor) MissingLevel(node *cluster.Node) string {
	if f == nil {
		return ""
	}
	for _, label := range f.Levels {
		if _, found := node.Labels[label]; !found && f.Topology != "" {
			return label
		}
	}
	return ""
}

// sees says whether pods that were placed in another flavor, or in this one, take room in it.
func (f *Flavor) sees(other *Flavor) bool { return f == other || (f.overlaps && other.overlaps) }
