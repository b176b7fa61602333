package approx

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// cause is what keeps the values that rest on an input from their bound, beyond their width.
type cause struct {
	doubt intervals.Doubt
	ranks bool
}

func (c *cause) add(q *intervals.Quantity) {
	c.doubt, c.ranks = max(c.doubt, q.Doubt), c.ranks || q.SortKeys != nil
}

// Unmet says why some values miss the bound and what to do about it, and perhaps gives a hint. It returns nil where all are met.
func (l *Loop) Unmet() []string {
	if i := slices.IndexFunc(l.inputs, (*input).misses); i >= 0 {
		return l.Why(l.inputs[i].Aggregate)
	}
	return nil
}

// RanOut reports whether a sample ran out before the values that rest on it met their bound.
func (l *Loop) RanOut() bool {
	return slices.ContainsFunc(l.inputs, func(in *input) bool { return in.exhausted() && in.misses() })
}

// Why is Unmet for one aggregate.
func (l *Loop) Why(a *plan.Aggregate) []string {
	var worst *input
	for _, in := range l.inputs {
		if in.Aggregate == a && (worst == nil || !worst.exhausted() && (in.exhausted() || in.misses())) {
			worst = in
		}
	}
	if bound := l.absoluteBound(); bound > 0 {
		return []string{worst.why(), "a value near zero cannot meet a relative bound from a sample; add OR ABSOLUTE " + roundedUp(bound, 1) + ", or another bound in its own units"}
	}
	return []string{worst.why()}
}

func (in *input) why() string {
	set := ""
	if columns := in.ColumnSet(); len(columns) > 0 {
		set = "the column set (" + strings.Join(columns, ", ") + ")"
	}
	switch {
	case in.Estimator.Unestimable() != "" && in.WantedKey != "":
		return advise(in.Estimator.Unestimable()+" cannot be estimated from a sample of rows", "a build with --key "+in.WantedKey)
	case in.Estimator.Unestimable() != "":
		return in.Estimator.Unestimable() + " cannot be estimated from a sample"
	case in.Hashed != nil && in.Hashed.Undecided(in.level) > 0:
		return advise("too few of the sampled values of "+in.Hashed.Key+" match, or those with the most rows could change the answer", "a looser bound")
	case in.spentKey() != "":
		return advise("too few of the sampled values of "+in.spentKey()+" match", "a looser bound", "a larger --budget")
	case in.cause.doubt == intervals.Boundless:
		return "an aggregate's values have no finite bound; a WHERE that limits them would give one"
	case in.sample.Fixed:
		return "the table sample is too small; take a larger share"
	case !in.exhausted():
		return "the time ran out"
	case in.cause.doubt == intervals.Unproven:
		return advise("a sample cannot prove the least or greatest value", "a quantile", set)
	case in.cause.doubt == intervals.Incomplete || in.cause.doubt == intervals.Unlisted:
		return advise("groups that the sample has not shown could change the answer", set)
	case in.cause.ranks:
		return "some ranks are too close to call; leave the rank out of the select list, or only filter by it"
	}
	return in.shortfall(set)
}

// advise adds to a reason the remedies that are not empty.
func advise(reason string, remedies ...string) string {
	if remedies = slices.DeleteFunc(remedies, func(remedy string) bool { return remedy == "" }); len(remedies) == 0 {
		return reason
	}
	return reason + "; " + strings.Join(remedies, ", or ") + " would serve"
}

// shortfall predicts the error and the budget at which the samples would do.
func (in *input) shortfall(set string) string {
	const margin = 1.15 // for the noise of the prediction
	var miss, growth float64
	for i := range in.slices {
		if !in.open(i) {
			continue
		}
		reading := in.Sampler.Reading(i)
		if reading.Gap = in.slices[i].shownGap; reading.Gap.Met() && in.slices[i].exhausted {
			reading.Gap = in.slices[i].gap
		}
		if reading.Gap.Met() || reading.Whole && in.scanRows == 0 {
			continue
		}
		own := reading.Gap.Miss
		if in.scanRows == 0 && reading.Read < reading.Stored {
			own *= reading.Shrinkage(float64(reading.Stored))
		}
		// The rows needed are n·m² of an endless table, and fewer of one that runs out.
		share := float64(reading.Stored) / float64(reading.Size)
		if miss = max(miss, own); own > 1 && own < math.Inf(1) {
			growth = max(growth, own*own/(1-share+share*own*own))
		}
	}
	bound := in.loop.looser(margin * max(miss, 1))
	switch {
	case in.scanRows > 0:
		return advise("the exact scan of "+humanize.Comma(in.scanRows)+" rows costs less than reading on", bound)
	case bound == "":
		return advise("too few of the sampled rows match", set, "a larger --budget")
	}
	return advise("the samples are too small for the bound", bound, set, "about "+roundedUp(margin*max(growth, 1.2), 2)+" times the --budget")
}

// looser spells the clause that a value would meet which misses this one by a factor, or returns "" for none.
func (l *Loop) looser(miss float64) string {
	var parts []string
	// A relative bound is a share of the truth, which may lie at the interval's lower end.
	if radius := miss * l.Goal.Relative / (1 + l.Goal.Relative); radius > 0 && radius < 0.47 {
		parts = append(parts, roundedUp(100*radius/(1-radius), 2)+"%")
	}
	if bound := miss * l.Goal.Absolute; bound > 0 && bound < math.Inf(1) {
		parts = append(parts, "ABSOLUTE "+roundedUp(bound, 2))
	}
	if len(parts) == 0 {
		return ""
	}
	return "WITH ERROR " + strings.Join(parts, " OR ")
}

// roundedUp spells a positive number with so many digits, and without an exponent.
func roundedUp(x float64, digits int) string {
	place := int(math.Floor(math.Log10(x))) + 1 - digits
	step := math.Pow10(place)
	text := strconv.FormatFloat(math.Ceil(x/step-1e-9)*step, 'f', max(-place, 0), 64)
	if place < 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

// absoluteBound returns one that would suit the cells that miss because they are near zero, or 0. It
// is the relative bound's share of their rows' spread, and no more than that of the column's largest value.
func (l *Loop) absoluteBound() (bound float64) {
	if l.result == nil || l.Goal.Absolute > 0 {
		return 0
	}
	for _, cells := range l.result.Cells {
		var wanted, largest float64
		for _, q := range cells {
			switch {
			case q == nil || q.Null || q.MayBeNull:
			case q.Spread() > 0 && !q.Gap(l.bound).Met():
				wanted = max(wanted, min(l.Goal.Relative*q.Spread(), (q.Interval.High-q.Interval.Low)/2))
			case q.Interval.Low > 0 || q.Interval.High < 0:
				largest = max(largest, math.Abs(q.Value))
			}
		}
		if largest > 0 {
			wanted = min(wanted, l.Goal.Relative*largest)
		}
		bound = max(bound, wanted)
	}
	return bound
}
