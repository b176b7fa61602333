package parquetfile

import (
	"fmt"
	"math"

	"github.com/glimpse/glimpse/blobs/column"
)

// Cursor reads one column of one row group. Opening it again reuses its memory.
type Cursor struct {
	column   Column
	flat     leafReader
	nested   *jsonWriter   // instead, for a list or a map
	ready    column.Vector // rows that Fill has read and Take has not
	infinite bool
	order    []int32
}

// Open points the cursor at a column. A Wide one gives digits if asText is set.
func (c *Cursor) Open(g *Group, col Column, asText bool) {
	c.column, c.nested, c.infinite = col, nil, false
	c.ready.Reset(col.Type, 0)
	if col.node.isLeaf() && !col.node.isRepeated() {
		c.flat.open(g, col.node, asText)
	} else {
		c.nested = newJSONWriter(g, col.node)
	}
}

// CutNanoseconds reports whether a time had digits below the microsecond.
func (c *Cursor) CutNanoseconds() bool { return c.nested == nil && c.flat.decoder.cutNanoseconds }

// HadInfinity reports whether an infinite date or time was read as NULL.
func (c *Cursor) HadInfinity() bool { return c.infinite }

// Fill returns how many of the next rows Take can give: at least one, and no
// more than hold about textBytes of text.
func (c *Cursor) Fill(rows, textBytes int) (int, error) {
	if c.ready.Len() == 0 {
		if err := c.read(rows, textBytes); err != nil {
			return 0, fmt.Errorf("column %q: %w", c.column.Name, err)
		}
	}
	v := &c.ready
	if v.Type == column.String && c.flat.longest*v.Len() > textBytes {
		// A dictionary may hold once what many rows repeat.
		for row, code := range v.Codes {
			if !v.IsNull(row) {
				textBytes -= len(v.Dict.At(code))
			}
			if textBytes < 0 {
				return row + 1, nil
			}
		}
	}
	return v.Len(), nil
}

// Take makes into the next rows. Strings from one dictionary page share a Dict.
func (c *Cursor) Take(rows int, into *column.Vector) {
	if rows == c.ready.Len() {
		*into, c.ready = c.ready, *into
		c.ready.Reset(into.Type, 0)
		return
	}
	for len(c.order) < rows {
		c.order = append(c.order, int32(len(c.order)))
	}
	into.Gather(&c.ready, c.order[:rows])
	c.ready = c.ready.Slice(rows, c.ready.Len())
}

func (c *Cursor) read(rows, textBytes int) (err error) {
	defer guard(&err)
	if c.nested != nil {
		return c.nested.read(rows, textBytes, &c.ready)
	}
	if err := c.flat.read(rows, textBytes, &c.ready); err != nil {
		return err
	}
	if v := &c.ready; v.Type == column.Date || v.Type == column.Timestamp {
		for row, x := range v.Ints {
			if isInfinite(v.Type, x) {
				v.Nulls = append(v.Nulls, make([]uint8, len(v.Ints)-len(v.Nulls))...)
				v.Ints[row], v.Nulls[row], c.infinite = 0, 1, true
			}
		}
	}
	return nil
}

// isInfinite knows the ends of the range, which DuckDB and PostgreSQL use for infinity.
func isInfinite(t column.Type, x int64) bool {
	if t == column.Date {
		return x >= math.MaxInt32 || x <= -math.MaxInt32
	}
	return x == math.MaxInt64 || x <= -math.MaxInt64
}

// read makes into the next rows of a leaf that is not repeated, or fewer where
// more would mean copying over textBytes.
func (r *leafReader) read(rows, textBytes int, into *column.Vector) error {
	into.Reset(r.decoder.as, rows)
	var own *column.Dict
	for at := 0; at < rows; {
		if err := r.load(); err != nil {
			return err
		}
		n, from := min(r.rows, rows-at), r.source()
		if into.Dict != nil && r.present > 0 && into.Dict != from.Dict {
			if r.indexed || into.Dict == r.dictionary.Dict || into.Dict.Bytes()+from.Dict.Bytes() > int64(textBytes) {
				*into = into.Slice(0, at)
				break
			}
		}
		present, nulls := n, []uint8(nil)
		if r.definitions != nil {
			into.Nulls = append(into.Nulls, make([]uint8, rows-len(into.Nulls))...)
			nulls = into.Nulls[at : at+n]
			for i, level := range r.definitions[:n] {
				nulls[i] = min(r.leaf.definition-level, 1)
				present -= int(nulls[i])
			}
		}
		switch into.Type {
		case column.Bool:
			take(r, into.Bools[at:at+n], from.Bools, present, nulls)
		case column.Float:
			take(r, into.Floats[at:at+n], from.Floats, present, nulls)
		case column.String:
			take(r, into.Codes[at:at+n], from.Codes, present, nulls)
			if present > 0 {
				own = adopt(into, at, n, from.Dict, own)
			}
		default:
			take(r, into.Ints[at:at+n], from.Ints, present, nulls)
		}
		r.skip(n)
		at, r.next = at+n, r.next+present
	}
	if into.Type == column.String && into.Dict == nil {
		into.FillNulls(column.String, rows)
	}
	return nil
}

// take copies the page's next values, then spreads them out between the NULLs.
func take[T uint8 | uint32 | int64 | float64](r *leafReader, to, from []T, present int, nulls []uint8) {
	if r.indexed {
		for i, index := range r.indexes[r.next : r.next+present] {
			to[i] = from[index]
		}
	} else {
		copy(to, from[r.next:r.next+present])
	}
	for row := len(nulls) - 1; row >= present; row-- {
		if nulls[row] != 0 {
			to[row] = 0
		} else {
			present--
			to[row] = to[present]
		}
	}
}

// adopt notes that n rows from at have codes of dict. A vector that spans
// dictionaries is moved to one of its own, which adopt returns.
func adopt(v *column.Vector, at, n int, dict, own *column.Dict) *column.Dict {
	if v.Dict == nil || v.Dict == dict {
		v.Dict = dict
		return own
	}
	move := func(from, to int, source *column.Dict) {
		for row := from; row < to; row++ {
			if !v.IsNull(row) {
				v.Codes[row] = own.Add(source.At(v.Codes[row]))
			}
		}
	}
	if own == nil {
		own = new(column.Dict)
		move(0, at, v.Dict)
		v.Dict = own
	}
	move(at, at+n, dict)
	return own
}
