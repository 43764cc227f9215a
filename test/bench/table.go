package main

import (
	"fmt"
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

func (t *table) resultHeader() {
	t.header("Figure", "KueueStack", "Compared with", "Ratio", "Target", "Met")
}

// figure is a row that has nothing to compare with.
func (t *table) figure(name, value, target string, met bool) {
	t.row(name, value, "", "", target, verdict(met))
}

// side is one half of a ratio.
type side struct {
	value float64
	text  string
}

// ratio is a row that is met when ours is at most limit times the other. A limit of 0 is no target.
func (t *table) ratio(name string, ours, other side, otherName string, limit float64) {
	ratio := ours.value / other.value
	target, met := "", ""
	if limit > 0 {
		target, met = fmt.Sprintf("≤ %g", limit), verdict(ratio <= limit)
	}
	t.row(name, ours.text, other.text+", "+otherName, fmt.Sprintf("%.3f", ratio), target, met)
}

func verdict(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

func memory(bytes uint64) side {
	return side{float64(bytes), fmt.Sprintf("%.0f MiB", float64(bytes)/(1<<20))}
}

func elapsed(d time.Duration) side {
	if d < time.Second {
		return side{d.Seconds(), fmt.Sprintf("%.1f ms", d.Seconds()*1000)}
	}
	return side{d.Seconds(), fmt.Sprintf("%.2f s", d.Seconds())}
}

func cores(cpu, during time.Duration) side {
	share := cpu.Seconds() / during.Seconds()
	return side{share, fmt.Sprintf("%.3f cores", share)}
}
