package wording

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// localQueues returns the names of the LocalQueues in the job's namespace, in order.
func (r reader) localQueues() []string {
	var names []string
	for name, queue := range r.Catalog.LocalQueues {
		if name.Namespace == r.member.Namespace && !cluster.IsClosed(queue) {
			names = append(names, name.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (r reader) notQueued() (string, fixes) {
	text, offered := "The job has no label "+cluster.QueueLabel+", so Kueue ignores it", r.localQueues()
	if r.cause.Kind == diagnose.RunsUnqueued {
		text += ", and it runs outside any quota"
	}
	if len(offered) == 0 {
		return text + ". No LocalQueue is seen in its namespace", fixes{fix.Admin("Add a LocalQueue to namespace " + r.member.Namespace)}
	}
	label := fix.LabelJob(r.target(), cluster.QueueLabel, offered[0])
	if r.cause.Kind == diagnose.RunsUnqueued {
		label.Patch = nil
	}
	return text + ". Its namespace offers LocalQueue " + prose.Few(offered), fixes{label}
}

func (r reader) notManaged() (string, fixes) {
	unmet := fix.Unmet(r.Catalog.Settings.ManagedJobsNamespaceSelector, r.Catalog.Namespaces[r.cause.Name])
	text := fmt.Sprintf("Kueue does not manage namespace %s: managedJobsNamespaceSelector in its configuration %s", r.cause.Name, r.unmet(unmet))
	if label, possible := unmet.LabelNamespace(); possible {
		return text, fixes{fix.Admin(label.Summary + ". Kueue sees the job when the job next changes, or is submitted again")}
	}
	return text, fixes{
		fix.Owner("Submit the job in a namespace that Kueue manages"),
		fix.Admin("Or widen managedJobsNamespaceSelector in Kueue's configuration (install.config of the stack)"),
	}
}

// unmet hides from an owner the values that a selector wants, since they may name other tenants.
func (r reader) unmet(u fix.UnmetSelector) string {
	if u.Selector == nil {
		return "is unset, which selects no namespace"
	}
	var parts []string
	for _, requirement := range u.Requirements {
		has := "no label " + requirement.Key()
		if value, labelled := u.Namespace.Labels[requirement.Key()]; labelled {
			has = requirement.Key() + "=" + value
		}
		if r.admin {
			parts = append(parts, fmt.Sprintf("wants %s, and the namespace has %s", requirement.String(), has))
		} else {
			parts = append(parts, "does not select a namespace with "+has)
		}
	}
	return cmp.Or(prose.Clauses(parts), "is not valid, so it selects no namespace")
}

func (r reader) noPriorityClass() (string, fixes) {
	kind, name := r.cause.Qualifier, r.cause.Name
	near, typo := nearest(name, sortedNames(r.Catalog.WorkloadPriorityClasses))
	use := fix.LabelJob(r.target(), cluster.PriorityClassLabel, near)
	if kind == string(cluster.KindPriorityClass) {
		near, typo = nearest(name, sortedNames(r.Catalog.PriorityClasses))
		use = fix.Owner("Submit the job again with priorityClassName " + near)
	}
	if !typo {
		use = fix.Owner("Submit the job again with a class that exists, or with none")
	}
	return fmt.Sprintf("%s %s does not exist, so Kueue makes no Workload", kind, name), fixes{use, fix.Admin("Or create " + kind + " " + name)}
}

func (r reader) podsMissing() (string, fixes) {
	seen, expected := int(r.cause.Count), int(r.cause.Number)
	return fmt.Sprintf("The pod group has %d of its %s, and Kueue queues it only when it is whole", seen, prose.Counted(expected, "pod")),
		fixes{fix.Owner("Create the other " + prose.Counted(expected-seen, "pod") + ", or correct the annotation " + cluster.PodGroupSizeAnnotation)}
}

func (r reader) gated() (string, fixes) {
	ownsWorkload := r.member.Job.Kind != cluster.PodGroupKind && *r.member.Job == r.member.Workload.Owner
	return r.cause.Name + " holds the job back, through the annotation " + cluster.AdmissionGateAnnotation, fixes{fix.Ungate(r.member.Reference(), ownsWorkload)}
}

func (r reader) deactivated() (string, fixes) {
	return "The Workload was deactivated: its spec.active is false", fixes{fix.Activate(r.member.Workload)}
}

func (r reader) backoff() (string, fixes) {
	text := fmt.Sprintf("Kueue evicted the job (%s), and will queue it again at %s", eviction(r.cause), unixTimestamp(r.cause.Number))
	if r.cause.Count > 0 {
		text += fmt.Sprintf(", for retry %d", r.cause.Count)
	}
	return text, fixes{fix.Owner("Mend what caused the eviction, or the next try will end the same way")}
}

func (r reader) kueueDown() (string, fixes) {
	what := "Kueue's controller"
	if controller := r.Catalog.Controller(); r.admin {
		what += ", " + cluster.KindDeployment.Reference(controller.Namespace, controller.Name).String() + ","
	}
	return "Nothing else stops the job, but " + what + " has no available pod", fixes{fix.Admin("Bring Kueue's controller back: look at its pods and their Events")}
}
