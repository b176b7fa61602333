package scan

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// Run is rows [From, To) of a block that are next to each other in a stratum.
type Run struct {
	From, To int32
	Stratum  int32 // the caller's number for it
	Rank     int64 // of the first row within the stratum
}

// Count returns how many of some rows lie in the run. They never descend, and none lies before it.
func (r Run) Count(rows []int32) int {
	n := min(int(r.To-r.From), len(rows))
	if n < len(rows) && rows[n] < r.To { // a join has repeated some
		n = len(rows)
	}
	if n == 0 || rows[n-1] < r.To {
		return n
	}
	// A filter has taken some, at places that no branch could predict.
	before := 0
	for ; n > 1; n -= n / 2 {
		before += n / 2 & int((rows[before+n/2]-r.To)>>31)
	}
	return before - int((rows[before]-r.To)>>31)
}

// Piece is rows of one block: the unit of work.
type Piece struct {
	File    *File
	Block   int
	Segment int
	Runs    []Run
	// Picks, where set, are the only rows of the block to be decoded. The runs then count among those.
	Picks []int32
	// Thin, where set, keeps only some rows of the runs.
	Thin *Thinning
	// Stray says that the block was picked by chance, so caching it would serve no one.
	Stray bool
	// Vectors, where set, are the rows themselves, by table column, in place of File.
	Vectors []*column.Vector
}

// Rows returns the number of rows in the runs of some pieces.
func Rows(pieces ...Piece) (rows int64) {
	for i := range pieces {
		for _, run := range pieces[i].Runs {
			rows += int64(run.To - run.From)
		}
	}
	return rows
}

// cutter cuts ranges of files, given in file order, into pieces.
type cutter struct {
	pieces []Piece
	runs   []Run
	// The last piece's block is rows [start, end) of its file.
	start, end int64
}

func (c *cutter) add(file *File, segment int, from, to int64, stratum int32, rank int64) {
	for from < to {
		if last := len(c.pieces) - 1; last < 0 || c.pieces[last].File != file || from < c.start || from >= c.end {
			block := file.reader.BlockOf(from)
			start, rows := file.reader.BlockSpan(block)
			c.start, c.end = start, start+int64(rows)
			c.pieces = append(c.pieces, Piece{File: file, Block: block, Segment: segment})
		}
		piece := &c.pieces[len(c.pieces)-1]
		start, rows := from-c.start, min(to, c.end)-from
		if len(c.runs) == cap(c.runs) { // earlier pieces keep the old array
			c.runs = append(make([]Run, 0, 2*len(piece.Runs)+max(cap(c.runs), 16)), piece.Runs...)
		}
		c.runs = append(c.runs, Run{int32(start), int32(start + rows), stratum, rank})
		piece.Runs = c.runs[len(c.runs)-len(piece.Runs)-1:]
		from, rank = from+rows, rank+rows
	}
}

// Loader loads pieces for one goroutine.
type Loader struct {
	// Budget, where set, lends its scratch memory, and names the statement.
	Budget *memory.Budget

	columns []int
	long    bool // beside the cache, which it would flush
	spares  []spare
	rows    []int32
}

// spare holds a block that is not to be cached.
type spare struct {
	column.Vector
	of *cached[column.Vector]
}

// NewLoader returns a loader of these columns of a table, which will be given about this many
// rows. Only what is small beside the cache is cached, and only once a second statement
// wants it: filling fresh memory takes longer than decoding, which one statement never wins back.
func (t *Table) NewLoader(columns []int, rows int64) *Loader {
	return &Loader{columns: columns, long: rows*8*int64(len(columns)) > t.shelf.cache.limit/4}
}

// Load puts a piece's block into vectors, by table column, and returns its rows.
// Both are valid until the next call.
func (l *Loader) Load(ctx context.Context, piece *Piece, vectors []*column.Vector) (rows []int32, err error) {
	if piece.Thin != nil {
		l.rows = piece.Thin.pick(l.rows[:0], piece)
		if rows = l.rows; len(rows) == 0 {
			return nil, nil
		}
	} else {
		rows = l.runRows(piece.Runs)
	}
	for i, col := range l.columns {
		if piece.Vectors != nil {
			vectors[col] = piece.Vectors[col]
			continue
		}
		if vectors[col], err = l.block(ctx, piece, i); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// block returns the loader's column i of a piece's block.
func (l *Loader) block(ctx context.Context, piece *Piece, i int) (*column.Vector, error) {
	if piece.Picks != nil {
		return l.picked(ctx, piece, i)
	}
	file, col := piece.File, l.columns[i]
	slot := file.slot(piece.Block, col)
	if vector := slot.get(); vector != nil {
		return vector, nil
	}
	if l.long || piece.Stray || !slot.missedBefore(l.Budget.Statement()) {
		return l.uncached(ctx, piece, i, slot)
	}
	vector := new(column.Vector)
	if err := file.decode(ctx, piece.Block, col, vector); err != nil {
		return nil, err
	}
	if slot.fill(vector) {
		file.table.shelf.cache.admit(resident{slot: slot, owner: &file.lifetime, bytes: vector.Bytes(), dict: vector.Dict})
	}
	return vector, nil
}

func (l *Loader) uncached(ctx context.Context, piece *Piece, i int, slot *cached[column.Vector]) (*column.Vector, error) {
	if l.spares == nil {
		l.spares = make([]spare, len(l.columns))
	}
	s, col := &l.spares[i], l.columns[i]
	if s.of == slot {
		return &s.Vector, nil
	}
	_, rows := piece.File.reader.BlockSpan(piece.Block)
	memory.Reserve(l.Budget, &s.Vector, piece.File.table.Columns[col].Type, rows, true)
	s.of = nil
	if err := piece.File.decode(ctx, piece.Block, col, &s.Vector); err != nil {
		return nil, err
	}
	s.of = slot
	return &s.Vector, nil
}

func (l *Loader) runRows(runs []Run) []int32 {
	if len(runs) == 0 {
		return nil
	}
	first, last, count := runs[0].From, runs[len(runs)-1].To, int32(0)
	for _, run := range runs {
		count += run.To - run.From
	}
	if count == last-first {
		return expr.Rows(int(first), int(last))
	}
	const few = 8 // copied at once, of which the next run overwrites those too many
	l.rows = memory.Resize(l.Budget, l.rows, int(count)+few)
	all, rest := expr.Rows(0, int(last)+few), l.rows
	for _, run := range runs {
		if run.To-run.From <= few {
			*(*[few]int32)(rest) = [few]int32(all[run.From:])
		} else {
			copy(rest, all[run.From:run.To])
		}
		rest = rest[run.To-run.From:]
	}
	return l.rows[:count]
}
