package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ClickHouse/ch-go/proto"
)

// AliasPrefix starts every alias in a statement on a user's table, since an alias
// shadows a column of its name, even in WHERE.
const AliasPrefix = "_glimpse_"

// Table says how the table in a client's address is read.
type Table struct {
	// Columns are those that the user may read.
	Columns []Column
	// Final is set where rows are read as they will be once all parts have merged.
	Final bool
	// Sums is set where that may add up a key's rows, hidden columns included.
	Sums bool
	// Notes says what makes the rows differ from those that another user gets.
	Notes []string

	name string
}

// Where returns what follows FROM in a statement on the rows that meet a
// condition. It ends in that condition, so more may follow after an AND.
func (t *Table) Where(condition string) string {
	if !t.Final {
		return t.name + "\nWHERE " + condition
	}
	if t.Sums {
		// A row is dropped if its sums are zero in the columns that the statement reads.
		condition = "NOT ignore(" + columnList(t.Columns) + ") AND " + condition
	}
	return t.name + " FINAL\nWHERE " + condition
}

// WidenSingles has Float32 columns read bit for bit, as earlier imports may have.
func (t *Table) WidenSingles() {
	for i := range t.Columns {
		t.Columns[i].single = false
	}
}

func columnList(columns []Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = QuoteName(c.Name)
	}
	return strings.Join(names, ", ")
}

// Inspect finds how the address's table is read.
func (c *Client) Inspect(ctx context.Context) (*Table, error) {
	t := &Table{name: c.Qualify(c.address.Table)}
	columns, err := c.Describe(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.keepGranted(ctx, t, columns); err != nil {
		return nil, err
	}
	if err := c.findFinal(ctx, t); err != nil {
		return nil, err
	}
	if locked := c.lockedMeanings(); len(locked) > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("the profile of user %q fixes %s, so --where and views may give other rows than they give other users",
			c.address.user, strings.Join(locked, ", ")))
	}
	return t, nil
}

// Describe returns the columns of the address's table that the user may see.
func (c *Client) Describe(ctx context.Context) (columns []Column, _ error) {
	rows, err := c.QueryAll(ctx, "DESCRIBE TABLE "+c.Qualify(c.address.Table))
	if errors.Is(err, errAccessDenied) || err == nil && len(rows) < 3 {
		// DESCRIBE takes a grant on every column, and its compact form hides which are ephemeral.
		denied := err
		rows, err = c.QueryAll(ctx, fmt.Sprintf("SELECT name, type, default_kind FROM system.columns WHERE database = %s AND table = %s ORDER BY position",
			QuoteText(c.address.Database), QuoteText(c.address.Table)))
		if err == nil && rows[0].Len() == 0 {
			err = denied
		}
	}
	if err != nil {
		return nil, err
	}
	taken := map[string]bool{}
	for row := range rows[0].Len() {
		m := Map(rows[0].Value(row).Text, rows[1].Value(row).Text)
		if strings.HasPrefix(m.Name, AliasPrefix) {
			return nil, fmt.Errorf("%s has a column %q, and names that start with %s are reserved: import a view without it", c.address, m.Name, AliasPrefix)
		}
		if rows[2].Value(row).Text == "EPHEMERAL" {
			continue
		}
		for n := 2; taken[strings.ToLower(m.Field)]; n++ {
			m.Field = m.Name + "_" + strconv.Itoa(n)
		}
		taken[strings.ToLower(m.Field)] = true
		columns = append(columns, m)
	}
	return columns, nil
}

// keepGranted gives the table those of some columns that the user may select.
func (c *Client) keepGranted(ctx context.Context, t *Table, columns []Column) error {
	try := func(columns ...Column) error {
		_, err := c.QueryAll(ctx, fmt.Sprintf("SELECT ignore(%s) FROM %s LIMIT 0", columnList(columns), t.name))
		return err
	}
	denied := try(columns...)
	if !errors.Is(denied, errAccessDenied) {
		t.Columns = columns
		return denied
	}
	for _, column := range columns {
		switch err := try(column); {
		case errors.Is(err, errAccessDenied):
			t.Notes = append(t.Notes, fmt.Sprintf("left out column %q: user %q may not read it", column.Name, c.address.user))
		case err != nil:
			return err
		default:
			t.Columns = append(t.Columns, column)
		}
	}
	if len(t.Columns) == 0 {
		return denied
	}
	return nil
}

// A view is read as it is written, whatever lies under it.
var keepsEveryRow = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^((Replicated|Shared)?MergeTree|\w*Log|Memory|View)$`)
})

// findFinal tries FINAL, since only the server knows what lies behind an engine
// such as Distributed.
func (c *Client) findFinal(ctx context.Context, t *Table) error {
	engines, err := c.engines(ctx, t)
	if engines = slices.DeleteFunc(engines, keepsEveryRow().MatchString); err != nil || len(engines) == 0 {
		return err
	}
	_, err = c.QueryAll(ctx, "SELECT 1 FROM "+t.name+" FINAL LIMIT 0")
	if !errors.Is(err, proto.ErrIllegalFinal) {
		t.Final = true
		t.Sums = slices.ContainsFunc(engines, func(e string) bool { return strings.Contains(e, "Summing") || !strings.HasSuffix(e, "MergeTree") })
		return err
	}
	if i := slices.IndexFunc(engines, func(e string) bool { return strings.HasSuffix(e, "MergeTree") }); i >= 0 {
		return fmt.Errorf("%s holds a %s, whose superseded rows only FINAL leaves out, and cannot be read with FINAL: import its tables one by one: %w", c.address, engines[i], err)
	}
	return nil
}

// engines returns the table's engine, or those of the tables whose rows a Merge
// table shows. One that the user cannot see is "".
func (c *Client) engines(ctx context.Context, t *Table) ([]string, error) {
	own, err := c.engine(ctx, c.address.Database, c.address.Table)
	if err != nil || own != "Merge" {
		return []string{own}, err
	}
	members, err := c.QueryAll(ctx, "SELECT DISTINCT CAST(_database, 'String'), CAST(_table, 'String') FROM "+t.name)
	if errors.Is(err, errAccessDenied) {
		return []string{own}, nil
	} else if err != nil {
		return nil, err
	}
	engines := make([]string, members[0].Len())
	for row := range engines {
		if engines[row], err = c.engine(ctx, members[0].Value(row).Text, members[1].Value(row).Text); err != nil {
			return nil, err
		}
	}
	return engines, nil
}

// engine does not ask system.tables, which a user who must use the query cache cannot read.
func (c *Client) engine(ctx context.Context, database, table string) (string, error) {
	found, err := c.QueryAll(ctx, fmt.Sprintf("SHOW FULL TABLES FROM %s WHERE name = %s", QuoteName(database), QuoteText(table)))
	switch {
	case errors.Is(err, proto.ErrUnknownDatabase): // it may exist only on the shards
		return "", nil
	case err != nil || found[0].Len() == 0:
		return "", err
	}
	return found[1].Value(0).Text, nil
}

// HasHidden reports whether the user can read these hidden columns of the table.
// A Distributed table claims those of a MergeTree whatever lies under it, so the
// only test is to read them.
func (c *Client) HasHidden(ctx context.Context, t *Table, names ...string) (bool, error) {
	if slices.ContainsFunc(t.Columns, func(c Column) bool { return slices.Contains(names, c.Name) }) {
		return false, nil
	}
	_, err := c.QueryAll(ctx, fmt.Sprintf("SELECT CAST(cityHash64(%s) = 0, 'UInt8') FROM %s LIMIT 1", strings.Join(names, ", "), t.name))
	if errors.Is(err, ErrNoColumn) || errors.Is(err, errAccessDenied) {
		return false, nil
	}
	return err == nil, err
}
