package tally

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata/bins"
)

// Tally gathers the sizes and statistics of one column set's strata.
type Tally struct {
	*grouper
	fields  []column.Field
	sizes   []int64
	columns []statistics
}

// New returns an empty Tally for a table's fields and the types of a column set's members.
func New(fields []column.Field, members []column.Type) *Tally {
	return &Tally{grouper: newGrouper(members), fields: fields, columns: make([]statistics, len(fields))}
}

// Count assigns rows to strata and adds them to the sizes.
func (t *Tally) Count(members []*column.Vector, strata []uint32) {
	t.Assign(members, strata)
	t.grow()
	if len(t.sizes) == 1 {
		t.sizes[0] += int64(len(strata))
		return
	}
	for _, h := range strata {
		t.sizes[h]++
	}
}

func (t *Tally) grow() {
	t.sizes = append(t.sizes, make([]int64, t.Len()-len(t.sizes))...)
	for col, field := range t.fields {
		t.columns[col].grow(field.Type, t.Len())
	}
	t.growHistograms()
}

// Add takes one column of rows that were counted. Different columns may be
// added concurrently.
func (t *Tally) Add(col int, values *column.Vector, strata []uint32) {
	t.columns[col].add(values, strata)
	t.columns[col].histograms.add(values, strata)
	if values.Type == column.String {
		t.columns[col].texts.add(values, strata)
	}
}

// Strata is a finished Tally, in key order.
type Strata struct {
	Sizes []int64
	// Place gives the index here of each stratum that the Tally numbered.
	Place []uint32

	fields  []column.Field
	vectors []*column.Vector
	// histograms has, by column and stratum, those too that are not stored, for they may add up to one that is.
	histograms [][]bins.Histogram
	texts      [][]*textFigures // likewise
}

// Finish sorts the strata. After it, only Assign may be called on the Tally.
func (t *Tally) Finish() *Strata {
	order := t.sorted()
	s := &Strata{Sizes: make([]int64, len(order)), Place: make([]uint32, len(order))}
	for place, h := range order {
		s.Sizes[place], s.Place[h] = t.sizes[h], uint32(place)
	}
	for m, key := range t.keys {
		s.column(catalog.StratumKey(m), key.Type).Gather(key, order)
	}
	s.column(catalog.StratumSize, column.Int).Ints = s.Sizes
	for col, field := range t.fields {
		s.describe(field, &t.columns[col], order)
		t.columns[col] = statistics{}
	}
	return s
}

func (s *Strata) column(name string, t column.Type) *column.Vector {
	vector := &column.Vector{Type: t}
	s.fields, s.vectors = append(s.fields, column.Field{Name: name, Type: t}), append(s.vectors, vector)
	return vector
}

func (s *Strata) describe(field column.Field, from *statistics, order []int32) {
	counts := s.column(catalog.Count.Of(field.Name), column.Int)
	for place, h := range order {
		counts.Ints = append(counts.Ints, s.Sizes[place]-from.nulls[h])
	}
	s.histograms = append(s.histograms, from.histograms.sorted(order))
	s.describeBins(field.Name, s.histograms[len(s.histograms)-1], counts.Ints)
	s.texts = append(s.texts, from.texts.sorted(order))
	s.describeTexts(field.Name, s.texts[len(s.texts)-1])
	if field.Type == column.Bool || field.Type == column.String {
		return
	}
	least, greatest := s.column(catalog.Min.Of(field.Name), field.Type), s.column(catalog.Max.Of(field.Name), field.Type)
	for place, h := range order {
		switch {
		case counts.Ints[place] == 0:
			least.Append(column.Value{Null: true})
			greatest.Append(column.Value{Null: true})
		case field.Type == column.Float:
			least.Append(column.Value{Float: from.floats[h].min})
			greatest.Append(column.Value{Float: from.floats[h].max})
		default:
			least.Append(column.Value{Int: from.ints[h].min})
			greatest.Append(column.Value{Int: from.ints[h].max})
		}
	}
	if !field.Type.Numeric() {
		return
	}
	highs, lows := s.column(catalog.SumHigh.Of(field.Name), field.Type), s.column(catalog.SumLow.Of(field.Name), field.Type)
	for _, h := range order {
		if field.Type == column.Float {
			high, low := from.floats[h].sum()
			highs.Floats, lows.Floats = append(highs.Floats, high), append(lows.Floats, low)
		} else {
			highs.Ints, lows.Ints = append(highs.Ints, from.ints[h].high), append(lows.Ints, int64(from.ints[h].low))
		}
	}
}

// Columns returns the contents of the Strata file. tau is nil where base rows are kept.
func (s *Strata) Columns(stored []int64, tau *column.Vector) ([]column.Field, []*column.Vector) {
	n := len(s.fields)
	file := Strata{fields: s.fields[:n:n], vectors: s.vectors[:n:n]}
	file.column(catalog.StratumStored, column.Int).Ints = stored
	if tau != nil {
		*file.column(catalog.StratumTau, column.Int) = *tau
	}
	return file.fields, file.vectors
}
