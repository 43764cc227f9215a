// Package queuetext prints the list of the queue command. It may not change an entry.
package queuetext

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// List is the jobs of one namespace, or of all if In is empty.
type List struct {
	Diagnosis *query.Diagnosis
	In        string
	Entries   []*query.QueueEntry
	// Width is that of the terminal, and MostRows the height of a screen that the list must fit on. Each may be 0.
	Width, MostRows int
	// Style gives a text the colour of an outlook.
	Style func(v1alpha1.Outlook, string) terminal.Styled
}

const (
	none = "-"
	// shownLacks is how many reasons for having no forecast are given.
	shownLacks = 2
	// rowsAround is what a screen needs beside the table.
	rowsAround = 8
)

// Print prints the table, and what it leaves to say. why words the command that explains a job.
func (l *List) Print(p *terminal.Printer, why func(args ...string) string) {
	if len(l.Entries) == 0 {
		p.Linef("No job%s runs or waits %s.", l.Diagnosis.Selection.Phrase(), headline.Where(l.In))
		return
	}
	rows, shown := make([][]terminal.Styled, 1), l.Entries
	if l.MostRows > 0 {
		shown = shown[:min(len(shown), max(3, l.MostRows-rowsAround))]
	}
	for title := range strings.FieldsSeq("NAMESPACE JOB QUEUE STATE SIZE PRIORITY PLACE TIME CAUSE EXPECTED") {
		rows[0] = append(rows[0], terminal.Bold(title))
	}
	for _, e := range shown {
		rows = append(rows, l.row(e))
	}
	if l.In != "" {
		rows = without(rows, "NAMESPACE")
	}
	p.Table(0, l.narrowed(rows))
	if more := len(l.Entries) - len(shown); more > 0 {
		p.Linef("and %d more, for which the screen has no room", more)
	}
	if l.MostRows == 0 {
		l.notes(p, why)
	}
}

func without(rows [][]terminal.Styled, column string) [][]terminal.Styled {
	at := slices.IndexFunc(rows[0], func(title terminal.Styled) bool { return title.Text == column })
	for i := range rows {
		rows[i] = slices.Delete(rows[i], at, at+1)
	}
	return rows
}

// narrowed leaves out what matters least until the rows fit a terminal: the basis, the jobs waited for, some columns and the range.
// The state stays, since nothing else tells a blocked job from one that waits.
func (l *List) narrowed(rows [][]terminal.Styled) [][]terminal.Styled {
	for _, step := range []struct{ tail, column string }{
		{tail: "; "}, {tail: " after "}, {column: "PRIORITY"}, {column: "QUEUE"}, {column: "SIZE"}, {column: "TIME"}, {tail: " ("}, {column: "PLACE"},
	} {
		switch {
		case l.Width == 0 || terminal.TableWidth(rows) <= l.Width:
			return rows
		case step.column != "":
			rows = without(rows, step.column)
		default:
			for _, row := range rows {
				last := &row[len(row)-1]
				last.Text, _, _ = strings.Cut(last.Text, step.tail)
			}
		}
	}
	return rows
}

func (l *List) row(e *query.QueueEntry) []terminal.Styled {
	queue, priority, place, cause := e.LocalQueue, none, none, none
	if l.In == "" {
		queue = e.ClusterQueue
	}
	if queue == "" {
		queue = none
	}
	if e.Priority != nil {
		priority = fmt.Sprint(*e.Priority)
	}
	if at := e.Position; at != nil {
		if place = fmt.Sprint(at.Place); at.Approximate {
			place = "~" + place
		}
	}
	if e.Outlook != v1alpha1.OutlookRunning {
		cause = e.Reason
	}
	return []terminal.Styled{
		terminal.Plain(e.Namespace), terminal.Plain(strings.ToLower(e.Kind) + "/" + e.Name), terminal.Plain(queue), l.Style(e.Outlook, string(e.Outlook)),
		terminal.Plain(Size(e)), terminal.Plain(priority), terminal.Plain(place), terminal.Plain(headline.Age(e.Since.Time, l.Diagnosis.Now)),
		terminal.Plain(cause), l.Expected(e),
	}
}

// Size gives the pods and their devices, such as "4 pods, 32 gpu". For a job with no device it gives cpu and memory.
func Size(e *query.QueueEntry) string {
	if e.Workload == "" {
		return none
	}
	var devices, plain []string
	for _, name := range slices.Sorted(maps.Keys(e.Requests)) {
		quantity := e.Requests[name]
		amount := headline.Amounts(name, quantity)[0]
		switch _, device, extended := strings.Cut(string(name), "/"); {
		case quantity.IsZero():
		case extended:
			devices = append(devices, amount+" "+device)
		case name == corev1.ResourceCPU:
			plain = append(plain, amount+" cpu")
		case name == corev1.ResourceMemory:
			plain = append(plain, amount)
		}
	}
	if len(devices) > 0 {
		plain = devices
	}
	return prose.Join(append([]string{headline.Count(int(e.Pods), "pod")}, plain...))
}

// Expected says when an entry starts or ends.
func (l *List) Expected(e *query.QueueEntry) terminal.Styled {
	now := l.Diagnosis.Now
	switch f := e.Forecast; {
	case f != nil:
		verb, after := "starts ", ""
		if f.Checks {
			verb = "gets quota "
		}
		if names := l.after(e); names != "" {
			after = " after " + names
		}
		return terminal.Plain(verb + headline.Clock(f.Start.Time, now) + headline.Within(f.Earliest.Time, f.Latest.Time, now) + after + "; " + headline.Basis(f.Basis, int(f.Runs)))
	case e.End != nil && e.End.Basis == v1alpha1.BasisTimeLimit:
		return terminal.Faint(strings.Replace("ends by "+headline.Clock(e.End.Time, now), "by now", "now", 1) + "; " + e.Limit())
	case e.End != nil:
		return terminal.Faint("ends " + headline.Clock(e.End.Time, now) + headline.Within(e.End.Earliest, e.End.Latest, now) + "; " + headline.Basis(e.End.Basis, 0))
	case e.NoForecast != "":
		return terminal.Faint("not known")
	}
	return terminal.Faint(none)
}

// after names the last job that an entry waits for, and counts the rest.
func (l *List) after(e *query.QueueEntry) string {
	f := e.Forecast
	if len(f.After) == 0 {
		return headline.After(f)
	}
	name := f.After[0].Name
	if f.After[0].Namespace != e.Namespace {
		name = f.After[0].Namespace + "/" + name
	}
	return prose.FewOf([]string{name}, len(f.After)+int(f.OmittedAfter))
}

func (l *List) notes(p *terminal.Printer, why func(args ...string) string) {
	var (
		lacks, invalid []string
		urgent         *query.QueueEntry
	)
	for _, e := range l.Entries {
		if e.NoForecast != "" && len(lacks) < shownLacks && !slices.Contains(lacks, e.NoForecast) {
			lacks = append(lacks, e.NoForecast)
		}
		if note := l.Diagnosis.InvalidAnnotation(e.Member); note != "" && len(invalid) < shownLacks {
			invalid = append(invalid, note)
		}
		if urgent == nil || slices.Index(query.Outlooks, e.Outlook) < slices.Index(query.Outlooks, urgent.Outlook) {
			urgent = e
		}
	}
	for _, note := range invalid {
		p.Warning(note)
	}
	if urgent.Outlook == v1alpha1.OutlookRunning {
		return
	}
	p.Blank()
	for _, lack := range lacks {
		p.Hang("", terminal.Plain(headline.Sentence(lack)), terminal.Faint("Not known: "))
	}
	p.Linef("For the whole story of one job: %s", terminal.Cyan(why(query.Argument(urgent.Member), "-n", urgent.Namespace)))
}
