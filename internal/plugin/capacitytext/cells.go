package capacitytext

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// shownNames is how many names a cell has.
const shownNames = 3

func fewOf(names []string, total int) string {
	return prose.FewOf(names[:min(len(names), shownNames)], total)
}

func amount(name corev1.ResourceName, quantity *resource.Quantity) cluster.Amount {
	return cluster.AmountOf(name, *quantity)
}

func named(name corev1.ResourceName, quantity *resource.Quantity) string {
	return cluster.UnitFor(name, amount(name, quantity)).Named(amount(name, quantity))
}

// cell leaves the unit off a zero, so that the other amounts stand out.
func cell(unit cluster.Unit, a cluster.Amount) terminal.Styled {
	if a == 0 {
		return terminal.Faint("0")
	}
	return terminal.Plain(unit.Format(a))
}

// Requested words requests, such as "8 nvidia.com/gpu, 24 cpu and 256 GiB memory".
func Requested(list corev1.ResourceList) string {
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(list), capacity.CompareResources) {
		if name != corev1.ResourcePods {
			parts = append(parts, named(name, new(list[name])))
		}
	}
	return prose.FewOf(parts, len(parts))
}

// rightAligned pads so many columns after the first on the left, so that their numbers line up.
func rightAligned(rows [][]terminal.Styled, columns int) [][]terminal.Styled {
	for column := 1; column <= columns; column++ {
		width := 0
		for _, row := range rows {
			width = max(width, terminal.TextWidth(row[column].Text))
		}
		for _, row := range rows {
			row[column].Text = strings.Repeat(" ", width-terminal.TextWidth(row[column].Text)) + row[column].Text
		}
	}
	return rows
}

func capitalised(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
