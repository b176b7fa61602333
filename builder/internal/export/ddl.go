package export

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
)

const markPrefix = "glimpse export "

// mark is the comment of every table that an export makes.
type mark struct {
	Table string `json:"table"`
	// Shards names the table that holds a Distributed table's rows.
	Shards string `json:"shards,omitempty"`
	// Contents is nil for a view, and for the table behind a Distributed one.
	Contents *contents `json:"contents,omitempty"`
}

func (m mark) comment() string {
	text, _ := json.Marshal(m) // strings and numbers always marshal
	return "COMMENT " + clickhouse.QuoteText(markPrefix+string(text))
}

// readMark returns the zero mark for a table that no export made.
func readMark(comment string) (m mark) {
	if text, found := strings.CutPrefix(comment, markPrefix); !found || json.Unmarshal([]byte(text), &m) != nil {
		return mark{}
	}
	return m
}

func (p *Plan) qualify(name string) string { return clickhouse.QuoteName(p.options.To.Database, name) }

func (p *Plan) createDatabase() string {
	return "CREATE DATABASE IF NOT EXISTS " + clickhouse.QuoteName(p.options.To.Database)
}

// DDL returns the statements that make the tables, under their public names.
func (p *Plan) DDL() []string {
	statements := []string{p.createDatabase()}
	for i, t := range p.Tables {
		statements = append(statements, p.create(t, t.Name, p.privateName(p.record.ID, i, shardsKind), nil)...)
	}
	return statements
}

// create returns the statements that make a table under a name. A Distributed
// table comes before the one with its rows, which so never looks abandoned.
func (p *Plan) create(t *Table, name, shards string, held *contents) []string {
	owned := mark{Table: p.table.Name}
	if t.ViewOf != "" {
		// One read of one table, so that the view is as atomic as the table.
		return []string{fmt.Sprintf("CREATE VIEW %s AS (\n    SELECT * EXCEPT (_weight), _size / count() OVER (PARTITION BY _stratum) AS _weight"+
			"\n    FROM %s WHERE _bucket <= {bucket:Int64}\n) %s", p.qualify(name), p.qualify(t.ViewOf), owned.comment())}
	}
	var columns, order []string
	for _, field := range t.data {
		columns = append(columns, fmt.Sprintf("%s Nullable(%s)", clickhouse.QuoteName(field.Name), clickhouse.TypeName(field.Type)))
	}
	for _, field := range t.added {
		columns = append(columns, clickhouse.QuoteName(field.Name)+" "+clickhouse.TypeName(field.Type)+" NOT NULL")
	}
	columns = append(columns, p.record.Guard()+" UInt8 NOT NULL ALIAS 1")
	for _, field := range t.order {
		order = append(order, field.Name)
	}
	table := func(name, engine string, m mark) string {
		return fmt.Sprintf("CREATE TABLE %s (\n    %s\n) ENGINE = %s\n%s", p.qualify(name), strings.Join(columns, ",\n    "), engine, m.comment())
	}
	// Small granules, since a first bucket has only about a thousand rows.
	mergeTree := fmt.Sprintf("MergeTree ORDER BY (%s) SETTINGS index_granularity = 1024", strings.Join(order, ", "))
	if p.options.Cluster == "" {
		return []string{table(name, mergeTree, mark{Table: p.table.Name, Contents: held})}
	}
	distributed := fmt.Sprintf("Distributed(%s, %s, %s)",
		clickhouse.QuoteText(p.options.Cluster), clickhouse.QuoteText(p.options.To.Database), clickhouse.QuoteText(shards))
	return []string{table(name, distributed, mark{Table: p.table.Name, Shards: shards, Contents: held}), table(shards, mergeTree, owned)}
}
