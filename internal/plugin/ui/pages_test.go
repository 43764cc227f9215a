package ui

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/cluster/observe"
	"github.com/kueuestack/kueuestack/internal/plugin/headline"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

func TestEveryObjectIsReachedAndNoLinkIsDead(t *testing.T) {
	pages := crawl(serverOf(sourceOf(teams())))
	for path, page := range pages {
		page.expect(t, http.StatusOK)
		// The script pairs up elements by id when it updates a page.
		ids := page.all(regexp.MustCompile(` id="([^"]*)"`))
		if slices.Sort(ids); len(slices.Compact(slices.Clone(ids))) != len(ids) {
			t.Errorf("%s repeats an id: %v", path, ids)
		}
	}
	for _, path := range []string{
		"/localqueues/vision/vision", "/clusterqueues/speech", "/flavors/spot", "/cohorts/research", "/cohorts/company",
		"/jobs/speech/Job/done?workload=done",
	} {
		if _, reached := pages[path]; !reached {
			t.Errorf("Nothing links to %s", path)
		}
	}
}

func TestPagesSay(t *testing.T) {
	server := serverOf(sourceOf(teams()))
	for path, phrases := range map[string][]string{
		"/": {
			"2 jobs are blocked", "Blocked 2", "Held 1", "Waiting 2", "Running 2", "Blocked ExceedsMaxQuota", "vision/huge",
			"KueueStack platform is not ready. One queue is inactive", "Ready: False QueueInactive",
			"cpu on on-demand 10 of 8 used · 2 borrowed · 8 waiting", "cpu on on-demand 3 of 8 used · 2 lent",
			"company cohort research cohort speech (lends) vision (borrows)",
		},
		"/workloads": {"finetune Job in vision Waiting WaitingForQuota vision 1000 high-priority 1 of 3 3h", "1–8 of 8"},
		"/jobs/vision/Job/huge": {
			"Blocked ExceedsMaxQuota", "It has waited 3h for admission", "Admission: blocked Pod scheduling: not begun", "patch ClusterQueue vision",
			"Flavors · Blocked here on-demand Needs 16 cpu, gets 12 at most spot Ruled out", "main × 4 cpu 4 16 Nothing",
		},
		"/jobs/speech/Job/typo":      {"LocalQueue · Blocked here speach does not exist", "ClusterQueue Not reached", "Owner fix"},
		"/jobs/vision/Job/ensemble":  {"All pod sets × 4 cpu 4", "train Job in vision vision 0 10 cpu on on-demand"},
		"/jobs/vision/Job/train":     {"Running", "Admission: done", "main × 5 cpu 2 10 10 on on-demand"},
		"/localqueues/speech/speech": {"Held 1", "Running 1", "ClusterQueue speech"},
		"/clusterqueues/vision":      {"Cohort research", "LocalQueues vision/vision", "Borrows at most 4 cpu on on-demand"},
		"/cohorts/research":          {"13 of 16 used · 8 waiting", "Parent company"},
		"/flavors/spot":              {"Node taints spot=true:NoSchedule", "Running 0", "cpu on spot 0 of 32 used"},
	} {
		get(server, path).expect(t, http.StatusOK, phrases...)
	}
}

func TestAWaitForPodsIsNotAWaitForAdmission(t *testing.T) {
	state := teams()
	state.Put(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "vision", Name: "train-0", OwnerReferences: ct.Workload("vision", "train", "", 1, "").OwnerReferences},
		Status: corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "0/3 nodes are available"},
		}},
	})
	get(serverOf(sourceOf(state)), "/jobs/vision/Job/train").expect(t, http.StatusOK,
		"PodsUnschedulable", "The wait is for its pods, not for admission", "Admission: done Pod scheduling: waiting", "Pods · Waiting here")
}

func TestAJobIsFoundAfterItsWorkloadIsReplaced(t *testing.T) {
	get(serverOf(sourceOf(teams())), "/jobs/vision/Job/huge?workload=gone").expect(t, http.StatusOK, "ExceedsMaxQuota")
}

func TestAKindMayBeInLowerCase(t *testing.T) {
	get(serverOf(sourceOf(teams())), "/jobs/vision/job/huge").expect(t, http.StatusOK, "Job in vision", "ExceedsMaxQuota")
}

func TestFilters(t *testing.T) {
	server := serverOf(sourceOf(teams()))
	for query, want := range map[string]string{
		"":                                    "typo huge paused ensemble finetune transcribe train done",
		"namespace=speech":                    "typo paused transcribe done",
		"clusterQueue=speech&outlook=Running": "transcribe",
		"localQueue=speach":                   "typo",
		"reason=ExceedsMaxQuota":              "huge",
		"q=TRA":                               "transcribe train",
		"q=vision/tra":                        "train",
		"q=high-priority+waitingfor":          "finetune",
		"cohort=company&outlook=Blocked":      "huge",
		"flavor=spot":                         "huge ensemble finetune",
		"namespace=speech&reason=ExceedsMaxQuota": "",
		"cohort=none": "",
	} {
		page := get(server, "/workloads?"+query)
		if diff := cmp.Diff(want, strings.Join(page.all(rowLinkPattern), " ")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", query, diff)
		}
		if want == "" {
			page.expect(t, http.StatusOK, "No job matches")
		}
	}
}

func TestPagingShowsEachJobOnceAndKeepsTheFilter(t *testing.T) {
	server := serverOf(sourceOf(ct.Busy(2, 240, 3)))
	seen := map[string]bool{}
	for next := []string{"/workloads?namespace=team-1"}; len(next) > 0; {
		page := get(server, next[0])
		for _, name := range page.all(rowLinkPattern) {
			if seen[name] {
				t.Fatalf("%s repeats %s", page.path, name)
			}
			seen[name] = true
		}
		next = page.all(regexp.MustCompile(`rel="next" href="([^"]*)"`))
	}
	if len(seen) != 120 {
		t.Errorf("The pages hold %d jobs, want 120", len(seen))
	}
	for asked, want := range map[string]string{"0": "1–50", "-3": "1–50", "x": "1–50", "99999999999999999999": "201–240"} {
		get(server, "/workloads?page="+asked).expect(t, http.StatusOK, want+" of 240")
	}
}

func TestNoPageGrowsWithTheCluster(t *testing.T) {
	const limit = 200 << 10
	server := serverOf(sourceOf(ct.Busy(300, 6000, 6000)))
	for _, path := range []string{"/", "/workloads", "/clusterqueues", "/localqueues", "/cohorts", "/flavors/spot", "/jobs/team-0/Job/job-3000", "/clusterqueues/team-0", "/capacity"} {
		page := get(server, path)
		if page.expect(t, http.StatusOK); len(page.html) > limit {
			t.Errorf("%s has %d bytes, want at most %d", path, len(page.html), limit)
		}
	}
}

func TestACohortCycleIsDrawn(t *testing.T) {
	state := teams()
	state.Put(ct.Cohort("company", "research"))
	for _, page := range crawl(serverOf(sourceOf(state))) {
		page.expect(t, http.StatusOK)
	}
	get(serverOf(sourceOf(state)), "/").expect(t, http.StatusOK, "CohortCycle", "in a cycle")
}

func TestBars(t *testing.T) {
	const third = 100.0 / 3
	for name, tc := range map[string]struct {
		nominal, used, lent, demand float64
		want                        bar
	}{
		"half used, the rest lent": {8, 4, 4, 2, bar{span{0, 2 * third}, span{0, third}, span{2 * third, 2 * third}, span{third, 2 * third}, span{third, 50}}},
		"demand is cut off":        {8, 8, 0, 1e18, bar{span{0, 2 * third}, span{0, 2 * third}, span{2 * third, 2 * third}, span{2 * third, 2 * third}, span{2 * third, 100}}},
		"all borrowed":             {0, 20, 0, 0, bar{Borrowed: span{0, 100 / 1.15}, Demand: span{100 / 1.15, 100 / 1.15}}},
		"nothing at all":           {},
	} {
		if diff := cmp.Diff(tc.want, barOf(tc.nominal, tc.used, tc.lent, tc.demand), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// BenchmarkPages gives the cost of each page at two sizes. "after a change" includes a new diagnosis.
func BenchmarkPages(b *testing.B) {
	for _, workloads := range []int{1500, 15000} {
		state := ct.Busy(30, workloads, 12)
		server := serverOf(cloningSource{sourceOf(state)})
		for _, page := range []struct{ name, path string }{
			{"overview", "/"}, {"list", "/workloads?page=20"}, {"search", "/workloads?q=job-14"},
			{"job", "/jobs/team-0/Job/job-900"}, {"queue", "/clusterqueues/team-0"},
		} {
			b.Run(headline.Number(workloads)+"/"+page.name, func(b *testing.B) {
				get(server, page.path)
				for b.Loop() {
					if got := get(server, page.path); got.status != http.StatusOK {
						b.Fatalf("Status %d", got.status)
					}
				}
			})
		}
		for _, page := range []struct{ name, path string }{{"overview", "/"}, {"queue", "/clusterqueues/team-0"}} {
			b.Run(headline.Number(workloads)+"/"+page.name+" after a change", func(b *testing.B) {
				for b.Loop() {
					if changed := ct.Workload("team-0", "new", "team-0", 1, "cpu=1"); !state.Put(changed) {
						state.Remove(cluster.KindWorkload, changed.Namespace, changed.Name)
					}
					server.signalChange()
					get(server, page.path)
				}
			})
		}
	}
}

// cloningSource pays for a copy at each Read, as a live one does.
type cloningSource struct{ *memorySource }

func (c cloningSource) Read() (query.View, observe.Health) {
	view, health := c.memorySource.Read()
	view.State = view.State.Clone()
	return view, health
}
