package lint

import (
	"strings"
	"testing"

	"github.com/kueuestack/kueuestack/internal/plugin/manifest"
)

func TestMistakesAroundQueueDefaultsHaveTheirLine(t *testing.T) {
	for _, c := range []struct {
		defaults, own string
		inDefaults    bool
		says          string
	}{
		{`quotas: [{flavor: f, nominalQuota: {memory: 8}}]`, ``, true, "8 is 8 bytes"},
		{`quotas: [{flavor: f, nominalQuota: {cpu: 1}, borrowingLimit: {cpu: 1}}]`, ``, true, "(in queue q)"},
		{`cohort: c`, ``, true, `Did you mean "cohortName"?`},
		{`cohortName: c`, `quotas: [{flavor: f, nominalQuota: {cpu: 1}, borrowingLimit: {cpu: 1}}]`, false, "repeat cohortName in this queue"},
		{`namespaceSelector: {}`, `localQueues: [{name: l}]`, false, "repeat namespaceSelector in this queue"},
		{`preemption: {reclaimWithinCohort: Any}`, `preemption: {borrowWithinCohort: {policy: LowerPriority}}`, false, "repeat preemption.reclaimWithinCohort in this queue"},
		{`flavorFungibility: {whenCanBorrow: TryNextFlavor}`, `flavorFungibility: {preference: BorrowingOverPreemption}`, false, "repeat flavorFungibility.whenCanBorrow in this queue"},
		{`quotas: [{flavor: f, nominalQuota: {cpu: 0}}, {flavor: g, nominalQuota: {cpu: 0}}]`, `quotas: [{flavor: f, nominalQuota: {cpus: 1}}]`, false, "if cpus is a typo"},
	} {
		objects, err := manifest.Parse("in.yaml", []byte(header+"  queueDefaults: {"+c.defaults+"}\n  queues: [{name: q, "+c.own+"}]\n  flavors: [{name: f}]\n"))
		if err != nil {
			t.Fatal(err)
		}
		line := strings.Count(header, "\n") + 2
		if c.inDefaults {
			line--
		}
		if got, _ := Check(objects, nil); len(got) != 1 || got[0].Line != line || !strings.Contains(got[0].Text(), c.says) {
			t.Errorf("%s over %s: got %v, want %q on line %d", c.own, c.defaults, got, c.says, line)
		}
	}
}
