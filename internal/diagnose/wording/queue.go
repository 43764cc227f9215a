package wording

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

func (r reader) noLocalQueue() (string, fixes) {
	namespace, name := r.cause.Qualifier, r.cause.Name
	text := fmt.Sprintf("Namespace %s has no LocalQueue %s", namespace, name)
	if name == "" {
		text = "The job has no label " + cluster.QueueLabel + ", and Kueue is set to hold such jobs"
	}
	var offered fixes
	near, typo := nearest(name, r.localQueues())
	if near != "" {
		text += ". The nearest that exists is " + near
		offered = fixes{fix.LabelJob(r.target(), cluster.QueueLabel, near)}
	}
	if name == "" || typo {
		return text, offered
	}
	if add, possible := fix.AddLocalQueue(r.Catalog, namespace, name); possible && r.admin {
		return text, append(fixes{add}, offered...)
	}
	return text, append(offered, fix.Admin(fmt.Sprintf("Add a LocalQueue %s to namespace %s", name, namespace)))
}

func (r reader) queueClosed() (string, fixes) {
	text := fmt.Sprintf("LocalQueue %s is closed to new jobs. Those that were in it before go on", r.cause.Name)
	move := fix.Owner("Ask an admin which queue to use, and submit the job there")
	if open := r.localQueues(); len(open) > 0 {
		text += ". Its namespace also offers LocalQueue " + prose.Few(open)
		move = fix.LabelJob(r.target(), cluster.QueueLabel, open[0])
	}
	return text, fix.Alternatives(move, fix.Reopen(r.Catalog, r.Catalog.LocalQueues[cluster.Name{Namespace: r.cause.Qualifier, Name: r.cause.Name}]))
}

func (r reader) noClusterQueue() (string, fixes) {
	missing := string(r.Catalog.LocalQueueOf(r.member.Workload).Spec.ClusterQueue)
	text := fmt.Sprintf("LocalQueue %s points to ClusterQueue %s, which does not exist", r.cause.Name, missing)
	if near, _ := nearest(missing, sortedNames(r.Catalog.ClusterQueues)); r.admin && near != "" {
		text += ". The nearest that exists is " + near
	}
	return text, fixes{fix.Admin(fmt.Sprintf(
		"Create ClusterQueue %s, or delete LocalQueue %s and create it again with another, since its clusterQueue cannot be changed", missing, r.cause.Name))}
}

func (r reader) localQueueStopped() (string, fixes) {
	local := r.Catalog.LocalQueueOf(r.member.Workload)
	return fmt.Sprintf("LocalQueue %s is paused: its stopPolicy is %s", local.Name, *local.Spec.StopPolicy), fixes{fix.ResumeLocalQueue(r.Catalog, local)}
}

func (r reader) clusterQueueStopped() (string, fixes) {
	return fmt.Sprintf("ClusterQueue %s is paused: its stopPolicy is %s", r.Name, *r.Object.Spec.StopPolicy), fixes{fix.ResumeClusterQueue(r.Catalog, r.Name)}
}

func (r reader) admitsNothing(because string) string {
	return "ClusterQueue " + r.Name + " admits nothing, because " + because
}

func (r reader) noFlavor() (string, fixes) {
	missing := r.Faults.MissingFlavors
	text := r.admitsNothing("it names flavor " + prose.Few(missing) + ", which does not exist")
	if near, typo := nearest(missing[0], fix.UnlistedFlavors(r.Catalog, r.Object)); typo && len(missing) == 1 && r.admin {
		return text, fixes{fix.RenameFlavor(r.Catalog, r.Name, missing[0], near)}
	}
	if remove, possible := fix.RemoveFlavors(r.Catalog, r.Name, missing, "Remove flavor %s from ClusterQueue %s, or create it"); possible {
		return text, fixes{remove}
	}
	return text, fixes{fix.CreateFlavors(r.Catalog, r.Name, missing)}
}

func (r reader) noTopology() (string, fixes) {
	var parts, topologies []string
	for _, flavor := range r.Faults.FlavorsWithoutTopology {
		topologies = append(topologies, flavors.TopologyOf(r.Catalog, flavor))
		parts = append(parts, fmt.Sprintf("its flavor %s names Topology %s, which does not exist", flavor, topologies[len(parts)]))
	}
	offered := fixes{fix.Admin("Create Topology " + prose.Few(slices.Compact(topologies)) + " (topologies, in a stack)")}
	if remove, possible := fix.RemoveFlavors(r.Catalog, r.Name, r.Faults.FlavorsWithoutTopology, "Or remove flavor %s from ClusterQueue %s"); possible {
		offered = append(offered, remove)
	}
	return r.admitsNothing(prose.Clauses(parts)), offered
}

func (r reader) cohortCycle() (string, fixes) {
	names := r.Node.Tree.Root.Layout.Cycle
	return r.admitsNothing("the cohorts above it are each other's parents: " + strings.Join(names, " → ") + " → " + names[0]),
		fixes{fix.BreakCycle(r.Catalog, r.Faults.Cycle)}
}

func (r reader) notSelected() (string, fixes) {
	unmet := fix.Unmet(r.Object.Spec.NamespaceSelector, r.Catalog.Namespaces[r.cause.Name])
	text := fmt.Sprintf("ClusterQueue %s does not serve namespace %s: its namespaceSelector %s", r.Name, r.cause.Name, r.unmet(unmet))
	if label, possible := unmet.LabelNamespace(); possible {
		return text, fixes{label, fix.Owner("Or submit the job to a queue that serves its namespace")}
	}
	return text, fixes{unmet.Widen(r.Catalog, r.Name)}
}

func (r reader) behindHead() (string, fixes) {
	head := r.reader(r.Head, r.admin)
	text := fmt.Sprintf("ClusterQueue %s is StrictFIFO, so no job passes its first, and that is %s, which is %s (%s)",
		r.Name, r.job(r.Head), head.cause.Outlook, head.cause.Reason)
	if r.admin {
		why, _ := messages[head.cause.Kind](head)
		text += ": " + why
	}
	unblock := fix.BestEffortFIFO(r.Catalog, r.Name, "Let later jobs pass one that does not fit: set queueingStrategy of ClusterQueue "+r.Name+" to BestEffortFIFO")
	if head.cause.Outlook != v1alpha1.OutlookBlocked {
		// Whether a later job would then fit is not known here, so the patch is not promised.
		return text, fixes{
			fix.Owner("Wait for the jobs ahead of it to start"),
			fix.Admin("Or set queueingStrategy of ClusterQueue " + r.Name + " to BestEffortFIFO. That helps only a job that fits in the quota that is free"),
		}
	}
	return text, fixes{unblock, fix.Admin("Or start or delete the first job")}
}

func (r reader) behindSiblingHead() (string, fixes) {
	sibling := r.Queues[r.cause.Name]
	return fmt.Sprintf("The job would fit by borrowing, but %s is StrictFIFO and Kueue keeps the unused quota for its first job, %s", r.node(sibling.Node), r.job(sibling.Head)),
		fixes{fix.BestEffortFIFO(r.Catalog, sibling.Name, "Set queueingStrategy of "+r.node(sibling.Node)+" to BestEffortFIFO, or wait for that job to start")}
}

func (r reader) awaitsVictims() (string, fixes) {
	victims := r.Victims[r.member.Workload.UID]
	var overdue string
	if late := slices.DeleteFunc(slices.Clone(victims), func(m diagnose.Member) bool { return !r.Overdue(m.Workload) }); len(late) > 0 {
		overdue = r.overdue(late)
	}
	return sentences("Kueue has preempted other work for this job, and waits for its pods to stop: "+r.jobs(victims), overdue),
		fixes{fix.Admin("If this lasts, look for pods of the preempted jobs that are stuck in Terminating")}
}

func (r reader) awaitsPodsReady() (string, fixes) {
	return "Kueue has waitForPodsReady.blockAdmission on, so it admits nothing until the pods of these are ready: " + r.jobs(r.NotReady),
		fixes{fix.Admin("Get those pods running, or delete their jobs")}
}
