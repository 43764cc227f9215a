package stack

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// contended retries a conditional write to an object whose status is written often.
var contended = wait.Backoff{Steps: 20, Duration: 20 * time.Millisecond, Jitter: 2}

// takeOne makes each request conditional on the object being the one that the step was planned on.
func (p *pass) takeOne(ctx context.Context, step lifecycle.Step) (write, error) {
	if step.Action == lifecycle.Update || step.Action == lifecycle.Adopt {
		if err := p.switchSource(ctx, &step); err != nil {
			return write{}, err
		}
	}
	switch step.Action {
	case lifecycle.Update:
		return p.apply(ctx, step.Desired, step.Live.GetUID(), "")
	case lifecycle.Resize:
		return p.resize(ctx, step)
	case lifecycle.Adopt:
		return p.adopt(ctx, step)
	case lifecycle.Delete:
		return write{version: step.Live.GetResourceVersion(), deleted: true}, p.delete(ctx, step.Live)
	case lifecycle.Move:
		return p.move(ctx, step.Desired.(*kueue.LocalQueue), step.Live.(*kueue.LocalQueue))
	}
	if local, isLocal := step.Desired.(*kueue.LocalQueue); isLocal && p.interrupted == step.Ref {
		return p.recreate(ctx, local)
	}
	return p.apply(ctx, step.Desired, "", lifecycle.OnlyIfAbsent)
}

// switchSource turns a MultiKueueCluster from a kubeconfig to a ClusterProfile, or back. An apply would leave the old
// source beside the new one if another manager has it, as one that wrote v1beta1 still does after an adoption.
func (p *pass) switchSource(ctx context.Context, step *lifecycle.Step) error {
	live, isCluster := step.Live.(*kueue.MultiKueueCluster)
	if !isCluster {
		return nil
	}
	switched := live.DeepCopy()
	switched.Spec.ClusterSource = *step.Desired.(*kueue.MultiKueueCluster).Spec.ClusterSource.DeepCopy()
	if (switched.Spec.ClusterSource.KubeConfig == nil) == (live.Spec.ClusterSource.KubeConfig == nil) {
		return nil
	}
	step.Live = switched
	return p.client.Patch(ctx, switched, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{}))
}

// resize patches an object that has no entry to apply, and whose Desired is a copy of the live one. Where that has left
// a record on an object that is declared again, only a patch can remove it.
func (p *pass) resize(ctx context.Context, step lifecycle.Step) (write, error) {
	hasEntry, recorded := step.Desired.GetUID() == "", lifecycle.HandsOver(step.Desired)
	if hasEntry && recorded {
		return p.apply(ctx, step.Desired, step.Live.GetUID(), "")
	}
	patch := mergePatch{Spec: &quotaPatch{ResourceGroups: queues.ResourceGroupsOf(step.Desired)}}
	patch.Metadata.ResourceVersion = step.Live.GetResourceVersion()
	patch.Metadata.Annotations = map[string]*string{quota.HandoverAnnotation: nil}
	if recorded {
		patch.Metadata.Annotations[quota.HandoverAnnotation] = new(step.Desired.GetAnnotations()[quota.HandoverAnnotation])
	}
	if hasEntry {
		// The apply keeps the quota the stack's own. It leaves the record only if a patch wrote that.
		if _, err := p.apply(ctx, step.Desired, step.Live.GetUID(), ""); err != nil {
			return write{}, err
		}
		patch.Metadata.ResourceVersion, patch.Spec = "", nil
	}
	object := step.Live.DeepCopyObject().(client.Object)
	err := p.client.Patch(ctx, object, &patch)
	return write{version: object.GetResourceVersion(), generation: object.GetGeneration()}, err
}

// mergePatch sets annotations, or with nil removes them, and can replace an object's quota.
type mergePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion,omitempty"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Spec *quotaPatch `json:"spec,omitempty"`
}

type quotaPatch struct {
	ResourceGroups []kueue.ResourceGroup `json:"resourceGroups"`
}

func (*mergePatch) Type() types.PatchType                { return types.MergePatchType }
func (m *mergePatch) Data(client.Object) ([]byte, error) { return json.Marshal(m) }

// adopt removes the marks first: after a crash between the two requests, the object is still due to be adopted.
func (p *pass) adopt(ctx context.Context, step lifecycle.Step) (write, error) {
	object := step.Live.DeepCopyObject().(client.Object)
	if cluster.TrackerOf(object).Tool != "" {
		cluster.RemoveTrackingMarks(object)
		if err := p.client.Patch(ctx, object, client.MergeFromWithOptions(step.Live, client.MergeFromWithOptimisticLock{})); err != nil {
			return write{}, err
		}
	}
	return p.apply(ctx, step.Desired, object.GetUID(), object.GetResourceVersion())
}

func (p *pass) delete(ctx context.Context, live queues.Object) error {
	conditions := client.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())}
	return client.IgnoreNotFound(p.client.Delete(ctx, live, conditions))
}

func (p *pass) apply(ctx context.Context, desired queues.Object, uid types.UID, version string) (write, error) {
	object, err := queues.Manifest(desired)
	if err != nil {
		return write{}, err
	}
	object.SetUID(uid)
	object.SetResourceVersion(version)
	if err := p.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.ForceOwnership); err != nil {
		return write{}, err
	}
	if err := p.ownAlone(ctx, object); err != nil {
		return write{}, fmt.Errorf("taking over its fields: %w", err)
	}
	return write{version: object.GetResourceVersion(), generation: object.GetGeneration(), hash: hashOf(desired)}, nil
}

// ownAlone ends the shared ownership that an apply leaves where another manager had set the same value, as after
// most adoptions. A shared field would stay on the object when it is later removed from the stack.
func (p *pass) ownAlone(ctx context.Context, object *unstructured.Unstructured) error {
	first := true
	return retry.RetryOnConflict(contended, func() error {
		if !first {
			if err := p.reader.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
				return err
			}
		}
		first = false
		entries, shared, err := withoutSharing(object.GetManagedFields())
		if err != nil || !shared {
			return err
		}
		patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
		object.SetManagedFields(entries)
		return p.client.Patch(ctx, object, patch)
	})
}

// withoutSharing takes the fields that we apply out of every other entry.
func withoutSharing(entries []metav1.ManagedFieldsEntry) (_ []metav1.ManagedFieldsEntry, shared bool, err error) {
	at := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == v1alpha1.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply
	})
	if at < 0 {
		return entries, false, nil
	}
	fields := make([]fieldpath.Set, len(entries))
	for i, entry := range entries {
		if entry.FieldsV1 == nil {
			continue
		}
		if err := fields[i].FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
			return nil, false, err
		}
	}
	for i := range entries {
		if i == at {
			continue
		}
		theirs := withoutEmptyParents(fields[i].Difference(&fields[at]), &fields[at])
		if theirs.Equals(&fields[i]) {
			continue
		}
		rest, err := theirs.ToJSON()
		if err != nil {
			return nil, false, err
		}
		entries[i].FieldsV1.SetRawBytes(rest)
		shared = true
	}
	return entries, shared, nil
}

// withoutEmptyParents takes from another manager the maps and lists in which only we have anything left. When our
// last field leaves one that is still theirs, it stays behind as null or empty, and Kueue's schema refuses that.
func withoutEmptyParents(theirs, ours *fieldpath.Set) *fieldpath.Set {
	for {
		empty := fieldpath.NewSet()
		theirs.Leaves().Iterate(func(path fieldpath.Path) {
			below := ours
			for _, element := range path {
				below = below.WithPrefix(element)
			}
			if !below.Empty() {
				empty.Insert(path)
			}
		})
		if empty.Empty() {
			return theirs
		}
		theirs = theirs.Difference(empty)
	}
}
