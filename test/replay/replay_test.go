package main

import (
	"strings"
	"testing"
	"time"
)

func TestATraceIsReadAsPeopleSaveIt(t *testing.T) {
	jobs, err := readTrace(strings.NewReader("\ufeffseconds,gpus,submitted\r\n60,0.5,1030\r\n\r\n\"90\",8,1000\r\n"))
	want := []job{{0, 90 * time.Second, [...]float64{8, 0, 0}}, {30 * time.Second, time.Minute, [...]float64{1, 0, 0}}}
	if err != nil || len(jobs) != 2 || jobs[0] != want[0] || jobs[1] != want[1] {
		t.Errorf("got %v and %v, want %v", jobs, err, want)
	}
	if _, err := readTrace(strings.NewReader("submitted,seconds\n1,soon\n")); err == nil || !strings.Contains(err.Error(), `line 2: seconds is "soon"`) {
		t.Errorf("a bad number gives %v", err)
	}
}

func TestAForecastKnowsNothingOfTheFuture(t *testing.T) {
	r := newReplay(drawTrace(1, 200), 0.9)
	state, now := r.stateAt(150), r.workloads[150].Created
	ended := 0
	for workload := range state.Workloads() {
		run, finished := workload.Run()
		if workload.Created.After(now) || run.At.After(now) || (!finished && workload.Timing != nil) {
			t.Errorf("at %s, %+v is known", now, workload)
		}
		if finished {
			ended++
		}
	}
	if s := r.score(3); ended == 0 || s.forecasts == 0 {
		t.Errorf("%d jobs had ended, and the score is %+v", ended, s)
	}
}
