package ui

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
)

// fullQueue has a job that has run for three of its five hours, and one that waits for it.
func fullQueue() *cluster.State {
	holder := ct.With(ct.Admitted(ct.Workload("ml", "holder", "main", 1, "cpu=4"), "plain"), func(w *kueue.Workload) {
		w.Spec.MaximumExecutionTimeSeconds = new(int32(5 * time.Hour / time.Second))
	})
	return ct.State(ct.Namespace("ml", nil), ct.Flavor("plain", nil), ct.ClusterQueue("main", "", ct.Quota("plain", "cpu=4")), ct.LocalQueue("ml", "main"),
		holder, ct.Workload("ml", "next", "main", 1, "cpu=4"))
}

func TestBlockedJobsLeaveRoomOnTheTimeline(t *testing.T) {
	state := fullQueue()
	for i := range scheduleWaiting {
		state.Put(ct.Workload("ml", fmt.Sprint("huge-", i), "main", 1, "cpu=99"))
	}
	get(serverOf(sourceOf(state)), "/clusterqueues/main").expect(t, http.StatusOK, "WaitingForQuota · starts 05:00", "It leaves out 1 job")
}

func TestAWaitIsAsLongAsInTheTerminal(t *testing.T) {
	source := sourceOf(fullQueue())
	source.observation.Now = ct.Epoch.Add(119 * time.Minute)
	get(serverOf(source), "/jobs/ml/Job/next").expect(t, http.StatusOK, "It has waited 119m")
}

func TestAJobsPageSaysWhenItStartsOrEnds(t *testing.T) {
	server := serverOf(sourceOf(fullQueue()))
	get(server, "/jobs/ml/Job/holder").expect(t, http.StatusOK, "It has run for 3h", "End In 2h, by 05:00 UTC This is its time limit")
	get(server, "/jobs/ml/Job/next").expect(t, http.StatusOK, "Start In 2h, about 05:00 UTC", "After the end of Job ml/holder")
}
