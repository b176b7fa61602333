package clickhouse

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/glimpse/glimpse/blobs/column"
)

// Vectors go to and from the native format directly: ch-go's columns pass dates
// and times through time.Time and the client's zone, and wrap early ones.

// wireType says how a type's values lie in a block.
type wireType struct {
	into   column.Type
	width  int // in bytes; 0 for strings
	signed bool
}

var wireTypes = map[string]wireType{
	"Bool": {column.Bool, 1, false}, "String": {column.String, 0, false}, "Float64": {column.Float, 8, true},
	"Int8": {column.Int, 1, true}, "Int16": {column.Int, 2, true}, "Int32": {column.Int, 4, true}, "Int64": {column.Int, 8, true},
	"UInt8": {column.Int, 1, false}, "UInt16": {column.Int, 2, false}, "UInt32": {column.Int, 4, false}, "UInt64": {column.Int, 8, false},
	"Date": {column.Date, 2, false}, "Date32": {column.Date, 4, true}, "DateTime64(6, 'UTC')": {column.Timestamp, 8, true},
}

func findWireType(typeName string) (_ wireType, known bool) {
	var precision, scale int
	if n, _ := fmt.Sscanf(typeName, "Decimal(%d, %d)", &precision, &scale); n < 2 {
		wire, known := wireTypes[typeName]
		return wire, known
	}
	wire := wireType{into: column.Decimal(scale), width: 16, signed: true}
	if precision <= 9 {
		wire.width = 4
	} else if precision <= intDigits {
		wire.width = 8
	}
	return wire, precision <= 38 && scale <= column.MaxScale
}

// decoder reads each block of a result into the same vectors.
type decoder struct {
	columns []*column.Vector
	text    proto.ColStr
}

func (d *decoder) DecodeResult(r *proto.Reader, version int, b proto.Block) error {
	for i := range b.Columns {
		if i == len(d.columns) {
			d.columns = append(d.columns, new(column.Vector))
		}
		name, err := r.Str()
		if err != nil {
			return err
		}
		if err := d.decodeColumn(r, version, b.Rows, d.columns[i]); err != nil {
			return fmt.Errorf("column %s: %w", name, err)
		}
	}
	return nil
}

func (d *decoder) decodeColumn(r *proto.Reader, version, rows int, v *column.Vector) error {
	typeName, err := r.Str()
	if err != nil {
		return err
	}
	if proto.FeatureCustomSerialization.In(version) {
		if custom, err := r.Bool(); err != nil {
			return err
		} else if custom {
			return errors.New("cannot read a custom serialization")
		}
	}
	inner, nullable := unwrap(typeName, "Nullable")
	wire, known := findWireType(inner)
	if !known {
		return fmt.Errorf("cannot read the type %s", typeName)
	}
	v.Reset(wire.into, rows)
	if nullable {
		nulls, err := r.ReadRaw(rows)
		if err != nil {
			return err
		}
		if slices.Contains(nulls, 1) {
			v.Nulls = append(v.Nulls, nulls...)
		}
	}
	if wire.into == column.String {
		return d.decodeStrings(r, v)
	}
	raw, err := r.ReadRaw(rows * wire.width)
	if err != nil {
		return err
	}
	return wire.decodeFixed(raw, v)
}

func (d *decoder) decodeStrings(r *proto.Reader, v *column.Vector) error {
	d.text.Reset()
	if err := d.text.DecodeColumn(r, len(v.Codes)); err != nil {
		return err
	}
	v.Dict = new(column.Dict)
	for row := range v.Codes {
		text := d.text.RowBytes(row)
		v.Codes[row] = v.Dict.Add(unsafe.String(unsafe.SliceData(text), len(text)))
	}
	return nil
}

// decodeFixed leaves zero under a NULL, where the server may send anything.
func (w wireType) decodeFixed(raw []byte, v *column.Vector) error {
	unused := max(0, 64-8*w.width)
	for row := range len(raw) / w.width {
		var bits uint64
		switch at := raw[row*w.width:]; {
		case v.IsNull(row):
		case w.width == 16:
			if bits = binary.LittleEndian.Uint64(at); int64(binary.LittleEndian.Uint64(at[8:])) != int64(bits)>>63 {
				return fmt.Errorf("a value has too many digits for %s", w.into)
			}
		case w.width == 8:
			bits = binary.LittleEndian.Uint64(at)
		case w.width == 4:
			bits = uint64(binary.LittleEndian.Uint32(at))
		case w.width == 2:
			bits = uint64(binary.LittleEndian.Uint16(at))
		default:
			bits = uint64(at[0])
		}
		switch {
		case w.into == column.Bool:
			v.Bools[row] = uint8(min(bits, 1))
		case w.into == column.Float:
			v.Floats[row] = math.Float64frombits(bits)
		case w.signed:
			v.Ints[row] = int64(bits<<unused) >> unused
		case bits > math.MaxInt64:
			return fmt.Errorf("%d does not fit a signed 64-bit integer", bits)
		default:
			v.Ints[row] = int64(bits)
		}
	}
	return nil
}

// unwrap takes Wrapper(T) to T.
func unwrap(typeName, wrapper string) (string, bool) {
	if inner, found := strings.CutPrefix(typeName, wrapper+"("); found {
		return strings.TrimSuffix(inner, ")"), true
	}
	return typeName, false
}

func encodeRows(rows Rows) proto.Input {
	input := make(proto.Input, len(rows.Fields))
	for i, field := range rows.Fields {
		input[i] = proto.InputColumn{Name: field.Name, Data: encoder{rows.Columns[i]}}
	}
	return input
}

// encoder sends a vector, as Nullable only where it has NULLs.
type encoder struct{ v *column.Vector }

func (e encoder) Rows() int                   { return e.v.Len() }
func (e encoder) WriteColumn(w *proto.Writer) { w.ChainBuffer(e.EncodeColumn) }

func (e encoder) Type() proto.ColumnType {
	name := proto.ColumnType(TypeName(e.v.Type))
	if len(e.v.Nulls) > 0 {
		return proto.ColumnTypeNullable.Sub(name)
	}
	return name
}

func (e encoder) EncodeColumn(b *proto.Buffer) {
	v := e.v
	b.PutRaw(v.Nulls)
	switch {
	case v.Type.IsDecimal():
		for _, held := range v.Ints {
			b.PutInt64(held)
			b.PutInt64(held >> 63)
		}
	case v.Type == column.Bool:
		b.PutRaw(v.Bools)
	case v.Type == column.Float:
		proto.ColFloat64(v.Floats).EncodeColumn(b)
	case v.Type == column.String:
		for _, code := range v.Codes {
			b.PutString(v.Dict.At(code))
		}
	case v.Type == column.Date:
		for _, days := range v.Ints {
			b.PutInt32(int32(days))
		}
	default:
		proto.ColInt64(v.Ints).EncodeColumn(b)
	}
}
