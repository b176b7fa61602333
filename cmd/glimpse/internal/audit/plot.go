package audit

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
)

// The frame of a plot within the viewBox of page.html.
const frameLeft, frameRight, frameTop, frameBottom = 64.0, 404.0, 12.0, 272.0

// plot is a scatter plot in the page's coordinates.
type plot struct {
	Title, XTitle, YTitle string
	XTicks, YTicks        []tick
	Guides                []line
	Marks                 []mark
}

type tick struct {
	At    float64
	Label string
}

type line struct {
	X1, Y1, X2, Y2 float64
	Class          string
}

type mark struct {
	X, Y, Low, High float64
	Missed          bool
	Tip             string
}

// axis maps values to a coordinate: by their logarithm if they span orders of magnitude.
type axis struct {
	low, high, from, to float64
	log                 bool
}

func newAxis(values []float64, from, to float64) axis {
	values = slices.DeleteFunc(slices.Clone(values), func(x float64) bool { return !finite(x) })
	a := axis{low: slices.Min(values), high: slices.Max(values), from: from, to: to}
	if a.log = a.low > 0 && a.high > 100*a.low; a.log {
		a.low, a.high = math.Log10(a.low), math.Log10(a.high)
	}
	margin := max(a.high/20-a.low/20, math.Abs(a.high)*1e-9)
	if a.low == a.high {
		margin = max(math.Abs(a.low)/10, 1e-3)
	}
	if a.low != 0 || a.log {
		a.low -= margin
	}
	a.high += margin
	return a
}

func (a axis) at(x float64) float64 {
	if a.log {
		x = math.Log10(max(x, math.SmallestNonzeroFloat64))
	}
	share := min(1, max(0, (x-a.low)/(a.high-a.low)))
	return math.Round(10*(a.from+share*(a.to-a.from))) / 10
}

// ticks fall on round numbers: at most six multiples of 1, 2 or 5 times a power of ten.
func (a axis) ticks(label func(float64) string) (ticks []tick) {
	rough := (a.high - a.low) / 6
	step := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{2, 2.5, 2} {
		if step < rough {
			step *= factor
		}
	}
	if a.log {
		step = math.Ceil(step)
	}
	for i := math.Ceil(a.low / step); i*step <= a.high && len(ticks) < 7; i++ {
		x := i*step + 0 // not -0
		if a.log {
			x = math.Pow(10, x)
		}
		ticks = append(ticks, tick{a.at(x), label(x)})
	}
	return ticks
}

func shortNumber(x float64) string {
	if size := math.Abs(x); size >= 1e4 && size < 1e15 {
		value, prefix := humanize.ComputeSI(x)
		return fmt.Sprintf("%.5g%s", value, prefix)
	}
	return fmt.Sprintf("%.5g", x)
}

// truthPlot shows each estimate, with its interval, against the truth. Estimates
// of a single truth would hide each other, so they stand side by side.
func truthPlot(s scatter) plot {
	var values []float64
	for _, p := range s.points {
		values = append(values, p.truth, p.value, p.low, p.high)
	}
	x, y := newAxis(values, frameLeft, frameRight), newAxis(values, frameBottom, frameTop)
	out := plot{
		Title: screen.Clean(s.column), XTitle: "exact value", YTitle: "estimate and interval",
		XTicks: x.ticks(shortNumber), YTicks: y.ticks(shortNumber),
		Guides: []line{{frameLeft, frameBottom, frameRight, frameTop, "truth"}},
	}
	truth := s.points[0].truth
	single := !slices.ContainsFunc(s.points, func(p point) bool { return p.truth != truth })
	if single {
		x = axis{low: -1, high: float64(len(s.points)), from: frameLeft, to: frameRight}
		out.XTitle, out.XTicks, out.Guides[0].Y1, out.Guides[0].Y2 = "one estimate after another", nil, y.at(truth), y.at(truth)
	}
	for i, p := range s.points {
		across := p.truth
		if single {
			across = float64(i)
		}
		tip := fmt.Sprintf("%s: %.6g [%.6g, %.6g], exactly %.6g", cellName{p.group, s.column}, p.value, p.low, p.high, p.truth)
		out.Marks = append(out.Marks, mark{x.at(across), y.at(p.value), y.at(p.low), y.at(p.high), !p.held, screen.Clean(tip)})
	}
	return out
}

// errorPlot shows each round's largest error against the rows that it read, and the way there.
func errorPlot(f Finding) plot {
	rows, errors := []float64{0}, []float64{0, f.RelativeError}
	for _, r := range slices.Concat(f.rounds, slices.Concat(f.trails...)) {
		rows, errors = append(rows, float64(r.rowsRead)), append(errors, r.worstError)
	}
	if most := 4 * f.RelativeError; most > 0 && f.WorstError != nil { // the first buckets can be far off
		errors = append(slices.DeleteFunc(errors, func(e float64) bool { return e > most }), *f.WorstError)
	}
	x, y := newAxis(rows, frameLeft, frameRight), newAxis(errors, frameBottom, frameTop)
	out := plot{
		Title: "Error against rows read", XTitle: "rows read", YTitle: "largest error of the round",
		XTicks: x.ticks(shortNumber), YTicks: y.ticks(render.Percent),
	}
	if f.RelativeError > 0 {
		out.Guides = []line{{frameLeft, y.at(f.RelativeError), frameRight, y.at(f.RelativeError), "bound"}}
	}
	for _, trail := range f.trails {
		for i := 1; i < len(trail); i++ {
			from, to := trail[i-1], trail[i]
			out.Guides = append(out.Guides, line{x.at(float64(from.rowsRead)), y.at(from.worstError), x.at(float64(to.rowsRead)), y.at(to.worstError), "trail"})
		}
	}
	for i, r := range f.rounds {
		tip := fmt.Sprintf("round %d: %s after %s", i+1, render.Percent(r.worstError), render.Count(r.rowsRead, "row", "rows"))
		height := y.at(r.worstError)
		out.Marks = append(out.Marks, mark{x.at(float64(r.rowsRead)), height, height, height, r.missed, tip})
	}
	return out
}
