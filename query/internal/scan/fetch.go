package scan

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/strata"
)

// A worker takes so many blocks of a column at a time, which lie together in the file.
const blocksPerTask = 64

// fetch reads some strata of one segment from its base rows, by the family's index.
type fetch struct {
	family  *Family
	segment int
	strata  []int32
	bounds  []Bound
}

// positions returns those of each stratum's rows, ascending.
func (f fetch) positions(ctx context.Context) ([][]int64, error) {
	table, part := f.family.Table, f.family.parts[f.segment]
	entry := table.Segments[f.segment].Families[f.family.Index].Index
	file, err := table.open(ctx, &entry.File)
	if err != nil {
		return nil, err
	}
	index := strata.NewIndex(f.family.Sizes[part.first:][:part.strata.reader.Rows()], entry.Largest)
	if fields := file.reader.Fields(); index.Words() != entry.File.Rows || len(fields) != 1 || fields[0].Type != column.Int {
		return nil, file.corrupt("it is not the index of its family's strata")
	}
	all := make([][]int64, len(f.strata))
	var block column.Vector
	var start int64 // of block
	for i, h := range f.strata {
		from, to := index.Span(int(h - part.first))
		words := make([]int64, 0, to-from)
		for at := from; at < to; at = from + int64(len(words)) {
			if at < start || at >= start+int64(len(block.Ints)) {
				number := file.reader.BlockOf(at)
				start, _ = file.reader.BlockSpan(number)
				if err := file.reader.Read(ctx, number, 0, &block); err != nil {
					return nil, err
				}
			}
			words = append(words, block.Ints[at-start:min(to-start, int64(len(block.Ints)))]...)
		}
		var sound bool
		if all[i], sound = index.Positions(int(h-part.first), words); !sound {
			return nil, file.corrupt("the positions of a stratum are out of order")
		}
	}
	return all, nil
}

// locate returns the strata's rows in the table's order, and the places among those of each stratum's.
func (f fetch) locate(ctx context.Context) (pieces []Piece, places [][]int32, _ error) {
	positions, err := f.positions(ctx)
	if err != nil {
		return nil, nil, err
	}
	file, err := f.family.Table.open(ctx, f.family.Table.base(f.segment))
	if err != nil {
		return nil, nil, err
	}
	// A counting sort by block leaves only a few rows to be sorted in each.
	ends := make([]int, file.reader.Blocks()+2)
	eachRow(file.reader, positions, func(block int, _ int64, _ int) { ends[block+2]++ })
	for block := 2; block < len(ends); block++ {
		ends[block] += ends[block-1]
	}
	rows := make([]int64, ends[len(ends)-1]) // the row in its block, and in the low half its stratum
	eachRow(file.reader, positions, func(block int, row int64, stratum int) {
		rows[ends[block+1]] = row<<32 | int64(stratum)
		ends[block+1]++
	})
	places = make([][]int32, len(positions))
	for i := range places {
		places[i] = make([]int32, 0, len(positions[i]))
	}
	picks, most := make([]int32, len(rows)), min(len(rows), file.reader.Blocks())
	pieces, runs := make([]Piece, 0, most), make([]Run, most)
	for block := range file.reader.Blocks() {
		from, to := ends[block], ends[block+1]
		slices.Sort(rows[from:to])
		for place := from; place < to; place++ {
			stratum := uint32(rows[place])
			picks[place], places[stratum] = int32(rows[place]>>32), append(places[stratum], int32(place))
		}
		if from < to {
			runs[len(pieces)].To = int32(to - from)
			pieces = append(pieces, Piece{File: file, Block: block, Segment: f.segment, Runs: runs[len(pieces):][:1], Picks: picks[from:to]})
		}
	}
	return pieces, places, nil
}

func eachRow(file *colfile.Reader, positions [][]int64, visit func(block int, row int64, stratum int)) {
	for stratum, own := range positions {
		block, start, rows := 0, int64(0), 0
		for _, position := range own {
			if position >= start+int64(rows) {
				block = file.BlockOf(position)
				start, rows = file.BlockSpan(block)
			}
			visit(block, position-start, stratum)
		}
	}
}

// inPlace returns pieces of the base file, in its order.
func (f fetch) inPlace(ctx context.Context) ([]Piece, error) {
	pieces, _, err := f.locate(ctx)
	if err != nil {
		return nil, err
	}
	return Prune(ctx, pieces, f.bounds)
}

// gathered returns the strata one after another. A stratum's rows are spread over most blocks, so each
// of its columns is decoded into one vector, which the cache keeps as it would a block of a sample.
// That is so unless the rows of all segments are large beside the cache, or the bounds rule out most blocks.
func (f fetch) gathered(ctx context.Context, columns []int, allRows int64, workers int) ([]Piece, error) {
	table := f.family.Table
	file, err := table.open(ctx, table.base(f.segment))
	if err != nil {
		return nil, err
	}
	rowBytes := file.reader.BlockBytes() / min(file.reader.Rows(), int64(file.reader.BlockRows()))
	inPlace := !table.IsSynopsis() // whose looked-up columns are in no block
	if inPlace && allRows*rowBytes > table.shelf.cache.limit/4 {
		return f.inPlace(ctx)
	}
	vectors := make([][]*column.Vector, len(f.strata))
	var lacking []int
	for i, h := range f.strata {
		vectors[i] = make([]*column.Vector, len(table.Columns))
		for _, col := range columns {
			if vectors[i][col] = f.recall(h, col); vectors[i][col] == nil && !slices.Contains(lacking, col) {
				lacking = append(lacking, col)
			}
		}
	}
	if len(lacking) > 0 {
		located, places, err := f.locate(ctx)
		if err != nil {
			return nil, err
		}
		if kept, err := Prune(ctx, located, f.bounds); err != nil || inPlace && 2*len(kept) < len(located) {
			return kept, err
		}
		for _, col := range lacking {
			all, rows, err := f.values(ctx, located, col, workers)
			if err != nil {
				return nil, err
			}
			for i, h := range f.strata {
				vectors[i][col] = new(column.Vector)
				vectors[i][col].Gather(all, rows(h, places[i]))
				f.keep(h, col, vectors[i][col])
			}
		}
	}
	var pieces []Piece
	for i, h := range f.strata {
		pieces = appendInBlocks(pieces, f.segment, vectors[i], int(f.family.Sizes[h]))
	}
	return pieces, nil
}

// values returns a column, and how to find a stratum's rows in it from their places among the located ones.
func (f fetch) values(ctx context.Context, located []Piece, col, workers int) (_ *column.Vector, rows func(stratum int32, places []int32) []int32, _ error) {
	table, field := f.family.Table, f.family.Table.Columns[col]
	if member := f.family.memberOf(col); member >= 0 {
		keys, err := f.family.Column(ctx, catalog.StratumKey(member), field.Type)
		return keys, func(stratum int32, places []int32) []int32 { return slices.Repeat([]int32{stratum}, len(places)) }, err
	}
	tasks := slices.Collect(slices.Chunk(located, blocksPerTask))
	parts := make([]*column.Vector, len(tasks))
	err := parallel.Each(ctx, workers, len(tasks), func(_, i int) (err error) {
		parts[i], err = table.Collect(ctx, tasks[i], col)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	all := &column.Vector{Type: field.Type}
	Reserve(all, int(Rows(located...)))
	for _, part := range parts {
		all.AppendRows(part, expr.Rows(0, part.Len()))
	}
	return all, func(_ int32, places []int32) []int32 { return places }, nil
}

// stratumColumn names a column of all rows of a stratum in the cache.
type stratumColumn struct {
	family, segment, col int
	stratum              int32 // within the segment
}

type keptColumn = remembered[stratumColumn, column.Vector]

func (f fetch) key(stratum int32, col int) stratumColumn {
	return stratumColumn{f.family.Index, f.segment, col, stratum - f.family.parts[f.segment].first}
}

func (f fetch) recall(stratum int32, col int) *column.Vector {
	if slot, ok := f.family.Table.derived.Load(f.key(stratum, col)); ok {
		return slot.(*keptColumn).get()
	}
	return nil
}

func (f fetch) keep(stratum int32, col int, values *column.Vector) {
	table := f.family.Table
	slot := &keptColumn{table: table, key: f.key(stratum, col)}
	slot.fill(values)
	if _, lost := table.derived.LoadOrStore(slot.key, slot); !lost {
		table.shelf.cache.admit(resident{slot: slot, owner: &table.lifetime, bytes: values.Bytes(), dict: values.Dict})
	}
}

// appendInBlocks adds rows in memory to some pieces, no more than a block at a time.
func appendInBlocks(pieces []Piece, segment int, vectors []*column.Vector, rows int) []Piece {
	for from := 0; from < rows; from += colfile.DefaultBlockRows {
		to, block := min(from+colfile.DefaultBlockRows, rows), make([]*column.Vector, len(vectors))
		for col, vector := range vectors {
			if vector != nil {
				block[col] = new(vector.Slice(from, to))
			}
		}
		pieces = append(pieces, Piece{Segment: segment, Runs: []Run{{To: int32(to - from)}}, Vectors: block})
	}
	return pieces
}

// picked returns the loader's column i of a piece's Picks.
func (l *Loader) picked(ctx context.Context, piece *Piece, i int) (*column.Vector, error) {
	if l.spares == nil {
		l.spares = make([]spare, len(l.columns))
	}
	file, col, into := piece.File, l.columns[i], &l.spares[i].Vector
	l.spares[i].of = nil
	want := file.table.Columns[col].Type
	if file.columns[col] < 0 {
		into.FillNulls(want, len(piece.Picks))
		return into, nil
	}
	if block := file.slot(piece.Block, col).get(); block != nil {
		into.Gather(block, piece.Picks)
		return into, nil
	}
	if err := file.reader.Pick(ctx, piece.Block, file.columns[col], piece.Picks, into); err != nil {
		return nil, err
	}
	return into, file.widen(into, want)
}
