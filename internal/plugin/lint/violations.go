package lint

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kueuestack/kueuestack/internal/plugin/manifest"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
)

// patternHints put the schema's patterns into words. Each is known by a part that the ones after it lack.
var patternHints = []struct{ part, message string }{
	{"KMGTPE", `is not a quantity of 0 or more, such as 8, 500m, "1.5" or 64Gi`},
	{"*/)?", "is not a label key or resource name, such as example.com/gpu"},
	{"[-A-Za-z0-9_.]", "is not a label value: use letters and digits, with - _ or . between them"},
	{`(\.[a-z0-9]`, "is not a name: use lower-case letters and digits, with - or . between them"},
	{"[-a-z0-9]", "is not a namespace's name: use lower-case letters and digits, with - between them"},
}

// fieldInDetail finds the field in the errors about allOf, anyOf and formats, which name it only in their text.
var fieldInDetail = regexp.MustCompile(`^"(.*)" must validate |^Checked value .* in (\S*)$`)

// addViolations words the API server's errors for someone who is looking at the file. One wrong value can fail
// several parts of its schema, so only the first error about its type counts, and none that merely echoes another.
func (r *review) addViolations(errs field.ErrorList) {
	reported, mistyped := map[string]bool{}, map[string]*field.Error{}
	for _, err := range errs {
		reported[err.Field] = true
		if err.Type == field.ErrorTypeTypeInvalid && (mistyped[err.Field] == nil || strings.Contains(err.Detail, "integer,string")) {
			mistyped[err.Field] = err
		}
	}
	for _, err := range errs {
		path := err.Field
		if path == (*field.Path)(nil).String() {
			path = ""
			if match := fieldInDetail.FindStringSubmatch(err.Detail); match != nil {
				path = match[1] + match[2]
			}
			if reported[path] {
				continue
			}
		}
		if first := mistyped[path]; first == nil || first == err {
			r.add(SeverityError, ReasonSchemaViolation, path, describe(err), cmp.Or(r.typeHint(err), enumHint(err), r.defaultsHint(err)))
		}
	}
}

// describe is an error without its field, which the message gives anyway.
func describe(err *field.Error) string {
	detail := err.Detail
	if _, after, found := strings.Cut(detail, " in body "); found {
		detail = after
	}
	if pattern, found := strings.CutPrefix(detail, "should match "); found {
		for _, hint := range patternHints {
			if strings.Contains(pattern, hint.part) {
				return fmt.Sprintf("%q %s", err.BadValue, hint.message)
			}
		}
	}
	if err.Type == field.ErrorTypeTypeInvalid {
		return strings.NewReplacer("integer,string: ", "integer or string, not ", ": ", ", not ", `"`, "").Replace(detail)
	}
	if _, omitted := err.BadValue.(field.OmitValueType); omitted && err.Type == field.ErrorTypeInvalid {
		return detail
	}
	shortened := *err
	shortened.Detail = detail
	return shortened.ErrorBody()
}

// typeHint helps where YAML took text for a number or a boolean, or a list's entry for a mapping.
func (r *review) typeHint(err *field.Error) string {
	if err.Type == field.ErrorTypeTypeInvalid && strings.Contains(err.Detail, `array: "object"`) {
		return `Start each entry with "- ".`
	}
	if err.Type != field.ErrorTypeTypeInvalid || !strings.Contains(err.Detail, "string:") {
		return ""
	}
	if written, ok := r.object.Written(err.Field); ok && written != "" {
		return fmt.Sprintf("Write it in quotes: %q.", written)
	}
	return ""
}

// defaultsHint is for the rules of a queue that ask for a field which queueDefaults has.
func (r *review) defaultsHint(err *field.Error) string {
	if !strings.HasPrefix(err.Field, "spec.queues[") {
		return ""
	}
	for words, name := range map[string]string{
		"set cohortName":            "cohortName",
		"set namespaceSelector":     "namespaceSelector",
		"needs reclaimWithinCohort": "preemption.reclaimWithinCohort",
		"only when whenCanBorrow":   "flavorFungibility.whenCanBorrow",
	} {
		path := strings.Split(queues.DefaultsPath+"."+name, ".")
		if _, inherited, _ := unstructured.NestedFieldNoCopy(r.object.Object, path...); inherited && strings.Contains(err.Detail, words) {
			return "The API server does not look at queueDefaults for this, so repeat " + name + " in this queue."
		}
	}
	return ""
}

// enumHint names the supported value that a wrong one is nearest to. The error has them only in its text, in quotes.
func enumHint(err *field.Error) string {
	written, isText := err.BadValue.(string)
	if err.Type != field.ErrorTypeNotSupported || !isText {
		return ""
	}
	supported := strings.Split(strings.Trim(strings.TrimPrefix(err.Detail, "supported values: "), `"`), `", "`)
	if meant := manifest.Meant(written, supported); meant != "" {
		return fmt.Sprintf("Did you mean %q?", meant)
	}
	return ""
}
