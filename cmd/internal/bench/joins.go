package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/glimpse/glimpse/query"
	files "github.com/glimpse/glimpse/testdata/bench"
)

// orderTables are those of orders.sql, with the flags of their builds.
var orderTables = []struct{ name, flags string }{
	{"stores", "--dimension"},
	{"products", "--dimension"},
	{"customers", "--dimension"},
	{"items", "--strata products.category --strata store_id --lookup stores --lookup products --budget 50%"},
	{"sales", "--strata category --budget 50%"},
	{"orders", "--strata customer_id --budget 100%"},
	{"reviews", "--strata product_id --budget 100%"},
}

// joinCases are the queries of joins.sql, in its order, with the settings of --join to try.
var joinCases = []struct {
	name    string
	methods []string
}{
	{"Star by product", []string{"auto"}},
	{"The same, pre-joined", []string{"auto"}},
	{"Star by store", []string{"auto"}},
	{"The same, pre-joined", []string{"auto"}},
	{"Chain of three", []string{"auto"}},
	{"Many-to-many", []string{"auto", "synopsis", "stratified", "wander", "ripple"}},
	{"Many-to-many chain", []string{"auto", "wander"}},
}

func (b *bench) orders(ctx context.Context, items int64) (database, store string, err error) {
	if database, err = b.generate(ctx, "orders", files.Orders, items); err != nil {
		return "", "", err
	}
	name := fmt.Sprintf("orders-%d", items)
	store = filepath.Join(b.cache, name+".store")
	return database, store, b.update(store, func() error {
		for _, table := range orderTables {
			source, err := b.export(ctx, database, "FROM "+table.name, name+"-"+table.name+".parquet", asParquet)
			if err != nil {
				return err
			}
			if _, err := b.build(ctx, store, table.name, source, strings.Fields(table.flags)...); err != nil {
				return err
			}
		}
		return nil
	})
}

func (b *bench) joins(ctx context.Context) error {
	items := b.rows * 3 / 10
	database, store, err := b.orders(ctx, items)
	if err != nil {
		return err
	}
	queries := queriesOf(files.Joins)
	duck, err := b.timeDuckDB(ctx, database, "", queries...)
	if err != nil {
		return err
	}
	t := b.table("Joins at 5%/95%, "+count(items)+" order items", "Query", "`--join`", "Method used", "Source", "Rows read", "Worst error", "Cells in bound",
		"Cells unmet", "First run", "glimpse", "DuckDB exact")
	var times []time.Duration
	for i, c := range joinCases {
		truth, err := b.answer(ctx, database, queries[i])
		if err != nil {
			return err
		}
		for _, method := range c.methods {
			options := query.Options{Join: method}
			if method != "auto" {
				options.Fallback = query.FallbackBest // or the row might time the exact join instead
			}
			db, err := open(ctx, store, options)
			if err != nil {
				return err
			}
			took, s, err := b.timeQuery(ctx, db, bounded(queries[i], usualBound))
			db.Close()
			if err != nil {
				return err
			}
			plan, a := s.last().Plan, compare(truth, s.last())
			t.row(c.name, method, cmp.Or(plan.Join, "none"), plan.Source, count(plan.RowsRead), a.worst(), outOf(a.within(usualBound), len(a.errors)),
				count(unmetCells(s.last())), duration(s.results[0].Elapsed), duration(took), beside(duck[i], took))
			times = append(times, took)
		}
	}
	_, err = fmt.Fprintf(b.out, "\nThe stars take %s and %s the time of the pre-joined table.\n", ratio(times[0], times[1]), ratio(times[2], times[3]))
	return err
}

func unmetCells(result *query.Result) (cells int64) {
	for _, cell := range slices.Concat(result.Rows...) {
		if cell.Status == query.Unmet {
			cells++
		}
	}
	return cells
}
