package metrics

import (
	"sync"
	"weak"

	"github.com/kueuestack/kueuestack/internal/diagnose/accounting"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
	"github.com/kueuestack/kueuestack/internal/diagnose/summary"
)

var (
	allocatable = describe("flavor_allocatable", "What the flavor's nodes can allocate, in the resource's base unit.", "flavor", "resource")
	used        = describe("flavor_used", "The part of allocatable that Kueue's jobs take.", "flavor", "resource")
	free        = describe("flavor_free", "The part of allocatable that has both room and quota for a new job.", "flavor", "resource")
	unusable    = describe("flavor_unusable", "The part of allocatable that a new job could not get, for this cause.", "flavor", "resource", "cause")
	largestGang = describe("flavor_largest_gang_pods", "The pods of the largest job that would start now in one domain of the level.", "flavor", "level")
	gangPod     = describe("flavor_gang_pod_requests", "What each pod of the largest gang requests.", "flavor", "resource")
)

// lastCapacity works the capacity and the accounts out only when they are scraped, and then once for each diagnosis.
type lastCapacity struct {
	lock    sync.Mutex
	of      weak.Pointer[engine.Result]
	flavors []capacity.Flavor
	figures accounting.Figures
}

func (last *lastCapacity) get(selection *summary.Selection) ([]capacity.Flavor, accounting.Figures) {
	last.lock.Lock()
	defer last.lock.Unlock()
	if result := selection.Result; last.of.Value() != result {
		last.of, last.flavors = weak.Make(result), capacity.Of(result, capacity.Question{}).Flavors
		for i := range last.flavors {
			last.flavors[i].Levels = nil // They have an entry for each node, and no series.
		}
		last.figures = accounting.Of(selection, last.flavors)
	}
	return last.flavors, last.figures
}

// flavors leaves out what could not be read, so that it is not taken for zero.
func (out gauges) flavors(flavors []capacity.Flavor) {
	for _, flavor := range flavors {
		for _, r := range flavor.Resources {
			name := string(r.Resource)
			if r.Allocatable != nil {
				out.gauge(allocatable, r.Allocatable.AsApproximateFloat64(), flavor.Name, name)
			}
			if r.Free == nil {
				continue
			}
			out.gauge(used, r.Used.AsApproximateFloat64(), flavor.Name, name)
			out.gauge(free, r.Free.AsApproximateFloat64(), flavor.Name, name)
			byCause := map[capacity.Cause]float64{}
			for _, part := range r.Unusable {
				byCause[part.Cause] += part.Amount.AsApproximateFloat64()
			}
			for _, cause := range capacity.UnusableCauses {
				out.gauge(unusable, byCause[cause], flavor.Name, name, string(cause))
			}
		}
		if flavor.Pod == nil {
			continue
		}
		for _, gang := range flavor.Largest {
			out.gauge(largestGang, float64(gang.Pods), flavor.Name, gang.Level)
		}
		for name, amount := range flavor.Pod.Requests {
			out.gauge(gangPod, amount.AsApproximateFloat64(), flavor.Name, string(name))
		}
	}
}
