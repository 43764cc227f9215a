package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/jobkind"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

// ViewOfJob reads what explains one object: it, its owners, its Workloads and what they compete with.
func (c *Live) ViewOfJob(ctx context.Context, q query.Question) (*query.View, *query.Object, error) {
	object := &query.Object{}
	view, err := c.read(ctx, q.Namespace, func(ctx context.Context, l *loader) error {
		if err := l.ownerChain(ctx, q, object); err != nil {
			return err
		}
		return l.work(ctx, object)
	}, object.Workloads)
	return view, object, err
}

func (l *loader) ownerChain(ctx context.Context, q query.Question, object *query.Object) error {
	resource, err := l.resourceOf(ctx, q)
	if err != nil {
		return err
	}
	found, job, err := l.get(ctx, resource, q.Name)
	switch {
	case apierrors.IsNotFound(err):
		return l.notFound(ctx, q)
	case apierrors.IsForbidden(err):
		return l.fromWorkloads(ctx, q, resource.GroupResource(), object)
	case err != nil:
		return err
	}
	object.OwnerChain = []*cluster.Job{job}
	if query.QueuesByPod(job) {
		return l.children(ctx, found, object)
	}
	for job.Parent != nil && len(object.OwnerChain) < query.MaxOwners {
		if job, err = l.parent(ctx, job.Parent); err != nil {
			return err
		}
		object.OwnerChain = append(object.OwnerChain, job)
	}
	return nil
}

// notFound looks among the owners of the namespace's Workloads for the job that was meant.
func (l *loader) notFound(ctx context.Context, q query.Question) error {
	var meant string
	if l.allWorkloads(ctx) == nil {
		l.with(func(*cluster.State) { meant = l.view.DidYouMean(q) })
	}
	return fmt.Errorf("there is no %s/%s in namespace %s%s\nChoose the namespace with -n, or see all that waits with 'kubectl kueuestack why -A'",
		q.Type, q.Name, q.Namespace, meant)
}

// fromWorkloads finds an object that may not be read among the owners of Workloads. Kueue's batch-user role has no right
// to Pods or Deployments.
func (l *loader) fromWorkloads(ctx context.Context, q query.Question, resource schema.GroupResource, object *query.Object) (err error) {
	if err := l.allWorkloads(ctx); err != nil {
		return err
	}
	l.gap(answer.NoRightToRead + resource.String())
	l.with(func(state *cluster.State) {
		if !state.Knows(cluster.KindWorkload) {
			err = forbiddenIn(q.Namespace, "get "+resource.String())
		} else if found, missing := l.view.Find(q); missing == nil {
			*object = *found
		} else {
			err = fmt.Errorf("you have no right to get %s in namespace %s, and no Workload there belongs to %s/%s\n"+
				"See the jobs there with 'kubectl kueuestack queue -n %[2]s', or ask an admin for that right", resource, q.Namespace, q.Type, q.Name)
		}
	})
	return err
}

// parent returns only the reference if the owner is gone or may not be read.
func (l *loader) parent(ctx context.Context, owner *cluster.Owner) (*cluster.Job, error) {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
	_, job, err := l.get(ctx, resource, owner.Name)
	if apierrors.IsForbidden(err) {
		l.gap(answer.NoRightToRead + resource.GroupResource().String())
	}
	if observe.AccessOf(err) != cluster.Readable || (err == nil && !query.IsSame(&job.Owner, owner)) {
		return &cluster.Job{Owner: *owner, Namespace: l.view.Namespace}, nil
	}
	return job, err
}

// get reads an object of any kind, and puts it in the State if that holds its kind.
func (l *loader) get(ctx context.Context, resource schema.GroupVersionResource, name string) (*unstructured.Unstructured, *cluster.Job, error) {
	found, err := l.objects.Resource(resource).Namespace(l.view.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, nil, err
	}
	job := cluster.NewJob(found.GetAPIVersion(), found.GetKind(), found)
	job.Suspended = jobkind.IsSuspended(found)
	kind := cluster.Kind(found.GetKind())
	if kind != cluster.KindWorkload {
		kind = kindOf(&job.Owner)
	}
	if kind.Info().Resource != resource {
		return found, job, nil
	}
	typed := kind.Info().New()
	if err := observe.Decode(found, typed); err != nil {
		return nil, nil, fmt.Errorf("decoding %s %s: %w", kind, name, err)
	}
	l.put(kind, typed)
	l.with(func(state *cluster.State) {
		switch work := state.Work[l.view.Namespace]; {
		case kind == cluster.KindWorkload:
			job.Workload = name
		case kind != cluster.KindPod:
			job = work.JobOf(&job.Owner)
		case work != nil && work.Pods[name] != nil:
			job = &work.Pods[name].Job
		default:
			job = startedPod(typed.(*corev1.Pod))
		}
	})
	return found, job, nil
}

// startedPod is the record of a Pod that is past the phase in which a State holds it.
func startedPod(pod *corev1.Pod) *cluster.Job {
	job := cluster.NewJob("v1", string(cluster.KindPod), pod)
	job.Workload = cmp.Or(job.Workload, cluster.PodGroupOf(pod))
	job.Finished = job.Finished || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return job
}

// children reads the Pods of a Deployment or ReplicaSet, each of which has a Workload of its own.
func (l *loader) children(ctx context.Context, found *unstructured.Unstructured, object *query.Object) error {
	var owner struct {
		Spec struct {
			Selector metav1.LabelSelector `json:"selector"`
		} `json:"spec"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &owner); err != nil {
		return err
	}
	q := observe.Query{Kind: cluster.KindPod, Namespace: l.view.Namespace, Labels: metav1.FormatLabelSelector(&owner.Spec.Selector)}
	return l.note(cluster.KindPod, l.lists.List(ctx, q, func(pod cluster.Object) error {
		object.Children = append(object.Children, startedPod(pod.(*corev1.Pod)))
		return nil
	}))
}

// work reads the object's Workloads, by Kueue's label where it can, and its Pods unless they cannot matter.
func (l *loader) work(ctx context.Context, object *query.Object) error {
	var steps []step
	for _, job := range object.OwnerChain {
		q := observe.Query{Kind: cluster.KindWorkload, Namespace: l.view.Namespace}
		switch {
		case job.Kind == string(cluster.KindWorkload) || object.OwnerChain[0].Kind == string(cluster.KindWorkload):
			continue
		case job.Workload != "":
			q.Fields = fields.OneTermEqualSelector("metadata.name", job.Workload).String()
		default:
			q.Labels = cluster.JobUIDLabel + "=" + string(job.UID)
		}
		steps = append(steps, l.listing(q))
	}
	if err := inParallel(ctx, steps...); err != nil {
		return err
	}

	var found []*cluster.Workload
	l.with(func(state *cluster.State) { found = object.Workloads(state) })
	// A job of another kind can have several Workloads and children of any kind, and its own status counts in every phase.
	if slices.ContainsFunc(object.OwnerChain, func(job *cluster.Job) bool { return kindOf(&job.Owner).IsOtherJob() }) ||
		slices.ContainsFunc(found, func(w *cluster.Workload) bool { return kindOf(&w.Owner).IsOtherJob() }) {
		return l.allJobs(ctx)
	}
	if len(found) > 0 && !slices.ContainsFunc(found, func(w *cluster.Workload) bool { return w.Admitted && !w.Finished }) {
		return nil
	}
	steps = []step{l.own(cluster.KindPod), l.own(cluster.KindEvent)}
	if len(found) == 0 {
		steps = append(steps, l.allWorkloads)
	}
	if len(found) == 0 || found[0].Owner.Kind != string(cluster.KindJob) {
		steps = append(steps, l.own(cluster.KindJob))
	}
	return inParallel(ctx, steps...)
}
