package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/glimpse/glimpse/builder/internal/source/cell"
)

// Delimited is the layout of a CSV or TSV file.
type Delimited struct {
	Delimiter byte
	newline   byte
	quote     byte // or 0, as escape may be
	escape    byte
	null      string
	unsure    bool     // whether a quote is one or is text
	padded    bool     // spaces follow each delimiter
	header    []string // as written, to know it again further down
	required  int      // fields that a row must have: up to the last named one
}

func (d *Delimited) lineEnd() byte { return d.newline }

// wholeRows hops from quote to quote, by the rules of scanRow.
func (d *Delimited) wholeRows(data []byte) int {
	if d.escapesBare() {
		end := bytes.LastIndexByte(data, d.newline)
		for end >= 0 && d.isEscaped(data[:end]) {
			end = bytes.LastIndexByte(data[:end], d.newline)
		}
		return end + 1
	}
	whole, unquotedFrom := 0, 0
	for at := 0; ; {
		next := -1
		if d.quote != 0 {
			next = bytes.IndexByte(data[at:], d.quote)
		}
		quote := at + next
		if next < 0 {
			quote = len(data)
		} else if !d.startsField(data, quote) {
			at = quote + 1
			continue
		}
		if end := bytes.LastIndexByte(data[unquotedFrom:quote], d.newline); end >= 0 {
			whole = unquotedFrom + end + 1
		}
		if next < 0 {
			return whole
		}
		closing, _ := d.closingQuote(data, quote+1)
		if closing < 0 {
			return whole
		}
		at, unquotedFrom = closing+1, closing+1
	}
}

func (d *Delimited) startsField(data []byte, at int) bool {
	for at > 0 && data[at-1] == ' ' && d.Delimiter != ' ' {
		at--
	}
	return at == 0 || data[at-1] == d.Delimiter || data[at-1] == d.newline
}

// record is one scanned row.
type record struct {
	fields   []cell.Span
	end      int // past its line break
	breaks   int // line breaks inside quotes
	unclosed bool
	stray    bool // text follows a closing quote
}

// scanRow reads the row at data[at:]. g.Text starts with data; fields with
// inner quotes or escapes are rewritten after it.
func (d *Delimited) scanRow(data []byte, at int, g *Grid, r *record) {
	fields := r.fields[:0]
	*r = record{}
	delimiter, newline, escapes := d.Delimiter, d.newline, d.escapesBare()
	isPlain := !escapes && d.null == ""
	for {
		from := at
		for at < len(data) && data[at] == ' ' && delimiter != ' ' {
			at++
		}
		if d.padded {
			from = at
		}
		quoted := at < len(data) && data[at] == d.quote && d.quote != 0
		var field cell.Span
		if quoted {
			field, at = d.scanQuoted(data, at+1, g, r)
			from = at
		}
		at = indexEither(data, at, delimiter, newline)
		for escapes && at < len(data) && d.isEscaped(data[:at]) {
			r.breaks += bytes.Count(data[at:at+1], []byte{newline})
			at = indexEither(data, at+1, delimiter, newline)
		}
		to, last := at, at == len(data) || data[at] == newline
		for last && to > from && data[to-1] == '\r' {
			to--
		}
		switch {
		case to == from:
		case quoted:
			r.stray = r.stray || len(bytes.TrimSpace(data[from:to])) > 0
		case isPlain:
			field = cell.Span{From: uint32(from), To: uint32(to), Kind: cell.Bare}
		default:
			field = d.field(data, from, to, escapes && bytes.IndexByte(data[from:to], d.escape) >= 0, g)
		}
		// Past the limit, only a field with something in it can matter.
		if len(fields) <= MaxColumns {
			fields = append(fields, field)
		} else if field.Kind != cell.Null {
			fields[MaxColumns] = field
		}
		if at++; last {
			r.fields, r.end = fields, min(at, len(data))
			return
		}
	}
}

// indexEither returns the next place of either byte, or the end. It tests eight
// bytes at once, as a loop over each mispredicts at the end of every field.
func indexEither(data []byte, at int, a, b byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		x, y := word^ones*uint64(a), word^ones*uint64(b)
		if zeros := ((x-ones)&^x | (y-ones)&^y) & highs; zeros != 0 {
			return at + bits.TrailingZeros64(zeros)/8
		}
	}
	for at < len(data) && data[at] != a && data[at] != b {
		at++
	}
	return at
}

func (d *Delimited) scanQuoted(data []byte, from int, g *Grid, r *record) (field cell.Span, end int) {
	closing, inner := d.closingQuote(data, from)
	if closing < 0 {
		r.unclosed = true
		return cell.Span{}, len(data)
	}
	value := data[from:closing]
	r.breaks += bytes.Count(value, []byte{d.newline})
	return d.field(data, from, closing, inner || d.escape != 0 && bytes.IndexByte(value, d.escape) >= 0, g), closing + 1
}

const quoteAdvice = `double any quote inside a quoted field (""), or give --escape '\' or --quote none`

// Split implements Layout.
func (d *Delimited) Split(chunk *Chunk, names []string, limit int, g *Grid) error {
	g.Reset(len(names))
	defer g.borrow(chunk)()
	data := chunk.Data
	if chunk.Last {
		data = bytes.TrimRight(data, "\r\n")
	}
	var r record
	for chunk.at < len(data) && len(g.Rows)+len(g.Bad) < limit {
		d.scanRow(data, chunk.at, g, &r)
		row := Row{Line: chunk.line, From: uint32(chunk.at), To: uint32(r.end)}
		chunk.at, chunk.line = r.end, chunk.line+int64(r.breaks)+1
		// Skipping such a row would take an unknown number of good ones with it.
		if r.unclosed || r.stray && r.breaks > 0 {
			return &lineError{row.Line, `a quote opens a field and is not closed at its end; close it, and ` + quoteAdvice}
		}
		if r.breaks > 0 && d.unsure && d.couldBeRows(data[row.From:row.To], len(names)) {
			return &lineError{row.Line, fmt.Sprintf(`these %d lines are one row if their quotes enclose a field, and a row each if the quotes are text; give --quote '"' or --quote none`, r.breaks+1)}
		}
		if len(names) > 1 && isBlank(g, r.fields) {
			g.Blank += min(len(r.fields)-1, 1)
			continue
		}
		if d.repeatsHeader(g, r.fields) {
			g.Headers++
			continue
		}
		cause := chunk.fault(data[row.From:row.To])
		if cause == "" && (r.stray || len(r.fields) != len(names) || row.To-row.From > MaxFieldBytes) {
			cause = d.shapeFault(g, &r, len(names))
		}
		if cause != "" {
			g.Bad = append(g.Bad, BadRow{row.Line, cause, chunk.Text(row)})
			continue
		}
		for len(r.fields) < len(names) {
			r.fields = append(r.fields, cell.Span{})
		}
		for i := range g.Columns {
			g.Columns[i] = append(g.Columns[i], r.fields[i])
		}
		g.Rows = append(g.Rows, row)
	}
	if chunk.at >= len(data) {
		chunk.at = len(chunk.Data)
	}
	return nil
}

func isBlank(g *Grid, fields []cell.Span) bool {
	for _, field := range fields {
		if len(bytes.TrimSpace(g.Value(field))) > 0 {
			return false
		}
	}
	return true
}

// repeatsHeader finds the seam of files that were joined end to end.
func (d *Delimited) repeatsHeader(g *Grid, fields []cell.Span) bool {
	if len(d.header) < 2 || len(fields) != len(d.header) {
		return false
	}
	for i := len(fields) - 1; i > 0; i-- {
		if string(g.Value(fields[i])) != d.header[i] {
			return false
		}
	}
	// The second file's byte-order mark hides a quote after it.
	return string(bytes.Trim(g.Value(fields[0]), "\ufeff\"")) == d.header[0]
}

func (d *Delimited) shapeFault(g *Grid, r *record, width int) string {
	switch {
	case r.stray:
		return "text follows a closing quote; " + quoteAdvice
	case slices.ContainsFunc(r.fields, func(f cell.Span) bool { return f.To-f.From > MaxFieldBytes }):
		return fieldTooLong
	case len(r.fields) < d.required:
		return fmt.Sprintf("the row has %d of the header's %d fields when split at %q; complete it, or set --delimiter or --header", len(r.fields), d.required, d.Delimiter)
	case len(r.fields) > width && !isBlank(g, r.fields[width:]):
		return fmt.Sprintf("the row has %d fields but the header has %d; quote any field with %q in it, or set --delimiter or --header", len(r.fields), width, d.Delimiter)
	}
	return ""
}
