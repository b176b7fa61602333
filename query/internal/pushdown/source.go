package pushdown

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Source answers a query exactly, from the ClickHouse table that all of its
// table's rows were imported from.
type Source struct {
	Address clickhouse.Address

	client *clickhouse.Client
	table  *clickhouse.Table
	query  *join.Block
	slots  []int    // those that the query reads
	rows   string   // the condition that selects the imported rows
	values []string // the SQL of each slot
	// printedSingles is that of every slice.
	printedSingles bool
}

// FindSource returns nil unless the query reads one table, whose every batch came
// from one ClickHouse table with all the columns that it needs, and has lost no days.
func FindSource(q *join.Block) *Source {
	s := &Source{query: q, slots: expr.Slots(q.Needs(), q.Where)}
	if len(q.Tables) != 1 {
		return nil
	}
	table := q.Tables[0]
	var conditions []string
	for _, segment := range table.Segments {
		for _, read := range segment.Reads {
			lacks := func(slot int) bool { return column.Find(read.Columns, table.Columns[slot-table.Offset].Name) < 0 }
			if len(read.Omitted) > 0 || slices.ContainsFunc(s.slots, lacks) {
				return nil
			}
		}
		for _, source := range segment.Sources {
			address, err := clickhouse.ParseAddress(source.Location)
			if err != nil || source.Slice == nil || len(conditions) > 0 && (address != s.Address || source.Slice.PrintedSingles != s.printedSingles) {
				return nil
			}
			s.Address, s.printedSingles, conditions = address, source.Slice.PrintedSingles, append(conditions, source.Slice.Condition())
		}
	}
	if len(conditions) == 0 {
		return nil
	}
	s.rows = "(" + strings.Join(conditions, " OR ") + ")"
	return s
}

// Open finds the source's columns. The caller must close it, even after an error.
func (s *Source) Open(ctx context.Context) (err error) {
	s.client = clickhouse.NewClient(s.Address)
	if s.table, err = s.client.Inspect(ctx); err != nil {
		return err
	}
	if !s.printedSingles {
		s.table.WidenSingles()
	}
	stored := s.query.Tables[0]
	s.values = make([]string, stored.Offset+len(stored.Columns))
	for _, slot := range s.slots {
		field := stored.Columns[slot-stored.Offset]
		i := slices.IndexFunc(s.table.Columns, func(c clickhouse.Column) bool { return strings.EqualFold(c.Field, field.Name) })
		if i < 0 {
			return fmt.Errorf("%s no longer has the column %q", s.Address, field.Name)
		}
		if s.values[slot], err = s.table.Columns[i].Select(field.Type); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the connection.
func (s *Source) Close() { s.client.Close() }

// from is what follows FROM in a statement on the imported rows that meet some conditions.
func (s *Source) from(conditions []string) string {
	return s.table.Where(conjunction(append([]string{s.rows}, conditions...)))
}

func statement(terms []string, from string) string {
	return "SELECT " + selectList(terms) + "\nFROM " + from
}

// Check fails unless the source still has as many rows as were imported.
func (s *Source) Check(ctx context.Context) error {
	count, err := s.client.QueryAll(ctx, statement([]string{"count()"}, s.from(nil)))
	if err != nil {
		return err
	}
	if now, then := count[0].Ints[0], s.query.Tables[0].Rows(); now != then {
		return fmt.Errorf("%s now has %d rows where the import took %d: build the table again", s.Address, now, then)
	}
	return nil
}

// RowsSQL selects the columns that the query reads, of rows that may pass its filter.
func (s *Source) RowsSQL() string {
	var terms, conditions []string
	for _, slot := range s.slots {
		terms = append(terms, s.values[slot])
	}
	t := translator{columns: s.values}
	for _, conjunct := range s.query.Where {
		// One that cannot be sent may be the guard of those after it.
		if text := t.value(conjunct); t.err == nil {
			conditions = append(conditions, text)
		}
	}
	return statement(append(terms, "true"), s.from(conditions))
}

// Rows streams the result of RowsSQL. A piece is valid only during the call.
func (s *Source) Rows(ctx context.Context, take func(scan.Piece) error) error {
	stored := s.query.Tables[0]
	vectors := make([]*column.Vector, len(stored.Columns))
	return recognize(s.client.Query(ctx, s.RowsSQL(), func(columns []*column.Vector) error {
		for i, slot := range s.slots {
			vectors[slot-stored.Offset] = columns[i]
		}
		return take(scan.Piece{Vectors: vectors, Runs: []scan.Run{{To: int32(columns[0].Len())}}})
	}))
}
