package summary

import (
	"iter"
	"slices"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/diagnose/answer"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Entry is the jobs that are published as one diagnosis. That is one part, a sweep of parts that differ only in size,
// or, where room is short, parts that have only their reason in common. It is not safe for concurrent use.
type Entry struct {
	parts     []Part
	workloads int
	oldest    *diagnose.Member
	// mixed says that the parts have only their reason in common.
	mixed bool
	// measured is set when a sweep is first worded.
	measured *measures
}

func newEntry(parts []Part) *Entry {
	e := &Entry{parts: parts, oldest: &parts[0].Members[0]}
	for _, part := range parts {
		if e.workloads += len(part.Members); diagnose.CompareMembers(&part.Members[0], e.oldest) < 0 {
			e.oldest = &part.Members[0]
		}
	}
	return e
}

// Group returns one of the entry's groups. All have the same reason, outlook, actor and stage.
func (e *Entry) Group() *diagnose.Group { return e.parts[0].Group }

// ClusterQueue is empty unless all the jobs wait in the same one.
func (e *Entry) ClusterQueue() string {
	name := e.Group().ClusterQueue
	if e.mixed && slices.ContainsFunc(e.parts, func(p Part) bool { return p.Group.ClusterQueue != name }) {
		return ""
	}
	return name
}

// IsSweep says that the jobs have one cause, and that its numbers may differ between them.
func (e *Entry) IsSweep() bool { return len(e.parts) > 1 && !e.mixed }

// Jobs yields the jobs, in no order.
func (e *Entry) Jobs(yield func(*diagnose.Member) bool) {
	for _, part := range e.parts {
		for i := range part.Members {
			if !yield(&part.Members[i]) {
				return
			}
		}
	}
}

func (e *Entry) all() []*diagnose.Member {
	return slices.AppendSeq(make([]*diagnose.Member, 0, e.workloads), e.Jobs)
}

// Rank is what entries are shown in order of.
func (e *Entry) Rank() diagnose.Rank {
	return diagnose.Rank{Outlook: e.Group().Outlook, Jobs: e.workloads, Oldest: e.oldest}
}

func compareEntries(a, b *Entry) int { return a.Rank().Compare(b.Rank()) }

// example is the job whose numbers the message gives.
func (e *Entry) example() *diagnose.Member {
	if e.IsSweep() {
		return e.measure().largest
	}
	return e.oldest
}

// Word returns the cause and the fixes of all the entry's jobs. Where it gives the numbers of only one, it says so.
func (e *Entry) Word(result *engine.Result, audience v1alpha1.Actor) answer.Verdict {
	if len(e.parts) == 1 {
		return result.Word(e.oldest, audience)
	}
	example := e.example()
	name := bounded(example.Reference()).String()
	lead := "The jobs with this reason differ in the details. For " + name + ": "
	var verdict answer.Verdict
	if e.mixed {
		verdict = result.Word(example, audience)
	} else if verdict = result.WordCovering(example, e.measure().uncovered, audience); len(e.measure().ranges) > 0 {
		lead = "The jobs with this cause each ask for " + e.measure().String() + ". For the largest, " + name + ": "
	} else if example.Class.Lead().Requests != nil {
		return verdict // They differ in what Kueue does not charge for, such as the name of a container.
	}
	for i := range verdict.Fixes {
		// Tolerations suit any size. Another patch of the job, such as of its number of pods, suits only the example.
		if fix := &verdict.Fixes[i]; e.mixed || (fix.Actor == v1alpha1.ActorOwner && e.Group().Kind != diagnose.NoMatchingFlavor) {
			fix.Patch = nil
		}
	}
	verdict.Message = prose.Clip(lead+verdict.Message, v1alpha1.MaxMessageLength)
	return verdict
}

// coarser yields the entries, which are in order, and then the same jobs in ever fewer entries.
func coarser(entries []*Entry) iter.Seq[[]*Entry] {
	return func(yield func([]*Entry) bool) {
		if !yield(entries) || !yield(byReason(entries, v1alpha1.MaxDiagnoses/2, true)) {
			return
		}
		for _, kept := range []int{v1alpha1.MaxDiagnoses / 2, v1alpha1.MaxDiagnoses / 5, 0} {
			if !yield(byReason(entries, kept, false)) {
				return
			}
		}
	}
}

// byReason keeps the first few entries, and joins those of the rest that have the same reason.
func byReason(entries []*Entry, kept int, byQueue bool) []*Entry {
	type key struct {
		reason, clusterQueue string
		outlook              v1alpha1.Outlook
		actor                v1alpha1.Actor
		stage                v1alpha1.Stage
	}
	kept = min(kept, len(entries))
	alike := map[key][]*Entry{}
	for _, entry := range entries[kept:] {
		group := entry.Group()
		k := key{reason: group.Reason, outlook: group.Outlook, actor: group.Actor, stage: group.Stage}
		if byQueue {
			k.clusterQueue = group.ClusterQueue
		}
		alike[k] = append(alike[k], entry)
	}
	fewer := slices.Clone(entries[:kept])
	for _, some := range alike {
		joined := some[0]
		if len(some) > 1 {
			var parts []Part
			for _, entry := range some {
				parts = append(parts, entry.parts...)
			}
			joined = newEntry(parts)
			joined.mixed = true
		}
		fewer = append(fewer, joined)
	}
	return fewer
}
