package operator

import (
	"cmp"
	"slices"
)

// Source names where rows came from.
type Source string

const (
	FromNothing       Source = "none"
	FromStatistics    Source = "statistics"
	FromSample        Source = "sample"
	FromBase          Source = "base"
	FromSampleAndBase Source = "sample+base"
	FromTableSample   Source = "tablesample"
)

// Report says what was read.
type Report struct {
	Source Source
	// Family is the column set of the sample read: empty for the uniform family, nil for none.
	Family          []string
	Bucket, Buckets int
	Join            string
	RowsRead        int64
	// Partial says that a group may be missing.
	Partial bool
	Notes   []string
}

// Add takes in what another part of the statement has read. The family named is that of the first sample.
func (r *Report) Add(part Report) {
	// Each source says more of the answer than those before it.
	sources := []Source{"", FromNothing, FromStatistics, FromBase, FromSample, FromSampleAndBase, FromTableSample}
	ours, theirs := slices.Index(sources, r.Source), slices.Index(sources, part.Source)
	if theirs > ours && (r.Source != FromSample || part.Family != nil) {
		r.Family, r.Bucket, r.Buckets = part.Family, part.Bucket, part.Buckets
	}
	if r.Source = sources[max(ours, theirs)]; r.Source == FromSample && sources[min(ours, theirs)] == FromBase {
		r.Source = FromSampleAndBase
	}
	if r.Join == "" || r.Join == "hash" {
		r.Join = cmp.Or(part.Join, r.Join)
	}
	r.RowsRead, r.Partial = r.RowsRead+part.RowsRead, r.Partial || part.Partial
	for _, note := range part.Notes {
		if !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
}
