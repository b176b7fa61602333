package sampler

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/selector"
)

// keyed is a sample of rows, which names the groups and serves most aggregates, with a key's
// sample for each count of distinct values. Each of those is one more slice, after the rows' own.
type keyed struct {
	rows   Sampler
	counts []*Distinct
	sample Sample
}

// WithKeys returns a sampler that adds to one of rows the counts for those calls that CountsKey, if there are any.
func WithKeys(r Request, rows Sampler) (Sampler, []*Distinct) {
	k := &keyed{rows: rows}
	for i, call := range r.Joining.Query.Aggregates {
		if CountsKey(r.Joining, r.Goal, call) {
			k.counts = append(k.counts, newDistinct(r, i, k.rowSlices()+len(k.counts)))
		}
	}
	if len(k.counts) == 0 {
		return rows, nil
	}
	k.sample.Slices = make([]Slice, k.rowSlices()+len(k.counts))
	k.update()
	return k, k.counts
}

func (k *keyed) rowSlices() int { return len(k.rows.Sample().Slices) }

// update brings the sample in line with its parts.
func (k *keyed) update() {
	own, all := k.rows.Sample(), k.sample.Slices
	k.sample = *own
	k.sample.Slices = all
	for i, s := range own.Slices {
		s.Changed = s.Changed || all[i].Changed
		all[i], own.Slices[i].Changed = s, false
	}
	for _, d := range k.counts {
		s := &all[d.Slice]
		*s = Slice{Size: d.size, Read: d.read, Changed: s.Changed || s.Read != d.read}
		k.sample.RowsRead += d.rowsRead
	}
}

// Sample takes in what a Completer has done to the rows.
func (k *keyed) Sample() *Sample {
	k.update()
	return &k.sample
}

func (k *keyed) Start(ctx context.Context) error {
	defer k.update()
	for _, d := range k.counts {
		if err := d.grow(ctx, min(pilotRows, d.stored)); err != nil {
			return err
		}
	}
	return k.rows.Start(ctx)
}

func (k *keyed) Reading(slice int) selector.Reading {
	if slice < k.rowSlices() {
		return k.rows.Reading(slice)
	}
	return k.counts[slice-k.rowSlices()].reading()
}

func (k *keyed) Plan(targets []int64) Step {
	ofRows, ofKeys := slices.Clone(targets[:k.rowSlices()]), slices.Clone(targets[k.rowSlices():])
	var more int64
	for i, d := range k.counts {
		ofKeys[i] = max(min(ofKeys[i], d.stored), d.read)
		more += ofKeys[i] - d.read
	}
	// Groups that the strata do not name are found among the rows, which must then keep pace.
	if more > 0 && slices.Contains(k.sample.SliceKeys, nil) {
		rate := float64(slices.Max(ofKeys)) / float64(k.sample.Size)
		for i := range ofRows {
			if s := &k.sample.Slices[i]; !s.Whole {
				ofRows[i] = max(ofRows[i], min(int64(rate*float64(s.Size)), k.rows.Reading(i).StoredRows))
			}
		}
	}
	next := k.rows.Plan(ofRows)
	next.Rows, next.keys = next.Rows+more, ofKeys
	return next
}

// Grow may end between two of its samples, each of which stands by itself.
func (k *keyed) Grow(ctx context.Context, next Step) error {
	defer k.update()
	for i, d := range k.counts {
		if more := next.keys[i] - d.read; more > 0 {
			if err := d.grow(ctx, next.keys[i]); err != nil {
				return err
			}
			next.Rows -= more
		}
	}
	if next.Rows == 0 {
		return nil
	}
	return k.rows.Grow(ctx, next)
}

func (k *keyed) ScanRows(ctx context.Context) (int64, error) { return k.rows.ScanRows(ctx) }

func (k *keyed) Release() {
	for _, d := range k.counts {
		d.held.Release()
	}
	k.rows.Release()
}
