package codec

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// word is what a run decodes into: 64-bit values, or dictionary codes.
type word interface{ int64 | uint32 }

// frame places words as base + step × x, with x of width bits.
type frame struct {
	base, top int64
	step      uint64
	width     int
}

// frameOf returns the narrowest frame for at least one word.
func frameOf(words []int64) frame {
	low, high := words[0], words[0]
	for _, w := range words {
		low, high = min(low, w), max(high, w)
	}
	f := frame{base: low, top: high, step: uint64(high - low)}
	if f.step == 0 {
		return f
	}
	exact := newDivider(f.step)
	for _, w := range words {
		if f.step == 1 {
			break
		}
		if offset := uint64(w - low); exact.divide(offset) > exact.largest {
			f.step = gcd(f.step, offset)
			exact = newDivider(f.step)
		}
	}
	f.width = bits.Len64(uint64(high-low) / f.step)
	if f.width > 32 {
		f.width = (f.width + 3) &^ 3 // so that no value straddles nine bytes
	}
	return f
}

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// divider divides exactly by multiplying with the inverse modulo 2⁶⁴. What is
// no multiple of the divisor gives more than largest.
type divider struct {
	inverse, largest uint64
	twos             int
}

func newDivider(divisor uint64) divider {
	twos := bits.TrailingZeros64(divisor)
	odd := divisor >> twos
	inverse := odd
	for range 5 { // Newton's step doubles the 3 bits that are right at first
		inverse *= 2 - odd*inverse
	}
	return divider{inverse: inverse, largest: math.MaxUint64 / divisor, twos: twos}
}

func (d divider) divide(x uint64) uint64 { return bits.RotateLeft64(x*d.inverse, -d.twos) }

func packedBytes(n, width int) int { return (n*width + 7) / 8 }

func appendPacked(out []byte, words []int64, f frame) []byte {
	out = binary.AppendVarint(append(out, formPacked, byte(f.width)), f.base)
	if f.width == 0 {
		return out
	}
	out = binary.AppendUvarint(out, f.step)
	start, size := len(out), packedBytes(len(words), f.width)
	out = slices.Grow(out, size+16)
	pack(out[start:start+size+16], words, f.base, newDivider(f.step), uint(f.width))
	return out[:start+size]
}

// pack stores eight bytes for every value, which is cheaper than a branch.
func pack(to []byte, words []int64, base int64, exact divider, width uint) {
	var pending uint64
	var at, used uint
	for _, w := range words {
		pending |= exact.divide(uint64(w-base)) << (used & 7)
		binary.LittleEndian.PutUint64(to[at:at+8], pending)
		used = used&7 + width
		at += used >> 3
		pending >>= used &^ 7
	}
}

func readPacked[T word](c *Cursor, to []T) {
	width, base := int(c.Byte()), c.signed()
	if width == 0 {
		fill(to, T(base))
		return
	}
	step := c.Number(math.MaxUint64)
	packed := c.Bytes(packedBytes(len(to), width))
	if c.failed || width > 64 || width > 32 && width%4 != 0 {
		c.Fail()
		return
	}
	done := unpackKernel(to, packed, width, T(base), T(step))
	done += unpack(to[done:], packed[done/8*width:], width, T(base), T(step))

	// The last groups come from a copy, which has room for loads past their end.
	var padded [2 * groupReach]byte
	copy(padded[:], packed[done/8*width:])
	more := unpack(to[done:], padded[:], width, T(base), T(step))
	var last [8]T
	unpack(last[:], padded[more/8*width:], width, T(base), T(step))
	copy(to[done+more:], last[:])
}

func fill[T word | uint8](to []T, value T) {
	if value == 0 {
		clear(to)
		return
	}
	n := min(len(to), 16)
	for i := range to[:n] {
		to[i] = value
	}
	for n < len(to) {
		n += copy(to[n:], to[:min(n, 512)])
	}
}

// groupReach is how many bytes the loads for a group of eight values may touch.
const groupReach = 64

// unpackGroups decodes groups of eight values while both slices allow, and
// returns how many values that made. The width is the size of W: the compiler
// makes a copy for each W, with constant offsets, shifts and masks, and no
// bounds checks inside a group.
func unpackGroups[W any, T word](to []T, from []byte, base, step T) int {
	var sized W
	width := uint(unsafe.Sizeof(sized))
	mask := uint64(1)<<width - 1
	if len(from) < groupReach {
		return 0
	}
	n := min(len(to)/8, (len(from)-groupReach)/int(width)+1) * 8
	for i, at := 0, 0; i < n; i, at = i+8, at+int(width) {
		in, out := (*[groupReach]byte)(from[at:at+groupReach]), (*[8]T)(to[i:i+8])
		out[0] = base + step*T(binary.LittleEndian.Uint64(in[:])&mask)
		out[1] = base + step*T(binary.LittleEndian.Uint64(in[width/8:])>>(width%8)&mask)
		out[2] = base + step*T(binary.LittleEndian.Uint64(in[2*width/8:])>>(2*width%8)&mask)
		out[3] = base + step*T(binary.LittleEndian.Uint64(in[3*width/8:])>>(3*width%8)&mask)
		out[4] = base + step*T(binary.LittleEndian.Uint64(in[4*width/8:])>>(4*width%8)&mask)
		out[5] = base + step*T(binary.LittleEndian.Uint64(in[5*width/8:])>>(5*width%8)&mask)
		out[6] = base + step*T(binary.LittleEndian.Uint64(in[6*width/8:])>>(6*width%8)&mask)
		out[7] = base + step*T(binary.LittleEndian.Uint64(in[7*width/8:])>>(7*width%8)&mask)
	}
	return n
}

// unpack picks the copy of unpackGroups for a width. Calls through a table
// would move the callers' buffers to the heap.
func unpack[T word](to []T, from []byte, width int, base, step T) int {
	switch width {
	case 1:
		return unpackGroups[[1]byte](to, from, base, step)
	case 2:
		return unpackGroups[[2]byte](to, from, base, step)
	case 3:
		return unpackGroups[[3]byte](to, from, base, step)
	case 4:
		return unpackGroups[[4]byte](to, from, base, step)
	case 5:
		return unpackGroups[[5]byte](to, from, base, step)
	case 6:
		return unpackGroups[[6]byte](to, from, base, step)
	case 7:
		return unpackGroups[[7]byte](to, from, base, step)
	case 8:
		return unpackGroups[[8]byte](to, from, base, step)
	case 9:
		return unpackGroups[[9]byte](to, from, base, step)
	case 10:
		return unpackGroups[[10]byte](to, from, base, step)
	case 11:
		return unpackGroups[[11]byte](to, from, base, step)
	case 12:
		return unpackGroups[[12]byte](to, from, base, step)
	case 13:
		return unpackGroups[[13]byte](to, from, base, step)
	case 14:
		return unpackGroups[[14]byte](to, from, base, step)
	case 15:
		return unpackGroups[[15]byte](to, from, base, step)
	case 16:
		return unpackGroups[[16]byte](to, from, base, step)
	case 17:
		return unpackGroups[[17]byte](to, from, base, step)
	case 18:
		return unpackGroups[[18]byte](to, from, base, step)
	case 19:
		return unpackGroups[[19]byte](to, from, base, step)
	case 20:
		return unpackGroups[[20]byte](to, from, base, step)
	case 21:
		return unpackGroups[[21]byte](to, from, base, step)
	case 22:
		return unpackGroups[[22]byte](to, from, base, step)
	case 23:
		return unpackGroups[[23]byte](to, from, base, step)
	case 24:
		return unpackGroups[[24]byte](to, from, base, step)
	case 25:
		return unpackGroups[[25]byte](to, from, base, step)
	case 26:
		return unpackGroups[[26]byte](to, from, base, step)
	case 27:
		return unpackGroups[[27]byte](to, from, base, step)
	case 28:
		return unpackGroups[[28]byte](to, from, base, step)
	case 29:
		return unpackGroups[[29]byte](to, from, base, step)
	case 30:
		return unpackGroups[[30]byte](to, from, base, step)
	case 31:
		return unpackGroups[[31]byte](to, from, base, step)
	case 32:
		return unpackGroups[[32]byte](to, from, base, step)
	case 36:
		return unpackGroups[[36]byte](to, from, base, step)
	case 40:
		return unpackGroups[[40]byte](to, from, base, step)
	case 44:
		return unpackGroups[[44]byte](to, from, base, step)
	case 48:
		return unpackGroups[[48]byte](to, from, base, step)
	case 52:
		return unpackGroups[[52]byte](to, from, base, step)
	case 56:
		return unpackGroups[[56]byte](to, from, base, step)
	case 60:
		return unpackGroups[[60]byte](to, from, base, step)
	}
	return unpackGroups[[64]byte](to, from, base, step)
}
