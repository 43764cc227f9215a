package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// listing prints what waits in a namespace, or in all, by cause.
func (p *answerPrinter) listing(d *query.Diagnosis, groups []*query.Group, namespace string) {
	where := headline.Where(namespace) + d.Selection.Phrase()
	if len(groups) == 0 {
		p.Linef("%s", terminal.Green("Nothing waits "+where+"."))
		p.caveat(d.Source(), d.Incomplete())
		return
	}
	p.Paragraph(0, terminal.Bold(countByOutlook(groups)+" "+strings.Replace(where, "any namespace", "all namespaces", 1)+"."))

	from, noForecast := d.Source(), ""
	shown := summary.Share(groups, v1alpha1.MaxDiagnoses)
	var rest []*query.Group
	var age *answer.ReportAge
	for _, group := range groups {
		if !slices.Contains(shown, group) {
			rest = append(rest, group)
			continue
		}
		e := d.ExplainGroup(group)
		if e.Source != d.Source() {
			from = e.Source
		}
		// Of several reports, only one that is in doubt is worth a word.
		if e.Report != nil && !age.InDoubt() && (namespace != "" || e.Report.InDoubt()) {
			age = e.Report
		}
		p.Blank()
		p.group(group, &e)
		if first := d.FirstForecast(group); first != nil {
			p.Paragraph(2, terminal.Plain(headline.FirstStart(first, len(group.Members), p.now)))
		} else if noForecast == "" {
			_, noForecast = d.Forecast(group.Members[0], group.Outlook)
		}
		if len(group.Members) == 1 {
			e.Fixes = d.Explain(group.Members[0]).Fixes // These agree with the job's forecast.
		}
		if e.Source != answer.SourceReport { // That has the best fix, and the owner's if the best is an admin's.
			e.Fixes = e.Fixes[:min(1, len(e.Fixes))]
		}
		p.fixes(e.Fixes)
	}
	p.Blank()
	if len(rest) > 0 {
		p.Linef("Not shown: %s for %s. -o json has them all.", countByOutlook(rest), prose.Counted(len(rest), "more cause"))
	}
	if noForecast != "" {
		p.Paragraph(0, terminal.Faint("Some jobs have no start time. "+headline.Sentence(noForecast)))
	}
	oldest := groups[0].Members[0]
	p.Linef("For the whole story of one job: %s", terminal.Cyan(p.app.whyCommand(query.Argument(oldest), "-n", oldest.Namespace)))
	p.caveat(from, d.Incomplete())
	p.reportAge(age)
}

// countByOutlook counts jobs by outlook, such as "2 jobs blocked, 1 waiting".
func countByOutlook(groups []*query.Group) string {
	counts := map[v1alpha1.Outlook]int{}
	for _, group := range groups {
		counts[group.Outlook] += len(group.Members)
	}
	var parts []string
	for _, outlook := range query.Outlooks {
		count := fmt.Sprint(counts[outlook])
		if len(parts) == 0 {
			count = prose.Counted(counts[outlook], "job")
		}
		if counts[outlook] > 0 {
			parts = append(parts, count+" "+strings.ToLower(string(outlook)))
		}
	}
	return prose.Join(parts)
}

// group prints one cause, as told of the job that has waited longest, and some of its jobs.
func (p *answerPrinter) group(group *query.Group, e *answer.Explanation) {
	verdict, preempted := e.Verdict, 0
	if len(group.Members) > 1 {
		verdict.Message = e.Cause()
		for _, member := range group.Members {
			if !member.PreemptedAt().IsZero() {
				preempted++
			}
		}
	}
	if preempted > 0 {
		verdict.Message = fmt.Sprintf("Kueue preempted %d of these jobs. %s", preempted, verdict.Message)
	}
	p.cause(0, &verdict, len(group.Members), group.ClusterQueue, group.Members[0].Since)
	// Some names the first few and only counts the rest, so those need no name.
	names := make([]string, len(group.Members))
	for i, member := range group.Members[:min(len(names), v1alpha1.MaxExamples)] {
		names[i] = member.Reference().String()
	}
	p.Paragraph(2, terminal.Faint(prose.Some(names, ", ")))
}

func (p *answerPrinter) cause(indent int, verdict *answer.Verdict, jobs int, clusterQueue string, since time.Time) {
	facts := prose.Counted(jobs, "job")
	if clusterQueue != "" {
		facts += " in ClusterQueue " + clusterQueue
	}
	facts += ", for "
	if jobs > 1 {
		facts += "up to "
	}
	p.Linef("%s%s  %s  %s", terminal.Plain("").Padded(indent), outlookStyle(verdict.Outlook, string(verdict.Outlook)), terminal.Bold(verdict.Reason), terminal.Faint(facts+headline.Age(since, p.now)))
	p.Paragraph(indent+2, terminal.Plain(headline.Sentence(verdict.Message)))
}
