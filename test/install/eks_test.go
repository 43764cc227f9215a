package install

import (
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
)

func withQueue(name, cpu string) edit {
	return func(spec *v1alpha1.KueueStackSpec) {
		spec.Queues = append(spec.Queues, v1alpha1.Queue{
			Name:        name,
			Quotas:      []v1alpha1.Quota{{Flavor: "spot", NominalQuota: v1alpha1.Quantities(harness.Resources("cpu", cpu))}},
			LocalQueues: []v1alpha1.LocalQueue{{Namespace: project}},
		})
	}
}

// watchReady fails the step if the stack is anything but Ready before stop is called.
func (p *platform) watchReady() (stop func()) {
	p.T.Helper()
	changes, err := p.Client.Watch(p.T.Context(), &v1alpha1.KueueStackList{}, client.MatchingFields{"metadata.name": stackName})
	p.Must(err)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for change := range changes.ResultChan() {
			if stack, ok := change.Object.(*v1alpha1.KueueStack); ok && change.Type != watch.Bookmark &&
				!meta.IsStatusConditionTrue(stack.Status.Conditions, v1alpha1.ConditionReady) {
				p.T.Errorf("the stack was not Ready: %+v", meta.FindStatusCondition(stack.Status.Conditions, v1alpha1.ConditionReady))
			}
		}
	}()
	return func() { changes.Stop(); <-done }
}

func eksStackRunsJobs(p *platform) {
	p.install(withQueue("small", "2"))
	defer p.watchReady()()
	p.expect(stackName, v1alpha1.ConditionKueueVizAvailable, metav1.ConditionTrue, v1alpha1.ReasonAvailable, "http://localhost:8080")

	var jobs []*batchv1.Job
	for i := range 30 {
		jobs = append(jobs, harness.Job(project, fmt.Sprintf("one-cpu-%d", i), project))
	}
	p.submit(jobs...)
	p.eventuallyStack("14 admitted and 16 waiting for quota", func(stack *v1alpha1.KueueStack) bool {
		counts, groups := stack.Status.Workloads, stack.Status.Diagnoses
		return counts != nil && *counts == v1alpha1.WorkloadCounts{Admitted: 14, Pending: 16} &&
			len(groups) == 1 && groups[0].Reason == v1alpha1.ReasonWaitingForQuota && groups[0].Count == 16
	})

	large := harness.Job(project, "three-pods", "small", harness.Pods(3))
	p.submit(large)
	stack := p.expect(stackName, v1alpha1.ConditionWorkloadsBlocked, metav1.ConditionTrue, "")
	if !slices.ContainsFunc(stack.Status.Diagnoses, func(d v1alpha1.Diagnosis) bool { return d.Reason == v1alpha1.ReasonExceedsMaxQuota }) {
		p.T.Errorf("the diagnoses are %+v", stack.Status.Diagnoses)
	}
	p.declare(withQueue("small", "3"))
	p.WaitStarted(large)
	p.WaitStack(stackName, v1alpha1.ConditionWorkloadsBlocked, metav1.ConditionFalse, "")
}
