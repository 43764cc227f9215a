// Package kubelet stands in for the kubelets of all Nodes. It runs a real process for each pod whose
// image it has a Runtime for, and reports every other pod as running.
package kubelet

import (
	"context"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const workers = 4

// Config is what a Kubelet needs of its cluster.
type Config struct {
	Client kubernetes.Interface
	// PodsDir gets a folder for each pod that runs a process, and LogsDir a file.
	PodsDir, LogsDir string
	// Runtime returns nil for an image that runs no process.
	Runtime func(image string) Runtime
	// Kubeconfig returns the path of a kubeconfig for a ServiceAccount.
	Kubeconfig func(ctx context.Context, namespace, serviceAccount string) (string, error)
	Log        *slog.Logger
}

// Kubelet keeps the status of all bound pods, and the processes of some.
type Kubelet struct {
	Config
	pods  cache.SharedIndexInformer
	queue workqueue.TypedRateLimitingInterface[string]

	mu         sync.Mutex
	containers map[string]*container // by the pod's namespace/name
}

// New returns a Kubelet that has yet to Run.
func New(config Config) *Kubelet {
	bound := cache.NewListWatchFromClient(config.Client.CoreV1().RESTClient(), "pods", metav1.NamespaceAll,
		fields.OneTermNotEqualSelector("spec.nodeName", ""))
	return &Kubelet{
		Config: config,
		pods:   cache.NewSharedIndexInformer(bound, &corev1.Pod{}, 0, nil),
		queue: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[string](20*time.Millisecond, 2*time.Second)),
		containers: map[string]*container{},
	}
}

// Run works until ctx ends, and returns once every process has been killed.
func (k *Kubelet) Run(ctx context.Context) {
	enqueue := func(obj any) {
		if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(obj); err == nil {
			k.queue.Add(key)
		}
	}
	// Adding a handler fails only on an informer that has stopped.
	_, _ = k.pods.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: enqueue, DeleteFunc: enqueue, UpdateFunc: func(_, obj any) { enqueue(obj) },
	})
	var running sync.WaitGroup
	for range workers {
		running.Go(func() { k.work(ctx) })
	}
	k.pods.RunWithContext(ctx)
	k.queue.ShutDown()
	running.Wait()
	for _, c := range k.containers {
		<-c.done
	}
}

func (k *Kubelet) work(ctx context.Context) {
	for {
		key, shutdown := k.queue.Get()
		if shutdown {
			return
		}
		if err := client.IgnoreNotFound(k.sync(ctx, key)); err == nil {
			k.queue.Forget(key)
		} else {
			if !apierrors.IsConflict(err) {
				k.Log.Error("Syncing a pod", "pod", key, "error", err)
			}
			k.queue.AddRateLimited(key)
		}
		k.queue.Done(key)
	}
}

func (k *Kubelet) sync(ctx context.Context, key string) error {
	obj, exists, err := k.pods.GetStore().GetByKey(key)
	if err != nil {
		return err
	}
	pod, _ := obj.(*corev1.Pod)
	c := k.container(key)
	if c != nil && (!exists || pod.UID != c.pod.UID || pod.DeletionTimestamp != nil || finished(pod)) {
		if !c.terminate() {
			return nil // it enqueues the pod when it has ended
		}
		c = nil
		k.setContainer(key, nil)
	}
	switch {
	case !exists:
		return nil
	case pod.DeletionTimestamp != nil:
		return k.remove(ctx, pod)
	case finished(pod):
		return nil
	}
	if runtime := k.Runtime(pod.Spec.Containers[0].Image); c == nil && runtime != nil {
		c = k.startContainer(ctx, pod, runtime, func() { k.queue.Add(key) })
		k.setContainer(key, c)
	}
	if c != nil {
		return k.report(ctx, pod, c.currentState())
	}
	return k.report(ctx, pod, imaginedState(pod))
}

// remove ends a deleted pod as a kubelet does: first a final phase, then the object itself.
func (k *Kubelet) remove(ctx context.Context, pod *corev1.Pod) error {
	if !finished(pod) {
		return k.report(ctx, pod, state{phase: corev1.PodFailed})
	}
	if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace == 0 {
		return nil // only finalizers keep it
	}
	return k.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
}

func (k *Kubelet) container(key string) *container {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.containers[key]
}

func (k *Kubelet) setContainer(key string, c *container) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if c == nil {
		delete(k.containers, key)
	} else {
		k.containers[key] = c
	}
}
