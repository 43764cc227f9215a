package main

import (
	"regexp"
	"time"
)

// clock turns the minutes in which a story was played into the hours that it tells of. It keeps the order of all times.
type clock []moment

// moment is when a step began, in fact and in the story.
type moment struct{ real, story time.Time }

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z`)

// retell replaces each timestamp of a snapshot, those in messages too.
func (c clock) retell(snapshot []byte) []byte {
	return timestamp.ReplaceAllFunc(snapshot, func(text []byte) []byte {
		at, err := time.Parse(time.RFC3339Nano, string(text))
		if err != nil {
			return text
		}
		during := c[0]
		for _, step := range c {
			if !step.real.After(at) {
				during = step
			}
		}
		// The fraction stays as it is written, since a MicroTime needs all its digits.
		return append([]byte(during.story.Add(at.Sub(during.real)).Format("2006-01-02T15:04:05")), text[len("2006-01-02T15:04:05"):]...)
	})
}
