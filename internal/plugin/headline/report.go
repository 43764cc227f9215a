package headline

import (
	"strings"
	"time"

	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
)

// ReportAge says how old a report is, and what suggests that it is out of date. It is empty for nil.
func ReportAge(age *answer.ReportAge, now time.Time) string {
	if age == nil {
		return ""
	}
	var sentences []string
	if !age.LastUpdateTime.IsZero() {
		sentences = append(sentences, "The operator last changed the report "+Age(age.LastUpdateTime.Time, now)+" ago.")
	}
	if !age.BehindSince.IsZero() {
		sentences = append(sentences, "The operator has yet to report on a change of "+Age(age.BehindSince.Time, now)+
			" ago, so it may not be running, and the answer may be out of date.")
	}
	if !age.UnreadSince.IsZero() {
		sentences = append(sentences, "The report could not be read for the last "+Age(age.UnreadSince.Time, now)+", so this is from an earlier copy.")
	}
	return strings.Join(sentences, " ")
}

// Place words a place in line, such as "3 of 12". An owner with rights in one namespace is not told the length of the line.
func Place(position *answer.Position) string {
	if position.Of == 0 {
		return Number(position.Place)
	}
	return Number(position.Place) + " of " + Number(position.Of)
}
