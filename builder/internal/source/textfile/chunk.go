package textfile

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

// Chunk is a run of whole rows that can be split without the rest of its file.
type Chunk struct {
	Data []byte
	Last bool // of its file

	at        int
	line      int64 // of Data[at]
	checked   bool
	validUTF8 bool
}

// Done reports whether every row has been split off.
func (c *Chunk) Done() bool { return c.at == len(c.Data) }

// Text returns a row as it was written, without its line break.
func (c *Chunk) Text(row Row) string {
	return string(bytes.TrimRight(c.Data[row.From:row.To], "\r\n"))
}

// fault returns why a row's bytes cannot be read, or "".
func (c *Chunk) fault(row []byte) string {
	if !c.checked {
		c.checked, c.validUTF8 = true, utf8.Valid(c.Data)
	}
	if c.validUTF8 {
		return ""
	}
	return encodingFault(row)
}

// Cutter cuts a stream into chunks. Where the cuts fall depends on the content alone.
type Cutter struct {
	from   io.Reader
	layout Layout
	size   int
	maxRow int
	rest   []byte
	line   int64
	ended  bool
}

// NewCutter makes chunks of about size bytes from rows that start on the given line.
func NewCutter(from io.Reader, layout Layout, line int64, size, maxRow int) *Cutter {
	return &Cutter{from: from, layout: layout, line: line, size: size, maxRow: maxRow}
}

// Next fills a chunk, reusing its memory, or returns io.EOF.
func (c *Cutter) Next(chunk *Chunk) error {
	if c.ended {
		return io.EOF
	}
	data := append(chunk.Data[:0], c.rest...)
	whole := 0
	for size := len(data) + c.size; whole == 0 && !c.ended; size = min(size+size/2+1, c.maxRow+1) {
		if len(data) > c.maxRow {
			return c.tooLong()
		}
		var err error
		if data, err = Fill(c.from, data, size); err != nil {
			return err
		}
		if c.ended = len(data) < size; c.ended {
			whole = len(data)
		} else {
			// Holding a row back means that the Last chunk has the last row.
			whole = c.layout.wholeRows(bytes.TrimRight(data, "\r\n"))
		}
	}
	c.rest = append(c.rest[:0], data[whole:]...)
	*chunk = Chunk{Data: data[:whole], Last: c.ended, line: c.line}
	c.line += int64(bytes.Count(chunk.Data, []byte{c.layout.lineEnd()}))
	return nil
}

func (c *Cutter) tooLong() error {
	cause := fmt.Sprintf("the row is longer than the limit of %d MiB; look for a quote that is never closed", c.maxRow>>20)
	if c.maxRow < MaxRowBytes {
		cause += ", or raise --memory"
	}
	return &lineError{c.line, cause}
}

// Fill reads until data has size bytes or the stream ends. Unlike io.ReadFull,
// it tells the end of a stream from a compressed one that was cut short.
func Fill(from io.Reader, data []byte, size int) ([]byte, error) {
	data = slices.Grow(data, size-len(data))
	for len(data) < size {
		n, err := from.Read(data[len(data):size])
		data = data[:len(data)+n]
		if err == io.EOF {
			break
		}
		if err != nil {
			return nil, err
		}
	}
	return data, nil
}
