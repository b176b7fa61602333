package clickhouse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// ErrExportChanged means that a table does not come from the export that its
// record describes: another export has replaced it, or one stopped part way.
var ErrExportChanged = errors.New("the exported tables come from different exports; run glimpse export again if none is running")

const guardPrefix = "_export_"

// Export is the record that an export leaves beside its tables.
type Export struct {
	// ID is the same for exports of the same rows.
	ID string `json:"id"`
	// Segments has the ID of each segment of the table.
	Segments []string `json:"segments"`
	// Families names the table of each column set, or "" for one left out.
	Families []string `json:"families"`
	// Buckets is how many each family has at most, or 0 for all.
	Buckets int `json:"buckets"`
	// Outliers names the table with the outlier lists.
	Outliers string `json:"outliers"`
}

// ExportTable names the table whose one value, in the column record, is an Export as JSON.
func ExportTable(table string) string { return table + "__export" }

// Guard returns a condition that is true in every row of the export's tables.
// It names a column that no other export has, so a statement that includes it
// fails with ErrExportChanged sooner than read another export's rows.
func (e *Export) Guard() string { return QuoteName(guardPrefix + e.ID) }

// ReadExport returns the record of a table in the address's database.
func (c *Client) ReadExport(ctx context.Context, table string) (*Export, error) {
	rows, err := c.QueryAll(ctx, "SELECT record FROM "+c.Qualify(ExportTable(table)))
	if err != nil {
		return nil, fmt.Errorf("cannot find an export of table %s, which glimpse export makes: %w", table, err)
	}
	e := new(Export)
	if rows[0].Len() != 1 || json.Unmarshal([]byte(rows[0].Value(0).Text), e) != nil {
		return nil, fmt.Errorf("%s is not the record of an export", c.Qualify(ExportTable(table)))
	}
	return e, nil
}
