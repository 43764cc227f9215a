package summary

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose"
	"github.com/kueuestack/kueuestack/internal/kueue/requests"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// maxResourceLength is that of a qualified name. Kueue does not check the names in a Workload.
const maxResourceLength = 317

type amountRange struct{ least, most cluster.Amount }

// measures is what the jobs of a sweep ask for.
type measures struct {
	// ranges has only the resources in which they differ.
	ranges  map[corev1.ResourceName]amountRange
	largest *diagnose.Member
	// uncovered are the requests that are larger than those of the largest job in some way.
	uncovered []*requests.Info
}

func (e *Entry) measure() *measures {
	if e.measured == nil {
		e.measured = measure(e.parts)
	}
	return e.measured
}

func measure(parts []Part) *measures {
	var sizes sizeTable
	for _, part := range parts {
		sizes.add(&part.Members[0], len(parts))
	}
	m, shares := &measures{ranges: map[corev1.ResourceName]amountRange{}}, make([]float64, len(parts))
	slices.SortFunc(sizes.columns, func(a, b sizeColumn) int { return cmp.Compare(a.resource, b.resource) })
	for _, column := range sizes.columns {
		if r := (amountRange{slices.Min(column.amounts), slices.Max(column.amounts)}); r.least < r.most {
			m.ranges[column.resource] = r
			for i, amount := range column.amounts {
				shares[i] += float64(amount) / float64(r.most)
			}
		}
	}
	best := -1.0
	for i, share := range shares {
		if member := &parts[i].Members[0]; share > best || (share == best && diagnose.CompareMembers(member, m.largest) < 0) {
			m.largest, best = member, share
		}
	}
	for _, part := range parts {
		if info := part.Members[0].Class.Lead().Requests; info != nil && !isWithin(info, m.largest.Class.Requests) {
			m.uncovered = append(m.uncovered, info)
		}
	}
	return m
}

// sizeTable has a row for each job: what it asks for over all its pods, or what it holds.
type sizeTable struct {
	columns []sizeColumn
	rows    int
}

// maxColumns bounds a table of jobs that each make up their own resources.
const maxColumns = 64

type sizeColumn struct {
	resource corev1.ResourceName
	amounts  []cluster.Amount
}

// add is told how many rows there will be.
func (t *sizeTable) add(member *diagnose.Member, rows int) {
	charge := func(resource corev1.ResourceName, amount cluster.Amount) {
		at := slices.IndexFunc(t.columns, func(c sizeColumn) bool { return c.resource == resource })
		if at < 0 && len(t.columns) == maxColumns {
			return
		}
		if at < 0 {
			at, t.columns = len(t.columns), append(t.columns, sizeColumn{resource, make([]cluster.Amount, rows)})
		}
		t.columns[at].amounts[t.rows] = t.columns[at].amounts[t.rows].Plus(amount)
	}
	if info := member.Class.Requests; info != nil {
		for i := range info.PodSets {
			set := &info.PodSets[i]
			charge(corev1.ResourcePods, cluster.Amount(set.Count))
			for _, request := range set.PerPod {
				if request.Resource != corev1.ResourcePods {
					charge(request.Resource, request.Amount.Times(set.Count))
				}
			}
		}
	} else {
		for _, set := range member.Workload.Admission.PodSets {
			charge(corev1.ResourcePods, cluster.Amount(set.Count))
			for _, usage := range set.Usage {
				if usage.Resource != corev1.ResourcePods {
					charge(usage.Resource, usage.Amount)
				}
			}
		}
	}
	t.rows++
}

func (m *measures) names() []corev1.ResourceName { return slices.Sorted(maps.Keys(m.ranges)) }

// String words the ranges, such as "1 to 8 cpu and 2 to 64 GiB memory".
func (m *measures) String() string {
	var words []string
	for _, name := range m.names() {
		r := m.ranges[name]
		unit := cluster.UnitFor(name, r.least, r.most)
		words = append(words, unit.Number(r.least)+" to "+unit.Named(r.most))
	}
	return prose.Few(words)
}

func (e *Entry) sizeRanges() (ranges []v1alpha1.SizeRange) {
	if !e.IsSweep() {
		return nil
	}
	names := e.measure().names()
	for _, name := range names[:min(len(names), v1alpha1.MaxSizes)] {
		r := e.measure().ranges[name]
		ranges = append(ranges, v1alpha1.SizeRange{Resource: prose.Clip(string(name), maxResourceLength), Min: r.least.Quantity(name), Max: r.most.Quantity(name)})
	}
	return ranges
}
