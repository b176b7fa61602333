package builder

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/glimpse/glimpse/builder/internal/tier"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// edit is a change to a table's rows. Any field may be nil.
type edit struct {
	batch *batch                    // is added
	stale func(catalog.Source) bool // the rows of these sources are removed
	where *expression.Expression    // the rows that meet it are removed
	// renewing says that the sources were given anew, so no row expires for the age of its append.
	renewing bool
}

func (e edit) isStale(s catalog.Source) bool { return e.stale != nil && e.stale(s) }

// apply gives next, which succeeds current, the segments for its settings and an
// edit. Every change of a table goes this way, so each one merges what is due,
// drops what has expired and holds the budget.
func (j *job) apply(ctx context.Context, current, next *catalog.Table, e edit) error {
	added, err := j.admit(next, e)
	if err != nil {
		return err
	}
	if j.retimed = current.Time != next.Time; !e.renewing {
		j.expire(next)
	}
	redraw := !samplesHold(current, next)
	if redraw && next.SamplesOnly {
		if err := j.dropFamilies(ctx, current, next); err != nil {
			return err
		}
	}
	// Only format 1 has no count of its strata. Compacting it brings indexes and the newer statistics.
	redraw = redraw || j.compacting && !next.SamplesOnly && len(current.Segments) > 0 && len(current.Strata) == 0
	parts := make([]selection, len(next.Segments), len(next.Segments)+1)
	for i, segment := range next.Segments {
		parts[i] = everything(next, segment, j.store)
	}
	parts = append(parts, added)
	if err := j.trimAll(ctx, next, parts, e); err != nil {
		return err
	}
	kept, added := parts[:len(parts)-1], parts[len(parts)-1]
	j.summary.Rows = added.Count
	if redraw || j.compacting || added.Count > 0 || len(kept) < len(current.Segments) || slices.ContainsFunc(kept, func(s selection) bool { return !s.intact() }) {
		if err := j.arrange(ctx, current, next, kept, added, redraw); err != nil {
			return err
		}
	}
	next.Retired = retired(current, next, e)
	return nil
}

// admit makes room in a table for an edit's batch, and selects all of that.
func (j *job) admit(table *catalog.Table, e edit) (selection, error) {
	b := e.batch
	if b == nil {
		return selection{from: new(catalog.Segment)}, nil
	}
	if err := j.adoptColumns(table, b.fields, b.untyped...); err != nil {
		return selection{}, err
	}
	j.summary.Rejected = b.rejected
	j.note(b.notes...)
	if b.learned != nil {
		table.Reading.Learned = b.learned
	}
	numberSources(table, b.segment.Sources, e)
	fresh := b.segment
	if fresh.Rows == 0 {
		j.note("the sources have no rows")
	} else {
		table.Batches++
		fresh.Batch = table.Batches
	}
	if fresh.Sources = slices.Clone(fresh.Sources); len(fresh.Sources) == 1 {
		fresh.Sources[0].Rows = fresh.Rows
	}
	if !table.SamplesOnly {
		fresh.Sources = slices.DeleteFunc(fresh.Sources, func(s catalog.Source) bool { return s.Rows == 0 })
	}
	added := everything(table, &fresh, b.store)
	added.take = b.take
	return added, nil
}

// trimAll narrows a selection for each segment of a table, and a last one for the
// batch, to the rows that outlast an edit and the retention.
func (j *job) trimAll(ctx context.Context, table *catalog.Table, parts []selection, e edit) error {
	trim := j.trim
	if table.SamplesOnly {
		trim = j.trimUnstored
	}
	before, after := table.Rows(), parts[len(parts)-1].Count
	var removed, expired int64
	for i, part := range parts {
		if part.Count == 0 {
			continue
		}
		if part.from.Families == nil {
			e = edit{} // the batch only expires
		}
		trimmed, aged, err := trim(ctx, table, part, e)
		if err != nil {
			return err
		}
		parts[i], removed, expired = trimmed, removed+part.Count-trimmed.Count-aged, expired+aged
	}
	if after += before - removed; j.Sync && !j.Force && 2*after < before {
		return j.refuseSync(fmt.Sprintf("would leave it with %s of its %s", rowCount(after), rowCount(before)))
	}
	if j.summary.Removed = removed; expired > 0 {
		j.note(fmt.Sprintf("dropped %s from before %s, past the retention", rowCount(expired), startOf(j.firstDay(table)).Format(time.DateOnly)))
	}
	return nil
}

// trim narrows a selection of base rows, and says how many of the others have expired.
func (j *job) trim(ctx context.Context, table *catalog.Table, s selection, e edit) (_ selection, expired int64, _ error) {
	for _, r := range s.runs {
		if slices.ContainsFunc(r.sources, func(other catalog.Source) bool { return e.isStale(other) != e.isStale(r.sources[0]) }) {
			return s, 0, fmt.Errorf("table %s cannot tell the rows of %s from those read with it: build it again", table.Name, r.sources[0].Location)
		}
	}
	s = s.ofRuns(func(r run) bool { return !e.isStale(r.sources[0]) })
	unknown := s.from.Families == nil || j.retimed
	if e.where == nil && !j.expired(table, s.First) && !(unknown && table.Time != "" && table.Retention > 0) {
		return s, 0, nil
	}
	if !unknown && j.expired(table, s.Last) {
		return s.ofDays(nil), s.Count, nil
	}
	s.except = e.where
	days, err := s.census(ctx, table)
	days = slices.DeleteFunc(days, func(day tier.Rows) bool {
		if !j.expired(table, day.First) {
			return false
		}
		expired += day.Count
		return true
	})
	return s.ofDays(days), expired, err
}

// arrange makes the segments of next from the selected rows.
func (j *job) arrange(ctx context.Context, current, next *catalog.Table, kept []selection, added selection, redraw bool) (err error) {
	w := writing{job: j, table: next, earlier: slices.Concat(current.Segments, next.Segments), leading: len(current.Segments) == 0 || !sameBudgetAndSets(current, next)}
	var drafts []draft
	switch {
	case next.SamplesOnly:
		// Only samples can be merged, so the new rows get theirs first.
		if err := w.write(ctx, singly(append(kept, added)...), false); err != nil {
			return err
		}
		drafts, redraw = j.inTiers(next, w.standing(), j.compacting), false
	case next.Time == "":
		drafts = j.inTiers(next, inOrder(kept, added), j.compacting)
	default:
		if drafts, err = j.byPeriod(ctx, next, kept, added, j.retimed); err != nil {
			return err
		}
	}
	if err := w.write(ctx, drafts, redraw); err != nil {
		return err
	}
	if err := w.holdBudget(ctx); err != nil || slices.Equal(next.Segments, current.Segments) {
		return err
	}
	next.Strata, err = j.writer.CountStrata(ctx, planOf(next), next.Segments)
	return err
}
