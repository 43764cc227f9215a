//go:build installers

package release

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/test/harness"
)

const workflowToken = "token-of-the-run"

type comment struct {
	ID   int    `json:"id"`
	Body string `json:"body"`
	User struct {
		Type string `json:"type"`
	} `json:"user"`
}

// github stands in for a release's files, and for the comments of pull request 7. A comment's ID is its index.
type github struct {
	url      string
	mu       sync.Mutex
	comments []comment
}

func newGitHub(t *testing.T, dist string) *github {
	t.Helper()
	const issues, maxComment = "/repos/team/platform/issues", 65536
	g, mux := &github{}, http.NewServeMux()
	mux.Handle("GET /download/", http.StripPrefix("/download/v"+releaseVersion, http.FileServer(http.Dir(filepath.Join(dist, "plugin")))))
	api := func(pattern string, handle func(r *http.Request, body string)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			g.mu.Lock()
			defer g.mu.Unlock()
			var sent comment
			switch {
			case r.Header.Get("Authorization") != "Bearer "+workflowToken:
				w.WriteHeader(http.StatusUnauthorized)
			case r.Method == http.MethodGet:
				_ = json.NewEncoder(w).Encode(g.comments)
			case json.NewDecoder(r.Body).Decode(&sent) != nil || utf8.RuneCountInString(sent.Body) > maxComment:
				w.WriteHeader(http.StatusUnprocessableEntity)
			default:
				handle(r, sent.Body)
			}
		})
	}
	api("GET "+issues+"/7/comments", nil)
	api("POST "+issues+"/7/comments", func(_ *http.Request, body string) { g.add("Bot", body) })
	api("PATCH "+issues+"/comments/{id}", func(r *http.Request, body string) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		g.comments[id].Body = body
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	g.url = server.URL
	return g
}

func (g *github) add(author, body string) {
	added := comment{ID: len(g.comments), Body: body}
	added.User.Type = author
	g.comments = append(g.comments, added)
}

// runWorkflow runs the sample's scripts as a runner would, on a checkout with one stack, and returns the steps that failed.
// replace gives other scripts for some steps.
func (g *github) runWorkflow(t *testing.T, stack, kubeconfig string, replace map[string]string) (failed string) {
	t.Helper()
	var workflow struct {
		Env  map[string]string
		Jobs map[string]struct {
			Steps []struct {
				ID, If, Run string
				Env         map[string]string
			}
		}
	}
	if err := yaml.Unmarshal([]byte(readFile(t, githubConfig, "workflow.yaml")), &workflow); err != nil {
		t.Fatal(err)
	}
	checkout, temp := t.TempDir(), t.TempDir()
	writeFile(t, filepath.Join(checkout, stackFile), stack)
	pathFile := filepath.Join(temp, "path")
	writeFile(t, pathFile, "")
	maps.Copy(workflow.Env, map[string]string{
		"VERSION": "v" + releaseVersion, "RELEASES": g.url + "/download", "HOME": temp, "RUNNER_TEMP": temp,
		"GITHUB_API_URL": g.url, "GITHUB_REPOSITORY": "team/platform", "GITHUB_PATH": pathFile, "GITHUB_STEP_SUMMARY": filepath.Join(temp, "summary"),
	})
	contexts := strings.NewReplacer("${{ secrets.KUEUESTACK_KUBECONFIG }}", kubeconfig, "${{ github.token }}", workflowToken,
		"${{ github.event.pull_request.number }}", "7", "${{ github.event.pull_request.head.sha }}", "abc123")
	for _, step := range workflow.Jobs["check"].Steps {
		if step.Run == "" || (failed != "" && !strings.Contains(step.If, "!cancelled()")) {
			continue
		}
		command := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", cmp.Or(replace[step.ID], step.Run))
		command.Dir, command.Env = checkout, []string{"PATH=" + strings.ReplaceAll(readFile(t, pathFile), "\n", ":") + os.Getenv("PATH")}
		for _, env := range []map[string]string{workflow.Env, step.Env} {
			for name, value := range env {
				command.Env = append(command.Env, name+"="+contexts.Replace(value))
			}
		}
		if out, err := command.CombinedOutput(); err != nil {
			t.Logf("step %s: %v\n%s", step.ID, err, out)
			failed += step.ID
		}
	}
	return failed
}

// testWorkflow needs the stack of queuesYAML with 2 cpu, and in its queue a job of 3.
func testWorkflow(e *harness.Env, dist, namespace string) {
	g, kubeconfig := newGitHub(e.T, dist), readFile(e.T, plannerKubeconfig(e))
	others := []string{"<!-- kueuestack plan of kueuestack/stacks -->\nA person's copy of the plan.", "Another workflow's comment."}
	g.add("User", others[0])
	g.add("Bot", others[1])
	waits := harness.Job(namespace, "waits", namespace, harness.Pods(2))
	runs := harness.Job(namespace, "runs", namespace)
	e.Create(runs)
	e.WaitStarted(runs)
	e.Create(waits)
	e.WorkloadOf(waits)

	long := map[string]string{"plan": `for i in {1..9000}; do echo "| row é $i |"; done >"$RUNNER_TEMP/plan.md"`}
	for _, tc := range []struct {
		name, stack, kubeconfig string
		replace                 map[string]string
		failed, says            string
	}{
		{"more quota", queuesYAML(namespace, 6), kubeconfig, nil, "", "2 jobs would start"},
		{"less quota", queuesYAML(namespace, 1), kubeconfig, nil, "plan", namespace + "/waits"},
		{"a typo", strings.Replace(queuesYAML(namespace, 6), "quotas", "quota", 1), kubeconfig, nil, "lint", "no plan for this commit"},
		{"a very long plan", queuesYAML(namespace, 6), kubeconfig, long, "", "|\n\nThe summary of the check has the rest."},
		{"no secret", queuesYAML(namespace, 6), "", nil, "plan", "no plan for this commit"},
	} {
		e.T.Run(tc.name, func(t *testing.T) {
			if failed := g.runWorkflow(t, tc.stack, tc.kubeconfig, tc.replace); failed != tc.failed {
				t.Errorf("the steps that failed are %q, want %q", failed, tc.failed)
			}
			g.mu.Lock()
			defer g.mu.Unlock()
			if len(g.comments) != 3 || g.comments[0].Body != others[0] || g.comments[1].Body != others[1] {
				t.Fatalf("want the two other comments and one of the workflow, got %+v", g.comments)
			}
			if body := g.comments[2].Body; !strings.Contains(body, tc.says) || !strings.HasSuffix(body, "abc123.") {
				t.Errorf("want a comment with %q and the commit, got:\n%s", tc.says, body)
			}
		})
	}
}
