package main

import (
	"fmt"
	"strings"
)

// size is one cluster to measure.
type size struct {
	name      string
	workloads int
	queues    int
	cohorts   int
	// admitted is how many Workloads fill each queue at the start.
	admitted int
	// distinct gives each waiting Workload a shape of its own, and a Job that owns it.
	distinct bool
	// commands compares the plugin with kubectl, which needs gigabytes at the largest size.
	commands bool
	// drain waits until every Event has been written before counting writes at rest.
	drain bool
}

// The queues and cohorts at 15,000 and 50,000 are those of Kueue's own performance tests.
var sizes = []size{
	{name: "small", workloads: 300, queues: 10, cohorts: 2, admitted: 6, commands: true, drain: true},
	{name: "1500", workloads: 1500, queues: 30, cohorts: 5, admitted: 6, commands: true},
	{name: "15000", workloads: 15000, queues: 30, cohorts: 5, admitted: 6, commands: true},
	{name: "50000", workloads: 50000, queues: 1000, cohorts: 10, admitted: 2},
	{name: "distinct", workloads: 15000, queues: 30, cohorts: 5, admitted: 6, distinct: true},
}

const maxNamespaces = 100

func sizeNames() string {
	var names []string
	for _, s := range sizes {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}

func (s size) String() string {
	text := fmt.Sprintf("%d Workloads on %d queues", s.workloads, s.queues)
	if s.distinct {
		text += ", each with its own shape and Job"
	}
	return text
}

func (s size) namespaces() int { return min(s.queues, maxNamespaces) }

// holders is how many Workloads are admitted at the start. They are the first.
func (s size) holders() int { return s.admitted * s.queues }

// The i-th Workload is in the i-th queue, and the i-th queue in the i-th namespace, both counted round.
func (s size) queue(i int) string     { return fmt.Sprintf("queue-%d", i%s.queues) }
func (s size) namespace(i int) string { return fmt.Sprintf("team-%d", i%s.queues%s.namespaces()) }

// target returns the limit of a ratio, or none at a size where fixed costs are all that it would compare.
func (s size) target(limit float64) float64 {
	if s.workloads < 15000 {
		return 0
	}
	return limit
}
