package nodemap

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/kueuestack/kueuestack/internal/cluster"
	"github.com/kueuestack/kueuestack/internal/diagnose/capacity"
)

func randomArea(random *rand.Rand, level string, fanOuts []int) *capacity.Area {
	area := &capacity.Area{Level: level}
	if len(fanOuts) == 0 {
		area.Nodes, area.Free = 1, cluster.Amount(random.IntN(400))
		return area
	}
	for range 1 + random.IntN(fanOuts[0]) {
		below := fanOuts[1:]
		if level == "" && len(below) > 1 && random.IntN(4) == 0 {
			below = below[len(below)-1:] // Nodes that lack a label.
		}
		child := randomArea(random, fmt.Sprint("level-", len(below)), below)
		area.Children, area.Nodes = append(area.Children, child), area.Nodes+child.Nodes
	}
	return area
}

func TestEveryNodeIsCountedOnceOnABoundedMap(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		shapes := [][]int{{3000}, {20}, {400, 8}, {4, 8, 8}, {10, 30, 20}, {2, 3, 4, 9}, {1, 2000}}
		top := randomArea(random, "", shapes[int(seed)%len(shapes)])
		marked := top.Children[len(top.Children)-1]
		layout := Of(top, func(area *capacity.Area) bool { return area == marked })

		rows, nodes, onlyNodes, merges := 0, 0, true, false
		for _, section := range layout.Sections {
			for _, column := range section.Columns {
				for _, row := range column.Rows {
					rows, nodes, onlyNodes, merges = rows+1, nodes+row.Nodes*(1+row.Alike), onlyNodes && row.IsNode(), merges || row.Alike > 0
					if row.Area == marked && row.Alike > 0 {
						t.Errorf("Seed %d: the marked area is merged", seed)
					}
				}
			}
		}
		if rows == 0 || rows > MaxRows || (top.Nodes <= MaxRows && !onlyNodes) {
			t.Errorf("Seed %d: %d nodes have %d rows", seed, top.Nodes, rows)
		}
		if (onlyNodes || !merges) && nodes+layout.Omitted != top.Nodes {
			t.Errorf("Seed %d: the map has %d nodes and leaves out %d, of %d", seed, nodes, layout.Omitted, top.Nodes)
		}
	}
}
