package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// table is Markdown, a row at a time.
type table struct{ strings.Builder }

func (t *table) header(cells ...string) {
	t.row(cells...)
	t.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
}

func (t *table) row(cells ...string) { t.WriteString("| " + strings.Join(cells, " | ") + " |\n") }

// results has a row for each figure, and a column for each size.
type results struct {
	sizes []size
	rows  []*resultRow
}

type resultRow struct {
	figure, target string
	bySize         map[string]string
}

// figure adds to the column of the last size. A value that misses its target is bold.
func (r *results) figure(name, target, value string, met bool) {
	at := slices.IndexFunc(r.rows, func(row *resultRow) bool { return row.figure == name })
	if at < 0 {
		at, r.rows = len(r.rows), append(r.rows, &resultRow{name, target, map[string]string{}})
	}
	if !met {
		value = "**" + value + "**"
	}
	r.rows[at].bySize[r.sizes[len(r.sizes)-1].name] = value
	fmt.Fprintf(os.Stderr, "  %s: %s\n", name, value)
}

func (r *results) note(name, value string) { r.figure(name, "", value, true) }

// ratio is met when ours is at most limit times the other. A limit of 0 is no target.
func (r *results) ratio(name string, ours, other side, limit float64) {
	ratio, target := ours.value/other.value, ""
	if limit > 0 {
		target = fmt.Sprintf("≤ %g", limit)
	}
	r.figure(name, target, fmt.Sprintf("%.2f (%s, %s)", ratio, ours.text, other.text), limit == 0 || ratio <= limit || !r.sizes[len(r.sizes)-1].hasTargets())
}

func (r *results) String() string {
	var t table
	cells := []string{"Figure", "Target"}
	for _, s := range r.sizes {
		cells = append(cells, "`"+s.name+"`")
	}
	t.header(cells...)
	for _, row := range r.rows {
		cells = append(cells[:0], row.figure, row.target)
		for _, s := range r.sizes {
			cells = append(cells, row.bySize[s.name])
		}
		t.row(cells...)
	}
	return t.String()
}

// side is one half of a ratio.
type side struct {
	value float64
	text  string
}

func memory(bytes uint64) side {
	return side{float64(bytes), fmt.Sprintf("%.0f MiB", float64(bytes)/(1<<20))}
}

func elapsed(d time.Duration) side {
	if d < time.Second {
		return side{d.Seconds(), fmt.Sprintf("%.3g ms", d.Seconds()*1000)}
	}
	return side{d.Seconds(), fmt.Sprintf("%.3g s", d.Seconds())}
}

func cores(cpu, during time.Duration) side {
	share := cpu.Seconds() / during.Seconds()
	return side{share, fmt.Sprintf("%.3f", share)}
}
