package builder

import (
	"cmp"
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// blank returns a table with default settings and no columns, to take the place
// of one that may be nil.
func (j *job) blank(replaced *catalog.Table) *catalog.Table {
	table := &catalog.Table{
		Name: j.Table, ColumnSets: [][]string{{}}, Segments: []*catalog.Segment{}, Budget: defaultBudget,
		SamplesOnly: j.SamplesOnly && !j.Dimension,
		Reading:     catalog.Reading{Revision: catalog.ReadingRevision}, Lineage: cryptorand.Text(),
		Seed: rand.Uint64N(1 << 53), // survives JSON readers that have only floats
	}
	if replaced != nil {
		table.Seed = replaced.Seed
	}
	return table
}

// inherit returns a copy of a table with the settings that the options give.
// The column sets wait until the columns are known.
func (j *job) inherit(current *catalog.Table) (*catalog.Table, error) {
	next := *current
	next.Segments = slices.Clone(current.Segments)
	next.Budget = cmp.Or(strings.TrimSpace(j.Budget), current.Budget)
	next.Retention = cmp.Or(j.Retention, current.Retention)
	next.Dimension = j.Dimension || current.Dimension
	if j.Time != "" && current.Time != "" && !strings.EqualFold(strings.Trim(j.Time, `"`), current.Time) {
		old := clockOf(current).daySet(current.Columns)
		next.ColumnSets = slices.DeleteFunc(slices.Clone(current.ColumnSets), func(set []string) bool { return slices.Equal(set, old) })
	}
	next.Time = cmp.Or(j.Time, current.Time)
	if j.Seed != nil {
		next.Seed = *j.Seed
	}
	switch {
	case next.Dimension && next.SamplesOnly:
		return nil, wrongOption("table %s keeps only samples, and a dimension table needs its base rows: build it again from its sources", next.Name)
	case next.Dimension && j.SamplesOnly:
		j.note("a dimension table keeps its base rows, whatever --keep says")
	case j.SamplesOnly && !next.SamplesOnly:
		return nil, wrongOption("table %s keeps its base rows: leave out --keep samples, or build it again from its sources without --append", next.Name)
	}
	if len(j.files) > 0 {
		next.Reading = j.reading(current.Reading)
	}
	return &next, nil
}

// revise returns the successor of a table that gets no new rows.
func (j *job) revise(current *catalog.Table) (*catalog.Table, error) {
	if current == nil {
		return nil, fmt.Errorf("%s has no table %s: build it from a source first", j.store, j.Table)
	}
	next, err := j.inherit(current)
	if err != nil {
		return nil, err
	}
	return next, j.adoptColumnSets(next)
}

// adoptColumns makes room in a table for rows with these fields, of which the
// untyped ones have only NULLs.
func (j *job) adoptColumns(table *catalog.Table, fields []column.Field, untyped ...string) error {
	columns, open := slices.Clone(table.Columns), slices.Clone(table.Untyped)
	if table.Batches == 0 {
		columns, open = nil, nil
	}
	for _, field := range fields {
		i := column.Find(columns, field.Name)
		empty := slices.ContainsFunc(untyped, func(name string) bool { return strings.EqualFold(name, field.Name) })
		switch {
		case strings.EqualFold(field.Name, catalog.SampleKey):
			return fmt.Errorf("a column cannot be named %q", field.Name)
		case i < 0:
			if columns = append(columns, field); empty {
				open = append(open, field.Name)
			}
		case empty:
		case slices.Contains(open, columns[i].Name):
			columns[i].Type, open = field.Type, slices.DeleteFunc(open, func(name string) bool { return name == columns[i].Name })
		case columns[i].Type == field.Type || field.Type.Widens(columns[i].Type):
		case columns[i].Type.Numeric() && field.Type.Numeric():
			if columns[i].Type.IsDecimal() || field.Type.IsDecimal() {
				j.note(fmt.Sprintf("column %q is %s in the table and %s in the new rows, so it becomes a float and is no longer exact", columns[i].Name, columns[i].Type, field.Type))
			}
			columns[i].Type = column.Float
		default:
			return fmt.Errorf("column %q is %s in table %s but %s in the new rows, and only int can widen, to float; correct the source, or build the table again without --append",
				columns[i].Name, columns[i].Type, table.Name, field.Type)
		}
	}
	table.Columns, table.Untyped = columns, open
	return j.adoptColumnSets(table)
}

// settledColumns returns the columns that new rows must agree with. Those of a
// table that never had a row were only guessed.
func settledColumns(table *catalog.Table) []column.Field {
	if table.Batches == 0 {
		return nil
	}
	return without(table.Columns, table.Untyped)
}

func without(fields []column.Field, names []string) []column.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(field column.Field) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, field.Name) })
	})
}

// adoptColumnSets gives a table the options' column sets, in canonical form and
// without repeats, or else checks its own against its columns. A time column adds its day.
func (j *job) adoptColumnSets(table *catalog.Table) (err error) {
	if err := j.adoptLookups(table); err != nil {
		return err
	}
	wanted, fields := table.ColumnSets[1:], table.SampledColumns()
	if j.ColumnSets != nil {
		wanted = nil
		for _, text := range j.ColumnSets {
			members, err := splitColumnSet(text, fields)
			if err != nil {
				return wrongOption("column set (%s): %w", text, err)
			}
			wanted = append(wanted, members)
		}
	}
	if table.Time != "" {
		if table.Time, err = findClock(table.Time, table.Columns); err != nil {
			return err
		}
		wanted = append(slices.Clip(wanted), clockOf(table).daySet(table.Columns))
	}
	sets := [][]string{{}}
	for _, members := range wanted {
		set, err := canonicalSet(members, fields)
		if err != nil {
			return wrongOption("column set (%s): %w", strings.Join(members, ", "), err)
		}
		if !slices.ContainsFunc(sets, func(other []string) bool { return sameMembers(set, other) }) {
			sets = append(sets, set)
		}
	}
	table.ColumnSets = sets
	return j.adoptKeys(table)
}

func splitColumnSet(text string, fields []column.Field) ([]string, error) {
	if column.Find(fields, text) >= 0 {
		return []string{text}, nil
	}
	return expression.SplitList(text)
}

func canonicalSet(members []string, fields []column.Field) (set []string, _ error) {
	for _, text := range members {
		member, err := expression.Compile(text, fields)
		if err != nil {
			return nil, err
		}
		if len(member.Columns()) == 0 {
			return nil, fmt.Errorf("%s is the same for every row: name a column, or an expression over columns", text)
		}
		if !slices.Contains(set, member.String()) {
			set = append(set, member.String())
		}
	}
	return set, nil
}

func sameMembers(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// sameSampling reports whether two tables would draw the same samples from the same rows.
func sameSampling(a, b *catalog.Table) bool {
	return a.Seed == b.Seed && sameLookups(a.Lookups, b.Lookups) && a.Time == b.Time && sameKeys(a, b) && sameBudgetAndSets(a, b)
}

func sameBudgetAndSets(a, b *catalog.Table) bool {
	return a.Budget == b.Budget && slices.EqualFunc(a.ColumnSets, b.ColumnSets, slices.Equal)
}
