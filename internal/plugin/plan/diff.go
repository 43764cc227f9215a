package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// Field is one value that changes. From or To is empty where the field is unset.
type Field struct {
	// Path is the field's name in a stack's entry, such as quotas[spot].nominalQuota[cpu].
	Path string `json:"path"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// values holds the leaves of an object by path.
type values map[string]string

// kueueDefaults are what the API server fills in. A live object has them and a rendered one does not.
var kueueDefaults = values{
	"queueingStrategy":                     string(kueue.BestEffortFIFO),
	"stopPolicy":                           string(kueue.None),
	"preemption.withinClusterQueue":        string(kueue.PreemptionPolicyNever),
	"preemption.reclaimWithinCohort":       string(kueue.PreemptionPolicyNever),
	"preemption.borrowWithinCohort.policy": string(kueue.BorrowWithinCohortPolicyNever),
	"flavorFungibility.whenCanBorrow":      string(kueue.MayStopSearch),
	"flavorFungibility.whenCanPreempt":     string(kueue.TryNextFlavor),
	"fairSharing.weight":                   "1",
	"retryStrategy.backoffLimitCount":      strconv.Itoa(queues.DefaultBackoffLimitCount),
	"retryStrategy.backoffBaseSeconds":     strconv.Itoa(queues.DefaultBackoffBaseSeconds),
	"retryStrategy.backoffMaxSeconds":      strconv.Itoa(queues.DefaultBackoffMaxSeconds),
}

func differences(from, to values) []Field {
	all := maps.Clone(from)
	maps.Copy(all, to)
	var fields []Field
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if from[path] != to[path] {
			fields = append(fields, Field{Path: path, From: from[path], To: to[path]})
		}
	}
	return fields
}

// objectDifferences compares two states of an object. The first is nil for one that is created.
func objectDifferences(from, to queues.Object) []Field {
	if from == nil {
		return differences(values{}, valuesOf(to))
	}
	before, after := valuesOf(from), valuesOf(to)
	for path, value := range kueueDefaults {
		if before[path] == "" {
			before[path] = value
		}
		if after[path] == "" {
			after[path] = value
		}
	}
	return differences(before, after)
}

// specDifferences is objectDifferences without labels and annotations.
func specDifferences(from, to queues.Object) []Field {
	return slices.DeleteFunc(objectDifferences(from, to), func(f Field) bool {
		return strings.HasPrefix(f.Path, "labels[") || strings.HasPrefix(f.Path, "annotations[")
	})
}

func valuesOf(object queues.Object) values {
	v := values{}
	v.addMarks("labels", object.GetLabels())
	v.addMarks("annotations", object.GetAnnotations())
	switch o := object.(type) {
	case *kueue.ClusterQueue:
		spec := o.Spec
		spec.ResourceGroups, spec.NamespaceSelector = nil, nil
		v.add("", spec)
		v.addQuotas(o.Spec.ResourceGroups)
		if selector := o.Spec.NamespaceSelector; selector != nil {
			v["namespaceSelector"] = "{" + admissible.Selector(selector).String() + "}"
		}
	case *kueue.Cohort:
		spec := o.Spec
		spec.ResourceGroups = nil
		v.add("", spec)
		v.addQuotas(o.Spec.ResourceGroups)
	case *kueue.WorkloadPriorityClass:
		v["value"], v["description"] = fmt.Sprint(o.Value), o.Description
	default:
		v.add("", queues.SpecOf(object).Interface())
	}
	return v
}

func (v values) addMarks(field string, marks map[string]string) {
	for key, value := range marks {
		if !strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") || key == v1alpha1.ClosedLabel {
			v[field+"["+key+"]"] = value
		}
	}
}

func (v values) addQuotas(groups []kueue.ResourceGroup) {
	var preferences []string
	for _, group := range groups {
		var order []string
		for _, flavor := range group.Flavors {
			order = append(order, string(flavor.Name))
			for _, quota := range flavor.Resources {
				path := func(field string) string { return fmt.Sprintf("quotas[%s].%s[%s]", flavor.Name, field, quota.Name) }
				v[path("nominalQuota")] = quota.NominalQuota.String()
				if quota.BorrowingLimit != nil {
					v[path("borrowingLimit")] = quota.BorrowingLimit.String()
				}
				if quota.LendingLimit != nil {
					v[path("lendingLimit")] = quota.LendingLimit.String()
				}
			}
		}
		if len(order) > 1 {
			preferences = append(preferences, strings.Join(order, ", "))
		}
	}
	slices.Sort(preferences)
	v["quotas (order)"] = strings.Join(preferences, "; ")
}

// add records the leaves of an API type. A list counts as one leaf.
func (v values) add(path string, typed any) {
	var generic any
	data, _ := json.Marshal(typed) // API types hold nothing that JSON cannot.
	_ = json.Unmarshal(data, &generic)
	switch value := generic.(type) {
	case nil:
	case map[string]any:
		for key, child := range value {
			v.add(strings.TrimPrefix(path+"."+key, "."), child)
		}
	case string:
		v[path] = value
	default:
		v[path] = string(data)
	}
}
