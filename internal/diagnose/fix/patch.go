// Package fix builds the changes that would let a job start, as a summary and, where it can, a patch. It does not
// choose which fix to offer, and applies none.
package fix

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
)

// operation is one step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// editor builds a guarded JSON patch for an object, or for its entry in the stack that manages it.
type editor struct {
	target  v1alpha1.ObjectReference
	tracker cluster.Tracker
	// base is the path of the object's spec, or of its entry.
	base       string
	operations []operation
	// impossible says that no patch can make the change.
	impossible bool
	// overridden says that Kueue takes the quota from the status, and not from the spec.
	overridden bool

	// needsDefaults says that the change can be made only in queueDefaults, which no patch touches: it would change every queue.
	needsDefaults bool

	// stack and quotas are set when the patch is for a stack, and groups always for a queue or cohort.
	stack *v1alpha1.KueueStack
	// quotas are those that the entry has once the patch so far is applied. inherited are those of queueDefaults.
	quotas, inherited []v1alpha1.Quota
	groups            []kueue.ResourceGroup
	// own is a queue's entry as it is written, and whole is the same with its defaults.
	own, whole v1alpha1.Queue
	// checkedFlavors are those that a queue's admission checks name too.
	checkedFlavors []kueue.ResourceFlavorReference
	// shared says that the entry stands for a LocalQueue in each namespace that its queue selects.
	shared bool
}

func editObject(kind cluster.Kind, object metav1.Object) *editor {
	e := &editor{target: kind.Reference(object.GetNamespace(), object.GetName()), tracker: cluster.TrackerOf(object), base: "/spec"}
	return e.do("test", "/metadata/name", object.GetName())
}

func editEntry(stack *v1alpha1.KueueStack, list string, index int, name string) *editor {
	e := &editor{target: cluster.KindStack.Reference("", stack.Name), tracker: cluster.TrackerOf(stack), stack: stack}
	e.base = fmt.Sprintf("/spec/%s/%d", list, index)
	return e.do("test", e.base+"/name", name)
}

// queueEntry finds the stack and the index of the entry that a ClusterQueue comes from. A retiring queue has none.
func queueEntry(c *cluster.Catalog, name string) (*v1alpha1.KueueStack, int) {
	if object := c.ClusterQueues[name]; object != nil {
		if stack := c.Stacks[object.Labels[v1alpha1.StackLabel]]; stack != nil {
			if i := slices.IndexFunc(stack.Spec.Queues, func(entry v1alpha1.Queue) bool { return entry.Name == name }); i >= 0 {
				return stack, i
			}
		}
	}
	return nil, 0
}

// A patch goes to whoever owns the field. A stack would undo a patch of the object for a field that its entry sets.
// Any other field belongs to the object: written into the entry, it would undo all later changes by others.
// This says whether an entry sets quotas.
func setsQuotas(entry *v1alpha1.Queue) bool { return len(entry.Quotas) > 0 }

// setsAlways is for the fields that only a stack has, and for those that it derives where the entry omits them.
func setsAlways(*v1alpha1.Queue) bool { return true }

// editQueue aims at the entry of a ClusterQueue if that sets or inherits the field to be changed, and else at the object.
func editQueue(c *cluster.Catalog, name string, sets func(*v1alpha1.Queue) bool) *editor {
	object := c.ClusterQueues[name]
	e := editUnlessManaged(c, cluster.KindClusterQueue, object)
	if stack, i := queueEntry(c, name); stack != nil {
		if whole := stack.Spec.QueueDefaults.Apply(stack.Spec.Queues[i]); sets(&whole) {
			e = editEntry(stack, "queues", i, name)
			e.own, e.whole, e.quotas, e.inherited = stack.Spec.Queues[i], whole, stack.Spec.Queues[i].Quotas, e.defaults().Quotas
		}
	}
	e.groups = object.Spec.ResourceGroups
	for _, rule := range admissible.Checks(object) {
		e.checkedFlavors = append(e.checkedFlavors, rule.OnFlavors...)
	}
	return e
}

// defaults is empty for a patch that is not for a stack with queueDefaults.
func (e *editor) defaults() *v1alpha1.QueueDefaults {
	if e.stack == nil || e.stack.Spec.QueueDefaults == nil {
		return &v1alpha1.QueueDefaults{}
	}
	return e.stack.Spec.QueueDefaults
}

func editCohort(c *cluster.Catalog, name string, sets func(*v1alpha1.Cohort) bool) *editor {
	object := c.Cohorts[name]
	e := editUnlessManaged(c, cluster.KindCohort, object)
	if stack := c.Stacks[object.Labels[v1alpha1.StackLabel]]; stack != nil {
		if i := slices.IndexFunc(stack.Spec.Cohorts, func(entry v1alpha1.Cohort) bool { return entry.Name == name }); i >= 0 && sets(&stack.Spec.Cohorts[i]) {
			e = editEntry(stack, "cohorts", i, name)
			e.quotas, e.whole.Quotas = stack.Spec.Cohorts[i].Quotas, stack.Spec.Cohorts[i].Quotas
		}
	}
	e.groups = object.Spec.ResourceGroups
	return e
}

// editNode aims at the quota of a queue or cohort.
func editNode(c *cluster.Catalog, layout *quota.Layout) *editor {
	var (
		e      *editor
		object metav1.Object
	)
	if layout.IsQueue {
		e, object = editQueue(c, layout.Name, setsQuotas), c.ClusterQueues[layout.Name]
	} else {
		e, object = editCohort(c, layout.Name, func(entry *v1alpha1.Cohort) bool { return len(entry.Quotas) > 0 }), c.Cohorts[layout.Name]
	}
	e.overridden = layout.Effective
	// During a handover the operator sets the amounts of the object, and would undo a patch.
	return e.unless(e.stack == nil && len(quota.HandoverOf(object).Quotas) > 0)
}

// stops is false for an entry that says None: there the stop came from a patch of the object, and so does its end.
func stops[P ~string](policy P) bool { return policy != "" && policy != P(kueue.None) }

// resume ends a stop. It leaves no needless None in a stack, which would undo the next Hold that is patched onto the object.
func (e *editor) resume(kind cluster.Kind, name string) v1alpha1.Fix {
	switch {
	case e.stack == nil, kind == cluster.KindClusterQueue && stops(e.defaults().StopPolicy):
		return e.set("stopPolicy", string(kueue.None)).fix("Set stopPolicy of %s %s to None", kind, name)
	case e.shared:
		return e.remove("stopPolicy").fix("Remove stopPolicy from the stack's entry for %s %s, which resumes it in every namespace that has it", kind, name)
	}
	return e.remove("stopPolicy").fix("Remove stopPolicy from the stack's entry for %s %s", kind, name)
}

// editLocalQueue aims at the entry of a LocalQueue if that sets the field to be changed, and else at the object.
func editLocalQueue(c *cluster.Catalog, object *kueue.LocalQueue, sets func(v1alpha1.Queue, v1alpha1.LocalQueue) bool) *editor {
	queueName := string(object.Spec.ClusterQueue)
	stack, i := queueEntry(c, queueName)
	if stack == nil || object.Labels[v1alpha1.StackLabel] != stack.Name {
		return editUnlessManaged(c, cluster.KindLocalQueue, object)
	}
	for _, namespace := range []string{object.Namespace, ""} {
		for j, entry := range stack.Spec.Queues[i].LocalQueues {
			if entry.Namespace != namespace || (entry.Name != object.Name && (entry.Name != "" || queueName != object.Name)) {
				continue
			}
			if !sets(stack.Spec.QueueDefaults.Apply(stack.Spec.Queues[i]), entry) {
				return editObject(cluster.KindLocalQueue, object)
			}
			e := editEntry(stack, "queues", i, queueName)
			e.shared = entry.Namespace == ""
			e.base += fmt.Sprintf("/localQueues/%d", j)
			if entry.Namespace != "" {
				e.test("namespace", entry.Namespace)
			}
			if entry.Name != "" {
				e.test("name", entry.Name)
			}
			return e
		}
	}
	return editObject(cluster.KindLocalQueue, object)
}

// editUnlessManaged gives no patch where a stack that cannot be read might put the change back.
func editUnlessManaged(c *cluster.Catalog, kind cluster.Kind, object metav1.Object) *editor {
	return editObject(kind, object).unless(object.GetLabels()[v1alpha1.StackLabel] != "" && !c.Knows(cluster.KindStack))
}

func (e *editor) do(op, path string, value any) *editor {
	step := operation{op, path, value}
	if text, isText := value.(string); op != "test" || !isText || !slices.ContainsFunc(e.operations, func(o operation) bool {
		return o.Op == op && o.Path == path && o.Value == text
	}) {
		e.operations = append(e.operations, step)
	}
	return e
}

func (e *editor) test(field, value string) *editor { return e.do("test", e.base+"/"+field, value) }

func (e *editor) set(field string, value any) *editor { return e.do("add", e.base+"/"+field, value) }

func (e *editor) remove(field string) *editor { return e.do("remove", e.base+"/"+field, nil) }

// unless leaves the fix without a patch if the condition holds.
func (e *editor) unless(impossible bool) *editor {
	e.impossible = e.impossible || impossible
	return e
}

// fix words the change, and says where it must be made.
func (e *editor) fix(format string, args ...any) v1alpha1.Fix {
	summary := fmt.Sprintf(format, args...)
	if e.unless(e.needsDefaults); e.needsDefaults {
		summary += ". The queue has it from queueDefaults, so make the change there, for all the stack's queues"
	}
	switch {
	case e.tracker.Tool == cluster.ToolAKS:
		return Admin(summary + ". AKS manages that " + e.target.Kind + ", so the change must be made through its extension")
	case e.overridden:
		return Admin(summary + ". Kueue takes that quota from status.effectiveQuotas, so the change must be made in whatever writes it")
	case e.tracker.FromGit():
		summary += fmt.Sprintf(". %s tracks %s, so make the change in Git", e.tracker.Tool, e.target.Kind)
	case e.stack != nil && e.stack.Spec.Suspend:
		summary += ". The stack is suspended, so the change takes effect once spec.suspend is false"
	}
	if e.impossible {
		return Admin(summary)
	}
	return v1alpha1.Fix{Actor: v1alpha1.ActorAdmin, Summary: summary, Patch: newPatch(e.target, "json", e.operations)}
}

// newPatch returns nil for a body that status has no room for.
func newPatch(target v1alpha1.ObjectReference, patchType string, body any) *v1alpha1.Patch {
	encoded, err := json.Marshal(body)
	if err != nil || len(encoded) > v1alpha1.MaxPatchLength {
		return nil
	}
	return &v1alpha1.Patch{Target: target, Type: patchType, Body: string(encoded)}
}

// metadataPatch sets labels or annotations. A nil value removes one.
func metadataPatch(target v1alpha1.ObjectReference, field string, values map[string]*string) *v1alpha1.Patch {
	return newPatch(target, "merge", map[string]map[string]map[string]*string{"metadata": {field: values}})
}

// pointer escapes one step of a JSON pointer.
func pointer[S ~string](step S) string {
	return strings.ReplaceAll(strings.ReplaceAll(string(step), "~", "~0"), "/", "~1")
}
