package parquetfile

import (
	"fmt"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/glimpse/glimpse/blobs/column"
)

// Cursor reads one column of one row group, holding a page and the dictionary.
// Opening it again reuses its memory.
type Cursor struct {
	name     string
	physical parquet.Type
	pages    pageReader
	encoded  valueDecoder
	decoder  decoder

	dictionary column.Vector

	rows    int           // not yet read from the page
	levels  []byte        // 1 for each of those with a value; nil if all have one
	indexes []int32       // their values, as entries of the dictionary, or
	values  column.Vector // themselves, from next on
	next    int
	indexed bool

	memory column.Vector
}

// Open points the cursor at a column. A Wide one gives digits if asText is set.
func (c *Cursor) Open(g *Group, col Column, asText bool) {
	c.name, c.physical, c.rows = col.Name, g.chunks[col.leaf].Type(), 0
	c.decoder = decoder{storage: col.stored, as: col.Type, wide: c.decoder.wide}
	if asText && col.Wide {
		c.decoder.as = column.String
	}
	c.dictionary.Reset(c.decoder.as, 0)
	c.pages.open(g, col)
}

// CutNanoseconds reports whether a time had digits below the microsecond.
func (c *Cursor) CutNanoseconds() bool { return c.decoder.cutNanoseconds }

// Read makes into the next rows. Strings from one dictionary page share a Dict.
func (c *Cursor) Read(rows int, into *column.Vector) error {
	if err := c.read(rows, into); err != nil {
		return fmt.Errorf("column %q: %w", c.name, err)
	}
	return nil
}

func (c *Cursor) read(rows int, into *column.Vector) (err error) {
	defer guard(&err)
	into.Reset(c.decoder.as, rows)
	var own *column.Dict
	for at := 0; at < rows; {
		if c.rows == 0 {
			if err := c.nextPage(); err != nil {
				return fmt.Errorf("a Parquet page cannot be read: %w", err)
			}
			continue
		}
		n := min(c.rows, rows-at)
		present, levels := n, c.levels
		if levels != nil {
			levels, c.levels, present = levels[:n], levels[n:], 0
			if len(into.Nulls) == 0 {
				into.Nulls = append(into.Nulls, make([]uint8, rows)...)
			}
			nulls := into.Nulls[at : at+n]
			for i, level := range levels {
				nulls[i] = level ^ 1
				present += int(level)
			}
		}
		from := &c.values
		if c.indexed {
			from = &c.dictionary
		}
		switch into.Type {
		case column.Bool:
			take(c, into.Bools[at:at+n], from.Bools, present, levels)
		case column.Float:
			take(c, into.Floats[at:at+n], from.Floats, present, levels)
		case column.String:
			take(c, into.Codes[at:at+n], from.Codes, present, levels)
			if present > 0 {
				own = adopt(into, at, n, from.Dict, own)
			}
		default:
			take(c, into.Ints[at:at+n], from.Ints, present, levels)
		}
		at, c.rows, c.next = at+n, c.rows-n, c.next+present
	}
	if into.Type == column.String && into.Dict == nil {
		into.Dict = new(column.Dict)
		into.Dict.Add("") // for the codes under NULL
	}
	return nil
}

// take copies the page's next values, then spreads them out between the NULLs.
func take[T uint8 | uint32 | int64 | float64](c *Cursor, to, from []T, present int, levels []byte) {
	if c.indexed {
		for i, index := range c.indexes[c.next : c.next+present] {
			to[i] = from[index]
		}
	} else {
		copy(to, from[c.next:c.next+present])
	}
	for row := len(levels) - 1; row >= present; row-- {
		if levels[row] == 0 {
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

func (c *Cursor) nextPage() error {
	p, err := c.pages.next()
	if err != nil {
		return err
	}
	c.rows, c.next, c.levels = p.rows, 0, p.levels
	//lint:ignore SA1019 DuckDB and Spark still write it.
	c.indexed = p.encoding == format.PlainDictionary || p.encoding == format.RLEDictionary
	if p.present == 0 {
		return nil
	}
	if c.indexed {
		c.indexes, err = decodeIndexes(c.indexes, p)
		return err
	}
	values, err := c.encoded.decode(c.physical, p)
	if err == nil {
		err = c.decoder.decode(values, p.present, &c.values, &c.memory)
	}
	if err == nil && p.isDictionary {
		// A copy, as the values may lie in the page.
		d, v := &c.dictionary, &c.values
		d.Bools, d.Ints, d.Floats = append(d.Bools[:0], v.Bools...), append(d.Ints[:0], v.Ints...), append(d.Floats[:0], v.Floats...)
		d.Codes, d.Dict = append(d.Codes[:0], v.Codes...), v.Dict
	}
	return err
}
