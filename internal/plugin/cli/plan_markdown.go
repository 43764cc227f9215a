package cli

import (
	"fmt"
	"strings"

	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/plan"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// These keep a plan within the size of a comment on a pull request.
const (
	markdownChanges   = 50
	markdownFields    = 8
	markdownValueSize = 300
)

// planMarkdown puts all text from the cluster or the file in code spans, where it cannot link, mention or format.
func (p planPrinter) planMarkdown(made *plan.Plan) {
	effects := effectsOf(made)
	p.Linef("### KueueStack plan")
	p.Blank()
	p.Linef("**%s**", planSummary(made, effects))
	if made.Drain != nil {
		p.Blank()
		p.Linef("Nodes: %s", firstNames(made.Drain.Nodes, codeCell))
	}
	for _, e := range effects {
		p.Blank()
		p.Linef("#### %s", e.title)
		p.Blank()
		p.Linef("| Jobs | Why |")
		p.Linef("|---|---|")
		causes, omitted := e.shown()
		for _, cause := range causes {
			p.Linef("| %s | %s |", cause.names(codeCell), codeCell(cause.text))
		}
		if omitted > 0 {
			p.Linef("| %d more | Other causes |", omitted)
		}
	}
	p.waitsMarkdown(made.Waits)
	p.admissionMarkdown(made.Admission)
	p.findingsMarkdown(made.Findings)
	p.changesMarkdown(made.Changes)
	for _, note := range made.Notes {
		p.Blank()
		p.Linef("> %s", codeSpan(headline.Sentence(note)))
	}
}

func (p planPrinter) admissionMarkdown(rules []plan.Rule) {
	if len(rules) == 0 {
		return
	}
	p.Blank()
	p.Linef("#### Rules of admission")
	p.Blank()
	p.Linef("| Setting | Effect |")
	p.Linef("|---|---|")
	for _, rule := range rules[:min(len(rules), markdownChanges)] {
		p.Linef("| %s | %s |", codeCell(rule.Setting), codeCell(headline.Sentence(rule.Message)))
	}
	if more := len(rules) - markdownChanges; more > 0 {
		p.Linef("| %d more | |", more)
	}
}

func (p planPrinter) changesMarkdown(changes []plan.Change) {
	if len(changes) == 0 {
		return
	}
	p.Blank()
	p.Linef("#### Objects")
	p.Blank()
	p.Linef("| Action | Object | Details |")
	p.Linef("|---|---|---|")
	for _, change := range changes[:min(len(changes), markdownChanges)] {
		var details []string
		for _, field := range change.Fields[:min(len(change.Fields), markdownFields)] {
			details = append(details, codeCell(field.Path)+": "+fieldChange(change.Action, field, codeCell))
		}
		if more := len(change.Fields) - len(details); more > 0 {
			details = append(details, fmt.Sprintf("and %d more", more))
		}
		if change.Message != "" {
			details = append(details, codeCell(change.Message))
		}
		p.Linef("| %s | %s | %s |", actionLabel(change.Action).Text, codeCell(change.Object.String()), strings.Join(details, "<br>"))
	}
	if more := len(changes) - markdownChanges; more > 0 {
		p.Linef("| | %d more | |", more)
	}
}

// codeCell returns text as a code span that is safe in a table's cell.
func codeCell(text string) string {
	return strings.NewReplacer(`\|`, `\ \|`, "|", `\|`).Replace(codeSpan(prose.Clip(text, markdownValueSize)))
}

func codeSpan(text string) string {
	return "`" + strings.ReplaceAll(prose.Printable(text), "`", "'") + "`"
}
