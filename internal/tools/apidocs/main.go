// Command apidocs prints the API reference, as Markdown, for the CustomResourceDefinitions in the
// files that it is given. `make generate` runs it.
package main

import (
	"fmt"
	"os"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "apidocs:", err)
		os.Exit(1)
	}
}

func run(paths []string) error {
	crds := make([]apiextensionsv1.CustomResourceDefinition, len(paths))
	for i, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := yaml.UnmarshalStrict(content, &crds[i]); err != nil {
			return fmt.Errorf("reading %s: %w", path, err)
		}
	}
	_, err := fmt.Print(reference(crds))
	return err
}
