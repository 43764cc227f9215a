package headline

import (
	"strings"
	"testing"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
)

func TestATurnIsPromisedOnlyIfAHolderCanEnd(t *testing.T) {
	for kinds, promised := range map[string]bool{"Job": true, "Deployment Job": true, "Deployment": false, "RayCluster StatefulSet": false} {
		e := answer.Explanation{Kind: "Job", Name: "train", Verdict: answer.Verdict{
			Stage: v1alpha1.StageQuota, Reason: v1alpha1.ReasonWaitingForQuota, Outlook: v1alpha1.OutlookWaiting,
		}}
		for kind := range strings.FieldsSeq(kinds) {
			var holder answer.Holder
			holder.Kind, holder.Name = kind, "holder"
			e.Holders = append(e.Holders, holder)
		}
		if got := Job(&e, ""); strings.Contains(got, "needs no change") != promised {
			t.Errorf("behind %s: %s", kinds, got)
		}
	}
}

func TestAReportsAnswerPromisesNoTurnBehindAService(t *testing.T) {
	for fix, want := range map[string]string{
		"Wait for running jobs to end":          "it starts when its turn comes",
		"Have them stopped. " + answer.DoNotEnd: "do not end by themselves",
		"Unless, " + answer.LowerReplicas:       "do not end by themselves",
	} {
		e := &answer.Explanation{Kind: "Job", Name: "j", Source: answer.SourceReport, Verdict: answer.Verdict{
			Stage: v1alpha1.StageQuota, Reason: v1alpha1.ReasonWaitingForQuota, Outlook: v1alpha1.OutlookWaiting, Fixes: []v1alpha1.Fix{{Summary: fix}},
		}}
		if got := Job(e, ""); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", fix, got, want)
		}
	}
}
