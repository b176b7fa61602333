package builder

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// samplesHold reports whether samples made for current serve next.
func samplesHold(current, next *catalog.Table) bool {
	// Statistics have counted an untyped column's words for NULL as values.
	typed := slices.ContainsFunc(current.Untyped, func(name string) bool {
		col := column.Find(next.Columns, name)
		return !next.SamplesOnly && col >= 0 && next.Columns[col].Type != column.String
	})
	return !typed && !keysRetyped(current, next) && sameSampling(current, next) && !slices.ContainsFunc(next.ColumnSets, func(set []string) bool { return retyped(set, current, next) })
}

// retyped reports whether a column set has an expression over a column that was
// widened. Its value may then differ for the same row, as CAST(x AS text) does.
func retyped(set []string, current, next *catalog.Table) bool {
	return slices.ContainsFunc(set, func(text string) bool {
		member, err := expression.Compile(text, current.SampledColumns())
		return err != nil || column.Find(current.Columns, text) < 0 &&
			slices.ContainsFunc(member.Columns(), func(col int) bool {
				return col < len(current.Columns) && current.Columns[col].Type != next.Columns[col].Type
			})
	})
}

// dropFamilies is all that can be done for the segments of a table without base
// rows. A new seed or budget holds for what is written from now on.
func (j *job) dropFamilies(ctx context.Context, current, next *catalog.Table) (err error) {
	const rebuild = "table %s keeps only samples, so %s needs its sources: build it again from them, without --append"
	switch {
	case len(next.Segments) == 0:
		return nil
	case next.Seed != current.Seed && !j.Append && !j.Sync:
		return fmt.Errorf(rebuild, next.Name, "a new seed")
	case j.retimed && current.Time != "":
		return fmt.Errorf(rebuild, next.Name, "another time column")
	case next.Budget != current.Budget:
		j.note("the table keeps only samples, which cannot grow, so a larger budget applies to later appends")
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
	if slices.EqualFunc(current.ColumnSets, next.ColumnSets, slices.Equal) && !j.retimed {
		return nil
	}
	segments := make([]*catalog.Segment, len(next.Segments))
	for i, old := range next.Segments {
		changed := *old
		changed.ID, changed.Families = rand.Text(), nil
		for _, f := range kept {
			changed.Families = append(changed.Families, old.Families[f])
		}
		if changed.Span, err = j.spanOf(ctx, next, &changed); err != nil {
			return err
		}
		segments[i] = &changed
	}
	next.Segments = segments
	return nil
}
