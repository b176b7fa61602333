package textfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/builder/internal/source/cell"
)

const (
	sniffRows = 200
	// sniffFieldBytes is more than any name has, and spares copies of long cells.
	sniffFieldBytes = 64 << 10
)

// Header is what stands before a file's rows.
type Header struct {
	Names   []string // "" for a column without one; none for an empty file
	Bytes   int      // to skip
	Line    int64    // of the first byte after those
	Title   int      // rows above the header
	Missing bool     // the first row is data
}

// NoHeader is the HeaderLine of a file that starts with data.
const NoHeader = -1

// NoQuote is the Quote of a file whose quotes are text.
const NoQuote = 0xFF

// hiveDelimiter parts the fields of Hive's default text, which has no header and no quotes.
const hiveDelimiter = 1

// Hints are what is known of a file beforehand. What is left 0 is detected.
type Hints struct {
	Delimiter  byte
	Likely     byte // the delimiter that wins a tie
	HeaderLine int64
	Quote      byte
	Escape     byte // 0 for none
	Null       string
}

// sampleRow is a row that is not blank.
type sampleRow struct {
	fields     []string
	from, to   int
	line, next int64
	broken     bool
}

// filled counts the fields with something in them.
func (r sampleRow) filled() (n int) {
	for _, field := range r.fields {
		if strings.TrimSpace(field) != "" {
			n++
		}
	}
	return n
}

// trial is the start of a file as one layout reads it.
type trial struct {
	layout Delimited
	rows   []sampleRow
	width  int // the most common number of fields
	agree  int // sound rows that have it
	header int // index in rows
}

// Sniff works out a delimited file's layout from its start, which is all of it
// if whole is set.
func Sniff(head []byte, whole bool, hints Hints) (*Delimited, Header, error) {
	delimiter := hints.Delimiter
	base := Delimited{newline: '\n', quote: cmp.Or(hints.Quote, '"'), escape: hints.Escape, null: hints.Null}
	if returns := bytes.Count(head, []byte("\r")); returns-bytes.Count(head, []byte("\r\n")) > bytes.Count(head, []byte("\n")) {
		base.newline = '\r'
	}
	first, _, _ := bytes.Cut(head, []byte{base.newline})
	isHive := delimiter == 0 && bytes.IndexByte(first, hiveDelimiter) >= 0
	if isHive {
		delimiter, base.quote, base.null = hiveDelimiter, hints.Quote, cmp.Or(hints.Null, `\N`)
	}
	if base.quote == NoQuote {
		base.quote = 0
	} else if base.escape == base.quote { // a doubled quote is always read
		base.escape = 0
	}
	start := Header{Line: 1}
	// Excel's hint: a first line of sep=;
	if bytes.HasPrefix(bytes.TrimLeft(first, `"`), []byte("sep=")) {
		if hint := bytes.Trim(first, "\"\r"); len(hint) == len("sep=;") {
			start = Header{Bytes: min(len(first)+1, len(head)), Line: 2}
			if delimiter == 0 {
				delimiter = hint[len(hint)-1]
			}
		}
	}
	for ; start.Line < hints.HeaderLine && start.Bytes < len(head); start.Line++ {
		line, _, _ := bytes.Cut(head[start.Bytes:], []byte{base.newline})
		start.Bytes = min(start.Bytes+len(line)+1, len(head))
	}
	candidates := []byte{hints.Likely, ',', '\t', ';', '|'}
	if delimiter != 0 {
		candidates = []byte{delimiter}
	}
	var best *trial
	for _, candidate := range candidates {
		// Many writers that part fields by tabs or pipes never quote, so a field may just start with a quote.
		base.Delimiter, base.unsure = candidate, hints.Quote == 0 && base.quote != 0 && (candidate == '\t' || candidate == '|')
		t := try(base, head, whole, start)
		if base.unsure && bytes.IndexByte(head, base.quote) >= 0 {
			plain := base
			plain.quote, plain.unsure = 0, false
			switch other := try(plain, head, whole, start); {
			case other.misfits() > t.misfits():
				t.layout.unsure = false
			case other.misfits() == 0 && other.agree > t.agree && slices.ContainsFunc(t.rows, func(r sampleRow) bool { return r.broken }):
				t = other
			}
		}
		if hints.HeaderLine == 0 && !isHive {
			t.header = t.findHeader()
		}
		if best == nil || t.better(best) {
			best = t
		}
	}
	if len(best.rows) == 0 {
		if !whole {
			return nil, start, &lineError{start.Line, fmt.Sprintf("no row ends within the first %d KiB; is this a table?", len(head)>>10)}
		}
		start.Bytes = len(head)
		return &best.layout, start, nil
	}
	if isHive && hints.HeaderLine == 0 && !namesValues(best.rows[0], best.rows[1:]) {
		hints.HeaderLine = NoHeader
	}
	if delimiter == 0 && len(best.rows[best.header].fields) == 1 && best.commasAreInValues() {
		best.layout.Delimiter = ';'
	}
	header, err := best.settle(head, hints.HeaderLine)
	return &best.layout, header, err
}

func try(layout Delimited, head []byte, whole bool, start Header) *trial {
	t := &trial{layout: layout}
	if !whole {
		head = head[:start.Bytes+layout.wholeRows(head[start.Bytes:])]
	}
	g := Grid{Text: slices.Clip(head)}
	var r record
	counts := map[int]int{}
	for at, line := start.Bytes, start.Line; at < len(head) && len(t.rows) < sniffRows; at = r.end {
		layout.scanRow(head, at, &g, &r)
		row := sampleRow{from: at, to: r.end, line: line, next: line + int64(r.breaks) + 1, broken: r.stray || r.unclosed}
		if line = row.next; isBlank(&g, r.fields) && !row.broken {
			continue
		}
		for _, field := range r.fields {
			value := g.Value(field)
			row.fields = append(row.fields, string(value[:min(len(value), sniffFieldBytes)]))
		}
		t.rows = append(t.rows, row)
		if width := len(row.fields); !row.broken {
			if counts[width]++; counts[width] > t.agree || counts[width] == t.agree && width > t.width {
				t.width, t.agree = width, counts[width]
			}
		}
	}
	return t
}

// misfits counts the rows that are broken, or have another width than most.
func (t *trial) misfits() int { return len(t.rows) - t.agree }

// better prefers a delimiter that splits the header, then one that splits it
// as it does the rows, then one that more rows agree on, then more fields.
func (t *trial) better(other *trial) bool { return slices.Compare(t.score(), other.score()) > 0 }

func (t *trial) score() []int {
	if len(t.rows) == 0 || len(t.rows[t.header].fields) == 1 || t.rows[t.header].broken {
		return nil
	}
	matching := 0
	for _, row := range t.rows[t.header:] {
		if !row.broken && len(row.fields) == len(t.rows[t.header].fields) {
			matching++
		}
	}
	// Without a header, 1,5;2,5 splits as evenly at commas, but not into values.
	values := 0
	for _, field := range t.rows[len(t.rows)-1].fields {
		if classify(field) > word {
			values++
		}
		if strings.ContainsAny(field, ";\t") {
			values--
		}
	}
	return []int{matching, values, t.width}
}

// commasAreInValues reports whether a file of one column holds numbers like 1,5.
func (t *trial) commasAreInValues() bool {
	commas := false
	for _, row := range t.rows[t.header+1:] {
		if classify(strings.Join(row.fields, string(t.layout.Delimiter))) == word {
			return false
		}
		commas = commas || len(row.fields) > 1
	}
	return commas && t.layout.Delimiter == ','
}

func (t *trial) settle(head []byte, headerLine int64) (Header, error) {
	row := t.rows[t.header]
	switch fault := encodingFault(head[row.from:row.to]); {
	case fault != "":
		return Header{}, &lineError{row.line, fault}
	case row.broken:
		return Header{}, &lineError{row.line, "the header has a quote that does not enclose a whole name; correct it, or set --delimiter"}
	case len(row.fields) > MaxColumns:
		return Header{}, &lineError{row.line, ErrTooManyColumns.Error()}
	}
	t.layout.padded = len(row.fields) > 1 && t.layout.Delimiter != ' ' &&
		bytes.Count(head[row.from:row.to], []byte{t.layout.Delimiter, ' '}) >= len(row.fields)-1
	h := Header{Names: make([]string, len(row.fields)), Title: t.header}
	if h.Missing = headerLine == NoHeader || headerLine == 0 && isData(row, t.rows[t.header+1:]); h.Missing {
		h.Bytes, h.Line, t.layout.required = row.from, row.line, len(row.fields)
		return h, nil
	}
	h.Bytes, h.Line = row.to, row.next
	for i, field := range row.fields {
		if h.Names[i] = strings.Join(strings.Fields(strings.Trim(strings.ToValidUTF8(field, ""), "\ufeff\u200b")), " "); h.Names[i] != "" {
			t.layout.required = i + 1
		}
		if t.layout.padded {
			field = strings.TrimLeft(field, " ")
		}
		t.layout.header = append(t.layout.header, field)
	}
	return h, nil
}

// class is what a value looks like, for telling names from data.
type class uint8

const (
	blank class = iota
	word
	truth
	number
	date
)

func classify(value string) class {
	var strict cell.Parser
	lenient := cell.Parser{Forced: true}
	switch fits := strict.Fits(cell.All&^cell.Custom, []byte(value), cell.Bare); {
	case fits.Has(cell.Empty):
		return blank
	case fits.Has(cell.Bool) && len(strings.TrimSpace(value)) > 1: // t and f are names too
		return truth
	case fits&cell.Dates != 0:
		return date
	case lenient.Fits(cell.Numbers, []byte(value), cell.Bare) != 0:
		return number
	}
	return word
}
