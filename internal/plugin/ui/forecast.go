package ui

import (
	"time"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
)

// forecast words when a job starts, or when one that runs ends. Only Title and Lack are set if that is not known.
type forecast struct {
	Title, When, Range, Basis, Lack string
	After                           []link
	// OthersAfter words the jobs that After leaves out.
	OthersAfter string
}

func (m *model) forecastOf(j *job, e *answer.Explanation) *forecast {
	switch {
	case j.Outlook == v1alpha1.OutlookRunning:
		return m.endOf(j)
	case e.Forecast != nil:
		return m.startOf(e.Forecast)
	case e.NoForecast != "":
		return &forecast{Title: "Start", Lack: "Not known. " + headline.Sentence(e.NoForecast)}
	}
	return nil
}

func (m *model) startOf(f *v1alpha1.Forecast) *forecast {
	s := &forecast{
		Title: "Start", When: m.when(f.Start.Time, "about"), Range: headline.Within(f.Earliest.Time, f.Latest.Time, m.Now),
		Basis: "This assumes that no new job arrives, and comes " + headline.Basis(f.Basis, int(f.Runs)) + ".",
	}
	if f.Checks {
		s.Title, s.Basis = "Quota", s.Basis+" It must then pass its admission checks."
	}
	for _, ending := range f.After {
		s.After = append(s.After, link{ending.String(), jobLink(ending.Namespace, ending.Kind, ending.Name, "").URL})
	}
	if len(f.After) == 0 {
		s.OthersAfter = headline.After(f)
	} else if f.OmittedAfter > 0 {
		s.OthersAfter = " and " + headline.Number(int(f.OmittedAfter)) + " more"
	}
	return s
}

// endOf returns nil unless queue gives an end.
func (m *model) endOf(j *job) *forecast {
	entries := m.Entries([]*job{j}, func(*job) bool { return true })
	if len(entries) == 0 || entries[0].End == nil {
		return nil
	}
	end := entries[0].End
	if end.Basis == v1alpha1.BasisTimeLimit {
		return &forecast{Title: "End", When: m.when(end.Time, "by"), Basis: "This is " + entries[0].Limit() + ". It may end sooner."}
	}
	return &forecast{
		Title: "End", When: m.when(end.Time, "about"), Range: headline.Within(end.Earliest, end.Latest, m.Now),
		Basis: "This comes " + headline.Basis(end.Basis, 0) + ".",
	}
}

func (m *model) when(at time.Time, preposition string) string {
	clock := headline.Clock(at, m.Now)
	if clock == headline.Clock(m.Now, m.Now) {
		return "At any moment"
	}
	return "In " + headline.Span(at.Sub(m.Now)) + ", " + preposition + " " + clock + " " + at.In(m.Now.Location()).Format("MST")
}
