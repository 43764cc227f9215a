package release

import (
	"os"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"
)

// argoHealth runs the object's script from the patch for argocd-cm, with no library that Argo CD keeps closed.
func argoHealth(t *testing.T, object *unstructured.Unstructured) (status, message string) {
	t.Helper()
	var patch struct{ Data map[string]string }
	if err := yaml.UnmarshalStrict(must(os.ReadFile(argoCDConfig+"/argocd-cm-patch.yaml"))(t), &patch); err != nil {
		t.Fatal(err)
	}
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	for _, open := range []lua.LGFunction{lua.OpenPackage, lua.OpenBase, lua.OpenTable} {
		state.Push(state.NewFunction(open))
		state.Call(0, 0)
	}
	state.SetGlobal("obj", toLua(state, object.Object))
	gvk := object.GroupVersionKind()
	if err := state.DoString(patch.Data["resource.customizations.health."+gvk.Group+"_"+gvk.Kind]); err != nil {
		t.Fatal(err)
	}
	result := state.Get(-1)
	return state.GetField(result, "status").String(), state.GetField(result, "message").String()
}

func toLua(state *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case string:
		return lua.LString(value)
	case []any:
		table := state.NewTable()
		for _, item := range value {
			table.Append(toLua(state, item))
		}
		return table
	case map[string]any:
		table := state.NewTable()
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
		return table
	default:
		return lua.LNil
	}
}

// kstatusOf is what kstatus must say of a stack that Argo CD gives each health.
var kstatusOf = map[string]kstatus.Status{
	"Healthy":     kstatus.CurrentStatus,
	"Suspended":   kstatus.CurrentStatus,
	"Progressing": kstatus.InProgressStatus,
	"Degraded":    kstatus.FailedStatus,
}

func TestStackHealthAgreesWithKstatus(t *testing.T) {
	const (
		ready       = `{type: Ready, status: "True", reason: Ready, message: all is well}`
		notReady    = `{type: Ready, status: "False", reason: Syncing, message: wait}`
		reconciling = `{type: Reconciling, status: "True", reason: Progressing, message: installing}`
		stalled     = `{type: Stalled, status: "True", reason: InvalidSpec, message: add a 0}`
		notStalled  = `{type: Stalled, status: "False", reason: None, message: ""}`
		blocked     = `{type: WorkloadsBlocked, status: "True", reason: NeedsAdmin, message: too big}`
	)
	status := func(generation string, conditions ...string) string {
		return "status: {observedGeneration: " + generation + ", conditions: [" + strings.Join(conditions, ",") + "]}\n"
	}
	tests := map[string]struct{ body, want, wantMessage string }{
		"just created":         {"status: {observedGeneration: -1}", "Progressing", "current spec"},
		"ready for an old one": {status("1", ready), "Progressing", "current spec"},
		"old spec stalled":     {status("1", notReady, stalled), "Progressing", "current spec"},
		"reconciling":          {status("2", notReady, reconciling), "Progressing", "Progressing: installing"},
		"not ready":            {status("2", notReady), "Progressing", "Syncing: wait"},
		"ready":                {status("2", ready, notStalled), "Healthy", "all is well"},
		"jobs are blocked":     {status("2", blocked, ready), "Healthy", "all is well"},
		"stalled":              {status("2", notReady, stalled), "Degraded", "InvalidSpec: add a 0"},
		"suspended":            {status("2", ready) + "spec: {suspend: true}", "Suspended", "spec.suspend"},
		"suspended and broken": {status("2", notReady, stalled) + "spec: {suspend: true}", "Degraded", "InvalidSpec"},
	}
	for name, tc := range tests {
		t.Run(name, func(t *testing.T) {
			stack := decodeObject(t, "apiVersion: kueuestack.io/v1alpha1\nkind: KueueStack\nmetadata: {generation: 2}\n"+tc.body)
			if got, message := argoHealth(t, stack); got != tc.want || !strings.Contains(message, tc.wantMessage) {
				t.Errorf("health = %s (%s), want %s (%s)", got, message, tc.want, tc.wantMessage)
			}
			if got := must(kstatus.Compute(stack))(t).Status; got != kstatusOf[tc.want] {
				t.Errorf("kstatus = %s, want %s", got, kstatusOf[tc.want])
			}
		})
	}
}

func TestStackWithoutStatusIsProgressing(t *testing.T) {
	for _, body := range []string{"metadata: {}", "metadata: {generation: 1}\nstatus: {observedGeneration: 1}"} {
		stack := decodeObject(t, "apiVersion: kueuestack.io/v1alpha1\nkind: KueueStack\n"+body)
		if got, _ := argoHealth(t, stack); got != "Progressing" {
			t.Errorf("health of %q = %s, want Progressing", body, got)
		}
	}
}

func TestApplicationIsHealthyOnlyOnceSynced(t *testing.T) {
	for body, want := range map[string]string{
		"": "Progressing",
		"status: {sync: {status: Unknown}, health: {status: Healthy}}":    "Progressing",
		"status: {sync: {status: OutOfSync}, health: {status: Missing}}":  "Progressing",
		"status: {sync: {status: Synced}, health: {status: Progressing}}": "Progressing",
		"status: {sync: {status: Synced}, health: {status: Healthy}}":     "Healthy",
		"status: {sync: {status: Synced}, health: {status: Suspended}}":   "Suspended",
		"status: {sync: {status: OutOfSync}, health: {status: Degraded}}": "Degraded",
	} {
		if got, _ := argoHealth(t, decodeObject(t, "apiVersion: argoproj.io/v1alpha1\nkind: Application\n"+body)); got != want {
			t.Errorf("health of %q = %s, want %s", body, got, want)
		}
	}
}
