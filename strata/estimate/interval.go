package estimate

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Method is a way to bound an error.
type Method string

// Guarded is the default. The others are distribution-free.
const (
	Guarded   Method = ""
	Hoeffding Method = "hoeffding"
	Serfling  Method = "serfling"
	Chernoff  Method = "chernoff"
	Bernstein Method = "bernstein"
)

// Level is a method at a confidence.
type Level struct {
	method Method
	alpha  float64
	// z sets the guard, and spreadZ multiplies a standard error. A quantile takes
	// quantileZ where the values lie evenly around it, and tiedZ where they do not.
	z, spreadZ, quantileZ, tiedZ float64
	delta                        float64 // the chance allowed to each distribution-free bound
}

func upperTail(chance float64) float64 { return -distuv.UnitNormal.Quantile(chance) }

// NewLevel returns the level at which a cell misses with a chance of at most
// alpha. A distribution-free method shares alpha among events: every bound, at
// every sample size, that might be used. Guarded pays for stopping on a lucky
// interval with α/4 in each tail, and α/8 for quantiles.
func NewLevel(method Method, alpha float64, events int) Level {
	z, tiedZ := upperTail(alpha/4), upperTail(alpha/8)
	return Level{method: method, alpha: alpha, z: z, spreadZ: z, quantileZ: tiedZ, tiedZ: tiedZ, delta: alpha / float64(max(events, 1))}
}

// OnWidth returns the level for a reader that stops by the width of the intervals alone. A width
// says little of the error, so that costs less: α/3 in each tail. The guard stays as it is.
func (l Level) OnWidth() Level {
	l.spreadZ = upperTail(l.alpha / 3)
	l.quantileZ = l.spreadZ
	return l
}

// Z returns the number of standard errors in a Guarded half-width.
func (l Level) Z() float64 { return l.z }

// Span bounds a measure's values on the rows not read. Low > High: they have none.
type Span struct{ Low, High float64 }

// Evidence is what is known of one group.
type Evidence struct {
	*Totals
	Spans []Span // one for each measure
	// JoinedSpans bound a measure's mean over all the rows that one row of a sampled, joined table meets.
	JoinedSpans []Span
	Exposure    Exposure
	Level       Level
	// Pooled says that estimates will be added up over many groups. Their errors then
	// cancel but their biases do not, so a mean gets slack for what linearising leaves out.
	Pooled bool
}

// Interval is an estimate with its ends. An unknown end is infinite.
type Interval struct {
	Value, Low, High float64
	// GuardShare is the part of the squared width that falls as 1/n², not as 1/n.
	GuardShare float64
}

// Interval bounds an estimate.
func (e *Evidence) Interval(x Estimate) Interval {
	half, guardShare := e.halfWidth(x)
	low, high := x.Value-half-x.below, x.Value+half+x.above
	if math.IsNaN(low) {
		low = math.Inf(-1)
	}
	if math.IsNaN(high) {
		high = math.Inf(1)
	}
	return Interval{x.Value, low, high, guardShare}
}

// halfWidth bounds the error of an estimate's linear part. Guarded gives
// √(z²V + k²B²), where k is about z², and B is the most that one unseen row could add. V alone
// fails on skewed data: a sample that has missed the large values also
// understates its variance, and so looks finished.
func (e *Evidence) halfWidth(x Estimate) (half, guardShare float64) {
	switch {
	case x.parts != nil:
		return jointHalfWidth(x.parts)
	case x.gradient == nil || e.Exposure.None():
		return 0, 0
	case e.Level.method != Guarded:
		return e.provenHalfWidth(x), 0
	}
	return e.Level.guarded(e.Variance(x)+e.rounding(x), e.guard(x))
}

func (l Level) guarded(variance, guard float64) (half, guardShare float64) {
	guard *= l.z * l.z
	half = math.Hypot(l.spreadZ*math.Sqrt(variance), guard)
	if half == 0 || math.IsInf(half, 0) {
		return half, 0
	}
	return half, (guard / half) * (guard / half)
}

// guard returns B.
func (e *Evidence) guard(x Estimate) (guard float64) {
	if e.Exposure.Guard > 0 {
		guard = e.Exposure.Guard * reach(x, e.Spans, e.corrections)
	}
	if e.Exposure.Joined > 0 {
		guard = max(guard, e.Exposure.Joined*reach(x, e.JoinedSpans, nil))
	}
	return guard
}

// reach returns how far one row of weight 1 can move an estimate.
func reach(x Estimate, spans []Span, corrections []correction) (reach float64) {
	for m, span := range spans {
		presence, value := x.gradient[2*m], x.gradient[2*m+1]
		own := span.reach(presence, value)
		if m < len(corrections) && corrections[m].slope > 0 {
			c := corrections[m]
			own = max((1-c.slope)*own, c.slope*c.span.reach(presence, value))
		}
		reach += own
	}
	return reach
}

// reach returns the greatest size of presence + value·x, for x in the span.
func (s Span) reach(presence, value float64) float64 {
	switch {
	case s.Low > s.High:
		return 0
	case value == 0:
		return math.Abs(presence)
	}
	return max(math.Abs(presence+value*s.Low), math.Abs(presence+value*s.High))
}

// rounding bounds the variance that cancellation may have lost, where values lie
// close together and far from zero.
func (e *Evidence) rounding(x Estimate) (squares float64) {
	for k, slope := range x.gradient {
		if slope != 0 {
			squares += slope * slope * e.squares[k]
		}
	}
	return 0x1p-46 * e.Exposure.heaviest * squares
}
