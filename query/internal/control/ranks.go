package control

import (
	"context"

	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/strata/bins"
	"github.com/glimpse/glimpse/strata/estimate"
)

// A control with more counts than this, for its strata and bins, would take longer to go through than the rows that it saves.
const mostCounts = 1 << 17

// ranks controls the quantiles of a column by its histograms.
type ranks struct {
	Want
	set    *Set
	stored *scan.Histograms
	// drawn and outliers have a row of counts for each place that has a histogram, for so many bins from the first.
	drawn, outliers []int64
	rowOf           []int32 // by place: where its row starts, or -1
	first, width    int
}

// binned is the ranks of one slice, cut at a bin. It is an estimate.Binned.
type binned struct {
	*ranks
	slice, cut int
}

func (s *Set) addRanks(ctx context.Context, want Want) error {
	stored, err := s.cover.Family.Histograms(ctx, want.Arg.Slot-s.offset)
	if err != nil {
		return err
	}
	first, last, rows := 1<<30, 0, 0
	for _, h := range s.cover.Strata {
		if stored.Has(h) {
			from, to := stored.Bins(h)
			first, last, rows = min(first, from), max(last, to), rows+1
		}
	}
	width := last + 1 - first
	if rows == 0 || rows*width > mostCounts {
		return nil
	}
	r := &ranks{Want: want, set: s, stored: stored, drawn: make([]int64, 0, rows*width), rowOf: make([]int32, len(s.cover.Strata)), first: first, width: width}
	for place, h := range s.cover.Strata {
		if r.rowOf[place] = -1; stored.Has(h) {
			r.rowOf[place], r.drawn = int32(len(r.drawn)), r.drawn[:len(r.drawn)+width]
		}
	}
	s.ranks = append(s.ranks, r)
	return nil
}

func (r *ranks) covers(place int32) bool { return int(place) < len(r.rowOf) && r.rowOf[place] >= 0 }

func (r *ranks) merge(more []int64, outliers bool) {
	counts := r.drawn
	if outliers {
		if r.outliers == nil {
			r.outliers = make([]int64, len(r.drawn))
		}
		counts = r.outliers
	}
	for i, count := range more {
		counts[i] += count
	}
}

// split cuts a place's row of counts.
func (r *binned) split(counts []int64, place int32) estimate.Split {
	if counts == nil || !r.covers(place) {
		return estimate.Split{}
	}
	row, cut := counts[r.rowOf[place]:][:r.width], r.cut-r.first
	from, to := min(max(cut, 0), r.width), min(max(cut+1, 0), r.width)
	below, inside := add(row[:from]), add(row[from:to])
	return estimate.Split{Below: below, Inside: inside, All: below + inside + add(row[to:])}
}

func add(counts []int64) float64 {
	var sum int64
	for _, count := range counts {
		sum += count
	}
	return float64(sum)
}

func (r *binned) Cut(x float64) (low, high float64) {
	scale := bins.Standard()
	r.cut = scale.Of(x)
	return scale.Edge(r.cut), scale.Edge(r.cut + 1)
}

func (r *binned) Strata(visit func(d estimate.Draw, drawn, all estimate.Split)) {
	for _, place := range r.set.places[r.slice] {
		if !r.covers(place) {
			continue
		}
		h, aside := r.set.cover.Strata[place], r.split(r.outliers, place)
		below := r.stored.Below(h, r.cut)
		visit(r.set.draws[place], r.split(r.drawn, place), estimate.Split{
			Below: below - aside.Below, Inside: r.stored.Below(h, r.cut+1) - below - aside.Inside, All: r.stored.Below(h, r.first+r.width) - aside.All,
		})
	}
}

func (r *binned) Drawn(place int32) (estimate.Split, bool) {
	return r.split(r.drawn, place), r.covers(place)
}
