package parquetfile

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/glimpse/glimpse/blobs/column"
)

// Cursor reads one column of one row group, holding a page and the dictionary.
// The zero value is closed; opening it again reuses its memory.
type Cursor struct {
	name    string
	decoder decoder
	pages   parquet.Pages

	dictionary    column.Vector
	hasDictionary bool

	page    parquet.Page
	rows    int           // not yet read from the page
	levels  []byte        // 1 for each of those with a value; nil if all have one
	indexes []int32       // their values, as entries of the dictionary, or
	values  column.Vector // themselves, from next on
	next    int
	indexed bool

	pageMemory, dictionaryMemory column.Vector
}

// Open points the cursor at a column. A Wide one gives digits if asText is set.
func (c *Cursor) Open(g *Group, col Column, asText bool) {
	c.name, c.hasDictionary, c.rows = col.Name, false, 0
	c.decoder = decoder{storage: col.stored, as: col.Type, wide: c.decoder.wide}
	if asText && col.Wide {
		c.decoder.as = column.String
	}
	c.pages = g.chunks[col.leaf].Pages()
}

// Close gives back the cursor's buffers.
func (c *Cursor) Close() {
	parquet.Release(c.page)
	c.pages.Close() // only returns buffers to a pool
	c.page, c.pages = nil, nil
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
				return err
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
	parquet.Release(c.page)
	c.page = nil
	page, err := c.pages.ReadPage()
	if err == io.EOF {
		return errors.New("the Parquet file is corrupt: the pages end before the rows do")
	}
	if err != nil {
		return fmt.Errorf("a Parquet page cannot be read: %w", err)
	}
	c.page, c.rows, c.next, c.levels = page, int(page.NumRows()), 0, nil
	present := c.rows - int(page.NumNulls())
	if present < c.rows {
		if c.levels = page.DefinitionLevels(); slices.Max(c.levels) > 1 {
			return errors.New("the Parquet file is corrupt: a flat column has nested values")
		}
	}
	dictionary, data := page.Dictionary(), page.Data()
	if c.indexed = dictionary != nil; !c.indexed {
		if present == 0 {
			return nil
		}
		return c.decoder.decode(data, present, &c.values, &c.pageMemory)
	}
	c.indexes = slices.Clip(data.Int32())
	if c.hasDictionary || present == 0 {
		return nil
	}
	c.hasDictionary = true
	return c.decoder.decode(dictionary.Page().Data(), dictionary.Len(), &c.dictionary, &c.dictionaryMemory)
}
