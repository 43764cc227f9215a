package capacity

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
)

// MaxNames bounds each list of examples.
const MaxNames = 10

// Report is the output of the capacity command. Its JSON keys, and those of its parts, are a public contract.
type Report struct {
	Flavors []Flavor `json:"flavors"`

	Source     answer.Source `json:"source"`
	Incomplete []string      `json:"incomplete,omitempty"`
}

// Flavor is the nodes and the quota of one ResourceFlavor.
type Flavor struct {
	Name     string `json:"name"`
	Topology string `json:"topology,omitempty"`
	// Nodes counts those with the flavor's labels. It is nil if nodes could not be read.
	Nodes *int `json:"nodes,omitempty"`
	// Resources has the main resource first: the accelerator, if there is one.
	Resources []Resource `json:"resources"`

	// The rest is set only if the nodes and their pods could be read.
	Pod *Pod `json:"pod,omitempty"`
	// Largest has an entry for each level of the topology, and last one for the whole flavor.
	Largest []Gang `json:"largest,omitempty"`
	// Levels goes from the widest level down to the nodes.
	Levels []Level `json:"levels,omitempty"`
	// Caveats says what could keep the largest gang from starting, and was not checked.
	Caveats []string `json:"caveats,omitempty"`
	// Whole has the same domains as a tree, if the Question asks for that.
	Whole *Area `json:"-"`
}

// Resource accounts for one resource of a flavor. Allocatable is the sum of Used, Unusable and Free.
type Resource struct {
	Resource corev1.ResourceName `json:"resource"`
	// Allocatable is nil if nodes could not be read. Used and Free are nil if their pods could not.
	Allocatable *resource.Quantity `json:"allocatable,omitempty"`
	Used        *resource.Quantity `json:"used,omitempty"`
	Unusable    []Unusable         `json:"unusable,omitempty"`
	Free        *resource.Quantity `json:"free,omitempty"`

	// Quota is the nominal quota of all queues and cohorts, and Reserved what Workloads hold of it.
	Quota    resource.Quantity `json:"quota"`
	Reserved resource.Quantity `json:"reserved"`
}

// Cause is why something cannot be used.
type Cause string

// The causes for which a part of a flavor is unusable.
const (
	OutsideKueue Cause = "PodsOutsideKueue"
	NotReady     Cause = "NotReady"
	Cordoned     Cause = "Cordoned"
	// MissingLevel has the label as its detail, and Tainted the taint.
	MissingLevel Cause = "MissingLevelLabel"
	Tainted      Cause = "Tainted"
	// Stranded is the main resource on a node that lacks another, which is the detail.
	Stranded Cause = "Stranded"
	// ReservedNotRunning is room whose quota is held by jobs that have no pods on the nodes.
	ReservedNotRunning Cause = "ReservedNotRunning"
	// NoQuota has a detail if the quota that is short is that of another resource.
	NoQuota Cause = "NoQuota"
)

// UnusableCauses lists those causes. An amount is counted under the first that applies to it.
var UnusableCauses = []Cause{OutsideKueue, NotReady, Cordoned, MissingLevel, Tainted, Stranded, ReservedNotRunning, NoQuota}

// Unusable is an amount that no job uses, and that a new job could not get.
type Unusable struct {
	Cause  Cause             `json:"cause"`
	Detail string            `json:"detail,omitempty"`
	Amount resource.Quantity `json:"amount"`
	// Count is the number of nodes, or of pods for OutsideKueue. Nodes or Pods names those with the largest amounts.
	Count int      `json:"count,omitempty"`
	Nodes []string `json:"nodes,omitempty"`
	Pods  []string `json:"pods,omitempty"`
}

// Pod is what each pod of a Gang is like.
type Pod struct {
	Requests     corev1.ResourceList `json:"requests"`
	NodeSelector map[string]string   `json:"nodeSelector,omitempty"`
	Tolerations  []corev1.Toleration `json:"tolerations,omitempty"`
}

// Gang is the largest job that would start now, with the default priority and without preemption.
type Gang struct {
	// Level is the label of the level that the job requires, and empty if it may run anywhere in the flavor.
	Level string `json:"level,omitempty"`
	// Pods is the lesser of Room and Quota.
	Pods int32 `json:"pods"`
	// Room is how many pods Domain holds, which is the most of any domain of the level.
	Room   int32  `json:"room"`
	Domain string `json:"domain,omitempty"`
	Offer  `json:",inline"`
}

// Offer is how many pods a ClusterQueue would admit now.
type Offer struct {
	Quota        int32  `json:"quota"`
	ClusterQueue string `json:"clusterQueue,omitempty"`
	// Reason is what the queue would give a job of one pod more. Resource is set if that is a lack of quota.
	Reason   string              `json:"reason,omitempty"`
	Resource corev1.ResourceName `json:"resource,omitempty"`
}

// Level is the domains of one level, those that hold the most pods first.
type Level struct {
	// Level is a node label. It is kubernetes.io/hostname for the nodes.
	Level   string   `json:"level"`
	Domains []Domain `json:"domains"`
}

// Domain is the room in one block, rack or node, in the flavor's main resource. It takes no account of quota.
type Domain struct {
	// Name is a node's name, or else the label values from the widest level down, with slashes between them.
	Name        string            `json:"name"`
	Allocatable resource.Quantity `json:"allocatable"`
	Idle        resource.Quantity `json:"idle"`
	// Fits counts pods like the flavor's Pod.
	Fits int32 `json:"fits"`
}
