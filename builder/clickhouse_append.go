package builder

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/builder/internal/remote"
	"github.com/glimpse/glimpse/catalog"
)

// append adds the rows that follow those of the table's earlier imports. First it
// takes again the slices that are out of date. The new rows get a slice of their
// own, or the one that is still changing would grow with each append.
func (im *importer) append(ctx context.Context, found *catalog.Table) (*catalog.Table, error) {
	current, next, err := im.extended(found)
	if err != nil {
		return nil, err
	}
	im.inheritRequest(current)
	filter, err := im.source.Filter(ctx, im.request)
	if err != nil {
		return nil, err
	}
	outdated := im.filledSince
	if im.Sync {
		outdated = im.changedSince
	}
	stale, err := outdated(ctx, current, *filter)
	if err != nil {
		return nil, err
	}
	im.summary.Rows, im.summary.Removed = 0, 0
	if len(stale) > 0 {
		if err := im.renew(ctx, current, next, *filter, stale); err != nil {
			return nil, err
		}
		if current, next, err = im.extended(next); err != nil {
			return nil, err
		}
	}
	added, removed := im.summary.Rows, im.summary.Removed
	im.summary.Rows, im.summary.Removed = 0, 0
	if err := im.addNext(ctx, current, next, *filter); err != nil {
		return nil, err
	}
	im.summary.Rows, im.summary.Removed = im.summary.Rows+added, im.summary.Removed+removed
	return next, nil
}

// earlierImports returns what a table has taken from the source, oldest first.
func (im *importer) earlierImports(table *catalog.Table) (own []catalog.Source) {
	for _, s := range allSources(table) {
		switch other, _ := clickhouse.ParseAddress(s.Location); {
		case s.Slice == nil || other.Database != im.source.Address.Database || other.Table != im.source.Address.Table:
		case other.Host == im.source.Address.Host:
			own = append(own, s)
		default:
			im.note(fmt.Sprintf("the table has rows from the same table at %s, which is taken to hold other rows than %s", other.Host, im.source.Address.Host))
		}
	}
	slices.SortStableFunc(own, func(a, b catalog.Source) int { return cmp.Compare(a.Serial, b.Serial) })
	return own
}

// inheritRequest makes the filter and the watermark by default those of the last import.
func (im *importer) inheritRequest(table *catalog.Table) {
	earlier := im.earlierImports(table)
	if len(earlier) == 0 {
		return
	}
	last := earlier[len(earlier)-1].Slice
	im.request.Where, im.request.Watermark = cmp.Or(im.Where, last.Where), cmp.Or(im.Watermark, last.Watermark)
	if im.widensSingles = !last.PrintedSingles; im.widensSingles {
		im.source.WidenSingles()
	}
}

// series parts the imports under the request's filter and watermark from the others.
func (im *importer) series(table *catalog.Table) (series, others []catalog.Source) {
	for _, s := range im.earlierImports(table) {
		if im.request.Continues(*s.Slice) {
			series = append(series, s)
		} else {
			others = append(others, s)
		}
	}
	return series, others
}

func slicesOf(sources []catalog.Source) (all []catalog.Slice) {
	for _, s := range sources {
		all = append(all, *s.Slice)
	}
	return all
}

func hasSerial(sources []catalog.Source, s catalog.Source) bool {
	return slices.ContainsFunc(sources, func(other catalog.Source) bool { return other.Serial == s.Serial })
}

// sampledWith returns the other imports of a series whose rows, for want of base
// rows, cannot be parted from those of some.
func sampledWith(table *catalog.Table, series, some []catalog.Source) (others []catalog.Source) {
	for _, segment := range table.Segments {
		if !table.SamplesOnly || !slices.ContainsFunc(some, func(s catalog.Source) bool { return hasSerial(segment.Sources, s) }) {
			continue
		}
		for _, s := range segment.Sources {
			if hasSerial(series, s) && !hasSerial(some, s) {
				others = append(others, s)
			}
		}
	}
	return others
}

// changed returns the imports whose rows are no longer those of the source.
func (im *importer) changed(ctx context.Context, table *catalog.Table, filter catalog.Slice, imports []catalog.Source) (changed []catalog.Source, _ error) {
	if len(imports) == 0 {
		return nil, nil
	}
	trial := *table
	fields, err := im.fields(ctx, &trial, remote.Union(filter, slicesOf(imports)).Condition())
	if err != nil {
		return nil, err
	}
	now, err := im.source.Censuses(ctx, filter, slicesOf(imports), fields)
	for i, census := range now {
		if census.Digest != imports[i].Digest {
			changed = append(changed, imports[i])
		}
	}
	return changed, err
}

// changedSince returns the imports that a sync takes again.
func (im *importer) changedSince(ctx context.Context, table *catalog.Table, filter catalog.Slice) ([]catalog.Source, error) {
	series, others := im.series(table)
	stale, err := im.changed(ctx, table, filter, series)
	if err == nil && len(stale)+len(others) > 0 && table.Deleted > 0 && !im.Force {
		return nil, im.refuseSync("would read rows again, and so bring back any deleted ones that ClickHouse still has")
	}
	return append(stale, sampledWith(table, series, stale)...), err
}

// filledSince returns the imports that an append takes again: the last one, if more
// rows have come with its greatest watermark and none that the table has would be lost.
func (im *importer) filledSince(ctx context.Context, table *catalog.Table, filter catalog.Slice) ([]catalog.Source, error) {
	series, _ := im.series(table)
	last := series[max(0, len(series)-1):]
	if len(last) == 0 || last[0].Slice.Through == "" || im.request.LeaveNewest || table.Deleted > 0 || hasSerial(table.Retired, last[0]) {
		return nil, nil
	}
	s := *last[0].Slice
	filter.Range, filter.Watermark, filter.Through = s.Range, s.Watermark, s.Through
	rows, settled, err := im.source.CountSettled(ctx, filter)
	if err != nil || rows <= s.Rows || settled != s.Settled {
		return nil, err
	}
	others := sampledWith(table, series, last)
	if changed, err := im.changed(ctx, table, filter, others); err != nil || len(changed) > 0 {
		return nil, err
	}
	im.note(fmt.Sprintf("%s came with the greatest %s of the last import, which is therefore read again", rowCount(rows-s.Rows), s.Watermark))
	return append(others, last[0]), nil
}

// renew replaces some imports by one with the rows that the source now has in their ranges.
func (im *importer) renew(ctx context.Context, current, next *catalog.Table, filter catalog.Slice, stale []catalog.Source) error {
	series, _ := im.series(current)
	slice, last := remote.Union(filter, slicesOf(stale)), series[len(series)-1].Slice
	slice.Watermark, slice.Through = last.Watermark, last.Through
	rows, err := im.selectRows(ctx, next, &slice)
	if err != nil {
		return err
	}
	return im.add(ctx, current, next, rows, slice, edit{stale: func(s catalog.Source) bool { return hasSerial(stale, s) }})
}

// addNext adds the rows that follow the series. A sync also removes all that are not of it.
func (im *importer) addNext(ctx context.Context, current, next *catalog.Table, filter catalog.Slice) error {
	series, others := im.series(current)
	slice, err := im.source.Next(ctx, filter, im.request, slicesOf(series))
	if err != nil {
		return err
	}
	var e edit
	if im.Sync {
		e.stale = func(s catalog.Source) bool { return !hasSerial(series, s) }
	} else if err := im.checkEarlier(ctx, filter, series, slice, others); err != nil {
		return err
	}
	if slice == nil {
		return im.job.add(ctx, current, next, nil, e)
	}
	rows, err := im.selectRows(ctx, next, slice)
	if err != nil {
		return err
	}
	return im.add(ctx, current, next, rows, *slice, e)
}

// checkEarlier notes what an append leaves out of date, and refuses a slice, which
// may be nil, with rows that other imports have brought.
func (im *importer) checkEarlier(ctx context.Context, filter catalog.Slice, series []catalog.Source, slice *catalog.Slice, others []catalog.Source) error {
	gained, lost, err := im.source.Recount(ctx, filter, slicesOf(series))
	if err != nil {
		return err
	}
	if gained > 0 {
		im.note(fmt.Sprintf("the source has gained %s among those imported before, which an append cannot add: --sync does", rowCount(gained)))
	}
	if lost > 0 && im.source.Final {
		im.note(fmt.Sprintf("%s of the rows imported before have been superseded or removed in the source; the table counts them beside their successors until a --sync", humanize.Comma(lost)))
	} else if lost > 0 {
		im.note(fmt.Sprintf("the source has lost %s of the rows imported before; the table keeps them", humanize.Comma(lost)))
	}
	if slice == nil {
		return nil
	}
	repeated, err := im.source.Overlap(ctx, *slice, slicesOf(others))
	if err == nil && repeated > 0 {
		err = fmt.Errorf("table %s already has %s of these rows, from an import with another --where or --watermark: leave those options out, or build it again without --append",
			im.Table, humanize.Comma(repeated))
	}
	return err
}
