package queues

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// MaxDefaultsSize bounds the JSON of queueDefaults times the number of queues. Without it, a stack that etcd can
// store could render to more than the operator's memory.
const MaxDefaultsSize = 4 << 20

// DefaultsSize is the figure that MaxDefaultsSize bounds.
func DefaultsSize(spec *v1alpha1.KueueStackSpec) int {
	if spec.QueueDefaults == nil {
		return 0
	}
	encoded, _ := json.Marshal(spec.QueueDefaults) // The API's types hold nothing that JSON cannot encode.
	return len(encoded) * len(spec.Queues)
}

// WithDefaults returns a stack whose queues have their queueDefaults. It shares memory with the one that it is given.
// Defaults past MaxDefaultsSize make a stack invalid, and are not applied.
func WithDefaults(stack *v1alpha1.KueueStack) *v1alpha1.KueueStack {
	if size := DefaultsSize(&stack.Spec); size == 0 || size > MaxDefaultsSize {
		return stack
	}
	whole := *stack
	whole.Spec.QueueDefaults, whole.Spec.Queues = nil, slices.Clone(stack.Spec.Queues)
	for i, queue := range whole.Spec.Queues {
		whole.Spec.Queues[i] = stack.Spec.QueueDefaults.Apply(queue)
	}
	return &whole
}

// DefaultsPath is the path of queueDefaults.
const DefaultsPath = "spec.queueDefaults"

// WrittenAt turns a path in what WithDefaults returns into one in the spec as it is written. If that is in
// queueDefaults, it also names the queue that the path was about.
func WrittenAt(spec *v1alpha1.KueueStackSpec, path string) (written, inheritor string) {
	i, rest, inQueue := cutIndex(path, "spec.queues")
	if !inQueue || spec.QueueDefaults == nil {
		return path, ""
	}
	own, defaults := &spec.Queues[i], spec.QueueDefaults
	ownPath := strings.TrimSuffix(path, rest)
	j, inQuota, isQuota := cutIndex(rest, ".quotas")
	if !isQuota {
		if unwritten(defaults, rest) < unwritten(own, rest) {
			return DefaultsPath + rest, own.Name
		}
		return path, ""
	}
	at := ownQuota(defaults.Quotas, own.Quotas, j)
	if j < len(defaults.Quotas) && (at < 0 || unwritten(&defaults.Quotas[j], inQuota) < unwritten(&own.Quotas[at], inQuota)) {
		return DefaultsPath + rest, own.Name
	}
	return fmt.Sprintf("%s.quotas[%d]%s", ownPath, at, inQuota), ""
}

// cutIndex takes apart a path that begins with an item of a list.
func cutIndex(path, list string) (index int, rest string, found bool) {
	rest, found = strings.CutPrefix(path, list+"[")
	number, rest, _ := strings.Cut(rest, "]")
	index, err := strconv.Atoi(number)
	return index, rest, found && err == nil
}

// ownQuota returns the index of the queue's own entry that went into a merged one, or -1.
func ownQuota(defaults, own []v1alpha1.Quota, merged int) int {
	next := len(defaults)
	for i, quota := range own {
		same := func(other v1alpha1.Quota) bool { return other.Flavor == quota.Flavor }
		at := slices.IndexFunc(defaults, same)
		if at < 0 || slices.ContainsFunc(own[:i], same) {
			at, next = next, next+1
		}
		if at == merged {
			return i
		}
	}
	return -1
}

// unwritten returns the length of the end of a path that an entry lacks. It does not look into lists, which are
// inherited whole.
func unwritten[T any](entry *T, path string) int {
	encoded, _ := json.Marshal(entry)
	for {
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(encoded, &fields) // What is no object has no fields.
		encoded = nil
		for key, value := range fields {
			rest, found := strings.CutPrefix(path, "["+key+"]")
			if !found {
				rest, found = strings.CutPrefix(path, "."+key)
			}
			if found && (rest == "" || rest[0] == '.' || rest[0] == '[') {
				encoded, path = value, rest
				break
			}
		}
		if encoded == nil {
			return len(path)
		}
	}
}
