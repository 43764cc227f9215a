package cycle

import (
	"slices"
	"time"

	"github.com/kueuestack/kueuestack/internal/cluster"
)

// freed is what a job has given back, and no other has taken since.
type freed struct {
	job   int
	root  string
	at    time.Time
	usage []cluster.Usage
	// domains has the lowest label value of each domain in which it had pods.
	domains []string
}

const (
	// mostFreed bounds the ends that a start is traced to.
	mostFreed = 64
	// trigger is how long after an end a start is still put down to it, though it needed nothing that was freed.
	trigger = 30 * time.Second
)

func (a *ahead) free(job int, root string, admission *cluster.Admission, now time.Time) {
	a.freed = append(a.freed[max(0, len(a.freed)+1-mostFreed):], freed{job, root, now, slices.Collect(admission.Usage), domainsOf(admission)})
}

func domainsOf(admission *cluster.Admission) (domains []string) {
	for _, set := range admission.PodSets {
		if set.Topology != nil {
			for _, domain := range set.Topology.Domains {
				domains = append(domains, domain.Values[len(domain.Values)-1])
			}
		}
	}
	slices.Sort(domains)
	return domains
}

// claim returns the jobs without whose end an admitted head would lack quota, or the nodes that it got. If there are none,
// it is the job that has just ended, which let the head's turn come.
func (a *ahead) claim(h *head, now time.Time) (after []int) {
	node, admission, last := h.queue.Node, h.Admission, -1
	domains := domainsOf(admission)
	for i := range slices.Backward(a.freed) {
		f, needed := &a.freed[i], false
		if f.root == node.Tree.Root.Layout.Name {
			if last < 0 && now.Sub(f.at) < trigger {
				last = f.job
			}
			for u := range f.usage {
				if usage := &f.usage[u]; usage.Amount > 0 && admission.Held(usage.Key) > 0 && usage.Amount > node.Available(usage.Key) {
					usage.Amount, needed = node.Available(usage.Key), true
				}
			}
		}
		had := len(f.domains)
		f.domains = slices.DeleteFunc(f.domains, func(domain string) bool {
			_, taken := slices.BinarySearch(domains, domain)
			return taken
		})
		if needed || len(f.domains) < had {
			after = append(after, f.job)
		}
	}
	if len(after) == 0 && last >= 0 {
		return []int{last}
	}
	return after
}
