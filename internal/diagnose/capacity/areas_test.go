package capacity

import (
	"math/rand/v2"
	"testing"

	"github.com/kueuestack/kueuestack/internal/cluster"
	ct "github.com/kueuestack/kueuestack/internal/cluster/clustertest"
	"github.com/kueuestack/kueuestack/internal/diagnose/engine"
)

func TestTheAreasAgreeWithTheAccountsAndTheLevels(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 2))
		state, question := randomCluster(random), randomQuestion(random)
		question.Areas = true
		for _, flavor := range Of(engine.Run(state, ct.Epoch), question).Flavors {
			main := &flavor.Resources[0]
			want := Split{Used: cluster.AmountOf(main.Resource, *main.Used), Free: cluster.AmountOf(main.Resource, *main.Free)}
			for _, part := range main.Unusable {
				switch amount := cluster.AmountOf(main.Resource, part.Amount); part.Cause {
				case OutsideKueue:
					want.Outside += amount
				case NoQuota, ReservedNotRunning:
					want.Free += amount
				default:
					want.Unusable += amount
				}
			}
			if whole := flavor.Whole; whole.Split != want || whole.Nodes != *flavor.Nodes {
				t.Fatalf("seed %d: %d nodes have %+v, want %d with %+v", seed, whole.Nodes, whole.Split, *flavor.Nodes, want)
			}

			free := map[[2]string]cluster.Amount{}
			for areas := []*Area{flavor.Whole}; len(areas) > 0; areas = append(areas[1:], areas[0].Children...) {
				free[[2]string{areas[0].Level, areas[0].Path}] = areas[0].Free
			}
			for _, level := range flavor.Levels {
				for _, domain := range level.Domains {
					if got, found := free[[2]string{level.Level, domain.Name}]; !found || got != cluster.AmountOf(main.Resource, domain.Idle) {
						t.Fatalf("seed %d: %s has %d free, want %s", seed, domain.Name, got, &domain.Idle)
					}
				}
			}
		}
	}
}
