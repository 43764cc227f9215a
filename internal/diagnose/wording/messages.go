package wording

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
	"github.com/kueuestack/kueuestack/internal/diagnose/wording/jobstate"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// message words the cause of a reader, with its fixes, the best first.
type message func(r reader) (string, fixes)

type fixes = []v1alpha1.Fix

// says returns a message that needs no more than filling in. Its text and fixes may have {name}, {qualifier} and {text}
// of the cause, {queue} for the ClusterQueue, and {kueue}, which quotes the text as Kueue's if there is any.
func says(text string, with ...v1alpha1.Fix) message {
	return func(r reader) (string, fixes) {
		c := r.cause
		filler := strings.NewReplacer("{name}", c.Name, "{qualifier}", c.Qualifier, "{text}", c.Text, "{kueue}", quoted(c.Text),
			"{queue}", r.member.Class.ClusterQueue, "{eviction}", eviction(c))
		filled := slices.Clone(with)
		for i := range filled {
			filled[i].Summary = filler.Replace(filled[i].Summary)
		}
		return strings.TrimSuffix(filler.Replace(text), ": "), filled
	}
}

const (
	podsRefused = "The job is admitted, but its pods are refused: {text}"
	noReplica   = "Kueue makes a Workload for each pod of a Deployment, and none could be created yet: {text}"
)

var (
	readKueueLog = fix.Admin("Look at the log of Kueue's controller")
	// Setting spec.active is no cure, because the Workload keeps Requeued=False.
	afterKueueGaveUp = fixes{
		fix.Owner("Mend what made Kueue give up, then delete the job's Workload, and Kueue makes a new one. Setting spec.active to true is not enough"),
		fix.Owner("Or submit the job again"),
	}
)

// messages has an entry for each Kind. It is filled by init, because one message quotes another.
var messages map[*diagnose.Kind]message

func init() {
	messages = map[*diagnose.Kind]message{
		diagnose.NotQueued:    reader.notQueued,
		diagnose.RunsUnqueued: reader.notQueued,
		diagnose.UsesExistingCluster: says("The RayJob has a clusterSelector, so Kueue leaves it alone: it runs on a RayCluster that exists already",
			fix.Owner("If it waits, ask about that RayCluster")),
		diagnose.NamespaceNotManaged: reader.notManaged,
		diagnose.IntegrationDisabled: says(`Kueue ignores this kind of job: integrations.frameworks in its configuration lacks "{name}"`,
			fix.Admin(`Add "{name}" to integrations.frameworks in Kueue's configuration (install.config of the stack)`)),
		diagnose.QueueClosed:         reader.queueClosed,
		diagnose.NoPriorityClass:     reader.noPriorityClass,
		diagnose.RefusedByKueue:      ofJob(jobstate.RefusedByKueue),
		diagnose.RefusedByController: ofJob(jobstate.RefusedByController),
		diagnose.PodsMissing:         reader.podsMissing,
		diagnose.PodsDisagree: says("The pods of the group disagree on their queue or on the size of the group",
			fix.Owner("Give every pod the same "+cluster.QueueLabel+" and "+cluster.PodGroupSizeAnnotation)),
		diagnose.AwaitsReplacements: says("Pods of the group have failed or been evicted, and Kueue waits for replacements"),

		diagnose.NoLocalQueue:   reader.noLocalQueue,
		diagnose.NoClusterQueue: reader.noClusterQueue,
		diagnose.QueueTerminating: says("ClusterQueue {queue} is being deleted, and admits nothing more",
			fix.Admin("Create the ClusterQueue again once it is gone"), fix.Owner("Or submit the job to another queue")),
		diagnose.NoFlavor:       reader.noFlavor,
		diagnose.NoTopology:     reader.noTopology,
		diagnose.ChecksInactive: reader.checksInactive,
		diagnose.ChecksRefused: says("ClusterQueue {queue} admits nothing, because of its admission checks{kueue}",
			fix.Admin("Correct admissionChecksStrategy of ClusterQueue {queue}")),
		diagnose.CohortCycle:          reader.cohortCycle,
		diagnose.NamespaceNotSelected: reader.notSelected,
		diagnose.InvalidRequests:      reader.invalidRequests,
		diagnose.LocalQueueStopped:    reader.localQueueStopped,
		diagnose.ClusterQueueStopped:  reader.clusterQueueStopped,
		diagnose.Gated:                reader.gated,
		diagnose.OnHold:               says("The job is on hold, as one with no replicas is"),
		diagnose.PreemptionGated:      says("The job needs to preempt, and a closed gate in its spec.preemptionGates forbids that"),
		diagnose.Deactivated:          reader.deactivated,
		diagnose.DeactivatedByKueue:   orByCheck(reader.deactivatedByKueue),
		diagnose.NotRequeued:          says("Kueue deactivated the Workload ({name}), and does not queue it again although spec.active is true", afterKueueGaveUp...),
		diagnose.Backoff:              orByCheck(reader.backoff),
		diagnose.Evicting:             says("Kueue evicted the job ({eviction}), and will queue it again once its pods have stopped"),
		diagnose.EvictionOverdue:      reader.evictionOverdue,

		diagnose.NotCovered:         reader.notCovered,
		diagnose.NoMatchingFlavor:   orAnnotated(diagnose.Ever, reader.noMatchingFlavor),
		diagnose.NoSingleTopology:   reader.noSingleTopology,
		diagnose.TopologyTooSmall:   reader.topologyTooSmall,
		diagnose.TopologyHasNoNodes: reader.topologyTooSmall,
		diagnose.TooLarge:           orAnnotated(diagnose.Ever, reader.tooLarge),
		diagnose.RolloutLacksQuota:  reader.deadlock,
		diagnose.RolloutLacksRoom:   reader.deadlock,
		diagnose.SurgeNotQueued:     ofJob(jobstate.SurgeNotQueued),
		diagnose.AwaitsVictims:      reader.awaitsVictims,
		diagnose.AwaitsPodsReady:    reader.awaitsPodsReady,
		diagnose.BehindHead:         reader.behindHead,
		diagnose.BehindBlockedHead:  reader.behindHead,
		diagnose.BehindSiblingHead:  reader.behindSiblingHead,
		diagnose.BehindSkippedJob:   reader.behindSkippedJob,
		diagnose.RoomKept:           reader.roomKept,
		diagnose.QuotaLentOut:       reader.quotaLentOut,
		diagnose.AtBorrowingLimit:   func(r reader) (string, fixes) { return r.atLimit(quota.BorrowingLimit) },
		diagnose.AtLendingLimit:     func(r reader) (string, fixes) { return r.atLimit(quota.LendingLimit) },
		diagnose.QuotaInUse:         orAnnotated(diagnose.Now, reader.quotaInUse),
		diagnose.AwaitsHandover:     reader.awaitsHandover,
		diagnose.NoNodes:            reader.noNodes,
		diagnose.NoRoom:             reader.noRoom,
		diagnose.NotRetried:         reader.notRetried,
		diagnose.TopologyPending:    reader.topologyPending,
		diagnose.Fits:               says("The job fits in ClusterQueue {queue}, and Kueue has yet to admit it"),
		diagnose.AdmissionPending:   says("The job holds quota and has passed its checks, and Kueue has yet to admit it"),
		diagnose.WorkloadPending:    says("Kueue has yet to make a Workload for the job"),

		diagnose.CheckPending: reader.checkPending,

		diagnose.StillSuspended: says("Kueue admitted the job, but it is still suspended: something refuses or undoes the change to spec.suspend",
			fix.Admin("Look in Kueue's log for the refusal, and for an admission policy, webhook or GitOps tool that guards spec.suspend")),
		diagnose.StillGated: says("Kueue admitted the job, but its pods still have the scheduling gate "+cluster.AdmissionSchedulingGate+": something refuses Kueue's change to the Pods",
			fix.Admin("Look in Kueue's log for the refusal, and for an admission policy or webhook that guards updates of Pods")),
		diagnose.FailedToStart: says("Kueue admitted the job, could not resume it, and has given up{kueue}",
			fix.Owner("Submit the job again without what conflicts, such as a nodeSelector that an admission check also sets")),
		diagnose.PodsRefused:           says(podsRefused, fix.Admin("If this lasts, look at what refuses the pods")),
		diagnose.ResourceQuotaFull:     says(podsRefused, fix.Admin("Wait for other pods of the namespace to end, or raise that ResourceQuota")),
		diagnose.ResourceQuotaTooSmall: says(podsRefused, fix.Admin("Raise that ResourceQuota, or submit the job with smaller pods")),
		diagnose.ResourceQuotaUnmet:    says(podsRefused, fix.Owner("Submit the job again with the requests and limits that the ResourceQuota demands")),
		diagnose.NoServiceAccount:      says(podsRefused, fix.Owner("Create that ServiceAccount")),
		diagnose.PodSecurityUnmet:      says(podsRefused, fix.Owner("Submit the job again with a securityContext that meets the namespace's Pod Security level")),
		diagnose.NoRuntimeClass:        says(podsRefused, fix.Admin("Create that RuntimeClass, or submit the job without it")),
		diagnose.NoPodPriorityClass:    says(podsRefused, fix.Admin("Create that PriorityClass, or submit the job without it")),
		diagnose.OutsideLimitRange:     says(podsRefused, fix.Owner("Submit the job again within the namespace's LimitRange")),
		diagnose.DeniedByPolicy:        says(podsRefused, fix.Owner("Submit the job again in a form that the policy allows")),
		diagnose.RuntimeClassClash:     reader.runtimeClassClash,
		diagnose.NoReplicaYet:          says(noReplica, fix.Owner("If this lasts, run kubectl describe on the Deployment and its ReplicaSet")),
		diagnose.ReplicasRefused:       says(noReplica, fix.Owner("Change the pod template so that the pods are accepted, or ask an admin to lift what refuses them")),
		diagnose.PodsUnschedulable:     reader.podsUnschedulable,
		diagnose.PodsContradict:        reader.podsUnschedulable,
		diagnose.NoScaleUp:             reader.podsUnschedulable,
		diagnose.NodesFailed:           reader.nodesFailed,
		diagnose.PodsNotReady:          says("The job is admitted, but its pods are not ready: {text}", fix.Owner("If this lasts, run kubectl describe on the job's pods")),
		diagnose.SlicesUneven:          reader.slicesUneven,
		diagnose.NotResumed:            says("The job is admitted, and Kueue has yet to resume it"),

		diagnose.KueueDown:          reader.kueueDown,
		diagnose.KueueNotInstalled:  says("Kueue is not installed: the cluster does not serve its API"),
		diagnose.Forbidden:          says("The cause cannot be worked out without the right to list {name}", fix.Admin("Grant list on {name}")),
		diagnose.NoPrebuiltWorkload: says("The job names the prebuilt Workload {name}, which does not exist", readKueueLog),
		diagnose.NoWorkload: says("Kueue has made no Workload for the job. It may be backing off after an error, or a webhook or ResourceQuota may refuse the Workload",
			readKueueLog),
		diagnose.VariantParent:    says("Kueue queues a variant of this Workload for each flavor: ask about those"),
		diagnose.DevicesRefused:   says("Kueue refuses the job's device claims{kueue}", readKueueLog),
		diagnose.ChecksMayRecover: reader.checksMayRecover,
		diagnose.MaybeNotCovered:  reader.maybeNotCovered,
		diagnose.OtherFlavorsFit:  reader.otherFlavorsFit,
		diagnose.AssignmentHalts: says("The job fits, but pod set {name} asks for no resource that the queue covers, "+
			"and Kueue then gives the pod sets after it no quota; have it request one, such as cpu{kueue}", readKueueLog),
		diagnose.PinnedToFlavor: says("An elastic job can grow only in the flavor that it has{kueue}", readKueueLog),
		diagnose.MayLackDevices: says("The job may claim devices through DRA, which only Kueue can count{kueue}", readKueueLog),
		diagnose.RoomUnknown:    reader.roomUnknown,
		diagnose.NotDiagnosed:   says("The Workload is newer than this diagnosis"),
		diagnose.PodsNotSeen: says("The job is admitted, and its pods may well run. That cannot be seen without the right to list pods",
			fix.Admin("Grant list on pods, or turn on waitForPodsReady in Kueue's configuration")),

		diagnose.Running:          orOnWorker(says("The job is admitted to ClusterQueue {name}, and no pod of it was found waiting")),
		diagnose.WorkloadFinished: says("The job has ended ({name}): {text}"),
		diagnose.JobFinished:      says("The job has ended"),
	}
}

func quoted(kueueText string) string {
	if kueueText == "" {
		return ""
	}
	return ". Kueue says: " + kueueText
}

func (r reader) deactivatedByKueue() (string, fixes) {
	if r.cause.Name == admissible.DeactivatedByKueue+kueue.WorkloadMaximumExecutionTimeExceeded {
		return "The job has reached its time limit, so Kueue stopped it and deactivated its Workload",
			fixes{fix.Owner("Submit the job again. If it needs more time, raise its label kueue.x-k8s.io/max-exec-time-seconds")}
	}
	return says("Kueue deactivated the Workload ({eviction})", afterKueueGaveUp...)(r)
}

func eviction(c *diagnose.Cause) string {
	return strings.TrimSuffix(cmp.Or(c.Name, "cause not recorded")+": "+c.Text, ": ")
}

func amountOf(amount cluster.Amount, name corev1.ResourceName) string {
	return amount.Format(name) + " " + string(name)
}

func sortedNames[V any](byName map[string]V) []string { return slices.Sorted(maps.Keys(byName)) }

// nearest returns the name most like the wanted one, and whether it is close enough to be a typo.
func nearest(wanted string, names []string) (name string, typo bool) {
	at, edits := prose.Nearest(wanted, names, math.MaxInt)
	if at < 0 {
		return "", false
	}
	return names[at], edits <= min(2, len(wanted)/2)
}
