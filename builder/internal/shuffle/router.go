package shuffle

import (
	"cmp"
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
)

// router is one worker's share of the routing: a page for each partition.
type router struct {
	*Shuffle
	outputs []*Output
	open    [][][]byte // by output and partition

	columns         []*column.Vector
	rows            []int32
	records, record []byte
}

func newRouter(s *Shuffle, outputs []*Output) *router {
	r := &router{Shuffle: s, outputs: outputs, columns: rowset.Vectors(s.fields)}
	for _, out := range outputs {
		r.open = append(r.open, make([][]byte, len(out.partitions)))
	}
	return r
}

func (r *router) route(ctx context.Context, set *rowset.Set, b int) error {
	if !slices.ContainsFunc(r.outputs, func(out *Output) bool { return out.starts[b] < out.starts[b+1] }) {
		return nil
	}
	if err := set.ReadBlock(ctx, set.Blocks[b], r.columns); err != nil {
		return err
	}
	unshared := r.format.unshared(r.columns)
	for o, out := range r.outputs {
		for picks := range slices.Chunk(out.picks[out.starts[b]:out.starts[b+1]], r.batchRows) {
			if err := r.send(ctx, out, r.open[o], picks, unshared); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *router) send(ctx context.Context, out *Output, open [][]byte, picks []pick, unshared []int) (err error) {
	r.rows = r.rows[:0]
	for _, pick := range picks {
		r.rows = append(r.rows, pick.row)
	}
	r.records = r.format.encode(r.records, r.columns, r.rows)
	width := r.format.width
	for i, pick := range picks {
		record := r.records[i*width:][:width]
		if len(unshared) > 0 {
			r.record = r.format.inline(append(r.record[:0], record...), r.columns, unshared, pick.row)
			record = r.record
		}
		le.PutUint32(record, pick.place)
		le.PutUint32(record[4:], uint32(len(record)))
		p := pick.place >> out.shift
		if len(record) > r.pageBytes { // it is a page by itself
			if _, err := r.pages.add(&out.partitions[p], record, borrowed); err != nil || ctx.Err() != nil {
				return cmp.Or(err, ctx.Err())
			}
			continue
		}
		page := open[p]
		if len(page)+len(record) > cap(page) {
			if len(page) > 0 {
				if page, err = r.pages.add(&out.partitions[p], page, given); err != nil {
					return err
				}
			}
			if page == nil {
				page = make([]byte, 0, min(r.pageBytes, out.rows*len(record)))
			}
		}
		open[p] = append(page, record...)
	}
	return ctx.Err()
}

func (r *router) flush() error {
	for o, out := range r.outputs {
		for p, page := range r.open[o] {
			if len(page) == 0 {
				continue
			}
			if _, err := r.pages.add(&out.partitions[p], page, given); err != nil {
				return err
			}
		}
	}
	return nil
}
