package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
	"github.com/glimpse/glimpse/query/internal/advise"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/query/internal/workload"
)

// AdviceRequest asks which samples a table should have.
type AdviceRequest struct {
	Table string
	// Statements are the workload; nil stands for the store's log. Those of other tables are passed over.
	Statements  []string
	BudgetBytes int64
	// Churn is the most families to add and drop together. Negative is no limit.
	Churn int
	// Fixed are column sets to have in any case, each a comma-separated list.
	Fixed []string
	// Prune leaves out every family, key and lookup that serves no query, but for those of Fixed
	// and those that the table has among FixedKeys and FixedLookups, which are as in builder.Options.
	Prune                   bool
	FixedKeys, FixedLookups []string
	// Timeless proposes no time column, and KeepOrder only one by which the rows are mostly in order already.
	Timeless, KeepOrder bool
}

// Advice is a choice of samples. All its sizes and rows are predictions.
type Advice struct {
	// ColumnSets, Keys and Lookups are the choice, for builder.Options.
	ColumnSets []string        `json:"column_sets"`
	Keys       []string        `json:"keys"`
	Lookups    []string        `json:"lookups"`
	Families   []AdvisedFamily `json:"families"`
	Queries    []AdvisedQuery  `json:"queries"`
	// Time is a column to give builder.Options as its Time, or "". Its day is one of the ColumnSets.
	Time string `json:"time,omitempty"`
	// Awaited names tables that the store lacks, for want of which some statements were passed over.
	Awaited []string `json:"awaited,omitempty"`
	// Notes name the other statements that were passed over, and say why.
	Notes []string `json:"notes,omitempty"`
}

// AdvisedFamily is a family to "add", "keep" or "drop".
type AdvisedFamily struct {
	Columns []string `json:"columns"`
	Action  string   `json:"action"`
	Strata  int64    `json:"strata"`
	Rows    int64    `json:"rows"`
	Bytes   int64    `json:"bytes"`
}

// AdvisedQuery is an aggregate that was asked for Count times, with the rows that it reads before and after
// the change. It then reads the sample of a Key, or else a Family, or else, where that is nil, the base rows.
type AdvisedQuery struct {
	// SQL is the statement, and Statement its number in the workload. The log has only an outline, and no numbers.
	SQL        string   `json:"sql"`
	Statement  int      `json:"statement,omitempty"`
	Groups     []string `json:"groups"`
	Filters    []string `json:"filters"`
	Count      int64    `json:"count"`
	Family     []string `json:"family"`
	Key        string   `json:"key,omitempty"`
	RowsBefore int64    `json:"rows_before"`
	RowsAfter  int64    `json:"rows_after"`
}

// UnsampledError is the error of Advise for a workload that reads a table, but has no aggregate that its samples could serve.
type UnsampledError struct {
	Table string
	// Awaited and Notes are as in Advice.
	Awaited, Notes []string
}

func (e *UnsampledError) Error() string {
	text := "the workload has no aggregate query that samples table " + strings.Join(append([]string{e.Table}, e.Notes...), "; ")
	if len(e.Awaited) > 0 {
		text += "; the store has no table " + strings.Join(e.Awaited, " or ")
	}
	return text
}

// Advise chooses the samples under which a workload reads fewest rows. It changes nothing.
func (db *DB) Advise(ctx context.Context, request AdviceRequest) (*Advice, error) {
	snapshot, err := db.latest(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Release()
	table := snapshot.Table(request.Table)
	if table == nil || table.Rows() == 0 {
		return nil, fmt.Errorf("table %s has no rows to choose column sets by", request.Table)
	}
	profile, err := advise.NewProfile(ctx, snapshot, table)
	if err != nil {
		return nil, err
	}
	w := &workloadFile{db: db, snapshot: snapshot, table: table, profile: profile}
	if request.Statements == nil {
		w.entries, err = workload.Read(ctx, db.store)
		w.entries = slices.DeleteFunc(w.entries, func(e workload.Entry) bool { return !concerns(e, table) })
	} else {
		err = w.read(ctx, request.Statements)
	}
	var found *advise.Advice
	if err == nil && len(w.entries) > 0 {
		found, err = profile.Advise(ctx, w.entries, request.limits())
	}
	unsampled := &UnsampledError{table.Name, w.awaited, w.notes}
	switch {
	case err != nil:
		return nil, err
	case found == nil && request.Statements == nil:
		return nil, fmt.Errorf("%s has logged no aggregate query of table %s that fits its columns: run some, or give them with --workload FILE", db.store, table.Name)
	case found == nil && w.named:
		return nil, unsampled
	case found == nil:
		return nil, errors.New(unsampled.Error())
	}
	advice := newAdvice(table.Table, found)
	advice.Awaited, advice.Notes = w.awaited, w.notes
	return advice, nil
}

func (r AdviceRequest) limits() advise.Limits {
	limits := advise.Limits{BudgetBytes: r.BudgetBytes, Churn: r.Churn, Fixed: r.Fixed, FixedKeys: r.FixedKeys, Prune: r.Prune, Timeless: r.Timeless, KeepOrder: r.KeepOrder}
	if r.Churn < 0 {
		limits.Churn = math.MaxInt
	}
	for _, text := range r.FixedLookups {
		if l, err := sql.ParseLookup(text); err == nil {
			limits.FixedLookups = append(limits.FixedLookups, l.Name)
		}
	}
	for _, name := range sql.DottedNames(strings.Join(r.Fixed, ", ")) {
		limits.FixedLookups = append(limits.FixedLookups, name.Table)
	}
	return limits
}

func newAdvice(table *catalog.Table, found *advise.Advice) *Advice {
	advice := &Advice{ColumnSets: []string{}, Keys: append([]string{}, found.Keys...), Lookups: []string{}, Time: found.Time}
	for _, l := range found.Lookups {
		advice.Lookups = append(advice.Lookups, expression.Written(table, l).String())
	}
	for _, f := range found.Families {
		action := "keep"
		if !f.Built {
			action = "add"
		}
		if !f.Chosen {
			action = "drop"
		} else if len(f.SQL) > 0 {
			advice.ColumnSets = append(advice.ColumnSets, strings.Join(f.SQL, ", "))
		}
		advice.Families = append(advice.Families, AdvisedFamily{f.Names, action, f.Strata, f.Rows, f.Bytes})
	}
	for _, q := range found.Queries {
		own := AdvisedQuery{
			SQL: cmp.Or(strings.TrimSpace(q.SQL), q.Outline()), Statement: q.Statement, Groups: append([]string{}, q.Groups...), Filters: []string{},
			Count: q.Count, Key: q.Key, RowsBefore: q.Before, RowsAfter: q.After,
		}
		for _, filter := range q.Filters {
			own.Filters = append(own.Filters, filter.Member)
		}
		if q.Key == "" && !q.Scans {
			own.Family = found.Families[q.Family].Names
		}
		advice.Queries = append(advice.Queries, own)
	}
	return advice
}
