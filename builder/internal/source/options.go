// Package source reads CSV, JSON and Parquet files as one typed table. It
// knows nothing of samples or of the store that the rows go to.
package source

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

// Options say how to read. What is left empty is worked out from the files.
type Options struct {
	Format      string // csv, tsv, jsonl or parquet
	Delimiter   string
	Header      string // the header's line, or "none"
	Encoding    string
	DateFormat  string
	Quote       string // a character, or "none"
	Escape      string
	Null        string
	DecimalMark string
	Types       map[string]column.Type
	// SkipBadRows is how many bad rows may be left out.
	SkipBadRows int
	// Rejects gets those rows as JSON Lines, once a Read has succeeded.
	Rejects io.Writer
	Stdin   io.Reader
	Workers int
	TempDir string
	// MemoryBytes sizes the batches, and limits a row or a page. 0 is no limit.
	MemoryBytes int64
	// Prior holds the table's columns when appending. Text is read as these
	// types where it fits them, and names take their spelling.
	Prior []column.Field
	// Learned is what the table's earlier files showed, as Input.Learned gave it.
	Learned []string
	// Legacy reads for a table whose first rows were read without partitions and
	// nested Parquet columns, and with the binary values of single-precision floats.
	Legacy bool
}

type format uint8

const (
	unknownFormat format = iota
	csvFormat
	tsvFormat
	jsonFormat
	parquetFormat
)

// formats has the names of the option, which are also the usual extensions.
var formats = map[string]format{
	"csv": csvFormat, "tsv": tsvFormat, "tab": tsvFormat,
	"jsonl": jsonFormat, "ndjson": jsonFormat, "json": jsonFormat,
	"parquet": parquetFormat, "pq": parquetFormat,
}

var delimiterNames = map[string]string{`\t`: "\t", "tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " ", `\x01`: "\x01", `\001`: "\x01"}

// settings are Options, checked and parsed.
type settings struct {
	Options
	limits
	format     format
	hints      textfile.Hints
	rivalMark  cell.Set // the readings that DecimalMark rules out
	encoding   encoding.Encoding
	dateFormat *cell.DateFormat
	types      map[string]column.Type // by folded name
	chunkBytes int
}

// Check reports an option that no file could be read with.
func (o Options) Check() error {
	_, err := o.parse()
	return err
}

func (o Options) parse() (s settings, err error) {
	s = settings{Options: o, format: formats[strings.ToLower(o.Format)], chunkBytes: 1 << 20, limits: limitsFor(o.MemoryBytes)}
	if s.Workers <= 0 {
		s.Workers = runtime.GOMAXPROCS(0)
	}
	if s.format == unknownFormat && o.Format != "" {
		return s, fmt.Errorf("unknown --input-format %q: use csv, tsv, jsonl or parquet", o.Format)
	}
	if o.SkipBadRows < 0 {
		return s, fmt.Errorf("--skip-bad-rows is %d: give the most rows that may be left out", o.SkipBadRows)
	}
	s.types = map[string]column.Type{}
	for name, t := range o.Types {
		key := fold(strings.TrimSpace(name))
		if other, twice := s.types[key]; twice && other != t {
			return s, fmt.Errorf("--type gives column %q two types", name)
		}
		s.types[key] = t
	}
	if err := s.parseLayout(); err != nil {
		return s, err
	}
	switch strings.ToLower(o.DecimalMark) {
	case "":
	case ".", "point":
		s.rivalMark = cell.Comma
	case ",", "comma":
		s.rivalMark = cell.Point
	default:
		return s, fmt.Errorf("--decimal-mark %q is not usable: give point or comma", o.DecimalMark)
	}
	if s.encoding, err = findEncoding(o.Encoding); err != nil {
		return s, err
	}
	if o.DateFormat != "" {
		s.dateFormat, err = cell.ParseDateFormat(o.DateFormat)
	}
	return s, err
}

// parseLayout reads the options that say how delimited text is cut.
func (s *settings) parseLayout() error {
	h := &s.hints
	h.Null = s.Null
	switch delimiter := cmp.Or(delimiterNames[strings.ToLower(s.Delimiter)], s.Delimiter); {
	case isCharacter(delimiter) && delimiter != `"`:
		h.Delimiter = delimiter[0]
	case delimiter != "":
		return fmt.Errorf("--delimiter %q is not usable: give one ASCII character other than a quote or a line break, or the word tab", s.Delimiter)
	case s.format == tsvFormat:
		h.Delimiter = '\t'
	}
	isMark := func(text string) bool {
		return isCharacter(text) && text[0] != h.Delimiter && !strings.Contains(" \t,;", text)
	}
	switch {
	case strings.EqualFold(s.Quote, "none"):
		h.Quote = textfile.NoQuote
	case isMark(s.Quote):
		h.Quote = s.Quote[0]
	case s.Quote != "":
		return fmt.Errorf("--quote %q is not usable: give one ASCII character that is no delimiter, or none", s.Quote)
	}
	switch {
	case s.Escape == `\\` || strings.EqualFold(s.Escape, "backslash"):
		h.Escape = '\\'
	case isMark(s.Escape):
		h.Escape = s.Escape[0]
	case s.Escape != "" && !strings.EqualFold(s.Escape, "none"):
		return fmt.Errorf("--escape %q is not usable: give one ASCII character that is no delimiter, or none", s.Escape)
	}
	switch line, err := strconv.ParseInt(s.Header, 10, 64); {
	case strings.EqualFold(s.Header, "none"):
		h.HeaderLine = textfile.NoHeader
	case err == nil && line > 0:
		h.HeaderLine = line
	case s.Header != "":
		return fmt.Errorf("--header %q is not usable: give the line that names the columns, counting from 1, or none", s.Header)
	}
	return nil
}

func isCharacter(text string) bool {
	return len(text) == 1 && text[0] > 0 && text[0] < 0x80 && text != "\r" && text != "\n"
}

// findEncoding gives no decoder for UTF-8, which would hide invalid bytes.
func findEncoding(name string) (encoding.Encoding, error) {
	found, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	switch {
	case err != nil || found == encoding.Replacement:
		return nil, fmt.Errorf("unknown --encoding %q: use a name such as utf-8, utf-16le, windows-1252, latin1 or shift_jis", name)
	case found == unicode.UTF8:
		return encoding.Nop, nil
	}
	return found, nil
}

// forced returns the type that the user gave a column, or 0.
func (s *settings) forced(name string) column.Type { return s.types[fold(name)] }
