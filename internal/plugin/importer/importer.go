// Package importer turns Kueue's own objects, and the Argo CD Application that installs Kueue, into a KueueStack.
// The stack is the shortest one that means the same, and whatever it cannot say is reported. It has no client.
package importer

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/plugin/manifest"
	"github.com/kueuestack/kueuestack/internal/stack/application"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// ErrNothing says that an input holds nothing of Kueue's.
var ErrNothing = errors.New("found no Kueue objects and no Application that installs Kueue (--from-nodes drafts a first stack)")

// Options tune an import.
type Options struct {
	// Name names the stack.
	Name string
	// Namespace is for LocalQueues that have none. Unset, it is "default" and a note says so.
	Namespace string
	// ValueFiles are the contents of the Application's valueFiles, in order.
	ValueFiles []map[string]any
}

// Result is a stack, and what its reader must know.
type Result struct {
	Stack *v1alpha1.KueueStack
	// Losses are what the stack does not carry over, or carries in a form that would be refused.
	Losses []Remark
	// Notes are what changes in form but not in meaning, and what was assumed.
	Notes []Remark
	// Handovers list the imported objects that something else manages today.
	Handovers []Handover
}

// Remark is a loss or a note.
type Remark struct {
	// Position has no file for a live object.
	manifest.Position
	// Object is the kind and name, and is empty for the input as a whole.
	Object  string
	Field   string
	Message string
}

func (r Remark) String() string {
	parts := []string{r.Position.String(), r.Object, r.Field, r.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// source is one object of the input.
type source struct {
	*manifest.Object
	ref queues.Ref
}

// importer is one run of Import.
type importer struct {
	Result
	options Options
	// origins holds the source of each entry, by the entry's path in the stack.
	origins map[string]source
}

// Import makes a stack of the objects. The only error is ErrNothing: a fault in an object is a loss.
func Import(objects []*manifest.Object, options Options) (*Result, error) {
	im := &importer{options: options, origins: map[string]source{}}
	im.Stack = newStack(options.Name)
	// The objects usually exist already, and taking them over is the point of an import.
	im.Stack.Spec.AdoptionPolicy = v1alpha1.AdoptUnowned

	byKind := im.sort(objects)
	if len(byKind) == 0 && len(im.Losses) == 0 {
		return nil, ErrNothing
	}
	spec := &im.Stack.Spec
	im.addInstall(byKind[kindApplication])
	spec.Flavors = convertAll(im, "spec.flavors", byKind[kindFlavor], flavor)
	spec.Topologies = convertAll(im, "spec.topologies", byKind[kindTopology], topology)
	im.addChecks(byKind)
	spec.Cohorts = convertAll(im, "spec.cohorts", byKind[kindCohort], im.cohort)
	spec.Queues = convertAll(im, "spec.queues", byKind[kindClusterQueue], im.queue)
	im.addLocalQueues(byKind[kindLocalQueue])
	spec.WorkloadPriorityClasses = convertAll(im, "spec.workloadPriorityClasses", byKind[kindPriorityClass], im.priorityClass)
	im.shortenSelectors()
	factorDefaults(spec)
	im.findManagers()
	im.checkStack()
	usePreset(im.Stack)
	return &im.Result, nil
}

func newStack(name string) *v1alpha1.KueueStack {
	return &v1alpha1.KueueStack{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.KueueStackKind},
		ObjectMeta: metav1.ObjectMeta{Name: name},
	}
}

// convertAll makes the entries of one list of the stack.
func convertAll[Object, Entry any](im *importer, path string, sources []source, convert func(source, *Object) Entry) []Entry {
	var entries []Entry
	for _, s := range sources {
		if object := new(Object); im.decode(s, object) {
			im.origins[fmt.Sprintf("%s[%d]", path, len(entries))] = s
			entries = append(entries, convert(s, object))
		}
	}
	return entries
}

func (im *importer) addInstall(applications []source) {
	switch len(applications) {
	case 0:
		if len(im.options.ValueFiles) > 0 {
			im.Losses = append(im.Losses, Remark{Message: "--values was not used, as no Application of Kueue's chart was found"})
		}
		return
	case 1:
	default:
		for _, s := range applications {
			im.lose(s, "", "one of %d Applications that install Kueue: import only this cluster's, with -f or -l", len(applications))
		}
		return
	}
	s := applications[0]
	install, losses, err := application.Import(&s.Unstructured, im.options.ValueFiles...)
	if err != nil {
		im.lose(s, "", "left out: %v", err)
		return
	}
	for _, loss := range losses {
		im.lose(s, "", "%s", loss)
	}
	im.Stack.Spec.Install = install
	im.origins["spec.install"] = s
}

func (im *importer) addLocalQueues(sources []source) {
	index := make(map[string]int, len(im.Stack.Spec.Queues))
	for i, queue := range im.Stack.Spec.Queues {
		index[queue.Name] = i
	}
	for _, s := range sources {
		var object kueue.LocalQueue
		if !im.decode(s, &object) {
			continue
		}
		if object.Spec.ClusterQueue == "" {
			im.lose(s, "spec.clusterQueue", "left out: it names no ClusterQueue")
			continue
		}
		i, found := index[string(object.Spec.ClusterQueue)]
		if !found {
			im.lose(s, "spec.clusterQueue", "left out: a stack keeps a LocalQueue with its ClusterQueue, and %q was not imported", object.Spec.ClusterQueue)
			continue
		}
		queue := &im.Stack.Spec.Queues[i]
		im.origins[fmt.Sprintf("spec.queues[%d].localQueues[%d]", i, len(queue.LocalQueues))] = s
		queue.LocalQueues = append(queue.LocalQueues, localQueue(s, &object))
	}
}

// sources returns the objects that the stack took in, in a fixed order.
func (im *importer) sources() []source {
	return slices.SortedFunc(maps.Values(im.origins), compareSources)
}

func (im *importer) lose(s source, field, format string, args ...any) {
	im.Losses = append(im.Losses, s.remark(field, fmt.Sprintf(format, args...)))
}

func (im *importer) note(s source, field, format string, args ...any) {
	im.Notes = append(im.Notes, s.remark(field, fmt.Sprintf(format, args...)))
}

func (s source) remark(field, message string) Remark {
	return Remark{Position: s.Position(field), Object: strings.TrimSpace(s.ref.String()), Field: field, Message: message}
}
