package builder

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/glimpse/glimpse/builder/internal/segment"
	"github.com/glimpse/glimpse/builder/internal/tier"
	"github.com/glimpse/glimpse/catalog"
)

const (
	// New rows are worth rewriting a finished period for, if it has at most this many times more.
	lateDilution = 8
	// Late rows are moved to their periods once the table has at most this many times more.
	lateShare = 4
	// A period is not divided below this many rows, nor below those at which the
	// budget pays for rowsPerStratum of each stratum.
	fewestRows     = 1 << 15
	rowsPerStratum = 48
)

// draft is the rows that are to be one segment.
type draft struct {
	parts []selection
	late  bool
}

func singly(parts ...selection) (drafts []draft) {
	for _, part := range parts {
		if part.Count > 0 {
			drafts = append(drafts, draft{parts: []selection{part}, late: part.from.Late})
		}
	}
	return drafts
}

func joined(drafts []draft) draft {
	all := draft{late: drafts[0].late}
	for _, d := range drafts {
		all.parts = append(all.parts, d.parts...)
	}
	return all
}

func (d draft) rows() tier.Rows {
	all := tier.Rows{Days: d.parts[0].Days}
	for _, part := range d.parts {
		all.First, all.Last, all.Count = min(all.First, part.First), max(all.Last, part.Last), all.Count+part.Count
	}
	return all
}

func (d draft) created() (newest time.Time) {
	for _, part := range d.parts {
		if part.from.Created.After(newest) {
			newest = part.from.Created
		}
	}
	return newest
}

func (d draft) intact() bool { return len(d.parts) == 1 && d.parts[0].intact() }

// inOrder places a batch among a table's segments, each of which has a selection
// in kept. The new rows of a changed file take the place of its old ones.
func inOrder(kept []selection, added selection) (drafts []draft) {
	var last int64 // the newest source that stays
	for _, part := range kept {
		for _, r := range part.runs {
			last = max(last, r.serial())
		}
	}
	for _, part := range kept {
		had := map[int64]bool{}
		for _, source := range part.from.Sources {
			had[source.Serial] = source.Serial < last
		}
		if both := singly(part, added.ofRuns(func(r run) bool { return had[r.serial()] })); len(both) > 0 {
			drafts = append(drafts, joined(both))
		}
		added = added.ofRuns(func(r run) bool { return !had[r.serial()] })
	}
	return append(drafts, singly(added)...)
}

// inTiers merges neighbours among drafts in the order of their arrival. Only those
// that expire together are merged, and wholly once no more can join them.
func (j *job) inTiers(table *catalog.Table, drafts []draft, wholly bool) (merged []draft) {
	for len(drafts) > 0 {
		n, rows := 1, []int64{drafts[0].rows().Count}
		for ; n < len(drafts) && j.mayMerge(table, drafts[n-1], drafts[n]); n++ {
			rows = append(rows, drafts[n].rows().Count)
		}
		lengths := []int{n}
		if !wholly && n == len(drafts) {
			lengths = tier.Merges(rows)
		}
		for _, length := range lengths {
			merged, drafts = append(merged, joined(drafts[:length])), drafts[length:]
		}
	}
	return merged
}

func (j *job) mayMerge(table *catalog.Table, a, b draft) bool {
	// A compaction that took in the segments appended beside it might never end.
	if j.compacting && b.parts[0].from.Batch > j.first.Batches {
		return false
	}
	return a.late == b.late && expiryWindow(table, a).Equal(expiryWindow(table, b))
}

// calendar sorts the rows of a table with a time column on their way to drafts.
type calendar struct {
	placed        []selection // segments of a period
	days          []tier.Rows // yet to be placed
	origins       []int       // of each of days, in loose
	loose         []selection
	late, undated []draft
}

// loosen takes a selection apart into its days.
func (c *calendar) loosen(ctx context.Context, table *catalog.Table, s selection) error {
	days, err := s.census(ctx, table)
	if len(days) > 0 && days[0].First == undated {
		c.undated, days = append(c.undated, draft{parts: []selection{s.ofDays(days[:1])}}), days[1:]
	}
	c.days, c.origins = append(c.days, days...), append(c.origins, slices.Repeat([]int{len(c.loose)}, len(days))...)
	c.loose = append(c.loose, s)
	return err
}

// gather returns a selection for each origin of some days, given in ascending order of their indexes.
func (c *calendar) gather(indexes []int) (parts []selection) {
	for len(indexes) > 0 {
		origin := c.origins[indexes[0]]
		var days []tier.Rows
		for ; len(indexes) > 0 && c.origins[indexes[0]] == origin; indexes = indexes[1:] {
			days = append(days, c.days[indexes[0]])
		}
		parts = append(parts, c.loose[origin].ofDays(days))
	}
	return parts
}

// period is the segments and loose days that belong in one segment.
type period struct {
	tier.Days
	segments []draft
	days     []int // indexes in the calendar
}

// rows returns those of the placed segments, and then the loose days.
func (c *calendar) rows() (all []tier.Rows) {
	for _, part := range c.placed {
		all = append(all, part.Rows)
	}
	return append(all, c.days...)
}

// loosenOutgrown takes apart the segments that straddle periods, as they were made
// for a longer one that now has too many rows. One that was merged for the budget's
// sake straddled them before, and stays unless all is set.
func (c *calendar) loosenOutgrown(ctx context.Context, table *catalog.Table, today, few int64, all bool) error {
	rows, placed := c.rows(), c.placed
	recent := tier.Recent(rows, today)
	_, fitted := tier.Periods(rows[:len(placed)], recent, few+few/4) // few may have been a little more
	_, fits := tier.Periods(rows, recent, few)
	c.placed = nil
	for i, part := range placed {
		if fits[i] || !fitted[i] && !all {
			c.placed = append(c.placed, part)
		} else if err := c.loosen(ctx, table, part); err != nil {
			return err
		}
	}
	return nil
}

// periods divides the placed segments and loose days, oldest first.
func (c *calendar) periods(today, few int64) (periods []*period, recent tier.Days) {
	all := c.rows()
	recent = tier.Recent(all, today)
	around, fits := tier.Periods(all, recent, few)
	known := map[tier.Days]*period{}
	for i, days := range around {
		p := known[days]
		if p == nil || !fits[i] {
			p = &period{Days: days}
			periods = append(periods, p)
		}
		if fits[i] {
			known[days] = p
		}
		if i < len(c.placed) {
			p.segments = append(p.segments, singly(c.placed[i])...)
		} else {
			p.days = append(p.days, i-len(c.placed))
		}
	}
	slices.SortStableFunc(periods, func(a, b *period) int { return cmp.Compare(a.First, b.First) })
	return periods, recent
}

// byPeriod lays out a table with base rows and a time column: a segment for each
// period, then those of late rows, then those of rows without a time. With anew,
// the kept segments were not made for this time column.
func (j *job) byPeriod(ctx context.Context, table *catalog.Table, kept []selection, added selection, anew bool) (drafts []draft, _ error) {
	total, late := added.Count, int64(0)
	for _, part := range kept {
		if total += part.Count; part.from.Late {
			late += part.Count
		}
	}
	placeAll := anew || j.compacting || late*lateShare >= total
	var c calendar
	for _, part := range append(slices.Clip(kept), added) {
		switch {
		case part.Count == 0:
		case anew || part.from.Families == nil || part.from.Late && placeAll:
			if err := c.loosen(ctx, table, part); err != nil {
				return nil, err
			}
		case part.from.Late:
			c.late = append(c.late, singly(part)...)
		case part.from.Span == nil:
			c.undated = append(c.undated, singly(part)...)
		default:
			c.placed = append(c.placed, part)
		}
	}
	few, err := j.indivisibleRows(ctx, table, slices.Concat(c.placed, c.loose), total)
	if err != nil {
		return nil, err
	}
	if err := c.loosenOutgrown(ctx, table, dayAt(j.started), few, j.compacting); err != nil {
		return nil, err
	}
	periods, recent := c.periods(dayAt(j.started), few)
	var stragglers []int
	for _, p := range periods {
		members := p.segments
		if len(p.days) > 0 {
			members = append(members, draft{parts: c.gather(p.days)})
		}
		switch {
		case p.Overlaps(tier.Days{First: recent.Last - 1, Last: recent.Last}): // it still gets rows
			drafts = append(drafts, j.inTiers(table, members, j.compacting)...)
		case !placeAll && len(p.days) > 0 && tooFewToJoin(members):
			drafts, stragglers = append(drafts, members[0]), append(stragglers, p.days...)
		default:
			drafts = append(drafts, joined(members))
		}
	}
	if slices.Sort(stragglers); len(stragglers) > 0 {
		c.late = append(c.late, draft{parts: c.gather(stragglers), late: true})
	}
	return slices.Concat(drafts, j.inTiers(table, c.late, false), j.inTiers(table, c.undated, j.compacting)), nil
}

// tooFewToJoin reports whether the drafts of a period are a segment that has no
// other reason to be rewritten, and new rows that are not worth it.
func tooFewToJoin(members []draft) bool {
	return len(members) == 2 && members[0].intact() && members[1].rows().Count*lateDilution < members[0].rows().Count
}

// indivisibleRows returns the size under which a period is not worth dividing, in a table
// of so many rows: each segment has strata of its own to pay for.
func (j *job) indivisibleRows(ctx context.Context, table *catalog.Table, parts []selection, rows int64) (int64, error) {
	if j.fewRows > 0 || rows <= fewestRows || len(parts) == 0 {
		return cmp.Or(j.fewRows, fewestRows), nil
	}
	largest := slices.MaxFunc(parts, func(a, b selection) int { return cmp.Compare(a.Count, b.Count) })
	var strata int64
	for _, family := range largest.from.Families {
		strata += family.Strata.Rows
	}
	if len(largest.from.Families) != len(table.ColumnSets) {
		file, err := j.openJoined(ctx, largest.store, table.SampledColumns(), largest.from.Base.Name)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		if strata, err = segment.GuessStrata(ctx, planOf(table), file); err != nil {
			return 0, err
		}
	}
	limit, err := parseBudget(table.Budget)
	bytes := float64(max(largest.from.NominalBytes, 1)) * float64(rows) / float64(largest.from.Rows)
	share := min(1, float64(limit.of(table, int64(bytes)))/bytes)
	return max(fewestRows, int64(float64(strata*rowsPerStratum)/share)), err
}
