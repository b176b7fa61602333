package clickhouse

import (
	"fmt"

	"github.com/glimpse/glimpse/blobs/column"
)

// AsFloat turns a number of the type that TypeName gives into the nearest float,
// as column.Value.Number does. ClickHouse's own cast may round a decimal twice.
func AsFloat(x string, t column.Type) string {
	if t.IsDecimal() {
		return HeldAsFloat(AsNumber(x, t), t)
	}
	return "toFloat64(" + x + ")"
}

// HeldAsFloat is AsFloat for the int that holds a decimal.
func HeldAsFloat(held string, t column.Type) string {
	return fmt.Sprintf("if(abs(%s) <= %d, %[1]s / %[3]d, toFloat64(toString(%[1]s) || 'e-%[4]d'))", held, 1<<53, t.One(), t.Scale())
}

// The functions below write SQL in which NaN is above every number and equals itself,
// as it does in a vector. The aggregates are NULL where there are no values.

// CanonicalFloat is for grouping, which ClickHouse does by a float's bits: they
// differ for -0 and among NaNs.
func CanonicalFloat(x string) string { return fmt.Sprintf("if(isNaN(%s), nan, %[1]s + 0.)", x) }

// MinFloat is the least value.
func MinFloat(x string) string {
	return fmt.Sprintf("if(count(%s) = countIf(ifNull(isNaN(%[1]s), 0)), anyOrNull(%[1]s), minIf(%[1]s, NOT isNaN(%[1]s)))", x)
}

// MaxFloat is the greatest value.
func MaxFloat(x string) string {
	return fmt.Sprintf("if(countIf(ifNull(isNaN(%s), 0)) > 0, nan, maxOrNull(%[1]s))", x)
}

// SumFloat is a compensated sum, but for infinities, which that turns into NaN.
func SumFloat(x string) string {
	return fmt.Sprintf("if(isFinite(sum(%s)), sumKahanOrNull(%[1]s), sum(%[1]s))", x)
}
