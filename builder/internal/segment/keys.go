package segment

import (
	"math"
	"math/bits"
	"slices"

	"github.com/glimpse/glimpse/strata"
)

// sieve collects a stratum's lowest keys. Keys are uniform, so the stratum's
// size tells where the wanted ones will lie.
type sieve struct {
	threshold uint64 // no greater key is wanted
	keys      []uint64
	want      int
}

// newSieve expects margin standard deviations more keys than it wants.
func newSieve(want, size int64, margin float64) sieve {
	expected := float64(want) + margin*(math.Sqrt(float64(want))+margin/2)
	s := sieve{threshold: math.MaxUint64, want: int(want)}
	if share := expected / float64(size); share < 1 {
		s.threshold = uint64(share * (1 << 64))
	}
	// Room for one key more than the stratum has never fills.
	s.keys = make([]uint64, 0, min(size+1, 2*want+2, 2*int64(expected)-want+2))
	return s
}

func (s sieve) short() bool { return len(s.keys) < s.want }

// sift offers the keys of the rows from a position on to their strata's sieves.
func sift(sieves []sieve, numbers []uint32, seed uint64, start int64) {
	// Whether a key passes cannot be predicted, so the first loop has no branch on it.
	var keys [256]uint64
	var owners [256]uint32
	for batch := range slices.Chunk(numbers, len(keys)) {
		n := 0
		for i, h := range batch {
			key := strata.Key(seed, start+int64(i))
			keys[uint8(n)], owners[uint8(n)] = key, h
			_, above := bits.Sub64(sieves[h].threshold, key, 0)
			n += 1 - int(above)
		}
		for i, key := range keys[:n] {
			s := &sieves[owners[i]]
			if key > s.threshold {
				continue
			}
			if s.keys = append(s.keys, key); len(s.keys) == cap(s.keys) {
				slices.Sort(s.keys)
				s.keys = s.keys[:s.want]
				s.threshold = s.keys[s.want-1]
			}
		}
		start += int64(len(batch))
	}
}

// sortKeys sorts keys that are spread evenly up to greatest, in linear time.
func sortKeys(keys, scratch []uint64, greatest uint64) {
	radixSort(keys, scratch, bits.Len64(greatest))
}

// radixSort sorts keys that differ only in their low width bits.
func radixSort(keys, scratch []uint64, width int) {
	const maxDigit, few = 11, 24
	digit := min(maxDigit, width, bits.Len(uint(len(keys))))
	if len(keys) <= few || digit == 0 {
		slices.Sort(keys)
		return
	}
	width -= digit
	mask := uint64(1)<<digit - 1
	ends := make([]int32, mask+2)
	for _, key := range keys {
		ends[key>>width&mask+1]++
	}
	for d := 1; d < len(ends); d++ {
		ends[d] += ends[d-1]
	}
	for _, key := range keys {
		d := key >> width & mask
		scratch[ends[d]] = key
		ends[d]++
	}
	copy(keys, scratch)
	from := int32(0)
	for _, to := range ends[:mask+1] {
		if to-from > few {
			radixSort(keys[from:to], scratch[from:to], width)
		}
		from = to
	}
	// Every key is now within a few places of its own.
	for i := 1; i < len(keys); i++ {
		key, j := keys[i], i
		for ; j > 0 && keys[j-1] > key; j-- {
			keys[j] = keys[j-1]
		}
		keys[j] = key
	}
}

// positionOf inverts strata.Key, so that a key alone names its row. The
// multipliers are the inverses of SplitMix64's, modulo 2^64.
func positionOf(seed, key uint64) int64 {
	x := (key ^ key>>31 ^ key>>62) * 0x319642b2d24d8ec3
	x = (x ^ x>>27 ^ x>>54) * 0x96de1b173f119089
	x ^= x>>30 ^ x>>60
	return int64((x-seed)*0xf1de83e19937733d - 1)
}
