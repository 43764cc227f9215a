package main

import (
	"context"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/test/sandbox"
)

// syncBareInformer does the least that any controller of Workloads must: it fills client-go's cache with them.
func syncBareInformer(ctx context.Context, kubeconfig string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.APIPath, config.GroupVersion = -1, "/apis", &kueue.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(sandbox.Scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return err
	}
	source := cache.NewListWatchFromClient(client, "workloads", "", fields.Everything())
	informer := cache.NewSharedIndexInformer(source, &kueue.Workload{}, 0, nil)
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return ctx.Err()
}
