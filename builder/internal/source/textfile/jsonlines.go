package textfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/valyala/fastjson"

	"github.com/glimpse/glimpse/builder/internal/source/cell"
)

// JSONLines is the layout of one JSON object on each line.
type JSONLines struct{}

func (JSONLines) lineEnd() byte { return '\n' }

func (JSONLines) wholeRows(data []byte) int { return bytes.LastIndexByte(data, '\n') + 1 }

// maxGridCells bounds a grid whose rows keep bringing new keys.
const maxGridCells = 1 << 21

// Split implements Layout.
func (JSONLines) Split(chunk *Chunk, names []string, limit int, g *Grid) (err error) {
	g.Reset(len(names))
	s := objectSplitter{grid: g, names: slices.Clip(names), columns: make(map[string]int, len(names))}
	for i, name := range names {
		s.columns[name] = i
	}
	for !chunk.Done() && len(g.Rows)+len(g.Bad) < limit && len(g.Rows)*len(g.Columns) < maxGridCells {
		line, _, _ := bytes.Cut(chunk.Data[chunk.at:], []byte("\n"))
		row := Row{Line: chunk.line, From: uint32(chunk.at), To: uint32(chunk.at + len(line))}
		chunk.at, chunk.line = min(int(row.To)+1, len(chunk.Data)), chunk.line+1
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) == 0 {
			continue
		}
		cause := chunk.fault(line)
		if cause == "" {
			cause = s.add(line)
		}
		if cause == ErrTooManyColumns.Error() {
			err = &lineError{row.Line, cause}
			break
		}
		if cause != "" {
			g.Bad = append(g.Bad, BadRow{row.Line, cause, chunk.Text(row)})
		} else {
			g.Rows = append(g.Rows, row)
		}
	}
	g.Added = s.names[len(names):]
	return err
}

type objectSplitter struct {
	grid    *Grid
	names   []string
	columns map[string]int
	parser  fastjson.Parser
	scratch []byte
}

// add appends one line's cells, or leaves the grid as it was and says why.
func (s *objectSplitter) add(line []byte) (cause string) {
	object, cause := s.parse(line)
	if cause != "" {
		return cause
	}
	g, row, known, next := s.grid, len(s.grid.Rows), len(s.names), 0
	object.Visit(func(key []byte, value *fastjson.Value) {
		if cause != "" {
			return
		}
		col := s.column(key, next)
		next = col + 1
		span := s.cell(value)
		switch {
		case len(g.Columns) > MaxColumns:
			cause = ErrTooManyColumns.Error()
		case len(g.Columns[col]) > row:
			cause = fmt.Sprintf("the key %.60q appears twice", key)
		case span.To-span.From > MaxFieldBytes:
			cause = fieldTooLong
		}
		g.Columns[col] = append(g.Columns[col], span)
	})
	if cause != "" {
		for _, name := range s.names[known:] {
			delete(s.columns, name)
		}
		s.names, g.Columns = s.names[:known], g.Columns[:known]
	}
	for col, cells := range g.Columns {
		if cause != "" {
			g.Columns[col] = cells[:row]
		} else if len(cells) == row {
			g.Columns[col] = append(cells, cell.Span{})
		}
	}
	return cause
}

// nonFinite finds the NaN and Infinity that Python writes, passing over strings.
var nonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|Infinity`)

func respellNonFinite(line []byte, respell func(word []byte) []byte) []byte {
	return nonFinite.ReplaceAllFunc(line, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return respell(match)
	})
}

func (s *objectSplitter) parse(line []byte) (_ *fastjson.Object, cause string) {
	const oneEach = "each line must hold one whole object, as jq -c writes them (jq -c '.[]' for an array)"
	// The parser bounds the depth, but lets malformed numbers and escapes through.
	value, err := s.parser.ParseBytes(line)
	if err != nil || fastjson.ValidateBytes(line) != nil {
		strict := respellNonFinite(line, func([]byte) []byte { return []byte("0") })
		if err := json.Unmarshal(strict, new(json.RawMessage)); err != nil {
			return nil, fmt.Sprintf("not valid JSON (%v); %s", err, oneEach)
		}
		short := respellNonFinite(line, func(word []byte) []byte { return word[:len("Inf")] })
		if value, err = s.parser.ParseBytes(short); err != nil {
			return nil, fmt.Sprintf("the JSON is nested deeper than the limit of %d", fastjson.MaxDepth)
		}
	}
	if value.Type() != fastjson.TypeObject {
		return nil, fmt.Sprintf("a JSON %s is not a row; %s", value.Type(), oneEach)
	}
	return value.GetObject(), ""
}

// column finds or adds a key's column. Keys usually keep their order, so it is
// most often the one after the last.
func (s *objectSplitter) column(key []byte, likely int) int {
	if likely < len(s.names) && s.names[likely] == string(key) {
		return likely
	}
	col, known := s.columns[string(key)]
	if !known {
		col = len(s.names)
		s.names = append(s.names, string(key))
		s.columns[s.names[col]] = col
		s.grid.Columns = append(s.grid.Columns, make([]cell.Span, len(s.grid.Rows)))
	}
	return col
}

// cell keeps a number's own digits, and an array or object as JSON text.
func (s *objectSplitter) cell(value *fastjson.Value) cell.Span {
	switch value.Type() {
	case fastjson.TypeNull:
		return cell.Span{}
	case fastjson.TypeString:
		return s.grid.Add(value.GetStringBytes(), cell.String)
	}
	s.scratch = value.MarshalTo(s.scratch[:0])
	return s.grid.Add(s.scratch, cell.Bare)
}
