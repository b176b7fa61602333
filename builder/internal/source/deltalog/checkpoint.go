package deltalog

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/parquetfile"
)

// checkpointColumns puts the value of each column that matters into an action.
var checkpointColumns = map[string]func(*action, column.Value) error{
	"add.path":                       func(a *action, v column.Value) error { a.Add.Path = v.Text; return nil },
	"add.partitionValues":            func(a *action, v column.Value) error { return json.Unmarshal([]byte(v.Text), &a.Add.PartitionValues) },
	"add.deletionVector.storageType": func(a *action, v column.Value) error { a.Add.DeletionVector.StorageType = v.Text; return nil },
	"sidecar.path":                   func(a *action, v column.Value) error { a.Sidecar.Path = v.Text; return nil },
	"metaData.schemaString":          func(a *action, v column.Value) error { a.Metadata.Schema = v.Text; return nil },
	"metaData.format.provider":       func(a *action, v column.Value) error { a.Metadata.Format.Provider = v.Text; return nil },
	"metaData.partitionColumns": func(a *action, v column.Value) error {
		return json.Unmarshal([]byte(v.Text), &a.Metadata.PartitionColumns)
	},
	"metaData.configuration": func(a *action, v column.Value) error {
		return json.Unmarshal([]byte(v.Text), &a.Metadata.Configuration)
	},
	"protocol.minReaderVersion": func(a *action, v column.Value) error { a.Protocol.Version = v.Int; return nil },
	"protocol.readerFeatures":   func(a *action, v column.Value) error { return json.Unmarshal([]byte(v.Text), &a.Protocol.Features) },
}

// eachRow visits the actions of a checkpoint in Parquet.
func eachRow(ctx context.Context, content Content, visit func(*action)) error {
	file, err := parquetfile.Open(content, content.Size(), parquetfile.Options{ReadAhead: 1 << 20})
	if err != nil {
		return err
	}
	var columns []parquetfile.Column
	for _, c := range file.Columns {
		if checkpointColumns[c.Name] != nil && c.Type != 0 {
			columns = append(columns, c)
		}
	}
	cursors, vectors := make([]parquetfile.Cursor, len(columns)), make([]column.Vector, len(columns))
	for _, group := range file.Groups {
		for i, c := range columns {
			cursors[i].Open(group, c, false)
		}
		for left := group.Rows; left > 0 && ctx.Err() == nil; {
			rows := int(min(left, 4096))
			for i := range cursors {
				ready, err := cursors[i].Fill(int(min(left, 4096)), math.MaxInt32)
				if err != nil {
					return err
				}
				rows = min(rows, ready)
			}
			actions := make([]action, rows)
			for i, c := range columns {
				cursors[i].Take(rows, &vectors[i])
				for row := range actions {
					if value := vectors[i].Value(row); !value.Null {
						value.Text = strings.Clone(value.Text) // so that the page is not kept
						if err := checkpointColumns[c.Name](&actions[row], value); err != nil {
							return fmt.Errorf("column %q: %w", c.Name, err)
						}
					}
				}
			}
			for row := range actions {
				visit(&actions[row])
			}
			left -= int64(rows)
		}
	}
	return ctx.Err()
}
