package expr

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// numberedRows has the row's number in i, and as text in s.
func numberedRows(rows int) []*column.Vector {
	slots := make([]*column.Vector, len(testColumns))
	slots[0], slots[5] = &column.Vector{Type: column.Int}, &column.Vector{Type: column.String}
	for row := range rows {
		slots[0].Append(intValue(int64(row)))
		slots[5].Append(textValue(fmt.Sprintf("%05d", row)))
	}
	return slots
}

func TestLongStringsAreMadeInPieces(t *testing.T) {
	const rows = 1000 // of 15 kB each
	slots := numberedRows(rows)
	for text, want := range map[string]func(row int) string{
		"length(repeat(s, 3000))":                            func(int) string { return "15000" },
		"right(lpad(s, 15000, 'x') || i, 3)":                 func(row int) string { s := fmt.Sprintf("%05d%d", row, row); return s[len(s)-3:] },
		"left(coalesce(repeat(s, 3000 + i % 2), ''), 5)":     func(row int) string { return fmt.Sprintf("%05d", row) },
		"strlen(repeat('abc', 5000) || s)":                   func(int) string { return "15005" },
		"repeat(s, 3000 + 0 * i) LIKE '%7' AND i % 100 < 10": func(row int) string { return fmt.Sprint(row%100 == 7) },
	} {
		budget := &memory.Budget{Limit: 6 << 20}
		n := mustBind(t, text)
		e := NewEvaluator(n).Charge(budget)
		got, err := e.Eval(slots, Rows(0, rows))
		if err != nil || got.Len() != rows {
			t.Fatalf("%s: %v", text, err)
		}
		for row := range rows {
			if got.Value(row).String() != want(row) {
				t.Fatalf("%s in row %d: got %.20s, want %s", text, row, got.Value(row), want(row))
			}
		}
		if n.Type == column.Bool {
			if kept, err := e.Select(slots, Rows(0, rows)); err != nil || len(kept) != 10 || kept[9] != 907 {
				t.Errorf("%s selects %v, %v", text, kept, err)
			}
		}
		if e.Release(); budget.Used() != 0 {
			t.Errorf("%s leaves %d bytes held", text, budget.Used())
		}
	}
}

func TestValuesPastTheBudgetFailByName(t *testing.T) {
	slots := numberedRows(1000)
	for _, text := range []string{
		"repeat(s, 3000)",
		"length(concat(" + strings.Repeat("repeat(s, 12000), ", 200) + "s))",
		"length(concat_ws(repeat(s, 12000), " + strings.Repeat("s, ", 200) + "s))",
		"length(concat(" + strings.Repeat("repeat('x', 60000), ", 200) + "''))",
	} {
		_, err := NewEvaluator(mustBind(t, text)).Charge(&memory.Budget{Limit: 6 << 20}).Eval(slots, Rows(0, 1000))
		if !errors.Is(err, memory.ErrExceeded) {
			t.Errorf("%.40s: got %v", text, err)
		}
	}
}

func TestPiecesAgreeWithWholeBlocks(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 16))
	slots, rows := randomRows(t, random, 23, 0.2), Rows(2, 23)
	for range 1000 {
		text := randomExpression(random)
		n := mustBind(t, text)
		want, err := NewEvaluator(n).Eval(slots, rows)
		if err != nil {
			continue
		}
		e := NewEvaluator(n)
		e.piece, e.widest = 5, 5
		got, err := e.Eval(slots, rows)
		for i := range rows {
			if err != nil || got.Len() != len(rows) || got.Value(i).Compare(want.Value(i)) != 0 {
				t.Fatalf("%s: got %v, %v; want %v", text, got, err, want)
			}
		}
		if n.Type == column.Bool {
			passing, _ := NewEvaluator(n).Select(slots, rows)
			if kept, err := e.Select(slots, rows); err != nil || !slices.Equal(kept, passing) {
				t.Fatalf("%s: selected %v (%v), want %v", text, kept, err, passing)
			}
		}
	}
}

// Allocations stand in for time: binding twice the text must not take four times as many.
func TestBindingIsLinear(t *testing.T) {
	for name, form := range map[string][3]string{
		"sum": {"(", "i", " + 0.5)"}, "product": {"(", "m", " * 1)"}, "or": {"(", "b", " OR i = 1)"},
		"dates": {"(", "d", " + INTERVAL 1 DAY)"}, "differences": {"((", "i", " - i > 0)::INT)"}, "case": {"CASE WHEN b THEN ", "0.5", " ELSE 0.25 END"},
	} {
		allocations := func(depth int) float64 {
			text := strings.Repeat(form[0], depth) + form[1] + strings.Repeat(form[2], depth)
			return testing.AllocsPerRun(1, func() { mustBind(t, text) })
		}
		if small, large := allocations(70), allocations(140); large > 2.2*small {
			t.Errorf("%s: %v allocations, and %v at twice the size", name, small, large)
		}
	}
}
