package application

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kueuestack/kueuestack/api/v1alpha1"
	"github.com/kueuestack/kueuestack/internal/text/prose"
)

// A minor's file has a line for each gate: its name; default= or locked= and its value; since= and the patch that
// added it, unless that is 0; and needs= for each gate without which it must be off, with @ and the patch that began
// to check this. Within a minor, no patch has removed or locked a gate.
var (
	//go:embed gates/0.17.txt
	gates017 string
	//go:embed gates/0.18.txt
	gates018 string
	//go:embed gates/0.19.txt
	gates019 string
	//go:embed gates/0.20.txt
	gates020 string
	// gatesRemovedEarlier names those that went before the oldest supported minor.
	//go:embed gates/removed.txt
	gatesRemovedEarlier string
)

// gate is a feature gate as one minor of Kueue has it.
type gate struct {
	byDefault, locked bool
	// since is the patch that added it.
	since uint
	needs []need
}

// need is a gate that must be on for another to be, from a patch onwards.
type need struct {
	name  string
	since uint
}

func parseGates(text string) map[string]gate {
	patch := func(text string) uint {
		number, _ := strconv.ParseUint(text, 10, 16)
		return uint(number)
	}
	gates := map[string]gate{}
	for line := range strings.Lines(text) {
		var g gate
		words := strings.Fields(line)
		for _, word := range words[1:] {
			switch key, value, _ := strings.Cut(word, "="); key {
			case "default", "locked":
				g.byDefault, g.locked = value == "true", key == "locked"
			case "since":
				g.since = patch(value)
			case "needs":
				name, since, _ := strings.Cut(value, "@")
				g.needs = append(g.needs, need{name, patch(since)})
			}
		}
		gates[words[0]] = g
	}
	return gates
}

// hasRemoved reports whether an earlier minor had a gate that this one lacks. No patch brings such a gate back.
func (r *release) hasRemoved(name string) bool {
	if _, has := r.gates[name]; has {
		return false
	}
	return slices.Contains(strings.Fields(gatesRemovedEarlier), name) || slices.ContainsFunc(releases, func(earlier release) bool {
		_, had := earlier.gates[name]
		return had && earlier.minor < r.minor
	})
}

// patchOf returns the patch that a version names, or the newest known for a range. It is false for another minor.
func (r *release) patchOf(text string) (uint, bool) {
	if minor, ok := minorOf(text); !ok || !minor.EqualTo(r.version()) {
		return 0, false
	}
	if exact, err := version.ParseSemantic(text); err == nil {
		return exact.Patch(), true
	}
	return r.newest.Patch(), true
}

func (c *settingsCheck) checkGates(overrides, values tree) {
	path := installPath.Child("featureGates")
	if overrides.get(featureGatesPath...) != nil {
		path = helmValuesPath.Child(featureGatesPath[0], featureGatesPath[1])
	}
	var gates []v1alpha1.FeatureGate
	if !values.fits(&gates, featureGatesPath...) {
		c.invalid(path, "must be a list of {name: …, enabled: true or false}")
		return
	}
	// An older minor is refused as a whole, and its gates are not known.
	known := releaseOf(c.install.Version)
	if minor, ok := minorOf(c.install.Version); !ok || minor.LessThan(known.version()) {
		return
	}
	for i, set := range gates {
		c.checkGate(known, set, path.Index(i))
	}
	if patch, sameMinor := known.patchOf(c.install.Version); sameMinor {
		c.checkNeeds(known, patch, gates, path)
	}
}

// checkGate also refuses a removed or locked gate for a minor after the known ones: a locked gate is only ever removed.
func (c *settingsCheck) checkGate(known *release, set v1alpha1.FeatureGate, path *field.Path) {
	wanted, what := c.install.Version, fmt.Sprintf("feature gate %q", set.Name)
	patch, sameMinor := known.patchOf(wanted)
	switch g, exists := known.gates[set.Name]; {
	case set.Name == "VisibilityOnDemand" && !set.Enabled:
		c.forbid(path, "the chart registers the visibility API even so, and with nothing to serve it no namespace can be deleted: leave this gate on")
	case known.hasRemoved(set.Name):
		c.invalid(path.Child("name"), fmt.Sprintf("the %s was removed before Kueue %s, which would not start: remove it", what, wanted))
	case !exists:
		c.unknown(path.Child("name"), what, removeOrCorrect(set.Name, known.gates))
	case sameMinor && patch < g.since:
		c.unknown(path.Child("name"), what, fmt.Sprintf("use %s.%d or a later patch, or remove it", known.version(), g.since))
	case g.locked && g.byDefault != set.Enabled:
		c.invalid(path.Child("enabled"), fmt.Sprintf("Kueue %s locks %s to %t, and would not start: remove the gate", wanted, set.Name, g.byDefault))
	}
}

// checkNeeds refuses a gate that is on, perhaps by default, while one that it needs is off.
func (c *settingsCheck) checkNeeds(known *release, patch uint, gates []v1alpha1.FeatureGate, path *field.Path) {
	on, entry := map[string]bool{}, map[string]int{}
	for name, g := range known.gates {
		on[name] = g.byDefault && g.since <= patch
	}
	for i, set := range gates {
		on[set.Name], entry[set.Name] = set.Enabled, i
	}
	dependents := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(known.gates)) {
		for _, needed := range known.gates[name].needs {
			if on[name] && !on[needed.name] && needed.since <= patch {
				dependents[needed.name] = append(dependents[needed.name], name)
			}
		}
	}
	for _, needed := range slices.Sorted(maps.Keys(dependents)) {
		i, turnedOff := entry[needed]
		if !turnedOff {
			i = entry[dependents[needed][0]]
		}
		c.invalid(path.Index(i).Child("enabled"), fmt.Sprintf("Kueue %s would not start with %s off: turn it on, or turn off %s",
			c.install.Version, needed, strings.Join(dependents[needed], ", ")))
	}
}

func removeOrCorrect(name string, known map[string]gate) string {
	const typo = 3
	gates := slices.Sorted(maps.Keys(known))
	if at, _ := prose.Nearest(name, gates, typo); at >= 0 {
		return "change it to " + gates[at]
	}
	return "remove it"
}
