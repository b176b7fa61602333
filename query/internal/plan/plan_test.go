package plan

import (
	"slices"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
)

func TestSets(t *testing.T) {
	s, other := SetOf(1, 64, 200), SetOf(64, 3)
	if got := s.Without(other).List(); !slices.Equal(got, []int{1, 200}) {
		t.Errorf("without: %v", got)
	}
	if got := other.Within(s).List(); !slices.Equal(got, []int{64}) {
		t.Errorf("within: %v", got)
	}
	if got := s.With(expr.NewSlot(500, column.Int), nil).List(); !slices.Equal(got, []int{1, 64, 200, 500}) || s.Has(500) {
		t.Errorf("with: %v, leaving %v", got, s.List())
	}
}

func TestACopyFillsNewSlotsAndKeepsOuterOnes(t *testing.T) {
	types := Types{column.Int, column.Int, column.Int}
	scan := &Scan{Table: &catalog.Table{Columns: make([]column.Field, 2)}, Offset: 1}
	filter := Filtered(scan, Equality{Left: types.Read(2), Right: types.Read(0)}.Condition())
	key := types.Assign(types.Read(1))
	copied, rename := new(Copier).Copy(&Aggregate{Input: filter, Keys: []Assignment{key}}, &types)

	if got := Outer(copied).List(); !slices.Equal(got, []int{0}) {
		t.Errorf("it reads the outer slots %v", got)
	}
	if got := Slots(Inputs(copied)[0]).List(); !slices.Equal(got, []int{4, 5}) {
		t.Errorf("its table has the slots %v", got)
	}
	if got := Slots(copied).List(); !slices.Equal(got, []int{6}) || rename(key.Read()).Slot != 6 {
		t.Errorf("it has the slots %v, and its key is %d", got, rename(key.Read()).Slot)
	}
}

func TestSubstitutionFoldsAndPutsConstantsOnTheRight(t *testing.T) {
	types := Types{column.Int, column.Int}
	one := expr.NewConstant(column.Value{Type: column.Int, Int: 1})
	sum, _ := expr.Apply(expr.Add, types.Read(0), one)
	less, _ := expr.Apply(expr.Less, sum, types.Read(1))
	got := Substitution{0: one}.Apply(less)
	if got.Op != expr.Greater || got.Args[0].Slot != 1 || got.Args[1].Op != expr.Constant || got.Args[1].Value.Int != 2 {
		t.Errorf("1 + 1 < x became %s of %+v and %+v", got.Op, got.Args[0], got.Args[1])
	}
}
