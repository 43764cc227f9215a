package query

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/wording"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

// CohortStatus adds up a cohort and all that is below it.
type CohortStatus struct {
	Name   string `json:"name"`
	Parent string `json:"parent,omitempty"`
	// FairShare is unset for a root, which has nobody to borrow from.
	FairShare *answer.FairShare `json:"fairShare,omitempty"`
	Admitted  int               `json:"admitted"`
	Pending   int               `json:"pending"`
	Quota     []QuotaStatus     `json:"quota,omitempty"`
}

func fairShareOf(node *quota.Node) *answer.FairShare {
	if node.Parent == nil {
		return nil
	}
	return new(wording.FairShareOf(node.Share()))
}

// total adds up quota and its use. It has nothing withheld, since what one side of a handover lacks is the other's quota.
type total map[cluster.Key]struct{ nominal, used cluster.Amount }

// add takes what one node declares. Only a queue's usage counts, since a cohort's is that of its queues.
func (t total) add(node *quota.Node) {
	for _, key := range node.Keys() {
		sum := t[key]
		sum.nominal = sum.nominal.Plus(node.Limits(key).Nominal)
		if node.Layout.IsQueue {
			sum.used = sum.used.Plus(node.Used(key))
		}
		t[key] = sum
	}
}

func (t total) statuses(borrowed func(cluster.Key) cluster.Amount) []QuotaStatus {
	var statuses []QuotaStatus
	for _, key := range slices.SortedFunc(maps.Keys(t), cluster.Key.Compare) {
		sum, name := t[key], key.Resource
		statuses = append(statuses, QuotaStatus{
			Flavor: key.Flavor, Resource: name, Nominal: sum.nominal.Quantity(name), Used: sum.used.Quantity(name),
			Borrowed: borrowed(key).Quantity(name),
		})
	}
	return statuses
}

// cohortsAndTotals describes each cohort above the queues shown. The totals are of those queues, and of the cohorts' own quota.
func cohortsAndTotals(result *engine.Result, shown []QueueStatus, pending map[string]int) ([]CohortStatus, []QuotaStatus) {
	var cohorts []CohortStatus
	all, seen := total{}, map[*quota.Node]bool{}
	for i := range shown {
		for node := result.Quota(shown[i].Name); node != nil && !seen[node]; node = node.Parent {
			seen[node] = true
			if all.add(node); !node.Layout.IsQueue {
				cohorts = append(cohorts, cohortStatus(result, node, pending))
			}
		}
	}
	slices.SortFunc(cohorts, func(a, b CohortStatus) int { return cmp.Compare(a.Name, b.Name) })
	return cohorts, all.statuses(func(cluster.Key) cluster.Amount { return 0 })
}

func cohortStatus(result *engine.Result, cohort *quota.Node, pending map[string]int) CohortStatus {
	status, sum := CohortStatus{Name: cohort.Layout.Name, FairShare: fairShareOf(cohort)}, total{}
	for below := []*quota.Node{cohort}; len(below) > 0; below = append(below[1:], below[0].Children...) {
		sum.add(below[0])
	}
	for _, name := range cohort.Layout.Queues() {
		status.Admitted, status.Pending = status.Admitted+result.Admitted[name], status.Pending+pending[name]
	}
	borrowed := func(cluster.Key) cluster.Amount { return 0 }
	if cohort.Parent != nil {
		status.Parent, borrowed = cohort.Parent.Layout.Name, cohort.Borrowed
	}
	status.Quota = sum.statuses(borrowed)
	return status
}
