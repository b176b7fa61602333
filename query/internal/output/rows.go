package output

import (
	"context"
	"errors"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// CellBytes is what one cell of a result takes.
const CellBytes = 96

// ErrFull stops a scan that has all the rows that LIMIT asks for.
var ErrFull = errors.New("the result is full")

// Lister collects the rows of a query without groups, in the order of its pieces.
type Lister struct {
	// RowsRead counts the driver's rows so far.
	RowsRead int64
	// Weight, where set, adds a column after the outputs with the weight of each row's stratum.
	Weight func(stratum int32) float64

	plan    *join.Plan
	nodes   []*expr.Node
	budget  *memory.Budget
	workers []*listWorker
	kept    list
	// trimmed says that kept starts with the best Wanted rows so far, in order.
	trimmed bool
}

type listWorker struct {
	line  *join.Pipeline
	nodes expr.Evaluators
	rows  []int32
}

// list is rows of the outputs, the sort keys and the weight.
type list struct {
	columns  []*column.Vector
	count    int
	text     int64 // bytes
	rowBytes int64 // at least
	account  memory.Account
}

// NewLister returns an empty lister.
func NewLister(p *join.Plan, workers int, budget *memory.Budget) *Lister {
	l := &Lister{plan: p, nodes: columnNodes(p.Query, p.Query.Order), budget: budget, workers: make([]*listWorker, workers)}
	l.kept = l.newList()
	return l
}

func (l *Lister) newList() list {
	fresh := list{account: l.budget.Open("its result")}
	if Wanted(l.plan.Query) < 0 { // every row becomes cells: refuse too many while that is still quick
		fresh.rowBytes = CellBytes * int64(len(l.nodes))
	}
	for _, t := range append(expr.Types(l.nodes), column.Float) {
		fresh.columns = append(fresh.columns, &column.Vector{Type: t})
	}
	return fresh
}

func (to *list) add(columns []*column.Vector, rows []int32) error {
	var held int64
	for i, from := range columns {
		if from.Len() > 0 {
			to.columns[i].AppendRows(from, rows)
		}
		for j := 0; from.Type == column.String && j < len(rows); j++ {
			to.text += int64(len(from.Dict.At(from.Codes[rows[j]])))
		}
		held += 2 * to.columns[i].Bytes()
	}
	to.count += len(rows)
	return to.account.Hold(max(held, int64(to.count)*to.rowBytes) + to.text)
}

// Add reads pieces until ErrFull.
func (l *Lister) Add(ctx context.Context, pieces []scan.Piece) error {
	pieces, err := l.contenders(ctx, pieces)
	if err != nil {
		return err
	}
	return l.read(ctx, pieces)
}

// read takes a few pieces at a time, so that it can stop early and keep their order.
func (l *Lister) read(ctx context.Context, pieces []scan.Piece) error {
	q, total := l.plan.Query, scan.Rows(pieces...)
	for wave := 1; len(pieces) > 0; wave = min(2*wave, 64) {
		if l.full(l.kept.count) {
			return ErrFull
		}
		lists := make([]list, min(wave, len(pieces)))
		err := scan.Parallel(ctx, len(l.workers), len(lists), func(worker, i int) error {
			if l.workers[worker] == nil {
				l.workers[worker] = &listWorker{line: l.plan.NewPipeline(q.Needs(), total), nodes: expr.NewEvaluators(l.nodes)}
			}
			w := l.workers[worker]
			lists[i] = l.newList()
			err := w.line.Run(ctx, &pieces[i], func(batch join.Batch) error { return l.take(w, &pieces[i], batch, &lists[i]) })
			if errors.Is(err, ErrFull) {
				return nil
			}
			return err
		})
		for i := 0; err == nil && i < len(lists); i++ {
			lists[i].account.Release()
			err = l.kept.add(lists[i].columns, expr.Rows(0, lists[i].count))
		}
		if err == nil {
			var trimmed bool
			trimmed, err = l.trim(&l.kept)
			l.trimmed = l.trimmed || trimmed
		}
		if err != nil {
			return err
		}
		l.RowsRead, pieces = l.RowsRead+scan.Rows(pieces[:len(lists)]...), pieces[len(lists):]
	}
	return nil
}

func (l *Lister) full(rows int) bool {
	wanted := Wanted(l.plan.Query)
	return wanted == 0 || wanted > 0 && len(l.plan.Query.Order) == 0 && rows >= wanted
}

func (l *Lister) take(w *listWorker, piece *scan.Piece, batch join.Batch, into *list) error {
	q := l.plan.Query
	columns, err := w.nodes.Eval(batch.Slots, batch.Rows)
	if err != nil {
		return err
	}
	rows := expr.Rows(0, len(batch.Rows))
	if key := len(q.Outputs); l.trimmed {
		w.rows = slices.DeleteFunc(append(w.rows[:0], rows...), func(row int32) bool {
			return compareKey(q.Order[0], columns[key], row, l.kept.columns[key], int32(Wanted(q)-1)) > 0
		})
		rows = w.rows
	}
	if l.Weight != nil {
		weights, runs := into.columns[len(columns)], piece.Runs
		for _, row := range rows {
			for batch.Origins[row] >= runs[0].To {
				runs = runs[1:]
			}
			weights.Floats = append(weights.Floats, l.Weight(runs[0].Stratum))
		}
	}
	if err := into.add(columns, rows); err != nil {
		return err
	}
	if l.full(into.count) {
		return ErrFull
	}
	if into.count > 1<<13 { // a join can make many rows of one piece
		_, err = l.trim(into)
	}
	return err
}

func (l *Lister) sorted(of *list) []int32 {
	q := l.plan.Query
	return first(expr.Rows(0, of.count), Wanted(q), comparison(q.Order, of.columns[len(q.Outputs):len(l.nodes)]))
}

// trim sorts a list and drops the rows that ORDER BY and LIMIT can no longer want, where those are many.
func (l *Lister) trim(of *list) (trimmed bool, err error) {
	q := l.plan.Query
	if len(q.Order) == 0 || Wanted(q) < 0 || of.count < 2*Wanted(q) {
		return false, nil
	}
	best := l.newList()
	of.account.Release()
	err = best.add(of.columns, l.sorted(of))
	*of = best
	return true, err
}

// Finish returns the rows.
func (l *Lister) Finish() *Table {
	q := l.plan.Query
	l.kept.account.Release()
	return &Table{Columns: append(slices.Clip(l.kept.columns[:len(q.Outputs)]), l.kept.columns[len(l.nodes)]), Rows: page(q, l.sorted(&l.kept))}
}
