package colfile

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
)

// Verify reads every byte of the file again and decodes every block.
func (r *Reader) Verify(ctx context.Context) error {
	fresh := &Reader{object: r.object, name: r.name}
	if err := fresh.readFooter(ctx); err != nil {
		return err
	}
	return fresh.verifyChunks(ctx)
}

// verifyChunks goes in file order, and so also finds bytes that no chunk covers.
func (r *Reader) verifyChunks(ctx context.Context) error {
	type chunk struct {
		extent
		block, col, nulls int
	}
	var chunks []chunk
	for col := range r.footer.fields {
		x, err := r.index(ctx, col)
		if err != nil {
			return err
		}
		if _, err := r.dict(ctx, col); err != nil {
			return err
		}
		for block, at := range x.chunks {
			chunks = append(chunks, chunk{at, block, col, x.guideposts[block].Nulls})
		}
	}
	slices.SortFunc(chunks, func(a, b chunk) int { return cmp.Compare(a.offset, b.offset) })
	var v column.Vector // holds a dictionary while a stripe's blocks use it
	var end int64
	for _, c := range chunks {
		if c.offset != end {
			return r.corrupt("no block starts at offset %d", end)
		}
		if err := r.Read(ctx, c.block, c.col, &v); err != nil {
			return err
		}
		if bytes.Count(v.Nulls, []byte{1}) != c.nulls {
			return r.corrupt("block %d of column %q disagrees with its recorded least and greatest values", c.block, r.footer.fields[c.col].Name)
		}
		end = c.end()
	}
	if len(r.footer.dicts) > 0 && end != r.footer.dicts[0].offset {
		return r.corrupt("no block starts at offset %d", end)
	}
	return nil
}
