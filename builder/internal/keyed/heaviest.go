package keyed

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// Heaviest lists some values with their exact numbers of rows, the most first.
type Heaviest struct {
	Values *column.Vector
	Counts []int64
	// Unlisted is at least the number of rows of any other value.
	Unlisted int64
}

type counted struct {
	value       column.Value
	hash, count int64
}

// Heaviest lists up to so many values. It counts only those of the fullest bins, for the others cannot have more rows.
func (c *Census) Heaviest(ctx context.Context, most int) (*Heaviest, error) {
	list := &Heaviest{Values: &column.Vector{Type: c.rows.Fields[c.col].Type}}
	if spare := len(c.bins) - 2*most; spare > 0 {
		list.Unlisted = slices.Sorted(slices.Values(c.bins))[spare-1]
	}
	found := map[int64]*counted{}
	err := c.each(ctx, func(_ int64, values *column.Vector, hashes []int64) {
		for row, hash := range hashes {
			if hash != nullHash && c.bins[hash>>c.shift] <= list.Unlisted {
				continue
			}
			entry := found[hash]
			if entry == nil {
				entry = &counted{value: values.Value(row), hash: hash}
				entry.value.Text, found[hash] = strings.Clone(entry.value.Text), entry
			}
			entry.count++
		}
	})
	ranked := slices.SortedFunc(maps.Values(found), func(a, b *counted) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.hash, b.hash))
	})
	if len(ranked) > most {
		list.Unlisted, ranked = max(list.Unlisted, ranked[most].count), ranked[:most]
	}
	for _, entry := range ranked {
		list.Values.Append(entry.value)
		list.Counts = append(list.Counts, entry.count)
	}
	return list, err
}
