// Package capacitytext words the answers of package capacity for a terminal, and has the phrases that the web page shares. It decides nothing.
package capacitytext

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// A level takes so many rows beside other flavors, and so many for a flavor that is shown alone. JSON has every domain.
const rowsBesideOthers, rowsAlone = 4, 12

// Report prints each flavor, with the answer in its first lines and the figures behind it below.
func Report(p *terminal.Printer, report *capacity.Report) {
	rows := rowsBesideOthers
	switch len(report.Flavors) {
	case 0:
		p.Linef("There is no flavor to show.")
	case 1:
		rows = rowsAlone
	}
	for i := range report.Flavors {
		if i > 0 {
			p.Blank()
		}
		flavor(p, &report.Flavors[i], rows)
	}
}

// Facts words a flavor's nodes and topology.
func Facts(f *capacity.Flavor) string {
	var facts []string
	if f.Nodes != nil {
		facts = append(facts, prose.Counted(*f.Nodes, "node"))
	}
	if f.Topology != "" {
		facts = append(facts, "topology "+f.Topology)
	}
	return prose.Join(facts)
}

// Lacks says why a flavor has no room to tell of. It is empty if it has.
func Lacks(f *capacity.Flavor) string {
	switch {
	case f.Nodes != nil && *f.Nodes == 0:
		return "No node of this cluster has the flavor's labels."
	case f.Pod == nil:
		return "What is free cannot be told without reading the nodes and all pods."
	}
	return ""
}

func flavor(p *terminal.Printer, f *capacity.Flavor, rows int) {
	p.Linef("%s  %s", terminal.Bold("Flavor "+f.Name), terminal.Faint(Facts(f)))
	hasRoom := Lacks(f) == ""
	if hasRoom {
		amounts, starts := Summary(f)
		style := terminal.Green
		if f.Largest[len(f.Largest)-1].Pods == 0 {
			style = terminal.Yellow
		}
		p.Linef("%s", amounts)
		p.Paragraph(0, style(starts))
	} else {
		p.Paragraph(0, terminal.Yellow(Lacks(f)))
	}
	p.Blank()
	accounts(p, f.Resources)
	if !hasRoom {
		return
	}
	p.Blank()
	p.Paragraph(2, terminal.Bold("Largest job that would start now, in pods of "+Requested(f.Pod.Requests)))
	var gangs [][]terminal.Styled
	for _, gang := range f.Largest {
		gangs = append(gangs, []terminal.Styled{terminal.Plain(Within(gang.Level)), terminal.Plain(prose.Counted(gang.Pods, "pod")), terminal.Faint(Bound(gang))})
	}
	p.Table(4, rightAligned(gangs, 1))
	for _, caveat := range f.Caveats {
		p.Paragraph(4, terminal.Faint(headline.Sentence(capitalised(caveat))))
	}
	p.Blank()
	levels(p, f, rows)
}

// Summary says how much of the main resource a job could get, and how large that job could be.
func Summary(f *capacity.Flavor) (amounts, starts string) {
	main, whole := &f.Resources[0], f.Largest[len(f.Largest)-1]
	all, used, free := amount(main.Resource, main.Allocatable), amount(main.Resource, main.Used), amount(main.Resource, main.Free)
	unit := cluster.UnitFor(main.Resource, all, used, free)
	amounts = fmt.Sprintf("%s: %s in use, %s unusable, %s free.", unit.Named(all), unit.Format(used), unit.Format(all-used-free), unit.Format(free))
	size := named(main.Resource, new(f.Pod.Requests[main.Resource]))
	if whole.Pods == 0 {
		return amounts, "No pod of " + size + " would start now."
	}
	text := fmt.Sprintf("Up to %s × %s would start now", prose.Counted(whole.Pods, "pod"), size)
	for _, gang := range slices.Backward(f.Largest) {
		if gang.Level != "" && gang.Level != corev1.LabelHostname {
			text += fmt.Sprintf(", or %d %s", gang.Pods, Within(gang.Level))
			break
		}
	}
	return amounts, text + "."
}

// accounts prints a sum for each resource, in columns.
func accounts(p *terminal.Printer, resources []capacity.Resource) {
	type line struct {
		label, names string
		// amounts has one for each resource.
		amounts []cluster.Amount
	}
	var lines []*line
	add := func(label string, amountOf func(*capacity.Resource) cluster.Amount) {
		added := &line{label: label}
		for i := range resources {
			added.amounts = append(added.amounts, amountOf(&resources[i]))
		}
		lines = append(lines, added)
	}
	if resources[0].Allocatable != nil {
		add("  Allocatable", func(r *capacity.Resource) cluster.Amount { return amount(r.Resource, r.Allocatable) })
	}
	if resources[0].Free != nil {
		add("- Used by jobs", func(r *capacity.Resource) cluster.Amount { return amount(r.Resource, r.Used) })
		for _, first := range unusableCauses(resources) {
			var parts []capacity.Unusable
			add("- "+UnusableLabel(first), func(r *capacity.Resource) cluster.Amount {
				at := slices.IndexFunc(r.Unusable, func(u capacity.Unusable) bool { return compareCauses(u, first) == 0 })
				if at < 0 {
					return 0
				}
				parts = append(parts, r.Unusable[at])
				return amount(r.Resource, &r.Unusable[at].Amount)
			})
			lines[len(lines)-1].names = largestOfEach(parts)
		}
		add("= Free", func(r *capacity.Resource) cluster.Amount { return amount(r.Resource, r.Free) })
	}
	add("  Quota", func(r *capacity.Resource) cluster.Amount { return amount(r.Resource, &r.Quota) })
	add("  Reserved by jobs", func(r *capacity.Resource) cluster.Amount { return amount(r.Resource, &r.Reserved) })

	rows := [][]terminal.Styled{{terminal.Plain("")}}
	for _, l := range lines {
		rows = append(rows, []terminal.Styled{terminal.Plain(l.label)})
	}
	for i := range resources {
		var column []cluster.Amount
		for _, l := range lines {
			column = append(column, l.amounts[i])
		}
		unit := cluster.UnitFor(resources[i].Resource, column...)
		rows[0] = append(rows[0], terminal.Faint(string(resources[i].Resource)))
		for n, a := range column {
			rows[n+1] = append(rows[n+1], cell(unit, a))
		}
	}
	rows[0] = append(rows[0], terminal.Plain(""))
	for n, l := range lines {
		rows[n+1] = append(rows[n+1], terminal.Faint(l.names))
	}
	rows = rightAligned(rows, len(resources))
	if len(lines) > 2 {
		rows = slices.Insert(rows, len(rows)-2, []terminal.Styled{terminal.Plain("")}) // Quota is no part of the sum.
	}
	p.Table(2, rows)
}

// largestOfEach names the node or pod that has the most of each resource, and then the next largest.
func largestOfEach(parts []capacity.Unusable) string {
	var names []string
	total := 0
	for place := range shownNames {
		for _, part := range parts {
			if own := slices.Concat(part.Nodes, part.Pods); place < len(own) && !slices.Contains(names, own[place]) {
				names = append(names, own[place])
			}
			total = max(total, part.Count, len(names))
		}
	}
	return fewOf(names, total)
}

// unusableCauses returns each cause once.
func unusableCauses(resources []capacity.Resource) []capacity.Unusable {
	var all []capacity.Unusable
	for i := range resources {
		all = append(all, resources[i].Unusable...)
	}
	slices.SortStableFunc(all, compareCauses)
	return slices.CompactFunc(all, func(a, b capacity.Unusable) bool { return compareCauses(a, b) == 0 })
}

func compareCauses(a, b capacity.Unusable) int {
	return cmp.Or(slices.Index(capacity.UnusableCauses, a.Cause)-slices.Index(capacity.UnusableCauses, b.Cause), cmp.Compare(a.Detail, b.Detail))
}

// UnusableLabel words a cause.
func UnusableLabel(u capacity.Unusable) string {
	switch u.Cause {
	case capacity.OutsideKueue:
		return "Pods outside Kueue"
	case capacity.NotReady:
		return "Not ready"
	case capacity.MissingLevel:
		return "No label " + u.Detail
	case capacity.Tainted:
		return "Taint " + u.Detail
	case capacity.Stranded:
		return "Stranded by lack of " + u.Detail
	case capacity.ReservedNotRunning:
		return "Reserved, but not running"
	case capacity.NoQuota:
		return strings.TrimSuffix("No quota of "+u.Detail, " of ")
	}
	return string(u.Cause)
}

// Within says where a gang of a level must fit.
func Within(level string) string {
	switch level {
	case "":
		return "anywhere"
	case corev1.LabelHostname:
		return "on one node"
	}
	return "in one " + answer.LevelNoun(level)
}

// Bound says what keeps a gang from being larger.
func Bound(gang capacity.Gang) string {
	room := "there is room for " + fmt.Sprint(gang.Room)
	switch {
	case gang.Room == 0:
		room = "no node has room for such a pod"
	case gang.Domain != "":
		room = gang.Domain + " has room for " + fmt.Sprint(gang.Room)
	}
	queue, quota := "ClusterQueue "+gang.ClusterQueue, fmt.Sprint(gang.Quota)
	switch {
	case gang.ClusterQueue == "":
		return room + ", and no ClusterQueue lists the flavor"
	case gang.Reason != v1alpha1.ReasonWaitingForQuota && gang.Quota <= gang.Room:
		return fmt.Sprintf("%s, and %s admits %s (%s)", room, queue, quota, gang.Reason)
	case gang.Quota < gang.Room:
		return fmt.Sprintf("%s, but %s has %s quota for %s", room, queue, gang.Resource, quota)
	case gang.Level == "" && gang.Resource != "":
		return fmt.Sprintf("%s, and %s has quota for %s", room, queue, quota)
	}
	return room
}

// levels prints the room in each domain. Domains that are alike share a row, so that thousands of nodes take a few.
func levels(p *terminal.Printer, f *capacity.Flavor, most int) {
	main := f.Resources[0].Resource
	p.Paragraph(2, terminal.Bold("Room on the nodes, whatever the quota"))
	rows := [][]terminal.Styled{{terminal.Plain(""), terminal.Faint("idle " + string(main)), terminal.Faint("pods"), terminal.Plain("")}}
	for _, level := range f.Levels {
		label := answer.LevelNoun(level.Level)
		rest := level.Domains
		for shown := 0; len(rest) > 0; shown++ {
			first, alike := rest[0], 1
			for alike < len(rest) && rest[alike].Fits == first.Fits && rest[alike].Idle.Equal(first.Idle) && rest[alike].Allocatable.Equal(first.Allocatable) {
				alike++
			}
			names := make([]string, min(alike, shownNames))
			for i := range names {
				names[i] = rest[i].Name
			}
			counted, note := rest[:1], fewOf(names, alike)
			switch {
			case shown == most-1 && alike < len(rest):
				counted, alike, note = rest, len(rest), "the other "+fmt.Sprint(len(rest))+" together"
			case alike > 1:
				note = "each of " + note
			}
			var idle, all cluster.Amount
			var fits int
			for i := range counted {
				idle, all, fits = idle.Plus(amount(main, &counted[i].Idle)), all.Plus(amount(main, &counted[i].Allocatable)), fits+int(counted[i].Fits)
			}
			rows = append(rows, []terminal.Styled{
				terminal.Plain(label), terminal.Plain(cluster.UnitFor(main, idle, all).Part(idle, all)), terminal.Plain(fmt.Sprint(fits)), terminal.Plain(note),
			})
			label, rest = "", rest[alike:]
		}
	}
	p.Table(4, rightAligned(rows, 2))
}
