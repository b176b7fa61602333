package colfile

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"runtime"
	"slices"
	"sync"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/internal/codec"
	"github.com/glimpse/glimpse/blobs/parallel"
)

const (
	// A stripe ends with the block that brings it to fullStripeBytes.
	fullStripeBytes = 8 << 20
	// Fewer values than parallelValues take less time than waking a worker.
	parallelValues = 1 << 14
)

var errClosed = errors.New("the columnar file is already closed")

// encoders are shared, as a build has many writers open and few at work.
var encoders = sync.Pool{New: func() any { return new(codec.Encoder) }}

// Options shape a file. Zero values mean defaults.
type Options struct {
	BlockRows int // the most rows in a block, up to 1,048,576
	Workers   int // columns encoded at once
}

// Writer writes one file, whose bytes depend on the rows and BlockRows alone.
// It is not safe for concurrent use. After a failure every call fails.
type Writer struct {
	to      io.Writer
	footer  footer
	columns []columnWriter
	coders  []*stringCoder // of the string columns
	workers int
	written int64
	err     error

	// The open block is what the columns have waiting.
	block struct {
		rows int
		text int64
	}
	// The open stripe is what the columns have encoded.
	stripeBytes int
}

// NewWriter returns a writer of these columns. It makes many small writes.
func NewWriter(w io.Writer, fields []column.Field, o Options) *Writer {
	writer := &Writer{
		to:      w,
		footer:  footer{blockRows: BlockRowsFor(len(fields), o.BlockRows), fields: slices.Clone(fields)},
		columns: make([]columnWriter, len(fields)),
		workers: cmp.Or(o.Workers, runtime.GOMAXPROCS(0)),
	}
	if o.BlockRows < 0 || o.BlockRows > maxBlockRows {
		writer.err = fmt.Errorf("a block cannot have %d rows: choose 1 to %d", o.BlockRows, maxBlockRows)
	}
	for i, field := range fields {
		if !field.Type.Valid() {
			writer.err = fmt.Errorf("column %q cannot be stored as %s", field.Name, field.Type)
		}
		c := &writer.columns[i]
		c.waiting.Type = field.Type
		if field.Type == column.String {
			c.strings = new(stringCoder)
			writer.coders = append(writer.coders, c.strings)
		}
	}
	for _, coder := range writer.coders {
		coder.memoBytes = allMemosBytes / int64(len(writer.coders))
	}
	shareDictBytes(writer.coders)
	return writer
}

// BlockRowsFor returns the most rows in a block of so many columns, given
// Options.BlockRows.
func BlockRowsFor(columns, wanted int) int {
	const fewest = 64
	return min(cmp.Or(wanted, DefaultBlockRows), max(fewest, maxBlockCells>>bits.Len(uint(max(1, columns)-1))))
}

// Rows returns the number of rows appended.
func (w *Writer) Rows() int64 { return w.footer.rows }

// Bytes returns the size of what is encoded so far: after Close, the file's.
func (w *Writer) Bytes() int64 { return w.written + int64(w.stripeBytes) }

// Append adds any number of rows, as one vector for each column. It keeps no
// reference to the rows.
func (w *Writer) Append(columns []*column.Vector) error {
	if w.err == nil {
		w.err = w.append(columns)
	}
	return w.err
}

func (w *Writer) append(columns []*column.Vector) error {
	rows, err := w.countRows(columns)
	for from := 0; from < rows && err == nil; {
		to, text := w.fill(columns, from, rows)
		work := to - from
		w.footer.rows, w.block.rows, w.block.text = w.footer.rows+int64(work), w.block.rows+work, text
		full := w.block.rows == w.footer.blockRows || text >= blockTextBytes
		if full {
			work = w.block.rows
		}
		err = w.encode(work, func(col int, e *codec.Encoder) error {
			part := columns[col].Slice(from, to)
			return w.columns[col].append(e, &part, full)
		})
		from = to
		if full {
			w.endBlock()
		}
	}
	return err
}

// fill returns where the rows end that the open block can take of [from, to), and its text then.
func (w *Writer) fill(columns []*column.Vector, from, to int) (end int, text int64) {
	textOf := func(from, to int) (bytes int64) {
		for _, v := range columns {
			if v.Type == column.String {
				bytes += textBytes(v, from, to)
			}
		}
		return bytes
	}
	to = min(to, from+w.footer.blockRows-w.block.rows)
	text = w.block.text + textOf(from, to)
	if text < blockTextBytes {
		return to, text
	}
	for end, text = from, w.block.text; text < blockTextBytes; end++ {
		text += textOf(end, end+1)
	}
	return end, text
}

func (w *Writer) endBlock() {
	w.footer.ends, w.footer.mostText = append(w.footer.ends, w.footer.rows), max(w.footer.mostText, w.block.text)
	w.block.rows, w.block.text = 0, 0
	shareDictBytes(w.coders)
}

func (w *Writer) countRows(columns []*column.Vector) (rows int, err error) {
	if len(columns) != len(w.columns) {
		return 0, fmt.Errorf("got %d columns for a file of %d", len(columns), len(w.columns))
	}
	for i, v := range columns {
		field := w.footer.fields[i]
		if v.Type != field.Type {
			return 0, fmt.Errorf("column %q is %s, but got %s values", field.Name, field.Type, v.Type)
		}
		if rows = columns[0].Len(); v.Len() != rows || len(v.Nulls) > 0 && len(v.Nulls) != rows {
			return 0, fmt.Errorf("column %q has %d values and %d NULL flags for %d rows", field.Name, v.Len(), len(v.Nulls), rows)
		}
	}
	return rows, nil
}

// encode runs a step of about this many rows for every column, and then writes
// the stripe if that filled it.
func (w *Writer) encode(rows int, step func(col int, e *codec.Encoder) error) error {
	team := make([]*codec.Encoder, max(1, min(w.workers, len(w.columns), rows*len(w.columns)/parallelValues)))
	for i := range team {
		team[i] = encoders.Get().(*codec.Encoder)
		if w.block.text <= pooledBytes {
			defer encoders.Put(team[i])
		}
	}
	err := parallel.Each(context.Background(), len(team), len(w.columns), func(worker, col int) error {
		if err := step(col, team[worker]); err != nil {
			return fmt.Errorf("column %q: %w", w.footer.fields[col].Name, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return w.extendStripe()
}

func (w *Writer) extendStripe() error {
	w.stripeBytes = 0
	for i := range w.columns {
		w.stripeBytes += len(w.columns[i].encoded)
	}
	if w.stripeBytes < fullStripeBytes {
		return nil
	}
	return w.writeStripe()
}

func (w *Writer) writeStripe() error {
	for i := range w.columns {
		c := &w.columns[i]
		done := 0
		for _, length := range c.lengths {
			at := extent{w.written + int64(done), int64(length)}
			seal(c.encoded[done:done+length], at.offset)
			c.index.chunks = append(c.index.chunks, at)
			done += length
		}
		if err := w.write(c.encoded); err != nil {
			return err
		}
		// Were each column to keep its largest buffer, all together could take many stripes.
		c.encoded, c.lengths = c.encoded[:0], c.lengths[:0]
		if cap(c.encoded) > 2*done {
			c.encoded = nil
		}
	}
	w.stripeBytes = 0
	return nil
}

// withChecksumRoom makes a payload a section that is yet to be sealed.
func withChecksumRoom(payload []byte) []byte { return append(payload, make([]byte, checksumBytes)...) }

func seal(section []byte, offset int64) {
	end := len(section) - checksumBytes
	binary.LittleEndian.PutUint64(section[end:], checksum(section[:end], offset))
}

func (w *Writer) write(data []byte) error {
	n, err := w.to.Write(data)
	w.written += int64(n)
	return err
}

func (w *Writer) writeSection(payload []byte) (extent, error) {
	section := withChecksumRoom(payload)
	at := extent{w.written, int64(len(section))}
	seal(section, at.offset)
	return at, w.write(section)
}

// Close finishes the file. It does not close the underlying writer.
func (w *Writer) Close() error {
	switch w.err {
	case errClosed:
		return nil
	case nil:
		if w.err = w.finish(); w.err == nil {
			w.err, w.columns, w.coders = errClosed, nil, nil
			return nil
		}
	}
	return w.err
}

func (w *Writer) finish() error {
	err := w.encode(w.block.rows, func(col int, e *codec.Encoder) error {
		w.columns[col].finish(e)
		return nil
	})
	if err != nil {
		return err
	}
	if err := w.writeStripe(); err != nil {
		return err
	}
	if w.block.rows > 0 {
		w.endBlock()
	}
	f, start := &w.footer, w.written
	if f.mostText <= longTextBytes {
		f.mostText, f.ends = 0, nil
	}
	f.dicts, f.indexes = make([]extent, len(f.fields)), make([]extent, len(f.fields))
	for i, field := range f.fields {
		c := &w.columns[i]
		if field.Type == column.String {
			if f.dicts[i], err = w.writeSection(c.strings.encodedDict); err != nil {
				return err
			}
		}
		if f.indexes[i], err = w.writeSection(c.index.encode(nil, field.Type)); err != nil {
			return err
		}
	}
	at, err := w.writeSection(f.encode(start))
	if err != nil {
		return err
	}
	trailer := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, f.format()), uint32(at.length))
	if _, err := w.writeSection(trailer); err != nil {
		return err
	}
	return w.write([]byte(magic))
}
