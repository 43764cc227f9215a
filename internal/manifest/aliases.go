package manifest

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxDepth is far beyond any Kubernetes object, and keeps recursion cheap.
	maxDepth = 200
	// valueBytes is what a value counts for besides its text, so that empty lists are not free to repeat.
	valueBytes = 16
	// maxEmbedded reaches Kueue's Configuration, which is text within an Application's values, themselves text.
	maxEmbedded = 2
)

var (
	errTooDeep   = fmt.Errorf("values are nested more than %d deep", maxDepth)
	errAliasLoop = errors.New("an alias refers to a value that contains it")
	errAliasBomb = fmt.Errorf("aliases expand to more than the limit of %d MiB", maxBytes>>20)
)

// checkAliases refuses a file that is too large or too deep once its aliases are expanded, without expanding them.
func checkAliases(file string, documents []*yaml.Node) *Error {
	var s scale
	for _, document := range documents {
		s.anchors = map[*yaml.Node]extent{}
		if _, err := s.measure(document); err != nil {
			return errorAt(file, s.line, "%v", err)
		}
	}
	return nil
}

type extent struct{ bytes, depth int }

type scale struct {
	// anchors holds the document's anchored values that have been measured in full.
	anchors map[*yaml.Node]extent
	// added is what aliases have added to the file so far.
	added int
	line  int
	// embedded is how many texts deep the values being measured are.
	embedded int
}

func (s *scale) measure(node *yaml.Node) (extent, error) {
	s.line = node.Line
	if node.Kind == yaml.AliasNode {
		return s.measureAlias(node)
	}
	if err := s.measureEmbedded(node.Value); err != nil {
		return extent{}, err
	}
	total := extent{bytes: valueBytes + len(node.Value)}
	for _, child := range node.Content {
		size, err := s.measure(child)
		if err != nil {
			return extent{}, err
		}
		total.bytes += size.bytes
		total.depth = max(total.depth, size.depth+1)
	}
	if total.depth > maxDepth {
		return extent{}, errTooDeep
	}
	if node.Anchor != "" {
		s.anchors[node] = total
	}
	return total, nil
}

func (s *scale) measureAlias(alias *yaml.Node) (extent, error) {
	size, measured := s.anchors[alias.Alias]
	if !measured {
		return extent{}, fmt.Errorf("*%s: %w, or to one in another document", alias.Value, errAliasLoop)
	}
	if s.added += size.bytes; s.added > maxBytes {
		return extent{}, errAliasBomb
	}
	return size, nil
}

// measureEmbedded counts the aliases of YAML that is held as text, as Helm values are. Those who parse it later bound
// the number of aliases, but not their size.
func (s *scale) measureEmbedded(text string) error {
	var document yaml.Node
	isYAML := s.embedded < maxEmbedded && strings.Contains(text, "&") && strings.Contains(text, "*") &&
		yaml.Unmarshal([]byte(text), &document) == nil
	if !isYAML {
		return nil
	}
	inner := scale{anchors: map[*yaml.Node]extent{}, added: s.added, embedded: s.embedded + 1}
	_, err := inner.measure(&document)
	s.added = inner.added
	if errors.Is(err, errAliasBomb) {
		return err
	}
	return nil
}

// resolve follows an alias.
func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
