package query

import (
	"fmt"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/pushdown"
)

// openEngine returns a client that has not yet connected, or nil for no address.
func openEngine(location string) (*clickhouse.Client, error) {
	if location == "" {
		return nil, nil
	}
	address, err := clickhouse.ParseAddress(location)
	if err != nil {
		return nil, err
	}
	if address.Table != "" {
		return nil, fmt.Errorf("the engine %s names a table: give only the database of the export", address)
	}
	return clickhouse.NewClient(address), nil
}

// reportEngine adds to a result, which may be nil, what the engine did for it.
func reportEngine(exported *pushdown.Exported, result *Result) {
	if result == nil {
		return
	}
	if exported.Missed {
		result.Notes = append(result.Notes, "some buckets were not exported, and were read from the store")
	}
	for i := 0; result.Explanation != nil && i < len(exported.Sent); i++ {
		for line := range strings.SplitSeq("Sent to ClickHouse:\n  "+strings.ReplaceAll(exported.Sent[i], "\n", "\n  "), "\n") {
			result.Explanation = append(result.Explanation, line)
			result.Rows = append(result.Rows, []Cell{exactCell(column.Value{Type: column.String, Text: line})})
		}
	}
}
