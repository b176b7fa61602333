package join

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Loader reads joined tables, and holds their memory until Release.
type Loader struct {
	Budget *memory.Budget
	// Rows returns the rows that stand for a table: all, or its TABLESAMPLE.
	Rows func(*Table, *memory.Account) ([]scan.Piece, error)
	// Workers is how many goroutines may read. 0 means one.
	Workers int
	// RowsRead counts the stored rows that were joined, whether or not the cache had them.
	RowsRead int64

	held  []*memory.Account
	whole map[*Table]*wholeTable
}

// wholeTable is a table that has been read whole. Every order of a block's joins shares it.
type wholeTable struct {
	side
	keys []*expr.Node // of the side's index
}

// Release gives back the memory of every table read. No plan that has one may run again.
func (l *Loader) Release() {
	for _, account := range l.held {
		account.Release()
	}
	l.held, l.whole = nil, nil
}

func (l *Loader) account(t *Table) *memory.Account {
	l.held = append(l.held, new(l.Budget.Open("the rows of "+t.Alias+" in a join")))
	return l.held[len(l.held)-1]
}

// indexRowBytes is about what a row takes in an index.
const indexRowBytes = 36

// columnsOf returns the columns of a step's table that the plan reads.
func (p *Plan) columnsOf(step *Step) (columns []int) {
	read := plan.SetOf(p.Query.Needs()...).With(p.Query.Where...)
	for i := range p.Query.Tables {
		read.AddRead(p.Query.Tables[i].On...)
	}
	for _, slot := range read.Within(step.Table.Slots).List() {
		if step.Table.Kind != plan.Mark || slot != step.Table.Found {
			columns = append(columns, slot-step.Table.Offset)
		}
	}
	return columns
}

// collect reads the plan's columns of some rows of a step's table. Rows with a
// name are the same for every query, and are cached under it.
func (l *Loader) collect(ctx context.Context, p *Plan, step *Step, pieces []scan.Piece, name string) (*side, error) {
	type columnKey struct {
		rows string
		col  int
	}
	table, columns := step.Table.Table, p.columnsOf(step)
	rows, account := scan.Rows(pieces...), l.account(step.Table)
	// Refusing before the read keeps the refusal quick.
	if err := account.Hold(rows * int64(8*len(columns)+indexRowBytes)); err != nil || rows > math.MaxInt32 {
		account.Release()
		return nil, cmp.Or(err, fmt.Errorf("%w: %s has too many rows to join whole", memory.ErrExceeded, table.Name))
	}
	loaded := &side{vectors: make([]*column.Vector, len(table.Columns))}
	err := parallel.Each(ctx, max(l.Workers, 1), len(columns), func(_, i int) (err error) {
		loaded.vectors[columns[i]], err = remember(table, name != "", columnKey{name, columns[i]}, func() (*column.Vector, int64, error) {
			vector, err := table.Collect(ctx, pieces, columns[i])
			return vector, scan.Size(vector), err
		})
		return err
	})
	for i := 0; err == nil && i < len(columns); i++ {
		if dict := loaded.vectors[columns[i]].Dict; dict != nil {
			err = account.Grow(dict.Bytes())
		}
	}
	if err != nil {
		account.Release()
	}
	return loaded, err
}

func remember[K comparable, T any](table *scan.Table, cache bool, key K, load func() (*T, int64, error)) (*T, error) {
	if cache {
		return scan.Remember(table, key, load)
	}
	value, _, err := load()
	return value, err
}

// keyName names a step's keys for the cache, where they are plain columns.
func (s *Step) keyName() (name string, plain bool) {
	var columns []int
	for i, key := range s.Build {
		if key.Op != expr.Slot || s.nullsMatch[i] {
			return "", false
		}
		columns = append(columns, key.Slot-s.Table.Offset)
	}
	return fmt.Sprint(columns), true
}

// Whole reads all of a step's table.
func (l *Loader) Whole(ctx context.Context, p *Plan, step *Step) error {
	if step.Sample == nil && step.sides != nil {
		return nil
	}
	table := l.whole[step.Table]
	if table == nil {
		read, err := l.read(ctx, p, step)
		if err != nil {
			return err
		}
		if table = (&wholeTable{side: *read}); l.whole == nil {
			l.whole = map[*Table]*wholeTable{}
		}
		l.whole[step.Table] = table
	}
	if table.index == nil || !slices.EqualFunc(table.keys, step.Build, (*expr.Node).Same) {
		type indexKey string
		keys, plain := step.keyName()
		x, err := remember(step.Table.Table, plain && step.Table.Derive == nil && step.Table.Sample == nil, indexKey(keys), func() (*index, int64, error) {
			x, err := chargedIndex(ctx, step, table.vectors, table.count, l.Budget, l.account(step.Table))
			if err != nil {
				return nil, 0, err
			}
			return x, x.bytes(), nil
		})
		if err != nil {
			return err
		}
		table.index, table.keys = x, step.Build
	}
	step.sides, step.Sample, step.screening = []*side{new(table.side)}, nil, new(screening)
	var err error
	step.band, err = newBand(ctx, step, step.sides[0])
	return err
}

// read returns all rows of a step's table, without an index.
func (l *Loader) read(ctx context.Context, p *Plan, step *Step) (whole *side, err error) {
	if step.Table.Derive != nil {
		whole, account := new(side), l.account(step.Table)
		if whole.vectors, whole.count, err = step.Table.Derive(ctx, account); err != nil {
			return nil, err
		}
		return whole, account.Grow(int64(whole.count) * indexRowBytes)
	}
	pieces, err := l.Rows(step.Table, l.account(step.Table))
	if err != nil {
		return nil, err
	}
	name := "base"
	if step.Table.Sample != nil {
		name = ""
	}
	if whole, err = l.collect(ctx, p, step, pieces, name); err != nil {
		return nil, err
	}
	whole.count = int(scan.Kept(pieces))
	l.RowsRead += int64(whole.count)
	return whole, nil
}

// All reads all of every joined table.
func (l *Loader) All(ctx context.Context, p *Plan) error {
	for _, step := range p.Steps {
		if err := l.Whole(ctx, p, step); err != nil {
			return err
		}
	}
	return nil
}
