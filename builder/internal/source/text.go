package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

const (
	sampleBytes   = 256 << 10
	textBatchRows = 16384
)

var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*["}]`)

// textStream is a file's content as UTF-8.
type textStream struct {
	io.Reader
	raw   *stream
	close func()
}

func (in *Input) openText(c *content) (*textStream, error) {
	t := &textStream{raw: c.stream(), close: func() {}}
	plain := bufio.NewReader(t.raw)
	magic, err := plain.Peek(4)
	if err != nil && err != io.EOF {
		return nil, err
	}
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		unzipped, err := gzip.NewReader(plain)
		if err != nil {
			return nil, fmt.Errorf("the gzip data is damaged: %w", err)
		}
		plain = bufio.NewReader(unpacking{unzipped, "gzip"})
	case string(magic) == "\x28\xb5\x2f\xfd" || string(magic) == "\x50\x2a\x4d\x18": // pzstd starts with a skippable frame
		unzipped, err := zstd.NewReader(plain, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		plain, t.close = bufio.NewReader(unpacking{unzipped, "zstd"}), unzipped.Close
	}
	t.Reader = transform.NewReader(plain, unicode.BOMOverride(in.encoding.NewDecoder()))
	return t, nil
}

// unpacking says in a decompressor's errors what was being read.
type unpacking struct {
	io.Reader
	name string
}

func (u unpacking) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != nil && err != io.EOF {
		err = fmt.Errorf("the %s data is damaged or cut short: %w", u.name, err)
	}
	return n, err
}

// sniffText finds a text file's layout, and returns its rows.
func (in *Input) sniffText(p *part, text io.Reader) (io.Reader, error) {
	// A wide table needs more bytes to show a few rows.
	var head []byte
	whole := false
	lines := func() int { return bytes.Count(head, []byte("\n")) + bytes.Count(head, []byte("\r")) }
	for size := sampleBytes; !whole && size <= textfile.MaxFieldBytes && lines() < 20; size *= 4 {
		var err error
		if head, err = textfile.Fill(text, head, size); err != nil {
			return nil, err
		}
		whole = len(head) < size
	}
	if first, _, _ := bytes.Cut(head, []byte("\n")); bytes.IndexByte(first, 0) >= 0 {
		return nil, errors.New("this is not a text file; save a workbook as CSV, unpack anything but gzip and zstd, or give --encoding utf-16le for UTF-16 without a byte-order mark")
	}
	if in.format == unknownFormat && jsonStart.Match(head) {
		p.format = jsonFormat
	}
	if p.format == jsonFormat {
		p.layout, p.header = textfile.JSONLines{}, textfile.Header{Line: 1}
		if bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) {
			return nil, errors.New("this is a JSON array, not JSON Lines; jq -c '.[]' puts each object on a line of its own")
		}
	} else {
		hints := textfile.Hints{Delimiter: in.delimiter, Likely: ',', HeaderLine: in.headerLine}
		if p.format == tsvFormat {
			hints.Likely = '\t'
		}
		var err error
		if p.layout, p.header, err = textfile.Sniff(head, whole, hints); err != nil {
			return nil, err
		}
	}
	return io.MultiReader(bytes.NewReader(head[p.header.Bytes:]), text), nil
}

func (in *Input) submitChunks(p *part, c *content, v visitor, submit func(*job) error) error {
	text, err := in.openText(c)
	if err != nil {
		return p.named(err)
	}
	defer text.close()
	if _, err := io.CopyN(io.Discard, text, int64(p.header.Bytes)); err != nil {
		return p.named(err)
	}
	columns := p.snapshot()
	cutter := textfile.NewCutter(text, p.layout, p.header.Line, in.chunkBytes)
	for {
		chunk := in.chunks.get()
		if err := cutter.Next(chunk); err == io.EOF {
			return nil
		} else if err != nil {
			return p.named(err)
		}
		done := p.before + text.raw.consumed()
		err := submit(&job{
			bytes: 8 * int64(len(chunk.Data)),
			run: func(_ context.Context, deliver func(func() error) error) error {
				defer in.chunks.put(chunk)
				return in.visitChunk(p, columns, chunk, v, deliver)
			},
			finish: func() { in.done.Store(done) },
		})
		if err != nil {
			return err
		}
	}
}

func (in *Input) visitChunk(p *part, columns []partColumn, chunk *textfile.Chunk, v visitor, deliver func(func() error) error) error {
	b := in.benches.get()
	defer in.benches.put(b)
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].name
	}
	for !chunk.Done() {
		// The rows before a fault go first: one of them may be an earlier fault.
		fault := p.layout.Split(chunk, names, in.batchRows(p, textBatchRows), &b.grid)
		if fault != nil && len(b.grid.Bad) == 0 {
			return p.named(fault)
		}
		if chunk.Last && chunk.Done() && p.format != jsonFormat {
			rejectTotal(columns, chunk, &b.grid)
		}
		step, err := v.text(p, columns, chunk, b)
		if err == nil {
			err = deliver(step)
		}
		if err != nil || fault != nil {
			return errors.Join(err, p.named(fault))
		}
	}
	return nil
}

// rejectTotal stops at a spreadsheet's row of totals, which would double every sum.
func rejectTotal(columns []partColumn, chunk *textfile.Chunk, g *textfile.Grid) {
	if at := g.TotalLabel(); at >= 0 && columns[at].forced != column.String {
		g.RejectLast(chunk, "the last row looks like a total of the others; remove it, or keep it with --type "+typeFlag(label(columns[at].name, at), column.String))
	}
}

// delimiter returns a delimited file's delimiter, or 0.
func (p *part) delimiter() byte {
	if layout, ok := p.layout.(*textfile.Delimited); ok {
		return layout.Delimiter
	}
	return 0
}
