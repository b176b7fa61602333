package remote

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/tally"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// stratumHash names a column of Strata's result by which Lowest knows a stratum.
const stratumHash = "hash"

// statisticsColumns keeps a statement within max_query_size, even as the shards
// get it, with every alias written out.
const statisticsColumns = 50

var truncation = regexp.MustCompile(`(?s)^date_trunc\('(\w+)', (.+)\)$`)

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
			return clickhouse.CanonicalFloat(alias(col))
		}
		return alias(col)
	}
	call := truncation.FindStringSubmatch(text)
	if call == nil {
		return ""
	}
	argument, err := expression.Compile(call[2], fields)
	if err != nil || column.Find(fields, argument.String()) < 0 {
		return ""
	}
	micros := clickhouse.AsNumber(alias(argument.Columns()[0]), argument.Type())
	if argument.Type() == column.Date {
		micros = fmt.Sprintf("(%s * %d)", micros, clickhouse.MicrosPerDay)
	} else if argument.Type() != column.Timestamp {
		return ""
	}
	if start, known := clickhouse.Truncate(strings.ToLower(call[1]), micros); known {
		return clickhouse.FromNumber(start, column.Timestamp)
	}
	return ""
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
	file := tally.File{}
	for first := 0; first < len(r.fields); first += statisticsColumns {
		part, err := r.someStatistics(ctx, set, limit, first, min(first+statisticsColumns, len(r.fields)))
		if err != nil {
			return nil, err
		}
		for _, name := range []string{stratumHash, catalog.StratumSize} {
			if first > 0 && !slices.Equal(file[name].Ints, part[name].Ints) {
				return nil, ErrChanged
			}
		}
		maps.Copy(file, part)
	}
	var rows int64
	for _, size := range file[catalog.StratumSize].Ints {
		rows += size
	}
	if file[stratumHash].Len() <= limit && rows != r.Count {
		return nil, ErrChanged
	}
	return file, nil
}

// someStatistics is Strata for a range of the columns, in the order of the strata's hashes.
func (r *Rows) someStatistics(ctx context.Context, set []string, limit, first, beyond int) (tally.File, error) {
	var names, terms []string
	add := func(name, term string) {
		names, terms = append(names, name), append(terms, fmt.Sprintf("%s AS %sfigure%d", term, aliasPrefix, len(terms)))
	}
	members, grouping := r.members(set), ""
	add(stratumHash, "toInt64("+hash(members)+")")
	for m, member := range members {
		names, terms = append(names, catalog.StratumKey(m)), append(terms, member) // the old analyzer loses a key under a second alias
	}
	if len(members) > 0 {
		grouping = " GROUP BY " + strings.Join(members, ", ") + " ORDER BY " + aliasPrefix + "figure0"
	}
	add(catalog.StratumSize, "count()")
	for col := first; col < beyond; col++ {
		for _, s := range statistics(r.fields[col].Type) {
			add(s.statistic.Of(r.fields[col].Name), strings.ReplaceAll(s.term, "$", alias(col)))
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
	return file, nil
}

type statisticTerm struct {
	statistic catalog.Statistic
	term      string // $ stands for the column
}

func statistics(t column.Type) []statisticTerm {
	terms := []statisticTerm{{catalog.Count, "count($)"}}
	if t == column.Float {
		return append(terms,
			statisticTerm{catalog.Min, clickhouse.MinFloat("$")},
			statisticTerm{catalog.Max, clickhouse.MaxFloat("$")},
			statisticTerm{catalog.SumHigh, clickhouse.SumFloat("$")},
			statisticTerm{catalog.SumLow, "0."})
	}
	if t == column.String {
		return append(terms, statisticTerm{catalog.Longest, "toInt64(ifNull(max(length($)), 0))"})
	}
	if t.Numeric() {
		sum := "sum(toInt128(" + clickhouse.AsNumber("$", t) + "))"
		terms = append(terms, statisticTerm{catalog.SumHigh, "toInt64(bitShiftRight(" + sum + ", 64))"}, statisticTerm{catalog.SumLow, "toInt64(" + sum + ")"})
	}
	if t.Numeric() || t == column.Date || t == column.Timestamp {
		terms = append(terms, statisticTerm{catalog.Min, "min($)"}, statisticTerm{catalog.Max, "max($)"})
	}
	return terms
}
