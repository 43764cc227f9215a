package jobkind

import (
	"cmp"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

const (
	leaderWorkerSetNameLabel = "leaderworkerset.sigs.k8s.io/name"

	leaderPodSet = "leader"
	workerPodSet = "worker"
	// maxGroups is Kueue's bound on the replicas.
	maxGroups = 1_000_000
)

var leaderWorkerSetKind = Kind{
	Kind: "LeaderWorkerSet", Resource: schema.GroupVersionResource{Group: "leaderworkerset.x-k8s.io", Version: "v1", Resource: "leaderworkersets"},
	Framework: "leaderworkerset.x-k8s.io/leaderworkerset", Controller: "the LeaderWorkerSet controller", Queuing: ByGroup, integration: leaderWorkerSets{},
}

type leaderWorkerSet = custom[leaderWorkerSetSpec, leaderWorkerSetStatus]

type leaderWorkerSetSpec struct {
	Replicas      *int32 `json:"replicas,omitempty"`
	StartupPolicy string `json:"startupPolicy,omitempty"`
	Group         struct {
		Size   *int32    `json:"size,omitempty"`
		Leader *podClass `json:"leaderTemplate,omitempty"`
		Worker podClass  `json:"workerTemplate"`
	} `json:"leaderWorkerTemplate"`
	RolloutStrategy struct {
		Rolling struct {
			Partition      int32               `json:"partition,omitempty"`
			MaxSurge       *intstr.IntOrString `json:"maxSurge,omitempty"`
			MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
		} `json:"rollingUpdateConfiguration,omitzero"`
	} `json:"rolloutStrategy,omitzero"`
}

type leaderWorkerSetStatus struct {
	Conditions conditions `json:"conditions,omitempty"`
	Replicas   int32      `json:"replicas,omitempty"`
	Updated    int32      `json:"updatedReplicas,omitempty"`
	Ready      int32      `json:"readyReplicas,omitempty"`
	// Observed is not written by older releases.
	Observed int64 `json:"observedGeneration,omitempty"`
}

type leaderWorkerSets struct{}

func (leaderWorkerSets) empty() Object { return &leaderWorkerSet{} }

func (leaderWorkerSets) status(object Object) Status {
	set := object.(*leaderWorkerSet)
	group, rolling, state := &set.Spec.Group, &set.Spec.RolloutStrategy.Rolling, &set.Status
	replicas, size := ptr.Deref(set.Spec.Replicas, 1), ptr.Deref(group.Size, 1)
	rollout := &Rollout{
		InProgress: state.Conditions.anyTrue("UpdateInProgress") || state.Replicas > replicas && state.Updated < replicas,
		Replicas:   replicas, Current: state.Replicas, Updated: state.Updated, Ready: state.Ready,
		Partition: rolling.Partition, Stale: state.Observed > 0 && state.Observed < set.Generation,
		MaxSurge:       min(replicas, scaled(rolling.MaxSurge, intstr.FromInt32(0), replicas, true)),
		MaxUnavailable: scaled(rolling.MaxUnavailable, intstr.FromInt32(1), replicas, false),
	}
	rollout.SurgeUnqueued = rollout.MaxSurge > 0 && rolling.MaxSurge.IntValue() == 0
	status := replicated(rollout, cmp.Or(ptr.Deref(group.Leader, podClass{}).Spec.PriorityClassName, group.Worker.Spec.PriorityClassName))
	status.Patches.Strategy = []string{"spec", "rolloutStrategy", "rollingUpdateConfiguration"}
	// The parts are those of one group, and the controller counts only whole groups.
	status.Parts = []Part{unreported(mainPodSet, size)}
	if group.Leader != nil {
		status.Parts = []Part{unreported(leaderPodSet, 1), unreported(workerPodSet, size-1)}
		if set.Spec.StartupPolicy == "LeaderReady" {
			status.Parts[1].WaitsFor = []Dependency{{Part: leaderPodSet}}
		}
	}
	return status
}

func (leaderWorkerSets) reduce(object Object) Object {
	set := object.(*leaderWorkerSet).clone()
	set.Status.Conditions.dropMessages()
	return set
}

// Where there is no leaderTemplate, Kueue has one pod set for both, which is named main. The labels do not tell.
func (leaderWorkerSets) childOf(object metav1.Object) (job string) {
	return object.GetLabels()[leaderWorkerSetNameLabel]
}

func (leaderWorkerSets) submit(manifest *Manifest) (*Submission, error) {
	var set written[struct {
		Replicas *int32 `json:"replicas"`
		Group    struct {
			Size           *int32                  `json:"size"`
			Leader         *corev1.PodTemplateSpec `json:"leaderTemplate"`
			Worker         corev1.PodTemplateSpec  `json:"workerTemplate"`
			RestartPolicy  string                  `json:"restartPolicy"`
			SubGroupPolicy json.RawMessage         `json:"subGroupPolicy"`
			Claims         json.RawMessage         `json:"volumeClaimTemplates"`
			ClaimRetention json.RawMessage         `json:"persistentVolumeClaimRetentionPolicy"`
		} `json:"leaderWorkerTemplate"`
	}]
	s, err := submission(manifest, Checks{SliceSize: true, Groups: true}), manifest.Decode(&set, within("spec.leaderWorkerTemplate."))
	if s.replicas(set.Spec.Replicas); s.Workloads > maxGroups {
		s.refuse(Always, specPath.Child("replicas"), "is more than Kueue takes: use at most %d", maxGroups)
	}
	group, path := &set.Spec.Group, specPath.Child("leaderWorkerTemplate")
	name, size := mainPodSet, ptr.Deref(group.Size, 1)
	if size < 1 {
		s.refuse(Always, path.Child("size"), "is %d: use 1 or more, since it counts the leader", size)
	}
	if group.Leader != nil {
		s.add(leaderPodSet, 1, path.Child("leaderTemplate"), group.Leader)
		name, size = workerPodSet, size-1
	}
	s.add(name, max(0, size), path.Child("workerTemplate"), &group.Worker)
	return s, err
}
