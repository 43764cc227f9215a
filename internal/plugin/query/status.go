package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

// Status is the output of the status command. Its JSON keys, and those of its parts, are a public contract.
type Status struct {
	Kueue   KueueStatus    `json:"kueue"`
	Stacks  []StackStatus  `json:"stacks"`
	Queues  []QueueStatus  `json:"queues"`
	Cohorts []CohortStatus `json:"cohorts,omitempty"`
	Totals  []QuotaStatus  `json:"totals,omitempty"`
	// Problems is what admits nothing, with the cause and the fixes.
	Problems []Problem `json:"problems,omitempty"`
	// These three are those of a stack's status, but an empty list is printed like stacks and queues.
	Workloads        *v1alpha1.WorkloadCounts `json:"workloads"`
	Diagnoses        []v1alpha1.Diagnosis     `json:"diagnoses"`
	OmittedDiagnoses int32                    `json:"omittedDiagnoses,omitempty"`

	Source     answer.Source `json:"source"`
	Incomplete []string      `json:"incomplete,omitempty"`
}

// KueueStatus says whether Kueue runs.
type KueueStatus struct {
	Installed bool `json:"installed"`
	// The rest is unset where Kueue's Deployment is not found or may not be read.
	Namespace string `json:"namespace,omitempty"`
	Version   string `json:"version,omitempty"`
	Available *bool  `json:"available,omitempty"`
	// FairSharing says whether Kueue goes by the fair shares. It is unset where its configuration is not found.
	FairSharing *bool `json:"fairSharing,omitempty"`
}

// StackStatus is the health of one KueueStack.
type StackStatus struct {
	Name string `json:"name"`
	// Observed says that the operator has seen the current spec.
	Observed bool `json:"observed"`
	// OperatorDown says that the rest is what the operator last wrote, since it has no available pod.
	OperatorDown    bool                      `json:"operatorDown,omitempty"`
	Conditions      []metav1.Condition        `json:"conditions,omitempty"`
	Findings        []v1alpha1.Finding        `json:"findings,omitempty"`
	OmittedFindings int32                     `json:"omittedFindings,omitempty"`
	Retiring        []v1alpha1.RetiringObject `json:"retiring,omitempty"`
	OmittedRetiring int32                     `json:"omittedRetiring,omitempty"`
}

// QueueStatus is the use of one ClusterQueue.
type QueueStatus struct {
	Name   string `json:"name"`
	Stack  string `json:"stack,omitempty"`
	Cohort string `json:"cohort,omitempty"`
	// Inactive is why the queue admits nothing: Kueue's reason, or else that of its first Problem.
	Inactive string `json:"inactive,omitempty"`
	Admitted int    `json:"admitted"`
	Pending  int    `json:"pending"`
	// FairShare is set for a queue in a cohort.
	FairShare *answer.FairShare `json:"fairShare,omitempty"`
	Quota     []QuotaStatus     `json:"quota,omitempty"`
}

// QuotaStatus is the use of one resource of one flavor.
type QuotaStatus struct {
	Flavor   string              `json:"flavor"`
	Resource corev1.ResourceName `json:"resource"`
	Nominal  resource.Quantity   `json:"nominal"`
	Used     resource.Quantity   `json:"used"`
	Borrowed resource.Quantity   `json:"borrowed"`
	// Withheld is what a handover keeps from Nominal for now.
	Withheld resource.Quantity `json:"withheld,omitzero"`
	// Retiring says that the flavor has left the queue, whose jobs still use it.
	Retiring bool `json:"retiring,omitempty"`
}

// Status describes the named stack, or with no name the cluster.
func (v *View) Status(name string) (*Status, error) {
	state := v.State
	scope := &v1alpha1.KueueStack{}
	if err := v.Require(cluster.KindClusterQueue, cluster.KindWorkload); err != nil {
		return nil, err
	}
	if name != "" {
		if err := v.Require(cluster.KindStack); err != nil {
			return nil, err
		}
		if state.Stacks[name] == nil {
			return nil, fmt.Errorf("there is no KueueStack %s: 'kubectl kueuestack status' shows all", name)
		}
		scope = state.Stacks[name].DeepCopy()
		scope.Spec.Diagnostics.Scope = v1alpha1.ScopeOwnQueues
	}

	diagnosis := v.Diagnose()
	result := diagnosis.Result
	jobs, _ := summary.ForStack(result, diagnosis.allForecasts(), scope, v.Now)
	pending := pendingByQueue(result)
	status := &Status{
		Kueue:  KueueStatus{Installed: state.Unread[cluster.KindWorkload] != cluster.NotServed},
		Stacks: []StackStatus{}, Queues: queueStatuses(result, name, pending),
		Workloads: jobs.Workloads, Diagnoses: append([]v1alpha1.Diagnosis{}, jobs.Diagnoses...), OmittedDiagnoses: jobs.OmittedDiagnoses,
		Source: v.Source(), Incomplete: result.Incomplete(),
	}
	status.Cohorts, status.Totals = cohortsAndTotals(result, status.Queues, pending)
	status.Problems = slices.DeleteFunc(diagnosis.Problems(), func(p Problem) bool {
		return name != "" && stackOf(state, p.Object) != name && p.Reason != v1alpha1.ReasonKueueUnavailable
	})
	if state.Settings != nil {
		status.Kueue.FairSharing = new(state.Settings.FairSharing != nil)
	}
	if controller := state.Controller(); controller != nil {
		status.Kueue.Namespace, status.Kueue.Version, status.Kueue.Available = controller.Namespace, controller.Version, &controller.Available
	}
	for _, stackName := range slices.Sorted(maps.Keys(state.Stacks)) {
		if stack := state.Stacks[stackName]; name == "" || name == stackName {
			status.Stacks = append(status.Stacks, StackStatus{
				Name: stackName, Observed: stack.Status.ObservedGeneration == stack.Generation, Conditions: stack.Status.Conditions,
				OperatorDown: state.OperatorDown(), Findings: stack.Status.Findings, OmittedFindings: stack.Status.OmittedFindings,
				Retiring: stack.Status.Retiring, OmittedRetiring: stack.Status.OmittedRetiring,
			})
		}
	}
	return status, nil
}

// stackOf names the stack that manages a queue.
func stackOf(state *cluster.State, object v1alpha1.ObjectReference) string {
	switch cluster.Kind(object.Kind) {
	case cluster.KindClusterQueue:
		return state.ClusterQueues[object.Name].Labels[v1alpha1.StackLabel]
	case cluster.KindLocalQueue:
		return state.LocalQueues[cluster.Name{Namespace: object.Namespace, Name: object.Name}].Labels[v1alpha1.StackLabel]
	}
	return ""
}

func pendingByQueue(result *engine.Result) map[string]int {
	pending := map[string]int{}
	for _, group := range result.Groups {
		if group.Stage != v1alpha1.StagePods {
			pending[group.ClusterQueue] += len(group.Members)
		}
	}
	return pending
}

func queueStatuses(result *engine.Result, stack string, pending map[string]int) []QueueStatus {
	statuses := []QueueStatus{}
	for _, name := range slices.Sorted(maps.Keys(result.Catalog.ClusterQueues)) {
		queue := result.Catalog.ClusterQueues[name]
		status := QueueStatus{
			Name: name, Stack: queue.Labels[v1alpha1.StackLabel], Cohort: string(queue.Spec.CohortName),
			Admitted: result.Admitted[name], Pending: pending[name], FairShare: fairShareOf(result.Quota(name)), Quota: quotaStatuses(result.Quota(name)),
		}
		status.Inactive = result.Queues[name].InactiveReason()
		if active := meta.FindStatusCondition(queue.Status.Conditions, kueue.ClusterQueueActive); active != nil && active.Status == metav1.ConditionFalse {
			// Kueue's reason is Ready for a queue that is created below a cycle of cohorts.
			if status.Inactive = cmp.Or(status.Inactive, v1alpha1.ReasonUnknown); active.Reason != kueue.ClusterQueueActiveReasonReady {
				status.Inactive = active.Reason
			}
		}
		if stack == "" || status.Stack == stack {
			statuses = append(statuses, status)
		}
	}
	return statuses
}

func quotaStatuses(node *quota.Node) []QuotaStatus {
	var statuses []QuotaStatus
	dropped := node.Keys()
	for _, group := range node.Layout.Groups {
		for _, flavor := range group.Flavors {
			for _, declared := range flavor.Resources {
				key := cluster.Key{Flavor: string(flavor.Name), Resource: declared.Name}
				statuses = append(statuses, QuotaStatus{
					Flavor: key.Flavor, Resource: key.Resource, Nominal: declared.NominalQuota,
					Used: node.Used(key).Quantity(key.Resource), Borrowed: node.Borrowed(key).Quantity(key.Resource),
					Withheld: node.Withheld(key).Quantity(key.Resource),
				})
				dropped = slices.DeleteFunc(dropped, func(other cluster.Key) bool { return other == key })
			}
		}
	}
	for _, key := range dropped {
		if used := node.Used(key); used > 0 {
			statuses = append(statuses, QuotaStatus{Flavor: key.Flavor, Resource: key.Resource, Used: used.Quantity(key.Resource), Retiring: true})
		}
	}
	return statuses
}
