// Package handover keeps a rename from granting one quota twice.
//
// Kueue counts usage by ClusterQueue and flavor name, so the jobs of a renamed queue or flavor do not count against
// its successor. This package therefore withholds quota that a stack adds while quota that it has removed is still
// held on the same nodes. That needs no guess at what was renamed: quota that a queue has already is left alone.
// A guess only adds a second limit, so that the names of one queue do not together use what another has given up.
//
// It is pure, and keeps no state but the record on each object.
package handover

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/kueue/quota"
	"github.com/kueuestack/kueuestack/internal/stack/queues"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// Input is one stack in a cluster.
type Input struct {
	Rendered *queues.Result
	// Declared are the rendered objects that the stack may write, and Retiring the live ones that it gives up.
	// Only ClusterQueues and Cohorts are looked at.
	Declared, Retiring []queues.Object
	State              *cluster.State
}

// Change is the next state of a ClusterQueue or Cohort that takes part in a handover.
type Change struct {
	// Object is a copy of the declared or retiring object, with the quota that it may have now.
	Object queues.Object
	// Grants says that the change lets Kueue admit more. That is safe only once Kueue has read the earlier changes,
	// and all that it admitted until then is in the State.
	Grants bool
	// Awaits says what a declared object lacks, and why. It follows the object's name.
	Awaits string
}

// Next returns the next step of every handover in a stack. An object with no Change stays as it is declared.
func Next(in Input) map[queues.Ref]Change {
	members := membersOf(in)
	if !slices.ContainsFunc(members.own, (*member).mayTakePart) {
		return nil
	}
	members.measure(in)
	members.findOrigins()
	// Members change their cohort one by one, so none may have spare quota by then.
	mayRegroup := !slices.ContainsFunc(members.own, func(m *member) bool { return m.regrouping && !m.paused })
	for _, p := range members.pools(in) {
		p.setTargets(members)
		p.setGrants()
	}
	changes := map[queues.Ref]Change{}
	for _, m := range members.own {
		if change, changed := m.change(mayRegroup); changed {
			changes[m.ref] = change
		}
	}
	return changes
}

// Full returns a copy of an object that takes part in a handover, with nothing withheld.
func Full(live queues.Object) queues.Object {
	full, record := live.DeepCopyObject().(queues.Object), quota.HandoverOf(live)
	for key, entry := range quotasIn(full) {
		if at := slices.IndexFunc(record.Quotas, func(q quota.FullQuota) bool { return q.Key() == key }); at >= 0 {
			*entry = record.Quotas[at].ResourceQuota
		}
	}
	return full
}

func (m *member) change(mayRegroup bool) (Change, bool) {
	if !m.regrouping && !m.paused && !slices.ContainsFunc(m.shares, func(s *share) bool { return s.takesPart && !s.dropped }) {
		return Change{}, false
	}
	change := Change{Object: m.object.DeepCopyObject().(queues.Object), Grants: m.regrouping && mayRegroup}
	if m.regrouping && !mayRegroup {
		*parentIn(change.Object) = kueue.CohortReference(m.liveParent)
	}
	record := quota.Handover{Retiring: m.retiring, Paused: m.regrouping}
	if m.origin != m.ref {
		record.Origin = m.origin.Name
	}
	var lacks, holders []string
	for key, entry := range quotasIn(change.Object) {
		s := m.byKey[key]
		if !s.takesPart {
			continue
		}
		change.Grants = change.Grants || s.grant > s.live || s.raisesBorrowingLimit()
		s.writeTo(entry)
		if !s.finished {
			record.Quotas = append(record.Quotas, quota.FullQuota{Flavor: key.Flavor, ResourceQuota: s.declared, Before: s.before.Quantity(key.Resource)})
		}
		if s.grant < s.full && !m.retiring {
			lacks = append(lacks, fmt.Sprintf("%s of its %s %s in flavor %s", min(s.live, s.grant).Format(key.Resource), s.full.Format(key.Resource), key.Resource, key.Flavor))
			holders = append(holders, s.heldBy...)
		}
	}
	annotations := maps.Clone(change.Object.GetAnnotations())
	delete(annotations, quota.HandoverAnnotation)
	if len(record.Quotas) > 0 || record.Paused {
		encoded, _ := json.Marshal(record) // The type holds nothing that JSON cannot encode.
		annotations = labels.Merge(annotations, labels.Set{quota.HandoverAnnotation: string(encoded)})
	}
	change.Object.SetAnnotations(annotations)
	change.Awaits = awaits(lacks, holders)
	return change, true
}

func awaits(lacks, holders []string) string {
	if len(lacks) == 0 {
		return ""
	}
	if len(holders) == 0 {
		return "has " + prose.Few(lacks) + ", and gets the rest as soon as that is free"
	}
	slices.Sort(holders)
	return "has " + prose.Few(lacks) + ", and gets the rest as jobs end in " + prose.Few(slices.Compact(holders))
}

// writeTo leaves an amount as the stack spells it where nothing is withheld.
func (s *share) writeTo(entry *kueue.ResourceQuota) {
	*entry = s.declared
	lowered := func(declared *resource.Quantity, most cluster.Amount) *resource.Quantity {
		if declared == nil || cluster.AmountOf(entry.Name, *declared) <= most {
			return declared
		}
		return new(most.Quantity(entry.Name))
	}
	entry.NominalQuota = *lowered(&entry.NominalQuota, s.grant)
	entry.BorrowingLimit = lowered(entry.BorrowingLimit, s.borrowingLimit())
	if s.member.isQueue {
		entry.LendingLimit = lowered(entry.LendingLimit, s.grant) // Kueue refuses one above the nominalQuota.
		if s.member.regrouping {
			entry.BorrowingLimit = &resource.Quantity{} // It would take what it borrows along, and leave the lender's quota free.
		}
	}
}
