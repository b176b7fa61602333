// Package codec turns one block of one column into bytes and back. It knows
// nothing of files or checksums, and trusts no byte that it decodes.
//
// Every type but Bool is a run of 64-bit words: integers, the bits of floats, or
// dictionary codes. A run is a form byte and that form's fields. Forms nest, so
// a mostly-zero price is sparse(decimal(packed)):
//
//	packed      width, base, [step, bits]   base + step × a number of width bits
//	delta       first, words                differences between neighbours
//	lookup      n, n words, words           places in a table of at most 256
//	runs        n, n words, n words         values, and how often each repeats
//	sparse      value, patches              one value nearly everywhere
//	decimal     high, low, words, patches   floats x×high + x×low, for whole x
//	compressed  length, size, zstd          words that nothing else shrinks
//
// Patches are a count, that many rows and that many values. The number of words
// in a run is known from outside, so no count read here can exceed it.
package codec

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed reports bytes that no encoder writes.
var ErrMalformed = errors.New("malformed encoding")

// Cursor reads fields from bytes. After a failure all reads give zero, so a
// caller may read on and ask once, at the end.
type Cursor struct {
	data   []byte
	failed bool
}

// NewCursor returns a cursor at the start of data.
func NewCursor(data []byte) Cursor { return Cursor{data: data} }

// Fail marks the bytes as malformed.
func (c *Cursor) Fail() { c.data, c.failed = nil, true }

// Left returns the number of unread bytes.
func (c *Cursor) Left() int { return len(c.data) }

// Finish reports a failure, or bytes left over.
func (c *Cursor) Finish() error {
	if c.failed || len(c.data) > 0 {
		return ErrMalformed
	}
	return nil
}

// Bytes returns the next n bytes, or nil.
func (c *Cursor) Bytes(n int) []byte {
	if n < 0 || n > len(c.data) {
		c.Fail()
		return nil
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

// Byte reads one byte.
func (c *Cursor) Byte() byte {
	if taken := c.Bytes(1); taken != nil {
		return taken[0]
	}
	return 0
}

// Fixed reads eight little-endian bytes.
func (c *Cursor) Fixed() uint64 {
	if taken := c.Bytes(8); taken != nil {
		return binary.LittleEndian.Uint64(taken)
	}
	return 0
}

// Number reads a varint that may not exceed limit.
func (c *Cursor) Number(limit uint64) uint64 {
	x, n := binary.Uvarint(c.data)
	if n <= 0 || x > limit {
		c.Fail()
		return 0
	}
	c.data = c.data[n:]
	return x
}

// Count reads a varint that may not exceed limit, which is not negative.
func (c *Cursor) Count(limit int) int { return int(c.Number(uint64(limit))) }

// signed reads a zigzag varint.
func (c *Cursor) signed() int64 {
	x := c.Number(1<<64 - 1)
	return int64(x>>1) ^ -int64(x&1)
}

// AppendCount appends what Count reads.
func AppendCount(out []byte, n int) []byte { return binary.AppendUvarint(out, uint64(n)) }
