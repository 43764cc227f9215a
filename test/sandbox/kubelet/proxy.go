package kubelet

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kueuestack/kueuestack/test/sandbox/process"
)

// ServeHTTP is the pod network as the API server sees it: an HTTP CONNECT proxy from a Service's
// cluster IP to the process of a ready pod. It connects to nothing else.
func (k *Kubelet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	address, err := k.resolve(r.Context(), r.URL.Host)
	var backend net.Conn
	if err == nil {
		backend, err = net.Dial("tcp", address)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	defer func() { _ = backend.Close() }()
	caller, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer func() { _ = caller.Close() }()

	// A failed copy closes both ends, which is all that there is to say about it.
	_, _ = io.WriteString(caller, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(backend, buffered)
		_ = backend.Close()
	}()
	_, _ = io.Copy(caller, backend)
}

func (k *Kubelet) resolve(ctx context.Context, hostPort string) (string, error) {
	services, err := k.Client.CoreV1().Services(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, service := range services.Items {
		for _, port := range service.Spec.Ports {
			if net.JoinHostPort(service.Spec.ClusterIP, strconv.Itoa(int(port.Port))) == hostPort {
				return k.endpoint(&service, port.TargetPort)
			}
		}
	}
	return "", fmt.Errorf("no Service has the address %s", hostPort)
}

func (k *Kubelet) endpoint(service *corev1.Service, port intstr.IntOrString) (string, error) {
	selector := labels.SelectorFromSet(service.Spec.Selector)
	k.mu.Lock()
	defer k.mu.Unlock()
	for key, c := range k.containers {
		obj, _, _ := k.pods.GetStore().GetByKey(key)
		pod, exists := obj.(*corev1.Pod)
		if !exists || pod.Namespace != service.Namespace || !selector.Matches(labels.Set(pod.Labels)) || !Ready(pod) {
			continue
		}
		if address, ok := c.address(port); ok {
			return address, nil
		}
	}
	return "", fmt.Errorf("no endpoints available for service %q", service.Name)
}

// address is where the process listens for a port of its container.
func (c *container) address(port intstr.IntOrString) (string, bool) {
	number := port.IntValue()
	for _, declared := range c.pod.Spec.Containers[0].Ports {
		if port.Type == intstr.String && declared.Name == port.StrVal {
			number = int(declared.ContainerPort)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	mapped, ok := c.ports[number]
	return process.Address(mapped), ok
}
