package lint

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/kueuestack/kueuestack/internal/plugin/manifest"
)

// kueueSpellings are what people bring from Kueue's own objects, and the field of a stack that does the same job.
var kueueSpellings = map[string]string{
	"admissionChecks":   "admissionChecksStrategy",
	"clusterQueues":     "queues",
	"clusterProfileRef": "clusterProfile",
	"cohort":            "cohortName",
	"controllerName":    "controller",
	"defaults":          "queueDefaults",
	"kubeConfig":        "kubeConfigSecret",
	"name":              "flavor",
	"parent":            "parentName",
	"priorityClasses":   "workloadPriorityClasses",
	"resourceFlavors":   "flavors",
	"resourceGroups":    "quotas",
	"resources":         "nominalQuota",
	"values":            "helmValues",
}

var metadataFields = []string{"annotations", "finalizers", "labels", "name"}

func (r *review) addUnknownFields(root *schema.Structural, paths []string) {
	violations := r.messages
	for _, path := range paths[:min(len(paths), maxListed)] {
		// The fields of a mapping that stands for a list, or the reverse, are not at fault.
		if !slices.ContainsFunc(violations, func(m Message) bool {
			return strings.HasPrefix(m.Message, "must be of type ") && (strings.HasPrefix(path, m.Field+".") || strings.HasPrefix(path, m.Field+"["))
		}) {
			r.add(SeverityError, ReasonUnknownField, path, "unknown field", suggest(root, path))
		}
	}
	if more := len(paths) - maxListed; more > 0 {
		r.add(SeverityError, ReasonUnknownField, "", fmt.Sprintf("%d more fields are unknown", more), "")
	}
}

// suggest says what an unknown field was probably meant to be.
func suggest(root *schema.Structural, path string) string {
	parents, name := descend(root, path)
	here := parents[len(parents)-1]
	known := slices.Sorted(maps.Keys(here.Properties))
	if rest, inMetadata := strings.CutPrefix(path, "metadata."); inMetadata {
		known, name = metadataFields, rest
	}
	if slices.Contains(known, name) {
		return "A key is not a path: put each part on a line of its own, indented under the one before."
	}
	if meant := kueueSpellings[name]; slices.Contains(known, meant) {
		return fmt.Sprintf("Did you mean %q?", meant)
	}
	if meant := manifest.Meant(name, known); meant != "" {
		return fmt.Sprintf("Did you mean %q?", meant)
	}
	if len(parents) > 1 && hasField(parents[len(parents)-2], name) {
		return "It belongs one level up: check its indentation."
	}
	for _, sibling := range known {
		if child := here.Properties[sibling]; hasField(&child, name) {
			return fmt.Sprintf("It belongs under %q: check its indentation.", sibling)
		}
	}
	return "The fields here are " + strings.Join(known, ", ") + "."
}

// descend returns the schemas of the objects along the path, and what is left of it where the schema ends.
func descend(root *schema.Structural, path string) (parents []*schema.Structural, rest string) {
	parents = []*schema.Structural{root}
	for {
		element, after, found := strings.Cut(path, ".")
		name, _, _ := strings.Cut(element, "[")
		child, known := parents[len(parents)-1].Properties[name]
		if !found || !known {
			return parents, path
		}
		parents, path = append(parents, entrySchema(&child)), after
	}
}

// entrySchema looks through a list to its items.
func entrySchema(s *schema.Structural) *schema.Structural {
	if s.Items != nil {
		return s.Items
	}
	return s
}

func hasField(s *schema.Structural, name string) bool {
	_, found := entrySchema(s).Properties[name]
	return found
}
