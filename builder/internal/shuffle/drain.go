package shuffle

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
)

// drain puts the partitions of one output in order.
type drain struct {
	*Shuffle
	emit    func([]*column.Vector) error
	columns []*column.Vector
	data    []byte
	starts  []int // of records in data
}

// Drain emits an output's rows in order, once. Different outputs may be drained
// concurrently, as far as memory allows. The vectors are valid only during the call.
func (s *Shuffle) Drain(ctx context.Context, out *Output, emit func([]*column.Vector) error) error {
	if err := s.draining.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.draining.Release(1)
	d := &drain{Shuffle: s, emit: emit, columns: rowset.Vectors(s.fields)}
	for p, from := range out.partitions {
		first := p << out.shift
		sort := d.sortInMemory
		if from.bytes > 2*s.partitionBytes {
			sort = d.fetchOneByOne
		}
		if err := sort(ctx, from, first, min(1<<out.shift, out.rows-first)); err != nil {
			return err
		}
		out.partitions[p] = partition{}
	}
	return nil
}

// eachRecord visits the records that lie end to end in data.
func eachRecord(data []byte, visit func(place, start, size int)) {
	for start := 0; start < len(data); {
		size := int(le.Uint32(data[start+4:]))
		visit(int(le.Uint32(data[start:])), start, size)
		start += size
	}
}

func (d *drain) sortInMemory(ctx context.Context, from partition, first, rows int) (err error) {
	if d.data, err = d.pages.read(d.data, from.pages...); err != nil {
		return err
	}
	starts := column.Resize(d.starts, rows)
	eachRecord(d.data, func(place, start, _ int) { starts[place-first] = start })
	d.starts = starts
	for batch := range slices.Chunk(starts, d.batchRows) {
		if err := d.emitBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// fetchOneByOne serves a partition whose rows are too long to hold together. It
// finds where each lies, and then reads a few at a time.
func (d *drain) fetchOneByOne(ctx context.Context, from partition, first, rows int) (err error) {
	records := make([]span, rows)
	for _, page := range from.pages {
		if d.data, err = d.pages.read(d.data, page); err != nil {
			return err
		}
		eachRecord(d.data, func(place, start, size int) { records[place-first] = page.part(start, size) })
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	for len(records) > 0 {
		d.starts = d.starts[:0]
		for size := 0; size < batchBytes && len(d.starts) < min(len(records), d.batchRows); {
			d.starts, size = append(d.starts, size), size+records[len(d.starts)].size
		}
		if d.data, err = d.pages.read(d.data, records[:len(d.starts)]...); err != nil {
			return err
		}
		if err := d.emitBatch(ctx, d.starts); err != nil {
			return err
		}
		records = records[len(d.starts):]
	}
	return nil
}

func (d *drain) emitBatch(ctx context.Context, starts []int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	d.format.decode(d.columns, d.data, starts)
	return d.emit(d.columns)
}
