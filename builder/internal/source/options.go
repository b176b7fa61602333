// Package source reads CSV, JSON Lines and Parquet files as one typed table. It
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
	Format     string // csv, tsv, jsonl or parquet
	Delimiter  string
	Header     string // the header's line, or "none"
	Encoding   string
	DateFormat string
	Types      map[string]column.Type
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

var delimiterNames = map[string]string{`\t`: "\t", "tab": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}

// settings are Options, checked and parsed.
type settings struct {
	Options
	format     format
	delimiter  byte
	headerLine int64
	encoding   encoding.Encoding
	dateFormat *cell.DateFormat
	chunkBytes int
}

// Check reports an option that no file could be read with.
func (o Options) Check() error {
	_, err := o.parse()
	return err
}

func (o Options) parse() (s settings, err error) {
	s = settings{Options: o, format: formats[strings.ToLower(o.Format)], chunkBytes: 1 << 20}
	if s.Workers <= 0 {
		s.Workers = runtime.GOMAXPROCS(0)
	}
	if s.format == unknownFormat && o.Format != "" {
		return s, fmt.Errorf("unknown --input-format %q: use csv, tsv, jsonl or parquet", o.Format)
	}
	if o.SkipBadRows < 0 {
		return s, fmt.Errorf("--skip-bad-rows is %d: give the most rows that may be left out", o.SkipBadRows)
	}
	delimiter, named := delimiterNames[strings.ToLower(o.Delimiter)]
	if !named {
		delimiter = o.Delimiter
	}
	switch {
	case len(delimiter) == 1 && delimiter[0] > 0 && delimiter[0] < 0x80 && !strings.ContainsAny(delimiter, "\"\r\n"):
		s.delimiter = delimiter[0]
	case delimiter != "":
		return s, fmt.Errorf("--delimiter %q is not usable: give one ASCII character other than a quote or a line break, or the word tab", o.Delimiter)
	case s.format == tsvFormat:
		s.delimiter = '\t'
	}
	switch line, err := strconv.ParseInt(o.Header, 10, 64); {
	case strings.EqualFold(o.Header, "none"):
		s.headerLine = textfile.NoHeader
	case err == nil && line > 0:
		s.headerLine = line
	case o.Header != "":
		return s, fmt.Errorf("--header %q is not usable: give the line that names the columns, counting from 1, or none", o.Header)
	}
	if s.encoding, err = findEncoding(o.Encoding); err != nil {
		return s, err
	}
	if o.DateFormat != "" {
		s.dateFormat, err = cell.ParseDateFormat(o.DateFormat)
	}
	return s, err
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
func (s *settings) forced(name string) column.Type {
	for given, t := range s.Types {
		if strings.EqualFold(strings.TrimSpace(given), name) {
			return t
		}
	}
	return 0
}
