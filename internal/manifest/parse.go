package manifest

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kueuestack/kueuestack/internal/yamllimit"
)

// maxFaults bounds the faults reported for one file.
const maxFaults = 20

// Parse returns the objects in one file's content, YAML or JSON. The error is an Errors.
func Parse(file string, data []byte) ([]*Object, error) {
	objects, faults := parse(file, data)
	return objects, faults.orNil()
}

func parse(file string, data []byte) ([]*Object, Errors) {
	documents, fault := documentsOf(file, data)
	if fault != nil {
		return nil, Errors{fault}
	}
	p := &parser{file: file}
	for _, document := range documents {
		before := len(p.faults)
		if value := p.value(document); len(p.faults) == before {
			p.collect(document, value, "", "")
		}
		if len(p.faults) >= maxFaults {
			break
		}
	}
	return p.objects, p.faults
}

// documentsOf returns the documents of a file that is within the limits.
func documentsOf(file string, data []byte) ([]*yaml.Node, *Error) {
	if len(data) > maxBytes {
		return nil, errorAt(file, 0, "is larger than the limit of %d MiB: split it into several files", maxBytes>>20)
	}
	text, err := toUTF8(data)
	if err != nil {
		return nil, errorAt(file, 0, "%v", err)
	}
	documents, fault := split(file, text)
	if fault != nil {
		return nil, fault
	}
	if line, err := yamllimit.CheckDocuments(documents, maxBytes); err != nil {
		return nil, errorAt(file, line, "%v", err)
	}
	return documents, nil
}

// split returns the root of each document.
func split(file string, text []byte) ([]*yaml.Node, *Error) {
	var jsonFault *Error
	if trimmed := bytes.TrimSpace(text); len(trimmed) > 0 && (trimmed[0] == '{' || trimmed[0] == '[') {
		var documents []*yaml.Node
		if documents, jsonFault = splitJSON(file, text); jsonFault == nil {
			return documents, nil
		}
	}
	var documents []*yaml.Node
	// The parser reads YAML 1.2 files well, but refuses their directive.
	decoder := yaml.NewDecoder(bytes.NewReader(versionDirective.ReplaceAll(text, []byte("${1}1"))))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil && jsonFault != nil && startsAsJSON.Match(text):
			return nil, jsonFault
		case err != nil:
			return nil, syntaxError(file, text, err)
		}
		documents = append(documents, document.Content...)
	}
}

var (
	versionDirective = regexp.MustCompile(`\A((?:\s|#.*\n)*%YAML 1\.)2`)
	startsAsJSON     = regexp.MustCompile(`\A[\s\[]*\{\s*"`)
	yamlErrorPrefix  = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// syntaxHints name the usual causes of text that does not parse, which the parser's own messages never do.
var syntaxHints = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile(`(?m)^<{7} `), "a merge conflict is unresolved"},
	{regexp.MustCompile(`(?m)^ *\t+ *[^\s#]`), "a tab indents this line: indent with spaces"},
	{regexp.MustCompile(`(?m)(^ *-?|:)[\x{a0}\x{2000}-\x{200b}\x{202f}\x{3000}]`), "a no-break or wide space stands where YAML needs a plain one"},
	{regexp.MustCompile(`(?m)^[^#"'\n]*\{\{`), "this looks like a template: render it first"},
	{regexp.MustCompile(`(?m)^[ \t]*/[/*]`), "neither YAML nor JSON has comments of this form: remove it"},
	{regexp.MustCompile("(?m)^```"), "this is a Markdown fence: remove it"},
}

func syntaxError(file string, text []byte, err error) *Error {
	message, line := err.Error(), 0
	if match := yamlErrorPrefix.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		line, _ = strconv.Atoi(match[1])
	}
	for _, usual := range syntaxHints {
		if at := usual.pattern.FindIndex(text); at != nil {
			hintLine := 1 + bytes.Count(text[:at[0]], []byte("\n"))
			return errorAt(file, line, "invalid YAML: %s (line %d: %s)", message, hintLine, usual.hint)
		}
	}
	return errorAt(file, line, "invalid YAML: %s", message)
}

// parser turns one file's documents into objects.
type parser struct {
	file    string
	objects []*Object
	faults  Errors
}

func (p *parser) fail(node *yaml.Node, format string, args ...any) {
	if len(p.faults) < maxFaults {
		p.faults = append(p.faults, errorAt(p.file, node.Line, format, args...))
	}
}

// collect adds the objects in a document or list item. The items of a typed list, as the API server returns it, take
// their apiVersion and kind from the list.
func (p *parser) collect(node *yaml.Node, value any, apiVersion, kind string) {
	node = resolve(node)
	switch value := value.(type) {
	case nil:
	case []any:
		for i, item := range value {
			p.collect(node.Content[i], item, apiVersion, kind)
		}
	case map[string]any:
		if len(value) == 0 {
			return
		}
		if kind != "" && value["apiVersion"] == nil && value["kind"] == nil {
			value["apiVersion"], value["kind"] = apiVersion, kind
		}
		p.collectObject(node, value)
	default:
		p.fail(node, "expected a Kubernetes object with apiVersion and kind, found plain text")
	}
}

func (p *parser) collectObject(node *yaml.Node, content map[string]any) {
	object := &Object{File: p.file, node: node}
	object.Object = content
	kind := object.GetKind()
	items, hasItems := content["items"]
	_, itemsAreList := items.([]any)
	switch {
	// kubectl takes whatever has items for a list, so a mistyped kind must not hide them here.
	case hasItems && strings.HasSuffix(kind, "List"), itemsAreList && content["spec"] == nil:
		_, itemsNode := lookup(node, "items")
		p.collect(itemsNode, items, object.GetAPIVersion(), strings.TrimSuffix(kind, "List"))
	case kind == "" && object.GetAPIVersion() == "":
		p.fail(node, "apiVersion and kind are not set: if this is not a Kubernetes object but, say, Helm values, leave the file out of -f")
	case kind == "":
		p.fail(node, "kind is not set: every document must be a Kubernetes object")
	case object.GetAPIVersion() == "":
		p.fail(node, "apiVersion is not set: every document must be a Kubernetes object")
	default:
		p.objects = append(p.objects, object)
	}
}
