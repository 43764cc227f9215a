package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// job is one line of a trace.
type job struct {
	submitted, takes time.Duration
	// asks is in the order of resources.
	asks [len(resources)]float64
}

// resources has the column of each resource, its name, and the suffix of its quantities.
var resources = [...]struct{ column, name, unit string }{{"gpus", "nvidia.com/gpu", ""}, {"cpus", "cpu", ""}, {"memory_mib", "memory", "Mi"}}

func inSeconds(count float64) time.Duration { return time.Duration(math.Round(count)) * time.Second }

func readTrace(from io.Reader) ([]job, error) {
	rows, err := csv.NewReader(unicode.UTF8BOM.NewDecoder().Reader(from)).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(rows) < 2 || !slices.Contains(rows[0], "submitted") || !slices.Contains(rows[0], "seconds") {
		return nil, errors.New("give a first line that names the columns submitted and seconds, and a line for each job")
	}
	jobs := make([]job, len(rows)-1)
	for i, row := range rows[1:] {
		number := func(column string) float64 {
			at := slices.Index(rows[0], column)
			if at < 0 {
				return 0
			}
			value, fault := strconv.ParseFloat(strings.TrimSpace(row[at]), 64)
			if fault != nil || !(value >= 0 && value < 4e9) {
				err = cmp.Or(err, fmt.Errorf("line %d: %s is %q: give a number from 0 to 4e9", i+2, column, row[at]))
			}
			return value
		}
		jobs[i] = job{submitted: inSeconds(number("submitted")), takes: max(time.Second, inSeconds(number("seconds")))}
		for r, resource := range resources {
			jobs[i].asks[r] = math.Ceil(number(resource.column))
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(a.submitted, b.submitted) })
	for i := range slices.Backward(jobs) {
		jobs[i].submitted -= jobs[0].submitted
	}
	return jobs, err
}

// drawTrace draws jobs of 40 kinds, some far commoner than others. The kinds' median run times range from minutes to hours, a
// job is typically off its kind's by a factor of 2, and one in twenty runs much longer still. A third come in bursts.
func drawTrace(seed uint64, count int) []job {
	random := rand.New(rand.NewPCG(seed, 0))
	kinds := make([]job, 40)
	for i := range kinds {
		gpus := []float64{1, 1, 1, 2, 4, 8, 8, 16}[random.IntN(8)]
		kinds[i] = job{takes: inSeconds(1200 * math.Exp(1.2*random.NormFloat64())), asks: [...]float64{gpus, 0, 0}}
		kinds[i].asks[1] = gpus + float64(i)
	}
	var (
		jobs []job
		now  float64
	)
	for pick := rand.NewZipf(random, 1.2, 3, uint64(len(kinds)-1)); len(jobs) < count; {
		kind, burst := kinds[pick.Uint64()], 1
		if now += 300 * random.ExpFloat64(); random.IntN(20) == 0 {
			burst = 2 + random.IntN(16)
		}
		for i := range burst {
			factor := math.Exp(random.NormFloat64())
			if random.IntN(20) == 0 {
				factor /= math.Pow(1-random.Float64(), 1/1.5)
			}
			jobs = append(jobs, job{inSeconds(now + float64(i)), max(time.Second, inSeconds(factor*kind.takes.Seconds())), kind.asks})
		}
		now += float64(burst)
	}
	return jobs[:count]
}
