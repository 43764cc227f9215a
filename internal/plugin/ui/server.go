// Package ui serves the web page of the plugin: why jobs wait, how quota is used, and the path of each job.
//
// It may not decide anything about a job: the answers come from package query. A Source gives a View of the cluster,
// a model is a View with its diagnosis, and each page is a pure function of a model and a URL. The server renders
// whole pages. The browser's script only listens for changes, and merges the new page into the one that it shows.
package ui

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

const (
	// changeInterval is the least time between two updates of a page, however busy the cluster.
	changeInterval = 500 * time.Millisecond
	// tickInterval is the most, because ages and graces move on by time alone.
	tickInterval = 5 * time.Second
)

// Options say how the pages present a Source.
type Options struct {
	// Origin names the cluster, usually by the kubeconfig's context, or the snapshot's file.
	Origin string
	// Command words a patch as a command to copy.
	Command func(*v1alpha1.Patch) string
	// OnSignIn is called when a browser has spent the token, with the next one. Calls do not overlap.
	OnSignIn func(nextToken string)
}

// Server is the web page.
type Server struct {
	source  Source
	options Options
	pages   templates
	session *session
	handler http.Handler

	building sync.Mutex
	engine   engine.Engine
	model    *model
	// modelExpiry is the value that changed had when the model was built.
	modelExpiry <-chan struct{}

	// changed is closed and replaced at each change.
	changed atomic.Pointer[chan struct{}]
}

// NewServer returns a Server of the source.
func NewServer(source Source, options Options) *Server {
	s := &Server{source: source, options: options, pages: parseTemplates(options.Command), session: newSession(options.OnSignIn)}
	s.changed.Store(new(make(chan struct{})))
	mux := http.NewServeMux()
	for pattern, build := range map[string]pageFunc{
		"/{$}":                            overviewPage,
		"/workloads":                      workloadsPage,
		"/jobs/{namespace}/{kind}/{name}": s.jobPage,
		"/clusterqueues":                  clusterQueuesPage,
		"/clusterqueues/{name}":           clusterQueuePage,
		"/localqueues":                    localQueuesPage,
		"/localqueues/{namespace}/{name}": localQueuePage,
		"/cohorts":                        cohortsPage,
		"/cohorts/{name}":                 cohortPage,
		"/flavors":                        flavorsPage,
		"/flavors/{name}":                 flavorPage,
		"/capacity":                       capacityPage,
		"/capacity/{flavor}":              capacityPage,
		"/nodes/{name}":                   nodePage,
		"/":                               unknownPage,
	} {
		mux.Handle(pattern, s.render(build))
	}
	mux.HandleFunc("/events", s.streamChanges)
	mux.Handle("/static/{file}", http.FileServerFS(files))
	s.handler = guard(s.session.require(mux))
	return s
}

// ServeHTTP answers one request. Pages follow the source only while Serve runs.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Serve runs the source and answers requests until the context ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var dirty atomic.Bool
	background.Go(func() { s.source.Run(ctx, func() { dirty.Store(true) }) })
	signalled := time.Now()
	background.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			if dirty.Swap(false) || time.Since(signalled) >= tickInterval {
				signalled = time.Now()
				s.signalChange()
			}
		}, changeInterval)
	})

	server := &http.Server{Handler: s, ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: 64 << 10}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) signalChange() { close(*s.changed.Swap(new(make(chan struct{})))) }

func (s *Server) nextChange() <-chan struct{} { return *s.changed.Load() }

// currentModel diagnoses on demand, so that nothing is computed while no page is open.
func (s *Server) currentModel() *model {
	s.building.Lock()
	defer s.building.Unlock()
	if expiry := s.nextChange(); expiry != s.modelExpiry {
		s.model, s.modelExpiry = newModel(s.source, &s.engine), expiry
	}
	return s.model
}

// streamChanges sends an event at each change, and one at once for whatever the page has missed.
func (s *Server) streamChanges(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	for r.Method == http.MethodGet {
		next := s.nextChange()
		if _, err := io.WriteString(w, "retry: 1000\nevent: change\ndata:\n\n"); err != nil {
			return
		}
		if err := http.NewResponseController(w).Flush(); err != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-next:
		}
	}
}

func (s *Server) render(build pageFunc) http.HandlerFunc {
	links := s.session.links()
	return func(w http.ResponseWriter, r *http.Request) {
		m := s.currentModel()
		p, unusable := m.unusable()
		if !unusable {
			p = build(m, r)
		}
		var html strings.Builder
		if err := s.pages[p.template].Execute(&html, frameOf(p, m, s.options.Origin)); err != nil {
			http.Error(w, "The page could not be rendered: "+err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		if p.status != 0 {
			w.WriteHeader(p.status)
		}
		_, _ = links.WriteString(w, html.String()) // The browser has gone.
	}
}
