package cli

import (
	"fmt"
	"math"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/wording"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

const (
	barWidth    = 20
	topCauses   = 5
	topProblems = 10
)

func (p *answerPrinter) status(s *query.Status) {
	p.Paragraph(0, kueueHealth(s.Kueue))
	p.problems(s.Problems)
	for i := range s.Stacks {
		p.stack(&s.Stacks[i])
	}
	if len(s.Queues) > 0 {
		p.Heading("Quota in use")
		p.queues(s.Queues)
	}
	if len(s.Cohorts) > 0 {
		p.Heading("Cohorts, with all that is below them")
		p.cohorts(s.Cohorts)
		if on := s.Kueue.FairSharing; on != nil && !*on {
			p.Paragraph(2, terminal.Faint("Fair sharing is off, so Kueue does not go by the shares."))
		}
	}
	if len(s.Queues) > 1 {
		p.Heading("Total")
		p.Table(0, quotaRows(s.Totals, false))
	}
	if s.Kueue.Installed {
		p.causes(s)
	}
	p.caveat(s.Source, s.Incomplete)
}

func (p *answerPrinter) problems(problems []query.Problem) {
	if len(problems) > 0 {
		p.Heading("What admits nothing")
	}
	shown := problems[:min(len(problems), topProblems)]
	for _, problem := range shown {
		p.Linef("  %s  %s", outlookStyle(problem.Outlook, problem.Object.String()), terminal.Bold(problem.Reason))
		p.Paragraph(2, terminal.Plain(headline.Sentence(problem.Message)))
		p.fixes(problem.Fixes)
	}
	if more := len(problems) - len(shown); more > 0 {
		p.Linef("  and %d more, which -o json lists", more)
	}
}

func kueueHealth(k query.KueueStatus) terminal.Styled {
	name := strings.TrimSpace("Kueue " + k.Version)
	switch {
	case !k.Installed:
		return terminal.Red("Kueue is not installed: the cluster does not serve its API.")
	case k.Available == nil:
		return terminal.Plain("Kueue's API is served, but its controller is not found or may not be read.")
	case *k.Available:
		return terminal.Green(name + " is running in namespace " + k.Namespace + ".")
	default:
		return terminal.Red(name + " is down: its controller in namespace " + k.Namespace + " has no available pod.")
	}
}

func (p *answerPrinter) stack(s *query.StackStatus) {
	health := terminal.Red("is not ready")
	switch {
	case s.OperatorDown:
		health = terminal.Red("is not kept: the operator has no available pod. This is what it last wrote")
	case !s.Observed:
		health = terminal.Yellow("has a spec that the operator has not seen yet")
	case meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionReady):
		health = terminal.Green("is ready")
	case meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionStalled):
		health = terminal.Red("is stalled")
	}
	p.Blank()
	p.Linef("%s %s", terminal.Bold("KueueStack "+s.Name), health)
	item := func(mark terminal.Styled, name, text string) {
		p.Hang("", terminal.Plain(text), terminal.Plain("  "), mark, terminal.Plain(" "+name+" ").Padded(len(v1alpha1.ConditionKueueVizAvailable)+3))
	}
	for _, name := range []string{
		v1alpha1.ConditionStalled, v1alpha1.ConditionApplicationSynced, v1alpha1.ConditionKueueAvailable,
		v1alpha1.ConditionKueueVizAvailable, v1alpha1.ConditionQueuesReady,
	} {
		switch condition := meta.FindStatusCondition(s.Conditions, name); {
		case condition == nil:
		case (condition.Status == metav1.ConditionTrue) != (name == v1alpha1.ConditionStalled):
			item(terminal.Green("✓"), name, condition.Message)
		default:
			item(terminal.Red("✗"), name, condition.Reason+": "+condition.Message)
		}
	}
	for _, finding := range s.Findings {
		item(terminal.Yellow("!"), "Finding", headline.Sentence(finding.Reason+": "+finding.Message)+" "+finding.Cure)
	}
	for _, retiring := range s.Retiring {
		item(terminal.Faint("-"), "Retiring", retiring.Message)
	}
	if omitted := s.OmittedFindings + s.OmittedRetiring; omitted > 0 {
		p.Linef("    and %d more", omitted)
	}
}

func (p *answerPrinter) queues(queues []query.QueueStatus) {
	var rows [][]terminal.Styled
	for _, queue := range queues {
		facts := fmt.Sprintf("%d admitted, %d pending", queue.Admitted, queue.Pending)
		if queue.Cohort != "" {
			facts += ", in cohort " + queue.Cohort
		}
		facts += shareFact(queue.FairShare)
		title := []terminal.Styled{terminal.Bold(queue.Name), terminal.Faint(facts)}
		if queue.Inactive != "" {
			title[1] = terminal.Red("admits nothing (" + queue.Inactive + "); " + facts)
		}
		rows = append(append(rows, title), quotaRows(queue.Quota, queue.Cohort != "")...)
	}
	p.Table(2, rows)
}

func (p *answerPrinter) cohorts(cohorts []query.CohortStatus) {
	var rows [][]terminal.Styled
	for _, cohort := range cohorts {
		facts := fmt.Sprintf("%d admitted, %d pending", cohort.Admitted, cohort.Pending)
		if cohort.Parent != "" {
			facts += ", in cohort " + cohort.Parent
		}
		rows = append(append(rows, []terminal.Styled{terminal.Bold(cohort.Name), terminal.Faint(facts + shareFact(cohort.FairShare))}), quotaRows(cohort.Quota, cohort.Parent != "")...)
	}
	p.Table(2, rows)
}

func shareFact(share *answer.FairShare) string {
	if share == nil {
		return ""
	}
	text := ", fair share " + wording.WeightedShare(*share)
	if share.Resource != "" || share.Weight != 1 {
		text += " (" + wording.Borrowing(*share) + ")"
	}
	return text
}

func quotaRows(quotas []query.QuotaStatus, mayBorrow bool) [][]terminal.Styled {
	var rows [][]terminal.Styled
	for i := range quotas {
		q := &quotas[i]
		amount := func(quantity resource.Quantity) cluster.Amount { return cluster.AmountOf(q.Resource, quantity) }
		used, nominal, borrowed, withheld := amount(q.Used), amount(q.Nominal), amount(q.Borrowed), amount(q.Withheld)
		if nominal == 0 && used == 0 && withheld == 0 {
			continue
		}
		unit := cluster.UnitFor(q.Resource, used, nominal, borrowed, withheld)
		use := unit.Part(used, nominal)
		if borrowed > 0 && mayBorrow {
			use += ", borrows " + unit.Format(borrowed)
		}
		if withheld > 0 {
			use += ", and " + unit.Format(withheld) + " in a handover"
		}
		if q.Retiring {
			use = unit.Format(used) + ", in a flavor that has left the queue"
		}
		rows = append(rows, []terminal.Styled{terminal.Plain("  " + q.Flavor), terminal.Plain(string(q.Resource)), bar(q), terminal.Plain(use)})
	}
	return rows
}

// bar is empty only when nothing is used, and full only when all is.
func bar(q *query.QuotaStatus) terminal.Styled {
	if q.Used.Cmp(q.Nominal) >= 0 {
		return terminal.Yellow(strings.Repeat("█", barWidth))
	}
	filled := min(barWidth-1, int(math.Ceil(barWidth*q.Used.AsApproximateFloat64()/q.Nominal.AsApproximateFloat64())))
	return terminal.Green(strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled))
}

func (p *answerPrinter) causes(s *query.Status) {
	counts := s.Workloads
	p.Heading(fmt.Sprintf("Jobs: %d admitted, %d pending, %d blocked", counts.Admitted, counts.Pending, counts.Blocked))
	shown := s.Diagnoses[:min(len(s.Diagnoses), topCauses)]
	for _, cause := range shown {
		p.cause(2, &answer.Verdict{Outlook: cause.Outlook, Reason: cause.Reason, Message: cause.Message},
			int(cause.Count), cause.ClusterQueue, cause.WaitingSince.Time)
		if cause.Forecast != nil {
			p.Paragraph(4, terminal.Plain(headline.FirstStart(cause.Forecast, int(cause.Count), p.now)))
		}
	}
	if more := len(s.Diagnoses) - len(shown) + int(s.OmittedDiagnoses); more > 0 {
		p.Linef("  and %s", prose.Counted(more, "more cause"))
	}
	if len(shown) > 0 {
		p.Linef("  For the jobs and the fixes: %s", terminal.Cyan(p.app.whyCommand("-A")))
	}
}
