package query

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/query/internal/bind"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Statement is SQL that has been checked against the store, and not run. Many
// goroutines may run it at once; each run sees the store and the clock anew.
type Statement struct {
	SQL string
	// Parameters has the type of $1, $2 and so on: that of what each meets, or else string.
	Parameters []column.Type
	// Columns are those of its results. Only an integer sum that outgrows 64 bits, or
	// a parameter of another type, can give a result's column another type.
	Columns []Column

	db *DB
}

// Prepare finds the types of a statement's parameters and columns. It reads no rows.
func (db *DB) Prepare(ctx context.Context, statement string) (_ *Statement, err error) {
	defer parallel.Recover(&err)
	parsed, err := sql.Parse(statement)
	if err != nil {
		return nil, located(err, statement)
	}
	manifest, err := db.Manifest(ctx)
	if err != nil {
		return nil, err
	}
	prepared := &Statement{SQL: statement, db: db}
	if parsed.Analyze != nil {
		prepared.Columns = statisticsResult(nil).Columns
		return prepared, nil
	}
	bound, parameters, err := bind.Describe(parsed, db.catalog(manifest))
	if err != nil {
		return nil, located(err, statement)
	}
	if prepared.Parameters, prepared.Columns = parameters, columnsOf(bound); parsed.Explain {
		prepared.Columns = slices.Clone(planColumns)
	}
	return prepared, nil
}

// Query answers the statement with a value for each parameter. For other settings, and to stream the rows, give its SQL to DB.Run.
func (s *Statement) Query(ctx context.Context, params ...column.Value) (*Result, error) {
	return s.db.Run(ctx, Request{SQL: s.SQL, Params: params})
}
