// Package expression compiles the SQL of a column set, such as
// date_trunc('day', ts), for those who have rows but no query. It knows nothing
// of tables or samples.
package expression

import (
	"fmt"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Expression is a typed expression over a table's columns.
type Expression struct {
	text      string
	node      *expr.Node
	evaluator *expr.Evaluator
	rows      []int32
}

// SplitList cuts a list such as "a, date_trunc('day', ts)" at its top-level commas.
func SplitList(text string) ([]string, error) {
	items := sql.SplitList(text)
	if slices.Contains(items, "") {
		return nil, fmt.Errorf("the list %q has an empty entry: name a column or an expression between the commas", text)
	}
	return items, nil
}

// Compile reads a scalar expression. Text that is a field's name, in any letter
// case, is that column, even if SQL would need quotes around it.
func Compile(text string, fields []column.Field) (*Expression, error) {
	node, canonical, err := expr.Member(text, fields)
	if err != nil {
		return nil, err
	}
	return &Expression{text: canonical, node: node, evaluator: expr.NewEvaluator(node)}, nil
}

// String returns a column's own name, and otherwise canonical SQL. Compile reads it back.
func (e *Expression) String() string { return e.text }

// Type returns the type of the results.
func (e *Expression) Type() column.Type { return e.node.Type }

// Columns returns the indexes of the fields that Eval reads.
func (e *Expression) Columns() []int { return e.node.Slots(nil) }

// Eval computes the first rows of columns, which are indexed like the fields. The
// result is read-only and valid until the next call. Eval is not safe for concurrent use.
func (e *Expression) Eval(columns []*column.Vector, rows int) (*column.Vector, error) {
	if rows > len(e.rows) {
		e.rows = expr.Rows(0, rows)
	}
	result, err := e.evaluator.Eval(columns, e.rows[:rows])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.text, err)
	}
	return result, nil
}
