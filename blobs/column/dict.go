package column

import (
	"slices"
	"unsafe"
)

// Dict is a list of strings in one buffer, addressed by code. It only grows, so
// what is known of a code stays true and may be remembered by the Dict's
// address. A string may stand in it more than once. The zero Dict is empty.
type Dict struct {
	text []byte
	ends []int
}

// Len returns the number of entries.
func (d *Dict) Len() int { return len(d.ends) }

// Bytes returns the memory that the entries take.
func (d *Dict) Bytes() int64 { return int64(len(d.text) + 8*len(d.ends)) }

// At returns an entry without copying it.
func (d *Dict) At(code uint32) string {
	start := 0
	if code > 0 {
		start = d.ends[code-1]
	}
	entry := d.text[start:d.ends[code]]
	return unsafe.String(unsafe.SliceData(entry), len(entry))
}

// Add appends a copy of text and returns its code.
func (d *Dict) Add(text string) uint32 {
	d.text = append(d.text, text...)
	d.ends = append(d.ends, len(d.text))
	return uint32(len(d.ends) - 1)
}

// Grow makes room for more entries with this much text in all.
func (d *Dict) Grow(entries, textBytes int) {
	d.ends, d.text = slices.Grow(d.ends, entries), slices.Grow(d.text, textBytes)
}
