package segment

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/outlier"
	"github.com/glimpse/glimpse/builder/internal/remote"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/tally"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
)

const (
	// The server sorts a column's tail in memory, and a query reads a list whole.
	maxRemoteList = 1 << 20
	// A stratum falls this many standard deviations short less than once in 10^9
	// draws, so a second draw that does has met other rows.
	remoteMargin = 6
	remoteDraws  = 2
)

// fetcher takes a segment's parts from a ClickHouse server.
type fetcher struct {
	*Writer
	scratch *Writer
	plan    Plan
	source  *remote.Rows
	batch   int64

	sets     []*columnSet
	counted  []tally.File // each family's strata, in the server's order
	pools    []*pool
	rankings []*outlier.Ranking

	files   []string // in scratch
	fetched int64    // their rows
	rows    *rowset.Set
}

// Fetch samples rows that stay on their server, and that have the plan's fields.
// some is a few of them, at random. The rows that it fetches pass through scratch.
func (w *Writer) Fetch(ctx context.Context, plan Plan, source *remote.Rows, some *rowset.Set, scratch *Writer, batch int64) (_ *Samples, err error) {
	f := &fetcher{Writer: w, scratch: scratch, plan: plan, source: source, batch: batch, rankings: make([]*outlier.Ranking, len(plan.Fields))}
	if f.sets, err = compileSets(plan); err != nil {
		return nil, err
	}
	p := parts{pilot: newPilot(some), rankings: f.rankings, fetch: f.fetch}
	for col := range plan.Fields {
		if err := some.Each(ctx, col, func(start int64, values *column.Vector) { p.pilot.add(col, start, values) }); err != nil {
			return nil, err
		}
	}
	for _, set := range f.sets {
		w.Progress("counting", float64(len(f.pools))/float64(len(f.sets)), 0)
		file, err := source.Strata(ctx, set.texts, set.limit)
		if err != nil {
			return nil, err
		}
		set.Merge(file)
		if err := set.checkLimit(); err != nil {
			return nil, err
		}
		found := set.Finish()
		f.counted, f.pools, p.strata = append(f.counted, file), append(f.pools, &pool{strata: found}), append(p.strata, found)
	}
	if err := f.rank(ctx, p.pilot); err != nil {
		return nil, err
	}
	p.lowest = func(_ context.Context, family int, stored []int64, _ int64) (lowest, error) {
		return f.pools[family].lowest(stored), nil
	}
	defer func() {
		if f.rows != nil {
			f.rows.Close()
		}
	}()
	return w.write(ctx, plan, p)
}

// rank finds the outlying values of each numeric column whose values are all finite.
func (f *fetcher) rank(ctx context.Context, pilot *pilot) error {
	rowCost, err := pilot.cost(f.Writer)
	if err != nil {
		return err
	}
	longest := min(outlier.Limit(f.source.Count), maxRemoteList, int(float64(f.plan.Budget/outlierDivisor)/rowCost.row))
	whole := f.counted[0]
	for col, field := range f.plan.Fields {
		values := whole.Values(field.Name)
		if !field.Type.Numeric() || values == 0 {
			continue
		}
		least, greatest := whole[catalog.Min.Of(field.Name)].Value(0).Number(), whole[catalog.Max.Of(field.Name)].Value(0).Number()
		if !(least >= -math.MaxFloat64 && greatest <= math.MaxFloat64) {
			continue
		}
		f.Progress("ranking", float64(col)/float64(len(f.plan.Fields)), 0)
		low, high := []float64{least}, []float64{greatest}
		if longest > 0 {
			if low, high, err = f.source.Tails(ctx, col, longest+1); err != nil {
				return err
			}
		}
		var probes []float64
		for row, v := 0, pilot.columns[col]; row < v.Len(); row++ {
			if !v.IsNull(row) {
				probes = append(probes, v.Value(row).Number())
			}
		}
		f.rankings[col] = outlier.FromTails(low, high, probes, values)
	}
	return nil
}

// fetch brings over the rows of samples and outlier lists of these sizes.
func (f *fetcher) fetch(ctx context.Context, stored [][]int64, listRows int64) (_ *rowset.Set, err error) {
	var total int64
	for _, n := range slices.Concat(stored...) {
		total += n
	}
	advance := f.meter("fetching", total)
	for family := range f.sets {
		if err := f.fetchFamily(ctx, family, stored[family], advance); err != nil {
			return nil, err
		}
	}
	if err := f.fetchOutliers(ctx, listRows); err != nil {
		return nil, err
	}
	if err := f.source.Verify(ctx); err != nil {
		return nil, err
	}
	f.rows, err = rowset.Open(ctx, f.scratch.Store, f.plan.Fields, f.files...)
	return f.rows, err
}

// spool keeps the rows of a statement. visit sees each block and its position.
func (f *fetcher) spool(ctx context.Context, fill Fill, visit func(start int64, columns []*column.Vector) error) error {
	file, err := f.scratch.Put(ctx, "fetched", f.plan.Fields, func(emit func([]*column.Vector) error) error {
		return fill(func(columns []*column.Vector) error {
			if err := visit(f.fetched, columns); err != nil {
				return err
			}
			f.fetched += int64(columns[0].Len())
			return emit(columns)
		})
	})
	f.files = append(f.files, file.Name)
	return err
}

// fetchFamily finds each row's stratum anew, so a sample is kept only where the
// server's strata are those that queries will see.
func (f *fetcher) fetchFamily(ctx context.Context, family int, stored []int64, advance func(rows int)) error {
	set, p := f.sets[family], f.pools[family]
	seed := strata.Seed(f.plan.Seed, strings.ToLower(f.plan.Table), strconv.FormatInt(f.batch, 10), set.name)
	wants := make([]int64, f.counted[family][catalog.StratumSize].Len())
	if len(wants) != len(stored) {
		return remote.ErrChanged
	}
	for h, place := range p.strata.Place {
		wants[h] = stored[place]
	}
	var numbers []uint32
	visit := func(start int64, columns []*column.Vector) error {
		members, err := set.evaluate(columns, columns[0].Len())
		if err != nil {
			return err
		}
		numbers = column.Resize(numbers, columns[0].Len())
		if set.Assign(members, numbers); set.Len() > len(stored) {
			return remote.ErrChanged
		}
		for i, h := range numbers {
			place := p.strata.Place[h]
			p.rows[place] = append(p.rows[place], keyedRow{position: start + int64(i)})
		}
		advance(len(numbers))
		return nil
	}
	for draw := 1; draw <= remoteDraws; draw++ {
		p.rows = make([][]keyedRow, len(stored))
		err := f.spool(ctx, func(emit func([]*column.Vector) error) error {
			return f.source.Lowest(ctx, set.texts, f.counted[family], wants, seed, float64(draw*remoteMargin), emit)
		}, visit)
		if err != nil {
			return err
		}
		if slices.EqualFunc(p.rows, stored, func(rows []keyedRow, want int64) bool { return int64(len(rows)) == want }) {
			p.drawKeys(rand.New(rand.NewPCG(seed, 0)))
			return nil
		}
	}
	return remote.ErrChanged
}

// drawKeys gives rows that are in random order the lowest keys of their strata.
// Which rows come first is independent of how low their keys are, so keys drawn
// here serve as well as the server's, and need not cross the network. They are
// uniform order statistics, by Rényi's sums of exponential gaps.
func (p *pool) drawKeys(random *rand.Rand) {
	p.taus = make([]tau, len(p.rows))
	for h, rows := range p.rows {
		var sum float64
		var key uint64
		left := p.strata.Sizes[h]
		next := func() uint64 {
			sum += random.ExpFloat64() / float64(left)
			left--
			key = max(key+1, uint64(min(-math.Expm1(-sum), 1-0x1p-53)*(1<<64)))
			return key
		}
		for i := range rows {
			rows[i].key = next()
		}
		if left > 0 {
			p.taus[h] = tau{key: next(), set: true}
		}
	}
}

func (f *fetcher) fetchOutliers(ctx context.Context, listRows int64) error {
	widest := map[int]catalog.OutlierLevel{}
	for col, ranking := range f.rankings {
		if ranking == nil {
			continue
		}
		if levels, positions := ranking.List(listRows); len(positions) > 0 {
			widest[col] = levels[len(levels)-1]
		}
	}
	if len(widest) == 0 {
		return nil
	}
	found := map[int][]outlier.Row{}
	fill := func(emit func([]*column.Vector) error) error { return f.source.Outside(ctx, widest, emit) }
	err := f.spool(ctx, fill, func(start int64, columns []*column.Vector) error {
		for col, level := range widest {
			for row := range columns[col].Len() {
				if v := columns[col].Value(row); !v.Null && (v.Number() < level.Low || v.Number() > level.High) {
					found[col] = append(found[col], outlier.Row{Value: v.Number(), Position: start + int64(row)})
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for col, level := range widest {
		if !f.rankings[col].Locate(level.Rows, found[col]) {
			return remote.ErrChanged
		}
	}
	return nil
}
