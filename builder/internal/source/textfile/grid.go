// Package textfile cuts delimited text and JSON into chunks of whole rows,
// and chunks into cells. It gives the cells no types and opens no files.
package textfile

import (
	"cmp"
	"fmt"
	"unicode/utf8"

	"github.com/glimpse/glimpse/builder/internal/source/cell"
)

// The limits sit far above real tables, and stop a file that is not one before
// it fills the memory.
const (
	MaxColumns    = 4096
	MaxFieldBytes = 16 << 20
	MaxRowBytes   = 64 << 20
)

// ErrTooManyColumns is for a table past MaxColumns.
var ErrTooManyColumns = fmt.Errorf("there are more columns than the limit of %d", MaxColumns)

// Layout is how one file spells its rows.
type Layout interface {
	// Split moves up to limit rows from the front of a chunk into a grid whose
	// first columns have the given names.
	Split(chunk *Chunk, names []string, limit int, into *Grid) error
	// wholeRows returns the length of the complete rows that data starts with.
	wholeRows(data []byte) int
	lineEnd() byte
}

// Grid is a run of rows as cells.
type Grid struct {
	Text    []byte // after a Split, it is the chunk's own
	Columns [][]cell.Span
	Rows    []Row
	Added   []string // names of the columns past those that were known
	Bad     []BadRow
	Blank   int // rows of nothing but delimiters
	Headers int // repetitions of the header
}

// Row is where a row came from.
type Row struct {
	Line     int64
	From, To uint32 // in the chunk
}

// BadRow is a row that cannot be read.
type BadRow struct {
	Line  int64
	Cause string
	Text  string
}

// Compare orders bad rows by line.
func (r BadRow) Compare(other BadRow) int { return cmp.Compare(r.Line, other.Line) }

// lineError is a fault that leaves the rest of the file unreadable.
type lineError struct {
	line  int64
	cause string
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %s", e.line, e.cause) }

// Reset empties the grid and gives it width columns.
func (g *Grid) Reset(width int) {
	columns := g.Columns[:cap(g.Columns)]
	for len(columns) < width {
		columns = append(columns, nil)
	}
	for i := range columns {
		columns[i] = columns[i][:0]
	}
	*g = Grid{Text: g.Text[:0], Columns: columns[:width], Rows: g.Rows[:0]}
}

// borrow makes a chunk the start of the grid's text, so that cells need no copies.
// The result gives it back, with any room that rewritten cells took after it.
func (g *Grid) borrow(chunk *Chunk) (giveBack func()) {
	g.Text = chunk.Data
	return func() { chunk.Data = g.Text[:len(chunk.Data)] }
}

// Value returns the text of a cell.
func (g *Grid) Value(c cell.Span) []byte { return g.Text[c.From:c.To] }

// Add copies a value into the grid's text and returns its cell.
func (g *Grid) Add(value []byte, kind cell.Kind) cell.Span {
	from := len(g.Text)
	g.Text = append(g.Text, value...)
	return cell.Span{From: uint32(from), To: uint32(len(g.Text)), Kind: kind}
}

var fieldTooLong = fmt.Sprintf("a field is longer than the limit of %d MiB", MaxFieldBytes>>20)

// encodingFault names the first byte of a row that is not UTF-8, or returns "".
func encodingFault(row []byte) string {
	for len(row) > 0 {
		r, size := utf8.DecodeRune(row)
		if r == utf8.RuneError && size == 1 {
			return fmt.Sprintf("byte 0x%02X is not valid UTF-8; name the file's encoding, as in --encoding windows-1252", row[0])
		}
		row = row[size:]
	}
	return ""
}
