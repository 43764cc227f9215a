package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WorkloadSummary is what a stack and an AdmissionReport say about Workloads.
type WorkloadSummary struct {
	// workloads counts the unfinished jobs. It is unset until they have been read.
	// +optional
	Workloads *WorkloadCounts `json:"workloads,omitempty"`

	// diagnoses are groups of like jobs that wait for one cause: Blocked, then Held, then Waiting, and within
	// each the largest first. If not all fit, the namespaces share the room.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	Diagnoses []Diagnosis `json:"diagnoses,omitempty"`

	// omittedDiagnoses counts the groups that did not fit.
	// +optional
	OmittedDiagnoses int32 `json:"omittedDiagnoses,omitempty"`
}

// WorkloadCounts counts unfinished jobs.
type WorkloadCounts struct {
	// pending jobs wait for admission, whatever their outlook. Those that have no Workload yet are included.
	// +required
	Pending int32 `json:"pending"`

	// blocked jobs will not start until a person acts.
	// +required
	Blocked int32 `json:"blocked"`

	// admitted jobs hold quota and have passed their checks.
	// +required
	Admitted int32 `json:"admitted"`
}

// Diagnosis is a group of like jobs that wait for one cause.
type Diagnosis struct {
	// reason names the cause. More may be added.
	// +required
	// +kubebuilder:validation:MaxLength=128
	Reason string `json:"reason"`

	// outlook is Waiting (clears by itself), Blocked (needs a change) or Held (paused on purpose).
	// +required
	Outlook Outlook `json:"outlook"`

	// stage is how far the jobs have come: Submission, Queue, Quota, Checks or Pods.
	// +optional
	Stage Stage `json:"stage,omitempty"`

	// clusterQueue is the queue that the jobs wait in, if they reach one.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	ClusterQueue string `json:"clusterQueue,omitempty"`

	// message gives the cause with its objects and numbers. The wording may change.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	Message string `json:"message"`

	// fix is the least change that would start the jobs.
	// +optional
	Fix *Fix `json:"fix,omitempty"`

	// ownerFix is what the jobs' owner can do instead, if fix is for an admin. Only an AdmissionReport has it.
	// +optional
	OwnerFix *Fix `json:"ownerFix,omitempty"`

	// sizes has the resources in which the jobs differ. The message then gives the numbers of the largest job.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Sizes []SizeRange `json:"sizes,omitempty"`

	// forecast is that of the group's job that is expected to start first.
	// +optional
	Forecast *Forecast `json:"forecast,omitempty"`

	// noForecast says why some or all of the jobs have no forecast, and what would give one. Only an AdmissionReport has it.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	NoForecast string `json:"noForecast,omitempty"`

	// count is the number of jobs in the group.
	// +required
	Count int32 `json:"count"`

	// waitingSince is when the job that has waited longest began to wait.
	// +optional
	WaitingSince metav1.Time `json:"waitingSince,omitzero"`

	// examples are the jobs that have waited longest, as their owners know them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=3
	Examples []ObjectReference `json:"examples,omitempty"`

	// preemptionRefusal is what keeps the jobs from preempting others: Policy, Priority, FairShare, InactiveQueue or
	// NoCandidates. The message has the numbers.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	PreemptionRefusal string `json:"preemptionRefusal,omitempty"`

	// preemptedCount is the number of jobs in the group that wait because they were preempted.
	// +optional
	PreemptedCount int32 `json:"preemptedCount,omitempty"`

	// preempted are those of them that were preempted last.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=3
	Preempted []PreemptedJob `json:"preempted,omitempty"`
}

// MaxSizes bounds Diagnosis.Sizes.
const MaxSizes = 8

// SizeRange is the least and the most that one job of a group asks for, over all its pods.
type SizeRange struct {
	// resource is the name of a resource, or pods for their number.
	// +required
	// +kubebuilder:validation:MaxLength=317
	Resource string `json:"resource"`

	// min is the least that a job asks for.
	// +required
	Min resource.Quantity `json:"min"`

	// max is the most that a job asks for.
	// +required
	Max resource.Quantity `json:"max"`
}

// PreemptedJob is a job that Kueue has evicted to make room for another.
type PreemptedJob struct {
	// job is the job as its owner knows it.
	// +required
	Job ObjectReference `json:"job"`

	// time is when it was preempted.
	// +required
	Time metav1.Time `json:"time"`

	// cause is Kueue's reason, such as InCohortReclamation.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Cause string `json:"cause,omitempty"`

	// by is the job that got the quota, while it holds or awaits it. An AdmissionReport has it only for a job of its own namespace.
	// +optional
	By *ObjectReference `json:"by,omitempty"`

	// message says all this, and how often the job has been preempted. The wording may change.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	Message string `json:"message"`
}

// Outlook says whether a wait ends by itself.
// +kubebuilder:validation:MaxLength=32
type Outlook string

const (
	// OutlookBlocked needs a change.
	OutlookBlocked Outlook = "Blocked"
	// OutlookHeld is paused on purpose.
	OutlookHeld Outlook = "Held"
	// OutlookWaiting clears when other work ends or capacity arrives.
	OutlookWaiting Outlook = "Waiting"
	// OutlookRunning is the answer for a job that runs.
	OutlookRunning Outlook = "Running"
	// OutlookFinished is the answer for a job that has ended.
	OutlookFinished Outlook = "Finished"
)

// Stage says how far a job has come.
// +kubebuilder:validation:MaxLength=32
type Stage string

const (
	// StageSubmission is before Kueue has made a Workload.
	StageSubmission Stage = "Submission"
	// StageQueue is before the Workload competes for quota.
	StageQueue Stage = "Queue"
	// StageQuota is while it competes for quota.
	StageQuota Stage = "Quota"
	// StageChecks is while it holds quota and awaits admission checks.
	StageChecks Stage = "Checks"
	// StagePods is after admission.
	StagePods Stage = "Pods"
)

// Fix is a change that would start a job. Nothing applies one by itself.
type Fix struct {
	// actor is who can make the change: the job's Owner or the cluster's Admin.
	// +required
	Actor Actor `json:"actor"`

	// summary says what to change.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	Summary string `json:"summary"`

	// patch makes the change, where one patch can.
	// +optional
	Patch *Patch `json:"patch,omitempty"`
}

// Actor is who can apply a fix.
// +kubebuilder:validation:MaxLength=32
type Actor string

const (
	// ActorOwner has rights in the job's namespace.
	ActorOwner Actor = "Owner"
	// ActorAdmin keeps the cluster and its queues.
	ActorAdmin Actor = "Admin"
)

// Patch holds the arguments of one kubectl patch.
type Patch struct {
	// target is the object to patch.
	// +required
	Target ObjectReference `json:"target"`

	// type is the value of --type: json or merge.
	// +required
	// +kubebuilder:validation:MaxLength=32
	Type string `json:"type"`

	// body is the value of --patch.
	// +required
	// +kubebuilder:validation:MaxLength=4096
	Body string `json:"body"`
}
