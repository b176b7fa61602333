package source

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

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
	maxWindow     = 2 << 30 // of zstd --long
)

var jsonStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(\[\s*)?\{\s*["}]`) })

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
		plain = bufio.NewReader(unpacking{c.ctx, unzipped, "gzip"})
	case string(magic) == "\x28\xb5\x2f\xfd" || string(magic) == "\x50\x2a\x4d\x18": // pzstd starts with a skippable frame
		unzipped, err := zstd.NewReader(plain, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(min(cmp.Or(in.windowBytes, maxWindow), maxWindow)))
		if err != nil {
			return nil, err
		}
		plain, t.close = bufio.NewReader(unpacking{c.ctx, unzipped, "zstd"}), unzipped.Close
	}
	t.Reader = transform.NewReader(plain, unicode.BOMOverride(in.encoding.NewDecoder()))
	return t, nil
}

// unpacking says in a decompressor's errors what was being read. It also watches
// the context, as one read of the file may unpack to gigabytes.
type unpacking struct {
	ctx context.Context
	io.Reader
	name string
}

func (u unpacking) Read(p []byte) (int, error) {
	switch n, err := u.Reader.Read(p); {
	case u.ctx.Err() != nil:
		return 0, u.ctx.Err()
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return n, errors.New("the zstd data takes more memory to unpack than there is; raise --memory, or pack it without --long")
	case err != nil && err != io.EOF:
		return n, fmt.Errorf("the %s data is damaged or cut short: %w", u.name, err)
	default:
		return n, err
	}
}

// sniffText finds a text file's layout, and returns its rows.
func (in *Input) sniffText(p *part, text io.Reader) (io.Reader, error) {
	// A wide table needs more bytes to show a few rows.
	var head []byte
	whole := false
	lines := func() int { return bytes.Count(head, []byte("\n")) + bytes.Count(head, []byte("\r")) }
	isJSON := func() bool {
		return len(head) > 0 && (p.format == jsonFormat || in.format == unknownFormat && jsonStart().Match(head))
	}
	for size := sampleBytes; !whole && size <= textfile.MaxFieldBytes && lines() < 20 && !isJSON(); size *= 4 {
		var err error
		if head, err = textfile.Fill(text, head, size); err != nil {
			return nil, err
		}
		whole = len(head) < size
	}
	if first, _, _ := bytes.Cut(head, []byte("\n")); bytes.IndexByte(first, 0) >= 0 {
		return nil, errors.New("this is not a text file; save a workbook as CSV, unpack anything but gzip and zstd, or give --encoding utf-16le for UTF-16 without a byte-order mark")
	}
	if isJSON() || p.format == jsonFormat {
		p.format, p.layout, p.header = jsonFormat, textfile.SniffJSON(head, in.objects), textfile.Header{Line: 1}
	} else {
		hints := in.hints
		hints.Likely = ','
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
	cutter := textfile.NewCutter(text, p.layout, p.header.Line, in.chunkBytes, in.rowBytes)
	for {
		chunk := in.chunks.get()
		if err := cutter.Next(chunk); err == io.EOF {
			in.chunks.put(chunk)
			return nil
		} else if err != nil {
			return p.named(err)
		}
		done := p.before + text.raw.consumed()
		err := submit(&job{
			bytes: 4*int64(len(chunk.Data)) + in.batchBytes(in.batchRows(p, textBatchRows)),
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
	defer func() { b.grid.Text = nil }() // it is the chunk's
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
