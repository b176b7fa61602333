package pushdown

import (
	"fmt"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
)

// selectList names every term, since a Distributed table mixes up equal ones.
func selectList(terms []string) string {
	named := make([]string, len(terms))
	for i, term := range terms {
		named[i] = fmt.Sprintf("%s AS %s%d", term, clickhouse.AliasPrefix, i)
	}
	return strings.Join(named, ",\n  ")
}

// groupBy groups by the first terms of a selectList.
func groupBy(keys int) (clause string) {
	for i, before := 0, "\nGROUP BY "; i < keys; i, before = i+1, ", " {
		clause += fmt.Sprint(before, clickhouse.AliasPrefix, i)
	}
	return clause
}

// conjunction joins conditions, the first of which cannot fail. The server may
// reorder a WHERE, so those that can fail are kept behind the ones that guard them.
func conjunction(conditions []string) string {
	safe, fallible := conditions[:1:1], []string(nil)
	for _, condition := range conditions[1:] {
		if strings.Contains(condition, "throwIf(") {
			fallible = append(fallible, condition)
		} else {
			safe = append(safe, condition)
		}
	}
	if len(fallible) > 0 {
		safe = append(safe, call("if", strings.Join(safe, " AND "), strings.Join(fallible, " AND "), "0"))
	}
	return strings.Join(safe, "\n  AND ")
}

// typed gives a value a type that a result may have.
func typed(value string, t column.Type) string {
	return fmt.Sprintf("CAST(%s, 'Nullable(%s)')", value, clickhouse.TypeName(wireType(t)))
}

// retype makes dates, timestamps and decimals of the ints that stand for them.
func retype(columns []*column.Vector, nodes []*expr.Node) {
	for i, n := range nodes {
		columns[i].Type = n.Type
	}
}
