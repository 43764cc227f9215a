package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/cluster/snapshot"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/internal/stack/lifecycle"
)

// installerOf names the stack that installs after the change. A State holds no Application, so a stack that
// installs now with no conflict is taken to hold one.
func installerOf(before, after *cluster.State) string {
	var holders []string
	for name, stack := range before.Stacks {
		if stalled := meta.FindStatusCondition(stack.Status.Conditions, v1alpha1.ConditionStalled); stack.Spec.Install != nil &&
			(stalled == nil || stalled.Reason != v1alpha1.ReasonInstallConflict) {
			holders = append(holders, name)
		}
	}
	return application.Installer(slices.Collect(maps.Values(after.Stacks)), holders)
}

// compareInstall records what would happen to a stack's Application, and says whether it would be written.
func (p *Plan) compareInstall(stack *v1alpha1.KueueStack, in Input, installer string) bool {
	var live *v1alpha1.Install
	if current := in.State.Stacks[stack.Name]; current != nil {
		live = current.Spec.Install
	}
	wanted := stack.Spec.Install
	if wanted == nil {
		if live != nil {
			p.note("KueueStack %s drops spec.install: the Application stays, and Kueue with it", stack.Name)
		}
		return false
	}
	change := Change{Stack: stack.Name, Action: lifecycle.Create, Object: v1alpha1.ObjectReference{
		APIVersion: application.GroupVersionKind.GroupVersion().String(), Kind: application.GroupVersionKind.Kind,
		Namespace: wanted.ArgoCD.Namespace, Name: wanted.ArgoCD.ApplicationName,
	}}
	if installer != stack.Name {
		change.Action, change.Reason = lifecycle.Refuse, v1alpha1.ReasonInstallConflict
		change.Message = "is not written, because KueueStack " + installer + " installs Kueue and a cluster can run only one"
		p.Changes = append(p.Changes, change)
		return false
	}
	if live == nil {
		change.Fields = []Field{{Path: "version", To: wanted.Version}}
		if in.State.Controller() != nil {
			p.note("Kueue runs already, and a plan reads no Application: KueueStack %s would stall unless it may take over the one that installed it", stack.Name)
		}
	} else {
		if in.Redacted {
			live, wanted = snapshot.Install(live), snapshot.Install(wanted)
			p.note("A snapshot lacks the Helm values and addresses of KueueStack %s, and the configuration that does not bear on admission, "+
				"so changes to those are not shown", stack.Name)
		}
		change.Action, change.Fields = lifecycle.Update, installDifferences(live, wanted)
		if in.Redacted {
			change.Fields = append(change.Fields, settingDifferences(in.State.Settings, application.KueueSettings(stack.Spec.Install))...)
		}
	}
	if err := checkVersion(stack, in.State); err != nil {
		change.Action, change.Reason, change.Message = lifecycle.Refuse, v1alpha1.ReasonUnsupportedVersionChange, "is left as it is, because "+err.Error()
		p.Changes = append(p.Changes, change)
		return false
	}
	if len(change.Fields) > 0 {
		p.Changes = append(p.Changes, change)
	}
	return len(change.Fields) > 0
}

// checkVersion learns of old storage from the operator's finding, since a State holds no CRD.
func checkVersion(stack *v1alpha1.KueueStack, state *cluster.State) error {
	var running string
	if controller := state.Controller(); controller != nil {
		running = controller.Version
	}
	err, live := application.CheckVersion(stack.Spec.Install.Version, running), state.Stacks[stack.Name]
	if err == nil && live != nil && application.IsBefore(running, "0.20.0") &&
		slices.ContainsFunc(live.Status.Findings, func(f v1alpha1.Finding) bool { return f.Reason == v1alpha1.FindingOldStorageVersion }) {
		return application.CheckOldStorage(stack.Spec.Install.Version)
	}
	return err
}

// installDifferences withholds Helm values, which can hold credentials: a plan often ends up in a pull request.
func installDifferences(from, to *v1alpha1.Install) []Field {
	leaves := func(install *v1alpha1.Install) values {
		v := values{}
		v.add("", install)
		// An empty fairSharing has no leaf, but turns fair sharing on.
		if settings := application.KueueSettings(install); settings != nil && settings.FairSharing != nil {
			v["config.fairSharing"] = "on"
		}
		return v
	}
	fields := differences(leaves(from), leaves(to))
	for i := range fields {
		for _, value := range []*string{&fields[i].From, &fields[i].To} {
			if *value != "" && strings.HasPrefix(fields[i].Path, "helmValues") {
				*value = "(withheld)"
			}
		}
	}
	return fields
}
