// Package crd embeds the generated CustomResourceDefinitions, so that the plugin can check a stack offline.
package crd

import _ "embed"

// KueueStack is the CustomResourceDefinition of KueueStack, as YAML.
//
//go:embed bases/kueuestack.io_kueuestacks.yaml
var KueueStack []byte
