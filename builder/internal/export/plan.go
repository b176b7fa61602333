// Package export copies a table's samples into ClickHouse tables. Each is loaded
// under a private name, counted, and then exchanged with the one that readers see.
// Only new segments are sent: the servers copy the others from the old table.
package export

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

const (
	strataSuffix = "__strata"
	viewSuffix   = "__bucket"
	// ClickHouse names a file after a table and its database, with three bytes
	// for each that is not a letter, a digit or an underscore.
	maxNameBytes = 213
)

var (
	stratumField = column.Field{Name: "_stratum", Type: column.Int}
	bucketField  = column.Field{Name: "_bucket", Type: column.Int}
	rankField    = column.Field{Name: "_rank", Type: column.Int}
	weightField  = column.Field{Name: "_weight", Type: column.Float}
	sizeField    = column.Field{Name: "_size", Type: column.Int}
	storedField  = column.Field{Name: "_stored", Type: column.Int}
	segmentField = column.Field{Name: "_segment", Type: column.Int}
	columnField  = column.Field{Name: "_column", Type: column.String}
)

// Options says what to export and where.
type Options struct {
	To       clickhouse.Address
	Families []int // indexes of the table's column sets; nil for all
	Buckets  int   // of each family; 0 for all
	Cluster  string
	Force    bool
}

// Table is one table or view of an export.
type Table struct {
	Name   string
	Rows   int64
	Sent   int64  // the rows that a run has to send
	ViewOf string // the table under a view

	data, added []column.Field // the user's columns, which may be NULL, and the export's
	order       []column.Field
	parts       []part
	produce     func(ctx context.Context, part int, emit emitter) error
}

func (t *Table) add(p part) { t.parts, t.Rows = append(t.parts, p), t.Rows+p.Rows }

// digest is a short name for some values.
func digest(values ...any) string {
	return fmt.Sprintf("%016x", xxh3.HashString(fmt.Sprint(values...)))
}

// emitter takes rows that are valid only during the call.
type emitter func([]*column.Vector) error

func (t *Table) fields() []column.Field { return slices.Concat(t.data, t.added) }

// Plan is an export that has not yet touched the server.
type Plan struct {
	Tables []*Table // the record last, so that it never tells of rows still to come
	Notes  []string

	options Options
	store   blobs.Store
	table   *catalog.Table
	columns []column.Field // the table's, in their exported types
	record  clickhouse.Export
}

func (p *Plan) note(text string) {
	if !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
}

// NewPlan reads a table's strata and settles the names and columns of its export.
func NewPlan(ctx context.Context, store blobs.Store, table *catalog.Table, o Options) (*Plan, error) {
	p := &Plan{options: o, store: store, table: table}
	p.record = clickhouse.Export{Families: make([]string, len(table.ColumnSets)), Buckets: o.Buckets, Outliers: table.Name + "__outliers"}
	for _, segment := range table.Segments {
		p.record.Segments = append(p.record.Segments, segment.ID)
	}
	p.record.ID = digest(p.record.Segments, o.Buckets)
	if err := p.findColumns(ctx); err != nil {
		return nil, err
	}
	for f, name := range p.familyNames() {
		if o.Families != nil && !slices.Contains(o.Families, f) {
			continue
		}
		samples, err := p.readSamples(ctx, f)
		if err != nil {
			return nil, err
		}
		strata, err := p.strataTable(name+strataSuffix, table.ColumnSets[f], samples)
		if err != nil {
			return nil, err
		}
		p.record.Families[f] = name
		p.Tables = append(p.Tables, p.familyTable(name, samples), strata, &Table{Name: name + viewSuffix, ViewOf: name})
	}
	p.Tables = append(p.Tables, p.outlierTable(), p.recordTable())
	return p, p.checkNames()
}

// familyNames numbers a family whose name, or that of its strata or view, is taken.
func (p *Plan) familyNames() []string {
	taken := map[string]bool{p.record.Outliers: true, clickhouse.ExportTable(p.table.Name): true}
	names := make([]string, len(p.table.ColumnSets))
	for f, set := range p.table.ColumnSets {
		var words []string
		for _, member := range set {
			if column.Find(p.table.Columns, member) >= 0 {
				words = append(words, member)
			} else {
				words = append(words, strings.FieldsFunc(member, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })...)
			}
		}
		plain := p.table.Name + "__" + cmp.Or(strings.Join(words, "_"), "uniform")
		name := plain
		for n := 2; taken[name] || taken[name+strataSuffix] || taken[name+viewSuffix]; n++ {
			name = plain + "_" + strconv.Itoa(n)
		}
		if name != plain {
			p.note(fmt.Sprintf("the family on (%s) is named %q, since %q is taken", strings.Join(set, ", "), name, plain))
		}
		taken[name], taken[name+strataSuffix], taken[name+viewSuffix] = true, true, true
		names[f] = name
	}
	return names
}

func (p *Plan) checkNames() error {
	for _, table := range p.Tables {
		for _, field := range table.data {
			if strings.HasPrefix(field.Name, clickhouse.AliasPrefix) || slices.ContainsFunc(table.added, func(added column.Field) bool { return added.Name == field.Name }) {
				return fmt.Errorf("the export reserves the name %q, and table %q has such a column: rename it in the source and build again", field.Name, p.table.Name)
			}
		}
		length := 0
		for _, b := range []byte(p.options.To.Database + table.Name) {
			length++
			if b != '_' && (b > unicode.MaxASCII || !unicode.IsLetter(rune(b)) && !unicode.IsDigit(rune(b))) {
				length += 2
			}
		}
		if length > maxNameBytes {
			return fmt.Errorf("the name %q is too long for ClickHouse: give the table or its columns shorter names", table.Name)
		}
	}
	return nil
}

func (p *Plan) recordTable() *Table {
	text, _ := json.Marshal(p.record) // strings and numbers always marshal
	record, fields := &column.Vector{Type: column.String}, []column.Field{{Name: "record", Type: column.String}}
	record.Append(column.Value{Text: string(text)})
	return &Table{
		Name: clickhouse.ExportTable(p.table.Name), Rows: 1, added: fields, order: fields, parts: []part{{Key: digest(string(text)), Rows: 1}},
		produce: func(_ context.Context, _ int, emit emitter) error { return emit([]*column.Vector{record}) },
	}
}
