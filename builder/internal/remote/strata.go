package remote

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/tally"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// stratumHash names a column of Strata's result by which Lowest knows a stratum.
const stratumHash = "hash"

const microsPerDay = 86_400_000_000

var (
	truncation = regexp.MustCompile(`(?s)^date_trunc\('(\w+)', (.+)\)$`)
	unitMicros = map[string]int64{"second": 1e6, "minute": 60e6, "hour": 3600e6, "day": microsPerDay, "week": 7 * microsPerDay}
	// The first month of the period that holds the date %[1]s.
	firstMonths = map[string]string{"month": "toMonth(%[1]s)", "quarter": "3 * toQuarter(%[1]s) - 2", "year": "1"}
)

// Untranslatable returns a member of a column set that the server cannot
// compute, or "" where there is none.
func Untranslatable(sets [][]string, fields []column.Field) string {
	for _, set := range sets {
		for _, text := range set {
			if member(text, fields) == "" {
				return text
			}
		}
	}
	return ""
}

// member returns the SQL of a column or of a date_trunc of one, and otherwise "".
func member(text string, fields []column.Field) string {
	if col := column.Find(fields, text); col >= 0 {
		if fields[col].Type == column.Float {
			// ClickHouse groups floats by their bits, which differ for -0 and among NaNs.
			return fmt.Sprintf("multiIf(%[1]s = 0, 0., isNaN(%[1]s), nan, %[1]s)", alias(col))
		}
		return alias(col)
	}
	call := truncation.FindStringSubmatch(text)
	if call == nil {
		return ""
	}
	whole, errWhole := expression.Compile(text, fields)
	argument, errArgument := expression.Compile(call[2], fields)
	if errWhole != nil || errArgument != nil || column.Find(fields, argument.String()) < 0 {
		return ""
	}
	return truncate(strings.ToLower(call[1]), alias(argument.Columns()[0]), argument.Type(), whole.Type())
}

// truncate works on microseconds: ClickHouse's own date_trunc wraps before 1970.
func truncate(unit, value string, from, to column.Type) string {
	micros := "toUnixTimestamp64Micro(" + value + ")"
	if from == column.Date {
		micros = fmt.Sprintf("(toInt64(toInt32(%s)) * %d)", value, microsPerDay)
	}
	floor := func(step int64) string {
		const monday = 4 * microsPerDay // 1970-01-05
		return fmt.Sprintf("(%s - toInt64(positiveModulo(%[1]s - %d, %d)))", micros, monday, step)
	}
	date := func(micros string) string {
		return fmt.Sprintf("(toDate32('1970-01-01') + toInt32(intDiv(%s, %d)))", micros, microsPerDay)
	}
	var start string
	switch {
	case from != column.Date && from != column.Timestamp:
		return ""
	case unitMicros[unit] != 0:
		start = floor(unitMicros[unit])
	case firstMonths[unit] != "":
		start = fmt.Sprintf("(toInt64(toInt32(makeDate32(toYear(%[1]s), "+firstMonths[unit]+", 1))) * %[2]d)", date(floor(microsPerDay)), microsPerDay)
	default:
		return ""
	}
	if to == column.Date {
		return date(start)
	}
	return "fromUnixTimestamp64Micro(" + start + ", 'UTC')"
}

func (r *Rows) members(set []string) []string {
	members := make([]string, len(set))
	for m, text := range set {
		members[m] = member(text, r.fields)
	}
	return members
}

// Strata returns a column set's strata with their sizes and statistics, in no
// order, or any limit+1 of them where there are more than limit.
func (r *Rows) Strata(ctx context.Context, set []string, limit int) (tally.File, error) {
	var names, terms []string
	add := func(name, term string) {
		names, terms = append(names, name), append(terms, fmt.Sprintf("%s AS %sfigure%d", term, aliasPrefix, len(terms)))
	}
	members, grouping := r.members(set), ""
	for m, member := range members {
		add(catalog.StratumKey(m), member)
	}
	if len(members) > 0 {
		grouping = " GROUP BY " + strings.Join(members, ", ")
	}
	add(stratumHash, "toInt64("+hash(members)+")")
	add(catalog.StratumSize, "count()")
	for col, field := range r.fields {
		for _, s := range statistics(field.Type) {
			add(s.statistic.Of(field.Name), strings.ReplaceAll(s.term, "$", alias(col)))
		}
	}
	columns, err := r.table.QueryAll(ctx, fmt.Sprintf("%s SELECT %s %s%s LIMIT %d", r.with(), strings.Join(terms, ", "), r.from(), grouping, limit+1))
	if err != nil {
		return nil, err
	}
	file := tally.File{}
	for i, name := range names {
		file[name] = columns[i]
	}
	var rows int64
	for _, size := range file[catalog.StratumSize].Ints {
		rows += size
	}
	if columns[0].Len() <= limit && rows != r.Count {
		return nil, ErrChanged
	}
	return file, nil
}

type statisticTerm struct {
	statistic catalog.Statistic
	term      string // $ stands for the column
}

func statistics(t column.Type) []statisticTerm {
	terms := []statisticTerm{{catalog.Count, "count($)"}}
	switch t {
	case column.Float:
		// NaN is above every number, whereas min and max treat it by their whim.
		// A compensated sum turns an infinity into NaN.
		return append(terms,
			statisticTerm{catalog.Min, "ifNull(minIfOrNull($, NOT isNaN($)), nan)"},
			statisticTerm{catalog.Max, "if(countIf(isNaN($)) > 0, nan, max($))"},
			statisticTerm{catalog.SumHigh, "if(isFinite(sum($)), sumKahan($), sum($))"},
			statisticTerm{catalog.SumLow, "0."})
	case column.Int:
		terms = append(terms,
			statisticTerm{catalog.SumHigh, "toInt64(bitShiftRight(sum(toInt128($)), 64))"},
			statisticTerm{catalog.SumLow, "toInt64(sum(toInt128($)))"})
		fallthrough
	case column.Date, column.Timestamp:
		terms = append(terms, statisticTerm{catalog.Min, "min($)"}, statisticTerm{catalog.Max, "max($)"})
	}
	return terms
}
