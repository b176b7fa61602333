package approx

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

// shortGroup is a group on which a value rests that misses the bound.
type shortGroup struct {
	group *estimate.Group
	gap   selector.Gap
}

// completion returns the exhausted slices, how many rows of a scan computing them exactly may cost, and whether that pays for all their rows.
func (in *input) completion(ctx context.Context) (spent []int32, allowed int64, affordable bool, _ error) {
	if in.Completer == nil || in.loop.NoFallback || in.loop.endless() || in.scanRows > 0 {
		return nil, 0, false, nil
	}
	for i := range in.slices {
		if in.slices[i].exhausted && in.wants(i) {
			spent = append(spent, int32(i))
		}
	}
	rows, err := in.Sampler.ScanRows(ctx)
	allowed = selector.CompletionRows(rows) - in.Completer.Spent
	return spent, allowed, in.Completer.Cost(spent) <= allowed, err
}

// stuck reports whether reading on would be in vain. Slices that can be completed wait for the
// others, so that one pass over the base rows serves them all.
func (in *input) stuck(ctx context.Context) (bool, error) {
	if in.loop.NoFallback || in.sample.Fixed || !in.exhausted() {
		return false, nil
	}
	_, _, affordable, err := in.completion(ctx)
	return !affordable, err
}

// Complete computes exactly those groups of an Exhausted grouping for which its sample has too few rows, if they
// can be reached without most of the others. It reports whether it did, and Run may then go on with the rest.
func (l *Loop) Complete(ctx context.Context, g Grouping) (done bool, _ error) {
	in := l.inputs[l.find(g)]
	spent, allowed, affordable, err := in.completion(ctx)
	if len(spent) == 0 || err != nil {
		return false, err
	}
	before := l.RowsRead()
	if affordable {
		done, err = true, in.Completer.Slices(ctx, spent)
	} else if groups := in.starved(spent); len(groups) > 0 {
		done, err = in.Completer.Groups(ctx, groups, allowed)
	}
	if !done || err != nil {
		return false, err
	}
	l.result = nil
	err = l.judge(ctx, false)
	l.missed.Rows = l.RowsRead() - before
	l.Looks = append(l.Looks, l.missed)
	return true, err
}

// starved returns the groups of some slices that all the stored rows are not likely to bring within the bound.
// It returns none where a slice misses the bound on another account, such as groups that it has not shown.
func (in *input) starved(spent []int32) (groups []int32) {
	if !slices.Contains(in.sample.SliceKeys, nil) {
		return nil
	}
	places := make(map[*estimate.Group]int32, len(in.groups))
	for i, g := range in.groups {
		places[&g.Group] = int32(i)
	}
	readings, explained := map[int]selector.Observation{}, map[int]bool{}
	for _, slice := range spent {
		readings[int(slice)] = in.Sampler.Reading(int(slice)).Observation
	}
	for _, short := range in.short {
		reading, isSpent := readings[short.group.Slice]
		if reading.Gap = short.gap; !isSpent || !reading.OutOfReach() {
			continue
		}
		place, shown := places[short.group]
		if !shown {
			return nil
		}
		groups, explained[short.group.Slice] = append(groups, place), true
	}
	if len(explained) < len(spent) {
		return nil
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

// BaseRead reports whether some groups were completed from base rows.
func (l *Loop) BaseRead() bool {
	return slices.ContainsFunc(l.inputs, func(in *input) bool { return in.sample.BaseRead })
}
