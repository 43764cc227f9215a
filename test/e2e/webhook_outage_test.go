package e2e

import (
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
)

// It is serial, because no flavor can be created meanwhile. Kueue's Deployment stays available, as it is for a
// while before its webhook first answers, and the API server would allow the deletion.
func TestNothingIsWrittenOrPrunedUntilKueuesWebhookAnswers(t *testing.T) {
	p := newPlatform(t)
	p.declare(oneQueue + `, cohorts: [{name: @unused}]`)
	p.ready()
	jobs, before := p.fill(), p.objectChanges()

	setPath := func(path string) {
		webhooks := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "kueue-mutating-webhook-configuration"}}
		patch := `{"webhooks": [{"name": "mresourceflavor.kb.io", "clientConfig": {"service": {"path": "` + path + `"}}}]}`
		p.Must(p.Client.Patch(context.Background(), webhooks, client.RawPatch(types.StrategicMergePatchType, []byte(patch))))
	}
	const served = "/mutate-kueue-x-k8s-io-v1beta2-resourceflavor"
	t.Cleanup(func() { setPath(served) })
	setPath("/unserved")
	p.Eventually("the API server to use the new path", func() error {
		if p.Client.Create(t.Context(), p.flavor("@probe"), client.DryRunAll) == nil {
			return errors.New("a flavor can be created")
		}
		return nil
	})

	p.declare(oneQueue)
	p.reconciling(v1alpha1.ReasonWebhookUnavailable, "")
	p.declare(oneQueue, "flavors: [", "flavors: [{name: @new}, ")
	p.WaitStack(p.stack, v1alpha1.ConditionQueuesReady, metav1.ConditionFalse, v1alpha1.ReasonWaitingForKueue)
	if diff := cmp.Diff(before, p.objectChanges()); diff != "" {
		t.Errorf("the operator wrote:\n%s", diff)
	}

	setPath(served)
	p.ready()
	p.Get(p.flavor("@new"))
	p.WaitGone(&kueue.Cohort{ObjectMeta: metav1.ObjectMeta{Name: p.expand("@unused")}})
	jobs.drain()
}
