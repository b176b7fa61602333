// Package analyze computes a table's column statistics and stores them in the
// catalog. It takes what it can from strata and earlier sketches, and reads the rest.
package analyze

import (
	"context"
	"fmt"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// So many uniform rows put every share of a histogram within 1.1% of the rows, at 95%
// confidence. Under TABLESAMPLE, half as many put it within 1.5%.
const uniformRows = 1 << 14

// Job is one analysis.
type Job struct {
	Store   blobs.Store
	Table   *scan.Table
	Columns []int
	Sample  sql.TableSample // with a Fraction of 1 for every row
	Workers int
	Budget  *memory.Budget
}

// Outcome is the statistics of a job's columns, in their order.
type Outcome struct {
	Columns  []catalog.ColumnStatistics
	RowsRead int64
	Notes    []string
}

// Run analyses a table. A store that refuses the statistics gives a note, not an error.
func (j Job) Run(ctx context.Context) (*Outcome, error) {
	o := &Outcome{Columns: make([]catalog.ColumnStatistics, len(j.Columns))}
	wholes := make([]*whole, len(j.Columns)) // nil where the strata say all
	for i, col := range j.Columns {
		c, err := known(ctx, j.Table, col)
		if err != nil {
			return nil, err
		}
		values, complete, err := fromStrata(ctx, j.Table, c.Field)
		if err != nil {
			return nil, err
		}
		if complete || c.Nulls == c.Rows {
			setComplete(&c, values)
		} else {
			wholes[i] = &whole{sketch: newSketch(c.Type)}
		}
		o.Columns[i] = c
	}
	saver := &saver{store: j.Store, table: j.Table.Table}
	defer saver.close(ctx)
	if err := j.sketch(ctx, wholes, saver, o); err != nil {
		return nil, err
	}
	if err := j.summarise(ctx, wholes, o); err != nil {
		return nil, err
	}
	if err := saver.commit(ctx, o.Columns); ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		o.Notes = append(o.Notes, fmt.Sprintf("the statistics were not stored: %v", err))
	}
	return o, nil
}

func setComplete(c *catalog.ColumnStatistics, values []counted) {
	n := int64(len(values))
	c.Distinct, c.DistinctLow, c.DistinctHigh, c.Seen = n, n, n, c.Rows
	setValues(c, values, newSketch(c.Type))
}

// sketch adds each segment to wholes. It reads only those without a stored sketch of as large a share.
func (j Job) sketch(ctx context.Context, wholes []*whole, saver *saver, o *Outcome) error {
	selections, err := selectRows(ctx, j.Table, j.Sample)
	if err != nil {
		return err
	}
	account := j.Budget.Open("the sketches of its columns (name fewer with FOR COLUMNS)")
	defer account.Release()
	reused := 0
	for s, segment := range j.Table.Segments {
		stored := parts{}
		if file := j.Table.Statistics.Sketch(segment); file != nil {
			if stored, err = readParts(ctx, j.Store, file.Name); err != nil {
				stored, o.Notes = parts{}, append(o.Notes, fmt.Sprintf("segment %d was read again: %v", s+1, err))
			}
		}
		var wanted, fresh bool
		var entries int64
		for i, w := range wholes {
			if w == nil {
				continue
			}
			field := o.Columns[i].Field
			p, ok := stored[field.Name]
			if !ok || p.ends[0].Type != field.Type || p.asked < j.Sample.Fraction && p.rows < selections[s].rows {
				if p, err = selections[s].read(ctx, j.Table, j.Columns[i], j.Workers); err != nil {
					return err
				}
				stored[field.Name], fresh = p, true
			}
			w.add(p, segment.Rows)
			wanted, entries = true, entries+int64(len(p.entries)+len(w.entries))
			if err := account.Hold(entries * entryBytes); err != nil {
				return err
			}
		}
		if fresh {
			o.RowsRead += selections[s].rows
			saver.put(ctx, segment, stored)
		} else if wanted {
			reused++
		}
	}
	if reused > 0 {
		o.Notes = append(o.Notes, fmt.Sprintf("an earlier analysis had covered %d of %d segments", reused, len(j.Table.Segments)))
	}
	return nil
}

// summarise finishes the columns that were sketched. Where a sketch lacks some
// values, frequent values and histograms come from the uniform family: sampled
// blocks would misjudge any column that follows the order of the rows.
func (j Job) summarise(ctx context.Context, wholes []*whole, o *Outcome) (err error) {
	var uniform []scan.Piece
	for i, w := range wholes {
		c := &o.Columns[i]
		if w == nil {
			continue
		}
		if w.level == 0 && w.seen == c.Rows {
			values := make([]counted, len(w.entries))
			for k, e := range w.entries {
				values[k] = counted{e.value, e.rows}
			}
			setComplete(c, values)
			continue
		}
		if uniform == nil {
			rows := int64(uniformRows)
			if j.Sample.Fraction < 1 {
				rows /= 2
			}
			if uniform, err = Uniform(ctx, j.Table, rows); err != nil {
				return err
			}
			if j.Table.HasBase() && o.RowsRead < c.Rows {
				o.RowsRead = min(o.RowsRead+scan.Rows(uniform...), c.Rows)
			}
		}
		vector, err := j.Table.Collect(ctx, uniform, j.Columns[i])
		if err != nil {
			return err
		}
		values := tally(vector, func(int) int64 { return 1 })
		c.Seen = w.seen
		setDistinct(c, w, len(values))
		if setValues(c, values, w.sketch); c.Counted == c.Rows-c.Nulls {
			c.Distinct, c.DistinctLow, c.DistinctHigh = int64(len(values)), int64(len(values)), int64(len(values))
		}
	}
	return nil
}
