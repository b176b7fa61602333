package builder

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/tier"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// run is the neighbouring rows of a base file that came from one source, or from
// several whose rows cannot be told apart.
type run struct {
	sources     []catalog.Source
	start, rows int64
}

func (r run) serial() int64 { return r.sources[0].Serial }

func runsOf(segment *catalog.Segment) (runs []run) {
	var start int64
	for _, source := range segment.Sources {
		if source.Rows > 0 || len(runs) == 0 {
			runs = append(runs, run{start: start, rows: source.Rows})
		}
		last := &runs[len(runs)-1]
		last.sources, start = append(last.sources, source), start+source.Rows
	}
	return runs
}

// selection is some of the rows of a segment, or of a batch that has no samples yet.
type selection struct {
	tier.Rows
	from  *catalog.Segment
	store blobs.Store // holds the base file
	take  sampler     // for a batch that is not sampled from its base file

	// A row is selected if it is in one of the runs, on one of the days, which are
	// sorted or nil for all, and does not meet the condition, which may be nil.
	runs   []run
	onDays []int64
	except *expression.Expression
}

func everything(table *catalog.Table, segment *catalog.Segment, store blobs.Store) selection {
	return selection{Rows: tier.Rows{Days: clockOf(table).days(segment.Span), Count: segment.Rows}, from: segment, store: store, runs: runsOf(segment)}
}

func (s selection) whole() bool { return s.Count == s.from.Rows }

// intact reports whether the selection is a segment of the table, as it stands.
func (s selection) intact() bool { return s.whole() && s.from.Families != nil }

// String identifies the rows among the attempts of one job.
func (s selection) String() string {
	var starts []int64
	for _, r := range s.runs {
		starts = append(starts, r.start, r.serial())
	}
	return fmt.Sprint(s.from.ID, starts, s.onDays, s.Count)
}

// ofRuns narrows a selection of whole runs to those that keep accepts.
func (s selection) ofRuns(keep func(run) bool) selection {
	s.runs, s.Count = slices.DeleteFunc(slices.Clone(s.runs), func(r run) bool { return !keep(r) }), 0
	for _, r := range s.runs {
		s.Count += r.rows
	}
	return s
}

// ofDays narrows a selection to some of the days of its census.
func (s selection) ofDays(days []tier.Rows) selection {
	s.Rows, s.onDays = tier.Rows{Days: tier.Days{First: undated, Last: undated}}, []int64{}
	for _, day := range days {
		if s.First == undated {
			s.First = day.First
		}
		s.Last, s.Count, s.onDays = day.Last, s.Count+day.Count, append(s.onDays, day.First)
	}
	return s
}

// census counts the selected rows of each day, in order.
func (s selection) census(ctx context.Context, table *catalog.Table) (days []tier.Rows, _ error) {
	reader := newBaseReader(table)
	defer reader.close()
	counts := map[int64]int64{}
	for _, r := range s.runs {
		err := reader.read(ctx, &s, r, func(_ rowset.Block, rows []int32) error {
			if reader.clock.col < 0 {
				counts[undated] += int64(len(rows))
				return nil
			}
			times := reader.columns[reader.clock.col]
			for len(rows) > 0 {
				day, n := reader.clock.day(times, int(rows[0])), 1
				for n < len(rows) && reader.clock.day(times, int(rows[n])) == day {
					n++
				}
				counts[day], rows = counts[day]+int64(n), rows[n:]
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for _, day := range slices.Sorted(maps.Keys(counts)) {
		days = append(days, tier.Rows{Days: tier.Days{First: day, Last: day}, Count: counts[day]})
	}
	return days, nil
}

// baseReader finds selected rows, with one base file open at a time.
type baseReader struct {
	clock   clock
	fields  []column.Field
	columns []*column.Vector
	starts  []int64 // of the block that each column holds, or -1
	name    string
	file    *rowset.Set
	rows    []int32
}

func newBaseReader(table *catalog.Table) *baseReader {
	return &baseReader{clock: clockOf(table), fields: table.Columns, columns: rowset.Vectors(table.Columns)}
}

func (b *baseReader) close() {
	if b.file != nil {
		b.file.Close()
	}
}

func (b *baseReader) load(ctx context.Context, block rowset.Block, col int) error {
	if b.starts[col] == block.Start {
		return nil
	}
	b.starts[col] = block.Start
	return b.file.Read(ctx, block, col, b.columns[col])
}

// read calls visit with the selected rows of each block of a run. The time column is loaded by then.
func (b *baseReader) read(ctx context.Context, s *selection, r run, visit func(rowset.Block, []int32) error) (err error) {
	if b.name != s.from.Base.Name {
		b.close()
		b.name, b.starts = s.from.Base.Name, slices.Repeat([]int64{-1}, len(b.fields))
		if b.file, err = rowset.Open(ctx, s.store, b.fields, b.name); err != nil {
			return err
		}
	}
	first, _ := slices.BinarySearchFunc(b.file.Blocks, r.start, func(block rowset.Block, start int64) int {
		return cmp.Compare(block.Start+int64(block.Rows)-1, start)
	})
	for _, block := range b.file.Blocks[first:] {
		if block.Start >= r.start+r.rows {
			break
		}
		rows, err := b.pick(ctx, s, r, block)
		if err == nil && len(rows) > 0 {
			err = visit(block, rows)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (b *baseReader) pick(ctx context.Context, s *selection, r run, block rowset.Block) ([]int32, error) {
	if possible, err := b.mayHoldDays(ctx, block, s.onDays); !possible {
		return nil, err
	}
	rows := b.rows[:0]
	for row := max(0, r.start-block.Start); row < min(int64(block.Rows), r.start+r.rows-block.Start); row++ {
		rows = append(rows, int32(row))
	}
	b.rows = rows
	if b.clock.col >= 0 {
		if err := b.load(ctx, block, b.clock.col); err != nil {
			return nil, err
		}
		if s.onDays != nil {
			rows = b.clock.filter(b.columns[b.clock.col], rows, s.onDays, true)
		}
	}
	if s.except == nil {
		return rows, nil
	}
	for _, col := range s.except.Columns() {
		if err := b.load(ctx, block, col); err != nil {
			return nil, err
		}
	}
	met, err := s.except.Eval(b.columns, block.Rows)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(rows, func(row int32) bool { return isTrue(met, int(row)) }), nil
}

func isTrue(v *column.Vector, row int) bool { return v.Bools[row] != 0 && !v.IsNull(row) }

// filter keeps the rows that fall on the days, which are sorted, or else those that do not.
func (c clock) filter(times *column.Vector, rows []int32, days []int64, on bool) []int32 {
	last, found := int64(math.MaxInt64), false
	return slices.DeleteFunc(rows, func(row int32) bool {
		if day := c.day(times, int(row)); day != last {
			last = day
			_, found = slices.BinarySearch(days, day)
		}
		return found != on
	})
}

func (b *baseReader) mayHoldDays(ctx context.Context, block rowset.Block, days []int64) (bool, error) {
	if days == nil || b.clock.col < 0 {
		return true, nil
	}
	post, err := b.file.Guidepost(ctx, block, b.clock.col)
	switch {
	case err != nil || len(days) == 0:
		return false, err
	case post.Nulls > 0 && days[0] == undated:
		return true, nil
	case post.Nulls == block.Rows:
		return false, nil
	case max(-post.Min, post.Max) >= 1<<53: // the bounds are rounded
		return true, nil
	}
	held := b.clock.days(&catalog.Span{From: int64(post.Min), To: int64(post.Max)})
	next, _ := slices.BinarySearch(days, held.First)
	return next < len(days) && days[next] <= held.Last, nil
}

// selectionFeed is the rows of some selections in the order of their sources.
type selectionFeed struct {
	table       *catalog.Table
	parts       []selection
	done, total int64
	// sources says where the rows came from, once they have been read.
	sources []catalog.Source
}

func (f *selectionFeed) Progress() float64 { return float64(f.done) / float64(f.total) }

func (f *selectionFeed) Read(ctx context.Context, emit func([]*column.Vector) error) error {
	type selectedRun struct {
		run
		of *selection
	}
	var runs []selectedRun
	for i := range f.parts {
		for _, r := range f.parts[i].runs {
			runs = append(runs, selectedRun{r, &f.parts[i]})
		}
	}
	slices.SortStableFunc(runs, func(a, b selectedRun) int { return cmp.Compare(a.serial(), b.serial()) })
	reader, picked := newBaseReader(f.table), rowset.Vectors(f.table.Columns)
	defer reader.close()
	leader := -1 // the entry of sources that counts the latest rows
	for _, r := range runs {
		err := reader.read(ctx, r.of, r.run, func(block rowset.Block, rows []int32) error {
			for col := range picked {
				if err := reader.load(ctx, block, col); err != nil {
					return err
				}
			}
			if leader < 0 || f.sources[leader].Serial != r.serial() {
				leader, f.sources = len(f.sources), append(f.sources, r.sources...)
				f.sources[leader].Rows = 0
			}
			f.sources[leader].Rows += int64(len(rows))
			f.done += int64(len(rows))
			if len(rows) == block.Rows {
				return emit(reader.columns)
			}
			for col, all := range reader.columns {
				picked[col].Gather(all, rows)
			}
			return emit(picked)
		})
		if err != nil {
			return err
		}
	}
	if f.done != f.total {
		return fmt.Errorf("table %s: its base files give %d rows where the manifest counts %d; run verify", f.table.Name, f.done, f.total)
	}
	return nil
}
