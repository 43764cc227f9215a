package diagnose

import (
	"slices"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/nodefit"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
)

// The kinds of cause. Package wording has a message for each. Blocked leads Held, and Held leads Waiting. Within an
// outlook, the kind whose reason is declared earlier leads.
var (
	NotQueued           = reason(v1alpha1.ReasonNotQueued, v1alpha1.StageSubmission, answer.HopJob).blocked(owner)
	RunsUnqueued        = NotQueued.blocked(owner)
	UsesExistingCluster = NotQueued.blocked(owner)
	NamespaceNotManaged = reason(v1alpha1.ReasonNamespaceNotManaged, v1alpha1.StageSubmission, answer.HopJob).blocked(admin)
	IntegrationDisabled = reason(v1alpha1.ReasonIntegrationDisabled, v1alpha1.StageSubmission, answer.HopJob).blocked(admin)
	QueueClosed         = reason(v1alpha1.ReasonQueueClosed, v1alpha1.StageSubmission, answer.HopJob).blocked(owner)
	NoPriorityClass     = reason(v1alpha1.ReasonPriorityClassNotFound, v1alpha1.StageSubmission, answer.HopJob).blocked(owner)
	RefusedByKueue      = reason(v1alpha1.ReasonJobRefused, v1alpha1.StageSubmission, answer.HopJob).blocked(owner)
	RefusedByController = RefusedByKueue.blocked(owner)
	PodsMissing         = reason(v1alpha1.ReasonPodGroupIncomplete, v1alpha1.StageSubmission, answer.HopJob)
	PodsDisagree        = PodsMissing.waiting()
	AwaitsReplacements  = PodsMissing.waiting()

	NoLocalQueue         = reason(v1alpha1.ReasonLocalQueueNotFound, v1alpha1.StageQueue, answer.HopLocalQueue).blocked(owner)
	NoClusterQueue       = reason(v1alpha1.ReasonClusterQueueNotFound, v1alpha1.StageQueue, answer.HopClusterQueue).blocked(admin)
	QueueTerminating     = NoClusterQueue.blocked(admin)
	NoFlavor             = reason(v1alpha1.ReasonFlavorNotFound, v1alpha1.StageQueue, answer.HopClusterQueue).blocked(admin)
	NoTopology           = reason(v1alpha1.ReasonTopologyNotFound, v1alpha1.StageQueue, answer.HopClusterQueue).blocked(admin)
	ChecksInactive       = reason(v1alpha1.ReasonAdmissionCheckInactive, v1alpha1.StageQueue, answer.HopClusterQueue).blocked(admin)
	ChecksRefused        = ChecksInactive.blocked(admin)
	CohortCycle          = reason(v1alpha1.ReasonCohortCycle, v1alpha1.StageQueue, answer.HopCohort).blocked(admin)
	NamespaceNotSelected = reason(v1alpha1.ReasonNamespaceNotSelected, v1alpha1.StageQueue, answer.HopClusterQueue).blocked(admin)
	InvalidRequests      = reason(v1alpha1.ReasonInvalidRequests, v1alpha1.StageQueue, answer.HopWorkload).blocked(owner)
	LocalQueueStopped    = reason(v1alpha1.ReasonLocalQueueStopped, v1alpha1.StageQueue, answer.HopLocalQueue).held(admin)
	ClusterQueueStopped  = reason(v1alpha1.ReasonClusterQueueStopped, v1alpha1.StageQueue, answer.HopClusterQueue).held(admin)
	Gated                = reason(v1alpha1.ReasonAdmissionGated, v1alpha1.StageQueue, answer.HopWorkload).held(owner)
	OnHold               = Gated.held(owner)
	PreemptionGated      = Gated.held(admin)
	Deactivated          = reason(v1alpha1.ReasonDeactivated, v1alpha1.StageQueue, answer.HopWorkload).held(owner)
	DeactivatedByKueue   = Deactivated.blocked(owner)
	NotRequeued          = Deactivated.blocked(owner)
	Backoff              = reason(v1alpha1.ReasonRequeueBackoff, v1alpha1.StageQueue, answer.HopWorkload)
	Evicting             = Backoff.waiting()
	EvictionOverdue      = Backoff.waiting()

	NotCovered       = reason(v1alpha1.ReasonResourceNotCovered, v1alpha1.StageQuota, answer.HopClusterQueue).blocked(admin)
	NoMatchingFlavor = reason(v1alpha1.ReasonNoMatchingFlavor, v1alpha1.StageQuota, answer.HopFlavor).blocked(owner)
	NoSingleTopology = NoMatchingFlavor.blocked(owner)
	// More quota would not start such a job, so this leads TooLarge.
	TopologyTooSmall   = reason(v1alpha1.ReasonTopologyTooSmall, v1alpha1.StageQuota, answer.HopFlavor).blocked(owner)
	TopologyHasNoNodes = TopologyTooSmall.blocked(admin)
	TooLarge           = reason(v1alpha1.ReasonExceedsMaxQuota, v1alpha1.StageQuota, answer.HopFlavor).blocked(admin)
	RolloutLacksQuota  = reason(v1alpha1.ReasonRolloutDeadlock, v1alpha1.StageQuota, answer.HopFlavor).blocked(owner)
	RolloutLacksRoom   = RolloutLacksQuota.blocked(owner)
	SurgeNotQueued     = RolloutLacksQuota.blocked(owner)
	AwaitsVictims      = reason(v1alpha1.ReasonWaitingForPreemptedWorkloads, v1alpha1.StageQuota, answer.HopFlavor)
	AwaitsPodsReady    = reason(v1alpha1.ReasonWaitingForPodsReady, v1alpha1.StageQuota, answer.HopClusterQueue)
	BehindHead         = reason(v1alpha1.ReasonBehindQueueHead, v1alpha1.StageQuota, answer.HopClusterQueue)
	BehindBlockedHead  = BehindHead.blocked(admin)
	BehindSiblingHead  = BehindHead.waiting()
	BehindSkippedJob   = BehindHead.waiting()
	RoomKept           = BehindHead.waiting()
	QuotaLentOut       = reason(v1alpha1.ReasonQuotaLentOut, v1alpha1.StageQuota, answer.HopFlavor)
	AtBorrowingLimit   = reason(v1alpha1.ReasonBorrowingLimitReached, v1alpha1.StageQuota, answer.HopFlavor)
	AtLendingLimit     = reason(v1alpha1.ReasonLendingLimitReached, v1alpha1.StageQuota, answer.HopFlavor)
	QuotaInUse         = reason(v1alpha1.ReasonWaitingForQuota, v1alpha1.StageQuota, answer.HopFlavor)
	AwaitsHandover     = QuotaInUse.waiting()
	NoNodes            = reason(v1alpha1.ReasonTopologyPlacementFailed, v1alpha1.StageQuota, answer.HopFlavor)
	NoRoom             = NoNodes.waiting()
	NotRetried         = NoNodes.waiting()
	TopologyPending    = NoNodes.waiting()
	Fits               = reason(v1alpha1.ReasonPendingEvaluation, v1alpha1.StageQuota, answer.HopWorkload)
	AdmissionPending   = Fits.waiting()
	WorkloadPending    = Fits.waiting()

	CheckPending = reason(v1alpha1.ReasonAdmissionCheckPending, v1alpha1.StageChecks, answer.HopWorkload)

	StillSuspended        = reason(v1alpha1.ReasonAdmittedButSuspended, v1alpha1.StagePods, answer.HopJob).blocked(admin)
	StillGated            = StillSuspended.blocked(admin)
	FailedToStart         = StillSuspended.blocked(owner)
	PodsRefused           = reason(v1alpha1.ReasonPodsNotCreated, v1alpha1.StagePods, answer.HopPods)
	ResourceQuotaFull     = PodsRefused.waiting()
	ResourceQuotaTooSmall = PodsRefused.blocked(admin)
	ResourceQuotaUnmet    = PodsRefused.blocked(owner)
	NoServiceAccount      = PodsRefused.blocked(owner)
	PodSecurityUnmet      = PodsRefused.blocked(owner)
	NoRuntimeClass        = PodsRefused.blocked(admin)
	NoPodPriorityClass    = PodsRefused.blocked(admin)
	OutsideLimitRange     = PodsRefused.blocked(owner)
	DeniedByPolicy        = PodsRefused.blocked(owner)
	RuntimeClassClash     = PodsRefused.blocked(owner)
	NoReplicaYet          = PodsRefused.waiting()
	ReplicasRefused       = PodsRefused.blocked(owner)
	PodsUnschedulable     = reason(v1alpha1.ReasonPodsUnschedulable, v1alpha1.StagePods, answer.HopPods)
	PodsContradict        = PodsUnschedulable.blocked(owner)
	NoScaleUp             = PodsUnschedulable.blocked(admin)
	NodesFailed           = PodsUnschedulable.waiting()
	PodsNotReady          = reason(v1alpha1.ReasonPodsNotReady, v1alpha1.StagePods, answer.HopPods)
	SlicesUneven          = PodsNotReady.blocked(owner)
	NotResumed            = PodsNotReady.waiting()

	KueueDown         = reason(v1alpha1.ReasonKueueUnavailable, "", answer.HopWorkload)
	KueueNotInstalled = KueueDown.waiting()
	// All of these have the reason Unknown.
	Forbidden          = reason(v1alpha1.ReasonUnknown, "", answer.HopWorkload)
	NoPrebuiltWorkload = Forbidden.waiting()
	NoWorkload         = Forbidden.waiting()
	VariantParent      = Forbidden.waiting()
	DevicesRefused     = Forbidden.waiting()
	ChecksMayRecover   = Forbidden.waiting()
	MaybeNotCovered    = Forbidden.waiting()
	OtherFlavorsFit    = Forbidden.waiting()
	AssignmentHalts    = Forbidden.waiting()
	PinnedToFlavor     = Forbidden.waiting()
	MayLackDevices     = Forbidden.waiting()
	RoomUnknown        = Forbidden.waiting()
	NotDiagnosed       = Forbidden.waiting()
	PodsNotSeen        = Forbidden.at(v1alpha1.StagePods)

	Running          = reason(v1alpha1.ReasonRunning, v1alpha1.StagePods, "").with(v1alpha1.OutlookRunning, "")
	WorkloadFinished = reason(v1alpha1.ReasonFinished, v1alpha1.StagePods, "").with(v1alpha1.OutlookFinished, "")
	JobFinished      = WorkloadFinished.with(v1alpha1.OutlookFinished, "")
)

const owner, admin = v1alpha1.ActorOwner, v1alpha1.ActorAdmin

// Kind is one way in which a job can wait. Several kinds may share a reason.
type Kind struct {
	Reason  string
	Outlook v1alpha1.Outlook
	// Actor is who must act, where the outlook is Blocked or Held.
	Actor v1alpha1.Actor
	// Hop is where in a trace the cause is marked.
	Hop answer.HopType

	// stage is empty for a reason that can arise at any stage.
	stage v1alpha1.Stage
	rank  int
}

// reasons has the first Kind of each reason, in order of rank.
var reasons []*Kind

// reason declares a reason, and returns a Kind of it whose outlook is Waiting.
func reason(name string, stage v1alpha1.Stage, hop answer.HopType) *Kind {
	reasons = append(reasons, &Kind{name, v1alpha1.OutlookWaiting, "", hop, stage, len(reasons)})
	return reasons[len(reasons)-1]
}

// with returns another Kind of the same reason.
func (k Kind) with(outlook v1alpha1.Outlook, actor v1alpha1.Actor) *Kind {
	k.Outlook, k.Actor = outlook, actor
	return &k
}

func (k Kind) blocked(actor v1alpha1.Actor) *Kind { return k.with(v1alpha1.OutlookBlocked, actor) }
func (k Kind) held(actor v1alpha1.Actor) *Kind    { return k.with(v1alpha1.OutlookHeld, actor) }
func (k Kind) waiting() *Kind                     { return k.with(v1alpha1.OutlookWaiting, "") }

// at returns another Kind of the same reason, which arises at only one stage.
func (k Kind) at(stage v1alpha1.Stage) *Kind {
	k.stage = stage
	return &k
}

// LacksQuota says that the job would fit if other jobs ended.
func (k *Kind) LacksQuota() bool { return k.rank >= QuotaLentOut.rank && k.rank <= QuotaInUse.rank }

// MayPreempt says that the job would fit if it could evict other jobs, for their quota or their room.
func (k *Kind) MayPreempt() bool { return k.LacksQuota() || k == NoRoom }

// Reasons lists every reason that a diagnosis can give.
func Reasons() []string {
	names := make([]string, len(reasons))
	for i, kind := range reasons {
		names[i] = kind.Reason
	}
	return names
}

// precedence puts Deactivated first: an owner who has turned a job off need not hear of any other cause.
func (k *Kind) precedence() int {
	if k == Deactivated {
		return -1
	}
	return Urgency(k.Outlook)*len(reasons) + k.rank
}

// Stage returns the stage of the reason. If the reason can arise at several, the job's own state decides.
func (k *Kind) Stage(workload *cluster.Workload) v1alpha1.Stage {
	switch {
	case workload == nil && k.rank < Running.rank:
		return v1alpha1.StageSubmission
	case k.stage != "" && k.stage != v1alpha1.StageSubmission:
		return k.stage
	case workload.Admitted && k == RefusedByController:
		return v1alpha1.StagePods
	case workload.Admission != nil:
		return v1alpha1.StageChecks
	case k.stage == "":
		return v1alpha1.StageQuota
	}
	return v1alpha1.StageQueue
}

// Cause is a Kind with the facts that set it apart from others of that kind. Jobs whose leading causes are equal form a
// group. A Cause holds no number that moves with usage, so it stays the same while other jobs come and go.
type Cause struct {
	*Kind
	// Requests is set where the message depends on what the job is charged.
	Requests *requests.Info
	// Pods is set where the cause is in what the job's pods ask of a node.
	Pods *nodefit.Pods
	// Job is set where the message tells what the job's own controller reports.
	Job *cluster.Job
	// Replicas is set where the job's other replicas may be in the way.
	Replicas *Replicas
	// Setback is set on the cause that leads.
	Setback Setback
	// Name is what the cause is about: an object, a controller, or the reason of an eviction.
	// Qualifier is its namespace, kind or state.
	Name, Qualifier string
	// Text is what Kueue or another component has said.
	Text string
	// Number is a priority, a Unix time or a number of pods. Count is how many retries or pods were seen.
	Number, Count int64
	// Check is set where an admission check is the cause.
	Check CheckProgress
}

func only(kind *Kind) []Cause { return []Cause{{Kind: kind}} }

func forbidden(kind cluster.Kind) Cause {
	return Cause{Kind: Forbidden, Name: kind.Info().Resource.GroupResource().String()}
}

// KueueIsDown says that its controller is known to have no available pod.
func KueueIsDown(c *cluster.Catalog) bool {
	controller := c.Controller()
	return controller != nil && !controller.Available
}

// Overruled returns the Explanation with the verdict of a source that could read more, and that verdict's hop
// marked. Where the trace stops short of that hop, its last is marked.
func Overruled(e answer.Explanation, verdict answer.Verdict, source answer.Source) answer.Explanation {
	e.Verdict, e.Source, e.OtherCauses, e.Trace = verdict, source, nil, slices.Clone(e.Trace)
	e.Message, e.Preemption, e.Placement = e.History.Lead(verdict.Message), nil, nil
	at, rank := len(e.Trace)-1, slices.Index(Reasons(), verdict.Reason)
	for i := range e.Trace {
		hop := &e.Trace[i]
		if hop.Reason != "" && hop.Type != answer.HopFlavor {
			hop.Verdict = answer.HopPassed
		}
		hop.Reason = ""
		if rank >= 0 && hop.Type == reasons[rank].Hop && hop.Type != answer.HopFlavor {
			at = i
		}
	}
	e.Trace[at].Verdict, e.Trace[at].Reason = answer.HopFailed, verdict.Reason
	return e
}
