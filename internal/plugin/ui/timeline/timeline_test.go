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

func TestEveryStartAndEndIsOnAnAxisWithAFewTicks(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		now := time.Unix(1_800_000_000+random.Int64N(1e6), 0).In(time.FixedZone("", 1800*(random.IntN(48)-24)))
		ahead := func() time.Time { return now.Add(time.Duration(math.Pow(10, 7*random.Float64())) * time.Second) }
		start, end := ahead(), ahead()
		axis := AxisFor([]*query.QueueEntry{{Forecast: &v1alpha1.Forecast{Start: metav1.NewTime(start)}}, {End: &query.End{Time: end}}, {}}, now)
		for _, at := range []time.Time{start, end} {
			if place := axis.At(at); place <= axis.At(now) || place >= 100 {
				t.Fatalf("Seed %d: %s ahead lies at %.1f%%", seed, at.Sub(now), place)
			}
		}
		ticks := axis.Ticks()
		if len(ticks) == 0 || len(ticks) > mostTicks || ticks[0].Minute()%5 != 0 {
			t.Fatalf("Seed %d: from %s to %s, the ticks are %v", seed, now, axis.End, ticks)
		}
	}
}
