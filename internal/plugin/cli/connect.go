package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/internal/plugin/source"
	"github.com/kueuestack/kueuestack/internal/version"
)

// maxSilence is how long the API server may send nothing, unless --request-timeout is given.
const maxSilence = 30 * time.Second

// limitWaiting makes every request, discovery's too, say when it is slow and end when it hangs.
func (a *app) limitWaiting() {
	a.slowServer = make(chan string, 1)
	*a.kube.Timeout = "" // Its default, 0, would look like a wish to wait forever.
	var once sync.Once
	a.kube.WrapConfigFn = func(config *rest.Config) *rest.Config {
		host := config.Host
		limit := observe.SilenceLimit{OnSlow: func() { once.Do(func() { a.slowServer <- host }) }}
		if *a.kube.Timeout == "" {
			limit.Limit = maxSilence
		}
		config.Wrap(limit.Wrap)
		return config
	}
}

// explainTimeout adds the cure to an error that says that the API server took too long.
func explainTimeout(err error) error {
	var network net.Error
	if !errors.Is(err, observe.ErrSilent) && !apierrors.IsTimeout(err) && (!errors.As(err, &network) || !network.Timeout()) {
		return err
	}
	return fmt.Errorf("gave up waiting for the API server: %w\n"+
		"Check it, and any proxy on the way, with 'kubectl get --raw /readyz'. To wait longer, use --request-timeout=2m", err)
}

// restConfig returns the user's connection to the cluster.
func (a *app) restConfig() (*rest.Config, error) {
	config, err := a.kube.ToRESTConfig()
	// With no kubeconfig, client-go settles for an address from the days of an unauthenticated API server.
	if clientcmd.IsEmptyConfig(err) || (err == nil && config.Host == "http://localhost:8080" && *a.kube.APIServer == "") {
		return nil, errors.New("no cluster is configured: set KUBECONFIG or --kubeconfig, and choose a context")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.QPS = -1 // The reads are few and side by side; the API server's own fairness paces them.
	config.UserAgent = "kubectl-kueuestack/" + version.String()
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

func (a *app) connect(progress *progress) (*source.Live, error) {
	config, err := a.restConfig()
	if err != nil {
		return nil, err
	}
	mapper, err := a.kube.ToRESTMapper()
	if err != nil {
		return nil, err
	}
	return source.NewLive(config, mapper, progress.count)
}

// read connects to the cluster, and shows progress until use returns.
func read[T any](a *app, use func(*source.Live) (T, error)) (result T, err error) {
	progress := a.startProgress("Reading")
	defer progress.stop()
	live, err := a.connect(progress)
	if err != nil {
		return result, err
	}
	return use(live)
}

// load reads the snapshot if there is one, and else the whole cluster.
func (a *app) load(ctx context.Context, pods source.Pods) (*query.View, error) {
	if a.snapshot == "" {
		return read(a, func(live *source.Live) (*query.View, error) { return live.View(ctx, pods) })
	}
	progress := a.startProgress("Reading")
	defer progress.stop()
	return source.FromSnapshot(a.snapshot, query.NewSelection(a.selector), progress.count)
}

// view reads the snapshot if there is one, and else as much of the cluster as a question about jobs needs.
func (a *app) view(ctx context.Context, needed func(*source.Live) (*query.View, error)) (*query.View, error) {
	if a.snapshot == "" {
		return read(a, func(live *source.Live) (*query.View, error) {
			view, err := needed(live)
			if err == nil && a.selector != nil {
				err = live.Select(ctx, view, a.selector)
			}
			if err != nil {
				return nil, err
			}
			return view, live.AddReports(ctx, view)
		})
	}
	view, err := a.load(ctx, source.PodsIfNeeded)
	if err != nil {
		return nil, err
	}
	return view, view.RequireKueue()
}

// viewOfJobs reads the jobs of a namespace, or of all if it is empty.
func (a *app) viewOfJobs(ctx context.Context, namespace string) (*query.View, error) {
	view, err := a.view(ctx, func(live *source.Live) (*query.View, error) {
		if namespace != "" {
			return live.ViewOfNamespace(ctx, namespace)
		}
		return live.ViewOfAllJobs(ctx)
	})
	if err == nil && namespace != "" {
		err = view.RequireNamespace(namespace)
	}
	return view, err
}

// offlineState returns the snapshot's state, or nil without one.
func (a *app) offlineState(ctx context.Context) (*cluster.State, error) {
	if a.snapshot == "" {
		return nil, nil
	}
	view, err := a.load(ctx, source.WithoutPods)
	if err != nil {
		return nil, err
	}
	return view.State, nil
}

// namespace returns that of -n, or of the context. A snapshot needs no kubeconfig, so the lack of one is no error here.
func (a *app) namespace() (string, error) {
	if given := *a.kube.Namespace; given != "" {
		return given, a.checkNamespaceFlag()
	}
	namespace, _, err := a.kube.ToRawKubeConfigLoader().Namespace()
	if clientcmd.IsEmptyConfig(err) {
		return metav1.NamespaceDefault, nil
	}
	return namespace, err
}

func (a *app) checkNamespaceFlag() error {
	if given := *a.kube.Namespace; given != "" && len(validation.IsDNS1123Label(given)) > 0 {
		return fmt.Errorf("-n %q is not the name of a namespace", given)
	}
	return nil
}
