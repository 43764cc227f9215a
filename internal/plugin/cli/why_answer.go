package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
)

// The text names so many holders and victims. JSON has more.
const shownHolders, shownVictims = 5, 10

// answerPrinter words diagnoses for people.
type answerPrinter struct {
	*terminal.Printer
	app *app
	now time.Time
}

func (a *app) answers(p *terminal.Printer, view *query.View) *answerPrinter {
	return &answerPrinter{p, a, view.Now}
}

func outlookStyle(outlook v1alpha1.Outlook, text string) terminal.Styled {
	switch outlook {
	case v1alpha1.OutlookBlocked:
		return terminal.Red(text)
	case v1alpha1.OutlookHeld, v1alpha1.OutlookWaiting:
		return terminal.Yellow(text)
	default:
		return terminal.Green(text)
	}
}

// job prints the answer about a job that exists.
func (p *answerPrinter) job(e *answer.Explanation) {
	var waited string
	if !e.WaitingSince.IsZero() {
		waited = headline.Age(e.WaitingSince.Time, p.now)
	}
	p.explanation(e, outlookStyle(e.Outlook, headline.Job(e, waited)))
}

// predictions prints the answers about jobs that are not submitted yet.
func (p *answerPrinter) predictions(answers []answer.Explanation) {
	for i := range answers {
		e := &answers[i]
		if i > 0 {
			p.Blank()
		}
		title := outlookStyle(e.Outlook, headline.Prediction(e))
		if e.Reason == v1alpha1.ReasonPendingEvaluation {
			title = terminal.Green(title.Text)
		}
		p.explanation(e, title)
	}
}

// explanation prints the verdict, the path with the hop that fails, and what to do.
func (p *answerPrinter) explanation(e *answer.Explanation, title terminal.Styled) {
	p.Paragraph(0, title)
	p.Paragraph(0, terminal.Plain(headline.Sentence(e.Message)))
	if past := e.Past(); past != "" {
		p.Paragraph(0, terminal.Plain(headline.Sentence(past)))
	}
	if e.Forecast != nil {
		p.Paragraph(0, terminal.Plain(headline.Start(e, p.now)))
	}
	p.Blank()
	p.tree(e)
	p.placement(e.Placement)
	p.position(e)
	p.victims(e.Preemption)
	p.checks(e)
	if len(e.Fixes) > 0 {
		p.Heading("What to do")
		p.fixes(e.Fixes)
	}
	for _, other := range e.OtherCauses {
		p.Heading("Also in its way: " + other.Reason)
		p.Paragraph(2, terminal.Plain(headline.Sentence(other.Message)))
		p.fixes(other.Fixes[:min(1, len(other.Fixes))])
	}
	if e.NoForecast != "" {
		p.Blank()
		p.Paragraph(0, terminal.Faint(headline.Start(e, p.now)))
	}
	// Kueue's own text is often stale, so it is shown only where there is nothing better.
	if e.Reason == v1alpha1.ReasonUnknown && e.KueueMessage != "" && !strings.Contains(e.Message, e.KueueMessage) {
		p.Heading("Kueue says")
		p.Paragraph(2, terminal.Plain(e.KueueMessage))
	}
	p.caveat(e.Source, e.Incomplete)
	p.reportAge(e.Report)
}

// reportAge follows the caveat.
func (p *answerPrinter) reportAge(age *answer.ReportAge) {
	switch text := headline.ReportAge(age, p.now); {
	case age.InDoubt():
		p.Paragraph(0, terminal.Yellow(text))
	case text != "":
		p.Paragraph(0, terminal.Faint(text))
	}
}

// placement shows the domains that come nearest to holding the pods, and the nodes that hold none.
func (p *answerPrinter) placement(placement *answer.Placement) {
	if placement == nil {
		return
	}
	p.Heading(headline.PlacementTitle(placement))
	var rows [][]terminal.Styled
	for _, domain := range headline.Domains(placement) {
		rows = append(rows, []terminal.Styled{terminal.Plain(domain.Name), terminal.Plain(domain.Room), terminal.Faint(domain.Nodes)})
	}
	p.Table(2, rows)
	for _, excluded := range placement.Excluded {
		p.Paragraph(2, terminal.Faint(headline.Excluded(excluded)))
	}
}

// position says where the job stands, and who has the quota or the room that it waits for.
func (p *answerPrinter) position(e *answer.Explanation) {
	if at := e.Position; at != nil && e.Outlook == v1alpha1.OutlookWaiting && at.Of != 1 {
		about := ""
		if at.Approximate {
			about = "about "
		}
		p.Blank()
		p.Linef("It is %snumber %s in line in ClusterQueue %s.", about, headline.Place(at), at.ClusterQueue)
	}
	if len(e.Holders) == 0 {
		return
	}
	p.Heading(headline.HoldersTitle(e.Holders))
	shown := e.Holders[:min(len(e.Holders), shownHolders)]
	var rows [][]terminal.Styled
	for _, holder := range shown {
		rows = append(rows, []terminal.Styled{
			terminal.Plain(holder.Kind + " " + holder.Namespace + "/" + holder.Name), terminal.Plain(headline.Holds(holder, shown)),
			terminal.Faint(headline.HolderQueue(holder)),
		})
		if note := headline.HolderNote(holder); note != "" {
			rows[len(rows)-1] = append(rows[len(rows)-1], terminal.Plain(note))
		}
	}
	p.Table(2, rows)
	if more := len(e.Holders) - len(shown) + e.OmittedHolders; more > 0 {
		p.Linef("  and %d more", more)
	}
}

func (p *answerPrinter) victims(preemption *answer.Preemption) {
	if preemption == nil || len(preemption.Victims) == 0 {
		return
	}
	p.Heading("Whom it preempts")
	shown := preemption.Victims[:min(len(preemption.Victims), shownVictims)]
	var rows [][]terminal.Styled
	for _, victim := range shown {
		rows = append(rows, []terminal.Styled{
			terminal.Plain(victim.String()), terminal.Plain(victim.Reason), terminal.Faint(fmt.Sprintf("ClusterQueue %s, priority %d", victim.ClusterQueue, *victim.Priority)),
		})
	}
	p.Table(2, rows)
	if more := len(preemption.Victims) - len(shown) + preemption.OmittedVictims; more > 0 {
		p.Linef("  and %d more", more)
	}
}

func (p *answerPrinter) fixes(fixes []v1alpha1.Fix) {
	for _, fix := range fixes {
		actor := "Job owner: "
		if fix.Actor == v1alpha1.ActorAdmin {
			actor = "Admin: "
		}
		p.Hang("", terminal.Plain(headline.Sentence(fix.Summary)), terminal.Plain("  "), terminal.Bold(actor))
		if fix.Patch != nil {
			// A command is never wrapped, so that it can be copied.
			p.Linef("    %s", terminal.Cyan(p.app.patchCommand(fix.Patch)))
		}
	}
}

// caveat says where an answer comes from and what it lacks, if that matters.
func (p *answerPrinter) caveat(from answer.Source, incomplete []string) {
	note := headline.Caveat(from, incomplete)
	if from == answer.SourceSnapshot {
		note = "As of the snapshot of " + p.now.UTC().Format(time.DateTime) + " UTC. " + note
	}
	if note != "" {
		p.Blank()
		p.Paragraph(0, terminal.Faint(note))
	}
}
