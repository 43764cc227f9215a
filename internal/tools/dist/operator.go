package main

import (
	"bytes"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/yaml"
)

// operator is what config/default installs, in an order that kubectl can apply.
type operator struct {
	namespace string
	objects   []*unstructured.Unstructured
}

// loadOperator builds the kustomization in dir and points the manager at image.
func loadOperator(dir, image string) (operator, error) {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	built, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return operator{}, fmt.Errorf("building %s: %w", dir, err)
	}
	var op operator
	for _, resource := range built.Resources() {
		if resource.GetKind() == "Deployment" {
			op.namespace = resource.GetNamespace()
			err := resource.PipeE(
				kyaml.Lookup("spec", "template", "spec", "containers", "[name=manager]"),
				kyaml.SetField("image", kyaml.NewStringRNode(image)))
			if err != nil {
				return operator{}, fmt.Errorf("setting the manager's image: %w", err)
			}
		}
		encoded, err := resource.MarshalJSON()
		if err != nil {
			return operator{}, err
		}
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(encoded); err != nil {
			return operator{}, err
		}
		op.objects = append(op.objects, object)
	}
	return op, nil
}

func yamlDocuments[T any](documents ...T) ([]byte, error) {
	encoded := make([][]byte, len(documents))
	for i, document := range documents {
		var err error
		if encoded[i], err = yaml.Marshal(document); err != nil {
			return nil, err
		}
	}
	return bytes.Join(encoded, []byte("---\n")), nil
}
