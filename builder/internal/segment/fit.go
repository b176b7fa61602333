package segment

import (
	"context"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/builder/internal/outlier"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/tally"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
)

const (
	// All outlier lists together take at most this fraction of the budget.
	outlierDivisor = 5
	// Aiming a little under the budget saves most second attempts.
	aim = 0.97
	// Fewer rows of a stratum than this meet hardly any error bound.
	thinStratum = 30
	keyBytes    = 8
)

// parts is a segment as computed, before any of it is written. Draw finds the
// parts from all of a segment's rows, and Merge from other segments' samples.
type parts struct {
	rows     *rowset.Set // those that samples and outliers are taken from
	pilot    *pilot
	strata   []*tally.Strata    // for each family
	rankings []*outlier.Ranking // for each column; nil where it has no levels
	indexed  []int64            // for each family, the size up to which its strata are indexed
	// lowest is asked for stored[h] rows of each stratum of a family. Calls for
	// different families may overlap.
	lowest func(ctx context.Context, family int, stored []int64, indexed int64) (lowest, error)
	// fetch, if set, supplies rows once it is known how many are wanted at most.
	fetch func(ctx context.Context, stored [][]int64, listRows int64) (*rowset.Set, error)
}

// lowest is the lowest keys of a family's strata.
type lowest struct {
	// keys has the ascending keys to store of each stratum, which may be fewer
	// than were asked for, and then τ unless the stratum is stored whole.
	keys     [][]uint64
	whole    []bool
	position func(stratum, rank int) int64
	index    []int64 // the words of the family's index, if it has one
}

// Samples is the written samples, strata and outliers of a segment.
type Samples struct {
	Families []catalog.Family
	Outliers []catalog.Outliers
	// Thin has notes on families too thin to be useful.
	Thin []string

	sampleBytes, strataBytes, outlierBytes int64 // nominal; those of strata include their indexes
	sampleRows, longestList                int64
}

// write stores as much of the parts as the budget holds. Sizes are predicted,
// then checked, and the samples are drawn smaller until they fit.
func (w *Writer) write(ctx context.Context, plan Plan, p parts) (*Samples, error) {
	listCost, err := p.pilot.cost(w)
	if err != nil {
		return nil, err
	}
	sampleCost := listCost
	if plan.SamplesOnly {
		sampleCost.row += keyBytes
	}
	least, err := w.leastOf(p, sampleCost)
	if err != nil {
		return nil, err
	}
	if plan.Strict && least.bytes > plan.TableBudget {
		return nil, least.refuse(plan, least.bytes)
	}
	plan.Budget = p.workableBudget(plan, least, sampleCost)
	listRoom := max(0, min(plan.Budget/outlierDivisor, plan.Budget-least.bytes))
	listRows, listBytes := p.listLength(listRoom, listCost)
	sizes := make([][]int64, len(p.strata))
	for f, found := range p.strata {
		sizes[f] = found.Sizes
	}
	spare := plan.Budget - least.bytes - listBytes
	var indexBytes int64
	p.indexed, indexBytes = planIndexes(plan, sizes, spare)
	rows := least.rows + int64(aim*float64(spare-indexBytes)/sampleCost.row)
	if p.fetch != nil {
		if p.rows, err = p.fetch(ctx, strata.AllocateIndexed(sizes, p.indexed, rows), listRows); err != nil {
			return nil, err
		}
	}
	var tooMany int64 // rows that did not fit
	var retried bool
	for {
		s, err := w.emit(ctx, plan, p, strata.AllocateIndexed(sizes, p.indexed, rows), listRows, listCost.text)
		if err != nil {
			return nil, err
		}
		total := s.sampleBytes + s.strataBytes + s.outlierBytes
		switch {
		case s.outlierBytes > listRoom:
			listRows = shrink(s.longestList, listRoom, s.outlierBytes)
		case total <= plan.Budget && (tooMany == 0 || retried || 3*total > 2*plan.Budget):
			return s, nil
		case total <= plan.Budget: // fewer rows compressed much better
			rows, retried = (s.sampleRows+tooMany)/2, true
		case s.sampleRows > least.rows:
			tooMany, rows = s.sampleRows, shrink(s.sampleRows, plan.Budget-s.strataBytes-s.outlierBytes, s.sampleBytes)
		case s.outlierBytes > 0 || indexBytes > 0:
			listRows, indexBytes, p.indexed = 0, 0, make([]int64, len(sizes))
		case plan.Strict && total > plan.TableBudget:
			return nil, least.refuse(plan, total)
		default:
			return s, nil
		}
	}
}

// workableBudget raises a small segment's part of the budget. Spent on strata
// alone, it would widen every interval of the table.
func (p parts) workableBudget(plan Plan, least minimum, c cost) int64 {
	wanted := least.bytes + plan.Budget/2
	if plan.SamplesOnly {
		// A merge keeps the least τ of its segments, and that of a few rows is often far too low.
		var rows int64
		for _, found := range p.strata {
			for _, size := range found.Sizes {
				rows += min(size, thinStratum)
			}
		}
		wanted = least.bytes + plan.Budget + c.of(0, rows)
	}
	return max(plan.Budget, min(plan.TableBudget, wanted))
}

// shrink returns fewer rows than took too many bytes.
func shrink(rows, room, taken int64) int64 {
	return int64(aim * aim * float64(rows) * float64(max(0, room)) / float64(taken))
}

// listLength returns how many rows each outlier list may have, and the bytes
// that they will take.
func (p parts) listLength(room int64, c cost) (rows, bytes int64) {
	count := func(limit int64) (lists int, rows int64) {
		for _, ranking := range p.rankings {
			if ranking == nil {
				continue
			}
			if _, positions := ranking.List(limit); len(positions) > 0 {
				lists, rows = lists+1, rows+int64(len(positions))
			}
		}
		return lists, rows
	}
	lists, _ := count(math.MaxInt64)
	rows = max(0, int64(aim*float64(room-c.of(lists, 0))/c.row)/int64(max(1, lists)))
	return rows, c.of(count(rows))
}

// minimum is the predicted size of a segment under any budget.
type minimum struct {
	rows, bytes int64
	// The family that costs most, and its number of strata.
	family, strata int
}

func (w *Writer) leastOf(p parts, c cost) (least minimum, _ error) {
	var greatest int64
	for f, found := range p.strata {
		bytes, err := w.measure(found.Columns(found.Sizes, nil))
		if err != nil {
			return least, err
		}
		rows := strata.Least(found.Sizes)
		bytes += c.of(1, rows)
		least.rows, least.bytes = least.rows+rows, least.bytes+bytes
		if f > 0 && bytes > greatest {
			greatest, least.family, least.strata = bytes, f, len(found.Sizes)
		}
	}
	return least, nil
}

func (m minimum) refuse(plan Plan, bytes int64) error {
	if m.family == 0 {
		return fmt.Errorf("a budget of %s is too small: the smallest sample takes about %s; raise --budget", size(plan.TableBudget), size(bytes))
	}
	return fmt.Errorf("column set (%s) has too many strata for the budget: with its %d strata the smallest samples take about %s, and the budget is %s; raise --budget, %s",
		plan.setName(m.family), m.strata, size(bytes), size(plan.TableBudget), coarserSet)
}

// thinNote warns of a family that keeps too little of its strata to be useful.
func thinNote(plan Plan, family int, sizes, stored []int64) []string {
	floor := int64(thinStratum)
	for h, n := range stored {
		if n < sizes[h] {
			floor = min(floor, n)
		}
	}
	if floor == thinStratum || family == 0 {
		return nil
	}
	return []string{fmt.Sprintf("column set (%s) keeps as few as %d rows of each of its %d strata, too few for most error bounds; raise --budget or use fewer strata",
		plan.setName(family), floor, len(sizes))}
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
