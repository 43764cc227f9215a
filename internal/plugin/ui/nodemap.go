package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
	"github.com/kueuestack/kueuestack/internal/plugin/capacitytext"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/ui/nodemap"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// mostCells is the most devices of a node that are drawn one by one.
const mostCells = 16

// nodeMap is a nodemap.Layout in words and lengths.
type nodeMap struct {
	Sections []mapSection
	// Note says what a row is, and what is left out.
	Note string
	// Marked says that some row has a holder's number.
	Marked bool
	Whole  link
}

type mapSection struct {
	mapArea
	Columns []mapColumn
}

type mapColumn struct {
	mapArea
	Wide bool
	Rows []mapRow
}

// mapArea has no name if it is not drawn.
type mapArea struct {
	Name    link
	Free    string
	Nearest bool
}

type mapRow struct {
	mapArea
	// Description says all that the bar shows, and who is there.
	Description                   string
	Used, Outside, Unusable, Idle span
	// Cells is how many equal parts the bar is cut into, or 0.
	Cells int
	// InTheWay has the numbers of the holders that are there.
	InTheWay string
	Alike    int
}

// marks are what a job's answer adds to a map.
type marks struct {
	nearest *capacity.Area
	// holders has, for a node or a domain, the numbers of the holders that are in the way there.
	holders map[*capacity.Area][]int
}

func (k marks) standsOut(area *capacity.Area) bool {
	return area == k.nearest || len(k.holders[area]) > 0
}

// placementMap returns the nodes around the domain that comes nearest to holding a job, or nil if they cannot be read.
func (m *model) placementMap(e *answer.Explanation) *nodeMap {
	if e.Placement == nil {
		return nil
	}
	report, err := m.capacity()
	if err != nil {
		return nil
	}
	flavor := flavorIn(report, e.Placement.Flavor)
	if flavor == nil || capacitytext.Lacks(flavor) != "" {
		return nil
	}
	k, shown := marks{holders: map[*capacity.Area][]int{}}, flavor.Whole
	if p := e.Placement; p.Level != "" && len(p.Domains) > 0 {
		areas := nodemap.Find(flavor.Whole, func(a *capacity.Area) bool {
			return a.Level == p.Level && (a.Name == p.Domains[0].Name || a.Path == p.Domains[0].Name || (a.IsNode() && slices.Equal(p.Domains[0].Nodes, []string{a.Name})))
		})
		// Go down towards the nearest domain until its nodes can be drawn.
		for _, area := range areas {
			if k.nearest = area; shown.Nodes > nodemap.MaxRows && !area.IsNode() {
				shown = area
			}
		}
	}
	k.markHolders(flavor.Whole, e.Holders, false)
	drawn := m.mapOf(flavor, shown, k)
	if drawn.Marked = len(k.holders) > 0; drawn.Marked {
		drawn.Note += " A number marks who is in the way."
	}
	drawn.Whole = link{"All of flavor " + flavor.Name, areaURL(flavor.Name, flavor.Whole)}
	return drawn
}

// markHolders goes by each holder's nodes. Where that list is cut short, the holder's other nodes in the nearest domain count too.
func (k marks) markHolders(area *capacity.Area, holders []answer.Holder, inNearest bool) {
	inNearest = inNearest || area == k.nearest
	var numbers []int
	for _, child := range area.Children {
		k.markHolders(child, holders, inNearest)
		numbers = append(numbers, k.holders[child]...)
	}
	for i, h := range holders {
		isHolder := func(o v1alpha1.ObjectReference) bool {
			return o.Namespace == h.Namespace && o.Kind == h.Kind && o.Name == h.Name
		}
		if area.IsNode() && (slices.Contains(h.Nodes, area.Name) || (inNearest && len(h.Nodes) == answer.MaxNodes && slices.ContainsFunc(area.Occupants, isHolder))) {
			numbers = append(numbers, i+1)
		}
	}
	if slices.Sort(numbers); len(numbers) > 0 {
		k.holders[area] = slices.Compact(numbers)
	}
}

func (m *model) mapOf(flavor *capacity.Flavor, top *capacity.Area, k marks) *nodeMap {
	main, layout := flavor.Resources[0].Resource, nodemap.Of(top, k.standsOut)
	head := func(area *capacity.Area) mapArea {
		if area == nil {
			return mapArea{}
		}
		free := cluster.UnitFor(main, area.Free, area.Allocatable()).Format(area.Free)
		return mapArea{link{areaName(area), areaURL(flavor.Name, area)}, free, area == k.nearest}
	}
	drawn := &nodeMap{}
	var first mapRow
	var level string
	var merged bool
	alone := len(layout.Sections) == 1 && len(layout.Sections[0].Columns) == 1
	for _, section := range layout.Sections {
		s := mapSection{mapArea: head(section.Area)}
		for _, column := range section.Columns {
			c := mapColumn{mapArea: head(column.Area), Wide: column.Wide() || alone}
			for _, row := range column.Rows {
				r := rowOf(row, main, k.holders[row.Area])
				r.mapArea = head(row.Area)
				r.Name.Text, merged = row.Name, merged || row.Alike > 0
				if c.Rows = append(c.Rows, r); level == "" {
					first, level = r, row.Level
				}
			}
			s.Columns = append(s.Columns, c)
		}
		drawn.Sections = append(drawn.Sections, s)
	}
	drawn.Note = fmt.Sprintf("Each bar is the %s of one %s, whatever the quota.", main, answer.LevelNoun(level))
	if first.Cells > 0 {
		drawn.Note = fmt.Sprintf("Each bar is one node, and each cell one %s, whatever the quota.", main)
	} else if level != corev1.LabelHostname {
		drawn.Note += " Open one to see what is in it."
	}
	if merged {
		drawn.Note += " A + counts the others that are like it."
	}
	if layout.Omitted > 0 {
		drawn.Note += " The " + headline.Number(layout.Omitted) + " with the least room are left out."
	}
	return drawn
}

func rowOf(row nodemap.Row, main corev1.ResourceName, holders []int) mapRow {
	all, from := row.Allocatable(), cluster.Amount(0)
	unit := cluster.UnitFor(main, row.Used, row.Outside, row.Unusable, row.Free, all)
	var parts []string
	next := func(amount cluster.Amount, word string) span {
		if amount == 0 {
			return span{}
		}
		start := from
		from, parts = from.Plus(amount), append(parts, unit.Format(amount)+" "+word)
		return span{100 * float64(start) / float64(all), 100 * float64(from) / float64(all)}
	}
	r := mapRow{Used: next(row.Used, "used"), Outside: next(row.Outside, "outside Kueue"), Unusable: next(row.Unusable, "unusable"), Idle: next(row.Free, "free"), Alike: row.Alike}
	r.Description = fmt.Sprintf("%s, %s: %s.", areaName(row.Area), unit.Named(all), prose.Join(parts))
	if row.Obstacle.Cause != "" {
		r.Description += " " + capacitytext.UnusableLabel(row.Obstacle) + "."
	}
	if row.Alike > 0 {
		r.Description += " " + headline.Number(row.Alike) + " more are like it."
	} else if len(row.Occupants) > 0 {
		var names []string
		for _, occupant := range row.Occupants {
			names = append(names, occupant.String())
		}
		r.Description += " " + prose.Few(names) + "."
	}
	if row.IsNode() && strings.Contains(string(main), "/") && all <= mostCells {
		r.Cells = int(all)
	}
	for _, number := range holders {
		r.InTheWay = strings.TrimPrefix(r.InTheWay+","+strconv.Itoa(number), ",")
	}
	return r
}
