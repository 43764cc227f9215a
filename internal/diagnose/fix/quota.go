package fix

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/nodefit"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// flavorPath returns the guarded path of a flavor's quotas, and the indexes of its group and entry. A queue that
// only inherits the flavor first gets an entry of its own for it.
func (e *editor) flavorPath(flavor string) (path string, group, entry int) {
	for g := range e.groups {
		if f := slices.IndexFunc(e.groups[g].Flavors, func(f kueue.FlavorQuotas) bool { return string(f.Name) == flavor }); f >= 0 {
			path, group, entry = fmt.Sprintf("resourceGroups/%d/flavors/%d", g, f), g, f
		}
	}
	if hasFlavor(e.inherited, flavor) && !hasFlavor(e.quotas, flavor) {
		e.appendQuota(v1alpha1.Quota{Flavor: flavor})
	}
	guard := "/name"
	if e.stack != nil {
		entry = slices.IndexFunc(e.quotas, func(q v1alpha1.Quota) bool { return q.Flavor == flavor })
		path, guard = fmt.Sprintf("quotas/%d", entry), "/flavor"
	}
	// The stack may have moved on from the object that it will become.
	e.unless(entry < 0)
	e.test(path+guard, flavor)
	return path, group, entry
}

func hasFlavor(quotas []v1alpha1.Quota, flavor string) bool {
	return slices.ContainsFunc(quotas, func(q v1alpha1.Quota) bool { return q.Flavor == flavor })
}

// appendQuota adds to the quotas of an entry, which may have none of its own yet.
func (e *editor) appendQuota(added v1alpha1.Quota) *editor {
	if e.quotas = append(slices.Clip(e.quotas), added); len(e.quotas) == 1 {
		return e.set("quotas", e.quotas)
	}
	return e.set("quotas/-", added)
}

// setQuota sets one field of one key, and adds the resource to that flavor if it lacks it.
func (e *editor) setQuota(field quota.Field, usage cluster.Usage) {
	// The schema does not let a queue with a limit of its own inherit its cohort.
	if field != quota.NominalQuota && e.own.CohortName != e.whole.CohortName {
		e.set("cohortName", e.whole.CohortName).own.CohortName = e.whole.CohortName
	}
	path, g, entry := e.flavorPath(usage.Flavor)
	value := usage.Amount.Quantity(usage.Resource)
	switch {
	case e.impossible:
	case e.stack != nil:
		declared := map[quota.Field]v1alpha1.Quantities{
			quota.NominalQuota: e.quotas[entry].NominalQuota, quota.BorrowingLimit: e.quotas[entry].BorrowingLimit, quota.LendingLimit: e.quotas[entry].LendingLimit,
		}
		path += "/" + string(field)
		if declared[field] == nil && !slices.ContainsFunc(e.operations, func(o operation) bool { return o.Path == e.base+"/"+path }) {
			e.set(path, struct{}{})
		}
		e.set(path+"/"+pointer(usage.Resource), &value)
	default:
		r := slices.IndexFunc(e.groups[g].Flavors[entry].Resources, func(r kueue.ResourceQuota) bool { return r.Name == usage.Resource })
		if r < 0 {
			e.set(path+"/resources/-", &kueue.ResourceQuota{Name: usage.Resource, NominalQuota: value})
			return
		}
		path += fmt.Sprintf("/resources/%d/", r)
		e.test(path+"name", string(usage.Resource)).set(path+string(field), &value)
	}
}

// cover adds a resource to a flavor's group. The group's other flavors must list it too, so they get zero.
func (e *editor) cover(usage cluster.Usage) {
	_, g, _ := e.flavorPath(usage.Flavor)
	if e.stack == nil {
		e.set(fmt.Sprintf("resourceGroups/%d/coveredResources/-", g), string(usage.Resource))
	}
	for _, flavor := range e.groups[g].Flavors {
		share := cluster.Usage{Key: cluster.Key{Flavor: string(flavor.Name), Resource: usage.Resource}}
		if share.Key == usage.Key {
			share = usage
		}
		e.setQuota(quota.NominalQuota, share)
	}
}

// addFlavor appends a flavor to a group, or with a group of -1 gives a queue that has none its first.
func (e *editor) addFlavor(group int, name string, resources []corev1.ResourceName, amounts []cluster.Amount) *editor {
	asEntry := v1alpha1.Quota{Flavor: name, NominalQuota: v1alpha1.Quantities{}}
	asFlavor := kueue.FlavorQuotas{Name: kueue.ResourceFlavorReference(name)}
	for r, resource := range resources {
		asEntry.NominalQuota[resource] = amounts[r].Quantity(resource)
		asFlavor.Resources = append(asFlavor.Resources, kueue.ResourceQuota{Name: resource, NominalQuota: amounts[r].Quantity(resource)})
	}
	switch {
	case e.stack != nil:
		return e.appendQuota(asEntry)
	case group < 0:
		return e.set("resourceGroups", []kueue.ResourceGroup{{CoveredResources: resources, Flavors: []kueue.FlavorQuotas{asFlavor}}})
	}
	return e.set(fmt.Sprintf("resourceGroups/%d/flavors/-", group), asFlavor)
}

// RenameFlavor corrects the name of a flavor in a ClusterQueue.
func RenameFlavor(c *cluster.Catalog, queue, from, to string) v1alpha1.Fix {
	e, field := editQueue(c, queue, setsQuotas), "/name"
	if e.stack != nil {
		field = "/flavor"
	}
	path, _, _ := e.flavorPath(from)
	e.needsDefaults = hasFlavor(e.inherited, from)
	return e.set(path+field, to).unless(e.isChecked(from)).fix("Correct the flavor's name in ClusterQueue %s to %s", queue, to)
}

// RemoveFlavors takes flavors off a ClusterQueue, but never empties a group. The summary has a %s for the flavors, and one for the queue.
func RemoveFlavors(c *cluster.Catalog, queue string, names []string, summary string) (_ v1alpha1.Fix, possible bool) {
	e := editQueue(c, queue, setsQuotas)
	var ordered []string
	for _, group := range e.groups {
		kept := false
		for _, flavor := range group.Flavors {
			kept = kept || !slices.Contains(names, string(flavor.Name))
			ordered = append(ordered, string(flavor.Name))
		}
		e.unless(!kept)
	}
	if e.stack != nil {
		e.needsDefaults = slices.ContainsFunc(names, func(name string) bool { return hasFlavor(e.inherited, name) })
		ordered = nil
		for _, entry := range e.quotas {
			ordered = append(ordered, entry.Flavor)
		}
	}
	// The last goes first, so that the indexes of the rest stay valid.
	for _, name := range slices.Backward(ordered) {
		if slices.Contains(names, name) {
			path, _, _ := e.flavorPath(name)
			e.remove(path).unless(e.isChecked(name))
		}
	}
	removal := e.fix(summary, prose.Few(names), queue)
	return removal, !e.impossible
}

// isChecked says that an admission check of the queue names a flavor. Kueue then refuses the queue without it.
func (e *editor) isChecked(flavor string) bool {
	return slices.Contains(e.checkedFlavors, kueue.ResourceFlavorReference(flavor))
}

// CreateFlavors makes the flavors that a ClusterQueue names and that do not exist.
func CreateFlavors(c *cluster.Catalog, queue string, names []string) v1alpha1.Fix {
	e := editQueue(c, queue, setsAlways)
	if e.stack == nil {
		return Admin("Create ResourceFlavor " + prose.Few(names))
	}
	if len(e.stack.Spec.Flavors) == 0 {
		e.do("add", "/spec/flavors", []v1alpha1.Flavor{})
	}
	for _, name := range names {
		e.do("add", "/spec/flavors/-", v1alpha1.Flavor{Name: name})
	}
	return e.fix("Declare flavor %s in the stack. Give it nodeLabels too, unless it stands for any node", prose.Few(names))
}

// Raise makes the wanted usage fit now by raising one setting. It tries those given in turn, and then the queue's own
// nominalQuota. nameOf words a queue or cohort for the reader.
func Raise(q *flavors.Queue, hardware *nodefit.Hardware, settings []quota.Setting, wanted []cluster.Usage, nameOf func(*quota.Node) string) MoreQuota {
	short := slices.DeleteFunc(slices.Clone(wanted), func(u cluster.Usage) bool { return u.Amount <= q.Node.Available(u.Key) })
	for _, s := range append(settings, quota.Setting{Node: q.Node, Field: quota.NominalQuota}) {
		e, nodes := editNode(q.Catalog, s.Node.Layout), &backing{queue: q, hardware: hardware}
		var changes []string
		for _, usage := range short {
			value, works := q.Node.Least(s, usage)
			if !works {
				break
			}
			e.setQuota(s.Field, cluster.Usage{Key: usage.Key, Amount: value})
			if s.Field == quota.NominalQuota {
				nodes.adding(usage.Key, value.Minus(*s.Value(usage.Key)))
				nodes.fromNodes(e.whole.Quotas, usage.Key)
			} else {
				nodes.reaching(usage)
			}
			changes = append(changes, fmt.Sprintf("%s in flavor %s from %s to %s", usage.Resource, usage.Flavor, s.Value(usage.Key).Format(usage.Resource), value.Format(usage.Resource)))
		}
		if len(changes) > 0 && len(changes) == len(short) {
			return MoreQuota{e.fix("Raise the %s of %s: %s%s", s.Field, nameOf(s.Node), prose.Few(changes), nodes), nodes.unbacked}
		}
	}
	return MoreQuota{Fix: Admin("Raise the nominalQuota of ClusterQueue " + q.Object.Name)}
}

// Cover adds resources to the flavor that a job would get for the rest of its requests.
func Cover(q *flavors.Queue, hardware *nodefit.Hardware, info *requests.Info, missing []corev1.ResourceName, totals []cluster.Amount) MoreQuota {
	e, reqs := editQueue(q.Catalog, q.Object.Name, setsQuotas), q.Requests(info, flavors.FullSize, nil)
	chosen, _ := q.Capacity(q.Node.Available).Choose(reqs)
	var flavor string
	switch last := len(reqs) - 1; {
	case len(e.groups) == 0:
		flavor = spareFlavor(q, &info.PodSets[0])
		e.addFlavor(-1, flavor, missing, totals)
	case last >= 0 && chosen[last] >= 0:
		flavor = q.Flavor(reqs[last].Group, chosen[last])
	default:
		flavor = q.Flavor(0, 0)
	}
	var added []string
	nodes := &backing{queue: q, hardware: hardware}
	for m, name := range missing {
		nodes.adding(cluster.Key{Flavor: flavor, Resource: name}, totals[m])
		if len(e.groups) > 0 {
			e.cover(cluster.Usage{Key: cluster.Key{Flavor: flavor, Resource: name}, Amount: totals[m]})
		}
		added = append(added, totals[m].Format(name)+" "+string(name))
	}
	if flavor == "" {
		return MoreQuota{Fix: Admin(fmt.Sprintf("Make a flavor, and give ClusterQueue %s a nominalQuota of %s in it", q.Object.Name, prose.Few(added)))}
	}
	notes := nodes.String()
	if hardware.Pool(flavor) == nil {
		notes = ", if that flavor's nodes have it"
	}
	return MoreQuota{e.fix("Give ClusterQueue %s a nominalQuota of %s in flavor %s%s", q.Object.Name, prose.Few(added), flavor, notes), nodes.unbacked}
}

// AddFlavor gives a queue quota for a request in a flavor that accepts the pod set. It names the flavor only to an admin.
func AddFlavor(q *flavors.Queue, hardware *nodefit.Hardware, req flavors.Request, set *requests.PodSet, admin bool) (_ v1alpha1.Fix, possible bool) {
	spare, name := spareFlavor(q, set), "a flavor that accepts the job"
	if admin {
		name = "flavor " + spare
	}
	e := editQueue(q.Catalog, q.Object.Name, setsQuotas).addFlavor(req.Group, spare, q.Group(req.Group).CoveredResources, req.Amounts)
	nodes := &backing{queue: q, hardware: hardware}
	for r, resource := range q.Group(req.Group).CoveredResources {
		if req.Amounts[r] > 0 {
			nodes.adding(cluster.Key{Flavor: spare, Resource: resource}, req.Amounts[r])
		}
	}
	return e.fix("Or give ClusterQueue %s quota in %s%s", q.Object.Name, name, nodes), spare != ""
}

// UnlistedFlavors names, in order, the flavors that exist and that a ClusterQueue does not list.
func UnlistedFlavors(c *cluster.Catalog, queue *kueue.ClusterQueue) []string {
	listed := slices.Collect(flavors.Names(queue))
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Flavors)), func(name string) bool { return slices.Contains(listed, name) })
}

// spareFlavor finds the flavor that suits a pod set best among those that the queue does not list, or returns "".
func spareFlavor(q *flavors.Queue, set *requests.PodSet) string {
	best, bestScore := "", -1
	for _, name := range UnlistedFlavors(q.Catalog, q.Object) {
		flavor, topology := q.Catalog.Flavors[name], flavors.TopologyOf(q.Catalog, name)
		// A flavor suits a job that asks for no topology only if the job asks for each of its labels.
		suits := topology == "" && (&cluster.Node{Labels: set.Placement.NodeSelector}).Has(flavor.Spec.NodeLabels)
		if flavors.AsksForTopology(set) {
			suits = q.Catalog.Topologies[topology] != nil && flavors.MissingLevel(set, q.Catalog.Topologies[topology]) == ""
		}
		if score := len(flavor.Spec.NodeLabels); suits && score > bestScore && flavor.DeletionTimestamp == nil && flavors.PlacementMismatch(set.Placement, flavor) == flavors.Matches {
			best, bestScore = name, score
		}
	}
	return best
}
