package pushdown

import (
	"fmt"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
)

// secondOrder has the rows that each function needs, and its form in the
// covariance of the population $1, the variances $2 and $3, and the count $4.
var secondOrder = map[aggregate.Func]struct {
	rows int
	form string
}{
	aggregate.VarPop: {1, "$1"}, aggregate.CovarPop: {1, "$1"}, aggregate.StddevPop: {1, "sqrt($1)"},
	aggregate.VarSamp: {2, "$1 * $4 / ($4 - 1)"}, aggregate.CovarSamp: {2, "$1 * $4 / ($4 - 1)"}, aggregate.StddevSamp: {2, "sqrt($1 * $4 / ($4 - 1))"},
	aggregate.Corr: {1, "ifNotFinite($1 / sqrt($2) / sqrt($3), nan)"},
}

// secondMoment keeps its digits under a large mean. from follows FROM in the statement.
func secondMoment(a aggregate.Call, args []string, from string) string {
	last := len(args) - 1
	types, values := [2]column.Type{a.Args[0].Type, a.Args[last].Type}, [2]string{args[0], args[last]}
	if last > 0 {
		values = [2]string{fill("if(isNull($2), NULL, $1)", args...), fill("if(isNull($1), NULL, $2)", args...)}
	}
	count := call("count", values[0])
	// Sums of ints are exact in 256 bits.
	covariance := func(i, j int) string {
		return fill("(toFloat64($3 * sum($1 * $2) - sum($1) * sum($2)) / $3 / $3 / $4)",
			call("toInt256", values[i]), call("toInt256", values[j]), count, float(float64(types[i].One())*float64(types[j].One())))
	}
	if types[0] == column.Float || types[1] == column.Float {
		// Floats within a factor of two of each other lose nothing by subtraction.
		for i, t := range types {
			values[i] = fill("($1 - (SELECT ifNull(if(max($1) - min($1) < least(abs(min($1)), abs(max($1))), min($1), 0.), 0.) FROM $2))", toFloat(values[i], t), from)
		}
		covariance = func(i, j int) string { return call("covarPopStable", values[i], values[j]) }
	}
	f := secondOrder[a.Func]
	return fill(fmt.Sprintf("if($4 < %d, NULL, %s)", f.rows, f.form), covariance(0, 1), covariance(0, 0), covariance(1, 1), count)
}
