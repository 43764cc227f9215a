package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

func (r reader) tooLarge() (string, fixes) {
	r = r.afterHandover()
	wanted := r.Closest(r.Info, r.Potential)
	short := beyond(wanted, r.Node.Potential)
	chosen, _ := r.Potential.Choose(r.Reqs)
	var parts []string
	for _, usage := range short {
		most := r.Node.Potential(usage.Key)
		unit := r.unitFor(usage, most)
		parts = append(parts, fmt.Sprintf("%s, but ClusterQueue %s can give at most %s (%s for flavor %s)",
			r.arithmetic(chosen, usage, unit), r.Name, unit.Format(most), r.ceiling(usage.Key), usage.Flavor))
	}
	text, key := prose.Clauses(parts), short[0].Key
	if others := r.otherFlavors(chosen, key.Flavor); len(others) > 0 {
		text += ". Of the other flavors, " + prose.Clauses(others)
	}
	most, wanted := r.Node.Potential(key), r.withOthers(wanted, r.Potential)
	limits := r.limitsOn(beyond(wanted, r.Node.Potential))
	smaller := fix.Owner("Submit the job again asking for at most " + limits + " in all")
	if most == 0 {
		smaller = fix.Owner("Submit the job to a queue that has " + string(key.Resource))
	}
	raise := fix.Raise(r.model(), r.hardware(), r.Node.LimitsOn(quota.BorrowingLimit, key), wanted, r.node)
	if pod := r.oversized(); pod != nil && most > 0 {
		oversized, smallerPods := pod.words()
		text, smaller.Summary = text+". "+oversized, smallerPods+", and at most "+limits+" in all"
		raise.Unbacked, raise.Summary = true, raise.Summary+". The pods also need larger nodes"
	}
	return text, raise.Before(smaller)
}

// unitFor suits what one pod asks for, as well as the total and the most that there is.
func (r reader) unitFor(usage cluster.Usage, most cluster.Amount) cluster.Unit {
	amounts := []cluster.Amount{usage.Amount, most}
	for i := range r.Info.PodSets {
		perPod, _ := r.Info.PodSets[i].Request(usage.Resource)
		amounts = append(amounts, perPod)
	}
	return cluster.UnitFor(usage.Resource, amounts...)
}

// arithmetic words how the pod sets that got a flavor add up to the usage, as in "3 pods × 1 cpu = 3 cpu".
func (r reader) arithmetic(chosen []int, usage cluster.Usage, unit cluster.Unit) string {
	var inFlavor flavors.IndexSet
	for i, req := range r.Reqs {
		if r.Flavor(req.Group, chosen[i]) == usage.Flavor {
			inFlavor |= req.PodSets
		}
	}
	var terms []string
	for i, set := range r.Info.PodSets {
		perPod, _ := set.Request(usage.Resource)
		if perPod == 0 || !inFlavor.Has(i) {
			continue
		}
		pods := prose.Counted(set.MinCount, "pod")
		if len(r.Info.PodSets) > 1 {
			pods += " of " + set.Name
		}
		if set.MinCount < set.Count {
			pods = "at least " + pods
		}
		terms = append(terms, pods+" × "+unit.Named(perPod)+r.origin(i, usage.Resource))
	}
	return strings.Join(terms, " + ") + " = " + unit.Named(usage.Amount)
}

// ceiling names the field that bounds what the queue can ever get of a key.
func (r reader) ceiling(key cluster.Key) string {
	for _, s := range slices.Concat(r.Node.LimitsOn(quota.BorrowingLimit, key), r.Node.LimitsOn(quota.LendingLimit, key)) {
		if r.Node.With(s, key, nil).Potential(key) > r.Node.Potential(key) {
			return fmt.Sprintf("bounded by the %s of %s", s.Field, r.node(s.Node))
		}
	}
	if r.Node.Parent != nil {
		return "the sum of nominalQuota in cohort " + r.Node.Tree.Root.Layout.Name
	}
	return "its nominalQuota"
}

// otherFlavors words why the flavors beside the closest one are no help.
func (r reader) otherFlavors(chosen []int, closest string) []string {
	at := 0
	for i, req := range r.Reqs {
		if r.Flavor(req.Group, chosen[i]) == closest {
			at = i
		}
	}
	var others []string
	for f := range r.Potential[r.Reqs[at].Group] {
		if why := r.noHelp(chosen[:at], f); why != "" && f != chosen[at] {
			others = append(others, why)
		}
	}
	return others
}

// mismatch words why a flavor does not accept the pod sets of a request, or returns "".
func (r reader) mismatch(req flavors.Request, f int) string {
	name := r.Flavor(req.Group, f)
	flavor := r.Catalog.Flavors[name]
	for i := range r.Info.PodSets {
		if !req.PodSets.Has(i) {
			continue
		}
		switch set := &r.Info.PodSets[i]; r.Mismatch(set, r.Group(req.Group), name, nil) {
		case flavors.OnlyForTopology:
			return "is only for jobs that ask for a topology"
		case flavors.NoTopology:
			return "has no topology, and the job asks for one"
		case flavors.NoTopologyLevel:
			topology := r.Catalog.Topologies[flavors.TopologyOf(r.Catalog, name)]
			if flavors.MissingLevel(set, topology) == "" {
				return "has a Topology, and the job's topology request names no level and is not unconstrained"
			}
			return fmt.Sprintf("has Topology %s, which lacks the level %s that the job asks for (it has %s)",
				topology.Name, flavors.MissingLevel(set, topology), prose.Join(levelsOf(topology)))
		case flavors.UntoleratedTaint:
			return fmt.Sprintf("has the taint %s, which the job does not tolerate", flavors.Untolerated(set.Placement, flavor)[0].ToString())
		case flavors.NodeSelectorClash:
			key := flavors.SelectorClashes(set.Placement, flavor)[0]
			return fmt.Sprintf("has %s=%s, but the job's nodeSelector wants %s", key, flavor.Spec.NodeLabels[key], set.Placement.NodeSelector[key])
		case flavors.NodeAffinityClash:
			return fmt.Sprintf("has %s, which the job's node affinity rules out", labels.Set(flavor.Spec.NodeLabels))
		}
	}
	return ""
}

func (r reader) noMatchingFlavor() (string, fixes) {
	reqs := r.Requests(r.Info, flavors.FullSize, nil)
	req := reqs[slices.IndexFunc(reqs, func(req flavors.Request) bool { return req.Eligible == 0 })]
	var parts []string
	for f := range r.Group(req.Group).Flavors {
		parts = append(parts, r.Flavor(req.Group, f)+" "+r.mismatch(req, f))
	}
	set := &r.Info.PodSets[req.PodSets.First()]
	offered := fixes{fix.Placement(r.model(), req, set, r.target())}
	if cure := r.otherTopologyRequest(req, set); cure != "" {
		offered[0] = fix.Owner("Submit the job again " + cure)
	}
	if add, possible := fix.AddFlavor(r.model(), r.hardware(), req, set, r.admin); possible {
		offered = append(offered, add)
	}
	return fmt.Sprintf("No flavor of ClusterQueue %s accepts %s: %s", r.Name, r.subject(req), prose.Clauses(parts)), offered
}

func (r reader) notCovered() (string, fixes) {
	missing := r.Uncovered(r.Info)
	totals := make([]cluster.Amount, len(missing))
	var asked []string
	for m, name := range missing {
		origin := ""
		for i, set := range r.Info.PodSets {
			if perPod, _ := set.Request(name); perPod > 0 {
				totals[m], origin = totals[m].Plus(perPod.Times(set.Count)), cmp.Or(origin, r.origin(i, name))
			}
		}
		asked = append(asked, amountOf(totals[m], name)+origin)
	}
	names := prose.Few(missing)
	cover := fix.Cover(r.model(), r.hardware(), r.Info, missing, totals)
	others := fixes{
		fix.Admin("Have Kueue ignore " + names + ", with resources.excludeResourcePrefixes or resources.quotaCheckStrategy in its configuration"),
		fix.Owner("Submit the job without " + names + ", or to a queue that has it"),
	}
	if cover.Unbacked {
		slices.Reverse(others) // The nodes would lack it even if Kueue ignored it.
	}
	return fmt.Sprintf("The job asks for %s, but ClusterQueue %s has no quota for %s", prose.Few(asked), r.Name, names), cover.Before(others...)
}

func (r reader) maybeNotCovered() (string, fixes) {
	return fmt.Sprintf("ClusterQueue %s has no quota for %s. That blocks the job unless Kueue ignores or replaces it, which cannot be seen from here",
		r.Name, prose.Few(r.Uncovered(r.Info))), fixes{fix.Admin("Check the resources section of Kueue's configuration, or add the quota")}
}

// roles start the name of a part of a pod.
var roles = map[requests.Role]string{
	requests.WholePod: "the pod", requests.Container: "container ", requests.InitContainer: "init container ", requests.Sidecar: "sidecar ",
}

func (r reader) invalidRequests() (string, fixes) {
	v := r.Info.Violation
	verb, bound, in := "requests", "above the max", " in LimitRange "+v.LimitRange
	if v.OfLimit {
		verb = "has a limit of"
	}
	if v.LimitRange == "" {
		bound, in = "above its limit", ""
	} else if v.Value < v.Bound {
		bound = "below the min"
	}
	return fmt.Sprintf("Kueue refuses the requests: %s %s %s, %s of %s%s", roles[v.Role]+v.Name, verb, amountOf(v.Value, v.Resource), bound, v.Bound.Format(v.Resource), in),
		fixes{fix.Owner("Bring the job's requests and limits within that bound, and submit it again")}
}

// origin words where one pod's request for a resource comes from, unless one container simply asks for it.
func (r reader) origin(podSet int, name corev1.ResourceName) string {
	origin := r.Info.Origin(r.Catalog, podSet, name)
	var sources []string
	plain := origin.Overhead == nil && len(origin.Transformed) == 0 && len(origin.Parts) < 2
	for _, part := range origin.Parts {
		source := roles[part.Role] + part.Name + ": " + part.Amount.Format(name)
		if part.LimitRange != "" {
			plain, source = false, source+" from LimitRange "+part.LimitRange
		} else if part.Defaulted {
			// A limit alone is the usual way to ask for a device.
			plain, source = plain && strings.Contains(string(name), "/"), source+" from its limit"
		}
		sources = append(sources, source)
	}
	if plain {
		return ""
	}
	if origin.Overhead != nil {
		sources = append(sources, strings.TrimSuffix("overhead: "+origin.Overhead.Format(name)+" from RuntimeClass "+origin.RuntimeClass, " from RuntimeClass "))
	}
	for _, input := range origin.Transformed {
		sources = append(sources, "Kueue's transformation of "+string(input))
	}
	return " (" + strings.Join(sources, ", ") + ")"
}
