// Package bench holds the SQL of the benchmark, for cmd/internal/bench.
package bench

import _ "embed"

var (
	// Events and Orders are DuckDB scripts that generate tables of getvariable('n') rows.
	//go:embed events.sql
	Events string
	//go:embed orders.sql
	Orders string

	// Queries and Joins have one query a line, over Events and Orders.
	//go:embed queries.sql
	Queries string
	//go:embed joins.sql
	Joins string
)
