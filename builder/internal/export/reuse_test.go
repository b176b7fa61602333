package export

import (
	"fmt"
	"testing"
)

func TestCompareMovesRunsOfParts(t *testing.T) {
	parts := func(keys string) (all []part) {
		for _, key := range keys {
			all = append(all, part{Key: string(key), Strata: 10})
		}
		return all
	}
	for _, c := range []struct{ old, wanted, moves, missing string }{
		{"", "ab", "[]", "[0 1]"},
		{"ab", "abc", "[{{0 0} {2 20} {0 0}}]", "[2]"},
		{"abc", "bc", "[{{1 10} {3 30} {0 0}}]", "[]"},
		{"ab", "axb", "[{{0 0} {1 10} {0 0}} {{1 10} {2 20} {2 20}}]", "[1]"},
		{"abc", "ca", "[{{2 20} {3 30} {0 0}} {{0 0} {1 10} {1 10}}]", "[]"},
	} {
		if u := compare(parts(c.old), parts(c.wanted)); fmt.Sprint(u.moves) != c.moves || fmt.Sprint(u.missing) != c.missing {
			t.Errorf("from %q to %q: moves %v, and %v missing", c.old, c.wanted, u.moves, u.missing)
		}
	}
}
