package install

import (
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/test/sandbox"
	"github.com/kueuestack/kueuestack/test/sandbox/programs"
)

// expectQuiet wakes the stacks, and fails if the operator then writes anything. Dry runs count.
// A forecast can reach the status seconds after its diagnosis, so a try with a write gets one more.
func (p *platform) expectQuiet(stacks ...string) {
	p.T.Helper()
	if first := p.writesAfterWaking(stacks); len(first) > 0 {
		if second := p.writesAfterWaking(stacks); len(second) > 0 {
			p.T.Fatalf("the operator wrote %+v, and when woken again %+v", first, second)
		}
	}
}

func (p *platform) writesAfterWaking(stacks []string) []sandbox.Write {
	p.T.Helper()
	const period = 3 * time.Second
	p.Eventually("the operator to finish writing", func() error {
		if writes := p.Writes(sandbox.OperatorUser); time.Since(writes[len(writes)-1].Time) < period {
			return fmt.Errorf("its last write is %+v", writes[len(writes)-1])
		}
		return nil
	})
	before := len(p.Writes(sandbox.OperatorUser))
	for _, name := range stacks {
		p.MustKubectl("annotate", "--overwrite", "kueuestack", name, fmt.Sprint("example.com/poke=", time.Now().UnixNano()))
	}
	p.patchApplication(`metadata: {annotations: {argocd.argoproj.io/refresh: normal}}`)
	time.Sleep(period)
	return p.Writes(sandbox.OperatorUser)[before:]
}

// secondStack is a stack that wants to install, and would take anything.
func (p *platform) secondStack(applicationName string) *v1alpha1.KueueStack {
	p.T.Helper()
	stack := stackNamed("a-second-stack")
	stack.Spec = v1alpha1.KueueStackSpec{AdoptionPolicy: v1alpha1.AdoptAlways, Install: p.sample().Install}
	stack.Spec.Install.ArgoCD.ApplicationName = applicationName
	stack.Spec.Install.Version = earlierRelease
	p.Create(stack)
	return stack
}

func secondInstallerStallsQuietly(p *platform) {
	p.install()
	jobs := p.startLoad()
	second := p.secondStack(v1alpha1.DefaultApplicationName)
	p.expect(second.Name, v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonInstallConflict, "KueueStack "+stackName)
	p.WaitStack(stackName, v1alpha1.ConditionWorkloadsAdmitted, metav1.ConditionFalse, v1alpha1.ReasonWaitingForQuota)
	p.expectQuiet(stackName, second.Name)
	if app := p.application(); app.Labels[v1alpha1.StackLabel] != stackName || app.Spec.Source.TargetRevision != programs.KueueVersion {
		p.T.Errorf("the second stack took the Application: %+v", app)
	}
	p.ready()
	jobs.comesThrough()
}

func driftIsPutBackUnlessSuspended(p *platform) {
	p.install(func(spec *v1alpha1.KueueStackSpec) { spec.Install.ArgoCD.Labels = v1alpha1.Labels{"dropped": "soon"} })
	p.declare(func(spec *v1alpha1.KueueStackSpec) { spec.Suspend = true })
	p.expectNotSynced(v1alpha1.ReasonApplicationNotApplied, "suspended")

	p.patchApplication(`
metadata: {labels: {theirs: kept}}
spec: {syncPolicy: {automated: null}, source: {helm: {parameters: [{name: enablePrometheus, value: "false"}]}}}`)
	p.Consistently(2*time.Second, "the drift to stay", func() error {
		if p.application().Spec.SyncPolicy.Automated != nil {
			return errors.New("it was put back")
		}
		return nil
	})

	p.install()
	app := p.application()
	if app.Spec.SyncPolicy.Automated == nil || app.Spec.Source.Helm.Parameters != nil || app.Labels["dropped"] != "" || app.Labels["theirs"] != "kept" {
		p.T.Errorf("the Application has labels %v and spec %+v", app.Labels, app.Spec)
	}

	// Without the Application, the Kueue that it installed must not be taken for someone else's.
	kueue := p.KueueProcess()
	p.Delete(applicationStub())
	p.Eventually("Argo CD to look at a new Application", func() error {
		again := applicationStub()
		if err := p.Client.Get(p.T.Context(), client.ObjectKeyFromObject(again), again); err != nil {
			return err
		}
		if again.GetUID() == app.UID || again.Object["status"] == nil {
			return errors.New("it is the old one, or has no status")
		}
		return nil
	})
	p.ready()
	if p.KueueProcess().PID != kueue.PID {
		p.T.Error("Kueue was restarted")
	}
}

func installIsRemovedAndApplicationAdopted(p *platform) {
	p.install()
	jobs := p.startLoad()
	original := p.application()

	stack := p.install(func(spec *v1alpha1.KueueStackSpec) { spec.Install = nil })
	if slices.ContainsFunc(stack.Status.Conditions, func(c metav1.Condition) bool { return c.Type == v1alpha1.ConditionApplicationSynced }) {
		p.T.Errorf("a stack without install has the conditions %+v", stack.Status.Conditions)
	}
	if stack.Status.KueueVersion != programs.KueueVersion {
		p.T.Errorf("kueueVersion is %q", stack.Status.KueueVersion)
	}

	second := p.secondStack("second-kueue")
	p.expect(second.Name, v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonForeignKueueFound,
		"kueue-system/kueue-controller-manager", "Remove spec.install")
	if got := p.MustKubectl("get", "applications", "-A", "-o", "name"); got != "application.argoproj.io/kueue\n" {
		p.T.Errorf("the Applications are %q", got)
	}
	p.Delete(second)
	p.WaitGone(second)

	// Make it what a person would write, as the child of an Application of Applications.
	values, err := yaml.YAMLToJSON([]byte(original.Spec.Source.Helm.Values))
	p.Must(err)
	p.patchApplication(fmt.Sprintf(`
metadata: {labels: {kueuestack.io/stack: null, app.kubernetes.io/instance: root}}
spec: {source: {helm: {values: null, valuesObject: %s}}}`, values))
	p.declare(func(spec *v1alpha1.KueueStackSpec) { spec.AdoptionPolicy = v1alpha1.AdoptUnowned })
	p.expect(stackName, v1alpha1.ConditionStalled, metav1.ConditionTrue, v1alpha1.ReasonOwnershipConflict, "Argo CD (root)", "adoptionPolicy: Always")

	p.install(func(spec *v1alpha1.KueueStackSpec) { spec.AdoptionPolicy = v1alpha1.AdoptAlways })
	adopted := p.application()
	if adopted.UID != original.UID || adopted.Spec.Source.Helm.ValuesObject != nil || adopted.Labels["app.kubernetes.io/instance"] != "" {
		p.T.Errorf("the adopted Application has labels %v and source %+v", adopted.Labels, adopted.Spec.Source.Helm)
	}
	jobs.comesThrough()
}
