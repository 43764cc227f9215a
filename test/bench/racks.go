package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/test/sandbox/kubelet"
)

const (
	gpu                                      = "nvidia.com/gpu"
	nodesPerRack, racksPerBlock, gpusPerNode = 20, 10, 8
	// Gangs of holderNodes fill each rack but for two nodes, which no job fits.
	holderNodes = 3
	// services is the namespace of the pods that Kueue does not manage.
	services = "services"
	// nodeChangePeriod is how often a node is cordoned or uncordoned. About cordonedNodes are cordoned at a time.
	nodeChangePeriod, cordonedNodes = 250 * time.Millisecond, 10
)

// gangNodes has the sizes of the waiting gangs. All but the last have quota, and wait for room.
var gangNodes = []int32{3, 3, 4, 4, 8, nodesPerRack}

func nodeName(n int) string { return fmt.Sprintf("gpu-%04d", n) }

// node has the labels and the list of images that make a real Node large.
func node(n int, created time.Time) *corev1.Node {
	rack := n / nodesPerRack
	node := ct.RackNode(nodeName(n), flavor, fmt.Sprint("b", rack/racksPerBlock), fmt.Sprint("r", rack), fmt.Sprintf("cpu=96 memory=1Ti %s=%d", gpu, gpusPerNode))
	node.TypeMeta, node.Status.Capacity = metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}, node.Status.Allocatable
	for i := range 20 {
		node.Labels[fmt.Sprint("feature.example.com/capability-", i)] = "true"
		image := fmt.Sprint("registry.example.com/research/image-", i)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("%s@sha256:%064x", image, i), image + ":1.0"}, SizeBytes: 1 << 30})
	}
	stamp(&node.ObjectMeta, node.APIVersion, created, `{"f:metadata":{"f:labels":{}}}`)
	return node
}

func (s size) boundPod(i int, created time.Time) *corev1.Pod {
	template := podTemplate(i, ct.Resources("cpu=500m memory=1Gi"))
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name, pod.Spec.NodeName = services, fmt.Sprint("agent-", i), nodeName(i%s.nodes)
	stamp(&pod.ObjectMeta, pod.APIVersion, created, `{"f:metadata":{"f:labels":{}},"f:spec":{"f:containers":{}}}`)
	kubelet.SetRunning(pod)
	return pod
}

// assignment is where the i-th holder runs.
func assignment(i int) *kueue.TopologyAssignment {
	const perRack = nodesPerRack / holderNodes
	var hosts []string
	for n := range holderNodes {
		hosts = append(hosts, nodeName(i/perRack*nodesPerRack+i%perRack*holderNodes+n)+"=1")
	}
	return ct.Assignment([]string{ct.Host}, strings.Join(hosts, " "))
}

// nodeChange is the k-th change. It cordons a node, or uncordons one from a while ago.
func (s size) nodeChange(k int) (n int, cordoned bool) {
	const stride = 37 // It goes through all racks.
	if k%2 == 0 {
		return (k/2 + cordonedNodes) * stride % s.nodes, true
	}
	return k / 2 * stride % s.nodes, false
}

// changeNodes goes on until the deadline.
func (b *bench) changeNodes(ctx context.Context, deadline time.Time) error {
	ticker := time.NewTicker(nodeChangePeriod)
	defer ticker.Stop()
	for k := 0; b.size.nodes > 0 && time.Now().Before(deadline); k++ {
		<-ticker.C
		n, cordoned := b.size.nodeChange(k)
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{"change":"%d"}},"spec":{"unschedulable":%t}}`, k, cordoned))
		if err := errors.Join(ctx.Err(), b.cluster.Client.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName(n)}}, patch)); err != nil {
			return err
		}
	}
	return nil
}
