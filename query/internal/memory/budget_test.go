package memory

import (
	"errors"
	"slices"
	"testing"
)

func TestStatementsShareAPool(t *testing.T) {
	pool := &Budget{Limit: 100}
	first, second := &Budget{Limit: 80, Pool: pool}, &Budget{Limit: 80, Pool: pool}
	a, b := first.Open("a"), second.Open("b")
	if err := a.Hold(70); err != nil {
		t.Fatal(err)
	}
	if err := b.Hold(40); !errors.Is(err, ErrExceeded) {
		t.Errorf("110 of the pool's 100: %v", err)
	}
	if err := a.Hold(65); err != nil {
		t.Errorf("giving back while the pool is full: %v", err)
	}
	first.Close()
	if err := b.Grow(40); err != nil || pool.Used() != 80 {
		t.Errorf("after the first has closed: %v, with %d used", err, pool.Used())
	}
	if err := b.Grow(1); !errors.Is(err, ErrExceeded) {
		t.Errorf("81 of a statement's 80: %v", err)
	}
	if b.Release(); pool.Used() != 0 {
		t.Errorf("%d are left", pool.Used())
	}
}

func TestScratchCodesAreZeroedAndNeverSharedWithinAStatement(t *testing.T) {
	for range 3 {
		budget := ForStatement(1, nil)
		var taken [][]uint32
		for n := 1; n < scratchBytes; n = 3*n + 1 { // the last ones come from the heap
			s := Resize[uint32](budget, nil, n)
			if slices.ContainsFunc(s, func(x uint32) bool { return x != 0 }) {
				t.Fatalf("%d values are not zero", n)
			}
			s = Grow(budget, s, 5)
			taken = append(taken, append(s[:0], slices.Repeat([]uint32{uint32(len(taken) + 1)}, cap(s))...))
		}
		for i, s := range taken {
			if slices.Min(s) != uint32(i+1) || slices.Max(s) != uint32(i+1) {
				t.Fatalf("slice %d was overwritten", i)
			}
		}
		budget.Close()
	}
}
