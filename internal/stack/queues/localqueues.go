package queues

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/admissible"
)

// Withheld is a LocalQueue that an entry asks for and does not get.
type Withheld struct {
	Ref Ref
	// Queue and Entry locate the entry: spec.queues[Queue].localQueues[Entry].
	Queue, Entry int
	Cause        Cause
	// Winner is the queue that has the LocalQueue, when the Cause is Taken.
	Winner string
}

// Cause says why a LocalQueue is withheld.
type Cause int

// Values of Cause.
const (
	NamespaceAbsent Cause = iota + 1
	NamespaceTerminating
	// NamespaceUnmanaged is a namespace in which a job that names a LocalQueue could stay suspended for ever.
	NamespaceUnmanaged
	// Taken means that the selector of an earlier queue gives the same LocalQueue.
	Taken
)

// localQueues renders the entries that name a namespace first, so that each overrides any entry by selector.
func (r *renderer) localQueues() {
	managed := r.facts.managedNamespaces()
	named := map[cluster.Name]bool{}
	for i, queue := range r.stack.Spec.Queues {
		for j, entry := range queue.LocalQueues {
			if entry.Namespace == "" {
				continue
			}
			local := r.localQueue(queue.Name, entry.Namespace, &entry)
			named[cluster.Name{Namespace: local.Namespace, Name: local.Name}] = true
			if cause := r.facts.obstacle(entry.Namespace, managed); cause != 0 {
				r.Withheld = append(r.Withheld, Withheld{Ref: RefOf(local), Queue: i, Entry: j, Cause: cause})
			} else {
				r.add(local, cmp.Or(entry.Closed, queue.Closed))
			}
		}
	}
	r.selectedLocalQueues(named, managed)
}

func (r *renderer) selectedLocalQueues(named map[cluster.Name]bool, managed labels.Selector) {
	candidates := slices.DeleteFunc(slices.Sorted(maps.Keys(r.facts.catalog.Namespaces)), func(name string) bool {
		return r.facts.obstacle(name, managed) != 0
	})
	winners := map[cluster.Name]string{}
	for i, queue := range r.stack.Spec.Queues {
		for j, entry := range queue.LocalQueues {
			if entry.Namespace != "" {
				continue
			}
			r.LackedNamespaces = !r.facts.namespaces
			selector := admissible.Selector(queue.NamespaceSelector.ToMeta())
			for _, namespace := range candidates {
				key := cluster.Name{Namespace: namespace, Name: cmp.Or(entry.Name, queue.Name)}
				if !selector.Matches(labels.Set(r.facts.catalog.Namespaces[namespace].Labels)) || named[key] {
					continue
				}
				local := r.localQueue(queue.Name, namespace, &entry)
				if winner, taken := winners[key]; taken {
					r.Withheld = append(r.Withheld, Withheld{Ref: RefOf(local), Queue: i, Entry: j, Cause: Taken, Winner: winner})
					continue
				}
				winners[key] = queue.Name
				r.add(local, cmp.Or(entry.Closed, queue.Closed))
			}
		}
	}
}

func (r *renderer) add(local *kueue.LocalQueue, closed *bool) {
	r.LocalQueues = append(r.LocalQueues, local)
	if closed == nil || !*closed {
		return
	}
	if r.Closed = append(r.Closed, RefOf(local)); !r.facts.LacksClosePolicy {
		local.Labels[v1alpha1.ClosedLabel] = "true"
	}
}

func (r *renderer) localQueue(queue, namespace string, entry *v1alpha1.LocalQueue) *kueue.LocalQueue {
	local := &kueue.LocalQueue{
		ObjectMeta: objectMeta(r.stack.Name, cmp.Or(entry.Name, queue), entry.Metadata),
		Spec: kueue.LocalQueueSpec{
			ClusterQueue: kueue.ClusterQueueReference(queue),
			StopPolicy:   Optional(kueue.StopPolicy(entry.StopPolicy)),
			FairSharing:  fairSharing(entry.FairSharing),
		},
	}
	local.Namespace = namespace
	return local
}

// obstacle returns 0 if a LocalQueue can be made in the namespace, or if namespaces are not known.
func (f *Facts) obstacle(name string, managed labels.Selector) Cause {
	switch namespace := f.catalog.Namespaces[name]; {
	case !f.namespaces:
		return 0
	case namespace == nil:
		return NamespaceAbsent
	case namespace.Terminating:
		return NamespaceTerminating
	case !managed.Matches(labels.Set(namespace.Labels)):
		return NamespaceUnmanaged
	}
	return 0
}

// managedNamespaces assumes Kueue's default where its configuration cannot be read.
func (f *Facts) managedNamespaces() labels.Selector {
	if f.catalog.Settings != nil {
		return admissible.Selector(f.catalog.Settings.ManagedJobsNamespaceSelector)
	}
	own := v1alpha1.DefaultKueueNamespace
	if controller := f.catalog.Controller(); controller != nil {
		own = controller.Namespace
	}
	return admissible.Selector(byName(metav1.LabelSelectorOpNotIn, []string{metav1.NamespaceSystem, own}))
}

func byName(operator metav1.LabelSelectorOperator, names []string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: operator, Values: names},
	}}
}
