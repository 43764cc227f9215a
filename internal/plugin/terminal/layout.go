package terminal

import (
	"strings"
	"unicode/utf8"

	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// TextWidth returns how many columns a text takes.
func TextWidth(text string) int { return utf8.RuneCountInString(prose.Printable(text)) }

// Padded returns s with spaces after it, up to the width.
func (s Styled) Padded(width int) Styled {
	s.Text += strings.Repeat(" ", max(0, width-TextWidth(s.Text)))
	return s
}

// Hang writes the lead and then the text, wrapped so that each further line starts under the first.
// The margin starts each further line, to carry a tree's rules past it.
func (p *Printer) Hang(margin string, text Styled, lead ...Styled) {
	indent := 0
	args := make([]any, 0, len(lead)+1)
	for _, part := range lead {
		indent += TextWidth(part.Text)
		args = append(args, part)
	}
	for _, line := range wrap(prose.Printable(text.Text), max(p.Width-indent, minWidth/2)) {
		args = append(args, Styled{text.code, line})
		p.Linef(strings.Repeat("%s", len(args)), args...)
		args = []any{Faint(margin).Padded(indent)}
	}
}

// Paragraph writes wrapped text, indented by so many spaces.
func (p *Printer) Paragraph(indent int, text Styled) { p.Hang("", text, Plain("").Padded(indent)) }

// wrap breaks text at spaces into at least one line. A word is never split, so names stay whole.
func wrap(text string, width int) []string {
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		switch last := &lines[len(lines)-1]; {
		case *last == "":
			*last = word
		case utf8.RuneCountInString(*last)+1+utf8.RuneCountInString(word) <= width:
			*last += " " + word
		default:
			lines = append(lines, word)
		}
	}
	return lines
}

// TableWidth returns how many columns Table takes for rows of one length.
func TableWidth(rows [][]Styled) (total int) {
	for i := range rows[0] {
		widest := 0
		for _, row := range rows {
			widest = max(widest, TextWidth(row[i].Text))
		}
		total += widest + 2
	}
	return total - 2
}

// Table writes rows in aligned columns, indented by so many spaces.
func (p *Printer) Table(indent int, rows [][]Styled) {
	widths := map[int]int{}
	for _, row := range rows {
		// A row's last cell may run on under the columns that follow.
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], TextWidth(cell.Text))
		}
	}
	for _, row := range rows {
		args := []any{strings.Repeat(" ", indent)}
		for i, cell := range row {
			if i < len(row)-1 {
				cell = cell.Padded(widths[i] + 2)
			}
			args = append(args, cell)
		}
		p.Linef(strings.Repeat("%s", len(args)), args...)
	}
}

// Heading starts a section.
func (p *Printer) Heading(text string) {
	p.Blank()
	p.Linef("%s", Bold(text))
}

// Warning writes one line that is marked as a warning.
func (p *Printer) Warning(text string) { p.Linef("%s %s", Yellow("warning:"), text) }
