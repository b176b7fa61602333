package control

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/strata/bins"
	"github.com/glimpse/glimpse/strata/estimate"
)

// total controls a sum or a mean by its column's total, or a count by the rows in a band.
type total struct {
	Want
	set  *Set
	slot int
	band *band // or nil
	// drawn and stored are by place. Outliers are in neither.
	drawn, stored []estimate.Sums
	// By slice: the span of the unread values, and the size of the numbers behind stored.
	spans      []estimate.Span
	magnitudes []float64

	square  int                // where the measure's squares stand among the moments
	current []estimate.Control // by slice
	visit   func(int32, estimate.Draw, []float64)
}

// band is the bins of a column that hold every row that passes a filter.
type band struct {
	*scan.Histograms
	first, last int
}

func (b *band) rows(stratum int32) float64 {
	return b.Below(stratum, b.last+1) - b.Below(stratum, b.first)
}

func (s *Set) addTotal(want Want, slot int, b *band) {
	t := &total{Want: want, set: s, slot: slot, band: b, drawn: make([]estimate.Sums, len(s.cover.Strata))}
	t.visit, t.current = t.addGroup, make([]estimate.Control, len(s.places))
	for _, p := range s.spec.Products {
		if p.A == p.B && p.A/2 == want.Measure {
			t.square = p.At
		}
	}
	if b == nil {
		t.spans = make([]estimate.Span, len(s.places))
	}
	s.totals = append(s.totals, t)
}

// addBand controls a count by the column whose histograms leave the smallest share of the rows, if the filter bounds any.
func (s *Set) addBand(ctx context.Context, p *join.Plan, want Want) error {
	conditions := s.cover.Filter
	if want.Filter != nil {
		conditions = append(slices.Clip(conditions), want.Filter)
	}
	filter := expr.All(conditions)
	var best *band
	bestSlot, least := 0, 1.0
	for _, slot := range expr.Slots(nil, conditions) {
		if !p.Driver.Has(slot) || !p.Query.Types[slot].Numeric() || !filter.Rejects(slot) {
			continue
		}
		b, share, err := s.band(ctx, filter, slot, len(p.Query.Types))
		if err != nil {
			return err
		}
		if share < least {
			best, bestSlot, least = b, slot, share
		}
	}
	if best != nil {
		s.addTotal(want, bestSlot, best)
	}
	return nil
}

// band returns the band of a slot under a filter, and its share of the rows of the strata that have histograms.
func (s *Set) band(ctx context.Context, filter *expr.Node, slot, slots int) (_ *band, share float64, _ error) {
	family := s.cover.Family
	histograms, err := family.Histograms(ctx, slot-s.offset)
	if err != nil || !slices.ContainsFunc(s.cover.Strata, histograms.Has) {
		return nil, 1, err
	}
	own, err := family.Ranges(ctx, slot-s.offset)
	if err != nil {
		return nil, 1, err
	}
	ranges, all := slices.Repeat([]expr.Range{scan.Unbounded}, slots), scan.Empty
	for _, h := range s.cover.Strata {
		all = expr.Range{Low: min(all.Low, own[h].Low), High: max(all.High, own[h].High)}
	}
	ranges[slot] = all
	if expr.Narrow(filter, ranges); !(ranges[slot].Low <= ranges[slot].High) {
		return nil, 1, nil
	}
	b := &band{histograms, bins.Standard().Of(ranges[slot].Low), bins.Standard().Of(ranges[slot].High)}
	var inside, rows float64
	for _, h := range s.cover.Strata {
		if b.Has(h) {
			inside, rows = inside+b.rows(h), rows+float64(family.Sizes[h])
		}
	}
	return b, inside / rows, nil
}

// Stored returns what gives the count and the sum of a column in each stratum of a cover's family. Without summed, the sum is 0.
func Stored(ctx context.Context, c *cover.Cover, col int, summed bool) (func(stratum int32) (count, sum float64), error) {
	field := c.Family.Table.Columns[col]
	present, err := c.Family.Column(ctx, catalog.Count.Of(field.Name), column.Int)
	if err != nil {
		return nil, err
	}
	var highs, lows *column.Vector
	if summed {
		highs, lows, err = c.Family.Sums(ctx, col)
	}
	return func(h int32) (count, sum float64) {
		switch {
		case present.IsNull(int(h)) || present.Ints[h] == 0:
			return 0, 0
		case !summed:
		case highs.Type == column.Float:
			sum = highs.Floats[h] + lows.Floats[h]
		default:
			sum = (float64(highs.Ints[h]-lows.Ints[h]>>63)*0x1p64 + float64(lows.Ints[h])) / float64(field.Type.One())
		}
		return float64(present.Ints[h]), sum
	}, err
}

func (t *total) covers(place int32) bool {
	return t.band == nil || t.band.Has(t.set.cover.Strata[place])
}

func (t *total) load(ctx context.Context) error {
	c := t.set.cover
	t.stored, t.magnitudes = make([]estimate.Sums, len(c.Strata)), make([]float64, len(t.set.places))
	if t.band != nil {
		for place, h := range c.Strata {
			if t.band.Has(h) {
				t.stored[place].Count = t.band.rows(h)
			}
		}
		return nil
	}
	stored, err := Stored(ctx, c, t.slot-t.set.offset, true)
	for place := 0; err == nil && place < len(c.Strata); place++ {
		count, sum := stored(c.Strata[place])
		t.stored[place] = estimate.Sums{Count: count, Sum: sum - count*t.Shift}
		t.magnitudes[c.SliceOf[place]] += math.Abs(sum) + math.Abs(count*t.Shift)
	}
	return err
}

func (t *total) merge(sums []estimate.Sums, outliers bool) {
	for place, more := range sums {
		if own := &t.drawn[place]; !outliers {
			*own = estimate.Sums{Count: own.Count + more.Count, Sum: own.Sum + more.Sum, Squares: own.Squares + more.Squares}
		} else if more.Count > 0 {
			t.stored[place].Count, t.stored[place].Sum = t.stored[place].Count-more.Count, t.stored[place].Sum-more.Sum
			t.magnitudes[t.set.cover.SliceOf[place]] += math.Sqrt(more.Count * more.Squares)
		}
	}
}

// addGroup takes the group's moments in one part. The parts after the strata are outliers.
func (t *total) addGroup(place int32, d estimate.Draw, moments []float64) {
	if int(place) >= len(t.drawn) || !t.covers(place) {
		return
	}
	own := estimate.Sums{Count: moments[2*t.Measure]}
	if t.band == nil {
		own.Sum, own.Squares = moments[2*t.Measure+1], moments[t.square]
	}
	t.current[t.set.cover.SliceOf[place]].AddGroup(d, own, t.drawn[place])
}

func (t *total) correct(g *estimate.Group) {
	count, sum, span := g.Sums[2*t.Measure], g.Sums[2*t.Measure+1], g.Spans[t.Measure]
	if count == 0 || t.band == nil && !(span.Low < span.High) {
		return // the group's values are unseen, or known as they are
	}
	current := &t.current[g.Slice]
	*current = estimate.Control{}
	for _, place := range t.set.places[g.Slice] {
		if t.covers(place) {
			current.AddStratum(t.set.draws[place], t.drawn[place], t.stored[place])
		}
	}
	g.Strata(t.visit)
	current.AddRounding(t.magnitudes[g.Slice])
	switch t.Use {
	case Count:
		g.CorrectCount(t.Measure, current)
	case Mean:
		g.CorrectSum(t.Measure, current, -sum/count, t.spans[g.Slice])
	default:
		g.CorrectSum(t.Measure, current, t.Shift, t.spans[g.Slice])
	}
}
