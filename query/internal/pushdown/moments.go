package pushdown

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/moments"
	"github.com/glimpse/glimpse/query/internal/sampler"
)

// terms spells what a row adds for each measure: 1 where it has the input, and
// the product of its shifted factors. Both are 0 where it lacks the input.
func (t *translator) terms(spec *moments.Spec) (terms []string) {
	for _, m := range spec.Measures {
		input := spec.Inputs[m.Input]
		args := t.all(input.Args)
		var present, factors []string
		for _, arg := range args {
			present = append(present, call("isNotNull", arg))
		}
		for _, f := range m.Factors {
			factors = append(factors, fmt.Sprintf("(assumeNotNull(%s) - %s)", t.number(input.Args[f]), float(input.Shifts[f])))
		}
		presence, product := cmp.Or(strings.Join(present, " AND "), "1"), "0."
		if len(factors) > 0 {
			product = call("if", presence, strings.Join(factors, " * "), "0.")
		}
		terms = append(terms, call("toFloat64", presence), product)
	}
	return terms
}

// momentsSQL selects what tells the part, the keys, the moments, and then each
// list as the bytes of an array.
func (e *Exported) momentsSQL(t *translator, o sampler.Order, rows selection) string {
	keys := slices.Clone(rows.by)
	for _, key := range o.Keys {
		keys = append(keys, typed(t.key(key), key.Type))
	}
	term := func(k int) string { return fmt.Sprint(clickhouse.AliasPrefix, "term", k) }
	var with, lists []string
	for k, text := range t.terms(o.Spec) {
		with = append(with, text+" AS "+term(k))
	}
	moments := slices.Repeat([]string{"0."}, o.Spec.Width)
	for m, measure := range o.Spec.Measures {
		moments[2*m] = call("sum", term(2*m))
		if measure.Summed() {
			moments[2*m+1] = call("sum", term(2*m+1))
		} else if measure.Listed {
			lists = append(lists, fmt.Sprintf("formatRow('RowBinary', groupArrayIf(%s, %s = 1))", term(2*m+1), term(2*m)))
		}
	}
	for _, p := range o.Spec.Products {
		if p.At >= o.Spec.Terms() {
			moments[p.At] = call("sum", term(p.A)+" * "+term(p.B))
		}
	}
	sql := fmt.Sprintf("SELECT %s\nFROM %s\nWHERE %s%s\nHAVING count() > 0", selectList(slices.Concat(keys, moments, lists, []string{"count()"})),
		e.Client.Qualify(rows.table), conjunction(append([]string{e.record.Guard()}, rows.conditions...)), groupBy(len(keys)))
	if len(with) > 0 {
		sql = "WITH " + strings.Join(with, ",\n  ") + "\n" + sql
	}
	return sql
}

func decodeSums(o sampler.Order, rows selection, columns []*column.Vector) (sums moments.Sums, err error) {
	slots := columns[0].Len()
	if sums.Parts, err = rows.parts(columns[:len(rows.by)], slots); err != nil {
		return sums, err
	}
	columns = columns[len(rows.by):]
	sums.Keys, columns = columns[:len(o.Keys)], columns[len(o.Keys):]
	retype(sums.Keys, o.Keys)
	for slot := range slots {
		for _, moment := range columns[:o.Spec.Width] {
			sums.Moments = append(sums.Moments, moment.Floats[slot])
		}
		for _, list := range columns[o.Spec.Width : len(columns)-1] {
			sums.Lists = append(sums.Lists, decodeFloats([]byte(list.Value(slot).Text)))
		}
	}
	return sums, nil
}

// decodeFloats reads an array in RowBinary: its length, and then its values.
func decodeFloats(raw []byte) (values []float64) {
	_, header := binary.Uvarint(raw)
	for raw = raw[max(header, 0):]; len(raw) >= 8; raw = raw[8:] {
		values = append(values, math.Float64frombits(binary.LittleEndian.Uint64(raw)))
	}
	return values
}
