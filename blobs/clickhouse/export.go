package clickhouse

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// ErrExportChanged means that a table does not come from the export that its
// record describes: another export has replaced it, or one stopped part way.
var ErrExportChanged = errors.New("the exported tables come from different exports; run glimpse export again if none is running")

const guardPrefix = "_export_"

// Export is the record that an export leaves beside its tables. It holds all
// that planning a query needs.
type Export struct {
	// ID is the same for exports of the same rows.
	ID string `json:"id"`
	// Table is the catalog's description of the table, as JSON.
	Table json.RawMessage `json:"table"`
	// Families names the table of each column set, or "" for one left out.
	Families []string `json:"families"`
	// Outliers names the table with the outlier lists.
	Outliers string `json:"outliers"`
	// Files holds the bytes of each family's Strata file, by its name in Table.
	Files map[string][]byte `json:"-"`
}

// ExportTable names the table with the record. It has the String columns name
// and data: Export as JSON under the empty name, and then a row for each file.
func ExportTable(table string) string { return table + "__export" }

// Guard returns a condition that is true in every row of the export's tables.
// It names a column that no other export has, so a statement that includes it
// fails with ErrExportChanged sooner than read another export's rows.
func (e *Export) Guard() string { return QuoteName(guardPrefix + e.ID) }

// ReadExport returns the record of a table, named in any letter case, in the
// address's database.
func (c *Client) ReadExport(ctx context.Context, table string) (*Export, error) {
	database := c.address.Database
	found, err := c.QueryAll(ctx, "SELECT name FROM system.tables WHERE database = "+QuoteText(database)+" ORDER BY name")
	if err != nil {
		return nil, err
	}
	record := ""
	for row := range found[0].Len() {
		name := found[0].Value(row).Text
		if name == ExportTable(table) || record == "" && strings.EqualFold(name, ExportTable(table)) {
			record = name
		}
	}
	if record == "" {
		return nil, fmt.Errorf("%s has no export of the table %q: run glimpse export first", c.address, table)
	}
	rows, err := c.QueryAll(ctx, "SELECT name, data FROM "+QuoteName(database, record))
	if err != nil {
		return nil, err
	}
	e := &Export{Files: map[string][]byte{}}
	for row := range rows[0].Len() {
		e.Files[rows[0].Value(row).Text] = []byte(rows[1].Value(row).Text)
	}
	if err := json.Unmarshal(e.Files[""], e); err != nil {
		return nil, fmt.Errorf("%s in %s is not the record of an export: %w", QuoteName(record), c.address, err)
	}
	delete(e.Files, "")
	return e, nil
}
