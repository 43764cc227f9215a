// Package nodemap lays out the areas of a flavor for the web page: a row for each node, a column for each rack and a
// section for each block. Where the nodes are too many, a row is a rack or a wider domain. It works out no figure.
package nodemap

import (
	"cmp"
	"slices"

	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
)

const (
	// MaxRows bounds a map, whatever the size of the cluster.
	MaxRows = 200
	// tallColumn is the most rows that stand one above the other.
	tallColumn = 20
)

// Layout is what is drawn of an area.
type Layout struct {
	Sections []Section
	// Omitted counts the areas of the least room, for which there was no row.
	Omitted int
}

// Section is some columns that have one parent. Area is nil if that is the whole flavor, or is not on the map.
type Section struct {
	Area    *capacity.Area
	Columns []Column
}

// Column is the rows that have one parent. Area is nil if that is the whole flavor.
type Column struct {
	Area *capacity.Area
	Rows []Row
}

// Wide says that the rows need the width of the page.
func (c Column) Wide() bool { return len(c.Rows) > tallColumn || c.Area == nil }

// Row is one area, and counts in Alike the others that it stands for.
type Row struct {
	*capacity.Area
	Alike int
}

// Of lays out an area down to the deepest level that MaxRows allows. An area that is to stand out is never merged with others.
func Of(top *capacity.Area, standsOut func(*capacity.Area) bool) Layout {
	depth := 1
	for levels := height(top); depth < levels && countAt(top, depth+1) <= MaxRows; {
		depth++
	}
	var layout Layout
	var visit func(area, parent *capacity.Area, left int)
	visit = func(area, parent *capacity.Area, left int) {
		column := Column{}
		if area.Level != "" {
			column.Area = area
		}
		for _, child := range area.Children {
			if left == 1 || child.IsNode() {
				column.Rows = append(column.Rows, Row{Area: child})
			} else {
				visit(child, area, left-1)
			}
		}
		if len(column.Rows) > MaxRows {
			column.Rows, layout.Omitted = merged(column.Rows, standsOut)
		}
		if len(column.Rows) > 0 {
			layout.add(column, parent)
		}
	}
	visit(top, nil, depth)
	return layout
}

func (l *Layout) add(column Column, parent *capacity.Area) {
	if parent != nil && parent.Level == "" {
		parent = nil
	}
	if len(l.Sections) == 0 || l.Sections[len(l.Sections)-1].Area != parent {
		l.Sections = append(l.Sections, Section{Area: parent})
	}
	last := &l.Sections[len(l.Sections)-1]
	last.Columns = append(last.Columns, column)
}

// countAt counts the areas so many levels down, and the nodes that come sooner.
func countAt(area *capacity.Area, depth int) (count int) {
	if depth == 0 || area.IsNode() {
		return 1
	}
	for _, child := range area.Children {
		count += countAt(child, depth-1)
	}
	return count
}

func height(area *capacity.Area) (levels int) {
	for _, child := range area.Children {
		levels = max(levels, 1+height(child))
	}
	return levels
}

// merged gives areas that are alike one row, and puts those with the most room first.
func merged(rows []Row, standsOut func(*capacity.Area) bool) (kept []Row, omitted int) {
	type likeness struct {
		capacity.Split
		cause  capacity.Cause
		detail string
	}
	var marked []Row
	places := map[likeness]int{}
	for _, row := range rows {
		key := likeness{row.Split, row.Obstacle.Cause, row.Obstacle.Detail}
		if at, seen := places[key]; standsOut(row.Area) {
			marked = append(marked, row)
		} else if seen {
			kept[at].Alike++
		} else {
			places[key], kept = len(kept), append(kept, row)
		}
	}
	slices.SortStableFunc(kept, func(a, b Row) int { return cmp.Or(cmp.Compare(b.Free, a.Free), cmp.Compare(b.Unusable, a.Unusable)) })
	kept = append(marked, kept...)
	for _, row := range kept[min(len(kept), MaxRows):] {
		omitted += 1 + row.Alike
	}
	return kept[:min(len(kept), MaxRows)], omitted
}

// Find returns the areas from top down to the first one that matches, or nil.
func Find(top *capacity.Area, matches func(*capacity.Area) bool) []*capacity.Area {
	if matches(top) {
		return []*capacity.Area{top}
	}
	for _, child := range top.Children {
		if below := Find(child, matches); below != nil {
			return slices.Insert(below, 0, top)
		}
	}
	return nil
}
