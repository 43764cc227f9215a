package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/nodefit"
	"github.com/kueuestack/kueuestack/internal/kueue/flavors"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// MoreQuota is a fix that lets a queue use more.
type MoreQuota struct {
	v1alpha1.Fix
	// Unbacked says that it is more than the flavor's nodes hold. Its summary says so too.
	Unbacked bool
}

// Before returns the fix with its alternatives, which go first if no nodes back it.
func (m MoreQuota) Before(others ...v1alpha1.Fix) []v1alpha1.Fix {
	if m.Unbacked {
		return Alternatives(append(others, m.Fix)...)
	}
	return Alternatives(slices.Insert(others, 0, m.Fix)...)
}

// Alternatives starts each fix after the first with "Or". It changes the fixes that it is given.
func Alternatives(fixes ...v1alpha1.Fix) []v1alpha1.Fix {
	for i := 1; i < len(fixes); i++ {
		if summary := fixes[i].Summary; !strings.HasPrefix(summary, "Or ") && !strings.HasPrefix(summary, "Or, ") {
			fixes[i].Summary = "Or " + strings.ToLower(summary[:1]) + summary[1:]
		}
	}
	return fixes
}

// backing compares what a fix would let a queue use with what the nodes have. Its notes name no flavor, since an owner
// may not be told of one.
type backing struct {
	queue    *flavors.Queue
	hardware *nodefit.Hardware
	notes    []string
	unbacked bool
	// The rest words, for one sentence, the resources of which the nodes hold too little.
	lead                    string
	wanted, held, returning []string
}

// adding checks more nominalQuota, together with that of all other queues and cohorts.
func (b *backing) adding(key cluster.Key, more cluster.Amount) {
	b.check(key, b.hardware.Granted(key).Plus(more), "the flavor's quotas would add up to")
}

// reaching checks a higher limit, which adds no quota.
func (b *backing) reaching(usage cluster.Usage) {
	b.check(usage.Key, b.queue.Node.Used(usage.Key).Plus(usage.Amount), "the queue would use")
}

func (b *backing) check(key cluster.Key, total cluster.Amount, lead string) {
	pool := b.hardware.Pool(key.Flavor)
	switch {
	case b.queue.Delays(key.Flavor) || !b.hardware.OnNodes(key.Resource):
		// An admission check brings the nodes, or the resource is not theirs.
	case !b.queue.Catalog.KnowsNodes():
		b.note("whether the nodes hold that much was not checked")
	case pool == nil:
	case pool.Usable+pool.Down == 0:
		b.note("the flavor has no nodes now, so the job runs only if an autoscaler adds them")
	case total > pool.Allocatable.Of(key.Resource):
		has, returning := pool.Allocatable.Of(key.Resource), pool.Returning.Of(key.Resource)
		unit := cluster.UnitFor(key.Resource, total, has)
		b.unbacked, b.lead = true, lead
		b.wanted, b.held = append(b.wanted, unit.Named(total)), append(b.held, unit.Format(has))
		if returning > 0 {
			b.returning = append(b.returning, unit.Named(returning))
		}
	}
}

// fromNodes checks a nominalQuota that is the floor of a quota which follows the nodes.
func (b *backing) fromNodes(quotas []v1alpha1.Quota, key cluster.Key) {
	i := slices.IndexFunc(quotas, func(q v1alpha1.Quota) bool { return q.Flavor == key.Flavor })
	if i < 0 || quotas[i].FromNodes == nil || !slices.Contains(quotas[i].FromNodes.Resources, string(key.Resource)) {
		return
	}
	if pool, percent := b.hardware.Pool(key.Flavor), quotas[i].FromNodes.Percent; percent != 0 && percent < 100 {
		b.note(fmt.Sprintf("Its fromNodes gives it %d%% of the nodes, and this sets a floor that stays when nodes go. A higher percent would follow them", percent))
	} else if pool != nil && pool.Usable+pool.Down > 0 {
		b.unbacked = true
		b.note("Its fromNodes already gives it all that the usable nodes have left for jobs, and this sets a floor above that")
	}
}

func (b *backing) note(text string) {
	if text = strings.ToUpper(text[:1]) + text[1:]; !slices.Contains(b.notes, text) {
		b.notes = append(b.notes, text)
	}
}

// String returns the notes as sentences that follow a summary.
func (b *backing) String() string {
	notes := b.notes
	if len(b.wanted) > 0 {
		excess := fmt.Sprintf("That is more than the nodes hold: %s %s, and the usable nodes have %s", b.lead, prose.Few(b.wanted), prose.Few(b.held))
		if len(b.returning) > 0 {
			excess += ". Nodes that are cordoned or not ready have " + prose.Few(b.returning) + " more"
		}
		notes = append([]string{excess}, notes...)
	}
	return strings.Join(append([]string{""}, notes...), ". ")
}
