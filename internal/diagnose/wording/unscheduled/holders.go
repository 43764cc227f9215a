package unscheduled

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/nodefit"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// room words what is free against what a pod requests, and who has the rest. It returns the scarce resource.
func (w *writer) room(survey *nodefit.Survey) corev1.ResourceName {
	scarce := survey.Scarcest()
	if scarce == "" {
		return ""
	}
	wanted := w.pods.Requests.Of(scarce)
	total, most := survey.Free(scarce)
	unit := cluster.UnitFor(scarce, wanted, total, most)
	usable, beside := survey.Usable(), ""
	if w.pods.BesideOthers() {
		beside = "Beside the job's other pods, "
	}
	free := fmt.Sprintf("the %s that it may use have %s free, but at most %s on one", prose.Counted(len(usable), "node"), unit.Format(total), unit.Format(most))
	switch {
	case most >= wanted:
		var fits int32
		for _, domain := range survey.Lacking() {
			fits += domain.Now
		}
		free = fmt.Sprintf("the nodes that it may use have room for %s", prose.Counted(fits, "such pod"))
	case len(usable) == 1:
		free = fmt.Sprintf("%s has %s free", nodes(usable), unit.Format(total))
	case total == 0:
		free = fmt.Sprintf("the %s that it may use have none free", prose.Counted(len(usable), "node"))
	}
	w.say("%s", capitalized(fmt.Sprintf("%sa pod requests %s, and %s", beside, unit.Named(wanted), free)))

	switch found := w.look().Others(w.Member.Workload); {
	case !w.Catalog.KnowsBoundPods():
		w.say(podsUnread)
	case found.Needed > 0:
		if w.rollout(found) {
			break
		}
		who := w.holders(found.Holders[:found.Needed])
		text := "The end of " + who + " would make room"
		if others := slices.DeleteFunc(slices.Clone(found.Holders[found.Needed:]), func(h *nodefit.Holder) bool { return !h.Enough }); len(others) == 1 {
			text += ", and so would that of " + w.holders(others)
		} else if len(others) > 1 {
			text += ", and so would that of any one of " + w.holders(others)
		}
		w.say("%s", text)
		w.clear(found.Holders[:found.Needed], found.Holders[found.Needed:])
	default:
		if found.Own > 0 {
			w.say("The job's own pods take room there")
		}
		w.say("Even with every other job gone, %s would have no room", prose.Counted(found.Beyond, "pod"))
		if len(w.pods.Levels) == 0 {
			w.owner("%s with fewer or smaller pods, unless they can run one after another", w.submit())
		}
	}
	return scarce
}

// clear offers to wait for the needed holders. If one is a service, it looks among the others for a job that would do.
func (w *writer) clear(needed, others []*nodefit.Holder) {
	isService := func(h *nodefit.Holder) bool { return answer.IsService(w.describe(h).Kind) }
	if slices.ContainsFunc(needed, isService) {
		at := slices.IndexFunc(others, func(h *nodefit.Holder) bool { return h.Enough && !isService(h) })
		if at < 0 {
			services := slices.DeleteFunc(slices.Clone(needed), func(h *nodefit.Holder) bool { return !isService(h) })
			w.owner("Have %s stopped or scaled down. %s", w.holders(services), answer.DoNotEnd)
			return
		}
		needed = others[at : at+1]
	}
	w.owner("Wait for %s to end", w.holders(needed))
}

// holders names those that the reader may know of, and counts the rest.
func (w *writer) holders(all []*nodefit.Holder) string {
	var named []string
	hidden, seen := map[string]int{}, map[[3]string]bool{}
	for _, h := range all {
		described := w.describe(h)
		job := [3]string{described.Namespace, described.Kind, described.Name}
		if seen[job] {
			continue
		}
		switch seen[job] = true; {
		case !w.Admin && described.Namespace != w.Member.Namespace && described.OutsideKueue():
			hidden["pod"]++
		case !w.Admin && described.Namespace != w.Member.Namespace:
			hidden["job"]++
		case described.OutsideKueue():
			named = append(named, fmt.Sprintf("Pod %s/%s (outside Kueue)", described.Namespace, described.Name))
		default:
			named = append(named, fmt.Sprintf("%s %s/%s", described.Kind, described.Namespace, described.Name))
		}
	}
	var counts []string
	for _, noun := range slices.Sorted(maps.Keys(hidden)) {
		counts = append(counts, prose.Counted(hidden[noun], noun))
	}
	if len(counts) == 0 {
		return prose.Few(named)
	}
	return strings.TrimPrefix(prose.Few(named)+", and "+prose.Few(counts)+" in other namespaces", ", and ")
}

// describe names a holder as its owner knows it, or by its pods' controller if its Workload was not read.
func (j Job) describe(h *nodefit.Holder) answer.Holder {
	pod := h.Pod
	if pod.Workload == "" {
		return answer.Holder{Namespace: pod.Namespace, Kind: string(cluster.KindPod), Name: pod.Name}
	}
	holder := answer.Holder{Namespace: pod.Namespace, Kind: pod.Owner.Kind, Name: pod.Owner.Name, Workload: pod.Workload}
	if member := j.HolderOf(cluster.Name{Namespace: pod.Namespace, Name: pod.Workload}); member != nil {
		holder.Kind, holder.Name = member.Job.Kind, member.Job.Name
		holder.ClusterQueue, holder.Priority = member.Workload.Admission.ClusterQueue, member.Workload.Priority
	}
	return holder
}

// Details returns, for someone who may read the nodes and their pods, how the pods fare and who is in their way.
func (j Job) Details() (placement *answer.Placement, holders []answer.Holder, omitted int) {
	pods := j.Cause.Pods
	if !j.Catalog.KnowsNodes() || pods.Clash != nil {
		return nil, nil, 0
	}
	survey := j.look().Survey
	placement, scarce := placementOf(survey, j.Catalog.KnowsBoundPods()), survey.Scarcest()
	if scarce == "" {
		return placement, nil, 0
	}
	var list answer.HolderList
	for _, h := range j.look().Others(j.Member.Workload).Holders {
		named := j.describe(h)
		list.Add(named, (&cluster.Owner{Kind: named.Kind}).HasReplicas(), func(holder *answer.Holder) {
			on, takes := h.Nodes(), h.Takes(pods)
			holder.Nodes, holder.Enough = on[:min(len(on), answer.MaxNodes)], h.Enough
			for _, taken := range takes {
				if taken.Amount > 0 && (taken.Resource == scarce || (takes.Of(scarce) == 0 && taken.Resource != corev1.ResourcePods)) {
					holder.Holds = append(holder.Holds, answer.Share{Flavor: placement.Flavor, Resource: taken.Resource, Amount: taken.Amount.Quantity(taken.Resource)})
				}
			}
		})
	}
	return placement, list.Listed, list.Omitted
}

func placementOf(survey *nodefit.Survey, knowsPods bool) *answer.Placement {
	pods, domains := survey.Pods, survey.Lacking()
	if len(domains) == 0 {
		domains = survey.Domains
	}
	placement := &answer.Placement{Flavor: strings.Join(pods.Flavors, ","), PodSet: pods.PodSet, Pods: domains[0].Count}
	if len(pods.Levels) > 0 {
		placement.Level = pods.Levels[len(pods.Levels)-1]
	}
	for _, domain := range domains[:min(len(domains), answer.MaxDomains)] {
		listed := names(domain.Nodes[:min(len(domain.Nodes), answer.MaxNodes)])
		shown := answer.Domain{Name: cmp.Or(domain.Name(), placement.Flavor), FitsIfEmpty: domain.IfEmpty, Nodes: listed, OmittedNodes: len(domain.Nodes) - len(listed)}
		if knowsPods {
			shown.Fits = new(domain.Now)
		}
		placement.Domains = append(placement.Domains, shown)
	}
	at := map[string]int{}
	for _, fit := range survey.Nodes {
		if fit.Obstacle == nodefit.None {
			continue
		}
		cause := causeOf(fit)
		if _, seen := at[cause]; !seen {
			at[cause], placement.Excluded = len(placement.Excluded), append(placement.Excluded, answer.Exclusion{Cause: cause})
		}
		excluded := &placement.Excluded[at[cause]]
		if excluded.Count++; excluded.Count <= answer.MaxNodes {
			excluded.Nodes = append(excluded.Nodes, fit.Node.Name)
		}
	}
	slices.SortStableFunc(placement.Excluded, func(a, b answer.Exclusion) int { return b.Count - a.Count })
	return placement
}

func causeOf(fit *nodefit.Fit) string {
	switch fit.Obstacle {
	case nodefit.Selector:
		return "nodeSelector"
	case nodefit.Affinity:
		return "node affinity"
	case nodefit.Tainted:
		return "taint " + fit.Taint.ToString()
	case nodefit.Cordoned:
		return "cordoned"
	case nodefit.NotReady:
		return "not ready"
	default:
		return "too little " + string(fit.Resource)
	}
}
