// Package bind turns a parsed statement into a plan: names become slots, and
// expressions get their types. It reads the manifest, and no rows.
package bind

import (
	"strconv"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Aliases, views and WITH may use each other, so a short text can stand for a huge
// tree. These bound the parts of its expressions, its SELECTs and its slots.
const mostNodes, mostSelects, mostSlots = 1 << 20, 1 << 12, 1 << 18

// Catalog is what a name in FROM can stand for.
type Catalog struct {
	Manifest *catalog.Manifest
	// Views has the SQL of each view.
	Views map[string]string
	// System returns a table that is not stored, or no fields. It may be nil.
	System func(manifest *catalog.Manifest, schema, name string) ([]column.Field, [][]column.Value)
}

// Options vary how one statement is bound.
type Options struct {
	Parameters []column.Value
	// WideSums gives sums of integers and decimals the type float, for those that pass 64 bits.
	WideSums bool
	// FloatDecimals reads stored decimals as floats, for arithmetic whose digits pass 64 bits.
	FloatDecimals bool
}

// binder holds what belongs to the whole statement.
type binder struct {
	Catalog
	Options
	types plan.Types
	// guessing says that Parameters are stand-ins, whose types are yet to be found.
	guessing       bool
	openViews      []string
	nodes, selects int
	copier         plan.Copier
}

// Bind returns the plan of a query, a DESCRIBE or SHOW TABLES.
func Bind(statement *sql.Statement, c Catalog, o Options) (_ *plan.Statement, err error) {
	if o.Parameters, err = settleParameters(statement, c, o.Parameters); err != nil {
		return nil, err
	}
	return (&binder{Catalog: c, Options: o}).statement(statement)
}

func (b *binder) statement(statement *sql.Statement) (_ *plan.Statement, err error) {
	var r relation
	if statement.ShowTables {
		r = b.tableList()
	} else if r, err = b.query(statement.Query, environment{}); err != nil {
		return nil, err
	}
	if statement.Describe {
		r = b.description(r)
	}
	bound := plan.Statement{Root: r.node, Types: b.types}
	for _, c := range r.columns {
		bound.Outputs = append(bound.Outputs, plan.Output{Name: c.name, Node: c.value, Digits: c.digits})
	}
	return bound.WithGoal(statement.Goal), nil
}

// environment is what a query sees besides its own FROM.
type environment struct {
	// with is the innermost query of a WITH, and leads to the others.
	with *commonTable
	// outer is the SELECT around a subquery, or the tables before it in FROM.
	outer *selection
}

type commonTable struct {
	sql.CommonTable
	// around is the environment in which it was written.
	around environment
}

func (b *binder) query(q *sql.Query, env environment) (r relation, err error) {
	for _, table := range q.With {
		env.with = &commonTable{table, env}
	}
	if s, plain := q.Body.(*sql.Select); plain {
		r, err = b.selection(s, q.OrderBy, env)
	} else if r, err = b.body(q.Body, env); err == nil && q.OrderBy != nil {
		r, err = b.sorted(r, q.OrderBy, env)
	}
	if err != nil || q.Limit == nil && q.Offset == nil {
		return r, err
	}
	limit := &plan.Limit{Input: r.node}
	if limit.Count, err = b.rowCount(q.Limit, -1); err != nil {
		return r, err
	}
	limit.Offset, err = b.rowCount(q.Offset, 0)
	r.node = limit
	return r, err
}

func (b *binder) body(body sql.Body, env environment) (relation, error) {
	switch body := body.(type) {
	case *sql.Select:
		return b.selection(body, nil, env)
	case *sql.SetOperation:
		return b.setOperation(body, env)
	case *sql.Values:
		return b.values(body, env)
	}
	return b.query(body.(*sql.Query), env)
}

// rowCount returns the number after LIMIT or OFFSET, or otherwise where there is none or it is NULL.
func (b *binder) rowCount(e *sql.Expr, otherwise int64) (int64, error) {
	if e == nil {
		return otherwise, nil
	}
	b.suppose(e, column.Int)
	n, err := b.newSelection(oneRow(), environment{}).bind(e, inLimit)
	if err == nil && n.Op == expr.Constant && n.Type == column.String { // some drivers quote every argument
		if whole, notWhole := strconv.ParseInt(n.Value.Text, 10, 64); notWhole == nil {
			n = integer(whole)
		}
	}
	switch {
	case err != nil:
		return 0, err
	case n.Op == expr.Constant && n.Value.Null:
		return otherwise, nil
	case n.Op != expr.Constant || n.Type != column.Int || n.Value.Int < 0:
		return 0, sql.Errorf(e.Span, "LIMIT and OFFSET take a whole number that is not negative")
	}
	return n.Value.Int, nil
}
