package main

import (
	"fmt"
	"strings"
)

// size is one cluster to measure.
type size struct {
	name string
	// workloads counts those that have not finished. The finished ones each have a finished Job.
	workloads, finished int
	queues, cohorts     int
	// admitted is how many Workloads fill each queue at the start.
	admitted int
	// jobs gives each waiting Workload a Job that owns it, and distinct a shape of its own.
	jobs, distinct bool
	// nodes puts the flavor on racks, makes each job a gang, and has nodes change during churn. pods are bound to them.
	nodes, pods int
	// drain waits until every Event has been written before counting writes at rest.
	drain bool
}

// The queues and cohorts at 15,000 and 50,000 are those of Kueue's own performance tests.
var sizes = []size{
	{name: "small", workloads: 300, queues: 10, cohorts: 2, admitted: 6, drain: true},
	{name: "1500", workloads: 1500, queues: 30, cohorts: 5, admitted: 6},
	{name: "15000", workloads: 15000, queues: 30, cohorts: 5, admitted: 6},
	{name: "50000", workloads: 50000, queues: 1000, cohorts: 10, admitted: 2},
	{name: "distinct", workloads: 15000, queues: 30, cohorts: 5, admitted: 6, jobs: true, distinct: true},
	{name: "finished", workloads: 15180, finished: 30000, queues: 30, cohorts: 5, admitted: 6, jobs: true},
	{name: "racks", workloads: 5600, queues: 30, cohorts: 5, admitted: 20, nodes: 2000, pods: 15000},
	{name: "soak", workloads: 560, queues: 10, cohorts: 2, admitted: 6, jobs: true, nodes: 200, pods: 1500},
}

const maxNamespaces = 100

func sizeNames() string {
	var names []string
	for _, s := range sizes {
		names = append(names, s.name)
	}
	return strings.Join(names, ", ")
}

// tenth has a tenth of each kind of object, and queues that are as long.
func (s size) tenth() size {
	s.workloads, s.finished, s.nodes, s.pods = s.workloads/10, s.finished/10, s.nodes/10, s.pods/10
	s.queues, s.cohorts = s.queues/10, max(1, s.cohorts/10)
	return s
}

func (s size) namespaces() int { return min(s.queues, maxNamespaces) }

// holders is how many Workloads are admitted at the start. They are the first, and the finished ones are the last.
func (s size) holders() int { return s.admitted * s.queues }
func (s size) seeded() int  { return s.workloads + s.finished }

// The i-th Workload is in the i-th queue, and the i-th queue in the i-th namespace, both counted round.
func (s size) queue(i int) string     { return fmt.Sprintf("queue-%d", i%s.queues) }
func (s size) namespace(i int) string { return fmt.Sprintf("team-%d", i%s.queues%s.namespaces()) }

// hasTargets is false at a size where fixed costs are all that a ratio would compare.
func (s size) hasTargets() bool { return s.workloads+s.pods >= 15000 }
