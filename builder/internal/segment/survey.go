package segment

import (
	"context"
	"fmt"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/builder/internal/outlier"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/tally"
	"github.com/glimpse/glimpse/query/expression"
)

const (
	// Statistics take up to 40 bytes for each stratum and column, and every query
	// on a family loads its strata.
	maxStrata     = 1_000_000
	maxStatistics = 20_000_000
	// A chunk of this many values pays for waking the workers and stays near the caches.
	chunkValues = 1 << 19
)

// columnSet is a compiled column set and the strata found for it. It is not
// safe for concurrent use.
type columnSet struct {
	*tally.Tally
	name    string
	texts   []string
	limit   int
	members []*expression.Expression
	columns []int // that the members read
	values  []*column.Vector
}

func compileSets(plan Plan) ([]*columnSet, error) {
	sets := make([]*columnSet, len(plan.ColumnSets))
	for f, texts := range plan.ColumnSets {
		set := &columnSet{name: plan.setName(f), texts: texts, limit: min(maxStrata, maxStatistics/len(plan.Fields)), values: make([]*column.Vector, len(texts))}
		var types []column.Type
		for _, text := range texts {
			member, err := expression.Compile(text, plan.Fields)
			if err != nil {
				return nil, fmt.Errorf("column set (%s): %w", set.name, err)
			}
			set.members, types = append(set.members, member), append(types, member.Type())
			set.columns = append(set.columns, member.Columns()...)
		}
		set.columns = slices.Compact(slices.Sorted(slices.Values(set.columns)))
		set.Tally = tally.New(plan.Fields, types)
		sets[f] = set
	}
	return sets, nil
}

// evaluate returns the members' values, valid until the next call.
func (s *columnSet) evaluate(columns []*column.Vector, rows int) (_ []*column.Vector, err error) {
	for m, member := range s.members {
		if s.values[m], err = member.Eval(columns, rows); err != nil {
			return nil, fmt.Errorf("column set (%s): %w", s.name, err)
		}
	}
	return s.values, nil
}

// placesIn returns where the members stand in a column set that has all of them
// and more.
func (s *columnSet) placesIn(finer *columnSet) (places []int, ok bool) {
	for _, text := range s.texts {
		places = append(places, slices.Index(finer.texts, text))
	}
	return places, len(s.texts) < len(finer.texts) && !slices.Contains(places, -1)
}

const coarserSet = "leave the column set out, or use fewer or coarser columns, such as date_trunc('day', ts) for a timestamp"

func (s *columnSet) checkLimit() error {
	if s.Len() <= s.limit {
		return nil
	}
	return fmt.Errorf("column set (%s) has too many strata: at least %d, where the limit is %d; %s", s.name, s.Len(), s.limit, coarserSet)
}

// survey is one pass over the rows that finds all strata, statistics and outliers.
// Each figure takes its rows in order, so the number of workers does not change it.
type survey struct {
	*Writer
	rows *rowset.Set
	all  []*columnSet
	// finest has the column sets that no other contains. Only they see the rows.
	finest  []*columnSet
	finders []*outlier.Finder // nil for a column that is not numeric
	pilot   *pilot
}

// decoded is a block, with its rows' strata in each of the finest column sets.
type decoded struct {
	rowset.Block
	columns []*column.Vector
	strata  [][]uint32
}

func (w *Writer) survey(ctx context.Context, rows *rowset.Set, sets []*columnSet) (*survey, error) {
	s := &survey{Writer: w, rows: rows, all: sets, finders: make([]*outlier.Finder, len(rows.Fields)), pilot: newPilot(rows)}
	for _, set := range sets {
		if !slices.ContainsFunc(sets, func(other *columnSet) bool { _, ok := set.placesIn(other); return ok }) {
			s.finest = append(s.finest, set)
		}
	}
	for col, field := range rows.Fields {
		if field.Type.Numeric() {
			s.finders[col] = outlier.NewFinder(rows.Rows)
		}
	}
	chunk := make([]decoded, min(len(rows.Blocks), max(1, int(8*chunkValues/rows.BlockBytes))))
	for i := range chunk {
		chunk[i] = decoded{columns: rowset.Vectors(rows.Fields), strata: make([][]uint32, len(s.finest))}
	}
	for blocks := rows.Blocks; len(blocks) > 0; blocks = blocks[len(chunk):] {
		chunk = chunk[:min(len(chunk), len(blocks))]
		for i := range chunk {
			chunk[i].Block = blocks[i]
		}
		w.Progress("counting", float64(blocks[0].Start)/float64(rows.Rows), blocks[0].Start)
		if err := s.take(ctx, chunk); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *survey) take(ctx context.Context, chunk []decoded) error {
	columns, families := len(s.rows.Fields), len(s.finest)
	err := parallel.Each(ctx, s.Workers, columns*len(chunk), func(_, i int) error {
		block, col := &chunk[i/columns], i%columns
		return s.rows.Read(ctx, block.Block, col, block.columns[col])
	})
	if err != nil {
		return err
	}
	err = parallel.Each(ctx, s.Workers, families+columns, func(_, i int) error {
		if i < families {
			return s.count(chunk, i)
		}
		col := i - families
		for _, block := range chunk {
			s.pilot.add(col, block.Start, block.columns[col])
			if s.finders[col] != nil {
				s.finders[col].Add(block.Start, block.columns[col])
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return parallel.Each(ctx, s.Workers, columns*families, func(_, i int) error {
		col, f := i/families, i%families
		for _, block := range chunk {
			s.finest[f].Add(col, block.columns[col], block.strata[f])
		}
		return nil
	})
}

func (s *survey) count(chunk []decoded, f int) error {
	set := s.finest[f]
	for _, block := range chunk {
		members, err := set.evaluate(block.columns, block.Rows)
		if err != nil {
			return err
		}
		block.strata[f] = column.Resize(block.strata[f], block.Rows)
		set.Count(members, block.strata[f])
		if err := set.checkLimit(); err != nil {
			return err
		}
	}
	return nil
}

// strata finishes every column set, summing the coarser ones from the finest.
func (s *survey) strata() []*tally.Strata {
	found := make([]*tally.Strata, len(s.all))
	for _, finer := range s.finest {
		own := finer.Finish()
		found[slices.Index(s.all, finer)] = own
		for f, set := range s.all {
			if places, ok := set.placesIn(finer); ok && found[f] == nil {
				set.RollUp(own, places)
				found[f] = set.Finish()
			}
		}
	}
	return found
}
