package query

import (
	"context"
	"errors"

	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

func (db *DB) analyze(context.Context, *scan.Snapshot, *sql.Analyze) (*Result, error) {
	return nil, errors.New("ANALYZE TABLE is not supported")
}
