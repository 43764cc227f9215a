package summary

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/kueue/order"
)

// A report's index holds, for each diagnosis, the keys of its jobs. The largest group of a LocalQueue is its
// remainder, and needs no keys however large it is. docs/reference/report.md gives the format, which is public.
// Whatever does not fit is left out in such a way that a lookup finds nothing rather than something wrong.
const (
	keyLength = 8
	// maxKeys keeps a report well within the 1.5 MiB that etcd takes.
	maxKeys = 100_000
	// minRemainder keeps the index of a short queue to single jobs.
	minRemainder = 64
)

func keyOf(fields ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(fields, "\x00")))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:keyLength]
}

func memberKey(member *diagnose.Member) string {
	if member.Workload == nil {
		return keyOf("job", member.Job.Kind, member.Job.Name)
	}
	return keyOf("workload", string(member.Workload.UID))
}

// mayRemain is false for a Workload that may have been running, and so in no group, when the report was made.
func mayRemain(w *cluster.Workload) bool {
	return w != nil && w.Admission == nil && !w.Finished && w.Eviction() == nil
}

func isIn(remainder *v1alpha1.Remainder, w *cluster.Workload) bool {
	return mayRemain(w) && w.LocalQueue == remainder.LocalQueue && w.Created.Before(remainder.CreatedBefore.Time)
}

// buildIndex indexes those of the entries that the report shows, with at most so many keys.
func buildIndex(entries, shown []*Entry, room int) ([]string, []v1alpha1.Remainder) {
	remainders, room := chooseRemainders(entries, shown, room)
	byQueue := map[string]*v1alpha1.Remainder{}
	for i := range remainders {
		byQueue[remainders[i].LocalQueue] = &remainders[i]
	}
	index := make([]string, len(shown))
	for i, entry := range shown {
		var keys []string
		var others []*diagnose.Member
		for member := range entry.Jobs {
			if w := member.Workload; w == nil || byQueue[w.LocalQueue] == nil || !isIn(byQueue[w.LocalQueue], w) {
				others = append(others, member)
			} else if int(byQueue[w.LocalQueue].Diagnosis) != i {
				keys = append(keys, memberKey(member))
			}
		}
		if len(others) > room {
			slices.SortFunc(others, diagnose.CompareMembers)
			others = others[:room]
		}
		room -= len(others)
		for _, member := range others {
			keys = append(keys, memberKey(member))
		}
		slices.Sort(keys)
		index[i] = strings.Join(keys, "")
	}
	return index, remainders
}

// line is the Workloads of one LocalQueue that a remainder could cover.
type line struct {
	// newest is the last time of creation. Times are in seconds, so more of that second may be on their way.
	newest time.Time
	// byEntry counts the older ones by the position of their entry, which is -1 if it is not shown.
	byEntry map[int]int
	size    int
}

// chooseRemainders also returns the room that is left once every exception to them has a key.
func chooseRemainders(entries, shown []*Entry, room int) (remainders []v1alpha1.Remainder, left int) {
	lines := map[string]*line{}
	each := func(do func(l *line, w *cluster.Workload, position int)) {
		for _, entry := range entries {
			position := slices.Index(shown, entry)
			for member := range entry.Jobs {
				if w := member.Workload; mayRemain(w) {
					if lines[w.LocalQueue] == nil {
						lines[w.LocalQueue] = &line{byEntry: map[int]int{}}
					}
					do(lines[w.LocalQueue], w, position)
				}
			}
		}
	}
	each(func(l *line, w *cluster.Workload, _ int) {
		if w.Created.After(l.newest) {
			l.newest = w.Created.Truncate(time.Second)
		}
	})
	each(func(l *line, w *cluster.Workload, position int) {
		if w.Created.Before(l.newest) {
			l.byEntry[position]++
			l.size++
		}
	})
	maps.DeleteFunc(lines, func(_ string, l *line) bool { return l.size < minRemainder || l.byEntry[-1] > 0 })
	for _, name := range slices.SortedFunc(maps.Keys(lines), func(a, b string) int { return cmp.Or(lines[b].size-lines[a].size, cmp.Compare(a, b)) }) {
		l := lines[name]
		most := slices.MaxFunc(slices.Sorted(maps.Keys(l.byEntry)), func(a, b int) int { return l.byEntry[a] - l.byEntry[b] })
		if exceptions := l.size - l.byEntry[most]; exceptions <= room && len(remainders) < v1alpha1.MaxRemainders {
			remainders = append(remainders, v1alpha1.Remainder{LocalQueue: name, CreatedBefore: metav1.NewTime(l.newest), Diagnosis: int32(most)})
			room -= exceptions
		}
	}
	return remainders, room
}

// Reader finds jobs in one report.
type Reader struct {
	status *v1alpha1.AdmissionReportStatus
	byKey  map[string]int
}

// NewReader takes time in proportion to the size of the report, so keep the Reader for more than one job.
func NewReader(report *v1alpha1.AdmissionReport) *Reader {
	r := &Reader{&report.Status, map[string]int{}}
	for i, keys := range r.status.Index {
		for ; len(keys) >= keyLength; keys = keys[keyLength:] {
			r.byKey[keys[:keyLength]] = i
		}
	}
	return r
}

// Lookup returns the diagnosis that the report gives for a job, with an owner's patch aimed at that job. Of the member
// it reads only what the job and its Workload tell. It is nil if the report does not cover the job, or was
// written before the job gained or lost its quota.
func (r *Reader) Lookup(member *diagnose.Member) *v1alpha1.Diagnosis {
	at, workload := r.position(member), member.Workload
	if at < 0 || at >= len(r.status.Diagnoses) {
		return nil
	}
	switch found := &r.status.Diagnoses[at]; {
	case workload == nil:
		return retargeted(found, member.Reference())
	case workload.Finished || (workload.Admission != nil) != (found.Stage == v1alpha1.StageChecks || found.Stage == v1alpha1.StagePods):
		return nil
	default:
		return retargeted(found, member.Reference(), cluster.KindWorkload.Reference(workload.Namespace, workload.Name))
	}
}

func (r *Reader) position(member *diagnose.Member) int {
	if at, listed := r.byKey[memberKey(member)]; listed {
		return at
	}
	w := member.Workload
	for i := range r.status.Remainders {
		if remainder := &r.status.Remainders[i]; isIn(remainder, w) {
			return int(remainder.Diagnosis)
		}
	}
	// A report that 0.1.0 stored has one key for many equivalent Workloads.
	if r.status.LastUpdateTime.IsZero() && mayRemain(w) && !w.Inactive && w.Gate == "" && w.Requeue == nil && w.Replaces == "" {
		if at, listed := r.byKey[keyOf("family", w.LocalQueue, fmt.Sprint(order.Priority(nil, w)), w.Shape.String())]; listed {
			return at
		}
	}
	return -1
}

// retargeted turns a patch that was made for one job of the group to the target of the same kind, or drops it.
// It leaves only the cause in the message.
func retargeted(diagnosis *v1alpha1.Diagnosis, targets ...v1alpha1.ObjectReference) *v1alpha1.Diagnosis {
	diagnosis = diagnosis.DeepCopy()
	if len(diagnosis.Preempted) > 0 {
		diagnosis.Message = strings.TrimPrefix(diagnosis.Message, diagnosis.Preempted[0].Message+". ")
	}
	for _, fix := range []*v1alpha1.Fix{diagnosis.Fix, diagnosis.OwnerFix} {
		if fix == nil || fix.Patch == nil {
			continue
		}
		i := slices.IndexFunc(targets, func(target v1alpha1.ObjectReference) bool {
			return target.Kind == fix.Patch.Target.Kind && target.APIVersion == fix.Patch.Target.APIVersion
		})
		if i < 0 {
			fix.Patch = nil
		} else {
			fix.Patch.Target = targets[i]
		}
	}
	return diagnosis
}
