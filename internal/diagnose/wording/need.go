package wording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// subject names what a request is for: the job, or one of its pod sets.
func (r reader) subject(req flavors.Request) string {
	if len(r.Info.PodSets) > 1 {
		return "pod set " + r.Info.PodSets[req.PodSets.First()].Name
	}
	return "the job"
}

// needAndFree words what each request lacks now, the closest flavor first. The flavors that are no help are set aside,
// for the end of the message.
func (r reader) needAndFree() (text, aside string) {
	chosen, _ := r.Available.Choose(r.Reqs)
	var parts, useless []string
	for i, req := range r.Reqs {
		lacks := func(f int) float64 { return r.Available.Overflow(r.Reqs, chosen[:i], f) }
		if lacks(chosen[i]) == 0 {
			continue
		}
		var possible []int
		for f := range r.Available[req.Group] {
			if req.Eligible.Has(f) && r.Potential.Overflow(r.Reqs, chosen[:i], f) == 0 {
				possible = append(possible, f)
			}
		}
		if len(possible) == 0 {
			possible = []int{chosen[i]}
		}
		slices.SortStableFunc(possible, func(a, b int) int { return cmp.Compare(lacks(a), lacks(b)) })
		for at, f := range possible {
			if need, free := r.lack(chosen[:i], f); at == 0 {
				parts = append(parts, fmt.Sprintf("%s needs %s of flavor %s, and %s", r.subject(req), need, r.Flavor(req.Group, f), free))
			} else {
				parts = append(parts, fmt.Sprintf("or %s of flavor %s, and %s", need, r.Flavor(req.Group, f), free))
			}
		}
		for f := range r.Available[req.Group] {
			if slices.Contains(possible, f) {
				continue
			}
			if why := r.noHelp(chosen[:i], f); why != "" && !slices.Contains(useless, why) {
				useless = append(useless, why)
			}
		}
	}
	if len(useless) > 0 {
		aside = "Of the other flavors, " + prose.Clauses(useless)
	}
	return prose.Clauses(parts), aside
}

// lack words the resources of a flavor that the next request is short of, the scarcest first, and what there is of them.
func (r reader) lack(chosen []int, f int) (need, free string) {
	type short struct {
		cluster.Key
		need, left, most cluster.Amount
	}
	var all []short
	req, cohortIsShort, afterOthers := r.Reqs[len(chosen)], r.cause.Kind == diagnose.QuotaInUse || r.cause.Kind == diagnose.QuotaLentOut, false
	for at, available := range r.Available[req.Group][f] {
		if total, own := flavors.Need(r.Reqs, chosen, f, at), req.Amounts[at]; total > available && own > 0 {
			key := r.Key(req.Group, f, at)
			all = append(all, short{key, own, max(0, available.Minus(total.Minus(own))), r.Potential[req.Group][f][at]})
			cohortIsShort, afterOthers = cohortIsShort && available == r.Quota.Root.Available(key), afterOthers || (total > own && available > 0)
		}
	}
	slices.SortStableFunc(all, func(a, b short) int {
		return cmp.Compare(float64(a.left)/float64(a.need), float64(b.left)/float64(b.need))
	})
	var needs, lefts []string
	for _, s := range all {
		unit := cluster.UnitFor(s.Resource, s.need, s.left)
		left := unit.Format(s.left)
		if r.Node.Parent == nil {
			unit = cluster.UnitFor(s.Resource, s.need, s.left, s.most)
			left = unit.Part(s.left, s.most)
		}
		if len(all) > 1 {
			left += " " + string(s.Resource)
		}
		needs, lefts = append(needs, unit.Named(s.need)), append(lefts, left)
	}
	switch {
	case r.Node.Parent == nil:
		free = "ClusterQueue " + r.Name + " has " + prose.Few(lefts) + " free"
	case cohortIsShort:
		free = "cohort " + r.Quota.Root.Layout.Name + " has " + prose.Few(lefts) + " free"
	default:
		free = "ClusterQueue " + r.Name + " can get " + prose.Few(lefts)
	}
	if afterOthers {
		free += " after the earlier pod sets"
	}
	return prose.Few(needs), free
}

// noHelp names a flavor that can never hold the next request, and says why. For any other it returns "".
func (r reader) noHelp(chosen []int, f int) string {
	req := r.Reqs[len(chosen)]
	if why := r.mismatch(req, f); why != "" {
		return r.Flavor(req.Group, f) + " " + why
	}
	for at, most := range r.Potential[req.Group][f] {
		if needed, name := flavors.Need(r.Reqs, chosen, f, at), r.Key(req.Group, f, at).Resource; needed > most {
			return r.Flavor(req.Group, f) + " can give at most " + cluster.UnitFor(name, needed, most).Named(most)
		}
	}
	if why := r.neverPlacedIn(req, f); why != "" {
		return r.Flavor(req.Group, f) + " " + why
	}
	return ""
}

// neverPlacedIn says why Kueue passes over a flavor that matches a request, for the sake of its nodes. For any other it returns "".
func (r reader) neverPlacedIn(req flavors.Request, f int) string {
	if req.Eligible.Has(f) || r.Info.Replaced != nil {
		return ""
	}
	if flavor := r.Catalog.Flavors[r.Flavor(req.Group, f)]; flavor != nil {
		filter := topology.NewFilter(r.Info.PodSets[req.PodSets.First()].Placement, flavor.Spec.Tolerations...)
		if taint := commonTaint(r.Catalog, flavor.Spec.NodeLabels, filter); taint != "" {
			return "has only nodes with the taint " + taint + ", which the job does not tolerate"
		}
	}
	return "has no domain of nodes that could hold the job"
}

// commonTaint returns the taint that keeps a pod off each node with some labels, or "" if no one taint does.
func commonTaint(c *cluster.Catalog, labels map[string]string, filter *topology.Filter) (common string) {
	for _, node := range c.Nodes {
		if !node.Has(labels) {
			continue
		}
		taint := filter.Taint(node)
		if taint == nil || (common != "" && taint.ToString() != common) {
			return ""
		}
		common = taint.ToString()
	}
	return common
}

// sentences joins those that are not empty, and starts the first with a capital.
func sentences(all ...string) string {
	return capitalized(strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), ". "))
}

func capitalized(text string) string {
	return strings.ToUpper(text[:min(1, len(text))]) + text[min(1, len(text)):]
}
