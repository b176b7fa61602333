package aggregate

import (
	"context"
	"unsafe"

	"github.com/glimpse/glimpse/blobs/column"
)

// state is one aggregate's progress in every group.
type state interface {
	// grow makes room for this many groups.
	grow(groups int)
	// add takes rows, of which most functions skip those with a NULL argument.
	add(in input)
	// merge adds group from[i] of a state of the same kind, which may be this one, to group to[i],
	// for each i in turn. A holistic state is only given all the groups of another, which it uses up.
	merge(other state, from, to []int32)
	// finish returns the value of each group, and may share memory with the state.
	finish(ctx context.Context) (*column.Vector, error)
	bytes() int64
}

func newState(c Call) state {
	if c.Distinct {
		return newDistinct(c)
	}
	return definitions[c.Func].start(c)
}

// stride is how many rows or groups are handled between looks at the context.
const stride = 1 << 14

// input is rows for a state.
type input struct {
	groups []int32
	// args has a vector for each of the call's Inputs.
	args []*column.Vector
	// single says that all rows are in group 0, so that a sum can stay in registers.
	single bool
	// first is the position of the first row, which the others follow, unless positions lists them all.
	first     position
	positions []position
}

// position orders rows as one worker alone would meet them.
type position struct{ morsel, row int64 }

func (p position) before(other position) bool {
	return p.morsel < other.morsel || p.morsel == other.morsel && p.row < other.row
}

func (in *input) position(i int) position {
	if in.positions != nil {
		return in.positions[i]
	}
	return position{in.first.morsel, in.first.row + int64(i)}
}

var noNulls = make([]uint8, 1<<16)

// nulls returns a flag for each row of an argument, so that kernels need one loop.
func (in *input) nulls(arg int) []uint8 {
	if arg < len(in.args) && len(in.args[arg].Nulls) > 0 {
		return in.args[arg].Nulls[:len(in.groups)]
	}
	if len(in.groups) > len(noNulls) {
		return make([]uint8, len(in.groups))
	}
	return noNulls[:len(in.groups)]
}

// grown lengthens a slice with zeros. It grows by half, so that many groups are copied seldom.
func grown[T any](values []T, n int) []T {
	if n > cap(values) {
		values = append(make([]T, 0, max(n, cap(values)+cap(values)/2)), values...)
	}
	return values[:n]
}

func sizeOf[T any](values []T) int64 {
	var one T
	return int64(cap(values)) * int64(unsafe.Sizeof(one))
}

func vectorBytes(v *column.Vector) int64 {
	if v.Dict != nil {
		return v.Bytes() + v.Dict.Bytes()
	}
	return v.Bytes()
}

// blankVector returns n zeros of a type other than String.
func blankVector(t column.Type, n int) *column.Vector {
	v := new(column.Vector)
	v.Reset(t, n)
	return v
}

func setNull(v *column.Vector, row int) {
	if len(v.Nulls) == 0 {
		v.Nulls = make([]uint8, v.Len())
	}
	v.Nulls[row] = 1
}

// collect makes a vector of a value for each group.
func collect(ctx context.Context, t column.Type, groups int, value func(g int) column.Value) (*column.Vector, error) {
	v := blankVector(t, groups)
	v.Reset(t, 0)
	for g := range groups {
		if g%256 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		v.Append(value(g))
	}
	return v, nil
}

// slicedRows returns rows [from, to) of some vectors.
func slicedRows(vectors []*column.Vector, from, to int) []*column.Vector {
	parts := make([]*column.Vector, len(vectors))
	for i, v := range vectors {
		parts[i] = new(v.Slice(from, to))
	}
	return parts
}
