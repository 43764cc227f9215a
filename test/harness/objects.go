package harness

import (
	"context"
	"fmt"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kueuestack/kueuestack/test/sandbox"
)

// Name returns a name that no other test has.
func (e *Env) Name(prefix string) string { return prefix + "-" + rand.String(6) }

// Namespace creates a namespace for the length of the test.
func (e *Env) Namespace(labels map[string]string) string {
	e.T.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Name("test"), Labels: labels}}
	e.Create(namespace)
	e.Eventually("the default ServiceAccount", func() error {
		return e.Client.Get(e.T.Context(), client.ObjectKey{Namespace: namespace.Name, Name: "default"}, &corev1.ServiceAccount{})
	})
	return namespace.Name
}

// Create creates objects for the length of the test.
func (e *Env) Create(objects ...client.Object) {
	e.T.Helper()
	for _, object := range objects {
		e.Must(e.Client.Create(e.T.Context(), object))
		e.deleteAtCleanup(object)
	}
}

// Apply applies YAML documents, formatted with args if there are any, for the length of the test.
func (e *Env) Apply(manifests string, args ...any) {
	e.T.Helper()
	if len(args) > 0 {
		manifests = fmt.Sprintf(manifests, args...)
	}
	objects, err := sandbox.Decode([]byte(manifests))
	e.Must(err)
	for _, object := range objects {
		e.deleteAtCleanup(object)
	}
	e.Must(e.Cluster.Apply(e.T.Context(), []byte(manifests)))
}

func (e *Env) deleteAtCleanup(object client.Object) {
	e.T.Cleanup(func() {
		// The test may have removed the object, its kind or Kueue, and none of that is a failure.
		_ = e.Client.Delete(context.Background(), object, client.PropagationPolicy(metav1.DeletePropagationBackground))
	})
}

// Get reads an object again.
func (e *Env) Get(object client.Object) {
	e.T.Helper()
	e.Must(e.Client.Get(e.T.Context(), client.ObjectKeyFromObject(object), object))
}

// Update reads an object, lets mutate change it, and writes it, again if another writer came between.
func (e *Env) Update(object client.Object, mutate func()) {
	e.T.Helper()
	e.rewrite(object, mutate, func() error { return e.Client.Update(e.T.Context(), object) })
}

// UpdateStatus is Update for the status subresource.
func (e *Env) UpdateStatus(object client.Object, mutate func()) {
	e.T.Helper()
	e.rewrite(object, mutate, func() error { return e.Client.Status().Update(e.T.Context(), object) })
}

func (e *Env) rewrite(object client.Object, mutate func(), write func() error) {
	e.T.Helper()
	e.Must(retry.RetryOnConflict(wait.Backoff{Steps: 50, Duration: retry.DefaultRetry.Duration, Jitter: 5}, func() error {
		e.Get(object)
		mutate()
		return write()
	}))
}

// Delete deletes objects, and their dependents in the background. They need not exist.
func (e *Env) Delete(objects ...client.Object) {
	e.T.Helper()
	for _, object := range objects {
		e.Must(client.IgnoreNotFound(e.Client.Delete(e.T.Context(), object, client.PropagationPolicy(metav1.DeletePropagationBackground))))
	}
}

// AddNode adds a Node for the length of the test.
func (e *Env) AddNode(spec sandbox.Node) *corev1.Node {
	e.T.Helper()
	node, err := e.Cluster.AddNode(e.T.Context(), spec)
	e.Must(err)
	e.deleteAtCleanup(node)
	return node
}

// Finish makes a Job complete.
func (e *Env) Finish(job *batchv1.Job) {
	e.T.Helper()
	e.Must(e.FinishJob(e.T.Context(), job))
}

// Scale sets a Deployment's replicas, and waits until it has just that many pods, all ready.
func (e *Env) Scale(namespace, deployment string, replicas int32) {
	e.T.Helper()
	ctx := context.Background() // a cleanup may scale back
	// The subresource is not subject to Kueue's webhook, which may be down.
	_, err := e.Clientset.AppsV1().Deployments(namespace).UpdateScale(ctx, deployment, &autoscalingv1.Scale{
		ObjectMeta: metav1.ObjectMeta{Name: deployment}, Spec: autoscalingv1.ScaleSpec{Replicas: replicas},
	}, metav1.UpdateOptions{})
	e.Must(err)
	e.Must(e.WaitForRollout(ctx, namespace, deployment))
}

// Writes returns what a user has asked to change so far.
func (e *Env) Writes(user string) []sandbox.Write {
	e.T.Helper()
	writes, err := e.AuditedWrites()
	e.Must(err)
	return slices.DeleteFunc(writes, func(w sandbox.Write) bool { return w.User != user })
}
