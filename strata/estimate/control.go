package estimate

import "math"

// Sums adds up a measure over some rows: how many have it, their values, and the squares of those.
type Sums struct{ Count, Sum, Squares float64 }

// Control is a control variate for one measure of a group: a wider measure, which every row of the
// group has with the same value, and whose totals over the strata are known. The sample's error in
// those totals is then known too, and a share of it is taken from the group's own.
type Control struct {
	// errors are the known totals less their estimates, by term.
	errors [2]float64
	// own[a][b] is the covariance of two of the control's terms, and shared[a][b]
	// that of the measure's term a with the control's term b.
	own, shared [2][2]float64
	squares     [2]float64
}

// AddStratum counts the control on a stratum's drawn rows and on all its rows.
func (c *Control) AddStratum(d Draw, drawn, all Sums) {
	if !(d.unread() > 0) {
		return
	}
	weight := d.Weight()
	c.errors[0], c.errors[1] = c.errors[0]+(all.Count-weight*drawn.Count), c.errors[1]+(all.Sum-weight*drawn.Sum)
	c.squares[0], c.squares[1] = c.squares[0]+weight*drawn.Count, c.squares[1]+weight*drawn.Squares
	addCovariances(&c.own, d, drawn, drawn)
}

// AddGroup counts the measure, beside the control, on the drawn rows of a stratum that was added.
func (c *Control) AddGroup(d Draw, measure, control Sums) {
	if d.unread() > 0 {
		addCovariances(&c.shared, d, measure, control)
	}
}

// AddRounding allows for known sums of this magnitude, which may have lost digits.
func (c *Control) AddRounding(magnitude float64) {
	c.own[1][1] += (0x1p-44 * magnitude) * (0x1p-44 * magnitude)
}

// addCovariances adds those of the terms of y and x, where x has the value of y on each row that has y.
func addCovariances(into *[2][2]float64, d Draw, y, x Sums) {
	scale, centring := d.factors()
	count, sum := x.Count*centring, x.Sum*centring
	into[0][0] += scale * (y.Count - y.Count*count)
	into[0][1] += scale * (y.Sum - y.Count*sum)
	into[1][0] += scale * (y.Sum - y.Sum*count)
	into[1][1] += scale * (y.Squares - y.Sum*sum)
}

func along(covariances *[2][2]float64, presence, value float64) float64 {
	return presence*presence*covariances[0][0] + presence*value*(covariances[0][1]+covariances[1][0]) + value*value*covariances[1][1]
}

// correction is a control that has been applied: its slope, and the span of its values on the rows not read.
type correction struct {
	slope float64
	span  Span
}

// CorrectCount applies a control to a measure that only counts, by the regression estimator. No row's
// residual is above 1, so the guard holds as it is, also for strata that the control leaves out.
func (e *Evidence) CorrectCount(measure int, c *Control) {
	e.correct(measure, c, min(c.shared[0][0]/c.own[0][0], 1))
}

// CorrectSum applies a control that covers every stratum to both terms of a measure. Its slope β is the one that
// gives the narrowest interval to the total of value + offset. One unread row adds 1 − β of its value
// if it is in the group, and takes away β of it if not, so the guard has a say in β beside the variance.
func (e *Evidence) CorrectSum(measure int, c *Control, offset float64, span Span) {
	inside, outside := e.Spans[measure].reach(offset, 1), span.reach(offset, 1)
	guard := e.Level.z * e.Level.z / e.Level.spreadZ * e.Exposure.Guard
	shared, own := along(&c.shared, offset, 1), along(&c.own, offset, 1)
	insideSquare, outsideSquare := (guard*inside)*(guard*inside), (guard*outside)*(guard*outside)
	// The squared width is one parabola in β up to where the two reaches are equal, and another from there on.
	slope := min((shared+insideSquare)/(own+insideSquare), max(inside/(inside+outside), shared/(own+outsideSquare)), 1)
	if outside < math.Inf(1) && e.correct(measure, c, slope) {
		if e.corrections == nil {
			e.corrections = make([]correction, len(e.Spans))
		}
		e.corrections[measure] = correction{slope, span}
	}
}

// correct moves a measure's totals, and gives them the covariances of their residuals. The
// measure must have no products with others. It does nothing where the sample is too thin to trust.
func (t *Totals) correct(measure int, c *Control, slope float64) bool {
	sums := t.Sums[2*measure:][:2]
	if !(slope > 0 && math.Abs(slope*c.errors[0]) < sums[0] && math.Abs(c.errors[1]) < math.Inf(1)) {
		return false
	}
	for term := range sums {
		sums[term] += slope * c.errors[term]
		t.squares[2*measure+term] += slope * slope * c.squares[term]
	}
	for i, p := range t.products {
		if a, b := p.A%2, p.B%2; p.A/2 == measure {
			t.covariances[i] += slope * (slope*c.own[a][b] - c.shared[a][b] - c.shared[b][a])
		}
	}
	return true
}
