package scan

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/strata"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Ranges are cut finer than blocks until a SYSTEM sample has about this many, so
// that a small share of a small table is neither empty nor one lump.
const leastRanges = 128

// TableSample is the rows that TABLESAMPLE picks.
type TableSample struct {
	Pieces []Piece
	// Draws has the units in and drawn from each stratum that the runs name.
	Draws []estimate.Draw
	// UnitRows is the most rows in a unit. Where it is above 1, a row's unit is its rank over UnitRows.
	UnitRows int64
	Rows     int64
}

// TableSample draws a table sample. Without REPEATABLE, each call draws anew.
func (t *Table) TableSample(ctx context.Context, clause *sql.TableSample) (*TableSample, error) {
	seed := rand.Uint64()
	if clause.Repeatable {
		seed = strata.Seed(clause.Seed, t.Name)
	}
	if clause.Method == sql.AnyMethod && (!clause.Repeatable || !t.HasBase()) {
		if sample, err := t.uniformPrefix(ctx, clause.Fraction, seed); sample != nil || err != nil {
			return sample, err
		}
	}
	if !t.HasBase() {
		return nil, errors.New("this table sample needs the base rows, which " + t.Name + " does not keep; name no method and a smaller share, or rebuild with --keep all")
	}
	if clause.Method != sql.System {
		return t.bernoulli(ctx, clause.Fraction, seed)
	}
	sample, err := t.system(ctx, clause.Fraction, seed)
	if err != nil {
		return nil, err
	}
	for i := range sample.Pieces {
		sample.Pieces[i].Stray = !clause.Repeatable
	}
	return sample, nil
}

// uniformPrefix reads a binomial number of the uniform family's first rows, which
// gives each row the chance of a Bernoulli sample. It returns nil where too few are stored.
func (t *Table) uniformPrefix(ctx context.Context, share float64, seed uint64) (*TableSample, error) {
	family, err := t.Family(ctx, 0)
	if err != nil {
		return nil, err
	}
	sample, random := &TableSample{UnitRows: 1}, rand.NewPCG(seed, 0)
	var stretches []Stretch
	for h, size := range family.Sizes {
		// Deciding before the draw keeps the choice of method from biasing it.
		if mean := share * float64(size); family.Stored[h] < size && mean+8*math.Sqrt(mean)+32 > float64(family.Stored[h]) {
			return nil, nil
		}
		rows := int64(share) * size
		if share > 0 && share < 1 {
			rows = min(int64(distuv.Binomial{N: float64(size), P: share, Src: random}.Rand()), family.Stored[h])
		}
		stretches = append(stretches, Stretch{Stratum: int32(h), To: rows})
		sample.Rows += rows
	}
	sample.Draws = []estimate.Draw{{Size: float64(t.Rows()), Drawn: float64(sample.Rows)}}
	sample.Pieces, err = family.Pieces(ctx, stretches)
	return sample, err
}

// system draws a simple random sample of equal ranges of rows.
func (t *Table) system(ctx context.Context, share float64, seed uint64) (*TableSample, error) {
	const mostRangeRows = 8192
	wanted := uint64(min(max(share*float64(t.Rows())/leastRanges, 1), mostRangeRows))
	sample := &TableSample{UnitRows: 1 << (bits.Len64(wanted) - 1)}
	firsts := []int64{0} // the first range of each segment
	for s, segment := range t.Segments {
		firsts = append(firsts, firsts[s]+(segment.Rows+sample.UnitRows-1)/sample.UnitRows)
	}
	ranges, random := firsts[len(t.Segments)], rand.New(rand.NewPCG(seed, 0))
	count := min(int64(share*float64(ranges)+random.Float64()), ranges)
	if share > 0 {
		count = max(count, min(ranges, 1))
	}
	sample.Draws = []estimate.Draw{{Size: float64(ranges), Drawn: float64(count)}}
	var cut cutter
	s := 0
	for _, unit := range distinctBelow(random, count, ranges) {
		for unit >= firsts[s+1] {
			s++
		}
		file, err := t.open(ctx, t.Segments[s].Base)
		if err != nil {
			return nil, err
		}
		from := (unit - firsts[s]) * sample.UnitRows
		cut.add(file, s, from, min(from+sample.UnitRows, t.Segments[s].Rows), 0, unit*sample.UnitRows)
	}
	sample.Pieces, sample.Rows = cut.pieces, Rows(cut.pieces...)
	return sample, nil
}

// distinctBelow draws count numbers below limit, ascending, by Floyd's method.
func distinctBelow(random *rand.Rand, count, limit int64) []int64 {
	chosen, seen := make([]int64, 0, count), make(map[int64]bool, count)
	for top := limit - count; top < limit; top++ {
		pick := random.Int64N(top + 1)
		if seen[pick] {
			pick = top
		}
		chosen, seen[pick] = append(chosen, pick), true
	}
	slices.Sort(chosen)
	return chosen
}

// Thinning keeps each row with the same chance. Each block has random numbers of its own.
type Thinning struct {
	seed uint64
	// hazard is −ln(1 − chance): an exponential draw over it, rounded down, is the gap to the next row.
	hazard float64
}

func (t *Table) bernoulli(ctx context.Context, share float64, seed uint64) (*TableSample, error) {
	base, err := t.Base(ctx)
	if err != nil {
		return nil, err
	}
	sample := &TableSample{UnitRows: 1}
	thinning := &Thinning{seed, -math.Log1p(-share)}
	var rank int64
	for _, piece := range base {
		piece.Runs = []Run{{To: piece.Runs[0].To, Rank: rank}}
		rank += Rows(piece)
		if share < 1 {
			piece.Thin = thinning
		}
		sample.Pieces = append(sample.Pieces, piece)
	}
	sample.Rows = Kept(sample.Pieces)
	// Given its size, a Bernoulli sample is a simple random one.
	sample.Draws = []estimate.Draw{{Size: float64(t.Rows()), Drawn: float64(sample.Rows)}}
	return sample, nil
}

func (t *Thinning) pick(rows []int32, piece *Piece) []int32 {
	run := piece.Runs[0]
	random := rand.New(rand.NewPCG(t.seed, strata.Key(t.seed, run.Rank)))
	for row := int32(0); ; row++ {
		gap := random.ExpFloat64() / t.hazard
		if t.hazard == 0 || gap >= float64(run.To-row) {
			return rows
		}
		row += int32(gap)
		rows = append(rows, row)
	}
}

// Kept returns the number of rows in some pieces, less those thinned out.
func Kept(pieces []Piece) (kept int64) {
	var rows []int32
	for i := range pieces {
		if piece := &pieces[i]; piece.Thin == nil {
			kept += Rows(*piece)
		} else {
			rows = piece.Thin.pick(rows[:0], piece)
			kept += int64(len(rows))
		}
	}
	return kept
}
