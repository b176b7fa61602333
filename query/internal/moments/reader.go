package moments

import (
	"bytes"
	"math/bits"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sums"
)

// Reader turns batches into terms, and adds them to a tally. It is for one goroutine.
type Reader struct {
	// UnitRows is the number of neighbouring rows that are drawn together, a power of two.
	UnitRows int64
	// Partners has the slot with the row's number in each sampled, joined table.
	Partners []int

	spec   *Spec
	budget *memory.Budget
	keys   expr.Evaluators
	inputs []inputReader
	terms  [][]float64 // a presence is filled in only where it is needed
	spares [][]float64 // by term

	ends, parts []int32
	units       []int64
}

type inputReader struct {
	Input
	budget *memory.Budget
	args   expr.Evaluators
	// absent flags the rows that lack the input, and is empty where none does.
	absent, spareFlags []uint8
	values, spares     [][]float64 // shifted, and zero where absent
	widened            []column.Vector
	// inPlace, where set, stands for absent and values.
	inPlace *column.Vector
}

// NewReader returns a reader that groups by these keys. The caller must Release it.
func NewReader(spec *Spec, keys []*expr.Node, budget *memory.Budget) *Reader {
	r := &Reader{UnitRows: 1, spec: spec, budget: budget, keys: expr.NewEvaluators(keys).Charge(budget), terms: make([][]float64, spec.Terms()), spares: make([][]float64, spec.Terms())}
	for _, input := range spec.Inputs {
		n := len(input.Shifts)
		r.inputs = append(r.inputs, inputReader{Input: input, budget: budget, args: expr.NewEvaluators(input.Args).Charge(budget), values: make([][]float64, n), spares: make([][]float64, n), widened: make([]column.Vector, n)})
	}
	return r
}

// Release gives back the memory of the reader's expressions.
func (r *Reader) Release() {
	r.keys.Release()
	for _, in := range r.inputs {
		in.args.Release()
	}
}

// stored returns the column that an input is, if it is one of whole numbers or floats.
func (in *inputReader) stored(batch join.Batch) *column.Vector {
	if len(in.Args) == 1 && len(in.Shifts) == 1 && in.Args[0].Op == expr.Slot {
		if v := batch.Slots[in.Args[0].Slot]; v.Type == column.Int || v.Type == column.Float {
			return v
		}
	}
	return nil
}

// gather is read for a stored column, in one pass.
func (in *inputReader) gather(v *column.Vector, rows []int32) {
	in.spares[0], in.absent = memory.Resize(in.budget, in.spares[0], len(rows)), nil
	if in.values[0] = in.spares[0]; len(v.Nulls) > 0 {
		in.spareFlags = memory.Resize(in.budget, in.spareFlags, len(rows))
		in.absent = in.spareFlags
	}
	if v.Type == column.Int {
		gatherShifted(in.values[0], in.absent, v.Ints, v.Nulls, rows, in.Shifts[0])
	} else {
		gatherShifted(in.values[0], in.absent, v.Floats, v.Nulls, rows, in.Shifts[0])
	}
}

// read finds the input's values. With inPlace, it leaves those of a stored column where they are.
func (in *inputReader) read(batch join.Batch, inPlace bool) error {
	v := in.stored(batch)
	if in.inPlace = nil; v != nil && inPlace {
		in.inPlace = v
		return nil
	} else if v != nil {
		in.gather(v, batch.Rows)
		return nil
	}
	args, err := in.args.Eval(batch.Slots, batch.Rows)
	if err != nil {
		return err
	}
	n := len(batch.Rows)
	in.absent = nil
	for _, arg := range args {
		if len(in.absent) == 0 {
			in.absent = arg.Nulls
		} else if len(arg.Nulls) > 0 {
			in.spareFlags = memory.Resize(in.budget, in.spareFlags, n)
			for row, null := range arg.Nulls {
				in.spareFlags[row] = in.absent[row] | null
			}
			in.absent = in.spareFlags
		}
	}
	for i, shift := range in.Shifts {
		if args[i].Type != column.Float {
			memory.Reserve(in.budget, &in.widened[i], column.Float, n, false)
		}
		in.values[i] = floats(args[i], &in.widened[i])
		if shift != 0 || len(in.absent) > 0 {
			in.spares[i] = memory.Resize(in.budget, in.spares[i], n)
			shiftAndMask(in.spares[i], in.values[i], shift, in.absent)
			in.values[i] = in.spares[i]
		}
	}
	return nil
}

func (r *Reader) readTerms(batch join.Batch, inPlace bool) error {
	for i := range r.inputs {
		if err := r.inputs[i].read(batch, inPlace); err != nil {
			return err
		}
	}
	n := len(batch.Rows)
	for m, measure := range r.spec.Measures {
		in := &r.inputs[measure.Input]
		if r.spec.Units || len(r.spec.cross) > 0 {
			r.terms[2*m] = memory.Resize(r.budget, r.terms[2*m], n)
			fillPresence(r.terms[2*m], in.absent)
		}
		switch len(measure.Factors) {
		case 1:
			r.terms[2*m+1] = in.values[measure.Factors[0]]
		case 2:
			product, y := memory.Resize(r.budget, r.spares[2*m+1], n), in.values[measure.Factors[1]]
			for row, x := range in.values[measure.Factors[0]] {
				product[row] = x * y[row]
			}
			r.terms[2*m+1], r.spares[2*m+1] = product, product
		}
	}
	return nil
}

// AddRuns adds a batch from a piece whose runs name their parts.
func (r *Reader) AddRuns(into *Tally, batch join.Batch, runs []scan.Run) error {
	r.ends, r.parts, r.units = r.ends[:0], r.parts[:0], r.units[:0]
	byRun := len(into.Keys.Keys) == 0 && !r.spec.Units
	if !byRun {
		r.parts = memory.Grow(r.budget, r.parts, len(batch.Rows))
	}
	from := 0
	for _, run := range runs {
		rows := run.Count(batch.Origins[from:])
		switch {
		case rows == 0:
		case byRun:
			r.ends, r.parts = append(r.ends, int32(from+rows)), append(r.parts, run.Stratum)
		default:
			r.parts = r.parts[:from+rows]
			for i := range r.parts[from:] {
				r.parts[from+i] = run.Stratum
			}
		}
		if r.spec.Units {
			shift := bits.TrailingZeros64(uint64(r.UnitRows))
			for _, origin := range batch.Origins[from:][:rows] {
				r.units = append(r.units, (run.Rank+int64(origin-run.From))>>shift)
			}
		}
		from += rows
	}
	if !byRun {
		return r.addRows(into, batch, r.parts)
	}
	if err := r.readTerms(batch, r.spec.plain()); err != nil {
		return err
	}
	from = 0
	for i, entry := range into.assign(into.Keys.Assign(nil, len(r.parts)), r.parts) {
		r.addStretch(into, entry, batch.Rows, from, int(r.ends[i]))
		from = int(r.ends[i])
	}
	return nil
}

// AddCertain adds rows of parts that are read whole.
func (r *Reader) AddCertain(into *Tally, batch join.Batch, parts []int32) error {
	if r.spec.Units {
		r.units = memory.Resize(r.budget, r.units, len(parts))
		clear(r.units)
	}
	return r.addRows(into, batch, parts)
}

// addStretch adds places [from, to) of a batch's rows, which have one entry.
func (r *Reader) addStretch(into *Tally, entry int32, rows []int32, from, to int) {
	moments := into.row(entry)
	for m, measure := range r.spec.Measures {
		in := &r.inputs[measure.Input]
		var present, sum, squares float64
		switch v := in.inPlace; {
		case v != nil && v.Type == column.Int:
			present, sum, squares = sums.Of(v.Ints, v.Nulls, rows[from:to], in.Shifts[0])
		case v != nil:
			present, sum, squares = sums.Of(v.Floats, v.Nulls, rows[from:to], in.Shifts[0])
		case measure.Summed():
			present, sum, squares = sums.Of(r.terms[2*m+1], in.absent, expr.Rows(from, to), 0)
		default:
			absent := in.absent[min(from, len(in.absent)):min(to, len(in.absent))]
			if present = float64(to - from - bytes.Count(absent, []byte{1})); measure.Listed {
				list := into.list(entry, m)
				*list = appendPresent(memory.Grow(r.budget, *list, to-from), r.terms[2*m+1][from:to], absent)
				into.listed += int64(present)
			}
		}
		if moments[2*m] += present; measure.Summed() {
			moments[2*m+1] += sum
			moments[measure.square] += squares
		}
	}
	for _, p := range r.spec.cross {
		moments[p.At] += dot(r.terms[p.A][from:to], r.terms[p.B][from:to])
	}
}

func (r *Reader) addRows(into *Tally, batch join.Batch, parts []int32) error {
	keys, err := r.keys.Eval(batch.Slots, batch.Rows)
	if err != nil {
		return err
	}
	if err := r.readTerms(batch, false); err != nil {
		return err
	}
	entries := into.assign(into.Keys.Assign(keys, len(parts)), parts)
	if r.spec.Units && len(r.Partners) == 0 && r.spec.lists == 0 {
		into.tuples.fold(entries, into.entries.Len(), r.units, r.terms)
		return nil
	} else if r.spec.Units {
		into.tuples.add(entries, r.units, r.terms, batch, r.Partners)
		return nil
	}
	moments, width := into.moments, r.spec.Width
	for m, measure := range r.spec.Measures {
		absent := r.inputs[measure.Input].absent
		if measure.Summed() {
			scatterSums(moments[2*m:], width, measure.square-2*m, entries, r.terms[2*m+1], absent)
			continue
		}
		scatterCounts(moments[2*m:], width, entries, absent)
		for row := 0; measure.Listed && row < len(entries); row++ {
			if len(absent) == 0 || absent[row] == 0 {
				list := into.list(entries[row], m)
				*list = append(*list, r.terms[2*m+1][row])
				into.listed++
			}
		}
	}
	for _, p := range r.spec.cross {
		a, b := r.terms[p.A], r.terms[p.B]
		for row, entry := range entries {
			moments[int(entry)*width+p.At] += a[row] * b[row]
		}
	}
	return nil
}
