package forecast

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/internal/kueue/cycle"
)

// scenarioCounts are how many scenarios a pool may get. They are primes, for draw, and odd, so that one is the median.
var scenarioCounts = []int{29, 19, 11, 5}

// tail is the share of scenarios that lie before a range, and also the share that lie after it.
const tail = 0.1

// draw spreads the scenarios evenly from 0 to 1, in an order that is its own. It depends only on a name, so the same job gets the
// same run times in each forecast, and a forecast moves only when the cluster does.
type draw struct{ step, first uint32 }

func drawOf(name string) draw {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name)) // It cannot fail.
	mixed := hash.Sum64() * 0x9e3779b97f4a7c15
	return draw{uint32(mixed >> 48), uint32(mixed>>32) & 0xffff}
}

func (d draw) share(scenario, of int) float64 {
	step := 1 + int(d.step)%(of-1)
	return (float64((int(d.first)+step*scenario)%of) + 0.5) / float64(of)
}

// timed is a job's estimates, each made when it is first needed.
type timed struct {
	running, fresh *estimate
	// own draws the job's run time. shared draws what all estimates from its series are off by.
	own, shared draw
}

func (p *pool) estimate(job int, fresh bool) *estimate {
	t, workload := &p.timed[job], p.Workloads[job]
	kept := &t.running
	if fresh {
		kept = &t.fresh
	}
	if *kept == nil {
		*kept = p.estimateOf(workload, fresh)
		from := (*kept).from
		t.own, t.shared = drawOf(workload.Namespace+"/"+workload.Name), drawOf(fmt.Sprint(from.namespace, from.localQueue, from.cronJob, from.clusterQueue))
	}
	return *kept
}

// current is the estimate of the run that a job is in, or will be in first.
func (p *pool) current(job int) *estimate { return p.estimate(job, p.Workloads[job].Admission == nil) }

// run runs one of some scenarios. In an early one, each job of which only a limit or nothing is known ends at once.
func (p *pool) run(scenario, of, steps int, early bool) cycle.Course {
	return p.Run(cycle.Scenario{
		Seed: uint64(scenario), Horizon: Horizon, Steps: steps,
		Remaining: func(job int, fresh bool, spent time.Duration) (time.Duration, bool) {
			e, t := p.estimate(job, fresh), &p.timed[job]
			switch stopping := !fresh && p.Workloads[job].Eviction() != nil; {
			case stopping:
				return 0, e.lack != stalled
			case early && e.mayEndAtOnce():
				return 0, true
			case of == 1:
				return e.remaining(0.5, 1, spent)
			}
			// Jobs of one series are all longer or shorter together, by as much as its few runs leave open.
			factor := 1.0
			if e.runs > 0 {
				factor = math.Exp(e.spread / math.Sqrt(float64(e.runs)) * math.Sqrt2 * math.Erfinv(2*t.shared.share(scenario, of)-1))
			}
			return e.remaining(t.own.share(scenario, of), factor, spent)
		},
	})
}

// runAll spends about so many steps on as many scenarios as they allow.
func (p *pool) runAll(steps int) {
	fewest := scenarioCounts[len(scenarioCounts)-1]
	each := steps / (fewest + 2)
	p.typical = p.run(0, 1, each, false)
	count, mayBeEarly, varies := fewest, false, false
	for i := range p.timed {
		for _, e := range []*estimate{p.timed[i].running, p.timed[i].fresh} {
			mayBeEarly, varies = mayBeEarly || (e != nil && e.mayEndAtOnce()), varies || (e != nil && len(e.totals) > 0)
		}
	}
	if !varies && !slices.ContainsFunc(p.typical.Begins, func(b cycle.Begin) bool { return !b.At.IsZero() }) {
		p.courses = []cycle.Course{p.typical}
		// Only an early run tells whether the servers alone are in a job's way.
		count, mayBeEarly = 0, mayBeEarly && slices.ContainsFunc(p.typical.Endless, func(job int) bool { return p.current(job).lack == service })
	} else if at := slices.IndexFunc(scenarioCounts, func(n int) bool { return n*p.typical.Steps <= steps }); at >= 0 {
		count = scenarioCounts[at]
	}
	for scenario := range count {
		p.courses = append(p.courses, p.run(scenario, count, each, false))
	}
	if mayBeEarly {
		p.early = new(p.run(0, 1, each, true))
	}
}
