package engine

import (
	"context"
	"fmt"
	"math/big"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/exact"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/output"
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

// Groups runs GroupsSQL, and leaves out the groups with skip's keys, if any.
func (s *Source) Groups(ctx context.Context, sql string, skip *output.Groups, budget *memory.Budget) (*output.Groups, error) {
	q, groups, account := s.query, new(output.Groups), budget.Open("its groups")
	for _, key := range q.Keys {
		groups.Slots = append(groups.Slots, &column.Vector{Type: key.Type})
	}
	for _, a := range q.Aggregates {
		groups.Slots = append(groups.Slots, &column.Vector{Type: a.Type})
	}
	skipped := group.NewTable(expr.Types(q.Keys))
	if skip != nil && len(q.Keys) > 0 {
		skipped.Assign(skip.Slots[:len(q.Keys)], skip.Count)
	}
	finder := skipped.Finder()
	err := s.client.Query(ctx, sql, func(columns []*column.Vector) error {
		retype(columns, q.Keys)
		rows := expr.Rows(0, columns[0].Len())
		if skipped.Len() > 0 {
			rows = nil
			for row, g := range finder.Find(columns[:len(q.Keys)], columns[0].Len()) {
				if g < 0 {
					rows = append(rows, int32(row))
				}
			}
		}
		var held int64
		for slot, into := range groups.Slots {
			if i := slot - len(q.Keys); i < 0 || !sumsInts(q.Aggregates[i]) {
				into.AppendRows(columns[slot], rows)
			} else if err := appendSums(groups, slot, q.Aggregates[i].Args[0].Type, columns[slot], rows); err != nil {
				return err
			}
			held += scan.Size(into)
		}
		groups.Count += len(rows)
		return account.Hold(held)
	})
	return groups, recognize(err)
}

func appendSums(groups *output.Groups, slot int, of column.Type, digits *column.Vector, rows []int32) error {
	into := groups.Slots[slot]
	for _, row := range rows {
		text := digits.Value(int(row))
		sum, _ := new(big.Int).SetString(text.Text, 10)
		switch {
		case sum == nil:
			into.Append(column.Value{Null: true})
		case into.Type == column.Float:
			whole := new(big.Rat).SetFrac(sum, big.NewInt(of.One()))
			nearest, _ := whole.Float64()
			groups.SetDigits(into.Len(), slot, whole.FloatString(of.Scale()))
			into.Append(column.Value{Float: nearest})
		case sum.IsInt64():
			into.Append(column.Value{Int: sum.Int64()})
		default:
			return exact.ErrWideSum
		}
	}
	return nil
}
