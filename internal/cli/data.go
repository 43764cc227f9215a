package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"sigs.k8s.io/yaml"
)

// printData writes value as JSON or YAML, by its JSON tags.
func printData(w io.Writer, f format, value any) error {
	data, err := encodeData(f, value)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

func encodeData(f format, value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	data := escapeJSON(buffer.Bytes())
	if f == formatYAML {
		return yaml.JSONToYAML(data)
	}
	return data, nil
}

// escapeJSON escapes the control characters that JSON allows in a string.
func escapeJSON(data []byte) []byte {
	needsEscape := func(r rune) bool { return r > '~' && steersTerminal(r) }
	if !bytes.ContainsFunc(data, needsEscape) {
		return data
	}
	var escaped bytes.Buffer
	for _, r := range string(data) {
		if needsEscape(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.Bytes()
}
