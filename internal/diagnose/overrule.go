package diagnose

import "slices"

// NoteUnreadable is the Note of a hop whose object the user may not read.
const NoteUnreadable = "cannot be read"

// Overruled returns the Explanation with the verdict of a source that could read more, and that verdict's hop
// marked. Where the trace stops short of that hop, its last is marked.
func (e Explanation) Overruled(verdict Verdict, source Source) Explanation {
	e.Verdict, e.Source, e.OtherCauses, e.Trace = verdict, source, nil, slices.Clone(e.Trace)
	at := len(e.Trace) - 1
	for i := range e.Trace {
		hop := &e.Trace[i]
		if hop.Reason != "" && hop.Type != HopFlavor {
			hop.Verdict = HopPassed
		}
		hop.Reason = ""
		if rank, known := ranks[verdict.Reason]; known && hop.Type == reasons[rank].hop && hop.Type != HopFlavor {
			at = i
		}
	}
	e.Trace[at].Verdict, e.Trace[at].Reason = HopFailed, verdict.Reason
	return e
}
