package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

var checksPath = specPath.Child("admissionChecks")

// UndeclaredChecks returns the AdmissionCheckNotFound findings that a stack would have in a cluster with no checks.
func UndeclaredChecks(stack *v1alpha1.KueueStack, rendered *queues.Result) []Finding {
	c := newChecker(stack, rendered, true)
	c.missingChecks()
	return c.result()
}

// missingChecks needs the cluster, since a queue may name a check that something else manages.
func (c *checker) missingChecks() {
	if !c.online || !c.live.Knows(cluster.KindAdmissionCheck) {
		return
	}
	checks, reported := overlay(c.live.AdmissionChecks, c.rendered.AdmissionChecks), sets.New[string]()
	for i, queue := range c.stack.Spec.Queues {
		if queue.AdmissionChecksStrategy == nil {
			continue
		}
		for j, rule := range queue.AdmissionChecksStrategy.AdmissionChecks {
			if checks[rule.Name] != nil || reported.Has(rule.Name) {
				continue
			}
			cure := "Declare it under admissionChecks, or correct the name"
			const typos = 2
			if reported.Insert(rule.Name); len(reported) <= v1alpha1.MaxFindings {
				names := slices.Sorted(maps.Keys(checks))
				if at, _ := prose.Nearest(rule.Name, names, typos); at >= 0 {
					cure = fmt.Sprintf("Change the name to %s, or declare %s under admissionChecks", names[at], rule.Name)
				}
			}
			c.warn(v1alpha1.FindingAdmissionCheckNotFound, cluster.KindAdmissionCheck.Reference("", rule.Name),
				queuesPath.Index(i).Child("admissionChecksStrategy", "admissionChecks").Index(j),
				fmt.Sprintf("Neither the stack nor the cluster has admission check %s, and a queue that lists it admits nothing, on any flavor", rule.Name), cure)
		}
	}
}

// inactiveChecks passes over a check that is yet to be created, unless it is known that it could not work.
func (c *checker) inactiveChecks() {
	for i, check := range c.rendered.AdmissionChecks {
		live, ref, path := c.live.AdmissionChecks[check.Name], queues.RefOf(check), checksPath.Index(i)
		provisions := check.Spec.ControllerName == kueue.ProvisioningRequestControllerName
		if provisions && c.live.Unread[cluster.KindProvisioningRequest] == cluster.NotServed {
			c.warn(v1alpha1.FindingProvisioningRequestAPIMissing, ref, path,
				fmt.Sprintf("The cluster does not serve ProvisioningRequests (autoscaling.x-k8s.io/v1), so no job can pass admission check %s", check.Name),
				"Turn on ProvisioningRequests in the cluster's autoscaler, and then restart Kueue, which looks for that API only when it starts")
			continue
		}
		if live == nil || meta.IsStatusConditionTrue(live.Status.Conditions, kueue.AdmissionCheckActive) {
			continue
		}
		why, cure := fmt.Sprintf("controller %s has not looked at it", live.Spec.ControllerName), "Start that controller, or declare a check with the right controller"
		if provisions {
			cure = "If this lasts, restart Kueue, which looks for the ProvisioningRequest API only when it starts"
		}
		if active := meta.FindStatusCondition(live.Status.Conditions, kueue.AdmissionCheckActive); active != nil {
			why, cure = cmp.Or(active.Message, active.Reason), "Correct what its controller reports"
		}
		c.warn(v1alpha1.FindingAdmissionCheckNotActive, ref, path,
			fmt.Sprintf("Admission check %s is not active, and a queue that lists it admits nothing: %s", check.Name, why), cure)
	}
}

// inactiveWorkers reports each cluster once, at the first entry that names it.
func (c *checker) inactiveWorkers() {
	if !c.online || !c.live.Knows(cluster.KindMultiKueueCluster) {
		return
	}
	workers, seen := overlay(c.live.MultiKueueClusters, c.rendered.MultiKueueClusters), sets.New[string]()
	for i, check := range c.stack.Spec.AdmissionChecks {
		if check.MultiKueue == nil {
			continue
		}
		for j, entry := range check.MultiKueue.Clusters {
			if !seen.Has(entry.Name) {
				seen.Insert(entry.Name)
				c.inactiveWorker(entry.Name, workers[entry.Name], checksPath.Index(i).Child("multiKueue", "clusters").Index(j))
			}
		}
	}
}

func (c *checker) inactiveWorker(name string, worker *kueue.MultiKueueCluster, path *field.Path) {
	ref, live := cluster.KindMultiKueueCluster.Reference("", name), c.live.MultiKueueClusters[name]
	if worker == nil {
		c.warn(v1alpha1.FindingWorkerClusterNotActive, ref, path,
			fmt.Sprintf("Neither the stack nor the cluster has MultiKueueCluster %s, so no job is sent there", name), "Give the entry a kubeConfigSecret, or correct the name")
	}
	if live == nil {
		return
	}
	// Kueue's message can quote the kubeconfig, and a stack's status has more readers than that Secret.
	if active := meta.FindStatusCondition(live.Status.Conditions, kueue.MultiKueueClusterActive); active != nil && active.Status == metav1.ConditionFalse {
		c.warn(v1alpha1.FindingWorkerClusterNotActive, ref, path,
			fmt.Sprintf("Kueue is not connected to worker cluster %s (%s), so no job is sent there", name, active.Reason),
			fmt.Sprintf("Read the error with 'kubectl describe multikueuecluster %s'. Check that the worker is up, and that its credentials are in Kueue's namespace", name))
	}
}

// unusedChecks takes a stack with no queues to declare its checks for other stacks, unless the cluster shows otherwise.
func (c *checker) unusedChecks() {
	if len(c.rendered.AdmissionChecks) == 0 || (!c.online && len(c.stack.Spec.Queues) == 0) || !c.live.Knows(cluster.KindClusterQueue) {
		return
	}
	used := sets.New[string]()
	for name, queue := range c.clusterQueues() {
		if live := c.live.ClusterQueues[name]; live != nil {
			queue = queues.AppliedOver(queue, live).(*kueue.ClusterQueue)
		}
		for _, rule := range admissible.Checks(queue) {
			used.Insert(string(rule.Name))
		}
	}
	for i, check := range c.rendered.AdmissionChecks {
		if !used.Has(check.Name) {
			c.warn(v1alpha1.FindingAdmissionCheckUnused, queues.RefOf(check), checksPath.Index(i),
				fmt.Sprintf("No queue lists admission check %s, so no job has to pass it", check.Name),
				"List it under admissionChecksStrategy of a queue, or remove it")
		}
	}
}
