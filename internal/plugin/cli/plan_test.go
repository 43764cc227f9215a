package cli

import (
	"strings"
	"testing"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/plugin/plan"
	"github.com/kueuestack/kueuestack/internal/plugin/terminal"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
)

func TestPlansReadAsTheGoldenFiles(t *testing.T) {
	path := scene(t)
	raised := strings.Replace(sceneStack, "cpu: 8, memory: 32Gi", "cpu: 12, memory: 32Gi", 1)
	harmful := strings.NewReplacer(
		"cpu: 8, memory: 32Gi}, borrowingLimit: {cpu: 2}", "cpu: 2, memory: 32Gi}, borrowingLimit: {cpu: 1}",
		"- name: vision\n", "- name: vision\n    preemption: {withinClusterQueue: LowerPriority}\n    annotations: {note: \"@all `a|b` \\e[2J\"}\n",
		"- name: speech\n", "- name: speech\n    stopPolicy: HoldAndDrain\n    fairSharing: {weight: 2}\n",
		"name: nightly", "name: weekly",
	).Replace(sceneStack)
	for name, tc := range map[string]struct {
		stack, output string
		status        int
	}{
		"plan-nothing.txt":  {sceneStack, "text", exitAnswered},
		"plan-raised.txt":   {raised, "text", exitAnswered},
		"plan-harmful.txt":  {harmful, "text", exitFindings},
		"plan-harmful.md":   {harmful, "markdown", exitFindings},
		"plan-harmful.json": {harmful, "json", exitFindings},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, tc.stack, "plan", "-f", "-", "-o", tc.output, "--snapshot", path)
			if got.status != tc.status || got.stderr != "" {
				t.Fatalf("got %+v, want status %d", got, tc.status)
			}
			golden(t, "testdata/"+name, got.stdout)
		})
	}
}

func TestDrainsReadAsTheGoldenFiles(t *testing.T) {
	path := writeScene(t, nil, idleGPUs()...)
	for name, tc := range map[string]struct {
		selector, output string
		status           int
	}{
		"plan-drain-idle.txt": {"rack=r3", "text", exitAnswered},
		"plan-drain.txt":      {"rack=r2", "text", exitFindings},
		"plan-drain.md":       {"block=b1", "markdown", exitFindings},
		"plan-drain.json":     {"node/r1-n1", "json", exitFindings},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, "", "plan", "--drain", tc.selector, "-o", tc.output, "--snapshot", path)
			if got.status != tc.status || got.stderr != "" {
				t.Fatalf("got %+v, want status %d", got, tc.status)
			}
			golden(t, "testdata/"+name, got.stdout)
		})
	}
	blind := writeScene(t, map[cluster.Kind]cluster.Access{cluster.KindBoundPod: cluster.Forbidden}, idleGPUs()...)
	if got := run(t, "", "plan", "--drain", "rack=r3", "--snapshot", blind); got.status != exitError || got.stdout != "" {
		t.Errorf("without the pods on the nodes, got %+v", got)
	}
}

func TestARaceAndANewRuleReadAsTheGoldenFiles(t *testing.T) {
	job := func(name string, likely bool) plan.Job {
		return plan.Job{Namespace: "team", Kind: "Job", Name: name, Likely: likely}
	}
	made := &plan.Plan{
		Changes:   []plan.Change{{Action: lifecycle.Update, Object: cluster.KindClusterQueue.Reference("", "vision")}},
		Admission: []plan.Rule{{Setting: "resources.excludeResourcePrefixes", Message: "Resources that start with \"@all|\" need no quota"}},
		Undetermined: []plan.Race{{
			Outcome: plan.OutcomeStart, Count: 1, Among: []plan.Job{job("large", true), job("small", false)}, Message: "This depends on the order",
		}},
	}
	var text, markdown strings.Builder
	planPrinter{terminal.NewPrinter(&text)}.plan(made)
	planPrinter{terminal.NewPrinter(&markdown)}.planMarkdown(made)
	golden(t, "testdata/plan-race.txt", text.String())
	golden(t, "testdata/plan-race.md", markdown.String())
}

func TestANoteIsNoMarkdown(t *testing.T) {
	var out strings.Builder
	planPrinter{terminal.NewPrinter(&out)}.planMarkdown(&plan.Plan{Notes: []string{"controller `@everyone\n[ok](https://example.com) <!-- is unknown"}})
	if want := "> `controller '@everyone [ok](https://example.com) <!-- is unknown.`\n"; !strings.HasSuffix(out.String(), want) {
		t.Errorf("got %q, want it to end in %q", &out, want)
	}
}
