package answer

import (
	"slices"
	"strings"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// Replicas counts the pods of a Deployment, or the groups of a LeaderWorkerSet, that have not finished.
type Replicas struct {
	Running int `json:"running"`
	Waiting int `json:"waiting"`
}

// ReplicaNoun is what a kind of job calls that for which it has one Workload.
func ReplicaNoun(kind string) string {
	if kind == "LeaderWorkerSet" {
		return "group"
	}
	return "pod"
}

// HolderList gathers the holders of room, the most useful first, with one entry for all replicas of a job.
type HolderList struct {
	Listed  []Holder
	Omitted int
	// at has the index of each job with replicas, which is -1 for one that is omitted.
	at map[[3]string]int
}

// Add takes a holder that has only its names. It calls complete for the rest, unless the holder is omitted.
func (l *HolderList) Add(holder Holder, isReplica bool, complete func(*Holder)) {
	job := [3]string{holder.Namespace, holder.Kind, holder.Name}
	if i, seen := l.at[job]; seen {
		if i >= 0 {
			complete(&holder)
			l.Listed[i].join(holder)
		}
		return
	}
	index := -1
	if len(l.Listed) < MaxHolders {
		complete(&holder)
		index, l.Listed = len(l.Listed), append(l.Listed, holder)
	} else {
		l.Omitted++
	}
	if isReplica {
		if l.at == nil {
			l.at = map[[3]string]int{}
		}
		l.at[job] = index
	}
}

func (h *Holder) join(replica Holder) {
	h.Replicas, h.Enough = max(1, h.Replicas)+1, h.Enough || replica.Enough
	if h.Reason != replica.Reason {
		h.Reason = ""
	}
	nodes := slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.Nodes, replica.Nodes))))
	h.Nodes = nodes[:min(len(nodes), MaxNodes)]
	for _, share := range replica.Holds {
		if i := slices.IndexFunc(h.Holds, func(s Share) bool { return s.Flavor == share.Flavor && s.Resource == share.Resource }); i >= 0 {
			h.Holds[i].Amount.Add(share.Amount)
		} else {
			h.Holds = append(h.Holds, share)
		}
	}
}

// WaitsForItself says that all that is in the job's way is its own replicas.
func (e *Explanation) WaitsForItself() bool {
	return len(e.Holders) == 1 && e.Holders[0].Namespace == e.Namespace && e.Holders[0].Kind == e.Kind && e.Holders[0].Name == e.Name
}

// IsService is true of the kinds of job that run until someone stops them.
func IsService(kind string) bool {
	return slices.Contains([]string{"Deployment", "StatefulSet", "LeaderWorkerSet", "RayCluster", "RayService"}, kind)
}

// DoNotEnd follows the advice to stop a service. LowerReplicas ends that for a job which is in its own way.
const (
	DoNotEnd      = "Such jobs do not end by themselves"
	LowerReplicas = "lower the job's replicas"
)

// WaitsForServices says that none of the jobs in the way will end by itself.
func (e *Explanation) WaitsForServices() bool {
	// An answer from a report lists no holders, so its fix has to tell.
	if len(e.Holders) == 0 {
		return slices.ContainsFunc(e.Fixes, func(fix v1alpha1.Fix) bool {
			return strings.HasSuffix(fix.Summary, DoNotEnd) || strings.HasSuffix(fix.Summary, LowerReplicas)
		})
	}
	return e.OmittedHolders == 0 && (e.Preemption == nil || len(e.Preemption.Victims) == 0) &&
		!slices.ContainsFunc(e.Holders, func(h Holder) bool { return h.Reason != "" || !IsService(h.Kind) })
}
