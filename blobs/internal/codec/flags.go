package codec

import (
	"bytes"
	"encoding/binary"
)

// Bools and NULL masks are flags: one of these bytes, and bits after the last.
const (
	flagsClear = iota
	flagsSet
	flagsMixed
)

// spread holds for each byte its eight bits as eight bytes.
var spread = func() (table [256]uint64) {
	for b := range table {
		for bit := range 8 {
			table[b] |= uint64(b>>bit&1) << (8 * bit)
		}
	}
	return table
}()

func countSet(flags []uint8) int { return len(flags) - bytes.Count(flags, []byte{0}) }

func appendFlags(out []byte, flags []uint8) []byte {
	switch countSet(flags) {
	case 0:
		return append(out, flagsClear)
	case len(flags):
		return append(out, flagsSet)
	}
	out = append(out, flagsMixed)
	for ; len(flags) >= 8; flags = flags[8:] {
		out = append(out, gatherFlags(flags))
	}
	if len(flags) > 0 {
		var last [8]uint8
		copy(last[:], flags)
		out = append(out, gatherFlags(last[:]))
	}
	return out
}

// gatherFlags multiplies the low bits of eight bytes into the top byte.
func gatherFlags(flags []uint8) byte {
	return byte(binary.LittleEndian.Uint64(flags) & 0x0101010101010101 * 0x0102040810204080 >> 56)
}

func readFlags(c *Cursor, kind byte, to []uint8) {
	if kind < flagsMixed {
		fill(to, kind)
		return
	}
	packed := c.Bytes(packedBytes(len(to), 1))
	if kind > flagsMixed || c.failed {
		c.Fail()
		return
	}
	whole := len(to) / 8
	for i, b := range packed[:whole] {
		binary.LittleEndian.PutUint64(to[8*i:8*i+8], spread[b])
	}
	for i := 8 * whole; i < len(to); i++ {
		to[i] = packed[whole] >> (i % 8) & 1
	}
}
