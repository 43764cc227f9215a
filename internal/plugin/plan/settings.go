package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/preemption"
	"github.com/kueuestack/kueuestack/internal/stack/application"
)

// reinstall gives the State the Kueue that an install leads to, if the one that runs is known. It says whether it did.
func (p *Plan) reinstall(install *v1alpha1.Install, state *cluster.State) bool {
	from, to := state.Settings, application.KueueSettings(install)
	if from == nil || to == nil {
		if state.Controller() != nil {
			p.note("Kueue's configuration could not be read, so what a change to spec.install does to jobs is not predicted")
		}
		return false
	}
	p.Admission = append(p.Admission, slices.Concat(sharingRules(from, to), resourceRules(&from.Resources, &to.Resources))...)
	if from.ManageJobsWithoutQueueName != to.ManageJobsWithoutQueueName || !equality.Semantic.DeepEqual(from.Integrations, to.Integrations) {
		p.note("Kueue would manage other kinds of job than now. What that does to jobs that exist is not predicted")
	}
	for workload := range state.Workloads() {
		if workload.Admission != nil && workload.Admission.IsPlaced() {
			p.note("Kueue would restart, and can then lose count of the nodes that jobs hold. " +
				"Afterwards, see \"Kueue gives one node to two jobs\" on the manual's troubleshooting page")
			break
		}
	}
	// A version such as 0.19.* stands for the newest patch.
	state.Reinstall(strings.Replace(install.Version, "*", "999", 1), to)
	return true
}

// settingDifferences compares what a snapshot keeps of two configurations, either of which may be nil.
func settingDifferences(from, to *cluster.Settings) []Field {
	if from == nil || to == nil {
		return nil
	}
	valuesOf := func(s *cluster.Settings) values {
		v := values{}
		pods := s.WaitForPodsReady
		pods.Timeout = "" // It changes no rule of admission.
		v.add("config", cluster.Settings{WaitForPodsReady: pods, Resources: s.Resources, AdmissionFairSharing: s.AdmissionFairSharing})
		if s.FairSharing != nil {
			v.add("config.fairSharing.preemptionStrategies", preemption.Strategies(s.FairSharing))
		}
		return v
	}
	return differences(valuesOf(from), valuesOf(to))
}

func sharingRules(from, to *cluster.Settings) (rules []Rule) {
	switch was, is := from.FairSharing, to.FairSharing; {
	case was == nil && is != nil:
		rules = append(rules, Rule{"fairSharing", "Fair sharing is turned on: in a cohort, the queue that borrows the least goes first, " +
			"and one with preemption.reclaimWithinCohort can preempt those that borrow more"})
	case was != nil && is == nil:
		rules = append(rules, Rule{"fairSharing", "Fair sharing is turned off: weights have no effect, and a job that must borrow preempts in other " +
			"queues only under preemption.borrowWithinCohort"})
	case was != nil && !slices.Equal(preemption.Strategies(was), preemption.Strategies(is)):
		rules = append(rules, Rule{"fairSharing.preemptionStrategies", fmt.Sprintf("Fair sharing preempts by %s, and not by %s",
			strings.Join(preemption.Strategies(is), " then "), strings.Join(preemption.Strategies(was), " then "))})
	}
	switch was, is := from.AdmissionFairSharing, to.AdmissionFairSharing; {
	case was == nil && is != nil:
		rules = append(rules, Rule{"admissionFairSharing", "Queues with an admissionScope serve first the LocalQueue that has used the least"})
	case was != nil && is == nil:
		rules = append(rules, Rule{"admissionFairSharing", "Queues with an admissionScope go by priority and age, and not by past usage"})
	case !equality.Semantic.DeepEqual(was, is):
		rules = append(rules, Rule{"admissionFairSharing", "Past usage is measured in another way, which can change the order in queues with an admissionScope"})
	}
	if blocks := to.WaitForPodsReady.BlockAdmission; blocks != from.WaitForPodsReady.BlockAdmission {
		message := "Jobs are admitted without waiting for the pods of other jobs"
		if blocks {
			message = "No job is admitted, in any queue, while the pods of an admitted job are not ready"
		}
		rules = append(rules, Rule{"waitForPodsReady.blockAdmission", message})
	}
	return rules
}

const keepsCharge = ". Running jobs keep what they were charged"

func resourceRules(from, to *cluster.ResourceSettings) (rules []Rule) {
	for _, prefix := range to.ExcludeResourcePrefixes {
		if !slices.Contains(from.ExcludeResourcePrefixes, prefix) {
			rules = append(rules, Rule{"resources.excludeResourcePrefixes", fmt.Sprintf("Resources that start with %q need no quota", prefix) + keepsCharge})
		}
	}
	for _, prefix := range from.ExcludeResourcePrefixes {
		if !slices.Contains(to.ExcludeResourcePrefixes, prefix) {
			rules = append(rules, Rule{"resources.excludeResourcePrefixes", fmt.Sprintf("Resources that start with %q need quota", prefix) + keepsCharge})
		}
	}
	was, is := charges(from), charges(to)
	inputs := maps.Clone(was)
	maps.Copy(inputs, is)
	for _, input := range slices.Sorted(maps.Keys(inputs)) {
		if was[input] != is[input] {
			rules = append(rules, Rule{"resources.transformations",
				fmt.Sprintf("Each %s is charged as %s, and not as %s", input, cmp.Or(is[input], "itself"), cmp.Or(was[input], "itself")) + keepsCharge})
		}
	}
	const ignores = "IgnoreUndeclared"
	if now := to.QuotaCheckStrategy == ignores; now != (from.QuotaCheckStrategy == ignores) {
		message := "A job that asks for a resource which its queue does not cover is blocked"
		if now {
			message = "A resource that a queue does not cover needs no quota"
		}
		rules = append(rules, Rule{"resources.quotaCheckStrategy", message})
	}
	return rules
}

// charges words, for each resource that is transformed, what one of it costs.
func charges(settings *cluster.ResourceSettings) map[corev1.ResourceName]string {
	all := map[corev1.ResourceName]string{}
	for _, t := range settings.Transformations {
		var parts []string
		if t.Strategy != "Replace" {
			parts = append(parts, "itself")
		}
		for _, name := range slices.Sorted(maps.Keys(t.Outputs)) {
			part := fmt.Sprintf("%s %s", new(t.Outputs[name]), name)
			if t.MultiplyBy != "" {
				part += " for each " + string(t.MultiplyBy)
			}
			parts = append(parts, part)
		}
		all[t.Input] = cmp.Or(strings.Join(parts, " and "), "nothing")
	}
	return all
}
