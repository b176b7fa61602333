// Package shuffle copies chosen rows of a row set into several outputs, each in
// its own order, with one pass over the rows and bounded memory. It does not know
// why a row was chosen.
package shuffle

import (
	"context"
	"math/bits"

	"golang.org/x/sync/semaphore"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/builder/internal/rowset"
)

const (
	// Larger partitions would be put in order outside the processor's caches.
	maxPartitionBytes = 8 << 20
	minPartitionBytes = 4 << 10
	minPartitionRows  = 64
	maxPageBytes      = 64 << 10
	minPageBytes      = 1 << 10
	// So many records stay in the cache while their columns are copied.
	maxBatchRows = 1024
	batchBytes   = 1 << 20
	// A worker that reads or writes blocks holds about this many copies of one.
	blockCopies = 4
	// Any process has this much for its workers, however little memory it is given.
	leastWorkBytes = 32 << 20
	// The context is asked after so many chosen rows.
	picksPerCheck = 1 << 16
)

// Output is a list of chosen rows. Route indexes it by the block that holds them.
type Output struct {
	set       *rowset.Set
	positions []int64
	starts    []int // for each block, its first entry of picks
	picks     []pick

	rows       int
	shift      int // a partition has 1<<shift rows
	partitions []partition
}

const pickBytes = 8

type pick struct {
	row   int32 // in its block
	place uint32
}

// NewOutput chooses the rows at these positions, which must not change, in this order.
func NewOutput(set *rowset.Set, positions []int64) *Output {
	return &Output{set: set, positions: positions, rows: len(positions)}
}

// index turns the positions into picks, by a counting sort.
func (o *Output) index(ctx context.Context) error {
	o.starts, o.picks = make([]int, len(o.set.Blocks)+2), make([]pick, o.rows)
	blocks := newLocator(o.set)
	for place, position := range o.positions {
		if place%picksPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		o.starts[blocks.find(position)+2]++
	}
	for b := 2; b < len(o.starts); b++ {
		o.starts[b] += o.starts[b-1]
	}
	for place, position := range o.positions {
		if place%picksPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		b := blocks.find(position)
		o.picks[o.starts[b+1]] = pick{int32(position - blocks.starts[b]), uint32(place)}
		o.starts[b+1]++
	}
	o.positions = nil
	return nil
}

// Rows returns the number of chosen rows.
func (o *Output) Rows() int { return o.rows }

// locator finds the block that holds a position without a search.
type locator struct {
	starts []int64
	shift  int
	first  []int32 // the block that holds position i<<shift
}

func newLocator(set *rowset.Set) *locator {
	l := &locator{shift: bits.Len64(uint64(set.Rows / int64(2*len(set.Blocks)+1)))}
	for b, block := range set.Blocks {
		l.starts = append(l.starts, block.Start)
		for int64(len(l.first))<<l.shift < block.Start+int64(block.Rows) {
			l.first = append(l.first, int32(b))
		}
	}
	l.starts = append(l.starts, set.Rows)
	return l
}

func (l *locator) find(position int64) int {
	b := int(l.first[position>>l.shift])
	for position >= l.starts[b+1] {
		b++
	}
	return b
}

// Options bounds what a Shuffle uses. None of it changes the outputs.
type Options struct {
	MemoryBytes int64
	Workers     int
	TempDir     string
	TextBytes   int            // of a typical row's strings
	Progress    func(rows int) // called, concurrently, as rows are passed
}

// Shuffle holds the chosen rows between routing and draining.
type Shuffle struct {
	fields         []column.Field
	format         *format
	pages          pages
	pageBytes      int
	partitionBytes int // that of typical rows has at most
	batchRows      int
	draining       *semaphore.Weighted
}

// Route reads the set, which must have rows, once and sorts the chosen rows into partitions.
func Route(ctx context.Context, set *rowset.Set, outputs []*Output, o Options) (*Shuffle, error) {
	format, err := newFormat(ctx, set)
	if err != nil {
		return nil, err
	}
	// Where blocks are large beside the memory, fewer workers hold them.
	workers := int(min(int64(o.Workers), 1+max(o.MemoryBytes, leastWorkBytes)/2/(blockCopies*set.BlockBytes+1)))
	if err := parallel.Each(ctx, o.Workers, len(outputs), func(_, i int) error { return outputs[i].index(ctx) }); err != nil {
		return nil, err
	}
	// The collector lets the heap grow to twice what is held, so only half the
	// memory is shared out: among the picks, the full pages and the workers.
	room := o.MemoryBytes * 3 / 8
	for _, out := range outputs {
		room -= int64(out.rows) * pickBytes
	}
	perWorker := o.MemoryBytes / 8 / int64(workers)
	s := &Shuffle{
		fields: set.Fields, format: format, pages: pages{dir: o.TempDir, room: room},
		partitionBytes: int(min(max(perWorker, minPartitionBytes), maxPartitionBytes)),
		batchRows:      min(maxBatchRows, 1+batchBytes/format.width),
		draining:       semaphore.NewWeighted(int64(workers)),
	}
	rows := max(minPartitionRows, s.partitionBytes/(format.width+o.TextBytes))
	partitions := 1
	for _, out := range outputs {
		out.shift = bits.Len(uint(rows)) - 1
		out.partitions = make([]partition, (out.rows+1<<out.shift-1)>>out.shift)
		partitions += len(out.partitions)
	}
	s.pageBytes = int(min(max(perWorker/int64(partitions), minPageBytes), maxPageBytes))

	routers := make([]*router, min(workers, len(set.Blocks)))
	for w := range routers {
		routers[w] = newRouter(s, outputs)
	}
	err = parallel.Each(ctx, workers, len(set.Blocks), func(w, b int) error {
		defer o.Progress(set.Blocks[b].Rows)
		return routers[w].route(ctx, set, b)
	})
	if err == nil {
		err = parallel.Each(ctx, workers, len(routers), func(_, w int) error { return routers[w].flush() })
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	for _, out := range outputs {
		out.starts, out.picks = nil, nil
	}
	return s, nil
}

// Close removes what was spilled.
func (s *Shuffle) Close() { s.pages.close() }
