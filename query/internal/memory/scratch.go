package memory

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/glimpse/glimpse/blobs/column"
)

// scratchBytes holds the buffers of a sampled statement on a few workers. What does not fit comes from the heap.
const scratchBytes = 8 << 20

// scratch is memory that statements use in turn for their batches. Taking it from
// the heap, and collecting it again, would be half of a short statement's time.
type scratch struct {
	words []uint64
	taken atomic.Int64
}

var scratches = sync.Pool{New: func() any { return &scratch{words: make([]uint64, scratchBytes/8)} }}

// ForStatement returns a budget with scratch memory. No slice that Resize, Grow or
// Reserve takes from it may be used after Close, and so none may go into a cache or a result.
func ForStatement(limit int64, pool *Budget) *Budget {
	return &Budget{Limit: limit, Pool: pool, statement: statements.Add(1), scratch: scratches.Get().(*scratch)}
}

var statements atomic.Uint32

// Statement tells a budget's statement from those before it. It is 0 for a budget that is none's.
func (b *Budget) Statement() uint32 {
	if b == nil {
		return 0
	}
	return b.statement
}

func (b *Budget) returnScratch() {
	if b.scratch != nil {
		b.scratch.taken.Store(0)
		scratches.Put(b.scratch)
		b.scratch = nil
	}
}

// number is a type without pointers, which the collector need not see.
type number interface {
	uint8 | int32 | uint32 | int64 | float64
}

// take returns an empty slice with room for at least n values. That room may hold an earlier statement's numbers.
func take[T number](b *Budget, n int) []T {
	const lineBytes = 64 // workers must not share a line of the processor's cache
	size := int64(unsafe.Sizeof(T(0)))
	bytes := max(int64(1)<<bits.Len64(uint64(int64(n)*size-1)), lineBytes)
	if b != nil && b.scratch != nil && bytes <= scratchBytes/8 {
		if end := b.scratch.taken.Add(bytes); end <= scratchBytes {
			words := b.scratch.words[(end-bytes)/8 : end/8]
			// Flags and codes, the unsigned types, must be valid even in rows that are never filled.
			if zero := T(0); zero-1 > 0 {
				clear(words)
			}
			return unsafe.Slice((*T)(unsafe.Pointer(&words[0])), bytes/size)[:0]
		}
	}
	return slices.Grow([]T(nil), n)
}

// Resize is column.Resize in a budget's scratch memory. The budget may be nil.
func Resize[T number](b *Budget, s []T, n int) []T {
	if n > cap(s) {
		s = take[T](b, max(n, cap(s)+cap(s)/4))
	}
	return s[:n]
}

// Grow is slices.Grow in a budget's scratch memory.
func Grow[T number](b *Budget, s []T, more int) []T {
	if len(s)+more <= cap(s) {
		return s
	}
	return append(take[T](b, max(len(s)+more, cap(s)+cap(s)/2)), s...)
}

// Reserve gives a vector that is about to be filled anew the room for n rows of a type.
func Reserve(b *Budget, v *column.Vector, t column.Type, n int, nulls bool) {
	switch t {
	case column.Bool:
		v.Bools = Resize(b, v.Bools, n)
	case column.Float:
		v.Floats = Resize(b, v.Floats, n)
	case column.String:
		v.Codes = Resize(b, v.Codes, n)
	default:
		v.Ints = Resize(b, v.Ints, n)
	}
	if nulls {
		v.Nulls = Resize(b, v.Nulls, n)
	}
}
