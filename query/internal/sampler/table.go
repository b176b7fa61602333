package sampler

import (
	"context"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/selector"
)

// table is the rows that TABLESAMPLE has picked. It is read in one look, and cannot grow.
type table struct {
	*family
	picked *scan.TableSample
}

// NewTable returns the sampler of the driver's table sample. The request's cover is that of the uniform family.
func NewTable(r Request, picked *scan.TableSample) Sampler {
	f := newFamily(r)
	f.unitRows, f.sample.Populated, f.sample.Fixed, f.sample.Sizes = picked.UnitRows, false, true, 2
	f.sample.UnitRows *= float64(picked.UnitRows)
	return table{f, picked}
}

func (t table) Start(ctx context.Context) error {
	t.setSpans()
	t.design.Draws, t.design.SliceOf = t.picked.Draws, make([]int32, len(t.picked.Draws))
	t.clear()
	lanes, err := t.scan(ctx, t.picked.Pieces, (*reader).addSample)
	if err != nil {
		return err
	}
	all := &t.sample.Slices[0]
	all.Read, all.Changed, t.sample.RowsRead = t.picked.Rows, true, t.picked.Rows
	t.expose(all, expr.Rows(0, len(t.picked.Draws)))
	return t.commit(lanes)
}

func (t table) Reading(int) selector.Reading {
	rows := t.picked.Rows
	return selector.Reading{Observation: selector.Observation{Read: rows, Stored: rows, Size: t.sample.Slices[0].Size}, Rows: rows, StoredRows: rows}
}

func (t table) Plan([]int64) Step { return Step{} }
