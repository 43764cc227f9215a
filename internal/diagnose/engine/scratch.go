package engine

// scratch is a map that each namespace or queue fills and empties in turn.
type scratch[K comparable, V any] struct {
	entries map[K]V
	// most is how many entries the map has grown to hold.
	most int
}

func newScratch[K comparable, V any]() scratch[K, V] { return scratch[K, V]{entries: map[K]V{}} }

// empty drops a map that is far larger than its last use needed, since clearing it costs as much as when it was full.
func (s *scratch[K, V]) empty() {
	if s.most = max(s.most, len(s.entries)); s.most > 128+8*len(s.entries) {
		*s = newScratch[K, V]()
	}
	clear(s.entries)
}
