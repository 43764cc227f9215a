package ui

import (
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
)

//go:embed static templates
var files embed.FS

// templates holds each page's template, by the name of its file.
type templates map[string]*template.Template

func parseTemplates(command func(*v1alpha1.Patch) string) templates {
	functions := template.FuncMap{"number": headline.Number, "count": headline.Count, "command": command, "tone": toneOf, "badge": badgeOf, "lentNote": lentNote}
	shared := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "templates/layout.html", "templates/parts.html", "templates/map.html", "templates/schedule.html"))
	parsed := templates{}
	for _, name := range []string{"overview", "workloads", "job", "index", "object", "capacity", "node", "message"} {
		parsed[name] = template.Must(template.Must(shared.Clone()).ParseFS(files, "templates/"+name+".html"))
	}
	return parsed
}

// section is an entry of the main navigation.
type section string

const (
	sectionOverview  section = "overview"
	sectionWorkloads section = "workloads"
	sectionCapacity  section = "capacity"
	sectionQueues    section = "queues"
)

type page struct {
	template string
	status   int
	Title    string
	Section  section
	// Content is what the template takes.
	Content any
}

type pageFunc func(*model, *http.Request) page

// frame is a page with what the layout shows around it.
type frame struct {
	page
	Origin     string
	Connection message
	Notices    []message
	// Stale is set while the cluster cannot be read. Age is that of the data, in seconds, for the script to count on from.
	Stale *message
	Age   int
}

// message is a notice above a page, or the whole of a page that has nothing else to show.
type message struct {
	Tone  tone
	Title string
	Text  string
}

func frameOf(p page, m *model, origin string) frame {
	f := frame{page: p, Origin: origin, Connection: message{Tone: toneGood, Title: "Live"}}
	switch {
	case m.Snapshot != "":
		f.Connection = message{Tone: toneNeutral, Title: "Snapshot of " + m.Now.UTC().Format(time.DateTime) + " UTC"}
	case m.Health.Err != nil:
		f.Connection = message{Tone: toneBlocked, Title: "Disconnected"}
		known := "This is the last that was known"
		if last := m.Health.LastCurrent; !last.IsZero() {
			known, f.Age = known+", "+headline.Age(last, m.Now)+" ago", int(m.Now.Sub(last).Seconds())
		}
		f.Stale = &message{toneBlocked, "The cluster cannot be read.", known + ". It will update once the cluster answers. The error: " + m.Health.Err.Error()}
	case !m.Health.Synced:
		f.Connection = message{Tone: toneNeutral, Title: "Loading"}
	}
	if _, unusable := m.unusable(); !unusable {
		if m.kueueDown && p.Section != sectionOverview {
			f.Notices = append(f.Notices, message{toneBlocked, "Kueue is down.", "Its controller has no available pod, so no job is admitted. The overview has the fix."})
		}
		f.Notices = slices.Concat(f.Notices, m.operatorAway(), m.limits())
	}
	return f
}

// operatorAway warns that what the operator has written is old. One who cannot read its Deployment can tell by a report.
func (m *model) operatorAway() []message {
	if m.State.OperatorDown() {
		return []message{{toneWaiting, "The operator is down.",
			"Its Deployment has no available pod, so no edit of a stack is applied, and its conditions and reports are old. An admin must look at its pods and their Events."}}
	}
	if age := m.ReportAge(m.Namespace); m.Namespace != "" && age.InDoubt() {
		return []message{{toneWaiting, "The causes may be old.", headline.ReportAge(age, m.Now)}}
	}
	return nil
}

// limits says what the user's rights leave out.
func (m *model) limits() []message {
	if m.Namespace != "" {
		text := "You may not list the Workloads of other namespaces."
		if !m.State.Knows(cluster.KindClusterQueue) {
			text = "You may not read other namespaces, ClusterQueues, cohorts or flavors, " +
				"so the causes come from the operator's AdmissionReport."
		}
		return []message{{toneNeutral, "You see namespace " + m.Namespace + " only.", text}}
	}
	var resources []string
	for _, kind := range m.State.ForbiddenKinds() {
		resources = append(resources, kind.Info().Resource.Resource)
	}
	if len(resources) == 0 {
		return nil
	}
	text := "There was no right to list " + strings.Join(resources, ", ") + "."
	if !m.State.Knows(cluster.KindCohort) {
		text += " So what a queue has lent is not shown, and a cohort lacks its own quota and its parent."
	}
	return []message{{toneNeutral, "Some causes may be missing.", text}}
}

// unusable returns the page that replaces all others while no Workloads can be read.
func (m *model) unusable() (page, bool) {
	switch access := m.State.Unread[cluster.KindWorkload]; {
	case !m.Health.Synced:
		return messagePage(http.StatusOK, toneLoading, "Reading the cluster", "The page fills in by itself. A large cluster takes a few seconds."), true
	case access == cluster.NotServed && len(m.State.Stacks) == 0:
		return messagePage(http.StatusOK, toneNeutral, "Kueue is not installed",
			"This cluster does not serve Kueue's v1beta2 API. Apply a KueueStack with spec.install, or choose another context."), true
	case access == cluster.Forbidden && m.Namespace != "":
		return messagePage(http.StatusForbidden, toneNeutral, "You may not list Workloads", fmt.Sprintf(
			"Neither in namespace %s nor in all. Start again with -n and a namespace of yours, or ask an admin for Kueue's batch-user role.",
			m.Namespace)), true
	case access == cluster.Forbidden:
		return messagePage(http.StatusForbidden, toneNeutral, "No Workloads could be read", "There was no right to list them in all namespaces."), true
	}
	return page{}, false
}

func messagePage(status int, t tone, title, text string) page {
	return page{template: "message", status: status, Title: title, Content: message{t, title, text}}
}

func unknownPage(*model, *http.Request) page {
	return messagePage(http.StatusNotFound, toneNeutral, "There is no such page", "Check the address, or start from the overview.")
}

// absent is the page of an object that the State lacks. Forbidden is never taken for NotFound.
func (m *model) absent(kind cluster.Kind, namespace, name string) page {
	object := kind.Reference(namespace, name).String()
	elsewhere := namespace != "" && m.Namespace != "" && namespace != m.Namespace
	if elsewhere || !m.State.Knows(kind) {
		return messagePage(http.StatusForbidden, toneNeutral, "You may not read "+object, "It may or may not exist. An admin can tell you more.")
	}
	return messagePage(http.StatusNotFound, toneNeutral, object+" does not exist", "If it is created, it will show here.")
}
