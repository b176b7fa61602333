package analyze

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// A sketch file has a run of rows for each column: the least text, the greatest,
// and then the entries. What describes the whole run repeats, and packs to nothing.
const (
	nameField = iota
	textField
	typeField
	levelField
	askedField // the bits of a float
	readField
	unitRowsField
	hashField
	rowsField
	unitsField
	bitsField // of a value that is no text
)

var fileFields = []column.Field{
	{Name: "column", Type: column.String}, {Name: "text", Type: column.String}, {Name: "type", Type: column.Int},
	{Name: "level", Type: column.Int}, {Name: "asked", Type: column.Int}, {Name: "read", Type: column.Int},
	{Name: "unit_rows", Type: column.Int}, {Name: "hash", Type: column.Int}, {Name: "rows", Type: column.Int},
	{Name: "units", Type: column.Int}, {Name: "bits", Type: column.Int},
}

// parts is a segment's sketches by the column's name.
type parts map[string]part

func (all parts) write(ctx context.Context, store blobs.Store, name string) (file catalog.File, _ error) {
	err := store.Put(ctx, name, func(out io.Writer) error {
		writer := colfile.NewWriter(out, fileFields, colfile.Options{Workers: 1})
		vectors := make([]*column.Vector, len(fileFields))
		for i := range vectors {
			vectors[i] = new(column.Vector)
		}
		for _, column := range slices.Sorted(maps.Keys(all)) {
			all[column].fill(vectors, column)
			if err := writer.Append(vectors); err != nil {
				return err
			}
		}
		err := writer.Close()
		file = catalog.File{Name: name, Bytes: writer.Bytes(), Rows: writer.Rows()}
		return err
	})
	return file, err
}

func (p part) fill(vectors []*column.Vector, name string) {
	rows := len(p.ends) + len(p.entries)
	for i, field := range fileFields {
		vectors[i].Reset(field.Type, rows)
		clear(vectors[i].Codes)
	}
	names, texts := vectors[nameField], vectors[textField]
	names.Dict, texts.Dict = new(column.Dict), new(column.Dict)
	names.Dict.Add(name)
	texts.Dict.Add("")
	for row := range rows {
		var e entry
		if row >= len(p.ends) {
			e = p.entries[row-len(p.ends)]
		} else if e.value = p.ends[row]; !e.value.Null {
			e.rows = 1
		}
		if e.value.Text != "" {
			texts.Codes[row] = texts.Dict.Add(e.value.Text)
		}
		for i, n := range [...]int64{
			int64(e.value.Type), int64(p.level), int64(math.Float64bits(p.asked)), p.rows, p.unitRows,
			int64(e.hash), e.rows, int64(e.units), e.value.Int | int64(math.Float64bits(e.value.Float)),
		} {
			vectors[typeField+i].Ints[row] = n
		}
	}
}

func readParts(ctx context.Context, store blobs.Store, name string) (parts, error) {
	reader, err := colfile.Open(ctx, store, name)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if !slices.Equal(reader.Fields(), fileFields) {
		return nil, fmt.Errorf("%w %s: it is no sketch", colfile.ErrCorrupt, name)
	}
	vectors := make([]*column.Vector, len(fileFields))
	for i := range vectors {
		if vectors[i], err = reader.ReadAll(ctx, i); err != nil {
			return nil, err
		}
	}
	all, first := parts{}, 0
	for row := range int(reader.Rows()) {
		at := func(field int) int64 { return vectors[field].Ints[row] }
		value := column.Value{Type: column.Type(at(typeField)), Null: at(rowsField) == 0, Text: vectors[textField].Value(row).Text}
		if value.Type == column.Float {
			value.Float = math.Float64frombits(uint64(at(bitsField)))
		} else {
			value.Int = at(bitsField)
		}
		name := vectors[nameField].Value(row).Text
		p, ok := all[name]
		if !ok {
			p = part{&sketch{level: int(at(levelField) & 63)}, draw{math.Float64frombits(uint64(at(askedField))), at(readField), at(unitRowsField)}}
			all[name], first = p, row
		}
		if row-first < len(p.ends) {
			p.ends[row-first] = value
		} else {
			p.entries = append(p.entries, entry{hash: uint64(at(hashField)), rows: at(rowsField), units: int32(at(unitsField)), value: clip(value)})
		}
	}
	return all, nil
}
