package column

import "slices"

// Vector is a run of values of one type, held in the slice for that type.
// What lies under a NULL means nothing, but a code there is still in Dict.
type Vector struct {
	Type   Type
	Bools  []uint8 // 0 or 1
	Ints   []int64 // Int, Date, Timestamp and decimals
	Floats []float64
	Codes  []uint32 // String: entries of Dict
	Dict   *Dict
	Nulls  []uint8 // 1 for NULL; empty where no row is NULL

	ownsDict bool
}

// Len returns the number of rows.
func (v *Vector) Len() int {
	switch v.Type {
	case Bool:
		return len(v.Bools)
	case Float:
		return len(v.Floats)
	case String:
		return len(v.Codes)
	}
	return len(v.Ints)
}

// Bytes returns the memory that the rows take, without a dictionary.
func (v *Vector) Bytes() int64 {
	return int64(cap(v.Bools) + 8*cap(v.Ints) + 8*cap(v.Floats) + 4*cap(v.Codes) + cap(v.Nulls))
}

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool { return len(v.Nulls) > 0 && v.Nulls[row] != 0 }

// Value returns one row.
func (v *Vector) Value(row int) Value {
	value := Value{Type: v.Type, Null: v.IsNull(row)}
	switch {
	case value.Null:
	case v.Type == Bool:
		value.Int = int64(v.Bools[row])
	case v.Type == Float:
		value.Float = v.Floats[row]
	case v.Type == String:
		value.Text = v.Dict.At(v.Codes[row])
	default:
		value.Int = v.Ints[row]
	}
	return value
}

// Reset makes v a vector of n rows without NULLs or a dictionary, reusing its
// memory. The caller fills in the values.
func (v *Vector) Reset(t Type, n int) {
	*v = Vector{Type: t, Bools: v.Bools[:0], Ints: v.Ints[:0], Floats: v.Floats[:0], Codes: v.Codes[:0], Nulls: v.Nulls[:0]}
	switch t {
	case Bool:
		v.Bools = Resize(v.Bools, n)
	case Float:
		v.Floats = Resize(v.Floats, n)
	case String:
		v.Codes = Resize(v.Codes, n)
	default:
		v.Ints = Resize(v.Ints, n)
	}
}

// Slice returns rows [from, to), sharing memory with v.
func (v *Vector) Slice(from, to int) Vector {
	part := Vector{Type: v.Type, Dict: v.Dict}
	switch v.Type {
	case Bool:
		part.Bools = v.Bools[from:to:to]
	case Float:
		part.Floats = v.Floats[from:to:to]
	case String:
		part.Codes = v.Codes[from:to:to]
	default:
		part.Ints = v.Ints[from:to:to]
	}
	if len(v.Nulls) > 0 {
		part.Nulls = v.Nulls[from:to:to]
	}
	return part
}

// Append adds one value of v's type, or a NULL.
func (v *Vector) Append(value Value) {
	if value.Null || len(v.Nulls) > 0 {
		v.padNulls(v.Len() + 1)
		if value.Null {
			v.Nulls[len(v.Nulls)-1] = 1
		}
	}
	switch v.Type {
	case Bool:
		v.Bools = append(v.Bools, uint8(value.Int))
	case Float:
		v.Floats = append(v.Floats, value.Float)
	case String:
		v.ownDict()
		v.Codes = append(v.Codes, v.Dict.Add(value.Text))
	default:
		v.Ints = append(v.Ints, value.Int)
	}
}

// Gather makes v the given rows of from, in that order.
func (v *Vector) Gather(from *Vector, rows []int32) {
	v.Reset(from.Type, 0)
	v.AppendRows(from, rows)
}

// AppendRows adds the given rows of a vector of the same type. Strings stay
// codes while all rows come from one dictionary, and are copied after that.
func (v *Vector) AppendRows(from *Vector, rows []int32) {
	if len(from.Nulls) > 0 {
		v.padNulls(v.Len())
		v.Nulls = appendPicked(v.Nulls, from.Nulls, rows)
	} else if len(v.Nulls) > 0 {
		v.padNulls(v.Len() + len(rows))
	}
	switch {
	case v.Type == Bool:
		v.Bools = appendPicked(v.Bools, from.Bools, rows)
	case v.Type == Float:
		v.Floats = appendPicked(v.Floats, from.Floats, rows)
	case v.Type != String:
		v.Ints = appendPicked(v.Ints, from.Ints, rows)
	case len(v.Codes) == 0:
		v.Dict, v.ownsDict = from.Dict, false
		fallthrough
	case v.Dict == from.Dict || len(rows) == 0:
		v.Codes = appendPicked(v.Codes, from.Codes, rows)
	default:
		v.ownDict()
		for _, row := range rows {
			v.Codes = append(v.Codes, v.Dict.Add(from.Dict.At(from.Codes[row])))
		}
	}
}

// blank is the dictionary under strings that are all NULL.
var blank = func() *Dict {
	dict := new(Dict)
	dict.Add("")
	return dict
}()

// FillNulls makes v a vector of n NULLs.
func (v *Vector) FillNulls(t Type, n int) {
	v.Reset(t, n)
	clear(v.Bools)
	clear(v.Ints)
	clear(v.Floats)
	clear(v.Codes)
	if t == String {
		v.Dict = blank
	}
	v.Nulls = Resize(v.Nulls, n)
	for i := range v.Nulls {
		v.Nulls[i] = 1
	}
}

func (v *Vector) padNulls(n int) {
	v.Nulls = append(v.Nulls, make([]uint8, n-len(v.Nulls))...)
}

// ownDict moves v to a dictionary that no other vector can be adding to.
func (v *Vector) ownDict() {
	if v.ownsDict {
		return
	}
	own := new(Dict)
	for i, code := range v.Codes {
		v.Codes[i] = own.Add(v.Dict.At(code))
	}
	v.Dict, v.ownsDict = own, true
}

func appendPicked[T uint8 | uint32 | int64 | float64](to, from []T, rows []int32) []T {
	start := len(to)
	to = slices.Grow(to, len(rows))[:start+len(rows)]
	added := to[start:][:len(rows)]
	for i, row := range rows {
		added[i] = from[row]
	}
	return to
}

// Resize returns a slice of n elements, in the memory of s if that has room. Their
// values are whatever that memory held.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
