package main

import (
	"context"
	"fmt"
	"os"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/test/sandbox"
)

// measureReaders runs each way to watch the Workloads in a process of its own.
func (b *bench) measureReaders(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	used := map[string]usage{}
	for _, reader := range []string{"informer", "reflector", "watcher"} {
		if used[reader], err = measure(ctx, []string{"KUBECONFIG=" + b.cluster.Kubeconfig}, self, "-reader", reader); err != nil {
			return err
		}
	}
	b.informerSync = used["informer"].age
	b.results.ratio("The first list of Workloads, against client-go's reflector with a transform", elapsed(used["watcher"].age), elapsed(used["reflector"].age), 0)
	b.results.ratio("Its peak RSS, against the same", memory(used["watcher"].peakRSS), memory(used["reflector"].peakRSS), 0)
	return nil
}

func syncReader(ctx context.Context, reader string) error {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	switch reader {
	case "informer": // The least that any controller of the large kinds must do.
		builtIn := rest.CopyConfig(config)
		builtIn.QPS, builtIn.ContentType = -1, runtime.ContentTypeProtobuf
		clientset, err := kubernetes.NewForConfig(builtIn)
		if err != nil {
			return err
		}
		all := fields.Everything()
		others := []cache.InformerSynced{
			runInformer(ctx, cache.NewListWatchFromClient(clientset.BatchV1().RESTClient(), "jobs", "", all), &batchv1.Job{}),
			runInformer(ctx, cache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), "pods", "", all), &corev1.Pod{}),
			runInformer(ctx, cache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), "nodes", "", all), &corev1.Node{}),
		}
		defer cache.WaitForCacheSync(ctx.Done(), others...)
		return syncInformer(ctx, config, nil)
	case "reflector": // What the Watcher does, by client-go's means.
		state := cluster.NewState()
		return syncInformer(ctx, config, func(object any) (any, error) {
			workload := object.(*kueue.Workload)
			if len(workload.Spec.PodSets) > 0 { // A transform may be given its own result.
				state.Put(workload)
			}
			return &kueue.Workload{ObjectMeta: metav1.ObjectMeta{Namespace: workload.Namespace, Name: workload.Name, ResourceVersion: workload.ResourceVersion}}, nil
		})
	case "watcher":
		watcher, err := observe.NewWatcher(config, "")
		if err != nil {
			return err
		}
		watcher.TrimFinished()
		go func() { _ = watcher.Start(ctx) }() // It returns only nil.
		return watcher.WaitForSync(ctx, cluster.KindWorkload)
	default:
		return fmt.Errorf("-reader has %q; choose from informer, reflector, watcher", reader)
	}
}

func syncInformer(ctx context.Context, config *rest.Config, transform cache.TransformFunc) error {
	config.QPS, config.APIPath, config.GroupVersion = -1, "/apis", &kueue.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(sandbox.Scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return err
	}
	source := cache.NewListWatchFromClient(client, "workloads", "", fields.Everything())
	informer := cache.NewSharedIndexInformer(source, &kueue.Workload{}, 0, nil)
	if err := informer.SetTransform(transform); err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return ctx.Err()
}

func runInformer(ctx context.Context, source cache.ListerWatcher, kind runtime.Object) cache.InformerSynced {
	informer := cache.NewSharedIndexInformer(source, kind, 0, nil)
	go informer.RunWithContext(ctx)
	return informer.HasSynced
}
