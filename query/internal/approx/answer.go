package approx

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// groups returns the ledger's groups that keep accepts.
func (l *Loop) groups(keep func(g int) bool) *output.Groups {
	groups := new(output.Groups)
	var kept, keys, sliceOf []int32
	for g, group := range l.ledger.Groups {
		if l.estimated(g) && keep(g) {
			kept, keys, sliceOf = append(kept, int32(g)), append(keys, group.Key), append(sliceOf, group.Slice)
			groups.Bounds = append(groups.Bounds, l.bounds(g))
		}
	}
	groups.Count = len(kept)
	for slot, key := range l.query.Keys {
		vector := &column.Vector{Type: key.Type}
		if place, covered := slices.BinarySearch(l.cover.Keys, slot); covered {
			vector.AppendRows(l.cover.Slices.Keys[place], sliceOf)
		} else {
			vector.AppendRows(l.ledger.Keys.Keys[slot-place], keys)
		}
		groups.Slots = append(groups.Slots, vector)
	}
	for i, a := range l.query.Aggregates {
		vector := &column.Vector{Type: a.Type}
		for row, g := range kept {
			vector.Append(l.verdicts[g].Values[i])
			if l.known != nil {
				groups.CopyDigits(row, l.known, int(sliceOf[row]), len(groups.Slots))
			}
		}
		groups.Slots = append(groups.Slots, vector)
	}
	return groups
}

// bounds returns a group's cells. None is met in a group that may not exist.
func (l *Loop) bounds(g int) []output.Bound {
	bounds := l.verdicts[g].Bounds
	if !l.exists(g) {
		bounds = slices.Clone(bounds)
		for i := range bounds {
			bounds[i].Unmet = true
		}
	}
	return bounds
}

func (l *Loop) rowsOf(place int) int64 {
	if l.slices[l.cover.SliceOf[place]].state == whole {
		return l.cover.Family.Sizes[l.cover.Strata[place]]
	}
	return l.drawn[place]
}

func (l *Loop) describe() *output.Answer {
	answer := &output.Answer{Source: output.FromTableSample, RowsRead: l.rowsRead + l.Joins.RowsRead}
	if l.plan.Driver.Sample == nil {
		answer.Source, answer.Family = output.FromSample, l.cover.ColumnSet()
		answer.Bucket, answer.Buckets = l.cover.Bucket(l.rowsOf), l.cover.Family.Buckets
	}
	return answer
}

// Answer returns every group as it stands, met or not.
func (l *Loop) Answer() (*output.Answer, error) {
	answer, err := l.Preview()
	if err == nil {
		l.noteUnmet(answer)
	}
	return answer, err
}

// Preview is Answer for a loop that is to go on.
func (l *Loop) Preview() (*output.Answer, error) {
	if err := l.judge(true); err != nil {
		return nil, err
	}
	answer := l.describe()
	answer.Groups = l.groups(func(g int) bool { return !l.out[g] })
	if l.whole != nil {
		answer.Groups.Append(l.whole)
	}
	l.noteMissing(answer)
	return answer, l.noteSelection(answer, func(int) bool { return true })
}

// Settled returns the groups that an exact scan need not compute, or nil.
func (l *Loop) Settled() *output.Groups {
	if settled := l.groups(l.settled); settled.Count > 0 {
		return settled
	}
	return nil
}

func (l *Loop) settled(g int) bool { return !l.endless() && len(l.query.Keys) > 0 && l.gapOf(g).Met() }

// Complete returns the groups that are met, with the exact answer for all but the Settled ones.
func (l *Loop) Complete(rest *output.Answer) (*output.Answer, error) {
	answer := l.describe()
	if rest.Rows != nil {
		rest.RowsRead += answer.RowsRead
		l.noteExact(rest, 0)
		return rest, nil
	}
	answer.Groups = l.groups(func(g int) bool { return l.settled(g) && !l.out[g] })
	if answer.Groups.Count == 0 {
		answer.Source, answer.Family, answer.Bucket, answer.Buckets, answer.Join = rest.Source, rest.Family, rest.Bucket, rest.Buckets, rest.Join
	} else {
		answer.Source = output.FromSampleAndBase
	}
	answer.RowsRead += rest.RowsRead
	answer.Groups.Append(rest.Groups)
	l.noteExact(answer, rest.Groups.Count)
	l.whole = rest.Groups
	return answer, l.noteSelection(answer, l.settled)
}

// Rows returns the sampled rows, and the weight of each stratum that their runs name.
func (l *Loop) Rows(ctx context.Context) (*output.Answer, []scan.Piece, func(int32) float64, error) {
	drawn := make([]int64, len(l.drawn))
	for place := range drawn {
		drawn[place] = l.rowsOf(place)
	}
	answer := l.describe()
	answer.Weighted, answer.Partial = true, l.sampled()
	l.noteUnmet(answer)
	pieces, err := l.cover.Family.Pieces(ctx, l.stretches(make([]int64, len(drawn)), drawn))
	return answer, pieces, func(place int32) float64 { return l.design.Draws[place].Size / float64(drawn[place]) }, err
}

// sampled reports whether some rows were not read.
func (l *Loop) sampled() bool {
	return slices.ContainsFunc(l.slices, func(s slice) bool { return s.state != whole })
}

// Release gives back the loop's memory.
func (l *Loop) Release() { l.held.Release() }
