package expression

import (
	"fmt"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/period"
)

// EvalBetween computes an expression that reads no field but one date or timestamp,
// for spans of time with these least and greatest values. A span's result holds
// throughout it where steady says so.
func (e *Expression) EvalBetween(field int, least, greatest *column.Vector) (results *column.Vector, steady []bool, err error) {
	for _, other := range e.Columns() {
		if other != field {
			return nil, nil, fmt.Errorf("%s depends on more than the time", e.text)
		}
	}
	columns := make([]*column.Vector, field+1)
	columns[field] = least
	results, err = e.Eval(columns, least.Len())
	return results, period.Steady(e.node, field, least, greatest, expr.Rows(0, least.Len())), err
}
