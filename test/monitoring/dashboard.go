package monitoring

import (
	"fmt"
	"strings"
	"testing"
)

// Dashboard is the queries of a Grafana dashboard.
type Dashboard struct {
	Panels []struct {
		Title   string
		Targets []struct{ Expr string }
	}
	Templating struct {
		List []struct{ Type, Query string }
	}
}

// ReadDashboard reads a file of config/monitoring.
func ReadDashboard(t *testing.T, name string) *Dashboard {
	t.Helper()
	dashboard := &Dashboard{}
	if Decode(t, "config/monitoring/"+name, dashboard); len(dashboard.Panels) == 0 {
		t.Fatalf("%s has no panels", name)
	}
	return dashboard
}

// Queries returns the query of each panel, and one for the values of each variable.
func (d *Dashboard) Queries() (queries []string) {
	for _, panel := range d.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	for _, variable := range d.Templating.List {
		if variable.Type == "query" {
			metric, label, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(variable.Query, "label_values("), ")"), ", ")
			queries = append(queries, fmt.Sprintf(`%s{%s!=""}`, metric, label))
		}
	}
	return queries
}
