package expr

import (
	"errors"
	"math"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/memory"
)

const (
	// unchargedLimit is the budget of an Evaluator that is given none. It fits in
	// what a process may take beyond its --memory and --cache.
	unchargedLimit = 32 << 20
	// An Evaluator takes a share of its budget as scratch memory, within these ends.
	minScratch, maxScratch, scratchShare = 1 << 20, 16 << 20, 64
	// What a step takes, roughly: for itself, and for each row of a piece.
	stepBytes, stepRowBytes = 320, 12
	// minPiece keeps a huge expression from being computed a row at a time.
	minPiece = 64
)

// Evaluator computes one expression over blocks of rows, reusing its memory.
// It is for one goroutine.
//
// Its scratch memory is bounded. Where a block would take more, because the
// expression is huge or makes long strings, it computes the rows in pieces.
type Evaluator struct {
	node *Node
	root *step // nil until it is needed, and after its memory is dropped
	work workspace

	steps         int
	piece, widest int // the rows of a piece: for now, and at most

	gathered column.Vector
	results  textState // the dictionary of gathered
	kept     []int32
}

// NewEvaluator prepares an expression.
func NewEvaluator(n *Node) *Evaluator {
	e := &Evaluator{node: n, steps: n.steps()}
	return e.Charge(&memory.Budget{Limit: unchargedLimit})
}

// Charge makes a new Evaluator take its memory from a budget, and returns it.
func (e *Evaluator) Charge(budget *memory.Budget) *Evaluator {
	scratch := max(minScratch, min(budget.Limit/scratchShare, maxScratch))
	e.work = workspace{account: budget.Open("the values of an expression"), scratch: scratch}
	if e.widest = max(minPiece, int(scratch)/(e.steps*stepRowBytes)); e.steps == 1 {
		e.widest = math.MaxInt32
	}
	e.piece = e.widest
	return e
}

// Release gives the Evaluator's memory back to its budget. It can still be used.
func (e *Evaluator) Release() {
	e.root, e.gathered, e.results = nil, column.Vector{}, textState{}
	e.work = workspace{account: e.work.account, scratch: e.work.scratch}
	e.work.account.Release()
}

// steps counts the parts of an expression that hold a value for each row.
func (n *Node) steps() int {
	steps := 1
	for _, arg := range n.Args {
		if arg.Op != Constant {
			steps += arg.steps()
		}
	}
	return steps
}

// Eval returns one value for each of rows, which ascend without repeats. The
// result is read-only, may share memory with a slot, and is valid until the next call.
func (e *Evaluator) Eval(slots []*column.Vector, rows []int32) (*column.Vector, error) {
	result := &e.gathered
	e.gathered.Reset(e.node.Type, 0)
	e.results, e.work.results = textState{work: &e.work, isResult: true}, 0
	err := e.inPieces(rows, func(piece []int32) error {
		values, err := e.root.eval(slots, piece)
		switch {
		case err != nil:
			return err
		case len(piece) == len(rows) && values.mask != 0:
			result = values.Vector
			return nil
		}
		return e.gather(values, len(piece), len(piece) == len(rows))
	})
	return result, err
}

// gather adds the values of a piece to the result. Strings are copied unless the
// piece is the only one, since the next may drop their dictionary.
func (e *Evaluator) gather(values operand, rows int, only bool) error {
	places := Rows(0, rows)
	if values.mask == 0 {
		e.kept = column.Resize(e.kept, rows)
		clear(e.kept)
		places = e.kept
	}
	if values.Type != column.String || only {
		e.gathered.AppendRows(values.Vector, places)
		return nil
	}
	copied := column.Vector{Type: column.String, Dict: e.results.dictionary(), Codes: make([]uint32, len(values.Codes)), Nulls: values.Nulls}
	e.results.scatter(copied.Codes, Rows(0, len(values.Codes)), values)
	if e.work.err == nil {
		e.gathered.AppendRows(&copied, places)
	}
	return e.work.err
}

// Select returns those of rows where a Bool is true. The result is read-only,
// may be rows itself, and is valid until the next call.
func (e *Evaluator) Select(slots []*column.Vector, rows []int32) (kept []int32, err error) {
	e.kept = e.kept[:0]
	err = e.inPieces(rows, func(piece []int32) (err error) {
		if kept, err = e.root.filter(slots, piece, true); err == nil && len(piece) < len(rows) {
			e.kept = append(e.kept, kept...)
			kept = e.kept
		}
		return err
	})
	return kept, err
}

// inPieces computes each piece of rows, and at least one. A piece that runs out
// of memory is tried again with nothing remembered, and then with fewer rows.
func (e *Evaluator) inPieces(rows []int32, compute func(piece []int32) error) error {
	w, shrunk := &e.work, false
	for {
		piece, fresh := rows[:min(e.piece, len(rows))], e.root == nil
		w.begin(len(piece), int64(e.steps*(stepBytes+stepRowBytes*len(piece))))
		if fresh {
			e.root = memoize(compile(e.node, w))
		}
		err := w.err
		if err == nil {
			err = compute(piece)
		}
		if err != nil || w.text > w.scratch {
			e.root = nil // the memos of a failed piece are half filled
			w.drop()
		}
		switch full := err == errScratchFull || errors.Is(err, memory.ErrExceeded); {
		case err == nil:
			if rows = rows[len(piece):]; len(rows) > 0 {
				continue
			}
			if !shrunk {
				e.piece += min(e.piece, e.widest-e.piece)
			}
			return nil
		case !full || fresh && len(piece) <= 1:
			return err
		case fresh:
			e.piece, shrunk = max(1, len(piece)/4), true
		}
	}
}
