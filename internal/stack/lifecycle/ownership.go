package lifecycle

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
	"github.com/kueuestack/kueuestack/internal/stack/validate"
)

// OnlyIfAbsent is a resourceVersion that makes an apply create an object or fail: the API server ignores it when it
// creates, and no custom resource can have this one. So two stacks that race for a name cannot take it from each other.
const OnlyIfAbsent = "1"

// conflict says why the stack may not write a live object, or is empty if it may.
func (p *planner) conflict(live queues.Object) string {
	holder := live.GetLabels()[v1alpha1.StackLabel]
	switch {
	case holder == p.stack.Name:
		return ""
	case p.others.stacks[holder] == nil:
		return AdoptionConflict(live, p.stack.Spec.AdoptionPolicy)
	case p.others.releases(holder, queues.RefOf(live)):
		return ""
	default:
		return fmt.Sprintf("belongs to KueueStack %s: remove it from one of the two stacks", holder)
	}
}

// AdoptionConflict says why a policy does not allow taking an object that no live stack holds, and what would.
// It is empty if the object may be taken. The text follows the object's name.
func AdoptionConflict(live metav1.Object, policy v1alpha1.AdoptionPolicy) string {
	switch tracker := cluster.TrackerOf(live); {
	case tracker.Tool == cluster.ToolAKS:
		return "belongs to AKS: remove its entry, since a stack can refer to it without one, or choose another name"
	case policy == v1alpha1.AdoptAlways:
		return ""
	case tracker.Tool != "":
		return fmt.Sprintf("is managed by %s: set adoptionPolicy: Always to take it over, or choose another name", tracker)
	case policy == v1alpha1.AdoptUnowned:
		return ""
	default:
		return "exists already: set adoptionPolicy: Unowned to take it over, or choose another name"
	}
}

// others answers what the other stacks declare. It renders one only when asked, which a settled stack never does.
type others struct {
	stacks   map[string]*v1alpha1.KueueStack
	state    *cluster.State
	declared map[string]sets.Set[queues.Ref]
	retires  map[string]bool
}

func newOthers(self *v1alpha1.KueueStack, stacks []*v1alpha1.KueueStack, state *cluster.State) *others {
	o := &others{
		stacks: map[string]*v1alpha1.KueueStack{}, state: state,
		declared: map[string]sets.Set[queues.Ref]{}, retires: map[string]bool{},
	}
	for _, stack := range stacks {
		if stack.Name != self.Name {
			o.stacks[stack.Name] = stack
		}
	}
	return o
}

func (o *others) declares(name string, ref queues.Ref) bool {
	stack := o.stacks[name]
	if tearingDown(stack) {
		return false
	}
	if o.declared[name] == nil {
		o.declared[name] = declaredBy(queues.Render(stack, queues.FactsOf(o.state)))
	}
	return o.declared[name].Has(ref)
}

// releases says whether a stack is retiring an object. One that is suspended or invalid retires nothing.
func (o *others) releases(name string, ref queues.Ref) bool {
	if o.declares(name, ref) {
		return false
	}
	if _, known := o.retires[name]; !known {
		stack := o.stacks[name]
		o.retires[name] = !stack.Spec.Suspend && (tearingDown(stack) || len(validate.Stack(stack)) == 0)
	}
	return o.retires[name]
}

// declarer returns the first other stack that declares an object, or "".
func (o *others) declarer(ref queues.Ref) string {
	for _, name := range slices.Sorted(maps.Keys(o.stacks)) {
		if o.declares(name, ref) {
			return name
		}
	}
	return ""
}

// isLeaving says that an object is held by another stack that is deleting what it holds.
func (o *others) isLeaving(live queues.Object) bool {
	holder := o.stacks[live.GetLabels()[v1alpha1.StackLabel]]
	return holder != nil && tearingDown(holder)
}

func tearingDown(stack *v1alpha1.KueueStack) bool {
	return stack.DeletionTimestamp != nil && stack.Spec.DeletionPolicy == v1alpha1.DeletionDelete
}

// declaredBy includes the withheld LocalQueues, which have not left the stack.
func declaredBy(rendered *queues.Result) sets.Set[queues.Ref] {
	declared := sets.New[queues.Ref]()
	for _, object := range rendered.Objects() {
		declared.Insert(queues.RefOf(object))
	}
	for _, withheld := range rendered.Withheld {
		declared.Insert(withheld.Ref)
	}
	return declared
}
