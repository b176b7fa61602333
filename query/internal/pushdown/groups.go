package pushdown

import (
	"context"
	"fmt"
	"math/big"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// sumsInts reports whether an aggregate comes as text, since it may pass 64 bits.
func sumsInts(a aggregate.Call) bool {
	return a.Func == aggregate.Sum && a.Args[0].Type != column.Float
}

// arguments returns an aggregate's arguments, as NULL where its FILTER fails.
// That of count(*) is a constant.
func (t *translator) arguments(a aggregate.Call) []string {
	args := t.all(a.Args)
	if len(args) == 0 {
		args = []string{"1"}
	}
	for i, arg := range args {
		if a.Filter != nil {
			args[i] = call("if", t.value(a.Filter), arg, "NULL")
		} else {
			args[i] = call("toNullable", arg)
		}
	}
	return args
}

func (t *translator) aggregate(a aggregate.Call, from string) string {
	args := t.arguments(a)
	x, floats := args[0], len(a.Args) > 0 && a.Args[0].Type == column.Float
	switch {
	case a.Distinct && a.Func == aggregate.Count && floats:
		x = clickhouse.CanonicalFloat(x)
		fallthrough
	case a.Distinct && a.Func == aggregate.Count:
		return "ifNull(uniqExact(" + x + "), 0)"
	case a.Distinct:
	case a.Func == aggregate.Min && floats:
		return clickhouse.MinFloat(x) + " + 0."
	case a.Func == aggregate.Max && floats:
		return clickhouse.MaxFloat(x) + " + 0."
	case a.Func == aggregate.Count || a.Func == aggregate.Min || a.Func == aggregate.Max:
		return call(string(a.Func), x)
	case sumsInts(a):
		return fill("sum(toInt128($1))", x)
	case a.Func == aggregate.Sum:
		return clickhouse.SumFloat(x)
	case a.Func == aggregate.Avg && floats:
		return fill("$2 / count($1)", x, clickhouse.SumFloat(x))
	case a.Func == aggregate.Avg:
		return fill("toFloat64(sum(toInt128($1))) / $2 / count($1)", x, fmt.Sprint(a.Args[0].Type.One()))
	case secondOrder[a.Func].form != "":
		return secondMoment(a, args, from)
	}
	return t.refuse(a.Text)
}

// GroupsSQL selects the query's keys and aggregates, or fails with ErrCannotSend.
func (s *Source) GroupsSQL() (string, error) {
	t := translator{columns: s.values}
	from := s.from(t.all(s.query.Where))
	var terms []string
	for _, key := range s.query.Keys {
		terms = append(terms, typed(t.key(key), key.Type))
	}
	for _, a := range s.query.Aggregates {
		if sumsInts(a) {
			a.Type = column.String
		}
		terms = append(terms, typed(t.aggregate(a, from), a.Type))
	}
	sql := statement(append(terms, "count()"), from) + groupBy(len(s.query.Keys))
	return sql, t.err
}

// Groups runs GroupsSQL, and returns a vector for each key and aggregate.
func (s *Source) Groups(ctx context.Context, sql string, budget *memory.Budget) (groups []*column.Vector, count int, _ error) {
	q, account := s.query, budget.Open("its groups")
	defer account.Release()
	for _, key := range q.Keys {
		groups = append(groups, &column.Vector{Type: key.Type})
	}
	for _, a := range q.Aggregates {
		groups = append(groups, &column.Vector{Type: a.Type})
	}
	err := s.client.Query(ctx, sql, func(columns []*column.Vector) error {
		rows := expr.Rows(0, columns[0].Len())
		var held int64
		for slot, into := range groups {
			if i := slot - len(q.Keys); i < 0 || !sumsInts(q.Aggregates[i]) {
				columns[slot].Type = into.Type // a date or a decimal comes as its int
				into.AppendRows(columns[slot], rows)
			} else if err := appendSums(into, q.Aggregates[i].Args[0].Type, columns[slot]); err != nil {
				return err
			}
			held += scan.Size(into)
		}
		count += len(rows)
		return account.Hold(held)
	})
	return groups, count, recognize(err)
}

// appendSums reads the digits of sums of the ints that hold a type.
func appendSums(into *column.Vector, of column.Type, digits *column.Vector) error {
	for row := range digits.Len() {
		sum, _ := new(big.Int).SetString(digits.Value(row).Text, 10)
		switch {
		case sum == nil:
			into.Append(column.Value{Null: true})
		case into.Type == column.Float || into.Type == column.String:
			whole := new(big.Rat).SetFrac(sum, big.NewInt(of.One()))
			nearest, _ := whole.Float64()
			into.Append(column.Value{Float: nearest, Text: whole.FloatString(of.Scale())})
		case sum.IsInt64():
			into.Append(column.Value{Int: sum.Int64()})
		default:
			return aggregate.ErrWideSum
		}
	}
	return nil
}
