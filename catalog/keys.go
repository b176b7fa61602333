package catalog

import (
	"fmt"

	"github.com/glimpse/glimpse/blobs/column"
)

// KeySample is what a segment keeps for one of its table's Keys: the rows of the
// values whose hash is low, and a list of the values with the most rows. A value
// has one hash, from 0 to the greatest int64, in every segment.
type KeySample struct {
	// Sample has the rows of each value whose hash is at most Through, in the order of
	// the hashes, but no more than Cap rows of one value. NULL is not among them.
	Sample  File  `json:"sample"`
	Through int64 `json:"through,string"`
	Cap     int64 `json:"cap"`
	// Nulls counts the segment's rows without a value.
	Nulls int64 `json:"nulls,omitempty"`
	// Index has a row for each of those values: its hash, and its rows in the segment.
	Index File `json:"index"`
	// Heaviest has a stratum for each of the commonest values, NULL included, and those have
	// Listed rows in all. No other value has more rows than Unlisted, and none but NULL more than Most.
	Heaviest Family `json:"heaviest"`
	Listed   int64  `json:"listed"`
	Unlisted int64  `json:"unlisted"`
	Most     int64  `json:"most"`
}

// The strata of a key's heaviest values have two more statistics of each numeric column, as floats.
const (
	// Gain is at least the sum of the positive numbers, which no filter can raise.
	Gain Statistic = "gain"
	// UnlistedGain is at least the Gain of any value that is not listed. It is the same in every row.
	UnlistedGain Statistic = "unlisted_gain"
)

func (s *Segment) keyFiles() (files []File) {
	for _, key := range s.Keys {
		files = append(files, key.Sample, key.Index, key.Heaviest.Strata, key.Heaviest.Sample)
	}
	return files
}

func (s *Segment) validateKeys(t *Table) error {
	if len(s.Keys) != len(t.Keys) {
		return fmt.Errorf("it has %d key samples for %d keys", len(s.Keys), len(t.Keys))
	}
	for i, key := range s.Keys {
		if column.Find(t.Columns, t.Keys[i]) < 0 || key.Through < 0 || key.Cap < 1 || key.Unlisted < 0 ||
			key.Index.Rows > key.Sample.Rows || key.Sample.Rows > s.Rows || key.Heaviest.Sample.Rows > key.Listed || key.Listed > s.Rows {
			return fmt.Errorf("the sample of key %q does not fit its column or files", t.Keys[i])
		}
	}
	return nil
}
