// Package answer has the types of an answer about one job, as `why -o json` prints it. It works nothing out.
package answer

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// Explanation is the whole answer for one job. Its JSON keys are a public contract.
// Explanations of equivalent jobs share slices, so treat them as read-only.
type Explanation struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Workload  string `json:"workload,omitempty"`

	Verdict      `json:",inline"`
	WaitingSince metav1.Time `json:"waitingSince,omitzero"`
	Outcome      Outcome     `json:"outcome,omitempty"`

	// Replicas is set for a job that has several Workloads. The rest of the answer is about the one named above.
	Replicas *Replicas `json:"replicas,omitempty"`

	// Placement is set where nodes are in the job's way.
	Placement  *Placement  `json:"placement,omitempty"`
	Preemption *Preemption `json:"preemption,omitempty"`
	// Forecast says when a job whose outlook is Waiting is expected to start. If nothing tells, NoForecast says why.
	Forecast   *v1alpha1.Forecast `json:"forecast,omitempty"`
	NoForecast string             `json:"noForecast,omitempty"`
	// History is nil for a job that was never evicted.
	History *History `json:"history,omitempty"`
	// Checks and Workers are set for a job that has reached its admission checks.
	Checks  []Check  `json:"checks,omitempty"`
	Workers []Worker `json:"workers,omitempty"`

	Trace []Hop `json:"trace,omitempty"`
	// Holders has at most MaxHolders entries, the most useful first.
	Holders        []Holder  `json:"holders,omitempty"`
	OmittedHolders int       `json:"omittedHolders,omitempty"`
	Position       *Position `json:"position,omitempty"`
	OtherCauses    []Verdict `json:"otherCauses,omitempty"`
	KueueMessage   string    `json:"kueueMessage,omitempty"`

	Source Source `json:"source"`
	// Report is set if the answer comes from the operator, or should have.
	Report *ReportAge `json:"report,omitempty"`
	// Incomplete says what could not be read.
	Incomplete []string `json:"incomplete,omitempty"`
}

// NoRightToRead starts each note of Explanation.Incomplete that names something forbidden.
const NoRightToRead = "no right to read "

// NoteUnreadable is the Note of a hop whose object the user may not read.
const NoteUnreadable = "cannot be read"

// MaxHolders bounds Explanation.Holders.
const MaxHolders = 10

// Verdict is one cause, worded.
type Verdict struct {
	Stage   v1alpha1.Stage   `json:"stage"`
	Reason  string           `json:"reason"`
	Outlook v1alpha1.Outlook `json:"outlook"`
	Message string           `json:"message"`
	// Fixes are alternatives, the best first.
	Fixes []v1alpha1.Fix `json:"fixes,omitempty"`
}

// Outcome is how a finished job has ended.
type Outcome string

// Values of Outcome.
const (
	Succeeded Outcome = "Succeeded"
	Failed    Outcome = "Failed"
)

// Source is where an answer comes from.
type Source string

// Values of Source.
const (
	SourceLive     Source = "Live"
	SourceReport   Source = "Report"
	SourceEvent    Source = "Event"
	SourceSnapshot Source = "Snapshot"
)

// HopType is a step on the way from a job to its nodes.
type HopType string

// The hops, in order. A trace has one for each cohort and each flavor.
const (
	HopJob          HopType = "Job"
	HopWorkload     HopType = "Workload"
	HopLocalQueue   HopType = "LocalQueue"
	HopClusterQueue HopType = "ClusterQueue"
	HopCohort       HopType = "Cohort"
	HopFlavor       HopType = "Flavor"
	HopPods         HopType = "Pods"
)

// HopVerdict says how a job fares at a hop.
type HopVerdict string

// Values of HopVerdict.
const (
	// HopPassed is a hop that does not stop the job, or a flavor that it has or would fit in.
	HopPassed HopVerdict = "Passed"
	// HopFailed is a hop where a cause arises, or a flavor that lacks the quota.
	HopFailed HopVerdict = "Failed"
	// HopRuledOut is a flavor whose taints, labels or topology refuse the job.
	HopRuledOut HopVerdict = "RuledOut"
)

// Hop is one object on the way from a job to its nodes. A trace ends at an object that does not exist.
type Hop struct {
	Type      HopType    `json:"type"`
	Kind      string     `json:"kind"`
	Namespace string     `json:"namespace,omitempty"`
	Name      string     `json:"name"`
	Verdict   HopVerdict `json:"verdict"`
	// Reason is the cause that arises here.
	Reason string `json:"reason,omitempty"`
	// Note is a few words on the hop, such as why a flavor is ruled out.
	Note string `json:"note,omitempty"`

	// Priority, PriorityClass and PodSets are set on a Workload.
	Priority      *int32        `json:"priority,omitempty"`
	PriorityClass string        `json:"priorityClass,omitempty"`
	PodSets       []PodSetTrace `json:"podSets,omitempty"`
	// QueueingStrategy is set on a ClusterQueue.
	QueueingStrategy string `json:"queueingStrategy,omitempty"`
	// Quota is set on a flavor.
	Quota []QuotaTrace `json:"quota,omitempty"`
}

// PodSetTrace is what Kueue charges for one pod set.
type PodSetTrace struct {
	Name     string              `json:"name"`
	Count    int32               `json:"count"`
	MinCount int32               `json:"minCount,omitempty"`
	PerPod   corev1.ResourceList `json:"perPod,omitempty"`
	Total    corev1.ResourceList `json:"total,omitempty"`
	// Flavors is the flavor of each resource, once the job holds quota.
	Flavors map[corev1.ResourceName]string `json:"flavors,omitempty"`
}

// QuotaTrace is one resource of one flavor, as the job's ClusterQueue sees it.
type QuotaTrace struct {
	// PodSet is set where the job has several.
	PodSet   string              `json:"podSet,omitempty"`
	Resource corev1.ResourceName `json:"resource"`
	// Need is that of the pod set alone. For a job that holds quota, it is what it holds.
	Need resource.Quantity `json:"need"`
	// Earlier is what earlier pod sets of the job take of the same flavor. Fit counts it too.
	Earlier resource.Quantity `json:"earlier,omitzero"`
	Nominal resource.Quantity `json:"nominal"`
	Used    resource.Quantity `json:"used"`
	// Free is what could be had now, and Maximum what could be had if nothing else ran. Both count borrowing.
	Free    resource.Quantity `json:"free"`
	Maximum resource.Quantity `json:"maximum"`
	Fit     Fit               `json:"fit"`
}

// Fit says when a need can be met.
type Fit string

// Values of Fit.
const (
	FitsNow   Fit = "Now"
	FitsLater Fit = "Later"
	FitsNever Fit = "Never"
)

// Holder is a job whose end would give the explained one quota or room that it lacks, or a pod outside Kueue that has such room.
type Holder struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	// Workload and ClusterQueue are empty for a pod outside Kueue.
	Workload     string  `json:"workload"`
	ClusterQueue string  `json:"clusterQueue"`
	Priority     int32   `json:"priority"`
	Holds        []Share `json:"holds"`
	// Replicas is set if several pods of a Deployment, or groups of a LeaderWorkerSet, are in the way. Holds is then
	// their sum, and Workload is that of one of them.
	Replicas int `json:"replicas,omitempty"`
	// Nodes is set if what it holds is room. It has at most MaxNodes of the nodes on which it is in the way.
	Nodes []string `json:"nodes,omitempty"`
	// Enough says that its end alone would make room.
	Enough bool `json:"enough,omitempty"`
	// Reason is set if it does not run: one of the two below, or else the reason of its own answer.
	Reason string `json:"reason,omitempty"`
}

// OutsideKueue says that the holder is a pod that has no Workload.
func (h Holder) OutsideKueue() bool { return h.Workload == "" }

// Reasons of a Holder that Kueue has evicted.
const (
	HolderEvicted         = "Evicted"
	HolderEvictionOverdue = "EvictionOverdue"
)

// Share is an amount of one resource of one flavor.
type Share struct {
	Flavor   string              `json:"flavor"`
	Resource corev1.ResourceName `json:"resource"`
	Amount   resource.Quantity   `json:"amount"`
}

// Position is a job's place among those that are queued in its ClusterQueue.
type Position struct {
	ClusterQueue string `json:"clusterQueue"`
	// Place counts from 1.
	Place int `json:"place"`
	// Of is 0 for a user who is told their place by Kueue, and may not read the rest of the line.
	Of int `json:"of,omitempty"`
	// Approximate says that Kueue orders the queue by past usage, which cannot be read exactly.
	Approximate bool `json:"approximate,omitempty"`
}
