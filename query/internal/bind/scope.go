package bind

import (
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// A join of more tables than this is refused: the planner tries each as the first.
const mostTables = 32

// Find returns a table by name, or an error that suggests one.
func Find(snapshot *scan.Snapshot, name sql.Name) (*scan.Table, error) {
	if table := snapshot.Table(name.Text); table != nil {
		return table, nil
	}
	var names []string
	for _, table := range snapshot.Manifest.Tables {
		names = append(names, table.Name)
	}
	hint := sql.Suggest(name.Text, names)
	if len(names) == 0 {
		hint = "; the store has no tables: build one, or name another store with --store"
	}
	return nil, sql.Errorf(name.Span, "unknown table %q%s", name.Text, hint)
}

func (b *binder) addTable(snapshot *scan.Snapshot, ref sql.TableRef) error {
	stored, err := Find(snapshot, ref.Name)
	if err != nil {
		return err
	}
	table := join.Table{Table: stored, Alias: ref.Alias, Offset: len(b.Types), Sample: ref.Sample, Left: ref.Left}
	if table.Alias == "" {
		table.Alias = stored.Name
	}
	if b.table(table.Alias) != nil {
		return sql.Errorf(ref.Name.Span, "%q stands twice in FROM; give one an alias", table.Alias)
	}
	if len(b.Tables) == mostTables {
		return sql.Errorf(ref.Name.Span, "a query may join at most %d tables", mostTables)
	}
	conditions, err := b.using(&table, ref.Using)
	if err != nil {
		return err
	}
	for _, field := range stored.Columns {
		b.Types = append(b.Types, field.Type)
	}
	b.Tables = append(b.Tables, table)
	if ref.On != nil {
		on, err := expr.BindCondition(ref.On, b.rowResolver("in ON"))
		if err != nil {
			return err
		}
		conditions = on.Conjuncts()
	}
	if ref.Left {
		b.Tables[len(b.Tables)-1].On = conditions
	} else {
		b.Where = append(b.Where, conditions...)
	}
	return nil
}

// using returns the equalities of USING. An unqualified name then means the left column.
func (b *binder) using(table *join.Table, names []sql.Name) (conditions []*expr.Node, _ error) {
	for _, name := range names {
		col := column.Find(table.Columns, name.Text)
		if col < 0 {
			return nil, sql.Errorf(name.Span, "%s has no column %q%s", table.Alias, name.Text, sql.Suggest(name.Text, columnNames(*table)))
		}
		left, err := b.column(&sql.Expr{Span: name.Span, Kind: sql.Column, Name: name.Text})
		if err != nil {
			return nil, err
		}
		equal, err := expr.Apply(expr.Equal, left, expr.NewSlot(table.Offset+col, table.Columns[col].Type))
		if err != nil {
			return nil, sql.Errorf(name.Span, "cannot join on %s: %v", name.Text, err)
		}
		conditions, b.merged = append(conditions, equal), append(b.merged, table.Offset+col)
	}
	return conditions, nil
}

func (b *binder) table(alias string) *join.Table {
	for i := range b.Tables {
		if strings.EqualFold(b.Tables[i].Alias, alias) {
			return &b.Tables[i]
		}
	}
	return nil
}

// tables returns those that a column or star may belong to.
func (b *binder) tables(e *sql.Expr) ([]join.Table, error) {
	if e.Table == "" {
		return b.Tables, nil
	}
	if table := b.table(e.Table); table != nil {
		return []join.Table{*table}, nil
	}
	var aliases []string
	for _, table := range b.Tables {
		aliases = append(aliases, table.Alias)
	}
	return nil, sql.Errorf(e.Span, "%q is not in FROM%s", e.Table, sql.Suggest(e.Table, aliases))
}

func hasColumn(tables []join.Table, name string) bool {
	return slices.ContainsFunc(tables, func(t join.Table) bool { return column.Find(t.Columns, name) >= 0 })
}

func (b *binder) column(e *sql.Expr) (*expr.Node, error) {
	tables, err := b.tables(e)
	if err != nil {
		return nil, err
	}
	var found *expr.Node
	for _, table := range tables {
		col := column.Find(table.Columns, e.Name)
		if col < 0 || e.Table == "" && slices.Contains(b.merged, table.Offset+col) {
			continue
		}
		if found != nil {
			first := b.Tables[b.TableOf(found.Slot)].Alias
			return nil, sql.Errorf(e.Span, "%q is ambiguous: write %s.%s or %s.%[3]s", e.Name, first, sql.QuoteName(e.Name), table.Alias)
		}
		found = expr.NewSlot(table.Offset+col, table.Columns[col].Type)
	}
	if found == nil {
		hint := sql.Suggest(e.Name, columnNames(tables...))
		if quoted := e.Table == "" && e.End-e.Start == len(e.Name)+2; quoted && hint == "" {
			hint = "; double quotes are for names, and single quotes for strings"
		}
		return nil, sql.Errorf(e.Span, "unknown column %q%s", e.Name, hint)
	}
	return found, nil
}

func columnNames(tables ...join.Table) (names []string) {
	for _, table := range tables {
		for _, field := range table.Columns {
			names = append(names, field.Name)
		}
	}
	return names
}

// expand replaces each star of a select list with its columns.
func (b *binder) expand(items []sql.Item) (expanded []sql.Item, _ error) {
	for _, item := range items {
		if item.Expr.Kind != sql.Star {
			expanded = append(expanded, item)
			continue
		}
		tables, err := b.tables(item.Expr)
		if err != nil {
			return nil, err
		}
		if len(tables) == 0 {
			return nil, sql.Errorf(item.Expr.Span, "* needs a FROM clause")
		}
		for _, name := range item.Exclude {
			if !hasColumn(tables, name.Text) {
				return nil, sql.Errorf(name.Span, "unknown column %q%s", name.Text, sql.Suggest(name.Text, columnNames(tables...)))
			}
		}
		for _, table := range tables {
			for col, field := range table.Columns {
				excluded := slices.ContainsFunc(item.Exclude, func(name sql.Name) bool { return strings.EqualFold(name.Text, field.Name) })
				if !excluded && (item.Expr.Table != "" || !slices.Contains(b.merged, table.Offset+col)) {
					expanded = append(expanded, sql.Item{Expr: &sql.Expr{Span: item.Expr.Span, Kind: sql.Column, Table: table.Alias, Name: field.Name}})
				}
			}
		}
	}
	if len(expanded) == 0 {
		return nil, sql.Errorf(items[0].Expr.Span, "EXCLUDE leaves no column")
	}
	return expanded, nil
}
