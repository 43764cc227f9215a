package release

import (
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// gitRepository is a work tree whose branch main is served over HTTP, on loopback.
type gitRepository struct {
	t        *testing.T
	dir, url string
}

func newGitRepository(t *testing.T) gitRepository {
	t.Helper()
	root := t.TempDir()
	server := httptest.NewServer(&cgi.Handler{
		Path: must(exec.LookPath("git"))(t),
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
	})
	t.Cleanup(server.Close)
	repo := gitRepository{t: t, dir: filepath.Join(root, "team", "platform.git"), url: server.URL + "/team/platform.git"}
	if err := os.MkdirAll(repo.dir, 0o755); err != nil {
		t.Fatal(err)
	}
	repo.git("init", "--initial-branch=main")
	return repo
}

// git ignores the user's configuration and the clock, so the same tree gives the same commit, and Go's build cache applies.
func (r gitRepository) git(args ...string) string {
	r.t.Helper()
	env := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_AUTHOR_DATE=2020-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2020-01-01T00:00:00Z"}
	return run(r.t, r.dir, env, "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
}

// commit writes files, by path, commits the whole tree and returns the commit.
func (r gitRepository) commit(files map[string]string) string {
	r.t.Helper()
	for name, content := range files {
		writeFile(r.t, filepath.Join(r.dir, name), content)
	}
	r.git("add", "--all")
	r.git("commit", "--message=Change the platform")
	return strings.TrimSpace(r.git("rev-parse", "HEAD"))
}
