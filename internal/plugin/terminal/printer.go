// Package terminal writes text for people: colours, wrapped prose and tables. It makes all that it is given safe to
// print. It knows nothing of jobs or stacks.
package terminal

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"golang.org/x/term"

	"github.com/kueuestack/kueuestack/internal/text/prose"
)

const (
	// pipedWidth is where prose is wrapped when the output is not a terminal.
	pipedWidth = 100
	minWidth   = 40
	maxWidth   = 120
)

// Printer writes text for people. Everything that it is given as an argument
// is made safe for a terminal, so only the format may be trusted text.
type Printer struct {
	w      io.Writer
	colour bool
	// Width is where prose is wrapped.
	Width int
	// Err is the first write error. A command returns it when it has printed.
	Err error
}

// NewPrinter returns a Printer that uses colour only if w is a terminal.
func NewPrinter(w io.Writer) *Printer {
	p := &Printer{w: w, Width: pipedWidth}
	if width, ok := WidthOf(w); ok {
		p.colour = os.Getenv("NO_COLOR") == ""
		if width > 0 {
			p.Width = min(max(width-1, minWidth), maxWidth)
		}
	}
	return p
}

// WidthOf reports whether w is a terminal that obeys escape sequences,
// and its width, which is 0 if it is not known.
func WidthOf(w io.Writer) (int, bool) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return width, err == nil
}

// HeightOf returns the number of lines of a terminal, or 0.
func HeightOf(w io.Writer) (height int) {
	if file, ok := w.(*os.File); ok {
		_, height, _ = term.GetSize(int(file.Fd())) // What is no terminal has no height.
	}
	return max(0, height)
}

// Linef writes one line. A styled argument takes %s.
func (p *Printer) Linef(format string, args ...any) {
	shown := make([]any, len(args))
	for i, arg := range args {
		shown[i] = p.show(arg)
	}
	if p.Err == nil {
		_, p.Err = fmt.Fprintln(p.w, strings.TrimRight(fmt.Sprintf(format, shown...), " "))
	}
}

// Blank writes an empty line.
func (p *Printer) Blank() { p.Linef("") }

func (p *Printer) show(arg any) any {
	if s, ok := arg.(Styled); ok {
		if !p.colour || s.code == "" || s.Text == "" {
			return prose.Printable(s.Text)
		}
		return "\x1b[" + s.code + "m" + prose.Printable(s.Text) + "\x1b[0m"
	}
	if v := reflect.ValueOf(arg); v.CanInt() || v.CanUint() || v.CanFloat() {
		return arg
	}
	return prose.Printable(fmt.Sprint(arg))
}

// Styled is text with a colour or weight, which shows only on a terminal.
type Styled struct{ code, Text string }

// Plain is text with no style.
func Plain(text string) Styled { return Styled{Text: text} }

// Bold is for titles.
func Bold(text string) Styled { return Styled{"1", text} }

// Faint is for details.
func Faint(text string) Styled { return Styled{"2", text} }

// Red is for what is broken.
func Red(text string) Styled { return Styled{"1;31", text} }

// Green is for what is well.
func Green(text string) Styled { return Styled{"32", text} }

// Yellow is for what needs attention.
func Yellow(text string) Styled { return Styled{"1;33", text} }

// Cyan is for commands.
func Cyan(text string) Styled { return Styled{"36", text} }
