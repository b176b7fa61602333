package bind

import (
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// relation is a plan with the names of its columns.
type relation struct {
	node    plan.Node
	columns []namedColumn
}

// namedColumn is an expression over a relation's slots, and what SQL calls it.
type namedColumn struct {
	table, name   string
	value, digits *expr.Node
	// qualified says that only table.name finds it, as for the second column of USING.
	qualified bool
	// byTable says that the table's name finds it too, as in generate_series(1, 9) AS n.
	byTable bool
}

func oneRow() relation { return relation{node: plan.OneRow()} }

func (r relation) values() []*expr.Node {
	values := make([]*expr.Node, len(r.columns))
	for i, c := range r.columns {
		values[i] = c.value
	}
	return values
}

func names(columns []namedColumn) []string {
	all := make([]string, len(columns))
	for i, c := range columns {
		all[i] = c.name
	}
	return all
}

// tables lists the names that may qualify a column.
func (r relation) tables() (all []string) {
	for _, c := range r.columns {
		if c.table != "" && !slices.Contains(all, c.table) {
			all = append(all, c.table)
		}
	}
	return all
}

// computed gives each column a slot of its own, so that an outer join or a grouping set can
// make it NULL. A bare NULL stays one, and so still takes the type of whatever it meets.
func (b *binder) computed(r relation) relation {
	var assignments []plan.Assignment
	var taken plan.Set
	r.columns = slices.Clone(r.columns)
	for i, c := range r.columns {
		if c.value.Op == expr.Slot && !taken.Has(c.value.Slot) {
			taken.Add(c.value.Slot)
		} else if c.value.Op != expr.Constant || !c.value.Value.Null {
			assignments = append(assignments, b.types.Assign(c.value))
			r.columns[i].value = assignments[len(assignments)-1].Read()
		}
	}
	r.node = plan.Projected(r.node, assignments...)
	return r
}

// named returns a relation under a table's name, with new names for its first columns.
func (r relation) named(table string, columns []sql.Name) (relation, error) {
	r.columns = slices.DeleteFunc(slices.Clone(r.columns), func(c namedColumn) bool { return c.qualified })
	if len(columns) > len(r.columns) {
		return r, sql.Errorf(columns[len(r.columns)].Span, "%s has only %d columns", table, len(r.columns))
	}
	for i := range r.columns {
		if r.columns[i].table = table; i < len(columns) {
			r.columns[i].name, r.columns[i].byTable = columns[i].Text, false
		}
	}
	return r, nil
}

// inMemory returns rows of values as a relation.
func (b *binder) inMemory(fields []column.Field, rows [][]column.Value) relation {
	values := &plan.Values{Rows: len(rows)}
	r := relation{node: values}
	for col, field := range fields {
		vector, slot := &column.Vector{Type: field.Type}, b.types.Add(field.Type)
		for _, row := range rows {
			vector.Append(row[col])
		}
		values.Slots, values.Vectors = append(values.Slots, slot), append(values.Vectors, vector)
		r.columns = append(r.columns, namedColumn{name: field.Name, value: b.types.Read(slot)})
	}
	return r
}

// scope finds a relation's columns by name.
type scope struct {
	relation
	// byName is built only for a wide relation, where a search for each name would be quadratic.
	byName map[string][]int
}

const wideRelation = 64

func newScope(r relation) scope {
	s := scope{relation: r}
	if len(r.columns) > wideRelation {
		s.byName = map[string][]int{}
		for i, c := range r.columns {
			name := strings.ToLower(c.name)
			s.byName[name] = append(s.byName[name], i)
		}
	}
	return s
}

// matches returns the places of the columns with a name, in the table if one is given.
func (s scope) matches(table, name string) (places []int) {
	try := func(i int) {
		c := &s.columns[i]
		if strings.EqualFold(c.name, name) && (table == "" && !c.qualified || table != "" && strings.EqualFold(c.table, table)) {
			places = append(places, i)
		}
	}
	if s.byName != nil {
		for _, i := range s.byName[strings.ToLower(name)] {
			try(i)
		}
	}
	for i := 0; s.byName == nil && i < len(s.columns); i++ {
		try(i)
	}
	for i := 0; table == "" && places == nil && i < len(s.columns); i++ {
		if s.columns[i].byTable && strings.EqualFold(s.columns[i].table, name) {
			places = append(places, i)
		}
	}
	return places
}

// find returns the column that a name stands for, or nil. Its dots may part a schema,
// a table and a column, or belong to the name of a nested field.
func (s scope) find(e *sql.Expr) (*namedColumn, error) {
	places := s.matches(e.Table, e.Name)
	if path := e.Table + "." + e.Name; places == nil && e.Table != "" {
		first, rest, _ := strings.Cut(path, ".")
		second, last, deep := strings.Cut(rest, ".")
		if places = s.matches(first, rest); places == nil {
			places = s.matches("", path)
		}
		if places == nil && deep {
			places = s.matches(second, last)
		}
	}
	if places == nil {
		return nil, nil
	}
	found := &s.columns[places[0]]
	for _, place := range places[1:] {
		// A subquery may give two columns one name, and then the first has it.
		if other := s.columns[place].table; other != found.table {
			return nil, sql.Errorf(e.Span, "%q is ambiguous: write %s.%s or %s.%[3]s", e.Name, found.table, sql.QuoteName(e.Name), other)
		}
	}
	return found, nil
}

// ofTable returns the columns that * or table.* stands for.
func (s scope) ofTable(e *sql.Expr) (columns []namedColumn, _ error) {
	table := e.Table[strings.LastIndex(e.Table, ".")+1:]
	for _, c := range s.columns {
		if e.Table == "" && !c.qualified || e.Table != "" && (strings.EqualFold(c.table, e.Table) || strings.EqualFold(c.table, table)) {
			columns = append(columns, c)
		}
	}
	if columns == nil && e.Table != "" {
		return nil, sql.Errorf(e.Span, "%q is not in FROM%s", e.Table, sql.Suggest(e.Table, s.tables()))
	}
	return columns, nil
}

// unknown explains a name that no scope has.
func (s scope) unknown(e *sql.Expr) error {
	candidates, err := s.ofTable(e)
	if path := e.Table + "." + e.Name; err != nil {
		if hint := sql.Suggest(path, names(s.columns)); hint != "" {
			return sql.Errorf(e.Span, "unknown column %q%s", path, hint)
		}
		return err
	}
	hint := sql.Suggest(e.Name, names(candidates))
	if quoted := e.Table == "" && e.End-e.Start == len(e.Name)+2; quoted && hint == "" {
		hint = "; double quotes are for names, and single quotes for strings"
	}
	return sql.Errorf(e.Span, "unknown column %q%s", e.Name, hint)
}
