package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// seedBatch is etcd's limit of operations in a transaction.
const seedBatch = 128

var etcdPrefixes = map[string]string{"Node": "minions", "Pod": "pods", "Job": "jobs", "Workload": "kueue.x-k8s.io/workloads"}

// seed writes the objects straight into the sandbox's etcd, which is many times quicker than creating them.
// It returns once the API server's cache holds them all.
func (b *bench) seed(ctx context.Context) error {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{b.cluster.EtcdEndpoint}, Context: ctx})
	if err != nil {
		return err
	}
	defer func() { _ = etcd.Close() }()
	var puts []clientv3.Op
	flush := func() error {
		_, err := etcd.Txn(ctx).Then(puts...).Commit()
		puts = puts[:0]
		return err
	}
	for object := range b.size.objects(time.Now()) {
		if puts = append(puts, put(object)); len(puts) == seedBatch {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return errors.Join(flush(), b.awaitCache(ctx, "v1beta2"))
}

// awaitCache waits until the API server's cache of one version of Workloads has the last that was seeded.
func (b *bench) awaitCache(ctx context.Context, version string) error {
	last := b.size.workload(b.size.seeded() - 1)
	return b.cluster.WaitFor(ctx, "the API server's cache of "+version, func(ctx context.Context) error {
		// While a cache fills, a get would go to etcd. A list of all waits.
		found, err := b.cluster.Clientset.Discovery().RESTClient().Get().AbsPath("/apis", kueue.SchemeGroupVersion.Group, version, "namespaces", last.Namespace, "workloads").
			Param("resourceVersion", "0").Param("fieldSelector", "metadata.name="+last.Name).DoRaw(ctx)
		if err == nil && !bytes.Contains(found, []byte(last.Name)) {
			return errors.New("it is behind")
		}
		return err
	})
}

// seedQueueStatus writes the counts that Kueue would, were it the leader. The plugin chooses by them what to read,
// and would find little to do among queues that say that they are empty.
func (b *bench) seedQueueStatus(ctx context.Context) error {
	status := fmt.Appendf(nil, `{"status":{"reservingWorkloads":%[1]d,"admittedWorkloads":%[1]d,"pendingWorkloads":%[2]d}}`,
		b.size.admitted, b.size.workloads/b.size.queues-b.size.admitted)
	for i := range b.size.queues {
		for _, queue := range []client.Object{
			&kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: b.size.queue(i)}},
			&kueue.LocalQueue{ObjectMeta: metav1.ObjectMeta{Namespace: b.size.namespace(i), Name: b.size.queue(i)}},
		} {
			if err := b.cluster.Client.Status().Patch(ctx, queue, client.RawPatch(types.MergePatchType, status)); err != nil {
				return fmt.Errorf("writing the status of %s: %w", queue.GetName(), err)
			}
		}
	}
	return nil
}

func put(object client.Object) clientv3.Op {
	prefix := etcdPrefixes[object.GetObjectKind().GroupVersionKind().Kind]
	return clientv3.OpPut(path.Join("/registry", prefix, object.GetNamespace(), object.GetName()), string(mustJSON(object)))
}

func mustJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // API types hold nothing that JSON cannot.
	}
	return data
}
