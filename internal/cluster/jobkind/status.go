package jobkind

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// MaxPodSets is the largest bound on a Workload that a release of Kueue has.
	MaxPodSets = 18
	// Unknown stands for a count that a controller does not report.
	Unknown = -1
	// maxMessage bounds what is kept of a controller's words.
	maxMessage = 1024
)

// Status is what a job says of itself. It has no pod template and no time, so it changes seldom.
type Status struct {
	// Suspended is the field by which Kueue holds the job back. For a kind whose Pods Kueue gates, it says that the job
	// wants replicas and has none ready.
	Suspended bool
	// Finished is true where Kueue takes the job for finished.
	Finished bool
	// Active says that Kueue takes the job to have pods still, and so does not complete an eviction.
	Active bool
	// PriorityClass is the PriorityClass that Kueue would use. That of a TrainJob is in its runtime, and not known.
	PriorityClass string
	// Parts has an entry for each pod set. A TrainJob or AppWrapper has none until its controller has written them.
	Parts []Part
	// CountsJobs says that the counts of the Parts are of child Jobs, and not of pods.
	CountsJobs bool
	// Obstacle says why Kueue makes no Workload for the job, if the job itself shows why.
	Obstacle Obstacle
	// BadPodSet is the name that a PodSetNameInvalid or PodSetNameRepeated is about.
	BadPodSet string
	// Refusal is set if the job's own controller has refused it.
	Refusal *Refusal
	// PodsRefused is why the controller cannot create a pod, for a kind that reports this in its status and not by FailedCreate.
	PodsRefused string
	// Unacknowledged is for the kinds with RefusalEvents. It says that nothing in the status shows that the controller has
	// taken the job, so that such an Event may still be true.
	Unacknowledged bool
	// Rollout is set for a kind that replaces its pods when it is changed.
	Rollout *Rollout
	// RayClusters names those that KubeRay has made for a RayJob or RayService.
	RayClusters []string
	Patches     Patches
}

// Obstacle is a reason for which Kueue makes no Workload for a job that it manages.
type Obstacle string

// Values of Obstacle.
const (
	// TooManyPodSets depends on the release of Kueue, so no Status has it.
	TooManyPodSets Obstacle = "TooManyPodSets"
	// NoPodSets means that the job has no pod template.
	NoPodSets Obstacle = "NoPodSets"
	// PodSetNameInvalid means a name that is no DNS label.
	PodSetNameInvalid Obstacle = "PodSetNameInvalid"
	// PodSetNameRepeated means two names that are the same in lower case.
	PodSetNameRepeated Obstacle = "PodSetNameRepeated"
	// NoReplicas means that the job is scaled to zero. It does not wait.
	NoReplicas Obstacle = "NoReplicas"
	// UsesExistingCluster means a RayJob with a clusterSelector, which Kueue leaves alone.
	UsesExistingCluster Obstacle = "UsesExistingCluster"
)

// Part is one pod set of a job, as its controller reports it. A count may be Unknown.
type Part struct {
	// Name is that of the pod set.
	Name                             string
	Wanted, Ready, Active, Succeeded int32
	// WaitsFor has the parts without which the controller does not start this one. They may have been met already.
	WaitsFor []Dependency
	// PodSpec is the JSON pointer of the part's pod spec. It is set only while a patch of its tolerations, and with them
	// of its nodeSelector, would be accepted and reach the Workload.
	PodSpec string
	// Count is the JSON pointer of the number of pods. It is set only while any lower number from 1 up would be
	// accepted and reach the Workload.
	Count string
}

// Dependency is a part that another waits for.
type Dependency struct {
	Part string
	// Complete says that the part must have ended. Otherwise it must be ready.
	Complete bool
}

// Refusal is what a controller says of a job that it will not run.
type Refusal struct {
	Reason, Message string
}

// Rollout is the state of a job's replicas. For a LeaderWorkerSet they are groups, and for a RayService they are clusters.
type Rollout struct {
	// InProgress says that there are replicas of an older revision, and that the controller is replacing them.
	InProgress bool
	// Replicas is the number wanted. Current counts those of all revisions.
	Replicas, Current, Updated, Ready int32
	// Terminating counts old pods that are stopping, where the cluster reports them. They still hold quota.
	Terminating int32
	// Partition is the number of replicas that the rollout leaves as they are.
	Partition int32
	// Paused says that the owner has halted the rollout. Stale says that the counts are from before the last change.
	Paused, Stale bool
	// MaxSurge and MaxUnavailable are in replicas, with the defaults and the rounding of the kind's controller.
	MaxSurge, MaxUnavailable int32
	// SurgeUnqueued says that Kueue makes no Workload for the extra replicas, so that their pods stay gated. It is so for
	// a LeaderWorkerSet whose maxSurge is a percentage.
	SurgeUnqueued bool
}

// Patches says which changes the job would accept now, and Kueue would act on. See Part for those of a pod set.
type Patches struct {
	// QueueLabel and PriorityClassLabel are about Kueue's labels on the job itself.
	QueueLabel, PriorityClassLabel bool
	// Suspend is the JSON pointer of a field that is true while the patches of the Parts are safe. A patch should test it.
	Suspend string
	// Strategy is the path of the object that has the maxSurge and maxUnavailable of a rollout.
	Strategy []string
}

// Status returns the status of an object from New.
func (k Kind) Status(object Object) Status {
	status := k.integration.status(object)
	names := make([]string, len(status.Parts))
	for i := range status.Parts {
		part := &status.Parts[i]
		if part.Name = strings.ToLower(part.Name); !status.Suspended {
			part.PodSpec, part.Count = "", ""
		}
		names[i] = part.Name
	}
	if status.Obstacle == "" {
		var at int
		if status.Obstacle, at = obstacleIn(names); at >= 0 {
			status.BadPodSet = names[at]
		}
	}
	return status
}

// Part returns the part for a pod set, or nil.
func (s *Status) Part(podSet string) *Part {
	for i := range s.Parts {
		if s.Parts[i].Name == podSet {
			return &s.Parts[i]
		}
	}
	return nil
}

// obstacleIn applies the Workload's schema to the names of pod sets. The index is that of a bad name, or -1.
func obstacleIn(names []string) (Obstacle, int) {
	seen := sets.New[string]()
	for i, name := range names {
		switch {
		case len(validation.IsDNS1123Label(name)) > 0:
			return PodSetNameInvalid, i
		case seen.Has(name):
			return PodSetNameRepeated, i
		}
		seen.Insert(name)
	}
	return "", -1
}

// suspendable starts the Status of a kind that Kueue holds back by a field, and whose labels it then follows.
func suspendable(suspended bool, field []string) Status {
	status := Status{Suspended: suspended}
	if suspended {
		status.Patches = Patches{QueueLabel: true, PriorityClassLabel: true, Suspend: "/" + strings.Join(field, "/")}
	}
	return status
}

// replicated starts the Status of a kind whose Pods Kueue gates. Kueue lets its labels change only while no replica is ready.
func replicated(rollout *Rollout, priorityClass string) Status {
	status := Status{
		Suspended: rollout.Replicas > 0 && rollout.Ready == 0, Active: rollout.Ready > 0, PriorityClass: priorityClass, Rollout: rollout,
		Patches: Patches{QueueLabel: rollout.Ready == 0, PriorityClassLabel: rollout.Ready == 0},
	}
	if rollout.Replicas == 0 {
		status.Obstacle = NoReplicas
	}
	return status
}

// unreported is a part of which the controller reports nothing.
func unreported(name string, wanted int32) Part {
	return Part{Name: name, Wanted: wanted, Ready: Unknown, Active: Unknown, Succeeded: Unknown}
}

func refusal(reason, message string) *Refusal {
	return &Refusal{Reason: reason, Message: clipped(message)}
}

func clipped(message string) string {
	if len(message) <= maxMessage {
		return message
	}
	return strings.Clone(strings.ToValidUTF8(message[:maxMessage], ""))
}

// scaled resolves a number or a percentage of the replicas. What cannot be read counts as 0.
func scaled(value *intstr.IntOrString, otherwise intstr.IntOrString, replicas int32, roundUp bool) int32 {
	resolved, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(value, otherwise), int(replicas), roundUp)
	return bounded(int64(resolved))
}
