package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/plan"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// shownJobs is how many jobs are named for one effect and cause. JSON has them all.
const shownJobs = 10

// effect is one thing that a plan would do to jobs.
type effect struct {
	title  string
	style  func(string) terminal.Styled
	causes []effectCause
}

// effectCause is the jobs that an effect befalls for one cause.
type effectCause struct {
	text string
	jobs []plan.Job
}

func effectsOf(made *plan.Plan) []effect {
	effects := drainEffects(made.Drain)
	add := func(jobs []plan.Job, verb string, style func(string) terminal.Styled) {
		if len(jobs) > 0 {
			effects = append(effects, effect{prose.Counted(len(jobNames(jobs)), "job") + " would " + verb, style, byCause(jobs)})
		}
	}
	add(made.Evict, "be evicted", terminal.Red)
	add(made.Strand, "be stranded", terminal.Red)
	add(made.Preemptible, "become preemptible", terminal.Yellow)
	add(made.Recheck, "have other admission checks", terminal.Yellow)
	add(made.Start, "start", terminal.Green)
	add(made.Unblock, "be unblocked, and wait", terminal.Green)
	for _, race := range made.Undetermined {
		verb, style := "start", terminal.Green
		if race.Outcome == plan.OutcomeEvict {
			verb, style = "be evicted", terminal.Red
		}
		title := fmt.Sprintf("About %d of %s would %s", race.Count, prose.Counted(len(race.Among), "job"), verb)
		if race.Count == 0 || race.Count == len(race.Among) {
			title = prose.Counted(len(race.Among), "job") + " might " + verb
		}
		effects = append(effects, effect{title, style, byOdds(race)})
	}
	return effects
}

// byOdds parts the jobs of a race into those that its outcome is likely for, and the rest.
func byOdds(race plan.Race) []effectCause {
	likely, rest := effectCause{text: headline.Sentence(race.Message) + " It is likely for these jobs."}, effectCause{text: "For these it takes another order."}
	for _, job := range race.Among {
		if job.Likely {
			likely.jobs = append(likely.jobs, job)
		} else {
			rest.jobs = append(rest.jobs, job)
		}
	}
	if len(likely.jobs) == 0 || len(rest.jobs) == 0 {
		return []effectCause{{headline.Sentence(race.Message), race.Among}}
	}
	return []effectCause{likely, rest}
}

// byCause groups jobs, the largest group first.
func byCause(jobs []plan.Job) []effectCause {
	var causes []effectCause
	index := map[string]int{}
	for _, job := range jobs {
		text := strings.Trim(job.Reason+": "+job.Message, ": ")
		if _, seen := index[text]; !seen {
			index[text] = len(causes)
			causes = append(causes, effectCause{text: headline.Sentence(text)})
		}
		causes[index[text]].jobs = append(causes[index[text]].jobs, job)
	}
	slices.SortStableFunc(causes, func(a, b effectCause) int { return cmp.Compare(len(b.jobs), len(a.jobs)) })
	return causes
}

// shown returns the first few causes, and how many jobs the rest have.
func (e effect) shown() (causes []effectCause, omittedJobs int) {
	causes = e.causes[:min(len(e.causes), shownJobs)]
	for _, rest := range e.causes[len(causes):] {
		omittedJobs += len(rest.jobs)
	}
	return causes, omittedJobs
}

func (c effectCause) names(mark func(string) string) string {
	return firstNames(jobNames(c.jobs), mark)
}

// jobNames gives a job with several Workloads, such as a Deployment, one name. The jobs are sorted by name.
func jobNames(jobs []plan.Job) (names []string) {
	for _, job := range jobs {
		names = append(names, job.String())
	}
	return slices.Compact(names)
}

func firstNames(all []string, mark func(string) string) string {
	var names []string
	for _, name := range all[:min(len(all), shownJobs)] {
		names = append(names, mark(name))
	}
	if more := len(all) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return prose.Join(names)
}

// planSummary is the one sentence that a reviewer reads first.
func planSummary(made *plan.Plan, effects []effect) string {
	if len(made.Changes) == 0 && made.Drain == nil {
		return "Nothing would change" + findingsClause(made.Findings) + "."
	}
	var parts []string
	for _, e := range effects {
		parts = append(parts, strings.ToLower(e.title[:1])+e.title[1:])
	}
	if len(made.Waits) > 0 {
		parts = append(parts, "waits would change in "+prose.Counted(len(made.Waits), "queue"))
	}
	switch {
	case len(parts) > 0:
	case made.Uncertain:
		parts = []string{"no effect on jobs was found, but not everything could be read"}
	default:
		parts = []string{"no job would be affected"}
	}
	if made.Drain != nil {
		parts = slices.Insert(parts, 0, prose.Counted(len(made.Drain.Nodes), "node")+" drained")
	}
	refused := 0
	for _, change := range made.Changes {
		if change.Action == lifecycle.Refuse {
			refused++
		}
	}
	changes := prose.Counted(len(made.Changes), "change")
	if refused > 0 {
		changes += fmt.Sprintf(", of which %d would be refused", refused)
	}
	if len(made.Changes) > 0 {
		parts = slices.Insert(parts, 0, changes)
	}
	return strings.Join(parts, "; ") + findingsClause(made.Findings) + "."
}

// planPrinter words plans for people.
type planPrinter struct{ *terminal.Printer }

func (p planPrinter) plan(made *plan.Plan) {
	effects := effectsOf(made)
	p.Paragraph(0, terminal.Bold(planSummary(made, effects)))
	if made.Drain != nil {
		p.Heading("Nodes")
		p.Paragraph(2, terminal.Plain(firstNames(made.Drain.Nodes, func(name string) string { return name })))
	}
	if len(made.Changes) > 0 {
		p.Heading("Objects")
	}
	for _, change := range made.Changes {
		p.Hang("", terminal.Plain(strings.TrimSpace(change.Object.String()+" "+change.Message)), terminal.Plain("  "), actionLabel(change.Action).Padded(len("Update")), terminal.Plain(" "))
		var rows [][]terminal.Styled
		for _, field := range change.Fields {
			rows = append(rows, []terminal.Styled{terminal.Faint(field.Path), terminal.Plain(fieldChange(change.Action, field, func(value string) string { return value }))})
		}
		p.Table(len("  Update   "), rows)
	}
	if len(made.Admission) > 0 {
		p.Heading("Rules of admission")
	}
	for _, rule := range made.Admission {
		p.Linef("  %s", terminal.Faint(rule.Setting))
		p.Paragraph(4, terminal.Plain(headline.Sentence(rule.Message)))
	}
	for _, e := range effects {
		p.Blank()
		p.Linef("%s", e.style(e.title))
		causes, omitted := e.shown()
		for _, cause := range causes {
			p.Paragraph(2, terminal.Plain(cause.text))
			p.Paragraph(4, terminal.Faint(cause.names(func(name string) string { return name })))
		}
		if omitted > 0 {
			p.Linef("  and %d more, for other causes", omitted)
		}
	}
	p.planWaits(made.Waits)
	p.planFindings(made.Findings)
	if len(made.Notes) > 0 {
		p.Blank()
	}
	for _, note := range made.Notes {
		p.Hang("", terminal.Faint(headline.Sentence(note)), terminal.Faint("Note: "))
	}
}

func actionLabel(action lifecycle.Action) terminal.Styled {
	switch action {
	case lifecycle.Create:
		return terminal.Green(string(action))
	case lifecycle.Delete, lifecycle.Refuse:
		return terminal.Red(string(action))
	case lifecycle.AwaitMove, lifecycle.AwaitChecks, lifecycle.AwaitQuota, lifecycle.AwaitRemoval:
		return terminal.Yellow("Wait")
	default:
		return terminal.Yellow(string(action))
	}
}

func fieldChange(action lifecycle.Action, field plan.Field, mark func(string) string) string {
	value := func(text string) string {
		if text == "" {
			return "unset"
		}
		return mark(text)
	}
	if action == lifecycle.Create {
		return value(field.To)
	}
	return value(field.From) + " → " + value(field.To)
}
