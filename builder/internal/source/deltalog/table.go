package deltalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// Table is one version of a Delta table.
type Table struct {
	// Columns has the type 0 for a struct.
	Columns          []column.Field
	PartitionColumns []string
	Files            []File
}

// File is a live data file.
type File struct {
	Name      string   // within the table's folder
	Partition []string // a value for each partition column; empty for NULL
}

type metadata struct {
	Schema           string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
	Format           struct {
		Provider string `json:"provider"`
	} `json:"format"`
}

type protocol struct {
	Version  int64    `json:"minReaderVersion"`
	Features []string `json:"readerFeatures"`
}

// knownFeatures are the reader features that can be read. The first two can only while the table makes no use of them.
var knownFeatures = []string{"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck"}

func unreadable(feature string) error {
	return fmt.Errorf("it uses %s, which cannot be read; export it to Parquet first", feature)
}

func (r *replay) check() error {
	if r.protocol.Version == 0 || r.metadata.Schema == "" {
		return errors.New("its log lacks the protocol or the metaData action")
	}
	for _, feature := range r.protocol.Features {
		if !slices.Contains(knownFeatures, feature) {
			return unreadable(fmt.Sprintf("the feature %q", feature))
		}
	}
	switch mapping, provider := r.metadata.Configuration["delta.columnMapping.mode"], r.metadata.Format.Provider; {
	case r.protocol.Version > 3:
		return unreadable(fmt.Sprintf("reader version %d", r.protocol.Version))
	case mapping != "" && !strings.EqualFold(mapping, "none"):
		return unreadable("column mapping (columnMapping)")
	case provider != "" && !strings.EqualFold(provider, "parquet"):
		return unreadable(fmt.Sprintf("the file format %q", provider))
	}
	return nil
}

func (r *replay) table() (*Table, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	var schema struct {
		Fields []struct {
			Name string          `json:"name"`
			Type json.RawMessage `json:"type"`
		} `json:"fields"`
	}
	if err := json.Unmarshal([]byte(r.metadata.Schema), &schema); err != nil {
		return nil, fmt.Errorf("its schema: %w", err)
	}
	t := &Table{PartitionColumns: r.metadata.PartitionColumns}
	for _, field := range schema.Fields {
		t.Columns = append(t.Columns, column.Field{Name: field.Name, Type: typeOf(field.Type)})
	}
	for _, name := range slices.Sorted(maps.Keys(r.live)) {
		added := r.live[name]
		if _, inside := r.resolve(parsePath(added.Path)); !inside {
			return nil, unreadable(fmt.Sprintf("a file outside its folder (%q), as a shallow clone does", added.Path))
		}
		if added.DeletionVector.StorageType != "" {
			return nil, errors.New("it has deletion vectors (deletionVectors), which cannot be read; apply them with REORG TABLE … APPLY (PURGE), or export it to Parquet first")
		}
		file := File{Name: name}
		for _, column := range t.PartitionColumns {
			file.Partition = append(file.Partition, added.PartitionValues[column])
		}
		t.Files = append(t.Files, file)
	}
	return t, nil
}

// typeOf returns the type that the Parquet files give a column of the schema.
func typeOf(declared json.RawMessage) column.Type {
	var name string
	if json.Unmarshal(declared, &name) != nil {
		var nested struct{ Type string }
		if json.Unmarshal(declared, &nested) != nil || nested.Type == "struct" {
			return 0
		}
	}
	switch name {
	case "byte", "short", "long":
		return column.Int
	case "timestamp_ntz":
		return column.Timestamp
	}
	var precision, scale int
	if _, err := fmt.Sscanf(name, "decimal(%d,%d)", &precision, &scale); err == nil && scale > 0 {
		return column.Decimal(min(scale, column.MaxScale))
	} else if err == nil {
		return column.Int
	}
	if t, err := column.ParseType(name); err == nil {
		return t
	}
	return column.String
}
