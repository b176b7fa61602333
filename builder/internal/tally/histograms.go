package tally

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata/bins"
)

const (
	// A histogram takes a few kilobytes at most, and a column set keeps no more of them. The
	// strata that were met first have them, and those are mostly the large ones.
	mostHistograms = 1 << 14
	// That of fewer values would take more of the budget than the rows that it saves.
	leastHistogramValues = 12_000
)

// histograms counts one numeric column's values by bin, for the first strata. One
// that has fewer values than its stratum has missed some, and is not stored.
type histograms struct {
	strata  []bins.Histogram
	widened column.Vector
}

func (t *Tally) growHistograms() {
	numeric := 0
	for _, field := range t.fields {
		if field.Type.Numeric() {
			numeric++
		}
	}
	for col, field := range t.fields {
		if own := &t.columns[col].histograms; field.Type.Numeric() {
			own.strata = append(own.strata, make([]bins.Histogram, min(t.Len(), mostHistograms/numeric)-len(own.strata))...)
		}
	}
}

func (h *histograms) add(v *column.Vector, strata []uint32) {
	switch {
	case len(h.strata) == 0:
	case v.Type == column.Float:
		addToBins(h.strata, v.Floats, v.Nulls, strata)
	case v.Type.IsDecimal():
		h.widened.Widen(v, column.Float)
		addToBins(h.strata, h.widened.Floats, v.Nulls, strata)
	default:
		addToBins(h.strata, v.Ints, v.Nulls, strata)
	}
}

func addToBins[T int64 | float64](all []bins.Histogram, values []T, nulls []uint8, strata []uint32) {
	scale := bins.Standard()
	for i, h := range strata {
		if int(h) < len(all) && (len(nulls) == 0 || nulls[i] == 0) {
			all[h].Add(scale.Of(float64(values[i])), 1)
		}
	}
}

// merge adds the histograms of a Strata file. A malformed one is left out, like one that is missing.
func (h *histograms) merge(file File, name string, strata []uint32) {
	encoded, counts := file[catalog.Bins.Of(name)], file[catalog.Count.Of(name)]
	if encoded == nil || counts == nil {
		return
	}
	for row, stratum := range strata {
		if own, err := bins.Decode(encoded.Value(row).Text, counts.Ints[row]); err == nil && int(stratum) < len(h.strata) {
			h.strata[stratum].Merge(own)
		}
	}
}

// rollUp adds the histograms of a finer column set's strata, in their order.
func (h *histograms) rollUp(finer []bins.Histogram, strata []uint32) {
	for row, own := range finer {
		if int(strata[row]) < len(h.strata) {
			h.strata[strata[row]].Merge(own)
		}
	}
}

// sorted returns the histograms of strata in an order, or nil for a column that has none.
func (h *histograms) sorted(order []int32) []bins.Histogram {
	if len(h.strata) == 0 {
		return nil
	}
	all := make([]bins.Histogram, len(order))
	for place, stratum := range order {
		if int(stratum) < len(h.strata) {
			all[place] = h.strata[stratum]
		}
	}
	return all
}

// describeBins adds a column of the histograms that are worth storing, if any is.
func (s *Strata) describeBins(name string, all []bins.Histogram, counts []int64) {
	var encoded *column.Vector
	for place, h := range all {
		worth := counts[place] >= leastHistogramValues && h.Total() == counts[place]
		if worth && encoded == nil {
			encoded = s.column(catalog.Bins.Of(name), column.String)
			for range place {
				encoded.Append(column.Value{Null: true})
			}
		}
		if worth {
			encoded.Append(column.Value{Text: h.Encode()})
		} else if encoded != nil {
			encoded.Append(column.Value{Null: true})
		}
	}
}
