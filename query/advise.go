package query

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/query/internal/advise"
	"github.com/glimpse/glimpse/query/internal/workload"
)

// AdviceRequest asks which column sets a table should have.
type AdviceRequest struct {
	Table string
	// Statements are the workload; nil stands for the store's log. Those of other tables are passed over.
	Statements  []string
	BudgetBytes int64
	// Churn is the most families to add and drop together. Negative is no limit.
	Churn int
	// Fixed are column sets to have in any case, each a comma-separated list.
	Fixed []string
}

// Advice is a choice of column sets. All its sizes and rows are predictions.
type Advice struct {
	// ColumnSets is the choice, for builder.Options.
	ColumnSets []string        `json:"column_sets"`
	Families   []AdvisedFamily `json:"families"`
	Queries    []AdvisedQuery  `json:"queries"`
	// Time is a column to give builder.Options as its Time, or "". Its day is one of the ColumnSets.
	Time string `json:"time,omitempty"`
	// Notes name the statements that were passed over, and say why.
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

// AdvisedQuery is Count queries that group and filter alike, with the rows that each
// reads before and after the change, and the Family that it then reads.
type AdvisedQuery struct {
	Groups     []string `json:"groups"`
	Filters    []string `json:"filters"`
	Count      int64    `json:"count"`
	Family     []string `json:"family"`
	RowsBefore int64    `json:"rows_before"`
	RowsAfter  int64    `json:"rows_after"`
}

// Advise chooses the column sets under which a workload reads fewest rows. It changes nothing.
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
	profile, err := advise.NewProfile(ctx, table)
	if err != nil {
		return nil, err
	}
	var entries []workload.Entry
	var notes []string
	if request.Statements == nil {
		entries, err = workload.Read(ctx, db.store)
	} else {
		entries, notes, err = db.shapes(ctx, snapshot, table, profile, request.Statements)
	}
	entries = slices.DeleteFunc(entries, func(e workload.Entry) bool { return !strings.EqualFold(e.Table, table.Name) })
	switch {
	case err != nil:
		return nil, err
	case len(entries) == 0 && request.Statements == nil:
		return nil, fmt.Errorf("%s has logged no aggregate query of table %s: run some, or give them with --workload FILE", db.store, table.Name)
	case len(entries) == 0:
		return nil, fmt.Errorf("the workload has no aggregate query that samples table %s", strings.Join(append([]string{table.Name}, notes...), "; "))
	}
	if request.Churn < 0 {
		request.Churn = math.MaxInt
	}
	found, err := profile.Advise(ctx, entries, advise.Limits{BudgetBytes: request.BudgetBytes, Churn: request.Churn, Fixed: request.Fixed})
	if err != nil {
		return nil, err
	}
	advice := newAdvice(found)
	advice.Notes = notes
	return advice, nil
}

func newAdvice(found *advise.Advice) *Advice {
	advice := &Advice{ColumnSets: []string{}, Time: found.Time}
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
		filters := []string{}
		for _, filter := range q.Filters {
			filters = append(filters, filter.Member)
		}
		advice.Queries = append(advice.Queries, AdvisedQuery{append([]string{}, q.Groups...), filters, q.Count, found.Families[q.Family].Names, q.Before, q.After})
	}
	return advice
}
