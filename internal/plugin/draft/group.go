package draft

import (
	"cmp"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
)

var (
	groupNamePath = field.NewPath("metadata", "labels").Key(cluster.PodGroupLabel)
	groupSizePath = field.NewPath("metadata", "annotations").Key(cluster.PodGroupSizeAnnotation)
)

// podGroup has the rules of Kueue's webhook for one Pod.
func (v *validator) podGroup(pod *corev1.PodTemplateSpec) {
	name := cluster.PodGroupOf(pod)
	text, sized := pod.Annotations[cluster.PodGroupSizeAnnotation]
	switch {
	case name == "" && sized:
		v.refuse(groupNamePath, "is not set: name the Pod's group, or remove %s", cluster.PodGroupSizeAnnotation)
	case name == "":
		return
	case !sized:
		v.refuse(groupSizePath, "is not set: say how many Pods the group has")
	case groupSize(pod) < 1:
		v.refuse(groupSizePath, "%.80q is not a whole number above 0: say how many Pods the group has", text)
	default:
		v.conforms(groupNamePath, name, validation.IsDNS1123Subdomain)
	}
}

func groupSize(pod *corev1.PodTemplateSpec) int {
	size, err := strconv.ParseInt(pod.Annotations[cluster.PodGroupSizeAnnotation], 10, 32)
	if err != nil {
		return 0
	}
	return int(size)
}

// gatherGroups makes one Draft of the Pods of each group, in the place of the first.
func gatherGroups(drafts []*Draft) ([]*Draft, error) {
	var gathered []*Draft
	groups := map[cluster.Name][]*Draft{}
	key := func(d *Draft) cluster.Name {
		return cluster.Name{Namespace: d.Namespace(), Name: cluster.PodGroupOf(d.member)}
	}
	for _, d := range drafts {
		if d.member != nil {
			if groups[key(d)] = append(groups[key(d)], d); len(groups[key(d)]) > 1 {
				continue
			}
		}
		gathered = append(gathered, d)
	}
	for _, d := range gathered {
		if d.member != nil {
			if err := d.becomeGroup(groups[key(d)]); err != nil {
				return nil, err
			}
		}
	}
	return gathered, nil
}

// becomeGroup turns the Draft of a group's first Pod into that of the group.
func (d *Draft) becomeGroup(members []*Draft) error {
	name, size := cluster.PodGroupOf(d.member), groupSize(d.member)
	var pods []*corev1.PodTemplateSpec
	for _, member := range members {
		switch {
		case member.job.LocalQueue != d.job.LocalQueue:
			return member.object.Fault(field.NewPath("metadata", "labels").Key(cluster.QueueLabel).String(),
				fmt.Sprintf("is not that of Pod %s: give all Pods of group %s the same queue", d.job.Name, name))
		case groupSize(member.member) != size:
			return member.object.Fault(groupSizePath.String(), fmt.Sprintf("is not that of Pod %s: give all Pods of group %s the same count", d.job.Name, name))
		}
		pods = append(pods, member.member)
	}
	// Kueue deletes the Pods that are too many.
	roles := jobkind.RolesOf(pods[:min(len(pods), size)])
	switch {
	case d.member.Annotations[cluster.PodGroupFastAnnotation] == "true":
		roles = []jobkind.Role{{Name: roles[0].Name, Count: int32(size)}}
	case len(pods) < size:
		return d.object.Fault(groupSizePath.String(), fmt.Sprintf("is %d, and the input has %d of the group's Pods: pass them all, or correct the count", size, len(pods)))
	}
	var sets []kueue.PodSet
	for _, role := range roles {
		set := members[role.First].podSets[0]
		set.Name, set.Count = kueue.PodSetReference(role.Name), role.Count
		sets = append(sets, set)
		d.job.PriorityClass = cmp.Or(d.job.PriorityClass, set.Template.Spec.PriorityClassName)
	}
	for _, member := range members[1:] {
		d.conditional = append(d.conditional, member.conditional...)
	}
	d.podSetsPath = groupNamePath.String()
	d.podSets, d.member, d.owner = sets, nil, cluster.Owner{Kind: cluster.PodGroupKind, Name: name, UID: draftID}
	return nil
}
