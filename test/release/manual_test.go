package release

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	link        = regexp.MustCompile(`\]\(([\w./#-]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func matches(t *testing.T, page string, pattern *regexp.Regexp) (found []string) {
	t.Helper()
	for _, match := range pattern.FindAllStringSubmatch(codeBlock.ReplaceAllString(readFile(t, page), ""), -1) {
		found = append(found, match[1])
	}
	return found
}

func anchorOf(title string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages := slices.Concat(must(filepath.Glob(repositoryRoot+"/*.md"))(t), must(filepath.Glob(repositoryRoot+"/docs/*.md"))(t))
	checked := 0
	for _, page := range pages {
		for _, target := range matches(t, page, link) {
			checked++
			name, anchor, _ := strings.Cut(target, "#")
			path := page
			if name != "" {
				path = filepath.Join(filepath.Dir(page), name)
			}
			if _, err := os.Stat(path); err != nil {
				t.Errorf("%s links to %s: %v", page, target, err)
			} else if anchor != "" && !slices.ContainsFunc(matches(t, path, heading), func(title string) bool { return anchorOf(title) == anchor }) {
				t.Errorf("%s links to %s, which has no such heading", page, target)
			}
		}
	}
	if checked == 0 {
		t.Error("found no links")
	}
}
