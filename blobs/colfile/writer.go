package colfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/internal/codec"
)

const (
	// A stripe ends with the block that brings it to stripeBytes.
	stripeBytes = 8 << 20
	// A long Append is encoded stepRows at a time, to bound what is held.
	stepRows = 1 << 16
	// Fewer values than parallelValues take less time than waking a worker.
	parallelValues = 1 << 14
)

var errClosed = errors.New("the columnar file is already closed")

// encoders are shared, as a build has many writers open and few at work.
var encoders = sync.Pool{New: func() any { return new(codec.Encoder) }}

// Options shape a file. Zero values mean defaults.
type Options struct {
	BlockRows int // at most 1,048,576
	Workers   int // columns encoded at once
}

// Writer writes one file, whose bytes depend on the rows and BlockRows alone.
// It is not safe for concurrent use. After a failure every call fails.
type Writer struct {
	to      io.Writer
	footer  footer
	columns []columnWriter
	workers int
	written int64
	err     error

	// The open stripe is the first blocks of those that the columns hold.
	stripe struct{ blocks, bytes int }
}

// NewWriter returns a writer of these columns. It makes many small writes.
func NewWriter(w io.Writer, fields []column.Field, o Options) *Writer {
	writer := &Writer{
		to:      w,
		footer:  footer{blockRows: cmp.Or(o.BlockRows, DefaultBlockRows), fields: slices.Clone(fields)},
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
		writer.columns[i].init(field, writer.footer.blockRows)
	}
	return writer
}

// Rows returns the number of rows appended.
func (w *Writer) Rows() int64 { return w.footer.rows }

// Bytes returns the size of what is encoded so far: after Close, the file's.
func (w *Writer) Bytes() int64 { return w.written + int64(w.stripe.bytes) }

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
	for from := 0; from < rows && err == nil; from += stepRows {
		to := min(from+stepRows, rows)
		work := to - from
		if waiting := int(w.footer.rows % int64(w.footer.blockRows)); waiting+work >= w.footer.blockRows {
			work += waiting
		}
		w.footer.rows += int64(to - from)
		err = w.encode(work, func(col int, e *codec.Encoder) error {
			return w.columns[col].append(e, columns[col], from, to)
		})
	}
	return err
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
// the stripes that it filled.
func (w *Writer) encode(rows int, step func(col int, e *codec.Encoder) error) error {
	var next atomic.Int64
	work := func() {
		e := encoders.Get().(*codec.Encoder)
		defer encoders.Put(e)
		for col := int(next.Add(1)) - 1; col < len(w.columns); col = int(next.Add(1)) - 1 {
			w.columns[col].err = step(col, e)
		}
	}
	var others sync.WaitGroup
	for range min(w.workers, len(w.columns), rows*len(w.columns)/parallelValues) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
	for i := range w.columns {
		if err := w.columns[i].err; err != nil {
			return fmt.Errorf("column %q: %w", w.footer.fields[i].Name, err)
		}
	}
	return w.extendStripe()
}

func (w *Writer) extendStripe() error {
	for len(w.columns) > 0 && w.stripe.blocks < len(w.columns[0].lengths) {
		for i := range w.columns {
			w.stripe.bytes += w.columns[i].lengths[w.stripe.blocks]
		}
		if w.stripe.blocks++; w.stripe.bytes >= stripeBytes {
			if err := w.writeStripe(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) writeStripe() error {
	for i := range w.columns {
		c := &w.columns[i]
		done := 0
		for _, length := range c.lengths[:w.stripe.blocks] {
			at := extent{w.written + int64(done), int64(length)}
			seal(c.encoded[done:done+length], at.offset)
			c.index.chunks = append(c.index.chunks, at)
			done += length
		}
		if err := w.write(c.encoded[:done]); err != nil {
			return err
		}
		c.encoded, c.lengths = slices.Delete(c.encoded, 0, done), slices.Delete(c.lengths, 0, w.stripe.blocks)
	}
	w.stripe.blocks, w.stripe.bytes = 0, 0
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
			w.err, w.columns = errClosed, nil
			return nil
		}
	}
	return w.err
}

func (w *Writer) finish() error {
	err := w.encode(int(w.footer.rows%int64(w.footer.blockRows)), func(col int, e *codec.Encoder) error {
		w.columns[col].finish(e)
		return nil
	})
	if err != nil {
		return err
	}
	if err := w.writeStripe(); err != nil {
		return err
	}
	f, start := &w.footer, w.written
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
	trailer := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, format), uint32(at.length))
	if _, err := w.writeSection(trailer); err != nil {
		return err
	}
	return w.write([]byte(magic))
}
