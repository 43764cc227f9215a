package harness

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// Proxy stands before the API server. While it hangs, it passes on the headers of an answer to a read, and nothing
// more. Writes still pass, so that the operator can say what it has noticed.
type Proxy struct {
	next http.Handler
	// mended is closed while the proxy works.
	mended atomic.Pointer[chan struct{}]
}

// Hang lasts until mend is called.
func (p *Proxy) Hang() (mend func()) {
	mended := make(chan struct{})
	p.mended.Store(&mended)
	return sync.OnceFunc(func() { close(mended) })
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	hold := func() {
		if r.Method == http.MethodGet {
			select {
			case <-*p.mended.Load():
			case <-r.Context().Done():
			}
		}
	}
	p.next.ServeHTTP(heldWriter{w, hold}, r)
	hold()
}

type heldWriter struct {
	http.ResponseWriter
	hold func()
}

func (w heldWriter) Write(data []byte) (int, error) {
	w.hold()
	return w.ResponseWriter.Write(data)
}

func (w heldWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// StartProxy returns a Proxy, and a kubeconfig that leads through it.
func (e *Env) StartProxy() (*Proxy, string) {
	target, err := url.Parse(e.Config.Host)
	e.Must(err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport, err = rest.TransportFor(e.Config)
	e.Must(err)
	forward.FlushInterval, forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	p := &Proxy{next: forward}
	p.Hang()()
	server := httptest.NewServer(p)
	e.T.Cleanup(server.Close)

	kubeconfig := filepath.Join(e.T.TempDir(), "kubeconfig")
	e.Must(os.WriteFile(kubeconfig, fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: proxy,
  clusters: [{name: proxy, cluster: {server: %q}}], contexts: [{name: proxy, context: {cluster: proxy}}]}`, server.URL), 0o600))
	return p, kubeconfig
}
