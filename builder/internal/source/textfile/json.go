package textfile

import (
	"bytes"
	"encoding/json"
)

// JSON is the layout of a file whose rows are JSON objects.
type JSON struct {
	objects Objects
	// Rows are lines, unless they are spread over several or stand in an array.
	spread, inArray bool
}

// SniffJSON works out a JSON file's layout from its start.
func SniffJSON(head []byte, objects Objects) *JSON {
	j := &JSON{objects: objects, inArray: bytes.HasPrefix(bytes.TrimSpace(head), []byte("["))}
	j.spread = j.inArray
	for at := 0; !j.spread; {
		from, to := nextRow(head, at)
		if to < 0 {
			// A line that was cut off is followed by another row, where an indented object goes on.
			_, below, _ := bytes.Cut(head[from:], []byte("\n"))
			j.spread = at == 0 && bytes.HasPrefix(bytes.TrimSpace(below), []byte(`"`))
			break
		}
		isLine := bytes.IndexByte(head[from:to], '\n') < 0 && (at == 0 || bytes.IndexByte(head[at:from], '\n') >= 0)
		if !isLine {
			j.spread = (at == 0 || head[at-1] == '}') && head[from] == '{' && json.Valid(respellNonFinite(head[from:to]))
			break
		}
		at = to
	}
	return j
}

func (*JSON) lineEnd() byte { return '\n' }

func (j *JSON) wholeRows(data []byte) int {
	if !j.spread {
		return bytes.LastIndexByte(data, '\n') + 1
	}
	// The last row is held back, so that the Last chunk has the array's end.
	for last, at := 0, 0; ; {
		from, to := nextRow(data, at)
		if from < len(data) {
			last = from
		}
		if to < 0 {
			return last
		}
		at = to
	}
}

// nextRow finds the next value among the brackets and commas between rows. to is -1 if it does not end.
func nextRow(data []byte, at int) (from, to int) {
	const between = " \t\r\n,[]\ufeff"
	from = len(data) - len(bytes.TrimLeft(data[at:], between))
	switch {
	case from == len(data):
		return from, -1
	case data[from] == '{' || data[from] == '"':
		to, _ = valueEnd(data, from)
		return from, to
	}
	if length := bytes.IndexAny(data[from:], between); length >= 0 {
		return from, from + length
	}
	return from, -1
}

// valueEnd returns where a string, an array or an object ends, or -1, and how deep it goes.
func valueEnd(data []byte, at int) (end, deepest int) {
	for depth := 0; at < len(data); at++ {
		switch data[at] {
		case '"':
			if at = stringEnd(data, at); at < 0 {
				return -1, deepest
			}
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		}
		if depth <= 0 {
			return at + 1, deepest
		}
	}
	return -1, deepest
}

// stringEnd returns the place of the quote that closes the one at data[at], or -1.
func stringEnd(data []byte, at int) int {
	for at = indexEither(data, at+1, '"', '\\'); at < len(data); at = indexEither(data, min(at+2, len(data)), '"', '\\') {
		if data[at] == '"' {
			return at
		}
	}
	return -1
}

// maxAddedCells bounds a grid whose rows keep bringing new keys.
const maxAddedCells = 1 << 17

// Split implements Layout.
func (j *JSON) Split(chunk *Chunk, names []string, limit int, g *Grid) error {
	g.Reset(len(names))
	defer g.borrow(chunk)()
	s := newObjectSplitter(g, names, j.objects)
	for !chunk.Done() && len(g.Rows)+len(g.Bad) < limit && len(g.Rows)*len(g.Added) < maxAddedCells {
		row := j.cut(chunk)
		text := bytes.TrimSpace(bytes.TrimPrefix(chunk.Data[row.From:row.To], []byte("\ufeff")))
		if len(text) == 0 {
			continue
		}
		cause := chunk.fault(text)
		if cause == "" {
			// Skipping a broken row that is no line would take an unknown number of good ones with it.
			var isBroken bool
			if cause, isBroken = s.add(text); isBroken && j.spread || cause == ErrTooManyColumns.Error() {
				return &lineError{row.Line, cause}
			}
		}
		if cause != "" {
			g.Bad = append(g.Bad, BadRow{row.Line, cause, chunk.Text(row)})
		} else {
			g.Rows = append(g.Rows, row)
		}
	}
	if j.inArray && chunk.Last && chunk.Done() && !bytes.HasSuffix(bytes.TrimSpace(chunk.Data), []byte("]")) {
		return &lineError{chunk.line, "the JSON array has no closing ], so the file may be cut short"}
	}
	return nil
}

// cut takes the next row off a chunk.
func (j *JSON) cut(chunk *Chunk) Row {
	from, to := chunk.at, bytes.IndexByte(chunk.Data[chunk.at:], '\n')
	if j.spread {
		from, to = nextRow(chunk.Data, chunk.at)
	} else if to >= 0 {
		to += from + 1
	}
	if to < 0 {
		to = len(chunk.Data)
	}
	row := Row{Line: chunk.line + int64(bytes.Count(chunk.Data[chunk.at:from], []byte("\n"))), From: uint32(from), To: uint32(to)}
	chunk.at, chunk.line = to, row.Line+int64(bytes.Count(chunk.Data[from:to], []byte("\n")))
	return row
}
