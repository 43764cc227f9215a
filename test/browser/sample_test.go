package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-rod/rod/lib/proto"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

const sample = "../../docs/sample.json.gz"

// screenshotsVariable names a folder for a picture of each view, wide and narrow, light and dark.
const screenshotsVariable = "KUEUESTACK_SCREENSHOTS"

// fitsAndShoots fails if the page is wider than a window, and takes its pictures if they are wanted.
func (b *tab) fitsAndShoots(name string) {
	b.e.T.Helper()
	for _, width := range []int{360, 1000, 1280} {
		b.e.Must(b.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: 800}))
		if over := b.eval(`() => document.documentElement.scrollWidth - document.documentElement.clientWidth`).Int(); over > 0 {
			b.e.T.Errorf("The page is %d pixels wider than %d", over, width)
		}
		if b.eval(`() => { const pulse = document.querySelector(".pulse"); return pulse.scrollWidth > pulse.clientWidth }`).Bool() {
			b.e.T.Errorf("At %d pixels, the time of the snapshot is cut off", width)
		}
		folder := os.Getenv(screenshotsVariable)
		if folder == "" || width == 1000 {
			continue
		}
		// A scrollbar that comes and goes changes the height, and the picture would lose the end of the page.
		b.eval(`() => { document.documentElement.style.scrollbarWidth = "none" }`)
		for _, theme := range []string{"light", "dark"} {
			b.eval(`() => { document.documentElement.dataset.theme = "` + theme + `" }`)
			picture, err := b.patient().Screenshot(true, nil)
			b.e.Must(err)
			b.e.Must(os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, width, theme)), picture, 0o644))
		}
		b.eval(`() => { document.documentElement.style.scrollbarWidth = "" }`)
	}
}

// illustrates saves a part of the page as one of the manual's images.
func (b *tab) illustrates(name, from, to string) {
	b.e.T.Helper()
	folder := os.Getenv(screenshotsVariable)
	if folder == "" {
		return
	}
	const width, margin = 1280, 24
	b.e.Must(b.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: 4000}))
	edge := func(selector, side string) float64 {
		return b.eval(`() => document.querySelector("` + selector + `").getBoundingClientRect().` + side).Num()
	}
	top := max(0, edge(from, "top")-margin)
	picture, err := b.patient().Screenshot(false, &proto.PageCaptureScreenshot{Clip: &proto.PageViewport{Y: top, Width: width, Height: edge(to, "bottom") + margin - top, Scale: 1}})
	b.e.Must(err)
	b.e.Must(os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o644))
}

func TestEveryViewOfTheSample(t *testing.T) {
	t.Parallel()
	shared := openSnapshot(withoutCluster(t), sample)
	view := func(name, path, selector string, phrases ...string) {
		shared.run(name, path, func(b *tab) {
			b.sees(selector, phrases...)
			b.fitsAndShoots(name)
		})
	}
	view("overview", "/", "main", "3 jobs are blocked", "96 of 96 used · 96 waiting", "All 12 ClusterQueues", "LocalQueue climate/archive")
	view("workloads", "/workloads", "#results", "Failed", "Succeeded")
	view("queues", "/clusterqueues", "main", "1–12 of 12")
	view("queue", "/clusterqueues/evals", "#timeline", "eval-108", "eval-113", "BorrowingLimitReached · starts 14:", "like jobs")
	view("queue-of-gangs", "/clusterqueues/robotics", "#timeline", "grasp-policy", "ends 19:00", "rl-sweep")
	view("localqueues", "/localqueues", ".marked", "Paused")
	view("localqueue", "/localqueues/climate/archive", "#broken", "stopPolicy is Hold")
	view("cohorts", "/cohorts", "main", "12 ClusterQueues")
	view("cohort", "/cohorts/research", "#shares", "biology 1 8 of 400 nvidia.com/gpu 20", "language 2 Nothing 0", "preempts first")
	view("flavors", "/flavors", "main", "example.com/pool=h100")
	view("flavor", "/flavors/l4", "main", "chat-api")
	view("capacity", "/capacity", "#flavor-h100", "384 nvidia.com/gpu: 326 in use, 17 unusable, 41 free.", "rack r3 36 free", "Cordoned 8 r3-n6",
		"pods outside Kueue apart")
	view("rack", "/capacity/h100?domain=b1/r3", "main", "h100 / block b1", "r3-n6")
	view("node", "/nodes/r8-n5", "main", "notebook", "Why waiting jobs do not use it", "and 7 more")
	view("blocked", "/jobs/interns/Job/big-idea", ".verdict", "ExceedsMaxQuota")
	view("no-room", "/jobs/vision/Job/finetune", "#forecast, #placement", "After the end of Job interns/debug-run", "rack r3 Nearest")
	view("preempted", "/jobs/robotics/Job/rl-sweep", "#evictions", "Preempted by Job assistant/rlhf", "120m ago", "1 × Preempted")
	view("running", "/jobs/assistant/Job/rlhf", ".verdict", "It has run for 119m", "In 6h, about 20:00 UTC (18:56 to 21:42)")
	view("serving", "/jobs/assistant/Deployment/chat-api", ".verdict", "is running", "All 4 pods run. The figures below are for one of them")

	shared.run("the manual's images", "/capacity", func(b *tab) {
		b.illustrates("ui-capacity", "#flavor-h100", "#flavor-h100")
		b.visit(b.root + "/clusterqueues/evals")
		b.sees("#timeline", "Range of its start or end")
		b.illustrates("ui-timeline", "#timeline", "#timeline")
		b.visit(b.root + "/jobs/vision/Job/finetune")
		b.illustrates("ui-job", "header", "#path")
	})

	shared.run("from a job to who is in its way", "/jobs/vision/Job/finetune", func(b *tab) {
		b.sees("#holders", "1 debug-run Job in interns")
		b.until(`() => [...document.querySelectorAll(".map .marker")].map(mark => mark.parentElement.innerText.split(/\s+/).join(" ")).join() === "r3-n1 1"`)
		b.until(`() => new Set([".bar-used", ".map-outside", ".map-unusable", ".map-free"].map(part => getComputedStyle(document.querySelector(".map li " + part)).fill)).size === 4`)
		b.click(".map a:has(.marker)")
		b.sees("#occupants", "debug-run Job in interns")
	})
}

func TestTheMapOfTwoThousandNodes(t *testing.T) {
	t.Parallel()
	e := withoutCluster(t)
	objects := append(ct.Racks("h100", 5, 25, 16, "x.io/gpu=8"), ct.Controller(1), ct.Config(""), ct.Namespace("ml", nil), ct.Flavor("flat", nil),
		ct.ClusterQueue("training", "", ct.Quota("h100", "x.io/gpu=16000")), ct.LocalQueue("ml", "training"),
		ct.Gang("ml", "whole-rack", "training", 16, "x.io/gpu=8", ct.Required(ct.Rack)))
	for rack := 1; rack <= 125; rack++ {
		// Only in r77 is a single pod in the way.
		for node := 1; node == 1 || (rack != 77 && node <= 2+rack%7); node++ {
			objects = append(objects, ct.OutsidePod("lab", fmt.Sprintf("pod-%d-%d", rack, node), fmt.Sprintf("r%d-n%d", rack, node), fmt.Sprint("x.io/gpu=", 1+rack%8)))
		}
	}
	shared := openSnapshot(e, scene(e, objects...))
	rows := func(b *tab, want int) {
		b.until(`want => document.querySelectorAll(".map-column li").length === want`, want)
	}

	shared.run("has a row for each rack, which leads to its nodes", "/capacity/h100", func(b *tab) {
		b.sees(".map", "block b5", "of one rack")
		rows(b, 125)
		b.fitsAndShoots("large")
		b.click(`.map a[href$="r77"]`)
		b.sees("h1", "rack r77")
		rows(b, 16)
	})
	shared.run("has a row for nodes that are alike, where there is no topology", "/capacity/flat", func(b *tab) {
		b.sees(".map", "+1,")
		b.sees("main", "0 free", "shows as free what only lacks quota")
		rows(b, 9)
		b.fitsAndShoots("flat")
	})
	shared.run("shows the nearest rack on a job's page", "/jobs/ml/Job/whole-rack", func(b *tab) {
		b.sees(".map .nearest", "rack r77 Nearest", "r77-n1 1")
		rows(b, 16)
		b.fitsAndShoots("large-job")
	})
}
