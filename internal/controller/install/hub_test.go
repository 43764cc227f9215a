package install

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

func TestTheHubIsReadWithTheKubeconfigAsItIsNow(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Type", "application/json"); r.Header.Get("Authorization") != "Bearer renewed" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = fmt.Fprint(w, `{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "kueue", "resourceVersion": "7"}}`)
	}))
	defer server.Close()
	path, name := filepath.Join(t.TempDir(), "kubeconfig"), cluster.Name{Namespace: "argocd", Name: "kueue"}
	write := func(token string) {
		if err := os.WriteFile(path, fmt.Appendf(nil, `{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}], users: [{name: u, user: {token: %s}}]}`, server.URL, token), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("expired")
	hub := must(NewHub(path))
	// round runs the hub until its answer changes.
	round := func() (int, error) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		hub.run(ctx, func() []cluster.Name { return []cluster.Name{name} }, stop)
		found, err := hub.read(name)
		return len(found), err
	}
	if _, err := round(); !apierrors.IsUnauthorized(err) {
		t.Errorf("with the expired token: %v", err)
	}
	write("renewed")
	if found, err := round(); found != 1 || err != nil {
		t.Errorf("with the renewed token: %d, %v", found, err)
	}
	hub.note(name, nil, context.DeadlineExceeded)
	if _, err := hub.read(name); err == nil {
		t.Error("after a write with no answer, the next pass would write and wait again")
	}
	write("{broken")
	if found, err := round(); found != 1 || err != nil {
		t.Errorf("with a broken file: %d, %v", found, err)
	}
}
