package wording

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/fix"
	"github.com/kueuestack/kueuestack/internal/diagnose/placement"
	"github.com/kueuestack/kueuestack/internal/kueue/topology"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

func (r reader) noRoom() (string, fixes) {
	m := misfit{r, r.Misfit(diagnose.Now)}
	ways := m.gang.Ways()
	scarce := m.scarce(ways)
	made, offered := m.makingRoom(ways)
	preempting, allow := r.preempting()
	if found := r.Preemption(r.member); found != nil && len(found.Victims) > 0 {
		offered = fixes{fix.Owner("Wait for Kueue to preempt")}
	}
	for _, remedy := range m.remedies() {
		if len(ways) > 0 && !ways[0].Stays() {
			remedy.Summary += ". That fits now"
		}
		offered = append(offered, remedy)
	}
	if len(offered) == 0 {
		offered = fixes{fix.Owner("Submit the job again with fewer or smaller pods")}
	}
	return sentences("There is quota, but "+m.lacksRoom(scarce)+m.scattered(scarce), m.nearest(ways), made, preempting, m.leftOut()),
		fix.Alternatives(append(offered, allow...)...)
}

// noRoomEither words the lack of room of a job that lacks quota too, or returns "". It names what must make room only
// if the end of Kueue's jobs would not.
func (r reader) noRoomEither() (string, fixes) {
	gang := r.Misfit(diagnose.OnceItHasQuota)
	if gang == nil {
		return "", nil
	}
	m, offered := misfit{r, gang}, fixes{r.waitForHolders()}
	ways := m.waysBeyondJobs()
	made, more := m.makingRoom(ways)
	if len(ways) > 0 {
		offered = nil
		if ways[0].Stays() {
			offered = m.remedies()
		}
	}
	return sentences("Also, "+m.lacksRoom(m.scarce(ways)), made), fix.Alternatives(append(offered, more...)...)
}

func (m misfit) waysBeyondJobs() []placement.Way {
	if m.gang.IsEmpty() || (m.member.Class.LacksQuota() && m.Room.WithoutJobs().Fits(m.gang.Gangs...)) {
		return nil
	}
	return m.gang.Ways()
}

// scarce returns the resource that the gang lacks on the nodes where it is nearest to fitting.
func (m misfit) scarce(ways []placement.Way) cluster.ResourceAmount {
	g := m.gang
	if len(ways) > 0 {
		if leaves := m.leavesOf(ways[0]); len(leaves) > 0 {
			name := g.Survey.Lacking(leaves[0])
			return cluster.ResourceAmount{Resource: name, Amount: g.Workers.OnNode.Of(name)}
		}
	}
	scarce, _ := g.Scarce(g.Nodes.Root)
	return scarce
}

// leavesOf returns those of the way's domain on which its pods are in the gang's way.
func (m misfit) leavesOf(way placement.Way) []*topology.Domain {
	held := map[*topology.Domain]bool{}
	for _, o := range way.Obstacles {
		leaves, _ := o.In(way.Domain)
		for _, leaf := range leaves {
			held[leaf] = held[leaf] || o.Node == nil
		}
	}
	return slices.DeleteFunc(m.gang.Open(way.Domain), func(leaf *topology.Domain) bool { return !held[leaf] })
}

func (m misfit) lacksRoom(scarce cluster.ResourceAmount) string {
	g, pods := m.gang, m.pods(scarce)
	if len(m.Info.PodSets) > 1 {
		pods += " of " + m.subject() + m.afterOthers()
	}
	switch {
	case g.Survey.Level >= 0:
		return fmt.Sprintf("no %s of flavor %s has room for %s", m.noun(g.Survey.Level), g.Flavor, pods)
	case g.Most() == 0:
		return fmt.Sprintf("the nodes of flavor %s have no room for %s", g.Flavor, pods)
	}
	return fmt.Sprintf("the nodes of flavor %s have room for only %d of %s", g.Flavor, g.Most(), pods)
}

// scattered words a resource of which enough is free, but not together. Otherwise it returns "".
func (m misfit) scattered(scarce cluster.ResourceAmount) string {
	g, level := m.gang, m.gang.Survey.Level
	if scarce.Amount == 0 || scarce.Resource == corev1.ResourcePods {
		return ""
	}
	var total, onLeaf, inDomain cluster.Amount
	for _, d := range g.Nodes.Domains(level) {
		var sum cluster.Amount
		for _, leaf := range g.Open(d) {
			free := g.Room.Free(leaf, scarce.Resource)
			sum, onLeaf = sum.Plus(free), max(onLeaf, free)
		}
		total, inDomain = total.Plus(sum), max(inDomain, sum)
	}
	need, unit := scarce.Amount.Times(g.Workers.Count), cluster.UnitFor(scarce.Resource, total, onLeaf, inDomain, scarce.Amount)
	atMost := func(amount cluster.Amount, level int) string {
		where := "in"
		if m.isHost(level) {
			where = "on"
		}
		return fmt.Sprintf(": %s are free, but at most %s %s one %s", unit.Named(total), unit.Format(amount), where, m.noun(level))
	}
	switch {
	case total < need:
		return ""
	case onLeaf < scarce.Amount:
		return atMost(onLeaf, len(g.Nodes.Levels)-1)
	case inDomain < need:
		return atMost(inDomain, level)
	}
	return ": " + unit.Named(total) + " are free, but not where the pods could use them"
}

// nearest words the domain of the shortest way, and what the gang lacks on its nodes.
func (m misfit) nearest(ways []placement.Way) string {
	if len(ways) == 0 {
		return ""
	}
	g, d, leaves := m.gang, ways[0].Domain, m.leavesOf(ways[0])
	short := m.freeOn(leaves)
	switch hasChildren := d.Level >= 0 && len(d.Children) > 0; {
	case !hasChildren && short == "":
		return ""
	case !hasChildren:
		return "Where it comes nearest, " + short
	case short != "":
		short = ": " + short
	}
	if pods := g.Survey.Pods(d); pods > 0 {
		return fmt.Sprintf("The nearest is %s, with room for %d%s", m.domain(d), pods, short)
	}
	// Another domain may have more room, and more in the way.
	return "The easiest to clear is " + m.domain(d) + short
}

// freeOn words what is free of the resource that each leaf lacks. If that is the same for all, it is said once.
func (m misfit) freeOn(leaves []*topology.Domain) string {
	g := m.gang
	freeOf := func(leaf *topology.Domain) string {
		name := g.Survey.Lacking(leaf)
		free := g.Room.Free(leaf, name)
		return cluster.UnitFor(name, free, g.Workers.OnNode.Of(name)).Named(free)
	}
	if len(leaves) > 1 {
		if first := freeOf(leaves[0]); !slices.ContainsFunc(leaves[1:], func(leaf *topology.Domain) bool { return freeOf(leaf) != first }) {
			return fmt.Sprintf("%s have %s free each", prose.Counted(len(leaves), m.noun(leaves[0].Level)), first)
		}
	}
	var lacks []string
	for _, leaf := range leaves[:min(len(leaves), v1alpha1.MaxExamples)] {
		lacks = append(lacks, fmt.Sprintf("%s has %s free", m.domain(leaf), freeOf(leaf)))
	}
	if more := len(leaves) - len(lacks); more > 0 {
		lacks = append(lacks, fmt.Sprintf("%d more lack room", more))
	}
	return prose.FewOf(lacks, len(lacks))
}

// makingRoom words each way, with its fix.
func (m misfit) makingRoom(ways []placement.Way) (string, fixes) {
	var texts []string
	var offered fixes
	for i, way := range ways {
		var holders, down []*placement.Obstacle
		for _, o := range way.Obstacles {
			if o.Node != nil {
				down = append(down, o)
			} else {
				holders = append(holders, o)
			}
		}
		var needs []string
		if len(holders) > 0 {
			needs = append(needs, "the end of "+m.holders(holders))
		}
		if len(down) > 0 {
			needs = append(needs, "the return of "+m.downNodes(down))
		}
		text := "It would fit after " + prose.FewOf(needs, len(needs))
		if i > 0 {
			text = "It would also fit after " + needs[0]
		}
		if way.Domain.Level >= 0 && (i > 0 || m.cause.Kind != diagnose.NoRoom) {
			text += ", in " + m.domain(way.Domain)
		}
		if way.Stays() {
			text += ". But the pods of a DaemonSet and static pods stay as long as their nodes, so waiting does not help"
		} else {
			offered = append(offered, m.clearing(holders, down))
		}
		if !slices.ContainsFunc(way.Obstacles, m.wakesQueue) && !way.Stays() {
			text += ", but Kueue tries it again only when something changes in its own queue or cohort, or on the nodes"
		}
		texts = append(texts, text)
	}
	if len(ways) == 0 && m.cause.Kind == diagnose.NoRoom {
		return "Kueue places the pod sets one after another, and would leave no room for this one even on empty nodes", nil
	}
	return sentences(texts...), offered
}

// wakesQueue is false of a job in another cohort tree, whose end Kueue does not pass on.
func (m misfit) wakesQueue(o *placement.Obstacle) bool {
	return o.Workload == nil || m.Quota.Queue(o.Workload.Admission.ClusterQueue) != nil
}

// clearing is the fix that lifts the obstacles of one way.
func (m misfit) clearing(holders, down []*placement.Obstacle) v1alpha1.Fix {
	outside := slices.DeleteFunc(slices.Clone(holders), func(o *placement.Obstacle) bool { return !isOutside(o) || o.Pods[0].Terminating })
	var cure v1alpha1.Fix
	switch {
	case len(down) == 1 && down[0].Node.Cordoned && down[0].Node.Ready:
		if cure = fix.Admin("Uncordon node " + down[0].Node.Name + ", if the work on it is done"); len(holders) == 0 {
			cure.Patch = fix.Uncordon(down[0].Node.Name)
		}
	case len(down) > 0:
		cure = fix.Admin("Bring back " + m.downNodes(down))
	case len(outside) == 0 && !slices.ContainsFunc(holders, (*placement.Obstacle).IsService):
		return fix.Owner(answer.WaitForTheEndOf + m.holders(holders))
	case len(outside) == 0:
		cure = m.stopping(slices.DeleteFunc(slices.Clone(holders), func(o *placement.Obstacle) bool { return !o.IsService() }))
		holders = slices.DeleteFunc(slices.Clone(holders), (*placement.Obstacle).IsService)
	default:
		cure = fix.Owner("Stop or move " + m.holders(outside) + ". Kueue does not preempt what it does not manage")
		if slices.ContainsFunc(outside, func(o *placement.Obstacle) bool { return o.Pods[0].Namespace != m.member.Namespace }) {
			cure.Actor = v1alpha1.ActorAdmin
		}
		holders = slices.DeleteFunc(slices.Clone(holders), func(o *placement.Obstacle) bool { return isOutside(o) && !o.Pods[0].Terminating })
	}
	if len(holders) > 0 {
		cure.Summary += ". The job also needs the end of " + m.holders(holders)
	}
	return cure
}

// stopping is the fix for services that are in the way.
func (m misfit) stopping(services []*placement.Obstacle) v1alpha1.Fix {
	cure, own := fix.Owner("Stop or scale down "+m.holders(services)+". "+answer.DoNotEnd), true
	for _, o := range services {
		job, namespace := m.ownerOf(o)
		if own = own && job.Reference(namespace) == m.member.Reference(); namespace != m.member.Namespace {
			cure.Actor = v1alpha1.ActorAdmin
		}
	}
	if own {
		return fix.Owner("Unless a rollout is about to stop one of those that run, " + answer.LowerReplicas)
	}
	return cure
}

func isOutside(o *placement.Obstacle) bool { return len(o.Pods) > 0 && o.Pods[0].Workload == "" }

// ownerOf names an obstacle as its owner knows it.
func (m misfit) ownerOf(o *placement.Obstacle) (job *cluster.Owner, namespace string) {
	switch {
	case o.Workload != nil:
		if known := m.HolderOf(cluster.Name{Namespace: o.Workload.Namespace, Name: o.Workload.Name}); known != nil {
			return known.Job, known.Namespace
		}
		return &o.Workload.Owner, o.Workload.Namespace
	case isOutside(o):
		return &cluster.Owner{APIVersion: "v1", Kind: string(cluster.KindPod), Name: o.Pods[0].Name}, o.Pods[0].Namespace
	}
	return &o.Pods[0].Owner, o.Pods[0].Namespace
}

// holders names the jobs and pods that the reader may know of, and counts the rest.
func (m misfit) holders(obstacles []*placement.Obstacle) string {
	var names, parts []string
	var jobs, pods int
	seen := map[v1alpha1.ObjectReference]bool{}
	for _, o := range obstacles {
		job, namespace := m.ownerOf(o)
		reference := job.Reference(namespace)
		if seen[reference] {
			continue
		}
		switch seen[reference] = true; {
		case m.admin || reference.Namespace == m.member.Namespace:
			names = append(names, reference.String())
		case isOutside(o):
			pods++
		default:
			jobs++
		}
	}
	if slices.Sort(names); len(names) > 0 {
		parts = append(parts, prose.Few(names))
	}
	if jobs > 0 {
		parts = append(parts, prose.Counted(jobs, "job")+" in other namespaces")
	}
	if pods > 0 {
		parts = append(parts, prose.Counted(pods, "pod")+" outside Kueue in other namespaces")
	}
	return prose.FewOf(parts, len(parts))
}

func (m misfit) downNodes(obstacles []*placement.Obstacle) string {
	var names []string
	for _, o := range obstacles {
		names = append(names, o.Node.Name+" ("+exclusionCause(m.gang.Survey.Exclusion(o.Node))+")")
	}
	slices.Sort(names)
	return someNodes(names)
}

// roomHolders lists the jobs and pods of the ways. At most one way has any.
func (m misfit) roomHolders(ways []placement.Way) (listed []answer.Holder, omitted int) {
	var list answer.HolderList
	for _, way := range ways {
		for _, o := range way.Obstacles {
			if o.Node == nil {
				job, namespace := m.ownerOf(o)
				list.Add(answer.Holder{Namespace: namespace, Kind: job.Kind, Name: job.Name}, job.HasReplicas(), func(h *answer.Holder) { m.describe(h, o, way) })
			}
		}
		if len(list.Listed) == 1 && list.Listed[0].Replicas == len(way.Obstacles) {
			list.Listed[0].Enough = true
		}
	}
	return list.Listed, list.Omitted
}

func (m misfit) describe(holder *answer.Holder, o *placement.Obstacle, way placement.Way) {
	workload := o.Workload
	holder.Enough = len(way.Obstacles) == 1
	if workload == nil {
		holder.Workload = o.Pods[0].Workload
		if known := m.HolderOf(cluster.Name{Namespace: holder.Namespace, Name: holder.Workload}); known != nil {
			workload = known.Workload
		}
	}
	if workload != nil {
		holder.Workload, holder.ClusterQueue, holder.Priority = workload.Name, workload.Admission.ClusterQueue, workload.Priority
		holder.Reason = m.notRunning(new(diagnose.MemberOf(workload)))
	}
	leaves, takes := o.In(way.Domain)
	if len(leaves) == 0 {
		leaves, takes = o.In(nil) // It is in the way of another pod set.
	}
	var nodes []*cluster.Node
	var lacking []corev1.ResourceName
	for _, leaf := range leaves {
		nodes, lacking = append(nodes, leaf.Nodes...), append(lacking, m.gang.Survey.Lacking(leaf))
	}
	holder.Nodes = firstNodes(nodeNames(nodes))
	holdsLacking := slices.ContainsFunc(lacking, func(name corev1.ResourceName) bool { return takes.Of(name) > 0 })
	for _, entry := range takes {
		if !holdsLacking || slices.Contains(lacking, entry.Resource) {
			holder.Holds = append(holder.Holds, answer.Share{Flavor: m.gang.Flavor, Resource: entry.Resource, Amount: entry.Amount.Quantity(entry.Resource)})
		}
	}
}
