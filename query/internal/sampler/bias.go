package sampler

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/strata/estimate"
)

const (
	// A bias gives up outliers and controls, so it must save at least this factor.
	leastBiasGain = 1.5
	// Strata of zeros are still read at this part of the mean rate, since only a row shows that a group exists.
	leastBiasRate = 0.05
	// The values of a stratum of magnitude(x) lie within this factor.
	magnitudeSpread = 2
)

// bias reads strata at rates in proportion to their largest values. Where the strata are classes of
// size, every drawn row then adds about as much to a sum, however heavy the tail. A nil bias reads all alike.
type bias struct {
	// By place in the cover: its rate over the slice's mean, and the most that one of its rows adds over the most in the slice.
	rates, reaches []float64
	// gain is the predicted factor of rows saved.
	gain float64
}

// mayBias reports whether a plan has only sums, and a cover's strata name its groups and go by something that it sums.
// A count or a mean would be ruled by the strata that are hardly read, and a group could hide in them.
func mayBias(p *join.Plan, c *cover.Cover, goal sql.Goal) bool {
	q := p.Query
	if goal.Method != "" || p.Driver.Sample != nil || len(c.Keys) < len(q.Keys) || len(joinedSamples(p)) > 0 ||
		slices.ContainsFunc(q.Aggregates, func(call aggregate.Call) bool { return call.Func != aggregate.Sum || call.Distinct }) {
		return false
	}
	return slices.ContainsFunc(q.Aggregates, func(call aggregate.Call) bool { return c.Reads(expr.Slots(nil, call.Args)) })
}

// newBias returns nil where it would not pay. The plan and cover must be such that mayBias.
func newBias(p *join.Plan, c *cover.Cover, columns *Columns, goal sql.Goal) *bias {
	demands := intervals.Demands(p.Query.Aggregates, make([]bool, len(p.Query.Aggregates)))
	b := &bias{rates: make([]float64, len(c.Strata)), reaches: make([]float64, len(c.Strata))}
	// For each demand: the total of its least values, each over the most in its slice.
	least, most := make([]float64, len(demands)), 0.0
	for _, places := range c.Places() {
		for d, demand := range demands {
			least[d] += b.raise(c, columns, demand.Arg, places)
		}
		var rows, reach float64
		for _, place := range places {
			size := float64(c.Family.Sizes[c.Strata[place]])
			rows, reach = rows+size, reach+size*b.reaches[place]
		}
		for _, place := range places {
			if b.rates[place] = 1; reach > 0 {
				b.rates[place] = (b.reaches[place]*rows/reach + leastBiasRate) / (1 + leastBiasRate)
			}
		}
		most += reach
	}
	deepest := columns.deepest()
	spread := max(most/slices.Min(append(least, most))/magnitudeSpread, 1)
	if b.gain = columns.need(goal, demands, deepest) / (spread * columns.need(goal, nil, deepest)); !(b.gain >= leastBiasGain) {
		return nil // so too where a value has no bound
	}
	return b
}

// raise makes the reaches of a slice's strata allow for one summed expression. It returns the total of its least sizes, on the same scale.
func (b *bias) raise(c *cover.Cover, columns *Columns, summed *expr.Node, places []int32) (least float64) {
	sizes := func(places []int32) (low, high float64) {
		values := summed.Range(columns.over(c, places))
		if values.Low > values.High {
			return 0, 0
		}
		return max(values.Low, -values.High, 0), max(-values.Low, values.High)
	}
	_, most := sizes(places)
	for i := 0; most != 0 && i < len(places); i++ {
		low, high := sizes(places[i : i+1])
		b.reaches[places[i]] = max(b.reaches[places[i]], high/most)
		least += float64(c.Family.Sizes[c.Strata[places[i]]]) * low / most
	}
	return least
}

func (b *bias) rate(place int32) float64 {
	if b == nil {
		return 1
	}
	return b.rates[place]
}

// guard is that of a slice's Exposure, where a row of each stratum adds at most its reach.
func (b *bias) guard(draws []estimate.Draw, places []int32) (guard float64) {
	// No guard would mean that every row was read, and an unread zero still decides between 0 and NULL.
	const leastReach = 0x1p-40
	for _, place := range places {
		var own estimate.Exposure
		own.Add(draws[place])
		guard = max(guard, own.Guard*max(b.reaches[place], leastReach))
	}
	return guard
}

// effectiveSize returns the size of a simple random sample that is as good as so many
// rows of each stratum. A large stratum that has run out holds it down.
func (b *bias) effectiveSize(c *cover.Cover, places []int32, rows func(place int32) int64) int64 {
	var size, variance float64
	for _, place := range places {
		all, read := c.Family.Sizes[c.Strata[place]], rows(place)
		stratum := float64(all) * b.rate(place)
		// The few largest values are soon all read, and would otherwise seem to have run out.
		if size += stratum; b == nil || read < all {
			variance += stratum * stratum / float64(read)
		}
	}
	return int64(max(math.Round(min(size*size/max(variance, 1), size)), 1))
}
