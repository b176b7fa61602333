package builder

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/segment"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// made is a finished segment and what there was to say of it.
type made struct {
	segment *catalog.Segment
	notes   []string
}

// sample finishes a draft with the samples that take writes, once for each draft
// and plan. The budget is shared among tableRows. A leading segment speaks for
// the table: only its notes are passed on, and only it can be refused for having
// too many strata, as a small append always has many for its size.
func (j *job) sample(table *catalog.Table, draft catalog.Segment, tableRows int64, leading bool, take func(segment.Plan) (*segment.Samples, error)) (*catalog.Segment, error) {
	plan := segment.Plan{Table: table.Name, Seed: table.Seed, Fields: table.Columns, ColumnSets: table.ColumnSets, SamplesOnly: table.SamplesOnly}
	key := fmt.Sprintf("%s %d %q %#v", draft.ID, draft.Batch, table.Budget, plan)
	if _, ok := j.made[key]; !ok {
		limit, err := parseBudget(table.Budget)
		if err != nil {
			return nil, err
		}
		plan.Budget = limit.of(table, &draft, tableRows)
		plan.Strict = leading && (limit.bytes > 0 || len(table.ColumnSets) > 1)
		samples, err := take(plan)
		if err != nil {
			return nil, err
		}
		draft.ID, draft.Families, draft.Outliers = rand.Text(), samples.Families, samples.Outliers
		if table.SamplesOnly {
			draft.Base = nil
		}
		j.made[key] = made{&draft, samples.Excess}
		if leading {
			j.made[key] = made{&draft, append(samples.Excess, samples.Thin...)}
		}
	}
	j.note(j.made[key].notes...)
	return j.made[key].segment, nil
}

// draw samples the base file of a draft, which lies in the given store.
func (j *job) draw(ctx context.Context, table *catalog.Table, draft catalog.Segment, store blobs.Store, tableRows int64, leading bool) (*catalog.Segment, error) {
	return j.sample(table, draft, tableRows, leading, func(plan segment.Plan) (*segment.Samples, error) {
		rows, err := rowset.Open(ctx, store, plan.Fields, draft.Base.Name)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		return j.writer.Draw(ctx, plan, rows, draft.Batch)
	})
}

// refresh brings the segments of next, which were made for current, in line with
// its settings. The table will have tableRows.
func (j *job) refresh(ctx context.Context, current, next *catalog.Table, tableRows int64) error {
	if len(next.Segments) == 0 || samplesHold(current, next) {
		return nil
	}
	if next.SamplesOnly {
		return j.dropFamilies(current, next)
	}
	segments := slices.Clone(next.Segments)
	largest := slices.MaxFunc(segments, func(a, b *catalog.Segment) int { return cmp.Compare(a.Rows, b.Rows) })
	for i, old := range segments {
		var err error
		if segments[i], err = j.draw(ctx, next, *old, j.store, tableRows, old == largest && !sameBudgetAndSets(current, next)); err != nil {
			return err
		}
	}
	next.Segments = segments
	return nil
}

// samplesHold reports whether samples made for current serve next.
func samplesHold(current, next *catalog.Table) bool {
	return sameSampling(current, next) && !slices.ContainsFunc(next.ColumnSets, func(set []string) bool { return retyped(set, current, next) })
}

// retyped reports whether a column set has an expression over a column that was
// widened. Its value may then differ for the same row, as CAST(x AS text) does.
func retyped(set []string, current, next *catalog.Table) bool {
	return slices.ContainsFunc(set, func(text string) bool {
		member, err := expression.Compile(text, current.Columns)
		return err != nil || column.Find(current.Columns, text) < 0 &&
			slices.ContainsFunc(member.Columns(), func(col int) bool { return current.Columns[col].Type != next.Columns[col].Type })
	})
}

// dropFamilies is all that can be done for the segments of a table without base
// rows. A new seed or budget holds for what is written from now on.
func (j *job) dropFamilies(current, next *catalog.Table) error {
	const rebuild = "table %s keeps only samples, so %s needs its sources: build it again from them, without --append"
	if next.Seed != current.Seed && !j.Append {
		return fmt.Errorf(rebuild, next.Name, "a new seed")
	}
	if next.Budget != current.Budget {
		j.note("the table keeps only samples, so the new budget applies to later appends and compactions")
	}
	var kept []int
	for _, set := range next.ColumnSets {
		f := slices.IndexFunc(current.ColumnSets, func(old []string) bool { return slices.Equal(old, set) })
		switch name := strings.Join(set, ", "); {
		case f < 0:
			return fmt.Errorf(rebuild, next.Name, "the new column set ("+name+")")
		case retyped(set, current, next):
			return fmt.Errorf(rebuild, next.Name, "widening a column of the column set ("+name+")")
		}
		kept = append(kept, f)
	}
	if slices.EqualFunc(current.ColumnSets, next.ColumnSets, slices.Equal) {
		return nil
	}
	segments := make([]*catalog.Segment, len(next.Segments))
	for i, old := range next.Segments {
		changed := *old
		changed.ID, changed.Families = rand.Text(), nil
		for _, f := range kept {
			changed.Families = append(changed.Families, old.Families[f])
		}
		segments[i] = &changed
	}
	next.Segments = segments
	return nil
}
