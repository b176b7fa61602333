package segment

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/builder/internal/shuffle"
	"github.com/glimpse/glimpse/builder/internal/tally"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
)

// While a family is drawn, each of its rows takes a key, a position and a pick.
const drawBytes = 24

// rowFile is a sample or an outlier list on its way to the store.
type rowFile struct {
	*shuffle.Output
	label   string
	keys    []int64 // for the hidden column, or nil
	written Written
}

// family is a chosen sample and what its Strata file says of it.
type family struct {
	sample     *rowFile
	stored     []int64
	tau        *column.Vector
	buckets    int
	strataFile Written
	index      *catalog.Index
	indexBytes int64
}

// emit writes samples with at most these rows of each stratum, and outlier lists
// of at most listRows.
func (w *Writer) emit(ctx context.Context, plan Plan, p parts, stored [][]int64, listRows int64, textBytes int) (*Samples, error) {
	families := make([]family, len(stored))
	var chosen atomic.Int64
	room := max(1, w.MemoryBytes/2)
	memory := semaphore.NewWeighted(room)
	w.Progress("drawing", 0, 0)
	err := parallel.Each(ctx, w.Workers, len(families), func(_, i int) error {
		f := len(families) - 1 - i // the uniform family is quickest, so it goes last
		var need int64
		for _, rows := range stored[f] {
			need = min(room, need+rows*drawBytes)
		}
		if err := memory.Acquire(ctx, need); err != nil {
			return err
		}
		defer memory.Release(need)
		found, err := p.lowest(ctx, f, stored[f], p.indexed[f])
		if err != nil {
			return err
		}
		families[f] = p.place(p.strata[f], found, plan.SamplesOnly)
		w.Progress("drawing", float64(chosen.Add(1))/float64(len(families)), 0)
		if families[f].index, families[f].indexBytes, err = w.putIndex(ctx, found.index, p.indexed[f]); err != nil {
			return err
		}
		families[f].strataFile, err = w.putStrata(ctx, p.strata[f], families[f])
		return err
	})
	if err != nil {
		return nil, err
	}

	s := new(Samples)
	var files []*rowFile
	for _, family := range families {
		files = append(files, family.sample)
	}
	for col, ranking := range p.rankings {
		if ranking == nil {
			continue
		}
		levels, positions := ranking.List(listRows)
		list := catalog.Outliers{Column: plan.Fields[col].Name, Levels: levels}
		if len(positions) > 0 {
			file := &rowFile{Output: shuffle.NewOutput(p.rows, positions), label: "outliers"}
			files, list.File = append(files, file), &file.written.File
		}
		s.Outliers = append(s.Outliers, list)
	}
	if err := w.copyRows(ctx, p, files, textBytes); err != nil {
		return nil, err
	}

	for f, family := range families {
		sample := family.sample.written
		s.Families = append(s.Families, catalog.Family{Strata: family.strataFile.File, Sample: sample.File, Buckets: family.buckets, Index: family.index})
		s.Thin = append(s.Thin, thinNote(plan, f, p.strata[f].Sizes, family.stored)...)
		s.sampleRows += sample.Rows
		s.sampleBytes += sample.Nominal
		s.strataBytes += family.strataFile.Nominal + family.indexBytes
	}
	for _, list := range files[len(families):] {
		s.outlierBytes += list.written.Nominal
		s.longestList = max(s.longestList, list.written.Rows)
	}
	return s, nil
}

// place puts the lowest keys in the order of a sample file.
func (p parts) place(found *tally.Strata, low lowest, keyed bool) family {
	f := family{sample: &rowFile{label: "sample"}, stored: make([]int64, len(found.Sizes))}
	tau := &column.Vector{Type: column.Int}
	for h, keys := range low.keys {
		f.stored[h] = int64(len(keys))
		if low.whole[h] {
			tau.Append(column.Value{Null: true})
		} else {
			f.stored[h]--
			tau.Append(column.Value{Int: int64(keys[len(keys)-1])})
		}
	}
	layout := strata.NewLayout(found.Sizes, f.stored)
	f.buckets = layout.Buckets()
	positions := make([]int64, layout.Rows(f.buckets-1))
	if keyed {
		f.tau, f.sample.keys = tau, make([]int64, len(positions))
	}
	for h, keys := range low.keys {
		rank := 0
		for bucket := range f.buckets {
			for row, to := layout.Increment(bucket, h); row < to; row, rank = row+1, rank+1 {
				positions[row] = low.position(h, rank)
				if keyed {
					f.sample.keys[row] = int64(keys[rank])
				}
			}
		}
	}
	f.sample.Output = shuffle.NewOutput(p.rows, positions)
	return f
}

func (w *Writer) putStrata(ctx context.Context, found *tally.Strata, f family) (Written, error) {
	fields, columns := found.Columns(f.stored, f.tau)
	return w.Put(ctx, "strata", fields, whole(columns))
}

// copyRows writes all the files with one pass over the rows.
func (w *Writer) copyRows(ctx context.Context, p parts, files []*rowFile, textBytes int) error {
	files = slices.SortedStableFunc(slices.Values(files), func(a, b *rowFile) int { return cmp.Compare(b.Rows(), a.Rows()) })
	outputs := make([]*shuffle.Output, len(files))
	var total int64
	for i, file := range files {
		outputs[i] = file.Output
		total += int64(file.Rows())
	}
	routed, err := shuffle.Route(ctx, p.rows, outputs, shuffle.Options{
		MemoryBytes: w.MemoryBytes, Workers: w.Workers, TempDir: w.TempDir, TextBytes: textBytes,
		Progress: w.meter("sampling", p.rows.Rows),
	})
	if err != nil {
		return err
	}
	defer routed.Close()
	advance := w.meter("writing", total)
	return parallel.Each(ctx, w.Workers, len(files), func(_, i int) (err error) {
		file, fields := files[i], p.rows.Fields
		if file.keys != nil {
			fields = append(slices.Clip(fields), keyField)
		}
		file.written, err = w.Put(ctx, file.label, fields, func(emit func([]*column.Vector) error) error {
			keys := file.keys
			return routed.Drain(ctx, file.Output, func(columns []*column.Vector) error {
				rows := columns[0].Len()
				if file.keys != nil {
					columns, keys = append(slices.Clip(columns), &column.Vector{Type: column.Int, Ints: keys[:rows]}), keys[rows:]
				}
				advance(rows)
				return emit(columns)
			})
		})
		return err
	})
}

var keyField = column.Field{Name: catalog.SampleKey, Type: column.Int}

// meter returns a function that reports so many more rows of a stage as done.
func (w *Writer) meter(stage string, total int64) func(rows int) {
	var done atomic.Int64
	return func(rows int) {
		n := done.Add(int64(rows))
		w.Progress(stage, float64(n)/float64(total), n)
	}
}
