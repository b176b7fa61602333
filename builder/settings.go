package builder

import (
	"cmp"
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
		Seed:        rand.Uint64N(1 << 53), // survives JSON readers that have only floats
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
	j.expire(next)
	return next, j.adoptColumnSets(next)
}

// adoptColumns makes room in a table for rows with these fields.
func (j *job) adoptColumns(table *catalog.Table, fields []column.Field) error {
	columns := slices.Clone(settledColumns(table))
	for _, field := range fields {
		i := column.Find(columns, field.Name)
		switch {
		case strings.EqualFold(field.Name, catalog.SampleKey):
			return fmt.Errorf("a column cannot be named %q", field.Name)
		case i < 0:
			columns = append(columns, field)
		case columns[i].Type == field.Type:
		case columns[i].Type.Numeric() && field.Type.Numeric():
			columns[i].Type = column.Float
		default:
			return fmt.Errorf("column %q is %s in table %s but %s in the new rows, and only int can widen, to float; correct the source, or build the table again without --append",
				columns[i].Name, columns[i].Type, table.Name, field.Type)
		}
	}
	table.Columns = columns
	return j.adoptColumnSets(table)
}

// settledColumns returns the columns that new rows must agree with. Those of a
// table that never had a row were only guessed.
func settledColumns(table *catalog.Table) []column.Field {
	if table.Batches == 0 {
		return nil
	}
	return table.Columns
}

// adoptColumnSets gives a table the options' column sets, in canonical form and
// without repeats, or else checks its own against its columns.
func (j *job) adoptColumnSets(table *catalog.Table) error {
	wanted := table.ColumnSets[1:]
	if j.ColumnSets != nil {
		wanted = nil
		for _, text := range j.ColumnSets {
			members, err := splitColumnSet(text, table.Columns)
			if err != nil {
				return wrongOption("column set (%s): %w", text, err)
			}
			wanted = append(wanted, members)
		}
	}
	sets := [][]string{{}}
	for _, members := range wanted {
		set, err := canonicalSet(members, table.Columns)
		if err != nil {
			return wrongOption("column set (%s): %w", strings.Join(members, ", "), err)
		}
		if !slices.ContainsFunc(sets, func(other []string) bool { return sameMembers(set, other) }) {
			sets = append(sets, set)
		}
	}
	table.ColumnSets = sets
	return nil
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
	return a.Seed == b.Seed && sameBudgetAndSets(a, b)
}

func sameBudgetAndSets(a, b *catalog.Table) bool {
	return a.Budget == b.Budget && slices.EqualFunc(a.ColumnSets, b.ColumnSets, slices.Equal)
}
