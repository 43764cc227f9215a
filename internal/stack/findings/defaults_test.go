package findings_test

import (
	"strings"
	"testing"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/stack/findings"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

func TestAFindingAboutAnInheritedFieldIsWhereThatIsWritten(t *testing.T) {
	const (
		quota      = `{flavor: absent, nominalQuota: {cpu: 1}}`
		concurrent = `concurrentAdmissionPolicy: {migration: {mode: RetainFirstAdmission}}`
	)
	for _, c := range []struct{ defaults, own, gate, want string }{
		{`quotas: [` + quota + `]`, ``, "", "FlavorNotFound spec.queueDefaults.quotas[0]"},
		{`quotas: [{flavor: absent, acknowledgedFindings: [FlavorNotFound]}]`, `quotas: [` + quota + `]`, "", ""},
		{`quotas: [{flavor: other, acknowledgedFindings: [FlavorNotFound]}]`, `quotas: [` + quota + `]`, "", "FlavorNotFound spec.queues[0].quotas[0]"},
		{`admissionChecksStrategy: {admissionChecks: [{name: c}]}`, ``, "", "AdmissionCheckNotFound spec.queueDefaults.admissionChecksStrategy.admissionChecks[0]"},
		{`admissionChecksStrategy: {admissionChecks: [{name: c}]}`, `admissionChecksStrategy: {admissionChecks: []}`, "", ""},
		{`fairSharing: {weight: 2}`, ``, "", "FairSharingOff spec.queueDefaults.fairSharing"},
		{`fairSharing: {weight: 2}`, `fairSharing: {weight: 3}`, "", "FairSharingOff spec.queues[0].fairSharing"},
		{`acknowledgedFindings: [FairSharingOff]`, `fairSharing: {weight: 3}`, "", ""},
		{concurrent, ``, "", "ConcurrentAdmissionOff spec.queueDefaults.concurrentAdmissionPolicy"},
		{concurrent, ``, "ConcurrentAdmission", ""},
	} {
		stack, state := clustertest.Stack(t, "s", `{queueDefaults: {`+c.defaults+`}, queues: [{name: q, `+c.own+`}]}`), clustertest.State()
		var got []string
		for _, finding := range findings.Check(stack, queues.Render(stack, queues.FactsOf(state)), state, &cluster.Settings{FeatureGates: map[string]bool{c.gate: true}}) {
			got = append(got, finding.Reason+" "+finding.Path.String())
		}
		if got := strings.Join(got, ", "); got != c.want {
			t.Errorf("%s over %s: got %q, want %q", c.own, c.defaults, got, c.want)
		}
	}
}
