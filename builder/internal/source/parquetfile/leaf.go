package parquetfile

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/glimpse/glimpse/blobs/column"
)

// pieceBytes is how much of a page of text is decoded at once. DuckDB writes pages of 100 MB.
const pieceBytes = 1 << 20

// leafReader decodes one leaf of the schema in one row group, holding a page and
// the dictionary. Opening it again reuses its memory.
type leafReader struct {
	leaf    *node
	pages   pageReader
	encoded valueDecoder
	decoder decoder

	dictionary column.Vector
	rest       page // of a long page, after the piece being read
	longest    int  // of the strings so far

	page                  // its rows and levels are those not yet read
	indexes []int32       // their values, as entries of the dictionary, or
	values  column.Vector // themselves, from next on
	next    int
	indexed bool

	memory column.Vector
}

// open points the reader at a leaf. A wide one gives digits if asText is set, or if no decimal type has its scale.
func (r *leafReader) open(g *Group, leaf *node, asText bool) {
	r.leaf, r.page, r.rest, r.longest = leaf, page{}, page{}, 0
	r.decoder = decoder{storage: leaf.stored, as: leaf.stored.result(), binarySingles: g.file.BinarySingles, wide: r.decoder.wide}
	if asText && leaf.stored.wide() || leaf.stored.scale > column.MaxScale {
		r.decoder.as = column.String
	}
	r.dictionary.Reset(r.decoder.as, 0)
	r.pages.open(g, leaf)
}

// source returns the vector that the page's values are taken from.
func (r *leafReader) source() *column.Vector {
	if r.indexed {
		return &r.dictionary
	}
	return &r.values
}

// load reads pages until one has rows left.
func (r *leafReader) load() error {
	for r.rows == 0 {
		if err := r.nextPage(); err != nil {
			return fmt.Errorf("a Parquet page cannot be read: %w", err)
		}
	}
	return nil
}

func (r *leafReader) nextPage() (err error) {
	if r.rest.rows == 0 {
		if r.rest, err = r.pages.next(); err != nil {
			return err
		}
	}
	r.page, r.rest = r.cut(r.rest)
	//lint:ignore SA1019 DuckDB and Spark still write it.
	r.next, r.indexed = 0, r.encoding == format.PlainDictionary || r.encoding == format.RLEDictionary
	if r.present == 0 || r.leaf.stored.meaning == nothing {
		return nil
	}
	if r.indexed {
		r.indexes, err = decodeIndexes(r.indexes, r.page)
		return err
	}
	values, err := r.encoded.decode(r.leaf.physical, r.page)
	if err == nil {
		err = r.decoder.decode(values, r.present, &r.values, &r.memory)
	}
	if err != nil {
		return err
	}
	for _, code := range r.values.Codes {
		r.longest = max(r.longest, len(r.values.Dict.At(code)))
	}
	if r.isDictionary {
		// A copy, as the values may lie in the page.
		d, v := &r.dictionary, &r.values
		d.Bools, d.Ints, d.Floats = append(d.Bools[:0], v.Bools...), append(d.Ints[:0], v.Ints...), append(d.Floats[:0], v.Floats...)
		d.Codes, d.Dict = append(d.Codes[:0], v.Codes...), v.Dict
	}
	return nil
}

// cut parts a long page of plain text, so that it is never held twice.
func (r *leafReader) cut(p page) (piece, rest page) {
	if !p.isPlainText || len(p.data) <= 2*pieceBytes {
		return p, page{}
	}
	piece, rest = p, p
	piece.rows, piece.present = 0, 0
	size := 0
	for ; piece.rows < p.rows && size < pieceBytes; piece.rows++ {
		if p.definitions == nil || p.definitions[piece.rows] == r.leaf.definition {
			size += 4 + int(binary.LittleEndian.Uint32(p.data[size:]))
			piece.present++
		}
	}
	piece.data, rest.data = p.data[:size], p.data[size:]
	rest.skip(piece.rows)
	rest.present -= piece.present
	return piece, rest
}
