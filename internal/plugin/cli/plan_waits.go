package cli

import (
	"time"

	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/plan"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
)

const waitsTitle = "Expected waits of the jobs that wait now"

func waitChange(before, after *int64) string {
	word := func(seconds *int64) string {
		switch {
		case seconds == nil:
			return "not known"
		case *seconds == 0:
			return "none"
		}
		return headline.Span(time.Duration(*seconds) * time.Second)
	}
	return word(before) + " → " + word(after)
}

func (p planPrinter) planWaits(queues []plan.QueueWaits) {
	if len(queues) == 0 {
		return
	}
	p.Heading(waitsTitle)
	var rows [][]terminal.Styled
	for _, q := range queues {
		rows = append(rows, []terminal.Styled{
			terminal.Plain("ClusterQueue " + q.ClusterQueue), terminal.Faint(headline.Count(q.Jobs, "job")),
			terminal.Plain("median " + waitChange(q.Before.MedianSeconds, q.After.MedianSeconds)), terminal.Plain("longest " + waitChange(q.Before.LongestSeconds, q.After.LongestSeconds)),
		})
	}
	p.Table(2, rows)
}

func (p planPrinter) waitsMarkdown(queues []plan.QueueWaits) {
	if len(queues) == 0 {
		return
	}
	p.Blank()
	p.Linef("#### %s", waitsTitle)
	p.Blank()
	p.Linef("| ClusterQueue | Jobs | Median | Longest |")
	p.Linef("|---|---|---|---|")
	for _, q := range queues[:min(len(queues), markdownChanges)] {
		p.Linef("| %s | %d | %s | %s |", codeCell(q.ClusterQueue), q.Jobs, waitChange(q.Before.MedianSeconds, q.After.MedianSeconds), waitChange(q.Before.LongestSeconds, q.After.LongestSeconds))
	}
	if more := len(queues) - markdownChanges; more > 0 {
		p.Linef("| %d more | | | |", more)
	}
}
