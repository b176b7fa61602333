package segment

import (
	"math/rand/v2"
	"slices"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
)

// pilot is a small sample from all over the rows. Its size as a file predicts
// that of the samples, which compress worse than rows in source order.
type pilot struct {
	fields    []column.Field
	positions []int64 // ascending
	columns   []*column.Vector
	random    *rand.Rand
}

func newPilot(rows *rowset.Set) *pilot {
	// Less than a block would pack tighter than the samples do.
	const fewest, mostValues = colfile.DefaultBlockRows, 2 << 20
	p := &pilot{fields: rows.Fields, columns: rowset.Vectors(rows.Fields), random: rand.New(rand.NewPCG(1, 1))}
	n := min(rows.Rows, max(fewest, min(rows.Rows/64, mostValues/int64(len(rows.Fields)))))
	for i := range n {
		from, to := i*rows.Rows/n, (i+1)*rows.Rows/n
		p.positions = append(p.positions, from+p.random.Int64N(to-from))
	}
	return p
}

// add takes the next block of a column. Different columns may be added concurrently.
func (p *pilot) add(col int, start int64, values *column.Vector) {
	from := p.columns[col].Len()
	n, _ := slices.BinarySearch(p.positions[from:], start+int64(values.Len()))
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(p.positions[from+i] - start)
	}
	p.columns[col].AppendRows(values, rows)
}

// cost predicts the sizes of files of sampled rows.
type cost struct {
	file int64   // of one without rows
	row  float64 // of each row
	text int     // of a row's strings in memory
}

func (c cost) of(files int, rows int64) int64 {
	return int64(files)*c.file + int64(float64(rows)*c.row)
}

func (p *pilot) cost(w *Writer) (cost, error) {
	order := make([]int32, len(p.positions))
	for i, row := range p.random.Perm(len(order)) {
		order[i] = int32(row)
	}
	shuffled := rowset.Vectors(p.fields)
	empty, err := w.measure(p.fields, shuffled)
	if err != nil {
		return cost{}, err
	}
	text := 0
	for col, v := range p.columns {
		shuffled[col].Gather(v, order)
		for _, code := range v.Codes {
			text += len(v.Dict.At(code))
		}
	}
	full, err := w.measure(p.fields, shuffled)
	return cost{file: empty, row: float64(max(1, full-empty)) / float64(len(order)), text: text / len(order)}, err
}
