package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

const (
	hubInterval = 5 * time.Second
	hubTimeout  = 10 * time.Second
)

var errHubNotRead = errors.New("it has yet to be read")

// Hub is the cluster of a central Argo CD. Its Applications are read in the background, so that no pass waits for a
// hub that is away. They are polled: a watch would need more rights, and would not show that the hub has gone silent.
type Hub struct {
	path string
	// due asks for a round of reading now.
	due chan struct{}

	lock       sync.Mutex
	kubeconfig []byte
	client     dynamic.Interface
	readings   map[cluster.Name]reading
	// writes counts the calls of note, so that a round which began earlier does not undo one.
	writes int
}

// reading is the last answer about one Application. Both fields are nil for one that does not exist.
type reading struct {
	object *unstructured.Unstructured
	err    error
}

// NewHub reads a kubeconfig file, and sends nothing to its cluster.
func NewHub(path string) (*Hub, error) {
	h := &Hub{path: path, due: make(chan struct{}, 1), readings: map[cluster.Name]reading{}}
	return h, h.load()
}

// load follows the file, since the kubelet replaces it when its Secret changes.
func (h *Hub) load() error {
	content, err := os.ReadFile(h.path)
	if err != nil || (h.client != nil && bytes.Equal(content, h.kubeconfig)) {
		return err
	}
	file, err := clientcmd.LoadFromFile(h.path)
	if err == nil {
		err = clientcmd.ResolveLocalPaths(file)
	}
	if err != nil {
		return err
	}
	// Unlike the usual loader, this one does not fall back on the pod's own cluster.
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("it needs a current-context that names a cluster with a server")
	} else if err != nil {
		return err
	}
	config.Timeout = hubTimeout
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	h.lock.Lock()
	defer h.lock.Unlock()
	h.kubeconfig, h.client = content, client
	return nil
}

func (h *Hub) applications(namespace string) dynamic.ResourceInterface {
	h.lock.Lock()
	defer h.lock.Unlock()
	return h.client.Resource(applicationResource).Namespace(namespace)
}

// run reads the Applications that wanted names until ctx ends, and calls changed when an answer differs from the last.
func (h *Hub) run(ctx context.Context, wanted func() []cluster.Name, changed func()) {
	for ctx.Err() == nil {
		if err := h.load(); err != nil {
			log.FromContext(ctx).Error(err, "Cannot read --argocd-kubeconfig again, so the last one stays in use")
		}
		if h.readAll(ctx, wanted()) {
			changed()
		}
		select {
		case <-ctx.Done():
		case <-h.due:
		case <-time.After(hubInterval):
		}
	}
}

// readAll shows its answers all at once, since which stack installs depends on all of them.
func (h *Hub) readAll(ctx context.Context, names []cluster.Name) (changed bool) {
	h.lock.Lock()
	writes := h.writes
	h.lock.Unlock()
	readings := map[cluster.Name]reading{}
	for _, name := range names {
		object, err := h.applications(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			err = nil
		}
		readings[name] = reading{object, err}
	}
	h.lock.Lock()
	defer h.lock.Unlock()
	if h.writes != writes {
		return false
	}
	changed = !maps.EqualFunc(h.readings, readings, func(a, b reading) bool { return a.version() == b.version() })
	h.readings = readings
	return changed
}

func (r reading) version() string {
	if r.object == nil {
		return quoted(fmt.Sprint(r.err))
	}
	return r.object.GetResourceVersion()
}

// read returns the Applications that exist, and why the named one is not known. It sends nothing.
func (h *Hub) read(name cluster.Name) (found []*unstructured.Unstructured, err error) {
	h.lock.Lock()
	defer h.lock.Unlock()
	own, known := h.readings[name]
	if !known {
		own.err = errHubNotRead
		signal(h.due)
	}
	for _, other := range h.readings {
		if other.object != nil {
			found = append(found, other.object)
		}
	}
	return found, own.err
}

// note takes in how a write ended, and asks for a round of reading. object is nil if the write gave none. A write
// that got no answer keeps the next pass from waiting as well. The Hub may be nil.
func (h *Hub) note(name cluster.Name, object *unstructured.Unstructured, err error) {
	if h == nil {
		return
	}
	h.lock.Lock()
	defer h.lock.Unlock()
	if _, answered := errors.AsType[*apierrors.StatusError](err); object != nil || (err != nil && !answered) {
		h.readings[name] = reading{object, err}
		h.writes++
	}
	signal(h.due)
}

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}
