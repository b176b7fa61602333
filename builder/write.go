package builder

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder/internal/segment"
	"github.com/glimpse/glimpse/catalog"
)

// Appends may take the samples this far past the budget before some are drawn
// again. Without any slack, each append would redraw the whole table.
const budgetSlack = 1.1

// sampler writes the samples of some rows. batch seeds their keys.
type sampler func(ctx context.Context, plan segment.Plan, batch int64) (*segment.Samples, error)

// made is a finished segment and what there was to say of it.
type made struct {
	segment *catalog.Segment
	notes   []string
}

// writing turns drafts into the segments of a table.
type writing struct {
	*job
	table   *catalog.Table
	earlier []*catalog.Segment // of the table that it succeeds
	// leading says that the budget and column sets are new to the table. Only then
	// are they refused for too many strata: a small append always has many for its size.
	leading bool
}

func planOf(table *catalog.Table) segment.Plan {
	return segment.Plan{Table: table.Name, Seed: table.Seed, Fields: table.SampledColumns(), ColumnSets: table.ColumnSets, SamplesOnly: table.SamplesOnly}
}

// standing returns a draft for each of the table's segments.
func (w *writing) standing() (drafts []draft) {
	for _, s := range w.table.Segments {
		drafts = append(drafts, singly(everything(w.table, s, w.store))...)
	}
	return drafts
}

// write replaces the table's segments with those of the drafts. An intact one
// keeps its samples, unless redraw is set.
func (w *writing) write(ctx context.Context, drafts []draft, redraw bool) error {
	return w.writeSome(ctx, drafts, func(i int) bool { return redraw || !drafts[i].intact() })
}

func (w *writing) writeSome(ctx context.Context, drafts []draft, wanted func(i int) bool) (err error) {
	segments, takes := make([]*catalog.Segment, len(drafts)), make([]sampler, len(drafts))
	for i, d := range drafts {
		if !wanted(i) {
			segments[i] = d.parts[0].from
		} else if segments[i], takes[i], err = w.gather(ctx, d); err != nil {
			return err
		}
	}
	w.table.Segments = segments
	// The budget follows from the size of all base rows, so the samples wait for those.
	shares, err := w.allot(w.table, drafts)
	if err != nil {
		return err
	}
	for i, unsampled := range segments {
		if takes[i] == nil {
			continue
		}
		w.distinguish(unsampled, drafts[i])
		if segments[i], err = w.sample(ctx, *unsampled, shares.parts[i], shares.all, takes[i]); err != nil {
			return err
		}
	}
	return nil
}

// gather returns a segment with a draft's rows, and the way to its samples.
func (w *writing) gather(ctx context.Context, d draft) (*catalog.Segment, sampler, error) {
	first := d.parts[0]
	if len(d.parts) == 1 && first.whole() && (first.from.Base != nil || first.take != nil) {
		s := *first.from
		s.Late = d.late
		if first.take != nil {
			return &s, first.take, nil
		}
		return &s, w.drawFrom(first.store, s.Base), nil
	}
	s := &catalog.Segment{Created: d.created(), Late: d.late, Batch: w.batchOf(first)}
	if !w.table.SamplesOnly {
		err := w.copyRows(ctx, w.writer, w.table, d.parts, s)
		return s, w.drawFrom(w.store, s.Base), err
	}
	var merged []*catalog.Segment
	for _, part := range d.parts {
		merged = append(merged, part.from)
		s.ID, s.Rows, s.NominalBytes = s.ID+part.from.ID, s.Rows+part.from.Rows, s.NominalBytes+part.from.NominalBytes
		s.Sources, s.Reads = append(s.Sources, part.from.Sources...), append(s.Reads, part.from.Reads...)
	}
	return s, func(ctx context.Context, plan segment.Plan, _ int64) (*segment.Samples, error) {
		return w.writer.Merge(ctx, plan, merged)
	}, nil
}

// batchOf returns the batch number for a segment that starts with these rows.
// With the keys of its first segment, a merge draws what one build would have.
func (w *writing) batchOf(first selection) int64 {
	if first.whole() {
		return first.from.Batch
	}
	w.table.Batches++
	return w.table.Batches
}

// copyRows gives a segment a base file with the selected rows, unless an earlier attempt has written it.
func (j *job) copyRows(ctx context.Context, writer *segment.Writer, table *catalog.Table, parts []selection, into *catalog.Segment) error {
	key := fmt.Sprint(parts)
	if _, ok := j.bases[key]; !ok {
		in := &selectionFeed{table: table, parts: parts, total: draft{parts: parts}.rows().Count}
		copied := catalog.Segment{ID: rand.Text()}
		if err := j.writeBase(ctx, writer, table.Columns, in, &copied); err != nil {
			return err
		}
		copied.Sources = in.sources
		j.bases[key] = copied
	}
	copied := j.bases[key]
	into.ID, into.Base, into.Rows, into.NominalBytes, into.Sources = copied.ID, copied.Base, copied.Rows, copied.NominalBytes, copied.Sources
	return nil
}

// distinguish keeps a segment from having the Extent of one with other rows, by
// which ANALYZE would take that one's sketch for its own.
func (w *writing) distinguish(s *catalog.Segment, d draft) {
	twin := func(other *catalog.Segment) bool { return other != s && other.Extent().Equal(s.Extent()) }
	for !d.intact() && (slices.ContainsFunc(w.earlier, twin) || slices.ContainsFunc(w.table.Segments, twin)) {
		s.Created = s.Created.Add(1)
	}
}

func (j *job) drawFrom(store blobs.Store, base *catalog.File) sampler {
	return func(ctx context.Context, plan segment.Plan, batch int64) (*segment.Samples, error) {
		rows, err := j.openJoined(ctx, store, plan.Fields, base.Name)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		return j.writer.Draw(ctx, plan, rows, batch)
	}
}

// sample finishes a segment within its part of the table's budget, once for each segment and plan.
func (w *writing) sample(ctx context.Context, s catalog.Segment, part, all int64, take sampler) (*catalog.Segment, error) {
	table, plan := w.table, planOf(w.table)
	key := fmt.Sprintf("%s %d %t %q %q %q %d %#v", s.ID, s.Batch, s.Late, table.Budget, table.Time, table.Keys, table.KeySeed, plan)
	key += fmt.Sprint(table.Lookups)
	if _, ok := w.made[key]; !ok {
		part, err := w.drawKeys(ctx, &s, part)
		if err != nil {
			return nil, err
		}
		limit, _ := parseBudget(table.Budget)
		asked := len(table.ColumnSets) - 1
		if table.Time != "" {
			asked--
		}
		// A log's first day says little of the share that its year will need.
		young := table.Time != "" && len(w.earlier) == 0 && (w.Append || w.Sync)
		plan.Budget, plan.TableBudget, plan.Strict = part, all, w.leading && (limit.bytes > 0 || asked > 0 && !young)
		samples, err := take(ctx, plan, s.Batch)
		if err != nil {
			return nil, err
		}
		s.ID, s.Families, s.Outliers = rand.Text(), samples.Families, samples.Outliers
		if table.SamplesOnly {
			s.Base = nil
		}
		if s.Span, err = w.spanOf(ctx, table, &s); err != nil {
			return nil, err
		}
		w.made[key] = made{&s, samples.Thin}
	}
	// A stratum of a smaller segment has most of its rows elsewhere.
	if w.leading && 2*s.Rows > table.Rows() {
		w.note(w.made[key].notes...)
	}
	return w.made[key].segment, nil
}

// holdBudget brings the samples back within the budget. It draws again the segment
// that is furthest over its part, or, if that has been tried, merges it with a
// neighbour, so that their strata are paid for once.
func (w *writing) holdBudget(ctx context.Context) error {
	for stuck := map[*catalog.Segment]bool{}; ; {
		drafts, segments := w.standing(), w.table.Segments
		shares, err := w.allot(w.table, drafts)
		if err != nil || float64(sampleBytes(w.table)) <= budgetSlack*float64(shares.all) {
			return err
		}
		worst, most := -1, int64(0)
		for i, s := range segments {
			if excess := sampleBytesOf(s) - shares.parts[i]; excess > most && !stuck[s] {
				worst, most = i, excess
			}
		}
		if worst < 0 {
			w.note(fmt.Sprintf("the samples take %s where the budget is %s, because every stratum keeps two rows; raise --budget or use fewer strata",
				humanize.Bytes(uint64(sampleBytes(w.table))), humanize.Bytes(uint64(shares.all))))
			return nil
		}
		if !slices.Contains(w.earlier, segments[worst]) {
			pair := w.cheapestPair(drafts, worst)
			if stuck[segments[worst]] = pair < 0; pair < 0 {
				continue
			}
			worst, drafts = pair, slices.Replace(drafts, pair, pair+2, joined(drafts[pair:pair+2]))
		}
		if err := w.writeSome(ctx, drafts, func(i int) bool { return i == worst }); err != nil {
			return err
		}
	}
}

// cheapestPair returns the first of the two neighbours, one of them a given draft,
// that have the fewest rows and may be merged, or -1.
func (w *writing) cheapestPair(drafts []draft, member int) int {
	pairs := slices.DeleteFunc([]int{member - 1, member}, func(i int) bool {
		if i < 0 || i+1 == len(drafts) || !w.mayMerge(w.table, drafts[i], drafts[i+1]) {
			return true
		}
		return !w.table.SamplesOnly && (drafts[i].rows().Last == undated) != (drafts[i+1].rows().Last == undated)
	})
	if len(pairs) == 0 {
		return -1
	}
	return slices.MinFunc(pairs, func(a, b int) int {
		return cmp.Compare(joined(drafts[a:a+2]).rows().Count, joined(drafts[b:b+2]).rows().Count)
	})
}
