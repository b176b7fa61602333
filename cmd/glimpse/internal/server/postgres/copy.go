package postgres

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

// copyFormat is how COPY … TO STDOUT spells rows.
type copyFormat struct {
	name      string // "text", "csv" or "binary"
	header    bool
	delimiter string
	null      *string
}

// copyOut reads COPY (query) TO STDOUT and COPY table TO STDOUT. No other COPY is allowed.
func (p *parser) copyOut() *statement {
	st := new(statement)
	if startsWith(p.tokens, "(") {
		length := closing(p.tokens, 0) - 1
		p.next()
		st.query = p.selection(length)
		p.expect(")")
	} else {
		st.query = p.wholeTable()
	}
	if !p.accept("to", "stdout") {
		p.refuse(service.Faultf(service.ReadOnly, "this server is read-only and opens no files: COPY can only go TO STDOUT"))
	}
	format := p.copyOptions()
	st.run = func(s *session, portal *portal) (string, error) {
		rows, err := s.start(st, portal.arguments)
		if err != nil {
			return "", err
		}
		defer rows.close()
		sent, err := s.copyRows(rows, format)
		return "COPY " + strconv.FormatInt(sent, 10), err
	}
	return st
}

// wholeTable reads a table's name, with a list of columns or without.
func (p *parser) wholeTable() *selection {
	span := func(stops ...string) string {
		var words []string
		for len(p.tokens) > 0 && !slices.ContainsFunc(stops, func(stop string) bool { return is(p.tokens[0], stop) }) {
			t := p.next()
			words = append(words, p.text[t.Start:t.End])
		}
		return strings.Join(words, "")
	}
	table, columns := span("(", "to", "from"), "*"
	if p.accept("(") {
		columns = span(")")
		p.expect(")")
	}
	sql := "SELECT " + columns + " FROM " + table
	return newSelection(sql, query.Tokens(sql))
}

func (p *parser) copyOptions() copyFormat {
	f := copyFormat{name: "text"}
	for len(p.tokens) > 0 {
		switch {
		case p.acceptAny("with", "(", ",", ")", "format"):
		case slices.Contains([]string{"text", "csv", "binary"}, strings.ToLower(p.tokens[0].Text)):
			f.name = strings.ToLower(p.next().Text)
		case p.accept("header"):
			f.header = !p.acceptAny("false", "off")
			p.acceptAny("true", "on")
		case p.accept("delimiter"):
			p.accept("as")
			if f.delimiter = p.next().Text; len(f.delimiter) != 1 {
				p.refuse(service.Faultf(service.BadValue, "COPY delimiter must be a single one-byte character"))
			}
		case p.accept("null"):
			p.accept("as")
			f.null = new(p.next().Text)
		default:
			p.refuse(service.Faultf(service.Unsupported, "the COPY option %s is not supported: there are FORMAT, HEADER, DELIMITER and NULL", p.tokens[0].Text))
		}
	}
	if f.name == "csv" {
		f.delimiter, f.null = cmp.Or(f.delimiter, ","), cmp.Or(f.null, new(""))
	} else {
		f.delimiter, f.null = cmp.Or(f.delimiter, "\t"), cmp.Or(f.null, new(`\N`))
	}
	return f
}

// A binary COPY opens with a signature, flags and an empty extension, and ends with a count of -1 fields.
const (
	binaryCopyHeader  = "PGCOPY\n\xFF\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryCopyTrailer = "\xFF\xFF"
)

func (s *session) copyRows(rows *cursor, f copyFormat) (int64, error) {
	var code byte = pgproto3.TextFormat
	var line []byte
	if f.name == "binary" {
		code, line = pgproto3.BinaryFormat, []byte(binaryCopyHeader)
	}
	s.wire.send(&pgproto3.CopyOutResponse{OverallFormat: code, ColumnFormatCodes: slices.Repeat([]uint16{uint16(code)}, len(rows.fields))})
	send := func(values [][]byte) {
		line = f.appendRow(line, values)
		s.wire.send(&pgproto3.CopyData{Data: line})
		line = line[:0]
	}
	if f.header && f.name != "binary" {
		names := make([][]byte, len(rows.fields))
		for i, field := range rows.fields {
			names[i] = []byte(field.name)
		}
		send(names)
	}
	encoder := rowEncoder{types: s.types, fields: rows.fields, formats: []int16{int16(code)}}
	sent, err := s.drain(rows, math.MaxInt64, func(row []query.Cell) error {
		values, err := encoder.encode(row)
		if err == nil {
			send(values)
		}
		return err
	})
	if err != nil {
		return sent, err
	}
	if f.name == "binary" {
		s.wire.send(&pgproto3.CopyData{Data: append(line, binaryCopyTrailer...)})
	}
	s.wire.send(&pgproto3.CopyDone{})
	return sent, nil
}

func (f copyFormat) appendRow(line []byte, values [][]byte) []byte {
	if f.name == "binary" {
		const frameBytes = 5 // but for its type and length, a DataRow is a row of a binary COPY
		row, _ := (&pgproto3.DataRow{Values: values}).Encode(nil)
		return append(line, row[min(frameBytes, len(row)):]...)
	}
	for i, value := range values {
		if i > 0 {
			line = append(line, f.delimiter...)
		}
		switch {
		case value == nil:
			line = append(line, *f.null...)
		case f.name == "text":
			line = f.appendEscaped(line, value)
		case bytes.ContainsAny(value, "\"\r\n"+f.delimiter) || string(value) == *f.null || string(value) == `\.`:
			line = append(append(append(line, '"'), bytes.ReplaceAll(value, []byte(`"`), []byte(`""`))...), '"')
		default:
			line = append(line, value...)
		}
	}
	return append(line, '\n')
}

func (f copyFormat) appendEscaped(line, value []byte) []byte {
	for _, c := range value {
		if at := strings.IndexByte("\\\n\r\t", c); at >= 0 {
			line = append(line, '\\', `\nrt`[at])
		} else if c == f.delimiter[0] {
			line = append(line, '\\', c)
		} else {
			line = append(line, c)
		}
	}
	return line
}
