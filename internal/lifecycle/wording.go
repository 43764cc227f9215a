package lifecycle

import (
	"fmt"
	"strings"
)

// Some joins the first three items and counts the rest.
func Some(items []string, separator string) string {
	const shown = 3
	if len(items) <= shown {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:shown], separator), separator, len(items)-shown)
}
