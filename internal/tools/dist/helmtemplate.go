package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// helmTemplate turns an object into a template. A field that depends on the values gets a placeholder, and once
// the object is YAML, actions replace the line that has it. Every value is written as JSON, so that it stays one value.
type helmTemplate struct {
	fields map[string]any
	// condition, if set, must hold for the object to be rendered.
	condition string
	// actions has, by placeholder, what to write in place of its line. It is given the line up to the placeholder.
	actions map[string]func(start string) string
}

var placeholderLine = regexp.MustCompile(`(?m)^(.*?)(HELM_PLACEHOLDER_\d+).*$`)

func newHelmTemplate(object *unstructured.Unstructured) *helmTemplate {
	return &helmTemplate{fields: object.DeepCopy().Object, actions: map[string]func(string) string{}}
}

func (t *helmTemplate) placeholder(action func(start string) string) string {
	name := fmt.Sprintf("HELM_PLACEHOLDER_%d", len(t.actions))
	t.actions[name] = action
	return name
}

// set replaces a field with the value of a Helm expression.
func (t *helmTemplate) set(expression string, in map[string]any, path ...string) {
	last := len(path) - 1
	nested(in, path[:last]...)[path[last]] = t.placeholder(func(start string) string {
		return fmt.Sprintf("%s{{ %s | toJson }}", start, expression)
	})
}

// setUnlessEmpty is set for a field that is left out if the value is empty.
func (t *helmTemplate) setUnlessEmpty(expression string, in map[string]any, field string) {
	in[field] = t.placeholder(func(start string) string {
		return fmt.Sprintf("{{- with %s }}\n%s{{ toJson . }}\n{{- end }}", expression, start)
	})
}

// extendList adds the items of an expression to a list, which need not exist.
func (t *helmTemplate) extendList(expression string, in map[string]any, field string) {
	items, _ := in[field].([]any)
	if len(items) == 0 {
		t.setUnlessEmpty(expression, in, field)
		return
	}
	in[field] = append(items, t.placeholder(func(start string) string {
		return fmt.Sprintf("{{- range %s }}\n%s{{ toJson . }}\n{{- end }}", expression, start)
	}))
}

// extendMap adds the entries of an expression to a map. The keys that the map has keep their values.
func (t *helmTemplate) extendMap(expression string, in map[string]any, path ...string) {
	entries := nested(in, path...)
	others := fmt.Sprintf("omit (%s | default dict)", expression)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		others += fmt.Sprintf(" %q", key)
	}
	entries[t.placeholder(func(start string) string {
		return fmt.Sprintf("{{- range $key, $value := %s }}\n%s{{ toJson $key }}: {{ toJson $value }}\n{{- end }}", others, start)
	})] = ""
}

// text returns the template, with the release's namespace wherever the object names this one.
func (t *helmTemplate) text(namespace string) ([]byte, error) {
	encoded, err := yaml.Marshal(t.fields)
	if err != nil {
		return nil, err
	}
	text := strings.NewReplacer(
		"{{", `{{ "{{" }}`, // Alerts and dashboards have templates of their own.
		"namespace: "+namespace+"\n", `namespace: {{ include "kueuestack.namespace" . | quote }}`+"\n",
		namespace, `{{ include "kueuestack.namespace" . }}`,
	).Replace(string(encoded))
	text = placeholderLine.ReplaceAllStringFunc(text, func(line string) string {
		match := placeholderLine.FindStringSubmatch(line)
		return t.actions[match[2]](match[1])
	})
	if t.condition != "" {
		text = fmt.Sprintf("{{- if %s }}\n%s{{- end }}\n", t.condition, text)
	}
	return []byte(text), nil
}

// nested returns the map at a path, which must exist.
func nested(fields map[string]any, path ...string) map[string]any {
	for _, field := range path {
		fields = fields[field].(map[string]any)
	}
	return fields
}
