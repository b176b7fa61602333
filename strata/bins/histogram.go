package bins

import (
	"encoding/binary"
	"errors"
	"slices"
)

// Histogram counts the values in a run of bins. The others are empty.
type Histogram struct {
	First  int
	Counts []int64
}

// Add counts more values in a bin.
func (h *Histogram) Add(bin int, values int64) {
	if uint(bin-h.First) >= uint(len(h.Counts)) {
		h.extend(bin)
	}
	h.Counts[bin-h.First] += values
}

func (h *Histogram) extend(bin int) {
	switch {
	case len(h.Counts) == 0:
		h.First, h.Counts = bin, make([]int64, 1)
	case bin < h.First:
		h.First, h.Counts = bin, slices.Insert(h.Counts, 0, make([]int64, h.First-bin)...)
	default:
		h.Counts = append(h.Counts, make([]int64, bin+1-h.First-len(h.Counts))...)
	}
}

// Merge adds another's counts.
func (h *Histogram) Merge(other Histogram) {
	for i, values := range other.Counts {
		if values > 0 {
			h.Add(other.First+i, values)
		}
	}
}

// Total returns the number of values.
func (h *Histogram) Total() (values int64) {
	for _, count := range h.Counts {
		values += count
	}
	return values
}

// Encode writes two unsigned varints for each bin that has values: how many bins
// were passed over since the last, and its count.
func (h *Histogram) Encode() string {
	var text []byte
	next := 0
	for i, values := range h.Counts {
		if bin := h.First + i; values > 0 {
			text, next = binary.AppendUvarint(binary.AppendUvarint(text, uint64(bin-next)), uint64(values)), bin+1
		}
	}
	return string(text)
}

// ErrMalformed is the error for a text that is not the encoding of so many values.
var ErrMalformed = errors.New("a histogram does not hold its stratum's values")

// Decode reads back the histogram of so many values.
func Decode(encoded string, values int64) (h Histogram, _ error) {
	text, next := []byte(encoded), 0
	for len(text) > 0 {
		passed, n := binary.Uvarint(text)
		count, m := binary.Uvarint(text[max(n, 0):])
		if n <= 0 || m <= 0 || passed >= uint64(Standard().Len()-next) || count > uint64(max(values, 0)) {
			return Histogram{}, ErrMalformed
		}
		h.Add(next+int(passed), int64(count))
		text, next, values = text[n+m:], next+int(passed)+1, values-int64(count)
	}
	if values != 0 {
		return Histogram{}, ErrMalformed
	}
	return h, nil
}
