// Package release holds all that differs, in admission, between the releases of Kueue. What every supported release
// does alike is not here.
package release

import (
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
)

// Feature is a behaviour that only some releases have by default.
type Feature struct {
	// gate is the feature gate that overrules the release, if there is one.
	gate string
	// since has the first patch of each minor that has the feature, in order. All later minors have it too.
	since []patch
}

type patch struct{ minor, patch uint }

// The features.
var (
	// OwnLabelKeys matches a pod's selector and affinity against a flavor on the keys that this flavor declares.
	// Without it, the keys of all flavors of the resource group count.
	OwnLabelKeys = Feature{since: []patch{{17, 6}, {18, 2}}}
	// NoCandidatesLast ranks a flavor in which nothing can be preempted below every flavor that can be had.
	NoCandidatesLast = Feature{since: []patch{{18, 5}, {19, 1}}}
	// KeepScanProgress lets a Workload that lost a cycle go on with the flavor after the one that it tried.
	KeepScanProgress = Feature{"FlavorFungibilityPreserveScanProgress", []patch{{18, 5}, {19, 1}}}
	// EquivalenceClasses sets aside, untried, the Workloads that are like one that did not fit.
	EquivalenceClasses = Feature{"SchedulingEquivalenceHashing", []patch{{18, 0}}}
	// ElasticJobs lets a job grow by a Workload that replaces the one that it has.
	ElasticJobs = Feature{"ElasticJobsViaWorkloadSlices", []patch{{18, 0}}}
	// RetryOnOverlap chooses other targets, in the same cycle, for a head whose targets another head has taken.
	RetryOnOverlap = Feature{"RecomputeAssignmentUponPreemptionTargetsOverlap", []patch{{20, 0}}}
	// DefaultClass gives the WorkloadPriorityClass named default to a job that names none.
	DefaultClass = Feature{"WorkloadPriorityClassDefaulting", []patch{{20, 0}}}
	// SliceLayers lets a pod set ask for slices within slices.
	SliceLayers = Feature{"TASMultiLayerTopology", []patch{{19, 0}}}
	// SlicesInGroups lets a leader and its workers ask for slices.
	SlicesInGroups = Feature{since: []patch{{20, 0}}}
	// OverlappingFlavors lets flavors whose lowest level is the hostname see each other's pods on a node.
	OverlappingFlavors = Feature{"TASHandleOverlappingFlavors", []patch{{18, 0}}}
	// PlaceAgain chooses other nodes, in the same cycle, for a head whose nodes another head has taken.
	PlaceAgain = Feature{"TASRecomputeAssignmentWithinSchedulingCycle", []patch{{19, 0}}}
	// NodesAtAllLevels looks at each node even where the lowest level is not the hostname.
	NodesAtAllLevels = Feature{"TASNodeFeasibilityForAllLevels", []patch{{20, 0}}}
	// ReplacesNodes finds other nodes for the pods that a placed job had on a node that has failed.
	ReplacesNodes = Feature{"TASFailedNodeReplacement", []patch{{14, 0}}}
	// ReplacesTaintedNodes takes a node for failed once it has a taint, such as that of a cordon, and the job's pods have left it.
	ReplacesTaintedNodes = Feature{"TASReplaceNodeOnNodeTaints", []patch{{17, 0}}}
	// EvictsUnreplaced evicts a job at once if there are no other nodes for it.
	EvictsUnreplaced = Feature{"TASFailedNodeReplacementFailFast", []patch{{14, 0}}}
	// ResourcesByHash goes through the resources of a pod set in the order of a hash of their names, and not by chance.
	ResourcesByHash = Feature{"VectorizedResourceRequests", []patch{{19, 0}}}
	// MutableTopologies lets the nodeLabels and tolerations of a flavor with a topology change, and levels that keep the hostname last.
	MutableTopologies = Feature{since: []patch{{20, 0}}}
	// MovesLeaderWorkerSets lets the queue label of a LeaderWorkerSet change while no replica is ready.
	MovesLeaderWorkerSets = Feature{since: []patch{{18, 0}}}
	// EffectiveQuotas puts status.effectiveQuotas in the place of a spec's resource groups.
	EffectiveQuotas = Feature{gate: "DynamicQuotaOrchestration"}
)

// Gate returns the name of the feature's gate.
func (f Feature) Gate() string { return f.gate }

// OtherPlacement names a feature gate with which the cluster's Kueue chooses nodes by other rules than its default ones, or "".
func OtherPlacement(c *cluster.Catalog) string {
	for _, gate := range []string{"TASBalancedPlacement", "TASRespectNodeAffinityPreferred", "SchedulerLibraryIntegration", "ElasticJobsViaWorkloadSlicesWithTAS"} {
		if (Feature{gate: gate}).In(c) {
			return gate
		}
	}
	if mixed := (Feature{"TASProfileMixed", []patch{{15, 0}}}); !mixed.In(c) {
		return mixed.gate
	}
	return ""
}

// MaxPodSets is the most pod sets that a Workload of the cluster's Kueue may have.
func MaxPodSets(c *cluster.Catalog) int {
	switch {
	case (Feature{since: []patch{{19, 0}}}).In(c):
		return jobkind.MaxPodSets
	case (Feature{since: []patch{{18, 0}}}).In(c):
		return 10
	}
	return 8
}

// assumed stands for a Kueue whose release is not known.
var assumed = patch{19, 1}

// In says whether the cluster's Kueue has the feature.
func (f Feature) In(c *cluster.Catalog) bool {
	running := assumed
	if controller := c.Controller(); controller != nil {
		if enabled, set := controller.FeatureGates[f.gate]; set {
			return enabled
		}
		running = patchOf(controller.Release)
	}
	return c.Settings.Gate(f.gate, f.byDefault(running))
}

// patchOf passes over another major, which is likely the tag of a rebuilt image.
func patchOf(release cluster.Release) patch {
	if release == (cluster.Release{}) || release.Major != 0 {
		return assumed
	}
	return patch{release.Minor, release.Patch}
}

func (f Feature) byDefault(running patch) bool {
	for _, first := range f.since {
		if first.minor == running.minor {
			return running.patch >= first.patch
		}
	}
	return len(f.since) > 0 && running.minor > f.since[len(f.since)-1].minor
}
