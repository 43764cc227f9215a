package timeline

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/plugin/query"
)

func TestNoEndSqueezesAStartOutOfSight(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		now := time.Unix(1_800_000_000+random.Int64N(1e6), 0).In(time.FixedZone("", 1800*(random.IntN(48)-24)))
		ahead := func() time.Time { return now.Add(time.Duration(math.Pow(10, 7*random.Float64())) * time.Second) }
		start, end := ahead(), ahead()
		axis := AxisFor([]*query.QueueEntry{{Forecast: &v1alpha1.Forecast{Start: metav1.NewTime(start)}}, {End: &query.End{Time: end}}, {}}, now)
		if place := axis.At(start); place <= axis.At(now) || place >= 100 || (start.Sub(now) >= leastReach && place < axis.At(now)+10) {
			t.Fatalf("Seed %d: beside an end in %s, a start in %s lies at %.1f%%", seed, end.Sub(now), start.Sub(now), place)
		}
		if end.Sub(now) < mostStretch*start.Sub(now) && axis.At(end) >= 100 || AxisFor([]*query.QueueEntry{{End: &query.End{Time: end}}}, now).At(end) >= 100 {
			t.Fatalf("Seed %d: an end in %s is off the axis", seed, end.Sub(now))
		}
		ticks := axis.Ticks()
		if len(ticks) == 0 || len(ticks) > mostTicks || ticks[0].Minute()%5 != 0 {
			t.Fatalf("Seed %d: from %s to %s, the ticks are %v", seed, now, axis.End, ticks)
		}
	}
}
