package lookup

import (
	"context"
	"sync/atomic"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/query/expression"
)

// A block's columns are read at about the same time, so the partners of this many blocks are kept.
const recentBlocks = 64

// joined supplies the looked-up columns of some base rows.
type joined struct {
	*Dimensions
	rows   *rowset.Set
	recent [][recentBlocks]atomic.Pointer[blockPartners] // by lookup
}

type blockPartners struct {
	start int64
	rows  []int32
}

// Join has the last fields of some base rows, which are the looked-up ones, read from the dimensions.
func (all *Dimensions) Join(rows *rowset.Set) {
	rows.Supply(len(all.columns), &joined{all, rows, make([][recentBlocks]atomic.Pointer[blockPartners], len(all.each))})
}

func (j *joined) partners(ctx context.Context, block rowset.Block, lookup int) (rows []int32, err error) {
	d, kept := j.each[lookup], &j.recent[lookup][block.Start/int64(j.rows.Blocks[0].Rows)%recentBlocks]
	if known := kept.Load(); known != nil && known.start == block.Start {
		return known.rows, nil
	}
	if d.parent < 0 {
		rows, err = d.partners(ctx, nil, j.rows, block)
	} else {
		rows, err = j.followed(ctx, block, d)
	}
	if err == nil {
		kept.Store(&blockPartners{block.Start, rows})
	}
	return rows, err
}

func (j *joined) followed(ctx context.Context, block rowset.Block, d *dimension) ([]int32, error) {
	parents, err := j.partners(ctx, block, d.parent)
	rows := make([]int32, len(parents))
	for i, parent := range parents {
		if rows[i] = -1; parent >= 0 {
			rows[i] = d.ofParent[parent]
		}
	}
	return rows, err
}

func (j *joined) Read(ctx context.Context, block rowset.Block, col int, into *column.Vector) error {
	rows, err := j.partners(ctx, block, j.columns[col].lookup)
	if err == nil {
		expression.Partners(into, j.columns[col].values, rows)
	}
	return err
}

// Describe allows for a row without a partner, which only reading would rule out.
func (j *joined) Describe(col int) colfile.Guidepost {
	bounds := j.columns[col].bounds
	bounds.Nulls++
	return bounds
}
