package fix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/preemption"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// ResumeClusterQueue ends the stop of a ClusterQueue.
func ResumeClusterQueue(c *cluster.Catalog, name string) v1alpha1.Fix {
	return editQueue(c, name, func(entry *v1alpha1.Queue) bool { return stops(entry.StopPolicy) }).resume(cluster.KindClusterQueue, name)
}

// ResumeLocalQueue ends the stop of a LocalQueue.
func ResumeLocalQueue(c *cluster.Catalog, queue *kueue.LocalQueue) v1alpha1.Fix {
	e := editLocalQueue(c, queue, func(_ v1alpha1.Queue, entry v1alpha1.LocalQueue) bool { return stops(entry.StopPolicy) })
	return e.resume(cluster.KindLocalQueue, queue.Name)
}

// Reopen lets a closed LocalQueue take new jobs.
func Reopen(c *cluster.Catalog, queue *kueue.LocalQueue) v1alpha1.Fix {
	const then = "Kueue sees the job at its next try, within 17 minutes, or as soon as the job changes"
	e := editLocalQueue(c, queue, func(whole v1alpha1.Queue, entry v1alpha1.LocalQueue) bool {
		return ptr.Deref(cmp.Or(entry.Closed, whole.Closed), false)
	})
	switch {
	case e.stack == nil:
		return e.do("remove", "/metadata/labels/"+pointer(v1alpha1.ClosedLabel), nil).
			fix("Remove the label %s from LocalQueue %s. %s", v1alpha1.ClosedLabel, queue.Name, then)
	case e.shared:
		return e.set("closed", false).fix("Set closed to false in the stack's entry for LocalQueue %s, which opens it in every namespace that has it. %s", queue.Name, then)
	}
	return e.set("closed", false).fix("Set closed to false in the stack's entry for LocalQueue %s. %s", queue.Name, then)
}

// BestEffortFIFO lets jobs pass the head of a ClusterQueue.
func BestEffortFIFO(c *cluster.Catalog, queue, summary string) v1alpha1.Fix {
	e := editQueue(c, queue, func(entry *v1alpha1.Queue) bool { return entry.QueueingStrategy != "" })
	return e.set("queueingStrategy", string(kueue.BestEffortFIFO)).fix("%s", summary)
}

// Reclaim lets a ClusterQueue take back the quota that it has lent. A policy that is at Kueue's default is nobody's
// yet, so it goes into the stack, where Git and plan see it.
func Reclaim(c *cluster.Catalog, queue string, policy kueue.PreemptionPolicy) v1alpha1.Fix {
	return editReclaim(c, queue, policy).fix("Set preemption.reclaimWithinCohort of ClusterQueue %s to %s, which evicts the borrowers", queue, policy)
}

func editReclaim(c *cluster.Catalog, queue string, policy kueue.PreemptionPolicy) *editor {
	object := c.ClusterQueues[queue]
	e := editQueue(c, queue, func(entry *v1alpha1.Queue) bool {
		declared := entry.Preemption != nil && entry.Preemption.ReclaimWithinCohort != ""
		return declared || preemption.PolicyOf(object).ReclaimWithinCohort == kueue.PreemptionPolicyNever
	})
	if (e.stack == nil && object.Spec.Preemption == nil) || (e.stack != nil && e.own.Preemption == nil) {
		e.set("preemption", struct{}{})
	}
	return e.set("preemption/reclaimWithinCohort", string(policy))
}

// BreakCycle takes the parent from one of the cohorts of a cycle: the last that has no limits, since a cohort with
// limits must keep its parent.
func BreakCycle(c *cluster.Catalog, cohorts []string) v1alpha1.Fix {
	limited := func(f kueue.FlavorQuotas) bool {
		return slices.ContainsFunc(f.Resources, func(r kueue.ResourceQuota) bool { return r.BorrowingLimit != nil || r.LendingLimit != nil })
	}
	name, possible := cohorts[0], false
	for _, other := range cohorts {
		if !slices.ContainsFunc(c.Cohorts[other].Spec.ResourceGroups, func(g kueue.ResourceGroup) bool { return slices.ContainsFunc(g.Flavors, limited) }) {
			name, possible = other, true
		}
	}
	e := editCohort(c, name, func(entry *v1alpha1.Cohort) bool { return entry.ParentName != "" })
	return e.remove("parentName").unless(!possible).fix("Remove parentName from Cohort %s", name)
}

// AddLocalQueue adds a namespace to a stack's queue of that name, if that would also serve the namespace.
func AddLocalQueue(c *cluster.Catalog, namespace, name string) (_ v1alpha1.Fix, possible bool) {
	// A stack that has the LocalQueue has yet to apply it, and a second entry would be invalid.
	declares := func(queue v1alpha1.Queue) bool {
		return slices.ContainsFunc(queue.LocalQueues, func(local v1alpha1.LocalQueue) bool {
			return local.Namespace == namespace && cmp.Or(local.Name, queue.Name) == name
		})
	}
	stack, _ := queueEntry(c, name)
	if stack == nil || slices.ContainsFunc(stack.Spec.Queues, declares) {
		return v1alpha1.Fix{}, false
	}
	e := editQueue(c, name, setsAlways)
	entry := &e.whole
	if added := (v1alpha1.LocalQueue{Namespace: namespace}); len(entry.LocalQueues) == 0 {
		e.set("localQueues", []v1alpha1.LocalQueue{added})
	} else {
		e.set("localQueues/-", added)
	}
	return e.fix("Add namespace %s to the localQueues of queue %s", namespace, name),
		!ptr.Deref(entry.Closed, false) && (entry.NamespaceSelector == nil || !admissible.Excludes(c, admissible.Selector(entry.NamespaceSelector.ToMeta()), namespace))
}

// UnmetSelector is the requirements of a selector that a namespace fails. It has none for one that is nil or invalid.
type UnmetSelector struct {
	Selector     *metav1.LabelSelector
	Namespace    *cluster.Namespace
	Requirements labels.Requirements
}

// Unmet compares a namespace with a selector that leaves it out.
func Unmet(selector *metav1.LabelSelector, namespace *cluster.Namespace) UnmetSelector {
	all, _ := admissible.Selector(selector).Requirements()
	return UnmetSelector{selector, namespace, slices.DeleteFunc(slices.Clone(all), func(r labels.Requirement) bool { return r.Matches(labels.Set(namespace.Labels)) })}
}

// Widen adds the namespace to the selector of a ClusterQueue. It has a patch only where the name alone is in the way.
func (u UnmetSelector) Widen(c *cluster.Catalog, queue string) v1alpha1.Fix {
	invalid := u.Selector != nil && len(u.Requirements) == 0
	return editQueue(c, queue, setsAlways).set("namespaceSelector", admitting(u.Selector, u.Namespace.Name)).
		unless(invalid || slices.ContainsFunc(u.Requirements, func(r labels.Requirement) bool { return r.Key() != corev1.LabelMetadataName })).
		fix("Add namespace %s to the namespaceSelector of ClusterQueue %s", u.Namespace.Name, queue)
}

// RemoveChecks takes admission checks off a queue. Each has an owner of its own, and one patch has one target.
func RemoveChecks(c *cluster.Catalog, queue string, names []string) v1alpha1.Fix {
	var listed []string
	for _, rule := range admissible.Checks(c.ClusterQueues[queue]) {
		listed = append(listed, string(rule.Name))
	}
	e := editQueue(c, queue, func(entry *v1alpha1.Queue) bool {
		var declared []string
		for _, check := range ptr.Deref(entry.AdmissionChecksStrategy, v1alpha1.AdmissionChecksStrategy{}).AdmissionChecks {
			declared = append(declared, check.Name)
		}
		if !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(declared, name) }) {
			return false
		}
		listed = declared
		return true
	})
	e.unless(slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(listed, name) }))
	if e.stack != nil && e.own.AdmissionChecksStrategy == nil {
		e.set("admissionChecksStrategy", e.whole.AdmissionChecksStrategy) // It is inherited, so the queue gets a copy to change.
	}
	for i, name := range slices.Backward(listed) {
		if path := fmt.Sprintf("admissionChecksStrategy/admissionChecks/%d", i); slices.Contains(names, name) {
			e.test(path+"/name", name).remove(path)
		}
	}
	// Where there are defaults, it is the empty list that keeps them out.
	if len(names) == len(listed) && e.defaults().AdmissionChecksStrategy == nil {
		e.remove("admissionChecksStrategy")
	}
	// Without a MultiKueue check, jobs meant for worker clusters would run here.
	return e.unless(slices.ContainsFunc(names, c.IsMultiKueue)).
		fix("Get the check's controller running or, if jobs may start without it, remove %s from ClusterQueue %s", prose.Few(names), queue)
}

// LabelNamespace relabels the namespace, unless it is its name that is not selected. It has a patch only for adding
// labels, since other queues and policies may depend on those that are there.
func (u UnmetSelector) LabelNamespace() (v1alpha1.Fix, bool) {
	changes, onlyAdds := map[string]*string{}, true
	for _, requirement := range u.Requirements {
		_, labelled := u.Namespace.Labels[requirement.Key()]
		onlyAdds = onlyAdds && !labelled
		switch requirement.Operator() {
		case selection.NotIn, selection.DoesNotExist:
			changes[requirement.Key()] = nil
		case selection.Exists:
			changes[requirement.Key()] = new("true")
		default:
			changes[requirement.Key()] = &requirement.ValuesUnsorted()[0]
		}
	}
	_, byName := changes[corev1.LabelMetadataName]
	summary := fmt.Sprintf("Change the label %s of namespace %s so that it is selected", strings.Join(slices.Sorted(maps.Keys(changes)), ", "), u.Namespace.Name)
	fix := Admin(summary)
	if onlyAdds {
		fix.Patch = metadataPatch(cluster.KindNamespace.Reference("", u.Namespace.Name), "labels", changes)
	}
	return fix, len(changes) > 0 && !byName
}

// admitting returns the selector with its conditions on the namespace's name widened to let one more in.
func admitting(selector *metav1.LabelSelector, namespace string) *metav1.LabelSelector {
	oneOf := func(names ...string) metav1.LabelSelectorRequirement {
		slices.Sort(names)
		return metav1.LabelSelectorRequirement{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: slices.Compact(names)}
	}
	if selector == nil {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{oneOf(namespace)}}
	}
	wider := &metav1.LabelSelector{MatchLabels: selector.DeepCopy().MatchLabels}
	if only, byName := wider.MatchLabels[corev1.LabelMetadataName]; byName {
		delete(wider.MatchLabels, corev1.LabelMetadataName)
		wider.MatchExpressions = append(wider.MatchExpressions, oneOf(only, namespace))
	}
	for _, requirement := range selector.DeepCopy().MatchExpressions {
		switch {
		case requirement.Key != corev1.LabelMetadataName:
		case requirement.Operator == metav1.LabelSelectorOpIn:
			requirement = oneOf(append(requirement.Values, namespace)...)
		default:
			requirement.Values = slices.DeleteFunc(requirement.Values, func(name string) bool { return name == namespace })
			if len(requirement.Values) == 0 {
				continue
			}
		}
		wider.MatchExpressions = append(wider.MatchExpressions, requirement)
	}
	return wider
}
