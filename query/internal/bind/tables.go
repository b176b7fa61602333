package bind

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

func (b *binder) table(table sql.Table, env environment) (relation, error) {
	switch table := table.(type) {
	case *sql.TableName:
		return b.tableName(table, env)
	case *sql.Derived:
		return b.derived(table.Query, "", nil, env)
	case *sql.TableFunction:
		return b.tableFunction(table.Call, env)
	case *sql.Aliased:
		r, err := b.table(table.Table, env)
		if err != nil {
			return r, err
		}
		return r.named(table.Alias.Text, table.Columns)
	}
	return b.join(table.(*sql.Join), env)
}

func (b *binder) derived(q *sql.Query, name string, columns []sql.Name, env environment) (relation, error) {
	r, err := b.query(q, env)
	if err != nil {
		return r, err
	}
	return b.computed(r).named(name, columns)
}

// tableName looks a name up among the queries of WITH, the views, the store's tables and the system's.
func (b *binder) tableName(name *sql.TableName, env environment) (relation, error) {
	if len(b.types) > mostSlots {
		return relation{}, sql.Errorf(name.Span, "with its views and WITH written out, the query has more than %d columns", mostSlots)
	}
	common, view, stored := env.commonTable(name), "", (*catalog.Table)(nil)
	if name.Schema == "" || strings.EqualFold(name.Schema, "public") || strings.EqualFold(name.Schema, "main") {
		view, stored = b.findView(name.Text), b.Manifest.Table(name.Text)
	}
	// Inside a view, its own name is that of the table which it hides.
	open := slices.Contains(b.openViews, view)
	switch {
	case common == nil && stored != nil && (view == "" || open):
		return b.scan(stored, name.Sample)
	case name.Sample != nil && (common != nil || view != ""):
		return relation{}, sql.Errorf(name.Sample.Span, "%s is a query, and only a stored table can have a table sample", name.Text)
	case common != nil && common.Query == nil:
		return relation{}, sql.Errorf(name.Span, "a recursive query is not supported: for a run of numbers or dates, use generate_series")
	case common != nil:
		return b.derived(common.Query, common.Name.Text, common.Columns, common.inside())
	case open:
		return relation{}, sql.Errorf(name.Span, "the view %s is defined by itself", view)
	case view != "":
		return b.view(view, name.Span)
	}
	if b.System != nil {
		if fields, rows := b.System(b.Manifest, name.Schema, name.Text); fields != nil {
			return b.inMemory(fields, rows).named(name.Text, nil)
		}
	}
	return relation{}, b.unknownTable(name, env)
}

func (env environment) commonTable(name *sql.TableName) *commonTable {
	for table := env.with; table != nil && name.Schema == ""; table = table.around.with {
		if strings.EqualFold(table.Name.Text, name.Text) {
			return table
		}
	}
	return nil
}

// inside returns the environment of the query. A recursive one sees itself, without a body.
func (t *commonTable) inside() environment {
	env := t.around
	if t.Recursive {
		env.with = &commonTable{sql.CommonTable{Name: t.Name}, t.around}
	}
	return env
}

func (b *binder) scan(table *catalog.Table, sample *sql.TableSample) (_ relation, err error) {
	if sample != nil && sample.Fraction == 1 {
		sample = nil
	}
	r := relation{&plan.Scan{Table: table, Alias: table.Name, Offset: len(b.types), Sample: sample}, make([]namedColumn, len(table.Columns))}
	for i, field := range table.Columns {
		value := b.types.Read(b.types.Add(field.Type))
		if b.FloatDecimals && field.Type.IsDecimal() {
			if value, err = expr.Convert(value, column.Float); err != nil {
				return r, err
			}
		}
		r.columns[i] = namedColumn{table: table.Name, name: field.Name, value: value}
	}
	return r, nil
}

func (c Catalog) findView(name string) string {
	for view := range c.Views {
		if strings.EqualFold(view, name) {
			return view
		}
	}
	return ""
}

// view binds a view's query. A fault in it is shown where the view is used.
func (b *binder) view(name string, at sql.Span) (r relation, _ error) {
	statement, err := sql.Parse(b.Views[name])
	switch {
	case err != nil:
	case statement.Query == nil || statement.Explain || statement.Describe || statement.Parameters > 0 || statement.Clauses != nil:
		err = errors.New("a view is one query, without parameters or an error clause")
	default:
		b.openViews = append(b.openViews, name)
		r, err = b.derived(statement.Query, name, nil, environment{})
		b.openViews = b.openViews[:len(b.openViews)-1]
	}
	if fault, ok := errors.AsType[*sql.Error](err); ok {
		err = errors.New(fault.Message)
	}
	if err != nil {
		return r, sql.Errorf(at, "in the view %s: %v", name, err)
	}
	return r, nil
}

// tableNames lists the store's tables and the views.
func (c Catalog) tableNames() []string {
	all := slices.Collect(maps.Keys(c.Views))
	for _, table := range c.Manifest.Tables {
		if c.findView(table.Name) == "" {
			all = append(all, table.Name)
		}
	}
	slices.Sort(all)
	return all
}

func (c Catalog) unknownTable(name *sql.TableName, env environment) error {
	known, text := c.tableNames(), name.Text
	for table := env.with; table != nil; table = table.around.with {
		known = append(known, table.Name.Text)
	}
	hint := sql.Suggest(text, known)
	if len(known) == 0 {
		hint = "; the store has no tables: build one, or name another store with --store"
	}
	if name.Schema != "" {
		text = name.Schema + "." + text
	}
	return sql.Errorf(name.Span, "unknown table %q%s", text, hint)
}

// Stored returns a table of the store by name, or an error that suggests one.
func Stored(manifest *catalog.Manifest, name sql.Name) (*catalog.Table, error) {
	if table := manifest.Table(name.Text); table != nil {
		return table, nil
	}
	return nil, Catalog{Manifest: manifest}.unknownTable(&sql.TableName{Name: name}, environment{})
}
