package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const widgetCRD = `
spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, shortNames: [wd]}
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: "A widget,\nin two lines."
        required: [mode]
        properties:
          kind: {type: string}
          mode: {type: string, default: A, enum: [A, B], description: "a | <b>"}
          first: &part
            type: object
            properties: {size: {type: integer, minimum: 0, maximum: 1000000}}
            x-kubernetes-validations: [{rule: self == oldSelf, message: it cannot change}]
          others: {type: array, maxItems: 3, items: *part}
          tags: {type: array, items: {type: string, pattern: "a|b"}}
`

const widgetReference = `
## Widget

'example.com/v1', scope Cluster, short name 'wd'.

A widget, in two lines.

| Field | Type | Description | Constraints |
|---|---|---|---|
| 'first' | [object](#widgetfirst) |  |  |
| 'mode' | string | a \| &lt;b> | required; default 'A'; one of 'A', 'B' |
| 'others' | list of [object](#widgetfirst) |  | items at most 3 |
| 'tags' | list of string |  | each item: matches 'a\|b' |

### Widget.first

| Field | Type | Description | Constraints |
|---|---|---|---|
| 'size' | integer |  | value 0 to 1000000 |

Rules:

- it cannot change
`

func TestReferenceDescribesEachObjectOnce(t *testing.T) {
	crds := make([]apiextensionsv1.CustomResourceDefinition, 1)
	if err := yaml.UnmarshalStrict([]byte(widgetCRD), &crds[0]); err != nil {
		t.Fatal(err)
	}
	want := preface + strings.ReplaceAll(widgetReference, "'", "`")
	if diff := cmp.Diff(want, reference(crds)); diff != "" {
		t.Errorf("reference (-want +got):\n%s", diff)
	}
}
