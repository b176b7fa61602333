package segment

import (
	"math/rand/v2"
	"slices"

	"github.com/zeebo/xxh3"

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
	texts     []*pilotText // nil but for strings
	random    *rand.Rand
}

// pilotTextBytes is the distinct text that a pilot keeps of all its columns.
const pilotTextBytes = 8 << 20

// pilotText keeps a string column's distinct values while there is room, and
// only their lengths after that.
type pilotText struct {
	codes             map[uint64]uint32 // by the hash of a value
	room, kept, shorn int
	total             int // of all rows
}

func newPilot(rows *rowset.Set) *pilot {
	p := &pilot{fields: rows.Fields, columns: rowset.Vectors(rows.Fields), texts: make([]*pilotText, len(rows.Fields)), random: rand.New(rand.NewPCG(1, 1))}
	var texts []*pilotText
	for col, v := range p.columns {
		if v.Type == column.String {
			v.Dict, p.texts[col] = new(column.Dict), &pilotText{codes: map[uint64]uint32{}}
			texts = append(texts, p.texts[col])
		}
	}
	for _, text := range texts {
		text.room = pilotTextBytes / len(texts)
	}
	// Less than a block would pack tighter than the samples do.
	const mostValues = 2 << 20
	fewest := int64(colfile.BlockRowsFor(len(rows.Fields), 0))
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
	if p.texts[col] == nil {
		p.columns[col].AppendRows(values, rows)
		return
	}
	for _, row := range rows {
		p.texts[col].add(p.columns[col], values.Value(int(row)))
	}
}

func (t *pilotText) add(to *column.Vector, value column.Value) {
	hash := xxh3.HashString(value.Text)
	code, seen := t.codes[hash]
	if !seen {
		keep := min(len(value.Text), t.room-t.kept)
		code = to.Dict.Add(value.Text[:keep])
		t.codes[hash], t.kept, t.shorn = code, t.kept+keep, t.shorn+len(value.Text)-keep
	}
	to.Codes, to.Nulls, t.total = append(to.Codes, code), append(to.Nulls, 0), t.total+len(value.Text)
	if value.Null {
		to.Nulls[len(to.Nulls)-1] = 1
	}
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
	var text int
	var shorn float64
	for col, v := range p.columns {
		shuffled[col].Gather(v, order)
		t := p.texts[col]
		if t == nil {
			continue
		}
		text += t.total
		if t.shorn == 0 {
			continue
		}
		// The text that was not kept is taken to compress as the rest does.
		bytes, err := w.measure(p.fields[col:col+1], shuffled[col:col+1])
		if err != nil {
			return cost{}, err
		}
		shorn += float64(t.shorn) * float64(bytes) / float64(t.kept)
	}
	full, err := w.measure(p.fields, shuffled)
	return cost{file: empty, row: (float64(max(1, full-empty)) + shorn) / float64(len(order)), text: text / len(order)}, err
}
