package application

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxAliasBytes is as much as a whole ConfigMap holds.
const maxAliasBytes = 1 << 20

var errAliasesTooLarge = fmt.Errorf("its YAML aliases add more than %d MiB: repeat less", maxAliasBytes>>20)

// checkAliases measures what the aliases of a text add to it, without expanding them. The decoder bounds
// their number but not their size, so a long string that is repeated often would use up the memory.
func checkAliases(text string) error {
	if !strings.Contains(text, "&") || !strings.Contains(text, "*") {
		return nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return err
	}
	anchored, added := map[*yaml.Node]int{}, 0
	var measure func(*yaml.Node) int
	measure = func(node *yaml.Node) int {
		if added > maxAliasBytes {
			return 0
		}
		if node.Kind == yaml.AliasNode {
			added += anchored[node.Alias] // An alias within its own anchor adds nothing: the decoder refuses it.
			return anchored[node.Alias]
		}
		size := 1 + len(node.Value)
		for _, child := range node.Content {
			size += measure(child)
		}
		if node.Anchor != "" {
			anchored[node] = size
		}
		return size
	}
	if measure(&document); added > maxAliasBytes {
		return errAliasesTooLarge
	}
	return nil
}
