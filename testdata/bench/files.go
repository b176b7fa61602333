// Package bench holds the SQL of the benchmark, for cmd/internal/bench.
package bench

import _ "embed"

var (
	// Events and Orders are DuckDB scripts that generate tables of getvariable('n') rows.
	//go:embed events.sql
	Events string
	//go:embed orders.sql
	Orders string

	// These have one query a line: Joins over Orders, and the others over Events.
	//go:embed dashboard.sql
	Dashboard string
	//go:embed queries.sql
	Queries string
	//go:embed joins.sql
	Joins string
)
