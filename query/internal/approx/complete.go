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

func (in *input) mayComplete() bool {
	return in.Completer != nil && !in.loop.NoFallback && !in.loop.endless() && in.scanRows == 0
}

// completion returns the exhausted slices, how many rows of a scan computing them exactly may cost, and whether that pays for all their rows.
func (in *input) completion(ctx context.Context) (spent []int32, allowed int64, affordable bool, _ error) {
	if !in.mayComplete() {
		return nil, 0, false, nil
	}
	for i := range in.slices {
		if in.slices[i].exhausted && in.wants(i) {
			spent = append(spent, int32(i))
		}
	}
	if len(spent) > 0 && int(spent[len(spent)-1]) >= in.rowSlices() {
		return nil, 0, false, nil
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
	} else if groups, explained := in.starved(); !slices.ContainsFunc(spent, func(slice int32) bool { return !explained[int(slice)] }) {
		done, err = in.Completer.Groups(ctx, groups, allowed)
	}
	if !done || err != nil {
		return false, err
	}
	return true, l.completed(ctx, before)
}

// Completes predicts, from the looks so far, whether Complete would serve all the slices that a grouping's sample leaves short.
func (l *Loop) Completes(ctx context.Context, g Grouping) (bool, error) {
	in := l.inputs[l.find(g)]
	if err := l.Pilot(ctx); err != nil || !in.mayComplete() {
		return false, err
	}
	var short []int32
	for i := range in.slices {
		reading := in.Sampler.Reading(i).Observation
		if reading.Gap = in.slices[i].gap; in.open(i) && reading.OutOfReach() {
			short = append(short, int32(i))
		}
	}
	rows, err := in.Sampler.ScanRows(ctx)
	return len(short) > 0 && in.Completer.Cost(short) <= selector.CompletionRows(rows), err
}

// completeEarly settles the groups for which a sample would be read to its end in vain, where that costs less than the next look.
func (l *Loop) completeEarly(ctx context.Context) error {
	for _, in := range l.inputs {
		if !in.mayComplete() || !slices.Contains(in.sample.SliceKeys, nil) || len(in.short) == 0 {
			continue
		}
		groups, _ := in.starved()
		if len(groups) == 0 {
			continue
		}
		rows, err := in.Sampler.ScanRows(ctx)
		if err != nil {
			return err
		}
		before, allowed := l.RowsRead(), min(selector.EarlyCompletionRows(in.sample.RowsRead), selector.CompletionRows(rows)-in.Completer.Spent)
		done, err := in.Completer.Groups(ctx, groups, allowed)
		if done && err == nil {
			err = l.completed(ctx, before)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// completed counts a completion as a look, which began after so many rows.
func (l *Loop) completed(ctx context.Context, before int64) error {
	for _, in := range l.inputs {
		in.sample = in.Sampler.Sample()
	}
	l.result = nil
	err := l.judge(ctx, false)
	l.missed.Rows = l.RowsRead() - before
	l.Looks = append(l.Looks, l.missed)
	return err
}

// starved returns the groups that all the stored rows are not likely to bring within the bound, and which slices have any.
// It returns none where the sample has not shown one of them.
func (in *input) starved() (groups []int32, explained map[int]bool) {
	if !slices.Contains(in.sample.SliceKeys, nil) {
		return nil, nil
	}
	readings, starved := map[int]selector.Observation{}, map[*estimate.Group]bool{}
	explained = map[int]bool{}
	for _, short := range in.short {
		reading, known := readings[short.group.Slice]
		if !known {
			reading = in.Sampler.Reading(short.group.Slice).Observation
			readings[short.group.Slice] = reading
		}
		if reading.Gap = short.gap; (reading.Telling() || in.slices[short.group.Slice].exhausted) && reading.OutOfReach() {
			starved[short.group], explained[short.group.Slice] = true, true
		}
	}
	for i := 0; i < len(in.groups) && len(groups) < len(starved); i++ {
		if starved[&in.groups[i].Group] {
			groups = append(groups, int32(i))
		}
	}
	if len(groups) < len(starved) {
		return nil, nil
	}
	return groups, explained
}

// BaseRead reports whether some groups were completed from base rows.
func (l *Loop) BaseRead() bool {
	return slices.ContainsFunc(l.inputs, func(in *input) bool { return in.sample.BaseRead })
}
