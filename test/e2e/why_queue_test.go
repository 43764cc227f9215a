package e2e

import (
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/harness"
)

const (
	onlyAFlavor = "\nflavors: [{name: $standard}]"

	// queueWithoutLocalQueues serves another namespace only.
	queueWithoutLocalQueues = onlyAFlavor + `
queues:
- name: $main
  quotas: [{flavor: $standard, nominalQuota: {cpu: 2}}]
  namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [$elsewhere]}]}`

	batchLocalQueue = `
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: batch, namespace: $ns}
spec: {clusterQueue: $main}`

	uncontrolledCheck = `
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: $capacity}
spec: {controllerName: example.com/capacity}`

	checkedQueue = smallQueue + "  admissionChecksStrategy: {admissionChecks: [{name: $capacity}]}"
)

func TestWhyAJobReachesNoQueue(t *testing.T) {
	testCauses(t, map[string]cause{
		"mistyped LocalQueue": {
			arrange: func(s *scene) *batchv1.Job { return s.submit("job", "bacth") },
			want:    isBlocked(v1alpha1.ReasonLocalQueueNotFound, "bacth", "batch").whileKueueSays("doesn't exist"),
			patches: "Job",
		},
		"the stack's queue has no LocalQueue here": {
			spec:    strings.ReplaceAll(smallQueue, "{namespace: $ns, name: batch}", "{namespace: $elsewhere}"),
			objects: "{apiVersion: v1, kind: Namespace, metadata: {name: $elsewhere}}",
			arrange: func(s *scene) *batchv1.Job { return s.submit("job", "$main") },
			want:    isBlocked(v1alpha1.ReasonLocalQueueNotFound, "$main").whileKueueSays("doesn't exist"),
			patches: "KueueStack",
		},
		"missing ClusterQueue": {
			objects: batchLocalQueue,
			spec:    strings.ReplaceAll(queueWithoutLocalQueues, "$main", "$mian"),
			arrange: submitting(),
			want:    isBlocked(v1alpha1.ReasonClusterQueueNotFound, "$main", "$mian").whileKueueSays("doesn't exist"),
		},
		"namespace lacks a label": {
			spec:    smallQueue + "  namespaceSelector: {matchLabels: {team: $ml}}",
			arrange: submitting(),
			want:    isBlocked(v1alpha1.ReasonNamespaceNotSelected, "team=$ml", "no label team").whileKueueSays("doesn't match ClusterQueue selector"),
			patches: "Namespace",
		},
		"namespace is not among those named": {
			objects: batchLocalQueue,
			spec:    queueWithoutLocalQueues,
			arrange: submitting(),
			want:    isBlocked(v1alpha1.ReasonNamespaceNotSelected, "$elsewhere").whileKueueSays("doesn't match ClusterQueue selector"),
			patches: "ClusterQueue",
		},
		"ClusterQueue has no namespaceSelector": {
			objects: batchLocalQueue + `
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: $main}
spec:
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: $standard, resources: [{name: cpu, nominalQuota: 2}]}]}]`,
			spec:    onlyAFlavor,
			arrange: submitting(),
			want:    isBlocked(v1alpha1.ReasonNamespaceNotSelected, "selects no namespace").whileKueueSays("doesn't match ClusterQueue selector"),
			patches: "ClusterQueue", plain: true,
		},
		"requests above a LimitRange": {
			objects: `{apiVersion: v1, kind: LimitRange, metadata: {name: modest, namespace: $ns}, spec: {limits: [{type: Pod, max: {cpu: 500m}}]}}`,
			arrange: submitting(),
			want:    isBlocked(v1alpha1.ReasonInvalidRequests, "LimitRange modest", "500m").whileKueueSays("LimitRange"),
		},
	})
}

func TestWhyAQueueIsInactive(t *testing.T) {
	const twoFlavors = `
queues:
- name: $main
  quotas: [{flavor: $standard, nominalQuota: {cpu: 2}}, {flavor: $reserved-capacity, nominalQuota: {cpu: 2}}]
  localQueues: [{namespace: $ns, name: batch}]`
	testCauses(t, map[string]cause{
		"mistyped flavor": {
			spec:    strings.ReplaceAll(smallQueue, "flavor: $standard", "flavor: $stadnard"),
			arrange: submitting(),
			want:    isBlocked(v1alpha1.ReasonFlavorNotFound, "$stadnard").whileKueueSays("inactive"),
			patches: "ClusterQueue",
		},
		"one of two flavors is missing": {
			spec:    onlyAFlavor + twoFlavors,
			arrange: submitting(),
			want:    isBlocked(v1alpha1.ReasonFlavorNotFound, "$reserved-capacity").whileKueueSays("inactive"),
			patches: "ClusterQueue",
		},
		"the stack declares no flavor": {
			spec:    strings.ReplaceAll(strings.TrimPrefix(smallQueue, onlyAFlavor), "$standard", "$undeclared-flavor"),
			arrange: submitting(),
			want:    isBlocked(v1alpha1.ReasonFlavorNotFound, "$undeclared-flavor").whileKueueSays("inactive"),
			patches: "KueueStack",
		},
		"missing Topology": {
			spec:    "\nflavors: [{name: $standard}, {name: $reserved-capacity, nodeLabels: {pool: $racked}, topologyName: $racks}]" + twoFlavors,
			arrange: submitting(),
			want:    isBlocked(v1alpha1.ReasonTopologyNotFound, "$reserved-capacity", "$racks").whileKueueSays("inactive"),
			patches: "ClusterQueue",
		},
		"missing AdmissionCheck": {
			spec:    checkedQueue,
			arrange: submitting(),
			want:    isBlocked(v1alpha1.ReasonAdmissionCheckInactive, "$capacity").whileKueueSays("inactive"),
			patches: "ClusterQueue",
		},
		"AdmissionCheck has no controller": {
			objects: uncontrolledCheck,
			spec:    checkedQueue,
			arrange: submitting(),
			want:    isBlocked(v1alpha1.ReasonAdmissionCheckInactive, "$capacity", "example.com/capacity").whileKueueSays("inactive"),
			patches: "ClusterQueue",
		},
		"cohorts form a cycle": {
			objects: `{apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: $team}, spec: {parentName: $org}}`,
			spec:    smallQueue + "  cohortName: $team\n  stopPolicy: Hold",
			// The cycle comes once Kueue has read the queue, since it crashes on a queue that it first sees under one.
			arrange: func(s *scene) *batchv1.Job {
				job := s.submit("job", "batch")
				s.expect("job/job", isHeld(v1alpha1.ReasonClusterQueueStopped).whileKueueSays("inactive"))
				s.apply(`{apiVersion: kueue.x-k8s.io/v1beta2, kind: Cohort, metadata: {name: $org}, spec: {parentName: $team}}`)
				s.expect("job/job", isBlocked(v1alpha1.ReasonCohortCycle))
				s.MustKubectl("patch", "clusterqueue", s.expand("$main"), "--type=merge", "--patch", `{"spec": {"stopPolicy": "None"}}`)
				s.MustKubectl("wait", "clusterqueue", s.expand("$main"), "--for=condition=Active", "--timeout=1m")
				return job
			},
			want:    isBlocked(v1alpha1.ReasonCohortCycle, "$team", "$org"),
			patches: "Cohort", plain: true,
		},
	})
}

func TestWhyAJobIsHeld(t *testing.T) {
	testCauses(t, map[string]cause{
		"LocalQueue is stopped": {
			spec:    strings.ReplaceAll(smallQueue, "name: batch", "name: batch, stopPolicy: Hold"),
			arrange: submitting(),
			want:    isHeld(v1alpha1.ReasonLocalQueueStopped, "batch", "Hold").whileKueueSays("LocalQueue"),
			patches: "LocalQueue",
		},
		"ClusterQueue is stopped": {
			spec:    smallQueue + "  stopPolicy: HoldAndDrain",
			arrange: submitting(),
			want:    isHeld(v1alpha1.ReasonClusterQueueStopped, "$main", "HoldAndDrain").whileKueueSays("ClusterQueue"),
			patches: "ClusterQueue",
		},
		"admission is gated": {
			recent:  true,
			arrange: submitting(harness.Annotation("kueue.x-k8s.io/admission-gated-by", "example.com/budget")),
			want:    isHeld(v1alpha1.ReasonAdmissionGated, "example.com/budget").whileKueueSays("gated"),
			patches: "Job",
		},
		"its owner deactivated it": {
			arrange: func(s *scene) *batchv1.Job {
				job := s.start("job", "batch")
				workload := s.WorkloadOf(job)
				s.Update(workload, func() { workload.Spec.Active = new(false) })
				s.waitSuspended(job)
				return job
			},
			want:    isHeld(v1alpha1.ReasonDeactivated, "spec.active").whileKueueSays("deactivated"),
			patches: "Workload",
		},
	})
}
