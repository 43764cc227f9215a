package capacity

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
)

// Area is a whole flavor, one of its domains or a node, with the areas inside it.
type Area struct {
	// Level is a node label, and empty for the whole flavor.
	Level string
	// Name is the label's value, and Path the name of the same Domain in a Level.
	Name, Path string
	Split
	Nodes    int
	Children []*Area

	// Obstacle says why a part of a node is Unusable. It has only a Cause and a Detail.
	Obstacle Unusable
	// Occupants are the jobs and the pods outside Kueue that have some of a node's main resource.
	Occupants []v1alpha1.ObjectReference
}

// Split divides what is allocatable of a flavor's main resource. It takes no account of quota.
type Split struct{ Used, Outside, Unusable, Free cluster.Amount }

// Allocatable is the sum of the parts.
func (s Split) Allocatable() cluster.Amount {
	return s.Used.Plus(s.Outside).Plus(s.Unusable).Plus(s.Free)
}

// IsNode says that the area is one node.
func (a *Area) IsNode() bool { return a.Nodes == 1 && len(a.Children) == 0 }

// Unlabelled names the Area of the nodes that lack the label of a level. No label has such a value.
const Unlabelled = "(no label)"

func areasOf(layout *topology.Flavor, rooms map[*cluster.Node]*nodeRoom, main corev1.ResourceName) *Area {
	add := func(parent, child *Area) {
		parent.Children, parent.Nodes = append(parent.Children, child), parent.Nodes+child.Nodes
		parent.Split = Split{parent.Used.Plus(child.Used), parent.Outside.Plus(child.Outside), parent.Unusable.Plus(child.Unusable), parent.Free.Plus(child.Free)}
	}
	var fill func(area *Area, domains []*topology.Domain, nodes []*cluster.Node) *Area
	fill = func(area *Area, domains []*topology.Domain, nodes []*cluster.Node) *Area {
		for _, d := range domains {
			switch {
			case len(d.Children) > 0:
				add(area, fill(&Area{Level: layout.Levels[d.Level], Name: d.Name, Path: pathOf(d)}, d.Children, nil))
			case layout.ByNode():
				nodes = append(nodes, d.Nodes...)
			default:
				add(area, fill(&Area{Level: layout.Levels[d.Level], Name: d.Name, Path: pathOf(d)}, nil, d.Nodes))
			}
		}
		for _, node := range nodes {
			add(area, rooms[node].area(main))
		}
		// The shorter name first puts r10 after r9.
		slices.SortFunc(area.Children, func(a, b *Area) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
		return area
	}
	whole := fill(&Area{Name: layout.Name}, layout.Root.Children, nil)
	if len(layout.Unlabelled) > 0 {
		add(whole, fill(&Area{Level: layout.Levels[0], Name: Unlabelled, Path: Unlabelled}, nil, layout.Unlabelled))
	}
	return whole
}

func (room *nodeRoom) area(main corev1.ResourceName) *Area {
	s := room.split(main)
	area := &Area{Level: corev1.LabelHostname, Name: room.Name, Path: room.Name, Nodes: 1, Split: Split{s.jobs, s.outside, s.idle - room.usable, room.usable}}
	if why := room.closed; why.cause != "" {
		area.Obstacle = Unusable{Cause: why.cause, Detail: why.detail}
	} else if area.Unusable > 0 {
		area.Obstacle = Unusable{Cause: Stranded, Detail: string(room.lacking)}
	}
	for _, t := range room.tenants {
		if job := t.owner.Reference(t.workload.Namespace); t.takes(main) > 0 && !slices.Contains(area.Occupants, job) {
			area.Occupants = append(area.Occupants, job)
		}
	}
	for _, pod := range room.outside {
		if pod.Requests.Of(main) > 0 {
			area.Occupants = append(area.Occupants, cluster.KindPod.Reference(pod.Namespace, pod.Name))
		}
	}
	slices.SortFunc(area.Occupants, func(a, b v1alpha1.ObjectReference) int { return cmp.Compare(a.String(), b.String()) })
	return area
}
