package ui

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
	"github.com/kueuestack/kueuestack/internal/plugin/capacitytext"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
	"github.com/kueuestack/kueuestack/internal/plugin/ui/nodemap"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

const (
	byDomain = "domain"
	// mapsShown bounds the flavors that have their map on the page of all. The others link to theirs.
	mapsShown  = 3
	namesShown = 3
)

type capacityView struct {
	// Within leads from all flavors down to what is shown.
	Within  []link
	Title   string
	Flavors []flavorCapacity
	Pager   pager
	Caveat  string
}

// flavorCapacity is a capacity.Flavor in words. Only its name and Lacks are set if its nodes cannot be shown.
type flavorCapacity struct {
	Name            link
	Facts, Lacks    string
	Amounts, Starts string
	Pod             string
	Unusable        []unusable
	// OffMap says why the map crosses out less than is unusable.
	OffMap  string
	Largest []gang
	Caveats []string
	Map     *nodeMap
}

type unusable struct {
	Label, Amount string
	Where         []link
	Omitted       int
}

type gang struct{ Within, Pods, Bound string }

func capacityPage(m *model, r *http.Request) page {
	report, err := m.capacity()
	if err != nil {
		p := messagePage(http.StatusForbidden, toneNeutral, "The capacity cannot be shown", "It takes the right to list the queues, the jobs and the nodes of the whole cluster.")
		if errors.Is(err, query.ErrNoKueue) {
			p = messagePage(http.StatusOK, toneNeutral, "Kueue is not installed", "The capacity is shown for each of its flavors.")
		}
		p.Section = sectionCapacity
		return p
	}
	view := capacityView{Title: "Capacity", Caveat: headline.Caveat("", report.Incomplete)}
	name := r.PathValue("flavor")
	if name == "" {
		var flavors []capacity.Flavor
		flavors, view.Pager = paged(report.Flavors, r.URL)
		drawn := 0
		for i := range flavors {
			f := m.flavorCapacity(&flavors[i])
			if drawn < mapsShown && f.Lacks == "" {
				f.Map, drawn = m.mapOf(&flavors[i], flavors[i].Whole, marks{}), drawn+1
			}
			view.Flavors = append(view.Flavors, f)
		}
		return page{template: "capacity", Title: view.Title, Section: sectionCapacity, Content: view}
	}

	flavor := flavorIn(report, name)
	if flavor == nil {
		return m.absent(cluster.KindResourceFlavor, "", name)
	}
	f := m.flavorCapacity(flavor)
	view.Title, view.Within = name, []link{{"Capacity", "/capacity"}}
	if domain := r.URL.Query().Get(byDomain); f.Lacks == "" {
		areas := nodemap.Find(flavor.Whole, func(a *capacity.Area) bool { return a.Path == domain && !a.IsNode() })
		if areas == nil {
			return messagePage(http.StatusNotFound, toneNeutral, "Flavor "+name+" has no domain "+domain, "It shows here if a node gets its labels.")
		}
		for _, above := range areas[:len(areas)-1] {
			view.Within = append(view.Within, link{areaName(above), areaURL(name, above)})
		}
		shown := areas[len(areas)-1]
		if view.Title = areaName(shown); domain != "" {
			f = flavorCapacity{Name: f.Name, Facts: headline.Count(shown.Nodes, "node")}
		}
		f.Map = m.mapOf(flavor, shown, marks{})
	}
	view.Flavors = []flavorCapacity{f}
	return page{template: "capacity", Title: "Capacity of " + view.Title, Section: sectionCapacity, Content: view}
}

func flavorIn(report *capacity.Report, name string) *capacity.Flavor {
	if at := slices.IndexFunc(report.Flavors, func(f capacity.Flavor) bool { return f.Name == name }); at >= 0 {
		return &report.Flavors[at]
	}
	return nil
}

func areaName(area *capacity.Area) string {
	if area.Level == "" || area.Name == capacity.Unlabelled {
		return area.Name
	}
	return answer.LevelNoun(area.Level) + " " + area.Name
}

func areaURL(flavor string, area *capacity.Area) string {
	if area.IsNode() {
		return address("nodes", area.Name)
	}
	return withQuery("/capacity/"+flavor, url.Values{byDomain: {area.Path}})
}

func (m *model) flavorCapacity(from *capacity.Flavor) flavorCapacity {
	f := flavorCapacity{Name: link{from.Name, address("capacity", from.Name)}, Facts: capacitytext.Facts(from), Lacks: capacitytext.Lacks(from)}
	if f.Lacks != "" {
		return f
	}
	f.Amounts, f.Starts = capacitytext.Summary(from)
	f.Pod = capacitytext.Requested(from.Pod.Requests)
	main := &from.Resources[0]
	for _, part := range main.Unusable {
		names, _ := firstOf(slices.Concat(part.Nodes, part.Pods), namesShown)
		u := unusable{Label: capacitytext.UnusableLabel(part), Amount: headline.Amounts(main.Resource, part.Amount)[0], Omitted: part.Count - len(names)}
		for _, name := range names {
			u.Where = append(u.Where, m.linkTo(cluster.KindNode, "", name))
		}
		f.Unusable = append(f.Unusable, u)
	}
	var offMap []string
	has := func(cause capacity.Cause) bool {
		return slices.ContainsFunc(main.Unusable, func(part capacity.Unusable) bool { return part.Cause == cause })
	}
	if has(capacity.OutsideKueue) {
		offMap = append(offMap, "The map shows pods outside Kueue apart from the rest.")
	}
	if has(capacity.NoQuota) {
		offMap = append(offMap, "The map shows as free what only lacks quota.")
	}
	f.OffMap = strings.Join(offMap, " ")
	for _, largest := range from.Largest {
		f.Largest = append(f.Largest, gang{capacitytext.Within(largest.Level), prose.Counted(largest.Pods, "pod"), capacitytext.Bound(largest)})
	}
	f.Caveats = from.Caveats
	return f
}

// nodeView is a capacity.Node in words.
type nodeView struct {
	Name, State string
	Facts       []fact
	Resources   []nodeResource
	Occupants   []occupant
	// OmittedOccupants are the smallest.
	OmittedOccupants int
	Waiting          []keptOut
	Caveat           string
}

type nodeResource struct{ Name, Allocatable, Used, Outside, Idle string }

type occupant struct {
	Name            link
	Kind, Namespace string
	Queue           link
	Requests        string
}

// keptOut is the waiting jobs that one obstacle keeps from a node.
type keptOut struct {
	Count    int
	Obstacle string
	Jobs     []link
	Omitted  int
}

func nodePage(m *model, r *http.Request) page {
	name := r.PathValue("name")
	if _, err := m.capacity(); err != nil {
		return capacityPage(m, r)
	}
	if m.State.Nodes[name] == nil {
		return m.absent(cluster.KindNode, "", name)
	}
	node := new(capacity.OfNode(m.Result, m.State.Nodes[name]))
	view := nodeView{Name: name, State: capacitytext.State(node).Text, Caveat: headline.Caveat("", node.Incomplete)}
	places := fact{Label: "Flavors"}
	for _, f := range node.Flavors {
		place := link{f.Name, withQuery("/capacity/"+f.Name, url.Values{byDomain: {f.Domain}})}
		if f.Domain != "" {
			place.Text += ", at " + f.Domain
		}
		places.Values = append(places.Values, place)
	}
	view.Facts = facts(places, textFact("Taints", node.Taints...))
	for _, r := range node.Resources {
		words := append(headline.Amounts(r.Resource, r.Allocatable), "", "", "")
		if r.Idle != nil {
			words = headline.Amounts(r.Resource, r.Allocatable, *r.Used, *r.OutsideKueue, *r.Idle)
		}
		view.Resources = append(view.Resources, nodeResource{string(r.Resource), words[0], words[1], words[2], words[3]})
	}
	occupants, omitted := firstOf(slices.Concat(node.Jobs, node.OutsidePods), pageSize)
	for _, o := range occupants {
		on := occupant{plain(o.Name), o.Kind, o.Namespace, plain("outside Kueue"), capacitytext.Requested(o.Requests)}
		if o.Workload != "" {
			on.Name, on.Queue = jobLink(o.Namespace, o.Kind, o.Name, o.Workload), m.linkTo(cluster.KindClusterQueue, "", o.ClusterQueue)
		}
		view.Occupants, view.OmittedOccupants = append(view.Occupants, on), omitted
	}
	for _, waiting := range node.Waiting {
		kept := keptOut{Count: waiting.Count, Obstacle: capacitytext.Obstacle(&waiting, node)}
		for _, j := range waiting.Jobs[:min(len(waiting.Jobs), namesShown)] {
			kept.Jobs = append(kept.Jobs, link{j.Namespace + "/" + j.Name, jobLink(j.Namespace, j.Kind, j.Name, "").URL})
		}
		kept.Omitted = kept.Count - len(kept.Jobs)
		view.Waiting = append(view.Waiting, kept)
	}
	return page{template: "node", Title: "Node " + name, Section: sectionCapacity, Content: view}
}
