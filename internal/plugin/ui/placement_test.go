package ui

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

func TestNoLinkOfAMapIsDeadOrBreaksThePolicy(t *testing.T) {
	unlabelled := ct.Node("stray", ct.Pool, "h100", ct.Host, "stray")
	state := ct.State(append(ct.Racks("h100", 2, 2, 2, "x.io/gpu=8"), ct.Namespace("ml", nil), unlabelled, ct.Flavor("no-nodes", map[string]string{"pool": "none"}),
		ct.ClusterQueue("training", "", ct.Quota("h100", "x.io/gpu=64")), ct.LocalQueue("ml", "training"),
		ct.Placed(ct.Gang("ml", "running", "training", 1, "x.io/gpu=8", ct.Unconstrained()), "h100", "r1-n1=1"),
		ct.Gang("ml", "waiting", "training", 4, "x.io/gpu=8", ct.Required(ct.Rack)))...)
	pages := crawl(serverOf(sourceOf(state)))
	for path, page := range pages {
		if page.expect(t, http.StatusOK); strings.Contains(page.html, "NaN") || strings.Contains(page.html, "ZgotmplZ") || strings.Contains(page.html, " style=") {
			t.Errorf("%s has a bad attribute:\n%s", path, page.html)
		}
	}
	for path, phrase := range map[string]string{
		"/capacity": "No node of this cluster has the flavor's labels", "/capacity/h100?domain=b2%2Fr3": "rack r3",
		"/capacity/h100?domain=%28no+label%29": "stray", "/nodes/r1-n1": "running Job in ml",
	} {
		pages[path].expect(t, http.StatusOK, phrase)
	}
}

func TestAJobsPageShowsItsRacksAndThePodInItsWay(t *testing.T) {
	state := ct.State(append(ct.Racks("h100", 1, 1, 2, "x.io/gpu=8"), ct.Namespace("ml", nil),
		ct.ClusterQueue("training", "", ct.Quota("h100", "x.io/gpu=16")), ct.LocalQueue("ml", "training"),
		ct.OutsidePod("lab", "notebook", "r1-n1", "x.io/gpu=1"), ct.Gang("ml", "pretrain", "training", 2, "x.io/gpu=8", ct.Required(ct.Rack)))...)
	page := get(serverOf(sourceOf(state)), "/jobs/ml/Job/pretrain")
	page.expect(t, http.StatusOK, "each rack of flavor h100 holds of the 2 pods", "holds 1 now, 2 if empty", "No pod fits on r1-n1",
		"Who holds the room", "outside Kueue", "1 x.io/gpu on r1-n1")
	if slices.Contains(page.all(rowLinkPattern), "notebook") {
		t.Error("a pod outside Kueue has a link, and no page")
	}
}

func TestEveryFlavorHasItsFiguresAndAMapOrALink(t *testing.T) {
	state := ct.State()
	for _, name := range []string{"a-empty", "b", "c", "d", "e"} {
		state.Put(ct.Flavor(name, map[string]string{ct.Pool: name}))
		state.Put(ct.ClusterQueue(name, "", ct.Quota(name, "x.io/gpu=8")))
		if name != "a-empty" {
			state.Put(ct.Cordoned(ct.RackNode("node-"+name, name, "b1", "r1", "x.io/gpu=8")))
		}
	}
	page := get(serverOf(sourceOf(state)), "/capacity")
	page.expect(t, http.StatusOK, "Show the map of e", "Cordoned 8 node-e")
	if maps := strings.Count(page.html, `class="map-sections"`); maps != mapsShown {
		t.Errorf("The page has %d maps, want %d", maps, mapsShown)
	}
}
