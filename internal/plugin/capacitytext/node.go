package capacitytext

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// shownOccupants bounds the jobs, and the other pods, that are listed. JSON has them all.
const shownOccupants = 10

// Node prints what is on a node, and why the waiting jobs do not use it.
func Node(p *terminal.Printer, node *capacity.Node) {
	p.Paragraph(0, State(node))
	if len(node.Flavors) == 0 {
		p.Paragraph(0, terminal.Plain("It has the labels of no flavor."))
	}
	for _, f := range node.Flavors {
		text := "It is in flavor " + f.Name
		switch {
		case f.MissingLevel != "":
			text += fmt.Sprintf(", but Kueue places no pod on it: topology %s needs the label %s", f.Topology, f.MissingLevel)
		case f.Domain != "":
			text += fmt.Sprintf(", at %s of topology %s", f.Domain, f.Topology)
		}
		p.Paragraph(0, terminal.Plain(text+"."))
	}
	if len(node.Taints) > 0 {
		p.Paragraph(0, terminal.Plain("Its taints: "+prose.Join(node.Taints)+"."))
	}
	if len(node.Resources) > 0 {
		p.Blank()
		nodeResources(p, node.Resources)
	}
	occupants(p, "Jobs on the node", node.Jobs)
	occupants(p, "Pods outside Kueue", node.OutsidePods)
	if len(node.Waiting) > 0 {
		p.Heading("Why waiting jobs do not use it")
	}
	for _, waiting := range node.Waiting {
		p.Paragraph(2, terminal.Plain(prose.Counted(waiting.Count, "job")+": "+headline.Sentence(Obstacle(&waiting, node))))
		var names []string
		for _, job := range waiting.Jobs {
			names = append(names, job.String())
		}
		p.Paragraph(4, terminal.Faint(fewOf(names, waiting.Count)))
	}
}

// State says whether a node takes pods, and what it has idle.
func State(node *capacity.Node) terminal.Styled {
	var faults []string
	if !node.Ready {
		faults = append(faults, "not ready")
	}
	if node.Cordoned {
		faults = append(faults, "cordoned")
	}
	if len(faults) > 0 {
		return terminal.Red("Node " + node.Name + " is " + strings.Join(faults, " and ") + ", so it takes no new pod.")
	}
	if len(node.Resources) == 0 || node.Resources[0].Idle == nil {
		return terminal.Green("Node " + node.Name + " is ready.")
	}
	main := &node.Resources[0]
	return terminal.Green(fmt.Sprintf("Node %s is ready, and has %s of its %s idle.",
		node.Name, headline.Amounts(main.Resource, *main.Idle, main.Allocatable)[0], named(main.Resource, &main.Allocatable)))
}

func nodeResources(p *terminal.Printer, resources []capacity.NodeResource) {
	rows := [][]terminal.Styled{{terminal.Plain("")}, {terminal.Plain("  Allocatable")}}
	if resources[0].Idle != nil {
		rows = append(rows, []terminal.Styled{terminal.Plain("- Used by jobs")}, []terminal.Styled{terminal.Plain("- Pods outside Kueue")}, []terminal.Styled{terminal.Plain("= Idle")})
	}
	for _, r := range resources {
		column := []cluster.Amount{amount(r.Resource, &r.Allocatable)}
		if r.Idle != nil {
			column = append(column, amount(r.Resource, r.Used), amount(r.Resource, r.OutsideKueue), amount(r.Resource, r.Idle))
		}
		unit := cluster.UnitFor(r.Resource, column...)
		rows[0] = append(rows[0], terminal.Faint(string(r.Resource)))
		for i, a := range column {
			rows[i+1] = append(rows[i+1], cell(unit, a))
		}
	}
	p.Table(2, rightAligned(rows, len(resources)))
}

func occupants(p *terminal.Printer, heading string, all []capacity.Occupant) {
	if len(all) == 0 {
		return
	}
	p.Heading(heading)
	var rows [][]terminal.Styled
	for _, o := range all[:min(len(all), shownOccupants)] {
		var notes []string
		if o.Workload != "" {
			notes = append(notes, prose.Counted(int(o.Requests.Pods().Value()), "pod"))
		}
		if o.AbsentPods > 0 {
			notes = append(notes, fmt.Sprint(o.AbsentPods)+" not on the node")
		}
		if o.ClusterQueue != "" {
			notes = append(notes, "ClusterQueue "+o.ClusterQueue)
		}
		if o.Owner != "" {
			notes = append(notes, "of "+o.Owner)
		}
		rows = append(rows, []terminal.Styled{
			terminal.Plain(o.Kind + " " + o.Namespace + "/" + o.Name), terminal.Plain(Requested(o.Requests)), terminal.Faint(prose.Join(notes)),
		})
	}
	p.Table(2, rows)
	if more := len(all) - len(rows); more > 0 {
		p.Linef("  and %d more", more)
	}
}

// Obstacle says what keeps some waiting jobs from a node.
func Obstacle(w *capacity.Waiting, node *capacity.Node) string {
	least := ""
	if w.Count > 1 {
		least = "at least "
	}
	switch w.Cause {
	case capacity.PodFits:
		return "a pod fits here, but the job waits with the reason " + w.Detail
	case capacity.NotChecked:
		return "the node accepts the pods, but its room was not checked"
	case capacity.DomainFull:
		if w.Detail == corev1.LabelHostname {
			return fmt.Sprintf("a pod fits here, but %s%d must fit on one node", least, w.Needs.Value())
		}
		return fmt.Sprintf("a pod fits here, but %s%d must fit in one %s, and %s holds fewer", least, w.Needs.Value(), answer.LevelNoun(w.Detail), w.Domain)
	case capacity.NodeFull, capacity.NodeTooSmall:
		name, has := corev1.ResourceName(w.Detail), "none"
		if at := slices.IndexFunc(node.Resources, func(r capacity.NodeResource) bool { return r.Resource == name }); at >= 0 && w.Cause == capacity.NodeFull {
			has = headline.Amounts(name, *node.Resources[at].Idle)[0] + " idle"
		} else if at >= 0 {
			has = "only " + headline.Amounts(name, node.Resources[at].Allocatable)[0] + " even when it is empty"
		}
		return fmt.Sprintf("a pod needs %s%s, and the node has %s", least, named(name, w.Needs), has)
	case capacity.NodeAffinity:
		return "the pods' node affinity leaves the node out"
	case capacity.NodeSelector:
		return "the pods' nodeSelector wants another value of " + w.Detail
	case capacity.Tainted:
		return "the pods do not tolerate the taint " + w.Detail
	case capacity.MissingLevel:
		return "the node lacks the label " + w.Detail
	case capacity.Cordoned:
		return "the node is cordoned"
	case capacity.NotReady:
		return "the node is not ready"
	case capacity.PlacedElsewhere:
		return "Kueue has placed the pods on other nodes"
	case capacity.FlavorRefuses:
		return "flavor " + w.Detail + " does not accept the pods"
	case capacity.OtherFlavor:
		return "the pods can get only flavors of other nodes"
	case capacity.NotInQueue:
		return "the job has not reached a ClusterQueue"
	}
	return string(w.Cause)
}
