package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/preemption"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// record words what the scheduler does in some cohort trees.
func (p *Plan) record(outcome cycle.Outcome, after *diagnosis) {
	starts, evictions := Race{Outcome: OutcomeStart}, Race{Outcome: OutcomeEvict}
	add := func(job Job, odds cycle.Odds, certain *[]Job, race *Race) {
		if odds.Always {
			*certain = append(*certain, job)
			return
		}
		job.Likely = odds.Likely
		if race.Among = append(race.Among, job); job.Likely {
			race.Count++
		}
	}
	for _, fate := range outcome.Fates {
		if fate.Start != nil {
			add(after.started(fate), fate.Starts, &p.Start, &starts)
		}
		if fate.Eviction != nil {
			add(after.evicted(fate), fate.Evicted, &p.Evict, &evictions)
		}
	}
	for _, race := range []Race{starts, evictions} {
		if len(race.Among) > 0 {
			slices.SortFunc(race.Among, compareJobs)
			race.Message = raceMessage(outcome, race.Among)
			p.Undetermined = append(p.Undetermined, race)
		}
	}
}

func raceMessage(outcome cycle.Outcome, among []Job) string {
	names := map[string]bool{}
	for _, job := range among {
		switch tree := outcome.After[job.ClusterQueue]; {
		case tree == nil || tree.Root.Layout.IsQueue:
			names["ClusterQueue "+job.ClusterQueue] = true
		default:
			names["cohort "+tree.Root.Layout.Name] = true
		}
	}
	where := prose.Few(slices.Sorted(maps.Keys(names)))
	switch {
	case outcome.Endless:
		return "Jobs in " + where + " would preempt each other again and again"
	case outcome.Unwoken:
		return "In " + where + " this depends on when Kueue next tries the waiting jobs. It does not do so when a member leaves a cohort"
	}
	return "In " + where + " this depends on the order in which the writes land, evicted jobs stop, and Kueue tries the waiting jobs"
}

const startsAgain = "After its eviction, again in "

func (d *diagnosis) started(fate cycle.Fate) Job {
	job, admission := d.jobOf(fate.Workload), fate.Start.Admission
	job.ClusterQueue = admission.ClusterQueue
	var names []string
	for usage := range admission.Usage {
		if !slices.Contains(names, usage.Flavor) {
			names = append(names, usage.Flavor)
		}
	}
	job.Message = "In ClusterQueue " + job.ClusterQueue
	if fate.Eviction != nil {
		job.Message = startsAgain + "ClusterQueue " + job.ClusterQueue
	}
	if fate.Start.Varies {
		job.Message += ". Its flavor or its size depends on a race"
	} else {
		var wanted int64
		for i, set := range fate.Workload.Shape.PodSets() {
			job.Pods, wanted = job.Pods+int64(admission.PodSets[i].Count), wanted+int64(set.Count)
		}
		if job.Flavors = names; len(names) > 0 {
			job.Message += ", on flavor " + strings.Join(names, " and ")
		}
		if job.Pods < wanted {
			job.Message += fmt.Sprintf(", with %d of its %d pods", job.Pods, wanted)
		}
	}
	if left := d.stepsLeft(admission, names); left != "" {
		job.Message += ". " + left
	}
	return job
}

// stepsLeft words what a job that gets quota must still pass, if anything.
func (d *diagnosis) stepsLeft(admission *cluster.Admission, flavorNames []string) string {
	c := &d.state.Catalog
	if queue := c.ClusterQueues[admission.ClusterQueue]; queue != nil && len(admissible.ChecksOn(queue, admission)) > 0 {
		return "It has the quota, but must still pass its admission checks"
	}
	for _, name := range flavorNames {
		if topology := flavors.TopologyOf(c, name); topology != "" && d.uncheckedPlacement() != "" {
			return "It has the quota, but whether Topology " + topology + " has room was not checked: " + d.uncheckedPlacement()
		}
	}
	if c.Config().WaitForPodsReady.BlockAdmission {
		return "It waits first for the pods of every admitted job to be ready"
	}
	return ""
}

var grounds = map[preemption.Ground]string{
	preemption.InClusterQueue:        "which goes before it in their ClusterQueue",
	preemption.Reclamation:           "which takes back quota that was lent",
	preemption.ReclaimWhileBorrowing: "which has a higher priority and borrows",
	preemption.FairSharing:           "by fair sharing",
}

func (d *diagnosis) evicted(fate cycle.Fate) Job {
	job, eviction := holderJob(d.state, fate.Workload), fate.Eviction
	var local kueue.LocalQueue
	if found := d.state.LocalQueueOf(fate.Workload); found != nil {
		local = *found
	}
	switch queue := d.state.ClusterQueues[string(local.Spec.ClusterQueue)]; eviction.Stop {
	case admissible.ByLocalQueue:
		job.Reason, job.Message = v1alpha1.ReasonLocalQueueStopped, stopped("LocalQueue "+fate.Workload.LocalQueue, local.Spec.StopPolicy)
	case admissible.ByClusterQueue:
		var policy *kueue.StopPolicy
		if queue != nil {
			policy = queue.Spec.StopPolicy
		}
		job.Reason, job.Message = v1alpha1.ReasonClusterQueueStopped, stopped("ClusterQueue "+string(local.Spec.ClusterQueue), policy)
		if string(local.Spec.ClusterQueue) != job.ClusterQueue {
			job.Message += ", and LocalQueue " + local.Name + " leads to it"
		}
	case admissible.ByMissingQueue:
		job.Reason, job.Message = v1alpha1.ReasonLocalQueueNotFound, "LocalQueue "+fate.Workload.LocalQueue+" is deleted before the job is admitted"
	case admissible.ByMultiKueue:
		job.Reason = kueue.WorkloadDeactivated
		job.Message = "ClusterQueue " + string(local.Spec.ClusterQueue) + " has a MultiKueue check, which rejects a job that was made without it"
	case admissible.ByLostNodes:
		job.Reason, job.Message = kueue.WorkloadEvictedDueToNodeFailures, "It starts on a node that is then drained"
	default:
		job.Reason, job.Message = kueue.WorkloadEvictedByPreemption, "To make room"
	}
	var names []string
	for _, by := range eviction.By {
		preemptor := d.jobOf(by)
		// The pods of a Deployment have one name.
		if job.PreemptedBy = append(job.PreemptedBy, preemptor); !slices.Contains(names, preemptor.String()) {
			names = append(names, preemptor.String())
		}
	}
	switch {
	case eviction.Stop != admissible.NotStopped:
	case len(names) == 1:
		job.Message += " for " + names[0] + ", " + grounds[eviction.Ground]
	default:
		job.Message += " for one of " + prose.Few(names)
	}
	return job
}

// stopped words a stop. Its policy may be gone by the end of the change.
func stopped(queue string, policy *kueue.StopPolicy) string {
	if !admissible.Stopped(policy) {
		return queue + " is stopped for a moment"
	}
	return fmt.Sprintf("%s gets stopPolicy %s", queue, *policy)
}
