// Package summary turns a diagnosis into what is published: the Workload part of a stack's status, the
// AdmissionReport of a namespace and the Events of a job. It has no client and finds no cause. What it returns is
// bounded in size, and its text does not change just because time passes.
package summary

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/forecast"
)

// Part is some or all of the members of a group.
type Part struct {
	Group *diagnose.Group
	// Members is never empty, and has the job that has waited longest first.
	Members []diagnose.Member
}

// Selection is the jobs of a Result that are worth a mention at some moment.
type Selection struct {
	Result *engine.Result
	// Parts is in no order.
	Parts []Part
	// NextChange is when the grace of a job that was left out ends, or zero.
	NextChange time.Time
	// Forecasts may be from a moment before the Result.
	Forecasts forecast.Steady
}

// All selects every job that waits or lacks its pods, with no grace.
func All(result *engine.Result) *Selection {
	selection := &Selection{Result: result, Parts: make([]Part, len(result.Groups))}
	for i, group := range result.Groups {
		selection.Parts[i] = Part{group, group.Members}
	}
	return selection
}

// Select leaves out only the admitted jobs whose lack of pods is still within its grace. The grace of a queue is
// the shortest among the stacks that report on it.
func Select(result *engine.Result, now time.Time) *Selection {
	return selectParts(result, now, func(string) bool { return true }, func(clusterQueue string) time.Duration {
		var graces []time.Duration
		for _, stack := range result.Catalog.Stacks {
			if covers(result.Catalog, stack, clusterQueue) {
				graces = append(graces, graceOf(stack))
			}
		}
		if len(graces) == 0 {
			return v1alpha1.DefaultPodsGraceSeconds * time.Second
		}
		return slices.Min(graces)
	})
}

func graceOf(stack *v1alpha1.KueueStack) time.Duration {
	return time.Duration(ptr.Deref(stack.Spec.Diagnostics.PodsGraceSeconds, v1alpha1.DefaultPodsGraceSeconds)) * time.Second
}

func covers(catalog *cluster.Catalog, stack *v1alpha1.KueueStack, clusterQueue string) bool {
	if stack.Spec.Diagnostics.Scope != v1alpha1.ScopeOwnQueues {
		return true
	}
	queue := catalog.ClusterQueues[clusterQueue]
	return queue != nil && queue.Labels[v1alpha1.StackLabel] == stack.Name
}

func selectParts(result *engine.Result, now time.Time, wanted func(clusterQueue string) bool, grace func(clusterQueue string) time.Duration) *Selection {
	selection := &Selection{Result: result, Parts: make([]Part, 0, len(result.Groups))}
	for _, group := range result.Groups {
		if !wanted(group.ClusterQueue) {
			continue
		}
		members := group.Members
		// A job that is evicted again and again may never be admitted for as long as the grace, and a refused one gets no pods.
		lead := members[0].Class.Lead()
		if group.Stage == v1alpha1.StagePods && lead.Setback.Facts().Evictions == 0 && lead.Kind != diagnose.RefusedByController {
			members = selection.pastGrace(members, now, grace(group.ClusterQueue))
		}
		if len(members) > 0 {
			selection.Parts = append(selection.Parts, Part{group, members})
		}
	}
	return selection
}

func (s *Selection) pastGrace(members []diagnose.Member, now time.Time, grace time.Duration) []diagnose.Member {
	var past []diagnose.Member
	for _, member := range members {
		if end := member.Since.Add(grace); now.Before(end) {
			s.NextChange = diagnose.Earlier(s.NextChange, end)
		} else {
			past = append(past, member)
		}
	}
	return past
}

// In returns the share of the selection that is in one namespace.
func (s *Selection) In(namespace string) []Part {
	var parts []Part
	for _, part := range s.Parts {
		if members := membersIn(namespace, part.Members); len(members) > 0 {
			parts = append(parts, Part{part.Group, members})
		}
	}
	return parts
}

// membersIn keeps the job that has waited longest first. It copies only a group that spans namespaces.
func membersIn(namespace string, all []diagnose.Member) []diagnose.Member {
	count := 0
	for i := range all {
		if all[i].Namespace == namespace {
			count++
		}
	}
	if count == 0 || count == len(all) {
		return all[:count]
	}
	members := make([]diagnose.Member, 0, count)
	for _, member := range all {
		if member.Namespace == namespace {
			members = diagnose.AppendMember(members, member)
		}
	}
	return members
}
