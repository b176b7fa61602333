package keyed

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/tally"
	"github.com/glimpse/glimpse/strata"
)

// Heaviest lists the values with the most rows, the most first. NULL may be among them.
type Heaviest struct {
	Counts []int64
	// Unlisted is at least the rows of any other value, and Most those of any value but NULL.
	Unlisted, Most int64

	census *Census
	hashes []int64
	// places is a hash table with one more than each value's place in the list.
	places []int32
}

// Heaviest lists at least one value, and up to so many. It counts only those of the
// fullest bins, for no other can have more rows than its bin.
func (c *Census) Heaviest(ctx context.Context, most int) (*Heaviest, error) {
	list := &Heaviest{census: c, places: make([]int32, 16*most)}
	var fullest []bool
	fullest, list.Unlisted = c.fullest(2 * most)
	counts := map[int64]int64{}
	if c.Nulls > 0 {
		counts[nullHash] = c.Nulls
	}
	err := c.each(ctx, func(_ int64, hashes []int64) {
		for _, hash := range hashes {
			if hash != nullHash && fullest[hash>>c.shift] {
				counts[hash]++
			}
		}
	})
	ranked := slices.SortedFunc(maps.Keys(counts), func(a, b int64) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	if i := slices.IndexFunc(ranked, func(hash int64) bool { return hash != nullHash }); i >= 0 {
		list.Most = max(list.Unlisted, counts[ranked[i]])
	}
	if len(ranked) > most {
		list.Unlisted, ranked = max(list.Unlisted, counts[ranked[most]]), ranked[:most]
	}
	for _, hash := range ranked {
		list.hashes, list.Counts = append(list.hashes, hash), append(list.Counts, counts[hash])
		list.places[list.slot(hash)] = int32(len(list.hashes))
	}
	return list, err
}

// fullest marks so many bins, and returns the most rows that another has.
func (c *Census) fullest(bins int) (marked []bool, rest int64) {
	sorted := slices.Sorted(slices.Values(c.bins))
	if len(sorted) > bins {
		rest = sorted[len(sorted)-bins-1]
	}
	fuller, _ := slices.BinarySearch(sorted, rest+1)
	marked, ties := make([]bool, len(c.bins)), bins-(len(sorted)-fuller)
	for bin, rows := range c.bins {
		if marked[bin] = rows > rest || rows == rest && ties > 0; rows == rest {
			ties--
		}
	}
	return marked, rest
}

// slot returns where a hash stands in places, or would.
func (h *Heaviest) slot(hash int64) int {
	slot := int(uint64(uint32(hash)) * uint64(len(h.places)) >> 32)
	for h.places[slot] != 0 && h.hashes[h.places[slot]-1] != hash {
		slot = (slot + 1) % len(h.places)
	}
	return slot
}

// Listed is the heaviest values as strata. Its lists are in the order of those.
type Listed struct {
	*tally.Strata
	// Ranks has each value's place in the list, and Positions some of its rows, in random order.
	Ranks     []int
	Positions [][]int64
	// Gains has, for each numeric column, the sum of each value's positive numbers.
	// UnlistedGains is at least that of any other value. Both are infinite after a NaN.
	Gains         [][]float64
	UnlistedGains []float64
}

// The values that are not listed share so many sums, each of which bounds all that it has.
const gainBins = 1 << 14

// Survey finds the statistics of the listed values, and draws so many rows of each.
func (h *Heaviest) Survey(ctx context.Context, wanted []int64, seed uint64) (*Listed, error) {
	c, fields := h.census, h.census.rows.Fields
	found := tally.New(fields, []column.Type{fields[c.col].Type})
	drawn, numberOf, gains := make([]reservoir, len(wanted)), make([]uint32, len(wanted)), make([][]float64, len(fields))
	for col, field := range fields {
		if field.Type.Numeric() {
			gains[col] = make([]float64, len(wanted)+gainBins)
		}
	}
	columns, picked := rowset.Vectors(fields), rowset.Vectors(fields)
	var hashes []int64
	var owners, rows []int32
	var numbers []uint32
	var widened column.Vector
	for _, block := range c.rows.Blocks {
		if err := cmp.Or(ctx.Err(), c.rows.ReadBlock(ctx, block, columns)); err != nil {
			return nil, err
		}
		hashes, owners, rows = c.hashAll(hashes, columns[c.col]), column.Resize(owners, block.Rows), rows[:0]
		for row, hash := range hashes {
			rank, position := h.places[h.slot(hash)]-1, block.Start+int64(row)
			if owners[row] = rank; rank < 0 {
				owners[row] = int32(len(wanted)) + int32(hash&(gainBins-1))
				continue
			}
			rows = append(rows, int32(row))
			drawn[rank].offer(position, wanted[rank], strata.Key(seed, position))
		}
		for col, values := range columns {
			if picked[col].Gather(values, rows); gains[col] != nil {
				addGains(gains[col], owners, values, &widened)
			}
		}
		numbers = column.Resize(numbers, len(rows))
		found.Count(picked[c.col:][:1], numbers)
		for col, values := range picked {
			found.Add(col, values, numbers)
		}
		for i, row := range rows {
			numberOf[owners[row]] = numbers[i]
		}
	}
	listed := &Listed{Strata: found.Finish(), Ranks: make([]int, len(wanted)), Positions: make([][]int64, len(wanted))}
	random := rand.New(rand.NewPCG(seed, 0))
	for rank, r := range drawn {
		random.Shuffle(len(r.positions), func(i, j int) { r.positions[i], r.positions[j] = r.positions[j], r.positions[i] })
		place := listed.Place[numberOf[rank]]
		listed.Ranks[place], listed.Positions[place] = rank, r.positions
	}
	listed.setGains(gains)
	return listed, nil
}

func addGains(sums []float64, owners []int32, values, widened *column.Vector) {
	if values.Type != column.Float {
		widened.Widen(values, column.Float)
		values = widened
	}
	for row, x := range values.Floats {
		if !values.IsNull(row) {
			sums[owners[row]] += max(x, 0)
		}
	}
}

// setGains takes each column's sums by rank, which those of the bins follow.
func (l *Listed) setGains(sums [][]float64) {
	padded := func(sum float64) float64 {
		const rounding = 1e-6
		if math.IsNaN(sum) {
			return math.Inf(1)
		}
		return sum * (1 + rounding)
	}
	l.Gains, l.UnlistedGains = make([][]float64, len(sums)), make([]float64, len(sums))
	for col, own := range sums {
		if own == nil {
			continue
		}
		for _, rank := range l.Ranks {
			l.Gains[col] = append(l.Gains[col], padded(own[rank]))
		}
		l.UnlistedGains[col] = padded(slices.Max(own[len(l.Ranks):]))
	}
}

// Allocate shares about so many rows among the listed values. A ranking of k values needs
// as many rows of each, so those after the first few get less the further down they stand.
func (h *Heaviest) Allocate(rows int64) []int64 {
	const first, least = 16, 2
	stored := make([]int64, len(h.Counts))
	fill := func(level int64) (total int64) {
		for rank, count := range h.Counts {
			stored[rank] = min(count, max(least, level*first/int64(max(rank+1, first))))
			total += stored[rank]
		}
		return total
	}
	low, high := int64(0), rows*int64(len(stored))+1
	for low+1 < high {
		if middle := (low + high) / 2; fill(middle) <= rows {
			low = middle
		} else {
			high = middle
		}
	}
	fill(low)
	return stored
}
